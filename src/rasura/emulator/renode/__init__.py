"""Runs a board under Renode. docs/boards.md says whose model each part is."""

from rasura.emulator.renode.device import RenodeDevice

__all__ = ["RenodeDevice"]
