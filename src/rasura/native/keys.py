"""Key derivation, by the code and the labels that devices use."""

import hashlib
from enum import Enum
from typing import Any

from rasura.errors import StateError, UsageError
from rasura.native import load

KEY_BYTES = 32


class Label(Enum):
    """The labels that the host needs. Their numbers are in `rasura/keys.h`."""

    MAC = "RASURA_LABEL_MAC"
    LINK_ROOT = "RASURA_LABEL_LINK_ROOT"
    ONE_TIME_KEY = "RASURA_LABEL_ONE_TIME_KEY"
    ORDER = "RASURA_LABEL_ORDER"
    SALTED_LINK_ROOT = "RASURA_LABEL_SALTED_LINK_ROOT"
    STAGING = "RASURA_LABEL_STAGING"
    HOME = "RASURA_LABEL_HOME"
    ROOT = "RASURA_LABEL_ROOT"
    GENERATION = "RASURA_LABEL_GENERATION"
    SUBTREE = "RASURA_LABEL_SUBTREE"
    TREE_IDENTIFIER = "RASURA_LABEL_TREE_IDENTIFIER"
    TREE_SEED = "RASURA_LABEL_TREE_SEED"
    TREE_RANDOMISER = "RASURA_LABEL_TREE_RANDOMISER"


def derive(parent: bytes, label: Label, index: int = 0) -> bytes:
    """Return the key with this label and index below `parent`."""
    if len(parent) != KEY_BYTES:
        raise UsageError("bad-key", f"a parent key has {KEY_BYTES} bytes, not {len(parent)}")
    return _key_from("rasura_key_derive", parent, getattr(load()[1], label.value), index)


def derive_for(parent: bytes, label: Label, context: bytes) -> bytes:
    """The same, for a label that takes bytes in place of the index."""
    number, parent = getattr(load()[1], label.value), _exactly("uint8_t[32]", parent)
    return _key_from("rasura_key_derive_for", parent, number, context, len(context))


def home_secret(seed: bytes, purpose: str, subject: bytes = b"") -> bytes:
    """Return one of the keys that never leave a home."""
    return derive_for(seed, Label.HOME, hashlib.sha256(f"{purpose}\0".encode() + subject).digest())


def link_key(root: bytes, install_id: bytes) -> bytes:
    """Return the link key of one install."""
    ffi, library = load()
    out = ffi.new("uint8_t[]", library.RASURA_LINK_KEY_BYTES)
    library.rasura_key_link(out, _exactly("uint8_t[32]", root), _exactly("uint8_t[16]", install_id))
    return bytes(out)


def root_without_isolation(device_id: bytes) -> bytes:
    """Such a board keeps no secret of its own, so its link key rests on the install id alone."""
    return _key_from("rasura_key_public_link_root", _exactly("uint8_t[16]", device_id))


def boot_key(mac_key: bytes, claims: bytes) -> bytes:
    """Return the key that the ROM left for the boot that these claims describe."""
    parent = _exactly("uint8_t[32]", mac_key)
    return _key_from("rasura_boot_key", parent, _exactly("rasura_boot_claims[1]", claims))


def boot_answer_mac(key: bytes, question: bytes) -> bytes:
    return _key_from("rasura_boot_answer_mac", key, _exactly("rasura_boot_question[1]", question))


def restart_mac(key: bytes, request: bytes) -> bytes:
    return _key_from("rasura_restart_mac", key, _exactly("rasura_restart_request[1]", request))


def _key_from(function: str, *arguments: Any) -> bytes:
    ffi, library = load()
    out = ffi.new("uint8_t[]", KEY_BYTES)
    getattr(library, function)(out, *arguments)
    return bytes(out)


def _exactly(c_type: str, data: bytes) -> Any:
    """C reads a fixed length, so a stored value that is damaged must not reach it."""
    ffi = load()[0]
    if len(data) != ffi.sizeof(c_type):
        raise StateError("damaged-record", f"a stored key or id has {len(data)} bytes")
    return ffi.from_buffer(c_type, data)
