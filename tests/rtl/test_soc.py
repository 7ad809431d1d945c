"""The real ROM on the RTL: the verifier's commands, and malware that attacks the guard."""

import re
import struct
import subprocess
from enum import IntEnum

import pytest

from rasura.board import Role, load_board, parse_board
from rasura.emulator import EventKind, verilate
from rasura.emulator.soc import Soc
from rasura.errors import UsageError
from rasura.paths import FIRMWARE
from rasura.protocol.messages import Kind, Status
from rasura.toolchain.firmware import build_application, rom_of
from rasura.transport import Port
from rasura.transport.channel import Channel
from rasura.transport.serial_line import SerialLine
from tests.support.attack_bench import contents, flash_of, hello, next_challenge, seed_of, signed
from tests.support.homes import clone
from tests.support.serve import served
from tests.support.site import CHECKOUT, FIRMWARE_CACHE, Site

BOARD = load_board("soc")
ROM, IDENTITY, TRUSTED, SLOT, DATA, WORK, STACK, PUF, RAM = (
    BOARD.region(Role(role)).address
    for role in (
        "rom",
        "identity",
        "trusted",
        "slot",
        "data",
        "rom_work",
        "rom_stack",
        "puf",
        "ram",
    )
)
ENTRY, EXIT = BOARD.rom_entry, BOARD.rom_exit
TABLE, BUFFER, CAPACITY, SPARE = RAM + 0x100, RAM + 0x200, 5376, RAM + 0x2000
_HEADER = (FIRMWARE / "drivers" / "soc" / "registers.h").read_text()
Io = IntEnum("Io", {n: int(v, 0) for n, v in re.findall(r"SOC_(\w+) = (\w+)", _HEADER)})
READ, WRITE, UNMASK, JUMP = range(1, 5)
STORED_SPARE = (SPARE - RAM) // 32 * 40  # each line is followed by its tag
MARKER = 0x4444_4444


class Intruder:
    """Gives orders to tests/firmware/soc/intruder.S."""

    def __init__(self, soc):
        self.soc = soc

    def order(self, *steps, request=b"", registers=(), seconds=1.0):
        """Return the causes of the violations and faults that the steps led to."""
        soc = self.soc
        soc.reset()
        soc.run(0.2)
        script = b"".join(struct.pack("<3I", *(*step, 0, 0)[:3]) for step in steps)
        given = {"ra": 0, "a0": BUFFER, "a1": len(request), "a2": CAPACITY} | dict(registers)
        names = list(soc.registers())[1:30]
        soc.poke(RAM, script)
        soc.poke(TABLE, struct.pack("<29I", *(given.get(name, MARKER) for name in names)))
        soc.poke(BUFFER, request)
        start = soc.now()
        soc.write(b"!")
        soc.run(seconds)
        self.output = soc.read(0)
        return self.troubles(start)

    def troubles(self, since):
        bad = (EventKind.VIOLATION, EventKind.FAULT)
        return [e.cause for e in self.soc.events if e.kind in bad and e.time >= since]


def jump(address=ENTRY):
    return JUMP, address, TABLE


def dma(source, target, words=1):
    return (
        (WRITE, Io.DMA_SOURCE, source),
        (WRITE, Io.DMA_TARGET, target),
        (WRITE, Io.DMA_WORDS, words),
    )


def flash(mode, address):
    return (WRITE, Io.FLASH_MODE, mode), (WRITE, address, 0)


@pytest.fixture(scope="module")
def enrolled(new_home, tmp_path_factory):
    source = CHECKOUT / "tests" / "firmware" / "soc" / "intruder.S"
    malware = build_application(BOARD, FIRMWARE_CACHE / "soc-intruder" / "intruder.elf", [source])
    site = Site(clone(new_home, tmp_path_factory.mktemp("soc") / "home"))
    with site.verifier:
        site.running("dev", BOARD, content=malware)
    return site.home


@pytest.fixture
def site(enrolled, tmp_path):
    site = Site(clone(enrolled, tmp_path / "home"))
    with site.verifier:
        yield site


@pytest.fixture
def intruder(site):
    with site.rack.open("dev") as soc:
        yield Intruder(soc)


