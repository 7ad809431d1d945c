"""Homes are copied, moved, put back and damaged, as operators and their machines do it."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import make_url

from rasura.errors import StateError
from rasura.fleet.gateway import Gateway, Settings
from rasura.store import mark
from rasura.store.engines import OutageError
from rasura.store.settings import set_settings
from rasura.verifier import Checks, Options, Verifier
from tests.support.clock import Clock
from tests.support.homes import clone
from tests.support.site import on_postgresql


def commit(verifier):
    set_settings(verifier.home.database, {"anything": 1.0})


def recoveries(home, url=None):
    """Open a home, as any command does, and work in it."""
    with Verifier(home, database_url=url) as verifier:
        count = verifier.home.recovery.count
        commit(verifier)
        return count


def shell(line, folder):
    subprocess.run(line, shell=True, cwd=folder, check=True)


@pytest.fixture
def home(new_home, tmp_path):
    """It has gone on working since `cp -a` made `snapshot` of it."""
    home = clone(new_home, tmp_path / "live")
    assert recoveries(home) == 0
    shell("cp -a live snapshot", tmp_path)
    assert recoveries(home) == 0
    return home


@pytest.mark.parametrize(
    "line",
    [
        "cp snapshot/rasura.db live/",
        "rm -r live && cp -a snapshot live",
        "rm -r live && mv snapshot live",
        "cp -a snapshot/. live/",
        "cp -r live copy && rm -r live && mv copy live",
        "tar cf all.tar live && rm -r live && tar xf all.tar",
        "mv live was && mkdir live && cp was/verifier.key was/rasura.db live/",
    ],
)
def test_what_is_copied_or_put_back_recovers_once_and_says_so(home, line, caplog):
    shell(line, home.parent)
    assert [recoveries(home), recoveries(home)] == [1, 1]
    assert caplog.text.count("so it has been recovered") == 1


@pytest.mark.parametrize(
    "line",
    [
        "mkdir away && mv live away/ && ln -s away/live live",
        "chmod -R g+rX live && chown -R $(id -u) live && find live -exec touch {} +",
        "cp -r live copy",
    ],
    ids=["moved", "a container's entry point", "the original"],
)
def test_a_home_that_is_still_itself_goes_on(home, line):
    shell(line, home.parent)
    assert recoveries(home) == 0


def test_a_database_from_a_busier_fork_is_behind(home):
    fork = home.with_name("snapshot")
    for _ in range(5):
        assert recoveries(fork) == 1
    shutil.copy(fork / "rasura.db", home)
    assert recoveries(home) == 2


@pytest.mark.parametrize("damaged", [False, True])
def test_a_kill_costs_nothing_unless_the_log_is_damaged(home, damaged):
    script = (
        "import os, sys, rasura, rasura.store.settings as s; v = rasura.Verifier(sys.argv[1]); "
        "[s.set_settings(v.home.database, {'n': n + 0.5}) for n in range(9)]; "
        "os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script, home]).returncode == -9
    if damaged:  # its very last commit
        log = bytearray((home / "rasura.db-wal").read_bytes())
        log[-100] ^= 1
        (home / "rasura.db-wal").write_bytes(log)
    assert recoveries(home) == damaged


def test_a_kill_between_a_commit_and_its_mark_costs_nothing(home, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(mark.Mark, "_advance", lambda *_: None)
        assert recoveries(home) == 0
    assert recoveries(home) == 0


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
def test_many_that_open_and_write_at_once_see_no_ghost(site):
    def work(_):
        with Verifier(site.home, database_url=site.database_url) as verifier:
            for _ in range(15):
                commit(verifier)
            return verifier.home.recovery.count

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(work, range(6))) == {0}
    assert len(list(site.home.glob("mark/*-*"))) == 1


def test_many_that_open_a_copy_at_once_recover_it_once(home):
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(recoveries, [home.with_name("snapshot")] * 6)) == {1}


def test_a_copy_trusts_no_device_repeats_no_command_and_reuses_no_leaf(site, cli, tiny, tmp_path):
    clock = Clock()
    site.running("dev", tiny, Options(Checks.SIGNATURE))
    assert cli("device", "register", "valve", "--key-file", tmp_path / "valve.key").status == 0
    site.verifier.send("valve", b"open")
    copy = shutil.copytree(site.home, tmp_path / "copy")
    with Verifier(copy, **clock.options) as other:
        (standing,) = other.status("dev")
        assert (standing.verdict, standing.reason) == ("none", f"{mark.COPIED}; attest it again")
        assert other.downlinks("valve")[0].state(clock()) == "expired"
        assert other.home.keys.current().generation > site.verifier.home.keys.current().generation
    assert site.verifier.status("dev")[0].verdict == "affirming"


def test_a_copy_that_cannot_be_written_shows_no_trust(site, tiny, tmp_path, monkeypatch):
    site.running("dev", tiny)
    site.verifier.close()
    copy = shutil.copytree(site.home, tmp_path / "copy")
    before = (copy / "rasura.db").read_bytes()
    monkeypatch.setattr(os, "access", lambda path, _: not path.is_relative_to(tmp_path))
    for home, verdict in (site.home, "affirming"), (copy, "none"):
        with Verifier(home) as verifier:
            assert verifier.status()[0].verdict == verdict
    assert (copy / "rasura.db").read_bytes() == before


def worker_home(site, name):
    (home := site.home.with_name(name)).mkdir()
    shutil.copy(site.home / "verifier.key", home)
    return home


@on_postgresql
def test_a_worker_that_joins_is_no_copy_but_may_not_bring_the_release_key(site, cli, tmp_path):
    url, copy = site.database_url, shutil.copytree(site.home, tmp_path / "copy")
    for home in (worker_home(site, "worker"), copy, site.home, copy):
        assert recoveries(home, url) == 0
    refused = cli("worker", "--home", copy, "--json")
    assert (refused.status, refused.json["error"]["code"]) == (5, "release-key-here")
    with pytest.raises(StateError, match="take it off this machine"):
        Gateway(copy, Settings(udp=None), database_url=url)
    site.verifier.home.refuse_stray_release_key()  # where it was made, it may stay
    (copy / "release.key").unlink()
    with Verifier(copy, database_url=url) as verifier:
        verifier.home.refuse_stray_release_key()


@on_postgresql
def test_a_server_that_goes_back_under_running_homes_is_recovered_once(site, postgres):
    url, name = site.database_url, make_url(site.database_url).database

    postgres.execute(
        f"SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE datname = '{name}'"
    )
    postgres.execute(f"CREATE DATABASE {name}_then TEMPLATE {name}")
    laptop = worker_home(site, "laptop")
    assert recoveries(laptop, url) == 0
    with Verifier(worker_home(site, "worker"), database_url=url) as worker:
        both = worker, site.verifier
        for each in both:
            commit(each)
        postgres.execute(f"DROP DATABASE {name} WITH (FORCE)")
        postgres.execute(f"ALTER DATABASE {name}_then RENAME TO {name}")
        for each in both:
            with pytest.raises(OutageError, match="had lost commits"):
                commit(each)
            commit(each)
    assert recoveries(laptop, url) == 1
