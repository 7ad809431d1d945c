"""A gateway's transaction: the links that a batch of packets names, and what it leaves."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import BindParameter, Connection, bindparam, case, select, update

from rasura.store.engines import execute_plainly
from rasura.store.home import Home
from rasura.store.recovery import last_recovery
from rasura.store.schema import devices, downlinks, links
from rasura.store.verdicts import LAPSING, VERDICT, note_lapses, with_releases


class Link(NamedTuple):
    address: int
    name: str
    device_id: bytes | None
    #: Sealed, as are `root` and `link_root`.
    key: bytes | None
    suite: str
    root: bytes | None
    issued_id: bytes | None
    state: bytes | None
    state_id: bytes | None
    other_state: bytes | None
    other_id: bytes | None
    recovery: bytes | None
    heard_at: float | None
    failures: int
    failed_at: float | None
    # From its record, if it is enrolled.
    stage: str | None
    link_root: bytes | None
    salted: bool | None
    install_id: bytes | None
    #: The install that is staged or on trial.
    trial_id: bytes | None
    verdict: str
    lapsing: bool | None


_COLUMNS: dict[str, Any] = {**dict(devices.c.items()), **dict(links.c.items())}
_COLUMNS |= {"verdict": VERDICT, "lapsing": LAPSING, "salted": devices.c.order_key.is_not(None)}
_COLUMNS["trial_id"] = case((devices.c.pending_count.is_not(None), devices.c.pending_id))
_ADDRESSES: BindParameter[Any] = bindparam("addresses", expanding=True)
_LOCK = (
    select(links.c.address)
    .where(links.c.address.in_(_ADDRESSES))
    .order_by(links.c.address)  # locks taken in one order cannot deadlock
    .with_for_update()
)
_LINKS = with_releases(
    select(*(_COLUMNS[name] for name in Link._fields))
    .select_from(links)
    .outerjoin(devices, devices.c.device_id == links.c.device_id)
).where(links.c.address.in_(_ADDRESSES))
_UNDELIVERED = downlinks.c.address.in_(_ADDRESSES), downlinks.c.delivered_at.is_(None)
_WAITING = (
    select(downlinks)
    .where(*_UNDELIVERED, downlinks.c.expires_at > bindparam("now"))
    .order_by(downlinks.c.id)
)
_ADD_READING = (
    "INSERT INTO readings (device, at, epoch, sequence, verdict, data) VALUES (?, ?, ?, ?, ?, ?)"
)
_MOVE_WINDOW = "UPDATE links SET state = ?, heard_at = ? WHERE address = ?"
_UPDATE_LINK = update(links).where(links.c.address == bindparam("which"))
_UPDATE_DOWNLINK = update(downlinks).where(downlinks.c.id == bindparam("which"))


class Reception:
    def __init__(self, connection: Connection, addresses: list[int], now: float) -> None:
        self._connection, self.now = connection, now
        self._given = {"addresses": addresses, "now": now}
        if connection.dialect.name == "sqlite":  # packets come from all over the fleet
            connection.exec_driver_sql("PRAGMA cache_size = -65536")  # KiB: 100,000 devices
        else:  # verdicts must be read after any wait for a lock
            connection.execute(_LOCK, self._given).all()
        self.links = list(map(Link._make, connection.execute(_LINKS, self._given).all()))
        self.recovery = last_recovery(connection).token

    def commands(self, renewed: Sequence[int]) -> list[dict[str, Any]]:
        """Return those that wait, oldest first. The `renewed` links' must be sealed again."""
        if renewed:
            self.unseal(renewed)
        return list(map(dict, self._connection.execute(_WAITING, self._given).mappings()))

    def unseal(self, addresses: Sequence[int]) -> None:
        unseal = update(downlinks).where(*_UNDELIVERED).values(epoch=None)
        self._connection.execute(unseal, {"addresses": addresses})

    def note_sent(self, command: int, packet: bytes, epoch: int, number: int) -> None:
        sealed = {"packet": packet, "epoch": epoch, "number": number, "sent_at": self.now}
        self._connection.execute(_UPDATE_DOWNLINK, {"which": command, **sealed})

    def note_delivered(self, command: int) -> None:
        values = {"which": command, "delivered_at": self.now, "packet": None}
        self._connection.execute(_UPDATE_DOWNLINK, values)

    def store(
        self,
        readings: list[tuple[str, float, int, int, str, bytes]],
        windows: list[tuple[bytes, float | None, int]],
        rare: Mapping[int, Mapping[str, Any]],
    ) -> None:
        """Write readings, each link's state and `heard_at`, and the few other columns changed."""
        execute_plainly(self._connection, _ADD_READING, readings)
        execute_plainly(self._connection, _MOVE_WINDOW, windows)
        alike = defaultdict(list)
        for address, columns in rare.items():
            alike[tuple(columns)].append({"which": address, **columns})
        for rows in alike.values():
            self._connection.execute(_UPDATE_LINK, rows)


@contextlib.contextmanager
def receiving(home: Home, addresses: list[int]) -> Iterator[Reception]:
    with home.database.writing(concurrent=True) as connection:
        reception = Reception(connection, addresses, home.clock())
        yield reception
    # Not before the links are free: whoever changes a record may be waiting for them.
    if lapsing := [link.name for link in reception.links if link.lapsing]:
        note_lapses(home.database, reception.now, devices.c.name.in_(lapsing))
