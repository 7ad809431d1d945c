"""The keys that approve a home's firmware.

The database lists their public halves, for every machine. Workers can write there, so a home that
enrols devices also keeps the current one in a file, and the two must agree.
"""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from sqlalchemy import Connection, func, insert, select

from rasura.errors import InputError, StateError
from rasura.protocol.release_key import (
    MAX_FILE_BYTES,
    SecretKey,
    decode_public,
    encode_public,
    fingerprint,
)
from rasura.store.database import Database
from rasura.store.keyfile import new_file, write_secret
from rasura.store.rows import decode
from rasura.store.schema import release_keys

SECRET_FILE, PUBLIC_FILE = "release.key", "release.key.pub"
_Key = TypeVar("_Key")


class ReleaseKeys:
    """`on_first` gets a home's first key, before any other machine learns of that."""

    def __init__(
        self, database: Database, home: Path, on_first: Callable[[SecretKey], None]
    ) -> None:
        self._database, self._home, self._on_first = database, home, on_first

    def known(self) -> list[bytes]:
        """Return every key that the home is said to have had, oldest first."""
        listed = self._listed()
        return [each for each in reversed(self.pinned()) if each not in listed] + listed

    def pinned(self) -> list[bytes]:
        """Return the keys in the home's own files, which no worker can write: the current first."""
        own = self.secret()
        keys = _read(self._home / PUBLIC_FILE, decode_public), own.public if own else None
        return list(dict.fromkeys(filter(None, keys)))

    def current(self) -> bytes:
        """Return the key that new devices get. A home that has none yet makes one."""
        known, pinned = self._listed(), self.pinned()  # a first key is in its file before the list
        if known and not pinned:
            raise StateError(
                "no-release-key",
                f"{self._home} has no {PUBLIC_FILE}, and any worker can write the database; "
                "copy that file from the home that has it, or give it to `rasura key use`",
            )
        kept = pinned[0] if pinned else self._first()
        if kept != (listed := (known or self._start(kept))[-1]):
            raise StateError(
                "release-key-changed",
                f"the database names the release key {fingerprint(listed)}, and {self._home} "
                f"holds {fingerprint(kept)}; say which is right with `rasura key use FILE.pub`",
            )
        if not (self._home / PUBLIC_FILE).exists():
            with contextlib.suppress(OSError):  # a folder of mounted secrets is read-only
                keep_public(self._home, listed)
        return listed

    def use(self, key: bytes) -> None:
        """Give new devices this key. Those that are enrolled keep theirs until a transfer."""
        with self._database.writing() as connection:
            if _known(connection)[-1:] != [key]:
                _add(connection, key)
        keep_public(self._home, key)

    def secret(self) -> SecretKey | None:
        """Return the private key that lies in the home, if one does."""
        return read_secret(self._home / SECRET_FILE)

    def _listed(self) -> list[bytes]:
        with self._database.reading() as connection:
            return _known(connection)

    def _start(self, key: bytes) -> list[bytes]:
        with self._database.writing() as connection:
            if not _known(connection):  # else another process was first
                _add(connection, key)
            return _known(connection)

    def _first(self) -> bytes:
        """Make a key at random, since workers hold the seed.

        No key that a device may obey ever goes to `on_first`: a worker can empty the list.
        """
        self._on_first(key := SecretKey.generate())
        try:
            write_secret(self._home / SECRET_FILE, [key.encode()])
        except StateError:
            if (other := self.secret()) is None:
                raise
            return other.public
        return key.public


def read_secret(path: Path) -> SecretKey | None:
    return _read(path, SecretKey.decode)


def _read(path: Path, parse: Callable[[bytes, Path], _Key]) -> _Key | None:
    try:
        with path.open("rb") as file:
            return parse(file.read(MAX_FILE_BYTES + 1), path)
    except FileNotFoundError:
        return None
    except InputError as error:
        raise StateError("damaged-key", f"{error}; restore it from a backup") from None


def keep_public(home: Path, key: bytes) -> None:
    with new_file(home / PUBLIC_FILE, replace=True) as file:
        file.write(encode_public(key))


def _known(connection: Connection) -> list[bytes]:
    latest = func.max(release_keys.c.number)
    query = select(release_keys.c.key).group_by(release_keys.c.key).order_by(latest)
    return decode(query, connection.execute(query), lambda row: row.key)


def _add(connection: Connection, key: bytes) -> None:
    number = (connection.scalar(select(func.max(release_keys.c.number))) or 0) + 1
    connection.execute(insert(release_keys).values(number=number, key=key))
