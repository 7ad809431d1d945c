import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rasura.board import CAPABILITIES, Board, Role, builtin_boards, load_board
from rasura.cli.app import command
from rasura.cli.commands.emu import Emulator, Rom
from rasura.cli.context import Context
from rasura.cli.options import BOARD_HELP, Yes, flag, option
from rasura.cli.output import table
from rasura.errors import UsageError
from rasura.paths import BUILT

if TYPE_CHECKING:
    from rasura.transport import Line

_Board = Annotated[str, typer.Argument(metavar="BOARD", help=BOARD_HELP)]
_Rom = Annotated[Rom, typer.Option(help="full holds every safe protocol and suite.")]
_STEP_KEYS = ("name", "does", "address", "length", "permanent")
_FOR_GOOD = "A locked ROM can never be updated, and at best erasing the whole chip undoes a lock. "


def _describe(board: Board) -> dict[str, object]:
    ram = board.region(Role.RAM)
    return {
        "name": board.name,
        "description": board.description,
        "cpu": board.cpu.name,
        "clock_hz": board.clock_hz,
        "isolation": board.isolation,
        "baud": board.baud,
        "slot": {"address": board.slot.address, "length": board.slot.length},
        "ram": {"address": ram.address, "length": ram.length},
        "writable_bytes": board.writable_bytes,
        "chip": board.chip,
        "max_baud": board.max_baud,
        "capabilities": [name for name in CAPABILITIES if getattr(board, name)],
    }


@command("board", "list")
def list_boards(context: Context) -> None:
    """List the built-in boards."""
    boards = builtin_boards()
    rows = [(board.name, board.isolation, board.description) for board in boards]
    context.show(
        {"boards": [_describe(board) for board in boards]},
        table(("board", "isolation", "description"), rows),
    )


@command("board", "show")
def show_board(context: Context, name: _Board) -> None:
    """Show a board's memory, and what to link applications for."""
    from rasura.toolchain.firmware import is_shipped

    board = load_board(name)
    slot, ram = board.slot, board.region(Role.RAM)
    shipped = is_shipped(board)
    files = {
        key: BUILT / board.name / file if shipped else None
        for key, file in (("rom_image", "rom.elf"), ("sample_image", "sample.elf"))
    }
    parts = board.regions + board.other_regions
    regions = [vars(part) | {"writable": board.writable(part)} for part in parts]
    rows = [(r.name, r, r.length, "yes" if board.writable(r) else "no") for r in parts]
    context.show(
        _describe(board) | files | {"regions": regions},
        f"{board.name}: {board.description}",
        f"{board.cpu.name} at {board.clock_hz / 1e6:g} MHz, {board.baud} baud, "
        f"isolation {board.isolation}, {board.writable_bytes} writable bytes\n",
        table(("region", "addresses", "bytes", "writable"), rows),
        "\nLink applications, with the vector table first, for:\n"
        f"  FLASH : ORIGIN = {slot.address:#010x}, LENGTH = {slot.length:#x}\n"
        f"  RAM   : ORIGIN = {ram.address:#010x}, LENGTH = {ram.length:#x}",
        *(
            f"{title} image: {path}"
            for title, path in zip(("ROM", "Sample"), files.values(), strict=True)
            if path
        ),
    )


@command("board", "build")
def build(
    context: Context,
    name: _Board,
    out: Annotated[Path | None, option("DIR", "Default: build/ and the board's name.")] = None,
    rom: _Rom = Rom.DEFAULT,
    app: Annotated[
        list[Path] | None,
        option("DIR_OR_FILE", "The C source of an application to build too. May be repeated."),
    ] = None,
    selftest: Annotated[
        bool, flag("--selftest", "Build the image for `board selftest` too.")
    ] = False,
) -> None:
    """Build a board's ROM, applications and linker scripts."""
    from rasura.toolchain.deliver import deliver, deliver_selftest

    board = load_board(name)
    folder = out or Path("build", board.name)
    files = deliver(board, folder, full=rom is Rom.FULL, applications=app or ())
    if selftest:
        files += deliver_selftest(board, folder)
    context.show({"board": board.name, "files": files}, *map(str, files))


