"""The gateway's judgement, with no transport: packets in, one transaction, replies out.

All its state is in the database, and it locks the rows that it reads, so any number of
gateways may run it at once, on the same devices too.
"""

import contextlib
import gc
import os
import struct
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from rasura.errors import StateError
from rasura.protocol import link
from rasura.protocol.link import LinkSuite, Outcome, Peer, Received, State
from rasura.protocol.link_keys import link_key, salted
from rasura.protocol.record import Stage, Verdict
from rasura.protocol.seal import REGISTERED, Seal
from rasura.store.alerts import FAILURE_MEMORY
from rasura.store.home import Home
from rasura.store.reception import Link, Reception, receiving
from rasura.store.recovery import Recovery
from rasura.store.rows import DAMAGE

#: The outcome of a packet for which this home has no key.
UNKNOWN = "unknown"
#: The outcome of a packet whose device's link or record is damaged.
DAMAGED = "damaged"


_STATE_FORMAT = 1
_STATE = struct.Struct("<B5IQIq")
_CACHED_KEYS = 1 << 17


class Receipt(NamedTuple):
    #: A `link.Outcome`, `UNKNOWN` or `DAMAGED`.
    outcome: str
    device: str = ""
    #: For the way back. What they acknowledge is already durable.
    replies: Sequence[bytes] = ()


def ingest(home: Home, packets: Sequence[bytes]) -> list[Receipt]:
    """Return a receipt for each packet. If this raises, nothing has been acknowledged."""
    senders = list(map(link.sender, packets))
    addresses = list({address for address in senders if address is not None})
    if not addresses:
        return [Receipt(Outcome.MALFORMED)] * len(packets)
    with _without_collections(), receiving(home, addresses) as reception:
        batch = _Batch(reception, home.database.seal)
        receipts = list(map(batch.take, senders, packets))
        batch.store()
        del batch, reception
    return receipts


