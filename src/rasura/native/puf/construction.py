"""The encoder that matches device/src/puf, and the model of how often its decoder fails.

Sets of cells and of pairs are integers: cell `i` is bit `i % 8` of byte `i // 8`.

If cells are independent and the two of a pair share a bias, a pair that differs is 01 or 10 with
equal chance, however strong the bias. The selection then says nothing of the 4599 first cells. The
offsets give away 8 bits in 9, which leaves 511, and the syndromes 189 (not 22 * 9, since the 33rd
power is a conjugate of the 17th). So 322 bits of min-entropy remain. See Maes, van der Leest, van
der Sluis and Willems, "Secure Key Generation from Biased PUFs".

What does cost entropy is a lean within pairs. If each can be guessed with chance `q`, the offsets
let nine guesses vote, and `-511 * log2(P(5 or more of 9 are right)) - 189` bits remain: 252 at 52%,
134 at 56% and 39 at 60%. `assess` refuses a lean of about 55%, but cannot see a pattern that every
chip of a type shares.

The model gives 6e-29 failures a rebuild at the enrolment limit of 16.7% noise, 1e-10 at 22% and
2e-4 at 25%. That margin is for ageing, and for temperatures that the read-outs did not see.
"""

import hmac
from dataclasses import dataclass
from functools import cache, reduce
from math import comb, fsum
from operator import xor

SRAM_BYTES = 4096
HELPER_BYTES = 2604
HELPER_VERSION = 1
SALT = b"rasura puf"

#: Bytes between the cells of a pair. Cells this far apart tend to share a column's bias.
PAIR_GAP = 64
PAIRS = SRAM_BYTES * 8 // 2
REPEATS = 9
BCH_BITS = 511
BCH_ERRORS = 22
PAIRS_NEEDED = REPEATS * BCH_BITS


@dataclass(frozen=True, repr=False)
class Pairs:
    """The pairs that enrolment takes, and the first cell of every pair, which is secret."""

    selected: int
    values: int


def split_pairs(cells: int) -> tuple[int, int]:
    """Return the first and the second cell of every pair in the first `SRAM_BYTES`."""
    data = (cells & ((1 << 8 * SRAM_BYTES) - 1)).to_bytes(SRAM_BYTES, "little")
    rows = [data[at : at + PAIR_GAP] for at in range(0, SRAM_BYTES, PAIR_GAP)]
    firsts, seconds = b"".join(rows[::2]), b"".join(rows[1::2])
    return int.from_bytes(firsts, "little"), int.from_bytes(seconds, "little")


def members(bits: int) -> list[int]:
    """Return the positions of the set bits, lowest first."""
    return [at for at, digit in enumerate(reversed(f"{bits:b}")) if digit == "1"]


def encode(pairs: Pairs) -> tuple[bytes, bytes]:
    """Return the helper data and the seed for exactly `PAIRS_NEEDED` selected pairs."""
    values = [pairs.values >> pair & 1 for pair in members(pairs.selected)]
    groups = [values[at : at + REPEATS] for at in range(0, PAIRS_NEEDED, REPEATS)]
    response = sum(group[0] << bit for bit, group in enumerate(groups))
    offsets = [sum((value ^ first) << n for n, value in enumerate(rest)) for first, *rest in groups]
    helper_data = b"".join(
        [
            bytes([HELPER_VERSION]),
            pairs.selected.to_bytes(PAIRS // 8, "little"),
            bytes(offsets),
            *(syndrome.to_bytes(2, "little") for syndrome in _syndromes(response)),
        ]
    )
    return helper_data, hmac.digest(SALT, response.to_bytes(64, "little") + helper_data, "sha256")


def failure_rate(noise: float) -> float:
    """Model the chance that a rebuild fails if each cell flips independently with chance `noise`.

    A tied vote counts as wrong, although it is right half of the time.
    """
    wrong_vote = _at_least(REPEATS, 2 * REPEATS, noise)
    return _at_least(BCH_ERRORS + 1, BCH_BITS, wrong_vote)


def _at_least(count: int, trials: int, chance: float) -> float:
    outcomes = range(count, trials + 1)
    tail = fsum(comb(trials, n) * chance**n * (1 - chance) ** (trials - n) for n in outcomes)
    return min(tail, 1.0)


def _syndromes(word: int) -> list[int]:
    powers, terms = _powers(), members(word)
    return [
        reduce(xor, (powers[exponent * term % BCH_BITS] for term in terms), 0)
        for exponent in range(1, 2 * BCH_ERRORS, 2)
    ]


@cache
def _powers() -> list[int]:
    """Return the powers of a root of x^9 + x^4 + 1."""
    powers = [1]
    while len(powers) < BCH_BITS:
        doubled = powers[-1] << 1
        powers.append(doubled ^ 0x211 if doubled & 0x200 else doubled)
    return powers
