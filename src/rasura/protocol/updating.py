"""An update through the agent, while the application runs.

`advance` takes a device one stage further, by what its record and its evidence say. It keeps
nothing else, so any process can go on where another was killed. `follow` repeats it to the end.
"""

from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

from rasura.errors import (
    SilenceError,
    UnreachableError,
    UsageError,
    VerificationError,
)
from rasura.protocol.attestation import RESTART_NONCE_BYTES, Evidence
from rasura.protocol.attesting import Interview, Outcome, Terms, is_stale
from rasura.protocol.changes import Attested, Misdirected, RestartAsked, Unanswered
from rasura.protocol.conversation import (
    Authenticate,
    Call,
    Commit,
    Conversation,
    FindDevice,
    Now,
    Pause,
    Pieces,
    Report,
    Stopwatch,
    hashing_seconds,
    leave_rom,
    writing_seconds,
)
from rasura.protocol.frames import Listener
from rasura.protocol.messages import RefusedError, Status
from rasura.protocol.ordering import action_for, is_ordered, issue, load, swap_seconds
from rasura.protocol.record import Device, Reference, Stage, Verdict
from rasura.protocol.shipment import Course, Shipment, check_staged
from rasura.protocol.staging import (
    NO_WAY_BACK,
    Cargo,
    Staged,
    StagingKey,
    Trial,
    confirmation,
    setback_words,
    was_undone,
)
from rasura.protocol.standing import Standing, standing_of
from rasura.protocol.trials import running_install
from rasura.protocol.update_changes import Assigned, Confirmed
from rasura.protocol.visit import WrongDeviceError

__all__ = ["Course", "State", "Trial", "Update", "advance", "follow", "why_not"]

#: An erase stalls the application, so one message asks for no more than takes about this long.
_ERASING_SECONDS = 1.0
_FRUITLESS_ROUNDS = 4
_ARMED = "it may erase itself at its next restart, unless an install replaces that order; "
_SENDING = "sending the package"
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 4.0
#: How long an update may stand still, beyond any swap and trial, before `follow` leaves it.
_PATIENCE_SECONDS = 60
#: How long a swap, a restart and joining a network may take, for that boot to count as fresh.
_RESTART_SECONDS = 600
#: Refusals that the next attestation clears up, as after a restart in mid-transfer.
_PASSING = (Status.STATE, Status.STALE, Status.SIGNATURE, Status.DIGEST, Status.ADDRESSEE)


class State(StrEnum):
    #: It may not begin, and holds no order.
    IDLE = "idle"
    WAITING = "waiting"
    CONFIRMED = "confirmed"
    REVERTED = "reverted"
    REFUSED = "refused"
    DISTRUSTED = "distrusted"

    @property
    def final(self) -> bool:
        return self not in (State.IDLE, State.WAITING)


class Update(NamedTuple):
    state: State
    reason: str
    standing: Standing
    #: Whether the device may hold the order by now, or is on trial.
    ordered: bool = False


class NoUpdaterError(UsageError):
    def __init__(self) -> None:
        super().__init__(
            "no-updater", "no application that takes updates is running; that needs a wire"
        )


def why_not(device: Device, release: Reference, allow_downgrade: bool = False) -> str | None:
    """Say what rules out an update through the agent, as far as the record shows."""
    try:
        check_staged(device, release, allow_downgrade)
    except UsageError as error:
        return error.message
    return None


def advance(
    device: Device,
    shipment: Shipment,
    terms: Terms,
    course: Course,
    *,
    may_begin: bool = True,
    again: bool = False,
) -> Conversation[Update]:
    """Attest, and then send the package and its order, or confirm a trial. Silence raises.

    An update that has failed is reported as such, until it is tried `again`.
    """
    stage = _Stage(device, shipment, terms, course)
    try:
        state, reason = yield from stage.take(may_begin, again)
    except UsageError as error:
        state, reason = State.REFUSED, error.message
    return Update(state, reason, standing_of(stage.device, (yield Now())), stage.ordered)


