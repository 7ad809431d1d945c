"""Hands a device to another release key or, with no `new_key`, gives it up to a new owner.

The release key's consent names the order count, so it is signed between two visits: a signer may
take longer than a ROM waits. Whatever interrupts a transfer, the same two finish it.
"""

from functools import partial
from typing import NamedTuple

from rasura.board import Memory
from rasura.errors import VerificationError
from rasura.native.layout import Layout
from rasura.protocol import Random
from rasura.protocol.approving import approve
from rasura.protocol.changes import Revoked, Transferred
from rasura.protocol.conversation import Commit, Conversation, greet, order
from rasura.protocol.messages import Enrolment, Hello, Kind, counted
from rasura.protocol.ownership import Deed, read_deed
from rasura.protocol.package import Purpose, consent
from rasura.protocol.record import Device, Stage
from rasura.protocol.visit import WrongDeviceError, visit

_ORDER = Layout("rasura_transfer_order")


class Transfer(NamedTuple):
    deed: Deed
    new_key: bytes | None

    @property
    def purpose(self) -> Purpose:
        return Purpose.RELEASE_KEY if self.new_key else Purpose.NEW_OWNER

    @property
    def statement(self) -> bytes:
        """What the deed's release key must sign."""
        deed = self.deed
        return consent(self.purpose, deed.device_id, deed.order_count, self.new_key or b"")


def propose(device: Device, new_key: bytes | None, random: Random) -> Conversation[Transfer | None]:
    """Return what is left to do."""
    try:
        deed = yield from visit(device, lambda device, _: read_deed(device, random), random)
    except WrongDeviceError:
        if new_key is None and device.stage is Stage.REVOKED and (yield from _is_blank()):
            return None
        raise
    return None if deed.release_key == new_key else Transfer(deed, new_key)


def carry_out(
    device: Device, transfer: Transfer, signature: bytes, random: Random
) -> Conversation[None]:
    return visit(device, partial(_carry_out, transfer, signature, random), random)


def _carry_out(
    transfer: Transfer, signature: bytes, random: Random, device: Device, hello: Hello
) -> Conversation[None]:
    deed, new_key = transfer
    header = counted(Kind.TRANSFER, deed.device_id, deed.order_count)
    request = _ORDER.pack(order=header, purpose=transfer.purpose, subject=new_key or b"")
    yield from approve(device.board, transfer.statement, signature)
    if new_key:
        yield from order(device, request, erased=device.board.flash.page_bytes)
        if (yield from read_deed(device, random)).release_key != new_key:
            raise VerificationError("not-transferred", f"{device.name} kept its release key")
        yield Commit(device, Transferred(new_key))
        return
    # No answer can prove that it has gone, so its keys are kept until `device remove`.
    yield Commit(device, Revoked("given up to a new owner"))
    flash = sum(part.length for part in device.board.regions if part.memory is Memory.FLASH)
    yield from order(device, request, erased=flash)
    if not (yield from _is_blank()):
        raise VerificationError("not-transferred", f"{device.name} kept its identity")


def _is_blank() -> Conversation[bool]:
    return (yield from greet()).enrolment == Enrolment.BLANK
