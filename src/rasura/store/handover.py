"""Records on their way out of a factory's database, and into an operator's."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select, update

from rasura.errors import StateError
from rasura.protocol.handover import Record
from rasura.protocol.record import Device, Stage, Verdict
from rasura.store.database import Database
from rasura.store.owner import scrub
from rasura.store.records import add_records
from rasura.store.recovery import last_recovery
from rasura.store.schema import devices, events, owner, removed


def chains(database: Database) -> dict[str, tuple[int, bytes]]:
    """Return each device's next index and one-time key."""
    query = select(devices.c.name, devices.c.chain_index, devices.c.chain_key)
    with database.reading() as connection:
        return {name: (index, key) for name, index, key in connection.execute(query)}


def envelopes(database: Database) -> dict[str, bytes]:
    """Return the keys of exported devices, which only their operators can read."""
    query = select(devices.c.name, devices.c.envelope).where(devices.c.envelope.is_not(None))
    with database.reading() as connection:
        return {row.name: row.envelope for row in connection.execute(query)}


def mark_exported(database: Database, records: Sequence[Record], now: float) -> None:
    """Forget these devices' keys. Their envelopes stay, in case the file is lost on its way."""
    c, reason = devices.c, "made for an operator, and exported"
    held = (c.stage == Stage.MADE) | (c.stage == Stage.EXPORTED)
    forget = (
        update(devices)
        .where(c.name == bindparam("which"), held)
        .values(stage=Stage.EXPORTED, reason=reason, mac_key=None, link_root=None, order_key=None)
    )
    with database.writing() as connection:
        connection.execute(forget, [{"which": r.name, "envelope": r.envelope} for r in records])
        _note(connection, records, "export", reason, now)
        connection.execute(update(owner).values(scrubbed=False))
    scrub(database)


def adopt(
    database: Database,
    arrivals: Sequence[tuple[Record, Mapping[str, Any]]],
    reason: str,
    now: float,
    *,
    dry_run: bool,
) -> None:
    """Enrol every record, with its port, or none."""
    records = [record for record, _ in arrivals]
    with database.writing() as connection:
        _refuse_repeats(connection, records)
        if dry_run or not records:
            return
        token, new = last_recovery(connection).token, []
        for record, port in arrivals:
            known = record.name, Stage.ENROLLED, record.board, port, record.credentials
            # A record older than the last recovery may have been imported, used and forgotten.
            used = record.recovery != token
            device = Device(*known, reason=reason, rewound=used, holds_fill=not used)
            device = replace(device, release_key=record.release_key)
            new.append((device, record.chain_index, record.chain_key))
        add_records(connection, database.seal, new)
        _note(connection, records, "import", reason, now)


def _refuse_repeats(connection: Connection, records: Sequence[Record]) -> None:
    """Records are checked against each other too."""
    names = {
        row.device_id: row.name
        for row in connection.execute(select(devices.c.device_id, devices.c.name))
    }
    taken = set(names.values())
    for device_id, name, _ in connection.execute(select(removed)):
        names[device_id] = f"{name}, which was revoked and removed"
    for record in records:
        if known := names.get(record.credentials.device_id):
            raise StateError(
                "repeated-record",
                f"the record of {record.name} repeats that of {known}; nothing was imported",
            )
        if record.name in taken:
            raise StateError(
                "name-taken",
                f"another device is named {record.name}, so nothing was imported; see --prefix",
            )
        names[record.credentials.device_id] = record.name
        taken.add(record.name)


def _note(
    connection: Connection, records: Sequence[Record], kind: str, reason: str, now: float
) -> None:
    event = {"at": now, "kind": kind, "verdict": Verdict.NONE, "reason": reason}
    connection.execute(insert(events), [event | {"device": record.name} for record in records])
