"""What a prover's work costs on a CPU. `rasura.lab.erasure.calibrate` measures the figures."""

import json
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from functools import cache
from pathlib import Path

from rasura.errors import StateError, UsageError
from rasura.protocol.bounds import CELL_BYTES
from rasura.protocol.erasure import Assessment, Hash, Protocol
from rasura.protocol.erasure.graphs import PREFIX_BYTES

FORMAT = 1
CALIBRATION = Path(__file__).with_name("calibration.json")
#: The longest message of BLAKE3 on a device; see rasura/blake3.h.
BLAKE3_LONGEST = 127 * 1024
#: The name, among hashes, of the HMAC-SHA-256 of PT and PoSE_random.
KEYED = "hmac-sha256"

#: CPUs that run the same instructions as one that was measured.
_ALIKE = {"cortex-m0": "cortex-m0plus"}
#: For each engine: the bytes in a block of its hash, and the times that it runs for each.
_ENGINE_BLOCKS = {Hash.SHA256_ENGINE: (64, 1), Hash.AES_ENGINE: (16, 2)}


def hash_name(protocol: Protocol, hash: Hash) -> str:
    return hash.value if protocol.takes_hash else KEYED


@dataclass(frozen=True)
class Costs:
    """In cycles."""

    #: By hash: a label with no, one and two parents.
    labels: Mapping[str, list[float]]
    #: By hash: one pass over memory, as a fixed part and a part for each byte.
    passes: Mapping[str, list[float]]
    #: By protocol: what it adds to each label, or for KL to each cell.
    steps: Mapping[str, float]
    #: By hash: the time of the engine that the figures above include.
    engines: Mapping[str, int]

    def cycles(self, found: Assessment, hash: Hash, engine: int | None = None) -> float:
        """Return all the prover's work. `engine` is this hash's, if not the one measured."""
        name, counts = hash_name(found.protocol, hash), astuple(found.labels)
        total = 0.0
        if found.protocol.takes_hash:
            steps = found.area_bytes // CELL_BYTES if found.protocol.sends_fill else sum(counts)
            total += steps * self.steps.get(found.protocol, 0)
            total += sum(n * cost for n, cost in zip(counts, self.labels[name], strict=True))
        if found.pass_bytes:
            total += self.passes[name][0] + self.passes[name][1] * found.pass_bytes
        if engine and name in self.engines:
            total += (engine - self.engines[name]) * _engine_runs(found, hash)
        return total


def _engine_runs(found: Assessment, hash: Hash) -> int:
    size, runs = _ENGINE_BLOCKS[hash]
    inputs = [(n, PREFIX_BYTES + CELL_BYTES * k) for k, n in enumerate(astuple(found.labels))]
    inputs.append((bool(found.pass_bytes), found.pass_bytes))
    return runs * sum(count * ((length + 8) // size + 1) for count, length in inputs)


@dataclass(frozen=True)
class Calibration:
    costs: Costs
    #: The flash that each protocol's prover takes without its hash, and that each hash takes.
    footprints: Mapping[str, int]
    #: The order that starts an erasure.
    command_bytes: int
    #: Checking that command, and vouching for the proof.
    command_cycles: float
    #: Answering one timed round, beyond the time of its bytes.
    round_cycles: float


@cache
def calibration(cpu: str) -> Calibration:
    stored = json.loads(CALIBRATION.read_text())
    if stored["format"] != FORMAT:
        raise StateError("bad-calibration", f"{CALIBRATION} is not in format {FORMAT}")
    if not (found := stored["cpus"].get(_ALIKE.get(cpu, cpu))):
        known = ", ".join([*stored["cpus"], *_ALIKE])
        raise UsageError("not-calibrated", f"the advisor knows {known}, but not {cpu[:40]!r}")
    return Calibration(**found | {"costs": Costs(**found["costs"])})
