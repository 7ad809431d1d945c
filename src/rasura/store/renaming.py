"""Gives a device another name, in every table that knows it by name."""

from sqlalchemy import Connection, delete, func, insert, select, update

from rasura.errors import StateError
from rasura.protocol.record import Device, Stage
from rasura.store.database import Database
from rasura.store.ledger import ReplacedError
from rasura.store.names import spellings
from rasura.store.schema import alerts, devices, events, inventory, links, metadata, readings

_NAMES = devices.c.name, links.c.name, inventory.c.name


def rename(database: Database, device: Device, new: str, now: float) -> None:
    """What a removed device has left under either name stays that device's."""
    device_id = device.credentials.device_id
    with database.writing() as connection:
        its = devices.c.device_id == device_id
        if (row := connection.execute(select(devices).where(its)).first()) is None:
            raise ReplacedError(device)
        if row.stage in (Stage.WRITING, Stage.LOCKING):
            raise StateError("not-enrolled", f"{row.name}: {row.reason}")
        if any(connection.scalar(select(each).where(each.in_(spellings(new)))) for each in _NAMES):
            raise StateError("name-taken", f"another device is named {new}")
        # Other tables refer to the name, so for a moment both rows exist.
        connection.execute(update(devices).where(its).values(device_id=b"renamed" + device_id))
        connection.execute(insert(devices).values(row._asdict() | {"name": new}))
        _follow(connection, row.name, new)
        connection.execute(delete(devices).where(devices.c.name == row.name))
        event = {"kind": "rename", "verdict": "none", "reason": f"was named {row.name}"}
        connection.execute(insert(events).values(device=new, at=now, **event))


def _follow(connection: Connection, old: str, new: str) -> None:
    since = connection.scalar(select(func.min(events.c.at)).where(events.c.device == old)) or 0
    connection.execute(update(readings).where(readings.c.device == new).values(unconfirmable=True))
    for table, at in (readings, readings.c.at), (alerts, alerts.c.raised_at):
        connection.execute(
            update(table).where(table.c.device == old, at >= since).values(device=new)
        )
    keys = (key for table in metadata.sorted_tables for key in table.foreign_keys)
    referring = [key.parent for key in keys if key.column is devices.c.name]
    for column in (links.c.name, inventory.c.name, *referring):
        connection.execute(update(column.table).where(column == old).values({column: new}))
