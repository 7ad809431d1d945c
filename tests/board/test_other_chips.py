"""Chips that Rasura does not ship can be described, planned for, and compiled for."""

from pathlib import Path

import pytest

from rasura.board import CPUS, Role, load_board, parse_board
from rasura.errors import InputError
from rasura.protocol.erasure import Request, plan_erasure
from rasura.toolchain.compiler import C_FLAGS, zig
from rasura.toolchain.firmware import write_board_files

BOARDS = Path(__file__).parents[1] / "boards"
F4, U5 = load_board(BOARDS / "stm32f407"), load_board(BOARDS / "stm32u575")

PORT = """
#include "board.h"
#include "rasura/port.h"
static const rasura_sectors sectors[] = BOARD_SECTORS;
const rasura_port port = {
    .page_bytes = BOARD_PAGE_BYTES, .write_bytes = BOARD_WRITE_BYTES, .sectors = sectors};
const rasura_region banks[] = {BOARD_RAM_BANKS}, filled[] = {BOARD_FILLED_REGIONS};
const uint32_t interrupts[16] = BOARD_APPLICATION_INTERRUPTS;
"""
SUMS = """
void add(int *restrict sums, const int *terms, float *scale)
{
    for (int i = 0; i < 99; i++) sums[i] += terms[i];
    *scale *= 3;
}
"""


def compiled(source, cpu, folder):
    (folder / "in.c").write_text(source)
    flags = [*C_FLAGS, *cpu.compiler_flags, "-Wno-unused-command-line-argument", "-Werror", "-O2"]
    zig("cc", *flags, "-S", folder / "in.c", "-o", folder / "out.s")
    return (folder / "out.s").read_text()


def test_an_stm32f4_has_the_sectors_that_pyocd_knows():
    from pyocd.target.builtin.target_STM32F412xx import STM32F412xG  # the same 1 MiB

    theirs = [
        (address, region.sector_size)
        for region in STM32F412xG.MEMORY_MAP.iter_matching_regions(is_flash=True)
        for address in range(region.start, region.end, region.sector_size)
    ]
    flash = F4.having(Role.ROM, Role.IDENTITY, Role.TRUSTED, Role.SLOT, Role.DATA)
    ours = [(each.address, each.length) for part in flash for each in F4.flash.sectors_in(part)]
    assert ours == theirs


def test_an_stm32f4_counts_both_banks_of_ram_and_its_small_memories():
    assert [bank.name for bank in F4.ram_banks] == ["ram", "ccm"]
    fixed = F4.region(Role.ROM).length + F4.region(Role.IDENTITY).length
    assert F4.writable_bytes == (1024 + 128 + 64 + 4) * 1024 - fixed + 528 + 16 + 80


def test_an_stm32u5_writes_quad_words_and_lists_what_its_application_gets():
    assert (U5.flash.write_bytes, U5.has_secure_world, len(U5.ram_banks)) == (16, True, 2)
    assert U5.flash.write_seconds(32) == 2 * U5.flash.write_word_us / 1e6
    assert (U5.application.interrupts, U5.application.pins) == ((45, 62), None)


@pytest.mark.parametrize("board", [F4, U5], ids=lambda board: board.name)
def test_a_port_takes_its_shape_from_the_header(board, tmp_path):
    write_board_files(board, tmp_path)
    assembly = compiled(PORT, board.cpu, tmp_path)
    assert all(f".long\t{run.each}" in assembly for run in board.flash.sectors)
    assert f".long\t{board.ram_banks[1].address}" in assembly


@pytest.mark.sweep
@pytest.mark.parametrize("board", [F4, U5], ids=lambda board: board.name)
def test_the_rom_links_with_no_more_hooks_than_the_guide_asks_for(board, tmp_path, cli):
    (tmp_path / "board.toml").write_text(board.text)
    (tmp_path / board.drivers).mkdir()
    (tmp_path / board.drivers / "port.c").write_text(
        f'#include "drivers.h"\n{PORT.replace("port =", "board_port =")}'
        + "".join(f"void board_{hook}(void) {{}}\n" for hook in ("start", "stop", "partition"))
    )
    done = cli("board", "build", tmp_path, "--out", tmp_path / "out", "--selftest")
    assert done.status == 0, done.stderr


def test_more_banks_than_the_sau_can_divide_are_refused_with_advice(tmp_path):
    third = 'sram5 = { address = 0x2100_0000, length = 0x1000, role = "ram" }'
    with pytest.raises(InputError, match="adjoin"):
        parse_board(U5.text + third, tmp_path / "board.toml")


def test_an_erasure_can_cover_64_mib(tiny):
    room = (64 << 20) - tiny.writable_bytes
    board = parse_board(tiny.text + f'sdram = {{address=0x6000_0000, length={room}, role="ram"}}')
    plan = plan_erasure(board, Request())
    assert sum(part.length for part in plan.regions if board.writable(part)) > 63 << 20


@pytest.mark.parametrize("cpu", [name for name in CPUS if name.startswith("cortex")])
def test_no_cortex_m_gets_code_that_needs_its_fpu_or_its_vectors(cpu, tmp_path):
    assembly = compiled(SUMS, CPUS[cpu], tmp_path)
    assert "\tstr" in assembly
    assert "\tv" not in assembly
