"""What a release key signs: the host's side of `rasura/package.h`."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any, Self

from rasura.board import Board
from rasura.errors import InputError, UsageError
from rasura.image import Image
from rasura.native.layout import Layout
from rasura.native.slhdsa import verify_slhdsa
from rasura.protocol.install import WORD_BYTES, Payload
from rasura.protocol.release_key import SIGNATURE_BYTES
from rasura.protocol.versions import version_rank

VERSION_BYTES = 64
_MAGIC, _FORMAT = b"rasura", 1
_HEADING, _MANIFEST = Layout("rasura_heading"), Layout("rasura_package")
_CONSENT = Layout("rasura_consent")


class Purpose(IntEnum):
    PACKAGE = 1
    RESTORE = 2
    RELEASE_KEY = 3
    NEW_OWNER = 4


def consent(purpose: Purpose, device_id: bytes, order_count: int, subject: bytes = b"") -> bytes:
    """Return the statement that lets one thing be done to one device, once."""
    return _CONSENT.pack(
        heading=_heading(purpose), device_id=device_id, order_count=order_count, subject=subject
    )


@dataclass(frozen=True)
class Package:
    """A release as it travels. One serves every device of a board that obeys its key."""

    manifest: bytes
    signature: bytes = field(repr=False)
    #: From the slot's start, in whole words.
    image: bytes = field(repr=False)

    @classmethod
    def make(
        cls,
        version: str,
        board: Board,
        image: Image,
        sign: Callable[[bytes], bytes],
        *,
        rank: str | None = None,
        security: int = 0,
    ) -> Self:
        if not 0 <= security < 1 << 32:
            raise UsageError("bad-number", f"a security number is from 0 to {(1 << 32) - 1}")
        payload = Payload.of(image)
        manifest = _MANIFEST.pack(
            heading=_heading(Purpose.PACKAGE),
            board=board.fingerprint,
            version=_shortened(version).encode(),
            rank=version_rank(rank or version),
            security_number=security,
            size=payload.size,
            digest=payload.digest,
        )
        return cls(manifest, sign(manifest), in_words(image))

    @classmethod
    def decode(cls, data: bytes, name: object = "this") -> Self:
        """Read a file, and check that it is whole. That says nothing of who signed it."""
        if not data.startswith(_MAGIC):
            raise InputError("not-a-package", f"{name} was not written by `rasura release sign`")
        start = _MANIFEST.size + SIGNATURE_BYTES
        if len(data) >= _HEADING.size and _HEADING.unpack(data)["format"] > _FORMAT:
            raise InputError("newer-package", f"{name} is from a newer rasura; upgrade")
        if len(data) <= start:
            raise InputError("damaged-package", f"{name} is cut short")
        package = cls(data[: _MANIFEST.size], data[_MANIFEST.size : start], data[start:])
        if problem := package._fault():
            raise InputError("damaged-package", f"{name} is damaged: {problem}")
        return package

    def encode(self) -> bytes:
        return self.manifest + self.signature + self.image

    def is_signed_by(self, key: bytes) -> bool:
        """The key signs other statements too, but none of a manifest's length."""
        is_manifest = len(self.manifest) == _MANIFEST.size
        return is_manifest and verify_slhdsa(key, self.manifest, self.signature)

    def is_of(self, version: str) -> bool:
        return self.version == _shortened(version)

    @property
    def version(self) -> str:
        return bytes(self._members["version"]).rstrip(b"\0").decode(errors="surrogateescape")

    @property
    def rank(self) -> bytes:
        return bytes(self._members["rank"])

    @property
    def board_fingerprint(self) -> bytes:
        return bytes(self._members["board"])

    @property
    def security(self) -> int:
        return int(self._members["security_number"])

    @property
    def size(self) -> int:
        return int(self._members["size"])

    @property
    def digest(self) -> bytes:
        return bytes(self._members["digest"])

    @cached_property
    def _members(self) -> dict[str, Any]:
        return _MANIFEST.unpack(self.manifest)

    def _fault(self) -> str | None:
        if self._members["heading"] != _heading(Purpose.PACKAGE):
            return "its heading is not a package's"
        if len(self.image) != self.size:
            return f"its image has {len(self.image)} bytes, and should have {self.size}"
        if self.size % WORD_BYTES:
            return "its image is not whole words"
        if hashlib.sha256(self.image).digest() != self.digest:
            return "its image does not match its digest"
        if not self.version or not self.version.isprintable():
            return "its version is not text"
        return None


def in_words(image: Image) -> bytes:
    flat = image.flatten()
    return flat + bytes([image.erased_value]) * (-len(flat) % WORD_BYTES)


def _shortened(version: str) -> str:
    return version.encode()[:VERSION_BYTES].decode(errors="ignore")


def _heading(purpose: Purpose) -> bytes:
    return _HEADING.pack(magic=_MAGIC, format=_FORMAT, purpose=purpose)
