"""What the paper's baselines allow, and the default does not."""

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from rasura.board import Role
from rasura.errors import StateError
from rasura.lab.checkpoint.costs import meter


def saved(device):
    """Save 256 equal bytes, and return where they are and what flash shows of them."""
    start = device.machine.board.region(Role.DATA).address
    before = {slot: device.machine.peek(slot, 48) for slot in (start, start + 5120)}
    device.whole_save(256)
    (address,) = (
        slot + 48
        for slot, old in before.items()
        if device.machine.peek(slot, 48) not in (old, b"\xff" * 48)
    )
    return address, device.machine.peek(address, 256)


def address_of_state(device):
    ram = device.machine.board.region(Role.RAM)
    return ram.address + device.machine.peek(ram.address, ram.length).index(b"\1" * 256)


@pytest.mark.parametrize(
    ("protection", "readable", "patterned", "malleable"),
    [
        ("none", True, True, True),
        ("aes256_ecb_engine", False, True, True),
        ("aes256_cbc_engine", False, False, True),
        ("aes256_ecb_mbedtls", False, True, True),
        ("aes256_cbc_wolfssl", False, False, True),
        ("aes128_ccm_engine", False, False, False),
        ("ascon", False, False, False),
    ],
)
def test_what_whoever_holds_the_flash_can_do(station, protection, readable, patterned, malleable):
    with meter(station, protection) as device:
        address, stored = saved(device)
        assert (stored == b"\1" * 256) == readable
        assert (stored[:16] == stored[16:32]) == patterned
        if protection.startswith("aes256"):
            trusted = device.machine.board.region(Role.TRUSTED)
            journal = device.machine.peek(trusted.address, trusted.length)
            key = journal[journal.rindex(bytes([4, 1, 48, 48 ^ 0xFF])) + 20 :][:32]
            iv = device.machine.peek(address - 28, 12) + bytes(4)
            cipher = Cipher(algorithms.AES(key), modes.ECB() if patterned else modes.CBC(iv))
            assert cipher.decryptor().update(stored) == b"\1" * 256

        state = address_of_state(device)
        device.machine.poke(state, bytes(256))
        device.restore()
        assert device.machine.peek(state, 256) == b"\1" * 256
        device.machine.poke(address, bytes([stored[0] ^ 1]))
        if malleable:
            device.restore()
        else:
            with pytest.raises(StateError):
                device.restore()
