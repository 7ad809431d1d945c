"""Commands, certificates and manifests that the ROM must not obey."""

import hashlib
import hmac
import os
import struct
from dataclasses import replace

import pytest

from rasura.board import Memory
from rasura.errors import UsageError
from rasura.image import Image, Segment
from rasura.protocol.erasure import Erasure, Request, plan_erasure
from rasura.protocol.frames import Operation
from rasura.protocol.install import InstallFlags, Payload, install_order, install_terms, manifest
from rasura.protocol.messages import Kind, RefusedError, Status
from rasura.protocol.package import Package
from rasura.protocol.signing import certify, working_key
from rasura.store.keyfile import read_seed
from rasura.verifier import Checks, Options, Verdict
from tests.support.attack_bench import (
    boots,
    flash_of,
    hello,
    next_challenge,
    signed,
    stamp_for,
)
from tests.support.attack_wire import Recorder, Relay, channel_to, refusal
from tests.support.site import junk

IMAGE = junk(256)
PAYLOAD = Payload(len(IMAGE), hashlib.sha256(IMAGE).digest(), ((0, IMAGE),))
SIGNED = Options(Checks.SIGNATURE)
signed_orders = pytest.mark.parametrize("options", [SIGNED], ids=["signed"])
both_orders = pytest.mark.parametrize("options", [Options(), SIGNED], ids=["mac", "signed"])


def erase_command(site, nonce, name="dev", memory=None):
    home = site.verifier.home
    device = home.devices.get(name)
    plan = plan_erasure(device.board, Request(memory=memory))
    return Erasure(plan, device.credentials, stamp_for(site, device), nonce, 1, os.urandom)


def package_for(site, version="1.0"):
    board = site.verifier.home.devices.get("dev").board
    image = Image("bin", board.slot, (Segment(board.slot.address, IMAGE),))
    return Package.make(version, board, image, site.verifier.home.release_keys.secret().sign)


def approve(site, channel, version="1.0"):
    """Show the ROM the package of `PAYLOAD`, if it takes packages."""
    if site.verifier.home.devices.get("dev").credentials.takes_macs:
        package = package_for(site, version)
        channel.call(Kind.APPROVE.tag + package.manifest, 5)
        channel.stream(0, package.signature, 0.001, lambda count: None)
        channel.finish(b"", 5)


def manifest_for(site, nonce, payload, *, flags=0, version="1.0", name="dev"):
    device, flags = site.verifier.home.devices.get(name), InstallFlags(flags)
    device_id, install_id = device.credentials.device_id, os.urandom(16)
    if device.credentials.takes_macs:
        terms = install_terms(flags, install_id, bytes(16))
        return install_order(device_id, nonce, terms, package_for(site, version).manifest)
    return manifest(
        device_id,
        stamp_for(site, device),
        device_nonce=nonce,
        flags=flags,
        payload=payload,
        version=version,
        install_id=install_id,
    )


COMMANDS = {
    "attest": lambda site, nonce, name="dev": next_challenge(site, name).encode(),
    "erase": lambda site, nonce, name="dev": erase_command(site, nonce, name).request,
    "install": lambda site, nonce, name="dev": manifest_for(site, nonce, PAYLOAD, name=name),
}


def flipped(message, at):
    return message[:at] + bytes([message[at] ^ 1]) + message[at + 1 :]


@pytest.fixture
def seed(site):
    return read_seed(site.home / "verifier.key")


@pytest.fixture
def options():
    return Options()


@pytest.fixture
def rom(site, tiny, options):
    """A channel to a running device's ROM. The test must leave its flash as it was."""
    site.running("dev", tiny, options)
    with channel_to(site) as (channel, machine):
        approve(site, channel)
        before = flash_of(machine), machine.counters.flash_operations
        yield channel
        assert (flash_of(machine), machine.counters.flash_operations) == before


