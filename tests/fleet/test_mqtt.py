"""Readings and attestation through a real Mosquitto."""

import datetime
import ipaddress
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from rasura.errors import InputError, UsageError
from rasura.fleet.gateway import Gateway, Settings
from rasura.protocol import conversation
from rasura.transport import courier
from rasura.transport.broker import Broker
from tests.support.gateway import stored, until
from tests.support.mqtt import Bridge, Mosquitto, provers


def serving(site, broker, events, **settings):
    chosen = Settings(udp=None, mqtt=Broker.parse(broker.url), **settings)
    return Gateway(site.home, chosen, lambda *event: events.append(event))


def opened(events):
    return sum(facts.get("state") == "open" for _, facts in events)


def test_a_device_that_is_moved_to_a_broker_is_attested_there(site, cli, tiny, broker, monkeypatch):
    devices = provers(site, tiny, "none", 1)
    assert cli("device", "move", "d0000", "--port", broker.url).status == 0
    with Bridge(broker.url, devices) as bridge:
        assert cli("attest", "d0000", "--json").json["devices"][0]["verdict"] == "affirming"
        bridge.deaf = True
        monkeypatch.setattr(courier, "PATIENCE_SECONDS", 0.2)
        monkeypatch.setattr(conversation, "work_seconds", lambda *_, **__: 0)
        assert cli("attest", "d0000").status == 4
    assert "does not answer" in site.verifier.status()[0].reason
    broker.kill()
    assert cli("attest", "d0000").status == 4
    assert "refused" in site.verifier.status()[0].reason


@pytest.mark.parametrize(
    "command", ["erase", "restore --yes --release 1.0", "install --release 1.0"]
)
def test_what_needs_the_wire_is_refused_through_a_broker(site, cli, tiny, command):
    provers(site, tiny, "mqtt://127.0.0.1:1", 1)
    before = site.verifier.home.devices.all()
    outcome = cli(*command.split(), "d0000")
    assert outcome.status == 2
    assert "timed erasure" in " ".join(outcome.stderr.split())
    assert site.verifier.home.devices.all() == before


def test_a_lone_gateway_attests_despite_loss_repeats_and_reordering(
    site, tiny, broker, monkeypatch
):
    monkeypatch.setattr(courier, "REPEAT_SECONDS", 0.05)
    devices, events = provers(site, tiny, broker.url, 30), []
    with Bridge(broker.url, devices, chaos=0.25), serving(site, broker, events).running():
        report = until(lambda: [facts for kind, facts in events if kind == "batch"])
    assert report[0]["verdicts"] == {"affirming": 30}


def test_a_device_is_not_silent_while_its_bridge_works_through_earlier_calls(
    site, tiny, broker, monkeypatch
):
    monkeypatch.setattr(courier, "PATIENCE_SECONDS", 2)
    devices = provers(site, tiny, broker.url, 13)
    for device in devices.values():
        device.answer = lambda request: time.sleep(0.25) or request
    calls = [courier.Call(each.credentials.device_id, b"echo", 0) for each in devices.values()]
    with (
        Bridge(broker.url, devices) as bridge,
        closing(courier.MqttCourier(Broker.parse(broker.url))) as carrier,
        ThreadPoolExecutor(1) as pool,
    ):
        earlier = pool.submit(carrier.exchange, calls[:-1])
        until(lambda: bridge.requests)
        assert carrier.exchange(calls[-1:]) + earlier.result() == [b"echo"] * 13


def test_gateways_share_the_readings_and_store_each_once(site, tiny, broker):
    devices, events = provers(site, tiny, broker.url, 1), []
    node = devices["d0000"].node()
    waiting = {n: node.seal(b"%d" % n) for n in range(1, 25)}
    with (
        Bridge(broker.url, devices, chaos=0.25) as bridge,
        serving(site, broker, events, attest_every=0).running() as one,
        serving(site, broker, events, attest_every=0).running() as other,
    ):
        until(lambda: opened(events) == 2)
        bridge.uplink("stranger", b"not a packet")

        def repeat():
            while bridge.downlinks:
                for number in node.acknowledged(bridge.downlinks.pop()[1]):
                    waiting.pop(number, None)
            for packet in waiting.values():
                bridge.uplink("d0000", packet)
            return not waiting

        until(repeat)
    assert sorted(int(each.data) for each in stored(site)) == list(range(1, 25))
    assert one.counts.total() > 1 < other.counts.total()


