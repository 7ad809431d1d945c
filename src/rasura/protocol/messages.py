"""What all messages share: the host's side of `rasura/command.h`."""

import hmac
from dataclasses import dataclass, fields
from enum import IntEnum, IntFlag
from typing import Any

from rasura.errors import VerificationError
from rasura.native.layout import Layout

VERSION = 1
REPLY = 0x80
ID_BYTES = 16
#: Stands in a command for any number that its authority will write there.
UNSTAMPED = 0
#: The order count of a ROM that cannot read its state. Nothing else that it says of that holds.
UNREADABLE = 0xFFFF_FFFF

_COMMAND, _HELLO = Layout("rasura_command"), Layout("rasura_hello")
_COUNTED = Layout("rasura_counted")


class Kind(IntEnum):
    HELLO = 1
    READ_SRAM = 2
    ENROL = 3
    LOCK = 4
    GENERATION = 5
    ATTEST = 6
    ERASE = 7
    INSTALL = 8
    NEXT_KEY = 9
    EXAMINE = 10
    SHARED_KEYS = 11
    BOOT_ATTEST = 12
    RESTART = 13
    APPROVE = 14
    TRANSFER = 15
    READ_RECORD = 16
    WRITE_RECORD = 17
    RENEW = 18
    STAGE = 20
    PIECE = 21
    DELIVER = 22
    UPDATE = 23

    @property
    def tag(self) -> bytes:
        return bytes([self, VERSION])

    @property
    def reply_tag(self) -> bytes:
        return bytes([self | REPLY, VERSION])


class Status(IntEnum):
    """Why a device refused: `rasura_status`, negated."""

    MALFORMED = 1
    UNSUPPORTED = 2
    SIGNATURE = 3
    ADDRESSEE = 4
    STALE = 5
    GENERATION = 6
    NO_KEY = 7
    STATE = 8
    DOWNGRADE = 9
    DIGEST = 10
    NOT_FOUND = 11
    HARDWARE = 12
    TIMEOUT = 13
    SPACE = 14
    BUSY = 15


_EXPLANATIONS: dict[int, str] = {
    Status.MALFORMED: "it found the request malformed",
    Status.UNSUPPORTED: "its ROM does not hold what was asked for",
    Status.SIGNATURE: "it does not accept this home's key",
    Status.ADDRESSEE: "another device answers on this port",
    Status.STALE: "it was reset, or asked by someone else, in mid-command",
    Status.GENERATION: "it has seen a newer signing key than this home has",
    Status.NO_KEY: "this silicon cannot rebuild the enrolled key",
    Status.STATE: "it is not enrolled, or was reset in mid-command",
    Status.DOWNGRADE: "it has run a newer version",
    Status.DIGEST: "the slot does not match its manifest",
    Status.NOT_FOUND: "no firmware is installed",
    Status.HARDWARE: "its flash or random source failed",
    Status.SPACE: "the message does not fit its buffer",
    Status.BUSY: "its ROM is busy with another call",
}


class RefusedError(VerificationError):
    """The device said no. Refusals are not authenticated: anyone on the wire can send one."""

    def __init__(self, status: int) -> None:
        self.status = status
        self.explanation = _EXPLANATIONS.get(status, f"it gave the unknown status {status}")
        super().__init__("refused", f"the device refused: {self.explanation}")


def command(kind: Kind, device_id: bytes, stamp: int, body: bytes = b"") -> bytes:
    """Return the part of a command that is signed. `stamp` is the signing key's generation."""
    return _COMMAND.pack(tag=kind.tag, device_id=device_id, generation=stamp) + body


def counted(kind: Kind, device_id: bytes, order_count: int) -> bytes:
    """Return the start of an order that is good until the device's order count moves on."""
    return _COUNTED.pack(tag=kind.tag, device_id=device_id, order_count=order_count)


def stamped(request: bytes, stamp: int) -> bytes:
    """Return the same command under another stamp."""
    header = _COMMAND.unpack(request) | {"generation": stamp}
    return _COMMAND.pack(**header) + request[_COMMAND.size :]


def reply_body(kind: Kind, reply: bytes, length: int) -> bytes:
    """Return what follows the tag of a reply that must have this kind and length."""
    if reply[:2] != kind.reply_tag or len(reply) != 2 + length:
        raise VerificationError("malformed-reply", f"the {kind.name.lower()} reply is malformed")
    return reply[2:]


def reply_members(kind: Kind, reply: bytes, layout: Layout) -> dict[str, Any]:
    """Return the members of a reply that is one structure, starting with its tag."""
    reply_body(kind, reply, layout.size - len(kind.tag))
    return layout.unpack(reply)


def check_mac(key: bytes, kind: Kind, request: bytes, reply: bytes, mac: bytes) -> None:
    if not hmac.compare_digest(hmac.digest(key, kind.reply_tag + request + reply, "sha256"), mac):
        raise VerificationError("bad-mac", "the answer does not carry the device's MAC")


class Enrolment(IntEnum):
    BLANK = 0
    UNLOCKED = 1
    LOCKED = 2


class Ability(IntFlag):
    """What a ROM can do beyond what the first ROMs did: `rasura_ability`."""

    EXAMINE = 1
    RAISE_BAUD = 2
    ATTEST_BOOT = 8
    LOCK_SLOT = 16
    MARK_TAMPER = 32
    MAC_ORDERS = 64
    STAGE = 128
    ONLY_MAC_ORDERS = 256
    RENEW = 512
    REUSE_HELPER = 1024


class Exposure(IntFlag):
    """What would let an attacker around the ROM: `rasura_exposure`."""

    DEBUG_PORT = 1
    FLASH_PATCH = 2
    OPTION_BYTES = 4
    ROM = 8

    @property
    def words(self) -> str:
        known = [each.name.lower().replace("_", " ") for each in self if each.name]
        return ", ".join(known).replace("rom", "ROM") or f"setting {self:#x}"


@dataclass(frozen=True)
class Hello:
    """What a device says of itself. It tells the verifier what to ask, never what to believe."""

    enrolment: int
    board_fingerprint: bytes
    #: Bit masks of what the ROM holds.
    suites: int
    protocols: int
    hashes: int
    device_id: bytes
    generation: int
    version_rank: bytes
    nonce: bytes
    abilities: int = 0
    max_baud: int = 0
    exposure: int = 0

    @classmethod
    def decode(cls, reply: bytes) -> "Hello":
        """A hello grows at its end: what an older ROM leaves out is zero."""
        whole = reply.ljust(_HELLO.size, b"\0") if len(reply) >= _HELLO.offset("abilities") else b""
        members = reply_members(Kind.HELLO, whole[: _HELLO.size], _HELLO)
        renamed = {"board_fingerprint": members["board"], "version_rank": members["version"]}
        return cls(**{field.name: (members | renamed)[field.name] for field in fields(cls)})
