"""A device under QEMU.

Its clock stands still unless the host is listening, so a busy host causes no time-outs, though it
can make the clock jump by milliseconds. The counters of ROM instructions, flash operations and lost
bytes stay 0. A lockup ends QEMU: the device goes back to its last save, and halts until a reset.

The AN505's flash is RAM at 0x80000000, with no time, wear or torn words. No memory protection
controller covers it, so the SAU alone guards it, and the DMA controllers stay secure. Its random
source is seeded noise on UART1, which is secure too.
"""

import random

from rasura.board import Board
from rasura.emulator.external import ExternalDevice, Program
from rasura.emulator.qemu.chip import Chip
from rasura.emulator.qemu.models import find_qemu, model_of


class QemuDevice(ExternalDevice):
    title = "QEMU"

    @classmethod
    def _check(cls, board: Board) -> None:
        model_of(board)
        find_qemu(board)

    def _launch(self, chip: int, noise: random.Random) -> Program:
        return Chip(self.board, noise)
