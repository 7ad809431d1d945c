"""Ways to put traffic through a gateway."""

import os
import time

from bench.node import Node
from rasura.fleet.framing import downlink, uplinks
from rasura.fleet.ingest import ingest
from rasura.protocol.frames import Decoder
from rasura.protocol.link import LinkSuite
from rasura.store.links import Links
from rasura.store.readings import Readings


def registered(site, name="node"):
    key = os.urandom(16)
    return Node(
        key, Links(site.verifier.home.database).register(name, LinkSuite.ASCON, key).address
    )


def stored(site, *names):
    readings = Readings(site.verifier.home.database)
    return list(readings.between(0, readings.newest_id(), names))


def until(condition, seconds=60):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def heard(machine, seconds):
    """Run a device in virtual time, and return its packets and all that it sent."""
    end, sent = machine.now() + seconds, b""
    while machine.now() < end - 1e-6:
        sent += machine.read(end - machine.now())
    return uplinks(Decoder().feed(sent)), sent


def converse(site, name, seconds, home=None):
    """Wire a device straight to the ingestion step. Return its packets, with their outcomes."""
    log = []
    with site.rack.open(name) as machine:
        for _ in range(seconds * 4):
            packets = heard(machine, 0.25)[0]
            receipts = ingest(home or site.verifier.home, packets)
            for packet, receipt in zip(packets, receipts, strict=True):
                log.append((packet, receipt.outcome))
                machine.write(b"".join(map(downlink, receipt.replies)))
        heard(machine, 0.2)
    return log
