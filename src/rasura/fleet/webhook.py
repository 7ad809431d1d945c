"""Posts alerts to a URL: in order, and each at least once."""

import contextlib
import hashlib
import http.client
import itertools
import json
import os
import time
from collections.abc import Callable
from urllib.parse import urlsplit

from rasura.errors import UnreachableError, UsageError
from rasura.fleet.shapes import alert_json
from rasura.store.alerts import Alerts
from rasura.store.database import Database
from rasura.store.settings import get_setting, set_settings
from rasura.transport.broker import explain, is_loopback

TOKEN_VARIABLE = "RASURA_WEBHOOK_TOKEN"
_AT_ONCE = 1000
_PATIENCE_SECONDS = 10.0
_IDLE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.2, 60.0


class WebhookError(UnreachableError):
    """The alerts were not taken, and will be sent again."""


class Webhook:
    """A URL's path is often its secret, so only its host is ever shown, and its hash stored."""

    def __init__(self, database: Database, url: str) -> None:
        try:
            parts = urlsplit(url)
            host, port = parts.hostname, parts.port
        except ValueError:
            host = None
        if not host or parts.username is not None or not _is_one_word(url):
            raise UsageError(
                "bad-webhook",
                "a webhook is https://HOST[:PORT][/PATH], in ASCII with no blank; "
                f"credentials go in {TOKEN_VARIABLE}",
            )
        self._name = f"{parts.scheme}://{parts.netloc}"
        if parts.scheme != "https" and not is_loopback(host):
            raise UsageError(
                "alerts-in-clear", f"{self} would get alerts unencrypted; use https://"
            )
        kind = (
            http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        )
        self._connection = kind(host, port or kind.default_port, timeout=_PATIENCE_SECONDS)
        self._target = parts._replace(scheme="", netloc="", fragment="").geturl() or "/"
        self._headers = {"Content-Type": "application/json"}
        if token := os.environ.get(TOKEN_VARIABLE, "").strip():
            if not _is_one_word(token):
                raise UsageError("bad-webhook", f"{TOKEN_VARIABLE} must be ASCII with no blank")
            self._headers["Authorization"] = f"Bearer {token}"
        self._database, self._pause = database, 0.0
        self._place = f"alerts sent to {self} {hashlib.sha256(url.encode()).hexdigest()}"

    def __str__(self) -> str:
        return self._name

    def step(self, stopping: Callable[[], bool]) -> int:
        """Post the alerts that are new as one request, after any pause. Return how many went."""
        resumes = time.monotonic() + self._pause
        while time.monotonic() < resumes and not stopping():
            time.sleep(_IDLE_SECONDS)
        alerts, reached = Alerts(self._database), int(get_setting(self._database, self._place) or 0)
        raised = alerts.find(after=reached, until=alerts.newest_id(reached), ended=True)
        if stopping() or not (batch := list(map(alert_json, itertools.islice(raised, _AT_ONCE)))):
            self._pause = _IDLE_SECONDS
            return 0
        if problem := self._post(json.dumps({"schema": 1, "alerts": batch})):
            self._pause = min(2 * self._pause + _IDLE_SECONDS, _LONGEST_PAUSE_SECONDS)
            raise WebhookError("webhook", f"{self}: {problem}")
        set_settings(self._database, {self._place: batch[-1]["id"]})
        self._pause = 0.0
        return len(batch)

    def close(self) -> None:
        self._connection.close()

    def _post(self, body: str) -> str | None:
        """Return what went wrong, if anything. A redirection could take the token elsewhere."""
        try:
            with contextlib.closing(self._connection) as connection:
                connection.request("POST", self._target, body, self._headers)
                status = connection.getresponse().status
        except (OSError, UnicodeError) as error:
            return explain(error)
        except http.client.HTTPException:
            return "its answer is not HTTP"
        return None if 200 <= status < 300 else f"it answered {status}"


def _is_one_word(text: str) -> bool:
    return text.isascii() and text.isprintable() and " " not in text
