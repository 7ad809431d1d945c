"""Reads the files that commands are given."""

from pathlib import Path
from typing import TYPE_CHECKING

from rasura.errors import InputError

if TYPE_CHECKING:
    from rasura.protocol.handover import PublicKey


def read_file(path: Path, limit: int = 1 << 20) -> bytes:
    try:
        with path.open("rb") as file:
            if path.stat().st_size <= limit and len(data := file.read(limit + 1)) <= limit:
                return data
    except OSError as error:
        raise InputError("unreadable", f"{path}: {error.strerror}") from None
    raise InputError("too-large", f"{path} is over the limit of {limit >> 20} MiB")


def read_public_key(path: Path) -> "PublicKey":
    from rasura.protocol.handover import PublicKey

    data = read_file(path)
    try:
        return PublicKey.decode(data)
    except InputError as error:
        raise InputError(error.code, f"{path}: {error}") from None


def read_release_key(path: Path) -> bytes:
    """Return the public key in a file from `key generate`, or from OpenSSL."""
    from rasura.protocol.release_key import decode_public

    return decode_public(read_file(path), path)
