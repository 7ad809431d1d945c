"""Options that several commands share."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rasura.errors import UsageError
from rasura.span import ADDRESS_SPACE, Span, parse_size

if TYPE_CHECKING:
    from rasura.authority.release import Sign
    from rasura.transport import Port


def option(metavar: str, text: str, *names: str) -> Any:
    # An unreadable file is for its reader to refuse, as bad input rather than bad usage.
    return typer.Option(*names, metavar=metavar, help=text, show_default=False, readable=False)


def flag(name: str, text: str) -> Any:
    return typer.Option(name, help=text)


BOARD_HELP = "A name from `board list`, or the path of a board.toml."
PORT_HELP = "emu:NAME, a serial device, or a URL such as rfc2217://."

Name = Annotated[str, typer.Argument(metavar="NAME", help="The device.")]
Names = Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="The devices.")]
NamesOrAll = Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Default: all.")]
Group = Annotated[
    str | None, option("GROUP", "The devices of a group from `fleet import`.", "--group")
]
BoardName = Annotated[str, option("BOARD", BOARD_HELP, "--board")]
ForceReset = Annotated[
    bool, flag("--force-reset", "Reset it even if its agent says that it is another device.")
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
MaxBootAge = Annotated[
    float,
    typer.Option(
        metavar="SECONDS", min=0, max=1e9, help="How long a boot key counts after a fresh boot."
    ),
]
WEEK = 7 * 24 * 3600
OtherPort = Annotated[str | None, option("PORT", PORT_HELP, "--port")]


@dataclass(frozen=True)
class Wiring:
    """How a device is wired. What is left out stays as it was enrolled."""

    baud: Annotated[int | None, option("RATE", "Default: the board's.")] = None
    reset_line: Annotated[
        str | None,
        option("LINE", "dtr, rts, !dtr, !rts, break, probe or none. Default: dtr; on a kit, none."),
    ] = None
    power_line: Annotated[
        str | None, option("LINE", "The line that cuts power. Default: rts on RFC 2217, else none.")
    ] = None
    reset_command: Annotated[str | None, option("COMMAND", "Resets the device.")] = None
    power_command: Annotated[str | None, option("COMMAND", "Power-cycles the device.")] = None
    round_trip_ms: Annotated[float | None, option("MS", "The bound on a timed round.")] = None
    max_baud: Annotated[
        int | None, option("RATE", "Raise the rate no higher than this. Default: the board's.")
    ] = None
    probe: Annotated[
        str | None, option("ID", "The debug probe that resets it. Default: the port's own.")
    ] = None

    def applied_to(self, port: "Port", url: str | None = None) -> "Port":
        changes = {key: value for key, value in asdict(self).items() if value is not None}
        if self.probe and not self.reset_line:
            changes["reset_line"] = "probe"
        return replace(port, url=url or port.url, **changes)


@dataclass(frozen=True)
class ImageChoices:
    uf2_family: Annotated[str | None, option("ID", "The UF2 family to take.")] = None
    exclude: Annotated[
        list[str] | None, option("ADDR:LEN", "Leave out what lies here. May be repeated.")
    ] = None

    @property
    def family(self) -> int | None:
        if self.uf2_family is None:
            return None
        if (family := parse_size(self.uf2_family)) >= ADDRESS_SPACE:
            raise UsageError("bad-number", f"a UF2 family has 32 bits, unlike {self.uf2_family}")
        return family

    @property
    def spans(self) -> list[Span]:
        return [Span.parse(text) for text in self.exclude or ()]


@dataclass(frozen=True)
class Signing:
    """How to sign as the release key."""

    key: Annotated[Path | None, option("FILE", "The private release key.", "--key")] = None
    sign_command: Annotated[
        str | None, option("COMMAND", "Reads what is to be signed, and prints the raw signature.")
    ] = None

    @property
    def sign(self) -> "Sign | None":
        from rasura.authority.release import key_file, sign_command

        if self.sign_command is None:
            return key_file(self.key) if self.key else None
        if self.key:
            raise UsageError("usage", "give either --key or --sign-command")
        return sign_command(self.sign_command)
