"""Describes a board, and Unicorn's functions, to the C core."""

import ctypes
import importlib.util
from functools import cache
from pathlib import Path
from typing import Any

from rasura.board import Board, Memory, Region, Role
from rasura.board.flash import WORD_BYTES
from rasura.board.link import BITS_A_BYTE
from rasura.emulator.storage import Storage, memory_bytes
from rasura.errors import StateError, UsageError
from rasura.native import load

#: Unicorn's numbers for its CPU models. It has no M0+, which runs the M0's instructions.
_CPU_MODELS = {"cortex-m0": 7, "cortex-m0plus": 7, "cortex-m4": 9}
_CHIPS = {"nrf51822": "CHIP_NRF51", "nrf52832": "CHIP_NRF52832", "nrf52840": "CHIP_NRF52840"}
_MAX_MEMORY_BYTES = 64 << 20
_FIRST_PERIPHERAL = 0x4000_0000


def chip_of(board: Board) -> str:
    """Return the chip that the board names, or else the usual one for its CPU."""
    return board.chip or ("nrf52832" if board.cpu.name == "cortex-m4" else "nrf51822")


def check_supported(board: Board, baud: int | None = None) -> None:
    """Refuse a board that the core cannot model, at this baud rate or its own."""
    baud, chip = baud or board.baud, chip_of(board)
    granule = load("emulator")[1].MACHINE_GRANULE
    problems = {
        f"it has no model of a {board.cpu.name}": board.cpu.name not in _CPU_MODELS,
        f"it has no peripherals for the {board.drivers} drivers": board.drivers != "nrf",
        "it has no TrustZone": board.has_secure_world,
        f"it has no {chip} with a {board.cpu.name}": (
            chip not in _CHIPS or (chip == "nrf51822") == (board.cpu.name == "cortex-m4")
        ),
        f"an {chip} has no latch that hides flash": (
            not board.has_callable_rom and chip != "nrf52840"
        ),
        "its flash has equal pages, written by the word": bool(
            board.flash.sectors or board.flash.write_bytes != WORD_BYTES
        ),
        f"regions must start and end on multiples of {granule} bytes": any(
            region.address % granule or region.length % granule for region in board.regions
        ),
        f"regions must lie below 0x{_FIRST_PERIPHERAL:08x}": any(
            region.end > _FIRST_PERIPHERAL for region in board.regions
        ),
        "it models at most 64 MiB of memory": (
            sum(region.length for region in board.regions) > _MAX_MEMORY_BYTES
        ),
        "the baud rate is above the clock's": baud > board.clock_hz,
        "a byte would take over 2^31 cycles": _byte_cycles(board, baud) >= 1 << 31,
    }
    for problem, applies in problems.items():
        if applies:
            message = f"the built-in emulator cannot run {board.name}: {problem}"
            raise UsageError("unsupported-board", message)


def offsets(board: Board) -> dict[Region, int]:
    """Return where each region starts in the flash or RAM file, which hold them back to back."""
    used = dict.fromkeys(Memory, 0)
    found = {}
    for region in board.regions:
        found[region] = used[region.memory]
        used[region.memory] += region.length
    return found


def _byte_cycles(board: Board, baud: int) -> int:
    return round(BITS_A_BYTE * board.clock_hz / baud)


def _region_kind(region: Region) -> str:
    if region.role in (Role.ROM, Role.IDENTITY, Role.PUF, Role.SLOT):
        return f"REGION_{region.role.name}"
    return "REGION_PRIVATE" if region.private else "REGION_OPEN"


@cache
def _unicorn() -> dict[str, Any]:
    """Load the library that the `unicorn` package ships, without its slow Python half."""
    package = importlib.util.find_spec("unicorn")
    folder = Path(package.origin).with_name("lib") if package and package.origin else None
    paths = [*folder.glob("libunicorn.so*"), *folder.glob("libunicorn*.dylib")] if folder else []
    if not paths:
        raise StateError("no-unicorn", "the emulator needs the `unicorn` package; reinstall rasura")
    library = ctypes.CDLL(str(paths[0]))
    ffi = load("emulator")[0]
    return {
        name: ffi.cast(field.type, ctypes.cast(library[f"uc_{name}"], ctypes.c_void_p).value)
        for name, field in ffi.typeof("machine_unicorn").fields
    }


def unicorn_processor(board: Board) -> dict[str, Any]:
    """Return the fields of a `machine_config` that set up Unicorn and its chip."""
    chip = getattr(load("emulator")[1], _CHIPS[chip_of(board)])
    return {"unicorn": _unicorn(), "cpu_model": _CPU_MODELS[board.cpu.name], "chip": chip}


class Configuration:
    """A `machine_config` in `value`, and the memory that it points to."""

    def __init__(self, storage: Storage, processor: dict[str, Any]) -> None:
        ffi, core = load("emulator")
        board = storage.board
        # These would keep the files from being unmapped, so only their addresses are kept.
        addresses = {}
        for name, mapped in storage.maps.items():
            with ffi.from_buffer(mapped) as view:
                addresses[name] = ffi.cast("uint8_t *", view)
        self._dumps = ffi.from_buffer("uint8_t[]", storage.dumps)
        self._regions = ffi.new(
            "machine_region[]",
            [
                {
                    "address": region.address,
                    "length": region.length,
                    "offset": offset,
                    "in_flash": region.memory is Memory.FLASH,
                    "kind": getattr(core, _region_kind(region)),
                }
                for region, offset in offsets(board).items()
            ],
        )
        self.value = ffi.new(
            "machine_config *",
            {
                **processor,
                "guarded": board.has_guard,
                "code_in_ram": board.code_in_ram,
                "board_baud": board.baud,
                "link_baud": storage.link.baud,
                "clock_hz": board.clock_hz,
                "byte_cycles": _byte_cycles(board, storage.link.baud),
                "engine_cycles": [board.engine_cycles(name) for name in ("sha256", "aes")],
                "page_bytes": board.flash.page_bytes,
                "rom_entry": board.rom_entry,
                "rom_exit": board.rom_exit,
                "erase_cycles": board.flash.erase_page_us * board.clock_hz // 1_000_000,
                "write_cycles": board.flash.write_word_us * board.clock_hz // 1_000_000,
                "regions": self._regions,
                "region_count": len(board.regions),
                "flash_bytes": memory_bytes(board, Memory.FLASH),
                "ram_bytes": memory_bytes(board, Memory.RAM),
                "dumps": self._dumps,
                "dump_count": sum(len(storage.dumps) // r.length for r in board.having(Role.PUF)),
                **addresses,
            },
        )
