"""A board whose ROM hides behind a latch: its own secret, its boot key and its fresh boots."""

import pytest

from rasura.board import parse_board
from rasura.errors import UnreachableError, UsageError
from rasura.protocol.appraisal import WEEK
from rasura.protocol.frames import Decoder, Operation
from rasura.protocol.messages import Kind
from rasura.toolchain.firmware import firmware_of
from rasura.transport import Port
from rasura.transport.emulated import EmulatedLine
from rasura.verifier import Checks, Options, Verifier
from rasura.verifier.batch import Attester
from rasura.verifier.handover import export_records, import_records, public_key
from tests.support.attack_bench import salt_of
from tests.support.attack_wire import Recorder, channel_to
from tests.support.clock import Clock
from tests.support.homes import clone
from tests.support.qemu import shrunk
from tests.support.site import FIRMWARE_CACHE, Site

DAY = 24 * 3600


@pytest.fixture(scope="session")
def kit():
    return shrunk("nrf52840", slot="0x4000", staging="0x8000", data="0x1000", ram="0x4000")


@pytest.fixture
def running(site, kit):
    assert site.running("dev", kit).verdict == "affirming"
    run(site)
    return site


def run(site, seconds=0.5):
    """Let the device run, and return how often it has been reset."""
    with site.rack.open("dev") as machine:
        machine.run(seconds)
        return machine.counters.resets


def ask(site, relay=None, later=0.0, may_reset=False, **options):
    clock, relay = Clock(), relay or Recorder()
    clock.sleep(later)
    with relay.verifier(site, clock=clock, **options) as verifier:
        return verifier.attest("dev", may_reset=may_reset)


class Unwired(EmulatedLine):
    """As a kit's USB port is: nothing on it resets the chip."""

    def restart(self, *, power):
        return None


def over(site, line, **options):
    return Verifier(
        site.home, connect=lambda port, _: line(site.rack.open(port.address)), **options
    )


def test_a_running_device_is_attested_by_its_boot_key_alone(running):
    resets, keys, recorder = run(running), running.verifier.keys(), Recorder()
    assert ask(running, recorder).verdict == "affirming"
    assert list(recorder.requests) == [Kind.BOOT_ATTEST]
    assert (run(running), running.verifier.keys()) == (resets, keys)


def test_the_secret_never_leaves_the_device(site, kit):
    site.blank("dev", kit)
    recorder = Recorder()
    with recorder.verifier(site) as verifier:
        verifier.enroll("dev", "emu:dev", kit)
    with site.rack.open("dev") as machine:
        secret = salt_of(machine)
    assert secret not in b"".join([*recorder.requests.values(), *recorder.replies.values()])


@pytest.mark.parametrize("options", [Options(fast_boot=True), Options(Checks.SIGNATURE)])
def test_options_that_leave_no_boot_key_are_refused(site, kit, options):
    with pytest.raises(UsageError, match="neither --fast-boot"):
        site.verifier.enroll("dev", "emu:dev", kit, options)


def test_an_infection_is_caught_and_a_restore_ends_it(running):
    running.rack.infect("dev")
    assert running.verifier.attest("dev").quarantined
    assert running.verifier.restore("dev", "1.0").standing.verdict == "affirming"
    run(running)
    assert ask(running).verdict == "affirming"


def test_a_copy_of_the_flash_on_another_chip_proves_nothing(running):
    with running.rack.open("dev") as machine:
        machine.swap_chip(2)
    run(running)
    assert ask(running).reason.startswith("identity not proved")


@pytest.mark.parametrize("later", [6.5 * DAY, WEEK + 1], ids=["ageing", "too old"])
def test_an_old_boot_is_renewed_through_the_agent_once(running, later):
    resets = run(running)
    for _ in range(3):
        assert ask(running, later=later).verdict == "affirming"
        assert run(running) == resets + 1
    assert ask(running, later=later + 5 * DAY).verdict == "affirming"
    assert run(running) == resets + 1


def test_trust_by_a_boot_key_ends_with_the_life_of_that_key(running):
    booted = running.verifier.home.devices.get("dev").fresh_boot_at
    early = ask(running, max_boot_age=3 * DAY)
    assert early.expires_at == early.checked_at + DAY
    late = ask(running, later=2 * DAY, valid_for=40 * DAY, max_boot_age=3 * DAY)
    assert (late.verdict, late.expires_at) == ("affirming", booted + 3 * DAY)


def test_a_boot_age_of_zero_restarts_it_for_each_attestation(running):
    resets = run(running)
    for count in 1, 2:
        with Verifier(running.home, max_boot_age=0) as verifier:
            assert verifier.attest("dev", may_reset=False).verdict == "affirming"
        assert run(running) == resets + count


class Stubborn(Recorder):
    """An application that agrees to restart, and does not."""

    def message(self, request):
        return b"" if request[0] == Kind.RESTART else super().message(request)


def test_an_application_that_will_not_restart_loses_trust_or_is_reset(running):
    assert ask(running, Stubborn(), later=6.5 * DAY).verdict == "affirming"
    standing = ask(running, Stubborn(), later=WEEK + 1)
    assert (standing.verdict, "too old" in standing.reason) == ("none", True)
    assert ask(running, Stubborn(), later=WEEK + 1, may_reset=True).verdict == "affirming"


