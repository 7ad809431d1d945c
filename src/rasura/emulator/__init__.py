"""Emulated devices that run real firmware. docs/emulators.md describes them."""

from rasura.emulator.device import Controls, Device
from rasura.emulator.machine import Machine
from rasura.emulator.noise import Noise
from rasura.emulator.records import Counters, EventKind, Lock, MachineEvent, Stretch
from rasura.emulator.remote import control
from rasura.emulator.server import Server

__all__ = [
    "Controls",
    "Counters",
    "Device",
    "EventKind",
    "Lock",
    "Machine",
    "MachineEvent",
    "Noise",
    "Server",
    "Stretch",
    "control",
]
