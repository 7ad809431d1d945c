"""Predicts an erasure's time by adding up the verifier's exchanges and the device's work."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from rasura.advisor.costs import Calibration
from rasura.board import Board, Role
from rasura.board.link import Link
from rasura.protocol.bounds import CELL_BYTES
from rasura.protocol.erasure import Assessment, Hash, Protocol
from rasura.protocol.frames import MAX_BODY_BYTES, OVERHEAD_BYTES

#: Two values in 256 are sent as two bytes.
_STUFFING = 1 + 2 / 256
_PROOF_BYTES = 82
_CLOSING_BYTES = {Protocol.KL: 64, Protocol.POSE_RANDOM: 32}
#: What the verifier allows a timed round on an emulated line, on top of its frames and the link.
_SPARE_BYTES, _SPARE_SECONDS = 8, 0.001
#: As on the `virt` boards: BLAKE2s has about this many one-cycle operations a block.
_FASTEST_HASH_CYCLES = 1000


@dataclass(frozen=True)
class Chip:
    cpu: str
    clock_hz: float
    fastest_hash_cycles: float = _FASTEST_HASH_CYCLES
    #: The cycles that each of its engines takes for a block.
    engines: Mapping[Hash, int] = field(default_factory=dict)
    #: For its flash and its memory map.
    board: Board | None = None

    @classmethod
    def of(cls, board: Board) -> Self:
        engines = {
            hash: cycles
            for hash in Hash
            if hash is not hash.in_software and (cycles := board.engine_cycles(hash.in_software))
        }
        return cls(board.cpu.name, board.clock_hz, board.fastest_hash_cycles, engines, board)

    @property
    def hashes(self) -> list[Hash]:
        return [hash for hash in Hash if hash is hash.in_software or hash in self.engines]


def round_trip_bound(link: Link) -> float:
    """Return the bound that `rasura erase` puts on a timed round over this link, when emulated."""
    length = 2 * OVERHEAD_BYTES + CELL_BYTES + _SPARE_BYTES
    return length * link.byte_seconds + link.longest_delay + _SPARE_SECONDS


def link_seconds(found: Assessment, link: Link, command_bytes: int) -> float:
    """Return the time on the link for the command, any fill, the rounds and the proof."""
    fill = found.area_bytes if found.protocol.sends_fill else 0
    key_apart = found.protocol is Protocol.PT  # its last cell waits for all the others
    return (
        2 * _exchange(link)
        + _transfer(link, command_bytes)
        + _transfer(link, fill - key_apart * CELL_BYTES)
        + _transfer(link, key_apart * CELL_BYTES)
        + found.rounds * _exchange(link, received=CELL_BYTES)
        + _exchange(link, sent=_CLOSING_BYTES.get(found.protocol, 0))
        + _exchange(link, received=_PROOF_BYTES)
    ) / (1 - link.loss) ** 2


def device_seconds(
    found: Assessment, hash: Hash, chip: Chip, measured: Calibration, flash_bytes: int
) -> float:
    """Return the time for which the verifier waits for the device's CPU and flash."""
    cycles = measured.costs.cycles(found, hash, chip.engines.get(hash))
    cycles += measured.command_cycles + found.rounds * measured.round_cycles
    seconds = cycles / chip.clock_hz
    if chip.board and not found.protocol.ram_only:
        flash = chip.board.flash
        seconds += flash.erase_seconds(flash_bytes) + flash.write_seconds(flash_bytes)
        if flash_bytes and chip.board.has_trusted_storage:  # the ROM empties its journal too
            seconds += flash.erase_seconds(chip.board.region(Role.TRUSTED).length)
    return seconds


def _exchange(link: Link, sent: int = 0, received: int = 0) -> float:
    frames = (round(OVERHEAD_BYTES + body * _STUFFING) for body in (sent, received))
    return link.exchange_seconds(*frames)


def _transfer(link: Link, length: int) -> float:
    windows, rest = divmod(length, MAX_BODY_BYTES)
    return windows * _exchange(link, MAX_BODY_BYTES) + (_exchange(link, rest) if rest else 0)
