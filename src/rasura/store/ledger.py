"""The one way to change devices' records: any number of them, locked, in one transaction.

A device's `chain_asked` counts the requests for its next one-time key. It is committed before
a request leaves, so every verifier on the database knows of every other's, and of a dead one's.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, bindparam, func, select, update

from rasura.errors import StateError
from rasura.protocol.changes import Ask, Change, Doubt
from rasura.protocol.record import Device, Event
from rasura.protocol.seal import Seal
from rasura.protocol.standing import has_expired
from rasura.store.alerts import follow_records
from rasura.store.history import add_events
from rasura.store.readings import cast_doubt
from rasura.store.records import RECORDS, Reader, columns_of, credential_columns
from rasura.store.rows import DAMAGE, damaged_record, decode
from rasura.store.schema import devices, readings

_LOCKED = (
    RECORDS.where(devices.c.device_id.in_(bindparam("ids", expanding=True)))
    .order_by(devices.c.device_id)  # locks taken in one order cannot deadlock
    .with_for_update(key_share=True, of=devices)
)
_UPDATE = update(devices).where(devices.c.device_id == bindparam("which"))


class ReplacedError(StateError):
    def __init__(self, device: Device) -> None:
        super().__init__("replaced", f"{device.name} was removed or enrolled anew in the meantime")


class Ledger:
    """Nothing is written before `store`. The time is `now` for all that it does."""

    def __init__(
        self, connection: Connection, seal: Seal, chosen: Iterable[Device], now: float
    ) -> None:
        self._connection, self._seal, self.now = connection, seal, now
        ids = [device.credentials.device_id for device in chosen]
        found = connection.execute(_LOCKED, {"ids": ids})
        names = list(found.keys())
        rows = decode(_LOCKED, found.all(), lambda row: dict(zip(names, row, strict=True)))
        self._rows = {row["device_id"]: row for row in rows}
        self._changed: dict[bytes, set[str]] = defaultdict(set)
        self._events: list[tuple[str, Event]] = []
        self._doubts: list[tuple[Device, Doubt]] = []
        self._applied: dict[str, Device] = {}

    def __contains__(self, device: Device) -> bool:
        return device.credentials.device_id in self._rows

    def ask(self, device: Device, *, signed: bool = True) -> Ask:
        """Number a request, and mark the next one-time key as asked for if it is `signed`."""
        row = self._row(device)
        self._set(row, turn=row["turn"] + 1)
        if signed and device.credentials.options.checks.signature:
            self._set(row, chain_asked=row["chain_asked"] + 1)
        chain = row["chain_index"], row["chain_key"]
        return Ask(row["turn"], self.now, *chain, self._newest_reading, device.rewritten_turn)

    def answer(self, device: Device, ask: Ask, next_key: bytes | None) -> bool:
        """Move the chain on, if the device signs. Return whether ours was the only request.

        Any other answer may be a recording of an earlier request's, and proves nothing about now.
        """
        row = self._row(device)
        if next_key is None:
            return True
        if row["chain_index"] != ask.position:
            return False
        alone: bool = row["chain_asked"] == 1
        self._set(row, chain_index=ask.position + 1, chain_key=next_key, chain_asked=0)
        return alone

    def apply(self, device: Device, change: Change) -> Device:
        """Return the record as it is afterwards."""
        row, reader = self._row(device), self._reader
        try:
            before = reader.device(row)
        except DAMAGE as error:
            raise damaged_record(device.name, error) from None
        after, event, doubt = change.applied_to(before, self.now)
        if (running := reader.release(after.running)) and running.revoked:
            after = replace(after, running=running)
        if has_expired(after, self.now):  # no later clock may undo what the caller is about to show
            after = replace(after, lapsed=True)
        self._set(row, **{k: value for k, value in columns_of(after).items() if value != row[k]})
        if after.credentials is not before.credentials:
            self._set(row, **credential_columns(after.credentials, self._seal))
        if event:
            self._events.append((after.name, event))
            self._applied[after.name] = after
        if doubt:
            self._doubts.append((after, doubt))
        return after

    def store(self) -> None:
        alike: dict[frozenset[str], list[dict[str, Any]]] = defaultdict(list)
        for device_id, names in self._changed.items():
            row = self._rows[device_id]
            alike[frozenset(names)].append({"which": device_id} | {k: row[k] for k in names})
        for columns, rows in alike.items():
            if columns:
                self._connection.execute(_UPDATE, rows)
        add_events(self._connection, self._events)
        cast_doubt(self._connection, self._doubts)
        condemned = {device.name for device, doubt in self._doubts if doubt is Doubt.UNTRUSTED}
        follow_records(self._connection, self._applied, condemned, self.now)

    def _row(self, device: Device) -> dict[str, Any]:
        if device not in self:
            raise ReplacedError(device)
        return self._rows[device.credentials.device_id]

    def _set(self, row: dict[str, Any], **columns: Any) -> None:
        row |= columns
        self._changed[row["device_id"]].update(columns)

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self._connection, self._seal)

    @cached_property
    def _newest_reading(self) -> int:
        return self._connection.scalar(select(func.max(readings.c.id))) or 0
