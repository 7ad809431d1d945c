"""Results that more than one command shows."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from rich.console import RenderableType

from rasura.cli.output import bullets, plain, table, verdict_text
from rasura.dates import timestamp
from rasura.errors import UnreachableError, VerificationError
from rasura.span import Span

if TYPE_CHECKING:
    from rasura.verifier import ErasureReport, KeyStatus, Standing, Verdict

MOST_ROWS = 1000


def standings_json(standings: Iterable["Standing"]) -> dict[str, object]:
    devices = (
        vars(each)
        | {"checked_at": timestamp(each.checked_at), "expires_at": timestamp(each.expires_at)}
        for each in standings
    )
    return {"devices": list(devices) if isinstance(standings, Sequence) else devices}


class Tally:
    """Sums up any number of standings, and keeps only those that it could show."""

    def __init__(self, standings: Iterable["Standing"] = ()) -> None:
        self._counts, self._kept = Counter["Verdict"](), list["Standing"]()
        self._unanswered = False
        for standing in standings:
            self.add(standing)

    def add(self, standing: "Standing") -> "Standing":
        self._counts[standing.verdict] += 1
        self._unanswered |= standing.unanswered
        if self._counts[standing.verdict] <= MOST_ROWS:
            self._kept.append(standing)
        return standing

    @property
    def exit_status(self) -> int:
        if "contraindicated" in self._counts:
            return VerificationError.exit_status
        return UnreachableError.exit_status if "none" in self._counts or self._unanswered else 0

    def text(self, counts: Mapping["Verdict", int] | None = None) -> list[RenderableType]:
        """Show them all, or the worst of many. `counts` are of a fleet that has more."""
        from rasura.protocol.record import Verdict

        counts = counts or self._counts
        if (total := sum(counts.values())) <= MOST_ROWS:
            return standings_text(self._kept)
        worst = sorted(self._kept, key=lambda each: list(Verdict).index(each.verdict))
        told = ", ".join(f"{counts[each]} {each}" for each in Verdict if counts.get(each))
        return [
            *standings_text(worst[:MOST_ROWS]),
            f"These are the worst {MOST_ROWS} of {total}: {told}. --json lists them all.",
        ]


def standings_text(standings: Sequence["Standing"]) -> list[RenderableType]:
    if not standings:
        return ["No devices are enrolled."]
    rows = [(each.name, verdict_text(each.verdict), each.reason) for each in standings]
    text: list[RenderableType] = [table(("device", "verdict", "reason"), rows)]
    if len(standings) == 1 and (only := standings[0]).verdict.trusted:
        text.append(plain(f"This holds until {timestamp(only.expires_at)} and rests on:", "dim"))
        text.append(bullets(only.rests_on, "dim"))
    return text


def keys_text(keys: Sequence["KeyStatus"]) -> list[RenderableType]:
    return [
        f"The {key.type} key has {key.signatures_left} of {key.capacity} signatures left "
        + (f"(generation {key.generation})." if key.generation else "(not started).")
        for key in keys
    ]


def exit_status(standings: Sequence["Standing"]) -> int:
    return Tally(standings).exit_status


def erasure_text(report: "ErasureReport") -> list[RenderableType]:
    rows = [
        (part.name, Span(part.address, part.length), part.length, part.state, part.note)
        for part in report.regions
    ]
    rounds = f"{report.rounds} timed rounds, {report.late_rounds} late, " if report.rounds else ""
    how = f"{report.protocol}, {rounds}{report.seconds:.1f} s"
    proved = f"{report.covered_bytes} writable bytes covered, {report.unproven_bytes} unproven"
    if any(part.state == "erased" for part in report.regions):
        proved = "by order, on its ROM's word and with no proof by fill"
    return [
        f"Erased {report.name}: {proved} ({how}).",
        table(("region", "addresses", "bytes", "state", ""), rows),
        "Assumptions:",
        bullets(report.assumptions),
    ]
