"""Rasura proves that a small device is clean. Start from `Verifier`.

Each name is imported when it is first used, so that a command loads only what it needs.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rasura.board import Board, Memory, load_board
    from rasura.errors import (
        InputError,
        RasuraError,
        StateError,
        UnreachableError,
        UsageError,
        VerificationError,
    )
    from rasura.fleet.gateway import Gateway, Settings
    from rasura.verifier import (
        Alert,
        Checks,
        Downlink,
        ErasureReport,
        Event,
        Hash,
        KeyStatus,
        Line,
        Options,
        Policy,
        Port,
        Progress,
        Protocol,
        Reading,
        RegionReport,
        Release,
        Request,
        Restoration,
        Rollout,
        Standing,
        Suite,
        Verdict,
        Verifier,
    )

__all__ = [
    "Alert",
    "Board",
    "Checks",
    "Downlink",
    "ErasureReport",
    "Event",
    "Gateway",
    "Hash",
    "InputError",
    "KeyStatus",
    "Line",
    "Memory",
    "Options",
    "Policy",
    "Port",
    "Progress",
    "Protocol",
    "RasuraError",
    "Reading",
    "RegionReport",
    "Release",
    "Request",
    "Restoration",
    "Rollout",
    "Settings",
    "Standing",
    "StateError",
    "Suite",
    "UnreachableError",
    "UsageError",
    "Verdict",
    "VerificationError",
    "Verifier",
    "load_board",
]


def __getattr__(name: str) -> Any:
    for home in ("errors", "board", "verifier", "fleet.gateway") if name in __all__ else ():
        if hasattr(module := importlib.import_module(f"rasura.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'rasura' has no attribute {name!r}")
