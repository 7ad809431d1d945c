"""The FreeRTOS example, through a device's life."""

import re

import pytest

from rasura.board import Role, load_board
from rasura.native import puf
from rasura.protocol.frames import Listener
from rasura.protocol.record import Verdict
from rasura.toolchain.sample import Flaw, sample_variant
from rasura.transport.channel import Channel
from rasura.transport.emulated import EmulatedLine
from tests.support.gateway import converse, stored
from tests.support.qemu import shrunk
from tests.support.renode import SMALL_NRF5340, tear
from tests.support.updates import add_sample

SETTLED = {"celsius": 40, "missed": 0}


def readings(site, name, seconds):
    """Run a device on a gateway, and return the numbers in each reading that is new."""
    before = len(stored(site, name))
    converse(site, name, seconds)
    texts = [reading.data.decode() for reading in stored(site, name)[before:]]
    return [{key: int(n) for key, n in re.findall(r"(\w+)=(\d+)", text)} for text in texts]


def attested_by_agent(site, cli, name):
    with site.rack.open(name) as device:
        assert Channel(EmulatedLine(device)).knock(tries=6) is Listener.AGENT
    return cli("attest", name, "--no-reset").status == 0


def update_and_revert(site, cli, name, board, image):
    """Send the example again through its agent, and then a release that only a watchdog ends."""
    site.release("2.0", board, sample_variant(image, board))
    add_sample(site, "3.0", Flaw.HANG, board)
    updated = cli("install", name, "--release", "2.0", "--no-reset")
    assert (updated.status, "runs release 2.0" in updated.stdout) == (0, True), updated.stderr
    failed = cli("install", name, "--release", "3.0", "--no-reset", "--trial-seconds", 2, "--json")
    assert (failed.status, failed.json["error"]["code"]) == (1, "reverted"), failed.stdout
    standing = site.verifier.attest(name, may_reset=not board.locks_slot)
    assert (standing.verdict, standing.release) == (Verdict.WARNING, "2.0")
    assert readings(site, name, 2)[-1].items() >= SETTLED.items()


def test_an_nrf52840_goes_through_it_in_renode(renode, site, cli, thermostat):
    image = thermostat("nrf52840")
    site.running("kit", load_board("nrf52840"), content=image, emulator="renode")
    assert attested_by_agent(site, cli, "kit")
    assert readings(site, "kit", 2)[-1].items() >= SETTLED.items()
    assert cli("emu", "infect", "kit").status == 0
    assert site.verifier.attest("kit").verdict is Verdict.CONTRAINDICATED

    # Renode is slow at filling a megabyte, so the one that is restored has less flash.
    board = shrunk("nrf52840", slot=0x8000, staging=0xC000, data=0x1000)
    site.running("small", board, content=image, emulator="renode")
    assert cli("emu", "infect", "small").status == 0
    assert cli("restore", "small", "--release", "1.0").status == 0
    assert attested_by_agent(site, cli, "small")
    assert readings(site, "small", 1)


@pytest.mark.sweep
def test_it_is_updated_and_reverted_in_renode(renode, site, cli, thermostat):
    board, image = load_board("nrf52840"), thermostat("nrf52840")
    site.running("kit", board, content=image, emulator="renode")
    update_and_revert(site, cli, "kit", board, image)


def test_no_deadline_is_missed_while_a_guarded_rom_attests(site, cli, thermostat):
    site.running("pump", load_board("virt-m4"), content=thermostat("virt-m4"))
    before = readings(site, "pump", 2)[-1]
    for _ in range(3):
        assert attested_by_agent(site, cli, "pump")
    after = readings(site, "pump", 2)[-1]
    assert after["periods"] > before["periods"] + 2000  # so it was never reset
    assert after["missed"] == 0


@pytest.mark.sweep
def test_it_is_attested_while_it_runs_in_the_non_secure_world(site, cli, thermostat):
    site.running("door", load_board("mps2-an505"), content=thermostat("mps2-an505"))
    assert attested_by_agent(site, cli, "door")
    # QEMU's clock jumps on a busy host, so deadlines are left to the next test.
    assert readings(site, "door", 3)[-1]["celsius"] == SETTLED["celsius"]
    with site.rack.control("door") as device:
        assert {event.cause for event in device.events} <= {"line", "switch"}


@pytest.fixture
def real_sram(shared):
    read_outs = puf.read_dumps(shared / "sram" / "scum" / "M39_85x16384.bin", 16384)
    return [read_out[:4096] for read_out in read_outs]


@pytest.mark.sweep
def test_an_nrf5340_goes_through_it_on_real_sram(renode, site, cli, thermostat, real_sram):
    site.running("kit", SMALL_NRF5340, content=thermostat(SMALL_NRF5340), dumps=real_sram)
    assert attested_by_agent(site, cli, "kit")
    assert readings(site, "kit", 2)[-1].items() >= SETTLED.items()
    assert cli("emu", "infect", "kit").status == 0
    assert site.verifier.attest("kit").verdict is Verdict.CONTRAINDICATED

    restored = cli("restore", "kit", "--release", "1.0")
    assert restored.status == 0
    assert re.search(r"network_flash .* 262144 +kept", restored.stdout)
    assert "second core" in restored.stdout
    assert "an SRAM PUF, or an emulator's model of one" in restored.stdout
    assert attested_by_agent(site, cli, "kit")
    with site.rack.control("kit") as device:
        assert {event.cause for event in device.events} <= {"line", "switch"}


@pytest.mark.sweep
def test_a_whole_nrf5340_is_updated_reverted_and_restored_with_no_power_cycle(
    renode, site, cli, thermostat, real_sram
):
    def power_ups():
        with site.rack.control("kit") as device:
            return device.counters.power_ups

    board, image = load_board("nrf5340"), thermostat("nrf5340")
    site.running("kit", board, content=image, dumps=real_sram)
    before = power_ups()
    update_and_revert(site, cli, "kit", board, image)
    restored = cli("restore", "kit", "--release", "2.0", "--no-reset")
    assert restored.status == 0, restored.stderr
    assert "second core" in restored.stdout
    assert power_ups() == before


@pytest.mark.sweep
def test_an_stm32g0_goes_through_it_with_a_fresh_boot_for_each_verdict(
    renode, site, cli, thermostat
):
    def resets():
        with site.rack.control("kit") as device:
            return device.counters.resets

    site.running("kit", load_board("stm32g0"), content=thermostat("stm32g0"))
    assert readings(site, "kit", 2)[-1].items() >= SETTLED.items()
    assert cli("attest", "kit", "--no-reset").status == 2
    before = resets()
    assert (site.verifier.attest("kit").verdict, resets() > before) == (Verdict.AFFIRMING, True)
    assert cli("emu", "infect", "kit").status == 0
    assert site.verifier.attest("kit").verdict is Verdict.CONTRAINDICATED
    restored = cli("restore", "kit", "--release", "1.0")
    assert restored.status == 0
    assert re.search(r"otp .* 1024 +kept", restored.stdout)


@pytest.mark.sweep
def test_an_stm32g0_is_updated_and_reverted_over_torn_staging(renode, site, cli, thermostat):
    board, image = load_board("stm32g0"), thermostat("stm32g0")
    staging = board.region(Role.STAGING)
    site.running("kit", board, content=image)
    with site.rack.open("kit") as device:
        tear(device, staging.address, staging.length // 8)
    update_and_revert(site, cli, "kit", board, image)
    restored = cli("restore", "kit", "--release", "2.0", "--no-reset")
    assert restored.status == 0, restored.stderr
