"""One question to a device, and the check of its answer.

This is the host's side of `rasura/attest.h` and `rasura/handover.h`.
"""

import hashlib
import hmac
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from rasura.errors import VerificationError
from rasura.native import keys
from rasura.native.layout import Layout
from rasura.protocol.identity import Credentials
from rasura.protocol.messages import (
    UNREADABLE,
    Ability,
    Exposure,
    Kind,
    check_mac,
    command,
    reply_body,
    reply_members,
)

NONCE_BYTES = 32
RESTART_NONCE_BYTES = 16
_HASH = 32
_TAMPERED, _TRIAL, _RESTORED = 1, 2, 8
_FOR_VISIT = 1

_REQUEST, _EVIDENCE = Layout("rasura_attest_request"), Layout("rasura_evidence")
_CONDITION, _NEXT_KEY = Layout("rasura_condition"), Layout("rasura_next_key")
_BOOT_QUESTION, _BOOT_ANSWER = Layout("rasura_boot_question"), Layout("rasura_boot_answer")
_CLAIMS, _RESTART = Layout("rasura_boot_claims"), Layout("rasura_restart_request")


@dataclass(frozen=True)
class Question:
    """Do the first `length` bytes of the slot hash to `expected`?"""

    length: int
    expected: bytes


#: Measures nothing, and so only proves which silicon answers.
WHO_ARE_YOU = Question(0, hashlib.sha256().digest())


@dataclass(frozen=True)
class Evidence:
    """An answer that came from the enrolled silicon."""

    matches: bool
    measurement: bytes
    #: None if no install has been completed.
    install_id: bytes | None
    #: Without a MAC, only `matches` is proved. All else is a claim.
    has_mac: bool
    #: The one-time public key for the next index, if the device signs.
    next_key: bytes | None

    #: The device's condition. Each is None if its ROM does not say.
    exposure: Exposure | None = None
    tampered: bool | None = None
    #: Of the boot whose key answered. If the ROM answered, of the last boot before that.
    boot_number: int | None = None
    boots_left: int | None = None
    marks_left: int | None = None
    order_count: int = 0
    security_number: int = 0
    #: The install is not confirmed yet; it followed an erasure by order; why the last order failed.
    on_trial: bool = False
    restored: bool = False
    setback: int = 0

    #: The agent answered, with what the ROM measured when this boot began.
    by_boot_key: bool = False
    #: What the agent left for the ROM before this boot.
    restart_nonce: bytes | None = None


@dataclass(frozen=True)
class Challenge:
    """A question for the ROM, put with one-time key `index`, whose public half is `key`.

    Where the MAC covers the next key, that alone can anchor the chain, and `key` may be None.
    """

    credentials: Credentials
    stamp: int
    index: int
    key: bytes | None
    nonce: bytes
    question: Question

    @property
    def kind(self) -> Kind:
        examines = self.credentials.options.abilities & Ability.EXAMINE.value
        return Kind.EXAMINE if examines else Kind.ATTEST

    def encode(self) -> bytes:
        """Return the part of the request that the verifier signs."""
        return _REQUEST.pack(
            command=command(self.kind, self.credentials.device_id, self.stamp),
            index=self.index,
            nonce=self.nonce,
            offset=0,
            length=self.question.length,
            expected=self.question.expected,
        )

    def check(self, reply: bytes) -> Evidence:
        """Return what `reply` proves. Every check that the device is enrolled for must pass."""
        checks, kind = self.credentials.options.checks, self.kind
        mac_at = _EVIDENCE.size + _CONDITION.size * (kind is Kind.EXAMINE)
        signed_at = mac_at + _HASH * checks.mac
        signed_bytes = _NEXT_KEY.size + _HASH + self.credentials.one_time.signature_bytes
        body = reply_body(kind, reply, signed_at + signed_bytes * checks.signature)
        said = _said(body[: _EVIDENCE.size], body[_EVIDENCE.size : mac_at])
        matches, next_key = said["measurement"] == self.question.expected, None

        if checks.mac:
            key, covered = _mac_key(self.credentials), body[:mac_at]
            if self.credentials.takes_macs:
                covered += body[signed_at : signed_at + _NEXT_KEY.size]
            check_mac(key, kind, self.encode(), covered, body[mac_at:signed_at])
        if checks.signature:
            next_key = self._check_chain(body[signed_at:], matches and not said.get("tampered"))
        return Evidence(matches, has_mac=checks.mac, next_key=next_key, **said)

    def _check_chain(self, signed: bytes, clean: bool) -> bytes:
        link, secret_at = _NEXT_KEY.unpack(signed), _NEXT_KEY.size
        secret, signature = signed[secret_at : secret_at + _HASH], signed[secret_at + _HASH :]
        statement = command(Kind.NEXT_KEY, self.credentials.device_id, self.index)
        statement += signed[:secret_at]
        anchoring = self.key is None and self.credentials.takes_macs
        verify = self.credentials.one_time.verify
        if not anchoring and not verify(self.key or b"", self.index, statement, signature):
            raise VerificationError("bad-signature", "the answer lacks the device's signature")
        if hashlib.sha256(secret).digest() != link["match_digest" if clean else "mismatch_digest"]:
            raise VerificationError("bad-secret", "the answer contradicts the secret it releases")
        return bytes(link["public_key"])


