"""Prepares a release for the devices that are to get it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from rasura.authority.release import Sign, signer_for
from rasura.board import Board
from rasura.errors import StateError, UnreachableError
from rasura.protocol.install import Payload
from rasura.protocol.package import Package, Purpose, consent
from rasura.protocol.record import Device
from rasura.protocol.shipment import Shipment
from rasura.protocol.staging import cargo_of
from rasura.store.home import Home


def shipments(
    home: Home, version: str, *, allow_downgrade: bool = False
) -> Callable[[Device], Shipment]:
    """Return what gives each device its shipment, or raises if the home has none for it."""

    @cache
    def prepared(board: Board, key: bytes | None) -> Shipment:
        release = home.releases.get(version, board)
        if release.revoked:
            raise StateError("revoked-release", f"release {version} is revoked")
        package = home.releases.package(release, board, key) if key else None
        return Shipment(release, Payload.of(home.releases.image(release)), allow_downgrade, package)

    def ship(device: Device) -> Shipment:
        return prepared(device.board, device.release_key if device.stages_updates else None)

    return ship


def with_consent(home: Home, device: Device, shipment: Shipment, sign: Sign | None) -> Shipment:
    """Make this device's shipment a restore by order. Raises at once if nothing here can sign.

    The ROM takes a consent in place of the package's own signature, and workers can write to the
    database. So the package, the key and the device are fixed here, and one consent is signed.
    """
    sign = signer_for(home, key := device.release_key or b"", sign)
    if not (package := shipment.package) or not package.is_signed_by(key):
        raise StateError("unsigned-release", f"{device.name} does not obey that package's key")
    signed: dict[int, Package] = {}

    def consent_at(count: int) -> Package:
        if not signed:
            subject = cargo_of(package).subject
            statement = consent(Purpose.RESTORE, device.credentials.device_id, count, subject)
            signed[count] = replace(package, signature=sign(statement))
        if count not in signed:
            raise UnreachableError(
                "contended",
                f"the order count of {device.name} has moved since its restore was signed; "
                "see its history, and repeat the command if it still needs one",
            )
        return signed[count]

    return replace(shipment, consent=consent_at)
