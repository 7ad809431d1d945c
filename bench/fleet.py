"""1024 devices, run by the C prover, are attested with both checks among 100,000 in SQLite, with
every commit synced. Only the verifier's time counts. Its floor is one LM-OTS verification in
portable C. The verifier itself uses SHA instructions where the processor has them, and against a
floor that did too the ratio would be higher.

The provers are virt-m4 devices spread evenly through the table; the other rows have random keys and
are never asked. After a round to warm up, that home and one of 10,000 take turns at four rounds of
four batches of 256. The verifier's time covers reading and unsealing the records, authenticating
the orders, checking the answers and storing, and each attestation's share of a look for due
devices. Ratios are of means by the wall clock. Memory is the peak of the process that holds both
homes and all the provers.
"""

import contextlib
import multiprocessing
import os
import re
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bench.prover import Prover, Record, enter
from rasura.board import load_board
from rasura.native import load
from rasura.native.lms import LMOTS_TYPES, lmots_public
from rasura.protocol.identity import Credentials, Options
from rasura.protocol.record import Verdict
from rasura.store.schedule import BATCH_DEVICES, Schedule
from rasura.transport.courier import Answer, Call
from rasura.verifier import Verifier
from rasura.verifier.batch import Attester

TITLE = "Attesting a fleet"
NAMES = {
    "fleet.attest_us": "microseconds an attestation",
    "fleet.attest_cpu_us": "of them on the processor",
    "fleet.attest_crypto_us": "microseconds for the floor",
    "fleet.attest_over_crypto": "times the floor",
    "fleet.attest_cost_100k_over_10k": "times the cost among 10,000",
    "fleet.attestations_per_second": "attestations a second on one core",
    "fleet.attest_peak_mib": "MiB at the peak",
}

_PROVERS, _ROUNDS = 1024, 4
_ROWS_AT_ONCE = 2000
_URL = "mqtt://127.0.0.1"  # only stored


class _Fleet:
    """A home, and the courier to its provers. It counts the verifier's time."""

    def __init__(self, verifier: Verifier, size: int) -> None:
        self._home = home = verifier.home
        board, options = load_board("virt-m4"), Options()
        (image := home.path / "image.bin").write_bytes(slot := os.urandom(board.slot.length))
        release = verifier.add_release("1.0", image, board, vectors=False)
        real = {number * size // _PROVERS for number in range(_PROVERS)}
        self._provers: dict[bytes, Prover] = {}
        self._names = [f"device-{number}" for number in sorted(real)]
        for first in range(0, size, _ROWS_AT_ONCE):
            members: dict[str, Record] = {}
            for number in range(first, first + _ROWS_AT_ONCE):
                if number in real:
                    members[f"device-{number}"] = prover = Prover(home, slot, number, options)
                    self._provers[prover.credentials.device_id] = prover
                else:
                    keys = Credentials(os.urandom(16), options, *map(os.urandom, [32] * 3))
                    members[f"device-{number}"] = Record(keys, os.urandom(32), number)
            enter(home, board, release, _URL, members)
        self._schedule, self._attester = Schedule(home, every=0), Attester(home, 3600, busy=True)
        self.wall = self.cpu = 0.0
        self.attest()
        self.wall = self.cpu = 0.0

    def attest(self) -> None:
        wall, cpu = time.perf_counter(), time.process_time()
        share = _PROVERS / sum(len(names) for _, names in self._schedule.batches())
        self._count(wall, cpu, share)
        wall, cpu = time.perf_counter(), time.process_time()
        batches = _PROVERS // BATCH_DEVICES
        for first in range(batches):
            devices = self._schedule.still_due(_URL, self._names[first::batches])
            verdicts = [each.verdict for each in self._attester.attest(devices, self).values()]
            assert verdicts == [Verdict.AFFIRMING] * BATCH_DEVICES
        self._count(wall, cpu, 1)

    def require(self) -> None:
        pass

    def exchange(self, calls: Sequence[Call]) -> list[Answer]:
        wall, cpu = time.perf_counter(), time.process_time()
        answers: list[Answer] = [self._provers[c.device_id].answer(c.request) for c in calls]
        self._count(wall, cpu, -1)
        return answers

    def _count(self, wall: float, cpu: float, weight: float) -> None:
        self.wall += weight * (time.perf_counter() - wall)
        self.cpu += weight * (time.process_time() - cpu)


def _crypto_seconds(count: int) -> float:
    ffi, c = load()
    identifier, seed, kind = os.urandom(16), os.urandom(32), LMOTS_TYPES[Options().winternitz]
    key = ffi.new("rasura_lmots_key *", (identifier, 0, kind, seed))
    public = lmots_public(identifier, 0, seed)
    signature = ffi.new("uint8_t[]", c.rasura_lmots_signature_bytes(kind))
    messages = [os.urandom(98) for _ in range(count)]
    seconds = 0.0
    for text in messages:
        failed = c.rasura_lmots_sign(signature, key, seed, text, len(text))
        c.rasura_use_sha_extensions(0)
        start = time.perf_counter()
        failed |= c.rasura_lmots_verify(
            public, identifier, 0, kind, text, len(text), signature, len(signature)
        )
        seconds += time.perf_counter() - start
        c.rasura_use_sha_extensions(1)
        assert not failed
    return seconds


def _measure() -> dict[str, float]:
    with contextlib.ExitStack() as resources:
        folder = Path(resources.enter_context(tempfile.TemporaryDirectory()))
        small, large = (
            _Fleet(resources.enter_context(Verifier.init(folder / str(size))), size)
            for size in (10_000, 100_000)
        )
        floor = 0.0
        for _ in range(_ROUNDS):
            small.attest()
            large.attest()
            floor += _crypto_seconds(_PROVERS)
    count = _ROUNDS * _PROVERS
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return {
        "fleet.attest_us": round(large.wall / count * 1e6),
        "fleet.attest_cpu_us": round(large.cpu / count * 1e6),
        "fleet.attest_crypto_us": round(floor / count * 1e6),
        "fleet.attest_over_crypto": round(large.wall / floor, 2),
        "fleet.attest_cost_100k_over_10k": round(large.wall / small.wall, 2),
        "fleet.attestations_per_second": round(count / large.wall),
        "fleet.attest_peak_mib": round(int(peak) / 1024),
    }


def measure() -> dict[str, float]:
    """In a process of its own, so that the peak is not another benchmark's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure).result()
