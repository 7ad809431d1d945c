"""Installs and restores, with a ROM that is listening."""

from dataclasses import dataclass, replace

from rasura.board import Role
from rasura.errors import UnreachableError, UsageError
from rasura.protocol.approving import approved_package
from rasura.protocol.attesting import Interview, Terms
from rasura.protocol.changes import Attested, InstallBegun, Installed
from rasura.protocol.conversation import (
    Commit,
    Conversation,
    Finish,
    HomeSeal,
    NewInstallId,
    Now,
    order,
    stream,
    work_seconds,
)
from rasura.protocol.erasing import erase
from rasura.protocol.erasure import Plan
from rasura.protocol.erasure_report import ErasureReport
from rasura.protocol.install import InstallFlags, Payload, install_order, install_terms, manifest
from rasura.protocol.messages import UNSTAMPED, Ability, Hello
from rasura.protocol.package import Package
from rasura.protocol.record import Device, Reference
from rasura.protocol.standing import Standing, standing_of
from rasura.protocol.versions import version_rank
from rasura.protocol.visit import hurry


@dataclass(frozen=True)
class Shipment:
    """A release that has passed every check the host can make without the device."""

    release: Reference
    payload: Payload
    allow_downgrade: bool

    def check_against(self, device: Device, terms: Terms, hello: Hello) -> None:
        """Refuse a downgrade, while the device still has its firmware."""
        version, floor = self.release.version, hello.version_rank
        if any(floor):
            # A rank that an earlier Rasura stored can be lower than that version's rank today.
            held = (each for each in terms.releases if each.slot_sha256 == device.install_digest)
            floor = max(floor, min((version_rank(each.rank) for each in held), default=floor))
        if version_rank(self.release.rank) < floor and not self.allow_downgrade:
            raise UsageError(
                "downgrade",
                f"the device has run a version newer than {version}; "
                "give --allow-downgrade to go back",
            )


@dataclass(frozen=True)
class Restoration:
    erasure: ErasureReport
    standing: Standing


def install(
    shipment: Shipment, terms: Terms, device: Device, hello: Hello
) -> Conversation[Standing]:
    """Attest first, since an install would hide an infection and keep what that has stored."""
    shipment.check_against(device, terms, hello)
    yield hurry(hello, device.board)
    if device.board.keeps_secret:
        found = yield from Interview(device, terms, (yield Now())).hear_rom()
        if not isinstance(found, Attested):
            raise UnreachableError("silent", f"nothing was installed: {found.reason}")
        finding = found.finding
        if finding.evidence is None:
            finding = replace(finding, reason=f"{finding.reason}; nothing was installed")
            device = yield Commit(device, replace(found, finding=finding))
            return standing_of(device, (yield Now()))
        if finding.infected or finding.evidence.install_id:  # an empty slot is no news
            device = yield Commit(device, found)
    package = yield from approved_package(device, shipment.release)
    return (yield from _write(device, shipment, package, terms, hello.nonce, restoring=False))


def restore(
    shipment: Shipment,
    plan: Plan,
    round_trip_ms: float | None,
    terms: Terms,
    device: Device,
    hello: Hello,
) -> Conversation[Restoration]:
    shipment.check_against(device, terms, hello)
    package = yield from approved_package(device, shipment.release)  # before anything is lost
    device, report, nonce = yield from erase(plan, round_trip_ms, terms.random, device, hello)
    standing = yield from _write(device, shipment, package, terms, nonce, restoring=True)
    return Restoration(report, standing)


def _write(
    device: Device,
    shipment: Shipment,
    package: Package | None,
    terms: Terms,
    nonce: bytes,
    *,
    restoring: bool,
) -> Conversation[Standing]:
    """Write the release, and attest that this very install has reached the device."""
    board, release = device.board, shipment.release
    install_id = yield NewInstallId(device)
    device_id = device.credentials.device_id
    # Any later ROM knows by itself whether its data region holds fill.
    wipe = device.holds_fill and not device.credentials.options.abilities & Ability.MAC_ORDERS
    flags = InstallFlags(
        InstallFlags.AFTER_PROOF * restoring
        | InstallFlags.WIPE_DATA * wipe
        | InstallFlags.DOWNGRADE * shipment.allow_downgrade
    )
    if package:
        given = install_terms(
            flags, install_id, (yield HomeSeal()).link_salt(device_id, install_id)
        )
        request = install_order(device_id, nonce, given, package.manifest)
    else:
        request = manifest(
            device_id,
            UNSTAMPED,
            device_nonce=nonce,
            flags=flags,
            payload=shipment.payload,
            version=release.rank,
            install_id=install_id,
        )
    device = yield Commit(device, InstallBegun(release, install_id))
    wiped = board.having(Role.SLOT, Role.STAGING, Role.DATA, Role.TRUSTED)
    yield from order(device, request, erased=sum(part.length for part in wiped))
    yield stream("writing the image", shipment.payload.parts, board)
    key_type = device.credentials.options.key_type
    yield Finish(b"", work_seconds(board, key_type, board.slot.length, erased=1))
    device = yield Commit(device, Installed(release, install_id, restoring))

    if board.keeps_secret:
        found = yield from Interview(device, terms, (yield Now())).hear_rom(install_id)
        if isinstance(found, Attested):
            found = replace(found, restored=restoring)
        device = yield Commit(device, found)
    return standing_of(device, (yield Now()))
