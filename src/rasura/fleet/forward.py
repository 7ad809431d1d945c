"""Passes readings and alerts on to another system by MQTT: in order, and each at least once."""

import itertools
import json
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any
from urllib.parse import quote

from rasura.errors import StateError, UsageError
from rasura.fleet.shapes import alert_json, reading_json
from rasura.store.alerts import Alerts
from rasura.store.database import Database
from rasura.store.readings import Readings
from rasura.store.settings import get_setting, set_settings
from rasura.transport.broker import Broker, BrokerError, explain, is_loopback

try:
    from paho.mqtt import client as paho
    from paho.mqtt.enums import CallbackAPIVersion
except ImportError:
    raise StateError("no-mqtt", "MQTT needs its client: pip install '.[fleet]'") from None

_AT_ONCE = 1000
_PATIENCE_SECONDS = 10.0
_IDLE_SECONDS = 0.2


class Forwarder:
    """How far it has come is in the database, under the broker's URL."""

    def __init__(self, database: Database, broker: Broker) -> None:
        if not broker.tls and not is_loopback(broker.host):
            raise UsageError(
                "readings-in-clear", f"{broker} would get readings unencrypted; use mqtts://"
            )
        self._database, self._broker, self._login = database, broker, broker.login()
        self._client: paho.Client | None = None
        self._replies: list[Any] = []

    def __str__(self) -> str:
        return str(self._broker)

    def skip_to(self, reading: int) -> None:
        set_settings(self._database, {self._place("readings"): reading})

    def step(self, stopping: Callable[[], bool]) -> int:
        """Pass on a batch of each kind, or idle for a moment. Return how many messages went."""
        readings, alerts = Readings(self._database), Alerts(self._database)
        client = self._client or self._connect(stopping)
        alert, reading = self._reached("alerts"), self._reached("readings")
        raised = alerts.find(after=alert, until=alerts.newest_id(alert), ended=True)
        sent = self._send(client, "alerts", map(alert_json, raised), stopping)
        heard = readings.between(reading, readings.newest_id(reading))
        sent += self._send(client, "readings", map(reading_json, heard), stopping)
        if not sent and client.loop(_IDLE_SECONDS):
            raise self._failed("connection lost")
        return sent

    def close(self) -> None:
        if self._client:
            self._client.disconnect()
        self._client = None

    def _connect(self, stopping: Callable[[], bool]) -> paho.Client:
        client = paho.Client(CallbackAPIVersion.VERSION2, protocol=paho.MQTTv5)
        client.on_connect = client.on_publish = lambda *given: self._replies.append(given[3])
        if self._login["username"]:
            client.username_pw_set(self._login["username"], self._login["password"])
        if self._login["tls_context"]:
            client.tls_set_context(self._login["tls_context"])
        try:
            client.connect(self._broker.host, self._broker.port)
        except OSError as error:
            raise self._failed(explain(error)) from None
        self._client = client
        self._await(client, 1, stopping)
        return client

    def _send(
        self,
        client: paho.Client,
        kind: str,
        items: Iterable[Mapping[str, Any]],
        stopping: Callable[[], bool],
    ) -> int:
        if not (batch := list(itertools.islice(items, _AT_ONCE))):
            return 0
        for item in batch:  # a name may hold `/`, `+` or `#`
            topic = self._broker.topic(kind, quote(item["device"], safe=""))
            client.publish(topic, json.dumps({"schema": 1, **item}), qos=1)
        self._await(client, len(batch), stopping)
        set_settings(self._database, {self._place(kind): batch[-1]["id"]})
        return len(batch)

    def _await(self, client: paho.Client, count: int, stopping: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while count:
            lost = client.loop(_IDLE_SECONDS)
            replies, self._replies = self._replies, []
            if refusal := next((reply for reply in replies if reply.is_failure), None):
                raise self._failed(f"it refused: {refusal}")
            if replies:
                count, deadline = count - len(replies), time.monotonic() + _PATIENCE_SECONDS
            elif lost or stopping() or time.monotonic() > deadline:
                raise self._failed("connection lost" if lost else "it does not answer")

    def _failed(self, problem: str) -> BrokerError:
        self.close()
        self._replies = []
        return BrokerError(self._broker, problem)

    def _reached(self, kind: str) -> int:
        return int(get_setting(self._database, self._place(kind)) or 0)

    def _place(self, kind: str) -> str:
        return f"{kind} sent to {self._broker}"
