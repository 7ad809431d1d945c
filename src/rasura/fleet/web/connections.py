"""Bounds the open connections, so that the gateway keeps its share of file descriptors."""

import asyncio
import time
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

from rasura.fleet.web.access import Token

MOST_CONNECTIONS = 128


def bounded_protocol(*tokens: Token) -> type[asyncio.Protocol]:
    """A newcomer takes the place of the oldest connection, and first of one without a token."""

    def claim(connection: Any) -> tuple[bool, bool, float]:
        given = dict(connection.headers or ()).get(b"authorization", b"")
        admitted = any(token.admits(given) for token in tokens)
        return admitted, admitted and not connection.cycle.response_complete, connection.made_at

    class Bounded(H11Protocol):
        def connection_made(self, transport: Any) -> None:
            self.made_at = time.monotonic()
            others = [each for each in self.connections if not each.transport.is_closing()]
            if len(others) >= MOST_CONNECTIONS:
                min(others, key=claim).transport.abort()
            super().connection_made(transport)

    return Bounded
