"""What a `board.toml` says, as values. docs/boards.md describes each field."""

import hashlib
import struct
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from rasura.board.cpus import Cpu
from rasura.board.flash import WORD_BYTES, Flash
from rasura.span import Span

#: Any slower, and a byte would outlast the time for which the ROM listens after a reset.
MIN_BAUD = 300
MAX_BAUD = 100_000_000

#: The attributes of a `Board` that say what its isolation gives.
CAPABILITIES = (
    "keeps_secret",
    "has_trusted_storage",
    "has_callable_rom",
    "has_puf",
    "has_guard",
    "has_secure_world",
    "locks_rom",
    "locks_slot",
    "code_in_ram",
)


class Isolation(StrEnum):
    """What keeps the ROM's secrets from the application.

    Code asks a board for a capability, such as `Board.keeps_secret`, and never for this name.
    """

    NONE = "none"
    GUARD = "guard"
    TRUSTZONE = "trustzone"
    LATCH = "latch"


class Memory(StrEnum):
    FLASH = "flash"
    RAM = "ram"


class Role(StrEnum):
    """What a region is for. Who may touch it, and what erasure does to it, follow from this."""

    ROM = "rom"
    IDENTITY = "identity"
    TRUSTED = "trusted"
    CHECKPOINT = "checkpoint"
    SLOT = "slot"
    STAGING = "staging"
    DATA = "data"
    KEPT = "kept"
    RAM = "ram"
    ROM_WORK = "rom_work"
    ROM_STACK = "rom_stack"
    PUF = "puf"
    OTHER = "other"


_IN_RAM = {Role.RAM, Role.ROM_WORK, Role.ROM_STACK, Role.PUF}
_PRIVATE = {Role.TRUSTED, Role.CHECKPOINT, Role.ROM_WORK, Role.ROM_STACK, Role.PUF}
#: The least that TrustZone can make callable.
_CALLABLE_BYTES = 32
_CARRIED_BYTES = 640
_LATCHED = {Role.IDENTITY, Role.TRUSTED}
_LOCKED = {Role.ROM, Role.IDENTITY}


@dataclass(frozen=True)
class Region(Span):
    name: str
    role: Role

    @property
    def memory(self) -> Memory:
        return Memory.RAM if self.role in _IN_RAM else Memory.FLASH

    @property
    def private(self) -> bool:
        """Whether only the ROM can read or write it, under a guard or TrustZone."""
        return self.role in _PRIVATE

    @property
    def locked(self) -> bool:
        """Whether nothing can write it once the device is enrolled."""
        return self.role in _LOCKED


@dataclass(frozen=True)
class Word:
    """A word of a chip's configuration, which `board flash` programs."""

    name: str
    address: int
    value: int
    #: What it does, for the person who is asked to agree.
    does: str
    #: The bits that `value` sets. The others stay as they are.
    mask: int = 0xFFFF_FFFF
    #: On an STM32, the register through which this option word is programmed.
    option_register: int | None = None
    #: On an nRF53, the flash controller that stores it, and the debug port's way to that core.
    nvmc: int | None = None
    access_port: int = 0

    def over(self, before: int) -> int:
        return before & ~self.mask | self.value


@dataclass(frozen=True)
class Probe:
    """How a debug probe prepares the chip."""

    #: Written with every ROM.
    setup: tuple[Word, ...]
    #: What makes the isolation true.
    locks: tuple[Word, ...]


@dataclass(frozen=True)
class Grants:
    """What a secure world gives to the application. None is all that the ROM does not need."""

    interrupts: tuple[int, ...] | None = None
    pins: tuple[int, ...] | None = None
    peripherals: tuple[int, ...] | None = None


#: How many of each a board can number.
GRANT_LIMITS = {"interrupts": 512, "pins": 256, "peripherals": 256}


