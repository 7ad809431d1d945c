"""The stateful keys of the paper's protocol. A home has none until a device needs one.

There is one way to sign: reserve indices, commit, then use them.
"""

import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, insert, select, update

from rasura.errors import StateError
from rasura.native.xmss import XmssTree
from rasura.protocol.generations import MINUTES_AN_ERA, minute_of, number_after
from rasura.protocol.identity import KeyType
from rasura.protocol.signing import HssKey, certify, is_own_key, root_key, working_key
from rasura.store.database import Database
from rasura.store.recovery import last_recovery, recover
from rasura.store.rows import decode
from rasura.store.schema import generations
from rasura.store.traces import Trace
from rasura.store.trees import cached_tree

TREES_FOLDER = "trees"
#: A key is replaced when one part in this many is left, if that needs no wait.
_RESERVE_SHARE = 8
#: With fewer signatures than this, a conversation waits for the next key.
_A_CONVERSATION = 16
_SUBTREE = 1024
_LOST = "the home was put back from a snapshot, or a copy of it has signed on this machine"


@dataclass(frozen=True)
class Surroundings:
    """Unix time, a way to let it pass, and whom to tell of long work."""

    clock: Callable[[], float] = time.time
    sleep: Callable[[float], None] = time.sleep
    progress: Callable[[str, int, int], None] = lambda step, done, total: None

    def await_next_minute(self) -> None:
        minute = minute_of(self.clock())
        while minute_of(now := self.clock()) == minute:
            self.progress("waiting for the next minute, which numbers the key", int(now % 60), 60)
            self.sleep(min(1, 60.001 - now % 60))


@dataclass(frozen=True)
class KeyStatus:
    type: KeyType
    #: None after a recovery, until the next command starts one.
    generation: int | None
    signatures_left: int
    capacity: int