def test_the_key_of_an_earlier_boot_is_refused(running):
    class Thief(Recorder):
        def message(self, request):
            if request[0] != Kind.BOOT_ATTEST:
                return super().message(request)
            with channel_to(stale, in_rom=False) as (channel, _):
                return channel.call(request)

    stale = Site(clone(running.home, running.home.with_name("copy")))
    with stale.verifier:
        with running.rack.open("dev") as machine:
            machine.reset()
        run(running)
        assert ask(running).verdict == "affirming"
        assert "answers for boot" in ask(running, Thief()).reason
        assert ask(running).verdict == "affirming"
        assert ask(running, Thief(), may_reset=True).verdict == "affirming"
        assert "answers for boot" in running.verifier.history("dev")[-2].reason


def test_where_the_slot_is_not_locked_every_attestation_needs_a_new_boot(site, kit):
    board = parse_board(kit.text.replace("locks_slot = true", ""))
    built = firmware_of(kit, FIRMWARE_CACHE)
    site.running("dev", board, rom=built / "rom.elf", content=built / "sample.elf")
    resets = run(site)
    with pytest.raises(UsageError, match="leave out --no-reset"):
        site.verifier.attest("dev", may_reset=False)
    for count in 1, 2:
        assert site.verifier.attest("dev").verdict == "affirming"
        assert run(site) == resets + count


@pytest.mark.parametrize(("development", "verdict"), [(False, "warning"), (True, "affirming")])
def test_an_unlocked_chip_is_a_warning_unless_it_is_for_development(
    site, kit, development, verdict
):
    site.blank("dev", kit)
    with site.rack.open("dev") as machine:
        machine.poke(kit.probe.locks[-1].address, b"\xff" * 4)
        machine.power_cycle()
    site.release("1.0", kit)
    site.verifier.enroll("dev", "emu:dev", kit, Options(development=development))
    assert site.verifier.install("dev", "1.0").verdict == verdict
    run(site)
    standing = ask(site)
    assert (standing.verdict, "debug port" in standing.reason) == (verdict, not development)


def test_with_no_reset_line_the_agent_brings_it_to_its_rom(running, kit):
    running.release("2.0", kit)
    with over(running, Unwired) as verifier:
        assert verifier.install("dev", "2.0").reason == "runs release 2.0"
        run(running)
        assert verifier.enroll("dev", "emu:dev", kit).verdict == "affirming"
        run(running)
        assert verifier.restore("dev", "2.0").standing.verdict == "affirming"


def test_with_no_agent_either_it_takes_an_operator(site, kit):
    stands_still = b"\0\x10\0\x20" + (kit.slot.address + 9).to_bytes(4, "little") + b"\xfe\xe7\0\0"
    site.running("dev", kit, content=stands_still)
    with over(site, Unwired) as verifier, pytest.raises(UnreachableError, match="no reset line"):
        verifier.install("dev", "1.0")


def test_a_visit_that_is_broken_off_leaves_the_rom_at_its_usual_rate(running):
    def interrupt(step, done, total):
        raise KeyboardInterrupt

    with over(running, Unwired, progress=interrupt) as verifier, pytest.raises(KeyboardInterrupt):
        verifier.install("dev", "1.0")
    with over(running, Unwired) as verifier:
        verifier.erase("dev", region="flash")
        assert verifier.install("dev", "1.0").verdict == "affirming"


def test_through_a_bridge_the_agent_or_the_rom_answers(running):
    class Bridge:
        def require(self):
            pass

        def exchange(self, calls):
            with channel_to(running, in_rom=False) as (channel, _):
                return channel.exchange(calls)

    home = running.verifier.home
    assert Attester(home, 60).attest(home.devices.all(), Bridge())["dev"].verdict == "affirming"
    running.rack.infect("dev")
    run(running)
    assert Attester(home, 60).attest(home.devices.all(), Bridge())["dev"].quarantined


def test_a_factory_makes_one_for_an_operator(site, kit, tmp_path):
    site.blank("dev", kit)
    with Verifier.init(
        tmp_path / "factory", connect=lambda *_: Unwired(site.rack.open("dev"))
    ) as factory:
        factory.enroll(
            "dev", "emu:dev", kit, Options(development=True), public_key(site.verifier.home)
        )
        export_records(factory.home, tmp_path / "records")
        maker = public_key(factory.home)
    import_records(site.verifier.home, (tmp_path / "records").read_bytes(), maker, port="emu:dev")
    assert not site.verifier.home.devices.get("dev").credentials.options.development
    site.release("1.0", kit)
    assert site.verifier.install("dev", "1.0").verdict == "affirming"
    run(site)
    assert ask(site).verdict == "affirming"


@pytest.mark.parametrize(
    ("bears", "allowed", "used"),
    [
        (1_000_000, None, 1_000_000),
        (500_000, None, 460_800),
        (115_200, None, 115_200),
        (1_000_000, 250_000, 250_000),
    ],
)
def test_the_rate_is_raised_as_far_as_the_line_bears(running, bears, allowed, used):
    rates = set()

    class Cable(EmulatedLine):
        def write(self, data):
            rate = round(10 / self.byte_seconds)
            if any(frame.operation == Operation.STREAM for frame in Decoder().feed(data)):
                rates.add(rate)
            super().write(data if rate <= bears else b"")

    with over(running, Cable) as verifier:
        port = Port("emu:dev", max_baud=allowed)
        assert verifier.restore("dev", "1.0", port=port).standing.verdict == "affirming"
    assert rates == {used}
    run(running)
    assert ask(running).verdict == "affirming"
