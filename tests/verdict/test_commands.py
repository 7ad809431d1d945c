"""Listing, revoking and removing devices, and what a damaged database does to commands."""

import json
import sqlite3
import sys
import unicodedata

import pytest

import rasura.cli
from bench.ingest import populate
from rasura.cli import context
from rasura.fleet.gateway import Gateway, Settings
from rasura.fleet.ingest import ingest
from rasura.store.alerts import Alerts
from tests.support.gateway import registered, until
from tests.support.records import forge, invent
from tests.support.site import on_both_engines


def verdicts(outcome):
    return {each["name"]: each["verdict"] for each in outcome.json["devices"]}


def test_status_counts_registered_devices(case, cli):
    registered(case.site, "tag")
    assert verdicts(cli("status", "--json")) == {"dev": "affirming", "tag": "none"}
    assert verdicts(cli("status", "tag", "--json")) == {"tag": "none"}


@on_both_engines
def test_a_revocation_can_be_undone_and_a_removal_frees_the_name(case, cli, tiny):
    keys = case.record.credentials
    assert cli("device", "remove", "dev", "--yes").status == 5
    assert verdicts(cli("device", "revoke", "dev", "--json")) == {"dev": "contraindicated"}
    assert verdicts(cli("device", "reinstate", "dev", "--json")) == {"dev": "none"}
    assert (case.record.credentials, case.attest().verdict) == (keys, "affirming")
    assert cli("device", "reinstate", "dev").status == 5

    cli("device", "revoke", "dev")
    assert cli("device", "remove", "dev").status == 2
    assert cli("device", "remove", "dev", "--yes").status == 0
    assert verdicts(cli("status", "--json")) == {}
    invent(case.home, tiny, "dev")
    assert case.site.verifier.history("dev") == []


@pytest.mark.parametrize(("typed", "verdict"), [(b"\n", "affirming"), (b"y\n", "contraindicated")])
def test_revoking_asks_first_in_a_terminal(case, cli, monkeypatch, typed, verdict):
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True, raising=False)
    monkeypatch.setattr(context, "_typed_line", lambda: typed)
    assert "Revoke dev?" in cli("device", "revoke", "dev").stderr
    assert case.standing.verdict == verdict


def test_a_device_whose_keys_were_deleted_stays_revoked(case, cli):
    forge(case.home, "dev", stage="revoked", mac_key=None, link_root=None)
    assert cli("device", "reinstate", "dev", "--json").json["error"]["code"] == "keys-forgotten"


@pytest.mark.parametrize(("stored", "typed"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_a_name_is_found_however_its_accents_are_encoded(site, cli, tiny, stored, typed):
    stored, typed = (unicodedata.normalize(form, "Zoë") for form in (stored, typed))
    invent(site.verifier.home, tiny, stored)
    assert verdicts(cli("status", typed, "--json")) == {stored: "affirming"}
    for command in "history", "readings", "alerts", "send":
        assert cli(command, typed).status == 0
    invent(site.verifier.home, tiny, "other")
    assert cli("attest", typed).status == cli("attest", typed, "other").status == 4
    assert cli("device", "register", typed, "--key-file", site.home / "key").status == 5


@on_both_engines
def test_a_large_fleet_is_listed_whole_and_its_outage_is_one_line(site, cli):
    home = site.verifier.home
    ingest(home, [node.seal(b"1") for node in populate(home, 2100)])
    forge(home, "device-2099", quarantine="infected")
    Alerts(home.database).review(home.clock() + 100, silence=10)
    for key, *command in ("devices", "status"), ("alerts", "alerts"):
        assert len({json.dumps(each) for each in cli(*command, "--json").json[key]}) == 2100
    assert len(cli("readings", "--after", 0, "--json").json["readings"]) == 2100
    lines = cli("status").stdout.splitlines()
    assert lines[1].startswith("device-2099")
    assert "worst 1000 of 2100: 1 contraindicated, 2099 affirming" in lines[1001]
    (_, outage) = cli("alerts").stdout.splitlines()
    assert "2100 alerts" in outage


@pytest.mark.parametrize(
    "damage",
    [
        "devices SET verdict = 'fine'",
        "devices SET stage = 7",
        "devices SET port = '{'",
        "devices SET port = '[]'",
        "devices SET options = '{}'",
        "devices SET options = 'null'",
        "devices SET expires_at = 'soon'",
        "devices SET checked_at = 1e300",
        "devices SET mac_key = 'text'",
        "devices SET running_id = 99",
        "devices SET board = 'gone'",
        "boards SET description = 'x'",
        "releases SET slot_sha256 = 5",
        "devices SET mac_key = link_root || x'00'",
        "owner SET proof = 'x'",
    ],
)
def test_a_damaged_record_exits_5(case, cli, damage):
    with sqlite3.connect(case.site.home / "rasura.db") as database:
        database.execute(f"UPDATE {damage}")
    for command in ["status"], ["status", "--json"], ["attest", "--all"], ["history", "dev"]:
        assert cli(*command).status == 5, command


@pytest.mark.parametrize("damage", ["verdict = 'x'", "at = 'x'", "detail = '{'"])
def test_a_damaged_event_exits_5(case, cli, damage):
    with sqlite3.connect(case.site.home / "rasura.db") as database:
        database.execute(f"UPDATE events SET {damage}")
    assert cli("history", "dev").status == 5


def test_an_empty_database_is_no_healthy_fleet_and_is_not_backed_up(site, cli, tmp_path):
    site.verifier.close()
    (site.home / "rasura.db").write_bytes(b"")
    for command in ["status"], ["attest", "--all"], ["key", "backup", tmp_path / "backup"]:
        assert cli(*command, "--json").json["error"]["code"] == "empty-database"
    assert not (tmp_path / "backup").exists()
    assert not (site.home / "rasura.db").stat().st_size


@pytest.mark.parametrize("damage", ["suite = 'x'", "key = 5", "state = 5"])
def test_a_damaged_link_stops_no_other_readings(site, damage):
    node = registered(site)
    with sqlite3.connect(site.home / "rasura.db") as database:
        database.execute(f"UPDATE links SET {damage}")
    packets = [node.seal(b""), registered(site, "sound").seal(b"")]
    assert [each.outcome for each in ingest(site.verifier.home, packets)] == ["damaged", "accepted"]


def test_a_gateway_reports_a_damaged_record_once_and_serves_the_others(site, tiny):
    for name in "damaged", "sound":
        invent(site.verifier.home, tiny, name, port={"url": f"emu:{name}"}, tried_at=None)
    with sqlite3.connect(site.home / "rasura.db") as database:
        database.execute("UPDATE devices SET verdict = 'fine' WHERE name = 'damaged'")
    told = []
    with Gateway(site.home, Settings(udp=None), lambda _, facts: told.append(facts)).running():
        until(lambda: any(facts.get("name") == "sound" for facts in told))
    assert [facts["code"] for facts in told if "code" in facts] == ["damaged-record"]


def test_a_crash_does_not_look_like_an_infection(monkeypatch, capsys):
    monkeypatch.setattr(rasura.cli, "run", lambda arguments: 1 / 0)
    monkeypatch.setattr(sys, "argv", ["rasura", "status", "--json"])
    with pytest.raises(SystemExit, match="5"):
        rasura.cli.main()
    assert "ZeroDivisionError" in json.loads(capsys.readouterr().out)["error"]["message"]
