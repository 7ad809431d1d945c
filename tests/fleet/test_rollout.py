"""Roll-outs to devices that run the ROM's and the agent's own C, through a real Mosquitto."""

import contextlib
import math
import signal
import time

import pytest
from sqlalchemy import insert, update

from rasura.fleet import roller
from rasura.fleet.gateway import Gateway, Settings
from rasura.protocol import conversation
from rasura.protocol.messages import Kind
from rasura.protocol.waves import Policy
from rasura.store.move import move_store
from rasura.store.rollouts import Rollouts
from rasura.store.schema import inventory, rollouts
from rasura.store.schema import rollout_devices as members
from rasura.transport import Port, courier
from rasura.transport.broker import Broker
from rasura.verifier.planning import _cut
from tests.support.chips import CRASHES, DEAF, GOOD, POCKET, chips, image, living
from tests.support.gateway import until
from tests.support.mqtt import Bridge
from tests.support.records import forge
from tests.support.service import Service
from tests.support.site import Site

OLD, NEW = image(GOOD), image(GOOD, 2)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(roller, "FIRST_PAUSE", 0.05)
    monkeypatch.setattr(courier, "REPEAT_SECONDS", 0.1)
    monkeypatch.setattr(courier, "PATIENCE_SECONDS", 0.5)
    monkeypatch.setattr(conversation, "work_seconds", lambda *_, **__: 0)


def latest(site):
    time.sleep(0.1)  # it is polled
    return Rollouts(site.verifier.home.database, time.time).latest(1)[0]


def reaches(site, state, seconds=60):
    try:
        return until(lambda: (found := latest(site)).state == state and found, seconds)
    except AssertionError:
        pytest.fail(f"it never was {state}: {latest(site)}")


def counted(rollout):
    return {str(fate): count for fate, count in rollout.devices.items() if count}


def waves_of(cli):
    """Return the names in each wave of the newest roll-out."""
    number, waves = cli("rollout", "status", "--json").json["rollouts"][-1]["id"], {}
    for each in cli("rollout", "status", number, "--json").json["devices"]:
        waves.setdefault(each["wave"], []).append(each["name"])
    return waves


@contextlib.contextmanager
def serving(site, broker, devices, **chances):
    events = []
    settings = Settings((), udp=None, mqtt=Broker.parse(broker.url), attest_every=0)
    with (
        living(devices.values()),
        Bridge(broker.url, devices, **chances) as bridge,
        Gateway(site.home, settings, lambda *e: events.append(e) or print(*e)).running() as gateway,
    ):
        bridge.roller = gateway._roller
        bridge.events = lambda kind: [facts for each, facts in events if each == kind]
        try:
            yield bridge
        finally:
            print(*Rollouts(site.verifier.home.database, time.time).members(1), sep="\n")


