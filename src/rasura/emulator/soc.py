"""The `soc` board: RTL under Verilator, behind the same interface as the built-in emulator."""

import ctypes
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

from rasura.board import Board, Role
from rasura.emulator.machine import Machine
from rasura.emulator.storage import memory_sizes, pieces
from rasura.emulator.verilate import Design, Engine, simulator
from rasura.errors import UsageError
from rasura.native import load

_REGISTERS = (
    *("pc", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1"),
    *(f"a{number}" for number in range(8)),
    *(f"s{number}" for number in range(2, 12)),
    *(f"t{number}" for number in range(3, 7)),
)


@dataclass(frozen=True)
class Meter:
    """Counts of clock cycles, and of the rest, since firmware last set `SOC_METER`."""

    cycles: int
    instructions: int
    #: While a master waited for the engine.
    read_busy: int
    write_busy: int
    #: While the engine's cipher computed a round.
    read_cipher: int
    write_cipher: int
    #: Changes on the address and data wires to DRAM.
    dram_toggles: int


@cache
def _core(library: Path) -> Any:
    return load("emulator")[0].dlopen(str(library))


@cache
def _extra(library: Path, name: str, result: Any) -> Any:
    """Return a function that the SoC has beyond machine.h."""
    function = ctypes.CDLL(str(library))[f"soc_{name}"]
    function.restype = result
    return function


class Soc(Machine):
    """It takes neither a capacitor nor a link.

    Time jumps only while the CPU waits for the UART, the timer or flash, has halted, or runs `j .`.
    A reset tears a flash operation as a power cut does, and the UART holds bytes back instead of
    overrunning. A device that was closed under another build of the simulator loses power.
    """

    emulator = "verilator"
    engine: ClassVar[Engine] = Engine.DEFAULT
    plain_bytes: ClassVar[int] = 0

    @classmethod
    def _library(cls, board: Board) -> Path:
        return simulator(Design(board, cls.engine, cls.plain_bytes))

    @classmethod
    def _core_for(cls, board: Board) -> Any:
        return _core(cls._library(board))

    @classmethod
    def _sizes(cls, board: Board) -> dict[str, int]:
        return memory_sizes(board) | {"state": cls._core_for(board).machine_state_bytes(0)}

    def _processor(self) -> dict[str, Any]:
        return {}

    def set_baud(self, rate: int) -> None:
        """Do nothing: the SoC's UART has one rate."""

    def peek(self, address: int, length: int) -> bytes:
        """Read flash or RAM. The application's RAM is read through the engine, cache and all."""
        parts = []
        for region, start, end in pieces(self.board, address, length):
            if region.role is Role.RAM:
                words = (self._call("probe", at) for at in range(start & ~3, end, 4))
                plain = b"".join(word.to_bytes(4, "little") for word in words)
                parts.append(plain[start % 4 :][: end - start])
            else:
                parts.append(super().peek(start, end - start))
        return b"".join(parts)

    def registers(self) -> dict[str, int]:
        """Return pc and x1 to x31, by their names in the calling convention."""
        return {name: self._call("register", number) for number, name in enumerate(_REGISTERS)}

    @property
    def dram(self) -> bytes:
        """What a probe on the board would find: the engine's store."""
        return ctypes.string_at(self._pointer("dram"), 2 * self.board.region(Role.RAM).length)

    def tamper(self, offset: int, data: bytes) -> None:
        """Change DRAM behind the engine's back."""
        if not 0 <= offset <= len(self.dram) - len(data):
            raise UsageError("bad-range", f"the engine's store has {len(self.dram)} bytes")
        ctypes.memmove(self._pointer("dram") + offset, data, len(data))

    @property
    def meter(self) -> Meter:
        counts = ctypes.c_uint64 * len(fields(Meter))
        return Meter(*counts.from_address(self._pointer("meter")))

    def _pointer(self, name: str) -> int:
        return self._call(name, 0, ctypes.c_void_p)

    def _call(self, name: str, argument: int, result: Any = ctypes.c_uint32) -> int:
        function = _extra(self._library(self.board), name, result)
        handle = ctypes.c_void_p(int(self._ffi.cast("uintptr_t", self._handle)))
        return int(function(handle, ctypes.c_uint32(argument)))
