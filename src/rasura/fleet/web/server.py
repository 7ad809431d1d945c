"""Runs the web server beside a gateway."""

import contextlib
import errno
import ipaddress
import socket
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from rasura.errors import StateError, UnreachableError
from rasura.fleet.udp import LOOPBACK
from rasura.fleet.web.access import PARTY_FILE, Token
from rasura.store.home import Home

DEFAULT_HTTP_PORT = 7688
_MOST_ACCEPTED_AT_ONCE = 64


class NoWebError(StateError):
    """The packages that serve the page are not installed."""


@dataclass(frozen=True)
class Served:
    url: str
    token_file: Path
    #: Whether other machines can connect, and so send the token in the clear.
    exposed: bool


@contextlib.contextmanager
def serving(
    home: Home, endpoint: tuple[str, int] | None, packets: Mapping[str, int]
) -> Iterator[Served]:
    """Serve for the length of a block. With no endpoint: on the usual port, or else a free one."""
    try:
        import uvicorn

        from rasura.fleet.web.api import make_api
        from rasura.fleet.web.connections import bounded_protocol
        from rasura.fleet.web.gate import Gate
    except ModuleNotFoundError as error:
        raise NoWebError(
            "no-web",
            f"there is no page, API or metrics, since {error.name} is missing; "
            "install Rasura with its `fleet` extra",
        ) from None

    token, party = Token(home.path), Token(home.path, PARTY_FILE)
    config = uvicorn.Config(
        Gate(make_api(home, packets), token, party),
        http=bounded_protocol(token, party),
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="error",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        backlog=_MOST_ACCEPTED_AT_ONCE,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    with _listen(endpoint) as listener:
        host, port = listener.getsockname()[:2]
        url = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield Served(url, token.path, not ipaddress.ip_address(host).is_loopback)
        finally:
            server.should_exit = True
            thread.join()


def _listen(endpoint: tuple[str, int] | None) -> socket.socket:
    host, port = endpoint or (LOOPBACK, DEFAULT_HTTP_PORT)
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        if endpoint is None and getattr(error, "errno", None) == errno.EADDRINUSE:
            return _listen((LOOPBACK, 0))
        raise UnreachableError("port-failed", f"cannot serve on {host}:{port}: {error}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
