"""One `rasura worker` attests 2048 C provers, through PostgreSQL and Mosquitto on loopback. Only
its own processor time counts. Its floor sends messages of the same size, and stores each reply
unchecked.

The provers are virt-m4 devices with both checks on. After a round to warm up, the worker attests
them all three times more. Its time is for all its threads: the job queue, records, orders, the MQTT
client, checking and storing. The floor has the same client and batches, and rounds of the two take
turns.
"""

import contextlib
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil
from sqlalchemy import insert, update

from bench.prover import Prover, enter
from rasura.board import load_board
from rasura.protocol.identity import Credentials, Options
from rasura.store.database import Database
from rasura.store.schedule import BATCH_DEVICES
from rasura.store.schema import devices, readings
from rasura.transport.broker import Broker
from rasura.transport.courier import Call, MqttCourier
from rasura.verifier import Verifier
from tests.support.mqtt import Bridge, Mosquitto
from tests.support.postgres import Postgres

TITLE = "A worker"
NAMES = {
    "fleet.broker_attest_cpu_us": "microseconds an attestation",
    "fleet.broker_floor_cpu_us": "microseconds for the floor",
    "fleet.broker_attest_over_floor": "times the floor",
}

_PROVERS, _ROUNDS = 2048, 3
_REPLY_BYTES = 2410


class _Echo:
    def __init__(self) -> None:
        self.credentials = Credentials(os.urandom(16), Options())

    def answer(self, request: bytes) -> bytes:
        return bytes(_REPLY_BYTES)


def _floor(database_url: str, broker_url: str, ids: list[bytes], request_bytes: int) -> float:
    row = {"device": "floor", "at": 0, "epoch": 1, "sequence": 1, "verdict": "none"}
    with (
        contextlib.closing(Database(database_url)) as database,
        contextlib.closing(MqttCourier(Broker.parse(broker_url))) as courier,
    ):
        courier.require()
        start = time.process_time()
        for first in range(0, len(ids), BATCH_DEVICES):
            batch = ids[first : first + BATCH_DEVICES]
            answers = courier.exchange([Call(each, bytes(request_bytes), 10) for each in batch])
            rows = [row | {"data": each[:32]} for each in answers if isinstance(each, bytes)]
            assert len(rows) == len(batch)
            with database.writing(concurrent=True) as connection:
                connection.execute(insert(readings), rows)
        return time.process_time() - start


def _round(worker: subprocess.Popen[bytes], database: Database) -> float:
    """Make every device due, and return the worker's time until all are `affirming`."""
    assert worker.stdout
    process, left = psutil.Process(worker.pid), _PROVERS
    start = sum(process.cpu_times()[:2])
    with database.writing() as connection:
        connection.execute(update(devices).values(tried_at=None))
    while left:
        if (told := json.loads(worker.stdout.readline()))["event"] == "batch":
            assert told["verdicts"] == {"affirming": told["devices"]}, told
            left -= told["devices"]
    return sum(process.cpu_times()[:2]) - start


def measure() -> dict[str, float]:
    with contextlib.ExitStack() as resources:
        folder = Path(resources.enter_context(tempfile.TemporaryDirectory()))
        url = resources.enter_context(Postgres()).new_database()
        broker = resources.enter_context(Mosquitto(folder))
        verifier = resources.enter_context(Verifier.init(folder, database_url=url))
        home, board = verifier.home, load_board("virt-m4")
        (image := folder / "image.bin").write_bytes(slot := os.urandom(board.slot.length))
        release = verifier.add_release("1.0", image, board, vectors=False)
        provers = {f"device-{n}": Prover(home, slot, n, Options()) for n in range(_PROVERS)}
        enter(home, board, release, broker.url, provers, tried_at=home.clock())
        echoes = {f"echo-{n}": _Echo() for n in range(_PROVERS)}
        ids = [each.credentials.device_id for each in echoes.values()]
        bridge = resources.enter_context(Bridge(broker.url, provers | echoes))

        command = [sys.executable, "-m", "rasura", "worker", "--json", "--home", str(folder)]
        environment = os.environ | {"RASURA_DATABASE_URL": url}
        worker = resources.enter_context(
            subprocess.Popen(command, stdout=subprocess.PIPE, env=environment)
        )
        resources.callback(worker.terminate)
        pool = resources.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
        _round(worker, home.database)
        whole = floor = 0.0
        for _ in range(_ROUNDS):
            whole += _round(worker, home.database)
            size = len(bridge.requests[-1])
            floor += pool.submit(_floor, url, broker.url, ids, size).result()
    count = _ROUNDS * _PROVERS
    return {
        "fleet.broker_attest_cpu_us": round(whole / count * 1e6),
        "fleet.broker_floor_cpu_us": round(floor / count * 1e6),
        "fleet.broker_attest_over_floor": round(whole / floor, 2),
    }
