"""How generations are numbered, so that a home which has forgotten its past repeats none of it.

A number is an era and a minute of Unix time, and no generation starts before its minute. Once a
new minute has begun, every number with that minute is therefore unused. Devices only move to
higher numbers, so the era goes up when a clock has been set back.

One risk remains: under a wrong clock, a recovered home can start a generation in the very minute of
one that it has forgotten. Each begins at a random place in its key, so leaves are reused only if
the two runs overlap, which is likely only if much of the key was spent.
"""

from rasura.errors import StateError

MINUTES_AN_ERA = 1 << 26  # until the year 2097
ERAS = 16
#: Eras are scarce, so a clock that is behind by no more than this is waited for.
_PATIENCE_MINUTES = 2


def minute_of(now: float) -> int:
    return int(now // 60) % MINUTES_AN_ERA


def number_after(highest: int, now: float) -> int | None:
    """Return the number to start now, above `highest`; or None if that takes a short wait."""
    era, last_minute = divmod(highest, MINUTES_AN_ERA)
    minute = minute_of(now)
    if minute <= last_minute:
        if highest and last_minute - minute <= _PATIENCE_MINUTES:
            return None
        era += 1
    if era >= ERAS:
        raise StateError(
            "no-era",
            f"the clock has been set back {ERAS} times; no new key can start for another "
            f"{last_minute - minute + 1} minutes",
        )
    return era * MINUTES_AN_ERA + minute
