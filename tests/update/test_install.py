"""`install` and `restore` on the real ROM and agent, with releases that work and that do not."""

import pytest

from rasura.errors import StateError, UnreachableError, UsageError, VerificationError
from rasura.protocol.frames import Listener, Operation
from rasura.protocol.updating import Course, State, Trial
from rasura.toolchain.firmware import firmware_of
from rasura.toolchain.sample import Flaw
from rasura.transport import Channel
from rasura.transport.emulated import EmulatedLine
from rasura.verifier import Verifier
from tests.support.site import FIRMWARE_CACHE, junk
from tests.support.updates import BOARD, DATA, add_sample, stepping

WAYS = pytest.mark.parametrize("way", [(), ("--no-reset",)], ids=["wire", "agent"])


def peek(site, address, length=4):
    with site.rack.open("dev") as machine:
        return machine.peek(address, length)


def keep_data(site):
    with site.rack.open("dev") as machine:
        machine.poke(DATA, b"mine")


@pytest.fixture
def resets(monkeypatch):
    """Every reset that the host gives a device."""
    given, restart = [], EmulatedLine.restart
    monkeypatch.setattr(
        EmulatedLine, "restart", lambda *a, **k: given.append(k) or restart(*a, **k)
    )
    return given


class Failing(EmulatedLine):
    """Goes dead, or does whatever `act` does, at the frame of the stream with this number."""

    at, streamed = 20, 0

    def write(self, data):
        if data[2:3] == bytes([Operation.STREAM]):
            self.streamed += 1
            if self.streamed == self.at:
                self.act()
        super().write(data)

    def act(self):
        raise UnreachableError("port-failed", "unplugged")


def failing_at(frame):
    return type("Failing", (Failing,), {"at": frame})


class Unwired(EmulatedLine):
    resets = False

    def restart(self, *, power):
        return None


def over(site, line):
    return Verifier(site.home, connect=lambda port, _: line(site.rack.open(port.address)))


@WAYS
def test_a_good_release_is_confirmed_and_outlasts_its_trial(site, cli, way, resets):
    keep_data(site)
    outcome = cli("install", "dev", "--release", "2.0", "--trial-seconds", 5, "--json", *way)
    (device,) = outcome.json["devices"]
    assert (outcome.status, device["verdict"], device["release"]) == (0, "affirming", "2.0")
    assert len(resets) == (0 if way else 1)
    with site.rack.open("dev") as machine:
        machine.run(6)
        for _ in range(3):
            machine.power_cycle()
            machine.run(0.1)
    standing = site.verifier.attest("dev")
    assert (standing.verdict, standing.reason) == ("affirming", "runs release 2.0")
    assert peek(site, DATA) == b"mine"


@pytest.mark.parametrize(
    ("flaw", "way", "cause"),
    [
        (Flaw.CRASH, (), "it crashed, hung"),
        (Flaw.CRASH, ("--no-reset",), "it crashed, hung"),
        (Flaw.HANG, ("--no-reset",), "it crashed, hung"),
        (Flaw.DEAF, ("--no-reset",), "was not confirmed in time"),
    ],
)
def test_a_broken_release_comes_out_by_itself_and_fails_the_install(site, cli, flaw, way, cause):
    add_sample(site, "3.0", flaw)
    keep_data(site)
    outcome = cli("install", "dev", "--release", "3.0", "--trial-seconds", 2, "--json", *way)
    assert (outcome.status, outcome.json["error"]["code"]) == (1, "reverted")
    assert outcome.json["error"]["message"].startswith("dev: its update to 3.0 was undone")
    assert cause in outcome.json["error"]["message"]
    standing = site.verifier.attest("dev", may_reset=False)
    assert (standing.verdict, standing.release) == ("warning", "1.0")
    assert "its update to 3.0 was undone" in standing.reason
    assert peek(site, DATA) == b"mine"

    assert site.verifier.install("dev", "1.0", may_reset=False).verdict == "affirming"


