"""Opens whatever leads to a port: a channel on a wire, or a broker's courier."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from rasura.board import Board
from rasura.errors import UsageError
from rasura.transport.channel import Channel
from rasura.transport.courier import Courier, Couriers
from rasura.transport.lending import borrow
from rasura.transport.line import Line, Prompt, Stoppable
from rasura.transport.port import TRANSPORTS, Port, Transport

Connect = Callable[[Port, Board], Line]


def open_line(home: Path, port: Port, board: Board) -> Line:
    """Open a wire, once any gateway of this home has let go of it."""
    if (opener := port.transport.open) is None:
        raise not_a_wire()
    return borrow(home, port, partial(opener, home, port.for_board(board)))


def not_a_wire() -> UsageError:
    return UsageError(
        "through-broker",
        "a broker, or UDP, carries only readings, attestation and staged updates: its delays would "
        "hide a device that fetches its answers in a timed erasure, and it cannot reset one into "
        "its ROM. Run this on the machine wired to the device, with --port",
    )


class Switchboard:
    """Threads may share one. `connect` opens every wire, and so may know other kinds of port."""

    def __init__(
        self, home: Path, prompt: Prompt | None = None, connect: Connect | None = None
    ) -> None:
        self._home, self._prompt, self._connect = home, prompt, connect
        self._prompting, self._couriers = threading.Lock(), Couriers()

    def transport(self, port: Port) -> Transport:
        try:
            return port.transport
        except UsageError:
            if self._connect is None:
                raise
            return TRANSPORTS[""]

    @contextlib.contextmanager
    def reach(
        self, port: Port, board: Board, stop: threading.Event | None = None
    ) -> Iterator[Courier]:
        """On a wire this is a `Channel`, whose conversation ends soon after `stop` is set."""
        if self.transport(port).batches:
            yield self._couriers.to(port.url)
            return
        opened = (self._connect or partial(open_line, self._home))(port, board)
        line = Stoppable(opened, stop) if stop else opened
        prompt = partial(self._ask, port) if self._prompt else None
        with contextlib.closing(Channel(line, prompt, port.max_baud)) as channel:
            yield channel

    def close(self) -> None:
        """Exchanges through brokers that are under way raise."""
        self._couriers.close()

    def _ask(self, port: Port, instruction: str) -> None:
        assert self._prompt
        with self._prompting:
            self._prompt(f"{instruction} ({port.url})")
