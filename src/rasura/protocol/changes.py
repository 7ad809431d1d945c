"""What can happen to a device's record, as values with no I/O. `update_changes` has the rest.

The store applies a change to the record as it is under its lock, not as its sender last saw it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol

from rasura.errors import StateError
from rasura.protocol import trials
from rasura.protocol.appraisal import WEEK, Finding, first_live_boot, fresh_boot_at, restarted
from rasura.protocol.attestation import Evidence
from rasura.protocol.record import Device, Event, Reference, Stage, Verdict
from rasura.protocol.release_key import fingerprint
from rasura.protocol.standing import judge


class Ask(NamedTuple):
    """A request for evidence, as it was committed before it left. Its answer has its date."""

    turn: int
    at: float
    #: The one-time key that it asks for, and that key's public half.
    position: int
    key: bytes
    #: The newest reading in the store, and the last erasure or install that the asker knew of.
    reading: int
    rewritten_turn: int


class Doubt(Enum):
    """What becomes of the readings since a device's last good attestation."""

    #: The firmware that sent them is going, so no later attestation can speak for them.
    UNCONFIRMABLE = auto()
    UNTRUSTED = auto()


class Effect(NamedTuple):
    device: Device
    event: Event | None = None
    doubt: Doubt | None = None


class Change(Protocol):
    def applied_to(self, device: Device, now: float) -> Effect: ...


@dataclass(frozen=True)
class Locking:
    def applied_to(self, device: Device, now: float) -> Effect:
        return Effect(replace(device, stage=Stage.LOCKING))


@dataclass(frozen=True)
class MadeFor:
    operator: bytes

    def applied_to(self, device: Device, now: float) -> Effect:
        return Effect(replace(device, operator=self.operator))


@dataclass(frozen=True)
class Locked:
    def applied_to(self, device: Device, now: float) -> Effect:
        stage, reason = Stage.ENROLLED, "enrolled, and not attested yet"
        if device.operator:
            stage, reason = Stage.MADE, "made for an operator; `factory export` writes its record"
        device = replace(device, stage=stage, reason=reason)
        return Effect(device, Event(now, "enroll", Verdict.NONE, reason))


@dataclass(frozen=True)
class Adopted:
    order_count: int

    def applied_to(self, device: Device, now: float) -> Effect:
        reason = "adopted by the record that it carries"
        device = replace(device, stage=Stage.ENROLLED, reason=reason, order_count=self.order_count)
        return Effect(replace(device, holds_fill=False), Event(now, "adopt", Verdict.NONE, reason))


@dataclass(frozen=True)
class Owned:
    """What the device has proved of whose it is."""

    release_key: bytes
    order_count: int

    def applied_to(self, device: Device, now: float) -> Effect:
        if self.order_count < device.order_count:
            return Effect(device)
        return Effect(replace(device, release_key=self.release_key, order_count=self.order_count))


@dataclass(frozen=True)
class Transferred:
    release_key: bytes

    def applied_to(self, device: Device, now: float) -> Effect:
        said = f"obeys the release key {fingerprint(self.release_key)}"
        return Effect(device, Event(now, "transfer", Verdict.NONE, said))


@dataclass(frozen=True)
class Moved:
    port: Mapping[str, Any]

    def applied_to(self, device: Device, now: float) -> Effect:
        return Effect(replace(device, port=self.port))


@dataclass(frozen=True)
class RestartAsked:
    nonce: bytes

    def applied_to(self, device: Device, now: float) -> Effect:
        return Effect(replace(device, restart_nonce=self.nonce, restart_asked_at=now))