def test_each_stage_goes_on_from_the_record_and_the_device(site):
    class Cut(Failing):
        at = 60

        def act(self):
            self._machine.power_cycle()

    with stepping(site, line=Cut) as (step, machine):
        assert step("2.0", may_begin=False).state is State.IDLE
        broken = step("2.0")
        assert (broken.state, broken.ordered) == (State.WAITING, False)
        assert broken.standing.verdict == "affirming"
    with stepping(site, line=Failing) as (step, _), pytest.raises(UnreachableError):
        step("2.0", Course(piece_bytes=64))
    with stepping(site, line=failing_at(45)) as (step, machine):
        assert step("2.0").ordered  # in fewer pieces than the whole package takes
        machine.run(3)
    standing = site.verifier.attest("dev", may_reset=False)
    assert (standing.verdict, standing.reason) == ("warning", "runs release 2.0, on trial")
    with stepping(site) as (step, machine):
        assert step("1.0").reason == "another trial has to end first"
        assert step("2.0", may_begin=False).state is State.CONFIRMED
        written = machine.counters.flash_operations
        assert step("2.0").state is State.CONFIRMED
        assert machine.counters.flash_operations == written
        assert step("1.0").state is State.REFUSED
    assert site.verifier.attest("dev", may_reset=False).verdict == "affirming"


def test_a_revert_that_another_saw_first_is_reported_until_it_is_tried_again(site):
    with stepping(site) as (step, machine):
        step("2.0", Course(Trial(1)))
        machine.run(8)
    assert site.verifier.attest("dev", may_reset=False).release == "1.0"
    with stepping(site) as (step, machine):
        assert [step("2.0").state for _ in range(2)] == [State.REVERTED] * 2
        assert step("2.0", again=True).ordered
        machine.run(3)
        assert step("2.0").state is State.CONFIRMED
    add_sample(site, "2.1")  # whose transfer must wait for the ROM to see that confirmation
    assert site.verifier.install("dev", "2.1", may_reset=False).reason == "runs release 2.1"


def test_an_interrupted_install_on_a_wire_leaves_the_old_release_running(site):
    with over(site, failing_at(5)) as verifier, pytest.raises(UnreachableError):
        verifier.install("dev", "2.0")
    with site.rack.open("dev") as machine:
        machine.power_cycle()
        machine.run(1)
        assert Channel(EmulatedLine(machine)).knock() is Listener.AGENT
    assert site.verifier.attest("dev", may_reset=False).release == "1.0"
    assert site.verifier.install("dev", "2.0").verdict == "affirming"


def test_an_image_with_no_agent_has_no_trial_on_a_wire(site):
    site.release("3.0", BOARD, junk(100))
    assert site.verifier.install("dev", "3.0").verdict == "affirming"
    assert site.verifier.attest("dev").reason == "runs release 3.0"
    with pytest.raises(UnreachableError, match="nothing was sent"):
        site.verifier.install("dev", "3.0", may_reset=False)


def test_a_port_that_cannot_reset_goes_through_the_agent(site):
    steps = set()
    with Verifier(
        site.home,
        connect=lambda port, _: Unwired(site.rack.open(port.address)),
        progress=lambda step, *_: steps.add(step),
    ) as verifier:
        assert verifier.install("dev", "2.0").release == "2.0"
        assert "sending the package" in steps
        site.release("3.0", BOARD, junk(100))  # only the ROM could be told to keep this
        assert verifier.install("dev", "3.0").reason == "runs release 3.0"


def test_a_release_that_is_installed_in_place_and_stays_silent_fails(site, cli):
    add_sample(site, "3.0", Flaw.CRASH)
    site.blank("new", BOARD, seed=2)
    site.enroll("new", BOARD)
    outcome = cli("install", "new", "dev", "--release", "3.0", "--trial-seconds", 1, "--json")
    assert [each["verdict"] for each in outcome.json["devices"]] == ["none", "warning"]
    assert "did not come up" in outcome.json["devices"][0]["reason"]
    assert [(each["name"], each["code"]) for each in outcome.json["failures"]] == [
        ("dev", "reverted")
    ]
    assert outcome.status == 1
    assert cli("install", "new", "--release", "3.0", "--trial-seconds", 0).status == 0


