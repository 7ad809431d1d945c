"""The engine as a core of a LiteX SoC, between its VexRiscv and its SRAM."""

import re
from pathlib import Path

import pytest
from litex.build.generic_platform import Pins
from litex.build.io import CRG
from litex.build.sim import SimPlatform
from litex.soc.integration.soc import SoCRegion
from litex.soc.integration.soc_core import SoCCore
from litex.soc.interconnect import wishbone
from litex.soc.interconnect.axi import AXI2Wishbone
from migen import Display, Finish, If, Signal

from rasura import tools
from rasura.litex import MemoryEngine
from tests.rtl.programs import assemble

WINDOW, CONSOLE, WORDS, FIRST = 0x4000_0000, 0x9000_0000, 64, 0x5EC2_0000
#: Fills four caches' worth, and reports its sum. Then it reads a line that the memory has changed.
PROGRAM = f"""
    li s0, {WINDOW}
    li s1, {CONSOLE}
    addi s2, s0, 4 * {WORDS}
    li a0, {FIRST}
    mv t0, s0
1:  sw a0, 0(t0)
    addi a0, a0, 1
    addi t0, t0, 4
    bne t0, s2, 1b
    li a0, 0
2:  addi t0, t0, -4
    lw t1, 0(t0)
    add a0, a0, t1
    bne t0, s0, 2b
    sw a0, 0(s1)
    lw a0, -4(s2)
    sw a0, 0(s1)
3:  j 3b
"""
CLOCK = """
#include "Vsim.h"
int main()
{
    Vsim soc;
    for (int edge = 0; edge < 100000 && !Verilated::gotFinish(); edge++) {
        soc.sys_clk = edge & 1;
        soc.eval();
    }
}
"""


def soc_with_the_engine(program):
    platform = SimPlatform("SIM", [("sys_clk", 0, Pins(1))])
    soc = SoCCore(
        platform,
        1_000_000,
        cpu_type="vexriscv",
        cpu_variant="minimal",
        integrated_rom_size=0x1000,
        integrated_rom_init=program,
        with_uart=False,
    )
    soc.crg = CRG(platform.request("sys_clk"))
    soc.engine = engine = MemoryEngine(platform, WINDOW, 4096, 8192, CacheBytes=64, CacheWays=1)
    soc.bus.add_slave("protected", engine.bus, SoCRegion(WINDOW, 4096))
    soc.comb += [engine.key.valid.eq(1), engine.key.data.eq(0x5EED)]

    wires, console = wishbone.Interface(), wishbone.Interface()
    soc.bridge = AXI2Wishbone(engine.memory, wires)
    soc.external = external = wishbone.SRAM(8192)
    soc.bus.add_slave("console", console, SoCRegion(CONSOLE, 4, cached=False))
    forging = Signal()
    soc.comb += [
        wires.connect(external.bus, omit={"dat_r"}),
        wires.dat_r.eq(external.bus.dat_r ^ forging),
        console.ack.eq(console.cyc & console.stb),
    ]
    soc.sync += [
        If(wires.ack & wires.we, Display("stored %x", wires.dat_w)),
        If(console.ack, Display("said %x", console.dat_w), forging.eq(1)),
        If(engine.alarm, Display("alarm %x", engine.cause.status), Finish()),
    ]
    return soc


@pytest.mark.sweep
def test_a_litex_soc_keeps_only_ciphertext_and_hears_of_tampering_first(tmp_path):
    soc = soc_with_the_engine(assemble(PROGRAM, tmp_path))
    soc.finalize()
    verilog = soc.platform.get_verilog(soc, name="sim", regular_comb=False)
    for name, text in {
        "sim.v": verilog.main_source,
        "clock.cpp": CLOCK,
        **verilog.data_files,
    }.items():
        (tmp_path / name).write_text(text)
    sources = [Path(source[0]) for source in soc.platform.sources]
    options = "--cc", "--exe", "--build", "-Wno-fatal", "--top-module", "sim"
    quickly = "-MAKEFLAGS", "OPT_FAST=-O0 OPT_GLOBAL=-O0"
    tools.run("verilator", *options, *quickly, "clock.cpp", "sim.v", *sources, cwd=tmp_path)
    said = tools.run(tmp_path / "obj_dir" / "Vsim", cwd=tmp_path, timeout=120).decode()

    def seen(kind):
        return [int(word, 16) for word in re.findall(rf"{kind} (\w+)", said)]

    plain = range(FIRST, FIRST + WORDS)
    assert seen("said") == [sum(plain) % 2**32]
    assert len(seen("stored")) == WORDS // 8 * 10
    assert not set(seen("stored")) & set(plain)
    assert seen("alarm") == [1]
