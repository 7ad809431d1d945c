from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import RenderableType

from rasura.board import Memory
from rasura.cli.app import command
from rasura.cli.context import Context
from rasura.cli.options import (
    ForceReset,
    Group,
    Name,
    Names,
    OtherPort,
    Signing,
    Wiring,
    Yes,
    flag,
    option,
)
from rasura.cli.output import bullets, plain
from rasura.cli.views import (
    MOST_ROWS,
    Tally,
    erasure_text,
    exit_status,
    standings_json,
    standings_text,
)
from rasura.errors import RasuraError, UsageError
from rasura.protocol.erasure import DEFAULT_RISK, Hash, Protocol, Request
from rasura.span import parse_size

if TYPE_CHECKING:
    from rasura.verifier import Port, Standing, Verifier

Release = Annotated[str, option("VERSION", "From `release list`.", "--release")]
Jobs = Annotated[int, typer.Option(metavar="N", min=1, max=128, help="How many at once.")]
_MOST_NAMED = 20


@dataclass(frozen=True)
class ProofChoices:
    protocol: Annotated[
        Protocol, typer.Option(metavar="P", help=f"One of {', '.join(Protocol)}.")
    ] = Protocol.POSE_RANDOM
    hash: Annotated[Hash, typer.Option(metavar="H", help=f"One of {', '.join(Hash)}.")] = (
        Hash.SHA256
    )
    max_unproven: Annotated[
        str | None,
        option("SIZE", "The most that a cheat may keep. Default: with timed rounds, a tenth."),
    ] = None
    risk: Annotated[float, typer.Option(metavar="P", help="The chance that it keeps more.")] = (
        DEFAULT_RISK
    )
    late_rounds: Annotated[
        int | None, option("N", "Run just enough timed rounds for N to be late. Default: 3.")
    ] = None

    @property
    def arguments(self) -> dict[str, Any]:
        limit = None if self.max_unproven is None else parse_size(self.max_unproven)
        return asdict(self) | {"max_unproven": limit}


@dataclass(frozen=True)
class Delivery:
    allow_downgrade: Annotated[bool, flag("--allow-downgrade", "Accept an older version.")] = False
    no_reset: Annotated[bool, flag("--no-reset", "Go through the running application.")] = False
    trial_seconds: Annotated[
        int | None,
        option("S", "For the release to answer; 0 keeps it unasked. Default: 600, on a wire 30."),
    ] = None
    trial_boots: Annotated[
        int | None, option("N", "How often it may start meanwhile. Default: 3, on a wire 2.")
    ] = None
    piece_bytes: Annotated[
        int | None, option("N", "For each piece sent: 64 to 384. Default: 240, by a broker 384.")
    ] = None
    wait: Annotated[float, typer.Option(metavar="S", help="For a device that sleeps.")] = 0

    @property
    def arguments(self) -> dict[str, Any]:
        given = asdict(self)
        return {"may_reset": not given.pop("no_reset"), **given}


def _ports(
    verifier: "Verifier",
    names: list[str] | None,
    group: str | None,
    wiring: Wiring,
    port: str | None,
) -> dict[str, "Port | None"]:
    if bool(names) == (group is not None):
        raise UsageError("usage", "name the devices, or give --group")
    if port and len(set(names or ())) != 1:
        raise UsageError("usage", "--port goes with one device")
    if names:
        return {name: wiring.applied_to(verifier.port(name), port) for name in names}
    if wiring != Wiring():
        raise UsageError("usage", "--group uses each device's own wiring; name the devices instead")
    return dict.fromkeys(verifier.members(group or ""))


def _install_status(verifier: "Verifier", standing: "Standing") -> int:
    """No verdict is no failure on a board that cannot be attested."""
    attestable = verifier.home.devices.get(standing.name).board.keeps_secret
    failed = attestable or standing.unanswered or standing.verdict != "none"
    return exit_status([standing]) if failed else 0


def _is_real(port: "Port", by_order: bool) -> bool:
    """There is no need to ask about what is about to be refused."""
    try:
        return (port.transport.is_wire or by_order) and not port.transport.emulated
    except UsageError:
        return False


def _confirm(
    context: Context,
    verifier: "Verifier",
    ports: Mapping[str, "Port | None"],
    *,
    restoring: bool = False,
) -> None:
    real = [
        f"{name} on {port.url}"
        for name, given in ports.items()
        if _is_real(
            port := given or verifier.port(name),
            restoring and verifier.home.devices.get(name).stages_updates,
        )
    ]
    if real:
        whom = ", ".join(real) if len(real) <= _MOST_NAMED else f"{len(real)} devices"
        context.confirm(f"Erase {whom}, with all {'its' if len(real) == 1 else 'their'} data?")


