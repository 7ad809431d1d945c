"""The API and the metrics, over real sockets."""

import itertools
import json
import shlex
import socket
import stat
import subprocess
import sys
from collections import Counter

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from rasura.errors import StateError, UnreachableError
from rasura.fleet.web import server
from rasura.fleet.web.access import Token
from rasura.fleet.web.values import values_in
from rasura.protocol.appraisal import UNKNOWN_RELEASE
from rasura.protocol.link import LinkSuite
from rasura.protocol.waves import Policy
from rasura.store.links import Links
from rasura.store.rollouts import Entry, Rollouts
from tests.support.records import forge
from tests.support.site import junk, on_both_engines


def names(response):
    return [device["name"] for device in response.json()["devices"]]


def roll_out(site, *devices):
    home = site.verifier.home
    entries = [Entry(d.credentials.device_id, "tiny", wave) for wave, d in enumerate(devices)]
    Rollouts(home.database, home.clock).start("2.0", "north", Policy(), entries)


def test_a_rollout_is_listed_paged_and_counted(site, web, record):
    roll_out(site, *map(record, "abc"))
    (shown,) = web.get("rollouts").json()["rollouts"]
    assert (shown["state"], shown["waves"], shown["devices"]["waiting"]) == ("running", [1, 1], 2)
    assert web.get("rollouts", before=1).json()["rollouts"] == []
    assert names(web.get("rollout", id=1, after="a", limit=1)) == ["b"]
    assert names(web.get("rollout", id=1, state="skipped")) == ["a"]
    assert web.get("rollout", id=2).status_code == 404
    metrics = web.client.get("/metrics").text
    assert 'rasura_rollouts{state="running"} 1' in metrics
    assert 'rasura_rollout_devices{rollout="1",state="waiting"} 2' in metrics


def test_nothing_answers_without_the_token(site, web, record):
    roll_out(site, record("secret-name"))
    routes = [*web.client.get("/openapi.json").json()["paths"]]
    assert "/metrics" in routes
    wrong = ["", "Bearer", f"Bearer {web.token[:-1]}", f"Basic {web.token}", b"Bearer \xff"]
    for path in ["/", "/docs", "/openapi.json", *routes]:
        query = {"name": "secret-name", "id": 1, "token": web.token}
        allowed = web.client.get(path, params=query)
        assert allowed.status_code == 200
        assert b"MAC key".hex() not in allowed.text
        for header in wrong:
            refused = web.client.get(path, params=query, headers={"Authorization": header})
            assert (refused.status_code, "secret-name" in refused.text) == (401, False)
            assert refused.headers["content-security-policy"].startswith("default-src 'none'")


def test_the_token_is_private_kept_and_never_empty(tmp_path):
    path = Token(tmp_path).path
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    header = b"bearer " + path.read_bytes()
    assert Token(tmp_path).admits(header)
    path.write_text("\n")
    with pytest.raises(StateError, match="holds no token"):
        Token(tmp_path)
    path.chmod(0o644)
    with pytest.raises(StateError, match="others have access"):
        Token(tmp_path)


@on_both_engines
def test_sql_judges_searches_and_pages_as_status_does(site, cli, web, record, tiny, tmp_path):
    good, bad = (site.release(v, tiny, junk(9, seed)).id for seed, v in enumerate(("1.0", "evil")))
    site.verifier.revoke_release("evil")
    states = [
        {"running_id": good, "release_id": good},
        {"running_id": bad},
        {"quarantine": "x"},
        {"stage": "revoked"},
    ]
    verdicts = ["contraindicated", "warning", "none", "affirming"]
    for n, (verdict, life, state) in enumerate(itertools.product(verdicts, (-1, 999), states)):
        record(f"d{n:02}", verdict, life, **state)
    (tmp_path / "f.csv").write_text("name,board,port,group\n5%_/..,virt-m0,none,North\nd07,,,North")
    assert cli("fleet", "import", tmp_path / "f.csv").status == 0
    Links(site.verifier.home.database).register("tag", LinkSuite.ASCON, bytes(range(16)))

    wanted = {each.name: each.verdict for each in site.verifier.status()}
    summary = web.get("summary").json()
    assert summary["verdicts"] == Counter(wanted.values())
    assert (summary["schema"], summary["expired"], summary["awaiting"]) == (1, 2, 1)
    for verdict in verdicts:
        page = web.get("devices", verdict=verdict).json()["devices"]
        assert {d["name"]: d["verdict"] for d in page} == {
            name: found for name, found in wanted.items() if found == verdict
        }
    pages = [web.get("devices", offset=at, limit=15) for at in (0, 15, 30, 45)]
    assert {page.json()["total"] for page in pages} == {len(wanted)}
    assert [name for page in pages for name in names(page)] == sorted(
        wanted, key=lambda name: (verdicts.index(wanted[name]), name)
    )
    assert names(web.get("devices", q="%")) == names(web.get("devices", q="_")) == ["5%_/.."]
    assert names(web.get("devices", q="nORT")) == ["d07", "5%_/.."]
    assert names(web.get("devices", group="North", verdict="none")) == ["5%_/.."]
    assert web.get("devices", q="evil").json()["total"] == 8
    assert web.get("devices", release="evil", limit=3).json()["total"] == 8
    shares = web.get("breakdown", limit=1).json()
    assert shares["groups"]["parts"] == [{"name": "North", "devices": 2, "distrusted": 1}]
    assert shares["releases"] == {
        "total": 2,
        "parts": [{"name": "1.0", "devices": 8, "distrusted": 2}],
    }
    assert names(web.get("devices", q="' OR 1=1 --")) == []
    assert web.get("device", name="5%_/..").json()["device"]["kind"] == "awaiting"
    assert web.get("readings", name="nobody").status_code == 404
    for query in ({"q": "\0"}, {"limit": 1001}, {"offset": 10**30}, {"verdict": "fine"}):
        assert web.get("devices", **query).json()["error"]["code"] == "usage"

    families = text_string_to_metric_families(web.client.get("/metrics").text)
    samples = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    assert samples["rasura_devices", "none"] == summary["verdicts"]["none"]
    outcomes = "accepted", "replay", "unknown", "damaged"
    assert [samples["rasura_packets_total", each] for each in outcomes] == [7, 0, 3, 1]