@command("board", "flash")
def flash_board(
    context: Context,
    name: _Board,
    probe: Annotated[str | None, option("ID", "The debug probe, if there are several.")] = None,
    lock: Annotated[bool, flag("--lock", "Set what makes the isolation true, for good.")] = False,
    dry_run: Annotated[bool, flag("--dry-run", "Show the steps, and touch nothing.")] = False,
    erase: Annotated[bool, flag("--erase", "Erase a chip that is enrolled or locked.")] = False,
    rom: _Rom = Rom.DEFAULT,
    selftest: Annotated[
        bool, flag("--selftest", "Flash the image for `board selftest` in the ROM's place.")
    ] = False,
    yes: Yes = False,
) -> None:
    """Put the ROM on a chip through a debug probe."""
    from rasura.toolchain.deliver import deliver_selftest
    from rasura.toolchain.firmware import rom_of
    from rasura.toolchain.flashing import check_flashable, flash, plan_flashing

    board = load_board(name)
    check_flashable(board, lock=lock)
    if lock and selftest:
        raise UsageError("bad-options", "the self-test's image obeys anyone; lock the ROM instead")
    with tempfile.TemporaryDirectory() as folder:
        image = (
            deliver_selftest(board, Path(folder))[0]
            if selftest
            else rom_of(board, Path(folder), full=rom is Rom.FULL)
        )
        steps = plan_flashing(board, image, lock=lock)
    if not dry_run:
        losses = ["erase the device that the chip holds now, with its secret"] * erase
        losses += [step.does for step in steps if step.permanent]
        if losses and not yes:
            context.confirm(f"This will {'; '.join(losses)}. {_FOR_GOOD * lock}Go on?")
        flash(board, steps, probe=probe, erase=erase)
    rows = [(step.span, step.does, "permanent" if step.permanent else "") for step in steps]
    context.show(
        {
            "board": board.name,
            "dry_run": dry_run,
            "steps": [{key: getattr(step, key) for key in _STEP_KEYS} for step in steps],
        },
        table(("addresses", "step", ""), rows),
        "\nNothing was changed." if dry_run else f"\n{_next_step(board, lock, selftest)}",
    )


def _next_step(board: Board, locked: bool, selftest: bool) -> str:
    has_options = board.probe and any(word.option_register for word in board.probe.setup)
    first = "Switch the board off and on, so that it loads its options. " if has_options else ""
    if selftest:
        return f"{first}Now run `rasura board selftest` with --port."
    if locked:
        return "Switch the board off and on, so that the locks take hold. Then enrol it."
    if board.probe and board.probe.locks:
        advice = "enrol it with --development, or flash it again with --lock"
        return f"{first}The chip is not locked: {advice}."
    return f"{first}Now enrol the device."


@command("board", "headers")
def headers(
    context: Context, name: _Board, out: Annotated[Path, option("DIR", "Where to write them.")]
) -> None:
    """Write board.h and the linker scripts, for a build of your own."""
    from rasura.toolchain.deliver import deliver_headers

    board = load_board(name)
    files = deliver_headers(board, out)
    context.show({"board": board.name, "files": files}, *map(str, files))


@command("board", "selftest")
def selftest(
    context: Context,
    name: _Board,
    port: Annotated[
        str | None, option("PORT", "Where a board runs selftest.hex. Default: emulate the board.")
    ] = None,
    emulator: Emulator = None,
) -> int:
    """Test a board's drivers and isolation. This erases all but its rom and kept regions."""
    from rasura.toolchain.selftest import build_probe
    from rasura.transport import Port
    from rasura.transport.switchboard import open_line
    from rasura.verifier.selftest import Result, check_drivers, check_isolation

    board = load_board(name)
    if port and emulator:
        raise UsageError("usage", "give --port or --emulator, not both")
    with (
        _emulated_selftest(board, emulator)
        if port is None
        else contextlib.closing(open_line(context.home, Port(port), board))
    ) as line:
        checks = list(check_drivers(line, board))
        if board.keeps_secret and all(check.result is not Result.FAILED for check in checks):
            with tempfile.TemporaryDirectory() as folder:
                checks += check_isolation(line, board, build_probe(board, Path(folder)))
    failed = sum(check.result is Result.FAILED for check in checks)
    where = "in the emulator" if port is None else f"at {port}"
    context.show(
        {"board": board.name, "passed": not failed, "checks": [vars(check) for check in checks]},
        table(("check", "result", "detail"), [(c.name, c.result, c.detail) for c in checks]),
        f"\n{board.name} {'fails' if failed else 'passes'} its self-test {where}.",
    )
    return 1 if failed else 0


@contextlib.contextmanager
def _emulated_selftest(board: Board, emulator: str | None) -> Iterator["Line"]:
    from rasura.emulator.rack import Rack
    from rasura.toolchain.selftest import build_selftest
    from rasura.transport.emulated import EmulatedLine

    if not (emulator or board.emulator):
        raise UsageError(
            "no-emulator",
            f"{board.name} names no emulator: flash the image from `board build --selftest`, "
            "and give --port",
        )
    with tempfile.TemporaryDirectory() as folder:
        rack = Rack(Path(folder))
        rack.create("selftest", board, build_selftest(board, Path(folder)), emulator=emulator)
        with rack.open("selftest") as device:
            yield EmulatedLine(device)
