"""Ports that fail, and how lines are driven."""

import os
import resource
import socket
import termios
import threading
import time
from contextlib import ExitStack, closing
from types import SimpleNamespace
from unittest import mock

import pytest
import serial

from rasura.board import load_board
from rasura.errors import UnreachableError, UsageError
from rasura.protocol.frames import ANSWER, Decoder, Frame, Listener, Operation
from rasura.transport import Channel, Port, probe, serial_line
from rasura.transport.line import VanishedError
from rasura.transport.serial_line import SerialLine
from tests.support.serve import babbling, pty_pair, served
from tests.support.site import junk


@pytest.fixture
def reason_for(site, cli, tiny):
    """Attests a healthy device on the wrong port."""
    site.running("pump", tiny)

    def attest(port, *options):
        outcome = cli("attest", "pump", "--port", port, "--json", *options)
        (device,) = outcome.json["devices"]
        assert (outcome.status, device["verdict"], device["unanswered"]) == (4, "affirming", True)
        return device["reason"].partition("unanswered: ")[2]

    return attest


def test_a_missing_port_gives_no_verdict_and_says_why(reason_for, tmp_path):
    assert reason_for(tmp_path / "ttyUSB0") == f"{tmp_path}/ttyUSB0: No such file or directory"
    assert "not a serial port" in reason_for(os.devnull)
    assert "no emulated device" in reason_for("emu:other")
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        assert "refused" in reason_for(f"rfc2217://127.0.0.1:{unheard.getsockname()[1]}")


def test_a_busy_port_gives_no_verdict_and_says_why(site, reason_for):
    with pty_pair() as (_, path), serial.Serial(path, exclusive=True):
        assert "in use by another program" in reason_for(path)
    with served(site, "pump") as port, serial.serial_for_url(port):
        assert "another client" in reason_for(f"{port}?timeout=0.5")


def test_a_babbling_device_is_given_up_on(reason_for, monkeypatch):
    monkeypatch.setattr(SerialLine, "patience", 0.01)
    monkeypatch.setattr("rasura.transport.channel._START_UP", 0.01)
    with babbling(junk(500) + Frame(Operation.GET | ANSWER, 7).encode()) as path:
        assert "did not answer after a reset" in reason_for(path, "--reset-command", "true")
        assert "--reset-command" in reason_for(path)
        assert "stopped: no relay" in reason_for(
            path, "--reset-command", "echo no relay >&2; exit 3"
        )


def test_a_port_that_takes_nothing_does_not_block_for_good(monkeypatch):
    monkeypatch.setattr(serial_line, "_STUCK_SECONDS", 0)
    with (
        pty_pair() as (_, path),
        closing(SerialLine(Port(path), 921600)) as line,
        pytest.raises(UnreachableError, match="timeout"),
    ):
        line.write(bytes(1 << 20))