@dataclass(frozen=True)
class Attested:
    """An answer came in the device's name. Only one that follows a restore ends a quarantine."""

    finding: Finding
    #: The last request, if it came to one.
    ask: Ask | None
    valid_for: float
    restored: bool = False
    max_boot_age: float = WEEK

    def applied_to(self, device: Device, now: float) -> Effect:
        finding, ask = self.finding, self.ask
        if ask is None:
            device = next_turn(device)
            ask = Ask(device.turn, now, 0, b"", device.confirmed_reading, device.rewritten_turn)
        if ask.rewritten_turn != device.rewritten_turn:
            return Effect(device)  # it was judged against firmware that is gone
        if ask.turn < device.settled_turn:
            # No later answer could have lifted a quarantine, so this much is never out of date.
            if not finding.infected or device.quarantine is not None:
                return Effect(device)
            return _concluded(replace(device, quarantine=finding.reason), now)

        if finding.verdict is Verdict.NONE:
            verdict, reason = withdrawn(device, finding.reason, now)
        else:
            verdict, reason = finding.verdict, finding.reason
        before, restored = device, self.restored or trials.ends_restore(device, finding.evidence)
        quarantine = None if restored and verdict.trusted else device.quarantine
        if finding.evidence:
            device = _informed(device, finding, finding.evidence, ask.at)
        device = replace(
            device,
            verdict=verdict,
            reason=reason,
            running=finding.running,
            measurement=finding.evidence.measurement if finding.evidence else None,
            checked_at=ask.at,
            expires_at=self._expiry(device, ask.at),
            lapsed=False,
            quarantine=finding.reason if finding.infected else quarantine,
            tried_at=ask.at,
            unanswered=None,
            unanswered_since=None,
            settled_turn=ask.turn,
        )
        if trials.firmware_was_replaced(before, device):
            effect = _concluded(device, now)
            return effect._replace(doubt=effect.doubt or Doubt.UNCONFIRMABLE)
        return _concluded(device, now, ask.reading)

    def _expiry(self, device: Device, asked_at: float) -> float:
        """Trust by a boot key ends with that key's life, unless each answer needs a fresh boot."""
        evidence, expiry = self.finding.evidence, asked_at + self.valid_for
        if evidence and evidence.by_boot_key and device.board.locks_slot and self.max_boot_age:
            return min(expiry, (device.fresh_boot_at or 0) + self.max_boot_age)
        return expiry


@dataclass(frozen=True)
class Unanswered:
    """A try that began at `since` got nothing. That is no evidence, for the device or against."""

    reason: str
    since: float

    def applied_to(self, device: Device, now: float) -> Effect:
        if self.since < (device.checked_at or 0) <= now:
            return Effect(device)  # it has answered someone else meanwhile
        since = min(device.unanswered_since or self.since, self.since)
        device = replace(device, tried_at=now, unanswered=self.reason, unanswered_since=since)
        if device.verdict.trusted and (device.heard_at or 0) > since:
            verdict, reason = withdrawn(device, "it sends readings, but will not answer", now)
            device = replace(device, verdict=verdict, reason=reason)
        return _noted_unanswered(device, now)


@dataclass(frozen=True)
class Misdirected:
    """Another device was on the port, which says nothing of this one."""

    reason: str

    def applied_to(self, device: Device, now: float) -> Effect:
        return _noted_unanswered(replace(device, tried_at=now, unanswered=self.reason), now)


@dataclass(frozen=True)
class ErasureBegun:
    """Every attempt is counted first, since each gives a cheat a chance."""

    flash: bool

    def applied_to(self, device: Device, now: float) -> Effect:
        device = replace(device, erase_attempts=device.erase_attempts + 1)
        if not self.flash:
            return Effect(device)
        device = rewriting(device, "an erasure was begun and has not ended; run it again", now)
        device = replace(device, holds_fill=True, unproven_bytes=None)
        return Effect(device, doubt=Doubt.UNCONFIRMABLE)


@dataclass(frozen=True)
class ErasureFailed:
    """The device gave a wrong proof, and so is `refuted`, or it gave none."""

    cause: str
    refuted: bool

    def applied_to(self, device: Device, now: float) -> Effect:
        said = f"erasure not proved: {self.cause}"
        found = Verdict.CONTRAINDICATED if self.refuted else Verdict.NONE
        verdict, reason = (found, said) if self.refuted else withdrawn(device, said, now)
        device = replace(next_turn(device), verdict=verdict, reason=reason)
        doubt = Doubt.UNTRUSTED if self.refuted else None
        return Effect(device, Event(now, "erase", found, said), doubt)


