"""Shows a listening ROM what the release key has signed. It remembers that for the visit."""

from rasura.board import Board
from rasura.errors import UsageError
from rasura.protocol.conversation import (
    Call,
    Conversation,
    FindPackage,
    Finish,
    Stream,
    send,
    work_seconds,
)
from rasura.protocol.identity import KeyType
from rasura.protocol.messages import Kind, RefusedError, Status
from rasura.protocol.package import Package
from rasura.protocol.record import Device, Reference


def approve(board: Board, statement: bytes, signature: bytes) -> Conversation[None]:
    """The ROM verifies the signature as it arrives."""
    work = work_seconds(board, KeyType.LMS) / 4
    yield from send(Call(b"", Kind.APPROVE.tag + statement, work))
    yield Stream("checking the signature", [(0, signature)], work / len(signature))
    yield Finish(b"", work)


def approved_package(device: Device, release: Reference) -> Conversation[Package | None]:
    """Return a package that the ROM will install, or None for a device with signed orders."""
    if not device.credentials.takes_macs:
        return None
    package: Package = yield FindPackage(device, release.version)
    try:
        yield from approve(device.board, package.manifest, package.signature)
    except RefusedError as refusal:
        if refusal.status != Status.DOWNGRADE:
            raise
        raise UsageError(
            "security-number",
            f"{device.name} has run a release with a higher security number than that of "
            f"{release.version}, which is {package.security}; no option takes it back",
        ) from None
    return package
