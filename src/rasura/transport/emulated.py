"""The line to an emulated device, in virtual time."""

import contextlib
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future

from rasura.board.link import Link
from rasura.emulator import Device
from rasura.emulator.air import Air
from rasura.emulator.backends import SLACK_SECONDS
from rasura.emulator.remote import ControlSocket
from rasura.emulator.storage import stored_emulator, stored_link
from rasura.transport.line import Line


class EmulatedLine:
    latency = 0.001
    patience = 0.05

    def __init__(self, machine: Device, link: Link | None = None) -> None:
        self._machine = machine
        link = link or stored_link(machine.directory, machine.board)
        self._ends = Air(machine, link) if link.longest_delay or link.loss else machine
        self.byte_seconds = link.byte_seconds
        machine.set_baud(link.baud)
        slack = SLACK_SECONDS.get(stored_emulator(machine.directory), 0)
        self._plain = self._ends is machine and link.baud == machine.board.baud
        self.latency += link.longest_delay + slack
        self.patience += 2 * link.longest_delay + slack / 8

    def write(self, data: bytes) -> None:
        self._ends.write(data)

    def read(self, timeout: float) -> bytes:
        return self._ends.read(timeout)

    def now(self) -> float:
        return self._machine.now()

    def restart(self, *, power: bool) -> Future[None]:
        if power:
            self._machine.power_cycle()
        else:
            self._machine.reset()
        done: Future[None] = Future()
        done.set_result(None)
        return done

    def set_baud(self, rate: int | None) -> bool:
        """A modelled link, such as a radio's, has a rate of its own."""
        if not self._plain:
            return False
        self._machine.set_baud(rate := rate or self._machine.board.baud)
        self.byte_seconds = 10 / rate
        return True

    def close(self) -> None:
        self._machine.close()


@contextlib.contextmanager
def in_real_time(line: Line) -> Iterator[Callable[[float], bytes]]:
    """Yield a way to listen for some seconds of the wall clock, while `rasura emu` still works."""
    assert isinstance(line, EmulatedLine)
    machine = line._machine
    with contextlib.closing(ControlSocket(machine, machine.drop_queued)) as control:

        def listen(seconds: float) -> bytes:
            control.answer()
            lead = time.monotonic() - line.now()
            data = line.read(seconds)
            time.sleep(max(0.0, lead + line.now() - time.monotonic()))
            return data

        yield listen
