"""Real application code against the real ROM."""

import struct
from enum import IntEnum

import pytest

from rasura.board import Role
from rasura.emulator.records import EventKind
from rasura.protocol.frames import Listener
from rasura.protocol.messages import Kind, Status
from rasura.toolchain.firmware import build_application
from rasura.verifier import Verdict
from tests.support.attack_bench import contents, flash_of, next_challenge, seed_of, signed
from tests.support.attack_wire import channel_to, refusal
from tests.support.site import CHECKOUT, FIRMWARE_CACHE

RAM, RAM_END = 0x2000_0000, 0x2000_2000
BUFFER, CAPACITY = RAM + 0x100, 5376
ROM_WORK, ROM_STACK, PUF = 0x2000_2000, 0x2000_2C00, 0x2000_3000
IDENTITY, TRUSTED, SLOT = 0xB000, 0xC000, 0x1_0000
ENTRY, EXIT = 0x100, 0xF8
CALLERS_REGISTERS = [0x4444_4400 + number for number in range(12)]
ORDER_AT = RAM + 0x40
ORDER = struct.Struct("<12I3I4I")


class Action(IntEnum):
    READ = 1
    WRITE = 2
    PROGRAM = 3
    ERASE = 4
    JUMP = 5


class Intruder:
    """Gives orders to tests/firmware/intruder.c."""

    def __init__(self, machine):
        self.machine = machine

    def order(self, action, address=0, *, arguments=(), sp=RAM_END - 64, lr=0, seconds=1.0):
        """Return the causes of the violations and faults that the order led to."""
        machine, registers = self.machine, [*arguments, *CALLERS_REGISTERS[len(arguments) :]]
        start = machine.now()
        machine.poke(ORDER_AT, ORDER.pack(*registers, sp, lr, address | 1, action, address, 0, 0))
        machine.reset()
        machine.run(seconds)
        bad = (EventKind.VIOLATION, EventKind.FAULT)
        return [e.cause for e in machine.events if e.kind in bad and e.time >= start]

    def call(self, request, pointer=BUFFER, length=None, capacity=CAPACITY, **options):
        """Enter the ROM properly, and return its result."""
        self.machine.poke(BUFFER, request)
        arguments = pointer, len(request) if length is None else length, capacity
        assert self.order(Action.JUMP, ENTRY, arguments=arguments, **options) == []
        return int.from_bytes(self.machine.registers()["r0"].to_bytes(4), signed=True)

    @property
    def outcome(self):
        """The value that was read, and whether the order ran to its end."""
        return ORDER.unpack(self.machine.peek(ORDER_AT, ORDER.size))[-2:]


@pytest.fixture(scope="module")
def malware(tiny):
    source = CHECKOUT / "tests" / "firmware" / "intruder.c"
    return build_application(tiny, FIRMWARE_CACHE / "intruder" / "intruder.elf", [source])


@pytest.fixture
def intruder(site, tiny, malware):
    site.running("dev", tiny, content=malware)
    with site.rack.open("dev") as machine:
        yield Intruder(machine)
    assert site.verifier.attest("dev").verdict is Verdict.AFFIRMING


def test_the_intruder_can_reach_what_an_application_may(intruder, tiny):
    data = tiny.region(Role.DATA).address
    assert intruder.order(Action.READ, SLOT) == []
    assert intruder.outcome == (RAM_END, 1)
    assert intruder.order(Action.PROGRAM, data) == []
    assert intruder.machine.peek(data, 4) == bytes(4)
    assert intruder.order(Action.ERASE, data) == []
    assert intruder.machine.peek(data, 4) == b"\xff" * 4


def test_private_memory_cannot_be_read(intruder):
    unaligned_into_the_stack = RAM_END - 2
    edges = PUF, PUF + 0xFFC, TRUSTED, TRUSTED + 0x7FC, ROM_WORK, ROM_STACK, PUF - 4
    for address in (*edges, unaligned_into_the_stack):
        assert intruder.order(Action.READ, address) == ["private-read"], hex(address)
        assert intruder.outcome == (0, 0)