class Keyring:
    """A home's working keys. Any number of threads and processes may use them at once.

    A generation signs only in the run that started it, since a restart is the one trace that
    putting back a snapshot of a disk leaves.
    """

    def __init__(
        self, database: Database, seed: bytes, folder: Path, surroundings: Surroundings
    ) -> None:
        self.database, self.seed, self.clock = database, seed, surroundings.clock
        self._folder, self._surroundings = folder, surroundings
        self._opened: dict[KeyType, SigningKey] = {}

    def current(self, key_type: KeyType = KeyType.LMS) -> "SigningKey":
        """Return the key to start a conversation with, replacing one that is nearly spent."""
        row, left = self._newest(key_type)
        if row is None or left < _A_CONVERSATION:
            return self._start(key_type, row.number if row else 0)
        # Until a new key can start without a wait or a new era, the old one serves.
        ripe = minute_of(self._surroundings.clock()) > row.number % MINUTES_AN_ERA
        if ripe and left < key_type.capacity // _RESERVE_SHARE:
            return self._start(key_type, row.number)
        return self._open(row)

    def lease(self, key_type: KeyType, count: int) -> "Lease":
        """Reserve `count` signatures in one commit, from a new generation if need be."""
        key = self.current(key_type)
        while (lease := key.reserve(count)) is None:
            key = self._start(key_type, key.generation)
        return lease

    def rotate(self) -> None:
        """Start a new generation of every type in use. This may wait for the next minute."""
        for key_type in KeyType:
            if row := self._newest(key_type)[0]:
                self._start(key_type, row.number)

    def overtake(self, key_type: KeyType, number: int, public_key: bytes) -> "SigningKey":
        """Return a key for a device that says it holds this generation.

        Only the seed's owner can have published that key, so a liar can name no generation but
        one that existed. A home that was never recovered knows all of its own.
        """
        row, _ = self._newest(key_type)
        if number > (row.number if row else 0) and is_own_key(
            self.seed, key_type, number, public_key
        ):
            with self.database.reading() as connection:
                recovered = last_recovery(connection).count
            if recovered:
                return self._start(key_type, number)
        return self.current(key_type)

    def status(self) -> list[KeyStatus]:
        """Return the types that this home has ever signed with."""
        with self.database.reading() as connection:
            rows = {each: _newest(connection, each) for each in KeyType}
        return [
            KeyStatus(each, None, each.capacity, each.capacity)
            if row.retired
            else KeyStatus(each, row.number, _left(row), each.capacity)
            for each, row in rows.items()
            if row
        ]

    def _newest(self, key_type: KeyType) -> tuple[Row[Any] | None, int]:
        """Return the last generation, and how many signatures it may still make."""
        with self.database.reading() as connection:
            row = _newest(connection, key_type)
            return row, _left(row) if row and row.run == self.database.run(connection).name else 0

    def _start(self, key_type: KeyType, above: int) -> "SigningKey":
        """Return a generation higher than `above`: a new one, or one just started by others."""
        around = self._surroundings
        with self.database.reading() as connection:
            recovery, run = last_recovery(connection), self.database.run(connection)
        # What this home has forgotten may have started a generation in this very minute.
        now = around.clock()
        if (recovery.at and now // 60 <= recovery.at // 60) or run.seconds < now % 60:
            around.await_next_minute()
        while True:
            row, left = self._newest(key_type)
            if row and row.number > above and left >= _A_CONVERSATION:
                return self._open(row)
            number = number_after(max(above, row.number if row else 0), around.clock())
            if number is None:
                around.await_next_minute()
                continue
            values = self._new_generation(key_type, number)
            with self.database.writing() as connection:
                row = _newest(connection, key_type)
                if row is None or row.number < number:  # else another process was first
                    values["run"] = self.database.run(connection).name
                    connection.execute(insert(generations), values)

    def _new_generation(self, key_type: KeyType, number: int) -> dict[str, Any]:
        """A random start is a last defence, should another machine start the same generation."""
        step = _SUBTREE if key_type is KeyType.LMS else 1
        public = self._private_key(key_type, number).public_key
        return {
            "type": key_type,
            "number": number,
            "root_key": root_key(self.seed, key_type).public_key,
            "certificate": certify(self.seed, number, key_type, public),
            "first_leaf": secrets.randbelow(key_type.capacity // step) * step,
            "next_index": 0,
            "retired": False,
        }

    def _open(self, row: Row[Any]) -> "SigningKey":
        key = self._opened.get(row.type)
        if key is None or key.generation != row.number:
            private = self._private_key(KeyType(row.type), row.number)
            key = self._opened[row.type] = SigningKey(self, row, private)
        return key

    def _private_key(self, key_type: KeyType, number: int) -> HssKey | XmssTree:
        if key_type is KeyType.LMS:
            return working_key(self.seed, number)
        folder = self._folder / TREES_FOLDER
        return cached_tree(folder, self.seed, key_type, number, self._surroundings.progress)


class SigningKey:
    """One generation."""

    def __init__(self, keyring: Keyring, row: Row[Any], private: HssKey | XmssTree) -> None:
        self.keyring, self.type = keyring, KeyType(row.type)
        self.generation: int = row.number
        self.certificate: bytes = row.certificate
        self.root_key: bytes = row.root_key
        self._first_leaf: int = row.first_leaf
        self._key, name = private, f"{self.type} {self.generation}"
        self._spent = Trace(keyring.seed, "spent", name)
        self._committed = Trace(keyring.seed, "committed", name)

    def reserve(self, count: int) -> "Lease | None":
        """Spend `count` indices, durably, or return None if there are not that many.

        They start at a multiple of `count`, so 1024 of them are one whole subtree.
        """
        if not 0 < count <= self.type.capacity:
            raise ValueError(f"an {self.type} key cannot lease {count} signatures")
        column, database = generations.c, self.keyring.database
        end = (column.next_index + count - 1) // count * count + count
        this = update(generations).where(column.type == self.type, column.number == self.generation)
        with database.writing(concurrent=True) as connection:
            stop = connection.scalar(
                this.where(~column.retired, column.run == database.run(connection).name)
                .where(column.next_index >= 0, end <= self.type.capacity)
                .values(next_index=end)
                .returning(column.next_index)
            )
            if stop is None:
                return None
            indices = range(stop - count, stop)
            lost = self._committed.reaches(indices.start)
            if doubted := lost or self._spent.reaches(indices.start):
                connection.execute(this.values(retired=True))
            else:
                self._spent.note(indices)
        if lost:  # so were the devices' own indices, and their answers may have been recorded
            recover(database, self.keyring.clock(), _LOST)
        if doubted:
            return None
        self._committed.note(indices)
        return Lease(self, indices, self._sign_at)

    def sign(self, message: bytes) -> bytes:
        """Return a signature. A crash burns its index and never repeats it."""
        if (lease := self.reserve(1)) is None:
            raise StateError("key-exhausted", "the working key has no signatures left; try again")
        return lease.sign(message)

    def _sign_at(self, index: int, message: bytes) -> bytes:
        return self._key.sign((self._first_leaf + index) % self.type.capacity, message)


class Lease:
    """Reserved indices, each good for one signature. Threads may share it; processes must not."""

    def __init__(
        self, key: SigningKey, indices: range, sign_at: Callable[[int, bytes], bytes]
    ) -> None:
        self.generation, self.certificate = key.generation, key.certificate
        self._indices, self._sign_at, self._lock = indices, sign_at, threading.Lock()

    @property
    def left(self) -> int:
        return len(self._indices)

    def sign(self, message: bytes) -> bytes:
        with self._lock:
            if not self._indices:
                raise StateError("key-exhausted", "the lease has no signatures left")
            index, self._indices = self._indices[0], self._indices[1:]
        return self._sign_at(index, message)


def _newest(connection: Connection, key_type: KeyType) -> Row[Any] | None:
    query = select(generations).where(generations.c.type == key_type)
    rows = connection.execute(query.order_by(generations.c.number.desc()).limit(1))
    return next(iter(decode(query, rows, lambda row: row)), None)


def _left(row: Row[Any]) -> int:
    """An index that cannot be is damage, which may hide spent leaves."""
    capacity = KeyType(row.type).capacity
    sound = 0 <= row.next_index <= capacity and 0 <= row.first_leaf < capacity
    return int(capacity - row.next_index) if sound and not row.retired else 0
