"""Takes back a device that this home has lost, by the record that the device carries."""

import contextlib
from typing import Any

from rasura.board import Board
from rasura.errors import SilenceError, StateError, VerificationError
from rasura.protocol.attestation import NONCE_BYTES, WHO_ARE_YOU, Challenge
from rasura.protocol.attesting import Interview, Terms
from rasura.protocol.changes import Adopted
from rasura.protocol.conversation import (
    AddDevice,
    Commit,
    Conversation,
    EnterRom,
    FindDevice,
    HomeSeal,
    Knock,
    Now,
    greet,
    order,
)
from rasura.protocol.messages import UNSTAMPED, Ability, Enrolment, Hello
from rasura.protocol.ownership import ask_for_deed
from rasura.protocol.record import Device, Stage
from rasura.protocol.visit import check_board, in_rom

#: A chain starts again between these, far from where one that began at 0 can have come.
_FIRST_INDEX, _INDICES = 1 << 30, 1 << 31


def adopt(name: str, board: Board, port: dict[str, Any], terms: Terms) -> Conversation[Device]:
    if (yield Knock()):  # a device that cannot be meant is not reset
        hello = None
        with contextlib.suppress(SilenceError, VerificationError):
            hello = yield from greet()
        if hello:
            yield from in_rom(board, _check_lost(board, hello))
    yield EnterRom()
    return (yield from in_rom(board, _adopt(name, board, port, terms)))


def _adopt(name: str, board: Board, port: dict[str, Any], terms: Terms) -> Conversation[Device]:
    yield from _check_lost(board, (yield from greet()))
    deed = yield from ask_for_deed(board, terms.random)
    if (credentials := deed.credentials((yield HomeSeal()), board)) is None:
        raise VerificationError(
            "not-ours",
            "this device carries no record of this home's; one from a factory that was never "
            "used is taken back by importing the factory's file again",
        )
    deed.check(credentials)
    yield from _check_unknown(deed.device_id)
    index, key = yield from _anchor(Device(name, Stage.WRITING, board, port, credentials), terms)
    device: Device = yield AddDevice(name, board, port, credentials, key, deed.release_key, index)
    adopted: Device = yield Commit(device, Adopted(deed.order_count))
    if board.keeps_secret:
        found = yield from Interview(adopted, terms, (yield Now())).hear_rom()
        adopted = yield Commit(device, found)
    return adopted


def _check_lost(board: Board, hello: Hello) -> Conversation[None]:
    if check_board(hello, board).enrolment != Enrolment.LOCKED:
        raise StateError("not-enrolled", "this device is not locked to any home; use `enroll`")
    yield from _check_unknown(hello.device_id)
    if not hello.abilities & Ability.MAC_ORDERS or hello.generation:
        raise StateError(
            "no-record", "this device takes signed orders, and so carries no record to adopt it by"
        )


def _check_unknown(device_id: bytes) -> Conversation[None]:
    known: Device | None = yield FindDevice(device_id)
    if known and known.stage is Stage.REVOKED:
        raise StateError("revoked", f"this device is {known.name}, which is revoked")
    if known and known.stage is not Stage.WRITING:
        raise StateError("already-enrolled", f"this device is enrolled as {known.name}")


def _anchor(device: Device, terms: Terms) -> Conversation[tuple[int, bytes]]:
    """Return an index that nobody has asked for, and its one-time key, which the MAC proves."""
    random = terms.random
    if not (device.board.keeps_secret and device.credentials.options.checks.signature):
        return 0, b""
    index = _FIRST_INDEX + int.from_bytes(random(4)) % _INDICES
    put = Challenge(device.credentials, UNSTAMPED, index, None, random(NONCE_BYTES), WHO_ARE_YOU)
    receipt = yield from order(device, put.encode())
    return index + 1, put.check(receipt.reply).next_key or b""
