import signal
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rasura.board import load_board
from rasura.board.link import LINK_HELP, parse_link
from rasura.cli.app import INTERRUPTED, command
from rasura.cli.context import Context
from rasura.cli.options import BoardName, Name, flag, option
from rasura.errors import UsageError
from rasura.span import parse_size

if TYPE_CHECKING:
    from rasura.emulator.rack import Rack

Seed = Annotated[int | None, option("N", "Makes silicon and noise repeatable.")]
Emulator = Annotated[str | None, option("NAME", "builtin or renode. Default: the board's own.")]


class Rom(StrEnum):
    DEFAULT = "default"
    FULL = "full"


def _rack(context: Context) -> "Rack":
    from rasura.emulator.rack import Rack

    return Rack(context.home)


@command("emu", "create")
def create(
    context: Context,
    name: Name,
    board: BoardName = "virt-m4",
    rom: Annotated[
        Rom, typer.Option(help="full holds every safe protocol and suite.")
    ] = Rom.DEFAULT,
    sram: Annotated[Path | None, option("FILE", "Real read-outs, one for each power-up.")] = None,
    read_bytes: Annotated[str | None, option("N", "The size of each read-out.")] = None,
    link: Annotated[str | None, option("LINK", LINK_HELP)] = None,
    emulator: Emulator = None,
    seed: Seed = None,
) -> None:
    """Make a blank, locked device with the real ROM. Its port is emu:NAME."""
    from rasura.native.puf import read_dumps
    from rasura.toolchain.firmware import firmware_of, rom_of

    if (sram is None) != (read_bytes is None):
        raise UsageError("usage", "--sram and --read-bytes go together")
    model = load_board(board)
    line = None if link is None else parse_link(link, model.baud)
    dumps = [] if sram is None or read_bytes is None else read_dumps(sram, parse_size(read_bytes))
    context.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    cache = context.home / "firmware"
    image = rom_of(model, cache, full=rom is Rom.FULL)
    _rack(context).create(name, model, image, seed=seed, dumps=dumps, link=line, emulator=emulator)
    sample = firmware_of(model, cache) / "sample.elf"
    context.show(
        {"name": name, "board": model.name, "port": f"emu:{name}", "sample_image": sample},
        f"Created a blank {model.name} at the port emu:{name}.",
    )


@command("emu", "list")
def list_devices(context: Context) -> None:
    """List the emulated devices."""
    names = _rack(context).names()
    context.show({"emulators": names}, "\n".join(names) or "No emulated devices.")


@command("emu", "infect")
def infect(
    context: Context,
    name: Name,
    address: Annotated[str | None, option("ADDR", "Default: the end of the slot.")] = None,
    data: Annotated[str | None, option("HEX", "Default: a small implant.", "--bytes")] = None,
) -> None:
    """Change memory as malware could.

    A locked slot takes someone who holds the device, so changing it ends with a power cycle.
    """
    implant = None
    if data is not None:
        try:
            implant = bytes.fromhex(data.lower().removeprefix("0x"))
        except ValueError:
            implant = b""
        if not implant:
            raise UsageError("usage", f"--bytes takes pairs of hex digits, not {data[:40]!r}")
    span = _rack(context).infect(name, None if address is None else parse_size(address), implant)
    context.show({"name": name, **asdict(span)}, f"Infected {name} at {span}.")


@command("emu", "reset")
def reset(context: Context, name: Name) -> None:
    """Press the reset button."""
    with _rack(context).control(name) as machine:
        machine.reset()
    context.show({"name": name}, f"Reset {name}.")


@command("emu", "power-cycle")
def power_cycle(context: Context, name: Name) -> None:
    """Switch the power off and on."""
    with _rack(context).control(name) as machine:
        machine.power_cycle()
    context.show({"name": name}, f"Power-cycled {name}.")


@command("emu", "swap-chip")
def swap_chip(context: Context, name: Name, seed: Seed = None) -> None:
    """Put the same flash on other silicon."""
    with _rack(context).control(name) as machine:
        machine.swap_chip(seed)
    context.show({"name": name}, f"{name} now has another chip.")


@command("emu", "events")
def events(context: Context, name: Name) -> None:
    """Show recent faults, guard violations, resets and power cuts."""
    with _rack(context).control(name) as machine:
        recent, counters = machine.events, machine.counters
    context.show(
        {"name": name, "events": recent, "counters": counters},
        "\n".join(map(str, recent)) or "Nothing has happened.",
    )


@command("emu", "serve")
def serve(
    context: Context,
    name: Name,
    pty: Annotated[bool, flag("--pty", "A pseudo-terminal, with no reset or power line.")] = False,
    listen: Annotated[int, typer.Option(min=0, max=65535, help="TCP port; 0 picks one.")] = 0,
    drop: Annotated[float, typer.Option(help="The chance of losing each byte.")] = 0,
    log_noise: Annotated[float, typer.Option(help="The chance of log text after a frame.")] = 0,
    seed: Seed = None,
) -> int:
    """Put a device behind a serial port until stopped.

    The port is RFC 2217 on loopback, where DTR resets and RTS cuts power, or else a pty.
    """
    from rasura.emulator import Noise, Server

    noise, received = Noise(drop, log_noise, seed), []

    def stop(number: int, _: object) -> None:
        received.append(number)
        server.stop()

    with (
        _rack(context).open(name) as machine,
        Server(machine, pty=pty, port=listen, noise=noise) as server,
    ):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                signal.signal(number, stop)
        context.show({"name": name, "port": server.url}, f"Serving {name} at {server.url}")
        server.serve_forever()
    return INTERRUPTED if signal.SIGINT in received else 0
