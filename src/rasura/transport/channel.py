"""Reliable requests over a line that loses bytes and carries log text."""

import contextlib
import secrets
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any

from rasura.errors import RasuraError, SilenceError, UnreachableError, VerificationError
from rasura.protocol import conversation as steps
from rasura.protocol.bounds import CELL_BYTES
from rasura.protocol.frames import (
    ANSWER,
    IDLE,
    MAX_BODY_BYTES,
    OVERHEAD_BYTES,
    Decoder,
    Frame,
    Listener,
    Operation,
)
from rasura.protocol.messages import RefusedError
from rasura.transport.line import (
    Line,
    Prompt,
    StoppedError,
    VanishedError,
    can_reset,
    in_background,
    set_baud,
)
from rasura.transport.pieces import send_frames

MAX_REPLY_BYTES = 16384
_TRIES = 10
_RESETS = 3
#: The pause between knocks. Once it has heard a byte, the ROM gives up after 100 ms of silence.
_KNOCK_PAUSE = 0.02
#: Before that it listens for only 4 ms, so the line stirs more often.
_STIR_PAUSE = 0.002
#: How long a device may take from a restart to its ROM.
_START_UP = 1.0
#: How long a USB adapter may take to come back, and an application to restart when asked.
_REAPPEAR_SECONDS, _PLEA_SECONDS = 3.0, 5.0
#: An application may wait for a quiet line to restart. Its ROM then waits 2 s for a knock.
_PLEA_PAUSE = 0.25
#: A ROM returns to its first rate unless it gets a frame at the new one within half a second.
_FALL_BACK_SECONDS = 0.6
_LESSER_BAUDS = (460_800, 230_400)
_TRIAL = bytes(range(256)) * 4
_SMALLEST_WINDOW = 32
_FIRST_PART_BYTES = 128
#: A busy device is asked again this often, in case it never heard the request.
_LONGEST_QUIET = 1.0


