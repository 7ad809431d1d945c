import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from rasura.cli.app import command
from rasura.cli.context import Context
from rasura.cli.files import read_file
from rasura.cli.options import option
from rasura.errors import InputError, VerificationError

_MAX_MESSAGE_BYTES = 256 << 20


class Scheme(StrEnum):
    LMS = "lms"
    HSS = "hss"
    XMSS = "xmss"
    SLH_DSA = "slh-dsa"


_LMS_KEY = rb"\0{3}[\x05-\x09]\0{3}[\x01-\x04].{48}"
_SHA256 = "SHA-256 with 32-byte hashes, not SP 800-208's SHAKE or 24-byte sets"
_KEYS = {
    Scheme.LMS: (_LMS_KEY, f"56 bytes, for {_SHA256}"),
    Scheme.HSS: (rb"\0{3}[\x01-\x08]" + _LMS_KEY, f"60 bytes, for {_SHA256}"),
    Scheme.XMSS: (rb"\0{3}[\x01-\x03].{64}", f"68 bytes, for one tree and {_SHA256}"),
    Scheme.SLH_DSA: (rb".{32}", "32 bytes, for SLH-DSA-SHA2-128s"),
}


@command("sig", "verify")
def verify(
    context: Context,
    scheme: Annotated[Scheme, typer.Option(help="Of RFC 8554, RFC 8391 or FIPS 205.")],
    key: Annotated[Path, option("FILE", "The public key.")],
    message: Annotated[Path, option("FILE", "What was signed.")],
    signature: Annotated[Path, option("FILE", "The signature.")],
) -> int:
    """Check a signature with the code that devices run. Only an slh-dsa key may be PEM, not raw."""
    from rasura.native.lms import verify_hss, verify_lms
    from rasura.native.slhdsa import verify_slhdsa
    from rasura.native.xmss import verify_xmss

    verifiers = (verify_lms, verify_hss, verify_xmss, verify_slhdsa)
    valid = dict(zip(Scheme, verifiers, strict=True))[scheme](
        _key(key, scheme),
        read_file(message, _MAX_MESSAGE_BYTES),
        _raw(read_file(signature), signature),
    )
    context.show({"valid": valid}, f"The signature is {'valid' if valid else 'NOT valid'}.")
    return 0 if valid else VerificationError.exit_status


def _is_wrapped(key: bytes) -> bool:
    """Say whether this is PEM, in any encoding, or DER. No raw key of another scheme starts so."""
    return len(key) > 32 and (key.startswith(b"\x30") or b"-----" in key.replace(b"\0", b""))


def _raw(data: bytes, path: Path) -> bytes:
    if data and re.fullmatch(rb"[\s -~]+", data):
        raise InputError("not-raw", f"{path} is text, such as hex or PEM; give the raw bytes")
    return data


def _key(path: Path, scheme: Scheme) -> bytes:
    """Refuse a key that cannot be judged, since "not valid" would be a wrong answer."""
    from rasura.protocol.release_key import decode_public

    key = read_file(path)
    if scheme is Scheme.SLH_DSA and _is_wrapped(key):
        return decode_public(key, path)
    key = _raw(key, path)
    fitting = [name for name, (shape, _) in _KEYS.items() if re.fullmatch(shape, key, re.DOTALL)]
    if scheme in fitting:
        return key
    cause = f"give --scheme {fitting[0]}" if fitting else f"devices take {_KEYS[scheme][1]}"
    raise InputError(
        "unsupported-key",
        f"{path}, of {len(key)} bytes starting {key[:12].hex()}, is no {scheme} key; {cause}",
    )
