"""Other releases of the sample application, made without a compiler, for trying updates."""

import random
from enum import StrEnum
from pathlib import Path

from rasura.board import Board
from rasura.errors import UsageError
from rasura.image import read_image

_FLAWLESS = b"sample flaw: -"


class Flaw(StrEnum):
    """How a release fails once it has started. The firmware knows each by its first letter."""

    CRASH = "crash"
    HANG = "hang"
    #: It runs and feeds its watchdog, but hears nothing, as with a broken network.
    DEAF = "deaf"


def sample_variant(
    sample: Path, board: Board, *, flaw: Flaw | None = None, seed: int = 0, size: int = 0
) -> bytes:
    """Return `sample.elf` as a raw image that ends in seeded bytes: 4, or up to `size` in all."""
    image = read_image(sample, board.slot).flatten()
    if flaw:
        if image.count(_FLAWLESS) != 1:
            raise UsageError(
                "no-staging", f"{board.name} has no staging, so its sample has no flaws"
            )
        image = image.replace(_FLAWLESS, _FLAWLESS[:-1] + flaw[0].encode())
    return image + random.Random(seed).randbytes(max(4, size - len(image)))
