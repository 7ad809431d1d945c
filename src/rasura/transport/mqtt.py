"""MQTT 5 connections that keep themselves up, for callers that are not asynchronous.

Everything goes at QoS 0. Only the two ends know what is stored or answered, so they repeat.
"""

import asyncio
import contextlib
import logging
import math
import secrets
import socket
import threading
import time
import zlib
from collections import deque
from collections.abc import Callable

from rasura.errors import StateError
from rasura.transport.broker import Broker, BrokerError, explain, limits

try:
    import aiomqtt
    from paho.mqtt.packettypes import PacketTypes
    from paho.mqtt.properties import Properties
except ImportError:
    raise StateError("no-mqtt", "MQTT needs its client: pip install '.[fleet]'") from None

_TIMEOUT_SECONDS = 10
_KEEPALIVE_SECONDS = 15
_RETRY_SECONDS = 0.5
_WAITING_MESSAGES = 4096
#: A caller who waits adds to no more than this many, nor to more than a cap lets out in this time.
_PATIENT_MESSAGES, _PATIENT_SECONDS = 64, 0.25
#: What has lain here longer is dropped. Sending it would make all behind it as late.
_STALE_SECONDS = 2
_GLANCE_SECONDS = 0.01
#: The broker drops anything longer, in place of sending it here.
_MAX_PACKET_BYTES = 32768
#: Hosted brokers take only a few in one request.
_TOPICS_AT_ONCE = 8

_LOG = logging.getLogger(__name__)
_LOG.addHandler(logging.NullHandler())


class _RefusedError(Exception):
    """The broker will not let this login subscribe."""


def _give_up(reason: str) -> None:
    raise _RefusedError(reason)


class _Lane:
    """One connection. Other threads only add to its outbox, change its topics and wake it."""

    def __init__(self, topic: str | None) -> None:
        self.topics = {topic} if topic else set[str]()
        self.outbox: deque[tuple[float, str, bytes]] = deque()
        self.state, self.asleep, self.topics_changed = "", False, False
        self.alarm = asyncio.Event()


