"""A block is 64 bytes of a long message. Signatures are H10/W4, and a mean of 32. OpenSSL's is its
ARM assembly, as ring 0.17.14 ships it.

Each function runs alone in Unicorn, which counts its instructions and watches its stack, and its
output is checked. Cycles are estimated by the model in `rasura.lab.cycles`. The other peers are
wolfSSL 5.9.4 and Mbed TLS 3.6.5. GCC builds each at `-Os` and at `-O2`, wolfSSL with and without
its Thumb-2 assembly, and the build that takes the fewest instructions gives all four figures.
"""

import hashlib
import random
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import pyhsslms

from bench import peers
from rasura.lab.kernel import Cost, KernelError, Program, Result, build, library
from rasura.native.lms import Tree, verify_lms

TITLE = "SHA-256 and LMS"
CPUS = {"m4": "cortex-m4", "m0": "cortex-m0plus"}
NAMES = {
    **Cost.names("sha256.m4.block", "**SHA-256 block**"),
    **Cost.names("sha256.m4.openssl_block", "OpenSSL"),
    **Cost.names("sha256.m4.wolfssl_block", "wolfSSL"),
    **Cost.names("sha256.m4.mbedtls_block", "Mbed TLS"),
    **Cost.names("sha256.m0.block", "**SHA-256 block, Cortex-M0+**"),
    **Cost.names("sha256.m0.wolfssl_block", "wolfSSL"),
    **Cost.names("sha256.m0.mbedtls_block", "Mbed TLS"),
    **Cost.names("lms.m4.verify", "**Verifying LMS**"),
    **Cost.names("lms.m4.wolfssl_verify", "wolfSSL"),
    "lms.m4.verify_over_peer": "times wolfSSL's instructions to verify",
    **Cost.names("lms.m0.verify", "**Verifying LMS, Cortex-M0+**"),
    **Cost.names("lms.m0.wolfssl_verify", "wolfSSL"),
    "lms.m0.verify_over_peer": "on the Cortex-M0+",
    "lms.host.sign_verify_over_peer": "times pyhsslms's time to sign and verify, on the host",
}

Signed = Sequence[tuple[bytes, bytes]]

_IDENTIFIER, _SEED = bytes(range(16)), bytes(range(32))
_SIGNATURES = 32
_BLOCKS = 256


def counts() -> dict[str, float]:
    tree, signed = _signed()
    figures: dict[str, float] = {}
    for name, cpu in CPUS.items():
        hashing = _block("rasura_sha256_hash", ours(cpu, "rasura_sha256_hash"))
        verifier = ours(cpu, "rasura_lms_verify")
        verifying = verification("rasura_lms_verify", tree.public_key, signed, verifier)
        figures |= hashing.figures(f"sha256.{name}.block") | verifying.figures(f"lms.{name}.verify")
    return figures


def measure() -> dict[str, float]:
    tree, signed = _signed()
    figures = counts() | {"lms.host.sign_verify_over_peer": _host_time_over_peer(tree, signed)}
    for name, cpu in CPUS.items():
        figures |= _peer_sha256(f"sha256.{name}", cpu)
        figures |= beside_wolfssl(figures, f"lms.{name}", "verify", _peer_lms(cpu, tree, signed))
    return {name: figures[name] for name in NAMES}


def _signed() -> tuple[Tree, Signed]:
    tree, chance = Tree(_IDENTIFIER, _SEED, height=10, w=4), random.Random(0)
    return tree, [
        (text, tree.sign(leaf, text, chance.randbytes(32))) for leaf, text in texts(chance)
    ]


def ours(cpu: str, *entries: str) -> Program:
    return build(cpu, entries, library("base", "crypto"))


def texts(chance: random.Random) -> list[tuple[int, bytes]]:
    """Return distinct leaves of a tree 10 high, each with a 32-byte message."""
    return [(leaf, chance.randbytes(32)) for leaf in chance.sample(range(1 << 10), _SIGNATURES)]


