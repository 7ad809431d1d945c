"""One file that holds a home's keys and records: a gzipped tar archive, encrypted as by `age`."""

import contextlib
import gzip
import hashlib
import io
import json
import os
import re
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO

from sqlalchemy import func, insert, select, update

from rasura.errors import InputError, UsageError
from rasura.store import age
from rasura.store.database import Database
from rasura.store.keyfile import SEED_FILE, TOKEN_KEY_FILE, new_file, require_new, write_seed
from rasura.store.release_keys import PUBLIC_FILE, SECRET_FILE
from rasura.store.schema import devices, metadata, readings
from rasura.store.sqlite import DATABASE_FILE

PASSPHRASE_VARIABLE = "RASURA_BACKUP_PASSPHRASE"
#: A backup may come from anywhere, so its commands are kept under a name that nothing runs.
SAVED_COMMANDS = "commands.json.saved"
RECORDED_COMMANDS = "commands.json.from-records"
#: What a backup holds beside the database, if the home has it: its name there, and in the archive.
#: The bearer tokens are left out: one is revoked by deleting it, and a recovery would undo that.
FILES = {
    **{name: name for name in (SEED_FILE, SECRET_FILE, PUBLIC_FILE, TOKEN_KEY_FILE)},
    "commands.json": SAVED_COMMANDS,
}
#: A passphrase, what asks for one, or None for that of the environment.
Passphrase = str | Callable[[], str] | None

_LABEL_FILE = "rasura-backup"
_LABEL = re.compile(rb"rasura-backup-v(\d{1,9}) (?:(\d{1,11})\n\Z)?")
_FIRST_HEADER = re.compile(rb"rasura-backup-v1 ([0-9a-f]{64}) (\d{1,11}) (\d{1,15})\n")
_GZIP = b"\x1f\x8b"
_CHUNK_BYTES = 1 << 20
_ROWS_AT_ONCE = 1000


def passphrase_from(given: Passphrase, otherwise: str = "") -> bytes:
    text = (
        given() if callable(given) else os.getenv(PASSPHRASE_VARIABLE) if given is None else given
    )
    if not text:
        raise UsageError(
            "no-passphrase",
            "a backup needs a passphrase that is not empty: give --passphrase-file, or set "
            f"{PASSPHRASE_VARIABLE}{otherwise}",
        )
    return text.encode(errors="surrogateescape")


def copy_records(source: Database, target: Database, *, with_readings: bool) -> None:
    """Copy every table, as it is at one moment, into an empty database."""
    newest = select(func.max(readings.c.id)).correlate(None).scalar_subquery()
    with source.reading() as reader, target.writing() as writer:
        for table in metadata.sorted_tables:
            query = select(table).execution_options(yield_per=_ROWS_AT_ONCE)
            if table is readings and not with_readings:  # the newest carries the numbering
                query = query.where(readings.c.id == newest)
            for rows in reader.execute(query).mappings().partitions():
                writer.execute(insert(table), [dict(row) for row in rows])


def write_backup(
    file: Path,
    home: Path,
    database: Database,
    made_at: int,
    passphrase: bytes | None,
    *,
    with_readings: bool,
) -> None:
    """The records are gathered in the home, since nothing in the clear may touch the medium."""
    require_new(file)
    scratch = home if os.access(home, os.W_OK) else None
    with tempfile.TemporaryDirectory(dir=scratch, prefix=".new-") as folder:
        label, records = Path(folder, _LABEL_FILE), Path(folder, DATABASE_FILE)
        label.write_text(f"rasura-backup-v2 {made_at}\n")
        with contextlib.closing(Database(records, new=True)) as target:
            copy_records(database, target, with_readings=with_readings)
        kept = {saved: home / name for name, saved in FILES.items() if (home / name).exists()}
        members = {_LABEL_FILE: label, **kept, DATABASE_FILE: records}
        with new_file(file) as plain:
            cipher = age.Encrypting(plain, passphrase) if passphrase else None
            with (
                gzip.GzipFile("", "wb", 1, cipher or plain, 0) as packed,
                tarfile.open(fileobj=packed, mode="w|") as archive,
            ):
                for name, path in members.items():
                    with path.open("rb") as content:
                        member = tarfile.TarInfo(name)
                        member.size = os.fstat(content.fileno()).st_size
                        member.mode, member.mtime = 0o600, made_at
                        archive.addfile(member, content)
            if cipher:
                cipher.finish()


