"""The real ROM under power cuts, and a meter's checkpoint across its updates."""

import random
import re
import shutil

import pytest

from rasura.board import Role, parse_board
from rasura.emulator import Machine
from rasura.paths import FIRMWARE
from rasura.protocol.updating import Course, Trial
from rasura.toolchain.firmware import build_application
from tests.support.qemu import hear, shrunk
from tests.support.renode import SMALL_NRF5340, renode  # noqa: F401
from tests.support.site import CHECKOUT, FIRMWARE_CACHE
from tests.support.updates import BOARD, DATA, stepping

_TEXT = shrunk("nrf52840", slot=0x8000, staging=0xC000, data=0x5000, ram=0x4000).text
ROOMY = parse_board(_TEXT.replace("small-", "roomy-", 1))


def start(machine):
    """Power the device up, and return whether its application has spoken before any cut."""
    machine.power_cycle()
    while machine.powered and machine.now() < 1000:
        if b"started" in machine.read(0.5):
            return True
    return False


def cut_twice_at_a_sample_of_operations(site, tmp_path, version):
    """The next start moves an image. Leave the device as the last pair of cuts does."""
    image = site.verifier.home.releases.image(site.verifier.home.releases.get(version, BOARD))
    directory, chance = site.rack.directory("dev"), random.Random(version)
    before = shutil.copytree(directory, tmp_path / version)
    with Machine.open(directory) as machine:
        done = machine.counters.flash_operations
        assert start(machine)
        count = machine.counters.flash_operations - done
    assert count > image.size / 4
    for operation in [0, 1, count - 20, count - 2, *chance.sample(range(count), 3)]:
        shutil.copytree(before, directory, dirs_exist_ok=True)
        with Machine.open(directory) as machine:
            machine.cut_power(flash_operation=operation)
            assert not start(machine)
            machine.cut_power(flash_operation=chance.randrange(count - operation))
            start(machine)
            machine.cancel_cut()
            assert start(machine)
            assert machine.peek(BOARD.slot.address, image.size) == image.flatten()
            assert machine.peek(DATA, 4) == b"mine"


def test_cuts_in_a_swap_and_its_revert_lose_nothing(site, tmp_path):
    with stepping(site) as (step, machine):
        machine.poke(DATA, b"mine")
        assert step("2.0", Course(Trial(boots=4))).ordered
    cut_twice_at_a_sample_of_operations(site, tmp_path, "2.0")
    assert site.verifier.attest("dev", may_reset=False).reason == "runs release 2.0, on trial"
    with site.rack.open("dev") as machine:
        for _ in range(3):
            assert start(machine)
    cut_twice_at_a_sample_of_operations(site, tmp_path, "1.0")
    standing = site.verifier.attest("dev", may_reset=False)
    assert (standing.verdict, standing.release, standing.quarantined) == ("warning", "1.0", False)


def meter(board, version):
    sources = [CHECKOUT / "tests" / "firmware" / "meter.c", FIRMWARE / "apps" / "sample" / "line.c"]
    output = FIRMWARE_CACHE / "meter" / board.name / f"meter-{version}.elf"
    return build_application(board, output, sources, flags=[f"-DMETER_VERSION={version}"])


def reading(machine):
    """Return the meter's version, and how many starts it has counted."""
    version, total = re.findall(rb"meter (\d): (.)", hear(machine, 48, seconds=20))[-1]
    return int(version), total[0] - ord("a")


def test_a_meter_keeps_its_total_across_an_update_and_a_revert_but_not_a_restore(site):
    site.running("meter", ROOMY, content=meter(ROOMY, 1), seed=2)
    site.verifier.add_release("2.0", meter(ROOMY, 2), ROOMY)
    with stepping(site, "meter") as (step, machine):
        assert reading(machine) == (1, 1)
        assert step("2.0", Course(Trial(boots=4))).ordered
        machine.run(3)
        for starts in 2, 3, 4, 5:
            assert reading(machine) == (2, starts)
            machine.power_cycle()
        assert reading(machine) == (1, 2)
        data = machine.peek(DATA, 0x5000)
    site.verifier.install("meter", "2.0", may_reset=False)
    with site.rack.open("meter") as machine:
        assert reading(machine) == (2, 3)
        machine.poke((work := ROOMY.region(Role.ROM_WORK)).address + 512, b"evil" * 1500)
    site.verifier.restore("meter", "2.0", may_reset=False)
    with site.rack.open("meter") as machine:
        assert b"evil" not in machine.peek(work.address, work.length)
        assert reading(machine) == (2, 1)
        machine.poke(DATA, data)
        machine.power_cycle()
        assert reading(machine) == (2, 1)


@pytest.mark.sweep
def test_so_does_a_secure_checkpoint_under_trustzone(renode, site):  # noqa: F811
    board = SMALL_NRF5340
    site.running("meter", board, content=meter(board, 1), seed=2)
    site.verifier.add_release("2.0", meter(board, 2), board)
    with stepping(site, "meter") as (step, machine):
        _, starts = reading(machine)
        assert step("2.0", Course(Trial(boots=2))).ordered
        assert reading(machine) == (2, starts + 1)
        machine.reset()
        assert reading(machine) == (2, starts + 2)
        machine.reset()
        assert reading(machine) == (1, starts + 1)
