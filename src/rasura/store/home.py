"""The folder that holds all of a verifier's state."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rasura.errors import StateError
from rasura.store.backup import Backup, read_backup, write_backup
from rasura.store.database import Database
from rasura.store.devices import Devices
from rasura.store.engines import URL_VARIABLE
from rasura.store.fleet import Fleet
from rasura.store.keyfile import read_seed, sync, write_seed
from rasura.store.keys import Keyring, SigningKey, Surroundings
from rasura.store.mark import Mark, unmark
from rasura.store.owner import claim, is_claimed, unlock
from rasura.store.recovery import Recovery, last_recovery, mark_recovered
from rasura.store.release_keys import SECRET_FILE, ReleaseKeys, keep_public
from rasura.store.releases import Releases
from rasura.store.sqlite import require_local_disk

DATABASE_FILE = "rasura.db"
SEED_FILE = "verifier.key"
#: The seed until `init` has committed. Under this name it has never signed a command.
_DRAFT_SEED_FILE = "verifier.key.draft"


class Home:
    """An open home. `url` names a database in place of its own."""

    def __init__(self, path: Path, surroundings: Surroundings, url: str | None = None) -> None:
        if (path / _DRAFT_SEED_FILE).exists() and not (path / SEED_FILE).exists():
            raise StateError("no-home", f"`rasura init` was interrupted in {path}; run it again")
        if not url and not (path / DATABASE_FILE).is_file():
            if (path / SEED_FILE).exists():
                raise StateError(
                    "no-database",
                    f"{path} has a key, but {DATABASE_FILE} is missing; if its database is on "
                    f"PostgreSQL, set {URL_VARIABLE}, and if it is lost, see `rasura key recover`",
                )
            raise StateError("no-home", f"{path} is not a Rasura home yet; run `rasura init`")
        if not url:
            require_local_disk(path / DATABASE_FILE)
        self.path, self.clock = path, surroundings.clock
        self.database = Database(url or path / DATABASE_FILE)
        self.devices = Devices(self.database, lambda: self.clock())
        self.fleet = Fleet(self.database, self.devices, lambda: self.clock())
        self.releases = Releases(self.database)
        self.release_keys = ReleaseKeys(
            self.database, path, partial(self.releases.sign_all, progress=surroundings.progress)
        )
        try:
            seed = read_seed(path / SEED_FILE)
            unlock(self.database, seed, path / SEED_FILE)
            self._mark = Mark(path, self.database, lambda: self.clock())
            self._mark.guard()
        except BaseException:
            self.close()
            raise
        self.keys = Keyring(self.database, seed, path, surroundings)

    @property
    def signing_key(self) -> SigningKey:
        """The current key of the `lms` suite."""
        return self.keys.current()

    @property
    def recovery(self) -> Recovery:
        with self.database.reading() as connection:
            return last_recovery(connection)

    def back_up(self, file: Path, *, with_readings: bool = True) -> None:
        backup = Backup(self.keys.seed, max(int(self.clock()), 0))
        with _writing_to(file, "write the backup"):
            write_backup(file, backup, self.database, with_readings=with_readings)

    def recover_in_place(self) -> None:
        """Make safe a home that was put back by other means, such as a snapshot."""
        mark_recovered(self.database, self.clock())

    def refuse_stray_release_key(self) -> None:
        """For a worker or a gateway, whose home may have been made by copying the operator's."""
        if self._mark.joined and (key := self.path / SECRET_FILE).exists():
            raise StateError(
                "release-key-here",
                f"{key} signs firmware for the whole fleet, and a worker or gateway needs only "
                f"{SEED_FILE}; see that you have the key elsewhere, and take it off this machine",
            )

    def close(self) -> None:
        self.database.close()


def create_home(path: Path, url: str | None = None, release_key: bytes | None = None) -> None:
    """Draw a seed, or finish a call that was interrupted."""
    draft, taken = path / _DRAFT_SEED_FILE, f"{path} has a key already; keys are never overwritten"
    if (path / SEED_FILE).exists():
        raise StateError("key-exists", taken)
    if not url:
        require_local_disk(path / DATABASE_FILE)
    with _writing_to(path, "make a home in"):
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with contextlib.closing(Database(url or path / DATABASE_FILE, new=True)) as database:
            with database.writing() as connection:
                started = is_claimed(connection)
                if not draft.exists():
                    if started:
                        raise StateError("key-exists", taken)
                    write_seed(draft, os.urandom(32))
                if not started:
                    claim(connection, read_seed(draft))
            if release_key:
                keep_public(path, release_key)
            draft.rename(path / SEED_FILE)
        sync(path)


def recover_home(path: Path, file: Path, around: Surroundings, *, trust_clock: bool) -> None:
    """Make a home from a backup. Its database appears only once it is safe to sign from."""
    seed_file, database_file = path / SEED_FILE, path / DATABASE_FILE
    require_local_disk(database_file)
    with _writing_to(path, "make a home in"):
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path, prefix=".new-") as folder:
            records = Path(folder, DATABASE_FILE)
            backup = read_backup(file, records)
            if found := sorted(path.glob(f"{DATABASE_FILE}*")):
                raise StateError(
                    "home-exists",
                    f"{found[0]} exists, and is never overwritten; recover into a new --home, "
                    f"or move {DATABASE_FILE}* away",
                )
            if seed_file.exists() and read_seed(seed_file) != backup.seed:
                raise StateError("key-exists", f"{seed_file} is not the key in this backup")
            if around.clock() < backup.made_at and not trust_clock:
                raise StateError(
                    "clock-behind",
                    f"this clock is earlier than the one that made {file}; set it, or give "
                    "--trust-clock if the other one was wrong",
                )
            with contextlib.closing(Database(records)) as database:
                mark_recovered(database, around.clock())
                unmark(path, database)
            sync(records)
            if not seed_file.exists():
                write_seed(seed_file, backup.seed)
            os.link(records, database_file)
        sync(path)


@contextlib.contextmanager
def _writing_to(path: Path, doing: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StateError("bad-home", f"cannot {doing} {path}: {error.strerror}") from None
