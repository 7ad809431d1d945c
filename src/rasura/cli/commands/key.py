from pathlib import Path
from typing import Annotated

import typer

from rasura.cli.app import command
from rasura.cli.context import Context
from rasura.cli.files import read_release_key
from rasura.cli.options import flag
from rasura.cli.views import keys_text, standings_json
from rasura.errors import UsageError

NewFile = Annotated[Path, typer.Argument(metavar="FILE", help="A new file.", readable=False)]


@command("key", "generate")
def generate(context: Context, file: NewFile) -> None:
    """Make a release key, and write its public key to FILE.pub. This needs no home."""
    from rasura.protocol.release_key import SecretKey, encode_public, fingerprint
    from rasura.store.keyfile import require_new, write_secret

    require_new(public := Path(f"{file}.pub"))
    key = SecretKey.generate()
    write_secret(file, [key.encode()])
    write_secret(public, [encode_public(key.public)], 0o644)
    context.show(
        {"file": file, "public_file": public, "fingerprint": (name := fingerprint(key.public))},
        f"Wrote the release key {name} to {file}, and its public key to {public}.\n"
        "Without it, its devices can never be updated: keep a copy.",
    )


@command("key", "use")
def use(
    context: Context,
    file: Annotated[
        Path, typer.Argument(metavar="FILE.pub", help="Its public key.", readable=False)
    ],
) -> None:
    """Give new devices another release key. Enrolled ones keep theirs until `device transfer`."""
    from rasura.protocol.release_key import fingerprint

    context.verifier().home.release_keys.use(key := read_release_key(file))
    context.show(
        {"release_key": (name := fingerprint(key))},
        f"New devices get the release key {name}. Sign for them the releases that they need.",
    )


@command("key", "rotate")
def rotate(context: Context) -> None:
    """Start new working keys. Each device drops the old one when it is next spoken to."""
    keys = context.verifier().rotate_keys()
    context.show({"keys": keys}, *keys_text(keys))


@command("key", "export")
def export(context: Context, file: NewFile) -> None:
    """Write this home's public key, for a factory or its customer."""
    from rasura.store.keyfile import write_secret
    from rasura.verifier.handover import public_key

    key = public_key(context.verifier().home)
    write_secret(file, [key.encode()])
    context.show(
        {"file": file, "fingerprint": key.fingerprint},
        f"Wrote {file}. It holds no secret; its fingerprint is {key.fingerprint}.",
    )


@command("key", "backup")
def backup(
    context: Context,
    file: NewFile,
    no_readings: Annotated[bool, flag("--no-readings", "Leave the readings out.")] = False,
) -> None:
    """Write the seed and all records to one file. It is not encrypted."""
    context.verifier().home.back_up(file, with_readings=not no_readings)
    context.show(
        {"file": file},
        f"Wrote {file}. It holds every secret of this home, unencrypted.\n"
        "Back up again after you enrol or revoke a device, or add or revoke a release.",
    )


@command("key", "recover")
def recover(
    context: Context,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="From `key backup`.", readable=False)
    ] = None,
    in_place: Annotated[
        bool, flag("--in-place", "The home was put back by other means, such as a snapshot.")
    ] = False,
    trust_clock: Annotated[
        bool, flag("--trust-clock", "Go on though the backup is dated in the future.")
    ] = False,
) -> None:
    """Make a home from a backup, safely. The original must never run again.

    The clock must be right. This waits for the next minute to begin.
    """
    from rasura.store.engines import url_from_environment
    from rasura.verifier import Verifier

    if in_place == (file is not None):
        raise UsageError("usage", "name the backup to recover, or give --in-place")
    if file:
        Verifier.recover(
            file,
            context.home,
            trust_clock=trust_clock,
            progress=context.progress,
            database_url=url_from_environment(),
        ).close()
    verifier = context.verifier()
    if in_place:
        verifier.home.recover_in_place()
    fleet = verifier.home.fleet
    count = sum(fleet.summary().verdicts.values())
    context.show(
        {"home": context.home, **standings_json(fleet.standings())},
        f"Recovered {context.home}; devices: {count}. Repeat any `release add`, "
        "`release revoke` and\n`device revoke` made since the backup, then run `attest --all`.",
    )
