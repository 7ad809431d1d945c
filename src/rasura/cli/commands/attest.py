from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from rasura.cli.app import command
from rasura.cli.context import Context
from rasura.cli.options import (
    WEEK,
    ForceReset,
    Group,
    MaxBootAge,
    Names,
    OtherPort,
    Wiring,
    flag,
)
from rasura.cli.views import Tally, standings_json
from rasura.errors import UsageError

if TYPE_CHECKING:
    from rasura.verifier import Standing


@command("attest")
def attest(
    context: Context,
    wiring: Wiring,
    names: Names = None,
    everyone: Annotated[bool, flag("--all", "Every enrolled device.")] = False,
    group: Group = None,
    no_reset: Annotated[bool, flag("--no-reset", "Ask only through the agent.")] = False,
    hours: Annotated[
        float,
        typer.Option("--valid-hours", metavar="H", min=0, max=1e5, help="How long trust lasts."),
    ] = 24,
    max_boot_age: MaxBootAge = WEEK,
    port: OtherPort = None,
    force_reset: ForceReset = False,
    jobs: Annotated[
        int, typer.Option(metavar="N", min=1, max=128, help="How many to ask at once.")
    ] = 64,
) -> int:
    """Ask devices what they run. Exits 1 if any is contraindicated, else 4 if any is silent."""
    if bool(names) == (everyone or group is not None):
        raise UsageError("usage", "name the devices to attest, or give --all or --group")
    if (port or force_reset) and len(set(names or ())) != 1:
        raise UsageError("usage", "--port and --force-reset go with one device")
    if not names and wiring != Wiring():
        raise UsageError(
            "usage", "--all and --group use each device's own wiring; name the devices instead"
        )
    verifier = context.verifier(valid_for=hours * 3600, max_boot_age=max_boot_age)
    may_reset = not no_reset
    ports = {name: wiring.applied_to(verifier.port(name), port) for name in names or ()}
    standings: Iterable[Standing]
    if not ports:
        standings = verifier.attestations(group=group, may_reset=may_reset, at_once=jobs)
    elif len(ports) > 1:
        standings = verifier.attest_each(ports, may_reset=may_reset, at_once=jobs)
    else:
        standings = [
            verifier.attest(n, may_reset=may_reset, port=p, force_reset=force_reset)
            for n, p in ports.items()
        ]
    tally = Tally()
    if context.as_json:
        context.show(standings_json(map(tally.add, standings)))
    else:
        for standing in standings:
            tally.add(standing)
        context.show({}, *tally.text())
    return tally.exit_status
