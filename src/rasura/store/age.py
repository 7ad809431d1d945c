"""Version 1 of the age format, under a passphrase, as a stream.

`pyrage` takes a passphrase only for bytes that are all in memory, and a backup need not fit there.
"""

import base64
import hmac
import io
import itertools
import os
import re
from collections.abc import Callable, Iterator
from typing import IO, Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from rasura.errors import InputError

MAGIC = b"age-encryption.org/v1"
#: The logarithm of scrypt's cost. This is the `age` tool's own, and takes 256 MiB.
WORK_FACTOR = 18
_MOST_WORK = 20
_CHUNK_BYTES, _TAG_BYTES, _KEY_BYTES = 1 << 16, 16, 16
_HEADER = re.compile(
    rb"(%s\n-> scrypt (\S{22}) ([1-9]\d?)\n(\S{43})\n---) (\S{43})\n" % re.escape(MAGIC)
)


class Encrypting(io.RawIOBase):
    """Writes to `target`. What is written is not a whole file until `finish`."""

    def __init__(self, target: IO[bytes], passphrase: bytes) -> None:
        file_key, salt, nonce = (os.urandom(_KEY_BYTES) for _ in range(3))
        wrapped = _wrapper(passphrase, salt, WORK_FACTOR).encrypt(bytes(12), file_key, None)
        header = b"%s\n-> scrypt %s %d\n%s\n---" % (MAGIC, _text(salt), WORK_FACTOR, _text(wrapped))
        target.write(b"%s %s\n%s" % (header, _text(_mac(file_key, header)), nonce))
        self._target, self._cipher = target, _payload_cipher(file_key, nonce)
        self._held, self._numbers = bytearray(), itertools.count()

    def write(self, data: Any) -> int:
        self._held += data
        while len(self._held) > _CHUNK_BYTES:
            self._emit(last=False)
        return len(data)

    def finish(self) -> None:
        self._emit(last=True)

    def _emit(self, *, last: bool) -> None:
        nonce = _nonce(next(self._numbers), last)
        self._target.write(self._cipher.encrypt(nonce, self._held[:_CHUNK_BYTES], None))
        del self._held[:_CHUNK_BYTES]


class Decrypting(io.RawIOBase):
    """Gives only bytes that are authentic. It raises ValueError where the file is damaged."""

    def __init__(self, source: IO[bytes], passphrase: Callable[[], bytes]) -> None:
        header = b"".join(source.readline(128) for _ in range(4))
        if not (match := _HEADER.fullmatch(header)):
            if re.search(rb"\n-> (X25519|ssh-|mlkem)", header):
                raise InputError(
                    "not-a-backup", "this is encrypted to a key; open it with `age -d` first"
                )
            raise ValueError("its header is not age's")
        if (work := int(match[3])) > _MOST_WORK:
            raise InputError(
                "too-large", f"its passphrase would take {1 << work >> 20} GiB; use `age -d` first"
            )
        salt, wrapped, mac = map(_bytes, match.group(2, 4, 5))
        try:
            file_key = _wrapper(passphrase(), salt, work).decrypt(bytes(12), wrapped, None)
        except InvalidTag:
            raise InputError("wrong-passphrase", "that is not the backup's passphrase") from None
        if not hmac.compare_digest(mac, _mac(file_key, match[1])):
            raise ValueError("its header was altered")
        self._chunks = _opened(source, _payload_cipher(file_key, source.read(_KEY_BYTES)))
        self._held = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._held = self._held or memoryview(next(self._chunks, b""))
        part, self._held = self._held[: len(buffer)], self._held[len(buffer) :]
        buffer[: len(part)] = part
        return len(part)


def _opened(source: IO[bytes], cipher: ChaCha20Poly1305) -> Iterator[bytes]:
    chunk = source.read(_CHUNK_BYTES + _TAG_BYTES)
    for number in itertools.count():
        following = source.read(_CHUNK_BYTES + _TAG_BYTES)
        try:
            yield cipher.decrypt(_nonce(number, not following), chunk, None)
        except InvalidTag:
            raise ValueError("a chunk was altered or lost") from None
        if not (chunk := following):
            return


def _wrapper(passphrase: bytes, salt: bytes, work: int) -> ChaCha20Poly1305:
    return ChaCha20Poly1305(
        Scrypt(MAGIC + b"/scrypt" + salt, 32, 1 << work, 8, 1).derive(passphrase)
    )


def _mac(file_key: bytes, header: bytes) -> bytes:
    return hmac.digest(HKDF(SHA256(), 32, None, b"header").derive(file_key), header, "sha256")


def _payload_cipher(file_key: bytes, nonce: bytes) -> ChaCha20Poly1305:
    return ChaCha20Poly1305(HKDF(SHA256(), 32, nonce, b"payload").derive(file_key))


def _nonce(number: int, last: bool) -> bytes:
    return number.to_bytes(11) + bytes([last])


def _text(data: bytes) -> bytes:
    return base64.b64encode(data).rstrip(b"=")


def _bytes(text: bytes) -> bytes:
    if _text(data := base64.b64decode(text + b"==")) != text:
        raise ValueError("its header is not in canonical base64")
    return data
