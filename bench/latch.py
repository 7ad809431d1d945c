"""The application takes its link key, serves its agent, and is padded to 200 KiB. A restore's floor
is its fill and image at 1 Mbaud, plus the flash's own time for them.

Virtual time includes the crystal's start. A boot, after an update has filled the journal, is timed
from the reset until the application holds its link key, against the same SHA-256 over 200 KiB; one
boot in 1,023 also erases a page of the counter. An answer is all that the agent executes for its
frames, in and out, without the UART's driver, which mostly waits. A restore starts at 115200 baud,
and is timed from the reset to the end of its attestation. Its floor erases all that it fills,
erases slot and data again, and writes each word of fill and image once.
"""

import os
import random
from pathlib import Path

from elftools.elf.elffile import ELFFile

from bench.rig import FIRMWARE_CACHE, new_rig, seeded
from bench.rom import flash_bytes, require_affirming
from rasura.board import Board, Memory, Role, load_board
from rasura.emulator import Machine
from rasura.image import read_image
from rasura.native.layout import Layout
from rasura.protocol.attestation import BootChallenge
from rasura.toolchain.firmware import build_application
from rasura.transport import Channel
from rasura.verifier.rig import NAME, LentLine, Rig

TITLE = "The nRF52840"
NAMES = {
    "rom.nrf52840.flash_bytes": "bytes of ROM, which attests, erases, swaps and reverts",
    "boot.nrf52840.seconds": "seconds to boot",
    "boot.nrf52840.time_over_hash": "times as long as hashing the image",
    "attest.nrf52840.instructions": "instructions to answer by the boot key",
    "attest.nrf52840.message_bytes": "bytes in that request and reply, without frames",
    "agent.nrf52840.ram_bytes": "bytes of static RAM for the agent and its keys",
    "restore.nrf52840.seconds": "seconds for a restore",
    "restore.nrf52840.time_over_floor": "times its floor",
}
_IMAGE_BYTES = 200 * 1024
_HAS_KEY, _HAS_HASHED = 0x6B6579, 0x68617368
_TICK = 50e-6


@seeded()
def measure() -> dict[str, float]:
    board = load_board("nrf52840")
    source = Path(__file__).with_name("firmware") / "keyed.c"
    program = build_application(board, FIRMWARE_CACHE / "keyed" / "keyed.elf", [source])
    code = read_image(program, board.slot).flatten()
    image = code + random.Random(1).randbytes(_IMAGE_BYTES - len(code))
    figures: dict[str, float] = {
        "rom.nrf52840.flash_bytes": flash_bytes(board, "rom.elf", Role.ROM),
        "agent.nrf52840.ram_bytes": _static_ram(program, board) + Layout("rasura_handover").size,
    }
    with new_rig(board) as rig:
        rig.release("1", board, image)
        rig.enroll(NAME, board)
        for _ in range(2):
            rig.verifier.install(NAME, "1", trial_seconds=0)
        return figures | _boot(rig.machine) | _answer(rig) | _restore(rig)


counts = measure


def _static_ram(program: Path, board: Board) -> int:
    with program.open("rb") as file:
        sections = ELFFile(file).iter_sections()
        ends = [s["sh_addr"] + s["sh_size"] for s in sections if s.name in (".data", ".bss")]
    return int(max(ends)) - board.region(Role.RAM).address


def _watched_words(board: Board) -> int:
    ram = board.region(Role.RAM)
    return ram.address + ram.length // 2


def _boot(machine: Machine) -> dict[str, float]:
    progress = _watched_words(machine.board)

    def seconds_until(value: int) -> float:
        started = machine.now()
        while machine.peek(progress, 4) != value.to_bytes(4, "little"):
            machine.run(_TICK)
            if machine.now() > started + 2:
                raise RuntimeError("the application got no link key")
        return machine.now() - started

    machine.run(0.5)
    machine.poke(progress, bytes(4))
    machine.reset()
    boot, hashing = seconds_until(_HAS_KEY), seconds_until(_HAS_HASHED)
    return {"boot.nrf52840.seconds": boot, "boot.nrf52840.time_over_hash": boot / hashing}


def _answer(rig: Rig) -> dict[str, float]:
    machine, channel = rig.machine, Channel(LentLine(rig.machine))
    challenge = BootChallenge(rig.verifier.home.devices.get(NAME).credentials, os.urandom(32))
    machine.run(0.01)
    machine.poke(cycles := _watched_words(machine.board) + 4, bytes(4))
    reply = channel.call(request := challenge.encode())
    challenge.check(reply)
    return {
        "attest.nrf52840.instructions": int.from_bytes(machine.peek(cycles, 4), "little"),
        "attest.nrf52840.message_bytes": len(request) + len(reply),
    }


def _restore(rig: Rig) -> dict[str, float]:
    board, started = rig.machine.board, rig.machine.now()
    require_affirming(rig.verifier.restore(NAME, "1").standing.verdict)
    seconds = rig.machine.now() - started

    fill = sum(region.length for region in board.filled_regions)
    flash = sum(region.length for region in board.filled_regions if region.memory is Memory.FLASH)
    erased = flash + board.slot.length + board.region(Role.DATA).length
    floor = (fill + _IMAGE_BYTES) * 10 / board.max_baud
    floor += board.flash.erase_seconds(erased) + board.flash.write_seconds(flash + _IMAGE_BYTES)
    return {
        "restore.nrf52840.seconds": seconds,
        "restore.nrf52840.time_over_floor": seconds / floor,
    }
