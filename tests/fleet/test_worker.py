"""Workers and a gateway as processes, on a real PostgreSQL and a real Mosquitto."""

import contextlib
import signal
import threading
import time
from pathlib import Path

import psycopg
from procrastinate.schema import SchemaManager
from sqlalchemy import update

from rasura.protocol.messages import Kind
from rasura.store import jobs
from rasura.store.schema import devices as records
from tests.support.gateway import stored, until
from tests.support.mqtt import Bridge, Mosquitto, provers
from tests.support.service import Service
from tests.support.site import on_postgresql


class Sensors(threading.Thread):
    """Each device sends readings one after another, and repeats one until it is acknowledged."""

    def __init__(self, bridge, devices):
        super().__init__()
        self._bridge, self._closed, self.acknowledged = bridge, threading.Event(), set()
        self._nodes = {name: device.node() for name, device in devices.items()}
        self.start()

    def run(self):
        sent = {name: (1, node.seal(b"1")) for name, node in self._nodes.items()}
        while not self._closed.wait(0.25):
            while self._bridge.downlinks:
                name, packet = self._bridge.downlinks.pop()
                if (number := sent[name][0]) in self._nodes[name].acknowledged(packet):
                    self.acknowledged.add((name, number))
                    sent[name] = number + 1, self._nodes[name].seal(b"%d" % (number + 1))
            for name, (_, packet) in sent.items():
                self._bridge.uplink(name, packet)

    def close(self):
        self._closed.set()
        self.join()


def query(site, statement):
    time.sleep(0.2)  # it is polled, and a login is dear
    with psycopg.connect(site.database_url) as connection:
        return connection.execute(statement).fetchall()


@on_postgresql
def test_the_fleet_outlives_a_worker_the_broker_and_the_database(site, tiny, postgres, tmp_path):
    with contextlib.ExitStack() as stack:
        broker = stack.enter_context(Mosquitto(tmp_path))
        # Two spellings of the broker make two batches of few devices.
        devices = provers(site, tiny, broker.url, 20)
        devices |= provers(site, tiny, f"{broker.url}/rasura", 20, first=20)
        bridge = stack.enter_context(Bridge(broker.url, devices))

        def start(kind, *arguments):
            return stack.enter_context(contextlib.closing(kind(*arguments)))

        def hold_a_round():
            """Return once a worker has opened challenges that no device will answer yet."""
            bridge.deaf, seen = True, set(bridge.requests)
            with site.verifier.home.database.writing() as connection:
                connection.execute(update(records).values(checked_at=None, verdict="none"))
            until(lambda: set(bridge.requests[:]) - seen)

        def recover():
            bridge.deaf, heard = False, len(sensors.acknowledged)
            distrusted = "SELECT name FROM devices WHERE verdict <> 'affirming'"
            until(lambda: not query(site, distrusted), 120)
            until(lambda: len(sensors.acknowledged) > heard + 4)

        bridge.deaf = True
        options = "worker", "--retry", 2, "--dead-after", 3, "--batches", 1
        workers = [start(Service, site, *options) for _ in range(2)]
        gateway = start(Service, site, "serve", "--udp", "off", "--mqtt", broker.url)
        sensors = start(Sensors, bridge, dict(list(devices.items())[:4]))

        # There are two batches and each worker takes one, so the dead one leaves a job behind.
        until(lambda: len({request[2:18] for request in bridge.requests[:]}) == len(devices))
        busy = "SELECT DISTINCT worker_id FROM procrastinate_jobs WHERE status = 'doing'"
        until(lambda: len(query(site, busy)) == 2)
        workers[0].end()
        recover()
        assert workers[1].events("recovered")
        workers[0] = start(Service, site, *options)
        until(lambda: workers[0].events("working"))

        hold_a_round()
        broker.kill()
        until(lambda: any(each.events("problem") for each in workers))
        broker.start()
        recover()

        hold_a_round()
        postgres.crash()
        try:
            bridge.deaf = False  # the answers arrive, and cannot be stored
            until(lambda: gateway.events("problem"))
        finally:
            postgres.start()
        recover()

        # Nothing is due now, so the queue empties and stays empty.
        until(lambda: not query(site, "SELECT id FROM procrastinate_jobs"))
        sensors.close()
        assert [each.end(signal.SIGTERM) for each in (*workers, gateway)] == [0, 0, 0]
        assert all(each.events("stopped") for each in (*workers, gateway))

    assert {each.verdict for each in site.verifier.status()} == {"affirming"}
    assert not query(site, "SELECT id FROM events WHERE verdict = 'contraindicated'")
    assert len({each for each in bridge.requests if each[0] == Kind.ATTEST}) > 3 * len(devices)
    kept = [(each.device, int(each.data)) for each in stored(site)]
    assert len(set(kept)) == len(kept)
    assert sensors.acknowledged <= set(kept)


def test_a_worker_refuses_sqlite(cli):
    outcome = cli("worker")
    assert (outcome.status, "PostgreSQL" in outcome.stderr) == (2, True)


def test_a_worker_refuses_a_schedule_without_pause(cli):
    assert "at least 1 second" in cli("worker", "--attest-every", 0).stderr


@on_postgresql
def test_an_older_queue_is_migrated_once(site):
    folder = Path(SchemaManager.get_migrations_path())
    older = sorted(folder.glob("*.sql"))[:-2]
    with psycopg.connect(site.database_url, autocommit=True) as connection:
        for script in older:
            connection.execute(script.read_text())
        mark = f"rasura applied {older[-1].stem}"
        connection.execute(f"COMMENT ON TABLE procrastinate_jobs IS '{mark}'")
    functions = "SELECT proname FROM pg_proc WHERE proname LIKE 'procrastinate%' ORDER BY 1"
    before = query(site, functions)
    jobs.apply_schema(site.verifier.home.database)
    jobs.apply_schema(site.verifier.home.database)
    assert query(site, functions) != before
