"""A device under Renode.

The CPU runs 64 million instructions a second, and each millisecond the UART gets the bytes that are
due. A forbidden read or store raises a HardFault and has no effect, and a jump into hidden flash
finds an undefined instruction. DMA reads hidden flash as `DE` bytes; an nRF5340's cannot reach
flash at all. An STM32G0 loads its option bytes at every reset.

Code that runs where there is no memory ends Renode. That is the fault `lockup`: the device goes
back to its last save, and halts until a reset. Renode opens no port, and downloads nothing.
"""

import atexit
import random

from rasura.board import Board
from rasura.board.link import BITS_A_BYTE
from rasura.emulator.external import ExternalDevice, Incident, LockupError, Program, Slice
from rasura.emulator.renode.chips import Chip, chips
from rasura.emulator.renode.process import Process, find_renode
from rasura.errors import UsageError
from rasura.span import Span

#: Bench.cs runs the chip in steps of this length.
_STEP_SECONDS = 0.001

#: Renode takes seconds to start, so one that a device has finished with is kept for the next.
_spare: list[Process] = []


@atexit.register
def end_spare() -> None:
    while _spare:
        _spare.pop().close()


class RenodeDevice(ExternalDevice):
    title = "Renode"

    @classmethod
    def _extra_flash(cls, board: Board) -> dict[str, Span]:
        return chips()[board.chip].saved

    @classmethod
    def _check(cls, board: Board) -> None:
        if not (chip := chips().get(board.chip)) or board.has_guard:
            problem = f"it runs only the chips {', '.join(map(str, chips()))}, which have no guard"
        elif outside := [
            region
            for region in board.regions
            if not any(memory.contains(region) for memory in chip.memories[region.memory])
        ]:
            problem = f"its {board.chip} has no place for the region {outside[0].name} there"
        else:
            find_renode()
            return
        raise UsageError("unsupported-board", f"Renode cannot run {board.name}: {problem}")

    def _launch(self, chip: int, noise: random.Random) -> Program:
        return _Running(chips()[self.board.chip], chip, noise)


class _Running:
    def __init__(self, kind: Chip, chip: int, noise: random.Random) -> None:
        if _spare and _spare[0].chip is not kind:
            end_spare()
        self._process = _spare.pop() if _spare else Process(kind)
        self._seeds: tuple[int, int] | None = (chip >> 33, noise.getrandbits(31))
        self._unsent = b""

    def close(self) -> None:
        if self._process.is_idle and not _spare:
            _spare.append(self._process)
        else:
            self._process.close()

    def _ask(self, letter: bytes, first: int = 0, second: int = 0, data: bytes = b"") -> bytes:
        if seeds := self._seeds:
            self._seeds = None
            self._process.ask(b"c", *seeds)
        return self._process.ask(letter, first, second, data)

    def read(self, address: int, length: int) -> bytes:
        return self._ask(b"r", address, length)

    def write(self, address: int, data: bytes) -> None:
        self._ask(b"w", address, data=data)

    def reset(self) -> None:
        self._ask(b"z")
        self.drop_queued()

    def send(self, data: bytes) -> None:
        self._unsent += data

    @property
    def queued(self) -> int:
        return len(self._unsent)

    def drop_queued(self) -> None:
        self._unsent = b""

    def run(self, seconds: float, baud: int) -> Slice:
        steps, rate = max(1, round(seconds / _STEP_SECONDS)), baud // BITS_A_BYTE
        due = self._unsent[: int(steps * _STEP_SECONDS * rate) + 1]
        report, _, sent = self._ask(b"g", steps, rate, due).partition(b"\n")
        counts, *notes = (part.split() for part in report.decode().split(";"))
        steps, taken, instructions, in_slot = map(int, counts)
        self._unsent = self._unsent[taken:]
        incidents = [Incident(c, int(pc), int(at), c == "reset-request") for c, pc, at in notes]
        return Slice(sent, steps * _STEP_SECONDS, instructions, bool(in_slot), incidents)

    def settle(self) -> None:
        self._process.settle()

    def explain(self, error: OSError) -> OSError:
        said = self._process.last_words
        return LockupError(said) if "Lockup" in said else OSError(said or error)
