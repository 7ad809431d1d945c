"""What a verdict may claim."""

import hashlib
import random
from dataclasses import replace

import pytest

from rasura.board import load_board, parse_board
from rasura.errors import StateError
from rasura.protocol.appraisal import WEEK, Finding, appraise, needs_fresh_boot
from rasura.protocol.changes import (
    Attested,
    Erased,
    ErasureBegun,
    ErasureFailed,
    Misdirected,
    Reinstated,
    RestartAsked,
    Revoked,
    Unanswered,
)
from rasura.protocol.identity import Checks, Options
from rasura.protocol.messages import Ability, Exposure
from rasura.protocol.record import CLOCK_SKEW, Stage, Verdict
from rasura.protocol.standing import judge, standing_of
from rasura.store import schedule
from rasura.store.alerts import WEAR_RESERVE, Alerts
from rasura.store.recovery import mark_recovered
from rasura.store.schedule import Schedule
from tests.support.records import forge, invent
from tests.support.site import junk, on_both_engines

DAY, MALWARE = 24 * 3600, b"m" * 32
IMPOSTOR = Attested(Finding(Verdict.CONTRAINDICATED, "identity not proved"), None, DAY)
ERASURE = ErasureBegun(flash=True), Erased(True, True, 7, "erased", {})

with_and_without_a_mac = pytest.mark.parametrize(
    "options", [Options(), Options(Checks.SIGNATURE)], ids=["both", "signature"]
)
on_a_latch = pytest.mark.parametrize("board", [load_board("nrf52840")], ids=["latch"])


def due(case):
    return [names for _, names in Schedule(case.home).batches()] == [["dev"]]


def shown(standing):
    return standing.verdict, standing.quarantined


@on_both_engines
def test_the_rule_and_its_sql_agree_on_any_record(site, tiny):
    home, chance, now = site.verifier.home, random.Random(1), 2e9
    home.clock = lambda: now
    contents = {"1.0": 1, "twin": 1, "2.0": 2, "bad": 3}
    ids = [site.release(version, tiny, junk(64, seed)).id for version, seed in contents.items()]
    site.verifier.revoke_release("bad")
    choices = {
        "verdict": [*Verdict, "affirming", "affirming"],
        "stage": [*Stage, *["enrolled"] * 6],
        "quarantine": ["", "infected", *[None] * 14],
        "running_id": [None, *ids],
        "release_id": [None, *ids],
        "checked_at": [None, now - 5, now - 5, now + CLOCK_SKEW, now + CLOCK_SKEW + 1],
        "expires_at": [None, now - 1, now, *[now + 1] * 6],
        "lapsed": [True, *[False] * 7],
        "on_trial": [True, *[False] * 15],
        "setback": [9, 32, *[None] * 30],
        "rewound": [None, False, True],
        "mac_key": [None, bytes(32)],
    }
    records = [
        invent(home, tiny, f"d{n}", **{name: chance.choice(of) for name, of in choices.items()})
        for n in range(500)
    ]
    for verdict in Verdict:
        by_rule = {device.name for device in records if judge(device, now)[0] is verdict}
        assert {m.standing.name for m in home.fleet.search(verdict=verdict)[1]} == by_rule
        assert len(by_rule) > 10


@on_both_engines
@pytest.mark.parametrize("newer", [ERASURE, [IMPOSTOR], [Revoked(), Reinstated()]])
def test_older_evidence_never_replaces_newer_whatever_the_clock_says(case, newer):
    delayed = case.ask()
    case.clock.sleep(-3600)
    after = case.apply(*newer)
    assert not after.verdict.trusted
    assert case.apply(delayed) == after


def test_evidence_is_dated_when_it_was_asked_for(case):
    delayed, asked_at = case.ask(), case.clock()
    case.clock.sleep(DAY)
    standing = case.apply(delayed)
    assert (standing.checked_at, standing.verdict) == (asked_at, "none")


def test_a_late_proof_of_infection_counts_unless_the_slot_was_rewritten(case):
    before_the_erasure = case.ask(measurement=MALWARE)
    case.apply(*ERASURE)
    case.install("1.0")
    assert not case.apply(before_the_erasure).quarantined
    overtaken = case.ask(measurement=MALWARE)
    assert case.attest().verdict == "affirming"
    assert shown(case.apply(overtaken)) == ("contraindicated", True)


