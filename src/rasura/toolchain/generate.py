"""Turns a board description into the C header and the linker's memory map."""

from rasura.board import CAPABILITIES, GRANT_LIMITS, Board, Memory, Role
from rasura.span import Span

_BANNER = "/* Generated from the board.toml of {name}. */\n"


def _initialiser(region: Span) -> str:
    return f"{{(uint8_t *){region.address:#010x}, {region.length:#x}}}"


def _macro(name: str) -> str:
    return name.upper().replace("-", "_")


def _mask(numbers: tuple[int, ...] | None, bits: int) -> str:
    """Return an initialiser of 32-bit words with these bits set, or all of them."""
    mask = sum(1 << number for number in (range(bits) if numbers is None else numbers))
    return "{" + ", ".join(hex(mask >> at & 0xFFFFFFFF) for at in range(0, bits, 32)) + "}"


def board_header(board: Board) -> str:
    """Return `board.h`, which C and assembly can both include."""
    filled = board.filled_regions
    in_flash = sum(region.memory is Memory.FLASH for region in filled)
    stack = board.having(Role.ROM_WORK, Role.ROM_STACK)
    sectors = (f"{{{_initialiser(run)}, {run.each:#x}}}, " for run in board.flash.sectors)
    values: dict[str, int | str] = {
        "CLOCK_HZ": board.clock_hz,
        "BAUD": board.baud,
        "MAX_BAUD": board.max_baud,
        "PAGE_BYTES": board.flash.page_bytes,
        "WRITE_BYTES": board.flash.write_bytes,
        "SECTORS": "{" + "".join(sectors) + "{{0, 0}, 0}}",
        "ERASE_CYCLES": board.flash.erase_cycles,
        "ERASE_PAGE_US": board.flash.erase_page_us,
        "WRITE_WORD_US": board.flash.write_word_us,
        "RATED_ERASES": board.rated_erases,
        "MARKS_AN_ERASE": board.marks_an_erase,
        "FINGERPRINT": "{" + ", ".join(map(hex, board.fingerprint)) + "}",
        "ROM_ENTRY": hex(board.rom_entry),
        "ROM_EXIT": hex(board.rom_exit),
        "STACK_BOTTOM": hex(stack[0].address),
        "STACK_TOP": hex(stack[-1].end),
        "FILLED_REGIONS": ", ".join(map(_initialiser, filled)),
        "FILLED_FLASH_COUNT": in_flash,
        "FILLED_RAM_COUNT": len(filled) - in_flash,
        "RAM_BANKS": ", ".join(map(_initialiser, board.ram_banks)),
    }
    values |= {name.upper(): int(getattr(board, name)) for name in CAPABILITIES}
    if board.chip:
        values[f"CHIP_{_macro(board.chip)}"] = 1
    for word in (*board.probe.setup, *board.probe.locks) if board.probe else ():
        values[f"PROBE_{_macro(word.name)}"] = hex(word.value)
    for kind, count in GRANT_LIMITS.items():
        values[f"APPLICATION_{kind.upper()}"] = _mask(getattr(board.application, kind), count)
    for role in Role:
        region = board.region(role) if board.having(role) else Span(0, 0)
        values[role.name] = _initialiser(region)
        values[f"{role.name}_ADDRESS"] = hex(region.address)
        values[f"{role.name}_LENGTH"] = hex(region.length)
    values = {_macro(key): value for key, value in board.settings} | values
    defines = "".join(f"#define BOARD_{key} {value}\n" for key, value in values.items())
    return _BANNER.format(name=board.name) + f"#pragma once\n\n{defines}"


def memory_map(board: Board) -> str:
    """Return the MEMORY command that starts every linker script."""
    lines = "".join(
        f"    {region.role} : ORIGIN = {region.address:#010x}, LENGTH = {region.length:#x}\n"
        for region in map(board.region, (Role.ROM, Role.SLOT, Role.RAM))
    )
    return _BANNER.format(name=board.name) + f"MEMORY\n{{\n{lines}}}\n\n"
