import functools
import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from rasura.board import load_board
from rasura.cli import run
from rasura.protocol.release_key import SecretKey
from rasura.store import age
from rasura.store.move import move_store
from rasura.verifier import Verifier
from tests.support.homes import clone
from tests.support.postgres import Postgres
from tests.support.site import CHECKOUT, Outcome, Site

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")
os.environ.pop("RASURA_DATABASE_URL", None)  # no test may reach a real fleet
os.environ["RASURA_BACKUP_PASSPHRASE"] = "of the tests"
age.WORK_FACTOR = 4
# A background job ignores Ctrl-C, and so would every command that a test sends it to.
signal.signal(signal.SIGINT, signal.default_int_handler)
# A signature takes 0.4 s, and most tests add the same few releases to copies of one home.
SecretKey.sign = functools.cache(SecretKey.sign)


@pytest.fixture(scope="session")
def shared():
    """The folder of public test files beside the checkout."""
    folder = CHECKOUT.parent / "shared"
    if not folder.is_dir():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("the public test files are not in ../shared")
    return folder


@pytest.fixture(scope="session")
def tiny():
    """A Cortex-M4 board with a 4 KiB slot."""
    return load_board(CHECKOUT / "tests" / "boards" / "tiny")


@pytest.fixture(scope="session")
def new_home(tmp_path_factory):
    """A home to copy. Its copies share its keys, so each release is signed once for all tests."""
    home = tmp_path_factory.mktemp("template") / "home"
    Verifier.init(home).close()
    return home


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(autouse=True)
def _own_traces(tmp_path, monkeypatch):
    """Tests' homes share their seeds, and none is to pass for a copy of another's."""
    monkeypatch.setattr("rasura.store.traces._folder", lambda: tmp_path)


@pytest.fixture
def engine():
    """What the `site` stores in. `tests.support.site.on_both_engines` overrides this."""
    return "sqlite"


@pytest.fixture
def site(new_home, tmp_path, engine, request, monkeypatch):
    home, url = clone(new_home, tmp_path / "home"), None
    if engine == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
        move_store(home / "rasura.db", url)
        monkeypatch.setenv("RASURA_DATABASE_URL", url)
    site = Site(home, database_url=url)
    with site.verifier:
        yield site


@pytest.fixture
def cli(site, capsys, monkeypatch):
    """Runs `rasura` in this process, on the `site`'s home."""
    monkeypatch.setenv("RASURA_HOME", str(site.home))

    def call(*arguments):
        capsys.readouterr()
        return Outcome(run([*map(str, arguments)]), *capsys.readouterr())

    return call