def test_evidence_that_was_judged_against_a_replaced_install_is_dropped(case):
    stale = case.record
    case.install("2.0")
    with case.home.devices.ledger([stale]) as ledger:
        ask = ledger.ask(stale)
    changed = Finding(Verdict.CONTRAINDICATED, "the firmware has changed", infected=True)
    assert not case.apply(Attested(changed, ask, DAY)).quarantined


@on_both_engines
@pytest.mark.parametrize("look", ["status", "summary", "review", "miss"])
def test_setting_the_clock_back_revives_no_verdict(case, look):
    case.clock.sleep(DAY + 1)
    {
        "status": case.site.verifier.status,
        "summary": case.home.fleet.summary,
        "review": lambda: Alerts(case.home.database).review(case.clock(), None),
        "miss": lambda: case.home.devices.apply(case.record, Unanswered("silent", case.clock())),
    }[look]()
    case.clock.sleep(600 - DAY)
    assert case.standing.verdict == "none"
    assert due(case)
    assert case.attest().verdict == "affirming"


def test_a_verdict_and_a_schedule_dated_in_the_future_have_expired(case):
    case.clock.sleep(3000 * DAY)
    assert (case.attest().verdict, due(case)) == ("affirming", False)
    case.clock.sleep(-3000 * DAY)
    assert (case.standing.verdict, due(case)) == ("none", True)


@pytest.mark.parametrize("miss", [Unanswered("silent", 3e9), Misdirected("another device")])
def test_no_answer_lets_trust_run_to_its_expiry_and_lifts_no_distrust(case, miss):
    before = case.standing
    after = case.apply(miss)
    assert (after.verdict, after.expires_at) == ("affirming", before.expires_at)
    assert (before.unanswered, after.unanswered, due(case)) == (False, True, False)
    case.clock.sleep(Schedule.retry)
    assert due(case)
    assert not case.attest().unanswered
    assert case.apply(IMPOSTOR, miss).verdict == "contraindicated"


@pytest.mark.parametrize("cause", ["impostor", "revoked release"])
def test_nothing_unproved_lifts_distrust(case, cause):
    case.apply(IMPOSTOR) if cause == "impostor" else case.site.verifier.revoke_release("1.0")
    mark_recovered(case.home.database, case.clock())
    refusal = Attested(Finding(Verdict.NONE, "it has seen a newer key"), None, DAY)
    for change in Revoked(), Reinstated(), refusal, ERASURE[0], ErasureFailed("silent", False):
        assert case.apply(change).verdict == "contraindicated"
    assert case.install("2.0").verdict == "contraindicated"
    assert case.attest().verdict == "affirming"


@with_and_without_a_mac
def test_a_slot_that_differs_from_its_install_is_infected_whatever_it_holds(case):
    case.install("2.0")
    standing = case.attest(measurement=case.releases["1.0"].slot_sha256)
    assert shown(standing) == ("contraindicated", True)
    assert shown(case.attest()) == ("contraindicated", True)


@with_and_without_a_mac
@pytest.mark.parametrize("reached", ["nothing", "half", "all"])
def test_an_install_that_was_broken_off_quarantines_nobody(case, reached):
    old = {"measurement": case.slot, "install_id": case.install_id}
    case.install("2.0", ends=False)
    said = {"nothing": old, "half": {"measurement": MALWARE, "install_id": None}, "all": {}}
    wanted = {"nothing": "warning", "half": "contraindicated", "all": "affirming"}
    for _ in range(2):
        assert shown(case.attest(**said[reached])) == (wanted[reached], False)


def test_without_a_mac_malware_cannot_pass_for_an_empty_slot_or_a_lost_install(case):
    forge(case.home, "dev", options=vars(Options(Checks.SIGNATURE)))
    for install_id in None, b"i" * 16:
        assert case.ask(measurement=MALWARE, install_id=install_id).finding.infected


