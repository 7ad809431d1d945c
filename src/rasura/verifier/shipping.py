"""Prepares a release for the devices that are to get it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from rasura.authority.release import Sign, signer_for
from rasura.board import Board
from rasura.errors import StateError
from rasura.protocol.install import Payload
from rasura.protocol.record import Device
from rasura.protocol.shipment import Shipment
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
        if key:
            home.releases.package(release, board, key)
        return Shipment(release, Payload.of(home.releases.image(release)), allow_downgrade)

    def ship(device: Device) -> Shipment:
        return prepared(device.board, device.release_key if device.stages_updates else None)

    return ship


def with_consent(home: Home, device: Device, shipment: Shipment, sign: Sign | None) -> Shipment:
    """Make it a restore by order. Raises at once if nothing here can sign for the device."""
    return replace(shipment, consent=cache(signer_for(home, device.release_key or b"", sign)))
