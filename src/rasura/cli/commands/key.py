import getpass
import json
import os
import re
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rasura.cli.app import command
from rasura.cli.context import Context
from rasura.cli.files import read_file, read_release_key
from rasura.cli.options import flag, option
from rasura.cli.views import keys_text, standings_json
from rasura.dates import timestamp
from rasura.errors import InputError, UsageError
from rasura.text import decode

if TYPE_CHECKING:
    from rasura.store.backup import Passphrase

NewFile = Annotated[Path, typer.Argument(metavar="FILE", help="A new file.", readable=False)]
PassphraseFile = Annotated[
    Path | None, option("FILE", "Holds it. Default: $RASURA_BACKUP_PASSPHRASE, or ask.")
]
#: The keys that a home can do without, and so may have been rid of on purpose.
_DISPENSABLE = {
    "release.key": "If you had moved it away or replaced it, do so again.",
    "token.key": "If you had deleted it since it leaked, do so again.",
}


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
    context.show({"keys": keys}, *keys_text(keys) or ["No device of this home needs such a key."])


@command("key", "export")
def export(
    context: Context,
    file: NewFile,
    jwks: Annotated[bool, flag("--jwks", "The key that signs tokens instead, as a JWKS.")] = False,
) -> None:
    """Write this home's public key, for a factory or its customer."""
    from rasura.store.keyfile import write_secret
    from rasura.verifier.handover import public_key
    from rasura.verifier.tokens import Issuer

    home = context.verifier().home
    if jwks:
        keys = Issuer(home).key_set()
        content, name = json.dumps(keys, indent=2).encode() + b"\n", keys["keys"][0]["kid"]
    else:
        key = public_key(home)
        content, name = key.encode(), key.fingerprint
    write_secret(file, [content], 0o644)
    context.show(
        {"file": file, "fingerprint": name},
        f"Wrote {file}. It holds no secret; its fingerprint is {name}.",
    )


@command("key", "backup")
def backup(
    context: Context,
    file: NewFile,
    passphrase_file: PassphraseFile = None,
    unencrypted: Annotated[bool, flag("--unencrypted", "Write every secret in the clear.")] = False,
    no_readings: Annotated[bool, flag("--no-readings", "Leave the readings out.")] = False,
) -> None:
    """Write the keys and all records to one file, under a passphrase."""
    from rasura.store.release_keys import SECRET_FILE

    if unencrypted and passphrase_file:
        raise UsageError("usage", "give either --passphrase-file or --unencrypted")
    passphrase = None if unencrypted else _passphrase(context, passphrase_file, new=True)
    home = context.verifier().home
    home.back_up(file, passphrase, unencrypted=unencrypted, with_readings=not no_readings)
    has_key = (home.path / SECRET_FILE).exists()
    context.show(
        {"file": file, "encrypted": not unencrypted, "holds_release_key": has_key},
        f"Wrote {file}, {'UNENCRYPTED' if unencrypted else 'under your passphrase'}. It holds "
        f"every secret of this home{'' if has_key else ', which has no private release key'}.\n"
        "`rasura status` says when another is due.",
    )


@command("key", "recover")
def recover(
    context: Context,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="From `key backup`.", readable=False)
    ] = None,
    passphrase_file: PassphraseFile = None,
    in_place: Annotated[
        bool, flag("--in-place", "The home's disk was put back, or its database is lost.")
    ] = False,
    trust_clock: Annotated[
        bool, flag("--trust-clock", "Go on though the backup is dated in the future.")
    ] = False,
) -> None:
    """Make a home from a backup, safely. The clock must be right."""
    from rasura.store.backup import RECORDED_COMMANDS, SAVED_COMMANDS
    from rasura.store.engines import url_from_environment
    from rasura.store.home import replace_lost_database
    from rasura.store.unsaved import unsaved
    from rasura.verifier import Verifier

    if in_place == (file is not None):
        raise UsageError("usage", "name the backup to recover, or give --in-place")
    lacking = [name for name in _DISPENSABLE if not (context.home / name).exists()]
    if file:
        Verifier.recover(
            file,
            context.home,
            passphrase=_passphrase(context, passphrase_file),
            trust_clock=trust_clock,
            progress=context.progress,
            database_url=url_from_environment(),
        ).close()
    else:
        replace_lost_database(context.home, time.time(), url_from_environment())
    home = context.verifier().home
    date = timestamp(home.recover_in_place() if in_place else unsaved(home.database).since)
    count = sum(home.fleet.summary().verdicts.values())
    lines = [
        f"Recovered {context.home}{f' as it was at {date}' if date else ''}; devices: {count}.",
        "Repeat any `key use`, `release add`, `release revoke` and `device revoke` made since,",
        "`device adopt` what was enrolled since, and then run `attest --all`.",
    ]
    restored = [name for name in lacking if (context.home / name).exists()]
    lines += [f"{name} is back from the backup. {_DISPENSABLE[name]}" for name in restored]
    if file and (found := context.home / RECORDED_COMMANDS).exists():
        lines.append(
            f"Its records held the shell commands in {found}, which any machine of the fleet "
            "could have written. Give those that are yours to `device move`."
        )
    if file and (saved := context.home / SAVED_COMMANDS).exists():
        lines.append(f"If the reset commands in {saved} suit this machine, drop its `.saved`.")
    shown = {"home": context.home, "goes_back_to": date, "restored_keys": restored}
    context.show(shown | standings_json(home.fleet.standings()), "\n".join(lines))


def _passphrase(context: Context, file: Path | None, *, new: bool = False) -> "Passphrase":
    from rasura.store.backup import PASSPHRASE_VARIABLE

    def ask() -> str:
        try:
            typed = getpass.getpass("The backup's passphrase: ")
            if new and typed and getpass.getpass("Once more: ") != typed:
                raise UsageError("no-passphrase", "the two passphrases differ")
        except EOFError:
            return ""
        return typed

    if file is None:
        return ask if context.has_operator and not os.getenv(PASSPHRASE_VARIABLE) else None
    text = decode(data, file).content if (data := read_file(file)) else ""
    lines = [line for line in re.split(r"[\r\n]", text) if line.strip()]
    if len(lines) != 1:
        raise InputError("bad-passphrase", f"{file} must hold the passphrase as its only line")
    if not (lines[0].isprintable() and lines[0] == lines[0].strip()):
        unseen = f"{file} has a blank at an end, or a character that cannot be seen"
        if new:  # whoever types it years from now would leave that out
            raise InputError("bad-passphrase", unseen)
        context.note(f"Note: {unseen}; that counts as part of the passphrase.")
    return lines[0]
