"""ECDSA over P-256 is what hash-based signatures replace, and P256-Cortex-M4 is the fastest that we
know of. Flash is for signing and verifying together, and Mbed TLS's heap is not counted.

It is measured as in `bench.crypto`, on one signature that `cryptography` checks. P256-Cortex-M4
hashes with our SHA-256. Mbed TLS, which the attestation paper used, has its assembly, its NIST
reduction and its fixed-point table, and its flash includes newlib's malloc.
"""

import random
from collections.abc import Sequence

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils

from bench import peers
from bench.crypto import texts, verification
from rasura.lab.kernel import Cost, Program

TITLE = "ECDSA, for comparison"
NAMES = {
    **Cost.names("ecdsa.m4.p256_verify", "P256-Cortex-M4 verifying"),
    **Cost.names("ecdsa.m4.p256_sign", "P256-Cortex-M4 signing"),
    **Cost.names("ecdsa.m4.mbedtls_verify", "Mbed TLS verifying"),
    **Cost.names("ecdsa.m4.mbedtls_sign", "Mbed TLS signing"),
}

_FILES = [
    *("ecdsa.c", "ecp.c", "ecp_curves.c", "bignum.c", "bignum_core.c"),
    *("constant_time.c", "sha256.c"),
]
_FEATURES = [
    *("ECDSA_C", "ECP_C", "ECP_DP_SECP256R1_ENABLED", "ECP_NIST_OPTIM", "BIGNUM_C", "SHA256_C"),
    *("ASN1_PARSE_C", "ASN1_WRITE_C"),
]
_SECRET = bytes(range(1, 33))
_ALGORITHM = ec.ECDSA(hashes.SHA256())


def measure() -> dict[str, float]:
    entries, defines = ["peer_verify", "peer_sign"], [f"MBEDTLS_{name}" for name in _FEATURES]
    mbedtls = peers.mbedtls("cortex-m4", entries, "mbedtls_ecdsa.c", _FILES, defines)
    p256 = peers.p256(entries, "p256_ecdsa.c")
    return _figures("ecdsa.m4.p256", list(p256)) | _figures("ecdsa.m4.mbedtls", list(mbedtls))


def _figures(stem: str, builds: Sequence[Program]) -> dict[str, float]:
    public = ec.derive_private_key(int.from_bytes(_SECRET), ec.SECP256R1()).public_key()
    form = serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint
    _, text = texts(random.Random(0))[0]
    signatures = {}

    def sign(program: Program) -> Cost:
        result = program.call("peer_sign", bytes(64), _SECRET, text[::-1], text, len(text))
        signatures[program.path] = signature = result.buffers[0]
        r, s = int.from_bytes(signature[:32]), int.from_bytes(signature[32:])
        public.verify(utils.encode_dss_signature(r, s), text, _ALGORITHM)
        return Cost.of(program, [result])

    def verify(program: Program) -> Cost:
        signed = [(text, signatures[program.path])]
        return verification("peer_verify", public.public_bytes(*form), signed, program)

    signing = peers.best(builds, sign).figures(f"{stem}_sign")
    return peers.best(builds, verify).figures(f"{stem}_verify") | signing
