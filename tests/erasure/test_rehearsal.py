"""The test of the link that comes before an erasure."""

import re
from dataclasses import replace

import pytest

from rasura.board.link import parse_link
from rasura.emulator.air import Air
from rasura.errors import UsageError
from rasura.transport.emulated import EmulatedLine
from rasura.verifier import Verifier
from tests.support.attack_bench import flash_of
from tests.support.site import junk


def over(site, link):
    """The host takes this link for a plain wire."""

    def connect(port, board):
        line = EmulatedLine(machine := site.rack.open(port.address))
        line._ends = Air(machine, parse_link(link, board.baud))
        return line

    return Verifier(site.home, connect=connect)


def follow(verifier, advice, refusal, retries=2):
    """Advice rests on a sample, so now and then the next sample asks for more."""
    options = {k: int(n) for k, n in re.search(advice, str(refusal)).groupdict().items()}
    port = replace(verifier.port("dev"), round_trip_ms=options.pop("round_trip_ms", None))
    try:
        return verifier.restore("dev", "1.0", port=port, **options)
    except UsageError as again:
        assert retries, again  # noqa: PT017
        return follow(verifier, advice, again, retries - 1)


@pytest.mark.parametrize(
    ("link", "advice"),
    [
        (
            "uart,loss=0.05,seed=7",
            r"--late-rounds (?P<late_rounds>\d+) --max-unproven (?P<max_unproven>\d+)",
        ),
        ("uart,jitter-ms=3", r"--round-trip-ms (?P<round_trip_ms>\d+)"),
    ],
    ids=["lossy", "slow"],
)
def test_a_poor_link_is_refused_with_nothing_erased_and_the_advice_works(site, tiny, link, advice):
    site.running("dev", tiny, content=junk(100))
    with site.rack.open("dev") as machine:
        before = flash_of(machine)
    with over(site, link) as verifier:
        with pytest.raises(UsageError, match="Nothing was erased") as refusal:
            verifier.restore("dev", "1.0")
        assert refusal.value.code == "poor-link"
        with site.rack.open("dev") as machine:
            assert flash_of(machine) == before
        assert verifier.status("dev")[0].verdict == "affirming"

        assert follow(verifier, advice, refusal.value).standing.verdict == "affirming"


def test_a_link_that_loses_little_is_let_through(site, tiny):
    site.running("dev", tiny, content=junk(100))
    with over(site, "uart,loss=0.004,seed=3") as verifier:
        assert verifier.restore("dev", "1.0").standing.verdict == "affirming"