def test_locked_and_private_memory_cannot_be_changed(intruder, tiny):
    machine, puf = intruder.machine, tiny.region(Role.PUF)
    before = flash_of(machine), contents(machine, puf)
    for action, address, cause in [
        (Action.PROGRAM, 0xA000, "locked-write"),
        (Action.ERASE, 0, "locked-write"),
        (Action.PROGRAM, IDENTITY + 0xB00, "locked-write"),
        (Action.ERASE, IDENTITY, "locked-write"),
        (Action.ERASE, IDENTITY + 0x800, "locked-write"),
        (Action.PROGRAM, TRUSTED + 0x400, "private-write"),
        (Action.ERASE, TRUSTED, "private-write"),
        (Action.WRITE, ROM_STACK, "private-write"),
        (Action.WRITE, PUF, "puf-write"),
    ]:
        assert intruder.order(action, address) == [cause], (action, hex(address))
    assert (flash_of(machine), contents(machine, puf)) == before


def test_the_rom_is_entered_only_at_its_entry(intruder):
    reset_handler = int.from_bytes(intruder.machine.peek(4, 4), "little")
    past_the_stack_switch = ENTRY + 8
    for address in (ENTRY + 2, past_the_stack_switch, EXIT, reset_handler, 0x1000):
        assert intruder.order(Action.JUMP, address) == ["rom-entry"], hex(address)
    assert intruder.order(Action.JUMP, ROM_STACK) == ["private-execute"]


def test_the_rom_does_not_return_into_itself(intruder):
    for address in (ENTRY, ENTRY + 8, EXIT, 0x1000):
        assert intruder.order(Action.JUMP, ENTRY, lr=address | 1) == ["rom-exit"], hex(address)
    assert intruder.order(Action.JUMP, ENTRY, lr=PUF | 1) == ["private-execute"]


def test_pointers_outside_the_applications_ram_are_refused(intruder, tiny):
    machine, puf = intruder.machine, tiny.region(Role.PUF)
    before = flash_of(machine), contents(machine, puf)
    assert intruder.call(Kind.HELLO.tag) > 0
    machine.poke(RAM_END - 2, Kind.HELLO.tag)
    for pointer, length, capacity in [
        *((secret, 2, 128) for secret in (PUF, TRUSTED, ROM_WORK, ROM_STACK, IDENTITY, SLOT, 0)),
        (RAM_END - 2, 2, 128),
        (RAM - 2, 2, 128),
        (BUFFER, 2, RAM_END - BUFFER + 1),
        (BUFFER, 2, 2**32 - 1),
        (BUFFER, 2, 2**32 - 0x100),
        (2**32 - 16, 2, RAM + 0x200),
        (BUFFER, PUF - BUFFER + 64, 128),
        (BUFFER, 2**32 - 1, 128),
    ]:
        result = intruder.call(Kind.HELLO.tag, pointer, length, capacity)
        assert result == -Status.MALFORMED, (hex(pointer), length, capacity)
    assert (flash_of(machine), contents(machine, puf)) == before


def test_a_reply_never_outgrows_the_callers_buffer(intruder):
    intruder.machine.poke(BUFFER, bytes(128))
    assert intruder.call(Kind.HELLO.tag, capacity=16) == -Status.SPACE
    assert intruder.machine.peek(BUFFER + 2, 126) == bytes(126)


@pytest.mark.parametrize("sp", [BUFFER + 0x1800, PUF + 0x800, ROM_STACK, 0])
def test_a_call_leaves_nothing_but_its_reply_wherever_the_stack_pointer_is(
    site, intruder, tiny, sp
):
    machine, challenge = intruder.machine, next_challenge(site)
    request = signed(site, challenge.encode())
    spare = BUFFER + len(request)
    untouched = b"\xa5" * (RAM_END - 64 - spare)
    machine.poke(spare, untouched)
    puf = contents(machine, tiny.region(Role.PUF))

    length = intruder.call(request, sp=sp)

    assert challenge.check(machine.peek(BUFFER, length)).matches
    beyond = untouched[BUFFER + length - spare :]
    assert machine.peek(BUFFER + length, len(beyond)) == beyond
    assert seed_of(machine)[:8] not in contents(machine, tiny.region(Role.RAM))
    assert machine.peek(ROM_WORK, PUF - ROM_WORK) == bytes(PUF - ROM_WORK)
    assert contents(machine, tiny.region(Role.PUF)) == puf
    registers = machine.registers()
    expected = [length, PUF, PUF, 0, *CALLERS_REGISTERS[4:], sp]
    assert [registers[f"r{number}"] for number in range(13)] == expected
    assert registers["sp"] == sp


