"""Enrolled devices: who they are, where their chain of keys stands, and what was last seen."""

import contextlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, delete, false, insert, or_, select, update

from rasura.board import Board
from rasura.errors import StateError, UsageError
from rasura.protocol.changes import Change
from rasura.protocol.identity import Credentials
from rasura.protocol.record import Device, Event, Stage
from rasura.store.database import Database
from rasura.store.history import latest_events
from rasura.store.ledger import Ledger, ReplacedError
from rasura.store.names import check_name, spellings
from rasura.store.records import RECORDS, Reader, add_records
from rasura.store.rows import DamageError, decode
from rasura.store.schema import alerts, devices, events, inventory, links, removed

PORT_URL = devices.c.port["url"].as_string()
PAGE_DEVICES = 1024


def port_starts_with(prefixes: Collection[str]) -> ColumnElement[bool]:
    return or_(false(), *(PORT_URL.startswith(each, autoescape=True) for each in prefixes))


class Devices:
    def __init__(self, database: Database, clock: Callable[[], float]) -> None:
        self._database, self._clock = database, clock
        #: A service sets this, to be told of a damaged record and to go on without it.
        self.on_damage: Callable[[DamageError], None] | None = None

    def all(self) -> list[Device]:
        return self._where()

    def pages(self, group: str | None = None) -> Iterator[list[Device]]:
        """Yield all devices or a group's, by name. No transaction is held between pages."""
        query = select(devices.c.name)
        if group is not None:
            query = query.join(inventory, inventory.c.name == devices.c.name)
            query = query.where(inventory.c.group_name == check_name(group, "group"))
        with self._database.reading() as connection:
            names = sorted(decode(query, connection.execute(query), lambda row: row[0]))
        for first in range(0, len(names), PAGE_DEVICES):
            yield self.named(names[first : first + PAGE_DEVICES])

    def some(self, most: int, without: Collection[str] = ()) -> list[Device]:
        """Return up to `most` enrolled devices, but none whose port starts as `without` do."""
        chosen = select(devices.c.name).where(
            devices.c.stage == Stage.ENROLLED, ~port_starts_with(without)
        )
        return self._where(devices.c.name.in_(chosen.limit(most).correlate(None)))

    def named(self, names: Collection[str], *conditions: ColumnElement[bool]) -> list[Device]:
        return self._where(devices.c.name.in_(names), *conditions)

    def find(self, name: str) -> Device | None:
        return min(self.named(spellings(name)), key=lambda each: each.name != name, default=None)

    def find_id(self, device_id: bytes) -> Device | None:
        return next(iter(self._where(devices.c.device_id == device_id)), None)

    def get(self, name: str) -> Device:
        if device := self.find(name):
            return device
        raise UsageError("unknown-device", f"no device {name!r} is enrolled; see `rasura status`")

    def history(self, device: Device, limit: int | None = None) -> list[Event]:
        """Return the latest events, oldest first."""
        with self._database.reading() as connection:
            return list(latest_events(connection, device.name, limit).values())[::-1]

    def begin_enrolment(
        self,
        name: str,
        board: Board,
        port: Mapping[str, Any],
        credentials: Credentials,
        first_key: bytes,
        release_key: bytes | None = None,
        first_index: int = 0,
    ) -> Device:
        """Commit a new record, in place of any whose device is known not to be locked."""
        named = devices.c.name.in_(spellings(name))
        reason = "its enrolment was interrupted; run `enroll` or `device adopt` again"
        with self._database.writing() as connection:
            gone = select(removed.c.name).where(removed.c.device_id == credentials.device_id)
            if former := connection.scalar(gone):
                raise StateError(
                    "revoked", f"this device was {former}, and was revoked and removed"
                )
            same = named | (devices.c.device_id == credentials.device_id)
            connection.execute(delete(devices).where(same, devices.c.stage == Stage.WRITING))
            if connection.scalar(select(devices.c.name).where(named)):
                raise StateError("name-taken", f"another device is enrolled as {name}")
            if connection.scalar(select(links.c.suite).where(links.c.name.in_(spellings(name)))):
                raise StateError("name-taken", f"another device is registered as {name}")
            awaited = select(inventory.c.name).where(inventory.c.name.in_(spellings(name)))
            name = connection.scalar(awaited) or name
            device = Device(
                name,
                Stage.WRITING,
                board,
                port,
                credentials,
                reason=reason,
                release_key=release_key,
            )
            add_records(connection, self._database.seal, [(device, first_index, first_key)])
        return self.get(name)

    @contextlib.contextmanager
    def ledger(self, chosen: Sequence[Device]) -> Iterator[Ledger]:
        """Lock these records. All that the block does to them is on the disk when it ends."""
        with self._database.writing(concurrent=True) as connection:
            ledger = Ledger(connection, self._database.seal, chosen, self._clock())
            yield ledger
            ledger.store()

    def apply(self, device: Device, change: Change) -> Device:
        with self.ledger([device]) as ledger:
            return ledger.apply(device, change)

    def remove(self, device: Device) -> None:
        """Forget a revoked device's keys and history, and free its name. Its readings stay."""
        name, device_id, now = device.name, device.credentials.device_id, self._clock()
        its = devices.c.device_id == device_id
        with self._database.writing() as connection:
            if not (stage := connection.scalar(select(devices.c.stage).where(its))):
                raise ReplacedError(device)
            if stage != Stage.REVOKED:
                raise StateError("not-revoked", f"{name} is not revoked; see `device revoke`")
            still_open = alerts.c.device == name, alerts.c.ended_at.is_(None)
            connection.execute(update(alerts).where(*still_open).values(ended_at=now))
            connection.execute(delete(events).where(events.c.device == name))
            connection.execute(delete(inventory).where(inventory.c.name == name))
            connection.execute(delete(links).where(links.c.device_id == device_id))
            connection.execute(delete(devices).where(its))
            connection.execute(insert(removed).values(device_id=device_id, name=name, at=now))

    def _where(self, *conditions: ColumnElement[bool]) -> list[Device]:
        try:
            return self._read(*conditions)
        except DamageError:
            if (tell := self.on_damage) is None:
                raise
        with self._database.reading() as connection:
            names = connection.scalars(select(devices.c.name).where(*conditions)).all()
        sound = []
        for name in names:
            try:
                sound += self._read(devices.c.name == name)
            except DamageError as error:
                tell(error)
        return sorted(sound, key=lambda device: device.name)

    def _read(self, *conditions: ColumnElement[bool]) -> list[Device]:
        query = RECORDS.where(*conditions)
        with self._database.reading() as connection:
            reader, rows = Reader(connection, self._database.seal), connection.execute(query)
            names = list(rows.keys())
            found = decode(
                query, rows.all(), lambda row: reader.device(dict(zip(names, row, strict=True)))
            )
        return sorted(found, key=lambda device: device.name)  # collations differ
