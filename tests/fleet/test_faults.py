"""Wrong ports, bad ports and late answers: each concerns one device, and misleads about none."""

import json

import pytest

from rasura.errors import RasuraError, UsageError
from rasura.fleet.gateway import Gateway, Settings
from rasura.protocol.messages import Kind
from rasura.transport import Channel, Port
from rasura.transport.broker import Broker
from rasura.transport.emulated import EmulatedLine
from rasura.verifier import Checks, Options, Verifier
from rasura.verifier.batch import Attester
from tests.support.attack_bench import contents
from tests.support.attack_wire import LostError, Relay
from tests.support.gateway import until
from tests.support.mqtt import Bridge, Mosquitto, provers
from tests.support.records import forge, invent
from tests.support.site import junk, on_both_engines


@pytest.fixture
def pair(site, tiny):
    for seed, name in enumerate("ab"):
        site.running(name, tiny, seed=seed)
        resets(site, name)
    return site


def resets(site, name):
    with site.rack.open(name) as machine:
        machine.run(0.5)
        return machine.counters.resets


def attested(site, count, **settings):
    """Run a gateway until it has reported on this many devices, and return what it said."""
    said = {}

    def report(event, facts):
        if event == "attested":
            said[facts["name"]] = facts

    with Gateway(site.home, Settings(udp=None, **settings), report).running():
        until(lambda: len(said) == count, 30)
    return said


@pytest.mark.parametrize("meanwhile", ["erased", "swapped"])
def test_a_batch_that_waited_does_not_overwrite_what_was_found_since(site, tiny, meanwhile):
    site.running("a", tiny, Options(Checks.MAC))

    class Slow:
        def require(self):
            pass

        def exchange(self, calls):
            with site.rack.open("a") as machine:
                answer = Channel(EmulatedLine(machine)).call(calls[0].request, 5)
                if meanwhile == "swapped":
                    machine.swap_chip(2)
            site.verifier.erase("a") if meanwhile == "erased" else site.verifier.attest("a")
            return [answer]

    resets(site, "a")
    home = site.verifier.home
    (printed,) = Attester(home, 60).attest(home.devices.all(), Slow()).values()
    assert not printed.verdict.trusted
    assert not site.verifier.status("a")[0].verdict.trusted


def test_a_gateway_prints_the_standing_of_a_device_that_hid_its_infection(site, tiny, tmp_path):
    with Mosquitto(tmp_path) as broker:
        devices = provers(site, tiny, broker.url, 1)
        with Bridge(broker.url, devices):
            devices["d0000"].load(junk(tiny.slot.length, 2))
            assert site.verifier.attest("d0000").quarantined
            devices["d0000"].load(junk(tiny.slot.length))
            events = []
            settings = Settings(udp=None, mqtt=Broker.parse(broker.url), attest_every=0.1)
            with Gateway(site.home, settings, lambda *event: events.append(event)).running():
                batches = until(lambda: [facts for kind, facts in events if kind == "batch"])
    assert batches[0]["verdicts"] == {"contraindicated": 1}
    assert "affirming" not in [facts.get("verdict") for _, facts in events]


def test_an_unplugged_port_gets_a_result_on_schedule(site, tiny, tmp_path):
    site.running("a", tiny)
    site.verifier.move("a", Port(str(tmp_path / "unplugged")))
    assert "No such file" in attested(site, 1, attest_every=0.1)["a"]["reason"]
    assert site.verifier.status("a")[0].unanswered


@pytest.mark.parametrize("may_reset", [False, True])
@pytest.mark.parametrize("url", ["emu:a", "none"])
def test_devices_that_share_a_port_each_get_a_result_on_schedule(pair, url, may_reset):
    before = resets(pair, "a")
    for name in "ab":
        pair.verifier.move(name, Port(url))
    said = attested(pair, 2, attest_every=0.1, may_reset=may_reset)
    assert [said[name]["verdict"] for name in "ab"] == ["affirming"] * 2
    assert [said[name]["unanswered"] for name in "ab"] == [url == "none", True]
    assert resets(pair, "a") == before


