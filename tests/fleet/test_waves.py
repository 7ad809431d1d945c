"""The rules of a roll-out, by a clock that the test sets, with outcomes that it makes up."""

import os

import pytest

from rasura.errors import StateError, UsageError
from rasura.protocol.waves import Fate, Policy
from rasura.store.alerts import Alerts
from rasura.store.recovery import mark_recovered
from rasura.store.rollout_queue import Outcome, Queue
from rasura.store.rollouts import Entry, Rollouts
from tests.support.clock import Clock
from tests.support.records import forge, invent
from tests.support.site import junk, on_both_engines


class Bench:
    """Devices a to e, in waves of one, two and two."""

    def __init__(self, site, board):
        self.home, self.clock = site.verifier.home, Clock()
        self.ids = {n: invent(self.home, board, n).credentials.device_id for n in "abcde"}
        self.rollouts = Rollouts(self.home.database, self.clock)
        self.queue, self._board = Queue(self.home.database, self.clock), board.name

    def start(self, waves=(1, 2, 2, 3, 3), **policy):
        entries = [Entry(i, self._board, w) for i, w in zip(self.ids.values(), waves, strict=False)]
        self.rollouts.start("2.0", None, Policy(**policy), entries)
        self.rollouts.review()

    def due(self, sending=True):
        both = (self.queue.due(sending=sending, doubtful=each) for each in (False, True))
        return {turn.name: turn for each in both for turn in each}

    def claim(self, name, sending=True):
        holder = os.urandom(8)
        assert self.queue.claim([self.due(sending)[name]], holder, 30, sending=sending)
        return holder

    def end(self, name, fate, holder=None, **more):
        holder = holder or self.claim(name, sending=name in self.due())
        self.queue.release(
            [(holder, self.ids[name], Outcome(fate, f"it is {fate}", False, **more))]
        )
        return self.after(0)

    def after(self, seconds):
        self.clock.sleep(seconds)
        self.rollouts.review()
        found = self.rollouts.latest(1)[0]
        return found.state, found.wave

    @property
    def reason(self):
        return self.rollouts.latest(1)[0].reason


@pytest.fixture
def bench(site, tiny):
    return Bench(site, tiny)


@pytest.mark.parametrize(
    ("waves", "devices", "ends"),
    [
        ("1,10%,100%", 1000, [1, 100, 1000]),
        ("1,10%,100%", 3, [1, 1, 3]),
        (" 5 , 0.1% ,50 %", 101, [5, 5, 51]),
        ("7%", 100, [7]),  # in floating point, a little more than 7
    ],
)
def test_each_wave_includes_those_before_it(waves, devices, ends):
    assert Policy(waves).ends(devices) == ends


@pytest.mark.parametrize(
    "waves", ["", "0", "1,,2", "5,5", "50%,10%", "101%", "-1", "1.5", "nan%", "\u0663", "1," * 99]
)
def test_bad_waves_are_refused(waves):
    with pytest.raises(UsageError, match="waves are"):
        Policy(waves)


@on_both_engines
def test_it_pauses_past_the_limit_and_a_later_bad_verdict_counts(bench):
    bench.start(max_failures=1)
    assert [*bench.due()] == ["a"]
    assert bench.end("a", Fate.CONFIRMED) == ("running", 2)
    assert bench.end("b", Fate.REVERTED) == ("running", 2)
    forge(bench.home, "a", quarantine="its slot was changed")
    assert bench.after(0) == ("paused", 2)
    assert bench.reason == "2 devices have failed, and the limit is 1; a: its slot was changed"
    assert (bench.due(), bench.after(10_000)) == ({}, ("paused", 2))

    bench.rollouts.resume()
    assert (bench.after(0), [*Alerts(bench.home.database).find()]) == (("running", 2), [])
    assert bench.end("c", Fate.CONFIRMED) == ("running", 3)
    assert bench.end("d", Fate.REFUSED) == ("running", 3)
    assert bench.end("e", Fate.CONFIRMED) == ("finished", 3)
    with pytest.raises(StateError, match="is finished"):
        bench.rollouts.resume(1)


def test_resuming_a_pause_by_hand_excuses_nothing(bench):
    bench.start()
    holder = bench.claim("a")
    bench.rollouts.pause()
    bench.end("a", Fate.REVERTED, holder)
    bench.rollouts.resume()
    assert (bench.after(0), "limit is 0" in bench.reason) == (("paused", 1), True)


