"""The record that a device carries, by which its home can take it back: `rasura/ownership.h`."""

import contextlib
import struct
from typing import NamedTuple

from rasura.board import Board
from rasura.errors import VerificationError
from rasura.native.layout import Layout
from rasura.protocol import Random
from rasura.protocol.changes import Owned
from rasura.protocol.conversation import (
    Call,
    Commit,
    Conversation,
    HomeSeal,
    greet,
    order,
    send,
    work_seconds,
)
from rasura.protocol.identity import Checks, Credentials, KeyType, Options
from rasura.protocol.messages import UNREADABLE, Hello, Kind, check_mac, counted, reply_members
from rasura.protocol.record import Device
from rasura.protocol.seal import Seal

_QUESTION, _ANSWER = Layout("rasura_record_question"), Layout("rasura_record_answer")
_ORDER = Layout("rasura_record_order")
_NONCE_BYTES = 32
_FORMAT = 1
#: Nothing in it may change, since to write it again voids any order that is staged.
#: Format, three keys, Winternitz value, signature check, fast boot, development and abilities.
_CONTENT = struct.Struct("<B32s32s32sB???I87x")


class Deed(NamedTuple):
    """What a ROM says of whose it is. Nothing here counts until `check` has passed."""

    device_id: bytes
    order_count: int
    release_key: bytes
    record: bytes
    question: bytes
    reply: bytes

    def check(self, credentials: Credentials) -> "Deed":
        mac_at, key = _ANSWER.offset("mac"), credentials.mac_key or b""
        covered = self.reply[_ANSWER.offset("device_id") : mac_at]
        check_mac(key, Kind.READ_RECORD, self.question, covered, self.reply[mac_at:])
        if self.device_id != credentials.device_id:  # which a consent would then name
            raise VerificationError("bad-mac", "the answer is in the name of another device")
        if self.order_count == UNREADABLE:
            raise VerificationError("unreadable-state", "the ROM cannot read whose the device is")
        return self

    def credentials(self, seal: Seal, board: Board) -> Credentials | None:
        """Return what the record holds, if this home sealed it for that device and board."""
        try:
            content = seal.open(self.record, _owner(self.device_id, board)) or b""
        except ValueError:
            return None
        form, *keys, w, signs, fast_boot, development, abilities = _CONTENT.unpack(content)
        checks = Checks.BOTH if signs else Checks.MAC
        options = Options(
            checks, winternitz=w, fast_boot=fast_boot, development=development, abilities=abilities
        )
        return Credentials(self.device_id, options, *keys) if form == _FORMAT else None


def ask_for_deed(board: Board, random: Random) -> Conversation[Deed]:
    question = _QUESTION.pack(tag=Kind.READ_RECORD.tag, nonce=random(_NONCE_BYTES))
    reply = yield from send(Call(b"", question, work_seconds(board, KeyType.LMS)))
    said = reply_members(Kind.READ_RECORD, reply, _ANSWER)
    del said["tag"], said["mac"]
    return Deed(**said, question=question, reply=reply)


def read_deed(device: Device, random: Random) -> Conversation[Deed]:
    """Return what the device proves now. The home learns it too, in case it has been put back."""
    deed = (yield from ask_for_deed(device.board, random)).check(device.credentials)
    if deed.release_key != device.release_key or deed.order_count > device.order_count:
        yield Commit(device, Owned(deed.release_key, deed.order_count))
    return deed


def write_record(device: Device, random: Random) -> Conversation[bool]:
    """See to it that a listening ROM holds this home's record. Return whether it had to write."""
    deed, keys = (yield from read_deed(device, random)), device.credentials
    options, seal = keys.options, (yield HomeSeal())
    content = _CONTENT.pack(
        *(_FORMAT, keys.mac_key, keys.link_root, keys.order_key, options.winternitz),
        *(options.checks.signature, options.fast_boot, options.development, options.abilities),
    )
    if (record := seal.close(content, _owner(keys.device_id, device.board))) == deed.record:
        return False
    header = counted(Kind.WRITE_RECORD, keys.device_id, deed.order_count)
    request = _ORDER.pack(order=header, record=record)
    yield from order(device, request, erased=device.board.flash.page_bytes)
    yield from read_deed(device, random)
    return True


def catch_up(device: Device, hello: Hello, random: Random) -> Conversation[Hello]:
    """Begin a visit: a factory's device gets its record here. Return the latest hello.

    Whatever fails here shows again in the visit's own work, which knows what to make of it.
    """
    with contextlib.suppress(VerificationError):
        if device.credentials.takes_macs and (yield from write_record(device, random)):
            return (yield from greet())  # a nonce may follow from the order count
    return hello


def _owner(device_id: bytes, board: Board) -> bytes:
    return b"record" + device_id + board.fingerprint
