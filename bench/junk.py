"""A gateway is sent malformed frames and well-formed forgeries of 64 to 8192 bytes. Each figure is
for the costliest kind, by its processor time in the quickest of eight batches.

Each kind is tried at four lengths, over loopback UDP and on SQLite, in batches of 256 from a sender
that has shown no key. The time covers receiving, unframing, queueing and judging. Malformed junk is
the starts of frames repeated, as many small frames as fit, and one long frame with all or many of
its bytes escaped. A forgery is a packet, bare or framed, for an unknown address or with a wrong tag
for a known one. Only the database and the cipher can refuse that, where random bytes fail at their
length or first byte, so it is also compared with an authentic packet of the same form.
"""

import contextlib
import os
import socket
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from bench.ingest import populate
from bench.node import Node
from rasura.fleet.framing import LONGEST_PACKET
from rasura.fleet.gateway import BATCH_PACKETS, Gateway, Settings
from rasura.fleet.udp import LOOPBACK
from rasura.protocol.frames import ANSWER, Frame, Operation
from rasura.verifier import Verifier

TITLE = "Junk at the gateway"
NAMES = {
    "fleet.junk_us": "microseconds a datagram",
    "fleet.junk_over_random": "times the cost of random bytes",
    "fleet.malformed_over_random": "without the forgeries",
    "fleet.forgery_over_authentic": "times the cost of an authentic packet, for a forgery",
}

_LENGTHS = (64, LONGEST_PACKET, 2100, 8192)
_TURNS, _IN_FLIGHT = 8, 8


def _framed(packet: bytes) -> bytes:
    return Frame(Operation.PACKET | ANSWER, 0, body=packet).encode()


def _malformed(length: int) -> list[bytes]:
    start, escapes = _framed(b"")[:3], min((length - 20) // 2, LONGEST_PACKET)
    repeated = b"\xc0\x01", b"\xc0", start, _framed(b"x"), start + b"\xdb" * length
    bodies = b"\xc0" * escapes, b"\xdb" * min(escapes, 60) + bytes(2 * max(escapes - 62, 0))
    return [(each * length)[:length] for each in repeated] + [
        _framed(each[:LONGEST_PACKET]).ljust(length, b"\0") for each in bodies
    ]


def _seconds(gateway: Gateway, kinds: Sequence[Callable[[], bytes]]) -> list[float]:
    """Return each kind's least time for a datagram. The kinds take turns."""
    assert gateway.udp
    least = [float("inf")] * len(kinds)
    for _ in range(_TURNS):
        for at, make in enumerate(kinds):
            spent = 0.0
            with socket.socket(type=socket.SOCK_DGRAM) as radio:
                for _ in range(BATCH_PACKETS // _IN_FLIGHT):
                    for _ in range(_IN_FLIGHT):
                        radio.sendto(make(), gateway.udp.address)
                    start = time.process_time()
                    for _ in range(_IN_FLIGHT):
                        gateway.receive()
                    spent += time.process_time() - start
            start = time.process_time()
            gateway.step()
            least[at] = min(least[at], (spent + time.process_time() - start) / BATCH_PACKETS)
    return least


def _compare(gateway: Gateway, node: Node, length: int) -> tuple[float, float, float, float]:
    data = bytes(min(length, LONGEST_PACKET) - 50)
    forgers = Node(os.urandom(16), node.address), Node(os.urandom(16), node.address ^ 1)
    kinds: list[Callable[[], bytes]] = [partial(os.urandom, length)]
    kinds += [partial(bytes, each) for each in _malformed(length)]
    for sender in *forgers, node:
        kinds += [
            partial(sender.seal, data),
            partial(lambda its: _framed(its.seal(data)).ljust(length, b"\0"), sender),
        ]
    noise, *malformed, bare, framed, lost_bare, lost_framed, real_bare, real_framed = _seconds(
        gateway, kinds
    )
    bare, framed = max(bare, lost_bare), max(framed, lost_framed)
    costliest, forged = max(*malformed, bare, framed), max(bare / real_bare, framed / real_framed)
    return costliest * 1e6, costliest / noise, max(malformed) / noise, forged


def measure() -> dict[str, float]:
    with contextlib.ExitStack() as resources:
        folder = Path(resources.enter_context(tempfile.TemporaryDirectory()))
        (node,) = populate(resources.enter_context(Verifier.init(folder)).home, 1)
        gateway = resources.enter_context(Gateway(folder, Settings(devices=(), udp=(LOOPBACK, 0))))
        found = [_compare(gateway, node, length) for length in _LENGTHS]
    return {name: round(max(each), 2) for name, *each in zip(NAMES, *found, strict=True)}
