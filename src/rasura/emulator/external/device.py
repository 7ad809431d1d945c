"""A device whose memories live on disk, and whose program runs only while somebody reads."""

import ctypes
import random
import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar, Self

from rasura.board import Board, Memory, Role
from rasura.emulator.binding import offsets
from rasura.emulator.device import Outcome
from rasura.emulator.external.program import LockupError, Program, Slice
from rasura.emulator.external.state import FORMAT, State, read_out
from rasura.emulator.records import Counters, MachineEvent
from rasura.emulator.storage import (
    LOCK_WAIT_SECONDS,
    Storage,
    check_contents,
    damaged,
    memory_bytes,
    new_directory,
    pieces,
    stored_board,
)
from rasura.errors import StateError
from rasura.span import Span

_LONGEST_SLICE_SECONDS = 0.05
_SERVED_SECONDS = 0.005
#: A ROM that has not started the slot by then is taken to refuse it.
_LONGEST_BOOT_SECONDS = 3.0
#: What a ROM may still need once it has agreed to start the slot, which is when a command ends.
_LAST_STEPS_SECONDS = 0.05
_BOOT_STEP_SECONDS = 0.01
#: In real time. It bounds what is lost if this process is killed, or the CPU locks up.
_SAVE_EVERY_SECONDS = 1.0


