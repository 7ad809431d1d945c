"""Ties a database to the one seed under which its keys are sealed."""

import contextlib
from pathlib import Path

from sqlalchemy import Connection, Table, bindparam, insert, select, update

from rasura.errors import StateError
from rasura.native.keys import home_secret
from rasura.protocol.identity import KeyType
from rasura.protocol.seal import REGISTERED, Seal
from rasura.protocol.signing import is_own_key
from rasura.store.database import Database
from rasura.store.engines import OutageError
from rasura.store.recovery import last_recovery
from rasura.store.rows import decode
from rasura.store.schema import devices, generations, links, owner

_SEALED = {devices: ("mac_key", "link_root"), links: ("key", "root")}


def is_claimed(connection: Connection) -> bool:
    return any(connection.execute(select(table)).first() for table in (owner, generations))


def claim(connection: Connection, seed: bytes, *, scrubbed: bool = True) -> None:
    connection.execute(insert(owner).values(proof=_proof(seed), scrubbed=scrubbed))


def unlock(database: Database, seed: bytes, seed_file: Path) -> None:
    """Give a database its seal, and first seal any keys that it holds from before there was one."""
    with database.reading() as connection:
        row = connection.execute(select(owner)).first()
        if not (row.proof == _proof(seed) if row else _signed_with(connection, seed, seed_file)):
            raise StateError("wrong-key", f"{seed_file} does not belong to this home's database")
    database.seal = Seal(seed if row or not database.read_only else None)
    if database.read_only or (row and row.scrubbed):
        return
    with database.writing() as connection:
        if not connection.execute(select(owner)).first():  # else another process was first
            for table in _SEALED:
                _seal_all(connection, table, database.seal)
            claim(connection, seed, scrubbed=False)
    scrub(database)


def scrub(database: Database) -> None:
    """Rid the database's files of keys that its rows no longer hold."""
    with contextlib.suppress(OutageError):  # the next command tries again
        if database.scrub(*_SEALED):
            with database.writing() as connection:
                connection.execute(update(owner).values(scrubbed=True))


def _proof(seed: bytes) -> bytes:
    return home_secret(seed, "owner")


def _signed_with(connection: Connection, seed: bytes, seed_file: Path) -> bool:
    """A database that was never sealed knows its seed by a working key."""
    query = select(generations).limit(1)
    for row in decode(query, connection.execute(query), lambda row: row):
        return is_own_key(seed, KeyType(row.type), row.number, row.certificate)
    if last_recovery(connection).count:
        return True
    raise StateError(
        "no-key-state",
        f"the database was never that of {seed_file}; see `rasura key recover --help`",
    )


def _seal_all(connection: Connection, table: Table, seal: Seal) -> None:
    """A value that is damaged stays so, and is reported when its record is read."""
    for column in _SEALED[table]:
        found = connection.execute(select(table.c.name, table.c.device_id, table.c[column]))
        rows = [
            {"which": name, column: seal.close(key, device_id or REGISTERED)}
            for name, device_id, key in found
            if isinstance(key, bytes) and isinstance(device_id, bytes | None)
        ]
        if rows:
            connection.execute(update(table).where(table.c.name == bindparam("which")), rows)
