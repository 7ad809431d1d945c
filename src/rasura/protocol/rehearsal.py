"""Tries a link before an erasure, since a proof that it fails leaves a healthy device empty."""

import math
from bisect import bisect_left
from dataclasses import replace

from rasura.board import Board
from rasura.errors import UsageError
from rasura.protocol import bounds
from rasura.protocol.conversation import Conversation, Rehearse, Report
from rasura.protocol.erasure import Plan, Protocol, plan_erasure

#: A link that misses none of the first rounds passes. Any other is measured more closely.
_FIRST_ROUNDS, _MOST_ROUNDS, _ENOUGH_MISSES = 64, 256, 16
_LEAST_CHANCE = 0.95
#: A proof gives up after this many rounds in a row are lost.
SILENT_ROUNDS = 10


def rehearse(plan: Plan, board: Board, bound: float) -> Conversation[None]:
    """Time rounds of the same size as the proof's. Refuse if it would be likely to fail."""
    late, lost, rounds = list[float](), 0, 0
    while rounds < (_MOST_ROUNDS if late or lost else min(_FIRST_ROUNDS, plan.rounds)):
        seconds, rounds = (yield Rehearse(bound)), rounds + 1
        if seconds is None:
            lost += 1
        elif seconds > bound:
            late.append(seconds)
        if lost + len(late) == _ENOUGH_MISSES:
            break
        yield Report("trying the link", min(rounds, _FIRST_ROUNDS), _FIRST_ROUNDS)
    if (late or lost) and not _would_pass(plan, _rate(lost + len(late), rounds)):
        ways = "; ".join(_ways(plan, board, late, lost, rounds))
        raise UsageError(
            "poor-link",
            f"of {rounds} timed rounds, {lost} were lost and {len(late)} took over "
            f"{bound * 1e3:.1f} ms, so the proof would be likely to fail. Nothing was erased. "
            f"What would work: {ways}.",
        )


def _rate(misses: int, rounds: int, errors: int = 1) -> float:
    """Return the share that is missed, raised by some standard errors since it is a sample."""
    return min((misses + errors * math.sqrt(misses)) / rounds, 1)


def _late_needed(rounds: int, rate: float) -> int:
    def enough(late: int) -> bool:
        return bounds.pass_probability(rounds, late, rate) >= _LEAST_CHANCE

    return bisect_left(range(min(rounds, bounds.MAX_LATE_ROUNDS + 1)), True, key=enough)


def _would_pass(plan: Plan, rate: float) -> bool:
    late = _late_needed(plan.rounds, rate)
    return late <= bounds.MAX_LATE_ROUNDS and plan.doubts(late)[1] <= plan.max_unproven


def _ways(plan: Plan, board: Board, late: list[float], lost: int, rounds: int) -> list[str]:
    """What is proposed has room to spare, so that the next rehearsal passes too."""
    ways = []
    # A graph's timing rule may not allow a longer round.
    if late and not plan.protocol.in_blocks and _would_pass(plan, _rate(lost, rounds)):
        ways.append(f"--round-trip-ms {math.ceil(1.25e3 * max(late))}")
    elif looser := _looser(plan, board, _rate(lost + len(late), rounds, errors=4)):
        ways.append(looser)
    if lost / rounds < 0.5:
        ways.append(f"--protocol {Protocol.PT} if the device can have no accomplice")
    if board.stages_updates and plan.request.restoring:
        ways.append("--no-reset, which rests on the ROM's word")
    return [*ways, "a better link"]


def _looser(plan: Plan, board: Board, rate: float) -> str | None:
    """Return the options that let as many rounds as now bear this rate of misses."""
    late = _late_needed(plan.rounds, rate)
    if late > bounds.MAX_LATE_ROUNDS or plan.rounds * rate**SILENT_ROUNDS > 1 - _LEAST_CHANCE:
        return None
    filled = sum(region.length for region in plan.regions if board.writable(region))
    kept = board.writable_bytes - filled + plan.doubts(late)[1]
    try:
        plan_erasure(board, replace(plan.request, max_unproven=kept, late_rounds=late))
    except UsageError:
        return None
    return f"--late-rounds {late} --max-unproven {kept}"