def set_commands_aside(database: Database, file: Path) -> None:
    """Move shell commands from unpacked records to a file that nothing runs.

    Old records hold them, and any machine of the fleet that was backed up could have added one.
    """
    found = {}
    with database.writing() as connection:
        for name, port in connection.execute(select(devices.c.name, devices.c.port)).all():
            keys = [key for key in port if key.endswith("_command")] if type(port) is dict else []
            if commands := {key: text for key in keys if (text := port.pop(key))}:
                found[name] = commands
                connection.execute(update(devices).where(devices.c.name == name).values(port=port))
    if found:
        with new_file(file, replace=True) as listing:
            listing.write(json.dumps(found, indent=1).encode())


def read_backup(file: Path, folder: Path, passphrase: Passphrase = None) -> int:
    """Check a backup and unpack it in an empty folder. Return when it was made."""
    try:
        if file.exists() and not file.is_file():
            raise InputError("unreadable", f"{file} is not a regular file")
        source = file.open("rb")
    except OSError as error:
        raise InputError("unreadable", f"{file}: {error.strerror}") from None
    try:
        with source:
            plain: io.BufferedReader[io.RawIOBase] = source  # type: ignore[assignment]
            if source.peek().startswith(age.MAGIC):
                plain = io.BufferedReader(
                    age.Decrypting(source, lambda: passphrase_from(passphrase))
                )
            if plain.peek().startswith(_GZIP):
                return _unpack(plain, folder)
            if plain.peek().startswith(b"rasura-backup-v1"):
                return _unpack_first_version(plain, folder)
            raise _foreign()
    except (ValueError, EOFError, zlib.error, gzip.BadGzipFile, tarfile.TarError):
        raise InputError("damaged-backup", f"{file} is damaged or cut short") from None
    except InputError as error:
        raise InputError(error.code, f"{file}: {error}") from None


def _unpack(source: IO[bytes], folder: Path) -> int:
    awaited, made_at = {DATABASE_FILE, *FILES.values()}, None
    with gzip.GzipFile(fileobj=source) as packed:
        with tarfile.open(fileobj=packed, mode="r|") as archive:
            for member in archive:
                if not member.isreg() or not (content := archive.extractfile(member)):
                    raise _foreign()
                if made_at is None:
                    made_at = _date_of(content.read(64))
                elif member.name in awaited:
                    awaited.remove(member.name)
                    with new_file(folder / member.name) as target:
                        shutil.copyfileobj(content, target)
                else:
                    raise ValueError("it holds what no backup does")
        while packed.read(_CHUNK_BYTES):  # the checksum comes last
            pass
    if made_at is None or awaited & {DATABASE_FILE, SEED_FILE}:
        raise ValueError("it lacks a part")
    return made_at


def _date_of(label: bytes) -> int:
    if not (match := _LABEL.match(label)):
        raise _foreign()
    if int(match[1]) > 2:
        raise InputError("newer-backup", "it is from a newer rasura; upgrade")
    return int(match[2] or "no date")


def _unpack_first_version(source: IO[bytes], folder: Path) -> int:
    if not (header := _FIRST_HEADER.fullmatch(source.readline(256))):
        raise ValueError("its first line is damaged")
    digest, left = hashlib.sha256(header[0]), int(header[3])
    with new_file(folder / DATABASE_FILE) as target:
        while chunk := source.read(min(left, _CHUNK_BYTES)):
            digest.update(chunk)
            left -= target.write(chunk)
    if source.read(64) != digest.digest():
        raise ValueError("its digest is wrong")
    write_seed(folder / SEED_FILE, bytes.fromhex(header[1].decode()))
    return int(header[2])


def _foreign() -> InputError:
    return InputError("not-a-backup", "it was not written by `rasura key backup`")