@pytest.mark.parametrize(
    "port",
    [
        {"url": "loop://?logging=verbose"},
        {"url": "mqtt://a b"},
    ],
)
def test_a_stored_port_that_makes_no_sense_stops_no_other_device(pair, cli, port):
    forge(pair.verifier.home, "a", port=port)
    outcome = cli("attest", "--all", "--json")
    assert (outcome.status, [each["unanswered"] for each in outcome.json["devices"]]) == (
        4,
        [True, False],
    )
    said = attested(pair, 1 + (not port["url"].startswith("mqtt")), attest_every=0.1)
    assert (said["b"]["verdict"], said["b"]["unanswered"]) == ("affirming", False)
    assert cli("device", "move", "a", "--port", "emu:a").status == 0
    assert cli("attest", "a").status == 0


def test_a_port_that_would_write_a_file_is_neither_stored_nor_opened(site, cli, tiny, tmp_path):
    site.running("a", tiny)
    (victim := tmp_path / "victim").write_text("whole")
    url = f"spy:///dev/null?file={victim}"
    (tmp_path / "fleet.csv").write_text(f"name,port\na,{url}\n")
    assert cli("fleet", "import", tmp_path / "fleet.csv").status == 3
    assert cli("device", "move", "a", "--port", url).status == 2
    forge(site.verifier.home, "a", port={"url": url})
    assert cli("attest", "a").status == 2
    assert victim.read_text() == "whole"


@on_both_engines
def test_commands_live_in_a_file_and_only_a_local_record_hands_one_over(site, cli, tiny, engine):
    site.running("a", tiny)
    home = site.verifier.home
    assert cli("device", "move", "a", "--reset-command", "relay 1").status == 0
    assert "relay" not in json.dumps(home.devices.get("a").port)
    assert site.verifier.port("a").reset_command == "relay 1"

    forge(home, "a", port={"url": "emu:a", "reset_command": "relay 2"})
    assert site.verifier.port("a").reset_command == ("relay 2" if engine == "sqlite" else "relay 1")
    assert ("relay" in json.dumps(home.devices.get("a").port)) == (engine != "sqlite")


@pytest.mark.parametrize(
    "command",
    ["attest", "install --release 1.0", "erase", "restore --release 1.0", "enroll"],
)
def test_a_wrong_port_changes_no_verdict_and_resets_nothing(pair, cli, command):
    before = resets(pair, "b")
    outcome = cli(*command.split(), "a", "--port", "emu:b")
    assert [each.verdict for each in pair.verifier.status()] == ["affirming"] * 2
    assert resets(pair, "b") == before
    assert outcome.status == (5 if command == "enroll" else 4)


def test_malware_cannot_keep_a_restore_away_by_naming_another_device(pair):
    class Liar(Relay):
        reset = False

        def message(self, request):
            reply = super().message(request)
            lies = request[0] == Kind.HELLO and not self.reset
            return reply[:14] + bytes(16) + reply[30:] if lies else reply

        def restart(self, *, power):
            self.reset = True
            return super().restart(power=power)

    with Liar().verifier(pair) as verifier:
        with pytest.raises(RasuraError, match="--force-reset"):
            verifier.restore("a", "1.0")
        assert verifier.restore("a", "1.0", force_reset=True).standing.verdict == "affirming"


def test_an_install_does_not_hide_an_infection(site, tiny):
    """With fast boot the ROM never looks at the slot unasked, so it leaves no tamper mark."""
    site.running("a", tiny, Options(fast_boot=True))
    site.rack.infect("a")
    standing = site.verifier.install("a", "1.0")
    assert (standing.verdict, standing.quarantined) == ("contraindicated", True)


