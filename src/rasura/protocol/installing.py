"""Installs and restores, with a ROM that is listening."""

from dataclasses import replace

from rasura.board import Role
from rasura.errors import SilenceError, UnreachableError, VerificationError
from rasura.protocol.approving import approved_package
from rasura.protocol.attesting import Interview, Terms
from rasura.protocol.changes import Attested, InstallBegun, Installed
from rasura.protocol.conversation import (
    Call,
    Commit,
    Conversation,
    Finish,
    HomeSeal,
    NewInstallId,
    Now,
    Report,
    order,
    send,
    stream,
    work_seconds,
)
from rasura.protocol.erasing import erase
from rasura.protocol.erasure import Plan
from rasura.protocol.erasure_report import ErasureReport
from rasura.protocol.install import InstallFlags, install_order, install_terms, manifest
from rasura.protocol.messages import UNSTAMPED, Ability, Hello
from rasura.protocol.ordering import issue, load, swap_seconds
from rasura.protocol.package import Package
from rasura.protocol.record import Device
from rasura.protocol.shipment import Shipment, refuse_downgrade, refuse_lower_security
from rasura.protocol.staging import Trial
from rasura.protocol.versions import version_rank
from rasura.protocol.visit import hurry


def install(
    shipment: Shipment, terms: Terms, trial: Trial, device: Device, hello: Hello
) -> Conversation[None]:
    """Attest first, since an install would hide an infection and keep what that has stored.

    Firmware that is worth going back to is swapped out, if the board can, and not overwritten.
    """
    _check_version(shipment, terms, device, hello)
    yield hurry(hello, device.board)
    if device.board.keeps_secret:
        found = yield from Interview(device, terms, (yield Now())).hear_rom()
        if not isinstance(found, Attested):
            raise UnreachableError("silent", f"nothing was installed: {found.reason}")
        finding = found.finding
        if finding.evidence is None:
            finding = replace(finding, reason=f"{finding.reason}; nothing was installed")
            yield Commit(device, replace(found, finding=finding))
            return
        if finding.infected or finding.evidence.install_id:  # an empty slot is no news
            device = yield Commit(device, found)
        if device.stages_updates and finding.evidence.install_id and not device.quarantine:
            yield from _swap(device, shipment, terms, trial)
            return
    package = yield from approved_package(device, shipment.release)
    yield from _write(device, shipment, package, terms, hello.nonce, restoring=False)


def restore(
    shipment: Shipment,
    plan: Plan,
    round_trip_ms: float | None,
    terms: Terms,
    device: Device,
    hello: Hello,
) -> Conversation[ErasureReport]:
    _check_version(shipment, terms, device, hello)
    yield hurry(hello, device.board)
    package = yield from approved_package(device, shipment.release)  # before anything is lost
    device, report, nonce = yield from erase(plan, round_trip_ms, terms.random, device, hello)
    yield from _write(device, shipment, package, terms, nonce, restoring=True)
    return report


def _check_version(shipment: Shipment, terms: Terms, device: Device, hello: Hello) -> None:
    """Refuse a downgrade, while the device still has its firmware."""
    if any(floor := hello.version_rank):
        held = [each for each in terms.releases if each.slot_sha256 == device.install_digest]
        recorded = min((version_rank(each.rank) for each in held), default=floor)
        # A trial is undone first. A rank that an earlier Rasura stored can be lower than today's.
        floor = recorded if device.on_trial else max(floor, recorded)
    if not shipment.allow_downgrade:
        refuse_downgrade(shipment.release, floor)


def _swap(device: Device, shipment: Shipment, terms: Terms, trial: Trial) -> Conversation[None]:
    """Stage the package and have it swapped in. Until then, the old firmware is untouched."""
    board, key_type = device.board, device.credentials.options.key_type
    refuse_lower_security(device, shipment.release)
    cargo = yield from load(device, shipment)
    swapping = 1.5 * swap_seconds(board, board.slot.length)
    work = work_seconds(board, key_type, 4 * board.slot.length) + swapping
    device, request = yield from issue(device, shipment, cargo, trial)
    yield from send(Call(b"", request, work))  # it may have a trial to undo
    yield stream("writing the package", [(0, cargo.data)], board)
    yield Report("swapping", 0, 1)
    yield Finish(b"", work)

    found = yield from Interview(device, terms, (yield Now())).hear_rom()
    device = yield Commit(device, found)
    if device.pending_count is not None and not device.on_trial and device.verdict.trusted:
        if device.unanswered:
            raise SilenceError(f"the new release was not attested: {device.unanswered}")
        raise VerificationError("not-installed", "the install did not reach this device")


def _write(
    device: Device,
    shipment: Shipment,
    package: Package | None,
    terms: Terms,
    nonce: bytes,
    *,
    restoring: bool,
) -> Conversation[None]:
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
        yield Commit(device, found)
