"""Procrastinate's tables, which live beside the home's own and hold nothing that must be kept."""

import logging
from pathlib import Path
from typing import Any

from rasura.errors import StateError
from rasura.store.database import Database
from rasura.store.postgres import connection_url

try:
    from procrastinate import App, PsycopgConnector
    from procrastinate.exceptions import ConnectorException
    from procrastinate.jobs import Status
    from procrastinate.schema import SchemaManager
    from psycopg import Error as DriverError
except ImportError:
    raise StateError("no-queue", "a worker needs its job queue: pip install '.[fleet]'") from None

__all__ = ["OUTAGES", "App", "Status", "apply_schema", "new_app", "take_planning_turn"]

OUTAGES = (ConnectorException, DriverError)
_MARK = "rasura applied "
_WAIT_SECONDS = 5
_PLANNERS_LOCK = int.from_bytes(b"rasuraP")

for _chatty in ("procrastinate", "psycopg"):  # the worker reports an outage once, in a line
    logging.getLogger(_chatty).addHandler(logging.NullHandler())


def new_app(url: str) -> App:
    address = connection_url(url)
    connector = PsycopgConnector(
        conninfo=address.render_as_string(hide_password=False),
        kwargs={"prepare_threshold": None},
        min_size=1,
        max_size=4,
        timeout=_WAIT_SECONDS,
        reconnect_timeout=_WAIT_SECONDS,
    )
    return App(connector=connector)


async def take_planning_turn(connection: Any) -> bool:
    """Return False if another worker has it. The turn lasts until this transaction ends."""
    await connection.execute("SET LOCAL idle_in_transaction_session_timeout = '60s'")
    lock = await connection.execute("SELECT pg_try_advisory_xact_lock(%s)", [_PLANNERS_LOCK])
    return bool((await lock.fetchone())[0])


def apply_schema(database: Database) -> None:
    """Create the tables, or bring up to date those that were created here.

    Procrastinate keeps no record of its migrations, so a comment on its table names the last.
    """
    migrations = sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))
    with database.writing() as connection:
        table = "to_regclass('procrastinate_jobs')"
        exists, mark = connection.exec_driver_sql(
            f"SELECT {table} IS NOT NULL, obj_description({table}, 'pg_class')"
        ).one()
        scripts = [] if exists else [SchemaManager.get_schema()]
        if mark and mark.startswith(_MARK):
            last = mark.removeprefix(_MARK)
            scripts = [each.read_text("utf-8") for each in migrations if each.stem > last]
        if scripts:
            comment = f"COMMENT ON TABLE procrastinate_jobs IS '{_MARK}{migrations[-1].stem}'"
            for script in (*scripts, comment):
                connection.exec_driver_sql(script, execution_options={"no_parameters": True})
