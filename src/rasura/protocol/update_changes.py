"""What an update does to a device's record, beside what its evidence does."""

from dataclasses import dataclass, replace

from rasura.protocol.changes import Effect, next_turn, rewriting, withdrawn
from rasura.protocol.record import Device, Event, Reference, Verdict
from rasura.protocol.trials import NOTHING_PENDING


@dataclass(frozen=True)
class Assigned:
    """The device is to run this release, whatever became of its last update."""

    release: Reference

    def applied_to(self, device: Device, now: float) -> Effect:
        return Effect(replace(device, assigned=self.release, setback=None))


@dataclass(frozen=True)
class UpdateBegun:
    """An order is about to leave. The firmware that runs meanwhile keeps its verdict.

    Whoever comes second with the same release and order count takes over the first one's id.
    """

    release: Reference
    install_id: bytes
    order_count: int
    restoring: bool

    def applied_to(self, device: Device, now: float) -> Effect:
        version, digest = self.release.version, self.release.slot_sha256
        if self.order_count < device.order_count:
            return Effect(device)  # someone else's order has been carried out meanwhile
        if device.on_trial:
            device = rewriting(device, f"its trial gives way to release {version}", now)
        if self.restoring:
            device = replace(device, erased_by_order=False)
        device = replace(device, assigned=self.release, setback=None)
        if (device.pending_count, device.pending_digest) == (self.order_count, digest):
            return Effect(device)
        device = replace(
            device,
            pending_id=self.install_id,
            pending_digest=digest,
            pending_count=self.order_count,
        )
        said = f"ordered {'a restore to' if self.restoring else 'an update to'} release {version}"
        return Effect(device, Event(now, "update", Verdict.NONE, said))


@dataclass(frozen=True)
class Confirmed:
    """The agent has proved that it holds the confirmation, which outlasts any restart."""

    install_id: bytes
    release: Reference

    def applied_to(self, device: Device, now: float) -> Effect:
        if device.pending_id != self.install_id:
            return Effect(device)
        floor = max(device.security_number, self.release.security)
        device = replace(device, install_id=self.install_id, install_digest=device.pending_digest)
        device = replace(next_turn(device), security_number=floor, setback=None, **NOTHING_PENDING)
        said = f"installed release {self.release.version}"
        return Effect(device, Event(now, "install", Verdict.NONE, said, {"after_proof": False}))


@dataclass(frozen=True)
class NotStarted:
    """An image with an agent was installed for good, and that agent is silent."""

    version: str

    def applied_to(self, device: Device, now: float) -> Effect:
        said = f"release {self.version} is installed, and did not come up"
        verdict, reason = withdrawn(device, said, now)
        device = replace(next_turn(device), verdict=verdict, reason=reason, tried_at=now)
        device = replace(device, unanswered="its agent is silent", unanswered_since=now)
        return Effect(device, Event(now, "install", Verdict.NONE, said))
