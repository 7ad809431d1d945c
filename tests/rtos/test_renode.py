import select
import socket
import struct
from pathlib import Path

from rasura.board import Role, load_board
from rasura.emulator.renode.device import end_spare
from tests.support.qemu import application, hear

BOARD = load_board("nrf52840")
ORDER = BOARD.region(Role.RAM).address + 0x40
READ, WRITE, PROGRAM, ERASE, JUMP = range(1, 6)
#: Writes SYSRESETREQ to AIRCR in a loop.
ASKING_FOR_RESETS = struct.pack("<4H2I", 0x4801, 0x4902, 0x6001, 0xE7FD, 0xE000ED0C, 0x05FA0004)


def carry_out(device, action, address, value=0):
    """Have intruder.c do one thing. Return the value that it then holds, and what was logged."""
    device.poke(ORDER, struct.pack("<48x7I", ORDER + 0x400, 0, address, action, address, value, 0))
    device.reset()
    seen = len(device.events)
    hear(device, 1, 0.2)
    causes = {event.cause for event in device.events[seen:]}
    return int.from_bytes(device.peek(ORDER + 68, 4), "little"), causes - {"hard-fault"}


def internet_sockets(pid):
    held = {link.readlink().name for link in Path(f"/proc/{pid}/fd").iterdir()}
    tables = (Path(f"/proc/{pid}/net/{name}") for name in ("tcp", "tcp6", "udp", "udp6"))
    rows = [row for table in tables if table.exists() for row in table.read_text().splitlines()[1:]]
    return held & {f"socket:[{row.split()[9]}]" for row in rows}


def test_the_random_source_does_not_repeat_and_every_isolation_probe_is_stopped(renode, cli):
    outcome = cli("board", "selftest", "nrf52840", "--emulator", "renode", "--json")
    results = {check["name"]: check["result"] for check in outcome.json["checks"]}
    assert outcome.status == 0, outcome.stdout
    assert results["random"] == results["stops write slot"] == "passed"
    probes = {name: result for name, result in results.items() if name.startswith("stops")}
    assert {name for name, result in probes.items() if result != "passed"} == {"stops dma"}


def test_the_models_lock_flash_and_renode_keeps_off_the_network(renode, site, monkeypatch):
    proxy = socket.create_server(("127.0.0.1", 0))
    for name in ("https_proxy", "http_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
    end_spare()
    site.running("kit", BOARD, content=application(BOARD, "intruder"), emulator="renode")
    data, spare = BOARD.region(Role.DATA).address, BOARD.slot.end - 4
    with proxy, site.rack.open("kit") as device:
        for region in BOARD.having(Role.IDENTITY, Role.TRUSTED):
            assert any(device.peek(region.address, 4))
            assert carry_out(device, READ, region.address) == (0, {"private-read"})
        for address in (0x100, BOARD.region(Role.IDENTITY).address, BOARD.slot.address, spare):
            before = device.peek(address, 4)
            for action in (PROGRAM, ERASE):
                assert carry_out(device, action, address)[1] == {"locked-write"}
            assert device.peek(address, 4) == before

        carry_out(device, ERASE, data)
        carry_out(device, WRITE, data, 0)  # while the controller is read-only
        carry_out(device, PROGRAM, data, 0x1234_FFFF)
        carry_out(device, PROGRAM, data, 0xFF00_00FF)
        assert carry_out(device, READ, data) == (0x1200_00FF, set())

        device.poke(ORDER + 0x200, ASKING_FOR_RESETS)
        assert carry_out(device, JUMP, ORDER + 0x201)[1] == {"reset-request"}

        assert not internet_sockets(device._program._process.pid)
        assert not select.select([proxy], [], [], 0)[0]

        assert carry_out(device, JUMP, 0x4000_0001)[1] == {"lockup"}
        assert device.read(1) == b""


def test_a_missing_renode_is_named(site, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    outcome = cli("emu", "create", "kit", "--board", "nrf52840", "--emulator", "renode")
    assert outcome.status == 2
    assert "renode is not on the PATH" in outcome.stderr
    assert site.rack.names() == []


def test_a_renode_that_fails_is_quoted_and_changes_nothing(site, cli, monkeypatch, tmp_path):
    (tmp_path / "renode").write_text("#!/bin/sh\necho 'no such runtime'\n")
    (tmp_path / "renode").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    end_spare()
    site.blank("kit", BOARD, emulator="renode")
    before = (site.rack.directory("kit") / "flash.bin").read_bytes()
    outcome = cli("emu", "run", "kit")
    assert outcome.status == 5
    assert "no such runtime" in outcome.stderr
    assert (site.rack.directory("kit") / "flash.bin").read_bytes() == before


def test_a_chip_that_renode_is_not_set_up_for_is_refused(cli):
    outcome = cli("emu", "create", "pump", "--board", "virt-m4", "--emulator", "renode")
    assert outcome.status == 2
    assert "only the chips nrf5" in outcome.stderr
