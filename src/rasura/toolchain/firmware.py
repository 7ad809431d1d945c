"""Cross-compiles the ROM and applications for a board."""

import hashlib
import threading
from collections.abc import Sequence
from pathlib import Path

from rasura.board import Board, Role, builtin_boards
from rasura.errors import UsageError
from rasura.paths import DEVICE, FIRMWARE, built
from rasura.toolchain.compiler import link, sources_in
from rasura.toolchain.generate import board_header, memory_map

FIRMWARE_FLAGS = (
    "-Os",
    "-g",
    "-ffreestanding",
    "-fomit-frame-pointer",
    "-fno-unwind-tables",
    "-ffunction-sections",
    "-fdata-sections",
    "-Wl,--gc-sections",
)
#: zig reads a plain -Oz as -Os. The full ROM stays at that, for the speed of its hashes.
SMALLEST = ("-Xclang", "-Oz", "-flto")
#: The lengths of the journal's records, as in docs/formats.md, which must all fit one page.
_RECORDS = (4, 88, 48, 32, 208, 80)
#: The last two are room for marks, or else each write would turn the page.
_CALLERS_RECORDS = (8, 48, 28, 76, 4, 28, 28)
_NOTES = 2


def build_rom(board: Board, output: Path, *, flags: Sequence[str] = ()) -> Path:
    """Build the board's ROM as an ELF file. `rom/selection.h` lists the macros that add to it."""
    _check_journal(board)
    if "-DRASURA_ROM_FULL" not in flags and board.cpu.arch == "cortex-m":
        flags = [*SMALLEST, "-DRASURA_BOUND", *flags]
    return build_program(board, output, "rom", sources_in(FIRMWARE / "rom"), flags)


def _check_journal(board: Board) -> None:
    """A board.toml may have smaller pages, since devices with the first ROM need less."""
    if not board.keeps_secret:
        return
    unit = max(board.flash.write_bytes, 4)
    records = [*_RECORDS, *_CALLERS_RECORDS * board.has_callable_rom, 188 * board.stages_updates]
    least = sum(-(-(length + 8) // unit) * unit for length in records if length)
    least += _NOTES * 2 * unit * board.has_callable_rom
    trusted = board.region(Role.TRUSTED)
    if min(sector.length for sector in board.flash.sectors_in(trusted)) < least:
        raise UsageError(
            "small-journal",
            f"the ROM of {board.name} needs {least} bytes in each page of its trusted region; "
            "let the driver erase several at once, and declare that size in flash.sectors",
        )


def build_full_rom(board: Board, into: Path) -> Path:
    """Build `rom-full.elf`, which holds every safe protocol, hash and suite."""
    return build_rom(board, into / "rom-full.elf", flags=["-DRASURA_ROM_FULL"])


def build_application(
    board: Board, output: Path, sources: Sequence[Path], *, flags: Sequence[str] = ()
) -> Path:
    """Build an ELF file for the board's slot, with start-up code, drivers, agent and library."""
    shared = [*sources_in(FIRMWARE / "agent"), FIRMWARE / "rom" / "defaults.c"]
    return build_program(board, output, "app", [*sources, *shared], flags)


def build_board(board: Board, into: Path) -> None:
    """Build what ships with a board: `rom.elf`, and the application `sample.elf`."""
    build_rom(board, into / "rom.elf")
    build_application(board, into / "sample.elf", sources_in(FIRMWARE / "apps" / "sample"))


def firmware_of(board: Board, cache: Path) -> Path:
    """Return the folder that `build_board` filled: the shipped one, or one built now in `cache`."""
    if is_shipped(board):
        return built(board.name, "rom.elf").parent
    build_board(board, folder := _cached(board, cache))
    return folder


def rom_of(board: Board, cache: Path, *, full: bool = False) -> Path:
    """Return the board's default or full ROM: the shipped one, or one built now in `cache`."""
    if not full:
        return firmware_of(board, cache) / "rom.elf"
    if is_shipped(board):
        return built(board.name, "rom-full.elf")
    return build_full_rom(board, _cached(board, cache))


def is_shipped(board: Board) -> bool:
    """A copy of a built-in board is equal to it, but may have drivers of its own beside it."""
    return board in builtin_boards() and drivers_of(board) == FIRMWARE / "drivers" / board.drivers


def _cached(board: Board, cache: Path) -> Path:
    return cache / f"{board.name}-{hashlib.sha256(board.text.encode()).hexdigest()[:12]}"


def write_board_files(board: Board, into: Path) -> None:
    """Write `board.h` and the linker scripts `rom.ld` and `app.ld`."""
    into.mkdir(parents=True, exist_ok=True)
    _replace(into / "board.h", board_header(board))
    for script in (FIRMWARE / "arch" / board.cpu.arch).glob("*.ld"):
        _replace(into / script.name, memory_map(board) + script.read_text())


def _replace(path: Path, text: str) -> None:
    """Write in one step, since another build may be reading the file."""
    if not path.exists() or path.read_text() != text:
        draft = path.with_name(f".{threading.get_native_id()}.{path.name}.draft")
        draft.write_text(text)
        draft.replace(path)


def drivers_of(board: Board) -> Path:
    """Return the board's drivers: a folder beside its board.toml, or one that Rasura ships."""
    for place in filter(None, (board.directory, FIRMWARE / "drivers")):
        if (place / board.drivers).is_dir():
            return place / board.drivers
    raise UsageError(
        "unknown-drivers", f"{board.name} names drivers {board.drivers}: no such folder"
    )


def _driver_flags(board: Board) -> list[str]:
    """Drivers that replace part of the library say so in `compile_flags.txt`, a flag a line."""
    file = drivers_of(board) / "compile_flags.txt"
    return file.read_text(errors="replace").split() if file.is_file() else []


def build_program(
    board: Board, output: Path, kind: str, sources: Sequence[Path], flags: Sequence[str] = ()
) -> Path:
    """Link `sources` with the drivers, the library and the start-up code of a `rom` or an `app`."""
    generated = output.parent / "generated"
    write_board_files(board, generated)
    script = generated / f"{kind}.ld"
    arch = board.cpu.arch
    if kind == "rom" and board.has_secure_world:
        arch, flags = "trustzone", [*flags, "-DRASURA_SECURE_WORLD"]
    start_up = sorted((FIRMWARE / "arch" / arch).glob(f"{kind}_*.[cS]"))
    link(
        output,
        [*start_up, *sources, *sources_in(drivers_of(board), DEVICE / "src")],
        [
            *board.cpu.compiler_flags,
            *FIRMWARE_FLAGS,
            f"-DRASURA_MAX_WRITE_BYTES={max(board.flash.write_bytes, 4)}",
            f"-DRASURA_PLAIN_FLASH={int(board.flash.is_plain)}",
            *(
                [
                    "-DRASURA_ROM",
                    f"-DRASURA_LATCHED={int(not board.has_callable_rom)}",
                    f"-DRASURA_ISOLATED={int(board.keeps_secret)}",
                    f"-DRASURA_STAGES={int(board.stages_updates)}",
                ]
                if kind == "rom"
                else []
            ),
            *_driver_flags(board),
            *flags,
            f"-I{FIRMWARE / 'include'}",
            f"-I{FIRMWARE / 'drivers'}",  # for drivers that share a header with others
            f"-I{generated}",
            f"-T{script}",
        ],
        script,
    )
    return output
