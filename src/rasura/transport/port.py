"""Where a device is, and the registry of the transports that can reach it.

Only this package reads a port's URL. Everything else asks its transport what it can do.
"""

import os
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from rasura.board import MAX_BAUD, MIN_BAUD, Board
from rasura.errors import RasuraError, UnreachableError, UsageError
from rasura.transport.broker import Broker, is_loopback
from rasura.transport.line import Line

MODEM_LINES = ("dtr", "rts", "!dtr", "!rts")
#: Besides a modem line: a serial break, or the reset pin of a debug probe.
RESET_LINES = (*MODEM_LINES, "break", "probe", "none")
POWER_LINES = (*MODEM_LINES, "none")
COMMANDS = ("reset_command", "power_command")
DEFAULT_BAUD = 115200

_SCHEME = re.compile(r"\s*(?:[^/]*://|(?:ble|emu|udp|mqtts?):|none$)", re.IGNORECASE)


@dataclass(frozen=True)
class Port:
    """Where a device is and how it is wired. None leaves a choice to the board or the port."""

    #: `emu:NAME`, a serial device, or a URL with one of the schemes of `TRANSPORTS`.
    url: str
    baud: int | None = None
    #: What resets the device: one of `RESET_LINES`, where `!` inverts.
    reset_line: str | None = None
    #: Asserted to cut its power.
    power_line: str | None = None
    #: Shell commands that reset and power-cycle the device. They take the place of the lines.
    reset_command: str | None = None
    power_command: str | None = None
    #: The bound on a timed round of an erasure.
    round_trip_ms: float | None = None
    #: The highest rate to which the line may be raised for an erasure or an install.
    max_baud: int | None = None
    #: The debug probe's id, unless it is the USB device that the port belongs to.
    probe: str | None = None

    def __post_init__(self) -> None:
        if not self.url or not self.url.isprintable():
            raise UsageError("bad-port", f"{self.url[:80]!r} is not a port")
        for line, known in (self.reset_line, RESET_LINES), (self.power_line, POWER_LINES):
            if line not in (None, *known):
                raise UsageError("bad-line", f"a line is one of {', '.join(known)}, not {line!r}")
        wired = [line.lstrip("!") for line in (self.reset_line, self.power_line) if line]
        if wired in (["dtr", "dtr"], ["rts", "rts"]):
            raise UsageError("bad-line", "one modem line cannot be both reset and power")
        for baud in self.baud, self.max_baud:
            if baud is not None and not MIN_BAUD <= baud <= MAX_BAUD:
                raise UsageError("bad-baud", f"a baud rate is {MIN_BAUD} to {MAX_BAUD}, not {baud}")
        if self.round_trip_ms is not None and not 0 < self.round_trip_ms <= 60_000:
            raise UsageError("bad-round-trip", "a round trip is above 0 and at most 60000 ms")

    @property
    def transport(self) -> "Transport":
        """Raises `UsageError` unless the registry knows this kind of port."""
        return transport_of(self.url)

    @property
    def address(self) -> str:
        """The URL without its scheme, such as the name of an emulated device."""
        return self.url[len(_scheme(self.url)) :]

    @property
    def wire(self) -> str:
        """Equal for ports that lead to the same place, as a device and a link to it do."""
        return os.path.realpath(self.url) if self.url.startswith("/") else self.url

    def to_record(self) -> dict[str, Any]:
        """Return what a database may hold of it. Whoever can write there must not run commands."""
        return {key: value for key, value in asdict(self).items() if key not in COMMANDS}

    def for_board(self, board: Board) -> Self:
        """Fill in the board's choices. Kits that a probe flashes are not reset by DTR."""
        usual = "probe" if self.probe else "none" if board.probe else None
        return replace(self, baud=self.baud or board.baud, reset_line=self.reset_line or usual)


@dataclass(frozen=True)
class Transport:
    #: Raises `UsageError` for a URL that it would not open.
    check: Callable[[str], object]
    #: Opens a wire of the home in this folder. None if the transport `batches`.
    open: Callable[[Path, Port], Line] | None
    #: The device is this process's to compute, so erasing it needs no consent.
    emulated: bool = False
    #: Otherwise a serial port belongs to an adapter here, which can vanish and come back.
    networked: bool = False
    #: It sets the UART's rate and its modem lines.
    controls_uart: bool = True
    #: What switches the power, unless the port says. On a real adapter RTS could be anything.
    power_line: str = "none"
    #: It leads through a running gateway, which so never holds it, and only to an agent.
    relayed: bool = False

    @property
    def is_wire(self) -> bool:
        """Whether it can catch a ROM after a reset, and can time a round."""
        return self.open is not None and not self.relayed

    @property
    def batches(self) -> bool:
        """Whether it carries whole messages to many devices at once."""
        return self.open is None

    def is_remote(self, port: Port) -> bool:
        """Whether what is said to the device leaves this machine over a network."""
        return self.networked and not is_loopback(urlsplit(port.url).hostname or "")


