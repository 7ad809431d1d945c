"""What a roll-out is, how a fleet is cut into its waves, and when it goes on or stops."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from rasura.errors import UsageError
from rasura.protocol.staging import Trial

MAX_WAVES = 32


class Phase(StrEnum):
    RUNNING = "running"
    #: No package is sent. Trials that have begun are still confirmed.
    PAUSED = "paused"
    #: Every wave has ended, and the devices that missed theirs get the release when they answer.
    LINGERING = "lingering"
    FINISHED = "finished"
    CANCELLED = "cancelled"


class Fate(StrEnum):
    """Where one device is in a roll-out."""

    WAITING = "waiting"
    SENDING = "sending"
    #: It holds the package and its order, or runs it on trial.
    STAGED = "staged"
    #: It was staged, and has been silent for longer than it needs to come back by itself.
    LOST = "lost"
    CONFIRMED = "confirmed"
    REVERTED = "reverted"
    REFUSED = "refused"
    DISTRUSTED = "distrusted"
    SKIPPED = "skipped"


ACTIVE = Phase.RUNNING, Phase.PAUSED, Phase.LINGERING
#: These hold up a wave. With `LOST`, they are the devices that are still asked.
UNDER_WAY = Fate.WAITING, Fate.SENDING, Fate.STAGED
OPEN = *UNDER_WAY, Fate.LOST
FAILED = Fate.REVERTED, Fate.REFUSED, Fate.DISTRUSTED, Fate.LOST


@dataclass(frozen=True)
class Policy:
    #: How many devices of each board have the release when each wave has ended.
    waves: str = "1,10%,100%"
    max_failures: int = 0
    wave_seconds: float = 3600
    trial_seconds: int = 600
    allow_downgrade: bool = False
    trial_boots: int = Trial.boots

    def __post_init__(self) -> None:
        self.ends(0)
        if self.max_failures < 0 or not (self.wave_seconds > 0 and self.trial.seconds > 0):
            raise UsageError("bad-number", "a roll-out has times above 0, and a limit from 0")

    @property
    def trial(self) -> Trial:
        return Trial(self.trial_seconds, self.trial_boots)

    def ends(self, devices: int) -> list[int]:
        """Return the size of each wave together with those before it."""
        parts = [part.strip() for part in self.waves.split(",", MAX_WAVES)]
        if len(parts) > MAX_WAVES or not all(re.fullmatch(_WAVE, part) for part in parts):
            raise _bad_waves(f"up to {MAX_WAVES} counts or percentages, such as 1,10%,100%")
        counts = [int(part) for part in parts if not part.endswith("%")]
        shares = [Fraction(part[:-1].strip()) for part in parts if part.endswith("%")]
        if any(a >= b for each in (counts, shares) for a, b in pairwise([0, *each])):
            raise _bad_waves("rising and above 0, since each includes those before it")
        if shares and shares[-1] > 100:
            raise _bad_waves("at most 100%")
        ends, left = [0], iter(shares)
        for part in parts:
            end = math.ceil(next(left) * devices / 100) if part.endswith("%") else int(part)
            ends.append(max(ends[-1], min(end, devices)))
        return ends[1:]


_WAVE = r"[0-9]{1,9}|[0-9]{1,3}(\.[0-9]{1,6})? ?%"


def _bad_waves(rule: str) -> UsageError:
    return UsageError("bad-waves", f"waves are {rule}")


class Count(NamedTuple):
    """Devices that are alike. Those that were skipped from the start are in wave 0."""

    wave: int
    board: str
    fate: Fate
    #: The operator has resumed the roll-out since they failed.
    excused: bool
    devices: int


@dataclass(frozen=True)
class Rollout:
    id: int
    version: str
    group: str | None
    policy: Policy
    state: Phase
    #: Why it was paused or cancelled.
    reason: str | None
    wave: int
    started_at: float
    #: None until a gateway or a worker has taken the wave up.
    wave_started_at: float | None
    ended_at: float | None
    counts: Sequence[Count] = ()

    @property
    def waves(self) -> list[int]:
        """The number of devices in each."""
        sizes = Counter[int]()
        for count in self.counts:
            sizes[count.wave] += count.devices
        return [sizes[wave] for wave in range(1, max(sizes, default=0) + 1)]

    @property
    def devices(self) -> Mapping[Fate, int]:
        return {fate: sum(c.devices for c in self.counts if c.fate is fate) for fate in Fate}

    @property
    def failures(self) -> int:
        """Those that count against the limit."""
        return sum(c.devices for c in self.counts if c.fate in FAILED and not c.excused)

    @property
    def unproved_boards(self) -> list[str]:
        """Those that later waves hold, although the release is confirmed on none of their kind."""
        proved = {c.board for c in self.counts if c.fate is Fate.CONFIRMED}
        later = {c.board for c in self.counts if c.wave > self.wave and c.fate is Fate.WAITING}
        return sorted(later - proved)

    def wave_is_over(self, now: float) -> bool:
        if (
            self.wave_started_at is not None
            and now - self.wave_started_at >= self.policy.wave_seconds
        ):
            return True
        return not any(c.wave == self.wave and c.fate in UNDER_WAY for c in self.counts)

    def after_wave(self) -> tuple[Phase, int]:
        if self.wave < len(self.waves):
            return Phase.RUNNING, self.wave + 1
        is_open = any(c.fate in OPEN for c in self.counts)
        return Phase.LINGERING if is_open else Phase.FINISHED, self.wave

    def must_pause(self, now: float) -> str | None:
        """Say why it may not go on. Time alone never leads from one wave to a larger."""
        if (failures := self.failures) > (limit := self.policy.max_failures):
            many = "1 device has" if failures == 1 else f"{failures} devices have"
            return f"{many} failed, and the limit is {limit}"
        if self.wave_is_over(now) and (boards := self.unproved_boards):
            return f"wave {self.wave} has ended, and no {boards[0]} has confirmed the release"
        return None