def certificate(folder, name):
    """Write a self-signed certificate for loopback, with its key, to one file."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    day = datetime.timedelta(1)
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(names, critical=False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    (folder / name).write_bytes(signed.public_bytes(pem) + private)
    return str(folder / name)


def test_tls_and_credentials_are_checked_and_never_kept(site, cli, tiny, tmp_path, monkeypatch):
    own, foreign, secret = certificate(tmp_path, "a"), certificate(tmp_path, "b"), "s3cret-word"
    users = tmp_path / "users"
    subprocess.run(["mosquitto_passwd", "-c", "-b", users, "ops", secret], check=True)
    (tmp_path / "password").write_text(secret + "\n")
    files = [f"{setting} {own}" for setting in ("cafile", "certfile", "keyfile")]

    def log_in(**settings):
        good = {"USERNAME": "ops", "PASSWORD": secret, "CA_FILE": own, "CERT_FILE": own}
        for name, value in (good | settings).items():
            monkeypatch.setenv(f"RASURA_MQTT_{name}", str(value))

    def attest(**settings):
        log_in(**settings)
        outcome = cli("attest", "d0000", "--json")
        assert secret not in outcome.stdout + outcome.stderr
        return outcome.json["devices"][0]["reason"]

    with Mosquitto(tmp_path, *files, "require_certificate true", f"password_file {users}") as tls:
        devices = provers(site, tiny, url := f"mqtts://127.0.0.1:{tls.port}", 1)
        log_in()
        with Bridge(url, devices):
            assert attest() == "runs release 1.0"
            assert "certificate verify failed" in attest(CA_FILE=foreign)
            assert "Not authorized" in attest(PASSWORD=secret + "x")
            assert attest(PASSWORD="", PASSWORD_FILE=tmp_path / "password") == "runs release 1.0"
    assert not any(secret.encode() in each.read_bytes() for each in site.home.glob("rasura.db*"))


@pytest.mark.parametrize(
    "url",
    ["mqtt://ops:s3cret@h", "mqtt://h?p=s3cret", "MQTT://h", "mqtt://h:0", "mqtt://h/#", "mqtt:"],
)
def test_a_bad_url_is_refused_and_not_repeated(site, cli, tiny, url):
    provers(site, tiny, "none", 1)
    for outcome in (cli("device", "move", "d0000", "--port", url), cli("serve", "--mqtt", url)):
        assert outcome.status == 2
        assert "s3cret" not in outcome.stdout + outcome.stderr
    assert site.verifier.port("d0000").url == "none"


def test_a_password_is_not_for_a_plain_connection_to_another_machine(monkeypatch):
    monkeypatch.setenv("RASURA_MQTT_USERNAME", "ops")
    monkeypatch.setenv("RASURA_MQTT_PASSWORD", "s3cret")
    with pytest.raises(UsageError, match="unencrypted"):
        Broker.parse("mqtt://broker.invalid").login()  # reads settings; connects to nothing
    assert Broker.parse("mqtt://[::1]/a/b").login()["password"] == "s3cret"


@pytest.mark.parametrize("setting", ["PASSWORD_FILE", "CA_FILE", "CERT_FILE"])
@pytest.mark.parametrize("content", [None, b"\xff\xfe"])
def test_an_unreadable_secret_file_is_bad_input(monkeypatch, tmp_path, setting, content):
    if content:
        (tmp_path / "file").write_bytes(content)
    monkeypatch.setenv(f"RASURA_MQTT_{setting}", str(tmp_path / "file"))
    with pytest.raises(InputError):
        Broker.parse("mqtts://127.0.0.1").login()


def test_a_missing_client_names_the_extra(site, cli, tiny, monkeypatch):
    provers(site, tiny, "mqtt://127.0.0.1:1", 1)
    monkeypatch.delitem(sys.modules, "rasura.transport.mqtt", raising=False)
    monkeypatch.setitem(sys.modules, "aiomqtt", None)
    outcome = cli("attest", "d0000")
    assert (outcome.status, "[fleet]" in outcome.stderr) == (5, True)