@both_orders
@pytest.mark.parametrize("kind", COMMANDS)
def test_an_unsigned_or_altered_command_changes_nothing(site, tiny, kind, options):
    site.running("dev", tiny, options)
    with channel_to(site) as (channel, machine):
        approve(site, channel)
        request = COMMANDS[kind](site, hello(channel).nonce)
        good, before = signed(site, request), flash_of(machine)
        signature = good[len(request) :]
        for bad in (
            request[:-1],
            request,
            request + bytes(len(signature)),
            good[:-1],
            good + b"\0",
            *(flipped(good, at) for at in range(0, len(request), 4)),
            *(flipped(good, at) for at in (1, len(request) - 1)),
            *(flipped(good, at) for at in range(len(request), len(good), len(signature) // 5)),
        ):
            assert refusal(channel, bad)
        assert flash_of(machine) == before
        assert refusal(channel, good) is None


@pytest.mark.parametrize("kind", COMMANDS)
def test_a_command_for_another_device_changes_nothing(site, tiny, rom, kind):
    site.running("other", tiny, seed=2)
    request = COMMANDS[kind](site, hello(rom).nonce, "other")
    assert refusal(rom, signed(site, request)) == Status.ADDRESSEE


@both_orders
def test_a_command_under_another_key_changes_nothing(site, rom):
    keys = site.verifier.home.devices.get("dev").credentials
    for make in COMMANDS.values():
        request = make(site, hello(rom).nonce)
        if keys.takes_macs:  # not even the key that the device answers under
            ending = hmac.digest(keys.mac_key, request, "sha256")
        else:
            ending = working_key(bytes(32), 1).sign(0, request)
        assert refusal(rom, request + ending) == Status.SIGNATURE


def test_an_order_installs_only_the_package_that_was_approved(site, rom):
    other = manifest_for(site, hello(rom).nonce, PAYLOAD, version="9.0")
    assert refusal(rom, signed(site, other)) == Status.SIGNATURE
    rom.enter_rom()
    forgotten = manifest_for(site, hello(rom).nonce, PAYLOAD)
    assert refusal(rom, signed(site, forgotten)) == Status.SIGNATURE


@pytest.mark.parametrize("kind", ["erase", "install"])
def test_a_command_needs_the_nonce_that_the_rom_gave_last(site, rom, kind):
    assert refusal(rom, signed(site, COMMANDS[kind](site, bytes(16)))) == Status.STALE
    withheld = signed(site, COMMANDS[kind](site, hello(rom).nonce))
    hello(rom)
    assert refusal(rom, withheld) == Status.STALE
    withheld = signed(site, COMMANDS[kind](site, hello(rom).nonce))
    rom.enter_rom()
    assert refusal(rom, withheld) == Status.STALE


def test_a_nonce_serves_one_command(site, tiny):
    site.running("dev", tiny)
    with channel_to(site) as (rom, _):
        erasure = erase_command(site, hello(rom).nonce, memory=Memory.RAM)
        request = signed(site, erasure.request)
        assert refusal(rom, request) is None
        assert refusal(rom, request) == Status.STALE


def test_a_recorded_restore_cannot_be_played_again(site, tiny):
    site.running("dev", tiny)
    recorder = Recorder()
    with recorder.verifier(site) as verifier:
        verifier.restore("dev", "1.0")
    with channel_to(site) as (channel, machine):
        before = flash_of(machine)
        for kind in Kind.ERASE, Kind.INSTALL:
            hello(channel)
            assert refusal(channel, recorder.requests[kind]) == Status.STALE
        assert flash_of(machine) == before


@pytest.mark.parametrize("kind", ["erase", "install"])
def test_the_agent_cannot_erase_or_install(site, tiny, kind):
    site.running("dev", tiny)
    with channel_to(site, in_rom=False) as (channel, _):
        request = signed(site, COMMANDS[kind](site, hello(channel).nonce))
        assert refusal(channel, request) == Status.UNSUPPORTED


def test_a_stream_without_a_command_changes_nothing(rom):
    rom.knock()  # which ends the stream of the approval, and empties the mailbox
    with pytest.raises(RefusedError):
        rom.stream(0, IMAGE, 0, lambda count: None)
    with pytest.raises(RefusedError):
        rom.finish(bytes(32), 1)


@signed_orders
def test_a_forged_old_or_repeated_certificate_changes_nothing(site, rom):
    key = site.verifier.home.keys.current()
    renumbered = key.certificate[:2] + struct.pack("<I", key.generation + 1) + key.certificate[6:]
    earlier = key.certificate[:2] + struct.pack("<I", key.generation - 1) + key.certificate[6:]
    statement = renumbered[:74]
    assert refusal(rom, key.certificate) == Status.GENERATION
    assert refusal(rom, earlier) == Status.GENERATION
    assert refusal(rom, renumbered) == Status.SIGNATURE
    assert refusal(rom, statement) == Status.SIGNATURE
    assert refusal(rom, signed(site, statement)) == Status.SIGNATURE


def test_a_newer_generation_revokes_the_older_for_good(site, tiny, seed):
    site.running("dev", tiny, SIGNED)
    key = site.verifier.home.keys.current()
    with channel_to(site) as (channel, _):
        channel.call(certify(seed, key.generation + 1), 5)
        channel.enter_rom(power=True)
        assert refusal(channel, key.certificate) == Status.GENERATION
        assert refusal(channel, signed(site, next_challenge(site).encode())) == Status.GENERATION
    assert site.verifier.attest("dev").verdict is Verdict.NONE


def test_a_manifest_that_asks_for_a_proof_needs_one_of_the_whole_device(site, tiny):
    def offer(nonce):
        manifest = manifest_for(site, nonce, PAYLOAD, flags=InstallFlags.AFTER_PROOF)
        return refusal(rom, signed(site, manifest))

    site.running("dev", tiny)
    with channel_to(site) as (rom, _):
        approve(site, rom)
        assert offer(hello(rom).nonce) == Status.STATE
        erasure = erase_command(site, hello(rom).nonce, memory=Memory.RAM)
        rom.call(signed(site, erasure.request), 5)
        for offset, part in erasure.fill():
            rom.stream(offset, part, 0, lambda count: None)
        proof = rom.finish(bytes(32), 5)
        assert offer(proof[34:50]) == Status.STATE


def test_a_reset_forfeits_the_proof(site, tiny):
    site.running("dev", tiny)
    site.verifier.erase("dev")
    with channel_to(site) as (channel, _):
        approve(site, channel)
        manifest = manifest_for(site, hello(channel).nonce, PAYLOAD, flags=InstallFlags.AFTER_PROOF)
        assert refusal(channel, signed(site, manifest)) == Status.STATE


@signed_orders
def test_a_manifest_that_does_not_fit_the_slot_changes_nothing(site, rom, tiny):
    for size in (0, 6, tiny.slot.length + 4, 2**32 - 4):
        manifest = manifest_for(site, hello(rom).nonce, Payload(size, bytes(32), ()))
        assert refusal(rom, signed(site, manifest)) == Status.MALFORMED


@both_orders
def test_the_rom_itself_refuses_a_downgrade_even_after_an_erasure(site, tiny, options):
    site.running("dev", tiny, options)
    site.release("0.9", tiny, IMAGE)
    with pytest.raises(UsageError, match="--allow-downgrade"):
        site.verifier.restore("dev", "0.9")
    assert site.verifier.attest("dev").verdict is Verdict.AFFIRMING

    site.verifier.erase("dev")
    with channel_to(site) as (channel, machine):
        before = flash_of(machine)
        approve(site, channel, "0.9")
        manifest = manifest_for(site, hello(channel).nonce, PAYLOAD, version="0.9")
        assert refusal(channel, signed(site, manifest)) == Status.DOWNGRADE
        assert flash_of(machine) == before
    standing = site.verifier.install("dev", "0.9", allow_downgrade=True)
    assert (standing.verdict, standing.release) == (Verdict.AFFIRMING, "0.9")


@pytest.mark.parametrize("fast_boot", [False, True])
def test_an_image_that_does_not_match_its_manifest_never_boots(site, tiny, fast_boot):
    class Forger(Recorder):
        def frame(self, frame):
            if frame.operation == Operation.STREAM and Kind.INSTALL in self.requests:
                frame = replace(frame, body=flipped(frame.body, 40))
            super().frame(frame)

    site.running("dev", tiny, Options(fast_boot=fast_boot))
    with Forger().verifier(site) as verifier, pytest.raises(RefusedError, match="does not match"):
        verifier.install("dev", "1.0")
    assert not boots(site)
    assert not site.verifier.attest("dev").verdict.trusted
    assert site.verifier.install("dev", "1.0").verdict is Verdict.AFFIRMING


def test_an_image_cannot_be_written_past_its_manifest(site, tiny):
    site.running("dev", tiny)
    with channel_to(site) as (channel, machine):
        approve(site, channel)
        channel.call(signed(site, manifest_for(site, hello(channel).nonce, PAYLOAD)), 5)
        before = flash_of(machine)
        for offset in (len(IMAGE) - 4, tiny.slot.length, 2**32 - 4, 2**32 - 0x4000, 2):
            with pytest.raises(RefusedError):
                channel.stream(offset, bytes(8), 0, lambda count: None)
        assert flash_of(machine) == before


@pytest.mark.parametrize("offset", [64, 4092], ids=["in the image", "after the image"])
def test_a_changed_slot_does_not_boot(site, tiny, offset):
    site.running("dev", tiny)
    assert boots(site)
    site.rack.infect("dev", tiny.slot.address + offset, b"evil")
    assert not boots(site)


def test_a_stand_in_cannot_pretend_that_an_install_arrived(site, tiny):
    class Swallower(Relay):
        def message(self, request):
            return b"" if request[0] in (Kind.APPROVE, Kind.INSTALL) else super().message(request)

        def frame(self, frame):
            if frame.operation in (Operation.STREAM, Operation.FINISH):
                self.answer(frame, frame.value + len(frame.body))
                self.post(b"")
            else:
                super().frame(frame)

    site.running("dev", tiny)
    with Swallower().verifier(site) as verifier:
        standing = verifier.install("dev", "1.0")
    assert standing.verdict is Verdict.CONTRAINDICATED
    assert "did not reach" in standing.reason
