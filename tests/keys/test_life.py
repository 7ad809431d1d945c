"""Rotation, leases, revocation, and an `init` that is cut short."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import update

from rasura.errors import StateError
from rasura.protocol.generations import ERAS, MINUTES_AN_ERA, minute_of, number_after
from rasura.protocol.identity import KeyType
from rasura.protocol.messages import Status
from rasura.store import home as home_module
from rasura.store.keyfile import write_seed
from rasura.store.schema import generations
from rasura.verifier import Verdict, Verifier
from tests.support.attack_bench import next_challenge
from tests.support.attack_wire import channel_to, refusal
from tests.support.homes import clone
from tests.support.mqtt import SIGNED
from tests.support.site import on_both_engines


def leave(verifier, signatures):
    with verifier.home.database.writing() as connection:
        connection.execute(update(generations).values(next_index=2**20 - signatures))


@given(st.integers(0, (ERAS - 1) * MINUTES_AN_ERA - 1), st.floats(0, 1e11))
def test_a_number_is_higher_than_the_last_and_names_its_minute(highest, now):
    number = number_after(highest, now)
    if number is None:
        assert 0 <= highest % MINUTES_AN_ERA - minute_of(now) <= 2
    else:
        assert highest < number <= highest + MINUTES_AN_ERA
        assert number % MINUTES_AN_ERA == minute_of(now)


def test_the_last_era_is_not_overrun():
    with pytest.raises(StateError, match="set back"):
        number_after((ERAS - 1) * MINUTES_AN_ERA + 100, 0)


def test_status_counts_down_the_signatures(site, tiny, cli):
    site.running("dev", tiny, SIGNED)
    (before,) = cli("status", "--json").json["keys"]
    site.verifier.attest("dev")
    assert f"{before['signatures_left'] - 1} of {2**20} signatures left" in cli("status").stdout


def test_a_device_that_missed_rotations_catches_up_and_drops_the_old_key(site, tiny, clock):
    site.running("dev", tiny, SIGNED)
    old, request = site.verifier.home.keys.current(), next_challenge(site).encode()
    with Verifier(site.home, **clock.options) as verifier:
        numbers = [verifier.rotate_keys()[0].generation for _ in range(2)]
        assert old.generation < numbers[0] < numbers[1] == minute_of(clock())
        assert verifier.attest("dev", may_reset=False).verdict is Verdict.AFFIRMING
    with channel_to(site) as (channel, _):
        assert refusal(channel, request + old.sign(request)) == Status.GENERATION


def test_a_key_is_replaced_before_it_runs_out_and_waits_only_when_it_must(site, clock):
    first = site.verifier.home.keys.current().generation
    clock.now = started = first * 60 + 1
    with Verifier(site.home, **clock.options) as verifier:
        leave(verifier, 1000)
        assert (verifier.home.keys.current().generation, clock.now) == (first, started)
        clock.sleep(60)
        assert verifier.home.keys.current().generation == first + 1
        leave(verifier, 0)
        assert verifier.home.keys.current().generation == first + 2 == minute_of(clock())


@on_both_engines
def test_leases_are_whole_subtrees_and_move_on_to_a_new_key(site, clock):
    with Verifier(site.home, database_url=site.database_url, **clock.options) as verifier:
        keys = verifier.home.keys
        clock.now = keys.current().generation * 60
        single = keys.current().sign(b"")
        lease = keys.lease(KeyType.LMS, 1024)
        leased = lease.sign(b"")
        assert (leased[2568:2572], lease.left) == (bytes(4), 1023)
        assert len({each[4:8] for each in (single, leased, keys.current().sign(b""))}) == 3

        leave(verifier, 1023)
        assert keys.lease(KeyType.LMS, 1024).generation == lease.generation + 1
        last = keys.lease(KeyType.LMS, 1)
        last.sign(b"")
        with pytest.raises(StateError, match="no signatures left"):
            last.sign(b"")


def test_a_generation_does_not_outlive_a_restart(site, clock, monkeypatch):
    """The disk may have been put back meanwhile, with the mark and all."""
    old = site.verifier.home.keys.current()
    old.sign(b"before")
    monkeypatch.setattr("rasura.store.sqlite._BOOT_ID", site.home / "verifier.key")
    with pytest.raises(StateError, match="no signatures left"):
        old.sign(b"after")
    with Verifier(site.home, **clock.options) as verifier:
        assert verifier.home.keys.current().generation > old.generation


def test_a_snapshot_of_a_file_system_spends_no_leaf_again(site, clock, tmp_path):
    """It passes for the original, and the machine has not restarted."""
    key = site.verifier.home.keys.current()
    snapshot = clone(site.home, tmp_path / "snapshot")
    key.sign(b"first")
    with Verifier(snapshot, **clock.options) as verifier:
        assert verifier.home.keys.current().generation == key.generation
        assert verifier.home.keys.lease(KeyType.LMS, 1).generation > key.generation


@pytest.mark.parametrize("damage", [{"next_index": -5}, {"next_index": 2**40}, {"first_leaf": -1}])
def test_an_index_that_cannot_be_ends_its_generation(site, clock, damage):
    old = site.verifier.home.keys.current().generation
    with Verifier(site.home, **clock.options) as verifier:
        with verifier.home.database.writing() as connection:
            connection.execute(update(generations).values(damage))
        assert verifier.home.keys.lease(KeyType.LMS, 1).generation > old


def test_a_revoked_device_is_distrusted_unasked(site, tiny, cli):
    site.running("dev", tiny, SIGNED)
    assert cli("device", "revoke", "dev", "--reason", "stolen").status == 0
    left = site.verifier.keys()
    for outcome in cli("attest", "dev", "--json"), cli("status", "--json"):
        (shown,) = outcome.json["devices"]
        assert (shown["verdict"], shown["reason"]) == ("contraindicated", "revoked: stolen")
    assert cli("attest", "--all").status == 0
    for attempt in (
        lambda: site.verifier.restore("dev", "1.0"),
        lambda: site.verifier.enroll("dev", "emu:dev", tiny),
    ):
        with pytest.raises(StateError, match="revoked"):
            attempt()
    assert site.verifier.keys() == left


@pytest.mark.parametrize("committed", [False, True])
def test_an_interrupted_init_is_finished_by_the_next(tmp_path, monkeypatch, committed):
    def crash(*arguments):
        if not committed:
            write_seed(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(*((Path, "rename") if committed else (home_module, "write_seed")), crash)
        with pytest.raises(KeyboardInterrupt):
            Verifier.init(tmp_path)
    with pytest.raises(StateError, match="interrupted"):
        Verifier(tmp_path)
    with Verifier.init(tmp_path) as verifier:
        assert verifier.home.keys.current().sign(b"message")
    assert not list(tmp_path.glob("*.draft"))