def follow(
    device: Device, shipment: Shipment, terms: Terms, course: Course, *, ordered: bool = False
) -> Conversation[Standing]:
    """See an update through, or raise what became of it. One that is `ordered` is only watched."""
    trial, size = course.trial or Trial(), shipment.payload.size
    longest = 3 * swap_seconds(device.board, device.board.slot.length) + trial.longest
    news, since, pause, may_begin = set[str](), (yield Stopwatch()), _FIRST_PAUSE, not ordered
    while True:
        device = (yield FindDevice(device.credentials.device_id)) or device
        stage = _Stage(device, shipment, terms, course)
        try:
            state, reason = yield from stage.take(may_begin, again=not ordered)
        except SilenceError as error:
            state, reason = State.WAITING, error.message
        else:
            if reason not in news:
                news.add(reason)
                since = yield Stopwatch()
        standing = standing_of(stage.device, (yield Now()))
        if state is State.CONFIRMED:
            return standing
        if state is State.DISTRUSTED and not (shipment.consent or standing.verdict.trusted):
            unsent = "" if ordered else "; nothing was installed"
            return replace(standing, reason=standing.reason + unsent)
        if state is not State.WAITING:
            raise VerificationError(state.value, f"{device.name}: {reason}")

        rest = pause = min(2 * pause, _LONGEST_PAUSE)
        if stage.ordered and not ordered:  # a knock during the swap would hold its ROM up
            ordered, pause, rest = True, _FIRST_PAUSE, 1 + 1.2 * swap_seconds(device.board, size)
        patience = _PATIENCE_SECONDS + longest * ordered if news or ordered else 0
        if (yield Stopwatch()) - since >= max(patience, course.wait):
            if not patience:
                yield Commit(device, Unanswered(reason, stage.began))
                raise SilenceError(f"nothing was sent: {reason}")
            armed = _ARMED if ordered and shipment.consent else ""
            advice = f"{reason}; {armed}the same command goes on from here"
            raise UnreachableError("unfinished", advice)
        yield Report("waiting for the new release" if ordered else "waiting for the device", 0, 1)
        yield Pause(rest)


