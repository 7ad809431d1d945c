"""Models of the line between a verifier and a device, for the emulator and the advisor alike.

The Bluetooth figures are fitted to the tables of "Empirical Evaluation of Memory-Erasure
Protocols": its time for a timed round, and its rate for a long transfer to the device.
"""

import math
from dataclasses import dataclass, replace

from rasura.board.model import MAX_BAUD, MIN_BAUD
from rasura.errors import UsageError

#: With its start and stop bits.
BITS_A_BYTE = 10
#: A timed round: two frames of 14 bytes, and a cell.
_ROUND_BYTES = 60
#: The silence, in bytes, by which a receiver knows that an answer has ended.
_GAP_BYTES = 2
#: What a radio carries in one exchange. Only the rest of a write waits for its rate.
_PACKET_BYTES = 32
_LIMITS = {"jitter_ms": 100, "loss": 0.5, "seed": 2**32 - 1}

LINK_HELP = "uart, uart:RATE, hc05 or ble; then any of ,jitter-ms=MS ,loss=P ,seed=N."


@dataclass(frozen=True)
class Link:
    kind: str
    #: Of the device's UART.
    baud: int
    #: An average timed round without jitter, if the link adds to the UART's time.
    round_seconds: float | None = None
    #: The rate of a long transfer to the device, if that is below the UART's.
    bytes_per_second: float | None = None
    #: Each round trip is longer by up to this.
    jitter_ms: float = 0
    #: The chance of losing each frame, either way.
    loss: float = 0
    seed: int = 0

    @property
    def byte_seconds(self) -> float:
        return BITS_A_BYTE / self.baud

    @property
    def delay(self) -> float:
        """What every round trip takes on top of its bytes."""
        on_the_wire = (_ROUND_BYTES + _GAP_BYTES) * self.byte_seconds
        return self.round_seconds - on_the_wire if self.round_seconds else 0.0

    @property
    def longest_delay(self) -> float:
        return self.delay + self.jitter_ms / 1e3

    def pacing(self, length: int) -> float:
        """Return how long the radio holds up a write of this many bytes."""
        if not self.bytes_per_second:
            return 0.0
        return max(length - _PACKET_BYTES, 0) * (1 / self.bytes_per_second - self.byte_seconds)

    def exchange_seconds(self, sent: int, received: int) -> float:
        """Return the mean time for a request and its answer, if neither is lost."""
        waits = self.pacing(sent) + self.delay + self.jitter_ms / 2e3
        return waits + (sent + received + _GAP_BYTES) * self.byte_seconds

    def __str__(self) -> str:
        """Return the text that `parse_link` reads."""
        name = f"uart:{self.baud}" if self.kind == "uart" else self.kind
        options = {key.replace("_", "-"): getattr(self, key) for key in _LIMITS}
        return ",".join([name, *(f"{key}={value}" for key, value in options.items() if value)])


HC05 = Link("hc05", 9600, round_seconds=0.066)
BLE = Link("ble", 115_200, round_seconds=0.093, bytes_per_second=353)


def uart(baud: int) -> Link:
    return Link("uart", baud)


def parse_link(text: str, baud: int) -> Link:
    """Read `uart`, `uart:RATE`, `hc05` or `ble`, then any options. Plain `uart` runs at `baud`."""
    name, *options = (part.strip() for part in text.lower().split(","))
    kind, colon, rate = name.partition(":")
    if kind == "uart":
        link = uart(int(_number("a baud rate", rate, MIN_BAUD, MAX_BAUD, int)) if colon else baud)
    elif radio := {"hc05": HC05, "hc-05": HC05, "ble": BLE}.get(name):
        link = radio
    else:
        raise UsageError("bad-link", f"a link is uart, uart:RATE, hc05 or ble, not {name[:40]!r}")
    for option in options:
        key, _, value = option.partition("=")
        if (field := key.replace("-", "_")) not in _LIMITS:
            message = f"a link's options are jitter-ms, loss and seed, not {key[:40]!r}"
            raise UsageError("bad-link", message)
        number = _number(key, value, 0, _LIMITS[field], int if field == "seed" else float)
        link = replace(link, **{field: number})  # type: ignore[arg-type]
    return link


def _number(what: str, text: str, least: float, most: float, kind: type[int | float]) -> float:
    try:
        value = kind(text)
    except ValueError:
        value = math.nan
    if not least <= value <= most:
        raise UsageError("bad-link", f"{what} is from {least} to {most}, not {text[:40]!r}")
    return value
