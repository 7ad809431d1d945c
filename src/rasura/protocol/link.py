"""The gateway's half of the link: a state machine with no I/O. docs/formats.md gives the bytes.

peer, state = look_up(sender(packet))
got = receive(peer, state, packet, now)
commit(got.state, got.reading)  # in one transaction, and only then:
if reply := answer(peer, got, os.urandom):
    send(reply)
"""

import struct
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from rasura.errors import InputError, StateError, UsageError
from rasura.protocol import Random
from rasura.protocol.link_suites import TAG_BYTES, LinkSuite

__all__ = [
    "LinkSuite",
    "Outcome",
    "Peer",
    "Received",
    "State",
    "answer",
    "distrust",
    "receive",
    "seal_acknowledgement",
    "seal_challenge",
    "seal_command",
    "sender",
]

ADDRESSES = 1 << 20
MAX_DATA = 1024
COMPACT_MAX_DATA = 48
#: How many of the newest sequence numbers may arrive in any order.
WINDOW = 32
#: Compact tags are no longer tried once this many have failed in one period.
FAILURE_LIMIT = 256
FAILURE_PERIOD_SECONDS = 60


_HEADER = struct.Struct("<III")
_NONCE = struct.Struct("<BIII3x")
_COMPACT_HEADER_BYTES = _COMPACT_TAG_BYTES = 8
_RANDOM_BYTES = 7
_LAST = 0xFFFFFFFF


_READING, _RECEIPT, _ANSWER = 0x11, 0x12, 0x13
_COMMAND, _ACKNOWLEDGEMENT, _CHALLENGE = 0x19, 0x1A, 0x1B
#: Ascon's compact packets have a key of their own: the tag of an empty one of the type `_KEY`.
#: The `hash` suite, and Ascon in the first library, seal them under the link's.
_COMPACT, _COMPACT_OWN_KEY, _KEY = 0x20, 0x30, 0x14

_DATA_LENGTHS: dict[int, range] = {
    _READING: range(MAX_DATA + 1),
    _RECEIPT: range(4, 5),
    _ANSWER: range(8, 9),
}


@dataclass(frozen=True, slots=True)
class Peer:
    """What a device and its gateway were both given."""

    address: int
    key: bytes = field(repr=False)
    suite: LinkSuite = LinkSuite.ASCON

    def __post_init__(self) -> None:
        if not 0 <= self.address < ADDRESSES:
            raise UsageError(
                "bad-address", f"a link address is from 0 to {ADDRESSES - 1}, not {self.address}"
            )
        if len(self.key) != self.suite.key_bytes:
            wanted = f"the {self.suite} suite takes a key of {self.suite.key_bytes} bytes"
            raise UsageError("bad-key", f"{wanted}, not {len(self.key)}")


class State(NamedTuple):
    """One device's row. A new key starts at `State()`. Each field fits a signed 64-bit column."""

    epoch: int = 0
    #: The highest sequence number accepted in the epoch.
    highest: int = 0
    #: Bit `n` is set if `highest - n` was accepted.
    window: int = 0
    #: How many packets were accepted, and how many commands sealed, in the epoch.
    accepted: int = 0
    commands: int = 0
    #: What the device must answer before it is trusted again, or 0.
    challenge: int = 0
    #: How many compact tags failed in the period with this number.
    failures: int = 0
    failure_period: int = 0


class Outcome(StrEnum):
    ACCEPTED = "accepted"
    #: Authentic, but seen before, behind the window, or from an earlier epoch.
    REPLAY = "replay"
    #: The tag is wrong.
    FORGERY = "forgery"
    #: Not an uplink from this device; no tag was tried.
    MALFORMED = "malformed"
    #: Compact, while too many have failed; no tag was tried.
    THROTTLED = "throttled"
    #: Authentic, but it may be old, because the challenge is still unanswered.
    UNPROVEN = "unproven"


