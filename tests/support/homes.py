"""Copies of a home that pass for the original, which only a test can afford."""

import contextlib
import shutil
from pathlib import Path

from rasura.store.database import Database
from rasura.store.mark import unmark


def clone(source: Path, target: Path) -> Path:
    shutil.copytree(source, target, dirs_exist_ok=True)
    with contextlib.closing(Database(target / "rasura.db")) as database:
        unmark(target, database)
    return target
