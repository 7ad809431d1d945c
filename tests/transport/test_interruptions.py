"""Whatever stops the host, the same command finishes the job."""

import contextlib
import random
import signal
import subprocess
import sys

import pytest

from rasura.protocol.frames import Frame
from tests.support.serve import served
from tests.support.site import CHECKOUT
from tests.transport.stopping import counting


def stopped(site, name, point, arguments):
    command = [sys.executable, "-m", "tests.transport.stopping", name, point, *arguments]
    command += ["--home", site.home]
    return subprocess.run(list(map(str, command)), cwd=CHECKOUT, capture_output=True, text=True)


@pytest.fixture
def job(site, cli, tiny, monkeypatch):
    """Returns functions that prepare a device for a command, and that count its requests."""
    site.release("1.0", tiny)

    def prepare(command, name):
        site.blank(name, tiny, seed=name)
        if command == "enroll":
            return ["enroll", name, "--board", tiny.directory]
        site.verifier.enroll(name, f"emu:{name}", tiny)
        site.verifier.install(name, "1.0")
        site.rack.infect(name)
        assert site.verifier.attest(name).quarantined
        return ["restore", name, "--release", "1.0", "--yes", "--round-trip-ms", 150]

    def requests(command):
        arguments, seen = prepare(command, "rehearsal"), []
        with monkeypatch.context() as patch:
            patch.setattr(Frame, "encode", counting(lambda: seen.append(1)))
            assert cli(*arguments, "--port", "emu:rehearsal").status == 0
        return len(seen)

    return prepare, requests


@pytest.mark.parametrize("command", ["enroll", "restore"])
@pytest.mark.parametrize(("serve", "kills"), [(False, 2), (True, 1)], ids=["emu", "served"])
def test_a_killed_command_is_finished_by_running_it_again(site, cli, job, command, serve, kills):
    prepare, requests = job
    total = requests(command)
    first = total - 32 if command == "enroll" else 0  # before that, enrolment only reads
    for point in random.Random(f"{command} {serve}").sample(range(first, total), kills):
        name = f"at-{point}"
        arguments = prepare(command, name)
        with served(site, name) if serve else contextlib.nullcontext(f"emu:{name}") as port:
            arguments += ["--port", port]
            assert stopped(site, "SIGKILL", point, arguments).returncode == -signal.SIGKILL
            again = cli(*arguments)
            assert again.status == 0, (point, again.stderr)
        if command == "enroll":
            assert cli("install", name, "--release", "1.0", "--port", f"emu:{name}").status == 0
        assert site.verifier.status(name)[0].verdict == "affirming"


def test_ctrl_c_in_a_restore_gives_130_and_leaves_the_device_distrusted(site, cli, job):
    arguments = job[0]("restore", "pump")
    done = stopped(site, "SIGINT", 8, [*arguments, "--json"])
    assert done.returncode == 130
    assert '"code": "interrupted"' in done.stdout
    assert "Traceback" not in done.stderr
    assert site.verifier.status("pump")[0].verdict == "contraindicated"
    assert cli(*arguments).status == 0
