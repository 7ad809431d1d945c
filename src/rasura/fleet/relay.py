"""Lets a command of the same home talk to a device that reaches the gateway over UDP."""

import contextlib
from functools import partial
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path

from rasura.errors import UnreachableError
from rasura.fleet.crew import Crew
from rasura.fleet.peers import Peers
from rasura.store.keyfile import new_file
from rasura.transport.relayed import relay_pointer

_MOST_BYTES = 8192
_GLANCE_SECONDS, _IDLE_SECONDS = 0.002, 0.05


class UdpRelay:
    """Its socket lies in a temporary folder that only this user can enter."""

    def __init__(self, home: Path, peers: Peers, crew: Crew) -> None:
        self._pointer, self._peers, self._crew = relay_pointer(home), peers, crew
        self._listener = Listener(family="AF_UNIX", backlog=128)
        self._address = str(self._listener.address)
        self._pointer.parent.mkdir(exist_ok=True)
        with new_file(self._pointer, replace=True) as file:
            file.write(self._address.encode())

    def run(self) -> None:
        """Serve until the crew stops, and `wake` is called."""
        while not self._crew.stopping:
            self._crew.spawn(partial(self._serve, self._listener.accept()))

    def wake(self) -> None:
        with contextlib.suppress(OSError):
            Client(self._address, "AF_UNIX").close()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._listener.close()
            if self._pointer.read_text() == self._address:
                self._pointer.unlink()

    def _serve(self, command: Connection) -> None:
        with command, contextlib.suppress(OSError, EOFError):
            if command.poll(1):
                name = command.recv_bytes(_MOST_BYTES).decode(errors="replace")
                while not self._crew.stopping:
                    with contextlib.suppress(UnreachableError):  # the gateway is talking to it
                        self._carry(command, name)
                    if command.poll(_IDLE_SECONDS):
                        command.recv_bytes(_MOST_BYTES)

    def _carry(self, command: Connection, name: str) -> None:
        """Pass datagrams both ways, for as long as the device keeps its address."""
        if peer := self._peers.with_agent(name):
            with peer.listener.line_to(peer) as line:
                while not self._crew.stopping and self._peers.with_agent(name) == peer:
                    while command.poll():
                        line.write(command.recv_bytes(_MOST_BYTES))
                    if datagram := line.read(_GLANCE_SECONDS):
                        command.send_bytes(datagram)
