"""The public names, and the calls of `Verifier` that no command of its own covers."""

import pytest

import rasura
from rasura.fleet.ingest import ingest
from tests.support.contract import assert_promised
from tests.support.gateway import registered
from tests.support.records import invent
from tests.support.site import junk


def test_every_public_name_is_there_and_no_other():
    assert all(getattr(rasura, name) for name in rasura.__all__)
    assert set(rasura.verifier.__all__) <= set(rasura.__all__)
    assert not hasattr(rasura, "Attester")


def test_a_verifier_gives_readings_and_takes_commands(site):
    node, verifier = registered(site), site.verifier
    queued = verifier.send("node", b"level=7")
    ingest(verifier.home, [node.seal(b"first"), node.seal(b"second")])
    first, second = verifier.readings("node")
    assert (first.data, list(verifier.readings(after=first.id))) == (b"first", [second])
    (sent,) = verifier.downlinks("node")
    assert (sent.id, sent.state(verifier.home.clock())) == (queued.id, "sent")
    assert verifier.alerts("node") == []
    with pytest.raises(rasura.UsageError):
        verifier.readings("typo")


def test_a_verifier_steers_a_rollout_with_the_trial_that_was_asked_for(site, cli):
    board, verifier = rasura.load_board("nrf52840"), site.verifier
    keys = {"order_key": bytes(32), "release_key": verifier.home.release_keys.current()}
    invent(verifier.home, board, "dev", **keys)
    site.release("2.0", board, junk(64))
    started = cli("rollout", "start", "2.0", "--trial-boots", 5, "--json")
    assert_promised("rollout start", started.json)
    assert verifier.rollout().policy.trial.boots == 5

    steps = verifier.pause_rollout, verifier.resume_rollout, verifier.cancel_rollout
    assert [step().state for step in steps] == ["paused", "running", "cancelled"]
    assert verifier.rollouts() == [verifier.rollout(1)]
