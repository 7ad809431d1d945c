"""The paper's baselines: AES-256 from wolfSSL, and a Speck128/256 written for this lab.

The paper's own come from the Arduino Crypto library, which no registry that we use holds. On the
AVR that has assembly, so its quoted times are the ones to beat. Its XTS-SpeckTiny does not decrypt.
A time per byte is a packet's time over its 55 bytes of data, as in the authors' code.
"""

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from rasura.lab import kernel
from rasura.lab.crates import WOLFSSL, WOLFSSL_SETTINGS
from rasura.lab.kernel import Program, build
from rasura.lab.link import reference
from rasura.lab.link.costs import DATA, Costs, require
from rasura.lab.link.devices import DRIVERS
from rasura.lab.link.reference import BlockCipher

#: What switches each mode on in wolfSSL.
_WOLFSSL = {
    "GCM": ["HAVE_AESGCM"],
    "EAX": ["WOLFSSL_AES_EAX", "WOLFSSL_AES_COUNTER", "WOLFSSL_CMAC"],
    "CTR": ["WOLFSSL_AES_COUNTER"],
    "XTS": ["WOLFSSL_AES_XTS"],
}
_ENTRIES = ("set_key", "run", "state_bytes")
_KEYS, _NONCE = bytes(range(64)), bytes(range(200, 216))


def of_aes(cpu: str, scheme: str) -> Costs:
    top, mode = WOLFSSL.unpacked() / "wolfssl-src", _mode(scheme)
    files = ["aes.c", "memory.c", *["cmac.c"] * (mode == "EAX")]
    sources = [DRIVERS / "peers" / "wolfssl_aes.c", *(top / "wolfcrypt/src" / n for n in files)]
    flags = ["-w", "-std=gnu11", "-isystem", str(top), f"-I{WOLFSSL_SETTINGS}"]
    flags += [f"-D{name}" for name in ("WOLFSSL_USER_SETTINGS", *_WOLFSSL[mode])]
    cipher, for_tweaks = (
        Cipher(algorithms.AES(key), modes.ECB()).encryptor().update
        for key in (_KEYS[:32], _KEYS[32:])
    )
    program = build(cpu, _ENTRIES, sources, flags)
    return _measure(program, _expected(mode, cipher, for_tweaks), keys_ahead=mode != "EAX")


def of_speck(cpu: str, scheme: str) -> Costs:
    mode, cipher = _mode(scheme), reference.speck(_KEYS[:32])
    flags = [f"-DSPECK_{mode}", *["-DSPECK_TINY"] * ("Tiny" in scheme)]
    program = build(cpu, _ENTRIES, [DRIVERS / "speck_driver.c", *kernel.library("base")], flags)
    return _measure(program, _expected(mode, cipher, cipher), keys_ahead=True)


def _mode(scheme: str) -> str:
    return next(part for part in scheme.split("-") if part in _WOLFSSL)


def _expected(mode: str, cipher: BlockCipher, for_tweaks: BlockCipher) -> bytes:
    if mode == "XTS":
        return reference.xts(cipher, for_tweaks(_NONCE), DATA)
    seal = {"GCM": reference.gcm, "EAX": reference.eax, "CTR": reference.ctr}[mode]
    return seal(cipher, _NONCE, DATA)


def _measure(program: Program, expected: bytes, keys_ahead: bool) -> Costs:
    size = program.call("state_bytes").value
    keyed = [program.call("set_key", bytes(size), _KEYS, decrypting) for decrypting in (0, 1)]
    out = bytes(len(expected))
    sealed = program.call("run", keyed[0].buffers[0], out, DATA, len(DATA), _NONCE, 0)
    opened = program.call("run", keyed[1].buffers[0], out, expected, len(DATA), _NONCE, 1)
    results = [*keyed, sealed, opened]
    require(not any(result.value for result in results), program)
    require(sealed.buffers[1] == expected and opened.buffers[1].startswith(DATA), program)
    stack = max(result.stack_bytes for result in results)
    return Costs(size, stack, sealed, opened, keyed[0] if keys_ahead else None)
