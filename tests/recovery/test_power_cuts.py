"""A sample of the cuts that `make bench` makes in full."""

import random

import pytest

from bench.power_cuts import SCENARIOS, cut_and_repair, stage


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_same_command_repairs_a_cut(scenario, tmp_path):
    count = stage(scenario, tmp_path)
    # The page erases, the journal and the lock come first and last; the bulk lies between.
    edges, inner = [0, count // 2, count - 1], 1
    if scenario in ("enroll", "restore"):
        assert count > 600
        edges, inner = [0, 1, 3, 20, count - 70, count - 30, count - 12, count - 2, count - 1], 3
    for operation in edges + random.Random(scenario).sample(range(count), inner):
        cut_and_repair(scenario, tmp_path, operation)
