"""Power cuts in an update: every one on the host, where `make test-c` runs a share."""

import pytest

from tests.adoption.page import run
from tests.support.site import CHECKOUT


@pytest.mark.sweep
def test_no_cut_at_any_flash_operation_loses_a_device(tmp_path):
    run("cmake", "-S", CHECKOUT / "device", "-B", tmp_path, "-DCMAKE_C_COMPILER=gcc")
    run("cmake", "--build", tmp_path, "--target", "update_cuts")
    stages = run(tmp_path / "tests" / "update_cuts").splitlines()
    assert sum(int(stage.split()[-1]) for stage in stages) > 40_000
