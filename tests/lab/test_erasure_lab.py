import pytest

from rasura.board import load_board
from rasura.lab import erasure, kernel
from rasura.lab.erasure.benches import BoardBench, Msp430Bench, sized
from rasura.lab.erasure.clusters import grades
from rasura.lab.erasure.paper import best_seconds
from rasura.lab.erasure.times import comparison
from rasura.lab.report import Settings
from rasura.protocol.erasure import Hash, Protocol

needs_mspdebug = pytest.mark.skipif(bool(kernel.missing("msp430")), reason="needs mspdebug")


@pytest.fixture(scope="module")
def msp430():
    return Msp430Bench()


@needs_mspdebug
@pytest.mark.parametrize("hash", [hash for hash in Hash if hash is hash.in_software])
def test_each_hash_is_right_with_a_16_bit_int_and_scales_as_it_runs(msp430, hash):
    ran = msp430.run(Protocol.KK, hash, 160)  # which compares labels and answer with the host's
    assert msp430.costs.cycles(sized(Protocol.KK, 160), hash) == pytest.approx(ran, rel=0.03)


def test_each_protocol_scales_as_it_runs_on_either_engine(tmp_path):
    with BoardBench(load_board("virt-m4"), tmp_path) as bench:
        for protocol in Protocol:
            for hash in bench.engines:
                scaled = bench.costs.cycles(sized(protocol, 704), hash)
                assert scaled == pytest.approx(bench.run(protocol, hash, 704), rel=0.05)


def test_only_figures_beyond_the_margin_and_the_papers_rounding_disagree():
    pairs = [("near", 1.2, 1.0), ("far", 0.5, 1.0), ("small", 0.16, 0.1), ("absent", 9.0, None)]
    assert comparison("Times", pairs) == (
        "Times: 2 of 3 agree with the paper's. Ours are typically 1.20 times as large, "
        "from 0.50 (far) to 1.60 (small)."
    )


def test_the_papers_times_fall_into_the_clusters_that_it_spells_out():
    seconds = best_seconds("CC2652")
    found = grades(seconds)
    assert [
        {seconds[protocol] for protocol in found if found[protocol] == grade}
        for grade in ("good", "average", "poor")
    ] == [{1.9, 1.3}, {8.7, 7.2}, {23.3, 23.2, 29.7}]


@needs_mspdebug
@pytest.mark.sweep
def test_the_quick_lab_sets_the_papers_figures_beside_ours(cli, tmp_path):
    outcome = cli("lab", "erasure", "--quick", "--out", tmp_path / "out", "--json")
    assert outcome.status == 0
    tables = {}
    for row in outcome.json["rows"]:
        tables.setdefault(row["table"], []).append(row)
    for name, theirs in (("cc2652", 7.3), ("fr5994", 27.8), ("f5529", 17.4)):
        rows = {(row["protocol"], row["hash"]): row for row in tables[f"times-{name}"]}
        assert rows["dfkp", "sha256"]["paper_erasure_seconds"] == theirs
        # The links were fitted to the paper's, and PT's time is nearly all on the link.
        pt = rows["pt", "hmac-sha256"]
        assert pt["total_seconds"] == pytest.approx(pt["paper_total_seconds"], rel=0.15)
    largest = {row["protocol"]: row["total_seconds"] for row in tables["growth"]}
    assert max(largest, key=largest.get) == "dfkp"
    assert (len(tables["winners"]), len(tables["clusters"])) == (16, 21)
    assert all(abs(row["error_percent"]) < 10 for row in tables["predictions"])
    assert "<img" in (tmp_path / "out" / "report.html").read_text()


def test_without_mspdebug_its_rows_are_skipped_and_the_rest_are_measured(monkeypatch, tmp_path):
    monkeypatch.setattr(kernel, "missing", lambda cpu: "skipped: needs mspdebug")
    monkeypatch.setattr(erasure, "_BUDGETS", {True: (0, 0)})
    monkeypatch.setattr(erasure, "_CASES", erasure._CASES[2:3])
    tables = {part.name: part.rows for part in erasure.run(Settings(True, tmp_path)).sections}
    assert tables["times-msp430"] == [{"result": "skipped: needs mspdebug"}]
    assert {row["clock"] for row in tables["winners"] if "skipped" in row["winner"]} == {"low"}
    assert all(row["cortex_m4_bytes"] > 0 for row in tables["footprints"])
