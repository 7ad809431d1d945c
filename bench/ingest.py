"""A gateway on SQLite receives, checks, stores and acknowledges packets from 100,000 devices, over
loopback UDP, with a synced commit for every 256. Its floor inserts them unchecked.

Each device has a key of its own and was heard once before; the records are written directly, not by
enrolment. Packets of 32 data bytes come from devices chosen at random, sealed by the device
library. The floor uses the same table, through SQLAlchemy. The two take turns of 30 batches, and
each figure is the mean by the wall clock.
"""

import contextlib
import os
import random
import socket
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

from sqlalchemy import insert

from bench.node import Node
from rasura.board import load_board
from rasura.fleet.gateway import BATCH_PACKETS, Gateway, Settings
from rasura.fleet.ingest import ingest
from rasura.fleet.udp import LOOPBACK
from rasura.protocol import link
from rasura.protocol.identity import Options
from rasura.protocol.link_keys import install_id_for, link_key, salted
from rasura.store.home import Home
from rasura.store.schema import boards, devices, links, readings
from rasura.verifier import Verifier

TITLE = "Readings"
NAMES = {
    "fleet.ingest_us": "microseconds a packet",
    "fleet.ingest_floor_us": "microseconds for the floor",
    "fleet.ingest_over_floor": "times the floor",
    "fleet.ingest_packets_per_second": "packets a second on one core",
}

_SEALED = "mac_key", "link_root", "order_key"
_DEVICES = 100_000
_TURNS, _BATCHES = 3, 30


def populate(home: Home, count: int) -> list[Node]:
    """Write the records of attested devices, and return the devices' ends of their links."""
    board, chance = load_board("virt-m4"), random.Random(1)
    common = {
        **{"stage": "enrolled", "board": "bench", "port": {"url": "loop://"}},
        **{"options": asdict(Options()), "chain_index": 0, "chain_asked": 0, "erase_attempts": 0},
        **{"holds_fill": False, "verdict": "affirming", "reason": "runs release 1.0"},
        **{"checked_at": home.clock(), "expires_at": home.clock() + 86400},
    }
    records, addresses, nodes = [], [], []
    for number, address in enumerate(chance.sample(range(link.ADDRESSES), count)):
        secrets = {name: os.urandom(32) for name in (*_SEALED, "chain_key", "measurement")}
        who = {"name": f"device-{number}", "device_id": (device_id := os.urandom(16))}
        install_id = install_id_for(address, os.urandom)
        sealed = {name: home.database.seal.close(secrets[name], device_id) for name in _SEALED}
        records.append({**common, **secrets, **sealed, **who, "install_id": install_id})
        addresses.append({**who, "address": address, "issued_id": install_id})
        root = salted(secrets["link_root"], home.database.seal, device_id, install_id)
        nodes.append(Node(link_key(root, install_id), address))
    with home.database.writing() as connection:
        connection.execute(insert(boards).values(digest="bench", description=board.text))
        connection.execute(insert(devices), records)
        connection.execute(insert(links), addresses)
    return nodes


def measure() -> dict[str, float]:
    with contextlib.ExitStack() as resources:
        folder = Path(resources.enter_context(tempfile.TemporaryDirectory()))
        home = resources.enter_context(Verifier.init(folder)).home
        nodes, chance = populate(home, _DEVICES), random.Random(2)
        gateway = resources.enter_context(Gateway(folder, Settings(devices=(), udp=(LOOPBACK, 0))))
        for first in range(0, _DEVICES, 10_000):
            ingest(gateway.home, [node.seal(bytes(32)) for node in nodes[first : first + 10_000]])
        radio = resources.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        assert gateway.udp

        def floor() -> None:
            assert gateway.udp
            packets = [gateway.udp.socket.recvfrom(2048)[0] for _ in range(BATCH_PACKETS)]
            fixed = {"at": home.clock(), "epoch": 1, "sequence": 1, "verdict": "none"}
            rows = [{"device": names[p[1:4]], "data": p[12:-16], **fixed} for p in packets]
            with gateway.home.database.writing() as connection:
                connection.execute(insert(readings), rows)

        def checked() -> None:
            for _ in range(BATCH_PACKETS):
                gateway.receive()
            gateway.step()

        names = {n.address.to_bytes(3, "little"): f"device-{i}" for i, n in enumerate(nodes)}
        seconds = {floor: 0.0, checked: 0.0}
        for work in ([floor] * _BATCHES + [checked] * _BATCHES) * _TURNS:
            for node in chance.sample(nodes, BATCH_PACKETS):
                radio.sendto(node.seal(chance.randbytes(32)), gateway.udp.address)
            start = time.perf_counter()
            work()
            seconds[work] += time.perf_counter() - start
        packets = _TURNS * _BATCHES * BATCH_PACKETS
        assert gateway.counts == {"accepted": packets}, gateway.counts
    unchecked, whole = seconds[floor] / packets, seconds[checked] / packets
    return {
        "fleet.ingest_us": round(whole * 1e6, 1),
        "fleet.ingest_floor_us": round(unchecked * 1e6, 1),
        "fleet.ingest_over_floor": round(whole / unchecked, 2),
        "fleet.ingest_packets_per_second": round(1 / whole),
    }
