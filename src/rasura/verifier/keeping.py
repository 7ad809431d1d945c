"""The calls of `Verifier` that concern a home's keys and releases, and no device."""

import os
from collections.abc import Sequence
from pathlib import Path

from rasura.authority.release import Sign
from rasura.board import Board, load_board
from rasura.protocol.package import Package
from rasura.span import Span
from rasura.store.backup import Passphrase
from rasura.store.home import Home
from rasura.store.keys import KeyStatus
from rasura.store.releases import Release
from rasura.verifier import releasing

AnyPath = str | os.PathLike[str]


class KeysAndReleases:
    home: Home

    def keys(self) -> list[KeyStatus]:
        return self.home.keys.status()

    def rotate_keys(self) -> list[KeyStatus]:
        """Start new working keys. This also happens by itself, before one runs out."""
        self.home.keys.rotate()
        return self.keys()

    def back_up(
        self, file: AnyPath, *, passphrase: Passphrase = None, unencrypted: bool = False
    ) -> None:
        """Write keys and records to a new file, by default under `$RASURA_BACKUP_PASSPHRASE`."""
        self.home.back_up(Path(file), passphrase, unencrypted=unencrypted)

    def add_release(
        self,
        version: str,
        file: AnyPath,
        board: Board | str,
        *,
        uf2_family: int | None = None,
        exclude: Sequence[Span] = (),
        rank: str | None = None,
        vectors: bool = True,
        security: int | None = None,
        sign: Sign | None = None,
    ) -> Release:
        """Approve a firmware file: sign it by `sign`, or with the home's own release key.

        Devices order it as the version `rank`, if given. With `vectors=False` it need not start.
        Its `security` number is by default the highest of the versions before it.
        """
        image = releasing.read_release(
            version,
            Path(file),
            board := as_board(board),
            uf2_family=uf2_family,
            exclude=exclude,
            rank=rank,
            vectors=vectors,
        )
        return releasing.add_image(
            self.home, version, board, image, rank=rank, security=security, sign=sign
        )

    def add_package(self, package: bytes, board: Board | str | None = None) -> Release:
        """Take in what `rasura release sign` wrote. A board of your own may have to be named."""
        return releasing.add_package(
            self.home, Package.decode(package, "the package"), as_board(board) if board else None
        )

    def releases(self) -> list[Release]:
        return self.home.releases.all()

    def revoke_release(self, version: str, board: Board | str | None = None) -> list[Release]:
        """From now on, a device that runs this version is `contraindicated`."""
        return self.home.releases.revoke(version, as_board(board) if board else None)


def as_board(board: Board | str) -> Board:
    return board if isinstance(board, Board) else load_board(board)
