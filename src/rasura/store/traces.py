"""How far this machine has seen each generation sign, kept outside the home.

A snapshot of a file system takes the home's mark along, and two copies may start the same
generation. Only this shows either. It need not outlive a restart, which ends every generation.

Indices are noted as `spent` before their commit, so that none is ever missed, and as `committed`
after it, so that a process that was killed in between does not pass for a rollback.
"""

import contextlib
import os
import tempfile
from pathlib import Path
from typing import Literal

from rasura.native.keys import home_secret

_folder = tempfile.gettempdir


class Trace:
    """Without a temporary folder, nothing was seen."""

    def __init__(self, seed: bytes, kind: Literal["spent", "committed"], generation: str) -> None:
        self._name = home_secret(seed, f"{kind} {generation}")[:16].hex()  # no other user's guess

    def reaches(self, index: int) -> bool:
        with contextlib.suppress(OSError):
            return self._file.stat().st_size > index
        return False

    def note(self, indices: range) -> None:
        with (
            contextlib.suppress(OSError),
            open(self._file, "ab", opener=lambda path, how: os.open(path, how, 0o600)) as counter,
        ):
            counter.truncate(indices.stop)  # its length is the count, and takes no room

    @property
    def _file(self) -> Path:
        return Path(_folder(), f"rasura-{self._name}")
