import contextlib
from functools import partial
from types import SimpleNamespace

import httpx
import pytest
from sqlalchemy import insert

from rasura.fleet.web.server import serving
from rasura.store.schema import readings
from tests.support.records import invent


@pytest.fixture
def record(site, tiny):
    """Stores a device's record, as if it had been enrolled and attested just now."""
    return partial(invent, site.verifier.home, tiny)


@pytest.fixture
def hear(site):
    """Stores readings, a second apart."""

    def add(name, data, verdict="affirming", ago=1000):
        start, common = site.verifier.home.clock() - ago, {"device": name, "verdict": verdict}
        rows = [
            common | {"at": start + n, "epoch": 1, "sequence": n, "data": each}
            for n, each in enumerate(data)
        ]
        with site.verifier.home.database.writing() as connection:
            connection.execute(insert(readings), rows)

    return add


@pytest.fixture
def web(site):
    with contextlib.ExitStack() as stack:
        packets = {"accepted": 7, "unknown": 3, "damaged": 1}
        served = stack.enter_context(serving(site.verifier.home, ("127.0.0.1", 0), packets))
        token = served.token_file.read_text().strip()
        with httpx.Client(
            base_url=served.url,
            headers={"Authorization": f"Bearer {token}"},
            trust_env=False,
            verify=False,  # there is no TLS, so skip loading certificates
            timeout=60,
        ) as client:
            yield SimpleNamespace(
                url=served.url,
                token=token,
                client=client,
                get=lambda route, **query: client.get(f"/api/v1/{route}", params=query),
                stop=stack.close,
            )
