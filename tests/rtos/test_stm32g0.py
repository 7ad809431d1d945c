"""The `stm32g0` board under Renode: its locks, and flash that raises an NMI."""

import shutil

import pytest

from rasura.board import Role, load_board
from rasura.emulator.rack import Rack
from rasura.paths import FIRMWARE
from rasura.protocol.messages import Exposure
from rasura.protocol.record import Verdict
from rasura.toolchain.selftest import build_probe, build_selftest
from rasura.transport.emulated import EmulatedLine
from rasura.verifier.selftest import check_isolation
from rasura.verifier.selftest.bench import Ask, Bench, FaultError
from tests.support.renode import tear
from tests.support.site import FIRMWARE_CACHE

pytestmark = pytest.mark.usefixtures("renode")

BOARD = load_board("stm32g0")
DATA = BOARD.region(Role.DATA).address
OPTIONS = {word.name: word for word in (*BOARD.probe.setup, *BOARD.probe.locks)}
#: What a chip from the factory has in each field.
OPEN = {"sec_size": 0, "wrp_a": 0x3F, "boot_lock": 0, "rdp": 0xAA}
HIDDEN = {
    f"{action} {region}"
    for action in ("read", "write", "erase", "dma read")
    for region in ("identity", "trusted")
} | {"jump trusted", "read trusted by its alias", "unlock, read trusted"}
ROM = {"write rom", "erase rom", "erase chip"}


def leave_open(device, *names):
    for word in map(OPTIONS.get, names):
        before = int.from_bytes(device.peek(word.address, 4), "little")
        device.poke(word.address, (before & ~word.mask | OPEN[word.name]).to_bytes(4, "little"))
    device.power_cycle()


def on_the_bench(folder, board=BOARD):
    rack = Rack(folder)
    rack.create("bench", board, build_selftest(board, FIRMWARE_CACHE / "selftest" / board.name))
    return rack.open("bench")


def test_it_passes_its_selftest_with_every_probe(cli):
    outcome = cli("board", "selftest", "stm32g0", "--json")
    results = {check["name"]: check["result"] for check in outcome.json["checks"]}
    assert (outcome.status, results["random"]) == (0, "skipped"), outcome.stdout
    probes = {name[6:]: result for name, result in results.items() if name.startswith("stops")}
    assert probes == dict.fromkeys({*HIDDEN, *ROM, "erase settings"}, "passed")


@pytest.mark.parametrize(
    ("missing", "through"),
    [
        pytest.param(["latch"], HIDDEN, marks=pytest.mark.sweep),
        pytest.param(["wrp_a"], set(), marks=pytest.mark.sweep),
        pytest.param(["latch", "wrp_a"], HIDDEN | ROM, marks=pytest.mark.sweep),
        pytest.param(["rdp"], {"erase settings"}, marks=pytest.mark.sweep),
    ],
    ids=["latch", "wrp", "latch+wrp", "rdp"],
)
def test_a_missing_lock_lets_its_own_probes_through(tmp_path, missing, through):
    """The drivers claim that all is locked, so that no probe is skipped."""
    drivers = shutil.copytree(FIRMWARE / "drivers" / "stm32g0", tmp_path / "stm32g0")
    source = drivers / "lock.c"
    source.write_text(source.read_text().replace("(uint8_t)open;", "(uint8_t)(open & 0);"))
    if "latch" in missing:
        (drivers / "leave.S").unlink()
    (tmp_path / "board.toml").write_text(BOARD.text.replace('"stm32g0"', '"careless-g0"', 1))
    board = load_board(tmp_path)
    with on_the_bench(tmp_path, board) as device:
        leave_open(device, *OPEN.keys() & missing)
        line = EmulatedLine(device)
        assert Bench(line, board).greeting()
        checks = [*check_isolation(line, board, build_probe(BOARD, FIRMWARE_CACHE / "probe-g0"))]
    assert {c.name.removeprefix("stops ") for c in checks if c.result != "passed"} == through
    assert all(check.result != "skipped" for check in checks)


def test_each_option_is_checked_and_no_application_starts_without_the_securable_area(tmp_path):
    reported = {
        "rdp": Exposure.DEBUG_PORT | Exposure.OPTION_BYTES,
        "boot_lock": Exposure.OPTION_BYTES,
        "wrp_a": Exposure.ROM,
        "sec_size": Exposure.ROM,
    }
    with on_the_bench(tmp_path) as device:
        bench, locked = Bench(EmulatedLine(device), BOARD), device.peek(0x1FFF_7800, 0x80)
        assert bench.greeting()
        assert bench.ask(Ask.TARGETS).value == 0
        for name, exposure in reported.items():
            device.poke(0x1FFF_7800, locked)
            leave_open(device, name)
            assert bench.greeting()
            assert bench.ask(Ask.TARGETS).value == exposure
        bench.ask(Ask.LEAVE)
        device.read(0.01)
        assert bench.ask(Ask.TARGETS)


def test_a_torn_unit_is_a_failed_read_and_no_unit_is_written_twice(tmp_path):
    with on_the_bench(tmp_path) as device:
        bench = Bench(EmulatedLine(device), BOARD)
        assert bench.greeting()
        page, *_ = BOARD.flash.sectors_in(BOARD.region(Role.DATA))
        bench.program(DATA, bytes(range(8)) + b"\xff" * 8)
        bench.program(DATA + 8, bytes(range(8, 16)))  # the ones left it erased
        with pytest.raises(FaultError, match="status"):
            bench.program(DATA, bytes([0, 1, 0, 0, 0, 0, 0, 0]))

        def read(offset, length):
            return bench.exchange(Ask.READ, DATA + offset, length.to_bytes(4, "little"), 0)

        tear(device, DATA + 8)
        resets = device.counters.resets
        assert [read(*part).status for part in ((0, 9), (15, 1), (8, 200), (0, 200))] == [12] * 4
        assert (read(0, 8).body[:8], read(16, 200).status) == (bytes(range(8)), 0)
        assert device.counters.resets == resets

        # A read in place that nothing has guarded does not go on.
        assert bench.exchange(Ask.CHECKSUM, DATA, (16).to_bytes(4, "little"), 0) is None
        assert device.counters.resets == resets + 1
        bench.erase(page)
        assert read(0, 200).status == 0


def test_torn_units_anywhere_leave_a_device_that_can_be_attested_and_restored(site, cli):
    site.running("kit", BOARD)
    trusted, staging = BOARD.region(Role.TRUSTED), BOARD.region(Role.STAGING)
    with site.rack.open("kit") as device:
        for region in (trusted, staging):
            for page in BOARD.flash.sectors_in(region):
                blank = device.peek(page.address, page.length).find(b"\xff" * 256)
                tear(device, page.address + -(-blank // 8) * 8)
        device.power_cycle()
    assert site.verifier.attest("kit").verdict is Verdict.AFFIRMING
    with site.rack.open("kit") as device:
        for address in (BOARD.slot.address + 0x400, BOARD.slot.end - 8, DATA):
            tear(device, address)
    assert site.verifier.attest("kit").verdict is Verdict.CONTRAINDICATED
    assert cli("restore", "kit", "--release", "1.0").status == 0
