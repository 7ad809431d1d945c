"""Manifests: the host's side of `rasura/install.h`."""

import hashlib
from dataclasses import dataclass
from enum import IntFlag

from rasura.image import Image
from rasura.native.layout import Layout
from rasura.protocol.messages import UNSTAMPED, Kind, command
from rasura.protocol.versions import version_rank

WORD_BYTES = 4
_MANIFEST, _RELEASE = Layout("rasura_manifest"), Layout("rasura_release")
_TERMS, _ORDER = Layout("rasura_install_terms"), Layout("rasura_install_order")


class InstallFlags(IntFlag):
    AFTER_PROOF = 1
    DOWNGRADE = 2
    WIPE_DATA = 4


@dataclass(frozen=True)
class Payload:
    """An image as a ROM writes it: whole words, at offsets in the slot."""

    size: int
    digest: bytes
    parts: tuple[tuple[int, bytes], ...]

    @classmethod
    def of(cls, image: Image) -> "Payload":
        erased = bytes([image.erased_value])
        flat = image.flatten()
        flat += erased * (-len(flat) % WORD_BYTES)
        spans: list[list[int]] = []
        for segment in image.segments:
            start = segment.address - image.slot.address
            end = start + len(segment.data)
            start, end = start - start % WORD_BYTES, end + -end % WORD_BYTES
            if spans and start <= spans[-1][1] + 64:  # a short gap costs less than a frame
                spans[-1][1] = end
            else:
                spans.append([start, end])
        parts = tuple((start, flat[start:end]) for start, end in spans)
        return cls(len(flat), hashlib.sha256(flat).digest(), parts)


def install_terms(flags: InstallFlags, install_id: bytes, link_salt: bytes) -> bytes:
    """Return what an order adds to a package, for one device."""
    return _TERMS.pack(flags=flags, install_id=install_id, link_salt=link_salt)


def install_order(device_id: bytes, device_nonce: bytes, terms: bytes, package: bytes) -> bytes:
    """Return the order to install the package with this manifest, but for its MAC."""
    header = command(Kind.INSTALL, device_id, UNSTAMPED)
    return _ORDER.pack(command=header, device_nonce=device_nonce, terms=terms, package=package)


def manifest(
    device_id: bytes,
    stamp: int,
    *,
    device_nonce: bytes,
    flags: InstallFlags,
    payload: Payload,
    version: str,
    install_id: bytes,
) -> bytes:
    """Return the part of a manifest that the verifier signs."""
    release = _RELEASE.pack(
        size=payload.size,
        version=version_rank(version),
        install_id=install_id,
        digest=payload.digest,
    )
    header = command(Kind.INSTALL, device_id, stamp)
    return _MANIFEST.pack(command=header, device_nonce=device_nonce, flags=flags, release=release)
