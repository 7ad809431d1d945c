"""A bridge's side of the broker: which topics lead to which device, and what has been answered."""

import threading
from collections.abc import Callable
from typing import NamedTuple, Protocol

from rasura.protocol.messages import RefusedError
from rasura.transport.broker import Broker
from rasura.transport.courier import TICKET_BYTES

#: Of each device. An update keeps several requests in flight, and repeats any of them.
_KEPT_ANSWERS = 64


class Ask(NamedTuple):
    name: str
    asker: str
    ticket: bytes
    request: bytes


class End(Protocol):
    """A device. Neither method may wait, since all devices share the caller's thread."""

    def ask(self, ask: Ask) -> None:
        """See that `Junction.answer` is called, unless the device is silent."""

    def send(self, packet: bytes) -> None: ...


class Junction:
    """Threads may share one. It subscribes only to the topics of the devices that are attached."""

    def __init__(
        self, broker: Broker, on_state: Callable[[str], None], on_refusal: Callable[[str], None]
    ) -> None:
        from rasura.transport.mqtt import Session

        self._ends: dict[str, tuple[End, dict[tuple[str, bytes], bytes]]] = {}
        self._lock = threading.Lock()
        self.session = Session(broker, lambda lane: None, self._hear, on_state, on_refusal)

    def attach(self, name: str, end: End) -> None:
        self._ends[name] = end, {}
        self._follow(name, wanted=True)

    def detach(self, name: str) -> None:
        del self._ends[name]
        self._follow(name, wanted=False)

    def at(self, name: str) -> End | None:
        return self._ends.get(name, (None,))[0]

    def uplink(self, name: str, packet: bytes) -> None:
        self._publish(packet, "up", name)

    def answer(self, ask: Ask, reply: bytes | RefusedError) -> None:
        body = bytes([reply.status]) if isinstance(reply, RefusedError) else b"\0" + reply
        with self._lock:
            kept = self._ends.get(ask.name, (None, {}))[1]
            kept[ask.asker, ask.ticket] = body
            if len(kept) > _KEPT_ANSWERS:
                del kept[next(iter(kept))]
        self._publish(ask.ticket + body, "answer", ask.name, ask.asker)

    def close(self) -> None:
        self.session.close()

    def _hear(self, topic: str, payload: bytes) -> None:
        kind, *levels = topic.removeprefix(self.session.broker.topic("")).split("/")
        if not (levels and (attached := self._ends.get(levels[0]))):
            return
        (end, kept), ticket = attached, payload[:TICKET_BYTES]
        if kind == "down":
            end.send(payload)
        elif kind == "ask" and len(levels) == 2 and len(payload) > TICKET_BYTES:
            if body := kept.get((levels[1], ticket)):
                self._publish(ticket + body, "answer", *levels)
            else:
                end.ask(Ask(levels[0], levels[1], ticket, payload[TICKET_BYTES:]))

    def _publish(self, payload: bytes, kind: str, name: str, *asker: str) -> None:
        topic = self.session.broker.topic(kind, name, *asker)
        self.session.publish(self.session.lane_of(name), topic, payload)

    def _follow(self, name: str, *, wanted: bool) -> None:
        topic = self.session.broker.topic
        topics = topic("ask", name, "+"), topic("down", name)
        self.session.follow(self.session.lane_of(name), *topics, wanted=wanted)
