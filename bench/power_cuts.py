"""Power is cut during each flash operation of a command in turn. The command is run again, and the
device must end `affirming`.

The restore fills the 4 KiB slot of the test board, and makes its journal move to a new page. One
device that does not recover stops the benchmark.
"""

import random
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.rig import CHECKOUT, FIRMWARE_CACHE, open_rig, prepare
from rasura.board import Role, load_board
from rasura.errors import UnreachableError
from rasura.protocol.release_key import SecretKey
from rasura.toolchain.firmware import firmware_of
from rasura.verifier import Verdict
from rasura.verifier.rig import NAME, Rig
from tests.support.homes import clone

TITLE = "Power cuts"
NAMES = {
    "cuts.enroll.repaired": "cuts in an enrolment",
    "cuts.restore.repaired": "in a restore",
    "cuts.new_key.repaired": "in a transfer to a new release key",
    "cuts.new_owner.repaired": "in a transfer to a new owner",
    "cuts.enroll_again.repaired": "in that owner's enrolment",
}

_TINY = CHECKOUT / "tests" / "boards" / "tiny"


@dataclass(frozen=True)
class Scenario:
    set_up: Callable[[Rig], object]
    command: Callable[[Rig], object]
    #: Raises unless the device is as the command should leave it.
    check: Callable[[Rig], object]


def _add_sample(rig: Rig) -> None:
    rig.release("1", rig.machine.board)


def _enroll(rig: Rig) -> None:
    rig.enroll(NAME, rig.machine.board)


def _install_sample(rig: Rig) -> None:
    _require(rig.verifier.install(NAME, "1").verdict is Verdict.AFFIRMING, "it is not affirming")


def _infect_with_a_full_journal(rig: Rig) -> None:
    board, machine = rig.machine.board, rig.machine
    _add_sample(rig)
    rig.release("2", board, random.Random(2).randbytes(board.slot.length))
    rig.enroll(NAME, board)
    last_entry = board.region(Role.TRUSTED).address + board.flash.page_bytes - 160
    while machine.peek(last_entry, 160) == b"\xff" * 160:
        _install_sample(rig)
    machine.poke(board.slot.end - 4, b"evil")
    _require(rig.verifier.attest(NAME).quarantined, "the infection went unnoticed")


def _restore(rig: Rig) -> None:
    standing = rig.verifier.restore(NAME, "2", max_unproven=4096).standing
    if standing.verdict is Verdict.NONE:
        raise UnreachableError("silent", standing.reason)
    _require(standing.verdict is Verdict.AFFIRMING, standing.reason)


def _check_restored(rig: Rig) -> None:
    (standing,) = rig.verifier.status(NAME)
    _require(standing.release == "2" and not standing.quarantined, standing.reason)


def _run_sample(rig: Rig) -> None:
    _add_sample(rig)
    _enroll(rig)
    _install_sample(rig)


def _sign_with_a_new_key(rig: Rig) -> None:
    _run_sample(rig)
    rig.verifier.home.release_keys.use((key := SecretKey.generate()).public)
    sample = firmware_of(rig.machine.board, FIRMWARE_CACHE) / "sample.elf"
    rig.verifier.add_release("2", sample, rig.machine.board, sign=key.sign)


def _install_under_the_new_key(rig: Rig) -> None:
    _require(rig.verifier.install(NAME, "2").verdict is Verdict.AFFIRMING, "it is not affirming")


def _give_up(rig: Rig) -> None:
    rig.verifier.transfer(NAME, new_owner=True)


def _check_given_up(rig: Rig) -> None:
    for region in rig.machine.board.having(Role.SLOT, Role.DATA):
        left = rig.machine.peek(region.address, region.length).strip(b"\xff")
        _require(not left, f"its {region.name} is not erased")
    rig.verifier.remove(NAME)
    _enroll(rig)
    _install_sample(rig)


def _sell(rig: Rig) -> None:
    _run_sample(rig)
    _give_up(rig)
    rig.verifier.remove(NAME)


SCENARIOS = {
    "enroll": Scenario(_add_sample, _enroll, _install_sample),
    "restore": Scenario(_infect_with_a_full_journal, _restore, _check_restored),
    "new_key": Scenario(
        _sign_with_a_new_key, lambda rig: rig.verifier.transfer(NAME), _install_under_the_new_key
    ),
    "new_owner": Scenario(_run_sample, _give_up, _check_given_up),
    "enroll_again": Scenario(_sell, _enroll, _install_sample),
}


def stage(scenario: str, home: Path) -> int:
    """Make the home that each cut starts from. Return the flash operations of an uncut run."""
    prepare(home, load_board(_TINY))
    with open_rig(home) as rig:
        SCENARIOS[scenario].set_up(rig)
    with _copy_of(home) as rig:
        before = rig.machine.counters.flash_operations
        SCENARIOS[scenario].command(rig)
        return rig.machine.counters.flash_operations - before


def cut_and_repair(scenario: str, home: Path, operation: int) -> None:
    steps, where = SCENARIOS[scenario], f"after a cut at flash operation {operation} of {scenario}"
    with _copy_of(home) as rig:
        rig.machine.cut_power(flash_operation=operation)
        try:
            steps.command(rig)
        except UnreachableError:
            _require(not rig.machine.powered, f"the device has power {where}")
        else:
            raise RuntimeError(f"the command succeeded {where}")
        rig.machine.set_power(True)
        try:
            steps.command(rig)
            steps.check(rig)
        except Exception as error:
            raise RuntimeError(f"no repair {where}: {error}") from error


def measure() -> dict[str, float]:
    figures: dict[str, float] = {}
    for scenario in SCENARIOS:
        with tempfile.TemporaryDirectory() as folder:
            operations = range(stage(scenario, Path(folder)))
            with ProcessPoolExecutor() as pool:
                done = pool.map(partial(cut_and_repair, scenario, Path(folder)), operations)
                figures[f"cuts.{scenario}.repaired"] = len(list(done))
    return figures


@contextmanager
def _copy_of(home: Path) -> Iterator[Rig]:
    with tempfile.TemporaryDirectory() as folder:
        clone(home, Path(folder))
        with open_rig(Path(folder)) as rig:
            yield rig


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise RuntimeError(problem)
