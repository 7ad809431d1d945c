"""Alerts: what an operator should look at. A device has at most one open alert of a kind."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    and_,
    bindparam,
    exists,
    func,
    insert,
    literal,
    or_,
    select,
    update,
)

from rasura.board import Board, Role
from rasura.protocol.record import CLOCK_SKEW, Device, Stage
from rasura.protocol.standing import judge
from rasura.store.database import Database
from rasura.store.engines import execute_plainly
from rasura.store.rows import AnyRow, AnySelect, decode
from rasura.store.schema import alerts, links
from rasura.store.verdicts import note_lapses

#: This many failures raise an alert, if each came within `FAILURE_MEMORY` seconds of the last.
FORGERY_FAILURES = 5
FAILURE_MEMORY = 600.0
#: With fewer boots or checkpoint marks left than this, a device is near the end of its flash.
WEAR_RESERVE = 50_000
#: The smallest save: a header, a map, one block and a tag.
_SAVE_BYTES = 80
#: A power cycle with one save counts as two or three marks. Fewer are assumed, to be early.
_MARKS_A_SAVE = 1.75
_AGEING = "if it saves checkpoints, its data region is nearing its rated endurance"
_MOST_TO_READ = 50
_PAGE_ROWS = 1000
_NO_END = 2**62

_OPEN = alerts.c.ended_at.is_(None)
_OPEN_OF = select(alerts.c.device, alerts.c.kind, alerts.c.id, alerts.c.reason).where(
    _OPEN, alerts.c.device.in_(bindparam("names", expanding=True))
)
_RAISE = "INSERT INTO alerts (device, kind, reason, raised_at) VALUES (?, ?, ?, ?)"
_END = "UPDATE alerts SET ended_at = ? WHERE id = ?"


class AlertKind(StrEnum):
    SILENCE = "silence"
    FORGERY = "forgery"
    DISTRUST = "distrust"
    WEAR = "wear"
    ROLLOUT = "rollout"


@dataclass(frozen=True)
class Alert:
    id: int
    device: str
    kind: AlertKind
    reason: str
    raised_at: float
    ended_at: float | None


class Wave(NamedTuple):
    """Alerts of one kind that are all open, or have all ended."""

    kind: AlertKind
    is_open: bool
    alerts: int
    first_at: float
    last_at: float


class Alerts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def review(self, now: float, silence: float | None) -> None:
        """Raise and end what depends on time. Only a device that was once heard can fall silent."""
        note_lapses(self._database, now)
        failing = and_(
            links.c.failures >= FORGERY_FAILURES,
            links.c.failed_at.between(now - FAILURE_MEMORY, now + CLOCK_SKEW),
        )
        misdated = links.c.heard_at > now + CLOCK_SKEW
        raised_since = alerts.c.raised_at > links.c.heard_at, alerts.c.raised_at <= now + CLOCK_SKEW
        unheard = or_(misdated, and_(*raised_since))
        with self._database.writing() as connection:
            _end(connection, AlertKind.FORGERY, failing, now)
            _end(connection, AlertKind.SILENCE, unheard, now)
            reason = f"{FORGERY_FAILURES} or more packets in its name failed authentication"
            _raise(connection, AlertKind.FORGERY, failing, reason, now)
            if silence:
                quiet = or_(misdated, links.c.heard_at < now - silence)
                _raise(connection, AlertKind.SILENCE, quiet, f"no reading for {silence:g} s", now)

    def newest_id(self, seen: int | None = None) -> int:
        return self._database.newest_id(alerts, seen)

    def find(
        self,
        names: Sequence[str] = (),
        *,
        after: int = 0,
        until: int = _NO_END,
        ended: bool = False,
        but: Collection[Wave] = (),
    ) -> Iterator[Alert]:
        """Yield the open alerts, or with `ended` all, oldest first, `but` for these waves."""
        query = _chosen(names, ended).where(alerts.c.id <= until)
        query = query.order_by(alerts.c.id).limit(_PAGE_ROWS)
        for wave in but:
            query = query.where(
                ~and_(alerts.c.kind == wave.kind, _OPEN if wave.is_open else ~_OPEN)
            )
        while page := self._found(query.where(alerts.c.id > after)):
            yield from page
            after = page[-1].id

    def latest(
        self, names: Sequence[str], limit: int, before: int | None, *, ended: bool
    ) -> list[Alert]:
        """As `find`, but one page, the newest first."""
        query = _chosen(names, ended).order_by(alerts.c.id.desc()).limit(limit)
        return self._found(query if before is None else query.where(alerts.c.id < before))

    def waves(self, *, after: int = 0, until: int = _NO_END, ended: bool = False) -> list[Wave]:
        """Sum up the alerts that `find` would give, where they are too many to read."""
        chosen = _chosen((), ended).add_columns(_OPEN.label("open"))
        c = chosen.where(alerts.c.id > after, alerts.c.id <= until).subquery().c
        query = select(c.kind, c.open, func.count(), func.min(c.raised_at), func.max(c.raised_at))
        query = query.group_by(c.kind, c.open).having(func.count() > _MOST_TO_READ)
        with self._database.reading() as connection:
            return decode(query, connection.execute(query), lambda r: Wave(AlertKind(r[0]), *r[1:]))

    def open_by_kind(self) -> dict[AlertKind, int]:
        query = select(alerts.c.kind, func.count()).where(_OPEN).group_by(alerts.c.kind)
        with self._database.reading() as connection:
            counts = dict(connection.execute(query).all())
        return {kind: counts.get(kind, 0) for kind in AlertKind}

    def _found(self, query: AnySelect) -> list[Alert]:
        with self._database.reading() as connection:
            return decode(query, connection.execute(query), _alert)


def follow_records(
    connection: Connection, changed: Mapping[str, Device], condemned: Collection[str], now: float
) -> None:
    """Raise and end what depends on evidence. The `condemned` have just given bad evidence."""
    if not changed:
        return
    found = connection.execute(_OPEN_OF, {"names": list(changed)}).all()
    still_open = {(name, kind): number for name, kind, number, _ in found}
    ageing = {name for name, _, _, reason in found if reason == _AGEING}
    raised, ended = [], []
    for name, device in changed.items():
        verdict, reason = judge(device, now)
        if number := still_open.get((name, AlertKind.DISTRUST)):
            if verdict.trusted or device.stage is Stage.REVOKED:
                ended.append((now, number))
        elif name in condemned and (device.assigned or device.install_id or device.quarantine):
            raised.append((name, AlertKind.DISTRUST.value, reason, now))
        worn = _wear(device)
        number = still_open.get((name, AlertKind.WEAR))
        # The early warning must not hide that the marks are running out.
        stands = number and worn and (name in ageing) == (worn == _AGEING)
        if number and not stands:
            ended.append((now, number))
        if worn and not stands:
            raised.append((name, AlertKind.WEAR.value, worn, now))
    execute_plainly(connection, _END, ended)
    execute_plainly(connection, _RAISE, raised)


def _wear(device: Device) -> str | None:
    boots, marks, board = device.boots_left, device.marks_left, device.board
    if boots is not None and boots < WEAR_RESERVE:
        return f"its flash can count only {boots} more boots"
    # Half of the least that a renewal gives.
    if marks is not None and marks <= board.rated_erases * board.marks_an_erase // 32:
        return f"it has only about {marks} checkpoint marks left; see `rasura device renew`"
    if marks is not None and marks <= ageing_marks(board):
        return _AGEING
    return None


def ageing_marks(board: Board) -> float:
    """Return the marks left at which saves may soon have worn the data region to its rating.

    No allowance is more than 3/4 of what the journal has left, so no renewal hides that for long.
    """
    flash = board.flash
    room = sum(region.length for region in board.having(Role.DATA))
    saves = room // flash.page_bytes * max(flash.page_bytes // _SAVE_BYTES, 1) * flash.erase_cycles
    spare = board.rated_erases * board.marks_an_erase - saves * _MARKS_A_SAVE
    return spare * 3 / 4 if saves else 0


def _chosen(names: Sequence[str], ended: bool) -> AnySelect:
    query = select(alerts) if ended else select(alerts).where(_OPEN)
    return query.where(alerts.c.device.in_(names)) if names else query


def _alert(row: AnyRow) -> Alert:
    number, device, kind, *rest = row
    return Alert(number, device, AlertKind(kind), *rest)


def _end(connection: Connection, kind: AlertKind, lasts: ColumnElement[bool], now: float) -> None:
    still = exists().where(links.c.name == alerts.c.device, lasts)
    ending = update(alerts).where(alerts.c.kind == kind, _OPEN, ~still)
    connection.execute(ending.values(ended_at=now))


def _raise(
    connection: Connection, kind: AlertKind, cause: ColumnElement[bool], reason: str, now: float
) -> None:
    raised = exists().where(alerts.c.device == links.c.name, alerts.c.kind == kind, _OPEN)
    due = select(links.c.name, literal(kind.value), literal(reason), literal(now)).where(
        cause, ~raised
    )
    connection.execute(insert(alerts).from_select(["device", "kind", "reason", "raised_at"], due))
