import shutil
from pathlib import Path

import pytest

from rasura.board import load_board
from tests.docs.test_tutorial import follow, page, steps_of, with_freertos
from tests.support.renode import renode  # noqa: F401


@pytest.fixture
def thermostat(tmp_path, tmp_path_factory):
    """Builds the example for a board or its name, as the guide does.

    Boards with the same CPU share a build folder, so that the library is compiled once for them.
    """

    def build(board):
        board = load_board(board) if isinstance(board, str) else board
        (folder := tmp_path / "example" / board.name).mkdir(parents=True)
        (folder / "board.toml").write_text(board.text)
        built = tmp_path_factory.getbasetemp() / f"thermostat-{board.cpu.name}"
        (commands, _), *_ = steps_of(page("firmware", "A FreeRTOS example"))
        commands = commands.replace("=nrf52840", '="$BOARD"').replace(" thermostat", ' "$BUILT"')
        follow([(commands, [])], folder, BOARD=str(folder), BUILT=str(built), **with_freertos())
        return Path(shutil.copy(built / "thermostat.elf", folder))

    return build
