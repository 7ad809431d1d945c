"""Notices that a home was copied, or that its database has gone back in time.

The database counts each home's commits. The mark is one file outside it, whose *name* repeats that
count and whose content says when the file was born. No tool that copies files can put it back:
either the newer name is still there, or the file is a new one, with another birth.

The mark is renamed after a commit and never synced. A crash can leave it behind, which is harmless,
but never ahead.
"""

import contextlib
import ctypes
import os
import re
import struct
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import portalocker
from sqlalchemy import Connection, delete, select, text

from rasura.store.database import Database, Transaction
from rasura.store.engines import OutageError
from rasura.store.keyfile import linux_call, new_file
from rasura.store.recovery import forget, last_recovery, recover
from rasura.store.schema import marks

FOLDER = "mark"
COPIED = "the home was copied, or moved to another disk"
BEHIND = "the home's database had lost commits"

_NAME = re.compile(r"([0-9a-f]{16})-(0|[1-9]\d*)-(0|[1-9]\d*)", re.ASCII)
_COUNT = text(
    "INSERT INTO marks (home, commits) VALUES (:home, 1) "
    "ON CONFLICT (home) DO UPDATE SET commits = marks.commits + 1 "
    "RETURNING commits, (SELECT count(*) FROM recoveries)"
)
_JOINED = " joined"
#: Births are dated by a clock that ticks this slowly, at worst.
_TICK_SECONDS = 0.01


class _Name(NamedTuple):
    home: str
    commits: int
    recoveries: int

    def __str__(self) -> str:
        return f"{self.home}-{self.commits}-{self.recoveries}"


class _StaleError(Exception):
    """Rolls back a transaction that began on a database which has gone back."""


