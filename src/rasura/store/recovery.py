"""What a database must stop believing once it has gone back in time."""

import logging
import os
from dataclasses import dataclass

from sqlalchemy import Connection, case, func, insert, literal, select, update

from rasura.protocol.record import Stage, Verdict
from rasura.protocol.waves import Phase
from rasura.store.database import Database
from rasura.store.rows import decode
from rasura.store.schema import (
    devices,
    downlinks,
    events,
    generations,
    readings,
    recoveries,
    releases,
    rollouts,
)
from rasura.store.verdicts import WAS_TRUSTED

TOKEN_BYTES = 16


@dataclass(frozen=True)
class Recovery:
    """The last time that a home was recovered.

    To learn whether state has been rolled back since it was written, store `token` beside it.
    `count` cannot tell: two recoveries of one backup give the same count.
    """

    count: int = 0
    at: float | None = None
    token: bytes = bytes(TOKEN_BYTES)


def last_recovery(connection: Connection) -> Recovery:
    query = select(recoveries).order_by(recoveries.c.number.desc()).limit(1)
    return next(iter(decode(query, connection.execute(query), lambda r: Recovery(*r))), Recovery())


def last_record(connection: Connection) -> float | None:
    """Return when the database last learnt anything of a device."""
    happened = select(func.max(func.coalesce(events.c.last_at, events.c.at)))
    heard = select(readings.c.at).order_by(readings.c.id.desc()).limit(1)
    dates = map(connection.scalar, (happened.where(events.c.kind != "recover"), heard))
    return max((each for each in dates if isinstance(each, float)), default=None)


def mark_recovered(database: Database, now: float) -> None:
    with database.writing() as connection:
        forget(connection, now, "the home was recovered from a backup")


def recover(database: Database, now: float, cause: str, *, unmarked: bool = False) -> None:
    """For a home that has found out by itself. The operator is told."""
    with database.writing(unmarked=unmarked) as connection:
        forget(connection, now, cause)
    logging.getLogger("rasura").warning(
        "Note: %s, so it has been recovered. No device is trusted until it is attested again; "
        "repeat any revocation that it may have missed.",
        cause,
    )


def forget(connection: Connection, now: float, cause: str) -> None:
    """Retire every working key, all trust and every queued command. Distrust stays."""
    c, reason = devices.c, f"{cause}; attest it again"
    revoked = c.running_id.in_(select(releases.c.id).where(releases.c.revoked))
    number, token = last_recovery(connection).count + 1, os.urandom(TOKEN_BYTES)
    connection.execute(insert(recoveries).values(number=number, at=now, token=token))
    connection.execute(update(generations).values(retired=True))
    connection.execute(
        update(devices).values(
            rewound=True,
            holds_fill=False,  # it may have been installed since, and have data to lose
            tried_at=None,
            fresh_boot_at=None,
            restart_nonce=None,
            restart_asked_at=None,
            turn=c.turn + 1,
            settled_turn=c.turn + 1,
            # Only a MAC could show that a device still has the install that was recorded.
            install_digest=case((c.mac_key.is_not(None), c.install_digest)),
            pending_digest=case((c.mac_key.is_not(None), c.pending_digest)),
        )
    )
    connection.execute(
        update(devices)
        .where(WAS_TRUSTED)
        .values(verdict=Verdict.NONE, reason=reason, running_id=case((revoked, c.running_id)))
    )
    # These may have been carried out since.
    waiting = downlinks.c.delivered_at.is_(None), downlinks.c.expires_at > now
    connection.execute(update(downlinks).where(*waiting).values(expires_at=now))
    # These may have been cancelled since.
    going = update(rollouts).where(rollouts.c.state.in_((Phase.RUNNING, Phase.LINGERING)))
    connection.execute(going.values(state=Phase.PAUSED, reason=cause))
    # The attestations that followed these are lost, and may have been bad.
    unconfirmed = readings.c.device == c.name, readings.c.id > c.confirmed_reading
    connection.execute(update(readings).where(*unconfirmed).values(unconfirmable=True))
    noted = select(
        devices.c.name, literal(now), literal("recover"), devices.c.verdict, literal(reason)
    ).where(devices.c.stage != Stage.WRITING)  # such a record may yet be replaced
    columns = ["device", "at", "kind", "verdict", "reason"]
    connection.execute(insert(events).from_select(columns, noted))