@dataclass(frozen=True)
class Board:
    name: str
    description: str
    cpu: Cpu
    #: The part, as pyOCD names it. Drivers that serve a family choose their locks by it.
    chip: str | None
    clock_hz: int
    isolation: Isolation
    #: Whether an application cannot change the ROM or the identity pages.
    locks_rom: bool
    #: Whether only the ROM can write the slot.
    locks_slot: bool
    #: Whether an application can run code from its RAM.
    code_in_ram: bool
    #: The folder under `firmware/drivers`, which is also the set of peripherals to emulate.
    drivers: str
    #: What runs the board when no silicon is at hand.
    emulator: str | None
    baud: int
    #: The highest rate to which a verifier may raise the line.
    max_baud: int
    #: The fewest cycles in which this chip can hash one 64-byte block, by any means.
    fastest_hash_cycles: int
    #: The families to take from a UF2 file.
    uf2_families: tuple[int, ...]
    flash: Flash
    #: The flash and RAM that the ROM knows, in order of address.
    regions: tuple[Region, ...]
    #: Writable memory that it neither uses nor fills, such as option bytes and backup registers.
    other_regions: tuple[Region, ...]
    application: Grants
    probe: Probe | None
    #: Numbers for the drivers, such as pins; each becomes a macro in `board.h`.
    settings: tuple[tuple[str, int], ...]
    #: The description as written; `parse_board` makes an equal board from it.
    text: str = field(compare=False, repr=False)
    #: The folder of the `board.toml`, unless the board was parsed from stored text.
    directory: Path | None = field(default=None, compare=False, repr=False)

    @property
    def keeps_secret(self) -> bool:
        """Whether the device has a key that no application can read, and so can be attested."""
        return self.isolation is not Isolation.NONE

    @property
    def has_trusted_storage(self) -> bool:
        """Whether only the ROM can write the journal."""
        return self.isolation is not Isolation.NONE

    @property
    def stages_updates(self) -> bool:
        """Whether its ROM swaps updates in from `staging`, which needs a journal it can trust."""
        return self.keeps_secret and bool(self.having(Role.STAGING))

    @property
    def has_callable_rom(self) -> bool:
        """Whether a running application can call the ROM. If not, it gets a hand-over block."""
        return self.isolation is not Isolation.LATCH

    @property
    def has_guard(self) -> bool:
        """Whether hardware tells the ROM from the application by the program counter."""
        return self.isolation is Isolation.GUARD

    @property
    def has_secure_world(self) -> bool:
        """Whether the ROM is TrustZone's secure world."""
        return self.isolation is Isolation.TRUSTZONE

    @property
    def has_puf(self) -> bool:
        """Whether the secret comes from SRAM, which takes hardware that can hide RAM."""
        return self.has_guard or self.has_secure_world

    @property
    def is_sold(self) -> bool:
        """Whether it names a chip that can be bought as it is described. None has a guard."""
        return self.chip is not None and not self.has_guard

    @property
    def has_second_core(self) -> bool:
        """Whether the chip has another CPU, which the ROM neither measures nor erases."""
        return bool(dict(self.settings).get("second_core"))

    def having(self, *roles: Role) -> tuple[Region, ...]:
        """Return the regions with these roles, in the order of `roles`."""
        return tuple(region for role in roles for region in self.regions if region.role is role)

    def region(self, role: Role) -> Region:
        """Return the region with a role that this board is known to have.

        Of several banks of RAM, that is the main one: the one named `ram`, or else the largest.
        """
        return max(self.having(role), key=lambda region: (region.name == role, region.length))

    @property
    def ram_banks(self) -> tuple[Region, ...]:
        """The application's RAM, with the main bank first."""
        main = self.region(Role.RAM)
        return (main, *(bank for bank in self.having(Role.RAM) if bank != main))

    def engine_cycles(self, engine: str) -> int:
        """Return what the `sha256` or `aes` engine takes for a block, or 0 if there is none."""
        return dict(self.settings).get(f"{engine}_engine_cycles", 0)

    @property
    def slot(self) -> Region:
        return self.region(Role.SLOT)

    @property
    def rom_entry(self) -> int:
        """The only address at which an application may enter the ROM."""
        rom = self.region(Role.ROM)
        at_end = self.has_secure_world and dict(self.settings).get("entry_at_end")
        return rom.end - _CALLABLE_BYTES if at_end else rom.address + 0x100

    @property
    def rom_exit(self) -> int:
        """The address of the only instruction that may leave the ROM."""
        return self.region(Role.ROM).address + 0xF8

    def hides(self, region: Region) -> bool:
        """Whether an application can neither read nor write the region."""
        return region.private if self.has_puf else self.keeps_secret and region.role in _LATCHED

    def writable(self, region: Region) -> bool:
        """Whether the region can hold what an application, and so malware, chose."""
        return not region.locked and not self.hides(region)

    @property
    def writable_bytes(self) -> int:
        return sum(part.length for part in self.regions + self.other_regions if self.writable(part))

    @property
    def filled_regions(self) -> tuple[Region, ...]:
        """What erasure fills, in order: flash, the application's RAM, the ROM's spare stack."""
        return (
            *filter(self.writable, self.having(Role.TRUSTED)),
            *self.having(Role.SLOT, Role.STAGING, Role.DATA),
            *self.ram_banks,
            *self.having(Role.ROM_WORK),
        )

    @property
    def marks_an_erase(self) -> int:
        """About how many checkpoint marks the journal takes for each sector that it erases.

        Most marks are one write unit. The rest of a sector goes to whole records.
        """
        sector = self.flash.sector_bytes(self.region(Role.TRUSTED).address)
        return max((sector - _CARRIED_BYTES) * 5 // 8 // max(self.flash.write_bytes, WORD_BYTES), 1)

    @property
    def rated_erases(self) -> int:
        """How many erasures the journal's sectors are rated for, as far as a ROM can count."""
        sectors = sum(1 for _ in self.flash.sectors_in(self.region(Role.TRUSTED)))
        return min(sectors * self.flash.erase_cycles, 2**31 // self.marks_an_erase)

    @property
    def fingerprint(self) -> bytes:
        """Eight bytes that differ between memory maps. A ROM reports those it was built for."""
        digest = hashlib.sha256(self.cpu.name.encode() + struct.pack("<I", self.flash.page_bytes))
        for region in self.regions:
            digest.update(region.role.encode() + struct.pack("<II", region.address, region.length))
        if self.flash.write_bytes != WORD_BYTES:
            digest.update(b"write" + struct.pack("<I", self.flash.write_bytes))
        for run in self.flash.sectors:
            digest.update(b"sectors" + struct.pack("<III", run.address, run.length, run.each))
        if len(self.ram_banks) > 1:
            digest.update(b"main" + struct.pack("<I", self.ram_banks[0].address))
        return digest.digest()[:8]
