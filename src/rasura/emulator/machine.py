"""One emulated device: its lines, which a verifier uses, and its test bench.

It takes a Cortex-M0, M0+ or M4 board with the `nrf` drivers, no TrustZone, flash of equal pages
that is written by the word, and regions on multiples of 1 KiB. Each file in `core/` says what its
part models. Beyond those:

- The core has 48 interrupts and 3 bits of priority on an M4, and 32 and 2 on an M0. An exception
  takes 16 cycles to enter, between two basic blocks. There is no flash patch unit, and an
  unprivileged thread can reach the core's registers. Under a guard, an interrupt stays pending
  while the ROM runs.
- Time skips to the next event when the CPU sleeps, runs `b .`, or polls an event register in a loop
  of up to 256 instructions. A loop that hides its count in memory may be skipped too. Resets that
  firmware causes with no byte read between them take twice as long each time, up to 65 ms.
- Peripherals are accessed by the word, and DMA reaches only RAM. The UART's FIFO holds 6 bytes. On
  an nRF52840, a rate that is over 3% from the host's loses bytes both ways.
- The watchdog, the power of RAM and GPREGRET outlive a reset that firmware asks for, and no other.
- An nRF52840 refuses ERASEALL while its ACL locks any page, which is an assumption. Its reset line
  works whatever PSELRESET holds, unlike the chip's.
- A PUF's cells are independent and do not age. After an access in an IT block, an event's `pc` can
  be a few instructions late.

To add a peripheral, define a `peripheral` in a new file of `core/`, and list it in `units.c`. Give
it a `next_event`, so that waiting for it is skipped. Its state goes in `chip_state`, which takes a
new `FORMAT` in `storage.py` and a conversion in `upgrade.c`.
"""

import hashlib
import math
import secrets
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, ClassVar, Self

from rasura.board import Board, Role
from rasura.board.model import MAX_BAUD, MIN_BAUD
from rasura.emulator.binding import (
    Configuration,
    check_supported,
    chip_of,
    offsets,
    unicorn_processor,
)
from rasura.emulator.device import Outcome
from rasura.emulator.records import Counters, EventKind, Lock, MachineEvent, Stretch
from rasura.emulator.storage import (
    LOCK_WAIT_SECONDS,
    Storage,
    builtin_sizes,
    check_contents,
    damaged,
    new_directory,
    pieces,
)
from rasura.errors import StateError, UsageError
from rasura.native import load

MAX_RUN_SECONDS = 1_000_000
#: Python sees Ctrl-C only between calls of the core.
_SLICE_SECONDS = 1
_UNLIMITED = (1 << 63) - 1
_REGISTERS = (*(f"r{number}" for number in range(13)), "sp", "lr", "pc", "xpsr")


def _derive(purpose: str, seed: int) -> int:
    return int.from_bytes(hashlib.sha256(f"{purpose} {seed}".encode()).digest()[:8], "little")


