"""What an external device keeps besides its memories, and what its RAM holds at power-up."""

import random
from ctypes import LittleEndianStructure, c_uint32, c_uint64
from functools import lru_cache
from statistics import NormalDist

from rasura.emulator.records import Counters, EventKind, MachineEvent

FORMAT = 1
_EVENTS_KEPT = 64
#: The model of core/sram.c: two read-outs differ in 5% of their cells.
_NOISE = 0.112
#: The file stores a cause by its place here.
CAUSES = {
    "line": EventKind.RESET,
    "switch": EventKind.POWER_CUT,
    "lockup": EventKind.FAULT,
    "hard-fault": EventKind.FAULT,
    "secure-fault-access": EventKind.VIOLATION,
    "secure-fault-entry": EventKind.VIOLATION,
    "secure-fault": EventKind.VIOLATION,
    "locked-write": EventKind.VIOLATION,
    "no-execute": EventKind.VIOLATION,
    "mpu-write": EventKind.VIOLATION,
    "private-read": EventKind.VIOLATION,
    "reset-request": EventKind.RESET,
}


class _Event(LittleEndianStructure):
    _fields_ = (("nanoseconds", c_uint64), *((n, c_uint32) for n in ("cause", "pc", "address")))


class State(LittleEndianStructure):
    """The layout of `state.bin`."""

    _fields_ = (
        *((name, c_uint64) for name in ("format", "nanoseconds", "chip", "noise")),
        *((name, c_uint32) for name in ("replaying", "in_rom")),
        *((name, c_uint64) for name in ("instructions", "resets", "power_ups")),
        *((name, c_uint64) for name in ("bytes_in", "bytes_out", "event_count")),
        ("ring", _Event * _EVENTS_KEPT),
    )

    @property
    def is_sane(self) -> bool:
        return self.format == FORMAT and all(event.cause < len(CAUSES) for event in self.ring)

    def record(self, cause: str, pc: int = 0, address: int = 0) -> None:
        event = _Event(self.nanoseconds, list(CAUSES).index(cause), pc, address)
        self.ring[self.event_count % _EVENTS_KEPT] = event
        self.event_count += 1

    @property
    def events(self) -> list[MachineEvent]:
        causes, found = list(CAUSES.items()), []
        for number in range(max(0, self.event_count - _EVENTS_KEPT), self.event_count):
            raw = self.ring[number % _EVENTS_KEPT]
            cause, kind = causes[raw.cause]
            found.append(MachineEvent(kind, cause, raw.pc, raw.address, raw.nanoseconds / 1e9))
        return found

    @property
    def counters(self) -> Counters:
        """Neither the ROM's share of the instructions nor the flash operations are counted."""
        return Counters(
            self.instructions,
            0,
            0,
            0,
            self.resets,
            self.power_ups,
            self.bytes_in,
            self.bytes_out,
            0,
        )

    def fresh_noise(self) -> random.Random:
        """Return a generator that this device has not used before."""
        self.noise += 1
        return random.Random(f"noise {self.noise}")  # a model


@lru_cache(maxsize=2)
def _chances(chip: int, cells: int) -> list[float]:
    """Return how often each cell is 1: when its fixed mismatch plus fresh noise is positive."""
    silicon, noise = random.Random(f"chip {chip}"), NormalDist(0, _NOISE)  # a model
    return [noise.cdf(silicon.gauss()) for _ in range(cells)]


def read_out(chip: int, noise: random.Random, length: int) -> bytes:
    """Return one power-up state."""
    draw = noise.random
    bits = ["01"[draw() < chance] for chance in _chances(chip, 8 * length)]
    return int("".join(bits), 2).to_bytes(length)
