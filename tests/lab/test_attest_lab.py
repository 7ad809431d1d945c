import csv

import pytest

from rasura.errors import InputError
from rasura.lab.attest import chips
from rasura.lab.report import Settings
from rasura.native.puf import trial
from tests.puf.chips import Chip


def table(rows, name):
    return [row for row in rows if row["table"] == name]


@pytest.mark.sweep
def test_the_quick_lab_finds_the_papers_sizes_and_says_that_its_sram_is_modelled(cli, tmp_path):
    outcome = cli("lab", "attest", "--quick", "--out", tmp_path / "out", "--json")
    assert outcome.status == 0, outcome.stdout
    rows = outcome.json["rows"]
    assert [row["signature_bytes"] for row in table(rows, "table2")[:4]] == [4256, 2144, 1088, 816]
    assert {row["sram"] for row in rows if "sram" in row} == {"modelled"}
    assert table(rows, "table1")[0]["hashes"] == 1024 * (67 * 15 + 66) + 1023

    timed = [row for row in table(rows, "table3") if not row["suite"].startswith("ECDSA")]
    cycles = {(r["suite"], r["operation"], r["sha"]): r["modelled_cycles"] for r in timed}
    assert len(cycles) == 5 * 3 * 2
    assert all(cycles[s, o, "engine"] < cycles[s, o, "software"] for s, o, _ in cycles)
    with (tmp_path / "out" / "figure6.csv").open() as file:
        assert {"WOTS+", "SDS-OTS", "LM-OTS"} < {row["code"] for row in csv.DictReader(file)}


def test_real_dumps_are_assessed_with_both_extractors(shared, tmp_path):
    _, distances, extractors = chips.sections(Settings(True, tmp_path, shared / "sram"))
    apart = {(row["chip"], row["other"]): row["distance_percent"] for row in distances.rows}
    assert 49 < apart["M39", "M42"] < 51
    assert 11 < apart["ramp_y0", "ramp_y4095"] < 12.5
    default, *repetition = (row for row in extractors.rows if row["chip"] == "M39")
    assert (default["failed_percent"], default["rebuilds"]) == (0, 76)
    assert all(1 < row["failed_percent"] < 6 and row["error_margin"] < 0 for row in repetition)


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("notes.txt", "dump-count"),
        ("chip.bin", "dump-name"),
        ("chip_1x64.bin", "dump-name"),
        ("chip_2x0.bin", "dump-name"),
        ("chip_3x32.bin", "dump-ragged"),
        ("chip_2x30.bin", "dump-ragged"),
    ],
)
def test_a_folder_that_is_not_of_dumps_is_refused(tmp_path, name, code):
    (tmp_path / name).write_bytes(bytes(range(128, 192)))
    with pytest.raises(InputError) as raised:
        chips.read_chips(tmp_path)
    assert raised.value.code == code


def test_the_margin_counts_errors_and_runs_out_where_the_decoders_do():
    chip = Chip()
    enrolling = chip.readouts()
    margins = {}
    for flips in (0.03, 0.24, 0.36):
        tried = trial.try_default([*enrolling, chip.power_up(flips)])
        margins[flips] = tried.error_margin
        assert tried.failures == (flips == 0.36)
    assert margins[0.03] == 22 > margins[0.24] >= 0 > margins[0.36]

    for errors, failures, margin in [(0b111, 0, 0), (0b1111, 1, -1), (0b11111, 2, -2)]:
        tried = trial.try_repetition([bytes(256), bytes([errors]) + bytes(255)])
        assert (tried.rebuilds, tried.failures, tried.error_margin) == (2, failures, margin)


def test_the_repetition_model_agrees_with_independent_cells():
    readouts = Chip(flips=0.035).readouts(100)
    tried, noise = trial.try_repetition(readouts), 2 * 0.035 * 0.965
    modelled = trial.repetition_failure_rate(noise)
    assert tried.failures / tried.rebuilds == pytest.approx(modelled, rel=0.35)


def test_puf_assess_tries_both_extractors_and_compares_chips(cli, tmp_path):
    for seed in (1, 2):
        (tmp_path / str(seed)).write_bytes(b"".join(Chip(seed).readouts(12)))
    arguments = "puf", "assess", tmp_path / "1", "--read-bytes", 4096, "--against", tmp_path / "2"
    found = cli(*arguments, "--json").json
    assert 0.48 < found["distance"] < 0.52
    assert (found["default"]["rebuilds"], found["default"]["failures"]) == (3, 0)
    assert found["repetition"]["rebuilds"] == 12 * 11
    assert "margin 22 of 22" in cli(*arguments).stdout
