"""Release keys: SLH-DSA-SHA2-128s (FIPS 205), in the files of RFC 9909."""

import base64
import binascii
import hashlib
import re
import textwrap
from dataclasses import dataclass, field
from typing import Self

from pqcrypto.sign import slh_dsa_sha2_128s as slh_dsa

from rasura.errors import InputError
from rasura.text import decode

KEY_BYTES, SIGNATURE_BYTES = 32, 7856
#: Far more than a key needs, with a certificate and a dump of both beside it.
MAX_FILE_BYTES = 1 << 17

# DER gives each value one encoding, so a key of one algorithm is a fixed prefix and its bytes.
_ALGORITHM = bytes.fromhex("300b 0609 608648016503040314")
_PUBLIC = bytes.fromhex("3030") + _ALGORITHM + bytes.fromhex("032100")
_SECRET = bytes.fromhex("3052 020100") + _ALGORITHM + bytes.fromhex("0440")
#: Version 2 of PKCS #8, in which the public key follows once more.
_PAIR, _AGAIN = bytes.fromhex("3075 020101") + _ALGORITHM + bytes.fromhex("0440"), b"\x81\x21\0"
_BLOCK = re.compile(r"-----BEGIN ([A-Z0-9 ]{1,40})-----([^-]*)-----END \1-----")


@dataclass(frozen=True)
class SecretKey:
    raw: bytes = field(repr=False)

    @classmethod
    def generate(cls) -> Self:
        return cls(slh_dsa.keygen()[1])

    @classmethod
    def decode(cls, data: bytes, name: object = "this") -> Self:
        """Read PEM or DER."""
        der = _der(data, name, "PRIVATE KEY")
        raw = der[len(_SECRET) :][: 2 * KEY_BYTES]
        forms = _SECRET + raw, _PAIR + raw + _AGAIN + raw[KEY_BYTES:]
        if len(raw) != 2 * KEY_BYTES or der not in forms:
            raise _unfit(der, name, "private")
        return cls(raw)

    @property
    def public(self) -> bytes:
        return self.raw[KEY_BYTES:]

    def encode(self) -> bytes:
        return _pem("PRIVATE KEY", _SECRET + self.raw)

    def sign(self, message: bytes) -> bytes:
        """Return a pure signature with an empty context."""
        return bytes(slh_dsa.sign(self.raw, message))


def encode_public(key: bytes) -> bytes:
    return _pem("PUBLIC KEY", _PUBLIC + key)


def decode_public(data: bytes, name: object = "this") -> bytes:
    """Read PEM or DER. Any 32 bytes would pass for a raw key, so that form is not taken."""
    der = _der(data, name, "PUBLIC KEY")
    if not der.startswith(_PUBLIC) or len(der) != len(_PUBLIC) + KEY_BYTES:
        raise _unfit(der, name, "public")
    return der[len(_PUBLIC) :]


def fingerprint(key: bytes) -> str:
    """Name a public key: the start of the SHA-256 of its DER."""
    return hashlib.sha256(_PUBLIC + key).hexdigest()[:32]


def _pem(label: str, der: bytes) -> bytes:
    lines = textwrap.wrap(base64.b64encode(der).decode(), 64)
    return "\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----\n"]).encode()


def _der(data: bytes, name: object, label: str) -> bytes:
    if len(data) > MAX_FILE_BYTES:
        raise InputError("too-large", f"{name} is too large to be a key")
    if data.startswith(b"\x30") and b"-----" not in data:
        return data
    text = decode(data, name).content if data else ""
    # Stores of secrets hand a key over on one line, with its line ends written out.
    blocks = _BLOCK.findall(re.sub(r"\\[nr]", "\n", text))
    bodies = {"".join(body.split()) for found, body in blocks if found == label}
    if len(bodies) > 1:
        raise InputError("bad-key", f"{name} holds several keys; give a file with one")
    if not bodies:
        raise InputError("bad-key", f"{name} {_instead([found for found, _ in blocks], label)}")
    try:
        return binascii.a2b_base64(bodies.pop(), strict_mode=True)
    except ValueError:
        raise InputError("bad-key", f"{name} is damaged: its key is not base64") from None


def _instead(found: list[str], label: str) -> str:
    if "PRIVATE KEY" in found:
        return "is a private key; give its public key, which `key generate` wrote as FILE.pub"
    if "ENCRYPTED PRIVATE KEY" in found and label == "PRIVATE KEY":
        return "is under a passphrase; let OpenSSL sign with it, through --sign-command"
    holds = f"holds a {found[0].lower()}" if found else "holds no whole PEM block"
    return f"{holds}, and a {label.lower()} is needed"


def _unfit(der: bytes, name: object, kind: str) -> InputError:
    if _ALGORITHM in der[:24]:
        return InputError("bad-key", f"{name} is damaged, or is no {kind} key")
    return InputError(
        "unsupported-key", f"{name} is no {kind} key of SLH-DSA-SHA2-128s; see `key generate`"
    )
