"""What is to be installed, and how."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from rasura.errors import UsageError
from rasura.protocol.install import Payload
from rasura.protocol.package import Package
from rasura.protocol.record import Device, Reference
from rasura.protocol.staging import MAX_PIECE_BYTES, MIN_PIECE_BYTES, Trial
from rasura.protocol.versions import version_rank

#: In every image whose agent listens on a line: see `firmware/agent/agent.c`.
_AGENT_MARKER = b"rasura agent 1"


@dataclass(frozen=True)
class Shipment:
    """A release that has passed every check the host can make without the device."""

    release: Reference
    payload: Payload
    allow_downgrade: bool
    #: For a device that stages updates, as it was verified under that device's release key.
    package: Package | None = None
    #: For a restore by order. Given the order count, it returns that package under a consent.
    consent: Callable[[int], Package] | None = None

    @cached_property
    def has_agent(self) -> bool:
        return any(_AGENT_MARKER in data for _, data in self.payload.parts)


@dataclass(frozen=True)
class Course:
    """How an update goes. What is None suits itself to the way that the device is reached."""

    trial: Trial | None = None
    #: How much of the package goes into one frame or message.
    piece_bytes: int | None = None
    #: How many seconds to go on asking a device that is silent at first, as one that sleeps is.
    wait: float = 0

    def __post_init__(self) -> None:
        size = self.piece_bytes
        if size is not None and not MIN_PIECE_BYTES <= size <= MAX_PIECE_BYTES:
            raise UsageError(
                "bad-piece", f"a piece is {MIN_PIECE_BYTES} to {MAX_PIECE_BYTES} bytes, not {size}"
            )
        if not self.wait >= 0:
            raise UsageError("bad-wait", f"a wait is 0 seconds or more, not {self.wait}")


def refuse_downgrade(release: Reference, floor: bytes) -> None:
    if version_rank(release.rank) < floor:
        raise UsageError(
            "downgrade",
            f"the device has run a version newer than {release.version}; "
            "give --allow-downgrade to go back",
        )


def refuse_lower_security(device: Device, release: Reference) -> None:
    if release.security < device.security_number:
        raise UsageError(
            "security-number",
            "the device has run a release with a higher security number than that of "
            f"{release.version}, which is {release.security}; no option takes it back",
        )


def require_staging(device: Device) -> None:
    if not device.stages_updates:
        board = device.board
        lack = "it takes only signed orders" if board.stages_updates else None
        raise UsageError(
            "no-staging",
            f"{lack or f'{board.name} has no staging behind isolation'}, so it is written only "
            "in its ROM: that needs a wire and a reset, and rules out --no-reset",
        )


def check_staged(device: Device, release: Reference, allow_downgrade: bool) -> None:
    """Refuse what the record shows that the ROM would, before anything is sent to an agent."""
    require_staging(device)
    refuse_lower_security(device, release)
    if device.running and not device.on_trial and not allow_downgrade:
        refuse_downgrade(release, version_rank(device.running.rank))
