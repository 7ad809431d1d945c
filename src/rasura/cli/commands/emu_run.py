from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import RenderableType

from rasura.cli.app import command
from rasura.cli.context import Context
from rasura.cli.options import Name, option
from rasura.cli.output import table
from rasura.errors import UsageError

if TYPE_CHECKING:
    from rasura.emulator.supply import EnergyReport, Supply


@dataclass(frozen=True)
class SupplyChoices:
    capacitor: Annotated[str | None, option("SIZE", "Run on harvested power: 220uF.")] = None
    harvest: Annotated[str | None, option("POWER", "A constant harvest. Default: 0.5mW.")] = None
    trace: Annotated[Path | None, option("FILE", "A CSV trace of power or voltage.")] = None
    source_ohms: Annotated[float, typer.Option(help="Behind a voltage trace.")] = 1000
    on_volts: Annotated[float, typer.Option(help="The chip starts at this.")] = 3.3
    off_volts: Annotated[float, typer.Option(help="It browns out below this.")] = 1.8

    def supply(self) -> "Supply | None":
        from rasura.emulator.harvest import Harvest, parse_quantity, read_trace
        from rasura.emulator.supply import Supply

        if self.capacitor is None:
            if self != SupplyChoices():
                raise UsageError("usage", "a harvester and its voltages need --capacitor")
            return None
        if self.harvest and self.trace:
            raise UsageError("usage", "give --harvest or --trace, not both")
        farads = parse_quantity(self.capacitor, "F")
        if self.trace:
            harvest = read_trace(self.trace, self.source_ohms)
        else:
            harvest = Harvest.constant(parse_quantity(self.harvest or "0.5mW", "W"))
        return Supply(farads, harvest, self.on_volts, self.off_volts, self.on_volts + 0.3)


@command("emu", "run")
def run(
    context: Context,
    name: Name,
    choices: SupplyChoices,
    seconds: Annotated[
        float | None, option("S", "In virtual time. Default: 3, or 20 on a capacitor.")
    ] = None,
) -> int:
    """Let a device run. Shows its text, any fault and, on a capacitor, its energy.

    Exits with 1 if the application faulted or broke a rule of the guard.
    """
    from rasura.emulator import EventKind
    from rasura.emulator.rack import Rack
    from rasura.emulator.supply import MOST_OUTPUT_BYTES, run_on_supply

    supply = choices.supply()
    seconds = (20 if supply else 3) if seconds is None else seconds
    if not 0 <= seconds <= 3600:
        raise UsageError("bad-number", "a run lasts from 0 to 3600 seconds")
    energy: dict[str, object] = {}
    summary: Sequence[RenderableType] = ()
    with Rack(context.home).open(name) as machine:
        started, output, executed = machine.now(), b"", machine.counters.instructions
        if supply:
            report = run_on_supply(machine, supply, seconds)
            output, (energy, summary) = report.output, _describe(report)
        while (left := started + seconds - machine.now()) > 1e-6:
            output = (output + machine.read(left))[-MOST_OUTPUT_BYTES:]
        routine = (EventKind.RESET, EventKind.POWER_CUT) if supply else ()
        events = machine.events
        # A CPU that an earlier fault has halted is still at fault.
        stood_still = machine.counters.instructions == executed
        halted = [last for last in events[-1:] if last.kind is EventKind.FAULT and stood_still]
        happened = [e for e in events if e.time >= started and e.kind not in routine] or halted
    printed, frames = _text_and_frames(output)
    shown = {"output": printed, "frames": frames, "events": happened}
    context.show(
        {"name": name, "seconds": seconds, **shown, **energy},
        printed or "The device printed nothing.",
        *([f"Frames sent, such as sealed readings: {frames}"] if frames else []),
        *map(str, happened),
        *summary,
    )
    return int(any(e.kind in (EventKind.FAULT, EventKind.VIOLATION) for e in happened))


def _text_and_frames(output: bytes) -> tuple[str, int]:
    """Return the text on a line, and the number of whole frames that lay amid it."""
    from rasura.protocol.frames import IDLE, body_of

    parts = output.split(IDLE)
    text = [part for part in parts if body_of(part) is None]
    printed = b"".join(text).decode(errors="replace").replace("\r\n", "\n").rstrip("\n")
    return printed, len(parts) - len(text)


def _describe(report: "EnergyReport") -> tuple[dict[str, object], list[RenderableType]]:
    data: dict[str, object] = {
        "power_cycles": report.power_cycles,
        "seconds_on": report.seconds_on,
        "energy_joules": report.joules,
        "application_instructions": report.application_instructions,
        "flash_operations": report.flash_operations,
        "progress": report.progress,
    }
    parts = ", ".join(f"{use} {spent * 1e3:.3f}" for use, spent in report.joules.items() if spent)
    progress = f"{report.application_instructions:,} application instructions"
    progress += f"; it reported step {report.progress}" if report.progress else ""
    rows = [
        ("power cycles", f"{report.power_cycles}, on for {report.seconds_on:.2f} s"),
        ("energy (modelled)", f"{sum(report.joules.values()) * 1e3:.3f} mJ: {parts or 'none'}"),
        ("progress", progress),
        ("flash operations", f"{report.flash_operations:,}"),
    ]
    text: list[RenderableType] = ["", table(("", ""), rows)]
    if not report.power_cycles:
        text.append("The capacitor never charged to the starting voltage.")
    elif not report.application_instructions:
        text.append("No application ran: none is installed, or a charge does not cover the boot.")
    return data, text
