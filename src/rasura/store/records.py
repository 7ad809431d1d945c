"""Between a row of `devices` and a `Device`."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, func, insert, select

from rasura.board import Board, parse_board
from rasura.protocol.identity import Credentials, Options
from rasura.protocol.record import Device, Reference, Stage, Verdict
from rasura.protocol.seal import Seal
from rasura.store.engines import execute_plainly
from rasura.store.rows import decode
from rasura.store.schema import boards, devices, links, readings, releases

#: The fields that are stored as they are, each in the column of its name.
_PLAIN = tuple(
    each.name
    for each in fields(Device)
    if each.name in devices.c and each.name not in ("stage", "board", "verdict", "rewound")
)
_KEYS = "mac_key", "link_root", "order_key"
RECORDS = select(devices, links.c.heard_at).outerjoin(
    links, links.c.device_id == devices.c.device_id
)
_RELEASES = select(*(releases.c[each.name] for each in fields(Reference)))

_DISOWN = "UPDATE readings SET unconfirmable = true WHERE device = ?"

board_from = lru_cache(maxsize=64)(parse_board)


class Reader:
    """Makes records out of the rows of one transaction."""

    def __init__(self, connection: Connection, seal: Seal) -> None:
        self._connection, self._seal = connection, seal
        found = decode(_RELEASES, connection.execute(_RELEASES), lambda row: Reference(*row))
        self._releases: dict[int | None, Reference | None] = {each.id: each for each in found}
        self._releases[None] = None
        self._boards: dict[str, Board] = {}

    def device(self, row: Mapping[str, Any]) -> Device:
        if not isinstance(row["port"], dict) or not isinstance(row["port"].get("url"), str):
            raise ValueError("its port has no URL")
        options = _options(*dict(row["options"]).items())
        keys = (self._seal.open(row[name], row["device_id"]) for name in _KEYS)
        return Device(
            stage=Stage(row["stage"]),
            board=self.board(row["board"]),
            credentials=Credentials(row["device_id"], options, *keys),
            assigned=self._releases[row["release_id"]],
            running=self._releases[row["running_id"]],
            verdict=Verdict(row["verdict"]),
            rewound=bool(row["rewound"]),
            heard_at=row["heard_at"],
            **{name: row[name] for name in _PLAIN},
        )

    def release(self, release: Reference | None) -> Reference | None:
        """Return a release as it is now. It may have been revoked since it was read."""
        return release and self._releases[release.id]

    def board(self, digest: str) -> Board:
        if digest not in self._boards:
            text = self._connection.scalar(
                select(boards.c.description).where(boards.c.digest == digest)
            )
            if not isinstance(text, str):
                raise LookupError("its board is missing")
            self._boards[digest] = board_from(text)
        return self._boards[digest]


def columns_of(device: Device) -> dict[str, Any]:
    """Return all that a change can alter, but for the credentials."""
    values = vars(device)
    return {name: values[name] for name in _PLAIN} | {
        "stage": device.stage.value,
        "verdict": device.verdict.value,
        "release_id": device.assigned and device.assigned.id,
        "running_id": device.running and device.running.id,
    }


def credential_columns(credentials: Credentials, seal: Seal) -> dict[str, Any]:
    device_id, options = credentials.device_id, asdict(credentials.options)
    keys = {name: seal.close(getattr(credentials, name), device_id) for name in _KEYS}
    return keys | {"device_id": device_id, "options": options}


def add_records(
    connection: Connection, seal: Seal, new: Iterable[tuple[Device, int, bytes]]
) -> None:
    """Insert devices, each with the index and the public half of its next one-time key."""
    new = list(new)
    digests = add_boards(connection, (device.board for device, _, _ in new))
    # Readings that are already there under a name are a former device's.
    newest = connection.scalar(select(func.max(readings.c.id))) or 0
    rows = [
        columns_of(device)
        | {"chain_index": index, "chain_key": key, "chain_asked": 0, "confirmed_reading": newest}
        | credential_columns(device.credentials, seal)
        | {"board": digests[device.board.text], "rewound": device.rewound}
        for device, index, key in new
    ]
    connection.execute(insert(devices), rows)
    execute_plainly(connection, _DISOWN, [(row["name"],) for row in rows])


def add_boards(connection: Connection, used: Iterable[Board]) -> dict[str, str]:
    """Store these boards unless they are there. Return each one's digest, by its text."""
    texts = {board.text for board in used}
    digests = {text: hashlib.sha256(text.encode()).hexdigest() for text in texts}
    stored = set(connection.scalars(select(boards.c.digest)))
    for text, digest in digests.items():
        if digest not in stored:
            connection.execute(insert(boards).values(digest=digest, description=text))
    return digests


@lru_cache(maxsize=64)
def _options(*stored: tuple[str, Any]) -> Options:
    return Options.from_dict(dict(stored))
