"""The standing of every device that a home knows: enrolled, awaited or only registered."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Double,
    FromClause,
    Text,
    case,
    cast,
    exists,
    false,
    func,
    literal,
    null,
    select,
    union_all,
)

from rasura.errors import UsageError
from rasura.protocol.next_step import NextStep, command_for, next_step
from rasura.protocol.record import Event, Verdict
from rasura.protocol.standing import Standing, has_expired, standing_of
from rasura.store.database import Database
from rasura.store.devices import PAGE_DEVICES, Devices
from rasura.store.history import latest_events
from rasura.store.inventory import Inventory
from rasura.store.names import folded, spellings
from rasura.store.releases import Release, Releases
from rasura.store.rows import decode
from rasura.store.schema import devices, inventory, links
from rasura.store.verdicts import VERDICT, WAS_TRUSTED, note_lapses, running, with_releases

Kind = Literal["enrolled", "awaiting", "registered"]

_REGISTERED = links.c.suite.is_not(None)
_BLANKS = (
    literal(Verdict.NONE.value),
    *(cast(null(), kind) for kind in (Text, Double, Double)),
    false(),
)
_FLEET = union_all(
    with_releases(
        select(
            devices.c.name,
            literal("enrolled").label("kind"),
            VERDICT.label("verdict"),
            running.c.version,
            devices.c.checked_at,
            case((WAS_TRUSTED, devices.c.expires_at)).label("expires_at"),
            devices.c.unanswered.is_not(None).label("unanswered"),
        ).select_from(devices)
    ),
    select(inventory.c.name, literal("awaiting"), *_BLANKS).where(
        inventory.c.board.is_not(None),
        ~exists().where(devices.c.name == inventory.c.name),
        ~exists().where(links.c.name == inventory.c.name),
    ),
    select(links.c.name, literal("registered"), *_BLANKS).where(_REGISTERED),
).subquery()
_c = _FLEET.c
_WITH_GROUPS = _FLEET.outerjoin(inventory, inventory.c.name == _c.name)
_WORST_FIRST = case({each.value: at for at, each in enumerate(Verdict)}, value=_c.verdict)


class Member(NamedTuple):
    standing: Standing
    kind: Kind
    group: str | None


class Share(NamedTuple):
    name: str
    devices: int
    distrusted: int


class Shares(NamedTuple):
    #: How many there are, of which `parts` has the largest.
    total: int
    parts: list[Share]


@dataclass(frozen=True)
class Summary:
    now: float
    verdicts: dict[Verdict, int]
    #: Of those that are `none`.
    expired: int
    awaiting: int
    unanswered: int
    next_expiry: float | None
    last_checked_at: float | None


class Fleet:
    def __init__(self, database: Database, records: Devices, clock: Callable[[], float]) -> None:
        self._database, self._records, self._clock = database, records, clock

    def standings(
        self, names: Sequence[str] | None = None, group: str | None = None
    ) -> Iterator[Standing]:
        """Yield those of these devices, or of all by name. No transaction is held meanwhile."""
        members = None if group is None else Inventory(self._database).members(group)
        if names is None:
            with self._database.reading() as connection:
                every = connection.execute(query := select(_c.name), {"now": 0})
                chosen = sorted(decode(query, every, lambda row: row[0]))
            if members is not None:
                chosen = [name for name in chosen if name in members]
        else:
            chosen = list(names)
        for first in range(0, len(chosen), PAGE_DEVICES):
            page = chosen[first : first + PAGE_DEVICES]
            found = self._members(page, self._clock()) if names is None else self._typed(page)
            for each in filter(None, map(found.get, page)):
                if members is None or each.standing.name in members:
                    yield each.standing

    def member(self, name: str) -> Member:
        return self._typed([name])[name]

    def events(
        self, name: str, limit: int, before: int | None, kind: str | None = None
    ) -> dict[int, Event]:
        """Return a page of a device's history by id, the newest first."""
        with self._database.reading() as connection:
            return latest_events(connection, name, limit, before, kind)

    def summary(self, group: str | None = None) -> Summary:
        note_lapses(self._database, now := self._clock())
        query = select(
            _c.verdict,
            func.count().label("devices"),
            func.count(_c.expires_at).label("once_trusted"),
            func.count(case((_c.kind == "awaiting", 1))).label("awaiting"),
            func.count(case((_c.unanswered, 1))).label("unanswered"),
            func.min(_c.expires_at).label("expires_at"),
            func.max(_c.checked_at).label("checked_at"),
        ).group_by(_c.verdict)
        if group:
            query = query.select_from(_WITH_GROUPS).where(inventory.c.group_name == group)
        with self._database.reading() as connection:
            found = connection.execute(query, {"now": now})
            rows = dict(decode(query, found, lambda row: (Verdict(row.verdict), row)))
        none = rows.get(Verdict.NONE)
        return Summary(
            now=now,
            verdicts={each: rows[each].devices if each in rows else 0 for each in Verdict},
            expired=none.once_trusted if none else 0,
            awaiting=none.awaiting if none else 0,
            unanswered=sum(row.unanswered for row in rows.values()),
            next_expiry=min((r.expires_at for v, r in rows.items() if v.trusted), default=None),
            last_checked_at=max(filter(None, (r.checked_at for r in rows.values())), default=None),
        )

    def by_release(self, most: int) -> Shares:
        return self._shares(_c.version, _FLEET, most)

    def by_group(self, most: int) -> Shares:
        return self._shares(inventory.c.group_name, _WITH_GROUPS, most)

    def search(
        self,
        text: str = "",
        verdict: Verdict | None = None,
        group: str | None = None,
        release: str | None = None,
        offset: int = 0,
        limit: int = PAGE_DEVICES,
    ) -> tuple[int, list[Member]]:
        """Return how many match, and one page of them: the worst first, and then by name."""
        given = (_c.verdict, verdict), (inventory.c.group_name, group), (_c.version, release)
        chosen = select(_c.name, _c.version, inventory.c.group_name).select_from(_WITH_GROUPS)
        chosen = chosen.where(*(column == str(value) for column, value in given if value))
        ordered, now = chosen.order_by(_WORST_FIRST, _c.name), self._clock()
        with self._database.reading() as connection:
            if text:  # neither database can be relied on to know the case of a letter like É
                wanted, rows = folded(text), connection.execute(ordered, {"now": now})
                every = [row[0] for row in rows if wanted in folded("\n".join(filter(None, row)))]
                total, names = len(every), every[offset : offset + limit]
            else:
                names = list(connection.scalars(ordered.offset(offset).limit(limit), {"now": now}))
                total = offset + len(names)
                if len(names) == limit or (offset and not names):
                    count = chosen.with_only_columns(func.count())
                    total = connection.execute(count, {"now": now}).scalar_one()
        found = self._members(names, now)
        return total, [found[name] for name in names if name in found]

    def next_steps(self, members: Sequence[Member]) -> list[NextStep | None]:
        """Say what can be done about each of these that is not trusted."""
        doubted = {
            each.standing.name: each for each in members if not each.standing.verdict.trusted
        }
        releases, steps = Releases(self._database), dict[str, NextStep | None]()
        takes: dict[tuple[str, bytes | None], list[Release]] = {}
        for device in self._records.named(list(doubted)):
            board, key = device.board, device.release_key
            if (kind := (board.text, key)) not in takes:
                fitting = releases.all(board)
                takes[kind] = [r for r in fitting if not key or releases.is_signed(r, board, key)]
            verdict = doubted[device.name].standing.verdict
            steps[device.name] = next_step(device, verdict, takes[kind])
        for name in (name for name, each in doubted.items() if each.kind == "awaiting"):
            steps[name] = NextStep(
                "Enrol it, on a wire that you trust.", command_for(name, "enroll")
            )
        return [steps.get(each.standing.name) for each in members]

    def _shares(self, name: ColumnElement[Any], source: FromClause, most: int) -> Shares:
        distrusted = func.count(case((_c.verdict == Verdict.CONTRAINDICATED.value, 1)))
        query = select(name, func.count(), distrusted, func.count().over()).select_from(source)
        query = query.where(name.is_not(None)).group_by(name).order_by(func.count().desc(), name)
        with self._database.reading() as connection:
            rows = connection.execute(query.limit(most), {"now": self._clock()}).all()
        return Shares(rows[0][3] if rows else 0, [Share(*row[:3]) for row in rows])

    def _typed(self, names: Sequence[str]) -> dict[str, Member]:
        found = self._members([each for name in names for each in spellings(name)], self._clock())
        for name in names:
            if not (member := next(filter(None, map(found.get, spellings(name))), None)):
                raise UsageError(
                    "unknown-device", f"no device {name!r} is enrolled; see `rasura status`"
                )
            found[name] = member
        return found

    def _members(self, names: Sequence[str], now: float) -> dict[str, Member]:
        enrolled = self._records.named(names)
        if lapsing := [d.name for d in enrolled if has_expired(d, now) and not d.lapsed]:
            note_lapses(self._database, now, devices.c.name.in_(lapsing))
        found: dict[str, tuple[Standing, Kind]] = {
            device.name: (standing_of(device, now), "enrolled") for device in enrolled
        }
        others = [name for name in names if name not in found]
        for entry in Inventory(self._database).awaiting(others) if others else ():
            reason = f"awaiting enrolment on {entry.port}"
            standing = Standing(entry.name, Verdict.NONE, reason, entry.board.name)
            found[entry.name] = standing, "awaiting"
        grouped = select(inventory.c.name, inventory.c.group_name)
        with self._database.reading() as connection:
            groups = dict(connection.execute(grouped.where(inventory.c.name.in_(names))).all())
            registered = select(links.c.name).where(_REGISTERED, links.c.name.in_(others))
            for name in connection.scalars(registered):
                reason = "registered without the ROM, so it cannot be attested"
                found[name] = Standing(name, Verdict.NONE, reason), "registered"
        return {name: Member(*each, groups.get(name)) for name, each in found.items()}
