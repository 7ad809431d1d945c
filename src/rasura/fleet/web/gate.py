"""What every request meets first: the token check, the page and the browser's restrictions."""

import base64
import hashlib
from pathlib import Path

from starlette.responses import HTMLResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rasura.fleet.web.access import Token
from rasura.fleet.web.api import KEYS_ROUTE, TOKEN_ROUTE, failure

_FOLDER = Path(__file__).with_name("page")
_SCRIPTS = ("elements", "place", "plot", "fleet", "rollouts", "device", "reference", "main")
_PAGES = ("/", "/docs")


class Gate:
    """Answers 401 to whatever lacks its token. Only the public key needs none.

    The page is one document that holds no data, and is also the body of its own 401, where it asks
    for the token. It keeps that in the tab. A cookie would go to every port of the host.
    """

    def __init__(self, api: ASGIApp, token: Token, party: Token) -> None:
        self._api, self._token, self._party = api, token, party
        script, style = "\n".join(_read(f"{name}.js") for name in _SCRIPTS), _read("style.css")
        self._page = _read("index.html").format(script=script, style=style)
        policy = (
            f"default-src 'none'; script-src {_source(script)}; style-src {_source(style)}; "
            "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
            "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
        )
        self._headers = [
            (b"content-security-policy", policy.encode()),
            (b"x-content-type-options", b"nosniff"),
            (b"referrer-policy", b"no-referrer"),
            (b"cache-control", b"no-store"),
            (b"cross-origin-opener-policy", b"same-origin"),
            (b"cross-origin-resource-policy", b"same-origin"),
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, given = scope["path"], dict(scope["headers"]).get(b"authorization", b"")
        admitted = (
            self._token.admits(given)
            or (path == TOKEN_ROUTE and self._party.admits(given))
            or path == KEYS_ROUTE
        )
        challenge = [] if admitted else [(b"www-authenticate", b'Bearer realm="rasura"')]

        async def send_restricted(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *self._headers, *challenge]
            await send(message)

        answer = self._api
        if path in _PAGES and scope["method"] in ("GET", "HEAD"):
            answer = HTMLResponse(self._page, 200 if admitted else 401)
        elif not admitted:
            answer = failure(401, "no-token", "send the header `Authorization: Bearer TOKEN`")
        await answer(scope, receive, send_restricted)


def _read(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8")


def _source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
