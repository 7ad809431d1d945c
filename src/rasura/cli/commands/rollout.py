import itertools
from typing import TYPE_CHECKING, Annotated

import typer

from rasura.cli.app import command
from rasura.cli.context import Context
from rasura.cli.options import flag, option
from rasura.cli.output import table
from rasura.cli.views import MOST_ROWS

if TYPE_CHECKING:
    from rasura.protocol.waves import Rollout

_MOST_SECONDS = 366 * 24 * 3600

_Which = Annotated[
    int | None,
    typer.Argument(metavar="[ID]", min=1, max=2**31 - 1, help="Default: the one that is active."),
]


def _seconds(text: str) -> object:
    return typer.Option(metavar="SECONDS", min=1, max=_MOST_SECONDS, help=text)


@command("rollout", "start")
def start(
    context: Context,
    version: Annotated[str, typer.Argument(metavar="VERSION", help="A release.")],
    group: Annotated[
        str | None,
        option("GROUP", "A group from `fleet import`. Default: every device.", "--group"),
    ] = None,
    waves: Annotated[
        str,
        typer.Option(metavar="N,P%,...", help="How many of each board have it after each wave."),
    ] = "1,10%,100%",
    max_failures: Annotated[
        int, typer.Option(metavar="N", min=0, max=10**9, help="Pause once more devices fail.")
    ] = 0,
    wave_seconds: Annotated[int, _seconds("How long a wave waits for its devices.")] = 3600,
    trial_seconds: Annotated[int, _seconds("How long a device waits to be confirmed.")] = 600,
    trial_boots: Annotated[
        int, typer.Option(metavar="N", min=1, max=255, help="How often it may start meanwhile.")
    ] = 3,
    allow_downgrade: Annotated[bool, flag("--allow-downgrade", "Go to a lower version.")] = False,
) -> None:
    """Begin to move devices to a release, in waves.

    A gateway or a worker does the work. Each device keeps the release only once it has been
    attested, and the roll-out pauses by itself when too many do not.
    """
    from rasura.protocol.waves import Policy

    policy = Policy(waves, max_failures, wave_seconds, trial_seconds, allow_downgrade, trial_boots)
    rollout = context.verifier().start_rollout(version, group=group, policy=policy)
    sizes = ", ".join(map(str, rollout.waves))
    _show(context, rollout, f"Its waves have {sizes} devices. See `rasura rollout status`.")


@command("rollout", "status")
def status(
    context: Context,
    number: Annotated[
        int | None,
        typer.Argument(metavar="[ID]", min=1, max=2**31 - 1, help="Also list this one's devices."),
    ] = None,
) -> None:
    """Show the latest roll-outs, or one with its devices."""
    from rasura.fleet.shapes import rollout_json, rollout_line
    from rasura.protocol.waves import FAILED, Fate, Phase
    from rasura.store.rollouts import Rollouts

    verifier = context.verifier()
    shown = verifier.rollouts() if number is None else [verifier.rollout(number)]
    members = Rollouts(verifier.home.database, verifier.home.clock).members
    data: dict[str, object] = {"rollouts": list(map(rollout_json, shown))}
    text = [rollout_line(each) for each in shown] or ["There has been no roll-out."]
    if any(each.state is Phase.RUNNING and each.wave_started_at is None for each in shown):
        text.append("It waits for `rasura serve` or `rasura worker` to take it up.")
    if number is None:
        context.show(data, *text)
    elif context.as_json:
        context.show(data | {"devices": (each._asdict() for each in members(number))})
    else:
        order = (
            FAILED,
            (Fate.STAGED, Fate.SENDING),
            [Fate.WAITING],
            [Fate.SKIPPED],
            [Fate.CONFIRMED],
        )
        present = (fates for fates in order if any(map(shown[0].devices.get, fates)))
        found = itertools.chain.from_iterable(members(number, each) for each in present)
        rows = [
            (name, wave or "", *rest) for name, wave, *rest in itertools.islice(found, MOST_ROWS)
        ]
        if (total := sum(shown[0].devices.values())) > MOST_ROWS:
            text.append(f"These are the first {MOST_ROWS} of {total}. --json lists them all.")
        context.show({}, table(("device", "wave", "state", "reason"), rows), *text)


@command("rollout", "pause")
def pause(context: Context, number: _Which = None) -> None:
    """Send no more packages. Devices on trial are still confirmed."""
    _show(context, context.verifier().pause_rollout(number))


@command("rollout", "resume")
def resume(context: Context, number: _Which = None) -> None:
    """Go on. If it paused by itself, the failures so far no longer count."""
    _show(context, context.verifier().resume_rollout(number))


@command("rollout", "cancel")
def cancel(context: Context, number: _Which = None) -> None:
    """End it. Devices that are not yet confirmed go back by themselves."""
    _show(context, context.verifier().cancel_rollout(number))


def _show(context: Context, rollout: "Rollout", *more: str) -> None:
    from rasura.fleet.shapes import rollout_json, rollout_line

    context.show({"rollouts": [rollout_json(rollout)]}, rollout_line(rollout), *more)