@contextlib.contextmanager
def _without_collections() -> Iterator[None]:
    """A batch's thousands of tuples die with it. Seen alive, they would set off full scans."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class _Session:
    """One device under the key of one install, for the length of a batch."""

    __slots__ = ("changes", "heard", "install_id", "name", "peer", "row", "state", "verdict")

    def __init__(self, row: Link, install_id: bytes | None, peer: Peer, recovery: bytes) -> None:
        self.row, self.install_id, self.peer, self.name = row, install_id, peer, row.name
        self.verdict, self.heard = row.verdict, False
        #: Columns to write besides the window, which few packets change.
        self.changes: dict[str, Any] = {}
        if row.state and row.state_id == install_id and row.recovery == recovery:
            self.state = _unpack(row.state)
            return
        stored = {row.other_id: row.other_state, row.state_id: row.state}.get(install_id)
        self.state = State() if stored is None else _unpack(stored)
        recovered = (row.recovery or Recovery.token) != recovery
        # A key that this database did not hand out may have been used where it cannot see.
        if recovered or (stored is None and row.issued_id != install_id):
            self.state = link.distrust(self.state, os.urandom)
        self.changes = {"state_id": install_id, "recovery": recovery}
        if recovered:
            self.changes |= {"other_id": None, "other_state": None, "issued_id": None}
        elif row.state_id != install_id:
            self.changes |= {"other_id": row.state_id, "other_state": row.state}

    def as_stored(self) -> Link:
        """Return its row as it would be read back."""
        return self.row._replace(**self.changes, state=_STATE.pack(_STATE_FORMAT, *self.state))


class _Batch:
    def __init__(self, reception: Reception, seal: Seal) -> None:
        self._reception, self._now, self._seal = reception, reception.now, seal
        self._entropy = b""
        self._readings: list[tuple[Any, ...]] = []
        self._damaged: dict[int, str] = {}
        self._sessions: dict[int, _Session] = {}
        self._waiting: dict[int, deque[dict[str, Any]]] = defaultdict(deque)
        for row in reception.links:
            try:
                on_trial = row.trial_id and (row.state_id == row.trial_id or not row.install_id)
                if session := self._open(row, row.trial_id if on_trial else row.install_id):
                    self._sessions[row.address] = session
            except (*DAMAGE, StateError):
                self._damaged[row.address] = row.name
        # Nothing sealed under another key, or before a recovery, is sent again as it is.
        renewed = [address for address, session in self._sessions.items() if session.changes]
        for command in reception.commands(renewed):
            self._waiting[command["address"]].append(command)

    def take(self, address: int | None, packet: bytes) -> Receipt:
        if address is None:
            return Receipt(Outcome.MALFORMED)
        if (session := self._sessions.get(address)) is None:
            name = self._damaged.get(address)
            return Receipt(UNKNOWN) if name is None else Receipt(DAMAGED, name)
        got = link.receive(session.peer, session.state, packet, self._now)
        session.state = got.state
        if got.outcome is Outcome.FORGERY and session.row.trial_id:
            session, got = self._try_other_install(session, got, packet)
        reply = link.answer(session.peer, got, self._random)
        replies = [reply] if reply else []
        if got.outcome is Outcome.ACCEPTED:
            session.heard = True
            if got.reading is not None:
                self._readings.append(
                    (session.name, self._now, got.epoch, got.sequence, session.verdict, got.reading)
                )
            if address in self._waiting:
                replies += self._commands(session, got, self._waiting[address])
        elif got.outcome is Outcome.FORGERY:
            recent = (session.row.failed_at or 0) > self._now - FAILURE_MEMORY
            before = session.changes.get("failures", session.row.failures if recent else 0)
            session.changes |= {"failures": before + 1, "failed_at": self._now}
        return Receipt(got.outcome, session.name, replies)

    def store(self) -> None:
        windows, rare = [], {}
        for address, session in self._sessions.items():
            if session.heard or session.changes:
                heard_at = self._now if session.heard else session.row.heard_at
                windows.append((_STATE.pack(_STATE_FORMAT, *session.state), heard_at, address))
            if session.changes:
                rare[address] = session.changes
        self._reception.store(self._readings, windows, rare)

    def _open(self, row: Link, install_id: bytes | None) -> _Session | None:
        peer = _peer(row, install_id, self._seal)
        return _Session(row, install_id, peer, self._reception.recovery) if peer else None

    def _try_other_install(
        self, session: _Session, failed: Received, packet: bytes
    ) -> tuple[_Session, Received]:
        """Until an update is confirmed, either install may run. The last one heard goes first."""
        row = session.as_stored()
        other_id = row.install_id if session.install_id == row.trial_id else row.trial_id
        try:
            other = self._open(row, other_id)
        except StateError:
            other = None
        if other is None:
            return session, failed
        got = link.receive(other.peer, other.state, packet, self._now)
        if got.outcome in (Outcome.ACCEPTED, Outcome.UNPROVEN):
            other.state, other.heard = got.state, session.heard
            other.changes = session.changes | other.changes
            self._sessions[row.address] = other
            self._reception.unseal([row.address])
            for command in self._waiting.get(row.address, ()):
                command["epoch"] = None
        return (other, got) if got.outcome is not Outcome.FORGERY else (session, failed)

    def _random(self, count: int) -> bytes:
        """As `os.urandom`, with one system call for many acknowledgements."""
        if len(self._entropy) < count:
            self._entropy = os.urandom(count * 64)
        drawn, self._entropy = self._entropy[:count], self._entropy[count:]
        return drawn

    def _commands(
        self, session: _Session, got: Received, queue: deque[dict[str, Any]]
    ) -> list[bytes]:
        """Return the oldest command without a receipt. A distrusted device gets none."""
        if queue and (queue[0]["epoch"], queue[0]["number"]) == (got.epoch, got.receipt):
            self._reception.note_delivered(queue.popleft()["id"])
        if not queue or session.verdict == Verdict.CONTRAINDICATED:
            return []
        if queue[0]["epoch"] != got.epoch:
            packet, session.state = link.seal_command(
                session.peer, session.state, queue[0]["data"], os.urandom
            )
            sealed = {"packet": packet, "epoch": got.epoch, "number": session.state.commands}
            queue[0] |= sealed
            self._reception.note_sent(queue[0]["id"], packet, got.epoch, session.state.commands)
        return [queue[0]["packet"]]


def _peer(row: Link, install_id: bytes | None, seal: Seal) -> Peer | None:
    if row.key:
        return Peer(row.address, seal.open(row.key, REGISTERED) or b"", LinkSuite(row.suite))
    root = row.link_root or row.root
    if not root or row.stage != Stage.ENROLLED or not install_id or not any(install_id):
        return None
    return _derived_peer(seal, row.address, row.device_id, root, row.salted, install_id)


@lru_cache(_CACHED_KEYS)
def _derived_peer(
    seal: Seal, address: int, device_id: bytes, sealed: bytes, salt: bool, install_id: bytes
) -> Peer:
    root = seal.open(sealed, device_id) or b""
    root = salted(root, seal, device_id, install_id) if salt else root
    return Peer(address, link_key(root, install_id))


def _unpack(stored: bytes) -> State:
    if len(stored) != _STATE.size or stored[0] != _STATE_FORMAT:
        raise StateError("damaged-link", "a link's state is damaged, or from a newer rasura")
    return State._make(_STATE.unpack(stored)[1:])
