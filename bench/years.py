"""Memory is the highest peak of `status`, `alerts`, `readings`, `attest --all` and an unencrypted
backup, on SQLite. History is the database's growth over 30 simulated days of hourly attestations.

The homes have 10,000 and 100,000 devices, each with one reading and one open alert. The backup has
no passphrase, since scrypt takes 256 MiB by design. `attest --all` sends each device its order
through Mosquitto, and stores its refusal: a prover for each would take gigabytes. History is that
of 32 C provers, after their first attestation. A file grows by whole pages, so it is the larger of
the file's growth and that of the bytes in use within its pages.
"""

import contextlib
import os
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from operator import sub, truediv
from pathlib import Path

from sqlalchemy import update

from bench.ingest import populate
from bench.prover import Prover, enter
from rasura.board import load_board
from rasura.fleet.ingest import ingest
from rasura.protocol.identity import Options
from rasura.protocol.messages import Status
from rasura.store.alerts import Alerts
from rasura.store.schema import devices
from rasura.transport.broker import Broker
from rasura.transport.courier import TICKET_BYTES, Answer, Call
from rasura.transport.mqtt import Session
from rasura.verifier import Verifier
from rasura.verifier.batch import Attester
from tests.support.mqtt import Mosquitto

TITLE = "A fleet over the years"
NAMES = {
    "fleet.memory_100k_mib": "MiB with 100,000 devices",
    "fleet.memory_100k_over_10k": "times the peak with 10,000, at worst",
    "fleet.history_bytes_per_device_day": "bytes of history a day, for an unchanged device",
}

_COMMANDS = (
    *("status", "status --json", "alerts", "alerts --json", "readings --after 0 --json"),
    *("key backup backup --unencrypted", "attest --all --json"),
)
_PEAK = """
import re, sys
from rasura.cli import run
status = run(sys.argv[1:])
print(status, re.findall(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[0], file=sys.stderr)
"""
_PROVERS, _DAYS = 32, 30


@contextlib.contextmanager
def _refusing(broker: Broker) -> Iterator[None]:
    """Answer every request at a broker as a device on other silicon would."""

    def hear(topic: str, payload: bytes) -> None:
        reply = payload[:TICKET_BYTES] + bytes([Status.NO_KEY])
        session.publish(0, broker.topic("answer", *topic.split("/")[-2:]), reply)

    asks = broker.topic("ask", "+", "+")
    with contextlib.closing(session := Session(broker, {0: asks}.get, hear)):
        session.require()
        yield


def _peaks(folder: Path, size: int) -> list[float]:
    with Verifier.init(folder) as verifier:
        home = verifier.home
        nodes = populate(home, size)
        for first in range(0, size, 10_000):
            ingest(home, [node.seal(b"level=1") for node in nodes[first : first + 10_000]])
        Alerts(home.database).review(home.clock() + 1000, silence=900)
        mosquitto = Mosquitto(folder)
        with home.database.writing() as connection:
            connection.execute(update(devices).values(port={"url": mosquitto.url}))
    with mosquitto, _refusing(Broker.parse(mosquitto.url)):
        return [_peak(folder, words) for words in _COMMANDS]


def _peak(folder: Path, words: str) -> float:
    command = [sys.executable, "-c", _PEAK, *words.split(), "--home", "."]
    done = subprocess.run(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True
    )
    status, kib = map(int, done.stderr.split()[-2:])
    assert status == words.startswith("attest"), done.stderr
    return kib / 1024


class _Direct:
    def __init__(self, provers: Sequence[Prover]) -> None:
        self._provers = {each.credentials.device_id: each for each in provers}

    def require(self) -> None:
        pass

    def exchange(self, calls: Sequence[Call]) -> list[Answer]:
        return [self._provers[call.device_id].answer(call.request) for call in calls]


def _history(folder: Path) -> float:
    board = load_board("virt-m4")
    with Verifier.init(folder) as verifier:
        (image := folder / "image.bin").write_bytes(slot := os.urandom(board.slot.length))
        release = verifier.add_release("1.0", image, board, vectors=False)
        provers = {f"d{n}": Prover(verifier.home, slot, n, Options()) for n in range(_PROVERS)}
        enter(verifier.home, board, release, "none", provers)
        now, courier = verifier.home.clock(), _Direct(list(provers.values()))

    def sizes_after(hours: int) -> tuple[int, int]:
        nonlocal now
        with Verifier(folder, clock=lambda: now) as verifier:
            attester = Attester(verifier.home, 86400, busy=True)
            for _ in range(hours):
                now += 3600
                found = attester.attest(verifier.home.devices.all(), courier)
                assert {each.verdict.value for each in found.values()} == {"affirming"}
        with contextlib.closing(sqlite3.connect(folder / "rasura.db")) as database:
            (used,) = database.execute("SELECT sum(pgsize - unused) FROM dbstat").fetchone()
        return sum(each.stat().st_size for each in folder.glob("rasura.db*")), used

    first = sizes_after(1)
    growth: int = max(map(sub, sizes_after(24 * _DAYS), first))
    return growth / _PROVERS / _DAYS


def measure() -> dict[str, float]:
    with contextlib.ExitStack() as resources:
        folder = Path(resources.enter_context(tempfile.TemporaryDirectory()))
        small, large = (_peaks(folder / str(size), size) for size in (10_000, 100_000))
        history = _history(folder / "history")
    return {
        "fleet.memory_100k_mib": round(max(large)),
        "fleet.memory_100k_over_10k": round(max(map(truediv, large, small)), 2),
        "fleet.history_bytes_per_device_day": round(history, 2),
    }
