"""A home, a backup and emulated devices that the first release made. See `released/make.sh`."""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from datetime import datetime
from pathlib import Path

import pytest
from alembic.command import upgrade
from alembic.config import Config
from sqlalchemy import MetaData, Table, create_engine

from bench.node import Node
from rasura.board import Role, load_board
from rasura.cli.views import standings_json
from rasura.fleet.ingest import ingest
from rasura.fleet.shapes import reading_json
from rasura.store.database import MIGRATIONS
from rasura.store.links import Links
from rasura.store.move import move_store
from rasura.verifier import Verifier
from rasura.verifier.handover import public_key
from tests.support.clock import Clock
from tests.support.gateway import converse, stored
from tests.support.site import Site, junk, on_both_engines

ATTESTED = {"clean": "affirming", "infected": "contraindicated", "signer": "affirming"}


@pytest.fixture
def old(tmp_path):
    with tarfile.open(Path(__file__).with_name("released") / "home.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.fixture
def clock(old):
    """Ten minutes after the home was made."""
    clock, (first, *_) = Clock(), said(old, "status")["devices"]
    clock.now = datetime.fromisoformat(first["checked_at"]).timestamp() + 600
    return clock


def said(old, command):
    return json.loads((old / f"{command}.json").read_text())


def only(keys, found):
    return {key: found[key] for key in keys}


def attested(verifier):
    return {each.name: each.verdict for each in verifier.attest_all()}


@on_both_engines
def test_it_opens_whole_and_its_devices_stay_in_service(old, clock, engine, request):
    url = request.getfixturevalue("postgres").new_database() if engine == "postgresql" else None
    if url:
        move_store(old / "home" / "rasura.db", url)
    site = Site(old / "home", database_url=url, **clock.options)
    with site.verifier as verifier:
        now = {each["name"]: each for each in standings_json(verifier.status())["devices"]}
        for before in said(old, "status")["devices"]:
            keys = ["verdict", "reason", "board", "release", "checked_at", "quarantined"]
            assert only(keys, now.pop(before["name"])) == only(keys, before)
        assert list(now) == ["tag"]
        assert list(map(vars, verifier.keys())) == said(old, "status")["keys"]
        assert [(e.kind, e.reason, e.detail) for e in verifier.history("clean")] == [
            (e["kind"], e["reason"], e["detail"]) for e in said(old, "history")["events"]
        ]
        readings = said(old, "readings")["readings"]
        assert [only(readings[0], reading_json(each)) for each in stored(site)] == readings
        assert {(r.device, r.confirmed) for r in stored(site)} == {
            ("clean", True),
            ("infected", False),
        }
        assert verifier.inventory.members("north") == {"clean", "later"}
        assert [each.data for each in Links(verifier.home.database).downlinks("clean")] == [
            b"level=7"
        ]

        key, address = (old / "tag.key").read_text(), said(old, "register")["address"]
        tag = Node(bytes.fromhex(key), address)
        assert ingest(verifier.home, [tag.seal(b"21.5")])[0].outcome == "accepted"
        assert "accepted" in {outcome for _, outcome in converse(site, "clean", 3)}
        assert attested(verifier) == ATTESTED
        *_, rom, erasure = verifier.status("clean")[0].rests_on
        assert ("neither locks the slot" in rom, "erasure" in erasure) == (True, True)
        for name in "clean", "signer":
            record = verifier.home.devices.get(name)
            assert record.install_digest == record.assigned.slot_sha256
        if not url:
            assert verifier.install("signer", "1.1").release == "1.1"
            assert verifier.restore("infected", "1.0").standing.verdict == "affirming"


def test_its_keys_are_sealed_and_no_copy_stays_in_the_file_or_its_log(old, clock):
    with contextlib.closing(sqlite3.connect(old / "home" / "rasura.db")) as database:
        found = database.execute(
            "SELECT mac_key FROM devices UNION SELECT link_root FROM devices "
            "UNION SELECT key FROM links"
        )
        keys = [key for (key,) in found if key]
        with database:  # leaves a copy in a free page
            database.execute("CREATE TABLE spare AS SELECT * FROM devices")
            database.execute("DROP TABLE spare")
    assert len(keys) == 3  # its devices have the same silicon
    with Verifier(old / "home", **clock.options) as verifier:
        on_disk = b"".join(each.read_bytes() for each in (old / "home").glob("rasura.db*"))
        assert verifier.home.devices.get("clean").credentials.mac_key in keys
    assert not any(key in on_disk for key in keys)


@pytest.mark.parametrize("factory", [False, True])
def test_a_blank_device_with_its_rom_is_enrolled(old, clock, site, factory):
    """Its hello says nothing more, so it gets signed orders and keeps the host's seed."""
    shutil.copytree(old / "home" / "emulators" / "clean", site.home / "emulators" / "a")
    with site.rack.open("a") as machine:
        board = machine.board
        for region in board.having(Role.IDENTITY, Role.TRUSTED):
            machine.poke(region.address, b"\xff" * region.length)
        machine.power_cycle()
    if factory:
        operator = public_key(site.verifier.home)
        standing = site.verifier.enroll("a", "emu:a", board, None, operator)
        assert "factory export" in standing.reason
        return
    site.enroll("a", board)
    site.release("1.0", board, junk(64))
    assert site.verifier.install("a", "1.0").verdict == "affirming"
    assert not site.verifier.home.devices.get("a").credentials.takes_macs


def test_its_backup_is_recovered(old, clock):
    for name in "rasura.db", "verifier.key":
        (old / "home" / name).unlink()
    with Verifier.recover(old / "backup", old / "home", **clock.options) as verifier:
        assert verifier.status("stolen")[0].reason == "revoked: taken from the van"
        assert attested(verifier) == ATTESTED | {"signer": "warning"}


def test_the_migration_runs_on_postgresql_with_rows_in_place(old, clock, postgres):
    """The released tables are filled from the old file, as `store move` then would have."""
    url = postgres.new_database()
    source = create_engine(f"sqlite:///{old}/home/rasura.db")
    target = create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    with source.begin() as reader, target.begin() as writer:
        settings = Config(attributes={"connection": writer})
        settings.set_main_option("script_location", str(MIGRATIONS))
        upgrade(settings, "0005")
        (tables := MetaData()).reflect(reader)
        for table in tables.sorted_tables:
            rows = reader.execute(table.select()).mappings().all()
            if rows and table.name != "alembic_version":
                writer.execute(Table(table.name, MetaData(), autoload_with=writer).insert(), rows)
    source.dispose()
    target.dispose()
    found = []
    for each in None, url:
        site = Site(old / "home", database_url=each, **clock.options)
        with site.verifier:
            found.append((site.verifier.home.devices.all(), stored(site)))
        shutil.rmtree(old / "home" / "mark")  # which the other database has not reached
    assert found[0] == found[1]


@pytest.mark.parametrize("migrated", [False, True])
def test_a_read_only_home_is_listed_and_backed_up(old, migrated):
    home = old / "home"
    if migrated:
        Verifier(home).close()
    before = (home / "rasura.db").read_bytes()
    (home / "rasura.db").chmod(0o400)
    home.chmod(0o500)
    # Root ignores permissions until it gives that up.
    plainly = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    script = (
        "import sys; from rasura.cli import run; "
        "print([run([*c.split(), '--home', 'home']) for c in sys.argv[1:]])"
    )
    commands = "status", "readings", "key backup new --unencrypted", "device revoke clean"
    done = subprocess.run(
        [*plainly, sys.executable, "-c", script, *commands], cwd=old, capture_output=True, text=True
    )
    home.chmod(0o700)
    assert done.stdout.endswith("[0, 0, 0, 5]\n"), done.stderr
    assert ("taken from the van" in done.stdout, "read-only" in done.stderr) == (True, True)
    assert (home / "rasura.db").read_bytes() == before


def test_it_gains_a_release_key_and_its_releases_install_on_new_devices(old, clock, caplog):
    with Site(old / "home", **clock.options) as site:
        keys, board = site.verifier.home.release_keys, load_board("virt-m0")
        assert (keys.known(), keys.secret()) == ([], None)
        site.blank("new", board)
        site.enroll("new", board)
        assert site.verifier.home.devices.get("new").release_key == keys.secret().public
        assert "Signed 1.1 for virt-m0" in caplog.text
        assert site.verifier.install("new", "1.1").reason == "runs release 1.1"
