"""`ble://` ports, against Bumble's virtual controller. See `tests.support.bluetooth`."""

import contextlib
import os
import select
import sys
import tty
from pathlib import Path

import pytest

from rasura.errors import UnreachableError, UsageError
from rasura.transport import Port, ble
from rasura.transport.line import VanishedError
from tests.support.bluetooth import ADDRESS, Radio
from tests.support.serve import pty_pair, served, switches
from tests.support.site import junk
from tests.support.updates import BOARD, add_sample

URL = f"ble://{ADDRESS}"


def opened(url=URL):
    port = Port(url)
    return contextlib.closing(port.transport.open(Path(), port))


@pytest.fixture
def module(tmp_path_factory, monkeypatch):
    """Puts a module on a serial port."""

    @contextlib.contextmanager
    def attach(kind, path):
        uart = os.open(path, os.O_RDWR | os.O_NOCTTY)
        tty.setraw(uart)
        try:
            with Radio(tmp_path_factory.mktemp("ble"), monkeypatch, kind, uart) as radio:
                yield radio
        finally:
            os.close(uart)

    return attach


def collect(read, count):
    data = b""
    while len(data) < count:
        more = read()
        assert more, "nothing more came"
        data += more
    return data


@pytest.mark.parametrize(("kind", "packet_bytes"), [("nordic", 244), ("hm-10", 20)])
def test_bytes_cross_whole_and_a_lost_connection_is_made_again(module, kind, packet_bytes):
    with pty_pair() as (far, path), module(kind, path) as radio, opened(URL.lower()) as line:
        for data in junk(2500), b"again":
            line.write(data)
            arrived = collect(
                lambda: select.select([far], [], [], 10)[0] and os.read(far, 4096), len(data)
            )
            os.write(far, arrived)
            assert collect(lambda: line.read(10), len(data)) == data
            radio.drop()
            with pytest.raises(VanishedError, match="connection was lost"):
                collect(lambda: line.read(0.05) or b"?", 200)
        assert radio.module.longest == packet_bytes


def test_each_failure_names_its_cause(module, monkeypatch, tmp_path):
    with pty_pair() as (_, path), module("thermometer", path):
        with pytest.raises(UnreachableError, match="no serial service"):
            opened()
        monkeypatch.setattr(ble, "SEARCH_SECONDS", 0.2)
        with pytest.raises(UnreachableError, match="out of range"):
            opened("ble://F0:00:00:00:00:09")
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={tmp_path / 'absent'}")
    with pytest.raises(UnreachableError, match=r"Bluetooth is not running|No Bluetooth adapters"):
        opened()
    for url in "ble://", "ble://pump", f"{URL}/x", f"ble:{ADDRESS}":
        with pytest.raises(UsageError, match="not a port"):
            opened(url)
    monkeypatch.delitem(sys.modules, "rasura.transport.ble")
    monkeypatch.setitem(sys.modules, "bleak", None)
    with pytest.raises(UsageError, match=r"\[ble\]"):
        opened()


@pytest.mark.sweep
def test_a_module_on_the_roms_uart_carries_a_restore(site, cli, tiny, module):
    site.running("dev", tiny)
    with served(site, "dev", "--pty") as path, module("nordic", path):
        wiring = "--port", URL, *switches(site, "dev")
        refused = cli("enroll", "new", "--board", "virt-m4", *wiring)
        assert (refused.status, "--over-network" in refused.stderr) == (2, True)
        outcome = cli("restore", "dev", "--release", "1.0", "--yes", "--json", *wiring)
    assert outcome.json["devices"][0]["verdict"] == "affirming"
    assert outcome.json["round_trip_bound_ms"] >= 1e3 * ble.BleLine.latency


def test_a_running_device_is_updated(site, cli, module):
    site.running("dev", BOARD)
    add_sample(site, "2.0")
    with served(site, "dev", "--pty") as path, module("nordic", path):
        outcome = cli("install", "dev", "--release", "2.0", "--port", URL, "--no-reset", "--json")
    (shown,) = outcome.json["devices"]
    assert (shown["verdict"], shown["release"]) == ("affirming", "2.0")
