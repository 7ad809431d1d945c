"""`rasura bridge`, between emulated devices that run the real firmware and a real Mosquitto."""

import contextlib
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import paho.mqtt.client as paho
import pytest

from rasura.fleet.bridge import Bridge
from rasura.fleet.gateway import Gateway, Settings
from rasura.protocol.messages import Kind
from rasura.transport import Port
from rasura.transport.broker import Broker
from rasura.transport.courier import Call, MqttCourier
from tests.support import mqtt
from tests.support.gateway import stored, until
from tests.support.mqtt import provers
from tests.support.serve import served
from tests.support.service import Service


@contextlib.contextmanager
def bridging(site, broker, *urls):
    events = []
    ports = [Port(url) for url in urls]
    with (
        Bridge(site.home, Broker.parse(broker.url), ports, lambda *e: events.append(e)) as bridge,
        ThreadPoolExecutor(1) as pool,
    ):
        serving = pool.submit(bridge.serve_forever)
        try:
            yield lambda kind: [facts for each, facts in events if each == kind]
        finally:
            bridge.stop()
            serving.result()


def test_a_bridge_with_no_home_outlives_its_broker_and_its_port(site, board, broker, tmp_path):
    site.running("dev", board)
    site.verifier.move("dev", Port(broker.url))
    link, nowhere = tmp_path / "adapter", tmp_path / "no-home"
    arguments = "bridge", "--mqtt", broker.url, link

    settings = Settings((), udp=None, mqtt=Broker.parse(broker.url), attest_every=0)
    with (
        contextlib.closing(Service(site, *arguments, home=nowhere)) as bridge,
        Gateway(site.home, settings).running(),
    ):
        until(lambda: any("No such file" in each["state"] for each in bridge.events("port")))
        for _ in range(2):
            with served(site, "dev", "--pty") as path:
                link.symlink_to(path)
                heard = len(list(stored(site)))
                until(lambda heard=heard: len(list(stored(site))) > heard + 1)  # so acknowledged
                until(lambda: not site.verifier.attest("dev").unanswered)
                link.unlink()
            broker.kill()
            broker.start()
        assert bridge.end(signal.SIGTERM) == 0
    device_id = site.verifier.home.devices.get("dev").credentials.device_id
    assert [each["device_id"] for each in bridge.events("device")] == [device_id.hex()]
    assert site.verifier.status("dev")[0].verdict == "affirming"
    assert not nowhere.exists()


def test_another_client_that_follows_the_manual_is_answered(site, tiny, broker):
    site.running("dev", tiny)
    name = site.verifier.home.devices.get("dev").credentials.device_id.hex()
    client, answers = paho.Client(paho.CallbackAPIVersion.VERSION2, protocol=paho.MQTTv5), {}
    client.on_message = lambda _, __, got: answers.update({got.payload[:8]: got.payload[8:]})
    client.connect("127.0.0.1", broker.port)
    client.subscribe(f"rasura/v1/answer/{name}/me")
    asked = {
        b"hello...": Kind.HELLO.tag,
        b"link key": bytes([65, 1]),
        b"enrol...": Kind.ENROL.tag,
        b"short": b"",
    }

    def ask():
        for ticket, request in asked.items():
            client.publish(f"rasura/v1/ask/{name}/me", ticket + request)
        for _ in range(4):
            client.loop(0.1)
        return len(answers) == 3

    with bridging(site, broker, "emu:dev"):
        until(ask)
    client.disconnect()
    assert answers[b"hello..."][:3] == b"\0" + Kind.HELLO.reply_tag
    assert answers[b"link key"] == answers[b"enrol..."] == b"\2"


def test_a_blank_device_is_not_offered_and_a_port_is_lent(site, cli, tiny, broker):
    site.running("dev", tiny)
    site.blank("blank", tiny, seed=2)
    with bridging(site, broker, "emu:dev", "emu:blank") as events:
        until(lambda: events("problem") and events("device"))
        assert cli("install", "dev", "--release", "1.0").status == 0
        assert cli("attest", "dev", "--port", broker.url).status == 0
    assert [each["reason"] for each in events("problem")] == [
        "emu:blank: its device is not enrolled"
    ]
    assert [each["port"] for each in events("device")] == ["emu:dev"]


def test_a_second_port_cannot_take_the_id_of_a_device_that_answers(site, tiny, broker):
    site.running("dev", tiny)
    shutil.copytree(site.rack.directory("dev"), site.rack.directory("dev").with_name("twin"))
    with bridging(site, broker, "emu:dev", "emu:twin") as events:
        assert "claims the id" in until(lambda: events("problem"))[0]["reason"]
    assert len(events("device")) == 1


@pytest.mark.parametrize(
    ("ports", "words"),
    [
        (["none", "none"], "twice"),
        (["mqtt://127.0.0.1:1"], "--mqtt"),
        (["spy://x"], "not a port"),
        ([f"emu:{n}" for n in range(129)], "1 to 128"),
    ],
)
def test_bad_ports_are_refused_at_once(cli, broker, ports, words):
    outcome = cli("bridge", "--mqtt", broker.url, *ports)
    assert (outcome.status, words in outcome.stderr) == (2, True)


def test_no_connection_publishes_faster_than_the_cap(site, cli, tiny, broker, monkeypatch):
    devices, heard = provers(site, tiny, broker.url, 24), {}
    calls = [Call(each.credentials.device_id, b"echo", 0) for each in devices.values()] * 5
    for device in devices.values():
        device.answer = lambda request: request
    with mqtt.Bridge(broker.url, devices) as bridge:
        ask = bridge._serve
        bridge._serve = lambda it: heard.setdefault(it.asker, []).append(it.ticket) or ask(it)
        monkeypatch.setenv("RASURA_MQTT_CONNECTIONS", "3")
        monkeypatch.setenv("RASURA_MQTT_RATE", "40")
        with contextlib.closing(MqttCourier(Broker.parse(broker.url))) as courier:
            began = time.monotonic()
            assert courier.exchange(calls) == [b"echo"] * len(calls)
            took = time.monotonic() - began
    assert len(heard) > 1
    assert took >= (max(map(len, heard.values())) - 1) / 40 >= 0.95
    monkeypatch.setenv("RASURA_MQTT_RATE", "fast")
    assert (
        "RASURA_MQTT_RATE is a whole number" in cli("bridge", "--mqtt", broker.url, "none").stderr
    )
