"""SQLite, with a write-ahead log."""

import contextlib
import os
import sqlite3
import time
from pathlib import Path
from typing import Any, ClassVar

import psutil
from sqlalchemy import URL, Connection, create_engine, event

from rasura.errors import StateError
from rasura.store.engines import LOCK_WAIT_SECONDS, Access, Run
from rasura.store.rows import parse_json

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
DATABASE_FILE = "rasura.db"
_NETWORK_FILE_SYSTEMS = {
    *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afs", "afpfs", "webdav", "davfs", "9p"),
    *("ceph", "lustre", "gpfs", "glusterfs", "sshfs", "rclone", "s3fs", "gcsfuse", "vboxsf"),
}


def require_local_disk(path: Path) -> None:
    """The log is shared through mapped memory, which no two machines have in common."""
    real = path.resolve()
    mounts = [m for m in psutil.disk_partitions(all=True) if real.is_relative_to(m.mountpoint)]
    mount = max(reversed(mounts), key=lambda each: len(each.mountpoint), default=None)
    if mount and mount.fstype.removeprefix("fuse.") in _NETWORK_FILE_SYSTEMS:
        raise StateError(
            "network-home",
            f"{path} is on a network file system ({mount.fstype}), where SQLite can lose commits; "
            "move the home to a local disk, and use PostgreSQL to share it",
        )


class Sqlite:
    begin: ClassVar = {
        Access.READ: "BEGIN",
        Access.SHARED: "BEGIN IMMEDIATE",
        Access.ALONE: "BEGIN IMMEDIATE",
    }
    settled = Access.READ

    def __init__(self, path: Path) -> None:
        self.name, self._path = str(path), path
        if not path.exists():
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))  # it holds MAC keys
        self.read_only = not all(os.access(each, os.W_OK) for each in (path, path.parent))
        self.engine = create_engine(
            URL.create("sqlite", database=str(path)),
            creator=self._connect,
            hide_parameters=True,
            json_deserializer=parse_json,
            max_overflow=-1,
            pool_use_lifo=True,  # a connection's cache is lost whenever another one writes
        )
        if not self.read_only:
            event.listen(self.engine, "connect", self._prepare)

    def run(self, connection: Connection) -> Run:
        """Linux works the time of its boot out from the clock, so there the id is better."""
        booted = psutil.boot_time()
        name = _BOOT_ID.read_text().strip() if _BOOT_ID.exists() else str(booted)
        return Run(name, time.time() - booted)

    def scrub(self, connection: Connection, tables: list[str]) -> bool:
        connection.exec_driver_sql("VACUUM")
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()

    def abandon(self) -> None:
        """Its waits are all short."""

    def copy_to(self, file: Path) -> None:
        with (
            contextlib.closing(self._connect()) as source,
            contextlib.closing(sqlite3.connect(file)) as target,
        ):
            source.backup(target)

    def _connect(self) -> sqlite3.Connection:
        uri = self._path.absolute().as_uri()
        if self.read_only:  # with no log, SQLite would want to make one
            uri += "?mode=ro" if Path(f"{self._path}-wal").exists() else "?immutable=1"
        return sqlite3.connect(
            uri, LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )

    @staticmethod
    def _prepare(connection: Any, _: Any) -> None:
        for setting in (
            "journal_mode = WAL",
            "synchronous = FULL",
            "fullfsync = ON",
            "foreign_keys = ON",
            "wal_autocheckpoint = 16384",  # pages: a batch of packets alone changes hundreds
        ):
            connection.execute(f"PRAGMA {setting}")
