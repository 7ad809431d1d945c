"""The real ROM and sample against the ingestion step, in virtual time."""

import random
import shutil
import struct

import pytest

from bench.node import Node
from rasura.board import Role
from rasura.fleet.framing import downlink
from rasura.fleet.ingest import ingest
from rasura.protocol.link_keys import link_key, root_without_isolation
from rasura.protocol.messages import RefusedError
from rasura.store.links import Links
from rasura.transport import Channel
from rasura.transport.emulated import EmulatedLine
from rasura.verifier import Checks, Options, Verifier
from tests.support.attack_bench import without_isolation
from tests.support.gateway import converse, heard, stored
from tests.support.site import on_both_engines

LINK_KEY_REQUEST = b"\x41\x01"


def numbers(packet):
    """Return the epoch and sequence number in an uplink's header."""
    return struct.unpack_from("<II", packet, 4)


def outcomes(site, packets):
    return {receipt.outcome for receipt in ingest(site.verifier.home, packets)}


@on_both_engines
def test_readings_are_stored_and_commands_obeyed_in_order(site, board, cli):
    site.running("dev", board)
    for level in 7, 9:
        assert cli("send", "dev", f"level={level}").status == 0
    converse(site, "dev", 4)
    assert [(r.data, r.verdict) for r in stored(site)[:2]] == [
        (b"count=1 level=0", "affirming"),
        (b"count=2 level=9", "affirming"),
    ]
    assert [d["state"] for d in cli("send", "dev", "--json").json["downlinks"]] == ["delivered"] * 2


def test_the_key_is_not_released_over_the_wire(site, board):
    site.running("dev", board)
    with site.rack.open("dev") as machine:
        channel = Channel(EmulatedLine(machine))
        for reach in channel.knock, channel.enter_rom:
            reach()
            with pytest.raises(RefusedError, match="does not hold"):
                channel.call(LINK_KEY_REQUEST)


def test_a_changed_slot_gets_no_key_even_with_fast_boot(site, board):
    site.running("dev", board, Options(fast_boot=True))
    site.rack.infect("dev")
    with site.rack.open("dev") as machine:
        machine.power_cycle()
        packets, sent = heard(machine, 3)
    assert not packets
    assert b"no link key" in sent


def test_a_device_that_shares_no_secret_has_no_link(site, board):
    site.running("dev", board, Options(checks=Checks.SIGNATURE))
    assert converse(site, "dev", 2) == []
    home = site.verifier.home
    Links(home.database).adopt()
    device = home.devices.get("dev")
    key = link_key(root_without_isolation(device.credentials.device_id), device.install_id)
    guess = Node(key, int.from_bytes(device.install_id, "little") % 2**20)
    assert outcomes(site, [guess.seal(b"from what the wire shows")]) == {"unknown"}


def test_a_board_without_isolation_gets_a_new_key_at_each_install(site, board):
    site.running("dev", without_isolation(board))
    first = converse(site, "dev", 2)
    site.verifier.install("dev", "1.0")
    assert outcomes(site, [packet for packet, _ in first]) == {"forgery"}
    assert {outcome for _, outcome in first + converse(site, "dev", 2)} == {"accepted"}
    assert {reading.verdict for reading in stored(site)} == {"none"}


def test_an_erased_data_region_repeats_no_epoch(site, board):
    site.running("dev", board)
    data, epochs = board.region(Role.DATA), []
    with site.rack.open("dev") as machine:
        for _ in range(3):
            machine.poke(data.address, b"\xff" * data.length)
            machine.power_cycle()
            epochs.append(numbers(heard(machine, 2)[0][0])[0])
    assert epochs == [1, 2, 3]


def test_an_install_replaces_the_key(site, board):
    site.running("dev", board)
    with site.rack.open("dev") as machine:
        withheld = heard(machine, 2)[0]
    site.verifier.install("dev", "1.0")
    assert outcomes(site, withheld) == {"forgery"}
    assert {outcome for _, outcome in converse(site, "dev", 3)} == {"accepted"}


