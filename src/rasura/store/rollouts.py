"""Roll-outs, and all that changes their state. `rollout_queue` hands out their devices."""

import contextlib
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import asdict
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    and_,
    case,
    exists,
    func,
    insert,
    or_,
    select,
    update,
)

from rasura.errors import StateError, UsageError
from rasura.protocol.record import CLOCK_SKEW, Stage, Verdict
from rasura.protocol.waves import ACTIVE, FAILED, OPEN, Count, Fate, Phase, Policy, Rollout
from rasura.store.alerts import AlertKind
from rasura.store.database import Database
from rasura.store.rows import decode
from rasura.store.schema import alerts, devices, releases, rollouts
from rasura.store.schema import rollout_devices as members

_PAGE_ROWS = 1000
#: A device needs one trial to come back by itself. After this many it is lost.
_TRIALS_OF_SILENCE = 2
_r, _m = rollouts.c, members.c
IS_ACTIVE = _r.state.in_(ACTIVE)
_ITS_RECORD = devices.c.device_id == _m.device_id
_CLOSED = {"due_at": None, "holder": None, "missed_at": None}


class Entry(NamedTuple):
    """A device of a new roll-out. One in wave 0 is skipped, for `reason`."""

    device_id: bytes
    board: str
    wave: int
    reason: str = ""
    #: It has given this release up before, which is no failure of this roll-out's.
    again: bool = False


class Member(NamedTuple):
    name: str
    wave: int
    state: Fate
    reason: str


