"""A real Mosquitto on loopback, and a bridge to it for devices that run the C prover."""

import random
import shutil
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

from bench.prover import Prover, enter
from rasura.fleet.junction import Junction
from rasura.protocol.identity import Checks, Options
from rasura.transport.broker import Broker
from tests.support.gateway import until
from tests.support.site import junk

#: For a device whose orders are signed by the stateful key.
SIGNED = Options(Checks.SIGNATURE)


class Mosquitto:
    def __init__(self, folder, *settings):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url, self._config = f"mqtt://127.0.0.1:{self.port}", folder / f"{self.port}.conf"
        lines = [f"listener {self.port} 127.0.0.1", "user root", "set_tcp_nodelay true"]
        self._config.write_text("\n".join([*lines, *(settings or ["allow_anonymous true"]), ""]))

    def start(self):
        program = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")
        assert program, "Mosquitto is not installed; see tools/packages.txt"
        self._server = subprocess.Popen([program, "-c", self._config], stderr=subprocess.DEVNULL)
        deadline = time.monotonic() + 60
        while True:
            try:
                return socket.create_connection(("127.0.0.1", self.port)).close()
            except ConnectionError:
                assert self._server.poll() is None, "Mosquitto stopped"
                assert time.monotonic() < deadline, "Mosquitto did not start"
                time.sleep(0.02)

    def kill(self):
        self._server.kill()
        self._server.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


def provers(site, board, port, count, options=None, first=0):
    """Enrol devices that run release 1.0, and return them by name."""
    home, slot = site.verifier.home, junk(board.slot.length)
    release = site.release("1.0", board, slot)
    numbers = range(first, first + count)
    made = {f"d{n:04}": Prover(home, slot, n, options or Options()) for n in numbers}
    enter(home, board, release, port, made)
    return made


def signing_index(request):
    """Return the generation and the two leaves of an attestation request's HSS signature."""
    signature = request[98:]
    one_level = (len(signature) - 4 - 56) // 2
    return request[18:22], signature[4:8], signature[4 + one_level + 56 :][:4]


class Bridge(Junction):
    """The broker's side of `rasura bridge`, with devices in memory in place of its ports.

    With chance `chaos` each, a message in either direction is lost, repeated or held back.
    """

    def __init__(self, url, devices, chaos=0.0):
        super().__init__(Broker.parse(url), lambda state: None, print)
        self._devices = {each.credentials.device_id.hex(): each for each in devices.values()}
        self._chaos, self._chance, self._held = chaos, random.Random(1), []
        self._turn, self._work = threading.Lock(), ThreadPoolExecutor(1)
        #: Every request and downlink seen, and a switch that makes the devices deaf.
        self.requests, self.downlinks, self.deaf = [], [], False
        for name, device in devices.items():
            for known_as in name, device.credentials.device_id.hex():
                self.attach(
                    known_as, SimpleNamespace(ask=self._ask, send=partial(self._send, name))
                )

    def _send(self, name, packet):
        self._carry(self.downlinks.append, (name, packet))

    def _ask(self, ask):
        self.requests.append(ask.request)
        if not self.deaf:
            self._carry(self._work.submit, self._serve, ask)

    def _serve(self, ask):
        if (reply := self._devices[ask.name].answer(ask.request)) is not None:
            self.answer(ask, reply)

    def _publish(self, *arguments):
        self._carry(super()._publish, *arguments)

    def _carry(self, action, *arguments):
        with self._turn:
            lost, repeated, held = (self._chance.random() < self._chaos for _ in range(3))
            copies = [(action, arguments)] * (0 if lost else 1 + repeated)
            now, self._held = ([], self._held + copies) if held else (copies + self._held, [])
        for each, given in now:
            each(*given)

    def __enter__(self):
        self.session.require()
        until(lambda: all(lane.asleep for lane in self.session._lanes))  # and so subscribed
        return self

    def __exit__(self, *_):
        self.close()
        self._work.shutdown(cancel_futures=True)
