"""Attestation: asking a device until its answers settle a verdict."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rasura.board import Board
from rasura.errors import RasuraError, UnreachableError, UsageError, VerificationError
from rasura.protocol import Random
from rasura.protocol.appraisal import WEEK, Finding, appraise, needs_fresh_boot
from rasura.protocol.attestation import (
    NONCE_BYTES,
    RESTART_NONCE_BYTES,
    Boot,
    BootChallenge,
    Challenge,
    Evidence,
    Question,
)
from rasura.protocol.changes import Ask, Attested, Misdirected, RestartAsked, Unanswered
from rasura.protocol.conversation import (
    Answered,
    Asking,
    Call,
    Commit,
    Conversation,
    EnterRom,
    Knock,
    Now,
    Pause,
    greet,
    leave_rom,
    order,
    send,
)
from rasura.protocol.frames import Listener
from rasura.protocol.messages import UNSTAMPED, RefusedError, Status
from rasura.protocol.ownership import write_record
from rasura.protocol.record import Device, Reference, Verdict
from rasura.protocol.standing import Standing, standing_of
from rasura.protocol.visit import plea_of, stranger_in

_TRIES_FOR_A_FRESH_ANSWER = 4
#: The seconds before each look at whether an application has restarted as it was asked to.
_RESTART_PAUSES = (0.5, 1.0, 2.0)
#: A restart is asked for at this share of a boot's life, so that the application has a choice.
_NOTICE = 6 / 7

Outcome = Attested | Unanswered | Misdirected


@dataclass(frozen=True)
class Terms:
    """What evidence is judged by."""

    #: Those for the device's board.
    releases: Sequence[Reference]
    #: How long a trusting verdict lasts, in seconds.
    valid_for: float
    random: Random
    #: How long a boot key counts after the last fresh boot.
    max_boot_age: float = WEEK


def require_secret(board: Board) -> None:
    if not board.keeps_secret:
        raise UsageError(
            "no-isolation",
            f"{board.name} cannot be attested: it has no isolation, so malware could read any key "
            "that the ROM can. It can still be erased and restored",
        )


def attest(
    device: Device, terms: Terms, *, may_reset: bool, force_reset: bool = False
) -> Conversation[Standing]:
    """Ask through the application's agent if there is one that answers well; else reset.

    A device that says it is another is reset only with `force_reset`.
    """
    require_secret(device.board)
    interview = Interview(device, terms, (yield Now()))
    outcome = yield from interview.hear_fresh_boot((yield from interview.hear_listener()))
    if isinstance(outcome, Unanswered) and may_reset and interview.listener:
        outcome = yield from interview.unless_misdirected(outcome)
    spared = isinstance(outcome, Misdirected) and not force_reset
    if may_reset and not spared and not _is_settled(outcome):
        if interview.boot and isinstance(outcome, Attested) and not outcome.finding.evidence:
            yield Commit(device, outcome)  # an ended boot's key is in use, whatever the ROM says
        outcome = yield from interview.hear_after_reset(outcome)

    first = device.checked_at is None and device.credentials.takes_macs
    if first and interview.listener is Listener.ROM and _is_settled(outcome):
        with contextlib.suppress(UnreachableError, VerificationError):
            yield from write_record(device, terms.random)  # it may have come from a factory
    device = yield Commit(device, outcome)
    standing = standing_of(device, now := (yield Now()))
    ageing = needs_fresh_boot(device, now, interview.boot_life(now, _NOTICE))
    if interview.listener is Listener.ROM:
        yield leave_rom(device.board)
    elif interview.boot and standing.verdict.trusted and device.board.locks_slot and ageing:
        yield from interview.ask_for_restart()
    return standing


def challenge(
    device: Device, question: Question, random: Random, asks: list[Ask]
) -> Conversation[Evidence]:
    """Return an answer that the ROM gave after this began. Each request is added to `asks`."""
    for _ in range(_TRIES_FOR_A_FRESH_ANSWER):
        asks.append(ask := (yield Asking(device)))
        nonce = random(NONCE_BYTES)
        put = Challenge(device.credentials, UNSTAMPED, ask.position, ask.key, nonce, question)
        stamp, reply = yield from order(device, put.encode(), hashed=question.length)
        evidence = replace(put, stamp=stamp).check(reply)
        if (yield Answered(device, ask, evidence.next_key)):
            return evidence
    raise UnreachableError("contended", f"another verifier keeps asking {device.name} at once")


class Interview:
    """The questions of one visit, which began at `since`. Nothing here commits a verdict.

    With no lock on the slot, a restart that was asked for `restart_grace` seconds ago still counts.
    """

    def __init__(
        self, device: Device, terms: Terms, since: float, *, restart_grace: float = 0
    ) -> None:
        self._device, self._terms, self._since, self._grace = device, terms, since, restart_grace
        self._asks: list[Ask] = []
        #: Who answered the last knock, and the boot whose key answered the last question.
        self.listener: Listener | None = None
        self.boot: Boot | None = None

    def hear_listener(self) -> Conversation[Outcome]:
        """Question whoever is listening now."""
        try:
            self.listener = yield Knock()
        except UnreachableError as error:
            return Unanswered(str(error), self._since)
        if self.listener is None:
            return Unanswered("the device does not answer", self._since)
        return (yield from self._hear(None))

    def hear_fresh_boot(self, outcome: Outcome) -> Conversation[Outcome]:
        """If all that is wrong is the boot's age, ask for a restart, and look a few times more."""
        for seconds in _RESTART_PAUSES:
            if not self.boot or not is_stale(outcome):
                break
            if seconds == _RESTART_PAUSES[0] and not (yield from self.ask_for_restart()):
                break
            yield Pause(seconds)
            later = yield from self.hear_listener()
            outcome = outcome if isinstance(later, Unanswered) else later
        return outcome

    def hear_rom(self, install_id: bytes | None = None) -> Conversation[Outcome]:
        """Question a ROM that is known to listen. `install_id` is of an install just made."""
        self.listener = Listener.ROM
        return (yield from self._hear(install_id))

    def hear_after_reset(self, before: Outcome) -> Conversation[Outcome]:
        """Question the ROM. If that says nothing, what was heard `before` stands."""
        try:
            yield EnterRom(plea=plea_of(self.boot, self._terms.random))
        except RasuraError as error:
            if isinstance(before, Unanswered) and before.reason != str(error):
                return replace(before, reason=f"{before.reason}, and {error}")
            return before
        after = yield from self.hear_rom()
        return before if isinstance(after, Unanswered) and isinstance(before, Attested) else after

    def unless_misdirected(self, outcome: Outcome) -> Conversation[Outcome]:
        """A failure counts against this device unless the hello names another."""
        try:
            hello = yield from greet(self._device.credentials.device_id)
        except (UnreachableError, VerificationError):
            return outcome
        stranger = yield from stranger_in(hello, self._device)
        return Misdirected(stranger) if stranger else outcome

    def ask_for_restart(self) -> Conversation[bool]:
        """Return whether the agent has taken the request. The application chooses the moment."""
        assert self.boot
        nonce = self._terms.random(RESTART_NONCE_BYTES)
        asked: Device = yield Commit(self._device, RestartAsked(nonce))
        self._device = replace(
            self._device, restart_nonce=nonce, restart_asked_at=asked.restart_asked_at
        )
        try:
            yield from send(self._call(self.boot.restart_request(nonce)))
        except VerificationError:
            return False
        except UnreachableError:
            pass  # a prompt restart can swallow the reply
        return True

    def boot_life(self, now: float, share: float = 1) -> float:
        """Return how old a fresh boot may be. One of this visit always counts.

        A slot that is not locked may have changed since any other.
        """
        allowed = share * self._terms.max_boot_age if self._device.board.locks_slot else self._grace
        return max(allowed, now - self._since)

    def _hear(self, install_id: bytes | None) -> Conversation[Outcome]:
        device, terms, self.boot = self._device, self._terms, None
        now = yield Now()
        dialogue = appraise(device, terms.releases, now, install_id, self.boot_life(now))
        try:
            question = next(dialogue)
            while True:
                question = dialogue.send((yield from self._ask(question)))
        except StopIteration as end:
            return self._attested(end.value)
        except UnreachableError as error:
            return Unanswered(str(error), self._since)
        except VerificationError as error:
            return (yield from self.unless_misdirected(self._attested(_failure(error))))

    def _ask(self, question: Question) -> Conversation[Evidence]:
        if self.listener is not Listener.ROM and not self._device.board.has_callable_rom:
            try:
                return (yield from self._ask_agent(question))
            except RefusedError as refusal:
                if refusal.status == Status.NO_KEY:
                    raise _KeylessError from None
                if refusal.status != Status.UNSUPPORTED:  # else a bridge has reached the ROM
                    raise
        return (yield from challenge(self._device, question, self._terms.random, self._asks))

    def _ask_agent(self, question: Question) -> Conversation[Evidence]:
        """A boot key vouches for an image's digest, where a question is about a whole slot's."""
        self._asks.append((yield Asking(self._device, signed=False)))
        put = BootChallenge(self._device.credentials, self._terms.random(NONCE_BYTES))
        self.boot = put.check((yield from send(self._call(put.encode()))))
        digest = self.boot.evidence.measurement
        slots = (each.slot_sha256 for each in self._terms.releases if each.image_sha256 == digest)
        measurement = next(slots, digest)
        matches = measurement == question.expected
        return replace(self.boot.evidence, measurement=measurement, matches=matches)

    def _call(self, request: bytes) -> Call:
        return Call(self._device.credentials.device_id, request, 0.1)

    def _attested(self, finding: Finding) -> Attested:
        ask, terms = self._asks[-1] if self._asks else None, self._terms
        return Attested(finding, ask, terms.valid_for, max_boot_age=terms.max_boot_age)


class _KeylessError(VerificationError):
    def __init__(self) -> None:
        super().__init__("no-boot-key", "its application runs without keys: its boots are spent")


def _failure(error: VerificationError) -> Finding:
    """Return the finding for a device that answered, and proved nothing."""
    refused = isinstance(error, RefusedError) and error
    if isinstance(error, _KeylessError) or (refused and refused.status == Status.GENERATION):
        return Finding(Verdict.NONE, str(error))
    cause = refused.explanation if refused else error
    return Finding(Verdict.CONTRAINDICATED, f"identity not proved: {cause}")


def is_stale(outcome: Outcome) -> bool:
    """Whether all that is wrong is the age of the boot."""
    if not isinstance(outcome, Attested) or not (evidence := outcome.finding.evidence):
        return False
    return evidence.by_boot_key and outcome.finding.verdict is Verdict.NONE


def _is_settled(outcome: Outcome) -> bool:
    proved = isinstance(outcome, Attested) and outcome.finding.evidence is not None
    return proved and not is_stale(outcome)
