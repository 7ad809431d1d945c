"""The shape of a board's flash, and how long it takes."""

from collections.abc import Iterator
from dataclasses import dataclass

from rasura.span import Span

#: The usual write unit, and the least that the library writes at once.
WORD_BYTES = 4
MAX_WRITE_BYTES = 256


@dataclass(frozen=True)
class Sectors(Span):
    """A run of sectors whose size is not the page's."""

    each: int
    erase_us: int


@dataclass(frozen=True)
class Flash:
    #: The unit of erasure, wherever `sectors` gives no other.
    page_bytes: int
    erase_page_us: int
    #: For one write unit.
    write_word_us: int
    write_bytes: int = WORD_BYTES
    sectors: tuple[Sectors, ...] = ()
    #: As a torn unit's do under ECC.
    reads_can_fail: bool = False
    #: How many erasures the maker rates a sector for.
    erase_cycles: int = 10_000

    @property
    def is_plain(self) -> bool:
        """Whether a port needs neither `sectors` nor `try_read`."""
        return not self.sectors and not self.reads_can_fail

    def sector_bytes(self, address: int) -> int:
        """Return the size of the sector that holds an address."""
        runs = (run.each for run in self.sectors if run.address <= address < run.end)
        return next(runs, self.page_bytes)

    def is_border(self, address: int) -> bool:
        """Whether one sector ends, and the next starts, at an address."""
        return address % self.sector_bytes(address) == 0

    def sectors_in(self, span: Span) -> Iterator[Span]:
        """Yield the sectors of a span that starts on a border."""
        address = span.address
        while address < span.end:
            yield (sector := Span(address, self.sector_bytes(address)))
            address = sector.end

    def erase_seconds(self, length: int) -> float:
        """Return the time to erase this much, in sectors of whichever size is slowest."""
        sizes = [(self.page_bytes, self.erase_page_us)]
        sizes += [(run.each, run.erase_us) for run in self.sectors]
        return max(-(-length // size) * microseconds for size, microseconds in sizes) / 1e6

    def write_seconds(self, length: int) -> float:
        return -(-length // self.write_bytes) * self.write_word_us / 1e6
