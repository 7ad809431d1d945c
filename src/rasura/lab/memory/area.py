"""What the engines and the guard cost in logic and RAM, beside the paper's Table I."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import asdict

from rasura.emulator.verilate import CACHE_BYTES, guard_parameters
from rasura.errors import MissingToolError
from rasura.lab import synthesis
from rasura.lab.memory.rig import WINDOW_BYTES, board
from rasura.lab.report import Cell, Row, Section
from rasura.lab.synthesis import Design

_PAPER: list[Row] = [
    {
        "design": f"{name} (paper)",
        "luts": luts,
        "flip_flops": ffs,
        "block_rams": 0,
        "logic_kge": kge,
        "total_kge": kge,
        "fmax_mhz": mhz,
    }
    for name, luts, ffs, kge, mhz in (
        ("MemEnc", 1648, 885, 23.2, 175),
        ("Burst16", 4701, 2332, 69.2, 56),
    )
]


def _row(name: str, design: Design, quick: bool) -> Row:
    flows: list[Callable[[], dict[str, Cell]]] = [
        lambda: asdict(synthesis.fpga_area(design)),
        lambda: asdict(synthesis.asic_area(design)),
        lambda: {"fmax_mhz": None if quick else synthesis.fmax_mhz(design)},
    ]
    row: dict[str, Cell] = {"design": name}
    for flow in flows:
        try:
            row |= flow()
        except MissingToolError as error:
            row["note"] = f"skipped: {error.message}"
    return row


def section(pool: Executor, quick: bool) -> Section:
    cached = {"WindowBytes": WINDOW_BYTES, "CacheBytes": CACHE_BYTES}
    designs = {
        "default": synthesis.engine(**cached),
        "guard": synthesis.guard(**guard_parameters(board())),
    }
    if not quick:
        designs["memenc"] = synthesis.memenc(WindowBytes=WINDOW_BYTES)
        designs["no-cipher"] = synthesis.engine(**cached, InsecureNoCipher=1)
        designs["memenc, AES-256"] = synthesis.memenc(WindowBytes=WINDOW_BYTES, KeyBits=256)
        designs["memenc, 64-bit nonces"] = synthesis.memenc(WindowBytes=WINDOW_BYTES, NonceBits=64)
    pending = [pool.submit(_row, name, design, quick) for name, design in designs.items()]
    return _section([row.result() for row in pending])


def _section(rows: list[Row]) -> Section:
    by_name = {row["design"]: row for row in [*rows, *_PAPER]}
    ours, theirs = by_name["default"], by_name.get("memenc", by_name["MemEnc (paper)"])
    findings = [
        f"We lose on {what}: the default has {mine:,.0f} and {theirs['design']} {other:,.0f}."
        for key, what in (
            ("luts", "LUTs"),
            ("flip_flops", "flip-flops"),
            ("block_rams", "block RAMs"),
            ("ram_bits", "on-chip RAM bits"),
            ("total_kge", "thousands of gates, RAM included"),
        )
        if isinstance(mine := ours.get(key), int | float)
        and isinstance(other := theirs.get(key), int | float)
        and mine > other
    ]
    return Section(
        "area",
        "Area, on-chip RAM and clock rate",
        "The designs as they run above. LUTs are Yosys's for the Xilinx 7 series; block RAMs are "
        "halves of 18 Kibit. Gate equivalents are for the OSU 0.18 um cells, and the total is a "
        f"lower bound, with {synthesis.GATES_A_RAM_BIT:g} for each bit of RAM: a register file "
        "costs several times that. Fmax is nextpnr's on an "
        "ECP5, and --quick leaves it out, with the slow synthesis of our MemEnc. The paper used "
        "Vivado, Zynq and a 65 nm library: its areas are roughly comparable, and its clock rates "
        "are not.",
        [*rows, *_PAPER],
        findings=findings,
    )
