"""From a file to an image: identify the format, run its reader, place what it found."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path

from rasura.errors import InputError
from rasura.image.detect import identify
from rasura.image.limits import MAX_FILE_BYTES
from rasura.image.model import Image
from rasura.image.placement import Contents, place
from rasura.span import Span

_NOT_FILES = {stat.S_IFDIR: "a directory", stat.S_IFIFO: "a pipe", stat.S_IFSOCK: "a socket"}


def read_image(
    path: Path,
    slot: Span,
    *,
    machine: str | None = None,
    uf2_family: int | Sequence[int] | None = None,
    exclude: Sequence[Span] = (),
    erased_value: int = 0xFF,
) -> Image:
    """Read a firmware file for `slot`, or raise an InputError that says why it cannot be used.

    `machine` is the ELF machine to insist on, such as "EM_ARM". `uf2_family` picks among the
    blocks of a UF2 file, and may list all of a chip's families. Data within `exclude` is dropped
    before any check of its address.
    """
    name = str(path) if str(path).isprintable() else ascii(str(path))
    try:
        data = _read_file(path)
    except InputError as error:
        raise _named(name, error) from None
    return parse_image(
        data,
        slot,
        machine=machine,
        uf2_family=uf2_family,
        exclude=exclude,
        erased_value=erased_value,
        name=name,
    )


def parse_image(
    data: bytes,
    slot: Span,
    *,
    machine: str | None = None,
    uf2_family: int | Sequence[int] | None = None,
    exclude: Sequence[Span] = (),
    erased_value: int = 0xFF,
    name: str = "firmware file",
) -> Image:
    """Do as `read_image` with bytes already in memory. Errors call them `name`."""
    try:
        _check_size(len(data))
        format_ = identify(data)
        families = [uf2_family] if isinstance(uf2_family, int) else uf2_family or ()
        contents = _contents(format_, data, slot, machine, families)
        segments, excluded = place(contents, slot, exclude)
    except InputError as error:
        raise _named(name, error) from None
    return Image(format_, slot, segments, erased_value, excluded)


def _contents(
    format_: str, data: bytes, slot: Span, machine: str | None, families: Sequence[int]
) -> Contents:
    # bincopy and pyelftools are slow to import, and most commands read no firmware file.
    from rasura.image import elf, ihex, srec, titxt, uf2

    if format_ == "elf":
        return elf.contents(data, slot, machine)
    if format_ == "uf2":
        return Contents("block", uf2.pieces(data, families))
    if format_ == "bin":
        return Contents("", [(slot.address, data, 0)])
    reader = {"ihex": ihex.pieces, "srec": srec.pieces, "ti-txt": titxt.pieces}[format_]
    return Contents("line", reader(data))


def _read_file(path: Path) -> bytes:
    try:
        # Look before opening: a pipe would block, and opening a serial port can reset a board.
        status = Path(path).stat()
        if not stat.S_ISREG(status.st_mode):
            kind = _NOT_FILES.get(stat.S_IFMT(status.st_mode), "a device")
            raise InputError("not-a-file", f"it is {kind}, not a file")
        _check_size(status.st_size)
        with Path(path).open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
        raise InputError("unreadable", f"cannot read it: {cause}") from None


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            "too-large",
            f"the file has {size:,} bytes and the limit is {MAX_FILE_BYTES >> 20} MiB; "
            "if it is an ELF file, strip its debug information",
        )


def _named(name: str, error: InputError) -> InputError:
    return InputError(error.code, f"{name}: {error.message}")