def _open_serial(home: Path, port: Port) -> Line:
    from rasura.transport.serial_line import SerialLine

    return SerialLine(port, port.baud or DEFAULT_BAUD)


def _open_bluetooth(home: Path, port: Port) -> Line:
    from rasura.transport.ble import BleLine

    return BleLine(port, port.baud or DEFAULT_BAUD)


def _open_emulated(home: Path, port: Port) -> Line:
    # Imported here so that a verifier with only real devices never loads the emulator.
    from rasura.emulator.rack import Rack
    from rasura.transport.emulated import EmulatedLine

    try:
        return EmulatedLine(Rack(home).open(port.address))
    except RasuraError as error:
        raise UnreachableError(error.code, error.message) from None


def _open_relayed(home: Path, port: Port) -> Line:
    from rasura.transport.relayed import RelayedLine

    return RelayedLine(home, port.address)


def _open_nothing(home: Path, port: Port) -> Line:
    raise UnreachableError("no-port", "it has no port yet; give it one with `device move`")


def _form(pattern: str, advice: str) -> Callable[[str], None]:
    def check(url: str) -> None:
        if not re.fullmatch(pattern, url, re.ASCII | re.IGNORECASE):
            raise UsageError("bad-port", f"{url[:80]} is not a port: write {advice}")

    return check


_HOST = r"(?:[\w.-]+|\[[0-9a-f:.]+\]):\d{1,5}/?"
_BLUETOOTH = r"ble://(?:[0-9a-f]{2}(?::[0-9a-f]{2}){5}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
_RFC2217_OPTION = r"(?:ign_set_control|poll_modem|timeout=\d+(?:\.\d+)?)"

#: By scheme. Of pyserial's URLs, those that write files, load classes or log are left out.
TRANSPORTS: dict[str, Transport] = {
    "": Transport(str, _open_serial),
    "hwgrep://": Transport(_form(r"hwgrep://.+", "hwgrep://PATTERN"), _open_serial),
    "rfc2217://": Transport(
        _form(
            rf"rfc2217://{_HOST}(?:\?{_RFC2217_OPTION}(?:&{_RFC2217_OPTION})*)?",
            "rfc2217://HOST:PORT, with no options but ign_set_control, poll_modem and timeout",
        ),
        _open_serial,
        networked=True,
        power_line="rts",
    ),
    "socket://": Transport(
        _form(f"socket://{_HOST}", "socket://HOST:PORT"),
        _open_serial,
        networked=True,
        controls_uart=False,
    ),
    "ble://": Transport(
        _form(_BLUETOOTH, "ble://AA:BB:CC:DD:EE:FF, or on macOS the device's UUID"),
        _open_bluetooth,
        networked=True,
        controls_uart=False,
    ),
    "emu:": Transport(str, _open_emulated, emulated=True),
    "udp:": Transport(_form(r"udp:(?!//).+", "udp:NAME"), _open_relayed, relayed=True),
    "mqtt://": Transport(Broker.parse, None, networked=True),
    "mqtts://": Transport(Broker.parse, None, networked=True),
    "none": Transport(str, _open_nothing),
}


def batching_schemes() -> list[str]:
    return [scheme for scheme, transport in TRANSPORTS.items() if transport.batches]


def wireless_schemes() -> list[str]:
    """Those of the ports that no gateway holds."""
    return [scheme for scheme, transport in TRANSPORTS.items() if not transport.is_wire]


def is_wireless(port: Port) -> bool:
    return _scheme(port.url).lower() in wireless_schemes()


def is_batching(port: Port) -> bool:
    """Unlike `port.transport`, this takes a port of any kind."""
    return _scheme(port.url).lower() in batching_schemes()


@lru_cache(maxsize=1024)
def transport_of(url: str) -> Transport:
    scheme = _scheme(url)
    if (transport := TRANSPORTS.get(scheme.lower())) is None:
        known = ", ".join(filter(None, TRANSPORTS))
        # What follows the scheme is not repeated: it may hold a password.
        raise UsageError(
            "bad-port", f"{scheme[:40]!r} is not a port: give a serial device, or one of {known}"
        )
    transport.check(url)
    return transport


def _scheme(url: str) -> str:
    """pyserial takes anything with `://` in it for a URL."""
    if match := _SCHEME.match(url):
        return match[0]
    return url[: url.index("://") + 3] if "://" in url else ""
