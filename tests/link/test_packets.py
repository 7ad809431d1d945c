"""The device library against the gateway's state machine, one rule at a time."""

import hashlib
import hmac
import random

import pytest

from rasura.errors import InputError, StateError, UsageError
from rasura.native import ascon
from rasura.protocol import link
from rasura.protocol.link import LinkSuite, Outcome, State
from tests.support.link_device import Device, ffi, library

RANDOM = random.Random(0).randbytes


@pytest.fixture(params=list(LinkSuite))
def device(request):
    made = Device(request.param)
    assert made.boot() == 0
    return made


def feed(device, packets, state=State(), now=0):  # noqa: B008
    results = []
    for packet in packets:
        results.append(link.receive(device.peer, state, packet, now))
        state = results[-1].state
    return results


def heard(device):
    return feed(device, [device.seal(b"hello")])[0].state


def single_bit_changes(packet):
    number = int.from_bytes(packet)
    return [(number ^ 1 << bit).to_bytes(len(packet)) for bit in range(8 * len(packet))]


def test_data_of_every_length_travels_both_ways(device):
    state = heard(device)
    for length in (*range(70), 1024):
        data = RANDOM(length)
        for compact in (False, True)[: 1 + (length <= 48)]:
            packet = device.seal(data, compact)
            assert link.sender(packet) == device.peer.address
            [got] = feed(device, [packet], state)
            assert (got.reading, got.lost) == (data, 0)
            state = got.state
        command, state = link.seal_command(device.peer, state, data, RANDOM)
        assert device.open(command) == data


def test_the_bytes_are_those_of_the_manual(device):
    key, data = device.peer.key, bytes(range(40))
    cases = (
        (False, "11 debc0a 01000000 01000000", "11 01000000 01000000 debc0a 00000000", 16),
        (True, "2a debc 0100 020000", "20 01000000 02000000 debc0a 00000000", 8),
    )
    for compact, *texts, tag_bytes in cases:
        header, nonce = map(bytes.fromhex, texts)
        if compact and device.peer.suite is LinkSuite.ASCON:
            own_key = ascon.encrypt(key, b"\x14" + nonce[1:], b"")
            whole = b"\x3a" + header[1:] + ascon.encrypt(own_key, b"\x30" + nonce[1:], data)
        elif device.peer.suite is LinkSuite.ASCON:
            whole = header + ascon.encrypt(key, nonce, data)
        else:
            inputs = (key[:16] + nonce + bytes([j, 0, 0, 0]) for j in (0, 1))
            pads = b"".join(hashlib.sha256(text).digest() for text in inputs)
            whole = header + bytes(a ^ b for a, b in zip(data, pads, strict=False))
            whole += hmac.digest(key[16:], nonce + whole, "sha256")
        assert device.seal(data, compact) == whole[: len(header) + 40 + tag_bytes]


def test_the_first_librarys_compact_packets_still_open():
    peer = link.Peer(0xABCDE, bytes.fromhex("cd072cd8be6f9f62ac4c09c28206e7e3"))
    got = link.receive(
        peer, State(), bytes.fromhex("2adebc010001000066abbe836055335c8af5212105d4"), 0
    )
    assert got.reading == b"21.5 C"


def test_sizes_past_the_limits_are_refused(device):
    assert len(device.seal(bytes(48), compact=True)) == 64
    assert device.seal(bytes(49), compact=True) is None
    assert device.seal(bytes(1025)) is None
    with pytest.raises(InputError, match="at most 1024"):
        link.seal_command(device.peer, heard(device), bytes(1025), RANDOM)
    with pytest.raises(UsageError, match="1048575"):
        link.Peer(1 << 20, bytes(16))
    with pytest.raises(UsageError, match="32 bytes"):
        link.Peer(1, bytes(16), LinkSuite.HASH)
    assert library.rasura_link_init(device.link, bytes(16), 1 << 20, device.flash.journal)
    assert device.seal(b"") is None


