"""The gateway's UDP socket.

A datagram is a bare packet, or whole frames exactly as on a UART. A device that sends frames has
an agent behind them, and so can be attested.
"""

import contextlib
import queue
import selectors
import socket
from collections.abc import Container, Iterator
from typing import Any, NamedTuple

from rasura.errors import UnreachableError, UsageError
from rasura.fleet.framing import downlink, first_uplinks
from rasura.transport.relayed import Datagrams

LOOPBACK = "127.0.0.1"
_FRAME_START = b"\xc0"  # no packet starts so
_MOST_BYTES = 8192
_BUFFER_BYTES = 4 << 20
_IDLE_SECONDS = 0.05
#: Of one datagram, from a sender that has shown a key. A stranger gets only its first looked at.
_MOST_FRAMES = 64
_WAITING_ANSWERS = 64


def parse_endpoint(text: str) -> tuple[str, int]:
    """Read `PORT`, `HOST:PORT` or `[IPV6]:PORT`. The host is loopback unless one is given."""
    host, _, port = text.rpartition(":")
    if not (port.isascii() and port.isdigit() and len(port) <= 5 and int(port) <= 65535):
        raise UsageError("bad-address", f"write PORT or HOST:PORT, not {text[:80]!r}")
    return host.strip("[]") or LOOPBACK, int(port)


class Sender(NamedTuple):
    """The way back to a sender."""

    listener: "UdpListener"
    address: Any
    framed: bool

    def send(self, packet: bytes) -> None:
        self.write(downlink(packet) if self.framed else packet)

    def write(self, data: bytes) -> None:
        try:
            self.listener.socket.sendto(data, self.address)
        except OSError:  # to the device this is one more lost datagram
            return


class UdpListener:
    def __init__(self, host: str, port: int) -> None:
        self._calls: dict[Any, queue.Queue[bytes]] = {}
        with contextlib.ExitStack() as undo:
            try:
                family, kind, _, _, address = socket.getaddrinfo(
                    host, port, type=socket.SOCK_DGRAM
                )[0]
                self.socket = undo.enter_context(socket.socket(family, kind))
                self.socket.bind(address)
            except (OSError, UnicodeError) as error:
                problem = getattr(error, "strerror", None) or "not a host name"
                raise UnreachableError(
                    "cannot-listen", f"cannot listen on UDP {host}:{port}: {problem}"
                ) from None
            undo.pop_all()
        with contextlib.suppress(OSError):
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)
        self.socket.setblocking(False)  # with a time-out, every call would poll first
        self._readable = selectors.DefaultSelector()
        self._readable.register(self.socket, selectors.EVENT_READ)
        self.address: tuple[str, int] = self.socket.getsockname()[:2]

    def receive(self, known: Container[Sender]) -> tuple[Sender, list[bytes]] | None:
        """Return the packets of a datagram. If there is none, wait briefly and return None."""
        try:
            data, sender = self.socket.recvfrom(_MOST_BYTES)
        except (BlockingIOError, ConnectionError):
            self._readable.select(_IDLE_SECONDS)
            return None
        if not data.startswith(_FRAME_START):
            return Sender(self, sender, False), [data]
        if call := self._calls.get(sender):
            with contextlib.suppress(queue.Full):
                call.put_nowait(data)
        remote = Sender(self, sender, True)
        return remote, first_uplinks(data, _MOST_FRAMES if remote in known else 1)

    @contextlib.contextmanager
    def line_to(self, remote: Sender) -> Iterator["UdpLine"]:
        """Talk to a remote, unless someone else is doing so."""
        answers = queue.Queue[bytes](_WAITING_ANSWERS)
        if self._calls.setdefault(remote.address, answers) is not answers:
            raise UnreachableError("port-busy", "another conversation with it is under way")
        try:
            yield UdpLine(remote, answers)
        finally:
            del self._calls[remote.address]

    def close(self) -> None:
        self._readable.close()
        self.socket.close()


class UdpLine(Datagrams):
    def __init__(self, remote: Sender, answers: queue.Queue[bytes]) -> None:
        self._remote, self._answers = remote, answers

    def write(self, data: bytes) -> None:
        self._remote.write(data)

    def read(self, timeout: float) -> bytes:
        try:
            return self._answers.get(timeout=timeout)
        except queue.Empty:
            return b""

    def close(self) -> None:
        pass
