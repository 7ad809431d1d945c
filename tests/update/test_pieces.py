"""Pieces in flight, against a model of an agent on a line that delays and loses them."""

import random

import pytest

from rasura.errors import SilenceError
from rasura.protocol.conversation import Pieces
from rasura.protocol.frames import ANSWER, Decoder, Frame
from rasura.transport import Channel

DATA = random.Random(0).randbytes(30_000)


class Modelled:
    byte_seconds, latency, patience = 10 / 115200, 0.1, 0.2

    def __init__(self, loss, round_trip=0.1):
        self.held, self.sizes, self._now, self._free = b"", [], 0.0, 0.0
        self._chance, self._loss, self._delay, self._due = random.Random(1), loss, round_trip, []

    def write(self, data):
        (frame,) = Decoder().feed(data)
        self.sizes.append(len(frame.body))
        self._free = max(self._free, self._now) + len(data) * self.byte_seconds
        if self._chance.random() >= self._loss:
            self.held += frame.body if frame.value == len(self.held) else b""
            answer = Frame(frame.operation | ANSWER, frame.sequence, len(self.held))
            if self._chance.random() >= self._loss:
                self._due.append((self._free + self._delay, answer.encode()))

    def read(self, timeout):
        if not self._due or self._due[0][0] > self._now + timeout:
            self._now += timeout
            return b""
        at, data = self._due.pop(0)
        self._now = max(self._now, at)
        return data

    def now(self):
        return self._now


def send(line, size=None):
    return Channel(line).take(Pieces("", b"", DATA, 0, size, 0), lambda *_: None)


@pytest.mark.parametrize("loss", [0, 0.02, 0.2])
@pytest.mark.parametrize("size", [64, 240])
def test_every_byte_arrives_in_pieces_of_the_chosen_size(loss, size):
    line = Modelled(loss)
    assert (send(line, size), line.held, max(line.sizes)) == (len(DATA), DATA, size)
    if not loss:
        assert sum(line.sizes) == len(DATA)
        assert line.now() < len(line.sizes) * line.latency / 2  # so several were in flight


def test_answers_that_fit_no_piece_do_not_keep_it_waiting():
    class Babbling(Modelled):
        def read(self, timeout):
            self._now += min(timeout, 0.01)
            assert self._now < 60
            return Frame(4 | ANSWER, self._chance.randrange(256), 0).encode()

    with pytest.raises(SilenceError):
        send(Babbling(1))
