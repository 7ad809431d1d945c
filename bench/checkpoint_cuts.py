"""Four workloads run on `virt-m0` from a capacitor, with further cuts. Every run must give the
right answer, repeat no nonce, and never show its secret in flash.

Each workload is unchanged, has its whole context saved by Ascon, and empties the capacitor several
times. On top of those brown-outs, power is cut during each flash operation of such a run in turn,
and at 10,000 seeded instruction counts for each workload. One failure stops the benchmark.
"""

import random
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from rasura.board import Role, load_board
from rasura.emulator import EventKind, Machine
from rasura.emulator.harvest import Harvest
from rasura.emulator.supply import EnergyReport, Supply, run_on_supply
from rasura.lab.checkpoint.station import WORKLOADS, Station, answer_in, build_workload, has_ended

TITLE = "Checkpoints under power cuts"
NAMES = {
    "cuts.checkpoint.flash_operations": "cuts during a flash operation",
    "cuts.checkpoint.instructions": "cuts at a seeded instruction",
}

SUPPLY = Supply(220e-6, Harvest.constant(0.5e-3))
#: Enough for each to need at least two saves.
ROUNDS = {"bit_count": 700, "dijkstra": 85, "fft": 400, "quicksort": 520}
SECRET = b"Not for other eyes"
_HEADER_BYTES, _NONCE_BYTES = 32, 12
_INSTRUCTION_CUTS = 10_000
#: More instructions than one charge lasts, so that cuts also fall in and after a save.
_CUT_RANGE = 12_000_000


@dataclass
class FlashWatch:
    """Looks at the data region between slices of a run, as an attacker with the chip could."""

    machine: Machine
    #: By nonce: where its save begins, and the first bytes that it sealed.
    saves: dict[bytes, tuple[int, bytes]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.look()
        self._old = len(self.saves)

    @property
    def new_saves(self) -> int:
        return len(self.saves) - self._old

    def look(self) -> None:
        region = self.machine.board.region(Role.DATA)
        flash = self.machine.peek(region.address, region.length)
        if SECRET[:8] in flash:
            raise RuntimeError("plaintext is in flash")
        for at in self._headers(flash):
            nonce = flash[at + _HEADER_BYTES - _NONCE_BYTES : at + _HEADER_BYTES]
            sealed = flash[at + 48 : at + 52]
            # Skip what is not written yet. A torn write or erase leaves extra ones.
            if nonce.endswith(bytes(4)) and nonce[3] == nonce[7] == 0 and sealed != b"\xff" * 4:
                place, first = self.saves.setdefault(nonce, (at, sealed))
                a, b = int.from_bytes(first), int.from_bytes(sealed)
                if place != at or a & b not in (a, b):
                    raise RuntimeError(f"the nonce {nonce.hex()} heads two saves")

    def _headers(self, flash: bytes) -> Iterator[int]:
        for slot in (0, 1):
            at = -1
            while (at := flash.find(bytes([1, 1, slot, 0]), at + 1)) >= 0:
                if at % 16 == 0:
                    yield at


@dataclass(frozen=True)
class Staged:
    station: Station
    answer: int
    flash_operations: int


def stage(station: Station, workload: str) -> Staged:
    """Install a workload, and run it once on a steady supply and once on the capacitor."""
    station.install(
        build_workload(station.board, workload, [f"-DWORKLOAD_ROUNDS={ROUNDS[workload]}"])
    )
    with station.copy() as machine:
        machine.set_power(True)
        machine.run(2)
        answer = answer_in(machine.read(0))
    if answer is None:
        raise RuntimeError(f"{workload} gives no answer on a steady supply")
    staged = Staged(station, answer, 0)
    report, saves = run_with_cuts(staged, iter(()))[:2]
    if saves < 2:
        raise RuntimeError(f"{workload} is too short to test anything")
    return Staged(station, answer, report.flash_operations)


def run_with_cuts(staged: Staged, cuts: Iterator[dict[str, int]]) -> tuple[EnergyReport, int, int]:
    """Run to the answer, with each cut following the last. Also count saves and cuts."""
    with staged.station.copy() as machine:
        watch, struck, scheduled_at = FlashWatch(machine), 0, None
        last: object = None

        def between_slices(output: bytes) -> bool:
            nonlocal struck, scheduled_at, last
            counters = machine.counters
            state = machine.powered, counters.power_ups, counters.resets, counters.flash_operations
            if state == last and not has_ended(output):
                return False
            last = state
            watch.look()
            recent = [event for event in machine.events if event.time >= (scheduled_at or 0)]
            if trouble := [e for e in recent if e.kind in (EventKind.FAULT, EventKind.VIOLATION)]:
                raise RuntimeError(str(trouble[0]))
            if scheduled_at is not None and any(e.cause == "scheduled-cut" for e in recent):
                struck, scheduled_at = struck + 1, None
            if scheduled_at is None and (cut := next(cuts, None)):
                machine.cut_power(**cut)
                scheduled_at = machine.now()
            return has_ended(output)

        report = run_on_supply(machine, SUPPLY, 3600, between_slices)
    if answer_in(report.output) != staged.answer:
        raise RuntimeError(f"expected the answer {staged.answer:08x}, not {report.output[-200:]!r}")
    return report, watch.new_saves, struck


def cut_at_flash_operation(staged: Staged, operation: int) -> None:
    if run_with_cuts(staged, iter([{"flash_operation": operation}]))[2] != 1:
        raise RuntimeError(f"the cut at flash operation {operation} never came")


def cut_at_instructions(staged: Staged, count: int, seed: str) -> int:
    """Keep running the workload until this many cuts have struck, anywhere in a power cycle."""
    draws, struck = random.Random(seed), 0
    while struck < count:
        cuts = ({"instruction": draws.randrange(_CUT_RANGE)} for _ in range(count - struck))
        struck += run_with_cuts(staged, cuts)[2]
    return struck


def _sweep(workload: str) -> tuple[int, int]:
    with tempfile.TemporaryDirectory() as home:
        staged = stage(Station.create(Path(home), load_board("virt-m0")), workload)
        for operation in range(staged.flash_operations):
            cut_at_flash_operation(staged, operation)
        return staged.flash_operations, cut_at_instructions(staged, _INSTRUCTION_CUTS, workload)


def measure() -> dict[str, float]:
    with ProcessPoolExecutor() as pool:
        counts = list(pool.map(_sweep, WORKLOADS))
    return dict(zip(NAMES, map(sum, zip(*counts, strict=True)), strict=True))
