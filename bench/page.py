"""Writes docs/figures.md from the benchmarks' own words."""

import inspect
import os
import platform
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

from rasura.lab.kernel import Cost

#: Each part's title, the method that its benchmarks share, and their modules in order.
_PARTS = (
    (
        "Devices",
        "The shipped firmware runs in the [built-in emulator](emulators.md#the-built-in-emulator), "
        "driven by the real verifier. Seconds are virtual: a cycle for each instruction, plus the "
        "line and the flash.",
        "latch update rom masking sensor_life power_cuts checkpoint_cuts",
    ),
    (
        "Cryptography",
        "Each function runs alone on an emulated Cortex-M4, unless another CPU is named, and its "
        "output is checked. Instructions are counted, and cycles are "
        "[a model's](../src/rasura/lab/cycles.py), with no wait states. Flash and stack are in "
        "bytes. Rasura's rows are in bold, and its peers follow. They are wolfSSL 5.9.4 and Mbed "
        "TLS 3.6.5. Of several builds by GCC, each is in the one that takes the fewest "
        "instructions, which need not be its smallest.",
        "crypto slhdsa ecdsa xmss link checkpoint hashes erasure",
    ),
    (
        "Fleets",
        "These were timed on {machine}. A *C prover* is a device's own code, built for the host.",
        "fleet broker ingest junk years",
    ),
    ("RTL", "LUTs are Yosys's for the Xilinx 7 series.", "soc engine"),
)
_COST_HEADING = "| | Instructions | Cycles | Flash | Stack |\n|---|--:|--:|--:|--:|"


def figures_page(benchmarks: Sequence[ModuleType], figures: Mapping[str, float]) -> str:
    left = {module.__name__.removeprefix("bench."): module for module in benchmarks}
    blocks = [
        "# Figures",
        "No device figure comes from silicon. `make bench` measures all of these, and "
        "`python -m bench --publish` writes this page. Each section's source has the rest of its "
        "method, and the names that `make bench ONLY=prefix` selects by. Firmware is built by zig "
        f"{version('ziglang')} for size. A *floor* is the cost of the work that cannot be avoided.",
    ]
    for title, method, names in _PARTS:
        blocks += [f"## {title}", method.format(machine=_machine())]
        for name in names.split():
            blocks += _section(name, left.pop(name), figures)
    if left:
        raise LookupError(f"give {', '.join(left)} a place among the parts in bench/page.py")
    return "\n\n".join(blocks) + "\n"


def _section(name: str, module: ModuleType, figures: Mapping[str, float]) -> list[str]:
    """The four figures of a `Cost` make one row of a table, and any other an item of a list."""
    left = {key: meaning for key, meaning in module.NAMES.items() if key in figures}
    if not left:
        return []
    rows = []
    for key, meaning in list(left.items()):
        cost = Cost.names(key.removesuffix("_instructions"), meaning)
        if key in cost and cost.keys() <= left.keys():
            rows.append(f"| {meaning} | {' | '.join(_number(figures[each]) for each in cost)} |")
            left = {each: text for each, text in left.items() if each not in cost}
    method = (inspect.getdoc(module) or "").partition("\n\n")[0]
    blocks = [
        f"### {module.TITLE}",
        f"{method}\n[Source](../bench/{name}.py).",
        "\n".join([_COST_HEADING, *rows]) if rows else "",
        "\n".join(f"- **{_number(figures[key])}** {meaning}" for key, meaning in left.items()),
    ]
    return [block for block in blocks if block]


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 or value == int(value) else f"{value:.3g}"


def _machine() -> str:
    information = Path("/proc/cpuinfo")
    text = information.read_text() if information.exists() else ""
    model = re.search(r"model name\s*: (.*)", text)
    extensions = " with SHA extensions" if "sha_ni" in text else ""
    name = model[1] if model else platform.machine()
    return f"{os.cpu_count()} cores of an {name}{extensions}, on Python {platform.python_version()}"