@with_and_without_a_mac
def test_a_release_that_a_recovery_lost_is_unknown_and_no_infection(case, tiny):
    mark_recovered(case.home.database, case.clock())
    image = junk(tiny.slot.length, 3)
    case.slot, case.install_id = hashlib.sha256(image).digest(), b"i" * 16
    for _ in range(2):
        assert shown(standing := case.attest()) == ("contraindicated", False)
        assert "unknown release" in standing.reason
    case.site.release("3.0", tiny, image)
    assert shown(case.attest()) == ("warning", False)
    assert shown(case.attest(measurement=MALWARE)) == ("contraindicated", True)


@with_and_without_a_mac
def test_a_device_that_shows_an_install_holds_no_fill(case):
    forge(case.home, "dev", holds_fill=True, install_id=None, install_digest=None)
    mark_recovered(case.home.database, case.clock())
    case.attest()
    assert not case.record.holds_fill


def test_an_erasure_is_cited_only_for_the_install_that_followed_it(case):
    def cites():
        return any("erasure" in ground for ground in case.attest().rests_on)

    case.apply(ErasureBegun(flash=False), Erased(False, False, 0, "erased RAM", {}))
    assert not cites()
    case.apply(*ERASURE)
    case.install("1.0")
    assert cites()
    case.install("2.0")
    assert not cites()


@on_both_engines
def test_a_release_is_revoked_by_its_content(case, tiny):
    case.site.release("twin", tiny, junk(64, "1.0"))
    assert [r.version for r in case.site.verifier.revoke_release("twin")] == ["1.0", "twin"]
    assert case.standing.verdict == case.attest().verdict == "contraindicated"
    with pytest.raises(StateError, match="revoked"):
        case.site.release("1.1", tiny, junk(64, "1.0"))


def test_a_tamper_mark_quarantines_a_slot_that_measures_well(case):
    assert shown(case.attest(tampered=True)) == ("contraindicated", True)


@on_a_latch
@pytest.mark.parametrize(
    ("options", "verdict"), [(Options(), "warning"), (Options(development=True), "affirming")]
)
def test_an_unlocked_chip_is_a_warning_unless_it_is_for_development(case, verdict):
    assert case.attest(exposure=Exposure.DEBUG_PORT).verdict == verdict


@on_a_latch
def test_a_boot_key_dies_with_its_boot(case):
    def by_key(number):
        return shown(case.attest(by_boot_key=True, boot_number=number))

    case.attest(boot_number=4)
    assert by_key(4) == ("contraindicated", False)  # the ROM has answered since
    assert by_key(5) == by_key(7) == ("affirming", False)
    assert by_key(6) == ("contraindicated", False)


@on_a_latch
@pytest.mark.parametrize("cause", ["age", "recovery", "clock"])
def test_a_boot_key_counts_only_while_the_last_fresh_boot_is_young(case, cause):
    def by_key(nonce=None):
        return case.attest(by_boot_key=True, boot_number=9, restart_nonce=nonce).verdict

    case.attest(boot_number=4)
    began = case.clock()
    case.clock.sleep(WEEK - 10)
    assert (needs_fresh_boot(case.record, case.clock()), by_key()) == (False, "affirming")
    if cause == "recovery":
        mark_recovered(case.home.database, case.clock())
    else:
        case.clock.sleep(10 if cause == "age" else -2 * WEEK)
    assert (needs_fresh_boot(case.record, case.clock()), by_key()) == (True, "none")
    case.clock.now = began
    assert by_key() == "none"
    case.apply(RestartAsked(b"ours"))
    assert (by_key(b"other"), by_key(b"ours")) == ("none", "affirming")
    case.clock.sleep(WEEK)
    assert by_key(b"ours") == "none"


@on_a_latch
def test_where_the_slot_is_not_locked_every_answer_needs_a_fresh_boot(case):
    case.attest(boot_number=4)
    evidence = case.ask(by_boot_key=True, boot_number=5).finding.evidence
    board = case.record.board
    unlocked = parse_board(board.text.replace("locks_slot = true", "locks_slot = false"))
    dialogue = appraise(replace(case.record, board=unlocked), [case.releases["1.0"]], case.clock())
    next(dialogue)
    with pytest.raises(StopIteration) as end:
        dialogue.send(evidence)
    assert end.value.value.verdict == "none"


