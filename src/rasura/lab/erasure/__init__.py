"""The experiments of "Empirical Evaluation of Memory-Erasure Protocols", done again."""

from collections.abc import Callable
from functools import partial

from rasura.board import Board, load_board
from rasura.board.link import BLE, HC05
from rasura.lab import kernel
from rasura.lab.erasure import clusters, times, trends
from rasura.lab.erasure.benches import BoardBench, Msp430Bench
from rasura.lab.erasure.devices import StandIn
from rasura.lab.erasure.erasures import Case, Subject
from rasura.lab.report import Report, Row, Section, Settings
from rasura.protocol.erasure import Hash, Protocol
from rasura.toolchain.firmware import rom_of

_TITLE = "Memory-erasure protocols"
_SUMMARY = (
    'The experiments of "Empirical Evaluation of Memory-Erasure Protocols", with our provers, '
    "five of which are reconstructions. Nothing here ran on silicon: a Cortex-M4 instruction "
    "counts as one cycle, which flatters it, and engines and links are models. The links and the "
    "SHA-256 engine were fitted to this paper's tables, so only times in software test it. "
    "A row marked run was executed "
    "whole and its result checked. One marked scaled is the protocol's count of labels times the "
    "measured cost of a label. Time on a link is computed from its model, with our frames but no "
    f"order. Figures disagree if they are more than a factor of {times.AGREEMENT} apart."
)
#: The most cycles that one run may take on the Cortex-M4 and on the MSP430: quick, and not.
_BUDGETS = {True: (4e7, 1e7), False: (1.5e9, 2e8)}
_CASES = (
    Case(Protocol.POSE_RANDOM, link=BLE),
    Case(Protocol.PT, link=HC05),
    Case(Protocol.KL, Hash.ASCON),
    Case(Protocol.KK, Hash.BLAKE2S),
    Case(Protocol.KK, Hash.SHA256_ENGINE, BLE),
    Case(Protocol.POSE_RANDOM, memory=None),
    Case(Protocol.DFKP, Hash.BLAKE2S),
)


def run(settings: Settings) -> Report:
    board, budgets = load_board("virt-m4"), _BUDGETS[settings.quick]
    settings.progress("building the provers", 0, 1)
    msp430 = kernel.missing("msp430") or Msp430Bench(budgets[1])
    with BoardBench(board, settings.scratch, budgets[0]) as cortex:
        fast = StandIn("CC2652", cortex, 48e6, BLE, 8192, board.fastest_hash_cycles)
        devices = [fast]
        steps: list[Callable[[], Section]] = [
            partial(times.footprints, cortex, msp430),
            partial(times.times, fast, "Tables 5 and 8"),
        ]
        if isinstance(msp430, str):
            steps.append(partial(_skipped, "times-msp430", "Tables 6, 7, 9 and 10", msp430))
        else:
            # A cheat's hash may be quicker than our quickest, which would only tighten the rule.
            fastest = min(cycles[0] for cycles in msp430.costs.labels.values())
            for name, hertz, tables in (("FR5994", 16e6, "6 and 9"), ("F5529", 25e6, "7 and 10")):
                devices.append(StandIn(name, msp430, hertz, HC05, 2048, fastest))
                steps.append(partial(times.times, devices[-1], f"Tables {tables}"))
        steps += [
            partial(times.best_times, devices),
            partial(clusters.clusters, devices),
            partial(trends.growth, fast),
            partial(trends.winners, fast, msp430 if isinstance(msp430, str) else devices[-1]),
            partial(_predictions, board, settings),
        ]
        sections = []
        for done, step in enumerate(steps):
            settings.progress("experiments", done, len(steps))
            sections.append(step())
    return Report(_TITLE, _SUMMARY, sections)


def _skipped(name: str, title: str, reason: str) -> Section:
    return Section(name, title, "Nothing was measured.", [{"result": reason}])


def _predictions(board: Board, settings: Settings) -> Section:
    rows: list[Row] = []
    errors = []
    rom = rom_of(board, settings.scratch, full=True)
    with Subject(board, settings.scratch / "home", rom) as subject:
        for case in _CASES[: 4 if settings.quick else None]:
            predicted, report = subject.predict(case).seconds or 0, subject.erase(case)
            errors.append(100 * (predicted / report.seconds - 1))
            rows.append(
                {
                    "protocol": str(case.protocol),
                    "hash": str(case.hash),
                    "link": str(subject.link(case)),
                    "memory": str(case.memory or "all"),
                    "emulated_seconds": report.seconds,
                    "predicted_seconds": predicted,
                    "error_percent": errors[-1],
                }
            )
    return Section(
        "predictions",
        "Whole erasures, against the advisor",
        f"`rasura erase` on an emulated {board.name} with the full ROM, from the order to the "
        "proof. This checks our own arithmetic: the emulator and the advisor share one model of "
        "each link.",
        rows,
        findings=[f"The largest error is {max(map(abs, errors)):.1f}%."],
    )
