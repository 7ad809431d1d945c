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
        """Return every key that the home has had. The last is the current one."""
        with self._database.reading() as connection:
            return _known(connection)

    def current(self) -> bytes:
        """Return the key that new devices get. A home that has none yet makes one."""
        kept = _read(self._home / PUBLIC_FILE, decode_public)
        listed = (self.known() or self._start(kept))[-1]
        if kept is None:
            with contextlib.suppress(OSError):  # a folder of mounted secrets is read-only
                keep_public(self._home, listed)
        elif kept != listed:
            raise StateError(
                "release-key-changed",
                f"the database names the release key {fingerprint(listed)}, and "
                f"{self._home / PUBLIC_FILE} holds {fingerprint(kept)}; say which is right "
                "with `rasura key use FILE.pub`",
            )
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

    def _start(self, kept: bytes | None) -> list[bytes]:
        """A home that remembers a key signs nothing here: a worker may have emptied the list."""
        if (key := kept) is None:
            self._on_first(own := self._own())
            key = own.public
        with self._database.writing() as connection:
            if not _known(connection):  # else another process was first
                _add(connection, key)
            return _known(connection)

    def _own(self) -> SecretKey:
        """It is random, since workers hold the seed."""
        while (key := self.secret()) is None:
            try:
                write_secret(self._home / SECRET_FILE, [SecretKey.generate().encode()])
            except StateError:
                if not (self._home / SECRET_FILE).exists():
                    raise
        return key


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
