"""What lies outside: poolers, frozen servers, TLS, file systems and other platforms."""

import json
import resource
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest
from sqlalchemy import event, insert, text

from rasura.errors import StateError
from rasura.store.postgres import connection_url
from rasura.store.schema import readings
from rasura.verifier import Verifier
from tests.support.clock import Clock
from tests.support.records import invent
from tests.support.site import on_postgresql


@on_postgresql
def test_behind_a_pooler_every_commit_is_synced_and_nothing_is_prepared(site, postgres):
    name = site.database_url.rpartition("/")[2]
    postgres.execute(f"ALTER DATABASE {name} SET synchronous_commit = off")
    with (
        postgres.pooled(name) as url,
        Verifier(site.home, database_url=url, **Clock().options) as verifier,
    ):
        assert len({verifier.home.keys.current().sign(b"same") for _ in range(12)}) == 12
        with verifier.home.database.writing() as connection:
            settings = "synchronous_commit", "lock_timeout", "idle_in_transaction_session_timeout"
            shown = [connection.scalar(text(f"SHOW {each}")) for each in settings]
        assert shown == ["on", "30s", "30s"]


@on_postgresql
def test_a_backup_fetches_as_it_writes_and_blames_the_database_that_failed(
    site, postgres, tmp_path
):
    home = site.verifier.home
    row = {"device": "d", "at": 0, "epoch": 1, "sequence": 1, "verdict": "none", "data": b""}
    with home.database.writing() as connection:
        connection.execute(insert(readings), [row] * 2500)

    @event.listens_for(home.database._kind.engine, "after_cursor_execute")
    def cut_off(connection, cursor, statement, *_):
        if statement.endswith("FROM readings"):
            postgres.execute(
                f"SELECT pg_terminate_backend({cursor.connection.info.backend_pid}, 9000)"
            )

    with pytest.raises(StateError, match=r"^postgresql://"):
        site.verifier.back_up(tmp_path / "backup")
    assert [each.name for each in tmp_path.iterdir()] == ["home"]


@on_postgresql
def test_a_frozen_database_is_reported_and_holds_up_no_shutdown(site, postgres):
    commands = ["serve", "--udp", "off", "--http", "off", "--silence", 1], ["worker"]
    running = [
        subprocess.Popen(site.command_line(*each, "--json"), stdout=subprocess.PIPE)
        for each in commands
    ]
    try:
        started = [json.loads(each.stdout.readline())["event"] for each in running]
        assert started == ["serving", "working"]
        with postgres.frozen():
            for process in running:
                assert json.loads(process.stdout.readline())["code"] == "database"
                process.terminate()
            assert [process.wait(30) for process in running] == [0, 0]
    finally:
        for process in running:
            process.kill()
            process.communicate()


@pytest.mark.parametrize(
    ("place", "environment", "mode"),
    [
        ("127.0.0.1/d", {}, None),
        ("[::1]/d", {}, None),
        ("/d?host=/run/postgresql", {}, None),
        ("db.example/d", {}, "verify-full"),
        ("localhost/d?hostaddr=192.0.2.1", {}, "verify-full"),
        ("/d?host=localhost&host=db.example", {}, "verify-full"),
        ("/d?service=fleet", {}, "verify-full"),
        ("/d", {"PGHOST": "db.example"}, "verify-full"),
        ("db.example/d?sslmode=disable", {}, "disable"),
        ("db.example/d", {"PGSSLMODE": "require"}, None),
    ],
)
def test_a_database_on_another_machine_must_prove_its_name(monkeypatch, place, environment, mode):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert connection_url(f"postgresql://u@{place}").query.get("sslmode") == mode


@on_postgresql
def test_such_a_database_without_tls_is_refused(site):
    named = site.database_url.replace("127.0.0.1", "db.invalid") + "?hostaddr=127.0.0.1"
    with pytest.raises(StateError, match=r"SSL.*sslmode"):
        Verifier(site.home, database_url=named)


@pytest.mark.parametrize(("kind", "status"), [("nfs4", 5), ("fuse.sshfs", 5), ("xfs", 0)])
def test_sqlite_on_a_network_file_system_is_refused(site, cli, monkeypatch, kind, status):
    mounts = {"/": "ext4", str(site.home.parent): kind, f"{site.home}-beside": "nfs"}
    listed = [SimpleNamespace(mountpoint=at, fstype=each) for at, each in mounts.items()]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: listed)
    assert cli("status").status == cli("init", "--home", site.home / "new").status == status


def test_a_full_disk_leaves_no_half_export(site, cli, tiny, tmp_path):
    invent(site.verifier.home, tiny, "dev")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (16, limits[1]))
    try:
        outcome = cli("fleet", "export", tmp_path / "fleet.csv")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (outcome.status, "too large" in outcome.stderr) == (5, True)
    assert cli("fleet", "export", tmp_path / "fleet.csv").status == 0


def test_commands_start_without_the_modules_that_only_unix_has(tmp_path):
    """The libraries choose by platform, so they are loaded before those modules are hidden."""
    script = """if True:
        import select, signal, sys
        import portalocker, psutil, serial
        sys.modules |= dict.fromkeys(["fcntl", "termios", "tty", "pty"])
        del select.poll, signal.SIGHUP
        import rasura.emulator.rack, rasura.fleet.gateway
        from rasura.cli import run
        sys.exit(max(run([*c, "--home", sys.argv[1]]) for c in (["init"], ["attest", "--all"])))
    """
    subprocess.run([sys.executable, "-c", script, tmp_path / "home"], check=True)