class Rollouts:
    def __init__(self, database: Database, clock: Callable[[], float]) -> None:
        self._database, self._clock = database, clock

    def start(
        self, version: str, group: str | None, policy: Policy, entries: Iterable[Entry]
    ) -> Rollout:
        """It takes devices from a roll-out that lingers, and from no other."""
        now = self._clock()
        values = {"version": version, "group_name": group, "policy": asdict(policy)}
        with self._database.writing() as connection:
            number = connection.execute(
                insert(rollouts).returning(_r.id),
                values | {"state": Phase.RUNNING, "wave": 1, "started_at": now},
            ).scalar_one()
            rows = (
                {"rollout": number, "state": Fate.WAITING if each.wave else Fate.SKIPPED}
                | {"due_at": now if each.wave == 1 else None, **each._asdict()}
                for each in entries
            )
            while page := list(itertools.islice(rows, _PAGE_ROWS)):
                connection.execute(insert(members), page)
            taken = select(_m.device_id).where(_m.rollout == number, _m.wave > 0).correlate(None)
            for other in _read(connection, IS_ACTIVE, _r.id != number, counted=False):
                shared = _m.rollout == other.id, _m.state.in_(OPEN), _m.device_id.in_(taken)
                moved = _settle(connection, Fate.SKIPPED, f"roll-out {number} took it", *shared)
                if moved and other.state is not Phase.LINGERING:
                    raise StateError(
                        "rollout-in-the-way",
                        f"roll-out {other.id}, of {other.version}, is {other.state} and has some "
                        f"of these devices; wait, or run `rasura rollout cancel {other.id}`",
                    )
            return _read(connection, _r.id == number)[0]

    def active(self) -> list[Rollout]:
        with self._database.reading() as connection:
            return _read(connection, IS_ACTIVE)

    def latest(
        self, limit: int, before: int | None = None, *, active: bool = False
    ) -> list[Rollout]:
        """Return a page of them, the newest first."""
        chosen = select(_r.id).order_by(_r.id.desc()).limit(limit).correlate(None)
        chosen = chosen if before is None else chosen.where(_r.id < before)
        chosen = chosen.where(IS_ACTIVE) if active else chosen
        with self._database.reading() as connection:
            return _read(connection, _r.id.in_(chosen))[::-1]

    def get(self, number: int | None = None) -> Rollout:
        """With no number, return the one that is active."""
        with self._database.reading() as connection:
            return _one(connection, number)

    def members(
        self, number: int, states: Collection[Fate] = tuple(Fate), after: str = ""
    ) -> Iterator[Member]:
        """Yield its devices by name, but for those that were removed. No transaction is held."""
        in_order = select(devices.c.name, devices.c.device_id).order_by(devices.c.name)
        while True:  # a page of the fleet at a time, since only that has an index of names
            some = in_order.where(devices.c.name > after).limit(_PAGE_ROWS).subquery()
            its = and_(_m.rollout == number, _m.device_id == some.c.device_id)
            query = select(some.c.name, _m.wave, _m.state, _m.reason).outerjoin(members, its)
            with self._database.reading() as connection:
                rows = connection.execute(query.order_by(some.c.name)).all()
            wanted = (row for row in rows if row.state in states)
            yield from decode(query, wanted, lambda r: Member(r[0], r[1], Fate(r[2]), r[3]))
            if len(rows) < _PAGE_ROWS:
                return
            after = rows[-1].name

    def pause(self, number: int | None = None) -> Rollout:
        with self._changing(number) as (connection, rollout):
            if rollout.state is not Phase.PAUSED:
                _set(connection, rollout, state=Phase.PAUSED, reason="an operator paused it")
        return self.get(rollout.id)

    def resume(self, number: int | None = None) -> Rollout:
        """If it paused by itself, overrule that: what has failed so far no longer counts."""
        with self._changing(number) as (connection, rollout):
            if rollout.state is Phase.PAUSED:
                _set(connection, rollout, state=Phase.RUNNING, reason=None, wave_started_at=None)
                if paused_at := _end_alert(connection, rollout, now := self._clock()):
                    failed = update(members).where(_m.rollout == rollout.id, _m.state.in_(FAILED))
                    connection.execute(failed.values(excused=True))
                    # Time that was spent paused has given the wave's other devices no chance.
                    if rollout.wave_is_over(paused_at):
                        go_on = _try_others if rollout.unproved_boards else _move_on
                        go_on(connection, rollout, now)
        return self.get(rollout.id)

    def cancel(self, number: int | None = None) -> Rollout:
        with self._changing(number) as (connection, rollout):
            _cancel(connection, rollout, "an operator cancelled it", self._clock())
        return self.get(rollout.id)

    def review(self) -> list[Rollout]:
        """Apply the rules to each active roll-out. Return those whose state or wave changed."""
        now, changed = self._clock(), []
        with self._database.reading() as connection:
            found = _read(connection, IS_ACTIVE)
            wanting = [each.id for each in found if _needs_review(connection, each, now)]
        for number in wanting:
            with taking_turns(self._database) as connection:
                for before in _read(connection, IS_ACTIVE, _r.id == number, counted=False):
                    for fate, reason, condition in _overtaken(before, now):
                        _settle(connection, fate, reason, _m.rollout == number, condition)
                    _decide(connection, _one(connection, number), now)
                    after = _one(connection, number)
                    if (after.state, after.wave) != (before.state, before.wave):
                        changed.append(after)
        return changed

    @contextlib.contextmanager
    def _changing(self, number: int | None) -> Iterator[tuple[Connection, Rollout]]:
        with taking_turns(self._database) as connection:
            if (rollout := _one(connection, number)).state not in ACTIVE:
                raise StateError("rollout-ended", f"roll-out {rollout.id} is {rollout.state}")
            yield connection, rollout


@contextlib.contextmanager
def taking_turns(database: Database) -> Iterator[Connection]:
    """Write beside attestations and readings, but not beside another writer of roll-outs."""
    with database.writing(concurrent=True) as connection:
        connection.execute(select(_r.id).where(IS_ACTIVE).order_by(_r.id).with_for_update())
        yield connection


