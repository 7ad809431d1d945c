import re
import shutil

import pytest

from rasura.board import Role, load_board
from rasura.image import read_image
from tests.adoption.page import follow
from tests.support.serve import served
from tests.support.site import CHECKOUT

#: The file, the right text, the wrong text, and the first check that must notice.
BUGS = {
    "seven bits out": ("port.c", "UART_TXD = byte", "UART_TXD = byte & 0x7f", "send"),
    "signed bytes in": ("port.c", "(uint8_t)UART_RXD", "(int8_t)UART_RXD", "receive"),
    "a fast timer": ("family.h", "UINT32_C(1000)", "UINT32_C(500)", "time-outs"),
    "a slow timer": ("family.h", "UINT32_C(1000)", "UINT32_C(2000)", "time-outs"),
    "the wrong page": ("port.c", "(uintptr_t)page", "(uintptr_t)page & ~2047U", "flash trusted"),
    "a lost last word": ("family.h", "data < end", "data + 4 < end", "flash trusted"),
    "an aligned load": (
        "family.h",
        "= word_at(data)",
        "= *(uint32_t *)data",
        "flash trusted",
    ),
    "a long read": ("family.h", "flash, length)", "flash, (length + 3) & ~3U)", "flash trusted"),
    "a stuck bit": ("port.c", "(uint8_t)RNG_VALUE", "(uint8_t)(RNG_VALUE | 4)", "random"),
    "a short fill": ("port.c", "i < length", "i < (length & ~3U)", "random"),
    "a short block": ("engines.c", "block, 16)", "block, 15)", "hash sha256-engine"),
    "half a key": ("engines.c", "key, 8)", "key, 4)", "hash aes-engine"),
}


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder, log = follow("On a new board", tmp_path_factory.mktemp("board"))
    assert "my-board passes its self-test" in log
    # The ECB unit works by DMA, and so is the application's alone.
    assert re.findall(r"(\S+) +skipped", log) == ["aes-128-engine"]
    return folder


def test_the_files_to_flash_hold_the_rom(work):
    rom = load_board(work / "my-board").region(Role.ROM)
    for name in ("rom", "selftest"):
        files = (work / "out" / f"{name}.{kind}" for kind in ("elf", "hex", "bin"))
        assert len({read_image(file, rom).slot_sha256 for file in files}) == 1


def test_the_new_rom_enrols_and_attests_its_sample(work, site, cli):
    board = work / "my-board"
    site.rack.create("new", load_board(board), work / "out" / "rom.hex")
    for command in (
        ("enroll", "new", "--port", "emu:new", "--board", board),
        ("release", "add", "1.0", work / "out" / "sample.elf", "--board", board),
        ("install", "new", "--release", "1.0"),
        ("attest", "new"),
    ):
        assert (done := cli(*command)).status == 0, done.stderr


@pytest.mark.parametrize("bug", BUGS)
def test_the_selftest_finds_a_planted_bug(bug, work, cli, tmp_path):
    name, right, wrong, check = BUGS[bug]
    board = shutil.copytree(work / "my-board", tmp_path / "my-board")
    text = (board / "nrf" / name).read_text()
    assert text.count(right) == 1
    (board / "nrf" / name).write_text(text.replace(right, wrong))
    done = cli("board", "selftest", board, "--json")
    failed = [each["name"] for each in done.json["checks"] if each["result"] == "failed"]
    assert (done.status, failed[:1]) == (1, [check])


def test_a_flashed_selftest_runs_on_a_serial_port_and_only_for_its_own_board(work, site, cli):
    board = work / "my-board"
    site.rack.create("bench", load_board(board), work / "out" / "selftest.hex")
    with served(site, "bench") as port:
        checks = cli("board", "selftest", board, "--port", port, "--json").json["checks"]
    # By the wall clock, a busy machine can make the emulator's time-outs late.
    assert {check["name"] for check in checks if check["result"] != "passed"} <= {
        "time-outs",
        "aes-128-engine",
    }
    done = cli("board", "selftest", "virt-m4", "--port", "emu:bench")
    assert (done.status, "not built for virt-m4" in done.stderr) == (2, True)


def test_a_chip_that_no_emulator_runs_builds_and_is_sent_to_a_port(work, cli, tmp_path):
    shutil.copytree(work / "my-board" / "nrf", tmp_path / "mine")
    text = (work / "my-board" / "board.toml").read_text()
    text = re.sub(r"(?m)^(emulator|puf|\w+_engine_cycles|cycle_\w+|\w+_microwatts) .*\n", "", text)
    (tmp_path / "board.toml").write_text(
        text.replace('"nrf"', '"mine"').replace('"guard"', '"none"')
    )
    assert cli("board", "build", tmp_path, "--out", tmp_path / "out", "--selftest").status == 0
    done = cli("board", "selftest", tmp_path)
    assert (done.status, "--port" in done.stderr) == (2, True)


def test_a_device_with_the_rom_is_left_alone(work, site, cli):
    board = work / "my-board"
    site.rack.create("real", load_board(board), work / "out" / "rom.hex")
    first, *others = cli("board", "selftest", board, "--port", "emu:real", "--json").json["checks"]
    assert "runs the self-test image" in first["detail"]
    assert {check["result"] for check in others} == {"skipped"}


def test_an_application_is_named_for_its_folder(work, cli):
    sensor = CHECKOUT / "examples" / "sensor"
    assert (
        cli("board", "build", work / "my-board", "--app", sensor, "--out", work / "out").status == 0
    )
    assert read_image(work / "out" / "sensor.elf", load_board(work / "my-board").slot).size


@pytest.mark.parametrize(("name", "status"), [("absent.c", 3), ("notes.txt", 3), ("rom.c", 2)])
def test_an_unusable_application_is_refused_before_any_build(name, status, cli, tmp_path):
    for file in ("notes.txt", "rom.c"):
        (tmp_path / file).touch()
    done = cli("board", "build", "virt-m0", "--app", tmp_path / name, "--out", tmp_path / "out")
    assert (done.status, name in done.stderr) == (status, True)
    assert not (tmp_path / "out").exists()
