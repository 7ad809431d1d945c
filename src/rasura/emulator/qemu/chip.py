"""QEMU's machine as a whole chip: its resets, its faults, and the locks that QEMU lacks."""

import random

from rasura.board import Board, Role
from rasura.board.link import BITS_A_BYTE
from rasura.emulator.external import Incident, Slice
from rasura.emulator.qemu.process import Process
from rasura.emulator.qemu.stub import Trap
from rasura.span import Span

#: Where trustzone/rom_gate.S has a fault described in r0 to r3, counted from the start of the ROM.
_FAULT_REPORT = 0xE0
_STACKED_PC = 24
#: By bits of the SecureFault Status Register.
_SECURE_FAULTS = {0x08: "secure-fault-access", 0x01: "secure-fault-entry", 0xFF: "secure-fault"}
#: By bits of the non-secure MemManage Status Register, while the MPU is the ROM's.
_MPU_FAULTS = {0x01: "no-execute", 0x02: "locked-write"}
#: MPU_CTRL to MPU_MAIR1, and the first of them as the secure world sees the non-secure one.
_MPU, _MPU_CTRL_NS = Span(0xE000_ED94, 0x34), 0xE002_ED94


def _cause(status: int, names: dict[int, str]) -> str | None:
    return next((name for bits, name in names.items() if status & bits), None)


class Chip(Process):
    def __init__(self, board: Board, noise: random.Random) -> None:
        super().__init__(board, noise)
        self._board = board
        self._report = board.region(Role.ROM).address + _FAULT_REPORT
        self._in_application = self._mpu_is_locked = False

    def read(self, address: int, length: int) -> bytes:
        return self.stub.read(self._on_bus(address), length)

    def write(self, address: int, data: bytes) -> None:
        self.stub.write(self._on_bus(address), data)

    def _on_bus(self, address: int) -> int:
        """The secure world's code is an alias, made inside the CPU, of the memory at 0."""
        self.stub.bypass_cpu(self.model.has_trustzone)
        rom = self.model.rom
        return address - rom.address if rom.contains(Span(address, 1)) else address

    def settle(self) -> None:
        self.stub.settle()

    def reset(self) -> None:
        self.stub.reset()
        if self.model.has_trustzone:
            self.stub.set_trap(Trap.EXECUTE, self._report, True)
        # Only a pause makes QEMU notice that the receiver is on, in time for the ROM's window.
        self.stub.set_trap(Trap.READ, self.model.uart_status, True)
        self._enter_rom()
        self.drop_queued()

    def run(self, seconds: float, baud: int) -> Slice:
        queued = self.queued
        sent, elapsed, instructions, trap = self.run_to_trap(seconds)
        if 0 < (left := self.queued) < queued:  # each byte waits for the host, which is no delay
            elapsed = min(elapsed, (queued - left) * BITS_A_BYTE / baud)
        incident = None if trap is None else self._at_trap(trap)
        if incident:
            self.reset()  # as the ROM's fault handler would
        incidents = [incident] if incident else []
        return Slice(sent, elapsed, instructions, self._in_application, incidents)

    def _at_trap(self, trap: int) -> Incident | None:
        if trap == self.model.uart_status:
            self.stub.set_trap(Trap.READ, trap, False)
        elif trap == self._board.rom_exit:
            self._leave_rom()
        elif trap == self._report:
            return self._fault()
        elif self._board.region(Role.ROM).contains(Span(pc := self.stub.registers()[15], 2)):
            self._enter_rom()  # the application has reset the chip, and the ROM now installs
        else:
            return Incident("mpu-write" if trap == _MPU.address else "locked-write", pc)
        return None

    def _enter_rom(self) -> None:
        self._in_application = False
        self.stub.set_trap(Trap.EXECUTE, self._board.rom_exit, True)
        self._lock(slot=False, mpu=False)

    def _leave_rom(self) -> None:
        self._in_application = True
        self.stub.set_trap(Trap.EXECUTE, self._board.rom_exit, False)
        if self.model.has_trustzone:
            self.stub.bypass_cpu(False)
            mpu_is_on = self.stub.read(_MPU_CTRL_NS, 4)[0] & 1
            self._lock(slot=True, mpu=bool(mpu_is_on))

    def _lock(self, *, slot: bool, mpu: bool) -> None:
        """Model flash that takes no plain store, and the Cortex-M33's LOCKNSMPU input."""
        self._mpu_is_locked = mpu
        for span, locked in ((self._board.slot, slot), (_MPU, mpu)):
            self.stub.set_trap(Trap.WRITE, span.address, locked, span.length)

    def _fault(self) -> Incident:
        secure_status, frame, address, mpu_status, *_ = self.stub.registers()
        cause = _cause(secure_status, _SECURE_FAULTS)
        if not cause and self._mpu_is_locked:
            cause = _cause(mpu_status, _MPU_FAULTS)
        stacked = Span(frame + _STACKED_PC, 4)
        readable = any(bank.contains(stacked) for bank in self._board.ram_banks)
        pc = self.read(stacked.address, stacked.length) if readable else b""
        return Incident(cause or "hard-fault", int.from_bytes(pc, "little"), address)
