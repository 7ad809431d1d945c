"""Trials that must not be confirmed, and slow ones that must, on chips built for this machine."""

import pytest

from rasura.board import Board
from rasura.protocol.updating import Course, State, advance
from rasura.store.schema import devices
from rasura.transport import Channel
from rasura.verifier.batch import Attester
from rasura.verifier.driver import Driver
from rasura.verifier.shipping import shipments, with_consent
from tests.support.chips import GOOD, POCKET, chips, image

NAME = "c0000"
OLD, NEW = image(GOOD), image(GOOD, 2)


@pytest.fixture
def chip(site, tmp_path):
    """Through its wire it restarts only when a test lets it `live`."""
    made = chips(site, str(tmp_path / "unused"), 1)[NAME]
    site.release("2.0", POCKET, NEW)
    return made


@pytest.fixture
def step(site, chip):
    """Take the chip one stage on. As in one command, the releases are read once."""
    home = site.verifier.home
    attester = Attester(home, 3600)
    driver, terms = Driver(home, attester.authority, Channel(chip)), attester.terms(POCKET)
    install = shipments(home, "2.0")(home.devices.get(NAME))
    restore = with_consent(home, home.devices.get(NAME), install, None)

    def step(restoring=False, **how):
        shipment = restore if restoring else install
        return driver.run(advance(home.devices.get(NAME), shipment, terms, Course(), **how))

    return step


def strand(chip, step):
    """The new release writes over the old one's copy, and then misses its deadline."""
    assert step().ordered
    chip.live(0)
    chip.spoil_old_image()
    chip.live(600)
    assert chip.runs(NEW)


def test_a_release_that_is_revoked_after_its_order_comes_back_out(site, chip, step):
    assert step().ordered
    site.verifier.revoke_release("2.0")
    chip.live(0)
    assert (chip.runs(NEW), step().state) == (True, State.DISTRUSTED)
    chip.live(600)
    assert (chip.runs(OLD), step().state) == (True, State.REVERTED)


def test_a_failed_trial_with_no_way_back_is_confirmed_only_once_that_is_known(chip, step):
    strand(chip, step)
    for update in step(again=True), step():
        assert (update.state, update.standing.verdict) == (State.DISTRUSTED, "warning")
        assert "its trial failed" in update.reason
        assert "its trial failed" in update.standing.reason
    update = step(again=True)
    assert (update.state, update.standing.verdict) == (State.CONFIRMED, "affirming")
    assert step().standing.verdict == "affirming"


def test_an_order_that_waits_behind_such_a_trial_is_not_forgotten(site, chip, step):
    strand(chip, step)
    assert step(restoring=True, again=True).ordered
    ordered = site.verifier.home.devices.get(NAME).pending_id
    assert step(restoring=True, may_begin=False).ordered
    chip.live(0)
    update = step(restoring=True)
    assert (update.state, update.standing.verdict) == (State.CONFIRMED, "affirming")
    assert site.verifier.home.devices.get(NAME).install_id == ordered


@pytest.mark.parametrize(("away", "restarts"), [(60, 1), (3600, 2)])
def test_with_no_slot_lock_a_restart_that_outlasts_a_visit_still_counts(
    site, chip, step, monkeypatch, away, restarts
):
    never = property(lambda _: False, lambda *_: None)
    monkeypatch.setattr(Board, "locks_slot", never, raising=False)
    assert step().ordered
    with site.verifier.home.database.writing() as connection:
        earlier = devices.c.restart_asked_at - away
        connection.execute(devices.update().values(restart_asked_at=earlier))
    for left in reversed(range(restarts)):
        chip.live(0)
        assert step().state is (State.WAITING if left else State.CONFIRMED)
    assert chip.runs(NEW)