@dataclass(frozen=True)
class Boot:
    """One run of an application, whose agent has shown that it holds the boot's key."""

    #: Its measurement is of the image alone, and so `matches` nothing yet.
    evidence: Evidence
    key: bytes = field(repr=False)

    def restart_request(self, nonce: bytes, *, for_visit: bool = False) -> bytes:
        """Ask the agent to restart. `for_visit` makes the ROM then wait for a knock."""
        request = partial(
            _RESTART.pack, tag=Kind.RESTART.tag, flags=_FOR_VISIT * for_visit, nonce=nonce
        )
        return request(mac=keys.restart_mac(self.key, request(mac=b"")))


@dataclass(frozen=True)
class BootChallenge:
    """A nonce for an agent that cannot call its ROM. It needs no signature."""

    credentials: Credentials
    nonce: bytes

    def encode(self) -> bytes:
        return _BOOT_QUESTION.pack(tag=Kind.BOOT_ATTEST.tag, nonce=self.nonce)

    def check(self, reply: bytes) -> Boot:
        answer = reply_members(Kind.BOOT_ATTEST, reply, _BOOT_ANSWER)
        key = keys.boot_key(_mac_key(self.credentials), answer["claims"])
        if not hmac.compare_digest(keys.boot_answer_mac(key, self.encode()), answer["mac"]):
            raise VerificationError("bad-mac", "the answer does not carry a boot key's MAC")
        claims = _CLAIMS.unpack(answer["claims"])
        said, nonce = _said(claims["evidence"], claims["condition"]), claims["restart_nonce"]
        said |= {"by_boot_key": True, "restart_nonce": nonce if any(nonce) else None}
        return Boot(Evidence(False, has_mac=True, next_key=None, **said), key)


def _mac_key(credentials: Credentials) -> bytes:
    if credentials.mac_key is None:
        raise VerificationError("no-mac-key", "this home holds no MAC key for the device")
    return credentials.mac_key


def _said(evidence: bytes, condition: bytes) -> dict[str, Any]:
    said = _EVIDENCE.unpack(evidence)
    said["install_id"] = said["install_id"] if any(said["install_id"]) else None
    if condition:
        state = _CONDITION.unpack(condition)
        said["exposure"] = Exposure(state["exposure"])
        said["tampered"] = bool(state["marks"] & _TAMPERED)
        said["on_trial"] = bool(state["marks"] & _TRIAL)
        said["restored"] = bool(state["marks"] & _RESTORED)
        if state["order_count"] != UNREADABLE:
            said |= {key: state[key] for key in ("order_count", "security_number", "setback")}
        if state["boot_number"] or state["boots_left"]:  # zeros where boots are not counted
            said |= {key: state[key] for key in ("boot_number", "boots_left")}
        else:
            said["marks_left"] = state["marks_left"]
    return said
