"""Verdicts for other systems: EAT Attestation Results (draft-ietf-rats-ear-04) as signed JWTs."""

import base64
import contextlib
import re
from importlib.metadata import version
from typing import Any

from cryptography.exceptions import UnsupportedAlgorithm
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import ECKey

from rasura.errors import StateError, UsageError
from rasura.store.home import Home
from rasura.store.keyfile import TOKEN_KEY_FILE, write_secret

PROFILE = "tag:ietf.org,2026:rats/ear#04"
#: A token cannot be called back, so this is how long one may lag behind a bad attestation.
LIFE_SECONDS = 300
_ALGORITHM, _CURVE = "ES256", "P-256"
_LONGEST_KEY_FILE = 4096


class Issuer:
    """Its key is a file of its own, made on first use. No worker needs it; no device obeys it."""

    def __init__(self, home: Home) -> None:
        self._home, path = home, home.path / TOKEN_KEY_FILE
        if not path.exists():
            with contextlib.suppress(StateError):  # another process was first
                write_secret(path, [ECKey.generate_key(_CURVE).as_pem(private=True)])
        with path.open("rb") as file:
            pem = file.read(_LONGEST_KEY_FILE)
        try:
            self._key = ECKey.import_key(pem)
            usable = self._key.is_private and self._key.curve_name == _CURVE
        except (ValueError, TypeError, KeyError, JoseError, UnsupportedAlgorithm):
            usable = False
        if not usable:
            raise StateError(
                "damaged-key",
                f"{path} holds no private {_CURVE} key; put it back, or delete it for a new one",
            )

    def key_set(self) -> dict[str, Any]:
        """Return the public key as a JWKS (RFC 7517)."""
        named = {"kid": self._key.thumbprint(), "alg": _ALGORITHM, "use": "sig"}
        return {"keys": [{**self._key.as_dict(private=False), **named}]}

    def token(self, name: str, nonce: bytes | None = None) -> str:
        """Sign a device's present verdict, whichever it is. No device is asked."""
        if nonce is not None and not 8 <= len(nonce) <= 64:
            raise UsageError("bad-nonce", f"a nonce has 8 to 64 bytes, not {len(nonce)}")
        now, standing = self._home.clock(), self._home.fleet.member(name).standing
        ends = now + LIFE_SECONDS
        if standing.verdict.trusted:
            ends = min(ends, standing.expires_at or 0)
        facts = {
            "reason": standing.reason,
            "board": standing.board,
            "release": standing.release,
            "measurement": standing.measurement and standing.measurement.hex(),
            "checked_at": standing.checked_at and int(standing.checked_at),
            "rests_on": standing.verdict.trusted and list(standing.rests_on),
        }
        appraisal = {
            "ear_status": standing.verdict.value,
            "ear_verifier_claims": {key: value for key, value in facts.items() if value},
        }
        claims: dict[str, Any] = {
            "eat_profile": PROFILE,
            "iat": int(now),
            "exp": int(ends),
            "ear_verifier_id": {"developer": "Rasura", "build": f"rasura {version('rasura')}"},
            "ear_status": standing.verdict.value,
            "submods": {standing.name: appraisal},
        }
        if nonce:
            claims["eat_nonce"] = base64.urlsafe_b64encode(nonce).decode().rstrip("=")
        return jwt.encode({"alg": _ALGORITHM, "kid": self._key.thumbprint()}, claims, self._key)


def parse_nonce(text: str | None) -> bytes | None:
    if text is not None and not re.fullmatch(r"([0-9A-Fa-f]{2}){8,64}", text):
        raise UsageError("bad-nonce", "a nonce is 8 to 64 bytes in hex")
    return None if text is None else bytes.fromhex(text)
