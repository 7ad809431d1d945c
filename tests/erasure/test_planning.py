import re
from dataclasses import replace
from types import SimpleNamespace

import pytest

from rasura.board import load_board
from rasura.errors import UsageError
from rasura.native import load
from rasura.protocol import bounds
from rasura.protocol.erasure import Goal, Hash, Protocol, Request, Timing, assess, plan_erasure, vet
from rasura.protocol.erasure.catalogue import SWEEP_CODE
from rasura.protocol.erasure.plan import HASH_STACK_BYTES

PAPER = Goal(8192, max_unproven=819)
#: The paper's CC2652 behind Bluetooth Low Energy.
BLUETOOTH = Timing(round_trip=0.093, fastest_hash=1.7e-3 / 32)


def test_codes_are_those_of_the_c_headers():
    library = load()[1]
    for member in *Protocol, *Hash:
        name = f"RASURA_{type(member).__name__.upper()}_{member.name}"
        assert getattr(library, name) == member.code
    assert library.RASURA_PROTOCOL_POSE_SWEEP == SWEEP_CODE
    assert library.RASURA_HASH_STACK_BYTES == HASH_STACK_BYTES


@pytest.mark.parametrize(
    ("protocol", "hashes"),
    [
        (Protocol.KL, (2, 8)),
        (Protocol.DFKP, (2080, 32896)),
        (Protocol.KK, (3584, 23040)),
        (Protocol.POSE_RANDOM, (0, 0)),
        (Protocol.POSE_GRAPH, (5758, 38398)),
        (Protocol.POSE_LIGHT, (2048, 8192)),
    ],
)
def test_hash_counts_at_2_and_8_kib(protocol, hashes):
    assert tuple(assess(protocol, Goal(size)).labels.total for size in (2048, 8192)) == hashes


@pytest.mark.parametrize(("size", "graph", "dfkp"), [(2048, 78.5, 27.8), (8192, 8.7, 7.3)])
def test_pose_graph_has_as_many_labels_as_its_authors_times_imply(size, graph, dfkp):
    """Tables 5 and 6, with SHA-256, which takes two blocks for a label of either graph."""
    ours = [assess(each, Goal(size)).labels.total for each in (Protocol.POSE_GRAPH, Protocol.DFKP)]
    assert ours[0] / ours[1] == pytest.approx(graph / dfkp, rel=0.03)


def test_a_rom_of_version_1_is_held_to_the_depth_of_its_own_graph():
    board = load_board("virt-m4")
    plan = plan_erasure(board, Request(Protocol.POSE_GRAPH))
    old, new = (SimpleNamespace(protocols=mask, hashes=2) for mask in (0b1111_1110, 0b1011_1111))
    at_115200_baud = 6.9e-3
    fitted = vet(plan, board, new, at_115200_baud, 0)
    assert (fitted.code, fitted.assessment.round_trip_limit) == (8, pytest.approx(16e-3))
    with pytest.raises(UsageError, match=r"below 2\.09 ms \(134 of"):
        vet(plan, board, old, at_115200_baud, 0)
    fitted = vet(plan, board, old, 2e-3, 0)
    assert (fitted.code, fitted.assessment.block.depth) == (SWEEP_CODE, 134)


def test_the_papers_rounds_are_reached():
    found = assess(Protocol.POSE_RANDOM, PAPER)
    assert (found.rounds, found.bytes_sent, found.sound) == (71, 8192 + 4 * 71 + 32, True)
    assert assess(Protocol.POSE_LIGHT, PAPER).rounds == 133
    assert bounds.rounds_needed(bounds.miss_chance(8192, 819.2, 256), 1e-3) == 174


def test_only_the_default_protocol_has_spare_rounds_and_only_by_default(tiny):
    assert plan_erasure(tiny).rounds == 512
    assert plan_erasure(tiny, Request(late_rounds=0)).rounds < 80
    assert plan_erasure(tiny, Request(Protocol.POSE_LIGHT)).rounds < 512


def test_what_is_sound_on_the_papers_bluetooth_link():
    def sound(goal):
        return {protocol.value for protocol in Protocol if assess(protocol, goal, BLUETOOTH).sound}

    assert sound(PAPER) == {"pt", "kl", "dfkp", "pose-random"}
    assert sound(replace(PAPER, accomplice=True)) == {"pose-random"}
    assert sound(replace(PAPER, flash_bytes=4096)) == {"pt", "kl", "pose-random"}


def test_the_timing_rule_is_strict():
    limit = assess(Protocol.POSE_LIGHT, PAPER, BLUETOOTH).round_trip_limit
    assert limit == pytest.approx(1.7e-3)
    for bound, sound in (limit, False), (0.999 * limit, True):
        timing = replace(BLUETOOTH, round_trip=bound)
        assert assess(Protocol.POSE_LIGHT, PAPER, timing).sound is sound


@pytest.mark.parametrize("protocol", Protocol)
def test_left_over_bytes_are_unproven_and_too_few_are_unsound(protocol):
    whole, ragged = (assess(protocol, Goal(size)) for size in (4096, 4096 + 31))
    assert ragged.unproven_bytes == whole.unproven_bytes + 31
    assert not assess(protocol, Goal(63)).sound


def test_a_graph_past_its_node_ids_is_unsound():
    assert "at most 2097152 bytes" in assess(Protocol.DFKP, Goal(2**21 + 32)).objections[0]


@pytest.mark.parametrize("protocol", Protocol)
def test_a_refusal_names_the_least_limit_that_is_accepted(tiny, protocol):
    with pytest.raises(UsageError) as refusal:
        plan_erasure(tiny, Request(protocol, max_unproven=0))
    least = int(re.search(r"--max-unproven (\d+)", refusal.value.message)[1])
    assert plan_erasure(tiny, Request(protocol, max_unproven=least)).assessment.sound
    with pytest.raises(UsageError):
        plan_erasure(tiny, Request(protocol, max_unproven=least - 1))


@pytest.mark.parametrize("late", [-1, 10**9])
def test_an_absurd_number_of_late_rounds_is_refused(tiny, late):
    with pytest.raises(UsageError, match="may be late"):
        plan_erasure(tiny, Request(late_rounds=late))
