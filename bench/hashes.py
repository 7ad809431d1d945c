"""A figure is what one more block adds to a long message. AES is in counter mode, and in constant
time.

It is measured as in `bench.crypto`.
"""

import hashlib
import random
from functools import partial
from pathlib import Path

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from bench import peers
from bench.crypto import CPUS, marginal
from rasura.lab.kernel import Cost, KernelError, Program, Result, build, library

TITLE = "BLAKE2s and AES"
NAMES = {
    **Cost.names("blake2s.m4.block", "**BLAKE2s block**"),
    **Cost.names("blake2s.m4.small_block", "With `RASURA_SMALL`"),
    **Cost.names("blake2s.m4.wolfssl_block", "wolfSSL"),
    **Cost.names("blake2s.m0.block", "**BLAKE2s block, Cortex-M0+**"),
    **Cost.names("blake2s.m0.small_block", "With `RASURA_SMALL`"),
    **Cost.names("blake2s.m0.wolfssl_block", "wolfSSL"),
    **Cost.names("aes128.m4.block", "**AES-128 block**"),
    **Cost.names("aes128.m4.small_block", "With `RASURA_SMALL`"),
}

_BLAKE2S = [f"rasura_blake2s_{step}" for step in ("init", "update", "final")]
_AES = ["rasura_aes128_init", "aes_ctr"]
_COUNTER_MODE = Path(__file__).with_name("kernels") / "aes_ctr.c"
_CONTEXT = bytes(512)


def measure() -> dict[str, float]:
    figures = counts()
    for short, cpu in CPUS.items():
        builds = peers.wolfssl(
            cpu, ["peer_blake2s"], "wolfssl_blake2s.c", ["blake2s.c"], ["HAVE_BLAKE2S"]
        )
        best = peers.best(builds, lambda each: marginal(each, partial(_peer_blake2s, each)))
        figures |= best.figures(f"blake2s.{short}.wolfssl_block")
    return figures


def counts() -> dict[str, float]:
    figures: dict[str, float] = {}
    for stem, cpu, run, entries in (
        ("blake2s.m4", "cortex-m4", _blake2s, _BLAKE2S),
        ("blake2s.m0", "cortex-m0plus", _blake2s, _BLAKE2S),
        ("aes128.m4", "cortex-m4", _aes, _AES),
    ):
        for name, flags in (("block", []), ("small_block", ["-DRASURA_SMALL"])):
            program = build(cpu, entries, [_COUNTER_MODE, *library("base", "crypto")], flags)
            figures |= marginal(program, partial(run, program)).figures(f"{stem}.{name}")
    return figures


def _peer_blake2s(program: Program, blocks: int) -> Result:
    message = random.Random(blocks).randbytes(64 * blocks)
    result = program.call("peer_blake2s", bytes(32), message, len(message))
    if result.buffers[0] != hashlib.blake2s(message).digest():
        raise KernelError(f"{program.path} gives the wrong digest")
    return result


def _blake2s(program: Program, blocks: int) -> Result:
    message = random.Random(blocks).randbytes(64 * blocks)
    context = program.call("rasura_blake2s_init", _CONTEXT).buffers[0]
    hashed = program.call("rasura_blake2s_update", context, message, len(message))
    digest = program.call("rasura_blake2s_final", hashed.buffers[0], bytes(32)).buffers[1]
    if digest != hashlib.blake2s(message).digest():
        raise KernelError(f"BLAKE2s is wrong on {program.cpu}")
    return hashed


def _aes(program: Program, blocks: int) -> Result:
    key, plain = bytes(range(16)), random.Random(blocks).randbytes(16 * blocks)
    context = program.call("rasura_aes128_init", _CONTEXT, key).buffers[0]
    result = program.call("aes_ctr", context, plain, blocks)
    if result.buffers[1] != Cipher(algorithms.AES(key), modes.CTR(bytes(16))).encryptor().update(
        plain
    ):
        raise KernelError(f"AES is wrong on {program.cpu}")
    return result
