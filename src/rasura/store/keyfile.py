"""How keys and other files of value are written, and the file that holds the verifier's seed."""

import contextlib
import ctypes
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

from rasura.errors import StateError

SEED_FILE = "verifier.key"
TOKEN_KEY_FILE = "token.key"
_LINE = re.compile(r"rasura-seed-v(\d+) (?:([0-9a-f]{64}) ([0-9a-f]{8})\s*\Z)?")
#: Linux's `AT_FDCWD` and `RENAME_NOREPLACE`.
_HERE, _NO_REPLACE = -100, 1


@contextlib.contextmanager
def new_file(path: Path, mode: int = 0o600, *, replace: bool = False) -> Iterator[BinaryIO]:
    """Create a file, whole or not at all. One that exists stays, unless told to `replace` it."""
    if not replace:
        require_new(path)
    draft = path.with_name(f".new-{os.urandom(8).hex()}")
    try:
        with open(draft, "xb", opener=partial(os.open, mode=mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if replace:
            draft.replace(path)
            sync(path.parent)
        else:
            put_in_place(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def write_secret(path: Path, parts: Iterable[bytes], mode: int = 0o600) -> None:
    with new_file(path, mode) as file:
        file.writelines(parts)


def require_new(path: Path) -> None:
    if not path.parent.is_dir():
        raise StateError("no-folder", f"cannot write {path}: there is no folder {path.parent}")
    if os.path.lexists(path):
        raise _exists(path)


def put_in_place(draft: Path, path: Path) -> None:
    """Rename a file, but not over another. FAT has no hard links to do that with."""
    rename = linux_call("renameat2")
    if not rename or rename(_HERE, bytes(draft), _HERE, bytes(path), _NO_REPLACE):
        # Where the system cannot do it in one step, an empty file holds the name meanwhile.
        try:
            path.touch(0o600, exist_ok=False)
        except FileExistsError:
            raise _exists(path) from None
        try:
            draft.replace(path)
        except OSError:
            path.unlink()
            raise
    sync(path.parent)


def linux_call(name: str) -> Callable[..., int] | None:
    """Return a function of the C library that Python does not wrap, where there is one."""
    return getattr(ctypes.CDLL(None), name, None) if sys.platform == "linux" else None


def _exists(path: Path) -> StateError:
    return StateError("key-exists", f"{path} exists, and is never overwritten")


def sync(path: Path) -> None:
    """Put a file, or the names in a folder, on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_seed(path: Path, seed: bytes) -> None:
    write_secret(path, [f"rasura-seed-v1 {seed.hex()} {zlib.crc32(seed):08x}\n".encode()])


def read_seed(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            match = _LINE.match(file.read(256).decode("utf-8-sig", errors="replace"))
    except OSError as error:
        raise StateError(
            "no-key", f"cannot read the signing key {path}: {error.strerror}"
        ) from None
    if match and match[1] != "1":
        raise StateError("newer-key", f"{path} has format {match[1]}, from a newer rasura; upgrade")
    if not match or not match[2] or zlib.crc32(bytes.fromhex(match[2])) != int(match[3], 16):
        raise StateError(
            "damaged-key", f"the signing key {path} is damaged; restore it from a backup"
        )
    return bytes.fromhex(match[2])