class ExternalDevice(ABC):
    """Does what `Machine` does, but keeps no registers on disk.

    So an application that was running when the device was closed is started again at the next
    opening, before the line is connected.
    """

    #: The program's name. In lower case, it is the back end's.
    title: ClassVar[str]

    @classmethod
    def _extra_flash(cls, board: Board) -> dict[str, Span]:
        """Return the flash that the chip has beside the board's regions, by its file's name."""
        return {}

    @classmethod
    @abstractmethod
    def _check(cls, board: Board) -> None:
        """Refuse a board that the program cannot run, or a program that is not installed."""

    @abstractmethod
    def _launch(self, chip: int, noise: random.Random) -> Program:
        """Start the program with its memories empty."""

    def __init__(self, storage: Storage) -> None:
        """Take over `storage`. Callers use `create` or `open`."""
        self._storage = storage
        self.board: Board = storage.board
        self.directory: Path = storage.directory
        self._state = State.from_buffer_copy(storage.maps["state"])
        self._rom = self.board.region(Role.ROM)
        #: Each memory's file, and its offset there.
        self._places: dict[Span, tuple[str, int]] = {
            **{region: (region.memory, at) for region, at in offsets(self.board).items()},
            **{span: (name, 0) for name, span in self._extra_flash(self.board).items()},
        }
        self._program: Program | None = None
        self._baud, self._saved_at = self.board.baud, 0.0
        self._open = self._powered = True
        self._held = self._locked_up = self._in_burst = self._has_run = False

    @classmethod
    def _sizes(cls, board: Board) -> dict[str, int]:
        sizes = {memory.value: memory_bytes(board, memory) for memory in Memory}
        sizes |= {name: span.length for name, span in cls._extra_flash(board).items()}
        return sizes | {"state": ctypes.sizeof(State)}

    @classmethod
    def create(
        cls,
        directory: Path,
        board: Board,
        rom: bytes,
        *,
        seed: int | None = None,
        dumps: Sequence[bytes] = (),
    ) -> Self:
        cls._check(board)
        check_contents(board, rom, dumps)
        seeds = random.Random(secrets.randbits(128) if seed is None else seed)  # a model
        with (
            new_directory(directory, board, dumps, cls._sizes, cls.title.lower()) as draft,
            cls(Storage(draft, LOCK_WAIT_SECONDS, cls._sizes)) as device,
        ):
            device._state = State(FORMAT, 0, seeds.getrandbits(64), seeds.getrandbits(64), True)
            for span in cls._extra_flash(board).values():
                device.poke(span.address, b"\xff" * span.length)
            device.poke(device._rom.address, rom)
            device._power_up()
        return cls.open(directory)

    @classmethod
    def open(cls, directory: Path, *, wait: float = LOCK_WAIT_SECONDS) -> Self:
        cls._check(stored_board(directory))
        device = cls(Storage(directory, wait, cls._sizes))
        if not device._state.is_sane:
            device.close()
            raise damaged(directory, "state.bin has another format, or impossible values")
        return device

    def close(self) -> None:
        """Save the memories, and end the program."""
        if self._open:
            try:
                self._shut_down()
            finally:
                self._save_state()
                self._open = False
                self._storage.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # The lines.

    def write(self, data: bytes) -> None:
        self._state.bytes_in += len(data)
        if self._runs:
            self._started().send(bytes(data))

    def set_baud(self, rate: int) -> None:
        self._baud = rate

    def read(self, timeout: float) -> bytes:
        """Run until the device has sent something, or for at least `timeout` of its seconds."""
        data, end = b"", self.now() + timeout
        while not data and (left := end - self.now()) > 0:
            if self._runs:
                data = self._run(min(left, _LONGEST_SLICE_SECONDS))
            else:
                self._pass(left)
        self._state.bytes_out += len(data)
        return data

    def now(self) -> float:
        """Return the device's own time, which stands still while the host is busy elsewhere."""
        return int(self._state.nanoseconds) / 1e9

    def reset(self) -> None:
        self.hold_reset(True)
        self.hold_reset(False)

    def power_cycle(self) -> None:
        self.set_power(False)
        self.set_power(True)

    def hold_reset(self, held: bool) -> None:
        if held and not self._held and self._powered:
            self._state.record("line")
            self._state.resets += 1
            self._restart()
        self._held = held

    def set_power(self, on: bool) -> None:
        if on and not self._powered:
            self._power_up()
        elif self._powered and not on:
            self._state.record("switch")
        self._powered = on

    # For a server.

    def advance(self, seconds: float, idle_seconds: float) -> tuple[bytes, Outcome]:
        """Waiting cannot be told from work, so a device that sends nothing counts as idle."""
        data = self.read(min(seconds, max(idle_seconds, _SERVED_SECONDS)))
        was_in_burst, self._in_burst = self._in_burst, bool(data)
        if data:
            return data, Outcome.BURST_GOES_ON
        return data, Outcome.BURST_ENDED if was_in_burst else Outcome.IDLE

    @property
    def queued(self) -> int:
        return self._program.queued if self._program else 0

    def drop_queued(self) -> None:
        if self._program:
            self._program.drop_queued()

    # The test bench.

    def peek(self, address: int, length: int) -> bytes:
        parts = self._pieces(address, length)
        for memory, start, end in parts:
            if program := self._program:
                with self._watching(program):
                    self._store(memory, start, program.read(start, end - start))
        return b"".join(self._stored(*part) for part in parts)

    def poke(self, address: int, data: bytes) -> None:
        for memory, start, end in self._pieces(address, len(data)):
            piece = bytes(data[start - address : end - address])
            self._store(memory, start, piece)
            if program := self._program:
                with self._watching(program):
                    program.write(start, piece)

    def swap_chip(self, seed: int | None = None) -> None:
        self._shut_down()  # a program is given its chip when it starts
        state = self._state
        silicon = state.fresh_noise() if seed is None else random.Random(seed)  # a model
        state.chip, state.replaying = silicon.getrandbits(64), False
        self.power_cycle()

    @property
    def events(self) -> list[MachineEvent]:
        return self._state.events

    @property
    def counters(self) -> Counters:
        return self._state.counters

    # The program's life.

    @property
    def _runs(self) -> bool:
        return self._powered and not self._held and not self._locked_up

    def _started(self) -> Program:
        if program := self._program:
            return program
        self._require_open()
        try:
            program = self._launch(self._state.chip, self._state.fresh_noise())
        except OSError as error:
            raise StateError("emulator-failed", f"{self.title} would not start: {error}") from None
        self._program, self._saved_at = program, time.monotonic()
        self._save_state()
        try:
            with self._watching(program):
                for memory in self._places:
                    program.write(memory.address, self._stored(memory, memory.address, memory.end))
                program.reset()
        except BaseException:  # memories that are half loaded must never be saved
            self._discard()
            raise
        if not self._state.in_rom:
            with self._watching(program):
                self._await_application(program, _LONGEST_BOOT_SECONDS)
        return program

    def _await_application(self, program: Program, seconds: float) -> None:
        """Let the ROM go on, unseen by the device's own clock and line."""
        while seconds > 0:
            ran = program.run(_BOOT_STEP_SECONDS, self._baud)
            self._note(program, ran)
            seconds = 0 if ran.in_application else seconds - ran.seconds

    def _restart(self) -> None:
        self._locked_up, self._has_run, self._state.in_rom = False, False, True
        if program := self._program:
            with self._watching(program):
                program.reset()

    def _power_up(self) -> None:
        state, dumps = self._state, self._storage.dumps
        noise = state.fresh_noise()
        for region in self.board.regions:
            if region.role is Role.PUF and dumps and state.replaying:
                start = state.power_ups * region.length % len(dumps)
                self.poke(region.address, dumps[start : start + region.length])
            elif region.role is Role.PUF:
                self.poke(region.address, read_out(state.chip, noise, region.length))
            elif region.memory is Memory.RAM:
                self.poke(region.address, noise.randbytes(region.length))
        state.power_ups += 1
        self._restart()

    def _run(self, seconds: float) -> bytes:
        program, sent = self._started(), b""
        if self._runs:
            with self._watching(program):
                ran = program.run(seconds, self._baud)
                sent, self._has_run = ran.sent, True
                self._state.instructions += ran.instructions
                self._pass(ran.seconds)
                self._note(program, ran)
        return sent

    def _pass(self, seconds: float) -> None:
        self._state.nanoseconds += int(seconds * 1e9) + 1

    def _note(self, program: Program, ran: Slice) -> None:
        for incident in ran.incidents:
            self._state.record(incident.cause, incident.pc, incident.address)
            self._state.resets += incident.reset
        # What the ROM wrote must be on disk before an application can lock the CPU up.
        has_left_rom = self._state.in_rom and ran.in_application
        self._state.in_rom = not ran.in_application
        if has_left_rom or time.monotonic() > self._saved_at + _SAVE_EVERY_SECONDS:
            self._save(program)

    @contextmanager
    def _watching(self, program: Program) -> Iterator[None]:
        """Turn the end of the program into a fault of the device, if it was one, or an error."""
        try:
            yield
        except OSError as error:
            cause = program.explain(error)
            self._discard()
            if not isinstance(cause, LockupError):
                raise StateError("emulator-failed", f"{self.title} failed: {cause}") from None
            self._locked_up = True
            self._state.record("lockup")

    def _shut_down(self) -> None:
        if program := self._program:
            try:
                with self._watching(program):
                    program.settle()
                    if self._state.in_rom and self._has_run and self._runs:
                        self._await_application(program, _LAST_STEPS_SECONDS)
                    self._save(program)
            finally:
                self._discard()

    def _discard(self) -> None:
        program, self._program = self._program, None
        if program:
            program.close()

    # The files.

    def _save(self, program: Program) -> None:
        """Read everything first, so that the files never hold parts of two moments."""
        contents = {memory: program.read(memory.address, memory.length) for memory in self._places}
        for memory, data in contents.items():
            self._store(memory, memory.address, data)
        self._saved_at = time.monotonic()
        self._save_state()

    def _save_state(self) -> None:
        self._storage.maps["state"][:] = bytes(self._state)

    def _pieces(self, address: int, length: int) -> list[tuple[Span, int, int]]:
        for span in self._extra_flash(self.board).values():
            if span.contains(Span(address, length)):
                return [(span, address, address + length)]
        return list(pieces(self.board, address, length))

    def _place(self, memory: Span, start: int, end: int) -> tuple[str, slice]:
        self._require_open()
        file, offset = self._places[memory]
        return file, slice(offset + start - memory.address, offset + end - memory.address)

    def _stored(self, memory: Span, start: int, end: int) -> bytes:
        file, part = self._place(memory, start, end)
        return self._storage.maps[file][part]

    def _store(self, memory: Span, start: int, data: bytes) -> None:
        file, part = self._place(memory, start, start + len(data))
        self._storage.maps[file][part] = data

    def _require_open(self) -> None:
        if not self._open:
            raise StateError("emulator-closed", f"the device in {self.directory} has been closed")
