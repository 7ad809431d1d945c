"""What a protocol would cost and prove on a given memory and link, and whether it is sound."""

from dataclasses import dataclass, replace

from rasura.errors import UsageError
from rasura.protocol import bounds
from rasura.protocol.bounds import CELL_BYTES
from rasura.protocol.erasure import graphs
from rasura.protocol.erasure.catalogue import Protocol
from rasura.protocol.erasure.graphs import Block, Labels

DEFAULT_RISK = 1e-3
#: More cells than this would run out of node ids.
MAX_GRAPH_CELLS = 65536
_INDEX_BYTES = 4


@dataclass(frozen=True)
class Goal:
    """The memory to erase, and the security wanted."""

    ram_bytes: int
    flash_bytes: int = 0
    #: The most that may stay unproven. Without it, timed rounds settle for a tenth of the area.
    max_unproven: int | None = None
    risk: float = DEFAULT_RISK
    #: How many timed rounds may be late or lost.
    late_rounds: int = 0
    #: Whether the proof must hold against a distant accomplice.
    accomplice: bool = False
    #: Writable bytes outside the erasure. They count as unproven.
    spared_bytes: int = 0
    #: RAM in which to label blocks for flash, if that is more than `ram_bytes`.
    scratch_bytes: int = 0
    #: Whether the ROM's `pose-graph` is the sweep graph of version 1.
    sweep: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.risk < 1:
            raise UsageError(
                "bad-risk", f"the risk is a probability between 0 and 1, not {self.risk}"
            )
        if not 0 <= self.late_rounds <= bounds.MAX_LATE_ROUNDS:
            raise UsageError(
                "bad-late-rounds",
                f"from 0 to {bounds.MAX_LATE_ROUNDS} rounds may be late, not {self.late_rounds}",
            )


@dataclass(frozen=True)
class Timing:
    #: The bound on a timed round, in seconds.
    round_trip: float
    #: The least time in which the chip can compute any hash, in seconds.
    fastest_hash: float


@dataclass(frozen=True)
class Assessment:
    protocol: Protocol
    #: The bytes that it overwrites.
    area_bytes: int = 0
    #: For the PoSE graphs.
    block: Block | None = None
    rounds: int = 0
    #: Short inputs to the hash. KL's shifts count as labels without a parent.
    labels: Labels = Labels()  # noqa: RUF009  # frozen
    #: The length of the one long input to the hash, or to HMAC-SHA-256.
    pass_bytes: int = 0
    #: To the device and back, without frames, commands and signatures.
    bytes_sent: int = 0
    bytes_received: int = 0
    #: With spared bytes, and as many late rounds as are allowed.
    unproven_bytes: int = 0
    unproven_bytes_with_accomplice: int = 0
    #: The timing rule: a round must be bounded below this many seconds.
    round_trip_limit: float | None = None
    #: Why it does not meet the goal.
    objections: tuple[str, ...] = ()

    @property
    def sound(self) -> bool:
        return not self.objections

    @property
    def block_log2(self) -> int:
        return self.block.cells.bit_length() - 1 if self.block else 0


