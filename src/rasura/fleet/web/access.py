"""The tokens that let a request in."""

import contextlib
import hmac
import re
import secrets
from pathlib import Path

from rasura.errors import StateError
from rasura.store.keyfile import write_secret

TOKEN_FILE = "web.token"
#: For a service that admits devices. It opens only the route that signs verdicts.
PARTY_FILE = "party.token"
_TOKEN = re.compile(rb"[A-Za-z0-9_.~+/=-]{32,256}")


class Token:
    """Read from a home, and made there on first use. It has no printable form."""

    def __init__(self, home: Path, name: str = TOKEN_FILE) -> None:
        self.path = home / name
        if not self.path.exists():
            with contextlib.suppress(StateError):  # another gateway was first
                write_secret(self.path, [f"rasura-web-v1-{secrets.token_hex(32)}\n".encode()])
        again = "delete it, and a new one is made"
        if self.path.stat().st_mode & 0o077:
            raise StateError("exposed-token", f"others have access to {self.path}; {again}")
        with self.path.open("rb") as file:
            self._secret = file.read(1024).strip()
        if not _TOKEN.fullmatch(self._secret):
            raise StateError("damaged-token", f"{self.path} holds no token; {again}")

    def admits(self, authorization: bytes) -> bool:
        scheme, _, given = authorization.partition(b" ")
        return hmac.compare_digest(given.strip(), self._secret) and scheme.lower() == b"bearer"
