import random
from fractions import Fraction
from math import comb

import pytest
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF, HKDFExpand

from rasura.errors import InputError
from rasura.native import load, puf
from rasura.native.puf import construction
from tests.puf.chips import Chip


@pytest.fixture(scope="module")
def chip():
    return Chip()


@pytest.fixture(scope="module")
def enrolment(chip):
    return puf.enrol(chip.readouts())


def groups_of(helper_data):
    """Read the format as docs/formats.md gives it: 511 groups of nine (first, second) cells."""
    pairs = [n for n in range(16384) if helper_data[1 + n // 8] >> n % 8 & 1]
    cells = [(n + n // 512 * 512, n + n // 512 * 512 + 512) for n in pairs]
    assert len(cells) == 4599
    return [cells[at : at + 9] for at in range(0, 4599, 9)]


def enrolled_cells(seed=1, ones=0.5):
    """Return an enrolment, and the cell values that it took as right."""
    chip = Chip(seed, ones, flips=0.01)
    return puf.enrol(chip.readouts()), chip.preferred


def flipped(cells, which):
    return (cells ^ sum(1 << cell for cell in which)).to_bytes(puf.SRAM_BYTES, "little")


def test_the_constants_are_the_header_s():
    _, library = load()
    assert library.RASURA_PUF_SRAM_BYTES == puf.SRAM_BYTES
    assert library.RASURA_PUF_HELPER_BYTES == puf.HELPER_BYTES
    assert library.RASURA_PUF_HELPER_VERSION == construction.HELPER_VERSION


def test_the_seed_is_the_hkdf_key_of_the_response_and_the_helper_data():
    enrolment, cells = enrolled_cells()
    groups = groups_of(enrolment.helper_data)
    response = sum((cells >> group[0][0] & 1) << bit for bit, group in enumerate(groups))
    material = response.to_bytes(64, "little") + enrolment.helper_data
    expected = HKDF(SHA256(), 32, b"rasura puf", b"").derive(material)
    assert HKDFExpand(SHA256(), 32, b"").derive(enrolment.seed) == expected


def test_22_lost_groups_are_corrected_and_23_are_not():
    enrolment, cells = enrolled_cells()
    rng = random.Random(0)
    groups = [
        [cell for pair in group for cell in pair] for group in groups_of(enrolment.helper_data)
    ]
    for lost in range(26):
        rng.shuffle(groups)
        # The narrowest loss and the narrowest win of 18 votes.
        which = [c for n, g in enumerate(groups) for c in rng.sample(g, 10 if n < lost else 8)]
        seed = puf.rebuild(flipped(cells, which), enrolment.helper_data)
        assert seed == (enrolment.seed if lost <= 22 else None)


@pytest.mark.parametrize("ones", [0.2, 0.35, 0.8])
def test_biased_sram_gives_a_key_that_its_helper_data_does_not_betray(ones):
    enrolment, cells = enrolled_cells(ones=ones)
    assert enrolment.assessment.ones == pytest.approx(ones, abs=0.02)
    assert puf.rebuild(flipped(cells, []), enrolment.helper_data) == enrolment.seed
    # Without pair selection, taking each group's commoner offset as the commoner value works.
    right = 0
    for bit, group in enumerate(groups_of(enrolment.helper_data)):
        guess = (enrolment.helper_data[2049 + bit].bit_count() <= 4) == (ones > 0.5)
        right += guess == cells >> group[0][0] & 1
    assert right == pytest.approx(511 / 2, abs=40)


@pytest.mark.parametrize("fill", [0x00, 0xFF, 0x55])
def test_overwritten_sram_gives_no_key(enrolment, fill):
    assert puf.rebuild(bytes([fill]) * puf.SRAM_BYTES, enrolment.helper_data) is None


def test_altered_helper_data_gives_no_key_or_an_unrelated_one(chip, enrolment):
    sram, seeds = chip.power_up(), []
    for at in [*range(0, 2560, 5), *range(2560, puf.HELPER_BYTES)]:
        altered = bytearray(enrolment.helper_data)
        altered[at] ^= 1 << at % 8
        seeds.append(puf.rebuild(sram, altered))
    keys = [seed for seed in seeds if seed is not None]
    assert 0 < len(keys) < len(seeds)
    assert len({enrolment.seed, *keys}) == len(keys) + 1


def test_the_failure_bound_holds_in_exact_arithmetic():
    def tail(count, trials, chance):
        top, bottom = chance.as_integer_ratio()
        terms = (comb(trials, n) * top**n * (bottom - top) ** (trials - n) for n in range(count))
        return 1 - Fraction(sum(terms), bottom**trials)

    for noise in (Fraction(5, 100), Fraction(167, 1000), Fraction(22, 100)):
        exact = tail(23, 511, tail(9, 18, noise))
        assert exact < Fraction(1, 10**9)
        assert construction.failure_rate(float(noise)) == pytest.approx(float(exact), 1e-9, 0)


def test_the_decoder_does_no_worse_than_the_model(chip, enrolment):
    def failures(noise):
        seeds = [puf.rebuild(chip.power_up(noise), enrolment.helper_data) for _ in range(100)]
        assert set(seeds) <= {enrolment.seed, None}
        return seeds.count(None) / len(seeds)

    assert failures(0.167) == 0
    assert 0 < failures(0.3) <= construction.failure_rate(0.3) < 1


def test_a_read_out_that_does_not_rebuild_the_key_stops_enrolment():
    readouts = Chip().readouts()
    readouts[3] = bytes(byte ^ 0xFF for byte in readouts[3][:256]) + readouts[3][256:]
    with pytest.raises(InputError, match="read-out 4 does not rebuild") as refusal:
        puf.enrol(readouts)
    assert refusal.value.code == "puf-too-noisy"


def test_printing_an_enrolment_does_not_show_the_seed(enrolment):
    assert repr(enrolment.seed) not in repr(enrolment)


@pytest.mark.parametrize(
    ("call", "code"),
    [
        (lambda: puf.enrol([bytes(4096)] * 8), "puf-readout-count"),
        (lambda: puf.enrol([bytes(4095)] * 9), "puf-readout-size"),
        (lambda: puf.rebuild(bytes(4095), bytes(puf.HELPER_BYTES)), "puf-readout-size"),
        (lambda: puf.rebuild(bytes(4096), bytes(puf.HELPER_BYTES - 1)), "puf-helper-size"),
        (lambda: puf.assess([bytes(4096)]), "puf-readout-count"),
        (lambda: puf.assess([b"ab", b"abc"]), "puf-readout-size"),
        (lambda: puf.assess([b"", b""]), "puf-readout-size"),
    ],
)
def test_wrong_counts_and_sizes_are_refused(call, code):
    with pytest.raises(InputError) as refusal:
        call()
    assert refusal.value.code == code


def test_two_enrolments_of_one_chip_leak_what_one_does_not(chip, enrolment):
    """The limit that rasura/puf.h states: offsets tie pairs together, one unknown bit a set."""

    def unknown_bits(*enrolments):
        sets = {}
        for each in enrolments:
            for group in groups_of(each.helper_data):
                joined = set(group).union(*(sets.get(pair, ()) for pair in group))
                sets.update(dict.fromkeys(joined, joined))
        return len({id(sets[group[0]]) for group in groups_of(enrolment.helper_data)})

    assert unknown_bits(enrolment) - 189 == 322
    assert unknown_bits(enrolment, puf.enrol(chip.readouts())) < 189
