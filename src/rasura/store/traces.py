"""How far this machine has seen each generation sign, kept outside the home.

A snapshot of a file system takes the home's mark along, and two copies may start the same
generation. Only this shows either. It need not outlive a restart, which ends every generation.
"""

import contextlib
import os
import tempfile
from pathlib import Path

from rasura.native.keys import home_secret

_folder = tempfile.gettempdir


def spend(seed: bytes, generation: str, indices: range) -> bool:
    """Return False if the generation was seen to spend these indices, or later ones, before."""
    name = home_secret(seed, f"spent {generation}")[:16].hex()  # which other users cannot guess
    with contextlib.suppress(OSError):  # without a temporary folder, nothing was seen
        file = Path(_folder(), f"rasura-{name}")
        with open(file, "ab", opener=lambda path, how: os.open(path, how, 0o600)) as counter:
            if os.fstat(counter.fileno()).st_size > indices.start:
                return False
            counter.truncate(indices.stop)  # its length is the count, and takes no room
    return True
