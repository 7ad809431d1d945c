"""The rig of the tests, which can also run the command line."""

import json
import random
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from rasura.verifier.rig import Rig

CHECKOUT = Path(__file__).parents[2]
#: Firmware for test boards is built here once, and again only when its sources change.
FIRMWARE_CACHE = CHECKOUT / "build" / "test-firmware"

on_both_engines = pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
on_postgresql = pytest.mark.parametrize("engine", ["postgresql"])


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


class Site(Rig):
    def __init__(self, home: Path, **options):
        super().__init__(home, FIRMWARE_CACHE, **options)
        self.database_url = options.get("database_url")

    def command_line(self, *arguments) -> list[str]:
        return [sys.executable, "-m", "rasura", *map(str, arguments), "--home", str(self.home)]


def junk(length: int, seed=0) -> bytes:
    """Return an image that is no program, and so has no agent."""
    return random.Random(seed).randbytes(length)
