"""What the tests of the guards see of a device, and the requests that they make by hand."""

import hmac
import os

from rasura.board import Memory, Role, parse_board
from rasura.native import puf
from rasura.protocol.attestation import Challenge, Question
from rasura.protocol.frames import Listener
from rasura.protocol.messages import UNSTAMPED, Hello, Kind
from tests.support.attack_wire import channel_to

IDENTITY_HEADER_BYTES = 144
#: How the journal's entry of the salt starts.
_SALT_ENTRY = bytes([7, 1, 32, 0xDF])


def contents(machine, region) -> bytes:
    return machine.peek(region.address, region.length)


def flash_of(machine) -> bytes:
    regions = machine.board.regions
    return b"".join(contents(machine, part) for part in regions if part.memory is Memory.FLASH)


def salt_of(machine) -> bytes:
    journal = contents(machine, machine.board.region(Role.TRUSTED))
    return journal[journal.index(_SALT_ENTRY) + len(_SALT_ENTRY) :][:32]


def puf_key_of(machine) -> bytes:
    identity = contents(machine, machine.board.region(Role.IDENTITY))
    helper_data = identity[IDENTITY_HEADER_BYTES:][: puf.HELPER_BYTES]
    return puf.rebuild(contents(machine, machine.board.region(Role.PUF)), helper_data)


def seed_of(machine) -> bytes:
    return hmac.digest(salt_of(machine), puf_key_of(machine), "sha256")


def boots(site, name="dev") -> bool:
    """Reset the device, and return whether the ROM hands over to the slot."""
    with channel_to(site, name, in_rom=False) as (channel, machine):
        machine.reset()
        machine.run(2)
        return channel.knock() is not Listener.ROM


def without_isolation(board):
    lines = board.text.replace('"guard"', '"none"').replace('"tiny"', '"open"').splitlines()
    return parse_board("\n".join(line for line in lines if not line.startswith("puf")))


def hello(channel) -> Hello:
    return Hello.decode(channel.call(Kind.HELLO.tag))


def stamp_for(site, device) -> int:
    return (
        UNSTAMPED if device.credentials.takes_macs else site.verifier.home.keys.current().generation
    )


def signed(site, request: bytes) -> bytes:
    """End an order as the device that it names wants: with a MAC, or a signature."""
    home = site.verifier.home
    if (device := home.devices.find_id(request[2:18])) and device.credentials.takes_macs:
        return request + hmac.digest(device.credentials.order_key, request, "sha256")
    return request + home.keys.current().sign(request)


def next_challenge(site, name="dev") -> Challenge:
    """Return the question that the verifier would ask next."""
    home = site.verifier.home
    device = home.devices.get(name)
    with home.devices.ledger([device]) as ledger:
        _, _, index, key, *_ = ledger.ask(device)
    release = home.releases.get("1.0", device.board)
    question = Question(device.board.slot.length, release.slot_sha256)
    stamp = stamp_for(site, device)
    return Challenge(device.credentials, stamp, index, key, os.urandom(32), question)