class Mark:
    """Any number of threads and processes may share a home's mark."""

    def __init__(self, home: Path, database: Database, clock: Callable[[], float]) -> None:
        self._folder, self._database, self._clock = home.absolute() / FOLDER, database, clock
        self._home: str | None = None
        #: Whether this home came to a shared database that another had started.
        self.joined = not database.is_local

    def guard(self) -> None:
        """Recover the database if it must be, and count its commits from now on."""
        if not self._database.read_only and os.access(self._folder.parent, os.W_OK):
            self._settle()
            self._database.around_writes = self._counting
        elif self._database.is_local:
            with self._database.reading() as connection:
                cause = self._trouble(connection, *self._survey())
            if cause:  # it can be listed and backed up, but none of its trust holds
                with self._database.pretending() as connection:
                    forget(connection, self._clock(), cause)

    def take_as_founder(self) -> None:
        """Let this home count as the fleet's first, whichever opened the database before it."""
        while self.joined and (name := self._latest()):
            path = self._folder / str(name)
            with contextlib.suppress(FileNotFoundError), path.open("r+") as file:  # or renamed
                file.truncate(len(file.read().removesuffix(_JOINED)))
                self.joined = False

    @contextlib.contextmanager
    def _counting(self, transaction: Transaction) -> Iterator[Connection]:
        if [name.home for name in self._names()] != [self._home]:
            self._settle()
        reached = None
        try:
            with transaction as connection:
                has_written = self._database.watch(connection)
                yield connection
                if has_written():
                    reached = self._count(connection)
        except _StaleError:
            self._settle()
            raise OutageError(
                "rolled-back",
                f"{self._database.name} had lost commits, and is recovered; try again",
            ) from None
        if reached:
            self._advance(reached)

    def _count(self, connection: Connection) -> _Name:
        """The mark is read first, so whatever it counts is committed and can be seen."""
        if (before := self._latest()) is None:
            raise _StaleError
        reached = _Name(before.home, *connection.execute(_COUNT, {"home": before.home}).one())
        if reached.commits <= before.commits:
            raise _StaleError
        return reached

    def _advance(self, reached: _Name) -> None:
        """A rename fails if another was first, so the mark only ever moves forward."""
        while (now := self._latest()) and now.home == reached.home and now < reached:
            with contextlib.suppress(FileNotFoundError):
                os.rename(f"{self._folder}/{now}", f"{self._folder}/{reached}")  # noqa: PTH104
                return

    def _settle(self) -> None:
        """Leave one mark, which is this copy's own and which the database has reached."""
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with (self._folder / "lock").open("a") as lock:
            portalocker.lock(lock, portalocker.LOCK_EX)
            own, found = self._survey()
            with self._database.reading() as connection:
                cause = self._trouble(connection, own, found)
                sound = own and not cause and _commits(connection, own.home) >= own.commits
                if not own and (self._database.is_local or not (found or _is_counted(connection))):
                    self.joined = False
            if cause:
                recover(self._database, self._clock(), cause, unmarked=True)
            if not own or not sound:
                own = self._create()
            for name in self._names():
                if name.home != own.home or (name in found and name != own):
                    (self._folder / str(name)).unlink(missing_ok=True)
            self._home = own.home
            if not own.commits:  # so that a copy of the database alone is known for one
                with self._database.writing(concurrent=True, unmarked=True) as connection:
                    reached = self._count(connection)
                self._advance(reached)

    def _survey(self) -> tuple[_Name | None, dict[_Name, float]]:
        """Return this copy's own mark, and when each mark that is there last moved."""
        own, found = None, {}
        for name in (names := self._names()):
            try:
                file = (self._folder / str(name)).open(errors="replace")
            except FileNotFoundError:
                if self._names() == names:
                    raise
                return self._survey()  # a commit has renamed it meanwhile
            with file:
                found[name], content = os.fstat(file.fileno()).st_ctime, file.read(64)
                if content.removesuffix(_JOINED) == _birth(file.fileno()):
                    own, self.joined = name, content.endswith(_JOINED)
        return own, found

    def _trouble(
        self, connection: Connection, own: _Name | None, found: dict[_Name, float]
    ) -> str | None:
        shared, last = not self._database.is_local, last_recovery(connection)
        if not shared and (len(found) > 1 if own else found or _is_counted(connection)):
            return COPIED
        for name, moved_at in found.items():
            # One recovery serves all the homes of a fleet.
            mended = shared and last.count > name.recoveries and (last.at or 0) > moved_at
            if _commits(connection, name.home) < name.commits and not mended:
                return BEHIND
        return None

    def _create(self) -> _Name:
        name = _Name(os.urandom(8).hex(), 0, 0)
        with new_file(self._folder / str(name)) as file:
            file.write((_birth(file.fileno()) + _JOINED * self.joined).encode())
        time.sleep(_TICK_SECONDS)
        return name

    def _latest(self) -> _Name | None:
        return max(self._names(), default=None)

    def _names(self) -> list[_Name]:
        try:
            matches = map(_NAME.fullmatch, os.listdir(self._folder))  # noqa: PTH208
        except FileNotFoundError:
            return []
        return [_Name(each[1], int(each[2]), int(each[3])) for each in matches if each]


def unmark(home: Path, database: Database) -> None:
    """Let a database that has just been recovered start a new count in this home."""
    with database.writing(unmarked=True) as connection:
        connection.execute(delete(marks))
    for name in home.glob(f"{FOLDER}/*"):
        name.unlink()


def _commits(connection: Connection, home: str) -> int:
    count = connection.scalar(select(marks.c.commits).where(marks.c.home == home))
    return count if isinstance(count, int) else 0


def _is_counted(connection: Connection) -> bool:
    return connection.execute(select(marks).limit(1)).first() is not None


def _birth(descriptor: int) -> str:
    """Name a file by what a rename, a `chown` or another mount keeps, and no copy does.

    An inode's number serves only where births are not recorded, since a deleted one's is reused.
    """
    of_the_descriptor, birth_time, status = 0x1000, 0x800, ctypes.create_string_buffer(256)
    statx = linux_call("statx")
    if statx and statx(descriptor, b"", of_the_descriptor, birth_time, status) == 0:
        known, seconds, nanoseconds = struct.unpack_from("=I76xqI", status)
        if known & birth_time and nanoseconds:
            return f"born {seconds}.{nanoseconds:09}"
    return f"inode {os.fstat(descriptor).st_ino}"
