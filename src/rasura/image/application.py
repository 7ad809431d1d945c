"""Reads a firmware file for a particular board."""

import struct
from collections.abc import Sequence
from pathlib import Path

from rasura.board import Board, Role
from rasura.errors import InputError
from rasura.image.model import Image
from rasura.image.read import read_image
from rasura.span import Span


def read_application(
    path: Path, board: Board, *, uf2_family: int | None = None, exclude: Sequence[Span] = ()
) -> Image:
    """Read a file that must fit the board's slot, CPU and, unless another is given, UF2 family."""
    return read_image(
        path,
        board.slot,
        machine=board.cpu.elf_machine,
        uf2_family=board.uf2_families if uf2_family is None else uf2_family,
        exclude=exclude,
    )


def check_bootable(image: Image, board: Board, name: object) -> None:
    """Refuse an image that the ROM would install, and that could then never start."""
    if problem := _why_it_cannot_start(image, board):
        raise InputError(
            "not-bootable",
            f"{name} has no vector table at the slot's start: {problem}. Link it for address "
            f"0x{board.slot.address:08x}, or give --no-vectors to approve it as it is",
        )


def _why_it_cannot_start(image: Image, board: Board) -> str | None:
    first = image.segments[0]
    if first.address != board.slot.address:
        return f"its data starts at 0x{first.address:08x}"
    if board.cpu.elf_machine != "EM_ARM":  # the slot starts with code, not with a table
        return None
    stack, reset = struct.unpack("<II", first.data[:8].ljust(8, b"\0"))
    banks = (region for region in board.regions if region.role is Role.RAM)
    if stack % 4 or not any(bank.address < stack <= bank.end for bank in banks):
        return f"the first word, 0x{stack:08x}, is no stack in the application's RAM"
    if reset % 2 == 0 or not any(part.address < reset <= part.end for part in image.segments):
        return f"the second word, 0x{reset:08x}, points to no Thumb code in the image"
    return None
