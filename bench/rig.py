"""Rigs that give the same figures every time."""

import contextlib
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from rasura.board import Board
from rasura.verifier.rig import NAME, LentLine, Rig

CHECKOUT = Path(__file__).parents[1]
FIRMWARE_CACHE = CHECKOUT / "build" / "test-firmware"
_FIRST_MINUTE = 1.75e9


@contextlib.contextmanager
def seeded() -> Iterator[None]:
    """Fix the host's keys and nonces, so that what a device has to hash is the same every time."""
    chance = random.Random(0)
    with (
        mock.patch("os.urandom", chance.randbytes),
        mock.patch("secrets.randbelow", chance.randrange),
        tempfile.TemporaryDirectory() as claims,  # or the next run would pass for a copy of this
        mock.patch("rasura.store.traces._folder", return_value=claims),
    ):
        yield


def prepare(home: Path, board: Board, *, signing: bool = False) -> None:
    """Make a home that holds one blank device, and if it is `signing` a key of a fixed minute."""
    with Rig.create(home, FIRMWARE_CACHE, clock=lambda: _FIRST_MINUTE) as rig:
        rig.blank(NAME, board)
        if signing:
            rig.verifier.home.keys.current()


@contextlib.contextmanager
def open_rig(home: Path, line: type[LentLine] = LentLine) -> Iterator[Rig]:
    with Rig(home, FIRMWARE_CACHE) as rig:
        rig.hold(NAME, line)
        yield rig


@contextlib.contextmanager
def new_rig(
    board: Board, line: type[LentLine] = LentLine, *, signing: bool = False
) -> Iterator[Rig]:
    with tempfile.TemporaryDirectory() as home:
        prepare(Path(home), board, signing=signing)
        with open_rig(Path(home), line) as rig:
            yield rig
