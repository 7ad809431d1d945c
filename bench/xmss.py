"""XMSS is XMSS-SHA2_10_256, and a mean of 32 signatures. A WOTS+ key has w = 16, and both sides
compress it by the L-tree.

It is measured as in `bench.crypto`.
"""

import random
import struct
import time
from functools import partial

from bench import peers
from bench.crypto import beside_wolfssl, ours, peer_verification, texts, verification
from rasura.lab.kernel import Cost, KernelError, Program
from rasura.native.xmss import XmssTree, wots_public

TITLE = "WOTS+ and XMSS"
NAMES = {
    **Cost.names("xmss.m4.verify", "**Verifying XMSS**"),
    **Cost.names("xmss.m4.wolfssl_verify", "wolfSSL"),
    "xmss.m4.verify_over_peer": "times wolfSSL's instructions to verify",
    **Cost.names("xmss.m4.wots_keygen", "**Making a WOTS+ key**"),
    **Cost.names("xmss.m4.wolfssl_wots_keygen", "wolfSSL"),
    "xmss.m4.wots_keygen_over_peer": "times its instructions for a key",
    "xmss.host.leaves_per_second": "leaves a second on one core of the host",
}

_CPU = "cortex-m4"
_SEED, _PRF_KEY, _PUBLIC_SEED = (bytes(range(start, start + 32)) for start in (0, 32, 64))
_DEFINES = ["WOLFSSL_HAVE_XMSS", "WOLFSSL_WC_XMSS_MAX_HASH_SIZE=256"]


def counts() -> dict[str, float]:
    tree = XmssTree(_SEED, _PRF_KEY, _PUBLIC_SEED, 10)
    function = "rasura_xmss_verify"
    verifying = verification(function, tree.public_key, _signed(tree), ours(_CPU, function))
    generating = _generate("rasura_wots_public", ours(_CPU, "rasura_wots_public"))
    return verifying.figures("xmss.m4.verify") | generating.figures("xmss.m4.wots_keygen")


def measure() -> dict[str, float]:
    started = time.process_time()
    tree = XmssTree(_SEED, _PRF_KEY, _PUBLIC_SEED, 10, threads=1)
    speed = (1 << tree.height) / (time.process_time() - started)
    figures = counts() | {"xmss.host.leaves_per_second": speed}

    files = ["wc_xmss.c", "wc_xmss_impl.c", "sha256.c"]
    defines = [*_DEFINES, "WOLFSSL_XMSS_VERIFY_ONLY"]
    builds = peers.wolfssl(_CPU, ["peer_verify"], "wolfssl_xmss.c", files, defines)
    their = peer_verification(builds, tree.public_key, _signed(tree))
    figures |= beside_wolfssl(figures, "xmss.m4", "verify", their)

    builds = peers.wolfssl(_CPU, ["peer_wots_public"], "wolfssl_wots.c", ["sha256.c"], _DEFINES)
    their = peers.best(builds, partial(_generate, "peer_wots_public"))
    return figures | beside_wolfssl(figures, "xmss.m4", "wots_keygen", their)


def _signed(tree: XmssTree) -> list[tuple[bytes, bytes]]:
    return [(text, tree.sign(leaf, text)) for leaf, text in texts(random.Random(0))]


def _generate(function: str, program: Program) -> Cost:
    result = program.call(function, bytes(32), _PUBLIC_SEED + struct.pack("<II", 7, 16) + _SEED)
    if result.value or result.buffers[0] != wots_public(_PUBLIC_SEED, 7, _SEED):
        raise KernelError(f"{function} in {program.path} made the wrong key")
    return Cost.of(program, [result])
