"""The order for a staged update, which is the same whoever brings it to the ROM."""

from rasura.board import Board
from rasura.errors import StateError, UnreachableError
from rasura.protocol.conversation import (
    Authenticate,
    Commit,
    Conversation,
    FindDevice,
    FindPackage,
    HomeSeal,
    NewInstallId,
)
from rasura.protocol.install import InstallFlags, install_terms
from rasura.protocol.record import Device
from rasura.protocol.shipment import Shipment
from rasura.protocol.staging import Action, Cargo, Trial, cargo_of, update_order
from rasura.protocol.update_changes import UpdateBegun


def action_for(shipment: Shipment) -> Action:
    return Action.RESTORE if shipment.consent else Action.INSTALL


def is_ordered(device: Device, shipment: Shipment) -> bool:
    """Whether an order for this release may be waiting in the device."""
    wanted = device.order_count, shipment.release.slot_sha256
    return (device.pending_count, device.pending_digest) == wanted


def load(device: Device, shipment: Shipment) -> Conversation[Cargo]:
    if shipment.consent:
        return cargo_of(shipment.consent(device.order_count))
    return cargo_of((yield FindPackage(device, shipment.release.version)))


def issue(
    device: Device, shipment: Shipment, cargo: Cargo, trial: Trial
) -> Conversation[tuple[Device, bytes]]:
    """Record the update, and only then return its order, with the record as it is now."""
    count, device_id = device.order_count, device.credentials.device_id
    action = action_for(shipment)
    drawn = device.pending_id if is_ordered(device, shipment) else (yield NewInstallId(device))
    begun = UpdateBegun(shipment.release, drawn or b"", count, action is Action.RESTORE)
    device = yield Commit(device, begun)
    if device.order_count != count or not device.pending_id:
        raise UnreachableError("contended", f"another verifier is updating {device.name} at once")
    assigned = ((yield FindDevice(device_id)) or device).assigned
    if assigned and assigned.revoked:  # since the shipment was made, which may be long ago
        raise StateError("revoked-release", f"release {assigned.version} is revoked")
    salt = (yield HomeSeal()).link_salt(device_id, device.pending_id)
    flags = InstallFlags(InstallFlags.DOWNGRADE * shipment.allow_downgrade)
    terms = install_terms(flags, device.pending_id, salt)
    request = update_order(device_id, count, action, terms, cargo, trial)
    return device, (yield Authenticate(device, request))


def swap_seconds(board: Board, length: int) -> float:
    """Return the least that it takes to exchange two images of this length."""
    return 2 * (board.flash.erase_seconds(length) + board.flash.write_seconds(length))
