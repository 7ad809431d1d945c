"""Runs the `microbit` and `mps2-an505` boards under QEMU. docs/emulators.md describes both."""

from rasura.emulator.qemu.device import QemuDevice

__all__ = ["QemuDevice"]