@dataclass(frozen=True)
class Erased:
    """A proof that covered `flash`, and perhaps the `whole` device."""

    flash: bool
    whole: bool
    unproven_bytes: int
    reason: str
    report: Mapping[str, Any]

    def applied_to(self, device: Device, now: float) -> Effect:
        # Proving one memory does not answer for failed attempts on the whole.
        device = replace(device, erase_attempts=0 if self.whole else device.erase_attempts - 1)
        if self.flash:
            device = replace(
                rewriting(device, self.reason, now),
                verdict=Verdict.NONE,
                reason=self.reason,
                unproven_bytes=self.unproven_bytes,
                assigned=None,
                install_id=None,
                install_digest=None,
                pending_id=None,
                pending_digest=None,
            )
        return Effect(device, Event(now, "erase", Verdict.NONE, self.reason, self.report))


@dataclass(frozen=True)
class InstallBegun:
    release: Reference
    install_id: bytes

    def applied_to(self, device: Device, now: float) -> Effect:
        reason = f"the install of {self.release.version} was begun and has not ended; run it again"
        device = replace(
            rewriting(device, reason, now),
            assigned=self.release,
            pending_id=self.install_id,
            pending_digest=self.release.slot_sha256,
            # An erasure speaks only for the install that follows it.
            unproven_bytes=device.unproven_bytes if device.holds_fill else None,
        )
        return Effect(device, doubt=Doubt.UNCONFIRMABLE)


@dataclass(frozen=True)
class Installed:
    """The device said so. That is no evidence, so any distrust stays until it is attested."""

    release: Reference
    install_id: bytes
    after_proof: bool

    def applied_to(self, device: Device, now: float) -> Effect:
        said = reason = f"installed release {self.release.version}"
        if not device.board.keeps_secret:
            reason += "; it cannot be attested, since its board has no isolation"
        device = replace(
            rewriting(device, reason, now),
            install_id=self.install_id,
            install_digest=self.release.slot_sha256,
            pending_id=None,
            pending_digest=None,
            holds_fill=False,
        )
        detail = {"after_proof": self.after_proof}
        return Effect(device, Event(now, "install", Verdict.NONE, said, detail))


@dataclass(frozen=True)
class Revoked:
    """The record keeps its keys, so that this can be undone. A factory's has no use for them."""

    why: str | None = None

    def applied_to(self, device: Device, now: float) -> Effect:
        if device.stage is Stage.REVOKED:
            return Effect(device)
        if device.operator or device.stage is not Stage.ENROLLED:
            keyless = replace(device.credentials, mac_key=None, link_root=None, order_key=None)
            device = replace(device, credentials=keyless)
        reason = f"revoked: {self.why}" if self.why else "revoked"
        device = replace(device, stage=Stage.REVOKED, revocation=reason)
        return Effect(device, Event(now, "revoke", Verdict.CONTRAINDICATED, reason))


@dataclass(frozen=True)
class Reinstated:
    """Undoes `Revoked`. Trust must be earned again, and any other distrust stays."""

    def applied_to(self, device: Device, now: float) -> Effect:
        if device.stage is not Stage.REVOKED:
            raise StateError("not-revoked", f"{device.name} is not revoked")
        if not device.can_be_reinstated:
            raise StateError(
                "keys-forgotten", f"this home has no keys for {device.name}, so it stays revoked"
            )
        device = replace(next_turn(device), stage=Stage.ENROLLED, revocation=None, tried_at=None)
        verdict, reason = withdrawn(device, "reinstated, and not attested since", now)
        device = replace(device, verdict=verdict, reason=reason)
        return Effect(device, Event(now, "reinstate", judge(device, now)[0], "reinstated"))


def next_turn(device: Device) -> Device:
    """Make stale the answers to all requests so far."""
    return replace(device, turn=device.turn + 1, settled_turn=device.turn + 1)


