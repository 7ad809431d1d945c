from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from rasura.cli.app import command
from rasura.cli.context import Context
from rasura.cli.files import read_public_key, read_release_key
from rasura.cli.options import BOARD_HELP, Name, OtherPort, Wiring, flag, option
from rasura.cli.views import standings_json
from rasura.errors import UsageError
from rasura.protocol.identity import Checks, Options, Suite


@command("init")
def init(
    context: Context,
    release_key: Annotated[
        Path | None, option("FILE", "From `key generate`: FILE.pub. Default: make one in the home.")
    ] = None,
) -> None:
    """Create a home, with the keys that devices will be locked to."""
    from rasura.protocol.release_key import fingerprint
    from rasura.protocol.signing import root_key
    from rasura.store.engines import url_from_environment
    from rasura.store.keyfile import SEED_FILE
    from rasura.verifier import Verifier

    given, url = read_release_key(release_key) if release_key else None, url_from_environment()
    context.progress("making keys", 0, 1)
    with Verifier.init(context.home, release_key=given, database_url=url) as verifier:
        public = verifier.home.release_keys.current()
        root = root_key(verifier.home.keys.seed).public_key if context.as_json else None
    context.show(
        {"home": context.home, "root_key": root, "release_key": fingerprint(public)},
        f"Created {context.home}. Its devices will obey only its {SEED_FILE}, and install only\n"
        f"what {'your release key' if given else 'its release.key'} has signed. "
        "Keep both safe: see `rasura key backup`.",
    )


@command("enroll")
def enroll(
    context: Context,
    name: Name,
    wiring: Wiring,
    port: OtherPort = None,
    board: Annotated[str | None, option("BOARD", BOARD_HELP, "--board")] = None,
    suite: Annotated[Suite, typer.Option(help="The signature suite.")] = Suite.LMS,
    winternitz: Annotated[
        int | None,
        typer.Option(
            metavar="W", min=1, help="lms: 2, 4 (default), 8. xmss: 4, 16 (default), 256."
        ),
    ] = None,
    height: Annotated[
        int | None,
        typer.Option(
            metavar="H", min=1, help="Of the verifier's XMSS key: 10 (default), 16 or 20."
        ),
    ] = None,
    checks: Annotated[Checks, typer.Option(help="The proofs it gives.")] = Checks.BOTH,
    fast_boot: Annotated[bool, flag("--fast-boot", "Start the slot without hashing it.")] = False,
    development: Annotated[
        bool, flag("--development", "Trust it although its chip is not locked.")
    ] = False,
    over_network: Annotated[
        bool, flag("--over-network", "Send its keys in the clear to a port on another machine.")
    ] = False,
    operator_key: Annotated[
        Path | None, option("FILE", "At a factory: lock it to this key from `key export`.")
    ] = None,
) -> None:
    """Give a device its identity and lock it to this home. Do it where you trust the wire.

    --port and --board are needed unless `fleet import` has listed the device.
    """
    from rasura.verifier import Port

    options = Options(checks, suite, winternitz or 0, fast_boot, height or 0, development)
    operator = read_public_key(operator_key) if operator_key else None
    verifier = context.verifier()
    if listed := verifier.inventory.awaiting([name]):
        where, kind = Port(port or listed[0].port), board or listed[0].board
    elif port is not None and board is not None:
        where, kind = Port(port), board
    elif device := verifier.home.devices.find(name):  # the same command, once more
        where, kind = Port(port) if port else verifier.port(name), board or device.board
    else:
        raise UsageError("usage", f"give --port and --board, or list {name} with `fleet import`")
    where = wiring.applied_to(where)
    standing = verifier.enroll(name, where, kind, options, operator, over_network=over_network)
    owner = f", for the operator {operator.fingerprint}" if operator else ""
    device_id = verifier.home.devices.get(name).credentials.device_id
    context.show(
        {"name": name, "device_id": device_id, **standings_json([standing])},
        f"Enrolled {name} ({standing.board}) as {device_id.hex()}{owner}.",
    )


@command("device", "move")
def move(context: Context, name: Name, wiring: Wiring, port: OtherPort = None) -> None:
    """Remember another port or wiring for a device."""
    verifier = context.verifier()
    moved = wiring.applied_to(verifier.port(name), port)
    verifier.move(name, moved)
    context.show({"name": name, "port": asdict(moved)}, f"{name} is now at {moved.url}.")
