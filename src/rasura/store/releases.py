"""Firmware that the owner has approved."""

import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass
from hashlib import sha256

from sqlalchemy import ColumnElement, Connection, and_, delete, insert, or_, select, update

from rasura.board import Board, builtin_boards, parse_board
from rasura.errors import StateError, UsageError
from rasura.image import Image, Segment
from rasura.protocol.package import Package, in_words
from rasura.protocol.record import Reference
from rasura.protocol.release_key import SecretKey, fingerprint
from rasura.protocol.versions import version_rank
from rasura.span import Span
from rasura.store.database import Database
from rasura.store.names import check_name
from rasura.store.rows import AnyRow, decode
from rasura.store.schema import boards, packages, releases, segments


@dataclass(frozen=True)
class Release(Reference):
    board: str
    slot: Span
    format: str
    added_at: float


class Releases:
    def __init__(self, database: Database) -> None:
        self._database = database

    def admit(
        self, version: str, board: Board, image: Image, ranks_as: str | None, security: int
    ) -> Release | None:
        """Refuse what `add` would. Return the release, if it is there already."""
        with self._database.reading() as connection:
            row = _admit(connection, version, board, image, ranks_as, security)
        return _release(row) if row else None

    def add(
        self,
        version: str,
        board: Board,
        image: Image,
        now: float,
        ranks_as: str | None,
        package: Package,
        key: bytes,
    ) -> Release:
        """Store an image, with its signature by `key`. A version never gets other content."""
        with self._database.writing() as connection:
            row = _admit(connection, version, board, image, ranks_as, package.security)
            if row is None:
                values = {
                    "version": version,
                    "board": board.name,
                    "slot_address": image.slot.address,
                    "slot_length": image.slot.length,
                    "slot_sha256": image.slot_sha256,
                    "format": image.format,
                    "added_at": now,
                    "revoked": False,
                    "image_sha256": package.digest,
                    "ranks_as": ranks_as,
                    "security": package.security,
                }
                row = connection.execute(insert(releases).returning(releases), values).one()
                parts = [
                    {"release_id": row.id, "address": part.address, "data": part.data}
                    for part in image.segments
                ]
                connection.execute(insert(segments), parts)
            elif row.image_sha256 not in (None, package.digest):  # such as more padding
                raise _taken(version, board, "exists with another length")
            _keep(connection, row.id, key, package)
        return _release(row)

    def package(self, release: Release, board: Board, key: bytes) -> Package:
        """Return a release for the devices of a board that obey this release key."""
        if (signed := self._signed(release, board, key)) is None:
            raise StateError(
                "unsigned-release",
                f"release {release.version} for {board.name} is not signed by the release key "
                f"{fingerprint(key)}; `release add` it again with that key, or as a package",
            )
        package = Package(*signed, in_words(self.image(release)))
        if not (
            package.is_signed_by(key)
            and package.is_of(release.version)
            and package.board_fingerprint == board.fingerprint
            and sha256(package.image).digest() == package.digest
        ):
            raise _damaged(release)
        return package

    def manifests(self, board: Board, keys: Collection[bytes]) -> list[Package]:
        """Return, without their images, the packages that these keys have signed for a board."""
        c = packages.c
        query = select(c.key, c.manifest, c.signature)
        query = query.where(c.key.in_(keys), c.fingerprint == board.fingerprint)
        with self._database.reading() as connection:
            rows = connection.execute(query)
            found = decode(query, rows, lambda r: (r.key, Package(r.manifest, r.signature, b"")))
        signed = (package for key, package in found if package.is_signed_by(key))
        return [each for each in signed if each.board_fingerprint == board.fingerprint]

    def is_signed(self, release: Release, board: Board, key: bytes) -> bool:
        return self._signed(release, board, key) is not None

    def sign_all(self, key: SecretKey, progress: Callable[[str, int, int], None]) -> None:
        """Sign what was approved before the home had a release key, for each map that it fits."""
        maps = {(board.name, board.fingerprint): board for board in self.boards()}
        work = [(each, board) for board in maps.values() for each in self.all(board)]
        for done, (release, board) in enumerate(work):
            progress("signing the releases with a new release key", done, len(work))
            if release.revoked or self.is_signed(release, board, key.public):
                continue
            try:
                image = self.image(release)
            except StateError:
                continue  # it is reported when it is wanted
            package = Package.make(release.version, board, image, key.sign, rank=release.ranks_as)
            with self._database.writing() as connection:
                _keep(connection, release.id, key.public, package)
            said = release.version, board.name, release.slot_sha256.hex()
            logging.getLogger("rasura").warning("Signed %s for %s; slot SHA-256 %s", *said)

    def barring(self, release: Release) -> Release | None:
        """Return an earlier version whose security number keeps this one off its devices."""
        higher = self._where(
            releases.c.board == release.board, releases.c.security > release.security
        )
        earlier = [each for each in higher if version_rank(each.rank) <= version_rank(release.rank)]
        return max(earlier, key=lambda each: each.security, default=None)

    def boards(self) -> list[Board]:
        """Return the built-in boards, and those that devices were enrolled or listed with."""
        query = select(boards)
        with self._database.reading() as connection:
            used = decode(query, connection.execute(query), lambda r: parse_board(r.description))
        return [*used, *builtin_boards()]

    def all(self, board: Board | None = None) -> list[Release]:
        """Return the releases, or those that fit a board, in the order of adding."""
        if board is None:
            return self._where()
        return self._where(
            releases.c.board == board.name,
            releases.c.slot_address == board.slot.address,
            releases.c.slot_length == board.slot.length,
        )

    def get(self, version: str, board: Board) -> Release:
        fitting = {release.version: release for release in self.all(board)}
        if version not in fitting:
            there = f"there are {', '.join([*fitting][-8:])}" if fitting else "use `release add`"
            raise UsageError("unknown-release", f"no release {version!r} for {board.name}; {there}")
        return fitting[version]

    def image(self, release: Release) -> Image:
        """Return a release's content, checked against the digest it was added with."""
        query = select(segments).where(segments.c.release_id == release.id)
        with self._database.reading() as connection:
            rows = connection.execute(query.order_by(segments.c.address))
            parts = tuple(decode(query, rows, lambda row: Segment(row.address, row.data)))
        image = Image(release.format, release.slot, parts) if parts else None
        if image is None or image.slot_sha256 != release.slot_sha256:
            raise _damaged(release)
        return image

    def revoke(self, version: str, board: Board | None = None) -> list[Release]:
        """Revoke a version, for one board or for all, and every other with the same content."""
        chosen = [release for release in self.all(board) if release.version == version]
        if not chosen:
            raise UsageError("unknown-release", f"no release {version!r}")
        alike = or_(*(and_(*_twins(each.board, each.slot_sha256)) for each in chosen))
        with self._database.writing() as connection:
            connection.execute(update(releases).where(alike).values(revoked=True))
        return self._where(alike)

    def _signed(self, release: Release, board: Board, key: bytes) -> tuple[bytes, bytes] | None:
        which = _package_of(release.id, key, board.fingerprint)
        query = select(packages.c.manifest, packages.c.signature).where(*which)
        with self._database.reading() as connection:
            found = decode(query, connection.execute(query), lambda r: (r.manifest, r.signature))
        return found[0] if found else None

    def _where(self, *conditions: ColumnElement[bool]) -> list[Release]:
        query = select(releases).where(*conditions).order_by(releases.c.id)
        with self._database.reading() as connection:
            return decode(query, connection.execute(query), _release)


