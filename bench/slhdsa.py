"""This is a mean of 32 fresh signatures of SLH-DSA-SHA2-128s by `pqcrypto`, and varies by about 2%.
wolfSSL's flash includes the SHA-512 and SHAKE that it cannot build without.

It is measured as in `bench.crypto`, with its context.
"""

import random

from pqcrypto.sign import slh_dsa_sha2_128s as signer

from bench import peers
from bench.crypto import ours, peer_verification, texts, verification
from rasura.lab.kernel import Cost

TITLE = "SLH-DSA"
NAMES = {
    **Cost.names("slhdsa.m4.verify", "**Verifying**"),
    **Cost.names("slhdsa.m4.wolfssl_verify", "wolfSSL"),
    "slhdsa.m4.verify_over_peer": "times wolfSSL's cycles",
}

_CPU, _VERIFY = "cortex-m4", "rasura_slhdsa_verify"
_DEFINES = [
    *(f"WOLFSSL_{name}" for name in ("HAVE_SLHDSA", "SHA3", "SHAKE128", "SHAKE256", "SHA512")),
    *(f"WOLFSSL_SLHDSA_{name}" for name in ("VERIFY_ONLY", "SHA2", "NO_SHAKE", "PARAM_SHA2_128S")),
    *(f"WOLFSSL_SLHDSA_PARAM_NO_SHA2_{name}" for name in ("128F", "192", "256")),
]


def measure() -> dict[str, float]:
    key, secret = signer.keygen()
    signed = [(text, signer.sign(secret, text)) for _, text in texts(random.Random(0))]
    our = verification(_VERIFY, key, signed, ours(_CPU, _VERIFY))
    files = ["sha256.c", "sha512.c", "sha3.c", "hash.c"]
    builds = peers.wolfssl(_CPU, ["peer_verify"], "wolfssl_slhdsa.c", files, _DEFINES)
    their = peer_verification(builds, key, signed)
    return (
        our.figures("slhdsa.m4.verify")
        | their.figures("slhdsa.m4.wolfssl_verify")
        | {"slhdsa.m4.verify_over_peer": our.cycles / their.cycles}
    )