@pytest.fixture
def crowded():
    """Leaves only descriptors that `select` does not take."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2048), limits[1]))
    with ExitStack() as stack:
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        for _ in range(1024):
            stack.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        yield


def test_a_serial_port_works_and_fails_as_usual_beyond_descriptor_1023(crowded, monkeypatch):
    monkeypatch.setattr(serial_line, "_STUCK_SECONDS", 0)
    with pty_pair() as (near, path):
        line = SerialLine(Port(path), 921600)
        line.write(b"ping")
        assert (os.read(near, 9), line.read(0.05)) == (b"ping", b"")
        os.write(near, b"!")
        assert line.read(60) == b"!"
        with pytest.raises(UnreachableError, match="timeout"):
            line.write(bytes(1 << 20))
    with closing(line), pytest.raises(VanishedError):
        line.read(60)


def test_a_socket_works_beyond_descriptor_1023(crowded):
    with socket.create_server(("127.0.0.1", 0)) as server:
        line = SerialLine(Port(f"socket://127.0.0.1:{server.getsockname()[1]}"), 115200)
        with closing(line), server.accept()[0] as far:
            line.write(b"?")
            far.sendall(far.recv(1))
            assert line.read(60) == b"?"


@pytest.mark.parametrize("power", [False, True])
def test_an_adapter_may_vanish_in_a_restart_and_come_back(tmp_path, power):
    link, answered = tmp_path / "ttyACM0", threading.Event()
    with pty_pair() as (_, path):
        link.symlink_to(path)
        line = SerialLine(Port(str(link), reset_command="true", power_command="true"), 115200)
        link.unlink()

    def rom(near):
        time.sleep(0.1)
        link.symlink_to(path)
        decoder = Decoder()
        while not (frames := decoder.feed(os.read(near, 100))):
            pass
        os.write(near, Frame(Operation.BEGIN | ANSWER, frames[0].sequence, Listener.ROM).encode())
        answered.set()

    with closing(line), pty_pair() as (near, path):
        threading.Thread(target=rom, args=[near], daemon=True).start()
        Channel(line).enter_rom(power=power)
        assert answered.wait(60)


def test_an_adapter_that_stays_away_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr("rasura.transport.channel._REAPPEAR_SECONDS", 0.05)
    with pty_pair() as (_, path):
        (link := tmp_path / "ttyACM0").symlink_to(path)
        line = SerialLine(Port(str(link), reset_command="true"), 115200)
        link.unlink()
    with closing(line), pytest.raises(UnreachableError, match="No such file"):
        Channel(line).enter_rom()


@pytest.mark.parametrize(
    "url",
    [
        "",
        "a\nb",
        "ftp://x",
        "/x/spy://y",
        "rfc2217://h",
        "rfc2217://h:1?logging=x",
        "socket://h:1?a",
    ],
)
def test_what_is_no_port_is_a_usage_error(url):
    with pytest.raises(UsageError, match="not a port"):
        _ = Port(url).transport


@pytest.mark.parametrize(
    "wiring",
    [
        {"baud": 0},
        {"baud": 10**30},
        {"reset_line": "cts"},
        {"reset_line": "rts", "power_line": "!rts"},
        {"round_trip_ms": float("nan")},
    ],
)
def test_impossible_wiring_is_refused(wiring):
    with pytest.raises(UsageError):
        Port("/dev/ttyUSB0", **wiring)


def test_the_terminal_gets_the_baud_rate_and_keeps_an_inverted_line_up_after_closing():
    with pty_pair() as (near, path):
        settings = termios.tcgetattr(near)
        settings[2] |= termios.HUPCL
        termios.tcsetattr(near, termios.TCSANOW, settings)
        SerialLine(Port(path, reset_line="!dtr"), 9600).close()
        _, _, control, _, _, speed, _ = termios.tcgetattr(near)
    assert (speed, control & termios.HUPCL) == (termios.B9600, 0)


class Adapter:
    """Notes the levels of DTR and RTS from the moment it is opened."""

    def __init__(self):
        vars(self).update(levels=[], dtr=True, rts=True)

    def open(self):
        self.levels.append((self.dtr, self.rts))

    def __setattr__(self, name, value):
        vars(self)[name] = value
        if self.levels and self.levels[-1] != (self.dtr, self.rts):
            self.open()


@pytest.mark.parametrize(
    ("wiring", "power", "levels"),
    [
        ({}, False, [(0, 0), (1, 0), (0, 0)]),
        ({}, True, [(0, 0), (0, 1), (0, 0)]),
        ({"reset_line": "rts"}, False, [(1, 0), (1, 1), (1, 0)]),
        ({"reset_line": "!rts"}, False, [(1, 1), (1, 0), (1, 1)]),
        ({"reset_line": "rts", "power_line": "!dtr"}, True, [(1, 0), (0, 0), (1, 0)]),
        ({"reset_line": "rts"}, True, [(1, 0)]),
        ({"power_line": "dtr"}, False, [(0, 1)]),
        ({"reset_line": "none"}, False, [(1, 0)]),
        ({"reset_command": "true"}, False, [(1, 0)]),
    ],
)
def test_a_restart_pulses_the_chosen_line_and_a_free_one_stays_asserted(
    monkeypatch, wiring, power, levels
):
    adapter = Adapter()
    monkeypatch.setattr(serial, "serial_for_url", lambda *_, **__: adapter)
    if restart := SerialLine(Port("rfc2217://127.0.0.1:1", **wiring), 115200).restart(power=power):
        restart.result()
    assert adapter.levels == levels


def test_a_kit_keeps_dtr_asserted_and_is_not_reset_by_it(monkeypatch):
    adapter = Adapter()
    monkeypatch.setattr(serial, "serial_for_url", lambda *_, **__: adapter)
    line = SerialLine(Port("/dev/kit").for_board(load_board("nrf52840")), 115200)
    assert (line.restart(power=False), adapter.levels) == (None, [(1, 1)])


def test_a_break_resets_where_that_is_chosen(monkeypatch):
    adapter, breaks = Adapter(), []
    monkeypatch.setattr(serial, "serial_for_url", lambda *_, **__: adapter)
    monkeypatch.setattr(serial_line.time, "sleep", lambda _: breaks.append(adapter.break_condition))
    SerialLine(Port("/dev/kit", reset_line="break"), 115200).restart(power=False).result()
    assert (breaks, adapter.break_condition, adapter.levels) == ([True], False, [(1, 1)])


def test_the_probe_of_a_port_pulls_the_reset_pin_and_never_touches_the_chip(monkeypatch):
    """pyOCD itself reads the command, and is given a probe that only notes what is done to it."""
    from pyocd.__main__ import PyOCDTool
    from pyocd.core.helpers import ConnectHelper

    asked, session = {}, mock.MagicMock(options={"reset_type": "hw"})
    usb = SimpleNamespace(device="/dev/kit", serial_number="000683123456")
    monkeypatch.setattr(probe.list_ports, "comports", lambda: [usb])
    monkeypatch.setattr(probe.tools, "run", lambda *words, **_: PyOCDTool().run([*words[3:]]))
    monkeypatch.setattr(
        ConnectHelper, "session_with_chosen_probe", lambda **given: asked.update(given) or session
    )
    probe.reset_by_probe("/dev/kit", None)
    assert (asked["unique_id"], asked["options"]["auto_unlock"]) == ("683123456", False)
    session.open.assert_called_once_with(init_board=False)
    session.probe.reset.assert_called_once()
    with pytest.raises(UnreachableError, match="give --probe"):
        probe.reset_by_probe("/dev/other", None)
