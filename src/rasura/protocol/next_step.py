"""What an operator can do about a device that is not trusted."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from rasura.protocol.appraisal import UNKNOWN_RELEASE
from rasura.protocol.record import Device, Reference, Stage, Verdict
from rasura.protocol.versions import version_rank


class NextStep(NamedTuple):
    advice: str
    #: For a POSIX shell.
    command: str


def next_step(device: Device, verdict: Verdict, releases: Sequence[Reference]) -> NextStep | None:
    """`releases` are those for the device's board that its release key has signed."""

    def run(advice: str, *words: str) -> NextStep:
        return NextStep(advice, command_for(device.name, *words))

    def add(advice: str) -> NextStep:
        words = "rasura", "release", "add", "VERSION", "FILE", "--board", device.board.name
        return NextStep(advice, shlex.join(words))

    def put(advice: str, verb: str) -> NextStep:
        if not (release := _best(device, releases)):
            return add("There is no release that it would take. Add one.")
        held = [each for each in (device.running, device.assigned) if each]
        older = any(version_rank(release.rank) < version_rank(each.rank) for each in held)
        return run(advice, verb, f"--release={release.version}", *["--allow-downgrade"] * older)

    if verdict.trusted or device.stage in (Stage.MADE, Stage.EXPORTED):
        return None
    if device.stage is Stage.REVOKED:
        if not device.can_be_reinstated:
            return run("It is revoked for good. You can free its name.", "device", "remove")
        return run("It is revoked. If that was a mistake, take it back.", "device", "reinstate")
    if device.stage is not Stage.ENROLLED:
        return run("Its enrolment was interrupted. Finish it.", "enroll")
    if device.quarantine is not None:
        return put("Only a restore can make it trusted. That erases its data.", "restore")
    if device.erase_attempts:
        return put("Its last erasure was not proved. Erase it again.", "restore")
    if device.running and device.running.revoked:
        return put("Its release is revoked. Install another.", "install")
    if verdict is Verdict.CONTRAINDICATED and device.reason.startswith(UNKNOWN_RELEASE):
        return add("If the firmware that it runs is yours, add that file and attest it again.")
    if device.pending_id or not device.install_id:
        return put("It has no finished install. Install a release.", "install")
    if verdict is Verdict.NONE:
        unproved = "It has no present evidence. Ask it for some."
        return run(unproved, "attest") if device.board.keeps_secret else None
    if device.measurement is None:
        return run("Check that the right device is on its port, and ask again.", "attest")
    return put("It does not run its install. Install a release.", "install")


def command_for(name: str, *words: str) -> str:
    """Return the command line that does this to a device, whatever its name."""
    return shlex.join(("rasura", *words, *["--"] * name.startswith("-"), name))


def _best(device: Device, releases: Sequence[Reference]) -> Reference | None:
    failed = device.assigned.slot_sha256 if device.assigned and device.setback is not None else None
    allowed = [
        each
        for each in releases
        if not each.revoked
        and each.slot_sha256 != failed
        and each.security >= device.security_number
    ]
    assigned = [each for each in allowed if device.assigned and each.id == device.assigned.id]
    return max(assigned or allowed, key=lambda each: version_rank(each.rank), default=None)