def test_readings_page_backwards(web, record, hear):
    record("pump")
    hear("pump", [b"level=1", b"\xff", b"level=3"], "none")
    first = web.get("readings", name="pump", limit=2).json()["readings"]
    assert [(r["text"], r["values"], r["trusted"]) for r in first] == [
        ("level=3", {"level": 3}, False),
        (None, {}, False),
    ]
    (last,) = web.get("readings", name="pump", before=first[-1]["id"]).json()["readings"]
    assert last["hex"] == b"level=1".hex()


@pytest.mark.parametrize(
    ("text", "values", "left_out"),
    [
        (
            "count=3 level=-2.5e1,x=1;y=on z=1e999 w=3kg 7",
            {"count": 3, "level": -25, "x": 1},
            "yzw",
        ),
        ("temp=21,5 delta=+5 hum=40%, t=.5°C", {"temp": 21.5, "delta": 5, "hum": 40, "t": 0.5}, ""),
        ("a=1,234 b=1,2,3 c=0x1f d=1.2.3 e= f=1,5,g=2,", {"f": 1.5, "g": 2}, "abcde"),
        ("21,5", {"value": 21.5}, ""),
        ('{"t": 2, "o": true, "n": NaN, "s": "3", "\\ud800": 1}', {"t": 2}, "ons"),
        ('{"a":' + "[" * 1019, {}, ""),
    ],
    ids=["pairs", "as people write", "ambiguous", "alone", "json", "nested"],
)
def test_a_value_is_plotted_as_it_was_meant_or_named_as_left_out(text, values, left_out):
    assert values_in(text) == (values, list(left_out))


def test_each_next_step_is_a_command_that_does_what_it_says(site, cli, web, tiny):
    def follow(*said):
        step = web.get("device", name=name).json()["device"]["next_step"]
        assert step["command"] in cli("status", "--", name).stdout
        program, *words = shlex.split(step["command"])
        assert (program, words[: len(said)]) == ("rasura", list(said))
        cli(*words)
        return site.verifier.status(name)[0]

    site.blank("bench", tiny)
    site.verifier.enroll(name := "-a 'b' $HOME", "emu:bench", tiny)
    assert "release add" in web.get("device", name=name).json()["device"]["next_step"]["command"]
    for version in "1.10", "1.9":
        site.release(version, tiny, junk(64, version))
    assert follow("install").release == "1.10"
    site.verifier.revoke_release("1.10")
    assert web.get("device", name=name).json()["device"]["expires_at"] is None
    assert follow("install", "--release=1.9", "--allow-downgrade").verdict == "affirming"
    site.rack.infect("bench", tiny.slot.end - 4, b"evil")
    site.verifier.attest(name)
    site.verifier.revoke(name)
    assert follow("device", "reinstate").quarantined
    assert follow("restore").verdict == "affirming"
    forge(site.verifier.home, name, expires_at=5)
    assert follow("attest").verdict == "affirming"
    assert web.get("device", name=name).json()["device"]["next_step"] is None

    lost = {"verdict": "contraindicated", "reason": UNKNOWN_RELEASE, "running_id": None}
    for state in lost, {"quarantine": "infected", "security_number": 1}:
        forge(site.verifier.home, name, **state)
        assert "rasura release add" in cli("status", "--", name).stdout


def test_a_taken_port_is_an_error_only_if_it_was_asked_for(site, monkeypatch):
    home = site.verifier.home
    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setattr(server, "DEFAULT_HTTP_PORT", taken.getsockname()[1])
        with server.serving(home, None, {}) as served:
            assert served.url.startswith("http://127.0.0.1:")
        with pytest.raises(UnreachableError), server.serving(home, taken.getsockname(), {}):
            pass


@pytest.mark.parametrize("missing", [None, "fastapi"])
def test_serve_runs_with_or_without_the_extra(site, missing):
    command = site.command_line("serve", "--json", "--udp", "off", "--http", 0)
    if missing:
        hide = f"import sys; sys.modules[{missing!r}] = None; import rasura.cli as c; c.main()"
        command = [sys.executable, "-c", hide, *command[3:]]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            serving = json.loads(process.stdout.readline())
            if not missing:
                token = (site.home / "web.token").read_text().strip()
                headers = {"Authorization": f"Bearer {token}"}
                answer = httpx.get(serving["http"] + "metrics", headers=headers, trust_env=False)
        finally:
            process.terminate()
        rest = process.stdout.read()
    assert process.returncode == 0
    if missing:
        assert (serving["http"], "fastapi is missing" in rest) == (None, True)
    else:
        assert (answer.status_code, token in f"{serving}{rest}") == (200, False)
