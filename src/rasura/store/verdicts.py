"""`rasura.protocol.standing.judge` in SQL, to count and sort a fleet without loading it.

A query with `VERDICT` or `LAPSING` takes the time as the parameter `now`.
"""

from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Double, and_, bindparam, case, func, or_, select, update

from rasura.protocol.record import CLOCK_SKEW, Stage, Verdict
from rasura.store.database import Database
from rasura.store.rows import AnySelect
from rasura.store.schema import devices, releases

_Query = TypeVar("_Query", bound=AnySelect)
_c, running, _assigned = devices.c, releases.alias("running"), releases.alias("assigned")

_NOW = bindparam("now", type_=Double)
#: The last finding was a trusting one, whatever has become of it.
WAS_TRUSTED = or_(_c.verdict == Verdict.AFFIRMING.value, _c.verdict == Verdict.WARNING.value)


def expired_at(now: float | ColumnElement[float]) -> ColumnElement[bool]:
    early = func.coalesce(_c.checked_at, 0) - CLOCK_SKEW > now
    return and_(WAS_TRUSTED, or_(_c.lapsed, early, func.coalesce(_c.expires_at, 0) <= now))


#: The clock says that its trust has run out, and the record does not say so yet.
LAPSING = and_(~_c.lapsed, expired_at(_NOW))
_DISTRUSTED = or_(
    _c.stage == Stage.REVOKED.value,
    _c.quarantine.is_not(None),
    running.c.revoked,
    _c.verdict == Verdict.CONTRAINDICATED.value,
)
_DOUBTED = or_(
    _c.verdict == Verdict.WARNING.value,
    and_(
        running.c.id.is_not(None), running.c.slot_sha256.is_distinct_from(_assigned.c.slot_sha256)
    ),
    _c.on_trial,
    _c.setback.is_not(None),
    and_(_c.rewound, _c.mac_key.is_(None)),
)
#: Needs `with_releases`. It is `none` where an outer join finds no device.
VERDICT = case(
    (_DISTRUSTED, Verdict.CONTRAINDICATED.value),
    (expired_at(_NOW), Verdict.NONE.value),
    (and_(WAS_TRUSTED, _DOUBTED), Verdict.WARNING.value),
    (WAS_TRUSTED, Verdict.AFFIRMING.value),
    else_=Verdict.NONE.value,
)


def with_releases(query: _Query) -> _Query:
    return query.outerjoin(running, running.c.id == _c.running_id).outerjoin(
        _assigned, _assigned.c.id == _c.release_id
    )


def note_lapses(database: Database, now: float, *conditions: Any) -> None:
    """Write down which verdicts have expired, so that setting the clock back revives none.

    Whatever shows a verdict, or acts on one, does this. A database that is read-only cannot.
    """
    lapsing = select(_c.device_id).where(LAPSING, *conditions)
    with database.reading() as connection:
        if database.read_only or not connection.scalar(lapsing.limit(1), {"now": now}):
            return
    locked = lapsing.order_by(_c.device_id).with_for_update(key_share=True).correlate(None)
    with database.writing(concurrent=True) as connection:
        lapse = update(devices).where(_c.device_id.in_(locked)).values(lapsed=True)
        connection.execute(lapse, {"now": now})
