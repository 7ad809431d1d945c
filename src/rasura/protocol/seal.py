"""Devices' keys as the database and the devices hold them: of no use without `verifier.key`.

The cipher is AES-SIV (RFC 5297). It takes no nonce, so no copy or rollback of a home can repeat
one, and it binds a key to its owner's row.
"""

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from rasura.native.keys import home_secret

#: The owner of every registered device's key, so that SQL can tell when two are the same.
REGISTERED = b""
_SALT_BYTES = 16


class Seal:
    """With no seed it passes keys as they are, for a read-only home that was never sealed."""

    def __init__(self, seed: bytes | None) -> None:
        self._seed = seed
        self._cipher = seed and AESSIV(home_secret(seed, "seal 1") + home_secret(seed, "seal 2"))

    def close(self, key: bytes | None, owner: bytes) -> bytes | None:
        return self._cipher.encrypt(key, [owner]) if key and self._cipher else key

    def open(self, sealed: bytes | None, owner: bytes) -> bytes | None:
        if sealed is None or not self._cipher:
            return sealed
        try:
            return self._cipher.decrypt(sealed, [owner])
        except InvalidTag:
            raise ValueError("a sealed key does not open") from None

    def link_salt(self, device_id: bytes, install_id: bytes) -> bytes:
        """Return the part of an install's link key that a factory's record does not hold."""
        return home_secret(self._seed or b"", "link salt", device_id + install_id)[:_SALT_BYTES]
