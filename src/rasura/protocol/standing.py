"""The one rule for what can be said of a device now, from what was last proved.

`rasura.store.verdicts` has the same rule in SQL, and a property test holds the two equal.
"""

from dataclasses import dataclass

from rasura.protocol.messages import Ability
from rasura.protocol.record import CLOCK_SKEW, Device, Stage, Verdict
from rasura.protocol.staging import setback_words


@dataclass(frozen=True)
class Standing:
    name: str
    verdict: Verdict
    reason: str
    board: str = ""
    #: The release that the device was last proved to run.
    release: str | None = None
    measurement: bytes | None = None
    checked_at: float | None = None
    #: When a trusting verdict becomes `none`. Distrust does not expire.
    expires_at: float | None = None
    #: Only a restore can make this device trusted again.
    quarantined: bool = False
    rests_on: tuple[str, ...] = ()
    #: The last try got no answer, so the verdict is an earlier one.
    unanswered: bool = False


def standing_of(device: Device, now: float) -> Standing:
    verdict, reason = judge(device, now)
    if device.unanswered:
        reason = f"{reason}; unanswered: {device.unanswered}"
    was_trusted = device.verdict.trusted and verdict is not Verdict.CONTRAINDICATED
    return Standing(
        name=device.name,
        verdict=verdict,
        reason=reason,
        board=device.board.name,
        release=device.running.version if device.running else None,
        measurement=device.measurement,
        checked_at=device.checked_at,
        expires_at=device.expires_at if was_trusted else None,
        quarantined=device.quarantine is not None,
        rests_on=_rests_on(device),
        unanswered=device.unanswered is not None,
    )


def judge(device: Device, now: float) -> tuple[Verdict, str]:
    """Return a device's verdict and the reason for it."""
    running, assigned = device.running, device.assigned
    verdict, reason = device.verdict, device.reason
    if device.stage is Stage.REVOKED:
        return Verdict.CONTRAINDICATED, device.revocation or "revoked"
    if device.quarantine is not None:
        if reason != device.quarantine:
            reason = f"was infected and has not been restored; last seen: {reason}"
        return Verdict.CONTRAINDICATED, reason
    if running and running.revoked and verdict is not Verdict.CONTRAINDICATED:
        return Verdict.CONTRAINDICATED, f"runs release {running.version}, which is revoked"
    if not verdict.trusted:
        return verdict, reason

    if device.on_trial:
        verdict, reason = Verdict.WARNING, f"{reason}, on trial"
    if device.setback is not None:
        failure = setback_words(device.setback, assigned.version if assigned else "another")
        verdict, reason = Verdict.WARNING, f"{reason}; {failure}"
    elif running and (not assigned or assigned.slot_sha256 != running.slot_sha256):
        wanted = f"superseded by {assigned.version}" if assigned else "not assigned to it"
        verdict, reason = Verdict.WARNING, f"{reason}, which is {wanted}"
    if device.rewound and device.credentials.mac_key is None:  # only the MAC covers the nonce
        doubt = "but since the home was recovered, a signature alone may be a recording"
        verdict, reason = Verdict.WARNING, f"{reason}, {doubt}"
    if has_expired(device, now):
        return Verdict.NONE, f"its verdict has expired; it was {verdict}: {reason}"
    return verdict, reason


def has_expired(device: Device, now: float) -> bool:
    """Whether a trusting finding has run out. One that is dated in the future has."""
    in_time = (device.checked_at or 0) - CLOCK_SKEW <= now < (device.expires_at or 0)
    return device.verdict.trusted and (device.lapsed or not in_time)


def _rests_on(device: Device) -> tuple[str, ...]:
    board, checks = device.board, device.credentials.options.checks
    if not board.keeps_secret:
        return ("a board without isolation",)
    proofs = " and ".join(["a MAC"] * checks.mac + ["a one-time signature"] * checks.signature)
    source = "an SRAM PUF"
    if board.emulator:  # which, behind a serial port, cannot be told from the chip
        source = f"{source}, or an emulator's model of one" if board.is_sold else "an emulated PUF"
    grounds = [
        f"{proofs} from {source if board.has_puf else 'a secret in hidden flash'}",
        f"the board's isolation ({board.isolation})",
        "a measurement of the slot, not of RAM or the data region",
    ]
    if not board.has_callable_rom:
        grounds.append(
            "between fresh boots, a MAC alone, under a key that the application holds, "
            "of the slot as it was at the boot"
        )
    if board.has_secure_world and board.emulator and not board.is_sold:
        grounds.append("a lock on the slot that only the emulator models")
    if board.has_second_core:
        grounds.append("nothing about the chip's second core, which has the application's rights")
    if board.code_in_ram:
        grounds.append("nothing that stops code running from RAM")
    if device.credentials.options.development:
        grounds.append("no lock on its debug port, since it was enrolled for development")
    abilities = device.credentials.options.abilities
    if not abilities & Ability.MARK_TAMPER:
        grounds.append("a ROM that neither locks the slot nor remembers a change that was undone")
    elif not (board.locks_slot and abilities & Ability.LOCK_SLOT):
        grounds.append("no lock on the slot, so a change that is undone between checks goes unseen")
    if abilities & Ability.MARK_TAMPER and not checks.mac:
        grounds.append("its own word that its chip is locked, which only a MAC would prove")
    if device.rewound and checks.mac and checks.signature:
        grounds.append("the MAC alone for freshness, since the home was recovered from a backup")
    if device.unproven_bytes is not None:
        doubt = "" if checks.mac else " (identity not proved)"
        grounds.append(f"a proof of erasure with {device.unproven_bytes} unproven bytes{doubt}")
    if device.erased_by_order:
        grounds.append("an erasure by order: the ROM's word, and not a proof by fill")
    return tuple(grounds)