def withdrawn(device: Device, reason: str, now: float) -> tuple[Verdict, str]:
    """Return the finding that ends trust in a device, without softening a worse one."""
    if device.verdict is Verdict.CONTRAINDICATED:
        return device.verdict, device.reason
    if device.running and device.running.revoked and device.quarantine is None:
        return judge(replace(device, stage=Stage.ENROLLED), now)
    return Verdict.NONE, reason


def rewriting(device: Device, reason: str, now: float) -> Device:
    verdict, reason = withdrawn(device, reason, now)
    return replace(
        next_turn(device),
        rewritten_turn=device.turn + 1,
        verdict=verdict,
        reason=reason,
        running=None,
        pending_count=None,
        on_trial=False,
        setback=None,
        erased_by_order=False,
        unanswered=None,
        unanswered_since=None,
    )


def _informed(device: Device, finding: Finding, evidence: Evidence, asked_at: float) -> Device:
    """Take in what the evidence proves besides a verdict."""
    learned: dict[str, Any] = {}
    if (boot := first_live_boot(device, evidence)) is not None:
        learned["boot_number"] = max(boot, device.boot_number or 0)
        # A boot that was found too old stays so, whatever becomes of the clock.
        too_old = finding.verdict is Verdict.NONE
        learned["fresh_boot_at"] = None if too_old else fresh_boot_at(device, evidence, asked_at)
        if restarted(device, evidence) or not evidence.by_boot_key:
            learned |= {"restart_nonce": None, "restart_asked_at": None}
    if (evidence.boots_left, evidence.marks_left) != (device.boots_left, device.marks_left):
        learned |= {"boots_left": evidence.boots_left, "marks_left": evidence.marks_left}
    if evidence.has_mac:  # neither ever goes back
        for count in "order_count", "security_number":
            if getattr(evidence, count) > getattr(device, count):
                learned[count] = getattr(evidence, count)

    installs_in = trials.installs_in if trials.follows_updates(device) else _installs_in
    learned |= installs_in(device, finding, evidence)
    if finding.running and evidence.has_mac and not device.assigned:  # the home lost that install
        learned["assigned"] = finding.running
    # An install empties the data region of fill, and an erasure ends the install.
    if device.holds_fill and evidence.install_id and (evidence.has_mac or finding.running):
        learned["holds_fill"] = False
    return replace(device, **learned) if learned else device


def _installs_in(device: Device, finding: Finding, evidence: Evidence) -> dict[str, Any]:
    """Return what changes in the record of a device that is installed in place."""
    learned: dict[str, Any] = {}
    # A boot key measures the image and not the slot, which only a known release can translate.
    measured = finding.running or not evidence.by_boot_key
    if evidence.has_mac and measured and evidence.install_id != device.install_id:
        ours = evidence.install_id == device.pending_id
        digest = device.pending_digest if ours else evidence.measurement
        learned["install_id"] = evidence.install_id
        learned["install_digest"] = digest if evidence.install_id else None
        if evidence.install_id and not ours:
            learned["unproven_bytes"] = None
    elif finding.running and device.install_digest != finding.running.slot_sha256:
        learned["install_digest"] = finding.running.slot_sha256
    if finding.running and device.pending_id:
        learned |= {"pending_id": None, "pending_digest": None}
        learned.setdefault("install_id", evidence.install_id)
    return learned


def _concluded(device: Device, now: float, reading: int = 0) -> Effect:
    verdict, reason = judge(device, now)
    if verdict.trusted and reading > device.confirmed_reading:
        device = replace(device, confirmed_reading=reading)
    doubt = Doubt.UNTRUSTED if verdict is Verdict.CONTRAINDICATED else None
    return Effect(device, Event(now, "attest", verdict, reason), doubt)


def _noted_unanswered(device: Device, now: float) -> Effect:
    reason = f"unanswered: {device.unanswered}"
    return Effect(device, Event(now, "attest", judge(device, now)[0], reason))
