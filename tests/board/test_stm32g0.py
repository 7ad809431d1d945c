"""The STM32G0's registers against ST's SVD, and `board flash` on a mock of its option bytes."""

import re
from unittest.mock import Mock

import pytest

from rasura.board import load_board
from rasura.errors import InputError, StateError
from rasura.lab.crates import STM32G0
from rasura.paths import FIRMWARE
from rasura.toolchain import flashing
from rasura.toolchain.compiler import zig
from rasura.toolchain.firmware import write_board_files
from tests.support.site import CHECKOUT

BOARD = load_board("stm32g0")
DRIVERS = FIRMWARE / "drivers" / "stm32g0"
OPTR, WRP_A, WRP_B, SECR = 0x1FFF7800, 0x1FFF7818, 0x1FFF7820, 0x1FFF7870
KEYR, OPTKEYR, SR, CR = 0x40022008, 0x4002200C, 0x40022010, 0x40022014
STORED_AT = {0x40022020: OPTR, 0x4002202C: WRP_A, 0x40022030: WRP_B, 0x40022080: SECR}
PCROP = {0x1FFF7808: 0xFF, 0x1FFF7810: 0, 0x1FFF7828: 0xFF, 0x1FFF7830: 0}
STORED_AT |= zip((0x40022024, 0x40022028, 0x40022034, 0x40022038), PCROP, strict=True)
LOCK, OPTLOCK, OPTSTRT = 1 << 31, 1 << 30, 1 << 17


def described(name):
    """Return a register's address, and its fields' places, from the crate that the SVD became."""
    unit, register = name.lower().split("_", 1)
    top = STM32G0.unpacked() / "src" / "stm32g071"
    units = (top / "mod.rs").read_text()
    kind, base = re.search(rf"(?s)impl {unit.upper()} .*?const (\w+)::\w+ = (\w+)", units).groups()
    path = [register]
    if unit == "dma" and register.endswith("1"):  # the crate has made each channel a cluster
        path, register = ["ch1", register[1:-1]], f"ch/{register[1:-1]}"
    block = (top / f"{kind}.rs").read_text()
    offsets = [re.search(rf'"(0x\w+)[^\n]*\n\s*pub {part}:', block)[1] for part in path]
    return sum(int(part, 16) for part in (base, *offsets)), top / kind / f"{register}.rs"


@pytest.mark.parametrize(
    "source",
    [
        DRIVERS / "registers.h",
        FIRMWARE / "probe/stm32g0.c",
        CHECKOUT / "examples/freertos/stm32g0.c",
    ],
    ids=lambda source: source.parent.name,
)
def test_every_register_and_field_is_where_st_says(source):
    text = source.read_text()
    registers = dict(re.findall(r"#define (?!NVIC|SCB)(\w+) REGISTER\((\w+)\)", text))
    assert len(registers) > 5
    for name, address in registers.items():
        assert described(name)[0] == int(address, 16), name
    fields = re.findall(r"#define (\w+?_\w+?)_(\w+) FIELD\((\d+), (\d+)\)", text)
    assert fields
    for register, field, bit, width in fields:
        bits = f"Bit {bit}" if width == "1" else f"Bits {bit}:{int(bit) + int(width) - 1}"
        accessor = rf'"{bits}\b[^\n]*\n[^\n]*\n\s*pub fn {field.lower()}\('
        assert re.search(accessor, described(register)[1].read_text()), (register, field)


