"""The `nrf5340` board under Renode: its locks, its debug ports and its secure checkpoints."""

import shutil

import pytest

from rasura.board import Role, load_board
from rasura.emulator import EventKind
from rasura.paths import FIRMWARE
from rasura.protocol.record import Verdict
from tests.qemu.test_trustzone import NOTHING_SAVED, RESUMED, answer, order
from tests.security.test_isolation_probes import CHANGE, RAM, each, having, probe
from tests.support.qemu import application
from tests.support.renode import SMALL_NRF5340

pytestmark = pytest.mark.usefixtures("renode")

BOARD = load_board("nrf5340")
SECURE = {
    *each(["read", *CHANGE], ["trusted", "checkpoint"]),
    *each(CHANGE, ["identity"]),
    *each(["read", "write", "dma read", "dma write"], RAM),
    *("jump trusted", "unlock, read trusted"),
}
LIMITED = {
    *each(CHANGE, ["slot"]),
    *each(["jump"], ["data", "staging", "ram"]),
    *("unlock, write slot", "ram power"),
}
#: No setting opens these: the ROM runs only from secure flash, and ERASEALL is always secure.
ALWAYS = {*each(CHANGE, ["rom"]), "jump into rom", "erase chip"}


def test_it_passes_its_selftest_with_every_probe(cli):
    outcome = cli("board", "selftest", "nrf5340", "--json")
    results = {check["name"]: check["result"] for check in outcome.json["checks"]}
    assert (outcome.status, results["random"]) == (0, "passed"), outcome.stdout
    probes = {name[6:]: result for name, result in results.items() if name.startswith("stops")}
    assert probes == dict.fromkeys(SECURE | LIMITED | ALWAYS, "passed")


def careless(folder, name, *edits):
    source = shutil.copytree(FIRMWARE / "drivers" / "nrf53", folder / "nrf53") / "lock.c"
    for old, new in edits:
        assert source.read_text().count(old) == 1
        source.write_text(source.read_text().replace(old, new))
    (folder / "board.toml").write_text(BOARD.text.replace('"nrf5340"', f'"{name}-nrf5340"', 1))
    return load_board(folder)


@pytest.mark.sweep
def test_without_secure_memory_its_own_probes_get_through_and_no_others(tmp_path):
    board = careless(
        tmp_path,
        "open",
        ("return SPU_SECURE | READ | WRITE;", "return READ | WRITE | EXECUTE;"),
        ("return SPU_SECURE | READ | (holds_stack ? WRITE : 0);", "return READ | WRITE;"),
    )
    checks = probe(tmp_path, board)
    assert having("failed", checks) == SECURE
    assert not having("skipped", checks)


@pytest.mark.sweep
def test_without_limits_on_the_applications_own_their_probes_get_through_and_no_others(tmp_path):
    board = careless(
        tmp_path,
        "loose",
        ("return READ | EXECUTE;", "return READ | EXECUTE | WRITE;"),
        ("return READ | WRITE;", "return READ | WRITE | EXECUTE;"),
        ("BOARD_CODE_IN_RAM ? EXECUTE : 0", "EXECUTE"),
        ("{CLOCK_ID, ", "{VMC_ID, CLOCK_ID, "),
    )
    checks = probe(tmp_path, board)
    assert having("failed", checks) == LIMITED
    assert not having("skipped", checks)


@pytest.mark.sweep
def test_no_application_starts_if_a_lock_does_not_take(tmp_path):
    start = "    uint32_t wrong = lock_memory();"
    stuck = "    SPU_EXTDOMAIN_PERM(0) = SPU_SECURE | LOCKED;\n"
    (check,) = probe(tmp_path, careless(tmp_path, "stuck", (start, stuck + start))).values()
    assert "did not start" in check.detail


@pytest.mark.sweep
def test_checkpoints_are_the_secure_worlds_and_an_open_debug_port_is_reported(site, cli):
    board = SMALL_NRF5340
    site.running("kit", board, content=application(board, "secure_client"))
    with site.rack.open("kit") as device:
        device.reset()  # what it said before the line was connected is lost
        assert answer(device) == (NOTHING_SAVED, 0)
        for count, restart in enumerate((device.reset, device.power_cycle), 1):
            assert order(device, "+") == (0, count)
            restart()
            assert answer(device) == (RESUMED, count)
        seen = len(device.events)
        assert order(device, "r", board.region(Role.CHECKPOINT).address) == (RESUMED, 2)
        violations = {e.cause for e in device.events[seen:] if e.kind is EventKind.VIOLATION}
        assert violations == {"secure-fault-access"}

    for word in board.probe.locks[1:]:
        with site.rack.open("kit") as device:
            device.poke(word.address, (0x50FA50FA).to_bytes(4, "little"))
        standing = site.verifier.attest("kit")
        assert (standing.verdict, "debug port" in standing.reason) == (Verdict.WARNING, True)
        with site.rack.open("kit") as device:
            device.poke(word.address, bytes(4))

    assert cli("restore", "kit", "--release", "1.0").status == 0
    with site.rack.open("kit") as device:
        device.reset()  # what it said before the line was connected is lost
        assert answer(device) == (NOTHING_SAVED, 0)
