import pytest

from rasura.verifier import Verifier
from tests.support.site import Site
from tests.support.updates import BOARD, add_sample


@pytest.fixture(scope="session")
def with_device(tmp_path_factory):
    home = tmp_path_factory.mktemp("updates") / "home"
    Verifier.init(home).close()
    with Site(home) as site:
        assert site.running("dev", BOARD).verdict == "affirming"
        add_sample(site, "2.0")
    return home


@pytest.fixture
def new_home(with_device):
    """Here every `site` has the device `dev`, which runs release 1.0, and a release 2.0."""
    return with_device
