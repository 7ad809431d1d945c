"""Finds Renode for the tests that need it."""

import os
import shutil

import pytest

from tests.support.qemu import shrunk
from tests.support.site import CHECKOUT

#: Renode is slow at filling memory. The SPU allows no smaller regions of flash.
SMALL_NRF5340 = shrunk("nrf5340", slot=0x8000, staging=0xC000, data=0x4000, ram=0x4000)


def tear(device, address, units=1):
    """Give units of an STM32G0's flash the check bits that a power cut could leave."""
    device.poke(0x7100_0000 + (address - 0x0800_0000) // 8, bytes(units))


@pytest.fixture
def renode(monkeypatch):
    """Puts the one that `make test` installed on the path, unless there is another."""
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{CHECKOUT / 'build/renode/bin'}")
    if not shutil.which("renode"):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("there is no renode on the path, and `make renode` has installed none")