def test_a_board_without_staging_refuses_no_reset_for_all(site, cli, tiny):
    site.running("old", tiny, content=junk(100))
    for command in "install", "restore":
        outcome = cli(command, "dev", "old", "--release", "1.0", "--no-reset", "--json")
        assert (outcome.status, outcome.json["error"]["code"]) == (2, "no-staging")
    for options in ("--piece-bytes", 63), ("--trial-boots", 0), ("--group", "north"):
        assert cli("install", "dev", "--release", "2.0", *options).status == 2
    assert site.verifier.history("dev")[-1].kind == "attest"


def test_the_same_image_is_sent_again_to_raise_the_security_number(site):
    sample = firmware_of(BOARD, FIRMWARE_CACHE) / "sample.elf"
    site.verifier.add_release("1.0.1", sample, BOARD, security=5)
    assert site.verifier.install("dev", "1.0.1", may_reset=False).release == "1.0.1"
    for may_reset in False, True:
        with pytest.raises(UsageError, match="higher security number"):
            site.verifier.install("dev", "2.0", may_reset=may_reset)


def test_a_release_that_is_revoked_during_its_transfer_is_not_ordered(site):
    class Revoking(Failing):
        def act(self):
            site.verifier.revoke_release("2.0")

    with over(site, Revoking) as verifier, pytest.raises(StateError, match="revoked"):
        verifier.install("dev", "2.0", may_reset=False, trial_seconds=0)
    assert site.verifier.attest("dev", force_reset=True).release == "1.0"


def quarantined(site):
    """Leave the device running, with the ROM's mark of a change that has been undone."""
    with site.rack.open("dev") as machine:
        machine.poke(BOARD.slot.end - 4, bytes(4))
        machine.power_cycle()
        machine.run(0.5)
        machine.poke(BOARD.slot.end - 4, b"\xff" * 4)
        machine.power_cycle()
        machine.run(0.5)
    assert site.verifier.attest("dev", may_reset=False).quarantined


def test_a_restore_by_order_lifts_a_quarantine_on_the_roms_word(site, cli, resets):
    keep_data(site)
    quarantined(site)
    refused = cli("install", "dev", "--release", "2.0", "--no-reset")
    assert (refused.status, "nothing was installed" in " ".join(refused.stdout.split())) == (
        1,
        True,
    )

    outcome = cli("restore", "dev", "--release", "1.0", "--no-reset", "--json")
    (device,) = outcome.json["devices"]
    assert (outcome.status, device["verdict"], device["quarantined"]) == (0, "affirming", False)
    assert (outcome.json["protocol"], outcome.json["covered_bytes"]) == ("order", 0)
    assert "ROM's word" in outcome.json["assumptions"][0]
    assert "ROM's word" in device["rests_on"][-1]
    assert (peek(site, DATA), resets) == (b"\xff" * 4, [])

    assert "ROM's word" not in site.verifier.install("dev", "2.0", may_reset=False).rests_on[-1]


def test_a_restore_by_order_needs_the_release_key_and_the_rom_checks_it(site, cli, monkeypatch):
    keep_data(site)
    quarantined(site)
    (site.home / "release.key").unlink()
    outcome = cli("restore", "dev", "--release", "1.0", "--no-reset", "--json")
    assert (outcome.status, outcome.json["error"]["code"]) == (5, "no-release-key")

    monkeypatch.setattr("rasura.verifier.shipping.signer_for", lambda *_: lambda _: junk(7856))
    with pytest.raises(VerificationError, match="its release key has not signed that"):
        site.verifier.restore("dev", "1.0", may_reset=False)
    assert site.verifier.status("dev")[0].quarantined
    assert peek(site, DATA) == b"mine"
