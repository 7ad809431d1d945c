"""What evidence says of a staged update.

A record's `install_id` stays that of the confirmed install, and `pending_id` is that of the one
which is staged or on trial. So both are recorded installs for as long as either can run.
"""

from typing import Any

from rasura.protocol.appraisal import Finding
from rasura.protocol.attestation import Evidence
from rasura.protocol.record import Device, Verdict
from rasura.protocol.staging import NO_WAY_BACK, was_undone

NOTHING_PENDING: dict[str, Any] = {
    **dict.fromkeys(("pending_id", "pending_digest", "pending_count")),
    "on_trial": False,
}
#: An erasure speaks only for the install that followed it.
NO_ERASURE: dict[str, Any] = {"unproven_bytes": None, "erased_by_order": False}


def follows_updates(device: Device) -> bool:
    """Whether the rule here applies, which it does not while an install in place is unfinished."""
    return device.stages_updates and (device.pending_id is None or device.pending_count is not None)


def running_install(device: Device) -> bytes | None:
    return device.pending_id if device.on_trial else device.install_id


def ends_restore(device: Device, evidence: Evidence | None) -> bool:
    """Whether the ROM vouches that it has carried out the restore which this home ordered."""
    return bool(evidence and evidence.restored and evidence.install_id == device.pending_id)


def installs_in(device: Device, finding: Finding, evidence: Evidence) -> dict[str, Any]:
    """Return what changes in the record. An old boot's key, or a late answer, changes nothing."""
    seen, count = evidence.install_id, evidence.order_count
    ours = seen is not None and seen == device.pending_id
    known = ours or seen == device.install_id
    # A boot key measures the image and not the slot, which only a known release can translate.
    measured = known or finding.running or not evidence.by_boot_key
    if finding.verdict is Verdict.NONE or count < device.order_count or not measured:
        return {}

    digest = device.pending_digest if ours else evidence.measurement
    changed = seen != device.install_id
    stranded = evidence.setback == NO_WAY_BACK
    # An image that stayed takes orders. One that waits keeps its id, and would go back to this.
    superseded = stranded and device.pending_count == count
    if evidence.on_trial and changed and not superseded:
        trial = {"pending_id": seen, "pending_digest": digest, "pending_count": count - 1}
        return trial | NO_ERASURE | {"on_trial": True, "setback": NO_WAY_BACK if stranded else None}

    spent = device.pending_count is not None and count > device.pending_count
    learned = dict(NOTHING_PENDING) if spent else {}
    if changed:
        learned |= NO_ERASURE | {"install_id": seen, "install_digest": digest if seen else None}
        learned["erased_by_order"] = evidence.restored
    elif finding.running:
        learned["install_digest"] = finding.running.slot_sha256
    if ours and spent:
        learned["setback"] = None
    elif (spent or changed) and not ours:
        learned["setback"] = evidence.setback or None
        learned |= NO_ERASURE if was_undone(evidence.setback) else {}
    return learned


def firmware_was_replaced(before: Device, after: Device) -> bool:
    """Whether a staged image has gone into the slot, or out of it, between the two."""
    undone = after.setback != before.setback and was_undone(after.setback or 0)
    return follows_updates(before) and (undone or running_install(before) != running_install(after))
