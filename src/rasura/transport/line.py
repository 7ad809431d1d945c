"""All that connects a verifier to a device: a UART, a reset line and a power switch."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Protocol

from rasura.errors import UnreachableError

#: Shows the operator an instruction, and returns when it has been carried out.
Prompt = Callable[[str], None]

_GLANCE_SECONDS = 0.1


class Line(Protocol):
    """A line that can change its rate also has `set_baud(rate)`; see `set_baud` below."""

    #: The time that one byte takes.
    byte_seconds: float
    #: What a round trip may take on top of its bytes, when all is well.
    latency: float
    #: How long to wait on top of that before sending again, until the line shows its pace.
    patience: float

    def write(self, data: bytes) -> None: ...

    def read(self, timeout: float) -> bytes:
        """Return some bytes as soon as there are any, or none after `timeout` seconds."""

    def now(self) -> float:
        """Return the seconds since some fixed moment, by the clock that the device lives in."""

    def restart(self, *, power: bool) -> Future[None] | None:
        """Begin a reset or a power cycle, or return None if there is no way to.

        The caller keeps knocking until it is done, since the ROM listens only briefly.
        """

    def close(self) -> None: ...


class VanishedError(UnreachableError):
    """The adapter has gone, as some do while their device restarts. The next write reopens it."""


class StoppedError(Exception):
    """Breaks a conversation off without a verdict."""


def set_baud(line: Line, rate: int | None) -> bool:
    """Move the host's end to a rate, or with None back to its first. Return whether it could."""
    return bool(hasattr(line, "set_baud") and line.set_baud(rate))


def can_reset(line: Line) -> bool:
    """A line whose `restart` has no way to reset may say so beforehand, by `resets = False`."""
    return bool(getattr(line, "resets", True))


def in_background(action: Callable[[], None]) -> Future[None]:
    """Start an action that may wait for an operator, and so must not hold up an exit."""
    done = Future[None]()

    def run() -> None:
        try:
            action()
            done.set_result(None)
        except Exception as error:
            done.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return done


class Relay:
    """Another's line. `on_close` stands in for closing it, and `on_read` sees all that arrives."""

    def __init__(
        self,
        line: Line,
        on_close: Callable[[], None] = lambda: None,
        on_read: Callable[[bytes], None] = lambda data: None,
    ) -> None:
        self._line, self._on_close, self._on_read = line, on_close, on_read
        self.byte_seconds, self.latency = line.byte_seconds, line.latency
        self.patience = line.patience

    def write(self, data: bytes) -> None:
        self._line.write(data)

    def read(self, timeout: float) -> bytes:
        data = self._line.read(timeout)
        self._on_read(data)
        return data

    def now(self) -> float:
        return self._line.now()

    def restart(self, *, power: bool) -> Future[None] | None:
        return self._line.restart(power=power)

    @property
    def resets(self) -> bool:
        return can_reset(self._line)

    def set_baud(self, rate: int | None) -> bool:
        moved = set_baud(self._line, rate)
        self.byte_seconds = self._line.byte_seconds
        return moved

    def close(self) -> None:
        self._on_close()


class Stoppable(Relay):
    """A line whose conversation ends soon after `stop` is set."""

    def __init__(self, line: Line, stop: threading.Event) -> None:
        super().__init__(line, line.close)
        self._stop = stop

    def read(self, timeout: float) -> bytes:
        while not self._stop.is_set():
            data = super().read(min(timeout, _GLANCE_SECONDS))
            timeout -= _GLANCE_SECONDS
            if data or timeout <= 0:
                return data
        raise StoppedError
