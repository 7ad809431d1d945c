"""`install` and `restore` from start to end: by which way, and whether the release came up."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from rasura.errors import UnreachableError, VerificationError
from rasura.protocol import installing
from rasura.protocol.attesting import Terms
from rasura.protocol.conversation import (
    CanReset,
    Commit,
    Conversation,
    FindDevice,
    Knock,
    Now,
    Pause,
    Stopwatch,
    leave_rom,
)
from rasura.protocol.erasure import Plan
from rasura.protocol.erasure_report import ErasureReport, report_order
from rasura.protocol.frames import Listener
from rasura.protocol.record import Device
from rasura.protocol.shipment import Course, Shipment
from rasura.protocol.staging import NO_TRIAL, Trial, setback_words, was_undone
from rasura.protocol.standing import Standing, standing_of
from rasura.protocol.update_changes import NotStarted
from rasura.protocol.updating import NoUpdaterError, State, follow
from rasura.protocol.visit import visit

#: On a wire there is no network to join, and someone is waiting.
_WIRED_TRIAL = Trial(30, boots=2)
_START_UP_SECONDS = 10


@dataclass(frozen=True)
class Restoration:
    erasure: ErasureReport
    standing: Standing


def install(
    device: Device, shipment: Shipment, terms: Terms, course: Course, *, may_reset: bool
) -> Conversation[Standing]:
    """Go through the agent where the device cannot or may not be reset, and else to its ROM."""
    if not may_reset:
        return (yield from follow(device, shipment, terms, course))
    able = device.stages_updates and shipment.has_agent and not device.quarantine
    if able and not (yield CanReset()) and (course.wait or (yield Knock()) is Listener.AGENT):
        try:
            return (yield from follow(device, shipment, terms, course))
        except NoUpdaterError:
            device = yield from _reread(device)

    trial = course.trial or (_WIRED_TRIAL if shipment.has_agent else NO_TRIAL)
    yield from visit(device, partial(installing.install, shipment, terms, trial), terms.random)
    device = yield from _reread(device)
    if device.on_trial and device.verdict.trusted:
        return (
            yield from follow(device, shipment, terms, replace(course, trial=trial), ordered=True)
        )
    if device.setback and device.verdict.trusted:
        state = State.REVERTED if was_undone(device.setback) else State.REFUSED
        reason = setback_words(device.setback, shipment.release.version)
        raise VerificationError(state.value, f"{device.name}: {reason}")
    return (yield from _await_start(device, shipment, course))


def restore(
    device: Device,
    shipment: Shipment,
    terms: Terms,
    course: Course,
    *,
    plan: Plan,
    round_trip_ms: float | None,
    force_reset: bool,
    by_order: Callable[[], Shipment],
) -> Conversation[Restoration]:
    """Erase with proof, install and attest. Only if nothing can reach the ROM is it `by_order`."""
    work = partial(installing.restore, shipment, plan, round_trip_ms, terms)
    try:
        report = yield from visit(device, work, terms.random, force_reset=force_reset)
    except UnreachableError as error:
        if error.code != "no-reset" or not device.stages_updates or (yield Knock()) is None:
            raise
        return (yield from restore_by_order(device, by_order(), terms, course))
    device = yield from _reread(device)
    return Restoration(report, (yield from _await_start(device, shipment, course)))


def restore_by_order(
    device: Device, shipment: Shipment, terms: Terms, course: Course
) -> Conversation[Restoration]:
    """The `shipment` has a consent. There is no way back, and so no trial."""
    started = yield Stopwatch()
    standing = yield from follow(device, shipment, terms, replace(course, trial=NO_TRIAL))
    return Restoration(
        report_order(device.name, device.board, (yield Stopwatch()) - started), standing
    )


def _await_start(device: Device, shipment: Shipment, course: Course) -> Conversation[Standing]:
    """Knock until a release that is there for good answers, if it has an agent to answer with."""
    seconds = course.trial.seconds if course.trial else _START_UP_SECONDS
    ours = device.install_digest == shipment.release.slot_sha256
    proved = device.running is not None or not device.board.keeps_secret
    if shipment.has_agent and seconds and ours and proved:
        deadline, pause = (yield Stopwatch()) + seconds, 0.05
        while (listener := (yield Knock())) is not Listener.AGENT:
            if listener is Listener.ROM:  # it has restarted, perhaps on purpose
                yield leave_rom(device.board)
            if (left := deadline - (yield Stopwatch())) <= 0:
                device = yield Commit(device, NotStarted(shipment.release.version))
                break
            yield Pause(min(pause := 2 * pause, left))
    return standing_of(device, (yield Now()))


def _reread(device: Device) -> Conversation[Device]:
    found: Device | None = yield FindDevice(device.credentials.device_id)
    return found or device