def test_time_alone_never_leads_to_a_larger_wave(bench):
    bench.start()
    assert bench.after(3599) == ("running", 1)
    assert bench.after(1) == ("paused", 1)
    assert bench.reason.endswith("a: no gateway or worker has reached it")
    assert bench.rollouts.resume().waves == [2, 1, 2]
    (other,) = bench.due().keys() - {"a"}
    assert bench.end(other, Fate.CONFIRMED) == ("running", 1)
    assert [bench.after(3600) for _ in range(3)] == [
        ("running", 2),
        ("running", 3),
        ("lingering", 3),
    ]
    assert bench.due().keys() == {*"abcde"} - {other}


@on_both_engines
@pytest.mark.parametrize("fate", [Fate.STAGED, Fate.SENDING])
def test_a_device_that_takes_the_release_and_stays_silent_is_lost(bench, fate):
    bench.start()
    forge(bench.home, "a", pending_count=1)
    now = bench.clock()
    silent = {"due_at": now, "missed_at": now, "silent_since": now}
    bench.end("a", fate, **silent)
    assert bench.after(2 * (600 + 3 * 30) - 1) == ("running", 1)
    holder = bench.claim("a", sending=fate is Fate.SENDING)
    assert (bench.after(2), "fell silent" in bench.reason) == (("paused", 1), True)
    bench.end("a", fate, holder, **silent)
    assert bench.rollouts.get().failures == 1
    bench.end("a", Fate.CONFIRMED)
    assert bench.rollouts.get().failures == 0


@on_both_engines
def test_a_claim_lapses_unless_renewed_and_only_the_last_holder_counts(bench):
    bench.start()
    turn, first = bench.due()["a"], bench.claim("a")
    assert not bench.queue.claim([turn], b"rival", 30, sending=True)
    bench.after(20)
    bench.queue.renew([first], 30)
    bench.after(20)
    assert not bench.due()
    bench.after(10)
    second = bench.claim("a")
    assert bench.end("a", Fate.REVERTED, first) == ("running", 1)
    assert bench.end("a", Fate.CONFIRMED, second) == ("running", 2)


def test_a_clock_that_was_years_ahead_holds_nothing_up(bench):
    bench.clock.sleep(1e8)
    bench.start()
    bench.after(-1e8)
    bench.queue.wake()
    assert ([*bench.due()], bench.after(3600)) == (["a"], ("paused", 1))


def test_a_new_rollout_takes_devices_only_from_one_that_lingers(bench):
    bench.start([1, 2])
    with pytest.raises(StateError, match="rollout cancel 1"):
        bench.start([0, 1])
    assert len(bench.rollouts.latest(9)) == 1
    bench.end("a", Fate.CONFIRMED)
    assert bench.after(3600) == ("lingering", 2)
    bench.start([0, 1])
    assert [each.state for each in bench.rollouts.latest(9)] == ["running", "finished"]
    assert [turn.rollout for turn in bench.due().values()] == [2]


def test_it_follows_a_revoked_device_a_recovery_and_a_revoked_release(site, tiny, bench):
    site.release("2.0", tiny, junk(64))
    bench.start()
    bench.end("a", Fate.CONFIRMED)
    forge(bench.home, "b", stage="revoked")
    assert bench.end("c", Fate.CONFIRMED) == ("running", 3)
    mark_recovered(bench.home.database, bench.clock())
    assert (bench.after(0), bench.due()) == (("paused", 3), {})
    site.verifier.revoke_release("2.0")
    assert (bench.after(0), bench.reason) == (("cancelled", 3), "release 2.0 was revoked")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("start 9.9", "no such release for tiny (5)"),
        ("start 1.0", "staging"),
        ("start 1.0 --group south", "no device is in the group"),
        ("start 1.0 --waves 10%,1%", "rising"),
        ("pause", "no roll-out is active"),
        ("status 7", "no roll-out 7"),
    ],
)
def test_a_command_that_cannot_work_says_why(site, cli, tiny, bench, words, message):
    site.release("1.0", tiny, junk(64))
    outcome = cli("rollout", *words.split())
    assert (outcome.status, message in outcome.stderr) == (2, True), outcome.stderr
