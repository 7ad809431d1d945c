"""What `sqlite` and `postgres` have in common.

A signing index that a power cut rolled back would be used twice, so both sync every commit.
"""

import os
from enum import Enum, auto
from typing import Any, NamedTuple

from sqlalchemy import Connection

from rasura.errors import StateError

URL_VARIABLE = "RASURA_DATABASE_URL"
LOCK_WAIT_SECONDS = 30


class OutageError(StateError):
    """The database failed to do what was asked, which may mend by itself."""


class Access(Enum):
    READ = auto()
    SHARED = auto()
    ALONE = auto()


class Run(NamedTuple):
    """The time since the machine or server that holds a database was last started."""

    name: str
    seconds: float


def url_from_environment() -> str | None:
    return os.environ.get(URL_VARIABLE) or None


def execute_plainly(connection: Connection, statement: str, rows: list[tuple[Any, ...]]) -> None:
    """Run SQL with `?` for each value, without SQLAlchemy's work on every row."""
    if rows:
        mark = "?" if connection.dialect.paramstyle == "qmark" else "%s"
        connection.exec_driver_sql(statement.replace("?", mark), rows)
