"""The link's two ciphers, as the gateway runs them. docs/formats.md defines both."""

import hashlib
import hmac
from enum import StrEnum

from rasura.native import ascon

TAG_BYTES = 16
_HALF_KEY, _PAD_BYTES = 16, 32


class LinkSuite(StrEnum):
    ASCON = "ascon"
    HASH = "hash"

    @property
    def key_bytes(self) -> int:
        return ascon.KEY_BYTES if self is LinkSuite.ASCON else 2 * _HALF_KEY

    def seal(self, key: bytes, nonce: bytes, header: bytes, data: bytes) -> bytes:
        """Return the whole packet, with a full tag."""
        if self is _ASCON:
            return header + ascon.encrypt(key, nonce, data)
        covered = header + _add_pads(key, nonce, data)
        return covered + _mac(key, nonce, covered)[:TAG_BYTES]

    def open(
        self, key: bytes, nonce: bytes, packet: bytes, header_bytes: int, tag_bytes: int
    ) -> bytes | None:
        """Return the packet's data, or None if its tag is wrong."""
        if self is _ASCON:
            return ascon.decrypt(key, nonce, packet[header_bytes:], b"", tag_bytes)
        covered, tag = packet[:-tag_bytes], packet[-tag_bytes:]
        if not hmac.compare_digest(tag, _mac(key, nonce, covered)[:tag_bytes]):
            return None
        return _add_pads(key, nonce, covered[header_bytes:])


_ASCON = LinkSuite.ASCON  # an enum's members are slow to look up


def _mac(key: bytes, nonce: bytes, covered: bytes) -> bytes:
    return hmac.digest(key[_HALF_KEY:], nonce + covered, "sha256")


def _add_pads(key: bytes, nonce: bytes, data: bytes) -> bytes:
    pads = b"".join(
        hashlib.sha256(key[:_HALF_KEY] + nonce + number.to_bytes(4, "little")).digest()
        for number in range(-(-len(data) // _PAD_BYTES))
    )
    return (int.from_bytes(data) ^ int.from_bytes(pads[: len(data)])).to_bytes(len(data))
