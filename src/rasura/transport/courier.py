"""Carries whole messages to many devices at once, through a broker that loses and repeats them."""

import os
import secrets
import threading
import time
from collections.abc import Sequence
from functools import partial
from typing import Protocol

from rasura.errors import RasuraError, SilenceError
from rasura.protocol.conversation import Call
from rasura.protocol.messages import RefusedError
from rasura.transport.broker import Broker, BrokerError

__all__ = ["Answer", "Call", "Courier", "Couriers", "MqttCourier"]

TICKET_BYTES = 8
#: What the network may take on top of a device's work, and the quiet before asking again.
PATIENCE_SECONDS = 5.0
REPEAT_SECONDS = 1.0
#: Repeats slow down to this many times that, lest they bury a bridge that is only busy.
_SLOWEST_REPEAT = 4
_TICK_SECONDS = 0.1


#: A reply, or else `RefusedError` or `SilenceError`.
Answer = bytes | RasuraError


class Courier(Protocol):
    def require(self) -> None:
        """Raise `UnreachableError` if nothing can be carried now."""

    def exchange(self, calls: Sequence[Call]) -> list[Answer]:
        """Return what became of each call, or raise as `require` does."""


class _Exchange:
    def __init__(self, calls: Sequence[Call]) -> None:
        self.calls = {os.urandom(TICKET_BYTES): call for call in calls}
        self.answers: dict[bytes, Answer] = {}
        self.complete = threading.Event()
        #: When it began, and when an answer last came to it or to one that began before it.
        self.began = self.heard = time.monotonic()


class MqttCourier:
    """Threads may share one. A ticket pairs an answer with its call; it proves nothing.

    One bridge may serve many devices in turn, so silence counts only once all that was asked
    before has stopped being answered.
    """

    def __init__(self, broker: Broker) -> None:
        from rasura.transport.mqtt import Session

        self._broker, self._asker = broker, secrets.token_hex(7)
        self._waiting: dict[tuple[str, bytes], _Exchange] = {}
        self._exchanges: set[_Exchange] = set()
        self._session = Session(broker, partial(self._topic, "answer", "+"), self._hear)

    def require(self) -> None:
        self._session.require()

    def close(self) -> None:
        self._session.close()

    def exchange(self, calls: Sequence[Call]) -> list[Answer]:
        self.require()
        exchange = _Exchange(calls)
        keys = [(call.device_id.hex(), ticket) for ticket, call in exchange.calls.items()]
        self._waiting.update(dict.fromkeys(keys, exchange))
        self._exchanges.add(exchange)
        try:
            if calls:
                self._collect(exchange)
        finally:
            self._exchanges.remove(exchange)
            for key in keys:
                self._waiting.pop(key, None)
        silence = SilenceError("the device does not answer through its broker")
        return [exchange.answers.get(ticket, silence) for ticket in exchange.calls]

    def _collect(self, exchange: _Exchange) -> None:
        allowed = max(call.work for call in exchange.calls.values()) + PATIENCE_SECONDS
        sent, pause = self._send(exchange), REPEAT_SECONDS
        exchange.heard = sent  # a cap on the rate may have held the calls back
        while not exchange.complete.wait(_TICK_SECONDS):
            self.require()
            now, heard = time.monotonic(), exchange.heard
            if now >= heard + allowed:
                return
            if heard > sent:
                pause = REPEAT_SECONDS
            if now >= max(heard, sent) + pause:
                sent = self._send(exchange, only_first=heard <= sent)
                pause = min(2 * pause, _SLOWEST_REPEAT * REPEAT_SECONDS)

    def _send(self, exchange: _Exchange, *, only_first: bool = False) -> float:
        """Publish what has no answer yet, and return the time.

        While nothing at all comes back, one call to each device is enough to find out why.
        """
        asked = set[bytes]()
        for ticket, call in exchange.calls.items():
            if ticket not in exchange.answers and not (only_first and call.device_id in asked):
                asked.add(call.device_id)
                lane = self._session.lane_of(name := call.device_id.hex())
                topic = self._topic("ask", name, lane)
                self._session.publish(lane, topic, ticket + call.request, wait=True)
        return time.monotonic()

    def _topic(self, kind: str, device: str, lane: int) -> str:
        """Each connection asks under a name of its own, so that answers are spread too."""
        return self._broker.topic(kind, device, f"{self._asker}{lane:02x}")

    def _hear(self, topic: str, payload: bytes) -> None:
        ticket, body = payload[:TICKET_BYTES], payload[TICKET_BYTES:]
        if body and (exchange := self._waiting.pop((topic.split("/")[-2], ticket), None)):
            exchange.answers[ticket] = RefusedError(body[0]) if body[0] else body[1:]
            for other in self._exchanges.copy():
                if other.began >= exchange.began:
                    other.heard = time.monotonic()
            if len(exchange.answers) == len(exchange.calls):
                exchange.complete.set()


class Couriers:
    """One courier for each broker, made when it is first needed."""

    def __init__(self) -> None:
        self._couriers: dict[Broker, MqttCourier] = {}
        self._lock, self._closed = threading.Lock(), False

    def to(self, url: str) -> MqttCourier:
        broker = Broker.parse(url)
        with self._lock:
            if self._closed:
                raise BrokerError(broker, "the connection is closed")
            if broker not in self._couriers:
                self._couriers[broker] = MqttCourier(broker)
            return self._couriers[broker]

    def close(self) -> None:
        """Exchanges that are under way raise."""
        with self._lock:
            self._closed = True
        for courier in self._couriers.values():
            courier.close()