class _Stage:
    """One call on a device. `device` is its record as it was last committed."""

    def __init__(self, device: Device, shipment: Shipment, terms: Terms, course: Course) -> None:
        self.device, self.ordered, self.began = device, False, 0.0
        self._shipment, self._terms, self._course = shipment, terms, course
        self._release, self._in_rom = shipment.release, False
        #: How things stand, should the device fall silent now.
        self._place = ""

    def take(self, may_begin: bool, again: bool) -> Conversation[tuple[State, str]]:
        was_ordered = is_ordered(self.device, self._shipment) and not self.device.erased_by_order
        insists = again and self.device.setback == NO_WAY_BACK
        if end := (yield from self._attest()):
            return end
        device, restoring = self.device, bool(self._shipment.consent)
        if device.stage is not Stage.ENROLLED or (device.quarantine and not restoring):
            return State.DISTRUSTED, standing_of(device, (yield Now())).reason
        restored = device.erased_by_order and (was_ordered or not again)
        if device.pending_count is None and (
            end := (yield from self._conclude(again, done=restored or not restoring))
        ):
            return end
        confirming = self.ordered = device.on_trial and self._runs_it and not restoring
        if confirming and device.setback == NO_WAY_BACK and not insists:
            failure = setback_words(NO_WAY_BACK, self._release.version)
            return State.DISTRUSTED, f"{failure}; install another release, or this again to keep it"
        if self._in_rom:
            return State.WAITING, "its application has yet to start"
        try:
            return (yield from self._confirm() if confirming else self._send(may_begin, again))
        except SilenceError:
            return State.WAITING, self._place
        except RefusedError as refusal:
            if refusal.status == Status.UNSUPPORTED and not self.ordered:
                raise NoUpdaterError from None
            if refusal.status == Status.BUSY:
                busy = "withholds the confirmation" if confirming else "has to restart first"
                return State.WAITING, f"its application {busy}"
            if refusal.status in _PASSING or self.ordered:
                other = device.on_trial and not confirming
                return State.WAITING, "another trial has to end first" if other else self._place
            if refusal.status == Status.SPACE:
                return State.REFUSED, "the package does not fit its staging"
            return State.REFUSED, refusal.message
        except VerificationError as error:  # anyone on the way can spoil an answer
            return State.WAITING, error.message

    @property
    def _runs_it(self) -> bool:
        running = self.device.running
        return running is not None and running.slot_sha256 == self._release.slot_sha256

    def _conclude(self, again: bool, *, done: bool) -> Conversation[tuple[State, str] | None]:
        """With no order under way, return how the last one ended, unless another is called for."""
        device, release = self.device, self._release
        assigned = device.assigned is not None and device.assigned.id == release.id
        if device.setback and assigned and not again:
            state = State.REVERTED if was_undone(device.setback) else State.REFUSED
            return state, setback_words(device.setback, release.version)
        # The same bytes under a higher security number are sent again, to raise the device's.
        done = done and self._runs_it and device.security_number >= release.security
        if (device.setback and assigned) or (done and not assigned):
            self.device = yield Commit(device, Assigned(release))
        if not done:
            return None
        if not (standing := standing_of(self.device, (yield Now()))).verdict.trusted:
            return State.DISTRUSTED, standing.reason
        return State.CONFIRMED, f"it runs release {release.version}"

    def _attest(self) -> Conversation[tuple[State, str] | None]:
        """Bring the record up to date, or return how this call ends.

        Where every verdict costs a restart, none is asked for while the record still holds.
        """
        device, self.began = self.device, (yield Now())
        grace = _RESTART_SECONDS if device.pending_count is not None else 0
        interview = Interview(device, self._terms, self.began, restart_grace=grace)
        found = yield from interview.hear_listener()
        if isinstance(found, Attested) and not found.finding.evidence:
            yield Pause(_FIRST_PAUSE)  # a restart in mid-question looks like a refusal
            found = yield from interview.hear_listener()
        if is_stale(found) and self._is_news(_evidence(found)):
            found = yield from interview.hear_fresh_boot(found)
        if isinstance(found, Attested) and not is_stale(found):
            self.device = yield Commit(device, found)
        if interview.listener is Listener.ROM:
            yield leave_rom(device.board)
        if isinstance(found, Misdirected):
            raise WrongDeviceError(found.reason)
        if isinstance(found, Unanswered):
            raise SilenceError(found.reason)

        finding, evidence = found.finding, found.finding.evidence
        if evidence is None:
            keyless = finding.verdict is Verdict.NONE
            return State.REFUSED if keyless else State.DISTRUSTED, finding.reason
        if is_stale(found) and self._is_news(evidence):
            return State.WAITING, "its application has to restart, to be attested"
        bridged = not (evidence.by_boot_key or device.board.has_callable_rom)
        self._in_rom = interview.listener is Listener.ROM or bridged
        if self._in_rom and not finding.running and self.device.pending_count is None:
            raise NoUpdaterError
        return None

    def _is_news(self, evidence: Evidence) -> bool:
        device = self.device
        known = running_install(device), device.order_count
        doubted = self._runs_it and not standing_of(device, self.began).verdict.trusted
        return (evidence.install_id, evidence.order_count) != known or doubted

    def _confirm(self) -> Conversation[tuple[State, str]]:
        """Only the agent takes this, which shows that the new release can still be reached."""
        device, version = self.device, self._release.version
        self._place = f"release {version} is on trial"
        if not (standing := standing_of(device, (yield Now()))).verdict.trusted:
            return State.DISTRUSTED, standing.reason
        install_id = device.pending_id or b""
        request = confirmation(device.credentials.device_id, device.order_count, install_id)
        nonce = self._terms.random(RESTART_NONCE_BYTES)
        yield from self._deliver((yield Authenticate(device, request)), nonce, 0)
        self.device = yield Commit(device, Confirmed(install_id, device.running or self._release))
        end = yield from self._conclude(again=False, done=True)
        return end or (State.WAITING, "the same image is confirmed, under another version")

    def _send(self, may_begin: bool, again: bool) -> Conversation[tuple[State, str]]:
        """An order that the agent holds is replaced only `again`, when its terms may differ."""
        device, shipment = self.device, self._shipment
        idle = State.IDLE, f"release {self._release.version} has not been sent"
        self._place = "the transfer has not begun"
        if not (may_begin or is_ordered(device, shipment)):
            return idle
        check_staged(device, self._release, shipment.allow_downgrade)
        cargo = yield from load(device, shipment)
        staged = yield from self._stage(cargo, 0)
        held = staged.holds == action_for(shipment) and is_ordered(device, shipment)
        if not (held or may_begin):
            return idle
        if may_begin and (again or not held):
            yield from self._transfer(cargo, staged)
            trial = self._course.trial or Trial()
            self.device, order = yield from issue(device, shipment, cargo, trial)
            nonce = self._terms.random(RESTART_NONCE_BYTES)
            if not device.board.has_callable_rom:  # which makes the first boot a fresh one
                self.device = yield Commit(device, RestartAsked(nonce))
            self.ordered, self._place = True, "its order may not have arrived"
            yield from self._deliver(order, nonce, len(cargo.data))
        self.ordered = True
        return State.WAITING, f"release {self._release.version} is staged, and awaits a restart"

    def _transfer(self, cargo: Cargo, staged: Staged) -> Conversation[None]:
        """Erase first, since a UART loses what is in flight meanwhile."""
        board, size = self.device.board, len(cargo.data)
        sectors = min(max(int(_ERASING_SECONDS / (board.flash.erase_seconds(1) or 1)), 1), 255)
        erased = -1
        while erased < staged.erased < size:
            yield Report("erasing staging", erased := staged.erased, size)
            staged = yield from self._stage(cargo, sectors)

        device_id, fruitless = self.device.credentials.device_id, 0
        reached = furthest = staged.reached
        while reached < size:
            self._place = f"the transfer has stopped at byte {reached} of {size}"
            if fruitless == _FRUITLESS_ROUNDS:
                raise SilenceError(self._place)
            given = cargo.data, reached, self._course.piece_bytes, writing_seconds(board)
            reached = yield Pieces(_SENDING, device_id, *given)
            fruitless, furthest = (0, reached) if reached > furthest else (fruitless + 1, furthest)
            yield Report(_SENDING, min(reached, size), size)

    def _stage(self, cargo: Cargo, sectors: int) -> Conversation[Staged]:
        key = StagingKey(self.device.credentials, self.device.order_count)
        return (yield from self._call(key, key.stage(cargo, sectors), 0, sectors + 1))

    def _deliver(self, order: bytes, nonce: bytes, hashed: int) -> Conversation[Staged]:
        key = StagingKey(self.device.credentials, self.device.order_count)
        return (yield from self._call(key, key.deliver(order, nonce), hashed, 3))

    def _call(
        self, key: StagingKey, request: bytes, hashed: int, sectors: int
    ) -> Conversation[Staged]:
        board = self.device.board
        work = hashing_seconds(board, hashed) + 1.5 * sectors * board.flash.erase_seconds(1)
        return key.check(request, (yield Call(self.device.credentials.device_id, request, work)))


def _evidence(found: Outcome) -> Evidence:
    assert isinstance(found, Attested)
    assert found.finding.evidence
    return found.finding.evidence
