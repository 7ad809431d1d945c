"""PostgreSQL, also behind a pooler that gives each transaction another session."""

import contextlib
import ipaddress
import os
import socket
import ssl
import weakref
from pathlib import Path
from typing import Any, ClassVar

from sqlalchemy import URL, Connection, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from rasura.errors import StateError, UsageError
from rasura.store.engines import LOCK_WAIT_SECONDS, Access, OutageError, Run

_WRITERS_LOCK = int.from_bytes(b"rasura")
_CONNECT_SECONDS = 5
# A machine that dies in mid-transaction must not hold the writers' lock for hours.
_WRITING = (
    f"SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s'; "
    f"SET LOCAL idle_in_transaction_session_timeout = '{LOCK_WAIT_SECONDS}s'; "
    "SELECT set_config('synchronous_commit', 'on', true) "
    "WHERE current_setting('synchronous_commit') = 'off'; "
)


def connection_url(text: str) -> URL:
    """Read a URL. Unless it says otherwise, a server on another machine must prove its name."""
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.drivername not in ("postgres", "postgresql", "postgresql+psycopg"):
        raise UsageError(  # what was given may hold a password, so it is not repeated
            "bad-database-url", "a database URL reads postgresql://USER@HOST:PORT/DATABASE"
        )

    def given(name: str) -> str:
        return ",".join(url.normalized_query.get(name, ())) or os.getenv(f"PG{name.upper()}", "")

    defaults = {"connect_timeout": str(_CONNECT_SECONDS)}
    named = ",".join(url.normalized_query.get("host", ())) or url.host or given("host")
    hosts = f"{named},{given('hostaddr')}".split(",")
    if not given("sslmode") and (given("service") or not all(map(_is_local, hosts))):
        defaults["sslmode"] = "verify-full"
        if not given("sslrootcert") and not Path("~/.postgresql/root.crt").expanduser().exists():
            defaults["sslrootcert"] = ssl.get_default_verify_paths().cafile or "system"
    return url.set(drivername="postgresql", query=defaults | dict(url.query))


def _is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host in ("", "localhost") or host.startswith(("/", "@"))


class Postgres:
    # Writers read committed data, so each statement sees what the lock's last holder wrote.
    begin: ClassVar = {
        Access.READ: "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY",
        Access.SHARED: f"{_WRITING}SELECT pg_advisory_xact_lock_shared({_WRITERS_LOCK})",
        Access.ALONE: f"{_WRITING}SELECT pg_advisory_xact_lock({_WRITERS_LOCK})",
    }
    settled = Access.ALONE  # concurrent writers commit their ids out of order
    read_only = False

    def __init__(self, text: str) -> None:
        url = connection_url(text)
        self.name = URL.create(
            "postgresql", url.username, None, url.host, url.port, url.database
        ).render_as_string()
        self._connections: weakref.WeakSet[Any] = weakref.WeakSet()
        self._abandoned = False
        try:
            self.engine = create_engine(
                url.set(drivername="postgresql+psycopg"),
                connect_args={"prepare_threshold": None},  # those would live in one session
                isolation_level="READ COMMITTED",
                hide_parameters=True,
                pool_pre_ping=True,
                pool_timeout=None,
            )
        except ImportError:
            raise StateError(
                "no-driver", "PostgreSQL needs its driver: pip install '.[fleet]' in a clone"
            ) from None
        event.listen(self.engine, "do_connect", self._refuse_if_abandoned)
        event.listen(self.engine, "connect", self._prepare, insert=True)

    def run(self, connection: Connection) -> Run:
        started, now = connection.exec_driver_sql("SELECT pg_postmaster_start_time(), now()").one()
        return Run(str(started.timestamp()), (now - started).total_seconds())

    def scrub(self, connection: Connection, tables: list[str]) -> bool:
        """The server's own log and its archives are out of reach."""
        connection.exec_driver_sql(f"VACUUM FULL {', '.join(tables)}")
        return True

    def abandon(self) -> None:
        """Break every connection, and with it any wait for the server. None is made again."""
        self._abandoned = True
        for connection in list(self._connections):
            failures = OSError, self.engine.dialect.loaded_dbapi.Error
            with (
                contextlib.suppress(*failures),
                socket.socket(fileno=socket.dup(connection.fileno())) as its,
            ):
                its.shutdown(socket.SHUT_RDWR)

    def _refuse_if_abandoned(self, *_: Any) -> None:
        if self._abandoned:
            raise OutageError("database", f"{self.name} does not answer")

    def _prepare(self, connection: Any, _: Any) -> None:
        self._connections.add(connection)
        (fsync,) = connection.execute("SHOW fsync").fetchone()
        connection.rollback()
        if fsync != "on":
            connection.close()
            raise StateError("not-durable", f"{self.name} runs with fsync off, which is unsafe")