def test_an_infected_device_is_marked_and_gets_no_commands(site, board, cli):
    site.running("dev", board)
    converse(site, "dev", 2)
    site.verifier.attest("dev")
    with site.rack.open("dev") as machine:  # with no reset, after which the ROM would not start it
        machine.poke(board.slot.end - 4, b"evil")
    site.verifier.attest("dev")
    cli("send", "dev", "level=1")
    converse(site, "dev", 2)
    assert (stored(site)[0].verdict, stored(site)[-1].verdict) == ("affirming", "contraindicated")
    assert "UNTRUSTED (contraindicated)" in cli("readings", "--last", 1).stdout
    assert cli("send", "dev", "--json").json["downlinks"][0]["state"] == "queued"


def test_a_reading_carries_the_verdict_that_status_shows(site, board):
    site.running("dev", board)
    later = site.verifier.home.clock() + 2 * 86400
    with Verifier(site.home, clock=lambda: later) as in_two_days:
        converse(site, "dev", 2, in_two_days.home)
        assert stored(site)[-1].verdict == in_two_days.status("dev")[0].verdict == "none"
    site.verifier.revoke_release("1.0")
    converse(site, "dev", 2)
    assert stored(site)[-1].verdict == site.verifier.status("dev")[0].verdict == "contraindicated"


def test_after_a_recovery_nothing_is_trusted_until_a_new_epoch(site, board, tmp_path):
    site.running("dev", board)
    converse(site, "dev", 2)
    old = shutil.copytree(site.home, tmp_path / "backup")
    forgotten = [packet for packet, _ in converse(site, "dev", 3)]
    with Verifier(old) as recovered:
        home = recovered.home
        assert {receipt.outcome for receipt in ingest(home, forgotten)} == {"unproven"}
        log = converse(site, "dev", 4, home)
        assert {numbers(packet)[0] for packet, outcome in log if outcome == "accepted"} == {2}
        assert {receipt.outcome for receipt in ingest(home, forgotten)} == {"replay"}


def test_a_downlink_that_meets_a_reset_does_not_hold_the_device_in_its_rom(site, board):
    site.running("dev", board)
    with site.rack.open("dev") as machine:
        machine.reset()
        machine.run(0.01)
        machine.write(downlink(bytes(43)))
        assert b"sample: started" in heard(machine, 1)[1]


@pytest.mark.parametrize("seed", range(3))
def test_a_hostile_line_and_power_cuts_forge_nothing_and_lose_nothing(site, board, seed):
    site.running("dev", board)
    chance, home = random.Random(seed), site.verifier.home
    sealed, acknowledged, last, up, down = {}, set(), None, [], []
    for level in range(1, 6):
        Links(home.database).queue("dev", b"level=%d" % level, home.clock(), 3600)

    def disturb(fresh, past, other):
        """Lose and repeat packets, and add old, reflected and altered ones, in any order."""
        past += fresh
        mixed = [packet for packet in fresh for _ in range(chance.choice([0, 1, 1, 2]))]
        if fresh and chance.random() < 0.5:
            altered = bytearray(chance.choice(fresh))
            altered[chance.randrange(len(altered))] ^= 1 << chance.randrange(8)
            mixed += [chance.choice(past), chance.choice(other or past), bytes(altered)]
        chance.shuffle(mixed)
        return mixed

    with site.rack.open("dev") as machine:
        for _ in range(400):
            if chance.random() < 0.03:
                machine.power_cycle()
                machine.cut_power(flash_operation=chance.randrange(8))
            elif not machine.powered:
                machine.set_power(True)
            packets, sent = heard(machine, 0.4)
            if b"sample: stored" in sent:
                acknowledged.add(last)
            for packet in packets:
                assert sealed.setdefault(numbers(packet), packet) == packet, "a nonce was reused"
                last = numbers(packet) if packet[0] == 0x11 else last
            replies = [r for got in ingest(home, disturb(packets, up, down)) for r in got.replies]
            for packet in disturb(replies, down, up):
                machine.write(downlink(packet))

    kept = [(reading.epoch, reading.sequence) for reading in stored(site)]
    assert len(kept) == len(set(kept))
    assert acknowledged <= set(kept) <= sealed.keys()
    assert len(acknowledged) > 15
    assert len({epoch for epoch, _ in kept}) > 3
    assert {reading.data.partition(b"level=")[2] for reading in stored(site)} <= set(
        b"0 1 2 3 4 5".split()
    )
    assert all(downlink.delivered_at for downlink in Links(home.database).downlinks("dev"))
