"""What devices have sent. `rasura.store.reception` writes it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import Boolean, Connection, and_, func, select, type_coerce

from rasura.protocol.changes import Doubt
from rasura.protocol.record import Device, Verdict
from rasura.store.database import Database
from rasura.store.engines import execute_plainly
from rasura.store.rows import AnyRow, AnySelect, decode
from rasura.store.schema import devices, links, readings

_PAGE_ROWS = 1000
_CONFIRMED = and_(
    readings.c.id <= func.coalesce(devices.c.confirmed_reading, 0),
    readings.c.unconfirmable.is_(None),
    readings.c.verdict != Verdict.CONTRAINDICATED.value,
)
_READINGS = select(
    *(readings.c[name] for name in ("id", "device", "at", "epoch", "sequence", "verdict", "data")),
    type_coerce(_CONFIRMED, Boolean).label("confirmed"),
).outerjoin(devices, devices.c.name == readings.c.device)
_DOUBTS = {
    Doubt.UNCONFIRMABLE: "UPDATE readings SET unconfirmable = true "
    "WHERE device = ? AND id > ? AND unconfirmable IS NULL",
    Doubt.UNTRUSTED: "UPDATE readings SET verdict = 'contraindicated' "
    "WHERE device = ? AND id > ? AND verdict != 'contraindicated'",
}


@dataclass(frozen=True)
class Reading:
    id: int
    device: str
    #: When the gateway received it.
    at: float
    epoch: int
    sequence: int
    #: The device's verdict at that time, or `contraindicated` if the next attestation was bad.
    verdict: Verdict
    data: bytes
    #: A good attestation of the firmware that sent it has followed.
    confirmed: bool


def text_of(data: bytes) -> str | None:
    """Return a reading as text, if it is printable UTF-8."""
    try:
        return text if (text := data.decode()).isprintable() else None
    except UnicodeDecodeError:
        return None


def cast_doubt(connection: Connection, doubts: Sequence[tuple[Device, Doubt]]) -> None:
    """Mark the readings since each device's last good attestation."""
    if not doubts:
        return
    # A gateway holds these while it stores readings under the verdict that it last read.
    theirs = select(links.c.address).where(links.c.name.in_([each.name for each, _ in doubts]))
    connection.execute(theirs.order_by(links.c.address).with_for_update(key_share=True)).all()
    for kind, statement in _DOUBTS.items():
        rows = [(each.name, each.confirmed_reading) for each, doubt in doubts if doubt is kind]
        execute_plainly(connection, statement, rows)


class Readings:
    def __init__(self, database: Database) -> None:
        self._database = database

    def newest_id(self, seen: int | None = None) -> int:
        return self._database.newest_id(readings, seen)

    def id_before_last(self, count: int, names: Sequence[str], until: int) -> int:
        """Return the id that the last `count` readings up to `until` come after."""
        query = select(readings.c.id).where(readings.c.id <= until)
        if names:
            query = query.where(readings.c.device.in_(names))
        with self._database.reading() as connection:
            return (
                connection.scalar(query.order_by(readings.c.id.desc()).offset(count).limit(1)) or 0
            )

    def between(self, after: int, until: int, names: Sequence[str] = ()) -> Iterator[Reading]:
        """Yield readings oldest first, holding no transaction while the caller is busy."""
        query = _READINGS.where(readings.c.id <= until).order_by(readings.c.id).limit(_PAGE_ROWS)
        if names:
            query = query.where(readings.c.device.in_(names))
        while after < until:
            page = self._found(query.where(readings.c.id > after))
            yield from page
            after = page[-1].id if len(page) == _PAGE_ROWS else until

    def latest(self, name: str, limit: int, before: int | None = None) -> list[Reading]:
        """Return a device's readings, the newest first."""
        query = _READINGS.where(readings.c.device == name).order_by(readings.c.id.desc())
        if before is not None:
            query = query.where(readings.c.id < before)
        return self._found(query.limit(limit))

    def _found(self, query: AnySelect) -> list[Reading]:
        with self._database.reading() as connection:
            return decode(query, connection.execute(query), _reading)


def _reading(row: AnyRow) -> Reading:
    number, device, at, epoch, sequence, verdict, data, confirmed = row
    return Reading(number, device, at, epoch, sequence, Verdict(verdict), data, confirmed)
