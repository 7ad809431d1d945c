"""Staged orders, and the messages that bring them to an agent.

This is the host's side of `rasura/staging.h` and `rasura/updater.h`.
"""

import hashlib
import hmac
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from rasura.errors import UsageError, VerificationError
from rasura.native import keys
from rasura.native.layout import Layout
from rasura.protocol.identity import Credentials
from rasura.protocol.install import InstallFlags, install_terms
from rasura.protocol.messages import Kind, RefusedError, Status, counted, reply_members
from rasura.protocol.package import Package

MIN_PIECE_BYTES, MAX_PIECE_BYTES = 64, 384
_LONGEST_TRIAL, _WATCHDOG_SECONDS = 30 * 24 * 3600, 30

_ORDER, _TRIAL = Layout("rasura_update_order"), Layout("rasura_trial_terms")
_STAGE, _DELIVERY = Layout("rasura_stage_request"), Layout("rasura_delivery")
_STATUS, _PIECE = Layout("rasura_stage_status"), Layout("rasura_piece")


class Action(IntEnum):
    INSTALL = 1
    RESTORE = 2
    CONFIRM = 3


#: `rasura_setback`. A lower number is the status with which the ROM refused the package.
_UNDONE = {
    32: "it crashed, hung or lost power at each boot of its trial",
    33: "it ran, and was not confirmed in time",
    34: "the application rejected it",
    35: "the slot did not hold it after the swap",
    36: "the slot failed its check later",
}
#: The trial has failed, and the new image stays, unconfirmed.
NO_WAY_BACK = 37
_REFUSED: dict[int, str] = {
    Status.MALFORMED: "the package is malformed",
    Status.SIGNATURE: "its release key has not signed that",
    Status.ADDRESSEE: "the package is for another board",
    Status.DOWNGRADE: "it has run a newer version, or one with a higher security number",
    Status.DIGEST: "the package in staging was not whole",
}


def was_undone(setback: int) -> bool:
    """Whether the new image went into the slot and came out again."""
    return setback >= min(_UNDONE) and setback != NO_WAY_BACK


def setback_words(setback: int, version: str) -> str:
    if setback == NO_WAY_BACK:
        return "its trial failed, and the firmware before it was too damaged to go back to"
    if was_undone(setback):
        return f"its update to {version} was undone: {_UNDONE.get(setback, f'cause {setback}')}"
    cause = _REFUSED.get(setback) or RefusedError(setback).explanation
    return f"its ROM refused release {version}: {cause}"


@dataclass(frozen=True)
class Trial:
    """How long a new release has to be confirmed in each boot, and in how many boots.

    With no seconds there is no trial, and the release is kept whatever it does.
    """

    seconds: int = 600
    boots: int = 3

    def __post_init__(self) -> None:
        if not 0 <= self.seconds <= _LONGEST_TRIAL or not 1 <= self.boots <= 255:
            raise UsageError(
                "bad-trial", f"a trial is 1 to 255 boots, of up to {_LONGEST_TRIAL} seconds each"
            )

    @property
    def watchdog_seconds(self) -> int:
        return min(self.seconds, _WATCHDOG_SECONDS)

    @property
    def longest(self) -> int:
        """The seconds in which a release that never answers is given up."""
        return self.seconds + self.boots * self.watchdog_seconds


NO_TRIAL = Trial(0)


class Cargo(NamedTuple):
    """What goes into staging."""

    data: bytes
    digest: bytes
    #: Of the manifest, by which an order and a consent name it.
    subject: bytes


@lru_cache(maxsize=8)
def cargo_of(package: Package) -> Cargo:
    """The devices of a batch share one."""
    data = package.encode()
    return Cargo(data, hashlib.sha256(data).digest(), hashlib.sha256(package.manifest).digest())


def update_order(
    device_id: bytes, count: int, action: Action, terms: bytes, cargo: Cargo | None, trial: Trial
) -> bytes:
    """Return an order for the ROM, but for its MAC."""
    return _ORDER.pack(
        order=counted(Kind.UPDATE, device_id, count),
        action=action,
        terms=terms,
        trial=_TRIAL.pack(
            boots=trial.boots if trial.seconds else 0,
            reserved=b"",
            seconds=int(trial.seconds),
            watchdog_seconds=int(trial.watchdog_seconds),
        ),
        size=len(cargo.data) if cargo else 0,
        subject=cargo.subject if cargo else b"",
    )


def confirmation(device_id: bytes, count: int, install_id: bytes) -> bytes:
    terms = install_terms(InstallFlags(0), install_id, b"")
    return update_order(device_id, count, Action.CONFIRM, terms, None, NO_TRIAL)


def piece(offset: int, data: bytes) -> bytes:
    return _PIECE.pack(tag=Kind.PIECE.tag, offset=offset) + data


def reached_in(reply: bytes) -> int:
    return int(reply_members(Kind.PIECE, reply, _PIECE)["offset"])


class Staged(NamedTuple):
    """What an agent holds."""

    reached: int
    erased: int
    #: The `Action` of the order that waits for a restart, or 0.
    holds: int


class StagingKey:
    """What an agent shares with the verifier until the device's order count moves on."""

    def __init__(self, credentials: Credentials, count: int) -> None:
        self._key = keys.derive(credentials.order_key or b"", keys.Label.STAGING, count)

    def stage(self, cargo: Cargo, erase_ahead: int) -> bytes:
        size, digest = len(cargo.data), cargo.digest
        request = _STAGE.pack(
            tag=Kind.STAGE.tag, size=size, digest=digest, erase_ahead=erase_ahead, mac=b""
        )
        return self._closed(request)

    def deliver(self, order: bytes, nonce: bytes) -> bytes:
        request = _DELIVERY.pack(tag=Kind.DELIVER.tag, order=order, restart_nonce=nonce, mac=b"")
        return self._closed(request)

    def check(self, request: bytes, reply: bytes) -> Staged:
        said = reply_members(Kind(request[0]), reply, _STATUS)
        covered = _STATUS.pack(**said | {"mac": request[-keys.KEY_BYTES :]})
        if not hmac.compare_digest(hmac.digest(self._key, covered, "sha256"), said["mac"]):
            raise VerificationError("bad-mac", "the answer does not carry its agent's MAC")
        return Staged(said["reached"], said["erased"], said["holds"])

    def _closed(self, request: bytes) -> bytes:
        covered = request[: -keys.KEY_BYTES]
        return covered + hmac.digest(self._key, covered, "sha256")
