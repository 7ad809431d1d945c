"""From evidence to a finding. What a finding is worth later is for `standing_of` to say."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

from rasura.protocol.attestation import Evidence, Question
from rasura.protocol.record import CLOCK_SKEW, Device, Reference, Verdict

WEEK = 7 * 24 * 3600.0
#: Starts the reason for a device that holds what it was given, where this home has lost that.
UNKNOWN_RELEASE = "runs an unknown release"


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    reason: str
    evidence: Evidence | None = None
    #: The release that the device was proved to hold.
    running: Reference | None = None
    #: The slot was proved to differ from its install. Only a restore lifts that.
    infected: bool = False


def appraise(
    device: Device,
    releases: Sequence[Reference],
    now: float,
    install_id: bytes | None = None,
    max_boot_age: float = WEEK,
) -> Generator[Question, Evidence, Finding]:
    """Yield each question, receive fresh evidence for it, and return the finding.

    `releases` are those for the device's board, and `install_id` is of an install just made.
    """
    slot_bytes, assigned = device.board.slot.length, device.assigned
    expected = device.install_digest or device.pending_digest or (assigned and assigned.slot_sha256)
    evidence = yield Question(slot_bytes, expected or bytes(32))
    if evidence.install_id and not evidence.matches and _release(device, releases, evidence):
        evidence = yield Question(slot_bytes, evidence.measurement)  # so that a signature says it

    def bad(reason: str, *, infected: bool = False) -> Finding:
        return Finding(Verdict.CONTRAINDICATED, reason, evidence, infected=infected)

    if (boot := first_live_boot(device, evidence)) is not None and boot < (device.boot_number or 0):
        reason = f"identity not proved: it answers for boot {boot}, after boot {device.boot_number}"
        return Finding(Verdict.CONTRAINDICATED, reason)
    if evidence.tampered:
        return bad("its ROM has found the firmware changed since the last restore", infected=True)
    if _is_empty(device, evidence):
        return bad("no firmware is installed, or its install was interrupted")

    running = _release(device, releases, evidence) if evidence.matches else None
    recorded = _recorded_digests(device, evidence)
    differs = evidence.measurement not in recorded if recorded else running is None
    if not differs and not evidence.matches and not evidence.has_mac:
        differs = True  # the measurement is only a claim, and the signature denies it
    if differs and (recorded or not _installed_elsewhere(device, evidence)):
        held = f"holds release {running.version}" if running else "measures"
        held += ", which is not its install" if running else f" {evidence.measurement.hex()}"
        return bad(f"the firmware has changed: the slot {held}", infected=True)
    if running is None:
        return bad(
            f"{UNKNOWN_RELEASE}, which measures {evidence.measurement.hex()}; "
            "if that is yours, `release add` it and attest again"
        )

    verdict, reason = Verdict.AFFIRMING, f"runs release {running.version}"
    if install_id not in (None, evidence.install_id):
        verdict, reason = Verdict.CONTRAINDICATED, "the install did not reach this device"
    elif evidence.by_boot_key and not (
        (restarted(device, evidence) or device.board.locks_slot)
        and _is_young(fresh_boot_at(device, evidence, now), now, max_boot_age)
    ):
        verdict, reason = Verdict.NONE, f"{reason} by the key of a boot that is too old to trust"
    elif evidence.exposure and not device.credentials.options.development:
        unlocked = f"on a chip that is not locked ({evidence.exposure.words})"
        verdict, reason = Verdict.WARNING, f"{reason} {unlocked}"
    return Finding(verdict, reason, evidence, running)


def needs_fresh_boot(device: Device, now: float, max_boot_age: float = WEEK) -> bool:
    """Whether an answer under the application's boot key would be too old to trust."""
    return not (device.board.locks_slot and _is_young(device.fresh_boot_at, now, max_boot_age))


def first_live_boot(device: Device, evidence: Evidence) -> int | None:
    """Return the boot before which all keys are dead. A ROM that answers has ended the last."""
    if device.board.has_callable_rom or evidence.boot_number is None:
        return None
    return evidence.boot_number + (not evidence.by_boot_key)


def fresh_boot_at(device: Device, evidence: Evidence, asked_at: float) -> float | None:
    """Return the latest time since which the ROM itself is known to have measured the slot."""
    if not evidence.by_boot_key:
        return asked_at
    return device.restart_asked_at if restarted(device, evidence) else device.fresh_boot_at


def restarted(device: Device, evidence: Evidence) -> bool:
    """Whether the boot key holds the nonce of the request for a restart that is still open."""
    return device.restart_nonce is not None and evidence.restart_nonce == device.restart_nonce


def _is_young(date: float | None, now: float, max_age: float) -> bool:
    return date is not None and -CLOCK_SKEW <= now - date <= max_age


def _release(device: Device, releases: Sequence[Reference], evidence: Evidence) -> Reference | None:
    """Where versions share their content, the assigned one names it."""
    alike = [each for each in releases if each.slot_sha256 == evidence.measurement]
    named = [each for each in alike if device.assigned and each.id == device.assigned.id]
    return next(iter(named or alike[-1:]), None)


def _is_empty(device: Device, evidence: Evidence) -> bool:
    """Without a MAC, malware can claim this too, so it must be what the verifier expects."""
    plausible = evidence.has_mac or device.pending_id or device.holds_fill or not device.install_id
    return evidence.install_id is None and bool(plausible)


def _recorded_digests(device: Device, evidence: Evidence) -> list[bytes]:
    """Return what the slot may measure after the install in the evidence, if that is known."""
    installs = (
        (device.install_id, device.install_digest),
        (device.pending_id, device.pending_digest),
    )
    return [
        digest
        for install_id, digest in installs
        if digest and (install_id == evidence.install_id or not evidence.has_mac)
    ]


def _installed_elsewhere(device: Device, evidence: Evidence) -> bool:
    """Whether the install may be one that this home has lost, as in a recovery."""
    return evidence.install_id != device.install_id if evidence.has_mac else device.rewound
