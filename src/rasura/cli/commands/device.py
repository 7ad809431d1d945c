from pathlib import Path
from typing import Annotated

import typer

from rasura.board import Role
from rasura.cli.app import command
from rasura.cli.context import Context
from rasura.cli.files import read_release_key
from rasura.cli.options import (
    PORT_HELP,
    BoardName,
    Name,
    OtherPort,
    Signing,
    Wiring,
    Yes,
    flag,
    option,
)
from rasura.cli.views import exit_status, standings_json, standings_text
from rasura.errors import UsageError


@command("device", "revoke")
def revoke(
    context: Context,
    name: Name,
    reason: Annotated[str | None, option("TEXT", "Kept in its history.")] = None,
    yes: Yes = False,
) -> None:
    """Distrust a device until it is reinstated."""
    verifier = context.verifier()
    device = verifier.home.devices.get(name)
    if context.has_operator and not yes:
        context.confirm(f"Revoke {device.name}?")
    standing = verifier.revoke(name, reason)
    context.show(standings_json([standing]), f"{device.name} is {standing.reason}.")


@command("device", "reinstate")
def reinstate(context: Context, name: Name) -> None:
    """Undo `device revoke`. The device is trusted once it has been attested again."""
    standing = context.verifier().reinstate(name)
    context.show(standings_json([standing]), f"{standing.name} is reinstated; attest it.")


@command("device", "remove")
def remove(context: Context, name: Name, yes: Yes = False) -> None:
    """Forget a revoked device for good, and free its name."""
    verifier = context.verifier()
    device = verifier.home.devices.get(name)
    if device.stage == "revoked" and not yes:
        context.confirm(f"{device.name} can never be adopted, or given up, afterwards. Remove it?")
    verifier.remove(name)
    context.show({"name": device.name}, f"Removed {device.name}. Its readings stay.")


@command("device", "rename")
def rename(
    context: Context,
    name: Name,
    new_name: Annotated[str, typer.Argument(metavar="NEW_NAME", help="One that is free.")],
) -> None:
    """Give a device another name. Its history and readings go with it."""
    standing = context.verifier().rename(name, new_name)
    context.show({"name": new_name, **standings_json([standing])}, f"{name} is now {new_name}.")


@command("device", "adopt")
def adopt(
    context: Context,
    name: Name,
    port: Annotated[str, option("PORT", PORT_HELP, "--port")],
    board: BoardName,
    wiring: Wiring,
) -> int:
    """Take back a device that the database has lost. This resets it."""
    from rasura.verifier import Port

    verifier = context.verifier()
    standing = verifier.adopt(name, wiring.applied_to(Port(port)), board)
    device = verifier.home.devices.get(name)
    device_id = device.credentials.device_id
    context.show(
        {"name": device.name, "device_id": device_id, **standings_json([standing])},
        f"Adopted {device.name} ({standing.board}) as {device_id.hex()}.",
        *standings_text([standing]),
        *["It cannot say which install it holds, so it has no link until the next one."]
        * (not device.board.keeps_secret),
    )
    return exit_status([standing]) if device.board.keeps_secret else 0


@command("device", "transfer")
def transfer(
    context: Context,
    name: Name,
    signing: Signing,
    wiring: Wiring,
    release_key: Annotated[
        Path | None, option("FILE", "The new public key. Default: the one that new devices get.")
    ] = None,
    new_owner: Annotated[
        bool, flag("--new-owner", "Erase it and its identity, so that anyone can enrol it.")
    ] = False,
    port: OtherPort = None,
    yes: Yes = False,
) -> None:
    """Hand a device to another release key, or to a new owner. Its present release key signs."""
    from rasura.protocol.release_key import fingerprint

    if new_owner and release_key:
        raise UsageError("usage", "give either --release-key or --new-owner")
    verifier, sign = context.verifier(), signing.sign
    where, key = wiring.applied_to(verifier.port(name), port), None
    device_id = (device := verifier.home.devices.get(name)).credentials.device_id
    which = f"{name} ({device_id.hex()})"
    if new_owner:
        kept = device.board.having(Role.KEPT)
        stays = "".join(
            f" Its region `{each.name}` stays, unless you `erase` first." for each in kept
        )
        question = f"Erase {which}, with its data, and let anyone enrol it?{stays}"
        done = f"{name} is blank, and revoked here. `device remove` frees its name."
        done += "".join(f" Its region `{each.name}` was not erased." for each in kept)
    else:
        key = read_release_key(release_key) if release_key else verifier.home.release_keys.current()
        question = f"Let {which} obey only the release key {fingerprint(key)}?"
        done = f"{name} installs only what the release key {fingerprint(key)} signs."
    if not (yes or where.transport.emulated):
        context.confirm(question)
    standing = verifier.transfer(
        name, key, new_owner=new_owner, sign=sign, port=where, device_id=device_id
    )
    shown = {"name": standing.name, "release_key": key and fingerprint(key)}
    context.show(shown | standings_json([standing]), done)
