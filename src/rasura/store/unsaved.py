"""What a recovery from the last backup would forget, and could not learn again from the devices."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Select, exists, func, select

from rasura.protocol.record import Stage
from rasura.store.database import Database
from rasura.store.schema import devices, events, release_keys, releases, removed
from rasura.store.settings import get_setting, set_settings

_AT = "backup.at"
#: These only ever grow, so the last backup is known by how many it held.
_COUNTS = {
    "backup.revoked_releases": select(func.count()).where(releases.c.revoked),
    "backup.release_keys": select(func.count()).select_from(release_keys),
}


@dataclass(frozen=True)
class Unsaved:
    #: When the last backup was made, or None if the home knows of none.
    since: float | None
    revoked_devices: int
    revoked_releases: int
    release_keys: int
    #: New ones with signed orders, which carry no record to be adopted by.
    unadoptable_devices: int


def holdings(database: Database, now: float) -> dict[str, float | None]:
    """Return what to `note_backup` of one that begins now."""
    with database.reading() as connection:
        return {_AT: now} | {name: connection.scalar(each) for name, each in _COUNTS.items()}


def note_backup(database: Database, held: dict[str, float | None]) -> None:
    if not database.read_only:
        set_settings(database, held)


def unsaved(database: Database) -> Unsaved:
    since = get_setting(database, _AT)
    saved = {name: int(get_setting(database, name) or 0) for name in _COUNTS}
    revoked = _devices(since, ["revoke"], devices.c.stage == Stage.REVOKED)
    gone = select(func.count()).where(removed.c.at > (since or 0))
    signed = devices.c.stage == Stage.ENROLLED, devices.c.order_key.is_(None)
    queries = revoked, gone, _devices(since, ["enroll", "import"], *signed), *_COUNTS.values()
    with database.reading() as connection:
        some, more, new, *totals = (connection.execute(each).scalar_one() for each in queries)
    releases_since, keys_since = (a - b for a, b in zip(totals, saved.values(), strict=True))
    return Unsaved(since, some + more, releases_since, keys_since, new)


def _devices(since: float | None, kinds: list[str], *which: ColumnElement[bool]) -> Select[int]:
    lately = events.c.device == devices.c.name, events.c.kind.in_(kinds), events.c.at > (since or 0)
    return select(func.count()).where(*which, exists().where(*lately))