class Channel:
    """The courier of one wire.

    One request is in flight at a time, since a flash write stalls the device's UART.
    """

    def __init__(
        self, line: Line, prompt: Prompt | None = None, max_baud: int | None = None
    ) -> None:
        self.line, self._prompt, self._max_baud = line, prompt, max_baud
        self._usual_baud, self._hurried = round(10 / line.byte_seconds), False
        self._decoder = Decoder()
        self._inbox: deque[Frame] = deque()
        self._sequence = secrets.randbelow(256)  # so that answers to a killed process do not fit
        self._window = MAX_BODY_BYTES
        self._streak = 0
        #: The most that recent answers took beyond their bytes and their work.
        self._delay = line.patience / 2
        self._silent_rounds = 0

    def require(self) -> None:
        """A wire's failure concerns only its own device, and so is that device's answer."""

    def exchange(self, calls: Sequence[steps.Call]) -> list[bytes | RasuraError]:
        answers: list[bytes | RasuraError] = []
        for call in calls:
            try:
                answers.append(self.call(call.request, call.work))
            except RasuraError as error:
                answers.append(error)
        return answers

    def close(self) -> None:
        """Close the line. A visit that was broken off must not leave its ROM at a raised rate."""
        with contextlib.closing(self.line), contextlib.suppress(RasuraError, StoppedError):
            self._slow_down()

    def take(self, step: steps.Step, progress: Callable[[str, int, int], None]) -> Any:
        """Take a step of a conversation that needs a wire."""
        match step:
            case steps.Knock():
                return self.knock()
            case steps.Pause(seconds):
                return self._listen(seconds)
            case steps.Pieces():
                tell = partial(progress, step.name)
                return send_frames(step, self.line, self._next_sequence, self._next_frame, tell)
            case steps.CanReset():
                return can_reset(self.line)
            case steps.EnterRom(power, plea, doubted):
                return self.enter_rom(power=power, plea=plea, doubted=doubted)
            case steps.LeaveRom(work):
                with contextlib.suppress(UnreachableError):  # no reason to lose a result
                    return self.boot(work)
            case steps.Hurry(baud):
                self.hurry(baud)
                return steps.Pace(self.line.byte_seconds, self.round_trip)
            case steps.Stopwatch():
                return self.line.now()
            case steps.Stream(name, parts, work_per_byte):
                done, total = 0, sum(len(data) for _, data in parts)

                def advance(count: int) -> None:
                    nonlocal done
                    progress(name, done := done + count, total)

                for offset, data in parts:
                    self.stream(offset, data, work_per_byte, advance)
            case steps.Probe(cell, bound):
                return self.probe(cell, bound)
            case steps.Rehearse(bound):
                answer, seconds = self._time(Operation.GET, CELL_BYTES << 16, bound)
                return None if answer is None else seconds
            case steps.Finish(body, work):
                return self.finish(body, work)
            case _:
                raise TypeError(f"{step} is no step on a wire")
        return None

    def knock(self, tries: int = 3) -> Listener | None:
        """Return who is listening, if anyone is."""
        try:
            answer = self._ask(Operation.BEGIN, tries=tries)
        except (SilenceError, RefusedError):
            return None
        return Listener.ROM if answer.value == Listener.ROM else Listener.AGENT

    def enter_rom(
        self, *, power: bool = False, plea: bytes | None = None, doubted: bool = False
    ) -> None:
        """Restart the device, and catch the ROM while it listens.

        Where the line has no way to, a ROM that listens already will do. Failing that, the agent
        is sent the `plea`, and last the operator is asked. A `doubted` ROM never spares them.
        """
        by_hand = power or (doubted and self._prompt is not None)
        self._slow_down()
        for _ in range(_RESETS):
            if (restart := self.line.restart(power=power)) is None:
                if not by_hand and (self.knock() is Listener.ROM or self._plead(plea)):
                    return
                restart, plea = self._by_hand(power), None
            if self._catch_rom(restart, _START_UP):
                return
        raise SilenceError(
            "the ROM did not answer after a reset; check power, wiring and baud rate"
        )

    def hurry(self, most: int) -> None:
        """Move a listening ROM to the highest rate, up to `most`, that carries a long frame."""
        most = min(most, self._max_baud or most)
        rates = [rate for rate in {most, *_LESSER_BAUDS} if self._usual_baud < rate <= most]
        for rate in sorted(rates, reverse=True):
            if self._hurried or not set_baud(self.line, None):
                return
            self._ask(Operation.BEGIN)
            with contextlib.suppress(RefusedError):  # its chip lacks that rate
                self._ask(Operation.BAUD, rate)
                self._try_rate(rate)

    def call(self, request: bytes, work: float = 0.0) -> bytes:
        """Return the reply to a message, which the device may take `work` seconds over."""
        self._ask(Operation.BEGIN)
        self._send(Operation.PUT, 0, request)
        return self._fetch(work)

    def stream(
        self, offset: int, data: bytes, work_per_byte: float, on_sent: Callable[[int], None]
    ) -> None:
        """Deliver fill or image. `on_sent` learns how many more bytes were acknowledged."""
        self._send(Operation.STREAM, offset, data, work_per_byte, on_sent)

    @property
    def round_trip(self) -> float:
        """What an honest timed round takes at most on this line."""
        stuffing = 8
        return (
            2 * OVERHEAD_BYTES + CELL_BYTES + stuffing
        ) * self.line.byte_seconds + self.line.latency

    def probe(self, index: int, bound: float) -> tuple[bytes | None, float]:
        """Time one round. It is never repeated: return None for the cell if no answer came."""
        return self._time(Operation.PROBE, index, bound)

    def _time(self, operation: Operation, value: int, bound: float) -> tuple[bytes | None, float]:
        request = Frame(operation, self._next_sequence(), value)
        start = self.line.now()
        self.line.write(request.encode())
        answer = self._await(request, bound + self._timeout(0, self._silent_rounds))
        self._silent_rounds = 0 if answer else self._silent_rounds + 1
        return _accepted(answer).body if answer else None, self.line.now() - start

    def finish(self, body: bytes, work: float) -> bytes:
        """End the stream, and return the reply that this leaves."""
        self._ask(Operation.FINISH, body=body, work=work)
        return self._fetch(0.0)

    def boot(self, work: float) -> None:
        """Let the ROM start the slot. If this is lost, it does so after 30 s of silence."""
        self._slow_down()  # a ROM with nothing to start would stay at a raised rate
        request = Frame(Operation.BOOT, self._next_sequence())
        for misses in range(3):
            self.line.write(request.encode())
            if self._await(request, self._timeout(0, misses) + work):
                return

    def _try_rate(self, rate: int) -> None:
        if set_baud(self.line, rate):
            self._hurried = True
            with contextlib.suppress(SilenceError):
                self._ask(Operation.PUT, 0, _TRIAL, tries=2)
                return
        self._slow_down()  # only its answers may have been lost
        self._listen(_FALL_BACK_SECONDS)

    def _slow_down(self) -> None:
        """Return both ends to the usual rate."""
        if self._hurried:
            self._hurried = False
            try:
                for _ in range(_RESETS):
                    request = Frame(Operation.BAUD, self._next_sequence(), self._usual_baud)
                    self.line.write(request.encode())
                    if self._await(request, self.round_trip):
                        break
            finally:
                set_baud(self.line, None)

    def _plead(self, plea: bytes | None) -> bool:
        """Return whether the agent has restarted the device into its ROM."""
        if plea is None:
            return False
        try:
            self._ask(Operation.BEGIN)
            self._send(Operation.PUT, 0, plea)
            self._ask(Operation.GET, _FIRST_PART_BYTES << 16, tries=1)
        except RefusedError:
            if self.knock() is not Listener.ROM:  # which knows nothing of the plea
                return False
        except (SilenceError, VanishedError):
            pass  # a prompt restart can swallow the reply
        (begun := Future[None]()).set_result(None)
        return self._catch_rom(begun, _PLEA_SECONDS, outwait_agent=True)

    def _by_hand(self, power: bool) -> Future[None]:
        if self._prompt is None:
            what = "power" if power else "reset"
            raise UnreachableError(
                f"no-{what}",
                f"this port has no {what} line; give --{what}-line or --{what}-command, "
                "or run in a terminal to be prompted",
            )
        what = "Switch the device off for a few seconds and on" if power else "Reset the device"
        return in_background(partial(self._prompt, what))

    def _catch_rom(
        self, restart: Future[None], seconds: float, *, outwait_agent: bool = False
    ) -> bool:
        while not restart.done():
            with contextlib.suppress(VanishedError):
                self._knock_once(self._next_sequence())
        restart.result()
        # An answer to an earlier knock could come from before the reset, so it does not count.
        sequence, began = self._next_sequence(), self.line.now()
        deadline = began + (seconds := seconds + 2 * self.round_trip)
        while self.line.now() < deadline:
            try:
                answer = self._knock_once(sequence)
            except VanishedError:
                if self.line.now() > began + _REAPPEAR_SECONDS:
                    raise
                deadline = self.line.now() + seconds
                continue
            if answer:
                self._settle()
                if answer.value == Listener.ROM or not outwait_agent:
                    return answer.value == Listener.ROM
                self._listen(_PLEA_PAUSE)
        return False

    def _knock_once(self, sequence: int) -> Frame | None:
        request, until = Frame(Operation.BEGIN, sequence), self.line.now() + self._knock_seconds
        stir = max(_STIR_PAUSE, 2 * self.line.byte_seconds)
        try:
            self.line.write(request.encode())
            wait = OVERHEAD_BYTES * self.line.byte_seconds + stir
            while not (answer := self._await(request, wait)) and self.line.now() + stir < until:
                self.line.write(IDLE)
                wait = stir
        except VanishedError:
            time.sleep(_STIR_PAUSE)
            raise
        return answer

    @property
    def _knock_seconds(self) -> float:
        return OVERHEAD_BYTES * self.line.byte_seconds + _KNOCK_PAUSE

    def _settle(self) -> None:
        """Let the answers to knocks that are still on their way pass by."""
        self._listen(min(self.line.latency, self._knock_seconds))

    def _listen(self, seconds: float) -> None:
        self._await(Frame(0, 0), seconds)

    def _send(
        self,
        operation: Operation,
        offset: int,
        data: bytes,
        work_per_byte: float = 0.0,
        on_sent: Callable[[int], None] = lambda count: None,
    ) -> None:
        done = furthest = misses = 0
        while done < len(data):
            part = data[done : done + self._window]
            furthest = max(furthest, done + len(part))
            request = Frame(operation, self._next_sequence(), offset + done, part)
            answer = self._exchange(request, 0, len(part) * work_per_byte, misses)
            misses = 0 if answer else misses + 1
            if answer:
                # After a lost acknowledgement the device is ahead of this part. It never goes back.
                reached = answer.value - offset
                if not done < reached <= furthest:
                    raise VerificationError("lost-place", "the device lost its place in a transfer")
                on_sent(reached - done)
                done = reached

    def _fetch(self, work: float) -> bytes:
        first = self._ask(Operation.GET, _FIRST_PART_BYTES << 16, work=work)
        reply, length, misses = first.body, first.value, 0
        if length > MAX_REPLY_BYTES:
            raise VerificationError("malformed-reply", f"the device offers a {length}-byte reply")
        while len(reply) < length:
            wanted = min(self._window, length - len(reply))
            request = Frame(Operation.GET, self._next_sequence(), wanted << 16 | len(reply))
            answer = self._exchange(request, wanted, 0.0, misses)
            misses = 0 if answer else misses + 1
            if answer:
                # Short parts would let a device spin a reply out for hours.
                if (answer.value, len(answer.body)) != (length, wanted):
                    raise VerificationError("lost-place", "the device lost its place in a reply")
                reply += answer.body
        return reply

    def _exchange(self, request: Frame, expected: int, work: float, misses: int) -> Frame | None:
        """Try one window of a transfer, and fit the next window to how the line is doing."""
        if misses >= _TRIES:
            raise SilenceError("the device stopped answering in mid-transfer")
        frame, start = request.encode(), self.line.now()
        body_bytes = len(frame) - OVERHEAD_BYTES + expected  # stuffing can double a body
        self.line.write(frame)
        answer = self._await(request, self._timeout(body_bytes, misses) + work)
        if not answer:
            self._streak, self._window = 0, max(self._window // 2, _SMALLEST_WINDOW)
            return None
        delay = self.line.now() - start - self._on_the_wire(body_bytes) - work
        self._delay = max(delay, 0.8 * self._delay)
        self._streak += 1
        if self._streak % 16 == 0:
            self._window = min(self._window * 2, MAX_BODY_BYTES)
        return _accepted(answer)

    def _ask(
        self,
        operation: Operation,
        value: int = 0,
        body: bytes = b"",
        *,
        work: float = 0.0,
        tries: int = _TRIES,
    ) -> Frame:
        """Repeat a short request until it is answered. Tries count only once `work` has passed."""
        request = Frame(operation, self._next_sequence(), value, body)
        busy_until = self.line.now() + work
        misses = 0
        while misses < tries:
            overdue = self.line.now() >= busy_until
            self.line.write(request.encode())
            timeout = self._timeout(len(body) + _FIRST_PART_BYTES, misses)
            if answer := self._await(
                request, timeout + (0 if overdue else min(work, _LONGEST_QUIET))
            ):
                return _accepted(answer)
            misses += overdue
        raise SilenceError("the device does not answer")

    def _timeout(self, body_bytes: int, misses: int) -> float:
        """Wait little longer than answers have been taking, and twice that after each miss."""
        line = self.line
        learnt = max(2 * self._delay, line.patience / 10) * 2 ** min(misses, _TRIES)
        longest = line.latency + line.patience * (1 + misses / 2)
        return self._on_the_wire(body_bytes) + min(learnt, longest)

    def _on_the_wire(self, body_bytes: int) -> float:
        return 1.1 * (body_bytes + 2 * OVERHEAD_BYTES) * self.line.byte_seconds

    def _await(self, request: Frame, timeout: float) -> Frame | None:
        deadline = self.line.now() + timeout
        wanted = (request.operation | ANSWER, request.sequence)
        while frame := self._next_frame(deadline - self.line.now()):
            if (frame.operation, frame.sequence) == wanted:
                break
        return frame

    def _next_frame(self, timeout: float) -> Frame | None:
        deadline = self.line.now() + timeout
        while not self._inbox:
            if (left := deadline - self.line.now()) <= 1e-6:
                return None
            self._inbox += self._decoder.feed(self.line.read(left))
        return self._inbox.popleft()

    def _next_sequence(self) -> int:
        self._sequence = (self._sequence + 1) % 256
        return self._sequence


def _accepted(answer: Frame) -> Frame:
    if answer.status:
        raise RefusedError(answer.status)
    return answer
