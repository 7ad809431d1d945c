"""Whole erasures, as `rasura erase` runs them, of an emulated device with the full ROM."""

from dataclasses import dataclass
from pathlib import Path

from rasura.advisor import Advice, Chip, advise
from rasura.board import Board, Memory
from rasura.board.link import Link, uart
from rasura.emulator.storage import store_link
from rasura.protocol.erasure import Goal, Hash, Protocol
from rasura.protocol.erasure_report import ErasureReport
from rasura.protocol.frames import Decoder, Operation
from rasura.protocol.messages import Kind
from rasura.transport.emulated import EmulatedLine
from rasura.verifier import Verifier
from rasura.verifier.rig import NAME, Rig


@dataclass(frozen=True)
class Case:
    protocol: Protocol
    hash: Hash = Hash.SHA256
    #: By default, the board's UART.
    link: Link | None = None
    #: None is both memories.
    memory: Memory | None = Memory.RAM


class _Overheard(EmulatedLine):
    written = b""

    def write(self, data: bytes) -> None:
        self.written += data
        super().write(data)


class Subject(Rig):
    """An enrolled device with a full `rom`, in a home of its own."""

    def __init__(self, board: Board, home: Path, rom: Path) -> None:
        Verifier.init(home).close()
        super().__init__(home)
        self.board = board
        self.blank(NAME, board, rom=rom)
        self.enroll(NAME, board)

    def goal(self, case: Case) -> Goal:
        ram, flash = (
            sum(region.length for region in self.board.filled_regions if region.memory is memory)
            for memory in (Memory.RAM, Memory.FLASH)
        )
        return Goal(ram, 0 if case.memory else flash)

    def link(self, case: Case) -> Link:
        return case.link or uart(self.board.baud)

    def predict(self, case: Case) -> Advice:
        pairs = advise(self.goal(case), Chip.of(self.board), self.link(case))
        return next(pair for pair in pairs if (pair.name, pair.hash) == (case.protocol, case.hash))

    def erase(self, case: Case) -> ErasureReport:
        store_link(self.rack.directory(NAME), self.link(case))
        return self.verifier.erase(
            NAME, protocol=case.protocol, hash=case.hash, region=case.memory, late_rounds=0
        )

    def command_bytes(self) -> int:
        """Return the length of the order that starts an erasure."""
        line = _Overheard(self.rack.open(NAME))
        with Verifier(self.home, connect=lambda port, board: line) as verifier:
            verifier.erase(NAME, protocol=Protocol.PT, region=Memory.RAM)
        frames = Decoder().feed(line.written)
        return max(
            len(f.body) for f in frames if f.operation == Operation.PUT and f.body[0] == Kind.ERASE
        )
