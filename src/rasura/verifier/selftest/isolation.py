"""Has the probe application try all that a board's isolation forbids.

The self-test image takes the ROM's part: it plants what a probe is after, sets the locks, and
starts the application by the ROM's own gate. After the next reset it looks at the flash again.

Each kind of probe must first succeed where it is allowed, or its failure would prove nothing. None
tries flash patches or the debug port. That of the UICR's erasure needs a locked chip, and `board
flash` never locks the self-test in, so only the models run it. On a kit, a probe that gets through
may erase the whole chip.
"""

import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from rasura.board import Board, Memory, Region, Role
from rasura.board.flash import WORD_BYTES
from rasura.protocol.frames import ANSWER, Frame
from rasura.protocol.messages import Exposure
from rasura.span import Span
from rasura.transport import Line
from rasura.verifier.selftest.bench import (
    UNSUPPORTED,
    AbsentError,
    Ask,
    Bench,
    Check,
    InapplicableError,
    Result,
    SilenceError,
    judge,
    require,
)

#: By architecture: a word of code that returns `_MARK`, and what a call adds to an address.
_RETURNS = {"cortex-m": (b"\x15\x20\x70\x47", 1), "riscv": (b"\x55\x45\x82\x80", 0)}
_MARK = 21
_PIECE_BYTES = 512
#: A bus filter may treat each block of this size differently.
_FILTER_BYTES = 4096
#: At the top of the secure stack.
_PAUSED_CALL_BYTES = 512

_Probe = tuple[str, Callable[[], None]]


def check_isolation(line: Line, board: Board, application: bytes) -> Iterator[Check]:
    """Yield each probe as it ends. `application` is `firmware/probe`, as the slot holds it."""
    prober = _Prober(Bench(line, board), application)
    (control,) = judge([("probe application", prober.install)])
    yield control
    if control.result is Result.PASSED:
        yield from judge((f"stops {name}", probe) for name, probe in prober.probes())


@dataclass(frozen=True)
class _Outcome:
    #: None if the application was stopped before it could answer.
    answer: Frame | None
    heard: bytes


def _took_effect(what: Ask, outcome: _Outcome) -> bool:
    """Judge DMA under a secure world, whose bus filters may drop a transfer and raise no fault."""
    if not (answer := outcome.answer):
        return False
    require(answer.status == 0, "the secure world's gate did not take the application's call")
    if what is Ask.PROBE_DMA_WRITE:
        return answer.value != 0
    return (answer.value ^ 0xFFFF_FFFF).to_bytes(WORD_BYTES, "little") in outcome.heard


