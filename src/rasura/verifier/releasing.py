"""How firmware becomes a release: signed here, or elsewhere and brought as a package."""

from collections.abc import Sequence
from pathlib import Path

from rasura.authority.release import Sign, signer_for
from rasura.board import Board
from rasura.errors import InputError, StateError, UsageError, VerificationError
from rasura.image import Image, Segment, check_bootable, read_application
from rasura.protocol.package import Package
from rasura.protocol.release_key import fingerprint
from rasura.protocol.versions import check_one_version, version_named, version_rank
from rasura.span import Span
from rasura.store.home import Home
from rasura.store.names import check_name
from rasura.store.releases import Release


def read_release(
    version: str,
    file: Path,
    board: Board,
    *,
    uf2_family: int | None = None,
    exclude: Sequence[Span] = (),
    rank: str | None = None,
    vectors: bool = True,
) -> Image:
    """Return a file's image, if it may become this release."""
    check_name(version, "version")
    check_one_version(rank or version)
    image = read_application(file, board, uf2_family=uf2_family, exclude=exclude)
    if vectors:
        check_bootable(image, board, file)
    return image


def add_image(
    home: Home,
    version: str,
    board: Board,
    image: Image,
    *,
    rank: str | None = None,
    security: int | None = None,
    sign: Sign | None = None,
) -> Release:
    """Sign an image, by default with the home's own key, and keep it."""
    key = home.release_keys.current()
    if security is None:
        security = _inherited_security(home, board, version, rank)
    known = home.releases.admit(version, board, image, rank, security)
    if known and not sign and home.releases.is_signed(known, board, key):
        return known
    sign = sign or signer_for(home, key)
    package = Package.make(version, board, image, sign, rank=rank, security=security)
    key = _signer_of(home, package)
    return home.releases.add(version, board, image, home.clock(), rank, package, key)


def add_package(home: Home, package: Package, board: Board | None = None) -> Release:
    """Keep a package that one of the home's release keys has signed."""
    key = _signer_of(home, package)
    board = _board_of(package, [board] if board else home.releases.boards())
    image = Image("package", board.slot, (Segment(board.slot.address, package.image),))
    rank = None if version_rank(package.version) == package.rank else version_named(package.rank)
    return home.releases.add(package.version, board, image, home.clock(), rank, package, key)


def _inherited_security(home: Home, board: Board, version: str, rank: str | None) -> int:
    """Return a known release's number, or else the highest of the versions before it.

    With a lower one, devices would refuse it. With a later version's, they would take old
    firmware that the number was raised to keep out. Only signed manifests count, since workers
    can write to the database, and a number that a device has confirmed never falls.
    """
    signed = home.releases.manifests(board, home.release_keys.pinned())
    listed, own = home.releases.all(board), version_rank(rank or version)
    proved = [each.security for each in signed if each.is_of(version)]
    proved = proved or [each.security for each in signed if each.rank <= own]
    claims = [each for each in listed if each.version == version]
    claims = claims or [each for each in listed if version_rank(each.rank) <= own]
    security = max(proved, default=0)
    if higher := next((each for each in claims if each.security > security), None):
        raise StateError(
            "unsigned-security-number",
            f"release {higher.version} is listed with a security number that no key in "
            f"{home.path} has signed, as after a change of keys; give --security",
        )
    return security


def _signer_of(home: Home, package: Package) -> bytes:
    current = home.release_keys.current()
    for key in reversed(home.release_keys.known()):
        if package.is_signed_by(key):
            return key
    raise VerificationError(
        "bad-signature",
        f"the package was altered, or not signed by this home's release key {fingerprint(current)}",
    )


def _board_of(package: Package, boards: Sequence[Board]) -> Board:
    fitting = {each.name: each for each in boards if each.fingerprint == package.board_fingerprint}
    if len(fitting) > 1:
        raise UsageError("usage", f"the package fits {' and '.join(fitting)}; give --board")
    if not fitting:
        tried = boards[0].name if len(boards) == 1 else "any board that this home knows"
        raise InputError(
            "other-board",
            f"the package is not for the memory map of {tried}; give the --board that it was "
            "signed for",
        )
    return fitting.popitem()[1]
