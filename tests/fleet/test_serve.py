"""A whole gateway, with real ports and sockets on loopback."""

import contextlib
import json
import os
import random
import select
import signal
import socket
import subprocess
import threading

import pytest

from bench.node import Node
from rasura.fleet.gateway import Gateway, Settings
from rasura.fleet.udp import LOOPBACK
from rasura.fleet.wire import MAX_PORTS
from rasura.protocol.frames import ANSWER, Decoder, Frame, Operation
from rasura.transport import Port
from tests.support.gateway import registered, stored, until
from tests.support.serve import pty_pair, served
from tests.support.site import on_both_engines


@contextlib.contextmanager
def gateway_process(site, *options):
    """Yield `rasura serve`, and its UDP address."""
    command = site.command_line("serve", "--json", "--udp", 0, *options)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            host, port = json.loads(process.stdout.readline())["udp"].split(":")
            yield process, (host, int(port))
        finally:
            process.kill()


def running(site, report=lambda *event: None, **settings):
    return Gateway(site.home, Settings(**{"udp": (LOOPBACK, 0), **settings}), report).running()


def datagrams(radio, patience):
    while select.select([radio], [], [], patience)[0]:
        yield radio.recv(4096)


@pytest.fixture
def radio():
    with socket.socket(type=socket.SOCK_DGRAM) as radio:
        yield radio


@on_both_engines
def test_a_killed_gateway_has_lost_nothing_that_it_acknowledged(site, radio):
    node, chance, sent, acknowledged = registered(site), random.Random(1), [], set()
    for _ in range(2):
        with gateway_process(site) as (process, address):
            for packet in sent[-40:]:  # replays, and whatever the last gateway had yet to store
                radio.sendto(packet, address)
            goal = len(acknowledged) + chance.randrange(50, 150)
            while len(acknowledged) < goal:
                sent += [node.seal(b"%d" % (len(sent) + n)) for n in range(1, 9)]
                for packet in sent[-8:]:
                    radio.sendto(packet, address)
                acknowledged.update(node.acknowledged(next(datagrams(radio, 30))))
            process.send_signal(signal.SIGKILL)
        for reply in datagrams(radio, 0):
            acknowledged.update(node.acknowledged(reply))
        kept = [int(reading.data) for reading in stored(site)]
        assert acknowledged <= set(kept)
        assert len(kept) == len(set(kept))


def test_commands_borrow_a_port_from_a_gateway_that_then_stops_cleanly(site, board, cli):
    site.running("dev", board)
    with gateway_process(site) as (process, address):
        assert address[0] == "127.0.0.1"
        assert cli("send", "dev", "level=4", "--wait", 60).status == 0
        assert cli("emu", "infect", "dev").status == 0
        assert cli("attest", "dev").status == 1
        until(lambda: stored(site)[-1].verdict == "contraindicated")
        assert cli("restore", "dev", "--release", "1.0").status == 0
        lines = cli("readings", "--follow", "--json", "--last", 0, "--count", 1).stdout.splitlines()
        assert [json.loads(line)["trusted"] for line in lines] == [True]
        process.terminate()
        assert json.loads(process.stdout.readlines()[-1])["event"] == "stopped"
        assert process.wait() == 0


def test_a_device_on_a_serial_port_is_attested_on_schedule(site, board):
    site.running("dev", board)
    verdicts = []
    with served(site, "dev", "--pty") as port:
        site.verifier.move("dev", Port(port))
        with running(site, lambda _, facts: verdicts.append(facts.get("verdict")), attest_every=3):
            until(lambda: "affirming" in verdicts and stored(site))
            site.rack.infect("dev")
            until(lambda: "contraindicated" in verdicts)
            assert site.verifier.attest("dev", may_reset=False).quarantined


def test_a_device_behind_a_udp_bridge_is_heard_and_attested(site, board, radio):
    site.running("dev", board)
    stop, events = threading.Event(), []

    def bridge(address):
        with site.rack.open("dev") as machine:
            while not stop.is_set():
                machine.write(b"".join(datagrams(radio, 0.01)))
                if b"\xc0" in (sent := machine.read(0.2)):
                    radio.sendto(sent[sent.index(b"\xc0") :], address)

    with running(site, lambda *event: events.append(event), devices=(), attest_every=1) as gateway:
        thread = threading.Thread(target=bridge, args=[gateway.udp.address])
        thread.start()
        try:
            attested = until(lambda: [facts for kind, facts in events if kind == "attested"])
        finally:
            stop.set()
            thread.join()
    assert attested[0]["verdict"] == "affirming"
    assert stored(site)


def test_junk_is_not_answered_and_starves_no_device(site, radio):
    node, chance, events = registered(site), random.Random(1), []
    with (
        running(site, lambda _, facts: events.append(facts.get("kind")), silence=1) as gateway,
        socket.socket(type=socket.SOCK_DGRAM) as stranger,
    ):
        for number in range(1, 11):
            for _ in range(300):
                forged = Node(bytes(16), chance.choice([node.address, chance.randrange(2**20)]))
                junk = [
                    forged.seal(b"x"),
                    chance.randbytes(200),
                    b"\xc0" + chance.randbytes(99),
                    b"",
                ]
                stranger.sendto(chance.choice(junk), gateway.udp.address)
            packet = node.seal(b"real")
            for _ in range(20):
                radio.sendto(packet, gateway.udp.address)
                if number in node.acknowledged(next(datagrams(radio, 0.5), b"")):
                    break
        until(lambda: {"forgery", "silence"} <= set(events))
        assert not list(datagrams(stranger, 0))
    assert [reading.data for reading in stored(site)] == [b"real"] * 10


def test_a_port_that_will_not_open_is_reported_and_holds_up_nothing(site, radio, tmp_path):
    node, states = registered(site), []
    ports = [Port(str(tmp_path / "unplugged"))]
    with running(site, lambda _, facts: states.append(facts["state"]), ports=ports) as gateway:
        radio.sendto(node.seal(b""), gateway.udp.address)
        assert node.acknowledged(next(datagrams(radio, 30))) == [1]
        assert until(lambda: states)[0].startswith("failed")


def serve_under(limit, site, paths):
    ports = [word for path in paths for word in ("--port", path)]
    command = site.command_line("serve", "--json", "--udp", "off", "--http", "off", *ports)
    return ["sh", "-c", f'ulimit {limit} && exec "$@"', "sh", *command]


@pytest.mark.sweep
def test_every_port_of_a_full_gateway_is_answered_under_the_usual_limit_on_files(site):
    with contextlib.ExitStack() as stack:
        ends, paths = zip(*(stack.enter_context(pty_pair()) for _ in range(MAX_PORTS)), strict=True)
        node, command = registered(site), serve_under("-Sn 1024", site, paths)
        process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        stack.callback(process.kill)
        states = (e["state"] for e in map(json.loads, process.stdout) if e.get("event") == "port")
        assert [next(states, None) for _ in paths] == ["open"] * MAX_PORTS
        for end in ends:
            os.write(end, Frame(Operation.PACKET | ANSWER, 0, body=node.seal(b"1")).encode())
            assert select.select([end], [], [], 30)[0]
            (reply,) = Decoder().feed(os.read(end, 4096))
            assert node.acknowledged(reply.body)
    assert len(stored(site)) == MAX_PORTS


def test_ports_that_the_system_has_no_files_for_are_refused_at_once(site, tmp_path):
    command = serve_under("-n 1024", site, [tmp_path / f"tty{n}" for n in range(200)])
    done = subprocess.run(command, capture_output=True, timeout=60)
    assert (done.returncode, b"200 ports need 2056 open files" in done.stdout) == (2, True)
