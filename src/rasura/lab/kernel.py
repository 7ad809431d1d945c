"""Cross-compiles C, and calls one function at a time on a bare simulated CPU.

    program = build("cortex-m4", ["rasura_sha256_hash"])
    result = program.call("rasura_sha256_hash", bytes(32), b"abc", 3)
    digest, cost = result.buffers[0], result.cycles

On an ATmega328P or an MSP430, arguments and the return value have at most 16 bits. Wrap any other
function in one that fits.
"""

import hashlib
import os
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from rasura import tools
from rasura.lab import small_avr, small_msp430
from rasura.lab.calls import (
    Access,
    Buffer,
    KernelError,
    Program,
    RamError,
    Result,
    Simulator,
)
from rasura.lab.cortex_m import CORES
from rasura.paths import CACHE, DEVICE
from rasura.toolchain.compiler import C_FLAGS, link, sources_in

__all__ = [
    "GCC",
    "OUTPUT",
    "SIMULATORS",
    "Access",
    "Buffer",
    "Cost",
    "KernelError",
    "Program",
    "RamError",
    "Result",
    "build",
    "library",
    "load",
    "missing",
]

OUTPUT = CACHE / "kernels"
GCC = "arm-none-eabi-gcc"
SIMULATORS: Mapping[str, Simulator] = {
    **CORES,
    "atmega328p": small_avr.CHIP,
    "msp430": small_msp430.CHIP,
}

_FLAGS = (
    *("-Os", "-g", "-ffreestanding", "-fomit-frame-pointer"),
    *("-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"),
)


@dataclass(frozen=True)
class Cost:
    """What is reported of an operation, ours or a peer's."""

    instructions: float
    #: An estimate.
    cycles: float
    flash_bytes: int
    stack_bytes: int

    @classmethod
    def of(cls, program: Program, results: Sequence[Result]) -> "Cost":
        """Return the mean time and the deepest stack of some calls, and the program's flash."""
        return cls(
            statistics.fmean(result.instructions for result in results),
            statistics.fmean(result.cycles for result in results),
            program.code_bytes,
            max(result.stack_bytes for result in results),
        )

    def figures(self, stem: str) -> dict[str, float]:
        """Return `STEM_instructions`, `STEM_cycles`, `STEM_flash_bytes` and `STEM_stack_bytes`."""
        return {f"{stem}_{name}": value for name, value in asdict(self).items()}

    @staticmethod
    def names(stem: str, meaning: str) -> dict[str, str]:
        """Return the same four names with their meanings, for a benchmark's `NAMES`."""
        return {
            f"{stem}_instructions": meaning,
            f"{stem}_cycles": "its cycles, by the model",
            f"{stem}_flash_bytes": "its code and constants",
            f"{stem}_stack_bytes": "its deepest stack",
        }


def library(*folders: str) -> list[Path]:
    """Return the sources of the device library, or of these folders of it."""
    return sources_in(*(DEVICE / "src" / folder for folder in folders or [""]))


def missing(cpu: str) -> str | None:
    """Return what a skipped row should say if this CPU's simulator is not installed."""
    return SIMULATORS[cpu].missing()


def build(
    cpu: str,
    entries: Sequence[str],
    sources: Sequence[Path] | None = None,
    flags: Sequence[str] = (),
    compiler: Literal["zig", "gcc"] = "zig",
) -> Program:
    """Link the functions named in `entries`, and only what they need, at -Os.

    `sources` defaults to the device library. `flags` come last, so they can change the
    optimisation or, with GCC, name libraries such as -lc.
    """
    simulator = SIMULATORS[cpu]
    sources = [*(library() if sources is None else sources), *simulator.sources]
    roots = [f"-Wl,-u,{entry}" for entry in entries]
    common = [*_FLAGS, "-T", str(simulator.script), f"-Wl,-e,{entries[0]}", *roots, *flags]
    name = hashlib.sha256(repr([sources, common]).encode()).hexdigest()[:12]
    path = OUTPUT / f"{cpu}-{compiler}-{name}.elf"
    if compiler == "zig":
        link(path, sources, [*simulator.flags, *common], simulator.script)
    else:
        _link_with_gcc(path, sources, ["-mthumb", f"-mcpu={cpu}", "-nostdlib", *common, "-lgcc"])
    program = load(cpu, path)
    if absent := [entry for entry in entries if not program.symbols.get(entry)]:
        raise KernelError(f"no source defines {', '.join(absent)}")
    return program


def load(cpu: str, path: Path) -> Program:
    """Read a program that any compiler linked with this CPU's script."""
    with path.open("rb") as file:
        elf = ELFFile(file)
        table = elf.get_section_by_name(".symtab")
        symbols = {symbol.name: symbol["st_value"] for symbol in table.iter_symbols()}
        sections = {
            section["sh_addr"]: section.data()
            for section in elf.iter_sections()
            if section["sh_flags"] & SH_FLAGS.SHF_ALLOC and section["sh_type"] != "SHT_NOBITS"
        }
    return Program(cpu, SIMULATORS[cpu], path, symbols, sections)


def _link_with_gcc(path: Path, sources: Sequence[Path], flags: Sequence[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}.{path.name}")
    tools.run(GCC, *C_FLAGS, *sources, *flags, "-o", partial, code="build-failed")
    partial.replace(path)
