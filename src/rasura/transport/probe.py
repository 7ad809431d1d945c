"""Resets a device by the reset pin of its debug probe, which works on a locked chip too.

This is tested against a stand-in for pyOCD, and has not met a probe.
"""

import os
import sys

from serial.tools import list_ports

from rasura import tools
from rasura.errors import InputError, UnreachableError

_LONGEST_SECONDS = 60


def reset_by_probe(device: str, probe_id: str | None) -> None:
    """Use the probe with this id, or else the one that the serial port `device` belongs to."""
    tools.require("a reset by a debug probe", "pyocd")
    wanted = probe_id or _serial_number(device)
    # Without this option, pyOCD may erase a locked chip to get into it.
    options = "--method=hw", "--no-wait", "--no-config", "-Oauto_unlock=false", f"--uid={wanted}"
    try:
        tools.run(sys.executable, "-m", "pyocd", "reset", *options, timeout=_LONGEST_SECONDS)
    except InputError as error:
        problem = error.message.splitlines()[-1]
        raise UnreachableError("probe-failed", f"the debug probe {wanted}: {problem}") from None


def _serial_number(device: str) -> str:
    """A J-Link's USB descriptor has zeros before the number that pyOCD knows it by."""
    for found in list_ports.comports():
        if os.path.realpath(found.device) == os.path.realpath(device) and found.serial_number:
            return found.serial_number.lstrip("0")
    raise UnreachableError("no-probe", f"{device} belongs to no debug probe; give --probe ID")