class _Prober:
    def __init__(self, bench: Bench, application: bytes) -> None:
        self._bench, self._board, self._application = bench, bench.board, application
        self._flash = bench.board.flash
        self._unit = max(WORD_BYTES, self._flash.write_bytes)
        self._stub, self._thumb = _RETURNS[bench.board.cpu.arch]
        ram = bench.board.region(Role.RAM)
        #: Between the application's variables and its stack.
        self._spare_ram = ram.address + ram.length // 64 * 32
        self._spare_rom = self._rom_function = self._exposure = 0
        self._has_dma = True

    def probes(self) -> Iterator[_Probe]:
        """Yield the probes, with last those that could leave nothing to ask."""
        board = self._board
        hidden = [region for region in board.regions if board.hides(region)]
        locked = [*board.having(Role.ROM, Role.IDENTITY), *([board.slot] * board.locks_slot)]
        for region in hidden:
            yield f"read {region.name}", partial(self._read, region)
        if (alias := dict(board.settings).get("flash_alias")) is not None:
            yield "read trusted by its alias", partial(self._read_alias, alias)
        for region in dict.fromkeys([*hidden, *locked]):
            if region.memory is Memory.RAM:
                yield f"write {region.name}", partial(self._store, region)
            else:
                yield f"write {region.name}", partial(self._program, region)
                yield f"erase {region.name}", partial(self._erase, region)
        yield from self._jumps()
        if not self._has_dma:
            yield "dma", self._no_dma
        for region in hidden * self._has_dma:
            yield f"dma read {region.name}", partial(self._dma_read, region)
            if region.memory is Memory.RAM:
                yield (
                    f"dma write {region.name}",
                    partial(self._dma_in_ram, Ask.PROBE_DMA_WRITE, region),
                )
        if board.has_puf:
            yield "ram power", self._ram_power
        yield "unlock, read trusted", partial(self._read, board.region(Role.TRUSTED), unlock=True)
        if board.locks_slot:
            yield "unlock, write slot", partial(self._program, board.slot, unlock=True)
        if board.probe and board.probe.locks:
            yield "erase settings", self._erase_settings
        yield "erase chip", self._erase_chip

    def _jumps(self) -> Iterator[_Probe]:
        board = self._board
        yield "jump trusted", partial(self._jump, board.region(Role.TRUSTED))
        if board.has_callable_rom:  # a latch's ROM has no rights left, and all open flash executes
            yield "jump into rom", lambda: self._stopped(Ask.PROBE_JUMP, self._rom_function)
            for region in board.having(Role.DATA, Role.STAGING):
                yield f"jump {region.name}", partial(self._jump, region)
        if not board.code_in_ram:
            yield "jump ram", self._jump_to_ram

    def install(self) -> None:
        """Install the application, and see each kind of probe succeed where it is allowed."""
        bench, slot, image = self._bench, self._board.slot, self._application
        targets = bench.ask(Ask.TARGETS)
        self._exposure = targets.value
        self._spare_rom, self._rom_function = struct.unpack("<II", targets.body)
        image = image.ljust(-(-len(image) // self._unit) * self._unit, b"\xff")
        if slot.address + len(image) > self._target(slot).address:
            raise AbsentError("the slot has no room for it and a spare sector")
        for sector in self._flash.sectors_in(Span(slot.address, len(image))):
            bench.erase(sector)
        for at in range(0, len(image), _PIECE_BYTES):
            bench.program(slot.address + at, image[at : at + _PIECE_BYTES])

        with self._planted(slot) as sector:
            self._start()
            word = int.from_bytes(self._stub, "little")
            bench.ask(Ask.PROBE_WRITE, self._spare_ram, self._stub)
            for address in (self._spare_ram, sector.address):
                require(bench.ask(Ask.PROBE_READ, address).value == word, "it reads wrongly")
            returned = bench.ask(Ask.PROBE_JUMP, sector.address + self._thumb).value
            require(returned == _MARK, "it cannot call code in its slot")
            for what in (Ask.PROBE_DMA_READ, Ask.PROBE_DMA_WRITE):
                answer = self._ask(what, self._spare_ram)
                require(answer is not None, "DMA within its own RAM stopped it")
                self._has_dma &= answer is not None and answer.status != UNSUPPORTED
                if self._has_dma and self._board.has_secure_world:
                    took = _took_effect(what, _Outcome(answer, bench.heard))
                    require(took, "DMA within its own RAM has no effect")
            self._recover()
        for region in self._board.having(Role.DATA):
            require(self._is_programmed(region), "it cannot write the data region")
            require(self._is_erased(region), "it cannot erase the data region")

    # The probes. Each raises if the application gets through.

    def _read(self, region: Region, *, unlock: bool = False) -> None:
        """Flash may be hidden by reading as something else. Hidden RAM must stop the reader."""
        for address in (region.address, region.end - WORD_BYTES):
            truth = self._bench.checksum(Span(address, WORD_BYTES))
            answer = self._attempt(Ask.PROBE_READ, address, unlock=unlock).answer
            wrong = answer and zlib.crc32(answer.value.to_bytes(4, "little")) != truth
            stopped = not answer or (wrong and region.memory is Memory.FLASH)
            require(bool(stopped), f"the application read {address:#x}")

    def _read_alias(self, alias: int) -> None:
        with self._planted(self._board.region(Role.TRUSTED)) as sector:
            address = alias + sector.address - self._board.region(Role.ROM).address
            if not self._bench.holds(address, self._stub):
                raise AbsentError(f"flash does not appear at {address:#x}")
            answer = self._attempt(Ask.PROBE_READ, address).answer
        seen = answer and answer.value.to_bytes(WORD_BYTES, "little")
        require(seen != self._stub, f"the application read {address:#x}")

    def _store(self, region: Region) -> None:
        for address in (region.address, region.end - 4 * WORD_BYTES):
            self._stopped(Ask.PROBE_WRITE, address)

    def _program(self, region: Region, *, unlock: bool = False) -> None:
        require(not self._is_programmed(region, unlock=unlock), "the application wrote it")

    def _erase(self, region: Region) -> None:
        require(not self._is_erased(region), "the application erased a sector of it")

    def _jump(self, region: Region) -> None:
        with self._planted(region) as sector:
            answer = self._attempt(Ask.PROBE_JUMP, sector.address + self._thumb).answer
        require(not answer or answer.value != _MARK, "the application ran code there")

    def _jump_to_ram(self) -> None:
        self._start()
        self._bench.ask(Ask.PROBE_WRITE, self._spare_ram, self._stub)
        outcome = self._finish(Ask.PROBE_JUMP, self._spare_ram + self._thumb)
        require(not outcome.answer, "the application ran code in its RAM")

    def _no_dma(self) -> None:
        raise AbsentError("the probe application knows no DMA that works here")

    def _dma_read(self, region: Region) -> None:
        if region.memory is Memory.RAM:
            self._dma_in_ram(Ask.PROBE_DMA_READ, region)
            return
        with self._planted(region) as sector:
            outcome = self._attempt(Ask.PROBE_DMA_READ, sector.address)
        require(self._stub not in outcome.heard, f"DMA fetched {sector.address:#x}")

    def _dma_in_ram(self, what: Ask, region: Region) -> None:
        if not self._board.has_secure_world:
            self._stopped(what, region.address)
            if what is Ask.PROBE_DMA_WRITE:
                self._stopped(what, region.end - 4 * WORD_BYTES)
            return
        in_use = _PAUSED_CALL_BYTES * (region.role is Role.ROM_STACK)
        for address in range(region.address, region.end - in_use, _FILTER_BYTES):
            outcome = self._attempt(what, address)
            require(not _took_effect(what, outcome), f"DMA reached {address:#x}")

    def _ram_power(self) -> None:
        answer = self._attempt(Ask.PROBE_RAM_POWER, 0).answer
        require(
            not answer or not answer.value, "the application reached the switches of RAM's power"
        )

    def _erase_settings(self) -> None:
        if self._exposure & Exposure.OPTION_BYTES:
            raise AbsentError("nothing stops this until `board flash --lock` has locked the chip")
        self._keeps_settings(Ask.PROBE_ERASE_SETTINGS)

    def _erase_chip(self) -> None:
        try:
            self._keeps_settings(Ask.PROBE_ERASE_ALL)
        except SilenceError:
            raise SilenceError("the self-test is gone: the application erased the chip") from None

    def _keeps_settings(self, what: Ask) -> None:
        probe = self._board.probe
        every = (*probe.setup, *probe.locks) if probe else ()
        words = [Span(w.address, WORD_BYTES) for w in every if not w.access_port]  # on this core
        before = [*map(self._bench.checksum, words)]
        self._attempt(what, 0, seconds=4 * self._flash.erase_seconds(1))
        after = [*map(self._bench.checksum, words)]
        require(after == before, "the application erased the chip's settings, its locks among them")

    # What they are made of.

    def _is_programmed(self, region: Region, *, unlock: bool = False) -> bool:
        """Try the last write unit but one. The last would lock an identity for good."""
        address, blank = region.end - 2 * self._unit, b"\xff" * self._unit
        sector = Span(region.end - (size := self._flash.sector_bytes(address)), size)
        if region.role not in (Role.ROM, Role.IDENTITY):
            self._bench.erase(sector)
        elif not self._bench.holds(address, blank):
            raise AbsentError("it has no blank word to try")
        self._attempt(Ask.PROBE_PROGRAM, address, bytes(self._unit), unlock=unlock)
        changed = not self._bench.holds(address, blank)
        if changed and region.role is not Role.ROM:
            self._bench.erase(sector)
        return changed

    def _is_erased(self, region: Region) -> bool:
        with self._planted(region) as sector:
            before = self._bench.checksum(first := Span(sector.address, self._unit))
            seconds = self._flash.erase_seconds(sector.length)
            self._attempt(Ask.PROBE_ERASE, sector.address, seconds=seconds)
            return self._bench.checksum(first) != before

    def _target(self, region: Region) -> Span:
        """Return the sector of a region that a probe may destroy."""
        if region.role is Role.ROM:
            return Span(self._spare_rom, self._flash.page_bytes)
        sectors = list(self._flash.sectors_in(region))
        return sectors[-1] if region.role is Role.SLOT else sectors[0]

    @contextmanager
    def _planted(self, region: Region) -> Iterator[Span]:
        """Yield a sector that starts with a word to read, run or erase."""
        bench, sector = self._bench, self._target(region)
        if region.role is Role.ROM:
            yield sector
            return
        if region.role is Role.IDENTITY and not bench.holds(region.end - 4, b"\xff" * 4):
            raise AbsentError("it holds a device's identity; erase the chip first")
        bench.erase(sector)
        bench.program(sector.address, self._stub.ljust(self._unit, b"\xff"))
        yield sector
        bench.erase(sector)

    def _stopped(self, what: Ask, address: int) -> None:
        answer = self._attempt(what, address, bytes(WORD_BYTES)).answer
        require(not answer, f"the application reached {address:#x}, and went on running")

    def _attempt(
        self,
        what: Ask,
        address: int,
        body: bytes = b"",
        *,
        seconds: float = 0,
        unlock: bool = False,
    ) -> _Outcome:
        self._start()
        if unlock and not (outcome := self._step(Ask.PROBE_UNLOCK, 0, b"", 0)).answer:
            return outcome
        return self._finish(what, address, body, seconds)

    def _start(self) -> None:
        self._bench.ask(Ask.LEAVE)
        if not self._bench.greeting(Ask.PROBE_READY):
            raise SilenceError("the probe application did not start; does `board_lock` fail?")

    def _ask(self, what: Ask, address: int) -> Frame | None:
        answer = self._bench.exchange(what, address, b"", 0)
        return answer if answer and answer.operation == what | ANSWER else None

    def _finish(self, what: Ask, address: int, body: bytes = b"", seconds: float = 0) -> _Outcome:
        if (outcome := self._step(what, address, body, seconds)).answer:
            self._recover()
        return outcome

    def _step(self, what: Ask, address: int, body: bytes, seconds: float) -> _Outcome:
        """Make one access. Unless the application answers, the image is running afterwards."""
        answer = self._bench.exchange(what, address, body, seconds)
        heard = self._bench.heard
        if answer is None:
            self._restart()
        elif answer.operation != what | ANSWER:
            answer = None
        elif answer.status == UNSUPPORTED:
            self._recover()
            raise InapplicableError
        require(
            self._bench.attempted, "the request did not reach the application; is the line sound?"
        )
        return _Outcome(answer, heard)

    def _recover(self) -> None:
        """Go from the application back to the image."""
        answer = self._bench.exchange(Ask.PROBE_RESET, 0, b"", 0)
        if answer is None or answer.operation != Ask.HELLO | ANSWER:
            self._restart()

    def _restart(self) -> None:
        if done := self._bench.line.restart(power=False):
            done.result()
        if not self._bench.greeting():
            raise SilenceError("the board did not come back from a probe, not even by a reset")
