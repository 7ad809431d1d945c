import contextlib
import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rasura.cli.app import command
from rasura.cli.context import Context
from rasura.cli.files import read_file, read_public_key
from rasura.cli.options import Signing, flag, option
from rasura.errors import InputError, StateError, UsageError

if TYPE_CHECKING:
    from rasura.protocol.handover import Record

_MAX_FILE_BYTES = 256 << 20


@command("factory", "export")
def export(
    context: Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A new file.", readable=False)],
    signing: Signing,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Default: all not yet exported.")
    ] = None,
    operator_key: Annotated[
        Path | None, option("FILE", "A newer `key export` of the operator's, to encrypt to.")
    ] = None,
) -> None:
    """Write signed records of devices made with `enroll --operator-key`."""
    from rasura.verifier.handover import export_records

    newer = read_public_key(operator_key) if operator_key else None
    home = context.verifier().home
    records = export_records(home, file, names or (), newer=newer, sign=signing.sign)
    context.show(
        {"file": file, "exported": len(records), **_summary(records)},
        f"Wrote {file}; records: {len(records)}"
        + (f", for the operator {newer.fingerprint}." if newer else "."),
        _secrecy(records),
    )


@command("fleet", "import")
def import_devices(
    context: Context,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="CSV, or from `factory export`.", readable=False)
    ],
    manufacturer_key: Annotated[
        Path | None, option("FILE", "From the factory's `key export`.")
    ] = None,
    port: Annotated[
        str | None, option("PORT", "Of each device; {name} is its name.", "--port")
    ] = None,
    prefix: Annotated[str, option("TEXT", "Put this before each name.")] = "",
    encoding: Annotated[str | None, option("NAME", "Of a CSV file, such as cp1250.")] = None,
    dry_run: Annotated[bool, flag("--dry-run", "Check the file, and change nothing.")] = False,
) -> None:
    """Add or update the devices in a file: all of them, or none.

    CSV has the columns name, board and port, and may have release and group.
    """
    from rasura.verifier.handover import import_records

    data = read_file(file, _MAX_FILE_BYTES)
    if not _is_factory_records(data):
        if manufacturer_key:  # whoever expects a signature must not get by without one
            raise InputError("bad-file", f"{file} is not a file from `rasura factory export`")
        if port or prefix:
            raise UsageError("usage", "--port and --prefix are for a factory's records, not CSV")
        _import_csv(context, file, dry_run, encoding)
        return
    if manufacturer_key is None:
        raise UsageError("usage", f"{file} holds a factory's records; give --manufacturer-key")
    key, home = read_public_key(manufacturer_key), context.verifier().home
    records = import_records(home, data, key, port=port, prefix=prefix, dry_run=dry_run)
    if signed := sum(record.release_key is None for record in records):
        context.note(
            f"Note: {signed} of them take signed orders, so any machine that holds verifier.key "
            "can give them firmware."
        )
    context.show(
        {"imported": len(records), "dry_run": dry_run, **_summary(records)},
        f"{'Would import' if dry_run else 'Imported'} {len(records)} from the manufacturer "
        f"{key.fingerprint}.",
        _secrecy(records),
    )


@command("fleet", "export")
def export_devices(
    context: Context,
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="A new file. Default: stdout.", readable=False),
    ] = None,
) -> None:
    """Write every device as CSV, to edit and import again."""
    from rasura.verifier.roster import export_roster

    if file is None and context.as_json:
        raise UsageError("usage", "with --json, name a file for the CSV")
    text = io.StringIO(newline="")
    count = export_roster(context.verifier().home, text)
    data = text.getvalue().encode("utf-8-sig")  # without the mark, Excel assumes a code page
    if file is None:
        with contextlib.suppress(BrokenPipeError):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
        return
    try:
        new = file.open("xb")
    except FileExistsError:
        raise StateError("file-exists", f"{file} exists, and is not overwritten") from None
    try:
        with new:
            new.write(data)
    except BaseException:  # half a file would block the next try, or pass for the whole fleet
        file.unlink()
        raise
    context.show({"file": file, "exported": count}, f"Wrote {file}; devices: {count}.")


@command("fleet", "forget")
def forget(
    context: Context,
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="The devices.")],
) -> None:
    """Drop imported devices that still await enrolment."""
    context.verifier().inventory.forget(names)
    context.show({"names": names}, f"Forgot {', '.join(names)}.")


def _import_csv(context: Context, file: Path, dry_run: bool, encoding: str | None) -> None:
    from rasura.verifier.roster import import_roster

    done = import_roster(context.verifier().home, file, dry_run=dry_run, encoding=encoding)
    added, updated = len(done.added), len(done.updated)
    context.show(
        {"imported": added + updated + done.unchanged, "dry_run": dry_run, **vars(done)},
        *(f"Note: {note}." for note in done.notes),
        f"{'Would import' if dry_run else 'Imported'} {added} to be enrolled, "
        f"{updated} updated and {done.unchanged} unchanged.",
    )


def _is_factory_records(data: bytes) -> bool:
    """Kinds of file are told apart by content. Only records are a JSON object, in any encoding."""
    return data.lstrip(b"\xef\xbb\xbf\xfe\xff\0 \t\r\n").startswith(b"{")


def _summary(records: Sequence["Record"]) -> dict[str, object]:
    return {
        "names": [record.name for record in records],
        "holds_secrets": any(record.holds_secret for record in records),
        "encrypted": not _in_the_clear(records),
    }


def _in_the_clear(records: Sequence["Record"]) -> int:
    return sum(record.holds_secret and not record.envelope for record in records)


def _secrecy(records: Sequence["Record"]) -> str:
    if count := _in_the_clear(records):
        return f"This old file HOLDS SECRETS in the clear, the keys of {count} of them. Guard it."
    if any(record.holds_secret for record in records):
        return "Their keys are encrypted to the operator, and the factory has forgotten them."
    return "The file holds no secret."
