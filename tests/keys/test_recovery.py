"""An old backup is recovered, more than once, by right and wrong clocks."""

import shutil
import stat
import struct

import pytest

from rasura.errors import InputError, StateError
from rasura.protocol.generations import MINUTES_AN_ERA
from rasura.protocol.messages import Kind, RefusedError, Status
from rasura.verifier import Checks, Options, Suite, Verdict, Verifier
from tests.support.attack_wire import Relay
from tests.support.homes import clone
from tests.support.leaves import Leaves
from tests.support.site import on_both_engines

SIGNED, XMSS = Options(Checks.SIGNATURE), Options(suite=Suite.XMSS)
YEAR = 365 * 24 * 3600


class Eavesdropper(Relay):
    """Sees to it that no leaf signs twice, and can answer from its recordings."""

    def __init__(self):
        super().__init__()
        self.leaves, self.recordings, self.replaying = Leaves(), {}, False

    def message(self, request):
        self.leaves.check(request)
        if request[0] not in (Kind.ATTEST, Kind.EXAMINE):
            return super().message(request)
        index = request[22:26]
        if self.replaying and index in self.recordings:
            return self.recordings[index]
        self.recordings[index] = super().message(request)
        return self.recordings[index]


class Story:
    """One device, and a backup made just after its first install."""

    def __init__(self, site, board, clock, options=XMSS):
        self.site, self.clock, self.wire = site, clock, Eavesdropper()
        self.backup = site.home.parent / "backup"
        site.running("dev", board, options, full=bool(options.height))
        self.run("back_up", self.backup)
        site.verifier.close()

    def run(self, method, *arguments, **options):
        with self.wire.verifier(self.site, **self.clock.options) as verifier:
            return getattr(verifier, method)(*arguments, **options)

    def attest(self):
        return self.run("attest", "dev", may_reset=False).verdict

    def recover(self, **options):
        for name in "rasura.db", "verifier.key":
            (self.site.home / name).unlink()
        with Verifier.recover(self.backup, self.site.home, **self.clock.options, **options) as new:
            assert new.status()[0].verdict is Verdict.NONE
            return new.home.recovery


@pytest.mark.parametrize("options", [SIGNED, XMSS])
def test_two_recoveries_reuse_no_leaf_and_believe_no_recording(site, tiny, clock, options):
    story, checks = Story(site, tiny, clock, options), options.checks
    story.run("rotate_keys")
    assert [story.attest(), story.attest()] == [Verdict.AFFIRMING] * 2
    best = Verdict.AFFIRMING if checks.mac else Verdict.WARNING
    first = story.recover()
    assert story.attest() is best
    second = story.recover()
    assert (first.count, second.count) == (1, 1)
    assert first.token != second.token

    story.wire.replaying = True
    assert story.attest() is (Verdict.CONTRAINDICATED if checks.mac else Verdict.WARNING)
    story.wire.replaying = False
    assert story.run("restore", "dev", "1.0").standing.verdict is best


@pytest.mark.parametrize("error", [YEAR, -YEAR], ids=["ahead", "behind"])
def test_a_clock_that_was_wrong_locks_nobody_out(site, tiny, clock, error):
    story = Story(site, tiny, clock)
    clock.now += error
    story.run("rotate_keys")
    assert story.attest() is Verdict.AFFIRMING
    clock.now -= error
    story.recover()
    assert story.attest() is Verdict.AFFIRMING
    story.recover()
    assert story.run("install", "dev", "1.0").verdict is Verdict.AFFIRMING
    assert story.run("keys")[0].generation // MINUTES_AN_ERA == 1


def test_a_clock_earlier_than_the_backup_needs_a_word_from_the_operator(site, tiny, clock):
    clock.now += YEAR
    story = Story(site, tiny, clock)
    clock.now -= YEAR
    with pytest.raises(StateError, match="--trust-clock"):
        Verifier.recover(story.backup, site.home.parent / "new", **clock.options)
    story.recover(trust_clock=True)
    assert story.attest() is Verdict.AFFIRMING


def test_a_liar_cannot_push_the_generation_on(site, tiny, clock):
    class Liar(Relay):
        def message(self, request):
            if request == Kind.GENERATION.tag:
                true = super().message(request)
                return true[:2] + struct.pack("<I", 14 * MINUTES_AN_ERA) + true[6:]
            raise RefusedError(Status.GENERATION)

    story = Story(site, tiny, clock)
    story.recover()
    story.attest()
    (before,) = story.run("keys")
    with Liar().verifier(site, **clock.options) as verifier:
        assert verifier.attest("dev").verdict is Verdict.NONE
        assert verifier.keys()[0].generation == before.generation


def test_a_snapshot_is_made_safe_in_place(site, tiny, clock, tmp_path):
    story = Story(site, tiny, clock)
    snapshot = clone(site.home, tmp_path / "snapshot")  # of a whole disk, which leaves no trace
    story.attest()
    shutil.rmtree(site.home / "mark")
    shutil.copy(snapshot / "rasura.db", site.home)
    with Verifier(site.home, **clock.options) as verifier:
        assert verifier.home.recovery.count == 0
        verifier.home.recover_in_place()
    assert story.attest() is Verdict.AFFIRMING


@on_both_engines
def test_a_backup_keeps_records_and_distrust(site, tiny, clock, tmp_path):
    site.running("dev", tiny)
    site.rack.infect("dev")
    before = site.verifier.attest("dev")
    site.verifier.back_up(tmp_path / "backup")
    clock.sleep(3600)
    with Verifier.recover(tmp_path / "backup", tmp_path / "new", **clock.options) as new:
        assert (new.status()[0].reason, new.status()[0].quarantined) == (before.reason, True)
        assert new.history("dev")[:-1] == site.verifier.history("dev")
        assert new.releases() == site.verifier.releases()


def test_a_backup_is_private_and_neither_it_nor_a_home_is_overwritten(cli, tmp_path):
    file = tmp_path / "backup"
    assert cli("key", "backup", file).status == 0
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    for verb in "backup", "recover":
        outcome = cli("key", verb, file)
        assert (outcome.status, "never overwritten" in outcome.stderr) == (5, True)


def test_a_damaged_backup_makes_no_home(site, clock, tmp_path):
    file, new = tmp_path / "backup", tmp_path / "new"
    site.verifier.back_up(file)
    good = file.read_bytes()
    flipped = good[:500] + bytes([good[500] ^ 1]) + good[501:]
    for bad in b"", good[:40], good[:-1], good + b"\n", flipped:
        file.write_bytes(bad)
        with pytest.raises(InputError):
            Verifier.recover(file, new, **clock.options)
        assert not list(new.iterdir())
