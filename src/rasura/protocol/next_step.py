"""What an operator can do about a device that is not trusted."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from rasura.protocol.record import Device, Reference, Stage, Verdict
from rasura.protocol.versions import version_rank


class NextStep(NamedTuple):
    advice: str
    #: For a POSIX shell.
    command: str


def next_step(device: Device, verdict: Verdict, releases: Sequence[Reference]) -> NextStep | None:
    """`releases` are those for the device's board."""

    def run(advice: str, *words: str) -> NextStep:
        return NextStep(advice, command_for(device.name, *words))

    def put(advice: str, verb: str) -> NextStep:
        if not (release := _best(device, releases)):
            add = "rasura", "release", "add", "VERSION", "FILE", "--board", device.board.name
            return NextStep("Its board has no release that may run. Add one.", shlex.join(add))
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
        return put("Its last erasure was not proved. Run it again.", "restore")
    if device.running and device.running.revoked:
        return put("Its release is revoked. Install another.", "install")
    if device.pending_id or not device.install_id:
        return put("It has no finished install. Install a release.", "install")
    if verdict is Verdict.NONE:
        unproved = "It has no present evidence. Ask it for some."
        return run(unproved, "attest") if device.board.keeps_secret else None
    if device.measurement is None:
        return run("Check that the right device is on its port, and ask again.", "attest")
    return put("Unless `release add` can vouch for what it runs, restore it.", "restore")


def command_for(name: str, *words: str) -> str:
    """Return the command line that does this to a device, whatever its name."""
    return shlex.join(("rasura", *words, *["--"] * name.startswith("-"), name))


def _best(device: Device, releases: Sequence[Reference]) -> Reference | None:
    failed = device.assigned.slot_sha256 if device.assigned and device.setback is not None else None
    if device.assigned and not device.assigned.revoked and not failed:
        return device.assigned
    allowed = [each for each in releases if not each.revoked and each.slot_sha256 != failed]
    return max(allowed, key=lambda each: version_rank(each.rank), default=None)
