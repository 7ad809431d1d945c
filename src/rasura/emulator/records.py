"""What a machine reports about itself."""

from dataclasses import dataclass
from enum import StrEnum

_ADVICE = {
    "unmodelled-peripheral": (
        "the built-in emulator lacks this register; other peripherals are Renode's job "
        "(`emu create --emulator renode`)"
    ),
    "fpu-disabled": "set CP10 and CP11 in CPACR before the first floating-point instruction",
    "no-handler": "the vector table has no handler there",
    "no-execute": "only the ROM and the slot execute, unless board.toml sets `code_in_ram`",
}


class EventKind(StrEnum):
    #: The CPU halted, until the next reset.
    FAULT = "fault"
    #: The guard reset the CPU.
    VIOLATION = "violation"
    RESET = "reset"
    POWER_CUT = "power-cut"


@dataclass(frozen=True)
class MachineEvent:
    kind: EventKind
    #: A stable name such as `private-read`. docs/emulators.md and docs/rtl.md explain them.
    cause: str
    pc: int
    #: What the instruction at `pc` touched or branched to; 0 for resets and power cuts.
    address: int
    #: In virtual seconds.
    time: float

    def __str__(self) -> str:
        text = f"{self.time:.6f} s: {self.kind} ({self.cause})"
        if self.kind in (EventKind.FAULT, EventKind.VIOLATION):
            text += f" at 0x{self.address:08x}, pc 0x{self.pc:08x}"
        return f"{text}: {_ADVICE[self.cause]}" if self.cause in _ADVICE else text


@dataclass(frozen=True)
class Stretch:
    """The most instructions, and the most virtual time, between two points of some kind."""

    instructions: int
    seconds: float


class Lock(StrEnum):
    """A rule that keeps an application from the ROM, which a test bench can leave out."""

    #: Private regions, and a latch's identity pages, are the ROM's alone.
    PRIVATE = "private"
    #: Nothing writes the ROM, or an identity that is complete.
    ROM = "rom"
    SLOT = "slot"
    EXECUTE = "execute"
    #: The ROM has one entry.
    ENTRY = "entry"
    #: The rules hold for DMA too.
    DMA = "dma"


@dataclass(frozen=True)
class Counters:
    """Totals since the machine was created."""

    instructions: int
    rom_instructions: int
    page_erases: int
    word_writes: int
    #: By the line, the guard or the firmware; power-ups are not included.
    resets: int
    power_ups: int
    bytes_in: int
    bytes_out: int
    #: Those of `bytes_in` that met a receiver that was off or full.
    bytes_lost: int

    @property
    def flash_operations(self) -> int:
        return self.page_erases + self.word_writes
