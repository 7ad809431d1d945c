import shlex
import shutil
from pathlib import Path

import pytest

from rasura.board import load_board
from rasura.lab.crates import FREERTOS
from tests.docs.test_tutorial import run_shell, steps_of
from tests.support.renode import renode  # noqa: F401
from tests.support.site import CHECKOUT


@pytest.fixture(scope="session")
def guide():
    """The steps of docs/freertos.md, after one that sets what the page takes for given."""
    kernel = FREERTOS.unpacked() / "FreeRTOS-Kernel"
    given = f"RASURA={shlex.quote(str(CHECKOUT))} FREERTOS={shlex.quote(str(kernel))}\n"
    given += "export CFLAGS='-Wall -Wextra -Werror'\n"
    return [(given, []), *steps_of((CHECKOUT / "docs" / "freertos.md").read_text())]


@pytest.fixture
def thermostat(guide, tmp_path, tmp_path_factory):
    """Builds the example for a board or its name, as the guide does.

    Boards with the same CPU share a build folder, so that the library is compiled once for them.
    """

    def build(board):
        board = load_board(board) if isinstance(board, str) else board
        (folder := tmp_path / "example" / board.name).mkdir(parents=True)
        (folder / "board.toml").write_text(board.text)
        built = tmp_path_factory.getbasetemp() / f"thermostat-{board.cpu.name}"
        (given, _), (commands, _), *_ = guide
        commands = commands.replace("=nrf52840", '="$BOARD"').replace(" thermostat", ' "$BUILT"')
        given += f"BOARD={shlex.quote(str(folder))} BUILT={shlex.quote(str(built))}\n"
        status, log = run_shell(given + commands, folder)
        assert status == 0, log
        return Path(shutil.copy(built / "thermostat.elf", folder))

    return build
