"""What a verifier remembers of a device. Only a `Change` alters it."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from rasura.board import Board
from rasura.protocol.identity import Credentials

#: Machines that share a database may disagree by this many seconds before a date is in the future.
CLOCK_SKEW = 120.0


class Verdict(StrEnum):
    """The four tiers of IETF attestation results, the worst first."""

    CONTRAINDICATED = "contraindicated"
    WARNING = "warning"
    NONE = "none"
    AFFIRMING = "affirming"

    @property
    def trusted(self) -> bool:
        return self in ("affirming", "warning")


class Stage(StrEnum):
    #: The record is committed, but the device is not locked: starting over is harmless.
    WRITING = "writing"
    #: The lock may have been set. From here on, losing the record would orphan the device.
    LOCKING = "locking"
    ENROLLED = "enrolled"
    #: Locked to an operator's key, and waiting in a factory's home to be exported.
    MADE = "made"
    EXPORTED = "exported"
    REVOKED = "revoked"


@dataclass(frozen=True)
class Reference:
    """A release, as far as a verdict needs it."""

    version: str
    slot_sha256: bytes
    revoked: bool
    id: int
    #: Of the image alone, which is what a boot key vouches for.
    image_sha256: bytes | None
    #: The version that devices order it by, if not its own.
    ranks_as: str | None
    #: A device refuses a release whose number is below the highest that it has confirmed.
    security: int

    @property
    def rank(self) -> str:
        return self.ranks_as or self.version


@dataclass(frozen=True)
class Event:
    """A line of a device's history. Repeats that follow each other are one event."""

    at: float
    kind: str
    verdict: Verdict
    reason: str
    detail: Mapping[str, Any] | None = None
    count: int = 1
    #: When it last happened, if it has been repeated.
    last_at: float | None = None


@dataclass(frozen=True)
class Device:
    name: str
    stage: Stage
    board: Board
    port: Mapping[str, Any]
    credentials: Credentials

    #: The release it should run, and the one it was last proved to run.
    assigned: Reference | None = None
    running: Reference | None = None
    #: Its last install and the slot's digest after it, and the same of one that has not ended.
    install_id: bytes | None = None
    install_digest: bytes | None = None
    pending_id: bytes | None = None
    pending_digest: bytes | None = None
    #: If that one is staged: the order count in its order, and whether it was seen to run.
    pending_count: int | None = None
    on_trial: bool = False
    #: Why the update to `assigned` failed: a `rasura_setback`, or the status of a refusal.
    setback: int | None = None

    #: The last finding. `standing_of` says what it is worth now.
    verdict: Verdict = Verdict.NONE
    reason: str = ""
    measurement: bytes | None = None
    checked_at: float | None = None
    expires_at: float | None = None
    #: Its trust was seen to have expired, which no later clock can undo.
    lapsed: bool = False
    #: Why it is distrusted until it has been restored, or until it is reinstated.
    quarantine: str | None = None
    revocation: str | None = None

    #: When it was last tried, why that got no answer, and since when none has come.
    tried_at: float | None = None
    unanswered: str | None = None
    unanswered_since: float | None = None
    #: Its newest authentic packet, and the newest reading that a good attestation followed.
    heard_at: float | None = None
    confirmed_reading: int = 0

    #: Requests and changes are numbered, since clocks cannot order them. These are the last number
    #: given out, that of the finding above, and that of the last erasure or install.
    turn: int = 0
    settled_turn: int = 0
    rewritten_turn: int = 0

    #: Its data region holds fill, or was never emptied. Only the first ROM has to be told.
    holds_fill: bool = True
    #: Erasures that failed or were broken off since the whole device was last proved erased.
    erase_attempts: int = 0
    #: Of the erasure that its present install followed, if one did.
    unproven_bytes: int | None = None
    erased_by_order: bool = False

    #: The first boot whose key may still answer, and a time that its last fresh boot came after.
    boot_number: int | None = None
    fresh_boot_at: float | None = None
    #: The restart that its agent has been asked for.
    restart_nonce: bytes | None = None
    restart_asked_at: float | None = None
    #: What its flash can still count.
    boots_left: int | None = None
    marks_left: int | None = None

    #: With orders under a MAC: whose packages it installs, and the counts that it last proved.
    release_key: bytes | None = None
    order_count: int = 0
    security_number: int = 0

    #: The home was recovered from a backup, so its chain may stand at an index already used.
    rewound: bool = False
    #: In a factory's home, whom it was made for.
    operator: bytes | None = None

    @property
    def stages_updates(self) -> bool:
        return self.board.stages_updates and self.credentials.takes_macs

    @property
    def can_be_reinstated(self) -> bool:
        """Whether this home still has the keys to attest it with."""
        shares_keys = self.credentials.options.checks.mac and self.board.keeps_secret
        return not self.operator and not (shares_keys and self.credentials.mac_key is None)

    @property
    def proves_identity(self) -> bool:
        """Whether its MAC shows who answers. Without isolation, malware can read the key."""
        return self.board.keeps_secret and self.credentials.mac_key is not None
