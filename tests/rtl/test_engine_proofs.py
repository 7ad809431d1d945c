"""The properties under FORMAL in rtl/engine and rtl/published, at the smallest sizes."""

from pathlib import Path

import pytest

from rasura.lab.synthesis import Design
from tests.rtl.engines import engine, memenc
from tests.rtl.proofs import Proof

SMALL = {"WindowBytes": 4096, "IdBits": 2, "SecureBase": 0x4000_0000, "SecureBytes": 8192}
ANY_CIPHER = {"depth": 1, "abstracted": ("rasura_ascon_round", "memenc_sbox")}
PROOFS = {
    "flat": Proof(engine(**SMALL, CacheBytes=128, CounterBits=2), **ANY_CIPHER),
    "tree": Proof(
        engine(**SMALL, CacheBytes=64, CacheWays=1, CounterBits=2, TreeLevels=2, TreePaths=2),
        **ANY_CIPHER,
    ),
    "memenc": Proof(memenc(**SMALL), cover_depth=30, **ANY_CIPHER),
}


def driven(levels, **more):
    files = Path(__file__).with_name("driven_engine.f")
    return Proof(Design(files, "driven_engine", {"TreeLevels": levels, **more}), cover_depth=480)


@pytest.mark.parametrize("name", PROOFS)
def test_properties_hold_by_induction(name, tmp_path):
    assert PROOFS[name].failures(tmp_path) == []


@pytest.mark.parametrize(
    "proof", [driven(0), driven(2), PROOFS["memenc"]], ids=["flat", "tree", "memenc"]
)
@pytest.mark.sweep
def test_every_cover_is_reached(proof, tmp_path):
    assert proof.unreached(tmp_path) == []


BRIDGE, MOVER, ENGINE = "rasura_axi_bridge.sv", "rasura_line_mover.sv", "rasura_engine.sv"
BUGS = {
    "data without its address": (
        "memenc",
        BRIDGE,
        "!closing_q && receiving_q && ",
        "!closing_q && ",
    ),
    "reset abandons a read": ("memenc", BRIDGE, "!stopping || read_forwarding ||", "!stopping ||"),
    "error comes with the alarm": (
        "memenc",
        BRIDGE,
        "read_room && (alarmed",
        "read_room && (alarm_o",
    ),
    "burst runs into the store": (
        "memenc",
        "rasura_axi_burst.sv",
        "Incr && leaves_page",
        "Incr && 0",
    ),
    "line valid while it is filled": (
        "tree",
        "rasura_line_cache.sv",
        "(line_done_i && !line_seal_o)), stores",
        "!line_seal_o), stores",
    ),
    "counter wraps": (
        "flat",
        "rasura_line_counters.sv",
        "= state_q == Start && !carries",
        "= state_q == Start",
    ),
}


@pytest.mark.sweep
@pytest.mark.parametrize("bug", BUGS)
def test_proof_fails_on_a_planted_bug(bug, tmp_path):
    name, *change = BUGS[bug]
    assert PROOFS[name].with_bug(tmp_path, *change).failures(tmp_path)


@pytest.mark.sweep
def test_a_read_that_waits_for_write_data_fails_the_proof_of_progress(tmp_path):
    change = "(write_wants || receives);", "(write_wants || receives) || receiving_q;"
    [failure] = PROOFS["tree"].with_bug(tmp_path, BRIDGE, *change).failures(tmp_path)
    assert "answer_comes_closer" in failure


#: The run that shows it, the change, and the assertion that it breaks.
LEAKS = {
    "no counter in the nonce": (
        driven(0),
        MOVER,
        "{epoch_i, counter_i,",
        "{epoch_i, 54'b0,",
        "no_nonce_repeats",
    ),
    "reset clears the epoch": (
        driven(0, Resets=1),
        ENGINE,
        "if (takes_key) epoch_q",
        "if (!running) epoch_q <= 0; else if (takes_key) epoch_q",
        "no_nonce_repeats",
    ),
    "plaintext is stored": (
        driven(0),
        MOVER,
        "stream : stream ^ plain_i",
        "stream : plain_i",
        "only_ciphertext",
    ),
    "half of a tag is checked": (
        driven(0),
        MOVER,
        "opens && in_tag &&",
        "opens && word_q == 8 &&",
        "before_its_tag",
    ),
}


@pytest.mark.parametrize("bug", LEAKS)
@pytest.mark.sweep
def test_a_planted_leak_breaks_its_own_assertion_in_a_run_from_reset(bug, tmp_path):
    proof, *change, rule = LEAKS[bug]
    assert proof.with_bug(tmp_path, *change).counterexamples(tmp_path, rule)
