"""The folder that holds all of a verifier's state."""

import contextlib
import logging
import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rasura.errors import StateError
from rasura.protocol.release_key import SecretKey
from rasura.store.backup import (
    FILES,
    RECORDED_COMMANDS,
    Passphrase,
    passphrase_from,
    read_backup,
    set_commands_aside,
    write_backup,
)
from rasura.store.database import Database
from rasura.store.devices import Devices
from rasura.store.engines import URL_VARIABLE
from rasura.store.fleet import Fleet
from rasura.store.keyfile import SEED_FILE, put_in_place, read_seed, require_new, sync, write_seed
from rasura.store.keys import Keyring, Surroundings
from rasura.store.mark import Mark, unmark
from rasura.store.owner import claim, is_claimed, unlock
from rasura.store.recovery import Recovery, forget, last_record, last_recovery, mark_recovered
from rasura.store.release_keys import SECRET_FILE, ReleaseKeys, keep_public, read_secret
from rasura.store.releases import Releases
from rasura.store.sqlite import DATABASE_FILE, require_local_disk
from rasura.store.unsaved import holdings, note_backup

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
            self.database, path, partial(self._greet_first_key, surroundings)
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
    def recovery(self) -> Recovery:
        with self.database.reading() as connection:
            return last_recovery(connection)

    def back_up(
        self,
        file: Path,
        passphrase: Passphrase = None,
        *,
        unencrypted: bool = False,
        with_readings: bool = True,
    ) -> None:
        require_new(file)
        secret = None if unencrypted else passphrase_from(passphrase, "; or give --unencrypted")
        held = holdings(self.database, now := max(self.clock(), 0))
        with _writing_to(file, "write the backup"):
            write_backup(
                file, self.path, self.database, int(now), secret, with_readings=with_readings
            )
        note_backup(self.database, held)

    def recover_in_place(self) -> float | None:
        """Make safe a home that was put back by other means. Return its newest record's date."""
        with self.database.reading() as connection:
            date = last_record(connection)
        mark_recovered(self.database, self.clock())
        return date

    def refuse_stray_release_key(self) -> None:
        """For a worker or a gateway, whose home may have been made by copying the operator's."""
        if self.database.is_local or not (key := self.path / SECRET_FILE).exists():
            return
        advice = (
            f"{key} signs firmware for the whole fleet, and a worker or gateway needs only "
            f"{SEED_FILE}; see that you have the key elsewhere, and take it off this machine"
        )
        if self._mark.joined:
            raise StateError("release-key-here", advice)
        logging.getLogger("rasura").warning("Note: %s.", advice)

    def close(self) -> None:
        self.database.close()

    def _greet_first_key(self, surroundings: Surroundings, key: SecretKey) -> None:
        """What lies in a shared database may be a worker's, so none of that is signed unasked."""
        self._mark.take_as_founder()
        if self.database.is_local:
            self.releases.sign_all(key, surroundings.progress)
        elif self.releases.all():
            logging.getLogger("rasura").warning(
                "Note: this fleet now has a release key. `release add` again, from its own file, "
                "each release that newly enrolled devices need."
            )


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


def recover_home(
    path: Path, file: Path, around: Surroundings, passphrase: Passphrase, *, trust_clock: bool
) -> None:
    """Make a home from a backup. Its database appears last, once it is safe to sign from."""
    require_local_disk(path / DATABASE_FILE)
    _require_no_database(path)
    with _writing_to(path, "make a home in"):
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path, prefix=".new-") as name:
            made_at = read_backup(file, folder := Path(name), passphrase)
            for key, read in (SEED_FILE, read_seed), (SECRET_FILE, read_secret):
                here, there = path / key, folder / key
                if here.exists() and there.exists() and read(here) != read(there):
                    raise StateError("key-exists", f"{here} is not the key in this backup")
            if around.clock() < made_at and not trust_clock:
                raise StateError(
                    "clock-behind",
                    f"this clock is earlier than the one that made {file}; set it, or give "
                    "--trust-clock if the other one was wrong",
                )
            with contextlib.closing(Database(records := folder / DATABASE_FILE)) as database:
                set_commands_aside(database, path / RECORDED_COMMANDS)
                mark_recovered(database, around.clock())
                note_backup(database, holdings(database, made_at))
                unmark(path, database)
            sync(records)
            for each in FILES.values():
                if (folder / each).exists() and not (path / each).exists():
                    put_in_place(folder / each, path / each)
            put_in_place(records, path / DATABASE_FILE)


def replace_lost_database(path: Path, now: float, url: str | None = None) -> None:
    """Give a home that has only its keys an empty database, for `device adopt` to fill."""
    seed, file = read_seed(path / SEED_FILE), path / DATABASE_FILE
    if not url:
        require_local_disk(file)
        if not file.exists() or not file.stat().st_size:
            _require_no_database(path)
    with contextlib.closing(Database(url or file, new=True)) as database:
        with database.writing() as connection:
            if is_claimed(connection):
                return
            claim(connection, seed)
            forget(connection, now, "the home's database was lost")
        unmark(path, database)


def _require_no_database(path: Path) -> None:
    if found := sorted(path.glob(f"{DATABASE_FILE}*")):
        raise StateError(
            "home-exists",
            f"{found[0]} exists, and is never overwritten; move {DATABASE_FILE}* away, or "
            "recover a backup into a new --home",
        )


@contextlib.contextmanager
def _writing_to(path: Path, doing: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StateError("bad-home", f"cannot {doing} {path}: {error.strerror}") from None