class Machine:
    """A device that lives in a directory. Use it from one thread at a time."""

    #: Its key in `BACKENDS`.
    emulator: ClassVar[str] = "builtin"

    def __init__(self, storage: Storage) -> None:
        """Take over `storage`. Callers use `create` or `open`."""
        self._ffi = load("emulator")[0]
        self._storage = storage
        self.board: Board = storage.board
        self.directory: Path = storage.directory
        try:
            self._core = self._core_for(self.board)
            self._configuration = Configuration(storage, self._processor())
            if not self._core.machine_state_is_sane(self._configuration.value):
                raise damaged(self.directory, "state.bin holds impossible values")
            self._opened = self._core.machine_open(self._configuration.value)
            if not self._opened:
                raise StateError("emulator-failed", "the CPU would not start; is memory short?")
        except BaseException:
            storage.close()
            raise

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
        """Make a device with `rom` in its rom region and the rest erased, and power it up.

        `seed` fixes the silicon and all noise. `dumps` are real read-outs for the PUF region.
        """
        cls._core_for(board)
        check_contents(board, rom, dumps)
        seed = secrets.randbits(128) if seed is None else seed
        with (
            new_directory(directory, board, dumps, cls._sizes, cls.emulator) as draft,
            cls.open(draft) as machine,
        ):
            machine.poke(board.region(Role.ROM).address, rom)
            machine._core.machine_seed(machine._handle, _derive("noise", seed))
            machine._core.machine_set_chip(machine._handle, _derive("chip", seed), True)
            machine.set_power(True)
        return cls.open(directory)

    @classmethod
    def open(cls, directory: Path, *, wait: float = LOCK_WAIT_SECONDS) -> Self:
        """Resume a device, waiting up to `wait` real seconds for another user to close it."""
        return cls(Storage(directory, wait, cls._sizes))

    def close(self) -> None:
        """Freeze the device as it is. Bytes still on the wire are lost."""
        if self._opened:
            handle, self._opened = self._opened, None
            self._core.machine_close(handle)
            self._storage.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # What a subclass replaces, to run another implementation of core/machine.h.

    @classmethod
    def _core_for(cls, board: Board) -> Any:
        check_supported(board)
        return load("emulator")[1]

    @classmethod
    def _sizes(cls, board: Board) -> dict[str, int]:
        return builtin_sizes(board)

    def _processor(self) -> dict[str, Any]:
        return unicorn_processor(self.board)

    # The lines.

    def write(self, data: bytes) -> None:
        """Queue bytes, which reach the UART at the link's rate as time passes."""
        if not self._core.machine_send(self._handle, bytes(data), len(data)):
            limit = self._core.MACHINE_QUEUE_BYTES
            raise UsageError("too-large", f"at most {limit} bytes can wait for the device")

    def read(self, timeout: float) -> bytes:
        """Run until the device has sent a burst or a few KB of one, or for `timeout` seconds."""
        self._run(timeout, until_burst=True)
        return self._received()

    def now(self) -> float:
        """Return the virtual seconds since the device was created."""
        return int(self._status.now) / self.board.clock_hz

    def set_baud(self, rate: int) -> None:
        """Set the host's end of the line, which until then has whatever rate the device has."""
        if not MIN_BAUD <= rate <= MAX_BAUD:
            raise UsageError("bad-number", f"a baud rate is from {MIN_BAUD} to {MAX_BAUD}")
        self._core.machine_set_baud(self._handle, rate)

    def reset(self) -> None:
        self.hold_reset(True)
        self.hold_reset(False)

    def power_cycle(self) -> None:
        self.set_power(False)
        self.set_power(True)

    def hold_reset(self, held: bool) -> None:
        self._core.machine_hold_reset(self._handle, held)

    def set_power(self, on: bool) -> None:
        self._core.machine_set_power(self._handle, on)

    # For a server, which ties waiting to the wall clock.

    def advance(self, seconds: float, idle_seconds: float) -> tuple[bytes, Outcome]:
        """Like `read`, but also return once the device has had no work for `idle_seconds`."""
        cycles, idle = self._cycles(seconds), self._cycles(idle_seconds)
        outcome = self._core.machine_run(self._handle, cycles, idle, True)
        return self._received(), Outcome[self._name("machine_outcome", outcome)]

    @property
    def queued(self) -> int:
        """How many written bytes have yet to reach the UART."""
        return int(self._core.machine_queued(self._handle))

    def drop_queued(self) -> None:
        self._core.machine_drop_queued(self._handle)

    # The test bench.

    def run(self, seconds: float) -> None:
        """Let virtual time pass. What the device sends is kept for `read`."""
        self._run(seconds, until_burst=False)

    def peek(self, address: int, length: int) -> bytes:
        """Read flash or RAM, whatever the guard says."""
        self._require_open()
        if uicr := self._uicr(address, length):
            return bytes(uicr)
        starts = offsets(self.board)
        parts = []
        for region, start, end in pieces(self.board, address, length):
            shift = starts[region] - region.address
            parts.append(self._storage.maps[region.memory][start + shift : end + shift])
        return b"".join(parts)

    def poke(self, address: int, data: bytes) -> None:
        """Write flash or RAM, whatever the guard says, in no virtual time."""
        if uicr := self._uicr(address, len(data)):
            uicr[:] = data
            return
        for _, start, end in list(pieces(self.board, address, len(data))):
            piece = bytes(data[start - address : end - address])
            self._core.machine_poke(self._handle, start, piece, len(piece))

    def swap_chip(self, seed: int | None = None) -> None:
        """Move the flash to other silicon, which is always modelled, and power that up."""
        handle = self._handle
        chip = self._core.machine_random(handle) if seed is None else _derive("chip", seed)
        self._core.machine_set_chip(handle, chip, False)
        self.power_cycle()

    def cut_power(
        self, *, flash_operation: int | None = None, instruction: int | None = None
    ) -> None:
        """Cut power during that flash operation or before that instruction, 0 being the next.

        With both, the first to come cuts it; with neither, it is cut now. The schedule replaces
        any earlier one, and outlasts resets and power cycles.
        """
        counts = (flash_operation, instruction)
        if any(count is not None and not 0 <= count <= _UNLIMITED for count in counts):
            raise UsageError("bad-number", "a power cut comes 0 or more steps from now")
        self._core.machine_schedule_cut(self._handle, *(-1 if n is None else n for n in counts))
        if counts == (None, None):
            self.set_power(False)

    def leave_out(self, *locks: Lock) -> None:
        """Make this a chip that lacks these locks, and has all others."""
        bits = sum(getattr(self._core, f"LOCK_{Lock(lock).name}") for lock in set(locks))
        self._core.machine_leave_out(self._handle, bits)

    def take_longest_masked(self) -> Stretch:
        """Return the longest that the application had interrupts masked, and start afresh."""
        longest = self._ffi.new("machine_stretch *")
        self._core.machine_take_longest_masked(self._handle, longest)
        return Stretch(longest.instructions, longest.cycles / self.board.clock_hz)

    def attach_supply(self, supply: Any) -> None:
        """For `rasura.emulator.supply`, which keeps `supply` alive until it passes NULL."""
        self._core.machine_attach_supply(self._handle, supply)

    def cancel_cut(self) -> None:
        self._core.machine_schedule_cut(self._handle, -1, -1)

    @property
    def powered(self) -> bool:
        return bool(self._status.powered)

    @property
    def events(self) -> list[MachineEvent]:
        """The latest faults, violations, resets and power cuts, oldest first."""
        status, kept = self._status, self._core.MACHINE_EVENTS
        numbers = range(max(0, status.event_count - kept), status.event_count)
        return [self._event(status.events[number % kept]) for number in numbers]

    @property
    def counters(self) -> Counters:
        counters = self._status.counters
        return Counters(*(getattr(counters, field.name) for field in fields(Counters)))

    def registers(self) -> dict[str, int]:
        """Return r0 to r12, sp, lr, pc and xpsr."""
        values = self._ffi.new("uint32_t[]", len(_REGISTERS))
        self._core.machine_registers(self._handle, values)
        return dict(zip(_REGISTERS, values, strict=True))

    def _uicr(self, address: int, length: int) -> Any:
        """Return a view of this range, if it lies in an nRF52840's UICR."""
        offset, size = address - self._core.MACHINE_UICR_ADDRESS, self._core.MACHINE_UICR_BYTES
        if chip_of(self.board) == "nrf52840" and 0 <= offset < offset + length <= size:
            return self._ffi.buffer(self._core.machine_uicr(self._handle) + offset, length)
        return None

    def _require_open(self) -> None:
        if not self._opened:
            raise StateError("emulator-closed", f"the device in {self.directory} has been closed")

    @property
    def _handle(self) -> Any:
        self._require_open()
        return self._opened

    @property
    def _status(self) -> Any:
        self._require_open()
        return self._ffi.cast("machine_status *", self._configuration.value.state)

    def _cycles(self, seconds: float) -> int:
        if not seconds <= MAX_RUN_SECONDS:
            message = f"a run lasts at most {MAX_RUN_SECONDS} virtual seconds, not {seconds}"
            raise UsageError("bad-number", message)
        return math.ceil(max(seconds, 0) * self.board.clock_hz)

    def _run(self, seconds: float, *, until_burst: bool) -> None:
        status = self._status
        end = status.now + self._cycles(seconds)
        while (left := end - status.now) > 0:
            cycles = min(left, _SLICE_SECONDS * self.board.clock_hz)
            outcome = self._core.machine_run(self._handle, cycles, _UNLIMITED, until_burst)
            if outcome != self._core.OUTCOME_TIME_UP:
                break

    def _received(self) -> bytes:
        length = self._ffi.new("size_t *")
        data = self._core.machine_receive(self._handle, length)
        return bytes(self._ffi.buffer(data, length[0]))

    def _name(self, enum: str, value: int) -> str:
        """Return the name of a C constant, without its prefix."""
        return str(self._ffi.typeof(enum).elements[value].partition("_")[2])

    def _event(self, raw: Any) -> MachineEvent:
        kind = EventKind[self._name("machine_event_kind", raw.kind)]
        cause = self._name("machine_cause", raw.cause).lower().replace("_", "-")
        return MachineEvent(kind, cause, raw.pc, raw.address, raw.time / self.board.clock_hz)
