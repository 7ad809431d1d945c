from typing import TYPE_CHECKING, Annotated

import typer

from rasura.cli.app import command
from rasura.cli.context import Context
from rasura.cli.options import Group, Name, NamesOrAll
from rasura.cli.output import table, verdict_text
from rasura.cli.views import MOST_ROWS, Tally, keys_text, standings_json
from rasura.dates import timestamp

if TYPE_CHECKING:
    from rasura.store.unsaved import Unsaved


@command("status")
def status(context: Context, names: NamesOrAll = None, group: Group = None) -> None:
    """Show the last verdicts, without asking any device."""
    from rasura.fleet.shapes import rollout_json, rollout_line
    from rasura.store.rollouts import Rollouts
    from rasura.store.unsaved import unsaved

    verifier = context.verifier()
    lacks = unsaved(verifier.home.database)
    active = Rollouts(verifier.home.database, verifier.home.clock).active()
    fleet, keys = verifier.home.fleet, verifier.keys()
    below = *map(rollout_line, active), *keys_text(keys), *_reminder(lacks)
    standings = fleet.standings(names or None, group)
    if context.as_json:
        context.show(
            standings_json(standings)
            | {"keys": keys, "unsaved": vars(lacks) | {"since": timestamp(lacks.since)}}
            | {"rollouts": list(map(rollout_json, active))}
        )
    elif names:
        text = Tally(standings).text()
        steps = fleet.next_steps([fleet.member(names[0])]) if len(names) == 1 else ()
        context.show({}, *text, *(f"{each.advice}\n  {each.command}" for each in steps if each))
    elif sum((counts := fleet.summary(group).verdicts).values()) <= MOST_ROWS:
        context.show({}, *Tally(standings).text(), *below)
    else:
        worst = [member.standing for member in fleet.search(group=group, limit=MOST_ROWS)[1]]
        context.show({}, *Tally(worst).text(counts), *below)


def _reminder(lacks: "Unsaved") -> list[str]:
    counts = {
        "devices revoked": lacks.revoked_devices,
        "releases revoked": lacks.revoked_releases,
        "devices enrolled with signed orders": lacks.unadoptable_devices,
        "new release keys": lacks.release_keys if lacks.since else 0,
    }
    if not (news := ", ".join(f"{what}: {count}" for what, count in counts.items() if count > 0)):
        return []
    when = f"Since the backup of {timestamp(lacks.since)}" if lacks.since else "In no known backup"
    return [f"{when}, {news}. A recovery would forget that; run `rasura key backup`."]


@command("history")
def history(
    context: Context,
    name: Name,
    limit: Annotated[
        int, typer.Option(metavar="N", min=1, max=10**9, help="The latest this many.")
    ] = 100,
) -> None:
    """Show what has happened to a device, oldest first."""
    verifier = context.verifier()
    events = verifier.history(name, limit)
    rows = [
        (
            timestamp(e.at),
            e.kind,
            # Only an attestation finds `none`. Of another event, that says there was no finding.
            verdict_text(e.verdict) if e.kind == "attest" or e.verdict != "none" else "",
            e.reason + (f" ({e.count} times, until {timestamp(e.last_at)})" if e.last_at else ""),
        )
        for e in events
    ]
    dated = [vars(e) | {"at": timestamp(e.at), "last_at": timestamp(e.last_at)} for e in events]
    context.show(
        standings_json(verifier.status(name)) | {"events": dated},
        table(("time", "event", "verdict", "reason"), rows),
    )
