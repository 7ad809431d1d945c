"""What a proof of erasure does and does not show, in bytes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from rasura.board import Board, Region, Role
from rasura.protocol.erasure import Hash, Plan, Proof, Protocol

_WHY_SPARED = {
    Role.ROM: "the loader",
    Role.IDENTITY: "device id, public keys and helper data",
    Role.TRUSTED: "trusted storage",
    Role.CHECKPOINT: "the secure checkpoint, which the ROM erases along with the slot",
    Role.KEPT: "kept by the board's description",
    Role.ROM_STACK: "the ROM's own stack",
    Role.PUF: "the PUF, which nothing ever writes",
    Role.OTHER: "memory that the ROM does not fill",
}
_HASH_STACK = "hash_stack"
#: In a report's `protocol`, for an erasure that no proof followed.
BY_ORDER = "order"
_ERASED_BY_ORDER = (Role.SLOT, Role.STAGING, Role.DATA, Role.CHECKPOINT, Role.RAM, Role.ROM_WORK)
_GROUNDS = {
    Protocol.PT: "pt's claim is argued informally, not proved",
    Protocol.KL: "kl's claim is argued informally, and a cheat can free one bit of each cell",
    Protocol.DFKP: "dfkp's proof leaves a cheat a small gap, of a size not known here or counted",
    Protocol.KK: "kk proves a 32nd of its graph, a bound that is not re-proved for this wiring",
}


@dataclass(frozen=True)
class RegionReport:
    name: str
    address: int
    length: int
    state: Literal["covered", "erased", "locked", "kept"]
    #: Whether malware could have written it. Only such bytes count as covered or unproven.
    writable: bool
    note: str


@dataclass(frozen=True)
class ErasureReport:
    name: str
    protocol: str
    hash: str
    #: With `unproven_bytes`, these add up to the board's writable bytes.
    covered_bytes: int
    #: If nobody but the verifier could talk to the device.
    unproven_bytes: int
    #: If it had an accomplice further away than `round_trip_bound_ms`. Without rounds, all bytes.
    unproven_bytes_with_accomplice: int
    #: The chance that a cheat withheld more and passed the rounds, summed over `attempts`.
    risk: float
    attempts: int
    rounds: int
    late_rounds: int
    round_trip_bound_ms: float
    identity_proved: bool
    #: By the device's clock, which for an emulated one is virtual.
    seconds: float
    regions: tuple[RegionReport, ...]
    assumptions: tuple[str, ...]


def report_erasure(
    name: str, board: Board, proof: Proof, attempts: int, seconds: float
) -> ErasureReport:
    plan = proof.plan
    regions = tuple(_region(board, part, plan) for part in _parts(board, plan))
    filled = sum(region.length for region in plan.regions if board.writable(region))
    unproven, with_accomplice = (
        board.writable_bytes - max(filled - doubt, 0) for doubt in plan.doubts(proof.late_rounds)
    )
    risk = min(attempts * plan.request.risk, 1.0) if plan.protocol.timed else 0.0
    bound_ms = round(proof.round_trip_bound * 1e3, 2)
    assumptions = [
        *_claims(plan, unproven, with_accomplice, risk, bound_ms),
        *_caveats(board, plan),
        *_isolation(board, regions),
        f"the description of {board.name} lists all of its writable memory",
        f"the ROM is {'write-locked' if board.locks_rom else 'unchanged, without a lock'}, "
        "and a reset clears the CPU and the peripherals",
        "old contents are overwritten, not destroyed beyond forensic recovery",
    ]
    if not proof.identity_proved:
        assumptions.insert(
            0, "identity not proved: the device shares no key, so a stand-in could have answered"
        )
    return ErasureReport(
        name=name,
        protocol=plan.protocol.value,
        hash=plan.hash.value,
        covered_bytes=board.writable_bytes - unproven,
        unproven_bytes=unproven,
        unproven_bytes_with_accomplice=with_accomplice,
        risk=risk,
        attempts=attempts,
        rounds=plan.rounds,
        late_rounds=proof.late_rounds,
        round_trip_bound_ms=bound_ms,
        identity_proved=proof.identity_proved,
        seconds=round(seconds, 3),
        regions=regions,
        assumptions=tuple(assumptions),
    )


def report_order(name: str, board: Board, seconds: float) -> ErasureReport:
    """Nothing was filled, so no byte counts as covered."""

    def told(region: Region) -> RegionReport:
        state: Literal["erased", "locked", "kept"] = "locked" if region.locked else "kept"
        note = _WHY_SPARED.get(region.role, "")
        if region.role in _ERASED_BY_ORDER:
            state, note = "erased", "on the ROM's word"
        writable = board.writable(region)
        return RegionReport(region.name, region.address, region.length, state, writable, note)

    return ErasureReport(
        name=name,
        protocol=BY_ORDER,
        hash=Hash.SHA256.value,
        covered_bytes=0,
        unproven_bytes=board.writable_bytes,
        unproven_bytes_with_accomplice=board.writable_bytes,
        risk=0.0,
        attempts=1,
        rounds=0,
        late_rounds=0,
        round_trip_bound_ms=0.0,
        identity_proved=True,
        seconds=round(seconds, 3),
        regions=tuple(map(told, board.regions + board.other_regions)),
        assumptions=(
            "this rests on the ROM's word, under its MAC, and not on a proof by fill",
            f"the `{board.isolation}` isolation has kept the ROM unchanged, and its key secret",
            "old contents are erased, not destroyed beyond forensic recovery",
        ),
    )


def _claims(plan: Plan, alone: int, helped: int, risk: float, bound_ms: float) -> list[str]:
    if plan.protocol.in_blocks:
        return [
            f"{alone} bytes are unproven, at a risk of {risk:g}, if no accomplice could answer "
            f"within {bound_ms:g} ms; this proof shows no more without one"
        ]
    return [
        f"{alone} bytes are unproven if nobody else could talk to the device during the run",
        f"{helped} bytes are unproven, at a risk of {risk:g}, if an accomplice could, "
        f"but not within {bound_ms:g} ms"
        if plan.protocol.timed
        else f"nothing is proved if an accomplice could: {plan.protocol} has no timed rounds",
    ]


def _isolation(board: Board, regions: tuple[RegionReport, ...]) -> list[str]:
    """Name the regions that are neither filled, locked nor counted: room for a cheat, if open."""
    guarded = [part.name for part in regions if part.state == "kept" and not part.writable]
    if not guarded:
        return []
    return [
        f"the `{board.isolation}` isolation keeps every program but the ROM from storing anything "
        f"in {', '.join(guarded)}"
    ]


def _caveats(board: Board, plan: Plan) -> list[str]:
    protocol = plan.protocol
    caveats = [_GROUNDS[protocol]] if protocol in _GROUNDS else []
    if protocol.ram_only:
        caveats.append(f"{protocol} covers only RAM: flash is neither erased nor proved")
    if protocol.in_blocks:
        caveats.append(
            f"the timing rule: no hash on {board.name} takes under {board.fastest_hash_cycles} "
            f"cycles, and its clock cannot be raised above {board.clock_hz / 1e6:g} MHz"
        )
    if plan.code != protocol.code:
        caveats.append(
            "this ROM holds the sweep graph and not the authors' pose-graph, so the timing rule "
            "used the sweep graph's depth"
        )
    if not protocol.sends_fill:
        caveats.append(f"{plan.hash} behaves as a random function")
    if plan.hash.in_software is Hash.AES:
        caveats.append("the AES hash is Hirose's construction, which is no standard")
    if plan.hash is not plan.request.hash:
        caveats.append(f"{protocol} always uses HMAC-SHA-256, so {plan.request.hash} was not used")
    return caveats


def _parts(board: Board, plan: Plan) -> Iterator[Region]:
    """Yield the board's regions, and apart from them the end of RAM if that was spared."""
    filled = {region.name: region for region in plan.regions}
    for region in board.regions + board.other_regions:
        yield (part := filled.get(region.name, region))
        if part != region:
            yield Region(part.end, region.end - part.end, _HASH_STACK, region.role)


def _region(board: Board, region: Region, plan: Plan) -> RegionReport:
    state: Literal["covered", "locked", "kept"]
    if region in plan.regions:
        state, note = "covered", "overwritten; proved in part" if plan.doubts(0)[0] else ""
    elif region.name == _HASH_STACK:
        state, note = "kept", "more stack, for the hash"
    elif plan.protocol.ram_only and region.role in (Role.SLOT, Role.STAGING, Role.DATA):
        state, note = "kept", f"{plan.protocol} covers only RAM"
    elif region.locked and not board.locks_rom:
        state, note = "kept", f"{_WHY_SPARED[region.role]}, which this board does not lock"
    else:
        state = "locked" if region.locked else "kept"
        note = _WHY_SPARED.get(region.role, "left out of this erasure")
    return RegionReport(
        region.name, region.address, region.length, state, board.writable(region), note
    )
