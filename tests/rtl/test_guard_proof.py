"""The guard's rules hold by induction, real traffic is possible, and a wrong guard is noticed."""

import pytest

from rasura.board import load_board
from rasura.emulator.verilate import guard_parameters
from rasura.lab.synthesis import guard
from tests.rtl.proofs import Proof
from tests.rtl.simulation import simulate

GUARD, RANGE = "rasura_guard.sv", "rasura_guard_range.sv"
PASSES, REPORTS = "only_legal_accesses_pass", "violation_means_breach"
STATE = "state_follows_execution"
LATE, RESET = "late_access_has_no_privilege", "reset_allows_nothing"
SOC = guard_parameters(load_board("soc"))
PROOF = Proof(guard(**SOC), cover_depth=12)
#: Its stack starts in the middle of a page, where a legal burst can run into it.
AXI = Proof(
    guard("rasura_guard_axi", **SOC | {"StackBase": 0x2000_0400, "StackBytes": 0x400}),
    cover_depth=4,
)

BUGS = {
    "dma-during-rom": (GUARD, "dma_i[p] && state_q != Outside", "1'b0", PASSES),
    "rom-writable": (GUARD, "write && to_rom)", "write && to_rom && !in_rom_o)", PASSES),
    "identity-never-locks": (GUARD, "(identity_locked_i || !privileged)", "!privileged", PASSES),
    "identity-open": (GUARD, "(identity_locked_i || !privileged)", "identity_locked_i", PASSES),
    "puf-writable": (GUARD, "write && to_puf", "1'b0", PASSES),
    "stack-public": (GUARD, "to_trusted || to_stack || to_puf", "to_trusted || to_puf", PASSES),
    "rom-fetches-outside": (GUARD, "fetch && in_rom_o && !to_rom", "1'b0", PASSES),
    "access-after-violation": (GUARD, " && !violation_o;", ";", PASSES),
    "last-page-open": (RANGE, "middle <= (Last", "middle < (Last", PASSES),
    "slot-writable": (GUARD, "write && to_slot && !privileged", "1'b0", PASSES),
    "dma-writes-the-slot": (GUARD, "to_slot && !priv", "to_slot && !dma_i[p] && !priv", PASSES),
    "rom-cannot-install": (GUARD, "to_slot && !privileged", "to_slot", PASSES),
    "anything-executes": (GUARD, "flow_cause = NoExecute;", "flow_cause = None;", REPORTS),
    "rom-returns-to-ram": (GUARD, "&& !pc_in_code)", "&& state_q == Outside)", REPORTS),
    "open-in-reset": (GUARD, "rst_ni && access_i[p]", "access_i[p]", RESET),
    "privilege-at-entry": (GUARD, " && quiet_q == QuietBits'(LateCycles)", "", LATE),
    "privilege-a-cycle-early": (GUARD, "Bits'(LateCycles)", "Bits'(LateCycles - 1)", LATE),
    "buffer-is-ignored": (GUARD, "(!drained_i || (access_i", "((access_i", LATE),
    "late-stores-count-as-quiet": (GUARD, "(access_i & ~fetch_i) != 0", "1'b0", LATE),
    "fetches-count-as-quiet": (GUARD, " && access_i >> FetchPorts == 0", "", LATE),
    "enter-anywhere": (GUARD, "if (pc_i == RomEntry)", "if (pc_in_rom)", REPORTS),
    "leave-anywhere": (GUARD, "else if (!pc_in_rom) flow_cause = BadExit;", "", REPORTS),
    "return-into-rom": (
        GUARD,
        "if (pc_in_rom) flow_cause = BadExit",
        "if (0) flow_cause = 0",
        REPORTS,
    ),
    "interrupt-at-entry": (GUARD, "(in_rom_o || state_d == Inside)", "in_rom_o", REPORTS),
    "violation-forgotten": (GUARD, "end else if (!violation_o) begin", "end else begin", REPORTS),
    "prefetch-enters": (
        GUARD,
        "    state_d = state_q;",
        "    state_d = fetch_i && access_i && address_i == RomEntry ? Inside : state_q;",
        STATE,
    ),
}


@pytest.mark.parametrize("board", ["soc", "virt-m4", "virt-m0"])
def test_the_rules_hold_by_induction_on_each_memory_map(board, tmp_path):
    assert Proof(guard(**guard_parameters(load_board(board)))).failures(tmp_path) == []


def test_the_rules_hold_with_several_ports_and_code_in_ram(tmp_path):
    design = guard(**SOC | {"CodeBase": 0x8000_0000, "CodeBytes": 0x4000}, Ports=3, FetchPorts=1)
    assert Proof(design).failures(tmp_path) == []


def test_the_proof_leaves_room_for_real_traffic(tmp_path):
    assert PROOF.unreached(tmp_path) == []


@pytest.mark.parametrize("bug", BUGS)
@pytest.mark.sweep
def test_a_planted_bug_gives_a_counterexample_from_reset(bug, tmp_path):
    file, right, wrong, rule = BUGS[bug]
    broken = PROOF.with_bug(tmp_path, file, right, wrong).counterexamples(tmp_path)
    assert any(rule in failure for failure in broken), broken


def test_the_axi_adapter_checks_every_beat_of_any_burst(tmp_path):
    assert AXI.failures(tmp_path) == []


@pytest.mark.parametrize(
    ("right", "wrong", "rule"),
    [
        ("&allow[1:0]", "allow[0]", "every_read_beat"),
        ("&allow[3:2]", "allow[3]", "every_written_beat"),
        ("span >= 1024 || ", "", "every_read_beat"),
        ("offset >= 4096 || ", "", "every_written_beat"),
        ("rst_ni && !violation_o && ", "", "nothing_passes"),
    ],
)
@pytest.mark.sweep
def test_a_planted_bug_in_the_axi_adapter_gives_a_counterexample(right, wrong, rule, tmp_path):
    broken = AXI.with_bug(tmp_path, "rasura_guard_axi.sv", right, wrong)
    assert broken.counterexamples(tmp_path, f"{rule}*")


def test_the_axi_adapter_passes_real_traffic_and_waits_for_dma(tmp_path):
    simulate(guard("rasura_guard_axi", **SOC), "tests.rtl.benches.guarded_axi", tmp_path)
