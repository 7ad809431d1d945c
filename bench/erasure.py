"""The DFKP prover labels 8 KiB with SHA-256, and must agree with a plain Python pyramid.

It is the one that the full ROM holds, linked alone, and is counted from the nonce to the last
label.
"""

import hashlib
import itertools
from pathlib import Path

from rasura.lab import kernel

TITLE = "Erasure"
NAMES = kernel.Cost.names("erasure.m4.dfkp_8k", "**DFKP**")

_BYTES = 8192
_NONCE = bytes(range(32))


def measure() -> dict[str, float]:
    driver = Path(__file__).parent / "kernels" / "dfkp.c"
    program = kernel.build("cortex-m4", ["label_dfkp"], [driver, *kernel.library()])
    result = program.call("label_dfkp", bytes(_BYTES), _BYTES, _NONCE)
    if result.buffers[0] != _pyramid(_BYTES // 32):
        raise RuntimeError("the prover's labels are wrong")
    return kernel.Cost.of(program, [result]).figures("erasure.m4.dfkp_8k")


counts = measure


def _pyramid(cells: int) -> bytes:
    ids = itertools.count()

    def label(parents: bytes) -> bytes:
        return hashlib.sha256(b"\x03" + _NONCE + next(ids).to_bytes(4, "little") + parents).digest()

    row, edge = [label(b"") for _ in range(cells)], b""
    while row:
        edge = row[-1] + edge
        row = [label(left + right) for left, right in itertools.pairwise(row)]
    return edge