@on_both_engines
def test_worn_flash_raises_an_alert_before_the_end(case):
    def kinds(left):
        case.attest(boots_left=left)
        return [alert.kind for alert in Alerts(case.home.database).find()]

    lefts = WEAR_RESERVE, WEAR_RESERVE - 1, 5, WEAR_RESERVE
    assert list(map(kinds, lefts)) == [[], ["wear"], ["wear"], []]


@on_both_engines
def test_attestations_that_say_nothing_new_are_one_event(case, cli):
    case.attest()
    case.attest()
    case.apply(miss := Unanswered("silent", case.clock()), miss)
    case.attest()
    events = case.site.verifier.history("dev")
    assert [(e.kind, e.count) for e in events] == [
        ("install", 1),
        *(("attest", n) for n in (3, 2, 1)),
    ]
    assert events[1].last_at == events[1].at + 2
    assert "(3 times, until " in cli("history", "dev").stdout


def test_history_shows_a_verdict_only_where_one_was_found(case, cli):
    case.apply(Attested(Finding(Verdict.NONE, "stale"), None, DAY), Revoked())
    assert [line.split()[1:3] for line in cli("history", "dev").stdout.splitlines()[1:]] == [
        ["install", "installed"],
        ["attest", "affirming"],
        ["attest", "none"],
        ["revoke", "contraindicated"],
    ]


@on_a_latch
def test_a_lost_release_that_a_boot_key_shows_is_no_infection_once_it_is_added(case, board):
    mark_recovered(case.home.database, case.clock())
    case.install_id, said = b"i" * 16, {"by_boot_key": True, "boot_number": 9}
    for _ in range(2):
        assert shown(case.attest(measurement=b"the image's digest", **said))[1] is False
    case.slot = case.site.release("3.0", board, junk(64, 3)).slot_sha256
    assert shown(case.attest(boot_number=9)) == ("warning", False)


def test_devices_that_a_gateway_never_hears_hide_no_others_from_it(site, tiny, monkeypatch):
    monkeypatch.setattr(schedule, "_MOST_WAITING", 2)
    for name in "abc":
        invent(site.verifier.home, tiny, name, tried_at=None)
    ((_, names),) = Schedule(site.verifier.home).batches(without=["mqtt://"])
    assert sorted(names) == ["a", "b", "c"]


@pytest.mark.parametrize("board_locks", [True, False])
@pytest.mark.parametrize("rom_locks", [True, False])
def test_the_grounds_say_when_the_board_or_its_rom_leaves_the_slot_unlocked(
    site, tiny, board_locks, rom_locks
):
    board = parse_board(f"locks_slot = {str(board_locks).lower()}\n{tiny.text}")
    options = Options(abilities=int(Ability.MARK_TAMPER | Ability.LOCK_SLOT * rom_locks))
    device = invent(site.verifier.home, board, "dev", options=options)
    grounds = " ".join(standing_of(device, device.checked_at).rests_on)
    assert ("no lock on the slot" in grounds) != (board_locks and rom_locks)


@on_both_engines
@pytest.mark.parametrize("board", [load_board("virt-m0")], ids=["virt-m0"])
def test_the_sensor_is_warned_of_before_its_data_region_or_its_marks_end(case, board):
    rating = board.rated_erases * board.marks_an_erase
    worn_out = 53 / 64  # the data region's life over the journal's, from bench/sensor_life.py

    def reasons(used, renewed_at=0):
        case.attest(marks_left=round(rating * (renewed_at + (1 - renewed_at) * 3 / 4 - used)))
        return [alert.reason for alert in Alerts(case.home.database).find()]

    assert reasons(0) == reasons(worn_out / 2) == []
    (early,) = reasons(0.7 * worn_out)
    assert "data region" in early
    assert reasons(0.9 * worn_out, renewed_at=0.9 * worn_out) == [early]
    (late,) = reasons(0.74)
    assert "device renew" in late
    assert reasons(0.74, renewed_at=0.74) == [early]
