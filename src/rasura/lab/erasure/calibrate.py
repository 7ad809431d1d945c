"""Measures the advisor's figures on the emulated boards, and rewrites its calibration.json.

Run `python -m rasura.lab.erasure.calibrate` after changing a hash, a prover or the ROM.
"""

import json
import statistics
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

from rasura.advisor.costs import CALIBRATION, FORMAT, Calibration
from rasura.advisor.timing import Chip, device_seconds, link_seconds
from rasura.board import Board, load_board
from rasura.lab.erasure.benches import BoardBench
from rasura.lab.erasure.erasures import Case, Subject
from rasura.protocol.erasure import Protocol, assess
from rasura.toolchain.firmware import rom_of

BOARDS = ("virt-m4", "virt-m0")
#: The time varies with the random bytes on the line, so the fixed costs are means.
_RUNS = 4


def calibrate(board: Board, scratch: Path) -> Calibration:
    with BoardBench(board, scratch) as bench:
        partial = Calibration(bench.costs, bench.footprints, 0, 0, 0)
    with Subject(board, scratch / board.name, rom_of(board, scratch, full=True)) as subject:
        partial = replace(partial, command_bytes=subject.command_bytes())
        untimed, _ = _unexplained(subject, Protocol.PT, partial)
        timed, rounds = _unexplained(subject, Protocol.POSE_RANDOM, partial)
    return replace(partial, command_cycles=untimed, round_cycles=max(timed - untimed, 0) / rounds)


def _unexplained(subject: Subject, protocol: Protocol, partial: Calibration) -> tuple[float, int]:
    """Return the cycles of a whole erasure that `partial` does not account for, and its rounds."""
    case, chip = Case(protocol), Chip.of(subject.board)
    found = assess(protocol, subject.goal(case))
    known = link_seconds(found, subject.link(case), partial.command_bytes)
    known += device_seconds(found, case.hash, chip, partial, 0)
    seconds = statistics.fmean(subject.erase(case).seconds for _ in range(_RUNS))
    return (seconds - known) * chip.clock_hz, found.rounds


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        boards = map(load_board, BOARDS)
        cpus = {board.cpu.name: asdict(calibrate(board, Path(scratch))) for board in boards}
    rounded = json.loads(json.dumps(cpus), parse_float=lambda text: round(float(text), 1))
    CALIBRATION.write_text(json.dumps({"format": FORMAT, "cpus": rounded}, indent=1) + "\n")


if __name__ == "__main__":
    main()
