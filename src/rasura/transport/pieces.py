"""Sends a package to an agent with several pieces in flight, and goes back when one is lost."""

import math
from collections.abc import Callable, Sequence

from rasura.errors import RasuraError, SilenceError
from rasura.protocol.conversation import Call, Pieces
from rasura.protocol.frames import ANSWER, OVERHEAD_BYTES, Frame, Operation
from rasura.protocol.messages import RefusedError
from rasura.protocol.staging import MAX_PIECE_BYTES, piece, reached_in
from rasura.transport.courier import Answer, Courier
from rasura.transport.line import Line

#: With its frame, this fits a Bluetooth packet or two, and little is lost with one.
_FRAMED_PIECE_BYTES = 240
_MOST_FRAMES, _MESSAGES = 32, 8
_TRIES = 10


def send_frames(
    step: Pieces,
    line: Line,
    next_sequence: Callable[[], int],
    next_frame: Callable[[float], Frame | None],
    on_reached: Callable[[int, int], None],
) -> int:
    """Return the offset reached, which falls short only if the device has gone silent since.

    No more is in flight than keeps the line busy, since all of that is lost with any one piece.
    """
    data, size = step.data, step.piece_bytes or _FRAMED_PIECE_BYTES
    frame_seconds = (size + OVERHEAD_BYTES) * line.byte_seconds
    #: By sequence number, oldest first: where each piece ends, and when it left.
    flight: dict[int, tuple[int, float]] = {}
    abandoned: dict[int, tuple[int, float]] = {}
    reached = sent = step.offset
    window, quickest, misses, heard_at = 1, math.inf, 0, line.now()
    while reached < len(data) and misses < _TRIES:
        if sent < len(data) and len(flight) < window:
            part, sequence = data[sent : sent + size], next_sequence()
            line.write(Frame(Operation.STREAM, sequence, sent, part).encode())
            flight[sequence] = (sent := sent + len(part)), (heard_at := line.now())
        allowed = 2 * frame_seconds + size * step.work_per_byte + line.latency
        left = heard_at + allowed + line.patience * (1 + misses) - line.now()
        has_room = sent < len(data) and len(flight) < window
        answer = next_frame(min(left, line.byte_seconds) if has_room else left)
        if answer is None:
            lost = not has_room
            misses += lost
        elif answer.operation != Operation.STREAM | ANSWER:
            continue
        elif answer.sequence not in flight:
            if abandoned.pop(answer.sequence, None):  # so those behind it are still queued
                heard_at = line.now()
            continue
        elif answer.status:
            raise RefusedError(answer.status)
        else:
            (end, left_at), heard_at = flight.pop(answer.sequence), line.now()
            lost, quickest = answer.value < end, min(quickest, heard_at - left_at)
            if answer.value > reached:
                on_reached(reached := min(answer.value, len(data)), len(data))
                misses, sent = 0, max(sent, reached)
            else:
                misses += lost
            flight = {key: each for key, each in flight.items() if each[0] > reached}
            window = min(window + 1, math.ceil(quickest / frame_seconds) + 1, _MOST_FRAMES)
        if lost:
            abandoned, flight, sent, window = flight, {}, reached, max(window // 2, 1)
    if reached == step.offset:
        raise SilenceError("the device stopped answering in mid-transfer")
    return reached


def send_messages(steps: Sequence[Pieces], courier: Courier) -> list[int | RasuraError]:
    """Send the next few pieces to each device, in one exchange. Return how far each has come."""
    windows = list(map(_window, steps))
    answers = iter(courier.exchange([call for window in windows for call in window]))
    return [_furthest([next(answers) for _ in window]) for window in windows]


def _window(step: Pieces) -> list[Call]:
    size = step.piece_bytes or MAX_PIECE_BYTES
    return [
        Call(step.device_id, piece(at, step.data[at : at + size]), size * step.work_per_byte)
        for at in range(step.offset, len(step.data), size)[:_MESSAGES]
    ]


def _furthest(answers: list[Answer]) -> int | RasuraError:
    errors = [each for each in answers if isinstance(each, RasuraError)]
    if refusals := [each for each in errors if not isinstance(each, SilenceError)]:
        return refusals[0]
    try:
        offsets = [reached_in(each) for each in answers if isinstance(each, bytes)]
    except RasuraError as error:
        return error
    return max(offsets) if offsets else errors[0]
