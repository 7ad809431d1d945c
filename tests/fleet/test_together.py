"""Attestations and restores of several devices at once."""

import os
import select
import signal
import subprocess
import threading
from functools import partial

import pytest

from rasura.transport import Port
from rasura.transport.switchboard import open_line
from rasura.verifier import Verifier
from rasura.verifier.together import Job, run_together
from tests.support.mqtt import Bridge, Mosquitto, provers
from tests.support.serve import pty_pair
from tests.support.site import junk

PATIENCE = 60


@pytest.fixture
def three(site, tiny):
    for seed, name in enumerate("abc"):
        site.running(name, tiny, content=junk(100), seed=seed)
    return site


def test_ports_work_at_once_and_sharers_take_turns(tmp_path):
    (tmp_path / "alias").symlink_to(tmp_path / "tty")
    urls = {"a": f"{tmp_path}/tty", "b": f"{tmp_path}/alias", "c": "COM1", "d": "COM1"}
    both, order = threading.Barrier(2, timeout=PATIENCE), []

    def work(name, stop):
        order.append(name)
        both.wait()
        both.wait()
        return name.upper()

    jobs = [Job(partial(work, name), Port(url).wire, False) for name, url in urls.items()]
    assert sorted(run_together(jobs, 8)) == [*"ABCD"]
    assert set(order[:2]) == {"a", "c"}


def test_a_crash_stops_the_others_and_is_raised():
    started, stopped = threading.Event(), []

    def work(name, stop):
        if name == "bad":
            started.wait(PATIENCE)
            raise KeyError(name)
        started.set()
        stopped.append(stop.wait(PATIENCE))

    lanes = {"slow": 1, "bad": 2, "next": 1}
    with pytest.raises(KeyError):
        list(run_together([Job(partial(work, k), lane, False) for k, lane in lanes.items()], 2))
    assert stopped == [True]


def test_a_stuck_device_delays_no_other(three):
    others_done = threading.Event()

    def connect(port, board):
        if port.url == "emu:a":
            assert others_done.wait(PATIENCE)
        return open_line(three.home, port, board)

    def progress(step, done, total):
        if (step, done, total) == ("attesting", 2, 3):
            others_done.set()

    with Verifier(three.home, connect=connect, progress=progress) as verifier:
        assert [each.verdict for each in verifier.attest_all()] == ["affirming"] * 3


def test_failures_stay_with_their_devices_and_1_wins_over_4(three, cli):
    def run(*arguments):
        outcome = cli(*arguments, "--json")
        devices = outcome.json["devices"]
        said = ["unanswered" if each["unanswered"] else each["verdict"] for each in devices]
        return outcome.status, said, outcome.json

    cli("emu", "infect", "b")
    cli("device", "move", "a", "--port", "hwgrep://(")  # refused only as it is opened
    assert run("attest", "a", "c")[:2] == (4, ["unanswered", "affirming"])
    cli("device", "move", "a", "--port", "emu:gone")
    assert run("attest", "--all")[:2] == (1, ["unanswered", "contraindicated", "affirming"])

    assert cli("restore", "b", "c", "typo", "--release", "1.0").status == 2
    assert cli("restore", "b", "c", "--release", "9").status == 2
    assert "erase" not in [event.kind for event in three.verifier.history("b")]
    status, verdicts, result = run("restore", "a", "b", "c", "--release", "1.0")
    assert (status, verdicts) == (4, ["unanswered", "affirming", "affirming"])
    assert [report["name"] for report in result["erasures"]] == ["b", "c"]
    assert [failure["name"] for failure in result["failures"]] == ["a"]

    cli("device", "move", "b", "--port", "emu:c")
    outcome = cli("restore", "a", "b", "c", "--release", "1.0")
    assert outcome.status == 4
    assert "b was not restored: the device on this port is not b" in outcome.stdout
    assert "Erased c" in outcome.stdout


def test_devices_behind_a_broker_are_asked_in_batches(site, cli, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("rasura.verifier.visits.BATCH_DEVICES", 2)
    with Mosquitto(tmp_path) as broker, Bridge(broker.url, provers(site, tiny, broker.url, 5)):
        outcome = cli("attest", "--all", "--json")
    assert [each["verdict"] for each in outcome.json["devices"]] == ["affirming"] * 5
    outcome = cli("attest", "--all", "--json")
    assert [each["unanswered"] for each in outcome.json["devices"]] == [True] * 5


def test_ctrl_c_ends_the_wait_for_a_silent_device_without_a_verdict(three):
    with pty_pair() as (near, path):
        three.verifier.move("a", Port(path, reset_command="cat /dev/null"))
        command = three.command_line("attest", "--all", "--json")
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            assert select.select([near], [], [], PATIENCE)[0]
            os.read(near, 4096)
            process.send_signal(signal.SIGINT)
            out, err = process.communicate(timeout=PATIENCE)
    assert (process.returncode, b"Traceback" in err) == (130, False)
    assert b'"interrupted"' in out
    assert three.verifier.status("a")[0].verdict == "affirming"