@command("erase")
def erase(
    context: Context,
    name: Name,
    proof: ProofChoices,
    wiring: Wiring,
    region: Annotated[Memory | None, typer.Option(help="Only this memory.")] = None,
    port: OtherPort = None,
    force_reset: ForceReset = False,
    yes: Yes = False,
) -> None:
    """Overwrite a device's writable memory, and get proof of it."""
    verifier, choices = context.verifier(), proof.arguments
    where = wiring.applied_to(verifier.port(name), port)
    if not yes:
        _confirm(context, verifier, {name: where})
    report = verifier.erase(name, region=region, port=where, force_reset=force_reset, **choices)
    context.show(asdict(report), *erasure_text(report))


@command("restore")
def restore(
    context: Context,
    release: Release,
    proof: ProofChoices,
    delivery: Delivery,
    signing: Signing,
    wiring: Wiring,
    names: Names = None,
    group: Group = None,
    port: OtherPort = None,
    force_reset: ForceReset = False,
    yes: Yes = False,
    jobs: Jobs = 8,
) -> int:
    """Erase devices with proof, install a release and attest it. With no wire, the ROM erases."""
    verifier, choices = context.verifier(), proof.arguments
    ports = _ports(verifier, names, group, wiring, port)
    how: dict[str, Any] = delivery.arguments | {"force_reset": force_reset, "sign": signing.sign}
    if not yes:
        _confirm(context, verifier, ports, restoring=True)
    if names and len(names) == 1:
        done = verifier.restore(names[0], release, port=ports[names[0]], **how, **choices)
        context.show(
            asdict(done.erasure) | standings_json([done.standing]),
            *erasure_text(done.erasure),
            "",
            *standings_text([done.standing]),
        )
        return _install_status(verifier, done.standing)

    results = verifier.restore_each(ports, release, Request(**choices), at_once=jobs, **how)
    erasures = [each.erasure for each in results.values() if not isinstance(each, RasuraError)]
    text = [erasure_text(report)[0] for report in erasures[:MOST_ROWS]]
    if assumptions := dict.fromkeys(each for report in erasures for each in report.assumptions):
        text += ["Assumptions:", bullets(assumptions)]
    outcomes = {n: r if isinstance(r, RasuraError) else r.standing for n, r in results.items()}
    return _show_each(context, verifier, outcomes, "restored", {"erasures": erasures}, text)


def _show_each(
    context: Context,
    verifier: "Verifier",
    results: Mapping[str, "Standing | RasuraError"],
    done: str,
    data: dict[str, object],
    text: list[RenderableType],
) -> int:
    """Of several exit statuses the lowest failure wins, and so 1 over 4."""
    failed = {name: each for name, each in results.items() if isinstance(each, RasuraError)}
    statuses = {
        each.exit_status if isinstance(each, RasuraError) else _install_status(verifier, each)
        for each in results.values()
    }
    failures = [{"name": n, "code": e.code, "message": e.message} for n, e in failed.items()]
    causes = {name: error.message.removeprefix(f"{name}: ") for name, error in failed.items()}
    said = [plain(f"{name} was not {done}: {cause}", "bold red") for name, cause in causes.items()]
    standings = verifier.status(*results)
    context.show(
        data | {"failures": failures, **standings_json(standings)},
        *said[:MOST_ROWS],
        *text,
        "",
        *Tally(standings).text(),
    )
    return min(statuses - {0}, default=0)


@command("device", "renew")
def renew(context: Context, name: Name, wiring: Wiring, port: OtherPort = None) -> int:
    """Give a device more checkpoint marks. It keeps its firmware and its save."""
    verifier = context.verifier()
    standing = verifier.renew(name, port=wiring.applied_to(verifier.port(name), port))
    left = verifier.home.devices.get(name).marks_left
    renewed = standing.verdict.trusted and not standing.unanswered
    context.show(
        standings_json([standing]) | {"renewed": renewed, "marks_left": left},
        *standings_text([standing]),
        f"It has about {left:,} marks left." if renewed else "Only a trusted device is renewed.",
    )
    return exit_status([standing])


@command("install")
def install(
    context: Context,
    release: Release,
    delivery: Delivery,
    wiring: Wiring,
    names: Names = None,
    group: Group = None,
    port: OtherPort = None,
    jobs: Jobs = 8,
    yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False,
) -> int:
    """Attest devices, update them and attest again. They keep their data."""
    verifier, how = context.verifier(), delivery.arguments
    ports = _ports(verifier, names, group, wiring, port)
    if names and len(names) == 1:
        standing = verifier.install(names[0], release, port=ports[names[0]], **how)
        context.show(standings_json([standing]), *standings_text([standing]))
        return _install_status(verifier, standing)
    results = verifier.install_each(ports, release, at_once=jobs, **how)
    return _show_each(context, verifier, results, "updated", {}, [])
