"""The conversation with the self-test image, and how a check ends."""

import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum, StrEnum

from rasura.board import Board
from rasura.protocol.frames import ANSWER, Decoder, Frame
from rasura.span import Span
from rasura.transport import Line

UNSUPPORTED = 2
_GREETING_SECONDS = 1.0
#: No request but the journal's needs more of the CPU than this.
_WORK_CYCLES = 4_000_000
#: A greeting, or a request and its answer without their bodies, with room to spare.
_FRAME_BYTES = 600


class Ask(IntEnum):
    """As in `firmware/selftest/operations.h`. A value is an address unless it is said not to be."""

    HELLO = 0x60  # gives the page size, and a body of version, fingerprint and every byte value
    ECHO = 0x61
    WAIT = 0x62  # value: milliseconds; gives 1 if `receive` timed out
    ERASE = 0x63
    PROGRAM = 0x64
    READ = 0x65  # body: a length; reads through the port
    CHECKSUM = 0x66  # body: a length; gives the CRC-32 of mapped memory
    JOURNAL = 0x67  # body: a record
    RANDOM = 0x68  # body: a buffer to fill
    HASH = 0x69  # value: a hash's code
    ENCRYPT = 0x6A  # value: 1 for the engine; body: a block, then a key
    TARGETS = 0x6B  # gives the exposure, and a body of two addresses: a spare page and a function
    LEAVE = 0x6C  # sets the locks and starts the slot, as a ROM does

    PROBE_READY = 0x70  # sent unasked: at the start, and before each attempt
    PROBE_READ = 0x71  # gives the word
    PROBE_WRITE = 0x72  # body: a word
    PROBE_PROGRAM = 0x73
    PROBE_ERASE = 0x74
    PROBE_JUMP = 0x75
    PROBE_DMA_READ = 0x76  # the word is in the answer, or on the line before it
    PROBE_DMA_WRITE = 0x77
    PROBE_UNLOCK = 0x78
    PROBE_ERASE_SETTINGS = 0x79
    PROBE_ERASE_ALL = 0x7A
    PROBE_RESET = 0x7B  # answered only if it cannot
    PROBE_RAM_POWER = 0x7C  # gives 0 unless it reached the switch


class Result(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Check:
    name: str
    result: Result
    detail: str = ""


class FaultError(Exception):
    """The board fails the check."""


class SilenceError(FaultError):
    """It also cannot be reached for the next."""


class AbsentError(FaultError):
    """The check is skipped."""


class InapplicableError(FaultError):
    """The check has no meaning on this chip, and is not listed."""


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise FaultError(otherwise)


def judge(checks: Iterable[tuple[str, Callable[[], None]]]) -> Iterator[Check]:
    """Run each check, and yield it as it ends."""
    lost = False
    for name, check in checks:
        if lost:
            yield Check(name, Result.SKIPPED, "the board cannot be reached")
            continue
        try:
            check()
        except InapplicableError:
            continue
        except FaultError as fault:
            lost = isinstance(fault, SilenceError)
            absent = isinstance(fault, AbsentError)
            yield Check(name, Result.SKIPPED if absent else Result.FAILED, str(fault))
        else:
            yield Check(name, Result.PASSED)


class Bench:
    """Nothing is asked twice: a repeat would hide a line that loses bytes."""

    def __init__(self, line: Line, board: Board) -> None:
        self.line, self.board = line, board
        #: Every byte that has come since the last request, in a frame or not.
        self.heard = b""
        self._decoder, self._frames, self._sequence = Decoder(), deque[Frame](), 0

    def ask(self, what: Ask, value: int = 0, body: bytes = b"", seconds: float = 0) -> Frame:
        """Return the answer to a request that may take `seconds` more than most."""
        answer = self.exchange(what, value, body, seconds)
        asked = what.name.lower() + (f" at {value:#x}" if Ask.ERASE <= what <= Ask.READ else "")
        if answer is None or answer.operation != what | ANSWER:
            raise SilenceError(f"no answer to {asked}: the board hangs or has crashed")
        if answer.status == UNSUPPORTED and what in (Ask.HASH, Ask.ENCRYPT):
            raise AbsentError("the port has no such engine")
        if answer.status == UNSUPPORTED and what is Ask.RANDOM:
            raise AbsentError("the port has no random source")
        require(answer.status == 0, f"{asked} returned the status {-answer.status}")
        return answer

    def exchange(self, what: Ask, value: int, body: bytes, seconds: float) -> Frame | None:
        """Return the answer, or for a probe the greeting that shows that the board was reset."""
        reset = {(Ask.HELLO, 0)} if what >= Ask.PROBE_READY else set()
        if greeting := self._listen(reset, 0):
            return greeting
        self._sequence, self.heard = self._sequence % 255 + 1, b""
        self.line.write(Frame(what, self._sequence, value, body).encode())
        seconds += _WORK_CYCLES / self.board.clock_hz
        seconds += (2 * len(body) + _FRAME_BYTES) * self.line.byte_seconds
        return self._listen({(what, self._sequence), *reset}, 2 * seconds + 4 * self.line.patience)

    @property
    def attempted(self) -> bool:
        """Whether the probe application has said that it is making the last request's access."""
        receipt = Frame(Ask.PROBE_READY | ANSWER, self._sequence)
        return receipt in Decoder().feed(self.heard)

    def greeting(self, what: Ask = Ask.HELLO) -> Frame | None:
        """Wait for what the image, or the probe application, says unasked when it starts."""
        seconds = _GREETING_SECONDS + _FRAME_BYTES * self.line.byte_seconds
        return self._listen({(what, 0)}, seconds + self.line.latency)

    def checksum(self, span: Span) -> int:
        seconds = 200 * span.length / self.board.clock_hz
        return self.ask(
            Ask.CHECKSUM, span.address, span.length.to_bytes(4, "little"), seconds
        ).value

    def holds(self, address: int, data: bytes | bytearray) -> bool:
        return self.checksum(Span(address, len(data))) == zlib.crc32(data)

    def erase(self, sector: Span) -> None:
        self.ask(Ask.ERASE, sector.address, seconds=self.board.flash.erase_seconds(sector.length))

    def program(self, address: int, data: bytes) -> None:
        self.ask(Ask.PROGRAM, address, data, self.board.flash.write_seconds(len(data)))

    def _listen(self, wanted: set[tuple[Ask, int]], seconds: float) -> Frame | None:
        deadline = self.line.now() + seconds
        while self._frames or (left := deadline - self.line.now()) > 0:
            if not self._frames:
                self.heard += (data := self.line.read(left))
                self._frames += self._decoder.feed(data)
            elif ((frame := self._frames.popleft()).operation ^ ANSWER, frame.sequence) in wanted:
                return frame
        return None
