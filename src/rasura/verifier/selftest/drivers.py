"""The checks of a board's drivers.

Every byte value must arrive, 1 KiB must come back at the full rate, and time-outs must be within
10%. Each region's first and last two sectors must erase, program and read, across their borders and
from unaligned buffers, and disturb nothing else. Records must survive a turn of the journal's ring.
Random bytes must show no repeat, stuck byte, biased bit or counter, and hashes and AES must give
known answers. What the port lacks is skipped.
"""

import contextlib
import hashlib
import itertools
from collections.abc import Callable, Iterator
from functools import partial

from rasura.board import Board, Region, Role
from rasura.board.flash import WORD_BYTES
from rasura.errors import UsageError
from rasura.native import load
from rasura.protocol.erasure.catalogue import Hash
from rasura.protocol.frames import OVERHEAD_BYTES
from rasura.span import Span
from rasura.transport import Line
from rasura.verifier.selftest.bench import (
    Ask,
    Bench,
    Check,
    FaultError,
    SilenceError,
    judge,
    require,
)

_VERSION = 2
#: FIPS 197, appendix C. Each key counts up from zero.
_AES_PLAIN = bytes(range(0, 256, 0x11))
_AES_ANSWERS = {16: "69c4e0d86a7b0430d8cdb78070b4c55a", 32: "8ea2b7ca516745bfeafc49904b496089"}


def check_drivers(line: Line, board: Board) -> Iterator[Check]:
    """Yield each check as it ends. This erases the board's trusted, slot, staging and data."""
    drivers = _Drivers(line, board)
    checks: dict[str, Callable[[], None]] = {
        "send": drivers.send,
        "receive": drivers.receive,
        "time-outs": drivers.timeouts,
    }
    for region in board.having(Role.TRUSTED, Role.SLOT, Role.STAGING, Role.DATA):
        checks[f"flash {region.role}"] = partial(drivers.flash, region)
    checks |= {"journal": drivers.journal, "random": drivers.random}
    checks |= {f"hash {each}": partial(drivers.hash, each) for each in Hash}
    for engine, key_bytes in itertools.product((False, True), _AES_ANSWERS):
        name = f"aes-{8 * key_bytes}{'-engine' * engine}"
        checks[name] = partial(drivers.aes, key_bytes, engine)

    return judge(checks.items())


def _pattern(seed: int, length: int) -> bytes:
    return hashlib.shake_128(seed.to_bytes(8)).digest(length)


def _reference_digest(kind: Hash, message: bytes) -> bytes:
    if kind.in_software in hashlib.algorithms_guaranteed:
        return hashlib.new(kind.in_software, message).digest()
    ffi, library = load()
    functions = getattr(library, f"rasura_hash_{kind.in_software}")
    context, digest = ffi.new("rasura_hash_context *"), ffi.new("uint8_t[32]")
    functions.init(context, ffi.NULL)
    functions.update(context, message, len(message))
    functions.final(context, digest)
    return bytes(digest)


