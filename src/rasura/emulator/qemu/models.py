"""The QEMU machines that Rasura has drivers for, and whether a board fits one."""

import shutil
from dataclasses import dataclass

from rasura.board import Board, Memory, Region, Role
from rasura.errors import MissingToolError, UsageError
from rasura.span import Span

PROGRAM = "qemu-system-arm"


@dataclass(frozen=True)
class Model:
    #: What QEMU calls it.
    name: str
    cpu: str
    #: Without it, the machine has no isolation.
    has_trustzone: bool
    #: The ROM starts where this does.
    rom: Span
    flash: Span
    ram: Span
    #: The register that firmware polls for a byte from the line.
    uart_status: int

    def isolates_as(self, board: Board) -> bool:
        return board.has_secure_world if self.has_trustzone else not board.keeps_secret

    def holds(self, region: Region) -> bool:
        if region.role is Role.ROM:
            return region.address == self.rom.address and self.rom.contains(region)
        return (self.flash if region.memory is Memory.FLASH else self.ram).contains(region)


_NRF51_FLASH, _NRF51_RAM = Span(0, 256 << 10), Span(0x2000_0000, 16 << 10)
_AN505_CODE, _AN505_RAM = Span(0x1000_0000, 4 << 20), Span(0x8000_0000, 16 << 20)

#: By the board's drivers.
_MODELS = {
    "nrf": Model(
        "microbit", "cortex-m0", False, _NRF51_FLASH, _NRF51_FLASH, _NRF51_RAM, 0x4000_2108
    ),
    "an505": Model(
        "mps2-an505",
        "cortex-m33",
        True,
        _AN505_CODE,
        _AN505_RAM,
        _AN505_RAM,
        0x4020_0004,
    ),
}


def model_of(board: Board) -> Model:
    """Return the machine that runs `board`, or say why none does."""
    if not (model := _MODELS.get(board.drivers)):
        problem = f"it runs only the drivers {' and '.join(_MODELS)}"
    elif board.cpu.name != model.cpu or not model.isolates_as(board):
        isolation = "TrustZone" if model.has_trustzone else "no isolation"
        problem = f"its {model.name} is a {model.cpu} with {isolation}"
    elif outside := [region for region in board.regions if not model.holds(region)]:
        problem = f"its {model.name} has no place for the region {outside[0].name} at that address"
    else:
        return model
    raise UsageError("unsupported-board", f"QEMU cannot run {board.name}: {problem}")


def find_qemu(board: Board) -> str:
    if not (path := shutil.which(PROGRAM)):
        message = f"{board.name} runs under QEMU, and {PROGRAM} is not on the PATH; install it"
        raise MissingToolError("no-qemu", message)
    return path
