"""What each engine must leave in external memory, written from docs/rtl.md."""

import struct
from collections import defaultdict

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from rasura.native import ascon

LINE, NODE, TAG = 32, 64, 8


class EngineStore:
    """The default engine's store, cache and counters. Offsets count from the window's start."""

    def __init__(self, key, settings, epoch):
        self.key, self.settings, self.epoch = key, settings, epoch
        self.levels, self.ways = settings["TreeLevels"], settings["CacheWays"]
        self.counts = [settings["WindowBytes"] // LINE // 8**n for n in range(self.levels + 1)]
        self.sizes = [LINE + TAG] + [NODE + TAG] * self.levels
        self.image = bytearray(sum(map(int.__mul__, self.counts, self.sizes)))
        self.counters = defaultdict(int)  # by (level, place)
        self.plain = defaultdict(lambda: bytes(LINE))
        self.sets = defaultdict(list)  # least recently used first
        self.nodes = defaultdict(list)  # likewise, for each level
        self.changed = set()

    def spans(self, offset, level=0):
        """Return where the line or node that covers an offset is stored, and where its tag is."""
        start = sum(map(int.__mul__, self.counts[:level], self.sizes))
        start += offset // LINE // 8**level * self.sizes[level]
        end = start + self.sizes[level]
        return [range(start, end - TAG), range(end - TAG, end)]

    def access(self, offset, written=None):
        """Follow a read of one word, or a write that leaves it as the bytes `written`."""
        line = offset // LINE
        held = self.sets[line % (self.settings["CacheBytes"] // LINE // self.ways)]
        if line in held:
            held.remove(line)
        else:
            if len(held) == self.ways and (0, victim := held.pop(0)) in self.changed:
                self._reach(victim)
                self._seal(0, victim, self.plain[victim])
            self._reach(line)
        held.append(line)
        if written is not None:
            old, at = self.plain[line], offset % LINE
            self.plain[line] = old[:at] + written + old[at + 4 :]
            self.changed.add((0, line))

    def _reach(self, line):
        for level in range(1, self.levels + 1):
            held, place = self.nodes[level], line // 8**level
            if place in held:
                held.remove(place)
            elif len(held) == self.settings["TreePaths"]:
                oldest = held.pop(0)
                if (level, oldest) in self.changed:
                    children = [self.counters[level - 1, 8 * oldest + n] for n in range(8)]
                    self._seal(level, oldest, struct.pack("<8Q", *children))
            held.append(place)

    def _seal(self, level, place, plain):
        self.counters[level, place] += 1
        self.changed.discard((level, place))
        self.changed.add((level + 1, place // 8))
        body, tag = self.spans(place * LINE * 8**level, level)
        number = sum(self.counts[:level]) + place
        nonce = number | self.counters[level, place] << 26 | self.epoch << 80
        sealed = plain + bytes(TAG)
        if not self.settings["InsecureNoCipher"]:
            sealed = ascon.encrypt(self.key, nonce.to_bytes(16, "little"), plain)
        self.image[body.start : tag.stop] = sealed[: len(plain) + TAG]


def _s_box():
    """Derive the AES S-box from its definition: an inverse in GF(256), then an affine map."""
    powers = [1]
    while len(powers) < 255:
        last = powers[-1]
        powers.append(last ^ last << 1 ^ (0x11B if last & 0x80 else 0))
    table = [0x63] * 256
    for exponent, power in enumerate(powers):
        for turn in range(5):
            table[power] ^= powers[-exponent] * 0x101 >> (8 - turn) & 0xFF
    return bytes(table)


S_BOX = _s_box()


def xor(left, right):
    return bytes(a ^ b for a, b in zip(left, right, strict=False))


class MemEncStore:
    """MemEnc's records. It starts as a window of zeros, which MemEnc itself would have to write."""

    def __init__(self, key, settings):
        self.aes = Cipher(algorithms.AES(key), modes.ECB()).encryptor()
        self.base, self.nonce_bytes = settings["StoreBase"], settings["NonceBits"] // 8
        self.nonces = []  # for the writes to come
        words = range(0, settings["WindowBytes"], 4)
        self.image = bytearray().join(self._record(offset, bytes(4), 0) for offset in words)

    def spans(self, offset):
        start = offset // 4 * 2 * self.nonce_bytes
        return [range(start, start + 2 * self.nonce_bytes)]

    def access(self, offset, written=None):
        if written is not None:
            [span] = self.spans(offset)
            self.image[span.start : span.stop] = self._record(offset, written, self.nonces.pop(0))

    def _record(self, offset, word, nonce):
        stream = self.aes.update(
            struct.pack("<IQ4x", self.base + self.spans(offset)[0].start, nonce)
        )
        plain = (word + word.translate(S_BOX))[: self.nonce_bytes]
        return xor(plain, stream) + nonce.to_bytes(self.nonce_bytes, "little")
