"""Proofs of erasure, from honest ROMs and from cheats."""

import hmac

import pytest

from rasura.board import Memory, Role, load_board
from rasura.errors import UnreachableError, VerificationError
from rasura.protocol.bounds import CELL_BYTES
from rasura.protocol.frames import Operation
from rasura.protocol.messages import Kind, RefusedError
from rasura.toolchain.firmware import FIRMWARE, build_program
from rasura.verifier import Checks, Options, Verdict
from tests.support.attack_bench import boots, contents, flash_of, without_isolation
from tests.support.attack_wire import Recorder, Relay
from tests.support.site import CHECKOUT, FIRMWARE_CACHE

MARKER = b"malware!"


def regions_that_keep_a_marker(site, board, **options):
    """Fill all that malware could write, erase, and see where any of it is left."""
    writable = [region for region in board.regions if board.writable(region)]
    with site.rack.open("dev") as machine:
        machine.hold_reset(True)
        for region in writable:
            machine.poke(region.address, MARKER * (region.length // len(MARKER)))
    report = site.verifier.erase("dev", **options)
    with site.rack.open("dev") as machine:
        marked = {region.name for region in writable if MARKER in contents(machine, region)}

    kept = [part for part in report.regions if part.writable and part.state != "covered"]
    assert {part.state for part in kept} <= {"kept"}
    assert marked <= {part.name for part in kept}
    assert report.unproven_bytes == sum(part.length for part in kept)
    assert report.covered_bytes + report.unproven_bytes == board.writable_bytes
    return marked, report


@pytest.mark.parametrize(
    ("memory", "left", "unproven"),
    [
        (None, {"calibration"}, 1024),
        (Memory.RAM, {"calibration", "slot", "data"}, 6144),
        (Memory.FLASH, {"calibration", "ram"}, 9216),
    ],
)
def test_a_marker_is_gone_or_its_region_is_listed_as_kept(site, tiny, memory, left, unproven):
    site.running("dev", tiny)
    marked, report = regions_that_keep_a_marker(site, tiny, region=memory)
    assert (marked, report.unproven_bytes, report.identity_proved) == (left, unproven, True)


def test_no_marker_is_left_on_the_default_board(site):
    board = load_board("virt-m4")
    site.running("dev", board)
    marked, report = regions_that_keep_a_marker(site, board)
    assert (marked, report.unproven_bytes, report.late_rounds) == (set(), 0, 0)
    assert 0 < report.unproven_bytes_with_accomplice < board.writable_bytes // 10


def test_a_board_without_isolation_is_erased_and_restored_but_not_identified(site, tiny):
    board = without_isolation(tiny)
    site.running("dev", board)
    marked, report = regions_that_keep_a_marker(site, board)
    assert marked <= {"calibration", "rom_stack"}
    assert not report.identity_proved
    site.verifier.restore("dev", "1.0")
    assert boots(site)


def test_malware_cannot_block_a_restore_by_spoiling_an_unguarded_journal(site, tiny):
    board = without_isolation(tiny)
    site.running("dev", board)
    with site.rack.open("dev") as machine:
        trusted = board.region(Role.TRUSTED)
        free = len(contents(machine, trusted).rstrip(b"\xff")) + 3 & ~3
        machine.poke(trusted.address + free + 4, bytes(256))
    site.verifier.restore("dev", "1.0")
    assert boots(site)


def test_erasing_only_ram_leaves_the_firmware_running(site, tiny):
    site.running("dev", tiny)
    site.verifier.erase("dev", region=Memory.RAM)
    assert boots(site)
    assert site.verifier.attest("dev").verdict is Verdict.AFFIRMING


def test_an_erased_device_is_not_trusted_and_starts_nothing(site, tiny):
    site.running("dev", tiny, Options(fast_boot=True))
    site.verifier.erase("dev")
    assert site.verifier.status("dev")[0].verdict is Verdict.NONE
    assert not boots(site)
    assert site.verifier.attest("dev").verdict is Verdict.CONTRAINDICATED


def test_a_prover_that_keeps_a_kibibyte_for_itself_fails(site, tiny):
    sources = [path for path in sorted((FIRMWARE / "rom").glob("*.c")) if path.name != "layout.c"]
    sources.append(CHECKOUT / "tests" / "firmware" / "hoarding_layout.c")
    output = FIRMWARE_CACHE / "hoarder" / "rom.elf"
    rom = build_program(tiny, output, "rom", sources, [f"-I{FIRMWARE / 'rom'}"])
    site.running("dev", tiny, rom=rom)
    hideout = tiny.region(Role.RAM).end - 1024
    site.rack.infect("dev", hideout, MARKER)

    with pytest.raises(VerificationError) as failure:
        site.verifier.erase("dev")

    assert failure.value.code == "erasure-failed"
    assert site.verifier.status("dev")[0].verdict is Verdict.CONTRAINDICATED
    with site.rack.open("dev") as machine:
        assert machine.peek(hideout, len(MARKER)) == MARKER


class StandIn(Relay):
    """Holds the whole fill and answers for the device, which never hears of the erasure."""

    def __init__(self, mac=bytes(32)):
        super().__init__()
        self.fill, self.mac, self.erasing = b"", mac, False

    def message(self, request):
        self.erasing = request[0] == Kind.ERASE
        return b"" if self.erasing else super().message(request)

    def frame(self, frame):
        if not self.erasing:
            super().frame(frame)
        elif frame.operation == Operation.STREAM:
            self.fill += frame.body
            self.answer(frame, len(self.fill))
        elif frame.operation == Operation.PROBE:
            self.answer(frame, body=self.fill[frame.value * CELL_BYTES :][:CELL_BYTES])
        elif frame.operation == Operation.FINISH:
            digest = hmac.digest(frame.body, self.fill, "sha256")
            self.answer(frame)
            self.post(Kind.ERASE.reply_tag + digest + bytes(16) + self.mac)
        else:
            super().frame(frame)


def test_a_stand_in_with_the_whole_fill_lacks_the_devices_mac(site, tiny):
    site.running("dev", tiny)
    site.rack.infect("dev")
    with StandIn().verifier(site) as verifier, pytest.raises(VerificationError) as failure:
        verifier.restore("dev", "1.0")
    assert failure.value.code == "bad-mac"
    assert site.verifier.status("dev")[0].verdict is Verdict.CONTRAINDICATED


def test_a_signature_only_device_is_reported_as_not_identified(site, tiny):
    """A stand-in does pass for such a device, so nothing may claim otherwise."""
    site.running("dev", tiny, Options(Checks.SIGNATURE))
    with StandIn().verifier(site) as verifier:
        reports = verifier.erase("dev"), site.verifier.erase("dev")
    for report in reports:
        assert not report.identity_proved
        assert report.assumptions[0].startswith("identity not proved")
    assert "identity not proved" in site.verifier.status("dev")[0].rests_on[-1]


def test_other_silicon_is_refused_before_anything_is_erased(site, tiny):
    site.running("dev", tiny)
    with site.rack.open("dev") as machine:
        machine.swap_chip(2)
        before = flash_of(machine)
    with pytest.raises(RefusedError, match="cannot rebuild"):
        site.verifier.erase("dev")
    with site.rack.open("dev") as machine:
        assert flash_of(machine) == before


class Meddler(Relay):
    """Calls `act` in place of passing on the chosen frames of one operation."""

    def __init__(self, operation, numbers, act):
        super().__init__()
        self._operation, self._numbers, self._act, self._seen = operation, numbers, act, -1

    def frame(self, frame):
        self._seen += frame.operation == self._operation
        chosen = frame.operation == self._operation and self._seen in self._numbers
        if not chosen or self._act(self, frame):
            super().frame(frame)


def drop(relay, frame):
    return False


def delay(relay, frame):
    relay.machine.run(0.02)
    return True


def operations(relay):
    return [frame.operation for frame in relay.sent]


def fill_of(relay):
    return [frame.body for frame in relay.sent if frame.operation == Operation.STREAM]


def test_one_byte_that_the_rounds_missed_fails_the_keyed_pass(site, tiny):
    def spoil(relay, frame):
        last = tiny.region(Role.RAM).end - 1
        relay.machine.poke(last, bytes([relay.machine.peek(last, 1)[0] ^ 1]))
        return True

    site.running("dev", tiny)
    with (
        Meddler(Operation.FINISH, {0}, spoil).verifier(site) as verifier,
        pytest.raises(VerificationError, match="does not hold all of the fill"),
    ):
        verifier.erase("dev")


def test_a_prover_that_plays_deaf_to_the_key_gets_no_fill_again(site, tiny):
    site.running("dev", tiny)
    deaf, honest = Meddler(Operation.FINISH, range(10_000), drop), Recorder()
    with deaf.verifier(site) as verifier, pytest.raises(UnreachableError):
        verifier.erase("dev")
    with honest.verifier(site) as verifier:
        verifier.erase("dev")

    for relay in deaf, honest:
        sent = operations(relay)
        assert Operation.STREAM not in sent[sent.index(Operation.PROBE) :]
        assert Operation.PROBE not in sent[sent.index(Operation.FINISH) :]
    assert not set(fill_of(deaf)) & set(fill_of(honest))


def test_late_and_lost_rounds_raise_the_reported_bytes_and_then_fail(site, tiny):
    site.running("dev", tiny)
    doubts = []
    for late, act in (0, delay), (2, delay), (5, drop):
        with Meddler(Operation.PROBE, range(late), act).verifier(site) as verifier:
            report = verifier.erase("dev")
        assert (report.late_rounds, report.unproven_bytes) == (late, 1024)
        doubts.append(report.unproven_bytes_with_accomplice)
    assert doubts[0] < doubts[1] < doubts[2]

    slow = Meddler(Operation.PROBE, range(10_000), delay)
    with slow.verifier(site) as verifier, pytest.raises(VerificationError) as failure:
        verifier.erase("dev")
    assert failure.value.code == "erasure-late"
    assert Operation.FINISH not in operations(slow)


def test_attempts_add_their_risks_until_the_whole_device_is_proved(site, tiny):
    site.running("dev", tiny)
    for _ in range(2):
        quitter = Meddler(Operation.PROBE, range(10_000), drop)
        with quitter.verifier(site) as verifier, pytest.raises(UnreachableError):
            verifier.erase("dev")
    site.verifier.erase("dev", region=Memory.RAM)
    third, next_time = site.verifier.erase("dev"), site.verifier.erase("dev")
    assert (third.attempts, third.risk) == (3, pytest.approx(3e-3))
    assert (next_time.attempts, next_time.risk) == (1, 1e-3)


def test_a_round_cannot_read_the_roms_stack_before_it_is_filled_or_after_the_proof(site, tiny):
    last_cell = sum(region.length for region in tiny.filled_regions) // CELL_BYTES - 1
    refused = []

    class Prober(Relay):
        def frame(self, frame):
            if frame.operation in (Operation.STREAM, Operation.BOOT):
                self.machine.run(0.1)
                with pytest.raises(RefusedError):
                    self.device.probe(last_cell, 1)
                refused.append(frame.operation)
            super().frame(frame)

    site.running("dev", tiny)
    with Prober().verifier(site) as verifier:
        verifier.erase("dev")
    assert set(refused) == {Operation.STREAM, Operation.BOOT}
