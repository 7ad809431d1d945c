"""A proof of erasure, with a ROM that is listening."""

from dataclasses import asdict, replace
from typing import NamedTuple

from rasura.board import Memory, Role
from rasura.errors import SilenceError, UnreachableError, VerificationError
from rasura.protocol import Random
from rasura.protocol.bounds import CELL_BYTES
from rasura.protocol.changes import Erased, ErasureBegun, ErasureFailed
from rasura.protocol.conversation import (
    Commit,
    Conversation,
    Finish,
    Order,
    Probe,
    Report,
    Stopwatch,
    greet,
    stream,
    work_seconds,
)
from rasura.protocol.erasure import Erasure, Hash, Plan, Proof, vet
from rasura.protocol.erasure_report import ErasureReport, report_erasure
from rasura.protocol.frames import OVERHEAD_BYTES
from rasura.protocol.messages import UNSTAMPED, Hello, stamped
from rasura.protocol.record import Device
from rasura.protocol.rehearsal import SILENT_ROUNDS, rehearse
from rasura.protocol.visit import hurry

#: How many times longer than SHA-256 a hash may take. This only decides when to give up.
_SLOWNESS = {Hash.ASCON: 8, Hash.AES: 64, Hash.AES_ENGINE: 8}


class Erasing(NamedTuple):
    device: Device
    report: ErasureReport
    #: For the install that may follow.
    nonce: bytes


def erase(
    plan: Plan, round_trip_ms: float | None, random: Random, device: Device, hello: Hello
) -> Conversation[Erasing]:
    """Erase and prove it. Every attempt is recorded first, since each gives a cheat a chance."""
    started, flash = (yield Stopwatch()), plan.memory is not Memory.RAM
    pace = yield hurry(hello, device.board)
    bound = round_trip_ms / 1e3 if round_trip_ms else pace.round_trip
    least = (2 * OVERHEAD_BYTES + CELL_BYTES) * pace.byte_seconds
    plan = vet(plan, device.board, hello, bound, least)
    if plan.protocol.timed:
        paused = yield Stopwatch()
        hello = yield from greet()  # a reply to fetch again and again, with a new nonce
        yield from rehearse(plan, device.board, bound)
        started += (yield Stopwatch()) - paused  # a report times the protocol alone
    keys = device.credentials
    keys = keys if device.proves_identity else replace(keys, mac_key=None)
    erasure = Erasure(plan, keys, UNSTAMPED, hello.nonce, bound, random)
    device = yield Commit(device, ErasureBegun(flash))
    try:
        proof = yield from _prove(device, erasure, plan, bound)
    except (UnreachableError, VerificationError) as error:
        yield Commit(device, ErasureFailed(str(error), isinstance(error, VerificationError)))
        raise

    seconds = (yield Stopwatch()) - started
    report = report_erasure(device.name, device.board, proof, device.erase_attempts, seconds)
    reason = f"erased: {report.covered_bytes} bytes covered, {report.unproven_bytes} unproven"
    erased = Erased(flash, plan.memory is None, report.unproven_bytes, reason, asdict(report))
    return Erasing((yield Commit(device, erased)), report, proof.device_nonce)


def _prove(device: Device, erasure: Erasure, plan: Plan, bound: float) -> Conversation[Proof]:
    board, key_type = device.board, device.credentials.options.key_type
    flash, slowness = plan.bytes_in(Memory.FLASH), _SLOWNESS.get(plan.hash, 1)
    hashed = 2 * plan.assessment.labels.input_bytes * slowness
    journal = sum(part.length for part in board.having(Role.TRUSTED))
    labelling = work_seconds(board, key_type, hashed, flash + journal)
    if not plan.protocol.sends_fill:
        labelling += 1.5 * board.flash.write_seconds(flash)
        yield Report("labelling memory", 0, 1)
    receipt = yield from (yield Order(device, erasure.request, labelling))
    erasure.request = stamped(erasure.request, receipt.stamp)
    yield stream("filling memory", erasure.fill(), board)
    silent = 0
    for done in range(plan.rounds):
        cell, seconds = yield Probe(erasure.next_round(), bound)
        silent = silent + 1 if cell is None else 0
        if silent == SILENT_ROUNDS:
            raise SilenceError("the device stopped answering the timed rounds")
        erasure.answer(cell, seconds)
        yield Report("timed rounds", done + 1, plan.rounds)
    work = work_seconds(board, key_type, plan.area_bytes * slowness)
    return erasure.check((yield Finish(erasure.reveal_key(), work)))
