"""What a recovery from the last backup would forget, and could not learn again from the devices."""

from dataclasses import dataclass

from sqlalchemy import exists, func, select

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
    revocation = events.c.device == devices.c.name, events.c.kind == "revoke"
    revoked = select(func.count()).where(
        devices.c.stage == Stage.REVOKED, exists().where(*revocation, events.c.at > (since or 0))
    )
    gone = select(func.count()).where(removed.c.at > (since or 0))
    with database.reading() as connection:
        count = sum(connection.execute(each).scalar_one() for each in (revoked, gone))
        more = [connection.execute(each).scalar_one() - saved[n] for n, each in _COUNTS.items()]
    return Unsaved(since, count, *more)
