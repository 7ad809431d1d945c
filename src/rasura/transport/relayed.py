"""The line to a device that reaches a gateway over UDP, relayed by that gateway."""

import contextlib
import time
from collections.abc import Iterator
from multiprocessing.connection import Client
from pathlib import Path

from rasura.errors import UnreachableError


def relay_pointer(home: Path) -> Path:
    """The file in which a running gateway leaves the path of its socket."""
    return home / "ports" / "relay"


class Datagrams:
    """What is assumed of a device behind UDP."""

    byte_seconds = 10 / 115200  # there may be a UART behind a bridge
    latency = 0.2
    patience = 0.3
    resets = False

    def now(self) -> float:
        return time.monotonic()

    def restart(self, *, power: bool) -> None:
        return None


class RelayedLine(Datagrams):
    """Each write is one datagram. Until the gateway has heard the device, they are lost."""

    def __init__(self, home: Path, name: str) -> None:
        with _reporting():
            self._connection = Client(relay_pointer(home).read_text(), "AF_UNIX")
        self.write(name.encode())

    def write(self, data: bytes) -> None:
        with _reporting():
            self._connection.send_bytes(data)

    def read(self, timeout: float) -> bytes:
        with _reporting():
            return self._connection.recv_bytes() if self._connection.poll(timeout) else b""

    def close(self) -> None:
        self._connection.close()


@contextlib.contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, ValueError):
        raise UnreachableError(
            "no-gateway", "no gateway of this home listens on UDP; start `rasura serve`"
        ) from None
