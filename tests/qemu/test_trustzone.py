import re
import shutil
import struct
from unittest import mock

import pytest

from rasura.board import Role, load_board, parse_board
from rasura.emulator import EventKind
from rasura.emulator.rack import Rack
from rasura.errors import InputError
from rasura.image import read_image
from rasura.paths import FIRMWARE
from rasura.protocol.frames import OVERHEAD_BYTES, Decoder, Frame, Listener, Operation
from rasura.protocol.messages import Status
from rasura.protocol.record import Verdict
from rasura.toolchain.firmware import build_rom, rom_of
from tests.adoption.page import run
from tests.security.test_isolation_probes import having, probe
from tests.support.homes import clone
from tests.support.qemu import application, hear, shrunk
from tests.support.site import FIRMWARE_CACHE, Site

BOARD = shrunk("mps2-an505", slot=0x1000, data=0x400, ram=0x1800)
RAM, CHECKPOINT = BOARD.region(Role.RAM), BOARD.region(Role.CHECKPOINT)
NOTHING_SAVED, RESUMED, REINSTALLED = range(3)
RESUME = 0x7A5E9B02
AIRCR, MPU_CTRL = 0xE000ED0C, 0xE000ED94
TEXT = b"kept by the secure world"


@pytest.fixture(scope="module")
def new_home(new_home, tmp_path_factory):
    """Every `site` here starts with the device `tz`, which runs secure_client.c."""
    site = Site(clone(new_home, tmp_path_factory.mktemp("trustzone") / "home"))
    with site.verifier:
        site.running("tz", BOARD, content=application(BOARD, "secure_client"))
    return site.home


def answer(device):
    return struct.unpack("<iI", hear(device, 8))


def order(device, letter, address=0, value=0):
    device.write(struct.pack("<cII", letter.encode(), address, value))
    return answer(device)


def save_once(site):
    with site.rack.open("tz") as device:
        answer(device)
        assert order(device, "+") == (0, 1)
        assert TEXT in device.peek(CHECKPOINT.address, CHECKPOINT.length)


def test_the_application_resumes_across_resets_power_cycles_and_commands(site):
    with site.rack.open("tz") as device:
        assert answer(device) == (NOTHING_SAVED, 0)
        for count, restart in enumerate((device.reset, device.power_cycle), 1):
            assert order(device, "+") == (0, count)
            restart()
            assert answer(device) == (RESUMED, count)
        for _ in range(60):  # enough to fill a slot
            order(device, "+")
    with site.rack.open("tz") as device:
        assert answer(device) == (RESUMED, 62)
        assert order(device, "f")[0] == 0
        device.reset()
        assert answer(device) == (NOTHING_SAVED, 0)


def test_touching_secure_memory_faults_and_the_device_is_still_attested(site):
    save_once(site)
    roles = (Role.CHECKPOINT, Role.PUF, Role.TRUSTED, Role.IDENTITY, Role.ROM_STACK, Role.ROM)
    touches = [(letter, part.address) for part in BOARD.having(*roles) for letter in "rw"]
    with site.rack.open("tz") as device:
        answer(device)
        assert order(device, "w", RAM.address + 0x800, 7) == (0, 1)
        assert order(device, "r", RAM.address + 0x800) == (7, 1)
        for letter, address in touches:
            before, seen = device.peek(address, 4), len(device.events)
            assert order(device, letter, address, 0x5A5A5A5A) == (RESUMED, 1)  # a new start
            (event,) = device.events[seen:]
            assert (event.kind, event.cause) == (EventKind.VIOLATION, "secure-fault-access")
            assert BOARD.slot.address <= event.pc < BOARD.slot.end
            assert device.peek(address, 4) == before
    assert site.verifier.attest("tz").verdict is Verdict.AFFIRMING


