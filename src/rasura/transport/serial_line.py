"""The line to a device on a serial port or a pyserial URL."""

import contextlib
import errno
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import cached_property, partial

import serial

from rasura.errors import UnreachableError, UsageError
from rasura.protocol.frames import MAX_BODY_BYTES
from rasura.transport.commands import run_command
from rasura.transport.descriptors import widen_pyserial
from rasura.transport.line import VanishedError, in_background
from rasura.transport.port import Port
from rasura.transport.probe import reset_by_probe

_POLL_SECONDS = 0.01
_RESET_SECONDS = 0.02
#: Long enough for SRAM to forget at room temperature. Enrolment notices if it was not.
_POWER_OFF_SECONDS = 0.3
_STUCK_SECONDS = 2
_MOST_BYTES_A_READ = 4096

if sys.platform == "win32":
    _TerminalError = OSError
else:
    import termios

    _TerminalError = termios.error
_PORT_ERRORS = (OSError, ValueError, _TerminalError)

widen_pyserial()


class SerialLine:
    latency = 0.05  # USB adapters hold bytes back for up to 16 ms each way
    patience = 0.3

    def __init__(self, port: Port, baud: int) -> None:
        self._port, self._transport, self._baud = port, port.transport, baud
        self.byte_seconds = 10 / baud
        reset = "none" if port.reset_command or _uses(port.power_line, "dtr") else "dtr"
        self._reset_line, power = port.reset_line or reset, self._transport.power_line
        power = "none" if port.power_command or _uses(self._reset_line, power) else power
        self._power_line = port.power_line or power
        self._serial, self._vanished = _unopened(port, baud), False
        for name in ("dtr", "rts"):  # many adapters are silent unless a free line is asserted
            setattr(self._serial, name, name not in (self._reset_line, self._power_line))
        try:
            self._open()
        except _PORT_ERRORS as error:
            raise UnreachableError(*_failure(port.url, error)) from None

    def write(self, data: bytes) -> None:
        with self._reporting():
            if self._vanished:
                self._open()
            self._serial.write(data)

    def read(self, timeout: float) -> bytes:
        deadline = self.now() + timeout
        data = b""
        with self._reporting():
            while not data and deadline - self.now() > _POLL_SECONDS:
                data = self._serial.read(1)
            if not data:  # a read would wait for a whole poll, and a ROM listens for less
                time.sleep(max(deadline - self.now(), 0))
            while len(data) < _MOST_BYTES_A_READ and (waiting := self._serial.in_waiting):
                data += self._serial.read(waiting)
        return data

    def now(self) -> float:
        return time.monotonic()

    def restart(self, *, power: bool) -> Future[None] | None:
        action = self._switch(power)
        return in_background(action) if action else None

    @property
    def resets(self) -> bool:
        return self._switch(power=False) is not None

    def set_baud(self, rate: int | None) -> bool:
        if not self._transport.controls_uart:
            return False
        before = self._serial.baudrate
        try:
            self._serial.baudrate = rate or self._baud
        except _PORT_ERRORS:  # the adapter lacks that rate
            with contextlib.suppress(*_PORT_ERRORS):
                self._serial.baudrate = before
            return False
        self.byte_seconds = 10 / (rate or self._baud)
        return True

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._serial.close()

    def _open(self) -> None:
        self._serial.open()
        self._vanished = False
        inverted = "!" in self._reset_line + self._power_line
        if sys.platform != "win32" and inverted and not self._transport.networked:
            # Closing would otherwise drop the lines, and leave the device in reset or switched off.
            settings = termios.tcgetattr(self._serial.fileno())
            settings[2] &= ~termios.HUPCL
            termios.tcsetattr(self._serial.fileno(), termios.TCSANOW, settings)

    def _switch(self, power: bool) -> Callable[[], None] | None:
        if command := self._port.power_command if power else self._port.reset_command:
            return partial(run_command, command)
        line = self._power_line if power else self._reset_line
        if line == "probe":
            return partial(reset_by_probe, self._serial.port or "", self._port.probe)
        if line == "break" and self._transport.controls_uart:
            return partial(self._pulse, "break_condition", _RESET_SECONDS)
        if line != "none" and self._has_modem_lines:
            return partial(self._pulse, line, _POWER_OFF_SECONDS if power else _RESET_SECONDS)
        return None

    @cached_property
    def _has_modem_lines(self) -> bool:
        try:
            self._serial.dtr = self._serial.dtr  # a pty refuses this
        except OSError:
            return False
        return self._transport.controls_uart

    def _pulse(self, line: str, seconds: float) -> None:
        name, active = line.lstrip("!"), not line.startswith("!")
        try:
            setattr(self._serial, name, active)
        except _PORT_ERRORS as error:
            raise UnreachableError(*_failure(self._port.url, error)) from None
        time.sleep(seconds)
        with contextlib.suppress(*_PORT_ERRORS):  # if the adapter has gone, reopening sets it
            setattr(self._serial, name, not active)

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except _PORT_ERRORS as error:
            if self._transport.networked or isinstance(error, serial.SerialTimeoutException):
                raise UnreachableError(*_failure(self._port.url, error)) from None
            self.close()
            self._vanished = True
            raise VanishedError(*_failure(self._port.url, error)) from None


def _unopened(port: Port, baud: int) -> serial.Serial:
    try:
        unopened = serial.serial_for_url(
            port.url, baudrate=baud, timeout=_POLL_SECONDS, exclusive=True, do_not_open=True
        )
    except (ValueError, TypeError, re.error) as error:
        raise UsageError("bad-port", f"{port.url} is not a port: {error}") from None
    except OSError as error:  # hwgrep:// found no such adapter
        raise UnreachableError(*_failure(port.url, error)) from None
    if not (port.transport.networked and port.transport.controls_uart):  # RFC 2217 has its own
        unopened.write_timeout = _STUCK_SECONDS + 2 * MAX_BODY_BYTES * 10 / baud
    return unopened


def _failure(url: str, error: BaseException) -> tuple[str, str]:
    """Return a code, and say what pyserial buries under its own wording."""
    cause = error.__context__ if isinstance(error.__context__, OSError) else error
    number = getattr(cause, "errno", None)
    if number in (errno.EAGAIN, errno.EBUSY):
        return "port-busy", f"{url} is in use by another program"
    if number in (errno.EPIPE, errno.ECONNRESET) or "support RFC2217" in str(error):
        problem = "the server hung up or does not answer; it may have another client"
    elif isinstance(error.__context__, _TerminalError):
        problem = "not a serial port, or unplugged"
    else:
        problem = os.strerror(number) if number and number > 0 else str(error)
    return "port-failed", f"{url}: {problem}"


def _uses(line: str | None, name: str) -> bool:
    return line is not None and line.endswith(name)
