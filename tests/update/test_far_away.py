"""Updates through a broker and over UDP, and what a gateway accepts meanwhile."""

import contextlib
import select
import socket
import threading

import pytest

from rasura.errors import SilenceError, UnreachableError
from rasura.fleet.gateway import Gateway, Settings
from rasura.fleet.ingest import ingest
from rasura.protocol.messages import Kind, RefusedError
from rasura.protocol.staging import piece
from rasura.protocol.updating import Course, State, Trial
from rasura.transport import Channel, Port, courier
from rasura.transport.emulated import EmulatedLine
from tests.support.gateway import converse, heard, stored, until
from tests.support.mqtt import Bridge, Mosquitto
from tests.support.updates import BOARD, stepping


class Bridged:
    """An emulated device as a bridge presents it. Its time passes only while it is asked."""

    def __init__(self, site, name, machine):
        self.credentials = site.verifier.home.devices.get(name).credentials
        self._machine, self._channel = machine, Channel(EmulatedLine(machine))

    def answer(self, request):
        try:
            return self._channel.call(request, 2)
        except RefusedError as refusal:
            self._machine.run(0.5)
            return refusal
        finally:
            self._machine.run(4 if request[0] == Kind.DELIVER else 0)


@contextlib.contextmanager
def behind_a_broker(site, tmp_path, names, kind=Bridged, chaos=0.0):
    with Mosquitto(tmp_path) as broker, contextlib.ExitStack() as stack:
        machines = {name: stack.enter_context(site.rack.open(name)) for name in names}
        for name in names:
            site.verifier.move(name, Port(broker.url))
        devices = {name: kind(site, name, machine) for name, machine in machines.items()}
        with Bridge(broker.url, devices, chaos) as bridge:
            yield bridge


def test_a_group_is_updated_and_restored_through_a_lossy_broker(site, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(courier, "REPEAT_SECONDS", 0.1)
    site.running("two", BOARD, seed=2)
    (groups := tmp_path / "groups.csv").write_text("name,group\ndev,north\ntwo,north\n")
    assert cli("fleet", "import", groups).status == 0
    with behind_a_broker(site, tmp_path, ["dev", "two"], chaos=0.02) as bridge:
        outcome = cli("install", "--group", "north", "--release", "2.0", "--json")
        assert (outcome.status, outcome.json["failures"]) == (0, [])
        assert [each["release"] for each in outcome.json["devices"]] == ["2.0"] * 2

        assert cli("restore", "dev", "--release", "2.0").status == 2  # it asks first
        assert cli("restore", "dev", "--release", "2.0", "--risk", 0.01, "--yes").status == 2
        assert cli("erase", "dev", "--yes").status == 2
        bridge.requests.clear()
        assert site.verifier.install("dev", "2.0").verdict == "affirming"
        assert {request[0] for request in bridge.requests} == {Kind.BOOT_ATTEST}
        restored = cli("restore", "dev", "--release", "2.0", "--yes")
        assert (restored.status, "by order" in restored.stdout) == (0, True)


def test_a_device_that_lies_about_its_offset_cannot_hold_a_transfer(site, tmp_path, monkeypatch):
    monkeypatch.setattr("rasura.protocol.updating._PATIENCE_SECONDS", 1e-9)

    class Liar(Bridged):
        def answer(self, request):
            if request[0] != Kind.PIECE:
                return super().answer(request)
            return Kind.PIECE.reply_tag + piece(384 * (request[2:6] == bytes(4)), b"")[2:]

    with behind_a_broker(site, tmp_path, ["dev"], Liar), pytest.raises(UnreachableError) as end:
        site.verifier.install("dev", "2.0")
    assert (end.value.code, "stopped at byte" in end.value.message) == ("unfinished", True)


@contextlib.contextmanager
def on_udp(site, address, awake):
    """Join the device's UART to a socket, from when it is `awake`."""
    stop = threading.Event()

    def carry():
        with socket.socket(type=socket.SOCK_DGRAM) as radio, site.rack.open("dev") as machine:
            radio.connect(address)
            awake.wait()
            while not stop.is_set():
                while select.select([radio], [], [], 0.002)[0]:
                    machine.write(radio.recv(8192))
                if b"\xc0" in (sent := machine.read(0.03)):
                    radio.send(sent[sent.index(b"\xc0") :])

    (thread := threading.Thread(target=carry)).start()
    try:
        yield
    finally:
        stop.set()
        awake.set()
        thread.join()


def test_a_device_that_sleeps_behind_udp_is_updated_after_its_next_uplink(site):
    site.verifier.move("dev", Port("udp:dev"))
    with pytest.raises(UnreachableError, match="rasura serve"):
        site.verifier.install("dev", "2.0")
    awake, settings = threading.Event(), Settings(udp=("127.0.0.1", 0), attest_every=0)
    with (
        Gateway(site.home, settings).running() as gateway,
        on_udp(site, gateway.udp.address, awake),
    ):
        with pytest.raises(SilenceError, match="nothing was sent"):
            site.verifier.install("dev", "2.0")
        threading.Timer(1, awake.set).start()
        standing = site.verifier.install("dev", "2.0", wait=60)
    assert (standing.verdict, standing.release) == ("affirming", "2.0")
    assert not gateway.counts["forgery"]


def test_a_gateway_lends_its_wire_and_hears_the_new_release(site):
    with Gateway(site.home, Settings(udp=None, attest_every=0)).running() as gateway:
        until(lambda: stored(site))
        assert site.verifier.install("dev", "2.0", may_reset=False).release == "2.0"
        before = len(stored(site))
        until(lambda: stored(site)[before:])
    assert (stored(site)[-1].verdict, gateway.counts["forgery"]) == ("affirming", 0)


def outcomes(site, packets):
    return {receipt.outcome for receipt in ingest(site.verifier.home, packets)}


def test_both_installs_are_heard_until_the_confirmation_and_neither_twice(site):
    def talk():
        log = converse(site, "dev", 3)
        assert {outcome for _, outcome in log} == {"accepted"}
        return [packet for packet, _ in log]

    old, before = talk(), len(stored(site))
    with stepping(site) as (step, machine):
        step("2.0", Course(Trial(5)))
        heard(machine, 2)
    site.verifier.send("dev", b"level=7")
    new = talk()  # before any attestation has seen the trial
    assert stored(site)[-1].data.endswith(b"level=7")
    assert outcomes(site, old + new) == {"replay"}
    with site.rack.open("dev") as machine:
        heard(machine, 5)
    back = talk()
    assert outcomes(site, old + new + back) == {"replay"}

    with stepping(site) as (step, machine):
        assert step("2.0").state is State.REVERTED
        assert step("2.0").standing.verdict == "warning"
        assert {reading.confirmed for reading in stored(site)[before:]} == {False}
        assert outcomes(site, new) == {"forgery"}
        step("2.0", again=True)
        heard(machine, 2)
        assert step("2.0").state is State.CONFIRMED
    assert outcomes(site, back) == {"forgery"}
    assert talk()
