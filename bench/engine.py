"""The engine has a 512-byte cache, and protects 128 KiB with flat counters or 8 MiB with a tree.
Gates are OSU 0.18 um cells, and count RAM at a lower bound of 1.5 a bit. MemEnc's paper gives 23.2
thousand, with no RAM; other tools differ by up to a fifth. The clock is nextpnr's for an ECP5.

The cache has two ways, IDs have 4 bits, and the tree has four levels and four paths. LUTs are
Yosys's for the Xilinx 7 series, with inverters and LUT RAM; flat counters are in block RAM. A gate
is the area of a two-input NAND. The bound for RAM is that of bare SRAM cells, though the cache,
queues and nodes are register files that cost several times that. The ECP5 has speed grade 6, and is
timed from register to register. A memory factor is the highest store address that the simulated RTL
used, while writing and reading back lines up to the window's last, over the window's size. The copy
moves 16 KiB a word at a time, between buffers 512 KiB apart that were written before, with 20
cycles of latency in the memory.
"""

import re
import tempfile
from pathlib import Path

from rasura import tools
from rasura.lab import synthesis

TITLE = "The memory engine"
NAMES = {
    "engine.luts": "LUTs with flat counters",
    "engine.flip_flops": "flip-flops",
    "engine.logic_kge": "thousand gates of logic",
    "engine.total_kge": "thousand with its RAM",
    "engine.ram_bits": "bits of RAM",
    "engine.fmax_mhz": "MHz",
    "engine.memory_factor": "bytes of external memory for each one protected",
    "engine.tree_luts": "LUTs with a tree",
    "engine.tree_ram_bits": "bits of RAM with it",
    "engine.tree_total_kge": "thousand gates with that RAM",
    "engine.tree_copy_cycles_per_line": "cycles to copy a line with it",
    "engine.tree_memory_factor": "bytes of external memory for each one protected",
}

FLAT = {"WindowBytes": 128 << 10, "TreeLevels": 0}
TREE = {"WindowBytes": 8 << 20, "TreeLevels": 4}
COPIED_LINES = 512


def measure() -> dict[str, float]:
    flat, tree = synthesis.engine(CacheBytes=512, **FLAT), synthesis.engine(CacheBytes=512, **TREE)
    fpga, asic = synthesis.fpga_area(flat), synthesis.asic_area(flat)
    tree_asic = synthesis.asic_area(tree)
    tree_run = simulate(TREE | {"CopiedLines": COPIED_LINES, "Distance": 512 << 10})
    return {
        "engine.luts": fpga.luts,
        "engine.flip_flops": fpga.flip_flops,
        "engine.logic_kge": asic.logic_kge,
        "engine.total_kge": asic.total_kge,
        "engine.ram_bits": asic.ram_bits,
        "engine.fmax_mhz": synthesis.fmax_mhz(flat),
        "engine.memory_factor": simulate(FLAT)["reached"] / FLAT["WindowBytes"],
        "engine.tree_luts": synthesis.fpga_area(tree).luts,
        "engine.tree_ram_bits": tree_asic.ram_bits,
        "engine.tree_total_kge": tree_asic.total_kge,
        "engine.tree_copy_cycles_per_line": tree_run["copied"] / COPIED_LINES,
        "engine.tree_memory_factor": tree_run["reached"] / TREE["WindowBytes"],
    }


def simulate(parameters: dict[str, int]) -> dict[str, int]:
    sources = [*synthesis.engine().sources, Path(__file__).parent / "kernels" / "engine_store.sv"]
    values = [f"-Pengine_store.{name}={value}" for name, value in parameters.items()]
    with tempfile.TemporaryDirectory() as folder:
        tools.run("iverilog", "-g2012", "-s", "engine_store", *values, *sources, cwd=Path(folder))
        said = tools.run("vvp", "a.out", cwd=Path(folder), timeout=600).decode()
    return {name: int(count) for name, count in re.findall(r"(reached|copied) (\d+)", said)}