class Received(NamedTuple):
    outcome: Outcome
    state: State
    #: These two hold if the packet is authentic.
    epoch: int = 0
    sequence: int = 0
    #: The rest hold if it was accepted. Receipts and answers have no reading.
    reading: bytes | None = None
    #: The number of the command that the device says it has opened, in this epoch.
    receipt: int | None = None
    #: Whether it opens a later epoch than one already seen, other than by answering a challenge.
    rebooted: bool = False
    #: How many sequence numbers it skipped; -1 if it fills such a gap. So the sum is the loss.
    lost: int = 0


def sender(packet: bytes) -> int | None:
    """Return the address that an uplink claims, or None if this is no uplink."""
    header = _parse(packet)
    return None if header is None else header[1]


def receive(peer: Peer, state: State, packet: bytes, now: float) -> Received:
    """Judge one packet, with at most one try of a tag. `now` is in seconds."""
    header = _parse(packet)
    if header is None or header[1] != peer.address:
        return Received(Outcome.MALFORMED, state)
    kind, _, epoch, sequence = header
    if kind < _COMPACT:
        nonce = _NONCE.pack(kind, epoch, sequence, peer.address)
        data = peer.suite.open(peer.key, nonce, packet, _HEADER.size, TAG_BYTES)
    else:
        period = int(now // FAILURE_PERIOD_SECONDS)
        failures = state.failures if period == state.failure_period else 0
        if failures >= FAILURE_LIMIT:
            return Received(Outcome.THROTTLED, state)
        epoch = _widen(epoch, 16, state.epoch)
        sequence = _widen(sequence, 24, state.highest if epoch == state.epoch else 0)
        nonce = _NONCE.pack(kind, epoch, sequence, peer.address)
        key = peer.key
        if kind == _COMPACT_OWN_KEY:
            if peer.suite is not LinkSuite.ASCON:
                return Received(Outcome.MALFORMED, state)
            key = peer.suite.seal(key, _NONCE.pack(_KEY, epoch, sequence, peer.address), b"", b"")
        data = peer.suite.open(key, nonce, packet, _COMPACT_HEADER_BYTES, _COMPACT_TAG_BYTES)
        if data is None:
            state = state._replace(failures=failures + 1, failure_period=period)
    if data is None:
        return Received(Outcome.FORGERY, state)
    return _admit(state, kind, epoch, sequence, data)


def answer(peer: Peer, received: Received, random: Random) -> bytes | None:
    """Return the acknowledgement or challenge that a packet calls for, if any.

    Send it only once `received.state` and the reading are durable. A repeated packet is
    acknowledged again, since the device may have missed the first.
    """
    if received.reading is not None:
        return seal_acknowledgement(peer, received.state, random)
    if received.outcome is Outcome.UNPROVEN:
        return seal_challenge(peer, received.state, received.epoch, random)
    repeated = received.outcome is Outcome.REPLAY and received.epoch == received.state.epoch
    if repeated and not received.state.challenge:
        return seal_acknowledgement(peer, received.state, random)
    return None


def distrust(state: State, random: Random) -> State:
    """Return the state to store after a recovery from backup, when the window may be out of date.

    Nothing is accepted until the device has opened a new epoch in answer to a challenge.
    """
    return state._replace(challenge=int.from_bytes(random(8)) >> 2 | 1 << 62)


def seal_command(peer: Peer, state: State, data: bytes, random: Random) -> tuple[bytes, State]:
    """Return a command, and the state to store before sending it. Its number is `commands`.

    Send the same bytes until their receipt comes, and only then the next command: a device drops
    one that was overtaken. If the epoch changes first, the command has to be sealed again.
    """
    if len(data) > MAX_DATA:
        raise InputError("too-long", f"a command holds at most {MAX_DATA} bytes, not {len(data)}")
    _require_epoch(state)
    if state.commands == _LAST:
        raise StateError("epoch-spent", "the device must reboot before it can take more commands")
    state = state._replace(commands=state.commands + 1)
    return _seal(peer, _COMMAND, state.epoch, state.commands, data, random), state


def seal_acknowledgement(peer: Peer, state: State, random: Random) -> bytes:
    """Return a packet that acknowledges the whole window of a durable state."""
    _require_epoch(state)
    data = struct.pack("<II", state.highest, state.window)
    return _seal(peer, _ACKNOWLEDGEMENT, state.epoch, state.accepted, data, random)


def seal_challenge(peer: Peer, state: State, epoch: int, random: Random) -> bytes:
    """Return the challenge of a distrusted state, for a device that seems to be in `epoch`."""
    if not state.challenge:
        raise UsageError("no-challenge", "only a distrusted link has a challenge")
    return _seal(peer, _CHALLENGE, epoch, 0, state.challenge.to_bytes(8, "little"), random)


def _parse(packet: bytes) -> tuple[int, int, int, int] | None:
    """Return the type, address, epoch and sequence number."""
    compact_data = len(packet) - _COMPACT_HEADER_BYTES - _COMPACT_TAG_BYTES
    if compact_data < 0:
        return None
    if (kind := packet[0] & 0xF0) in (_COMPACT, _COMPACT_OWN_KEY):
        if compact_data > COMPACT_MAX_DATA:
            return None
        address, epoch = struct.unpack_from("<HH", packet, 1)
        sequence = int.from_bytes(packet[5:8], "little")
        return kind, (packet[0] & 0x0F) << 16 | address, epoch, sequence
    first, epoch, sequence = _HEADER.unpack_from(packet)
    fits = len(packet) - _HEADER.size - TAG_BYTES in _DATA_LENGTHS.get(packet[0], ())
    if not fits or first >> 8 >= ADDRESSES:
        return None
    return packet[0], first >> 8, epoch, sequence


def _widen(low: int, bits: int, known: int) -> int:
    """Return the number that ends in `low`: a little behind `known`, or up to far ahead of it."""
    span = 1 << bits
    first = min(max(known - span // 16, 0), _LAST + 1 - span)
    return first + (low - first) % span


def _admit(state: State, kind: int, epoch: int, sequence: int, data: bytes) -> Received:
    """Move the window for an authentic packet, unless it is old."""
    if epoch < state.epoch:
        return Received(Outcome.REPLAY, state, epoch, sequence)
    if state.challenge:
        proof = kind == _ANSWER and int.from_bytes(data, "little") == state.challenge
        if not proof or epoch == state.epoch:
            return Received(Outcome.UNPROVEN, state, epoch, sequence)
    rebooted = 0 < state.epoch < epoch and kind != _ANSWER
    if epoch > state.epoch:
        state = State(epoch, failures=state.failures, failure_period=state.failure_period)

    ahead = sequence - state.highest
    if ahead > 0:
        highest, lost = sequence, ahead - 1
        window = (state.window << min(ahead, WINDOW) | 1) & (1 << WINDOW) - 1
    elif -ahead < WINDOW and sequence and not state.window >> -ahead & 1:
        highest, lost, window = state.highest, -1, state.window | 1 << -ahead
    else:
        return Received(Outcome.REPLAY, state, epoch, sequence)
    state = State(state.epoch, highest, window, state.accepted + 1, *state[4:])
    reading = data if kind in (_READING, _COMPACT, _COMPACT_OWN_KEY) else None
    receipt = int.from_bytes(data, "little") if kind == _RECEIPT else None
    return Received(Outcome.ACCEPTED, state, epoch, sequence, reading, receipt, rebooted, lost)


def _require_epoch(state: State) -> None:
    if not state.epoch or state.challenge:
        raise StateError("no-epoch", "the device has yet to show which epoch it is in")


def _seal(peer: Peer, kind: int, epoch: int, sequence: int, data: bytes, random: Random) -> bytes:
    header = _HEADER.pack(peer.address << 8 | kind, epoch, sequence) + random(_RANDOM_BYTES)
    return peer.suite.seal(peer.key, header[:1] + header[4:], header, data)
