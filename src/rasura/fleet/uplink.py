"""Readings through a broker. Gateways share one subscription, so each packet reaches one."""

from collections.abc import Callable
from typing import NamedTuple

from rasura.transport.broker import Broker

_SHARE = "$share/rasura"
_LONGEST_NAME = 64


class Topic(NamedTuple):
    """The way back to a sender."""

    listener: "MqttListener"
    name: str

    def send(self, packet: bytes) -> None:
        session = self.listener.session
        session.publish(session.lane_of(self.name), session.broker.topic("down", self.name), packet)


class MqttListener:
    def __init__(
        self, broker: Broker, deliver: Callable[[Topic, bytes], None], report: Callable[[str], None]
    ) -> None:
        from rasura.transport.mqtt import Session

        self._deliver = deliver
        shared = f"{_SHARE}/{broker.topic('up', '+')}"
        self.session = Session(broker, lambda lane: shared, self._hear, report)

    def _hear(self, topic: str, packet: bytes) -> None:
        if len(name := topic.rpartition("/")[2]) <= _LONGEST_NAME:
            self._deliver(Topic(self, name), packet)
