"""Checkpoints with the real ROM as their vault."""

import struct

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESCCM, AESGCM
from elftools.elf.elffile import ELFFile

from bench.checkpoint_cuts import SECRET, SUPPLY
from rasura.board import Role
from rasura.emulator.harvest import Harvest
from rasura.emulator.rack import Rack
from rasura.emulator.supply import Supply, run_on_supply
from rasura.lab.checkpoint.station import Station, build_workload, has_ended
from rasura.protocol.messages import Status
from rasura.transport import Channel
from rasura.transport.emulated import EmulatedLine
from rasura.verifier.rig import NAME
from tests.support.attack_wire import refusal

LONG = "-DWORKLOAD_ROUNDS=100000"


def run_until_power_up(machine, count, supply=SUPPLY):
    """Return the report up to the brown-out that ends this many power cycles."""
    first = machine.counters.power_ups

    def done(output):
        return machine.counters.power_ups - first >= count and not machine.powered

    report = run_on_supply(machine, supply, 60, done)
    machine.set_power(False)
    return report


def data_of(machine):
    data = machine.board.region(Role.DATA)
    return machine.peek(data.address, data.length)


def next_start(machine, data=None):
    if data:
        machine.poke(machine.board.region(Role.DATA).address, data)
    return run_until_power_up(machine, 1).output.decode().strip().removeprefix("intermittent: ")


def test_each_attack_on_the_slots_gives_a_cold_start_and_its_cause(station, tmp_path):
    image = build_workload(station.board, "bit_count", [LONG, "-DINTERMITTENT_OPTIONS=2"])
    other = Station.create(tmp_path, station.board)
    for each in (station, other):
        each.install(image)
    with other.copy() as machine:
        run_until_power_up(machine, 3)
        foreign = data_of(machine)

    def attacked(change):
        with station.copy() as machine:
            run_until_power_up(machine, 1)
            old = data_of(machine)
            run_until_power_up(machine, 2)
            return next_start(machine, change(data_of(machine), old))

    half = 2048
    assert attacked(lambda new, old: new) == ""
    assert attacked(lambda new, old: old) == "cold start: rolled back"
    assert attacked(lambda new, old: foreign) == "cold start: from another device or install"
    assert (
        attacked(lambda new, old: new[half : 2 * half] + new[:half]) == "cold start: slots swapped"
    )
    assert attacked(lambda new, old: new[: half + 99] + b"!!") == "cold start: altered"


def test_no_save_is_lost_when_the_journal_turns_its_page(station):
    station.install(build_workload(station.board, "bit_count", [LONG, "-DINTERMITTENT_OPTIONS=2"]))
    steps = [0]
    with station.copy() as machine:
        for _ in range(24):
            steps.append(run_until_power_up(machine, 1).progress)
    assert steps == sorted(set(steps))


def test_an_install_ends_what_was_saved_even_of_the_same_image(station):
    image = build_workload(station.board, "bit_count", [LONG])
    station.install(image)
    with Rack(station.home).open(NAME) as machine:
        run_until_power_up(machine, 2)
    station.install(image)
    with station.copy() as machine:
        assert next_start(machine) == "cold start: saved before the last install"


def test_the_vault_does_not_answer_on_the_wire(site, tiny):
    site.running("a", tiny)
    with site.rack.open("a") as machine:
        channel = Channel(EmulatedLine(machine))
        machine.run(0.2)
        request = bytes([0x42, 1, 0]) + bytes(77)
        assert refusal(channel, request) == Status.UNSUPPORTED
        channel.enter_rom()
        assert refusal(channel, request) == Status.UNSUPPORTED


@pytest.mark.parametrize(
    "name",
    ["aes128_gcm", "aes256_gcm", "aes128_gcm_engine", "aes256_gcm_engine", "aes128_ccm_engine"],
)
def test_another_library_opens_a_save_by_the_documented_format(station, name):
    flags = [LONG, f"-DINTERMITTENT_PROTECTION=rasura_protection_{name}"]
    flags += ["-DINTERMITTENT_BLOCK_CYCLES=150000", "-DRASURA_WITH_AES_ENGINE=1"]
    image = build_workload(station.board, "bit_count", flags)
    station.install(image)
    with image.open("rb") as file:
        symbols = ELFFile(file).get_section_by_name(".symtab").iter_symbols()
        at = {symbol.name: symbol["st_value"] for symbol in symbols}
    regions = [(at["app_data_start"], at["app_bss_end"] - at["app_data_start"])]
    regions += [(at["app_stack_top"] - 512, 512)]

    with station.copy() as machine:
        supply = Supply(470e-6, Harvest.constant(5e-4))
        assert not has_ended(run_until_power_up(machine, 1, supply).output)
        trusted = machine.board.region(Role.TRUSTED)
        journal, data = machine.peek(trusted.address, trusted.length), data_of(machine)
    record = journal[journal.rindex(bytes([4, 1, 48, 48 ^ 0xFF])) + 4 :]
    install_id, key = record[:16], record[16 : 16 + int(name[3:6]) // 8]
    slot = data[data.index(install_id[:4]) - 8 :]

    layout = b"".join(struct.pack("<4I", 2, *region, 0) for region in regions)
    sealed = slot[48 : 48 + sum(-(-length // 16) * 16 for _, length in regions) + 16]
    associated = install_id + bytes(16) + layout + slot[:48]
    assert SECRET in (AESCCM if "ccm" in name else AESGCM)(key).decrypt(
        slot[20:32], sealed, associated
    )
