"""Signed verdicts, read by PyJWT and by Veraison, and alerts at a webhook."""

import contextlib
import json
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import jwt
import pytest

from rasura import tools
from rasura.errors import UnreachableError
from rasura.fleet.ingest import ingest
from rasura.fleet.webhook import Webhook
from rasura.store.alerts import Alerts
from rasura.store.schema import settings
from tests.support.gateway import registered, until
from tests.support.records import forge
from tests.support.site import CHECKOUT

NONCE = "fbff00112233445566"


def read(token, keys):
    key = jwt.PyJWKSet.from_dict(keys)[jwt.get_unverified_header(token)["kid"]]
    return jwt.decode(token, key, ["ES256"], {"require": ["iat", "exp"]})


@pytest.fixture
def keys(cli, tmp_path):
    assert cli("key", "export", "--jwks", tmp_path / "keys.json").status == 0
    return json.loads((tmp_path / "keys.json").read_text())


def test_a_token_tells_the_verdict_and_never_outlives_it(site, cli, record, keys):
    assert "d" not in keys["keys"][0]
    brief = record("brief", valid_for=100)
    record("Émetteur")
    claims = read(cli("token", "brief", "--nonce", NONCE, "--json").json["token"], keys)
    assert claims["submods"]["brief"]["ear_status"] == claims["ear_status"] == "affirming"
    assert (claims["exp"], claims["eat_nonce"]) == (int(brief.expires_at), "-_8AESIzRFVm")
    for state, verdict in (
        ({}, "affirming"),
        ({"expires_at": 5}, "none"),
        ({"quarantine": "infected"}, "contraindicated"),
    ):
        forge(site.verifier.home, "Émetteur", tried_at=1, **state)
        claims = read(cli("token", "Émetteur").stdout.removesuffix("\n"), keys)
        told = claims["submods"]["Émetteur"]
        assert (told["ear_status"], claims["exp"] - claims["iat"]) == (verdict, 300)
        assert ("rests_on" in told["ear_verifier_claims"]) == (verdict == "affirming")
    for wrong in ("nobody",), ("brief", "--nonce", "00"), ("brief", "--nonce", "z" * 16):
        assert cli("token", *wrong).status == 2


def test_deleting_the_key_replaces_it_and_a_damaged_one_signs_nothing(site, cli, record, keys):
    record("pump")
    for damage in b"", b"\xff" * 9, (site.home / "release.key").read_bytes():
        (site.home / "token.key").write_bytes(damage)
        assert cli("token", "pump", "--json").json["error"]["code"] == "damaged-key"
    (site.home / "token.key").unlink()
    with pytest.raises(jwt.InvalidSignatureError):
        jwt.decode(site.verifier.token("pump"), jwt.PyJWK(keys["keys"][0]), ["ES256"])


def test_a_relying_partys_token_opens_only_its_route(site, web, record, keys):
    record("pump")
    party = {"Authorization": f"Bearer {(site.home / 'party.token').read_text().strip()}"}

    def get(path, headers=party, **more):
        return web.client.get(path, params={"name": "pump", **more}, headers=headers)

    assert get("/.well-known/jwks.json", {"Authorization": ""}).json() == keys
    claims = read(get("/api/v1/token", nonce=NONCE).json()["token"], keys)
    assert (claims["ear_status"], claims["eat_nonce"]) == ("affirming", "-_8AESIzRFVm")
    assert get("/api/v1/token", nonce="1").status_code == 400
    others = web.client.get("/openapi.json").json()["paths"].keys() - {"/api/v1/token"}
    for path in "/", "/openapi.json", "/api/v1/token/", "/api/v1/token/%2e%2e/device", *others:
        assert get(path).status_code == 401


@pytest.mark.sweep
def test_veraison_accepts_each_verdict_and_no_altered_token(site, record, keys, tmp_path):
    project = shutil.copytree(Path(__file__).with_name("veraison"), tmp_path / "veraison")
    built = CHECKOUT / "build" / "veraison"
    tools.run("cargo", "build", "--quiet", "--target-dir", built, cwd=project, timeout=1800)

    def check(token):
        command = [built / "debug" / "check-ear", token, json.dumps(keys["keys"][0])]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    for verdict in "affirming", "warning", "none", "contraindicated":
        record(verdict, verdict)
        token = site.verifier.token(verdict, bytes.fromhex(NONCE))
        assert check(token).stdout.split() == [verdict, verdict, "-_8AESIzRFVm"]
    header, _, signature = token.split(".")
    better = site.verifier.token("affirming").split(".")[1]
    assert "InvalidSignature" in check(f"{header}.{better}.{signature}").stderr


@contextlib.contextmanager
def hook(*refusals):
    """A webhook that first answers with these statuses. Yields its URL and what it was sent."""
    heard, statuses = [], list(refusals)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            heard.append((self.path, self.headers["Authorization"], body))
            self.send_response_only(statuses.pop(0) if statuses else 204)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/SECRET?a=1", heard
        finally:
            server.shutdown()


def fall_silent(site, name):
    home = site.verifier.home
    ingest(home, [registered(site, name).seal(b"1")])
    Alerts(home.database).review(home.clock() + 100, silence=10)


def test_a_webhook_gets_each_alert_until_it_takes_it(site, cli, monkeypatch):
    monkeypatch.setenv("RASURA_WEBHOOK_TOKEN", "key")
    database = site.verifier.home.database
    fall_silent(site, 'a "b"')
    with hook(500, 307) as (url, heard):
        webhook = Webhook(database, url)
        for status in "500", "307":
            with pytest.raises(UnreachableError, match=rf":\d+: it answered {status}"):
                webhook.step(lambda: False)
        assert [webhook.step(lambda: False) for _ in range(2)] == [1, 0]
        fall_silent(site, "c")
        with subprocess.Popen(site.command_line("forward", url), stdout=subprocess.PIPE) as later:
            try:
                until(lambda: len(heard) == 4)
            finally:
                later.terminate()
            assert b"SECRET" not in later.stdout.read()
    first, second = cli("alerts", "--json").json["alerts"]
    assert heard == [
        ("/SECRET?a=1", "Bearer key", {"schema": 1, "alerts": [each]})
        for each in (first, first, first, second)
    ]
    with database.reading() as connection:
        assert "SECRET" not in str(connection.execute(settings.select()).all())


@pytest.mark.parametrize(
    "url", ["http://hook.invalid/", "https://", "https://a:b@127.0.0.1/", "https://127.0.0.1:x/"]
)
def test_a_webhook_that_is_unsafe_or_malformed_is_refused(cli, url):
    assert cli("forward", url).status == 2