def _admit(
    connection: Connection,
    version: str,
    board: Board,
    image: Image,
    ranks_as: str | None,
    security: int,
) -> AnyRow | None:
    same = releases.c.version == check_name(version, "version"), releases.c.board == board.name
    row = connection.execute(select(releases).where(*same)).first()
    if row is None:
        twins = select(releases.c.version).where(*_twins(board.name, image.slot_sha256))
        if revoked := connection.scalar(twins.where(releases.c.revoked)):
            raise StateError("revoked-release", f"this is release {revoked}, which is revoked")
    elif row.revoked:
        raise _taken(version, board, "is revoked")
    elif row.slot_sha256 != image.slot_sha256:
        raise _taken(version, board, "exists with other content")
    elif version_rank(row.ranks_as or version) != version_rank(ranks_as or version):
        raise _taken(version, board, "exists with another rank")
    elif row.security != security:
        raise _taken(version, board, f"exists with the security number {row.security}")
    return row


def _keep(connection: Connection, release_id: int, key: bytes, package: Package) -> None:
    board = package.board_fingerprint
    connection.execute(delete(packages).where(*_package_of(release_id, key, board)))
    signed = {"manifest": package.manifest, "signature": package.signature}
    connection.execute(
        insert(packages).values(release_id=release_id, key=key, fingerprint=board, **signed)
    )


def _package_of(release_id: int, key: bytes, board: bytes) -> tuple[ColumnElement[bool], ...]:
    c = packages.c
    return c.release_id == release_id, c.key == key, c.fingerprint == board


def _taken(version: str, board: Board, state: str) -> StateError:
    return StateError(
        "release-exists", f"release {version} for {board.name} {state}; choose a new version"
    )


def _damaged(release: Release) -> StateError:
    return StateError("damaged-release", f"the stored release {release.version} is damaged")


def _twins(board: str, digest: bytes) -> tuple[ColumnElement[bool], ...]:
    return releases.c.board == board, releases.c.slot_sha256 == digest


def _release(row: AnyRow) -> Release:
    values = row._asdict()
    return Release(slot=Span(values.pop("slot_address"), values.pop("slot_length")), **values)