def verification(function: str, key: bytes, signed: Signed, program: Program) -> Cost:
    """Measure a verifier, which must accept these signatures and refuse an altered message."""

    def verify(text: bytes, signature: bytes) -> Result:
        return program.call(function, key, len(key), text, len(text), signature, len(signature))

    results = [verify(*pair) for pair in signed]
    text, signature = signed[0]
    if any(result.value for result in results) or not verify(text[::-1], signature).value:
        raise KernelError(f"{function} in {program.path} gave a wrong verdict")
    return Cost.of(program, results)


def peer_verification(builds: Iterable[Program], key: bytes, signed: Signed) -> Cost:
    verify = partial(verification, "peer_verify", key)
    return peers.best(builds, partial(verify, signed), trial=partial(verify, signed[:1]))


def beside_wolfssl(
    our: dict[str, float], prefix: str, operation: str, their: Cost
) -> dict[str, float]:
    ratio = our[f"{prefix}.{operation}_instructions"] / their.instructions
    return their.figures(f"{prefix}.wolfssl_{operation}") | {
        f"{prefix}.{operation}_over_peer": ratio
    }


def _peer_sha256(prefix: str, cpu: str) -> dict[str, float]:
    entry = ["peer_sha256"]
    builds = {
        "wolfssl": peers.wolfssl(cpu, entry, "wolfssl_sha256.c", ["sha256.c"]),
        "mbedtls": peers.mbedtls(
            cpu, entry, "mbedtls_sha256.c", ["sha256.c"], ["MBEDTLS_SHA256_C"]
        ),
    }
    if cpu == "cortex-m4":
        builds["openssl"] = peers.openssl(entry, "openssl_sha256.c")
    figures: dict[str, float] = {}
    for peer, programs in builds.items():
        their = peers.best(programs, partial(_block, "peer_sha256"))
        figures |= their.figures(f"{prefix}.{peer}_block")
    return figures


def _block(function: str, program: Program) -> Cost:
    """Return what one more block adds to the hash of a long message."""

    def run(blocks: int) -> Result:
        message = random.Random(blocks).randbytes(64 * blocks)
        result = program.call(function, bytes(32), message, len(message))
        if result.buffers[0] != hashlib.sha256(message).digest():
            raise KernelError(f"SHA-256 is wrong in {program.path}")
        return result

    return marginal(program, run)


def marginal(program: Program, run: Callable[[int], Result]) -> Cost:
    """Return what each further block costs, from runs over some blocks and twice as many."""
    short, long = run(_BLOCKS), run(2 * _BLOCKS)
    instructions, cycles = long.instructions - short.instructions, long.cycles - short.cycles
    return Cost(instructions / _BLOCKS, cycles / _BLOCKS, program.code_bytes, long.stack_bytes)


def _peer_lms(cpu: str, tree: Tree, signed: Signed) -> Cost:
    files = ["wc_lms.c", "wc_lms_impl.c", "sha256.c"]
    defines = ["WOLFSSL_HAVE_LMS", "WOLFSSL_LMS_VERIFY_ONLY"]
    builds = peers.wolfssl(cpu, ["peer_verify"], "wolfssl_lms.c", files, defines)
    one_level = [(text, bytes(4) + signature) for text, signature in signed]
    return peer_verification(builds, (1).to_bytes(4) + tree.public_key, one_level)


def _host_time_over_peer(tree: Tree, signed: Signed) -> float:
    """Time signing and verifying. Both sides have built their trees beforehand."""
    peer = pyhsslms.LmsPrivateKey(
        pyhsslms.lms_sha256_m32_h10, pyhsslms.lmots_sha256_n32_w4, SEED=_SEED, I=_IDENTIFIER
    )
    peer_key = peer.publicKey()
    chance = random.Random(1)

    def we(leaf: int, text: bytes) -> bool:
        return verify_lms(tree.public_key, text, tree.sign(leaf, text, chance.randbytes(32)))

    def they(_leaf: int, text: bytes) -> bool:
        return bool(peer_key.verify(text, peer.sign(text)))

    def seconds(sign_and_verify: Callable[[int, bytes], bool]) -> float:
        start = time.process_time()
        if not all(sign_and_verify(leaf, text) for leaf, (text, _) in enumerate(signed)):
            raise KernelError("a good signature was refused on the host")
        return time.process_time() - start

    return statistics.median(seconds(we) / seconds(they) for _ in range(7))
