import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rasura.board import load_board
from rasura.cli.app import command
from rasura.cli.context import Context
from rasura.cli.files import read_file
from rasura.cli.options import BOARD_HELP, BoardName, ImageChoices, Signing, flag, option
from rasura.cli.output import table
from rasura.dates import timestamp
from rasura.errors import UsageError
from rasura.span import Span

if TYPE_CHECKING:
    from rasura.verifier import Release

_MAX_PACKAGE_BYTES = 64 << 20

File = Annotated[Path, typer.Argument(metavar="FILE", readable=False, help="The firmware.")]
Version = Annotated[str, typer.Argument(metavar="VERSION", help="Such as 1.4.2.")]
AnyBoard = Annotated[str | None, option("BOARD", BOARD_HELP, "--board")]


@command("image", "inspect")
def inspect_image(
    context: Context,
    file: File,
    choices: ImageChoices,
    board: AnyBoard = None,
    slot: Annotated[str | None, option("ADDR:LEN", "The slot, in place of a board.")] = None,
) -> None:
    """Show what a firmware file puts in a slot. A device will report the same digest."""
    from rasura.image import read_application, read_image

    family, exclude = choices.family, choices.spans
    if board and not slot:
        image = read_application(file, load_board(board), uf2_family=family, exclude=exclude)
    elif slot and not board:
        image = read_image(file, Span.parse(slot), uf2_family=family, exclude=exclude)
    else:
        raise UsageError("usage", "give either --board or --slot")

    segments = [
        {"address": s.address, "length": len(s.data), "sha256": hashlib.sha256(s.data).hexdigest()}
        for s in image.segments
    ]
    spans = [(segment.span, "data") for segment in image.segments]
    spans += [(gap, "gap, left erased") for gap in image.gaps]
    spans += [(span, "excluded") for span in image.excluded]
    spans.sort(key=lambda entry: entry[0].address)
    context.show(
        {
            "format": image.format,
            "slot": {"address": image.slot.address, "length": image.slot.length},
            "slot_sha256": image.slot_sha256,
            "segments": segments,
            "gaps": image.gaps,
            "excluded": image.excluded,
        },
        f"{file}: {image.format}, for the slot {image.slot}",
        "\n".join(f"  {span} {span.length:9}  {what}" for span, what in spans),
        f"Slot SHA-256: {image.slot_sha256.hex()}",
    )


def _describe(release: "Release") -> dict[str, object]:
    return {
        "version": release.version,
        "board": release.board,
        "slot_sha256": release.slot_sha256,
        "format": release.format,
        "added_at": timestamp(release.added_at),
        "revoked": release.revoked,
        "security": release.security,
    }


@dataclass(frozen=True)
class Terms:
    rank: Annotated[str | None, option("VERSION", "Order it as this version.")] = None
    security: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=0,
            max=2**32 - 1,
            help="A device that has confirmed it never again takes a release with a lower one.",
        ),
    ] = None
    no_vectors: Annotated[bool, flag("--no-vectors", "Approve it though it cannot start.")] = False


@command("release", "sign")
def sign_release(
    context: Context,
    version: Version,
    file: File,
    board: BoardName,
    out: Annotated[Path, option("PACKAGE", "A new file.")],
    signing: Signing,
    choices: ImageChoices,
    terms: Terms,
) -> None:
    """Make a firmware file into a signed package, for `release add`. This needs no home."""
    from rasura.protocol.package import VERSION_BYTES, Package
    from rasura.store.keyfile import require_new, write_secret
    from rasura.verifier.releasing import read_release

    if not (sign := signing.sign):
        raise UsageError("usage", "give --key or --sign-command")
    image = read_release(
        version,
        file,
        target := load_board(board),
        uf2_family=choices.family,
        exclude=choices.spans,
        rank=terms.rank,
        vectors=not terms.no_vectors,
    )
    if len(version.encode()) > VERSION_BYTES:
        raise UsageError("bad-name", f"a package's version has at most {VERSION_BYTES} bytes")
    require_new(out)
    security = terms.security or 0
    package = Package.make(version, target, image, sign, rank=terms.rank, security=security)
    write_secret(out, [package.encode()], 0o666)
    _note_if_unnumbered(context, version, terms.rank)
    facts = {"version": version, "board": target.name, "slot_sha256": image.slot_sha256}
    context.show(
        {"file": out, **facts, "security": security},
        f"Wrote {out}: release {version} for {target.name}, security number {security}.",
    )


@command("release", "add")
def add_release(
    context: Context,
    version: Annotated[
        str,
        typer.Argument(metavar="VERSION|PACKAGE", help="Such as 1.4.2; or from `release sign`."),
    ],
    signing: Signing,
    choices: ImageChoices,
    terms: Terms,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", readable=False, help="The firmware.")
    ] = None,
    board: AnyBoard = None,
) -> None:
    """Sign and keep a firmware file, or take in a package."""
    from rasura.protocol.package import Package
    from rasura.verifier.releasing import add_package

    if file and board:
        release = (verifier := context.verifier()).add_release(
            version,
            file,
            board,
            uf2_family=choices.family,
            exclude=choices.spans,
            rank=terms.rank,
            vectors=not terms.no_vectors,
            security=terms.security,
            sign=signing.sign,
        )
    elif file:
        raise UsageError("usage", "give the --board that this firmware is for")
    elif not os.path.lexists(version):
        raise UsageError("usage", f"give VERSION FILE, or a package; there is no file {version}")
    elif (signing, choices, terms) != (Signing(), ImageChoices(), Terms()):
        raise UsageError("usage", "a package is signed as it is, and takes no option but --board")
    else:
        package = Package.decode(read_file(Path(version), _MAX_PACKAGE_BYTES), version)
        verifier = context.verifier()
        release = add_package(verifier.home, package, load_board(board) if board else None)
    _note_if_unnumbered(context, release.version, release.ranks_as)
    if higher := verifier.home.releases.barring(release):
        context.note(
            f"Note: devices that have run {higher.version} will refuse it, since its security "
            f"number is {release.security} and not {higher.security}."
        )
    context.show(
        _describe(release),
        f"Added release {release.version} for {release.board}; "
        f"slot SHA-256 {release.slot_sha256.hex()}"
        + f"; security number {release.security}"
        * bool(release.security),
    )


def _note_if_unnumbered(context: Context, version: str, rank: str | None) -> None:
    from rasura.protocol.versions import version_rank

    if not any(version_rank(rank or version)):
        context.note(f"Note: {version} has no number in it, so it counts as the oldest version.")


@command("release", "list")
def list_releases(context: Context) -> None:
    """List the releases."""
    releases = context.verifier().releases()
    columns = "version", "board", "security", "added", "slot SHA-256", ""
    rows = [
        (
            r.version,
            r.board,
            str(r.security),
            timestamp(r.added_at),
            r.slot_sha256.hex()[:16],
            "revoked" * r.revoked,
        )
        for r in releases
    ]
    context.show(
        {"releases": [_describe(release) for release in releases]},
        table(columns, rows) if rows else "No releases.",
    )


@command("release", "revoke")
def revoke_release(context: Context, version: Version, board: AnyBoard = None) -> None:
    """Distrust every device that runs a version. It is never installed again."""
    revoked = context.verifier().revoke_release(version, board)
    context.show(
        {"releases": [_describe(release) for release in revoked]},
        f"Revoked release {version} for {', '.join(release.board for release in revoked)}.",
    )