@pytest.mark.parametrize("engine", verilate.Engine)
def test_the_rtl_passes_verilators_lint(engine):
    arguments = verilate.Design(BOARD, engine).arguments()
    done = subprocess.run(["verilator", "--lint-only", "-Wall", *arguments], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.sweep
def test_an_infected_soc_is_caught_restored_and_told_from_a_copy(site, cli):
    def verdict():
        return cli("attest", "dev", "--json").json["devices"][0]["verdict"]

    site.release("2.0", BOARD)
    assert cli("emu", "infect", "dev").status == 0
    assert verdict() == "contraindicated"
    restored = cli("restore", "dev", "--release", "2.0", "--json").json
    assert (restored["covered_bytes"], restored["unproven_bytes"]) == (BOARD.writable_bytes, 0)
    assert cli("emu", "power-cycle", "dev").status == 0
    assert "sample: alive" in cli("emu", "run", "dev", "--seconds", 1.5).stdout
    assert verdict() == "affirming"
    assert cli("emu", "swap-chip", "dev").status == 0
    assert verdict() == "contraindicated"


@pytest.mark.sweep
def test_a_served_soc_answers_on_its_port_and_keeps_its_test_bench(site):
    with served(site, "dev") as url:
        line = SerialLine(Port(url), BOARD.baud)
        channel = Channel(line)
        channel.enter_rom()
        device_id = hello(channel).device_id
        line.close()
        with site.rack.control("dev") as bench:
            assert device_id in contents(bench, BOARD.region(Role.IDENTITY))


def test_a_soc_resumes_where_it_was_closed_and_loses_power_if_its_state_is_damaged(site):
    with site.rack.open("dev") as soc:
        soc.poke(SPARE + 1, b"still here")
        registers = soc.registers()
    with site.rack.open("dev") as soc:
        assert (soc.peek(SPARE + 1, 10), soc.registers()) == (b"still here", registers)
    state = site.rack.directory("dev") / "state.bin"
    state.write_bytes(state.read_bytes()[:-100_000] + b"\xa5" * 100_000)
    with site.rack.open("dev") as soc:
        assert [event.cause for event in soc.events[-2:]] == ["process-killed", "power-up"]


def test_a_missing_verilator_and_an_impossible_map_are_refused_by_name(tmp_path, monkeypatch):
    def refusal(old, new):
        with pytest.raises(UsageError) as raised:
            Soc.create(tmp_path / "dev", parse_board(BOARD.text.replace(old, new)), bytes(8))
        assert not (tmp_path / "dev").exists()
        return raised.value.message

    assert "power of two" in refusal(
        "0x8000_0000, length = 0x04000", "0x8000_0000, length = 0x3000"
    )
    assert "clear of" in refusal("0x8000_0000", "0x5000_0000")
    assert "pages of ram" in refusal("[regions]", "[settings]\nsecure_bytes = 4096\n[regions]")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "needs verilator" in refusal("0x8000_0000", "0x7000_0000")


def test_an_application_reaches_what_it_may_and_flash_is_strict(intruder):
    soc, first_word = intruder.soc, intruder.soc.peek(ROM, 4)
    assert intruder.order((READ, ROM), *dma(ROM, SPARE, 8)) == []
    assert (intruder.output, soc.peek(SPARE, 32)) == (first_word, soc.peek(ROM, 32))
    assert intruder.order(*flash(Io.FLASH_ERASE, DATA), *flash(Io.FLASH_PROGRAM, DATA)) == []
    assert soc.peek(DATA, 8) == bytes(4) + b"\xff" * 4
    assert intruder.order(*flash(Io.FLASH_PROGRAM, DATA)) == ["flash-not-erased"]
    assert intruder.order((WRITE, DATA + 4, 0)) == ["flash-not-enabled"]
    assert intruder.order((READ, DATA + 1)) == ["unaligned-access"]
    assert intruder.order(jump(DATA - 8)) == ["erased-flash"]

    soc.cut_power(flash_operation=0)
    intruder.order(*flash(Io.FLASH_PROGRAM, DATA + 4))
    assert not soc.powered
    assert soc.peek(DATA + 4, 4) not in (bytes(4), b"\xff" * 4)


def test_neither_the_cpu_nor_dma_reaches_private_or_locked_memory(intruder):
    soc = intruder.soc
    before = flash_of(soc), contents(soc, BOARD.region(Role.PUF))
    for secret in (PUF, PUF + 0xFFC, TRUSTED, WORK, STACK + 0x3FC):
        assert intruder.order((READ, secret)) == ["private-read"]
        assert intruder.output == b""
        assert intruder.order(*dma(secret, Io.UART_DATA)) == ["private-read"]
        assert intruder.output == b""
    program = WRITE, Io.FLASH_MODE, Io.FLASH_PROGRAM
    for steps, cause in [
        (flash(Io.FLASH_PROGRAM, ROM + 0xFFFC), "locked-write"),
        (flash(Io.FLASH_ERASE, IDENTITY + 0x800), "locked-write"),
        (flash(Io.FLASH_ERASE, TRUSTED), "private-write"),
        (flash(Io.FLASH_ERASE, SLOT), "locked-write"),
        (flash(Io.FLASH_PROGRAM, DATA - 4), "locked-write"),
        ([program, *dma(RAM, DATA - 4)], "locked-write"),
        ([(WRITE, PUF, 0)], "puf-write"),
        ([program, *dma(RAM, ROM + 0xFFFC)], "locked-write"),
        (dma(RAM, STACK), "private-write"),
        (dma(RAM, PUF), "puf-write"),
    ]:
        assert intruder.order(*steps) == [cause], steps
    assert (flash_of(soc), contents(soc, BOARD.region(Role.PUF))) == before


def test_only_the_rom_and_the_slot_execute(intruder):
    """The code would send a byte: `sw s1, 0(s1)`, and then `j .`."""
    code = (WRITE, SPARE, 0x0094_A023), (WRITE, SPARE + 4, 0x6F)
    uart = {"s1": Io.UART_DATA}
    for address in (SPARE, DATA, IDENTITY):
        assert intruder.order(*code, jump(address), registers=uart) == ["no-execute"], hex(address)
        assert intruder.output == b""
    assert intruder.order(*code, jump(), registers=uart | {"ra": SPARE}) == ["no-execute"]
    assert intruder.output == b""


def test_no_address_bit_is_dropped_on_the_way_from_dma_to_memory(intruder):
    """A decoder that ignored one would give the PUF an alias that the guard does not know."""
    for bit in range(14, 32):
        assert intruder.order(*dma(PUF ^ 1 << bit, Io.UART_DATA)) == ["unmapped-read"], bit


def test_the_engines_store_is_out_of_softwares_reach(intruder):
    for address in (verilate.STORE_BASE, verilate.PLAIN_BASE, RAM + 0x4000):
        assert intruder.order((WRITE, address, 0)) == ["unmapped-write"]


def test_dma_cannot_run_while_the_rom_does(intruder):
    """It could change a request after its check, or time the ROM's accesses by contention."""
    steps = *dma(ROM, SPARE, 1000), jump()
    assert intruder.order(*steps, request=Kind.HELLO.tag) == ["rom-dma"]


def test_the_rom_is_entered_only_at_its_entry_and_does_not_return_into_itself(intruder):
    for address in (ROM, ENTRY + 2, ENTRY + 8, EXIT, ROM + 0x1000):
        assert intruder.order(jump(address)) == ["rom-entry"], hex(address)
        assert intruder.order(jump(), registers={"ra": address}) == ["rom-exit"], hex(address)
    assert intruder.order(jump(), registers={"ra": ENTRY}) == ["rom-exit"]
    assert intruder.order(jump(), registers={"ra": PUF}) == ["private-execute"]
    assert intruder.order(jump(STACK)) == ["private-execute"]


def test_an_interrupt_at_any_cycle_around_the_entry_gains_nothing(intruder):
    """One between the entry word's fetch and its execution must not count as entering."""

    def outcome(delay):
        steps = (UNMASK,), (WRITE, Io.TIMER_ALARM, delay), jump()
        causes = intruder.order(*steps)
        assert intruder.output == b""
        return causes[0] if causes else "masked"

    low, high = 1, 4096
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if outcome(middle) == "masked" else (middle, high)
    outcomes = [outcome(delay) for delay in range(high - 24, high + 2)]
    assert list(dict.fromkeys(outcomes)) == ["private-read", "rom-interrupt", "masked"]


def test_reading_the_entry_word_is_not_entering(intruder):
    assert intruder.order((READ, ENTRY), (READ, PUF)) == ["private-read"]
    assert intruder.output == intruder.soc.peek(ENTRY, 4)


def test_the_rom_refuses_pointers_to_its_secrets(intruder):
    for pointer in (PUF, TRUSTED, WORK, Io.HASH_STATE, RAM - 2):
        assert intruder.order(jump(), request=Kind.HELLO.tag, registers={"a0": pointer}) == []
        assert intruder.soc.registers()["a0"] == 2**32 - Status.MALFORMED


def test_an_attestation_leaks_by_neither_stack_pointer_nor_registers_nor_time(site, intruder):
    soc, challenge, seen = intruder.soc, next_challenge(site), []
    request = signed(site, challenge.encode())
    kept = {"gp", "tp", *(f"s{number}" for number in range(12))}
    for sp, alarm in [(SPARE + 0x800, 0), (PUF + 0x800, 1_000_000)]:
        soc.power_cycle()
        puf = contents(soc, BOARD.region(Role.PUF))
        steps = (UNMASK,), (WRITE, Io.TIMER_ALARM, alarm), (WRITE, Io.METER, 1), jump()
        assert intruder.order(*steps, request=request, registers={"sp": sp}) == []
        seen.append((puf, soc.meter.cycles))

        registers = soc.registers()
        assert challenge.check(soc.peek(BUFFER, registers.pop("a0"))).matches
        assert registers.pop("pc") == registers.pop("ra")
        assert registers == {name: MARKER * (name in kept) for name in registers} | {"sp": sp}
        assert soc.peek(SPARE, 0x1000) + soc.peek(WORK, PUF - WORK) == bytes(0x2000)
        assert contents(soc, BOARD.region(Role.PUF)) == puf
    (first_read_out, first_cycles), (second_read_out, second_cycles) = seen
    assert first_read_out != second_read_out
    assert first_cycles == second_cycles > 1_000_000


def test_a_reset_in_mid_call_leaves_no_secret_in_registers_or_on_the_stack(site, intruder):
    soc, request = intruder.soc, signed(site, next_challenge(site).encode())
    intruder.order(jump(), request=request, seconds=0.001)
    seed = seed_of(soc)
    while seed not in soc.peek(WORK, PUF - WORK):
        assert soc.registers()["pc"] < BOARD.slot.address, "the seed never reached the stack"
        soc.run(0.001)
    soc.reset()
    soc.run(1)
    registers = soc.registers()
    assert registers["pc"] in range(BOARD.slot.address, BOARD.slot.end)
    set_by_the_intruder = {"pc", "ra", "sp", "t0", "s0", "s1", "a0", "a1", "a2"}
    assert {name for name, value in registers.items() if value} <= set_by_the_intruder
    assert soc.peek(WORK, PUF - WORK) == bytes(PUF - WORK)


def test_the_hash_unit_forgets_what_the_rom_hashed(site, intruder):
    """A forged request is hashed and refused; the intruder's main then starts again."""
    soc, forged = intruder.soc, signed(site, next_challenge(site).encode())[:-1] + b"?"
    steps = (WRITE, Io.METER, 1), jump()
    assert intruder.order(*steps, request=forged, registers={"ra": BOARD.slot.address}) == []
    assert soc.meter.instructions > 100_000
    soc.poke(RAM, struct.pack("<3I", READ, Io.HASH_STATE, 0) * 8 + bytes(4))
    soc.write(b"!")
    assert soc.read(0.01) == bytes(32)


def test_a_secure_page_of_the_window_answers_the_rom_alone(site, intruder):
    settings = f"\n[settings]\nsecure_address = {SPARE}\nsecure_bytes = 4096\n"
    site.blank("secure", parse_board(BOARD.text + settings), rom=rom_of(BOARD, FIRMWARE_CACHE))
    with site.rack.open("secure") as soc:
        for region in BOARD.having(Role.IDENTITY, Role.TRUSTED, Role.SLOT):
            soc.poke(region.address, contents(intruder.soc, region))
        intruder = Intruder(soc)
        assert intruder.order((READ, SPARE - 4), (WRITE, SPARE + 4096, 1)) == []
        assert intruder.order((WRITE, SPARE + 4092, 1)) == ["private-write"]
        for steps in ([(READ, SPARE)], dma(SPARE, Io.UART_DATA)):
            assert (intruder.order(*steps), intruder.output) == (["private-read"], b"")

        tag = int.from_bytes(Kind.HELLO.tag.ljust(4, b"\0"), "little")
        call = {"a0": SPARE - 4, "a1": len(Kind.HELLO.tag)}
        assert intruder.order((WRITE, SPARE - 4, tag), jump(), registers=call) == []
        assert any(soc.peek(SPARE, 32))  # the ROM's answer runs on into the page


def stored(soc, text):
    """Write `text` to RAM, push it out of the cache, and return what DRAM then holds."""
    soc.poke(SPARE, text)
    soc.peek(SPARE + 0x800, 0x1000)
    return soc.dram


def test_dram_holds_only_ciphertext_under_a_new_key_after_each_reset(intruder):
    soc, text, lines = intruder.soc, b"attack at dawn! " * 2, set()
    for restart in (soc.reset, soc.power_cycle, lambda: intruder.order((READ, PUF))):
        restart()
        soc.run(0.2)
        dram = stored(soc, text)
        assert text[:8] not in dram
        assert soc.peek(SPARE, 32) == text
        lines.add(dram[STORED_SPARE:][:32])
    assert len(lines) == 3


@pytest.mark.parametrize("attack", ["flip", "replay"])
def test_tampering_with_dram_raises_the_alarm_before_the_cpu_gets_a_word(intruder, attack):
    soc, offset = intruder.soc, STORED_SPARE
    soc.reset()
    soc.run(0.2)
    soc.poke(RAM, struct.pack("<3I", READ, SPARE, 0))
    old, new = stored(soc, b"old!"), stored(soc, b"new!")
    if attack == "flip":
        soc.tamper(offset, bytes([new[offset] ^ 1]))
    else:
        assert old[offset : offset + 40] != new[offset : offset + 40]
        soc.tamper(offset, old[offset : offset + 40])
    start = soc.now()
    soc.write(b"!")
    assert soc.read(0.01) == b""
    assert intruder.troubles(start) == ["memory-alarm"]
