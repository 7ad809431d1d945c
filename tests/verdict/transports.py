"""Every way in which an attestation reaches an emulated device. Each gives what it printed."""

import contextlib
import select
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from rasura.fleet.gateway import Gateway, Settings
from rasura.fleet.rounds import BrokerRounds
from rasura.protocol.frames import ANSWER, Frame, Operation
from rasura.protocol.messages import RefusedError
from rasura.store.schedule import Schedule
from rasura.transport import Port, courier
from rasura.transport.courier import Couriers
from rasura.verifier.batch import Attester
from tests.support.attack_wire import channel_to
from tests.support.gateway import until
from tests.support.mqtt import Bridge
from tests.support.records import forge

DAY = 24 * 3600
TRANSPORTS = ("emulator", "socket", "gateway", "udp", "broker", "rounds")


class Transports:
    """`who` is the emulator that is really at the other end, or None if nothing is."""

    def __init__(self, site, cli, clock, broker, seal):
        self._site, self._cli, self._clock, self._broker = site, cli, clock, broker
        self._home, self._seal = site.verifier.home, seal

    def emulator(self, name, who):
        return self._attest(name, f"emu:{who or 'unplugged'}")

    def socket(self, name, who):
        with (
            socket.create_server(("127.0.0.1", 0)) as server,
            self._carrying(who, lambda: server.accept()[0]),
        ):
            return self._attest(name, f"socket://127.0.0.1:{server.getsockname()[1]}")

    def broker(self, name, who):
        with self._bridge(name, who):
            return self._attest(name, self._broker.url)

    def gateway(self, name, who):
        """On its schedule, over a port that it holds."""
        with self._due_at(name, f"emu:{who or 'unplugged'}"):
            return self._scheduled(name, Settings([name], udp=None, silence=0), lambda _: None)

    def udp(self, name, who):
        """On its schedule, at the address of the device's last reading."""

        def call(gateway):
            radio = socket.socket(type=socket.SOCK_DGRAM)
            radio.connect(gateway.udp.address)
            radio.send(Frame(Operation.PACKET | ANSWER, 0, body=self._seal(name)).encode())
            until(lambda: gateway.counts["accepted"])
            stack.enter_context(self._carrying(who, lambda: radio))

        with self._due_at(name, "none"), contextlib.ExitStack() as stack:
            return self._scheduled(name, Settings((), udp=("127.0.0.1", 0), silence=0), call)

    def rounds(self, name, who):
        """As a worker's job does, and `serve --mqtt`."""
        told = {}
        rounds = BrokerRounds(Schedule(self._home), Attester(self._home, DAY), told.__setitem__)
        with (
            self._due_at(name, self._broker.url),
            self._bridge(name, who),
            contextlib.closing(rounds),
        ):
            rounds.attest(self._broker.url, [name])
        (verdict,) = told["batch"]["verdicts"]
        assert told.get("attested", {"verdict": verdict})["verdict"] == verdict
        return verdict

    def delayed(self, name, meanwhile):
        """A batch through the broker, which has its answers and waits for a silent device."""
        test, waiting = self, [meanwhile]

        class Slow:
            def require(self):
                pass

            def exchange(self, calls):
                with test._bridge(name, name), contextlib.closing(Couriers()) as couriers:
                    answers = couriers.to(test._broker.url).exchange(calls)
                while waiting:
                    waiting.pop()()
                return answers

        return (
            Attester(self._home, DAY).attest([self._home.devices.get(name)], Slow())[name].verdict
        )

    def _attest(self, name, port):
        outcome = self._cli("attest", name, "--port", port, "--json")
        (shown,) = outcome.json["devices"]
        unproved = shown["verdict"] == "none" or shown["unanswered"]
        assert outcome.status == (1 if shown["verdict"] == "contraindicated" else 4 * unproved)
        return shown["verdict"]

    def _scheduled(self, name, settings, prepare):
        told = []

        def report(event, facts):
            if event == "attested":
                told.append(facts)

        options = {"database_url": self._site.database_url, **self._clock.options}
        with Gateway(self._site.home, settings, report, **options).running() as gateway:
            prepare(gateway)
            until(lambda: told)
        assert [each["name"] for each in told] == [name]
        return told[0]["verdict"]

    @contextlib.contextmanager
    def _due_at(self, name, url):
        self._site.verifier.move(name, Port(url))
        forge(self._home, name, tried_at=None)
        yield
        self._site.verifier.move(name, Port(f"emu:{name}"))

    @contextlib.contextmanager
    def _bridge(self, name, who):
        site = self._site

        class Wired:
            credentials = self._home.devices.get(name).credentials

            def answer(self, request):
                with channel_to(site, who, in_rom=False) as (channel, _):
                    try:
                        channel.knock()
                        return channel.call(request, 5)
                    except RefusedError as refusal:
                        return refusal

        with (
            mock.patch.object(courier, "PATIENCE_SECONDS", 60 if who else -60),
            Bridge(self._broker.url, {name: Wired()} if who else {}),
        ):
            yield

    @contextlib.contextmanager
    def _carrying(self, who, connect):
        """Join a socket to an emulated device's UART."""
        stop = threading.Event()

        def carry():
            with connect() as end, contextlib.ExitStack() as stack:
                machine = who and stack.enter_context(self._site.rack.open(who))
                stack.enter_context(contextlib.suppress(ConnectionError))
                while machine and not stop.is_set():
                    if select.select([end], [], [], 0.002)[0]:
                        machine.write(end.recv(8192))
                    sent = b""
                    while more := machine.read(0.05):
                        sent += more
                    if sent:
                        end.sendall(sent)

        with ThreadPoolExecutor(1) as pool:
            carried = pool.submit(carry)
            try:
                yield
            finally:
                stop.set()
            carried.result()
