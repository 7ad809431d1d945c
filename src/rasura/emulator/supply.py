"""Runs a machine on a capacitor. Every energy figure here is a model's, not a measurement."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from rasura.board import Board
from rasura.emulator.device import Device
from rasura.emulator.harvest import Harvest
from rasura.emulator.machine import Machine
from rasura.errors import UsageError
from rasura.native import load

_ACCOUNTS = ("boot", "work", "protection", "waiting")
_SLICE_SECONDS = 0.05
MOST_OUTPUT_BYTES = 1 << 20


@dataclass(frozen=True)
class Supply:
    farads: float
    harvest: Harvest
    #: The chip starts when the capacitor has charged to this, and browns out below the next.
    on_volts: float = 3.3
    off_volts: float = 1.8
    most_volts: float = 3.6

    def __post_init__(self) -> None:
        if not 1e-6 <= self.farads <= 100:
            raise UsageError("bad-capacitor", "a capacitor is from 1 uF to 100 F, such as 220uF")
        if not (self.off_volts >= 0.5 and self.on_volts <= self.most_volts <= 60):
            raise UsageError("bad-supply", "a supply stays between 0.5 V and 60 V")
        if not self.off_volts < self.on_volts:
            raise UsageError("bad-supply", "the brown-out voltage must lie below the starting one")


@dataclass(frozen=True)
class EnergyReport:
    seconds: float
    seconds_on: float
    seconds_in_flash: float
    power_cycles: int
    #: For `flash` and `sleep`, and the CPU's by what the firmware said it was doing. `boot` is
    #: the ROM's, and `work` all that an application does not mark otherwise.
    joules: dict[str, float]
    application_instructions: int
    flash_operations: int
    #: The last value that the application gave `board_report_progress`.
    progress: int
    output: bytes


def power_model(board: Board) -> dict[str, float]:
    """Return the watts that the board draws running, writing flash and asleep."""
    settings = dict(board.settings)
    try:
        return {
            "active_watts": settings["cycle_picojoules"] * 1e-12 * board.clock_hz,
            "flash_watts": settings["flash_microwatts"] * 1e-6,
            "sleep_watts": settings["sleep_microwatts"] * 1e-6,
        }
    except KeyError as missing:
        message = f"{board.name} has no energy model: its board.toml lacks the setting {missing}"
        raise UsageError("no-energy-model", message) from None


def run_on_supply(
    machine: Device,
    supply: Supply,
    seconds: float,
    until: Callable[[bytes], bool] = lambda output: False,
) -> EnergyReport:
    """Run from a brown-out, for this long or until `until` is content with the output so far.

    Afterwards the machine is on a steady supply again.
    """
    if type(machine) is not Machine:
        raise UsageError("no-energy-model", "only the built-in emulator models a capacitor")
    before, started, output = machine.counters, machine.now(), b""
    with _attached(machine, supply) as state:
        while (left := started + seconds - machine.now()) > 1e-6 and not until(output):
            output = (output + machine.read(min(left, _SLICE_SECONDS)))[-MOST_OUTPUT_BYTES:]
        after = machine.counters
    joules = dict(zip(_ACCOUNTS, state.cpu_joules, strict=True))
    in_rom = after.rom_instructions - before.rom_instructions
    return EnergyReport(
        seconds=state.seconds,
        seconds_on=state.seconds_on,
        seconds_in_flash=state.flash_seconds,
        power_cycles=after.power_ups - before.power_ups,
        joules=joules | {"flash": state.flash_joules, "sleep": state.sleep_joules},
        application_instructions=after.instructions - before.instructions - in_rom,
        flash_operations=after.flash_operations - before.flash_operations,
        progress=state.progress,
        output=output,
    )


@contextlib.contextmanager
def _attached(machine: Machine, supply: Supply) -> Iterator[Any]:
    ffi, harvest = load("emulator")[0], supply.harvest
    ends, values = ffi.new("double[]", harvest.ends), ffi.new("double[]", harvest.values)
    fields = {
        name: getattr(supply, name) for name in ("farads", "on_volts", "off_volts", "most_volts")
    }
    fields |= power_model(machine.board) | {"volts": supply.off_volts}
    trace = {"ends": ends, "values": values, "points": len(ends)}
    state = ffi.new("machine_supply *", fields | trace | {"source_ohms": harvest.source_ohms or 0})
    machine.set_power(False)
    machine.attach_supply(state)
    try:
        yield state
    finally:
        machine.attach_supply(ffi.NULL)
        machine.set_power(True)
