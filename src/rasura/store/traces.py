"""What this machine remembers of a home's generations, outside the home.

A snapshot of a file system takes the mark along, so only these show its copy or its rollback. They
need not outlive a restart, which ends every generation anyway. Where the temporary folder cannot
be written, they object to nothing.
"""

import contextlib
import os
import tempfile
from pathlib import Path

from rasura.native.keys import home_secret

_folder = tempfile.gettempdir


def claim(seed: bytes, generation: str, copy: bytes) -> bool:
    """Return whether no other copy of the home has started this generation."""
    ours = home_secret(seed, "copy", copy)[:16].hex()
    with contextlib.suppress(OSError):
        link = _path(seed, f"claim {generation}")
        with contextlib.suppress(FileExistsError):
            link.symlink_to(ours)
        return link.readlink().name == ours
    return True


def spend(seed: bytes, generation: str, indices: range) -> bool:
    """Return whether all that this generation was seen to spend lies below these indices."""
    with contextlib.suppress(OSError):
        file = _path(seed, f"spent {generation}")
        with open(file, "ab", opener=lambda path, how: os.open(path, how, 0o600)) as counter:
            if os.fstat(counter.fileno()).st_size > indices.start:
                return False
            counter.truncate(indices.stop)  # its length is the count, and takes no room
    return True


def _path(seed: bytes, what: str) -> Path:
    """Other users of the folder cannot guess the name."""
    return Path(_folder(), f"rasura-{home_secret(seed, what)[:16].hex()}")
