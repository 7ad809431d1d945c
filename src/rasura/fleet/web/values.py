"""The numbers in a reading's text, for the page to plot."""

import contextlib
import json
import math
import re
from typing import Any

_MOST_VALUES = 16
#: A value ends at a blank, a semicolon, or a comma that starts the next pair.
_PAIR = re.compile(r"(?:^|(?<=[\s,;]))([\w.-]{1,32})=([^\s;]*?),?(?=[\s;]|$|(?<=,)[\w.-]{1,32}=)")
#: A comma before three digits may as well part thousands.
_NUMBER = re.compile(
    r"([-+]?(?:\d+(?:\.\d*|,(?!\d{3}(?!\d))\d+)?|\.\d+)(?:[eE][-+]?\d+)?)(?:%|°[CF]?)?", re.ASCII
)


def values_in(text: str) -> tuple[dict[str, float], list[str]]:
    """Read a flat JSON object, `name=number` words, or a number that is alone.

    Return the numbers by name, and the names whose values were left out.
    """
    found: dict[str, Any] = {}
    if text.startswith("{"):
        with contextlib.suppress(ValueError, RecursionError):
            found = json.loads(text, parse_int=float)
    elif (alone := _number(text.strip())) is not None:
        found = {"value": alone}
    else:
        found = {name: _number(value) for name, value in _PAIR.findall(text)}
    names = [name for name in found if name.isprintable()]
    plain = [n for n in names if isinstance(found[n], float) and math.isfinite(found[n])]
    values = {name: found[name] for name in plain[:_MOST_VALUES]}
    return values, [name for name in names if name not in values][:_MOST_VALUES]


def _number(text: str) -> float | None:
    match = _NUMBER.fullmatch(text)
    return float(match[1].replace(",", ".")) if match else None
