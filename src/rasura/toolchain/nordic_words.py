"""Stores an nRF53's UICR words through a debug probe, as "nRF5340 Production Programming" has it.

pyOCD's loader would erase their sector first, and a UICR is erased only with its whole core.
"""

import time
from collections.abc import Sequence
from typing import Any

from rasura.board import Word
from rasura.errors import StateError

_READY, _CONFIG = 0x400, 0x504
_READ_ONLY, _WRITE = 0, 1
#: RESET.NETWORK.FORCEOFF, by which every reset leaves the network core without power.
_FORCE_OFF = 0x5000_5614
_LONGEST_SECONDS = 1


def store_words(target: Any, words: Sequence[Word]) -> None:
    """Set each word in turn, and only once all before it have read back right."""
    for word in words:
        if word.nvmc is not None:
            _store(_core_of(target, word), word.nvmc, word)


def _core_of(target: Any, word: Word) -> Any:
    if not word.access_port:
        return target
    target.write32(_FORCE_OFF, 0)
    for address, port in target.aps.items():
        if address.nominal_address == word.access_port:
            return port
    message = f"could not {word.does}: the probe finds no access port {word.access_port}"
    raise StateError("not-programmed", message)


def _store(core: Any, nvmc: int, word: Word) -> None:
    if core.read32(word.address) != word.value:  # a word takes only two writes
        core.write32(nvmc + _CONFIG, _WRITE)
        core.write32(word.address, word.value)
        deadline = time.monotonic() + _LONGEST_SECONDS
        while not core.read32(nvmc + _READY) and time.monotonic() < deadline:
            pass
        core.write32(nvmc + _CONFIG, _READ_ONLY)
    if core.read32(word.address) != word.value:
        message = f"could not {word.does}: {word.address:#x} reads back wrong"
        raise StateError("not-programmed", message)
