import pytest

from rasura.board import load_board
from tests.support.mqtt import Mosquitto


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as server:
        yield server


@pytest.fixture(scope="session")
def board():
    """The smallest board whose sample has the link."""
    return load_board("virt-m0")