def test_no_changed_cut_or_extended_uplink_is_accepted(device):
    command, state = link.seal_command(device.peer, heard(device), b"go", RANDOM)
    device.open(command)
    for packet in (device.reply(), device.seal(bytes(20)), device.seal(bytes(20), compact=True)):
        cut = [packet[:length] for length in range(len(packet))]
        for bad in (*single_bit_changes(packet), *cut, packet + b"\0"):
            [got] = feed(device, [bad], state)
            assert got.outcome in (Outcome.FORGERY, Outcome.MALFORMED)
            assert got.state._replace(failures=0) == state
            assert link.answer(device.peer, got, RANDOM) is None
        assert feed(device, [packet], state)[0].outcome is Outcome.ACCEPTED


def test_no_changed_cut_or_extended_downlink_is_accepted(device):
    peer, state = device.peer, heard(device)
    for packet in (
        link.seal_command(peer, state, b"open the valve by half", RANDOM)[0],
        link.seal_acknowledgement(peer, state, RANDOM),
        link.seal_challenge(peer, link.distrust(state, RANDOM), state.epoch, RANDOM),
    ):
        before = ffi.buffer(device.link)[:]
        cut = [packet[:length] for length in range(len(packet))]
        for bad in (*single_bit_changes(packet), *cut, packet + b"\0"):
            assert device.open(bad) is None
            assert device.reply() is None
            assert b"valve" not in device.opened
        assert ffi.buffer(device.link)[:] == before
        assert device.open(packet) is not None


def test_a_reflected_packet_is_refused_even_if_its_type_is_rewritten(device):
    state = heard(device)
    command, state = link.seal_command(device.peer, state, bytes(8), RANDOM)
    uplink = device.seal(bytes(15))
    for first in range(256):
        assert device.open(bytes([first]) + uplink[1:]) is None
        assert feed(device, [bytes([first]) + command[1:]], state)[0].outcome != Outcome.ACCEPTED


def test_the_window_takes_each_of_the_last_32_once(device):
    packets = [device.seal(bytes([n]), compact=n % 2) for n in range(1, 41)]
    results = feed(device, packets[::-1] * 2)
    assert [got.sequence for got in results if got.reading] == list(range(40, 8, -1))
    assert {got.outcome for got in results[32:]} == {Outcome.REPLAY}
    assert sum(got.lost for got in results) == 8


def test_a_reboot_is_told_from_a_loss_and_ends_the_old_epoch(device):
    first, late, third = (device.seal(b"") for _ in range(3))
    device.boot()
    results = feed(device, [first, third, device.seal(b"", compact=True), late])
    assert [(got.rebooted, got.lost) for got in results[:3]] == [(False, 0), (False, 1), (True, 0)]
    assert results[3].outcome is Outcome.REPLAY
    assert link.answer(device.peer, results[3], RANDOM) is None


def test_a_packet_costs_one_decryption_whatever_was_lost(device, monkeypatch):
    state, calls, original = heard(device), [], LinkSuite.open
    monkeypatch.setattr(LinkSuite, "open", lambda *given: calls.append(0) or original(*given))
    device.link.sequence = 5_000_000
    [got] = feed(device, [device.seal(b"x", compact=True)], state)
    assert (got.reading, got.lost, len(calls)) == (b"x", 4_999_999, 1)


@pytest.mark.parametrize(("epoch", "sequence"), [(0xFFFF, 0xFFFFFE), (0xFFFFFFFE, 0xFFFFFFFC)])
def test_compact_counters_carry_past_their_width(device, epoch, sequence):
    device.link.epoch, device.link.sequence = epoch, sequence
    packets = [device.seal(b"a"), device.seal(b"b", True), device.seal(b"c", True)]
    device.link.epoch, device.link.sequence = epoch + 1, 0
    packets.append(device.seal(b"d", True))
    assert [got.reading for got in feed(device, packets)] == [b"a", b"b", b"c", b"d"]


def test_a_spent_epoch_seals_nothing_more(device):
    device.link.sequence = 0xFFFFFFFF
    assert device.seal(b"") is None
    kind = library.RASURA_RECORD_LINK_EPOCH
    assert library.rasura_journal_write(device.flash.journal, kind, b"\xff" * 4, 4) == 0
    assert device.boot() == library.RASURA_ERROR_STATE
    assert device.seal(b"") is None


