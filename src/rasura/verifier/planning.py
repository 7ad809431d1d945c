"""Chooses the devices of a new roll-out, and the wave of each."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator

from rasura.board import Board
from rasura.errors import UsageError
from rasura.protocol.messages import ID_BYTES
from rasura.protocol.record import Device, Stage
from rasura.protocol.standing import judge
from rasura.protocol.updating import why_not
from rasura.protocol.waves import Policy, Rollout
from rasura.store.home import Home
from rasura.store.releases import Release
from rasura.store.rollouts import Entry, Rollouts
from rasura.verifier.shipping import shipments

_SHUFFLE_BYTES = 4


def start_rollout(home: Home, version: str, group: str | None, policy: Policy) -> Rollout:
    """Each board has waves of its own size, since each has a build of its own.

    The devices that are likeliest to answer go first, and otherwise the order is random.
    """
    now, ship = home.clock(), shipments(home, version, allow_downgrade=policy.allow_downgrade)
    releases: dict[str, Release | None] = {}
    # A fleet fits in memory as a few bytes a device: its place, a flag and its id.
    chosen, skipped = (
        defaultdict[str, list[bytes]](list),
        defaultdict[tuple[str, str], bytearray](bytearray),
    )
    for page in home.devices.pages(group):
        for device in page:
            board, device_id = device.board, device.credentials.device_id
            if board.text not in releases:
                releases[board.text] = _release(home, version, board)
            if reason := _obstacle(device, releases[board.text], policy):
                skipped[board.name, reason] += device_id
                continue
            ship(device)  # so that a release which its key has not signed is refused now
            place = bytes([bool(device.unanswered), not judge(device, now)[0].trusted])
            again = bytes([device.setback is not None])
            chosen[board.name].append(place + os.urandom(_SHUFFLE_BYTES) + again + device_id)
    if group is not None and not (chosen or skipped):
        raise UsageError("unknown-group", f"no device is in the group {group!r}")
    if not chosen:
        raise _nobody(version, skipped)

    def entries() -> Iterator[Entry]:
        for name, waves in _cut(chosen, policy).items():
            for wave, packed in zip(waves, sorted(chosen[name]), strict=True):
                reason = "" if wave else "it is beyond the last wave"
                yield Entry(packed[-ID_BYTES:], name, wave, reason, bool(packed[-ID_BYTES - 1]))
        for (name, reason), ids in skipped.items():
            for first in range(0, len(ids), ID_BYTES):
                yield Entry(bytes(ids[first : first + ID_BYTES]), name, 0, reason)

    return Rollouts(home.database, home.clock).start(version, group, policy, entries())


def _release(home: Home, version: str, board: Board) -> Release | None:
    return next((each for each in home.releases.all(board) if each.version == version), None)


def _obstacle(device: Device, release: Release | None, policy: Policy) -> str | None:
    if release is None:
        return f"there is no such release for {device.board.name}"
    if release.revoked:
        return "the release is revoked"
    if device.stage is not Stage.ENROLLED:
        return "it is revoked" if device.stage is Stage.REVOKED else "it is not enrolled yet"
    if device.quarantine:
        return "it needs a restore"
    # Such a device would be confirmed without having tried the release.
    if device.running and device.running.id == release.id and not device.on_trial:
        return "it runs the release already"
    return why_not(device, release, allow_downgrade=policy.allow_downgrade)


def _cut(chosen: dict[str, list[bytes]], policy: Policy) -> dict[str, bytes]:
    """Return the wave of each device of each board. A wave that would be empty gets no number."""
    ends = {name: [0, *policy.ends(len(packed))] for name, packed in chosen.items()}
    waves, number = dict.fromkeys(chosen, b""), 0
    for index in range(1, len(policy.ends(0)) + 1):
        number += any(each[index] > each[index - 1] for each in ends.values())
        for name, each in ends.items():
            waves[name] += bytes([number]) * (each[index] - each[index - 1])
    return {name: each.ljust(len(chosen[name]), b"\0") for name, each in waves.items()}


def _nobody(version: str, skipped: dict[tuple[str, str], bytearray]) -> UsageError:
    counts = Counter[str]()
    for (_, reason), ids in skipped.items():
        counts[reason] += len(ids) // ID_BYTES
    why = "; ".join(f"{reason} ({count})" for reason, count in counts.most_common(3))
    return UsageError(
        "nothing-to-update",
        f"no device can be moved to {version[:80]}: {why or 'none is enrolled'}",
    )
