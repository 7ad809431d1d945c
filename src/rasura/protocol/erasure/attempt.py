"""One attempt at a proof: what the verifier sends, in which order, and what it must get back."""

import hmac
from dataclasses import dataclass
from itertools import pairwise

from rasura.board import Memory
from rasura.errors import VerificationError
from rasura.native import provers
from rasura.native.layout import Layout
from rasura.protocol import Random
from rasura.protocol.bounds import CELL_BYTES
from rasura.protocol.erasure.catalogue import Protocol
from rasura.protocol.erasure.plan import Plan
from rasura.protocol.identity import Credentials
from rasura.protocol.messages import Kind, check_mac, command, reply_members

_MEMORY_BITS = {None: 3, Memory.FLASH: 1, Memory.RAM: 2}
_REQUEST, _PROOF = Layout("rasura_erase_request"), Layout("rasura_erase_proof")


@dataclass(frozen=True)
class Proof:
    """What a finished erasure showed."""

    plan: Plan
    late_rounds: int
    round_trip_bound: float
    identity_proved: bool
    #: For the manifest that may follow.
    device_nonce: bytes


class Erasure:
    """Fill, then rounds, then the key. A retry is a new object with a new fill and nonce."""

    def __init__(
        self,
        plan: Plan,
        credentials: Credentials,
        generation: int,
        device_nonce: bytes,
        round_trip_bound: float,
        random: Random,
    ) -> None:
        self._plan, self._credentials = plan, credentials
        self._bound, self._random = round_trip_bound, random
        self._hash = plan.hash.in_software.code
        self._nonce = random(32)
        #: What an honest device holds before the rounds.
        self._area = random(plan.area_bytes) if plan.protocol.sends_fill else self._labels()
        self._closing: tuple[bytes, bytes] | None = None
        self._index: int | None = None
        self._rounds = self._late = 0
        #: The part of the start command that the verifier signs.
        self.request = _REQUEST.pack(
            command=command(Kind.ERASE, credentials.device_id, generation),
            device_nonce=device_nonce,
            protocol=plan.code,
            hash=plan.hash.code,
            memories=_MEMORY_BITS[plan.memory],
            block_log2=plan.assessment.block_log2,
            nonce=self._nonce,
        )

    def fill(self) -> list[tuple[int, bytes]]:
        """Return the fill as (offset, bytes). Send each part only once the last is acknowledged.

        A cheat could stream a copy that was sent any later, or that came with PT's key.
        """
        if self._rounds or self._closing:
            raise RuntimeError("the fill is never sent once the rounds have begun")
        if not self._plan.protocol.sends_fill:
            return []
        starts = [0]
        for region in self._plan.regions:
            starts.append(starts[-1] + region.length)
        if self._plan.protocol is Protocol.PT:
            starts.insert(-1, starts[-1] - CELL_BYTES)
        return [(start, self._area[start:end]) for start, end in pairwise(starts)]

    def next_round(self) -> int:
        """Draw the next cell. Each is drawn only when it is to be sent."""
        self._rounds += 1
        self._index = int.from_bytes(self._random(16)) % (len(self._area) // CELL_BYTES)
        return self._index

    def answer(self, cell: bytes | None, seconds: float) -> None:
        """Take the answer to the open round. A lost one is late; a wrong one is never forgiven."""
        if self._index is None:
            raise RuntimeError("no round is open")
        start, self._index = self._index * CELL_BYTES, None
        if cell is not None and cell != self._area[start : start + CELL_BYTES]:
            raise VerificationError("erasure-failed", "a timed round got the wrong answer")
        if cell is None or seconds > self._bound:
            self._late += 1
            if self._plan.doubts(self._late)[1] > self._plan.max_unproven:
                raise VerificationError(
                    "erasure-late",
                    f"{self._late} timed rounds were lost or took over {self._bound * 1e3:.1f} ms; "
                    "if the link is to blame, raise --round-trip-ms, --late-rounds or "
                    "--max-unproven",
                )

    def reveal_key(self) -> bytes:
        """Return the body of FINISH. Any secret in it is drawn only now."""
        return self._close()[0]

    def check(self, reply: bytes) -> Proof:
        proof = reply_members(Kind.ERASE, reply, _PROOF)
        answer, nonce, mac = proof["answer"], proof["device_nonce"], proof["mac"]
        if not hmac.compare_digest(answer, self._close()[1]):
            what = "fill" if self._plan.protocol.sends_fill else "labels"
            raise VerificationError("erasure-failed", f"the device does not hold all of the {what}")
        if mac_key := self._credentials.mac_key:
            check_mac(mac_key, Kind.ERASE, self.request, answer + nonce, mac)
        return Proof(self._plan, self._late, self._bound, bool(mac_key), nonce)

    def _labels(self) -> bytes:
        plan = self._plan
        flash, ram = (plan.bytes_in(memory) // CELL_BYTES for memory in (Memory.FLASH, Memory.RAM))
        if block := plan.assessment.block:
            return provers.label_pose(self._hash, plan.code, self._nonce, block.cells, flash, ram)
        label = provers.label_dfkp if plan.protocol is Protocol.DFKP else provers.label_kk
        return label(self._hash, self._nonce, ram)

    def _close(self) -> tuple[bytes, bytes]:
        if self._rounds < self._plan.rounds or self._index is not None:
            raise RuntimeError("the key is held back until the rounds have ended")
        self._closing = self._closing or self._last_exchange()
        return self._closing

    def _last_exchange(self) -> tuple[bytes, bytes]:
        """Return the body of FINISH, and the answer that it must get."""
        area = self._area
        match self._plan.protocol:
            case Protocol.PT:
                return b"", hmac.digest(area[-CELL_BYTES:], area[:-CELL_BYTES], "sha256")
            case Protocol.KL:
                seed, secret = self._random(32), self._random(32)
                return seed + provers.mask_kl(self._hash, seed, secret, area), secret
            case Protocol.KK:
                return b"", provers.digest_kk(self._hash, self._nonce, area)
            case Protocol.POSE_RANDOM:
                key = self._random(32)
                return key, hmac.digest(key, area, "sha256")
            case _:
                return b"", area[:CELL_BYTES]
