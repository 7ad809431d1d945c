"""Signatures by a release key: from a file, from the home, or by another program."""

import shlex
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from rasura import tools
from rasura.errors import InputError, StateError, UsageError
from rasura.native.slhdsa import verify_slhdsa
from rasura.protocol.release_key import MAX_FILE_BYTES, SIGNATURE_BYTES, SecretKey, fingerprint

if TYPE_CHECKING:
    from rasura.store.home import Home

#: Returns the SLH-DSA-SHA2-128s signature of a message: pure, with an empty context.
Sign = Callable[[bytes], bytes]


def key_file(path: Path) -> Sign:
    """Sign with the private key in a file."""
    try:
        with path.open("rb") as file:
            key = SecretKey.decode(file.read(MAX_FILE_BYTES + 1), path)
    except OSError as error:
        raise InputError("unreadable", f"{path}: {error.strerror}") from None
    damaged = InputError("bad-key", f"{path} is damaged: its signature does not verify")
    return _checked(key.sign, key.public, damaged)


def sign_command(command: str) -> Sign:
    """Sign by a program that reads the message and prints the raw signature. No shell is used."""
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise UsageError("usage", f"cannot read the sign command: {error}") from None
    if not words:
        raise UsageError("usage", "the sign command is empty")

    def sign(message: bytes) -> bytes:
        with tempfile.NamedTemporaryFile() as file:  # OpenSSL signs only what it can measure
            file.write(message)
            file.seek(0)
            signature = tools.run(*words, code="sign-failed", stdin=file)
        if len(signature) != SIGNATURE_BYTES:
            raise InputError(
                "sign-failed",
                f"{words[0]} printed {len(signature)} bytes; it must print the raw "
                f"{SIGNATURE_BYTES} of SLH-DSA-SHA2-128s, and not hex or base64",
            )
        return signature

    return sign


def signer_for(home: "Home", public: bytes, given: Sign | None = None) -> Sign:
    """Return what signs as the key `public`: `given`, or else the home's own release key."""
    name = fingerprint(public)
    if given is None:
        if (own := home.release_keys.secret()) is None or own.public != public:
            raise StateError(
                "no-release-key",
                f"this needs the release key {name}, which is not in {home.path}; "
                "give --key or --sign-command",
            )
        given = own.sign
    wrong = StateError("wrong-key", f"that was not signed by the release key {name}")
    return _checked(given, public, wrong)


def _checked(sign: Sign, public: bytes, failure: Exception) -> Sign:
    """A faulty signature can give part of the key away, so none leaves unverified."""

    def checked(message: bytes) -> bytes:
        if not verify_slhdsa(public, message, signature := sign(message)):
            raise failure
        return signature

    return checked
