"""Records in states that would take long to reach, or that nothing should reach."""

import os

from sqlalchemy import update

from rasura.protocol.identity import Credentials, Options
from rasura.store.schema import devices


def forge(home, name, **columns):
    device_id = home.devices.get(name).credentials.device_id
    for key in {"mac_key", "link_root", "order_key"} & columns.keys():
        columns[key] = home.database.seal.close(columns[key], device_id)
    with home.database.writing() as connection:
        connection.execute(update(devices).where(devices.c.name == name).values(columns))
    return home.devices.get(name)


def invent(home, board, name, verdict="affirming", valid_for=3600, options=None, **columns):
    """Store a device's record, as if it had been enrolled and attested just now."""
    options, now = options or Options(), home.clock()
    secrets = (b"MAC key " * 4, b"the link root..." * 2) if options.checks.mac else ()
    credentials = Credentials(os.urandom(16), options, *secrets)
    home.devices.begin_enrolment(name, board, {"url": "none"}, credentials, b"")
    fresh = {"stage": "enrolled", "reason": "runs release 1.0", "checked_at": now, "tried_at": now}
    return forge(home, name, verdict=verdict, **fresh | {"expires_at": now + valid_for} | columns)