@pytest.mark.sweep
@pytest.mark.parametrize("size", [12, 1000])
def test_a_rollout_outlives_a_worker_the_bridge_the_broker_and_the_database(
    site, cli, postgres, broker, monkeypatch, size
):
    """Up to 8 devices of each wave are on serial ports of `rasura bridge`. The others are behind
    its code for the broker's side, in this process, which is dropped when that bridge is killed.
    """
    devices, patience = chips(site, broker.url, size), 60 + size
    site.release("2.0", POCKET, NEW)
    site.release("3.0", POCKET, image(CRASHES))
    move_store(site.home / "rasura.db", url := postgres.new_database())
    monkeypatch.setenv("RASURA_DATABASE_URL", url)
    (site.home / "release.key").unlink()
    assert cli("rollout", "start", "2.0", "--waves", "1,25%,100%").status == 0
    waves = waves_of(cli)
    wired = [devices[name] for names in waves.values() for name in names[: min(size // 12, 8)]]
    others = {name: chip for name, chip in devices.items() if chip not in wired}

    with contextlib.ExitStack() as stack:
        site = stack.enter_context(Site(site.home, database_url=url))
        ports = stack.enter_context(living(devices.values(), wired))

        def start(*arguments):
            return stack.enter_context(contextlib.closing(Service(site, *arguments)))

        def start_bridges():
            process = start("bridge", "--mqtt", broker.url, *ports)
            return process, stack.enter_context(Bridge(broker.url, others))

        def let_hear(wave, count=math.inf):
            for name in waves[wave]:
                devices[name].hears = count

        def stall(wave):
            """Return once a device of this wave holds a part of the package, and waits."""
            until(lambda: any(devices[name].hears <= 0 for name in waves[wave]), patience)

        def told(code):
            return any(e["code"] == code for each in workers for e in each.events("problem"))

        for wave in waves:
            let_hear(wave, 3000)
        options = "worker", "--dead-after", 3
        bridges, first = start_bridges(), start(*options)

        stall(1)
        first.end()
        let_hear(1, 3000)
        workers = [start(*options), start(*options)]
        stall(1)

        bridges[0].end()
        bridges[1].close()
        let_hear(1)
        bridges = start_bridges()

        stall(2)
        broker.kill()
        until(lambda: told("no-broker"))
        let_hear(2)
        broker.start()

        stall(3)
        postgres.crash()
        try:
            let_hear(3)  # transfers end and trials begin, and none of that can be stored
            until(lambda: told("database"))
        finally:
            postgres.start()

        assert counted(reaches(site, "finished", patience)) == {"confirmed": size}
        for chip in devices.values():
            chip.live(10_000)  # a trial would end now
        assert all(chip.runs(NEW) for chip in devices.values())

        assert cli("rollout", "start", "3.0", "--waves", "10%,100%").status == 0
        paused = reaches(site, "paused", patience)
        assert (paused.wave, "crashed" in paused.reason) == (1, True)
        until(lambda: counted(latest(site)).keys() == {"waiting", "reverted"}, patience)
        assert latest(site).failures <= math.ceil(size / 10)
        shown = cli("attest", "--all", "--json").json["devices"]
        assert [(each["release"], each["unanswered"]) for each in shown] == [("2.0", False)] * size
        assert {each["verdict"] for each in shown} == {"affirming", "warning"}
        assert all(chip.runs(NEW) for chip in devices.values())
        assert [each.end(signal.SIGTERM) for each in (*workers, bridges[0])] == [0, 0, 0]


def test_a_gateway_rolls_out_despite_loss_and_serves_a_sleeper_at_its_uplink(
    site, cli, broker, impatient
):
    devices = chips(site, broker.url, 4)
    site.release("2.0", POCKET, NEW)
    assert cli("rollout", "start", "2.0", "--waves", "1,100%").status == 0
    assert "waits for `rasura serve`" in cli("rollout", "status").stdout
    sleeper = devices[name := waves_of(cli)[2][0]]
    sleeper.hears = 0
    with serving(site, broker, devices, chaos=0.03) as bridge:
        until(lambda: latest(site).devices["confirmed"] == 3)
        database, its = site.verifier.home.database, members.c.missed_at.is_not(None)

        def put_off():
            """As if it had been silent for so long that the wave's time is up."""
            with database.writing() as connection:
                connection.execute(update(rollouts).values(wave_started_at=1))
                idle = update(members).where(its, members.c.holder.is_(None))
                return connection.execute(idle.values(due_at=time.time() + 3000)).rowcount

        until(put_off)
        assert counted(reaches(site, "lingering")) == {"waiting": 1, "confirmed": 3}
        sleeper.hears = math.inf
        packet = sleeper.node().seal(b"awake")
        until(lambda: bridge.uplink(name, packet) or bridge.downlinks)
        reaches(site, "finished")
        until(lambda: len(bridge.events("rollout")) == 3)
    assert [each["state"] for each in bridge.events("rollout")] == [
        "running",
        "lingering",
        "finished",
    ]
    assert all(chip.runs(NEW) for chip in devices.values())


def test_a_release_that_loses_its_network_comes_back_out_and_says_why(site, cli, broker, impatient):
    devices = chips(site, broker.url, 3)
    site.release("2.0", POCKET, image(DEAF))
    options = "--waves", "1,100%", "--max-failures", 5
    with serving(site, broker, devices) as bridge:
        assert cli("rollout", "start", "2.0", *options).status == 0
        tried = set()
        for order in "resume", "cancel":
            (name,) = set(waves_of(cli)[1]) - tried
            tried.add(name)
            until(lambda name=name: devices[name].runs(image(DEAF)))
            devices[name].live(600)
            paused = reaches(site, "paused")
            assert (paused.wave, paused.failures) == (1, 1)
            assert f"no pocket has confirmed the release; {name}: " in paused.reason
            (alert,) = cli("alerts", "--json").json["alerts"]
            assert (alert["device"], alert["kind"]) == (name, "rollout")
            assert paused.reason in cli("status").stdout
            assert cli("rollout", order).status == 0
        assert [each["state"] for each in bridge.events("update")] == ["reverted"] * 2
    assert counted(latest(site)) == {"reverted": 2, "skipped": 1}
    assert cli("alerts", "--json").json["alerts"] == []
    assert all(chip.runs(OLD) for chip in devices.values())


def test_a_pause_breaks_a_transfer_off_and_a_cancelled_trial_goes_back(site, cli, broker):
    (chip,) = (devices := chips(site, broker.url, 1)).values()
    site.release("2.0", POCKET, NEW)
    answer, pauses = chip.answer, [Rollouts(site.verifier.home.database, time.time).pause]

    def interfere(request):
        if request[0] == Kind.PIECE and pauses:
            pauses.pop()()
            until(lambda: bridge.roller._orders[1].state == "paused")
        reply = answer(request)
        if chip.runs(NEW):
            chip.hears, chip.answer = 0, answer
        return reply

    chip.answer = interfere
    with serving(site, broker, devices) as bridge:
        assert cli("rollout", "start", "2.0").status == 0
        until(lambda: not pauses and counted(latest(site)) == {"waiting": 1})
        assert chip.runs(OLD)
        assert cli("rollout", "resume").status == 0
        until(lambda: counted(latest(site)) == {"staged": 1})
        assert cli("rollout", "cancel").status == 0
        until(lambda: not bridge.roller._orders)
        chip.hears = math.inf
        assert "on trial" in site.verifier.attest("c0000").reason
        chip.live(600)
        assert "undone" in site.verifier.attest("c0000").reason

        assert cli("rollout", "start", "2.0").status == 0
        assert counted(reaches(site, "finished")) == {"confirmed": 1}


def test_a_gateway_updates_a_device_on_a_port_that_it_holds(site, cli, impatient):
    (chip,) = chips(site, "none", 1).values()
    site.release("2.0", POCKET, NEW)
    with living([chip], [chip]) as (path,):
        site.verifier.move("c0000", Port(path))
        with Gateway(site.home, Settings(udp=None, attest_every=0)).running():
            assert cli("rollout", "start", "2.0").status == 0
            assert counted(reaches(site, "finished")) == {"confirmed": 1}
    assert chip.runs(NEW)


def test_a_groups_waves_begin_with_devices_that_answer(site, cli):
    home, names = site.verifier.home, [*chips(site, "none", 6)]
    new = site.release("2.0", POCKET, NEW)
    with home.database.writing() as connection:
        connection.execute(
            insert(inventory), [{"name": n, "group_name": "north"} for n in names[1:]]
        )
    forge(home, "c0001", unanswered="it is silent")
    forge(home, "c0002", verdict="none")
    forge(home, "c0004", quarantine="its slot was changed")
    forge(home, "c0005", running_id=new.id)
    assert cli("rollout", "start", "2.0", "--group", "north", "--waves", "1,10%,2").status == 0
    assert waves_of(cli) == {1: ["c0003"], 2: ["c0002"], 0: ["c0001", "c0004", "c0005"]}
    shown = cli("rollout", "status", 1).stdout
    assert all(words in shown for words in ("beyond the last", "a restore", "already", "to north"))
    assert cli("rollout", "start", "2.0").status == 5
    assert _cut({"a": [0] * 20, "b": [0] * 2}, Policy()) == {
        "a": b"\1\2" + b"\3" * 18,
        "b": b"\1\3",
    }
