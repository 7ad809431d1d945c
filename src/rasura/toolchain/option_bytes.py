"""Programs an STM32's option bytes through a debug probe, as RM0444 (3.4.2) prescribes."""

import time
from collections.abc import Sequence
from typing import Any

from rasura.board import Word
from rasura.errors import StateError

_CONTROLLER_BYTES = 0x400
_KEYR, _OPTKEYR, _SR, _CR = 0x08, 0x0C, 0x10, 0x14
_OPTSTRT, _OPTLOCK, _LOCK = 1 << 17, 1 << 30, 1 << 31
_KEYS = ((_LOCK, _KEYR, 0x4567_0123, 0xCDEF_89AB), (_OPTLOCK, _OPTKEYR, 0x0819_2A3B, 0x4C5D_6E7F))
_ERRORS, _BUSY = 0xC3FA, 1 << 16 | 1 << 18
_LONGEST_SECONDS = 5


def program_options(target: Any, words: Sequence[Word]) -> None:
    """Set each word in turn, and only once all before it have read back right.

    The chip goes on by its old options until its power is cycled.
    """
    for count, word in enumerate(words, 1):
        if not _holds(target, word):
            _program(target, words[:count])
        if wrong := [each for each in words[:count] if not _holds(target, each)]:
            message = f"could not {wrong[0].does}: {wrong[0].address:#x} reads back wrong"
            raise StateError("not-programmed", message)


def _holds(target: Any, word: Word) -> bool:
    return bool(target.read32(word.address) & word.mask == word.value)


def _program(target: Any, words: Sequence[Word]) -> None:
    """One start rewrites every option, and a register reads as the chip loaded it: give all."""
    values: dict[int, int] = {}
    for word in words:
        if register := word.option_register:
            values[register] = word.over(values.get(register, target.read32(register)))
    base = min(values) // _CONTROLLER_BYTES * _CONTROLLER_BYTES
    for lock, register, *keys in _KEYS:
        for key in keys if target.read32(base + _CR) & lock else ():
            target.write32(base + register, key)
    target.write32(base + _SR, _ERRORS)
    for register, value in values.items():
        target.write32(register, value)
    target.write32(base + _CR, _OPTSTRT)
    deadline = time.monotonic() + _LONGEST_SECONDS
    while target.read32(base + _SR) & _BUSY:
        if time.monotonic() > deadline:
            raise StateError("not-programmed", "the chip's flash controller stays busy")
    target.write32(base + _CR, _LOCK)