def _read(
    connection: Connection, *conditions: ColumnElement[bool], counted: bool = True
) -> list[Rollout]:
    query = select(rollouts).where(*conditions).order_by(_r.id)
    alike = _m.wave, _m.board, _m.state, _m.excused
    tally = select(*alike, func.count()).group_by(*alike)

    def rollout(row: Any) -> Rollout:
        rows = connection.execute(tally.where(_m.rollout == row.id)) if counted else ()
        return Rollout(
            *(row.id, row.version, row.group_name, Policy(**row.policy), Phase(row.state)),
            *(row.reason, row.wave, row.started_at, row.wave_started_at, row.ended_at),
            [Count(r[0], r[1], Fate(r[2]), r[3], r[4]) for r in rows],
        )

    return decode(query, connection.execute(query).all(), rollout)


def _one(connection: Connection, number: int | None) -> Rollout:
    found = _read(connection, IS_ACTIVE if number is None else _r.id == number)
    if len(found) > 1:
        listed = ", ".join(str(each.id) for each in found[:20])
        raise UsageError("which-rollout", f"roll-outs {listed} are active; give one's number")
    if not found:
        problem = "no roll-out is active" if number is None else f"there is no roll-out {number}"
        raise UsageError("unknown-rollout", f"{problem}; see `rasura rollout status`")
    return found[0]


def _overtaken(rollout: Rollout, now: float) -> list[tuple[Fate, Any, ColumnElement[bool]]]:
    """What becomes of devices by events that no visit reports: the fate, why, and to whom."""
    c = devices.c
    condemned = select(c.device_id).where(
        or_(c.quarantine.is_not(None), c.verdict == Verdict.CONTRAINDICATED)
    )
    why = select(func.coalesce(c.quarantine, c.reason)).where(_ITS_RECORD).scalar_subquery()
    gone = ~exists().where(_ITS_RECORD, c.stage == Stage.ENROLLED)
    overdue = _m.silent_since < now - _TRIALS_OF_SILENCE * rollout.policy.trial.longest
    # Whoever sent the order may have died before it could say so.
    ordered = exists().where(_ITS_RECORD, c.pending_count.is_not(None))
    took_it = or_(_m.state == Fate.STAGED, and_(_m.state == Fate.SENDING, ordered))
    return [
        (Fate.DISTRUSTED, why, and_(_m.state == Fate.CONFIRMED, _m.device_id.in_(condemned))),
        (Fate.SKIPPED, "it was revoked or removed", and_(_m.due_at <= now, gone)),
        (Fate.LOST, "it took the release, and fell silent", and_(overdue, took_it)),
    ]


def _needs_review(connection: Connection, rollout: Rollout, now: float) -> bool:
    if rollout.state is not Phase.PAUSED:
        moves = rollout.wave_is_over(now) and rollout.after_wave() != (rollout.state, rollout.wave)
        if moves or rollout.must_pause(now) or _lacks_clock(rollout, now):
            return True
    found = (exists().where(_m.rollout == rollout.id, c) for *_, c in _overtaken(rollout, now))
    return _is_revoked(connection, rollout) or bool(connection.scalar(select(or_(*found))))


def _decide(connection: Connection, rollout: Rollout, now: float) -> None:
    if _is_revoked(connection, rollout):
        _cancel(connection, rollout, f"release {rollout.version} was revoked", now)
    elif rollout.state is Phase.PAUSED:
        return
    elif why := rollout.must_pause(now):
        _pause(connection, rollout, why, now)
    elif rollout.wave_is_over(now):
        _move_on(connection, rollout, now)
    elif _lacks_clock(rollout, now):
        _set(connection, rollout, wave_started_at=now)


def _lacks_clock(rollout: Rollout, now: float) -> bool:
    if rollout.state is not Phase.RUNNING:
        return False
    return rollout.wave_started_at is None or rollout.wave_started_at > now + CLOCK_SKEW