class _Drivers:
    """Each public method is a check, and raises if the board fails it."""

    def __init__(self, line: Line, board: Board) -> None:
        self._line, self._board = line, board
        self._bench = Bench(line, board)

    def send(self) -> None:
        greeting = self._bench.greeting()
        if greeting is None:  # it greets only until it is first asked something
            with contextlib.suppress(FaultError):
                greeting = self._bench.ask(Ask.HELLO)
        if greeting is None:
            raise SilenceError(
                "no whole frame came: check that the board runs the self-test image, "
                "and then `board_start`, `send`, the pins and the baud rate"
            )
        if not greeting.body.startswith(bytes([_VERSION]) + self._board.fingerprint):
            raise UsageError(
                "wrong-board", f"that self-test was not built for {self._board.name} as it is now"
            )
        page = greeting.value
        require(page == self._board.flash.page_bytes, f"the port's `page_bytes` is {page}")

    def receive(self) -> None:
        burst = 4 * bytes(range(256))
        try:
            echo = self._bench.ask(Ask.ECHO, body=burst).body
        except SilenceError:
            raise SilenceError(
                "`receive` lost or changed some of 1 KiB sent at full rate"
            ) from None
        require(echo == burst, "the echo differs from what was sent")

    def timeouts(self) -> None:
        slack = self._line.latency + 3 * OVERHEAD_BYTES * self._line.byte_seconds
        for asked in (0, 100, 500):
            for _ in range(3):  # a busy host can only make it seem longer
                start = self._line.now()
                answer = self._bench.ask(Ask.WAIT, asked, seconds=asked / 100)
                took = self._line.now() - start
                require(answer.value == 1, "`receive` gave a byte when none was sent")
                if in_time := took <= 0.0011 * asked + slack:
                    break
            require(
                in_time and took >= 0.0009 * asked,
                f"a time-out of {asked} ms took {1000 * took:.0f} ms",
            )

    def flash(self, region: Region) -> None:
        bench, unit = self._bench, max(WORD_BYTES, self._board.flash.write_bytes)
        every = list(self._board.flash.sectors_in(region))
        sectors = dict.fromkeys([*every[:2], *every[-2:]], b"")
        spared = self._board.having(Role.IDENTITY, Role.KEPT)
        before = [bench.checksum(each) for each in spared]

        def compare(step: str) -> None:
            for sector, expected in sectors.items():
                same = not expected or bench.holds(sector.address, expected)
                require(
                    same, f"after {step}, the page at {sector.address:#x} holds the wrong bytes"
                )

        def erase(sector: Span) -> None:
            bench.erase(sector)
            sectors[sector] = b"\xff" * sector.length
            compare(f"erasing {sector.address:#x}")

        def program(address: int, length: int) -> None:
            bench.program(address, data := _pattern(address, length))
            for sector, old in sectors.items():
                if sector.overlaps(Span(address, length)):
                    start = address - sector.address
                    new = old[: max(start, 0)] + data[max(-start, 0) :] + old[start + length :]
                    sectors[sector] = new[: sector.length]
            compare(f"programming {length} bytes at {address:#x}")
            found = bench.ask(Ask.READ, address + 1, (length - 2).to_bytes(4, "little")).body
            require(found == data[1:-1] + b"\0", f"`read` gave wrong bytes at {address + 1:#x}")

        for sector in sectors:
            erase(sector)
        program(region.address, unit)
        for sector in sectors:
            if sector.length >= 16 * unit:
                program(sector.address + sector.length // 2, 3 * unit)
            if sector.length >= 4 * unit and any(sector.end == each.address for each in sectors):
                program(sector.end - max(32, unit), 2 * max(32, unit))
        if region.length > unit:
            program(region.end - unit, unit)
        for sector in sectors:
            erase(sector)
        for each, checksum in zip(spared, before, strict=True):
            require(bench.checksum(each) == checksum, f"{each.name} changed")

    def journal(self) -> None:
        flash, length = self._board.flash, self._board.region(Role.TRUSTED).length
        record = _pattern(0, min(flash.page_bytes // 8, 252))
        cycles = (length // len(record) + 2) * (length + 200 * flash.page_bytes)
        seconds = 4 * (flash.erase_seconds(length) + flash.write_seconds(length))
        self._bench.ask(Ask.JOURNAL, body=record, seconds=seconds + cycles / self._board.clock_hz)

    def random(self) -> None:
        """A sound source fails these less than once in ten million runs."""
        draws = [self._bench.ask(Ask.RANDOM, body=bytes(127), seconds=1).body for _ in range(8)]
        require(len(set(draws)) == len(draws), "two calls gave the same bytes")
        for place, column in enumerate(zip(*draws, strict=True)):
            require(len(set(column)) > 1, f"byte {place} of every call is {column[0]:#04x}")
        data = b"".join(draws)
        for bit in range(8):
            ones = sum(byte >> bit & 1 for byte in data)
            require(abs(ones - len(data) / 2) < 100, f"bit {bit} is set in {ones} of {len(data)}")
        steps = {(b - a) % 256 for a, b in itertools.pairwise(data)}
        require(min(len(set(data)), len(steps)) > 200, "the bytes follow a pattern")

    def hash(self, kind: Hash) -> None:
        for length in (0, 55, 56, 200):
            message = _pattern(length, length)
            digest = self._bench.ask(Ask.HASH, kind.code, message).body
            require(digest == _reference_digest(kind, message), f"wrong digest of {length} bytes")

    def aes(self, key_bytes: int, engine: bool) -> None:
        block = self._bench.ask(Ask.ENCRYPT, engine, _AES_PLAIN + bytes(range(key_bytes))).body
        require(block.hex() == _AES_ANSWERS[key_bytes], "wrong answer to the example of FIPS 197")