def test_registers_that_outlive_a_reset_do_not_reach_the_application(site, tiny):
    """Silicon need not clear them, so a reset in mid-attestation could leave secrets there."""
    site.running("dev", tiny, content=struct.pack("<II", RAM_END, SLOT + 9) + b"\xfe\xe7\0\0")
    with site.rack.open("dev") as machine:
        secret, stub = b"\x5e\xc2\xe7\x5e", 0xA000
        # adr r0, 1f; ldm.w r0, {r1-r12, pc}; nop; 1:
        code = bytes.fromhex("01a0 90e8fe9f 00bf")
        machine.poke(stub, code + 12 * secret + machine.peek(4, 4))
        machine.poke(4, struct.pack("<I", stub | 1))
        machine.reset()
        machine.run(1)
        registers = machine.registers()
    assert registers["pc"] == SLOT + 8
    assert int.from_bytes(secret, "little") not in registers.values()


def test_a_reset_in_mid_call_leaves_no_secret_behind(site, intruder, tiny):
    machine = intruder.machine
    machine.poke(BUFFER, request := signed(site, next_challenge(site).encode()))
    intruder.order(Action.JUMP, ENTRY, arguments=(BUFFER, len(request), CAPACITY), seconds=0.01)
    seed = seed_of(machine)
    for _ in range(1000):
        machine.run(0.001)
        if seed in machine.peek(ROM_WORK, PUF - ROM_WORK):
            break
    else:
        pytest.fail("the seed never appeared on the ROM's stack")
    assert intruder.order(0) == []
    assert machine.peek(ROM_WORK, PUF - ROM_WORK) == bytes(PUF - ROM_WORK)
    assert seed[:8] not in contents(machine, tiny.region(Role.RAM))


def test_the_roms_stack_stays_clear_of_the_applications_ram(site, tiny):
    site.running("dev", tiny)
    with channel_to(site) as (channel, machine):
        machine.poke(ROM_WORK, b"\xa5" * (ROM_STACK - ROM_WORK))
        channel.call(signed(site, next_challenge(site).encode()), 5)
        used = len(machine.peek(ROM_WORK, PUF - ROM_WORK).lstrip(b"\xa5"))
    assert 1024 < used <= 2048  # the least that a board may give it


@pytest.mark.parametrize(
    ("listener", "status"), [(Listener.ROM, Status.STATE), (Listener.AGENT, Status.UNSUPPORTED)]
)
def test_a_locked_device_neither_shows_its_sram_nor_enrols_again(site, tiny, listener, status):
    site.running("dev", tiny)
    with channel_to(site, in_rom=listener is Listener.ROM) as (channel, machine):
        assert channel.knock() is listener
        before = flash_of(machine)
        credentials = site.verifier.home.devices.get("dev").credentials
        pages = credentials.charter(b"", b"release key", bytes(32), b"\1" + bytes(2603))
        assert refusal(channel, Kind.READ_SRAM.tag) == status
        assert refusal(channel, Kind.ENROL.tag + pages) == status
        assert flash_of(machine) == before


def test_enrolment_leaves_no_read_out_for_the_first_application(site, tiny):
    """Even if the lock follows a read-out at once, and the ROM is then left by a reset."""
    site.running("twin", tiny)
    site.blank("dev", tiny)
    credentials = site.verifier.home.devices.get("twin").credentials
    with channel_to(site) as (channel, machine):
        charter = credentials.charter(b"", b"release key", bytes(32), bytes(2604))
        channel.call(Kind.ENROL.tag + charter, 1)
        sram = channel.call(Kind.READ_SRAM.tag)[2:]
        channel.call(Kind.LOCK.tag + credentials.device_id)
        ram = contents(machine, tiny.region(Role.RAM))
    assert not any(sram[at : at + 16] in ram for at in range(0, len(sram), 16))


def test_an_erasure_leaves_nothing_that_went_through_the_vault(site, tiny, malware):
    hoard = b"hidden here!"
    site.running("dev", tiny, content=malware)
    with site.rack.open("dev") as machine:
        for request in range(3):  # it reads, and then stores two marks
            mark = bytes([request]) + bytes(7) + hoard
            call = bytes([0x42, 1, min(request, 1)]) + mark.ljust(77, b"\0")
            assert Intruder(machine).call(call) == len(call)
        assert contents(machine, tiny.region(Role.TRUSTED)).count(hoard) == 2

    site.verifier.erase("dev")
    with site.rack.open("dev") as machine:
        assert hoard not in contents(machine, tiny.region(Role.TRUSTED))
