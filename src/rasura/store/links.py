"""Who has which link address, and what waits to be sent there."""

import os
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy import Connection, delete, exists, insert, select, update

from rasura.errors import InputError, StateError, UsageError
from rasura.protocol.link import ADDRESSES, MAX_DATA, LinkSuite, Peer
from rasura.protocol.link_keys import address_in, install_id_for, root_without_isolation
from rasura.protocol.messages import ID_BYTES
from rasura.protocol.record import Device
from rasura.protocol.seal import REGISTERED
from rasura.store.database import Database
from rasura.store.names import spellings
from rasura.store.recovery import last_recovery
from rasura.store.rows import AnyRow, decode
from rasura.store.schema import devices, downlinks, links, readings

MAX_WAITING = 256
_DRAWS = 1000


@dataclass(frozen=True)
class Downlink:
    id: int
    device: str
    data: bytes
    queued_at: float
    expires_at: float
    sent_at: float | None
    delivered_at: float | None

    def state(self, now: float) -> str:
        if self.delivered_at is not None:
            return "delivered"
        if now >= self.expires_at:
            return "expired"
        return "queued" if self.sent_at is None else "sent"


class Links:
    def __init__(self, database: Database) -> None:
        self._database = database

    def new_install_id(self, device: Device) -> bytes:
        """Draw an install id, which gives the device its address and a new link key."""
        device_id, root = device.credentials.device_id, None
        if not device.board.keeps_secret and not device.credentials.link_root:
            root = self._database.seal.close(root_without_isolation(device_id), device_id)
        elif not device.credentials.link_root:  # it shares no secret, and so has no link
            return os.urandom(ID_BYTES)
        with self._database.writing() as connection:
            mine = links.c.device_id == device_id
            address = connection.scalar(select(links.c.address).where(mine))
            if address is None:
                connection.execute(delete(links).where(links.c.name == device.name, _ORPHANED))
                address = _add(connection, device.name, None, device_id=device_id, root=root)
            install_id = install_id_for(address, os.urandom)
            connection.execute(update(links).where(mine).values(issued_id=install_id))
        return install_id

    def register(self, name: str, suite: LinkSuite, key: bytes, address: int | None = None) -> Peer:
        """Admit a device that has no ROM of ours, only the link library and a key."""
        Peer(address or 0, key, suite)  # refuses a bad key or address
        sealed = self._database.seal.close(key, REGISTERED)
        with self._database.writing() as connection:
            if connection.scalar(select(devices.c.name).where(devices.c.name.in_(spellings(name)))):
                raise StateError("name-taken", f"another device is enrolled as {name}")
            if other := connection.scalar(select(links.c.name).where(links.c.key == sealed)):
                raise StateError("key-in-use", f"{other} has this key; each device needs its own")
            return Peer(_add(connection, name, address, key=sealed, suite=suite), key, suite)

    def unregister(self, name: str) -> None:
        """Forget a registered device's key and downlinks. Its readings stay."""
        registered = links.c.name.in_(spellings(name)), links.c.key.is_not(None)
        with self._database.writing() as connection:
            if not connection.execute(delete(links).where(*registered)).rowcount:
                raise UsageError("unknown-device", f"no device {name!r} is registered")

    def adopt(self) -> None:
        """Follow records that came or went by other ways than an install, such as an import.

        A device whose address is taken gets another at its next install.
        """
        unlinked = select(devices.c.name, devices.c.device_id, devices.c.install_id).where(
            devices.c.link_root.is_not(None),
            devices.c.install_id != bytes(ID_BYTES),
            ~exists().where(links.c.name == devices.c.name),
        )
        with self._database.writing() as connection:
            connection.execute(delete(links).where(_ORPHANED))
            if not (found := connection.execute(unlinked).all()):
                return
            rows = {
                address_in(row.install_id): {"name": row.name, "device_id": row.device_id}
                for row in found
            }
            for taken in connection.scalars(select(links.c.address)):
                rows.pop(taken, None)
            if rows:
                connection.execute(
                    insert(links), [{"address": a, **row} for a, row in rows.items()]
                )

    def require(self, names: Iterable[str]) -> list[str]:
        """Return these names as they are stored. Refuse one that nothing here is known by."""
        columns, stored = (devices.c.name, links.c.name, readings.c.device), []
        with self._database.reading() as connection:
            for name in names:
                places = ((each, column) for each in spellings(name) for column in columns)
                known = (
                    n
                    for n, column in places
                    if connection.scalar(select(exists().where(column == n)))
                )
                if (found := next(known, None)) is None:
                    raise UsageError(
                        "unknown-device", f"no device {name!r} is enrolled or registered"
                    )
                stored.append(found)
        return stored

    def queue(self, name: str, data: bytes, now: float, lifetime: float) -> Downlink:
        """Leave a command for the gateway that next hears the device."""
        if len(data) > MAX_DATA:
            raise InputError(
                "too-long", f"a command holds at most {MAX_DATA} bytes, not {len(data)}"
            )
        (name,) = self.require([name])
        with self._database.writing() as connection:
            address = connection.scalar(select(links.c.address).where(links.c.name == name))
            if address is None:
                raise StateError(
                    "no-link",
                    f"{name} has no link key; it needs the MAC check, and a release installed",
                )
            waiting = select(downlinks.c.id).where(
                downlinks.c.address == address,
                downlinks.c.delivered_at.is_(None),
                downlinks.c.expires_at > now,
            )
            if connection.scalar(waiting.offset(MAX_WAITING - 1)):
                raise StateError("queue-full", f"{MAX_WAITING} commands are waiting for {name}")
            values = {
                "address": address,
                "data": data,
                "queued_at": now,
                "expires_at": now + lifetime,
            }
            return _downlink(
                name, connection.execute(insert(downlinks).returning(downlinks), values).one()
            )

    def downlinks(self, name: str, first_id: int = 0) -> list[Downlink]:
        (name,) = self.require([name])
        query = (
            select(downlinks).join(links).where(links.c.name == name, downlinks.c.id >= first_id)
        )
        with self._database.reading() as connection:
            rows = connection.execute(query.order_by(downlinks.c.id))
            return decode(query, rows, partial(_downlink, name))


_ORPHANED = links.c.device_id.is_not(None) & ~exists().where(
    devices.c.device_id == links.c.device_id
)


def _add(connection: Connection, name: str, address: int | None, **columns: Any) -> int:
    """Addresses are drawn at random, so that those of two homes seldom meet."""
    if connection.scalar(select(links.c.name).where(links.c.name.in_(spellings(name)))):
        raise StateError("name-taken", f"another device is registered as {name}")
    columns["recovery"] = last_recovery(connection).token
    draws = (secrets.randbelow(ADDRESSES) for _ in range(_DRAWS))
    for candidate in draws if address is None else [address]:
        if not connection.scalar(select(links.c.name).where(links.c.address == candidate)):
            connection.execute(insert(links).values(address=candidate, name=name, **columns))
            return candidate
    problem = "no link address is free" if address is None else f"address {address} is taken"
    raise StateError("address-taken", problem)


def _downlink(name: str, r: AnyRow) -> Downlink:
    return Downlink(r.id, name, r.data, r.queued_at, r.expires_at, r.sent_at, r.delivered_at)
