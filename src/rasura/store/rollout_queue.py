"""Which devices of the roll-outs are to be visited now, and who is visiting them.

A claim lapses unless it is renewed, so nothing has to notice that its holder has died. If a holder
that was only slow goes on beside the next, the device is asked twice and only the later one counts.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple

from sqlalchemy import (
    Boolean,
    ColumnElement,
    and_,
    bindparam,
    case,
    func,
    or_,
    select,
    tuple_,
    update,
)

from rasura.protocol.record import CLOCK_SKEW, Stage
from rasura.protocol.waves import OPEN, Fate, Phase, Policy
from rasura.store.database import Database
from rasura.store.devices import PORT_URL
from rasura.store.rollouts import IS_ACTIVE, taking_turns
from rasura.store.rows import decode
from rasura.store.schema import devices, links, rollouts
from rasura.store.schema import rollout_devices as members

#: No visit is put off for longer, so a date beyond that is a wrong clock's.
LONGEST_PAUSE = 3600.0
_PAGE_ROWS = 1024
_r, _m = rollouts.c, members.c
_HOLDS_IT = _m.state.in_((Fate.STAGED, Fate.LOST))


class Turn(NamedTuple):
    """A device whose visit is due."""

    rollout: int
    device_id: bytes
    name: str
    url: str
    state: Fate
    reason: str
    again: bool
    #: Visits since its state last changed.
    tries: int
    silent_since: float | None


@dataclass(frozen=True)
class Outcome:
    state: Fate
    reason: str
    again: bool
    tries: int = 0
    #: When to come back, if at all.
    due_at: float | None = None
    #: When a visit began that got no answer, and the first of those in a row.
    missed_at: float | None = None
    silent_since: float | None = None


class Order(NamedTuple):
    """What a visit needs to know of its roll-out."""

    version: str
    policy: Policy
    state: Phase


class Queue:
    def __init__(self, database: Database, clock: Callable[[], float]) -> None:
        self._database, self._clock = database, clock

    def orders(self) -> dict[int, Order]:
        """Return those of the active roll-outs."""
        query = select(rollouts).where(IS_ACTIVE)
        with self._database.reading() as connection:
            rows = connection.execute(query)
            return dict(
                decode(
                    query,
                    rows,
                    lambda r: (r.id, Order(r.version, Policy(**r.policy), Phase(r.state))),
                )
            )

    def wake(self) -> None:
        """Make a silent device due once it has sent a packet."""
        now = self._clock()
        heard = select(links.c.heard_at).where(links.c.device_id == _m.device_id).scalar_subquery()
        woken = and_(
            _m.missed_at > 0, _m.holder.is_(None), heard.between(_m.missed_at, now + CLOCK_SKEW)
        )
        for whom in woken, _m.due_at > now + LONGEST_PAUSE + CLOCK_SKEW:
            with self._database.reading() as connection:
                found = connection.scalar(select(_m.rollout).where(whom).limit(1))
            if found:
                with taking_turns(self._database) as connection:
                    connection.execute(update(members).where(whom).values(due_at=0, missed_at=None))

    def due(self, *, sending: bool, doubtful: bool) -> Iterator[Turn]:
        """Yield those that are to get their package, or the others. The longest wait is first.

        The `doubtful` gave their last visit no answer, and have not been heard since.
        """
        query = select(
            *(_m.rollout, _m.device_id, devices.c.name, PORT_URL, _m.state, _m.reason, _m.again),
            *(_m.tries, _m.silent_since, _m.due_at),
        ).join_from(members, devices, devices.c.device_id == _m.device_id)
        # The others are few among many that are due, so keep the planner off the index of dates.
        due_at = _m.due_at if sending and not doubtful else _m.due_at + 0
        query = query.where(
            due_at <= self._clock(),
            _has_work(sending),
            _m.missed_at > 0 if doubtful else func.coalesce(_m.missed_at, 0) == 0,
            devices.c.stage == Stage.ENROLLED,
        )
        query = page = query.order_by(due_at, _m.device_id).limit(_PAGE_ROWS)
        while True:
            with self._database.reading() as connection:
                rows = connection.execute(page).all()
            yield from decode(
                query, rows, lambda r: Turn._make(r[:-1])._replace(state=Fate(r.state))
            )
            if len(rows) < _PAGE_ROWS:
                return
            last = rows[-1].due_at, rows[-1].device_id
            page = query.where(tuple_(due_at, _m.device_id) > last)

    def claim(
        self, turns: Sequence[Turn], holder: bytes, seconds: float, *, sending: bool
    ) -> list[Turn]:
        """Return those of one roll-out's that are still due. They are the holder's for a while."""
        chosen = _m.rollout == turns[0].rollout, _m.device_id.in_([t.device_id for t in turns])
        taking = update(members).where(*chosen, _m.due_at + 0 <= self._clock(), _has_work(sending))
        taking = taking.values(holder=holder, due_at=self._clock() + min(seconds, LONGEST_PAUSE))
        if sending:
            taking = taking.values(state=Fate.SENDING)
        with taking_turns(self._database) as connection:
            taken = set(connection.scalars(taking.returning(_m.device_id)))
        return [turn for turn in turns if turn.device_id in taken]

    def renew(self, holders: Collection[bytes], seconds: float) -> None:
        held = update(members).where(_m.holder.in_(holders))
        with taking_turns(self._database) as connection:
            connection.execute(held.values(due_at=self._clock() + min(seconds, LONGEST_PAUSE)))

    def release(self, outcomes: Sequence[tuple[bytes, bytes, Outcome]]) -> None:
        """Store how visits ended. Each is given with its holder and its device's id."""
        its = _m.holder == bindparam("by"), _m.device_id == bindparam("whose")
        # It may have been found lost meanwhile, and more silence does not change that.
        stays_lost = and_(_m.state == Fate.LOST, bindparam("is_silent"))
        values = {
            name: case((stays_lost, _m[name]), else_=bindparam(f"new_{name}"))
            for name in ("state", "reason")
        }
        # Once it has confirmed, a later failure counts afresh.
        recovered = bindparam("is_confirmed", type_=Boolean)
        values["excused"] = case((recovered, False), else_=_m.excused)
        rows = []
        for holder, device_id, outcome in outcomes:
            row = asdict(outcome) | {"by": holder, "whose": device_id, "holder": None}
            row |= {"new_state": str(row.pop("state")), "new_reason": row.pop("reason")}
            row["is_silent"] = outcome.state in OPEN and outcome.silent_since is not None
            row["is_confirmed"] = outcome.state is Fate.CONFIRMED
            rows.append(row)
        with taking_turns(self._database) as connection:
            connection.execute(update(members).where(*its).values(values), rows)


def _has_work(sending: bool) -> ColumnElement[bool]:
    """Even while paused, find out whether a transfer that was broken off has led to a trial."""
    paused = _m.rollout.in_(select(_r.id).where(_r.state == Phase.PAUSED))
    if sending:
        return and_(~_HOLDS_IT, ~paused)
    return and_(_m.state.in_((Fate.SENDING, Fate.STAGED, Fate.LOST)), or_(_HOLDS_IT, paused))
