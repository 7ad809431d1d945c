"""How much memory a cheat with a distant accomplice can keep from timed rounds.

A prover that withholds `U` of the area's bytes lacks some of its `m` cells of `w` bits, and is late
or wrong whenever a round lands on one of them. Of a random fill, it cannot know
`ceil((8U - m - w + 1) / w)` cells. Of a graph, it can hold `ceil((mw - 8U) / w0)` labels, where
`w0 = w - log2 m - log2 q` and it computes `q` hashes in a round. The chance that it guesses its way
round this, `m(m + 1) / 2^w` or `2^-w0`, is below 2^-200 and is left out.

These are Corollaries 1 and 2 of Bursuc, Gil-Pons, Mauw and Trujillo-Rasua, "Software-Based Memory
Erasure with Relaxed Isolation Requirements". Late rounds are our extension, which
docs/papers.md proves.
"""

import math
from bisect import bisect_left

CELL_BYTES = 32
_CELL_BITS = 8 * CELL_BYTES
MAX_ROUNDS = 200_000
MAX_LATE_ROUNDS = 1000


def pass_probability(rounds: int, late: int, miss: float) -> float:
    """Return the chance of at most `late` misses, if each round misses with chance `miss`."""
    if late >= rounds or miss <= 0:
        return 1.0
    if miss >= 1:
        return 0.0
    return math.fsum(
        math.exp(
            math.lgamma(rounds + 1)
            - math.lgamma(count + 1)
            - math.lgamma(rounds - count + 1)
            + count * math.log(miss)
            + (rounds - count) * math.log1p(-miss)
        )
        for count in range(late + 1)
    )


def miss_chance(area_bytes: int, withheld_bytes: float, depth: int = 0) -> float:
    """Return the least chance that one round catches a prover that withholds this much.

    `depth` is that of a PoSE graph whose timing rule holds, or 0 for a random fill.
    """
    cells = area_bytes // CELL_BYTES
    if depth:
        label_bits = _CELL_BITS - math.log2(cells) - math.log2(depth)
        unknown = cells - math.ceil(8 * (area_bytes - withheld_bytes) / label_bits)
    else:
        unknown = math.ceil((8 * withheld_bytes - cells - _CELL_BITS + 1) / _CELL_BITS)
    return max(unknown, 0) / cells


def rounds_needed(miss: float, risk: float, late: int = 0) -> int | None:
    """Return the fewest rounds that a cheat passes with at most `risk`, or None if too many."""
    rounds = bisect_left(
        range(MAX_ROUNDS + 1), True, key=lambda count: pass_probability(count, late, miss) <= risk
    )
    return rounds if rounds <= MAX_ROUNDS else None


def unproven_bytes(area_bytes: int, rounds: int, late: int, risk: float, depth: int = 0) -> int:
    """Return the least that a cheat could not have withheld and still done this well."""

    def caught(size: int) -> bool:
        return pass_probability(rounds, late, miss_chance(area_bytes, size, depth)) <= risk

    return bisect_left(range(area_bytes), True, key=caught)
