"""A seal is a whole save of 4 KiB with Ascon, without flash writes and the vault; the peers only
encrypt. A save includes both, at a cycle an instruction and [modelled
energy](emulators.md#harvested-power). It goes into a slot that is already erased, and on `virt-m0`
it is the cheaper of two, since now and then one also turns the journal's page.

A seal is decrypted on the host. The peers are checked against `cryptography`, and their AES uses
tables. Saves have the board's flash driver, and the ROM as the vault. They count the wait for the
nRF51's ECB unit, at the most that its data sheet allows, and not the wait for flash.
"""

import random
import struct
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from cryptography.hazmat.primitives.ciphers.aead import AESGCM, ChaCha20Poly1305

from bench import peers
from rasura.board import load_board
from rasura.lab import kernel
from rasura.lab.checkpoint.costs import meter
from rasura.lab.checkpoint.station import Station
from rasura.lab.kernel import Cost, Program
from rasura.native import ascon

TITLE = "Checkpoints"
NAMES = {
    **Cost.names("checkpoint.m4.seal_4k", "**Sealing**"),
    **Cost.names("checkpoint.m4.wolfssl_chacha_4k", "wolfSSL's ChaCha20-Poly1305"),
    **Cost.names("checkpoint.m4.wolfssl_gcm_4k", "wolfSSL's AES-128-GCM"),
    **Cost.names("checkpoint.m4.mbedtls_gcm_4k", "Mbed TLS's AES-128-GCM"),
    "checkpoint.m4.save_4k_instructions": "instructions for a save on `virt-m4`",
    "checkpoint.m4.save_4k_microjoules": "microjoules for it",
    "checkpoint.m4.small_change_over_full": "times that, if only 128 bytes changed",
    "checkpoint.m0.ascon_save_4k_cycles": "cycles for a save on `virt-m0`",
    "checkpoint.m0.engine_save_4k_cycles": "with AES-CCM on its AES unit",
    "checkpoint.m0.engine_over_ascon": "times the cycles with Ascon",
}

_KEY, _STATE = bytes(range(32)), random.Random(1).randbytes(4096)


def measure() -> dict[str, float]:
    figures = counts()
    wolfssl = peers.wolfssl(
        "cortex-m4", ["peer_seal"], "wolfssl_gcm.c", ["aes.c"], ["HAVE_AESGCM", "GCM_TABLE_4BIT"]
    )
    features = ("AES_C", "GCM_C", "AES_ROM_TABLES", "GCM_LARGE_TABLE")
    files = ["aes.c", "gcm.c", "block_cipher.c", "constant_time.c"]
    mbedtls = peers.mbedtls(
        "cortex-m4", ["peer_seal"], "mbedtls_gcm.c", files, [f"MBEDTLS_{name}" for name in features]
    )
    files = ["chacha20_poly1305.c", "chacha.c", "poly1305.c"]
    chacha = peers.wolfssl(
        "cortex-m4", ["peer_seal"], "wolfssl_chacha.c", files, ["HAVE_CHACHA", "HAVE_POLY1305"]
    )
    for name, builds, cipher in (
        ("wolfssl_chacha", chacha, ChaCha20Poly1305(_KEY)),
        ("wolfssl_gcm", wolfssl, AESGCM(_KEY[:16])),
        ("mbedtls_gcm", mbedtls, AESGCM(_KEY[:16])),
    ):
        exercise = partial(_peer_seal, cipher.encrypt(_KEY[16:28], _STATE, None))
        figures |= peers.best(builds, exercise).figures(f"checkpoint.m4.{name}_4k")
    return figures


def counts() -> dict[str, float]:
    board = load_board("virt-m4")
    with (
        tempfile.TemporaryDirectory() as home,
        meter(Station.create(Path(home), board), "ascon") as device,
    ):
        full, small = device.whole_save(4096), device.small_save()
    return {
        **_seal().figures("checkpoint.m4.seal_4k"),
        **_on_an_engine(),
        "checkpoint.m4.save_4k_instructions": full.instructions,
        "checkpoint.m4.save_4k_microjoules": full.joules(board) * 1e6,
        "checkpoint.m4.small_change_over_full": small.joules(board) / full.joules(board),
    }


def _on_an_engine() -> dict[str, float]:
    figures = {}
    for name, protection in (("ascon", "ascon"), ("engine", "aes128_ccm_engine")):
        with (  # a device each, since a longer journal slows the vault
            tempfile.TemporaryDirectory() as home,
            meter(Station.create(Path(home), load_board("virt-m0")), protection) as device,
        ):
            figures[f"checkpoint.m0.{name}_save_4k_cycles"] = device.usual_save(4096).cycles
            device.restore()
    software, engine = figures.values()
    return figures | {"checkpoint.m0.engine_over_ascon": engine / software}


def _seal() -> Cost:
    driver = Path(__file__).with_name("kernels") / "checkpoint.c"
    program = kernel.build("cortex-m4", ["save_4k"], [*kernel.library(), driver])
    checked, counted, set_up = (
        program.call("save_4k", b"\xff" * 16384, _STATE, _KEY, *how)
        for how in ((1, 1), (0, 1), (0, 0))
    )
    slot = checked.buffers[0][8192:]
    layout = struct.pack("<4I", 1, checked.value, 4096, 0)
    nonce, sealed = slot[20:32] + bytes(4), slot[48 : 48 + 4096 + 16]
    opened = ascon.decrypt(_KEY[:16], nonce, sealed, bytes(32) + layout + slot[:48])
    if opened != _STATE or counted.value != checked.value:
        raise RuntimeError("the save does not decrypt")
    cost = Cost.of(program, [counted])
    return replace(
        cost,
        instructions=cost.instructions - set_up.instructions,
        cycles=cost.cycles - set_up.cycles,
    )


def _peer_seal(expected: bytes, program: Program) -> Cost:
    result = program.call("peer_seal", bytes(4096 + 16), _STATE, len(_STATE), _KEY)
    if result.value or result.buffers[0] != expected:
        raise RuntimeError(f"{program.path} gives the wrong ciphertext")
    return Cost.of(program, [result])
