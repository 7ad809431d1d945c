"""These are for `virt-m4` with the sample application, at 115200 baud. An attestation has both
checks, and is a mean of 32. A restore installs half a slot, and its floor is the line's and the
flash's own time.

An attestation is counted from the request's first byte to the reply's last, in agent and ROM
together. Its cost depends on the digits that are signed, so keys and nonces are seeded. The stack
is the deepest in enrolment, restore and attestation. A restore is timed from the reset to the end
of its attestation. Its floor is its fill and image at line rate, plus erasing slot and data twice
and writing each word of fill and image once.
"""

import os
import random
import statistics

from bench.rig import FIRMWARE_CACHE, new_rig, seeded
from rasura.authority.orders import Authority
from rasura.board import Board, Memory, Role, load_board
from rasura.image import read_image
from rasura.protocol.attestation import WHO_ARE_YOU
from rasura.protocol.attesting import challenge
from rasura.toolchain.firmware import firmware_of
from rasura.transport import Channel
from rasura.verifier import Verdict
from rasura.verifier.driver import Driver
from rasura.verifier.rig import NAME, LentLine, Rig

TITLE = "A callable ROM"
NAMES = {
    "rom.m4.flash_bytes": "bytes of ROM",
    "rom.m0.flash_bytes": "on `virt-m0`",
    "rom.m4.unfilled_ram_bytes": "bytes of RAM that an erasure spares, besides the PUF",
    "rom.m4.stack_bytes": "bytes of the ROM's stack",
    "rom.m4.sample_flash_bytes": "bytes for the sample, with agent and drivers",
    "attest.m4.instructions": "instructions to attest, without measuring the slot",
    "attest.m0.instructions": "on `virt-m0`",
    "attest.m4.wire_bytes": "bytes on the line for that, both ways",
    "attest.m4.seconds": "seconds to attest the whole 416 KiB slot",
    "restore.m4.seconds": "seconds for a restore",
    "restore.m4.time_over_floor": "times its floor",
}


@seeded()
def measure() -> dict[str, float]:
    figures: dict[str, float] = {}
    for core in ("m4", "m0"):
        board = load_board(f"virt-{core}")
        figures[f"rom.{core}.flash_bytes"] = flash_bytes(board, "rom.elf", Role.ROM)
        with new_rig(board) as rig:
            rig.release("1", board)
            rig.enroll(NAME, board)
            rig.verifier.install(NAME, "1")
            rig.machine.run(0.5)
            figures[f"attest.{core}.instructions"] = attestation_instructions(rig)
            if core == "m4":
                figures["rom.m4.sample_flash_bytes"] = flash_bytes(board, "sample.elf", Role.SLOT)
                figures["attest.m4.wire_bytes"] = _wire_bytes(rig)
                figures["attest.m4.seconds"] = _attestation_seconds(rig)
                figures |= _restore(rig)
    figures["rom.m4.stack_bytes"] = _deepest_stack(load_board("virt-m4"))
    return figures


counts = measure


def flash_bytes(board: Board, file: str, role: Role) -> int:
    return read_image(firmware_of(board, FIRMWARE_CACHE) / file, board.region(role)).size


def attestation_instructions(rig: Rig, count: int = 32) -> int:
    home, machine = rig.verifier.home, rig.machine
    driver = Driver(home, Authority(home.keys), Channel(LentLine(machine)))
    device = home.devices.get(NAME)
    counts = []
    for _ in range(count):
        before = machine.counters.instructions
        if not driver.run(challenge(device, WHO_ARE_YOU, os.urandom, [])).matches:
            raise RuntimeError("the device gave a wrong measurement")
        counts.append(machine.counters.instructions - before)
    return round(statistics.mean(counts))


def _wire_bytes(rig: Rig, count: int = 8) -> int:
    total = 0

    class Counted(LentLine):
        def write(self, data: bytes) -> None:
            nonlocal total
            total += len(data)
            super().write(data)

        def read(self, timeout: float) -> bytes:
            nonlocal total
            total += len(data := super().read(timeout))
            return data

    home = rig.verifier.home
    for _ in range(count):
        driver = Driver(home, Authority(home.keys), Channel(Counted(rig.machine)))
        driver.run(challenge(home.devices.get(NAME), WHO_ARE_YOU, os.urandom, []))
    return round(total / count)


def _attestation_seconds(rig: Rig) -> float:
    started = rig.machine.now()
    require_affirming(rig.verifier.attest(NAME, may_reset=False).verdict)
    return rig.machine.now() - started


def _restore(rig: Rig) -> dict[str, float]:
    board = rig.machine.board
    image = random.Random(1).randbytes(board.slot.length // 2)
    rig.release("2", board, image)
    started = rig.machine.now()
    done = rig.verifier.restore(NAME, "2")
    seconds = rig.machine.now() - started
    require_affirming(done.standing.verdict)

    fill = sum(region.length for region in board.filled_regions)
    flash = sum(region.length for region in board.filled_regions if region.memory is Memory.FLASH)
    floor = (fill + len(image)) * 10 / board.baud
    floor += 2 * board.flash.erase_seconds(flash) + board.flash.write_seconds(flash + len(image))
    covered = {part.name for part in done.erasure.regions if part.state == "covered"}
    unfilled = [
        region.length
        for region in board.regions
        if region.memory is Memory.RAM
        and region.role is not Role.PUF
        and region.name not in covered
    ]
    return {
        "restore.m4.seconds": seconds,
        "restore.m4.time_over_floor": seconds / floor,
        "rom.m4.unfilled_ram_bytes": sum(unfilled),
    }


def _deepest_stack(board: Board) -> int:
    """Paint the stack as each frame is sent, and see how much is left at the next."""
    work, top = board.region(Role.ROM_WORK), board.region(Role.ROM_STACK).end
    paint, deepest = b"\xa5" * work.length, 0

    class Watched(LentLine):
        def write(self, data: bytes) -> None:
            nonlocal deepest
            seen = rig.machine.peek(work.address, work.length)
            if seen.startswith(paint[:32]):  # otherwise the ROM has left, and wiped it
                deepest = max(deepest, top - work.end + len(seen.lstrip(b"\xa5")))
            rig.machine.poke(work.address, paint)
            super().write(data)

    with new_rig(board, Watched) as rig:
        rig.release("1", board)
        rig.enroll(NAME, board)
        rig.verifier.erase(NAME, region=Memory.FLASH)
        require_affirming(rig.verifier.install(NAME, "1").verdict)
    return deepest


def require_affirming(verdict: Verdict) -> None:
    if verdict is not Verdict.AFFIRMING:
        raise RuntimeError(f"the device is {verdict}")
