"""A visit to a device's ROM: the right device is brought there, and is let go afterwards."""

import contextlib
from collections.abc import Callable
from typing import TypeVar

from rasura.board import Board
from rasura.errors import RasuraError, UnreachableError, UsageError, VerificationError
from rasura.protocol import Random
from rasura.protocol.attestation import NONCE_BYTES, RESTART_NONCE_BYTES, Boot, BootChallenge
from rasura.protocol.conversation import (
    Call,
    Conversation,
    EnterRom,
    FindDevice,
    Hurry,
    Introduce,
    Knock,
    greet,
    leave_rom,
    send,
)
from rasura.protocol.messages import Ability, Enrolment, Hello
from rasura.protocol.ownership import catch_up
from rasura.protocol.record import Device

_Result = TypeVar("_Result")


class WrongDeviceError(UnreachableError):
    def __init__(self, message: str) -> None:
        super().__init__("wrong-device", message)


def stranger_in(hello: Hello, device: Device) -> Conversation[str | None]:
    """Say who else a hello names, if it does not name this device."""
    if hello.device_id == device.credentials.device_id:
        return None
    if known := (yield FindDevice(hello.device_id)):
        other = f"it is {known.name}"
    else:
        blank = hello.enrolment == Enrolment.BLANK
        other = "it is not enrolled" if blank else f"it has the id {hello.device_id.hex()}"
    return f"the device on this port is not {device.name}: {other}"


def check_board(hello: Hello, board: Board) -> Hello:
    if hello.board_fingerprint != board.fingerprint:
        raise UsageError(
            "wrong-board", f"the ROM on this port was not built for the board {board.name}"
        )
    return hello


def plea_of(boot: Boot | None, random: Random) -> bytes | None:
    """Return the request that makes this boot's agent restart into a ROM that waits."""
    return boot.restart_request(random(RESTART_NONCE_BYTES), for_visit=True) if boot else None


def boot_of(device: Device, random: Random) -> Conversation[Boot | None]:
    """Return the boot that a device is in, if it has an agent that shows a boot key."""
    if not device.board.has_callable_rom:
        put = BootChallenge(device.credentials, random(NONCE_BYTES))
        with contextlib.suppress(UnreachableError, VerificationError):
            return put.check((yield from send(Call(b"", put.encode(), 0.1))))
    return None


def hurry(hello: Hello, board: Board) -> Hurry:
    """Only the ROM and the board's description together can allow a higher rate."""
    allowed = hello.max_baud if hello.abilities & Ability.RAISE_BAUD else 0
    return Hurry(min(allowed, board.max_baud))


def visit(
    device: Device,
    work: Callable[[Device, Hello], Conversation[_Result]],
    random: Random,
    *,
    force_reset: bool = False,
) -> Conversation[_Result]:
    """Hold the device in its ROM for `work`. Afterwards it runs whatever it is allowed to.

    Another device that says so is not reset. Malware can say so too, hence `force_reset`.
    """
    boot = None
    if not force_reset and (yield Knock()):
        stranger = None
        with contextlib.suppress(UnreachableError, VerificationError):
            stranger = yield from stranger_in((yield from greet()), device)
        if stranger:
            yield leave_rom(device.board)  # the knock may have held its ROM
            advice = "If malware could be lying, `attest` and `restore` take --force-reset"
            raise WrongDeviceError(f"{stranger}. {advice}")
        boot = yield from boot_of(device, random)
    yield EnterRom(plea=plea_of(boot, random), doubted=not device.proves_identity)
    return (yield from in_rom(device.board, _work_with(device, work, random)))


def in_rom(board: Board, work: Conversation[_Result]) -> Conversation[_Result]:
    """Leave the ROM after `work`, unless that ends because nothing answers."""
    try:
        result = yield from work
    except RasuraError as error:
        if isinstance(error, WrongDeviceError) or not isinstance(error, UnreachableError):
            yield leave_rom(board)
        raise
    yield leave_rom(board)
    return result


def _work_with(
    device: Device, work: Callable[[Device, Hello], Conversation[_Result]], random: Random
) -> Conversation[_Result]:
    hello = yield from greet()
    if stranger := (yield from stranger_in(hello, device)):
        raise WrongDeviceError(stranger)
    if check_board(hello, device.board).enrolment != Enrolment.LOCKED:
        raise VerificationError("not-locked", f"{device.name} says that it is not locked")
    hello = yield from (yield Introduce(device, hello))
    hello = yield from catch_up(device, hello, random)
    device = (yield FindDevice(device.credentials.device_id)) or device  # as it is by now
    return (yield from work(device, hello))
