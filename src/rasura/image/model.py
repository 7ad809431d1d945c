"""What a firmware file puts in a slot, whatever its format."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from rasura.errors import InputError
from rasura.span import Span

_HASH_CHUNK = 1 << 16


@dataclass(frozen=True)
class Segment:
    """Consecutive bytes and the address of the first."""

    address: int
    data: bytes

    @property
    def end(self) -> int:
        return self.address + len(self.data)

    @property
    def span(self) -> Span:
        return Span(self.address, len(self.data))

    def __repr__(self) -> str:
        return f"Segment({self.span})"


@dataclass(frozen=True)
class Image:
    """The contents of a slot: `segments` in address order, and `erased_value` everywhere else."""

    format: str
    slot: Span
    segments: tuple[Segment, ...]
    erased_value: int = 0xFF
    #: Where the file held data that the caller asked to leave out.
    excluded: tuple[Span, ...] = ()

    def __post_init__(self) -> None:
        for segment in self.segments:
            if not self.slot.contains(segment.span):
                raise InputError("outside-slot", f"{segment.span} is outside the slot {self.slot}")
        for first, second in pairwise(self.segments):
            if second.address < first.end:
                raise InputError(
                    "conflicting-overlap",
                    f"{first.span} and {second.span} overlap or are out of order",
                )

    @property
    def size(self) -> int:
        """The bytes from the start of the slot to the end of the last segment."""
        return self.segments[-1].end - self.slot.address if self.segments else 0

    @property
    def gaps(self) -> tuple[Span, ...]:
        """The ranges between segments, which stay erased."""
        return tuple(
            Span(first.end, second.address - first.end)
            for first, second in pairwise(self.segments)
            if first.end < second.address
        )

    @cached_property
    def slot_sha256(self) -> bytes:
        """The digest of the whole slot, as a device holding this image measures it."""
        digest = hashlib.sha256()
        erased = memoryview(bytes([self.erased_value]) * _HASH_CHUNK)
        position = self.slot.address
        for segment in (*self.segments, Segment(self.slot.end, b"")):
            for start in range(position, segment.address, _HASH_CHUNK):
                digest.update(erased[: segment.address - start])
            digest.update(segment.data)
            position = segment.end
        return digest.digest()

    def flatten(self) -> bytes:
        """Return the first `size` bytes of the slot."""
        flat = bytearray([self.erased_value]) * self.size
        for segment in self.segments:
            flat[segment.address - self.slot.address : segment.end - self.slot.address] = (
                segment.data
            )
        return bytes(flat)