def test_nothing_is_installed_over_a_slot_that_was_not_attested(site, tiny):
    class Deaf(Relay):
        def message(self, request):
            if request[0] not in (Kind.HELLO, Kind.READ_RECORD, Kind.APPROVE, Kind.INSTALL):
                raise LostError
            return super().message(request)

    site.running("a", tiny, Options(fast_boot=True))
    implant = site.rack.infect("a")
    with Deaf().verifier(site) as verifier, pytest.raises(RasuraError, match="nothing was inst"):
        verifier.install("a", "1.0")
    with site.rack.open("a") as machine:
        assert contents(machine, implant) != b"\xff" * implant.length


def test_a_revoked_device_can_be_erased_and_stays_revoked(site, tiny):
    site.running("a", tiny)
    site.verifier.revoke("a")
    assert site.verifier.erase("a").identity_proved
    assert site.verifier.status("a")[0].reason == "revoked"


def test_keys_are_not_sent_to_another_machine_unasked(site, tiny):
    site.blank("a", tiny)
    with Verifier(site.home, connect=lambda *_: EmulatedLine(site.rack.open("a"))) as verifier:
        with pytest.raises(UsageError, match="--over-network"):
            verifier.enroll("a", "socket://never.opened:1", tiny)
        verifier.enroll("a", "socket://never.opened:1", tiny, over_network=True)


@pytest.mark.parametrize(("checks", "prompts"), [(Checks.MAC, 0), (Checks.SIGNATURE, 1)])
def test_only_a_rom_that_will_prove_itself_spares_the_operator_a_reset(site, tiny, checks, prompts):
    class Unwired(EmulatedLine):
        def restart(self, *, power):
            return None

    site.blank("a", tiny)
    site.enroll("a", tiny, Options(checks))
    asked = []
    with Verifier(
        site.home, connect=lambda *_: Unwired(site.rack.open("a")), prompt=asked.append
    ) as verifier:
        verifier.erase("a")
    assert len(asked) == prompts


def test_a_device_that_waited_its_turn_is_judged_by_its_record_as_it_is_then(pair):
    def connect(port, board):
        if port.address == "a":
            pair.verifier.install("b", "1.0")
            pair.rack.infect("b")
        return EmulatedLine(pair.rack.open(port.address))

    with Verifier(pair.home, connect=connect) as verifier:
        assert [each.quarantined for each in verifier.attest_all(at_once=1)] == [False, True]


def test_an_install_that_waited_for_its_wire_still_sees_an_infection(site, tiny):
    def connect(port, board):
        site.verifier.install("a", "1.0")
        site.rack.infect("a")
        return EmulatedLine(site.rack.open("a"))

    site.running("a", tiny, Options(fast_boot=True))
    with Verifier(site.home, connect=connect) as verifier:
        assert verifier.install("a", "1.0").quarantined


def test_a_forced_attestation_resets_whatever_is_on_the_port(pair, cli):
    before = resets(pair, "b")
    assert cli("attest", "a", "--port", "emu:b", "--force-reset").status == 4
    assert resets(pair, "b") == before + 1


def test_commands_leave_their_records_before_these_leave_the_machine(site, cli, tiny, postgres):
    invent(site.verifier.home, tiny, "a", port={"url": "none", "power_command": "relay 2"})
    url = postgres.new_database()
    assert cli("store", "move", url).status == 0
    with Verifier(site.home, database_url=url) as moved:
        assert moved.port("a").power_command == "relay 2"


def test_a_command_that_was_planted_in_a_backed_up_record_is_never_run(site, cli, tiny, tmp_path):
    for name in "a", "b":
        invent(site.verifier.home, tiny, name)
    assert cli("device", "move", "a", "--reset-command", "relay 1").status == 0
    forge(site.verifier.home, "b", port={"url": "none", "power_command": "planted"})
    site.verifier.back_up(tmp_path / "backup", unencrypted=True)
    with Verifier.recover(tmp_path / "backup", tmp_path / "new") as new:
        assert new.port("a").reset_command is new.port("b").power_command is None
    saved, recorded = (
        json.loads((tmp_path / "new" / f"commands.json.{kind}").read_text())
        for kind in ("saved", "from-records")
    )
    assert saved == {"a": {"reset_command": "relay 1"}}
    assert recorded == {"b": {"power_command": "planted"}}