def test_forged_compact_packets_lock_nobody_out_for_good(device):
    good = device.seal(b"compact", compact=True)
    results = feed(device, [*(good[:-8] + RANDOM(8) for _ in range(300)), good], now=60)
    assert [got.outcome for got in results] == [Outcome.FORGERY] * 256 + [Outcome.THROTTLED] * 45
    [full] = feed(device, [device.seal(b"full")], results[-1].state, now=119)
    assert full.reading == b"full"
    assert feed(device, [good], full.state, now=119)[0].outcome is Outcome.THROTTLED
    assert feed(device, [good], full.state, now=120)[0].reading == b"compact"


def test_an_acknowledgement_names_what_was_stored_and_works_once(device):
    packets = [device.seal(b"") for _ in range(40)]
    *_, last, repeat = feed(device, [packets[n - 1] for n in (8, 9, 40, 37, 37)])
    assert device.open(link.answer(device.peer, repeat, RANDOM)) is not None
    assert device.acknowledged(range(80)) == [9, 37, 40]
    assert device.open(link.answer(device.peer, last, RANDOM)) is None
    assert device.acknowledged(range(80)) == []


def test_a_command_is_obeyed_once_and_receipted_every_time(device):
    older, state = link.seal_command(device.peer, heard(device), b"one", RANDOM)
    newer, state = link.seal_command(device.peer, state, b"two", RANDOM)
    writes = device.flash.operations
    for expected in (b"two", None):
        assert device.open(newer) == expected
        [got] = feed(device, [device.reply()], state)
        assert (got.receipt, got.reading) == (2, None)
    assert (device.open(older), device.reply()) == (None, None)
    assert device.flash.operations == writes
    device.boot()
    assert device.open(newer) is None


def test_a_gateway_that_forgets_a_command_does_not_repeat_its_nonce(device):
    state = heard(device)
    one, two = (link.seal_command(device.peer, state, bytes(16), RANDOM)[0] for _ in range(2))
    assert one[19:35] != two[19:35]


def test_after_a_recovery_nothing_is_trusted_until_a_new_epoch_is_proved(device):
    peer, backup = device.peer, heard(device)
    earlier = link.distrust(backup, RANDOM)
    device.open(link.seal_challenge(peer, earlier, 1, RANDOM))
    recorded = [device.reply(), device.seal(b"already stored")]
    device.boot()

    state = link.distrust(backup, RANDOM)
    with pytest.raises(StateError):
        link.seal_command(peer, state, b"", RANDOM)
    *stale, live = feed(device, [*recorded, device.seal(b"live", compact=True)], state)
    for got in (*stale, live):
        assert (got.outcome, got.state, got.reading) == (Outcome.UNPROVEN, state, None)
    assert device.open(link.answer(peer, stale[1], RANDOM)) is None

    challenge = link.answer(peer, live, RANDOM)
    device.open(challenge)
    proof, new, old = feed(device, [device.reply(), device.seal(b"new"), recorded[1]], state)
    assert (proof.outcome, proof.rebooted, proof.state.challenge) == (Outcome.ACCEPTED, False, 0)
    assert (new.reading, old.outcome) == (b"new", Outcome.REPLAY)
    assert (device.open(challenge), device.reply()) == (None, None)  # so it cannot wear the flash


def test_a_journal_that_went_back_closes_the_link(device):
    state = link.distrust(heard(device), RANDOM)
    device.open(link.seal_challenge(device.peer, state, 1, RANDOM))
    ffi.buffer(device.flash.cells)[:128] = b"\xff" * 128
    assert (device.reply(), device.seal(b"")) == (None, None)


def test_junk_is_judged_without_an_exception(device):
    chance = random.Random(1)
    starts = [device.seal(b"")[:4], device.seal(b"", True)[:3], b"\x12\xde\xbc\x0a", b""]
    junk = [chance.choice(starts) + chance.randbytes(chance.randrange(80)) for _ in range(3000)]
    results = feed(device, [*junk, starts[0] + bytes(70_000)])
    refusals = {Outcome.MALFORMED, Outcome.FORGERY, Outcome.THROTTLED}
    assert {got.outcome for got in results} == refusals
    assert all(0 <= number < 1 << 63 for number in link.distrust(results[-1].state, RANDOM))
