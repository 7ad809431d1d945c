"""How a factory sends a device's keys to its operator: HPKE (RFC 9180), ML-KEM-768 with X25519."""

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.mlkem import MLKEM768PrivateKey, MLKEM768PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from rasura.native.keys import home_secret

_LATTICE_BYTES, _CURVE_BYTES = 1184, 32
PUBLIC_BYTES = _LATTICE_BYTES + _CURVE_BYTES
_SUITE = hpke.Suite(hpke.KEM.MLKEM768_X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)
_INFO = b"rasura-factory-records"


class Recipient:
    """An operator's key for envelopes, which follows from its seed."""

    def __init__(self, seed: bytes) -> None:
        first, second, third = (home_secret(seed, f"envelope {part}") for part in (1, 2, 3))
        lattice = MLKEM768PrivateKey.from_seed_bytes(first + second)
        curve = X25519PrivateKey.from_private_bytes(third)
        self._key = hpke.MLKEM768X25519PrivateKey(lattice, curve)
        self.public = (
            lattice.public_key().public_bytes_raw() + curve.public_key().public_bytes_raw()
        )

    def open(self, envelope: bytes, device_id: bytes) -> bytes | None:
        """Return None if it is for another operator, or of another device."""
        try:
            return _SUITE.decrypt(envelope, self._key, info=_INFO + device_id)
        except InvalidTag:
            return None


def enclose(keys: bytes, public: bytes, device_id: bytes) -> bytes:
    """Raises ValueError if `public` is no key."""
    recipient = hpke.MLKEM768X25519PublicKey(
        MLKEM768PublicKey.from_public_bytes(public[:_LATTICE_BYTES]),
        X25519PublicKey.from_public_bytes(public[_LATTICE_BYTES:]),
    )
    return _SUITE.encrypt(keys, recipient, info=_INFO + device_id)
