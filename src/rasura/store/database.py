"""Opens the database, keeps its schema current, and runs durable transactions."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Table, event, func, inspect, select, text
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DBAPIError

from rasura.errors import StateError
from rasura.protocol.seal import Seal
from rasura.store.engines import Access, OutageError, Run
from rasura.store.postgres import Postgres
from rasura.store.sqlite import Sqlite

MIGRATIONS = Path(__file__).with_name("migrations")
Transaction = contextlib.AbstractContextManager[Connection]

_FENCES = {
    "moved": "has moved to {}; set RASURA_DATABASE_URL",
    "arriving": "is an unfinished copy of {}; run `rasura store move` there again",
}


def known_revisions() -> list[str]:
    """Return the migrations in order, from their file names; importing Alembic is slow."""
    return sorted(path.name.split("_")[0] for path in MIGRATIONS.glob("versions/[0-9]*.py"))


class MovedError(StateError):
    """The database has been fenced off, and will never serve again."""


class Database:
    """A SQLite file, or the PostgreSQL database at a URL.

    One that is empty is refused unless it may be `new`, and one that `rasura.store.move` has
    fenced off unless `despite_fence` is set.
    """

    #: Its home sets this. Rows can be copied without it.
    seal: Seal

    def __init__(
        self, place: Path | str, *, new: bool = False, despite_fence: bool = False
    ) -> None:
        if isinstance(place, Path) and not new and not place.stat().st_size:
            raise _empty(str(place))  # opening it would discard its log
        self._resources = contextlib.ExitStack()
        kind = Sqlite(place) if isinstance(place, Path) else Postgres(place)
        #: Where it is, without any password.
        self.name: str = kind.name
        #: Whether it is a file of this machine, which no other can write.
        self.is_local = isinstance(place, Path)
        self._use(kind)
        #: Its home's mark wraps every write in this.
        self.around_writes: Callable[[Transaction], Transaction] = lambda transaction: transaction
        self._despite_fence, self.read_only = despite_fence, self._kind.read_only
        try:
            self._migrate(new)
            with self.reading() as connection:
                self._check_fence(connection)
        except BaseException:
            self.close()
            raise

    @contextlib.contextmanager
    def reading(self) -> Iterator[Connection]:
        """See the database as it was at one moment."""
        with self._transaction(Access.READ) as connection:
            yield connection

    @contextlib.contextmanager
    def writing(self, *, concurrent: bool = False, unmarked: bool = False) -> Iterator[Connection]:
        """One writer at a time. What it wrote is on the disk when the block ends.

        On PostgreSQL, `concurrent` writers run beside each other, though never beside a plain
        one. They must read `FOR UPDATE` whatever a later write depends on.
        """
        if self.read_only:
            raise StateError("read-only", f"{self.name} or its folder is read-only")
        transaction = self._transaction(Access.SHARED if concurrent else Access.ALONE)
        with transaction if unmarked else self.around_writes(transaction) as connection:
            self._check_fence(connection)
            yield connection

    def watch(self, connection: Connection) -> Callable[[], bool]:
        """Return what tells whether a transaction may have changed anything from here on."""
        if not self.is_local:
            return lambda: True
        driver: Any = connection.connection.driver_connection
        before = driver.total_changes
        return lambda: bool(driver.total_changes != before)

    def pretending(self) -> Transaction:
        """Change what this process sees of a read-only file."""
        if isinstance(self._kind, Sqlite) and self._kind.read_only:
            copy = Path(self._resources.enter_context(tempfile.TemporaryDirectory()), "copy")
            self._kind.copy_to(copy)
            self._use(Sqlite(copy))
        return self._transaction(Access.ALONE)

    def settled(self) -> Transaction:
        """Read at a moment when every id handed out so far is committed or abandoned."""
        return self._transaction(self._kind.settled)

    def newest_id(self, table: Table, seen: int | None) -> int:
        """Return an id at or below which no row will appear later.

        That holds the writers up, so one who polls says what they have `seen`.
        """
        newest = select(func.max(table.c.id))
        if seen is not None:
            with self.reading() as connection:
                if (connection.scalar(newest) or 0) <= seen:
                    return seen
        with self.settled() as connection:
            return connection.scalar(newest) or 0

    def run(self, connection: Connection) -> Run:
        """A disk that is put back from a snapshot, or a replica that takes over, begins another."""
        return self._kind.run(connection)

    def scrub(self, *tables: Table) -> bool:
        """Rid the files of what these tables once held. Return False if a reader still needs it."""
        with self._kind.engine.execution_options(isolation_level="AUTOCOMMIT").connect() as plain:
            return self._kind.scrub(plain, [table.name for table in tables])

    def abandon(self) -> None:
        """Give up on a server that does not answer. Every transaction raises from now on."""
        self._kind.abandon()

    def close(self) -> None:
        self._resources.close()

    def _use(self, kind: Sqlite | Postgres) -> None:
        self._kind = kind
        self._resources.callback(kind.engine.dispose)
        event.listen(kind.engine, "handle_error", self._explain)

    def _explain(self, failure: ExceptionContext) -> None:
        """This sees only its own database's errors, even where two transactions are nested."""
        if isinstance(failure.sqlalchemy_exception, DBAPIError) and not failure.is_pre_ping:
            problem = str(failure.original_exception).partition("\n")[0]  # the rest can quote a row
            if "SSL" in problem or "certificate" in problem:
                problem += "; see `sslmode` and `sslrootcert` in docs/fleet.md"
            raise OutageError("database", f"{self.name}: {problem}")

    @contextlib.contextmanager
    def _transaction(self, access: Access) -> Iterator[Connection]:
        with self._kind.engine.begin() as connection:
            connection.exec_driver_sql(self._kind.begin[access])
            yield connection

    def _check_fence(self, connection: Connection) -> None:
        if self._despite_fence:
            return
        if fence := connection.exec_driver_sql("SELECT state, other FROM fence").first():
            problem = _FENCES[fence.state].format(fence.other)
            raise MovedError("store-moved", f"{self.name} {problem}")

    def _migrate(self, new: bool) -> None:
        with self.reading() as connection:
            revision = _revision(connection)
        if revision == known_revisions()[-1]:
            return
        if revision is None and not new:
            raise _empty(self.name)
        if revision not in (None, *known_revisions()):
            raise StateError(
                "newer-home", f"{self.name} has schema {revision}, from a newer rasura; upgrade"
            )
        from alembic import command, config

        settings = config.Config()
        settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with self.pretending() if self.read_only else self._transaction(Access.ALONE) as connection:
            settings.attributes["connection"] = connection
            command.upgrade(settings, "head")


def _empty(name: str) -> StateError:
    return StateError(
        "empty-database", f"{name} holds no home; if it once did, see `rasura key recover --help`"
    )


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision
