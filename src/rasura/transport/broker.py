"""Where an MQTT broker is, and how to log in. A URL is stored and shown, so it holds no secret."""

import ipaddress
import os
import re
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from rasura.errors import InputError, UnreachableError, UsageError

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_URL = re.compile(
    r"(mqtts?)://(?:([\w-]{1,63}(?:\.[\w-]{1,63})*)|\[([0-9a-fA-F:.]+)\])(?::(\d{1,5}))?"
    r"((?:/[\w.-]+)*)/?",
    re.ASCII,
)
_MAX_URL_CHARACTERS = 400
_MAX_PASSWORD_BYTES = 65535  # MQTT's own limit
_TOPIC_FORMAT = "v1"
_MOST_CONNECTIONS, _MOST_RATE = 64, 1_000_000


class BrokerError(UnreachableError):
    """The broker is away, which says nothing of any device."""

    def __init__(self, broker: "Broker", problem: str) -> None:
        super().__init__("no-broker", f"{broker}: {problem}")


class ClearPasswordError(UsageError):
    def __init__(self, broker: "Broker") -> None:
        problem = f"{broker} would get the password unencrypted; use mqtts://"
        super().__init__("password-in-clear", problem)


class Limits(NamedTuple):
    connections: int
    #: The most messages a second that each of them sends, or None.
    rate: int | None


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: bool
    prefix: str

    @classmethod
    def parse(cls, url: str) -> Self:
        """Read `mqtt[s]://HOST[:PORT][/PREFIX]`. No error repeats it: it may hold a password."""
        if "@" in url:
            raise UsageError(
                "bad-broker",
                "a broker's URL holds no credentials; set RASURA_MQTT_USERNAME and "
                "RASURA_MQTT_PASSWORD",
            )
        match = _URL.fullmatch(url) if len(url) <= _MAX_URL_CHARACTERS else None
        if not match or not 0 < (port := int(match[4] or _PORTS[match[1]])) <= 65535:
            raise UsageError(
                "bad-broker",
                "a broker's URL reads mqtts://HOST[:PORT][/PREFIX], or mqtt:// without TLS; "
                "a prefix has only letters, digits and . _ - /",
            )
        return cls(match[2] or match[3], port, match[1] == "mqtts", match[5][1:] or "rasura")

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}/{self.prefix}"

    def is_at(self, url: str) -> bool:
        try:
            return self.parse(url) == self
        except UsageError:
            return False

    def topic(self, *levels: str) -> str:
        return "/".join((self.prefix, _TOPIC_FORMAT, *levels))

    def login(self) -> dict[str, Any]:
        """Return a client's credentials and TLS settings, from the environment."""
        password = _setting("PASSWORD")
        if file := _setting("PASSWORD_FILE"):
            password = _read_password(Path(file))
        if password and not _setting("USERNAME"):
            raise UsageError("no-username", "an MQTT password needs RASURA_MQTT_USERNAME")
        if password and not self.tls and not is_loopback(self.host):
            raise ClearPasswordError(self)
        context = _tls_context() if self.tls else None
        return {"username": _setting("USERNAME"), "password": password, "tls_context": context}


def limits() -> Limits:
    """Return how hard a client may use a broker, from the environment."""
    return Limits(_number("CONNECTIONS", _MOST_CONNECTIONS) or 2, _number("RATE", _MOST_RATE))


def explain(error: BaseException) -> str:
    """Say why a connection failed, and how to mend a certificate that has stopped being enough."""
    problem = str(error)
    if re.search("key usage extension|Key Identifier|Basic Constraints", problem):
        problem += (
            "; since 3.13, Python wants the extensions of RFC 5280. Make the CA's certificate "
            "again from its key, adding `-addext keyUsage=critical,keyCertSign,cRLSign` to "
            "`openssl req -x509`, and sign the broker's with `authorityKeyIdentifier=keyid` and "
            "its `subjectAltName` in an `-extfile`"
        )
    return problem


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _setting(name: str) -> str | None:
    return os.environ.get(f"RASURA_MQTT_{name}") or None


def _number(name: str, most: int) -> int | None:
    if (text := _setting(name)) is None:
        return None
    if not (re.fullmatch("[0-9]{1,9}", text) and 1 <= int(text) <= most):
        raise UsageError("bad-number", f"RASURA_MQTT_{name} is a whole number from 1 to {most}")
    return int(text)


def _read_password(file: Path) -> str:
    try:
        with file.open("rb") as opened:
            content = opened.read(_MAX_PASSWORD_BYTES + 1)
        if len(content) <= _MAX_PASSWORD_BYTES:
            return content.decode("utf-8-sig").rstrip("\r\n")
        problem = "it is too long"
    except OSError as error:
        problem = str(error.strerror)
    except UnicodeError:
        problem = "it is not UTF-8"
    raise InputError("bad-password-file", f"cannot read a password from {file}: {problem}")


def _tls_context() -> ssl.SSLContext:
    """The broker's certificate and name are always checked."""
    what = "RASURA_MQTT_CA_FILE"
    try:
        context = ssl.create_default_context(cafile=_setting("CA_FILE"))
        what = "RASURA_MQTT_CERT_FILE and its key"
        if certificate := _setting("CERT_FILE"):
            context.load_cert_chain(certificate, _setting("KEY_FILE"), password="")
    except OSError as error:
        problem = "not unencrypted PEM" if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError("bad-certificate", f"cannot load {what}: {problem}") from None
    return context