def test_the_gate_is_the_only_way_in_and_leaves_nothing_in_registers(site):
    with site.rack.open("tz") as device:
        answer(device)
        assert order(device, "g", BOARD.rom_entry)[0] == 0
        assert device.events[-1].kind is not EventKind.VIOLATION
        stack = BOARD.region(Role.ROM_WORK).address, BOARD.region(Role.ROM_STACK).end - 48
        assert not any(device.peek(stack[0], stack[1] - stack[0]))
        for address in (BOARD.rom_entry + 4, BOARD.rom_entry + 32, BOARD.rom_exit):
            seen = len(device.events)
            order(device, "g", address)
            assert [event.cause for event in device.events[seen:]] == ["secure-fault-entry"]


def test_the_secure_world_takes_no_pointer_that_the_caller_could_not_write(site):
    save_once(site)
    secure = [(part.address, 64) for part in BOARD.having(Role.PUF, Role.CHECKPOINT, Role.TRUSTED)]
    edges = [(RAM.address - 4, 64), (RAM.end - 4, 8), (RAM.address + 8, 2**32 - 4)]
    with site.rack.open("tz") as device:
        answer(device)
        for address, length in (*secure, *edges, (BOARD.slot.address, 64)):
            for letter in "slc":
                assert order(device, letter, address, length)[0] == -Status.MALFORMED
        assert order(device, "v")[0] == -Status.UNSUPPORTED
        device.reset()
        assert answer(device) == (RESUMED, 1)


def stops(device, *command):
    """Return why the chip was reset for an order."""
    seen = len(device.events)
    assert order(device, *command) == (NOTHING_SAVED, 0)
    (event,) = device.events[seen:]
    assert event.kind is EventKind.VIOLATION
    return event.cause


