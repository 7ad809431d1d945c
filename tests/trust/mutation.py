"""Seeded edits of valid input. FUZZ_SCALE lengthens every run, and FUZZ_SEED chooses other runs.

The device's fuzzers take the same two, and the same build, scale and seed repeat a failure. For
runs 100 times as long as those of `make test`:

    .venv/bin/cmake -S device -B build/fuzz -DFUZZ_SCALE=100 -DFUZZ_SEED=7
    .venv/bin/cmake --build build/fuzz
    .venv/bin/ctest --test-dir build/fuzz -R fuzz --output-on-failure
    FUZZ_SCALE=100 FUZZ_SEED=7 .venv/bin/pytest tests/trust -k fuzz
"""

import copy
import os
import random
import re

SCALE, SEED = int(os.environ.get("FUZZ_SCALE", "1")), int(os.environ.get("FUZZ_SEED", "0"))

_TOKEN = re.compile(rb'"[^"\n]*"|[\w.+-]+|\s|.')
_WORDS = (
    *(b"", b"0", b"-1", b"1", b"0.5", b"1e308", b"-1e308", b"1e999", b"1e-320", b"nan", b"inf"),
    *(b"4294967295", b"4294967296", b"9" * 5000, b"0x" + b"f" * 5000, b"true", b"null", b"[]"),
    *(b"{}", b"[" * 2000, b'"', b'""', b'"\\ud800"', b"1,5", b"1979-05-27", b"\0", b"\xff", b"\r"),
    *(b"\n", b"\xef\xbb\xbf", b"\xff\xfe", b"sep=", "٣²İ".encode()),
)
_VALUES = (None, True, -1, 0, 1, 2**31, 2**64, 0.5, 4.0, "", "00", "\ud800", [], [0], {}, {"": 0})


def _runs(count):
    return (random.Random(f"{SEED} {run}") for run in range(count * SCALE))


def byte_mutants(original, count):
    """Yield about `count` strings that are near `original`, and never equal to it."""
    for rng in _runs(count):
        data = bytearray(original)
        for _ in range(rng.randint(1, 3)):
            end = len(data)
            at = rng.choice([rng.randint(0, min(end, 96)), rng.randint(0, end), max(end - 1, 0)])
            size, source = rng.choice([1, 1, 2, 4, 32]), rng.randint(0, end)
            flipped = bytes(byte ^ 1 << rng.randrange(8) for byte in data[at : at + 1])
            removed, inserted = rng.choice(
                [
                    *[(1, flipped)] * 3,
                    (size, rng.choice([b"\0", b"\xff", b"\xc0", b"\xdb"]) * size),
                    (size, data[source : source + size]),
                    (0, rng.randbytes(size)),
                    (rng.choice([size, end]), b""),
                ]
            )
            data[at : at + removed] = inserted
        if data != original:
            yield bytes(data)


def text_mutants(original, count):
    """Yield those, and as many with awkward or misplaced words, which get past a tokeniser."""
    yield from byte_mutants(original, count)
    for rng in _runs(count):
        tokens = _TOKEN.findall(original)
        words = [at for at, token in enumerate(tokens) if re.search(rb"\w", token)]
        for _ in range(rng.randint(1, 2)):
            tokens[rng.choice(words)] = rng.choice([rng.choice(_WORDS), tokens[rng.choice(words)]])
        yield b"".join(tokens)


def tree_mutants(original, count):
    """Yield copies of a JSON value in which one member is gone or has another value."""
    for rng in _runs(count):
        tree = copy.deepcopy(original)
        places = list(_places(tree))
        (parent, key), (other, other_key) = rng.choice(places), rng.choice(places)
        if rng.random() < 0.1:
            del parent[key]
        else:
            parent[key] = copy.deepcopy(rng.choice([*_VALUES, other[other_key]]))
        yield tree


def _places(tree):
    for key in range(len(tree)) if isinstance(tree, list) else tree:
        yield tree, key
        if isinstance(tree[key], list | dict):
            yield from _places(tree[key])


def survivors(read, mutants, refusals):
    """Return what `read` made of the mutants that it took. It must refuse some, and only so."""
    results, refused = [], 0
    for mutant in mutants:
        try:
            results.append(read(mutant))
        except refusals:
            refused += 1
        except Exception as error:
            error.add_note(f"the input was {mutant!r:.3000}")
            raise
    assert refused
    return results
