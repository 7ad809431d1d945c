"""Firmware files: ELF, Intel HEX, S-record, TI-TXT, UF2 and raw binary, told apart by content.

In the text formats, line ends, blanks, case, Unicode encodings, comments (`;`, `#`, `//`), the
order of records and data that is repeated with the same value make no difference. A record of Intel
HEX with `;` for its `:` counts as damage, so comment one out as `;:`. Start addresses are ignored.

An ELF file gives its allocated sections, as `objcopy -O ihex` does. With no section table it gives
its PT_LOAD ranges, whose padding then counts as data, so the digest can differ. A raw binary is
loaded at the slot's start; one of a few bytes can read as text, and must be given as HEX.
"""

from rasura.image.application import check_bootable, read_application
from rasura.image.limits import MAX_FILE_BYTES
from rasura.image.model import Image, Segment
from rasura.image.read import parse_image, read_image

__all__ = [
    "MAX_FILE_BYTES",
    "Image",
    "Segment",
    "check_bootable",
    "parse_image",
    "read_application",
    "read_image",
]