class Options:
    """Its registers read as they were loaded. A start stores what was last written to them."""

    def __init__(self):
        self.stored = {OPTR: 0xFFFFFEAA, WRP_A: 0x3F, WRP_B: 0x3F, SECR: 0, **PCROP}
        self.loaded = {register: self.stored[at] for register, at in STORED_AT.items()}
        self.wanted, self.control, self.keys = dict(self.loaded), LOCK | OPTLOCK, []
        self.starts, self.stuck = [], None
        self.reset = self.reset_and_halt = Mock()

    def read32(self, address):
        return {SR: 0, CR: self.control, **self.loaded, **self.stored}[address]

    def write32(self, address, value):
        self.keys.append((address, value))
        if self.keys[-2:] == [(KEYR, 0x45670123), (KEYR, 0xCDEF89AB)]:
            self.control &= ~LOCK
        elif self.keys[-2:] == [(OPTKEYR, 0x08192A3B), (OPTKEYR, 0x4C5D6E7F)]:
            self.control &= ~OPTLOCK if self.control == OPTLOCK else -1
        elif address in self.wanted and not self.control:
            self.wanted[address] = value
        elif (address, value, self.control) == (CR, OPTSTRT, 0):
            now = {at: self.wanted[each] for each, at in STORED_AT.items() if at != self.stuck}
            self.stored |= now
            self.starts.append(dict(self.stored))
        elif (address, value) == (CR, LOCK):
            self.control = LOCK | OPTLOCK


@pytest.fixture
def chip(monkeypatch):
    """pyOCD needs a pack for this chip, so only the option bytes are tried here."""
    chip, session = Options(), Mock()
    session.__enter__, session.__exit__ = lambda _: Mock(target=chip), lambda *_: None
    monkeypatch.setattr(flashing, "_connect", lambda *_, **__: session)
    for name in ("_erase", "_program"):
        monkeypatch.setattr(flashing, name, Mock())
    monkeypatch.setattr(flashing, "_is_enrolled", lambda *_: False)
    return chip


def test_a_plain_flash_sets_only_the_securable_area(chip, cli):
    done = cli("board", "flash", "stm32g0")
    assert (done.status, "off and on" in done.stdout) == (0, True)
    pages = (BOARD.slot.address - 0x0800_0000) // 2048
    assert chip.starts == [{OPTR: 0xFFFFFEAA, WRP_A: 0x3F, WRP_B: 0x3F, SECR: pages, **PCROP}]
    assert chip.control == LOCK | OPTLOCK


def test_level_2_is_named_as_final_and_comes_last(chip, cli):
    refused = cli("board", "flash", "stm32g0", "--lock")
    assert (refused.status, "for ever" in " ".join(refused.stderr.split())) == (2, True)
    assert not chip.starts
    assert cli("board", "flash", "stm32g0", "--lock", "--yes").status == 0
    *_, before, last = chip.starts
    assert (before[OPTR], last) == (0xFFFFFEAA, before | {OPTR: 0xFFFFFECC})
    pages = (BOARD.slot.address - 0x0800_0000) // 2048
    assert (last[SECR], last[WRP_A]) == (0x10000 | pages, (pages - 6) << 16)


@pytest.mark.parametrize("stuck", [WRP_A, SECR])
def test_options_that_read_back_wrong_are_not_frozen(chip, cli, stuck):
    chip.stuck = stuck
    done = cli("board", "flash", "stm32g0", "--lock", "--yes")
    assert (done.status, chip.stored[OPTR]) == (5, 0xFFFFFEAA)


@pytest.mark.parametrize("word", PCROP)
def test_an_execute_only_area_is_not_frozen_in(chip, cli, word):
    chip.stored[word], chip.stuck = 0x70, word
    done = cli("board", "flash", "stm32g0", "--lock", "--yes")
    assert (done.status, chip.stored[OPTR], "execute-only" in done.stderr) == (5, 0xFFFFFEAA, True)


def test_a_rom_that_reads_back_wrong_changes_no_option(chip, cli):
    flashing._program.side_effect = StateError("not-programmed", "wrong")
    assert cli("board", "flash", "stm32g0", "--lock", "--yes").status == 5
    assert not chip.starts


@pytest.mark.parametrize("word", ["sec_size", "wrp_a"])
def test_option_bytes_that_do_not_fit_the_memory_map_build_no_rom(word, tmp_path):
    text = re.sub(rf"(?s)(\.{word}\].*?value = )\w+", r"\g<1>1", BOARD.text, count=1)
    (tmp_path / "board.toml").write_text(text)
    write_board_files(load_board(tmp_path), tmp_path)
    folders = (tmp_path, FIRMWARE / "include", CHECKOUT / "device" / "include")
    with pytest.raises(InputError, match=word):
        zig("cc", "-E", *(f"-I{folder}" for folder in folders), DRIVERS / "lock.c")