class Session:
    """As many connections as `limits` says, each subscribed to what `topic` gives for its number.

    `on_message` gets each topic and payload. It and the others run on the session's thread. Without
    `on_refusal`, a subscription that is refused fails its connection.
    """

    def __init__(
        self,
        broker: Broker,
        topic: Callable[[int], str | None],
        on_message: Callable[[str, bytes], None],
        on_state: Callable[[str], None] = lambda state: None,
        on_refusal: Callable[[str], None] = _give_up,
    ) -> None:
        self.broker, self._login = broker, broker.login()
        self._on_message, self._on_state, self._on_refusal = on_message, on_state, on_refusal
        connections, self._rate = limits()
        self._lanes = [_Lane(topic(number)) for number in range(connections)]
        self._state, self._tried = "", threading.Event()
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(self._stay_connected())
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._closing = False
        self._thread.start()

    def require(self) -> None:
        """Wait for the first attempt to connect, and raise unless every connection is up now."""
        self._tried.wait()
        if self._state != "open":
            raise BrokerError(self.broker, self._state.removeprefix("failed: "))

    def lane_of(self, name: str) -> int:
        """Return the connection for a device. Its messages keep their order there."""
        return zlib.crc32(name.encode(errors="replace")) % len(self._lanes)

    def publish(self, lane: int, topic: str, payload: bytes, *, wait: bool = False) -> None:
        """Send if the connection is up. When too much is queued there, `wait` or drop this."""
        its = self._lanes[lane]
        few = min(_PATIENT_SECONDS * (self._rate or math.inf), _PATIENT_MESSAGES)
        room = few if wait else _WAITING_MESSAGES
        while its.state == "open" and not self._closing:
            if len(its.outbox) < room:
                its.outbox.append((time.monotonic(), topic, payload))
                return self._wake(its)
            if not wait:
                break
            time.sleep(_GLANCE_SECONDS)
        return None

    def follow(self, lane: int, *topics: str, wanted: bool = True) -> None:
        """Subscribe to further topics, also after each reconnection, or stop doing so."""
        its = self._lanes[lane]
        (its.topics.update if wanted else its.topics.difference_update)(topics)
        its.topics_changed = True
        self._wake(its)

    def close(self) -> None:
        self._closing = True
        while self._thread.is_alive():
            with contextlib.suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self._task.cancel)
            self._thread.join(_RETRY_SECONDS)

    def _wake(self, lane: _Lane) -> None:
        if lane.asleep:
            lane.asleep = False
            with contextlib.suppress(RuntimeError):  # closed in the meantime
                self._loop.call_soon_threadsafe(lane.alarm.set)

    def _run(self) -> None:
        try:
            with (
                asyncio.Runner(loop_factory=lambda: self._loop),
                contextlib.suppress(asyncio.CancelledError),
            ):
                self._loop.set_exception_handler(lambda _, facts: _LOG.debug(facts["message"]))
                self._loop.run_until_complete(self._task)
        finally:
            self._state, self._closing = "the connection is closed", True
            self._tried.set()

    async def _stay_connected(self) -> None:
        await asyncio.gather(*map(self._keep_up, self._lanes), return_exceptions=True)

    async def _keep_up(self, lane: _Lane) -> None:
        while not self._closing:
            try:
                await self._converse(lane)
            except* Exception as errors:
                cause = errors.exceptions[0]
                lost = lane.state == "open" and isinstance(cause, aiomqtt.MqttError | OSError)
                self._enter(lane, f"failed: {'connection lost' if lost else explain(cause)}")
            await asyncio.sleep(0 if self._closing else _RETRY_SECONDS)

    async def _converse(self, lane: _Lane) -> None:
        most = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        most.MaximumPacketSize = _MAX_PACKET_BYTES
        hear = self._on_message

        class Unqueued(asyncio.Queue[aiomqtt.Message]):
            """Taking from the client's queue is slower than filling it, so it would only grow."""

            def put_nowait(self, item: aiomqtt.Message) -> None:
                hear(item.topic.value, item.payload)

        async with aiomqtt.Client(
            self.broker.host,
            self.broker.port,
            identifier=f"rasura-{secrets.token_hex(8)}",
            protocol=aiomqtt.ProtocolVersion.V5,
            properties=most,
            timeout=_TIMEOUT_SECONDS,
            keepalive=_KEEPALIVE_SECONDS,
            queue_type=Unqueued,
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
            logger=_LOG,
            **self._login,
        ) as client:
            held = await self._subscribe(client, lane, set())
            lane.outbox.clear()
            self._enter(lane, "open")
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._send(client, lane, held))
                await anext(client.messages)  # which raises when the connection ends

    async def _send(self, client: aiomqtt.Client, lane: _Lane, held: set[str]) -> None:
        task, due = asyncio.current_task(), 0.0
        while task and not task.cancelling():  # before Python 3.12, a publish can swallow that
            if lane.topics_changed:
                held = await self._subscribe(client, lane, held)
            elif lane.outbox and lane.outbox[0][0] < time.monotonic() - _STALE_SECONDS:
                lane.outbox.popleft()
            elif lane.outbox:
                if self._rate:  # lost time is never made up, so no second holds more
                    await asyncio.sleep(due - time.monotonic())
                    due = time.monotonic() + 1 / self._rate
                with contextlib.suppress(ValueError):  # a topic made from a stranger's is illegal
                    await client.publish(*lane.outbox.popleft()[1:])
            else:
                lane.asleep = True
                if not (lane.outbox or lane.topics_changed):
                    await lane.alarm.wait()
                lane.alarm.clear()

    async def _subscribe(self, client: aiomqtt.Client, lane: _Lane, held: set[str]) -> set[str]:
        """Return the topics that are held afterwards."""
        lane.topics_changed = False
        wanted = set(lane.topics)
        for topic in held - wanted:
            await client.unsubscribe(topic)
        new = sorted(wanted - held)
        for first in range(0, len(new), _TOPICS_AT_ONCE):
            topics = new[first : first + _TOPICS_AT_ONCE]
            answers = await client.subscribe([(topic, 0) for topic in topics])
            for topic, granted in zip(topics, answers, strict=True):
                if getattr(granted, "is_failure", False):
                    self._on_refusal(f"cannot subscribe to {topic}: {granted}")
        return wanted

    def _enter(self, lane: _Lane, state: str) -> None:
        """The session is as its first connection that has failed, or open once all are."""
        lane.state = state
        states = [each.state for each in self._lanes]
        whole = next((each for each in states if each.startswith("failed")), min(states))
        if whole and whole != self._state:
            self._state = whole
            self._on_state(whole)
        if whole:
            self._tried.set()
