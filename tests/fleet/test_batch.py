"""Batches of the real prover, with no transport between."""

import pytest
from sqlalchemy import event

from rasura.errors import SilenceError, UnreachableError
from rasura.protocol.identity import Checks, Options
from rasura.protocol.messages import Kind
from rasura.store.recovery import mark_recovered
from rasura.store.schedule import Schedule
from rasura.transport import Port
from rasura.verifier.batch import Attester
from tests.support.clock import Clock
from tests.support.mqtt import SIGNED, provers, signing_index
from tests.support.site import Site, junk, on_both_engines

URL = "mqtt://127.0.0.1:1"  # only ever stored


@pytest.fixture
def later(site):
    """The same home two minutes on, when a new key needs no wait."""
    clock = Clock()
    clock.sleep(120)
    other = Site(site.home, **clock.options)
    with other.verifier:
        yield other


class Direct:
    """Hands calls to the provers. `meddle` may replace an answer."""

    def __init__(self, site, devices, meddle=lambda name, call, answer: answer):
        self.home, self.meddle, self.requests = site.verifier.home, meddle, []
        self._devices = {d.credentials.device_id: (name, d) for name, d in devices.items()}
        self._names = list(devices)

    def require(self):
        pass

    def exchange(self, calls):
        self.requests += [call.request for call in calls if call.request[0] == Kind.ATTEST]
        found = [(*self._devices[call.device_id], call) for call in calls]
        return [self.meddle(name, call, each.answer(call.request)) for name, each, call in found]

    def attest(self):
        findings = Attester(self.home, 60).attest(self.home.devices.named(self._names), self)
        return [finding.verdict for finding in findings.values()]


@on_both_engines
def test_each_device_of_a_batch_gets_its_own_verdict(site, tiny):
    devices = provers(site, tiny, URL, 5)
    site.release("0.9", tiny, junk(tiny.slot.length, 9))
    devices["d0001"].load(junk(tiny.slot.length, 9))
    devices["d0002"].load(junk(tiny.slot.length, 2))

    def meddle(name, call, answer):
        if name == "d0003" and isinstance(answer, bytes) and answer:
            return answer[:-1] + bytes([answer[-1] ^ 1])
        return SilenceError("silent") if name == "d0004" else answer

    wanted = ["affirming", "warning", "contraindicated", "contraindicated", "none"]
    assert Direct(site, devices, meddle).attest() == wanted
    standings = site.verifier.status()
    assert [each.verdict for each in standings] == wanted
    assert [each.name for each in standings if each.quarantined] == ["d0002"]
    assert [len(site.verifier.history(name)) for name in devices] == [1] * 5

    devices["d0002"].load(junk(tiny.slot.length))
    Direct(site, devices).attest()
    assert site.verifier.status("d0002")[0].verdict == "contraindicated"


def test_a_batch_takes_two_commits_and_holds_none_while_it_talks(site, tiny):
    devices, log = provers(site, tiny, URL, 40), []
    engine = site.verifier.home.database._kind.engine

    @event.listens_for(engine, "before_cursor_execute")
    def note(connection, cursor, statement, *_):
        log.append(statement)

    def meddle(name, call, answer):
        assert engine.pool.checkedout() == 0
        return answer

    assert Direct(site, devices, meddle).attest() == ["affirming"] * 40
    assert log.count("BEGIN IMMEDIATE") == 2  # open and close


def test_every_kind_of_enrolment_can_share_a_batch(site, tiny):
    kinds = [Options(checks) for checks in Checks] + [Options(winternitz=2)]
    devices = {}
    for number, options in enumerate(kinds):
        devices |= provers(site, tiny, URL, 1, options, first=number)
    assert Direct(site, devices).attest() == ["affirming"] * 4


@on_both_engines
def test_an_answer_recorded_from_a_broken_off_batch_proves_nothing(site, tiny):
    devices, tape = provers(site, tiny, URL, 1, Options(Checks.SIGNATURE)), []
    Direct(site, devices).attest()

    def record_and_cut(name, call, answer):
        tape.append(answer)
        raise UnreachableError("no-broker", "gone")

    with pytest.raises(UnreachableError):
        Direct(site, devices, record_and_cut).attest()
    assert len(site.verifier.history("d0000")) == 1
    devices["d0000"].load(junk(tiny.slot.length, 2))
    replay = Direct(site, devices, lambda name, call, answer: tape.pop() if tape else answer)
    assert replay.attest() == ["contraindicated"]
    assert len({signing_index(request) for request in replay.requests}) == 2


def test_a_device_that_another_verifier_keeps_asking_gets_no_verdict(site, tiny):
    devices, records = provers(site, tiny, URL, 2), site.verifier.home.devices

    def ask_too(name, call, answer):
        if name == "d0000":
            with records.ledger([device := records.get(name)]) as ledger:
                ledger.ask(device)
        return answer

    assert Direct(site, devices, ask_too).attest() == ["none", "affirming"]
    assert "another verifier" in site.verifier.status("d0000")[0].reason


def test_a_kept_lease_is_dropped_when_the_home_is_recovered(site, later, tiny):
    devices, home = provers(site, tiny, URL, 1, Options(Checks.SIGNATURE)), later.verifier.home
    attester, courier = Attester(home, 60, busy=True), Direct(site, devices)
    attester.attest(home.devices.all(), courier)
    before = home.keys.current().generation
    mark_recovered(home.database, home.clock())
    assert attester.attest(home.devices.all(), courier)["d0000"].verdict == "warning"
    assert int.from_bytes(signing_index(courier.requests[-1])[0], "little") > before


def test_a_batch_catches_up_with_a_key_that_another_machine_started(site, later, tiny):
    devices, keys = provers(site, tiny, URL, 1, SIGNED), later.verifier.home.keys
    once = [keys.rotate]

    def rotate(name, call, answer):
        if once:
            once.pop()()
            devices[name].answer(keys.current().certificate)
        return answer

    assert Direct(site, devices, rotate).attest() == ["affirming"]


@on_both_engines
def test_only_due_devices_behind_brokers_are_scheduled(site, tiny):
    devices, home = provers(site, tiny, URL, 5), site.verifier.home
    site.verifier.move("d0000", Port("emu:elsewhere"))
    broker = {"schemes": ["mqtt://"]}
    site.verifier.revoke("d0001")
    Direct(site, {"d0002": devices["d0002"]}).attest()
    Direct(site, {"d0003": devices["d0003"]}, lambda *_: SilenceError("silent")).attest()
    assert list(Schedule(home).batches(**broker)) == [(URL, ["d0004"])]
    assert list(Schedule(home, retry=0).batches(**broker)) == [(URL, ["d0004", "d0003"])]
    assert list(Schedule(home, every=0).batches({"d0004"}, **broker)) == [(URL, ["d0002", "d0003"])]
    assert list(Schedule(home).batches(without=["mqtt://"])) == [("emu:elsewhere", ["d0000"])]
    assert [each.name for each in Schedule(home).still_due(URL, devices)] == ["d0004"]
