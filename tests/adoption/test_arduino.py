import contextlib
import subprocess
from pathlib import Path

import pytest

from rasura.cli import run as rasura
from rasura.fleet.framing import downlink, uplinks
from rasura.fleet.ingest import ingest
from rasura.protocol.frames import Decoder
from rasura.store.readings import Readings
from rasura.verifier import Verifier
from tests.adoption.page import block, follow, run


class Uno:
    def __init__(self, process):
        self._process, self._decoder = process, Decoder()
        self.sent, self.lit = b"", False

    def step(self, line=""):
        """Run for a quarter of a second, and return the packets sent."""
        print(line, file=self._process.stdin, flush=True)
        sent, lit = self._process.stdout.readline().split(":")
        self.sent, self.lit = self.sent + bytes.fromhex(sent), bool(int(lit))
        return uplinks(self._decoder.feed(bytes.fromhex(sent)))

    def converse(self, home, steps, line=""):
        for _ in range(steps):
            receipts = ingest(home, self.step(line))
            line = b"".join(downlink(reply) for each in receipts for reply in each.replies).hex()


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder, log = follow("On an Arduino", tmp_path_factory.mktemp("arduino"), "RASURA_HOME=home")
    assert "warning" not in log.lower()
    run("gcc", "-O2", Path(__file__).with_name("uno.c"), "-lsimavr", "-o", folder / "simulator")
    return folder


@contextlib.contextmanager
def uno(work):
    run("avr-objcopy", "-Iihex", "-Obinary", "uno/SealedSensor.ino.hex", "uno.bin", cwd=work)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["./simulator", "uno.bin"], cwd=work, text=True, **pipes) as process:
        yield Uno(process)


@pytest.mark.sweep
def test_the_sketch_reports_obeys_and_never_repeats_a_nonce(work):
    with Verifier(work / "home") as verifier, uno(work) as board:
        home = verifier.home
        first, again = [packet for _ in range(7) for packet in board.step()]
        assert first == again  # nobody has acknowledged it
        assert b"a0=" not in board.sent

        assert rasura(["send", "porch", "on", "--home", str(work / "home")]) == 0
        assert not board.lit
        board.converse(home, 8)
        assert board.lit
        board.converse(home, 3, "reset")

        stored = Readings(home.database)
        readings = list(stored.between(0, stored.newest_id(), ["porch"]))
        assert {reading.data for reading in readings} == {b"a0=0"}
        assert [reading.epoch for reading in readings] == [1, 1, 2]


@pytest.mark.sweep
def test_the_example_as_exported_compiles_and_sends_no_packet(work, tmp_path):
    for name in ("libraries", "simulator"):
        (tmp_path / name).symlink_to(work / name)
    build = block("On an Arduino", "sh").split("\n\n")[1]
    run("bash", "-ec", f"cp -r libraries/Rasura/examples/SealedSensor .\n{build}", cwd=tmp_path)
    with uno(tmp_path) as board:
        assert not [packet for _ in range(6) for packet in board.step()]
        assert board.sent.startswith(b"No key")


def test_an_export_overwrites_nothing(cli, tmp_path):
    sketch = Path(cli("export", "arduino", "--out", tmp_path / "out", "--json").json["sketch"])
    sketch.write_text("mine")
    assert cli("export", "arduino", "--out", tmp_path / "out").status == 5
    assert cli("export", "arduino", "--out", sketch).status == 3
    assert sketch.read_text() == "mine"
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["Rasura"]
