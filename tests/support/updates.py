"""A small nRF52840 that runs the sample, and other releases for it."""

import contextlib

from rasura.board import Role
from rasura.protocol.updating import Course, advance
from rasura.toolchain.firmware import firmware_of
from rasura.toolchain.sample import sample_variant
from rasura.transport import Channel
from rasura.transport.emulated import EmulatedLine
from rasura.verifier.batch import Attester
from rasura.verifier.driver import Driver
from rasura.verifier.shipping import shipments
from tests.support.qemu import shrunk
from tests.support.site import FIRMWARE_CACHE

BOARD = shrunk("nrf52840", slot=0x8000, staging=0xC000, data=0x1000, ram=0x4000)
DATA = BOARD.region(Role.DATA).address


def add_sample(site, version, flaw=None, board=BOARD):
    sample = firmware_of(board, FIRMWARE_CACHE) / "sample.elf"
    return site.release(version, board, sample_variant(sample, board, flaw=flaw, seed=version))


@contextlib.contextmanager
def stepping(site, name="dev", line=EmulatedLine):
    """Give a call that takes the device one stage towards a release, and the device's machine."""
    home = site.verifier.home
    attester = Attester(home, 3600)
    with site.rack.open(name) as machine:
        driver = Driver(home, attester.authority, Channel(line(machine)))

        def step(version, course=None, **how):
            device = home.devices.get(name)
            terms = attester.terms(device.board)
            shipment = shipments(home, version)(device)
            return driver.run(advance(device, shipment, terms, course or Course(), **how))

        yield step, machine