def assess(protocol: Protocol, goal: Goal, timing: Timing | None = None) -> Assessment:
    """Size a protocol for a goal. The timing rule is applied only if `timing` is given."""
    ram = goal.ram_bytes // CELL_BYTES
    flash = 0 if protocol.ram_only else goal.flash_bytes // CELL_BYTES
    scratch = max(ram, goal.scratch_bytes // CELL_BYTES)
    area, whole = (ram + flash) * CELL_BYTES, goal.ram_bytes + goal.flash_bytes + goal.spared_bytes
    if misfit := _misfit(protocol, ram + flash, scratch):
        return Assessment(
            protocol,
            unproven_bytes=whole,
            unproven_bytes_with_accomplice=whole,
            objections=(misfit,),
        )

    block = _block(protocol, min(ram + flash, scratch), goal.sweep)
    outside, rounds = whole - area, 0
    if protocol.timed:
        allowed = allowance(area, outside, goal.max_unproven)
        miss = bounds.miss_chance(area, allowed, block.depth if block else 0)
        rounds = bounds.rounds_needed(miss, goal.risk, goal.late_rounds) or bounds.MAX_ROUNDS
    alone, helped = doubts(protocol, area, block, rounds, goal.late_rounds, goal.risk)
    found = replace(
        _costs(protocol, flash, ram, block, rounds),
        unproven_bytes=outside + alone,
        unproven_bytes_with_accomplice=outside + helped,
        round_trip_limit=block.depth * timing.fastest_hash if block and timing else None,
    )
    return replace(found, objections=tuple(_objections(found, goal, timing, outside)))


def allowance(area_bytes: int, outside_bytes: int, max_unproven: int | None) -> int:
    """Return how much of the area timed rounds may leave in doubt."""
    if max_unproven is None:
        return area_bytes // 10
    return min(max_unproven - outside_bytes, area_bytes - 1)


def doubts(
    protocol: Protocol, area_bytes: int, block: Block | None, rounds: int, late: int, risk: float
) -> tuple[int, int]:
    """Return the bytes of the area that a passing cheat might keep: alone, and with help."""
    cells = area_bytes // CELL_BYTES
    if protocol.timed:
        kept = bounds.unproven_bytes(area_bytes, rounds, late, risk, block.depth if block else 0)
        return (kept if protocol.in_blocks else 0), kept  # PoSE_random ends with a keyed pass
    if protocol is Protocol.KL:
        return -(-cells // 8), area_bytes  # one bit a cell
    if protocol is Protocol.KK:
        return area_bytes - graphs.power_below(cells) // 32 * CELL_BYTES, area_bytes
    return 0, area_bytes


def _misfit(protocol: Protocol, cells: int, scratch: int) -> str | None:
    if not protocol.sends_fill and min(cells, scratch) < 2:
        needs = "covers only RAM" if protocol.ram_only else "labels its blocks in RAM"
        return f"it {needs}, and needs at least {2 * CELL_BYTES} bytes of that"
    if cells < 2:
        return f"it needs at least {2 * CELL_BYTES} bytes"
    if not protocol.sends_fill and cells > MAX_GRAPH_CELLS:
        return f"its graph covers at most {MAX_GRAPH_CELLS * CELL_BYTES} bytes"
    return None


def _block(protocol: Protocol, most_cells: int, sweep: bool) -> Block | None:
    if not protocol.in_blocks:
        return None
    widest = graphs.power_below(most_cells)
    if protocol is Protocol.POSE_GRAPH:
        return Block(widest, sweep)
    return Block(min(widest, graphs.LIGHT_BLOCK_CELLS), sweep=True)


def _costs(
    protocol: Protocol, flash: int, ram: int, block: Block | None, rounds: int
) -> Assessment:
    area = (flash + ram) * CELL_BYTES
    labels, pass_bytes, closing_bytes = Labels(), 0, 0
    match protocol:
        case Protocol.PT:
            pass_bytes = area - CELL_BYTES
        case Protocol.KL:
            labels, closing_bytes = Labels(no_parent=-(-(flash + ram) // 32)), 64
        case Protocol.DFKP:
            labels = graphs.dfkp(ram)
        case Protocol.KK:
            labels, pass_bytes = graphs.kk(ram), graphs.PREFIX_BYTES + area
        case Protocol.POSE_RANDOM:
            pass_bytes, closing_bytes = area, 32
        case _ if block:
            labels = block.labels(flash) + block.labels(ram)
    return Assessment(
        protocol,
        area,
        block,
        rounds,
        labels,
        pass_bytes,
        bytes_sent=(area if protocol.sends_fill else 32) + rounds * _INDEX_BYTES + closing_bytes,
        bytes_received=(rounds + 1) * CELL_BYTES,
    )


def _objections(found: Assessment, goal: Goal, timing: Timing | None, outside: int) -> list[str]:
    protocol, objections = found.protocol, []
    if goal.accomplice and not protocol.timed:
        objections.append("it proves nothing if the device has an accomplice")

    limit, unproven = goal.max_unproven, found.unproven_bytes
    if protocol.timed:
        limit = outside + allowance(found.area_bytes, outside, limit)
        unproven = found.unproven_bytes_with_accomplice
    if limit is not None and unproven > limit:
        why = " (it covers only RAM)" if protocol.ram_only and goal.flash_bytes else ""
        objections.append(f"it leaves at least {unproven} bytes unproven{why}, not {limit}")

    below = found.round_trip_limit
    if timing and below and found.block and timing.round_trip >= below:
        objections.append(
            f"a round may take {timing.round_trip * 1e3:.3g} ms, and only below "
            f"{below * 1e3:.3g} ms ({found.block.depth} of the chip's fastest hashes) "
            "is a cheat unable to recompute its answers"
        )
    return objections