def test_the_application_has_its_interrupts_and_the_fpu(site):
    def bits(number):
        return int.from_bytes(struct.pack("<f", number), "little")

    with site.rack.open("tz") as device:
        answer(device)
        assert order(device, "*", bits(1.5), bits(2.25))[0] == bits(3.375)
        order(device, "i", 0, BOARD.clock_hz // 1000)
        started = device.now()
        hear(device, 1, 0.1)
        assert order(device, "n")[0] == pytest.approx(1000 * (device.now() - started), rel=0.3)
    listing = run("arm-none-eabi-objdump", "-d", rom_of(BOARD, FIRMWARE_CACHE))
    assert "\tbxns" in listing
    assert not re.search(r"\tv[a-z]{3}", listing)  # so the gate need not clear those registers


def test_a_long_call_lets_interrupts_in_and_no_second_call(site):
    with site.rack.open("tz") as device:
        answer(device)
        key = order(device, "k")[0]
        assert order(device, "m", 0, RESUME)[0] == -Status.STATE
        order(device, "i", 0, BOARD.clock_hz // 1000)
        assert order(device, "b")[0] == 0
        assert order(device, "k")[0] == key != 0
        assert order(device, "b")[0] >= 3


def test_only_the_rom_writes_the_slot_and_only_the_slot_executes(site):
    spare = BOARD.slot.end - 4
    with site.rack.open("tz") as device:
        answer(device)
        assert stops(device, "w", spare, 0) == "locked-write"
        for region in BOARD.having(Role.RAM, Role.DATA):
            assert stops(device, "x", region.address + 0x300) == "no-execute"
        assert stops(device, "w", MPU_CTRL, 0) == "mpu-write"
        assert device.peek(spare, 4) == b"\xff" * 4


def test_every_isolation_probe_is_stopped(tmp_path):
    checks = probe(tmp_path, load_board("mps2-an505"))
    assert {"write slot", "unlock, write slot", "jump ram"} < having("passed", checks)
    assert set(checks) - having("passed", checks) == having("skipped", checks) == {"dma"}


def replace_rom(device, board):
    """Give the device the ROM of a board with its memory map, which spares QEMU an enrolment."""
    rom = build_rom(board, FIRMWARE_CACHE / board.name / "rom.elf")
    region = board.region(Role.ROM)
    device.poke(region.address, read_image(rom, region).flatten())
    device.reset()


def test_drivers_that_have_no_lock_start_no_application(site, tmp_path):
    source = shutil.copytree(FIRMWARE / "drivers" / "an505", tmp_path / "an505") / "port.c"
    source.write_text(source.read_text().replace(" board_lock(", " forgotten("))
    (tmp_path / "board.toml").write_text(BOARD.text.replace('"small-', '"lockless-'))
    with site.rack.open("tz") as device:
        replace_rom(device, load_board(tmp_path))
        assert hear(device, 8, 0.5) == b""


def test_an_application_that_resets_the_chip_leaves_the_rom_free_to_install(site):
    with site.rack.open("tz") as device:
        answer(device)
        device.poke(BOARD.slot.end - 1, b"\0")  # so that the ROM stays
        device.write(struct.pack("<cII", b"w", AIRCR, 0x05FA0004))
        device.read(0.01)
        device.reset = lambda: None
        with mock.patch.object(Rack, "open", return_value=device):
            assert site.verifier.install("tz", "1.0")
    with site.rack.open("tz") as device:
        assert device.peek(BOARD.slot.end - 1, 1) == b"\xff"


def test_with_code_in_ram_the_mpu_is_the_applications_and_the_rom_respects_it(site):
    board = parse_board("code_in_ram = true\n" + BOARD.text.replace('"small-', '"open-'))
    read_only = RAM.address + 0x800
    with site.rack.open("tz") as device:
        replace_rom(device, board)
        answer(device)
        assert order(device, "x", RAM.address + 0x900) == (0, 0)
        assert order(device, "l", read_only, 32)[0] == 0
        order(device, "p", read_only)
        for address, length in ((read_only, 32), (read_only - 32, 64)):
            for letter in "slc":
                assert order(device, letter, address, length)[0] == -Status.MALFORMED
        assert stops(device, "w", BOARD.slot.end - 4, 0) == "locked-write"


def test_a_deaf_agent_is_not_answered_for(site, cli):
    outcome = cli("attest", "tz", "--no-reset", "--json")
    assert outcome.status == 4
    assert outcome.json["devices"][0]["unanswered"]
    assert cli("attest", "tz").status == 0


@pytest.mark.parametrize("command", ["install", "restore"])
@pytest.mark.sweep
def test_every_install_empties_the_checkpoint(site, cli, command):
    save_once(site)
    if command == "restore":
        assert cli("emu", "infect", "tz").status == 0
        assert "firmware has changed" in cli("attest", "tz").stdout
    outcome = cli(command, "tz", "--release", "1.0")
    assert outcome.status == 0
    assert "an emulated PUF" in outcome.stdout
    assert "trustzone" in outcome.stdout
    assert "only the emulator models" in outcome.stdout
    with site.rack.open("tz") as device:
        # An erasure leaves no record in the journal either.
        assert answer(device) == (REINSTALLED if command == "install" else NOTHING_SAVED, 0)
        assert set(device.peek(CHECKPOINT.address, CHECKPOINT.length)) == {0xFF}


def test_the_rom_hears_a_knock_however_late_the_host_wakes(site, monkeypatch):
    with site.rack.open("tz") as device:
        answer(device)
        monkeypatch.setattr("rasura.emulator.qemu.process._SHORTEST_SLICE_SECONDS", 2)
        for _ in range(12):  # left to itself, QEMU is in time by luck about half the time
            device.reset()
            device.write(Frame(Operation.BEGIN, 1).encode())
            answers = Decoder().feed(hear(device, OVERHEAD_BYTES, 30))
            assert [frame.value for frame in answers] == [Listener.ROM]


def test_the_same_flash_on_another_chip_is_not_trusted(site, cli):
    assert cli("emu", "swap-chip", "tz").status == 0
    assert site.verifier.attest("tz").verdict is Verdict.CONTRAINDICATED


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"trustzone"', '"guard"', "can have a checkpoint region"),
        ('"cortex-m33"', '"cortex-m4"', "has no TrustZone"),
        ("0x05000", "0x04c00", "even number of pages"),
    ],
)
def test_a_description_that_trustzone_cannot_keep_is_refused(old, new, cause):
    with pytest.raises(InputError, match=cause):
        parse_board(BOARD.text.replace(old, new))
