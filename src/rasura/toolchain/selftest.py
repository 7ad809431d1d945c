"""Builds the two programs of `board selftest`."""

from pathlib import Path

from rasura.board import Board
from rasura.image import read_image
from rasura.paths import FIRMWARE
from rasura.toolchain.compiler import sources_in
from rasura.toolchain.firmware import build_program


def build_selftest(board: Board, into: Path) -> Path:
    """Build `selftest.elf`, which takes the ROM's place."""
    shared = [FIRMWARE / "rom" / name for name in ("layout.c", "defaults.c")]
    return build_program(
        board,
        into / "selftest.elf",
        "rom",
        [*sources_in(FIRMWARE / "selftest"), *shared],
        ["-DRASURA_ROM_FULL"],  # so that the drivers offer every engine
    )


def build_probe(board: Board, into: Path) -> bytes:
    """Build the probe application, and return what it puts in the slot.

    The chip's part is a `probe.c` beside the board.toml, or else the one for its drivers.
    """
    shipped = FIRMWARE / "probe"
    own = [board.directory / "probe.c"] if board.directory else []
    chip = [source for source in (*own, shipped / f"{board.drivers}.c") if source.exists()]
    sources = [*dict.fromkeys([shipped / "main.c", *chip[:1]])]
    image = build_program(board, into / "probe.elf", "app", sources, [f"-I{shipped}"])
    return read_image(image, board.slot).flatten()
