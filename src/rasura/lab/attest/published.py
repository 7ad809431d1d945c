"""The six steps of the paper's protocol, with its prover on an emulated CPU. It is insecure.

Keys come from the caller's seed and read-outs, never from a home.

Where the paper is silent, the verifier's signature covers the attestation index.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from rasura.errors import InputError, VerificationError
from rasura.lab.attest.engine import program
from rasura.lab.attest.schemes import Scheme, Tree
from rasura.lab.kernel import Program, Result

_HEIGHT = 20
_REAL_HEIGHT = 3


def firmware() -> Program:
    return program(
        "published_attest", "published_enrol", "published_rebuild", "published_one_time_public"
    )


def enrol(readouts: Sequence[bytes], seed_bytes: int) -> tuple[bytes, bytes]:
    """Return the seed that a device draws from its noisy cells, and its helper data."""
    outputs = bytes(seed_bytes), bytes(8 * seed_bytes), seed_bytes
    inputs = b"".join(readouts), len(readouts[0]), len(readouts)
    result = firmware().call("published_enrol", *outputs, *inputs)
    if result.value:
        raise InputError("puf-no-noise", "too few cells are random to draw a seed from")
    return result.buffers[0], result.buffers[1]


def rebuild(sram: bytes, helper_data: bytes) -> bytes:
    size = len(helper_data) // 8
    return firmware().call("published_rebuild", bytes(size), size, sram, helper_data).buffers[0]


@dataclass
class Prover:
    """A device. The paper's attacker can write `helper_data` and `memory`."""

    tree: Tree
    sram: bytes
    helper_data: bytes
    memory: bytes

    def run(self, request: bytes) -> Result:
        scheme = self.tree.scheme
        reply = bytes(2 * scheme.hash_bytes + scheme.signature_bytes)
        state = self.tree.as_struct(), self.sram, self.helper_data, self.memory, len(self.memory)
        return firmware().call("published_attest", reply, request, *state)

    def answer(self, request: bytes) -> bytes:
        """Steps 3 and 4."""
        result = self.run(request)
        if result.value:
            raise VerificationError("bad-signature", "the request lacks the verifier's signature")
        return result.buffers[0]


@dataclass
class Record:
    """What the verifier keeps of a device."""

    index: int
    public_key: bytes
    measurement: bytes


class Verifier:
    """It can sign eight requests."""

    def __init__(self, scheme: Scheme, seed: bytes) -> None:
        self.scheme = scheme
        self._tree = Tree(scheme, seed, _HEIGHT, _REAL_HEIGHT)
        self._leaves = iter(range(1 << _REAL_HEIGHT))

    def enrol(self, readouts: Sequence[bytes], memory: bytes) -> tuple[Prover, Record]:
        seed, helper_data = enrol(readouts, self.scheme.hash_bytes)
        arguments = bytes(len(seed)), self._tree.as_struct(), seed, 0
        public_key = firmware().call("published_one_time_public", *arguments).buffers[0]
        prover = Prover(self._tree, readouts[-1], helper_data, memory)
        return prover, Record(0, public_key, self.scheme.hash(memory))

    def request(self, record: Record) -> bytes:
        """Steps 1 and 2."""
        message = b"RQST" + record.index.to_bytes(4)
        return message + self._tree.sign(next(self._leaves), message)

    def trusts(self, record: Record, reply: bytes) -> bool:
        """Steps 5 and 6."""
        size = self.scheme.hash_bytes
        signed, signature = reply[: 2 * size], reply[2 * size :]
        if len(signature) != self.scheme.signature_bytes or not self.scheme.verify(
            record.public_key, record.index, self.scheme.hash(signed), signature
        ):
            return False
        record.index, record.public_key = record.index + 1, signed[size:]
        return signed[:size] == record.measurement
