import re
from dataclasses import replace
from typing import Annotated

from rasura.board import load_board
from rasura.board.link import LINK_HELP, parse_link
from rasura.cli.app import command
from rasura.cli.context import Context
from rasura.cli.options import BOARD_HELP, flag, option
from rasura.cli.output import bullets, table
from rasura.errors import UsageError
from rasura.span import parse_size

_CPU, _CLOCK_HZ, _BAUD = "cortex-m4", 64e6, 115_200
_HERTZ = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9}


def _hertz(text: str) -> float:
    found = re.fullmatch(r"(\d+\.?\d*(?:e\d\d?)?) ?([kmg]?)(?:hz)?", text.lower(), re.ASCII)
    if not found:
        raise UsageError("bad-clock", f"a clock is like 48MHz or 32768, not {text[:40]!r}")
    return float(found[1]) * _HERTZ[found[2]]


@command("advise")
def advise(
    context: Context,
    memory: Annotated[str | None, option("SIZE", "Default: all that the board can fill.")] = None,
    erase: Annotated[float, option("FRACTION", "The part to prove erased. Default: 0.9.")] = 0.9,
    risk: Annotated[float, option("P", "A cheat's chance of passing. Default: 0.001.")] = 1e-3,
    board: Annotated[str | None, option("BOARD", BOARD_HELP, "--board")] = None,
    clock: Annotated[str | None, option("HZ", "Default: the board's, or 64MHz.")] = None,
    cpu: Annotated[str | None, option("NAME", f"Without a board. Default: {_CPU}.")] = None,
    link: Annotated[str, option("MODEL", LINK_HELP)] = "uart",
    round_trip_ms: Annotated[float | None, option("MS", "The bound on a timed round.")] = None,
    late_rounds: Annotated[int, option("N", "Timed rounds that may be late. Default: 0.")] = 0,
    accomplice: Annotated[
        bool, flag("--accomplice", "It must hold against a distant one.")
    ] = False,
    every: Annotated[bool, flag("--all", "Every hash, not each protocol's best.")] = False,
) -> None:
    """Rank the erasure protocols: sound ones first, then by time."""
    from rasura import advisor

    if board and cpu:
        raise UsageError("usage", "a board has its own CPU; give --board or --cpu")
    model = None if board is None else load_board(board)
    chip = advisor.Chip.of(model) if model else advisor.Chip(cpu or _CPU, _CLOCK_HZ)
    if clock is not None:
        chip = replace(chip, clock_hz=_hertz(clock))
    goal = advisor.goal_for(None if memory is None else parse_size(memory), erase, risk, model)
    goal = replace(goal, late_rounds=late_rounds, accomplice=accomplice)
    line = parse_link(link, model.max_baud if model else _BAUD)
    pairs = advisor.advise(goal, chip, line, None if round_trip_ms is None else round_trip_ms / 1e3)
    if not every:
        best = {pair.name: pair for pair in reversed(pairs)}
        pairs = [pair for pair in pairs if pair is best[pair.name]]

    size, first = goal.ram_bytes + goal.flash_bytes, pairs[0]
    rows = [
        [
            pair.name,
            pair.hash,
            "yes" if pair.sound else "no",
            "-" if pair.seconds is None else f"{pair.seconds:,.2f}",
            pair.rounds or "-",
            pair.footprint_bytes,
        ]
        for pair in pairs
    ]
    choice = f"Best: --protocol {first.name}" + f" --hash {first.hash}" * first.name.takes_hash
    choice += f" --late-rounds {first.late_rounds}" * first.name.timed
    context.show(
        {
            "memory_bytes": size,
            "cpu": chip.cpu,
            "clock_hz": chip.clock_hz,
            "link": str(line),
            "protocols": pairs,
        },
        f"Predicted for {size} bytes on a {chip.cpu} at {chip.clock_hz / 1e6:g} MHz over {line}:",
        "",
        table(["protocol", "hash", "sound", "seconds", "rounds", "flash bytes"], rows),
        "",
        bullets(dict.fromkeys(f"{pair.name}: {pair.reason}" for pair in pairs)),
        "",
        choice if first.sound else "None is sound; ask for less, or change the link.",
    )