def _is_revoked(connection: Connection, rollout: Rollout) -> bool:
    boards = {count.board for count in rollout.counts if count.wave}
    its = releases.c.version == rollout.version, releases.c.board.in_(boards)
    return bool(connection.scalar(select(exists().where(*its, releases.c.revoked))))


def _move_on(connection: Connection, rollout: Rollout, now: float) -> None:
    state, wave = rollout.after_wave()
    _set(connection, rollout, state=state, ended_at=now if state is Phase.FINISHED else None)
    if wave > rollout.wave:
        _set(connection, rollout, wave=wave, wave_started_at=now)
        its = _m.rollout == rollout.id, _m.wave == wave, _m.state == Fate.WAITING
        connection.execute(update(members).where(*its).values(due_at=now))


def _try_others(connection: Connection, rollout: Rollout, now: float) -> None:
    """Bring one more device of each board that has confirmed nothing into the present wave."""
    its = _m.rollout == rollout.id
    for board in rollout.unproved_boards:
        later = its, _m.board == board, _m.wave > rollout.wave, _m.state == Fate.WAITING
        chosen = connection.scalar(select(_m.device_id).where(*later).order_by(_m.wave).limit(1))
        moving = update(members).where(its, _m.device_id == chosen)
        connection.execute(moving.values(wave=rollout.wave, due_at=now))


def _pause(connection: Connection, rollout: Rollout, why: str, now: float) -> None:
    """The alert goes to a device that shows the cause."""
    telling = case(
        (and_(_m.state.in_(FAILED), ~_m.excused), 0),
        (and_(_m.wave == rollout.wave, _m.board.in_(rollout.unproved_boards[:1])), 1),
        else_=2,
    )
    query = select(devices.c.name, _m.reason).join(members, _ITS_RECORD)
    query = query.where(_m.rollout == rollout.id).order_by(telling, devices.c.name).limit(1)
    name, reason = connection.execute(query).first() or ("", "it was removed")
    why += f"; {name}: {reason or 'no gateway or worker has reached it'}"
    raised = {"device": name, "kind": AlertKind.ROLLOUT, "raised_at": now}
    raised["reason"] = f"roll-out {rollout.id}, of {rollout.version}, has paused: {why}"
    alert = connection.execute(insert(alerts).returning(alerts.c.id), raised).scalar_one()
    _set(connection, rollout, state=Phase.PAUSED, reason=why, alert=alert)


def _cancel(connection: Connection, rollout: Rollout, why: str, now: float) -> None:
    _end_alert(connection, rollout, now)
    _set(connection, rollout, state=Phase.CANCELLED, reason=why, ended_at=now)
    its = _m.rollout == rollout.id
    _settle(connection, Fate.SKIPPED, "cancelled before its turn", its, _m.state == Fate.WAITING)
    begun = _m.state.in_((Fate.SENDING, Fate.STAGED))
    _settle(connection, Fate.SKIPPED, "cancelled, so it will not be confirmed", its, begun)
    connection.execute(update(members).where(its, _m.state == Fate.LOST).values(_CLOSED))


def _end_alert(connection: Connection, rollout: Rollout, now: float) -> float | None:
    """Return when it paused by itself, if it did."""
    if (alert := connection.scalar(select(_r.alert).where(_r.id == rollout.id))) is None:
        return None
    _set(connection, rollout, alert=None)
    ending = update(alerts).where(alerts.c.id == alert).values(ended_at=now)
    raised_at: float | None = connection.scalar(ending.returning(alerts.c.raised_at))
    return raised_at


def _settle(connection: Connection, fate: Fate, reason: Any, *whom: ColumnElement[bool]) -> int:
    values = {"state": fate, "reason": reason} | ({} if fate in OPEN else _CLOSED)
    return connection.execute(update(members).where(*whom).values(values)).rowcount


def _set(connection: Connection, rollout: Rollout, **values: Any) -> None:
    connection.execute(update(rollouts).where(_r.id == rollout.id).values(values))
