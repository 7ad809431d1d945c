"""The gateway: ports, a socket and a broker feed one inbox, which is emptied a batch at a time."""

import contextlib
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

from rasura.fleet.crew import Crew, Report
from rasura.fleet.framing import LONGEST_PACKET
from rasura.fleet.inbox import Inbox
from rasura.fleet.ingest import DAMAGED, ingest
from rasura.fleet.peers import Peer, Peers
from rasura.fleet.pulse import watching
from rasura.fleet.relay import UdpRelay
from rasura.fleet.roller import Roller, Way
from rasura.fleet.rounds import BrokerRounds, LineRounds
from rasura.fleet.udp import LOOPBACK, UdpListener
from rasura.fleet.uplink import MqttListener
from rasura.fleet.wire import Wire, Wires
from rasura.protocol.appraisal import WEEK
from rasura.protocol.link import Outcome
from rasura.store.alerts import Alerts
from rasura.store.links import Links
from rasura.store.retention import prune
from rasura.store.rows import DamageError
from rasura.store.schedule import Schedule
from rasura.transport import Port
from rasura.transport.broker import Broker
from rasura.verifier import Verifier
from rasura.verifier.api import DAY
from rasura.verifier.batch import Attester

BATCH_PACKETS = 256
DEFAULT_UDP_PORT = 7687
_CHORE_SECONDS = 5.0
_ADOPTION_SECONDS = _PRUNING_SECONDS = 60.0
#: After a pause, old readings are deleted up to this many times as fast as they came.
_CATCHING_UP = 10

Route = Wire | Peer


@dataclass(frozen=True)
class Settings:
    #: The enrolled devices whose ports to hold. None is all of them, as they come and go.
    devices: Sequence[str] | None = None
    #: Further ports, for devices that are only registered.
    ports: Sequence[Port] = ()
    udp: tuple[str, int] | None = (LOOPBACK, DEFAULT_UDP_PORT)
    mqtt: Broker | None = None
    #: Seconds between attestations of a device, and of silence before an alert. 0 is never.
    attest_every: float = 3600
    silence: float = 900
    #: Whether a scheduled attestation may reset a device whose agent does not answer.
    may_reset: bool = False


class Gateway:
    """Listens from the moment it is made. Other options are those of `Verifier`."""

    def __init__(
        self,
        home: Path,
        settings: Settings,
        report: Report = lambda kind, facts: None,
        **options: Any,
    ) -> None:
        self._settings, self._crew, self._peers = settings, Crew(report), Peers()
        self._inbox: Inbox[tuple[Route, bytes]] = Inbox()
        #: Packets by outcome, since the start.
        self.counts: Counter[str] = Counter()
        with contextlib.ExitStack() as resources:
            verifier = resources.enter_context(Verifier(home, **options))
            self.home, self._told = verifier.home, set[str]()
            self.home.refuse_stray_release_key()
            self.home.devices.on_damage = self._report_damage
            self._alerts = Alerts(self.home.database)
            self._last_alert, self._started_at = self._alerts.newest_id(), self.home.clock()
            self._wires = Wires(
                verifier, settings.devices, settings.ports, self._deliver, self._crew
            )
            self.udp = UdpListener(*settings.udp) if settings.udp else None
            if self.udp:
                resources.callback(self.udp.close)
                self._relay = UdpRelay(self.home.path, self._peers, self._crew)
                resources.callback(self._relay.close)
            if broker := settings.mqtt:
                listener = MqttListener(broker, self._deliver, partial(self._report_port, broker))
                resources.callback(listener.session.close)

            schedule = Schedule(self.home, settings.attest_every)
            valid_for, age = options.get("valid_for", DAY), options.get("max_boot_age", WEEK)
            attester = partial(Attester, self.home, valid_for, max_boot_age=age)
            routes = self._wires, self._peers
            self._on_lines = LineRounds(
                schedule, attester(), self._crew, routes, may_reset=settings.may_reset
            )
            self._on_broker = BrokerRounds(schedule, attester(busy=True), self._crew.report)
            self._roller = Roller(self.home, attester(busy=True), self._crew, self._way_to)
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def serve_forever(self) -> None:
        """Serve until `stop`. Every thread has ended and every port is closed on return."""
        with watching(self.home.database, self._report_stall, lambda: self._crew.stopping):
            self._serve()

    def _serve(self) -> None:
        crew, settings = self._crew, self._settings
        try:
            if self.udp:
                crew.spawn(self._listen)
                crew.spawn(self._relay.run)
            crew.spawn(self._do_chores)
            crew.spawn(partial(crew.repeat, {self._prune: _PRUNING_SECONDS}))
            # On PostgreSQL there may be many gateways, so a broker's devices are left to workers.
            if settings.mqtt and settings.attest_every and self.home.database.is_local:
                rounds = partial(self._on_broker.attest_all_behind, settings.mqtt)
                crew.spawn(partial(crew.repeat, {rounds: _pace(settings.attest_every)}))
            if settings.devices != () or settings.udp or settings.mqtt:  # else it only looks on
                crew.spawn(self._roller.run)
            while not crew.stopping:
                with crew.surviving():
                    self.step()
        finally:
            crew.stopping = True
            if self.udp:
                self._relay.wake()
            self._on_broker.close()
            self.counts["dropped"] = self._inbox.dropped
            crew.dismiss()

    def stop(self) -> None:
        """End `serve_forever` soon. Safe from any thread and from a signal handler."""
        self._crew.stopping = True

    @contextlib.contextmanager
    def running(self) -> Iterator[Self]:
        """Serve in the background for the length of a block."""
        with self, ThreadPoolExecutor(1) as background:
            served = background.submit(self.serve_forever)
            try:
                yield self
            finally:
                self.stop()
                served.result()

    def receive(self) -> None:
        """Queue the packets of one datagram, if one comes soon."""
        if self.udp and (received := self.udp.receive(self._peers)):
            for packet in received[1]:
                self._deliver(received[0], packet)

    def step(self) -> None:
        """Store and answer one batch, if there is one soon."""
        batch = self._inbox.take(BATCH_PACKETS, timeout=0.05)
        receipts = ingest(self.home, [packet for _, packet in batch])
        for (route, _), receipt in zip(batch, receipts, strict=True):
            self.counts[receipt.outcome] += 1
            if receipt.outcome is Outcome.ACCEPTED and not isinstance(route, Wire):
                self._peers.remember(receipt.device, route)
            elif receipt.outcome is DAMAGED:
                self._report_damage(DamageError(f"in the link of {receipt.device!r}"))
            for reply in receipt.replies:
                route.send(reply)

    def _way_to(self, url: str, name: str) -> Way | None:
        if not (way := self._on_broker.way_to(url)):
            return self._on_lines.way_to(name)
        broker = self._settings.mqtt
        return way if broker and self.home.database.is_local and broker.is_at(url) else None

    def _deliver(self, route: Route, packet: bytes) -> None:
        if len(packet) <= LONGEST_PACKET:
            known = isinstance(route, Wire) or route in self._peers
            self._inbox.put(route, (route, packet), known=known)

    def _listen(self) -> None:
        while not self._crew.stopping:
            self.receive()

    def _do_chores(self) -> None:
        paces = {
            self._wires.follow_records: _CHORE_SECONDS,
            self._review: _pace(self._settings.silence),
            Links(self.home.database).adopt: _ADOPTION_SECONDS,
        }
        if every := self._settings.attest_every:
            paces[self._on_lines.start_those_due] = _pace(every)
        try:
            self._crew.repeat(paces)
        finally:
            self._wires.stop()
            self._on_lines.close()

    def _review(self) -> None:
        now, silence = self.home.clock(), self._settings.silence
        # While no gateway ran, nobody could have been heard.
        self._alerts.review(now, silence if now - self._started_at >= silence else None)
        after, until = self._last_alert, self._alerts.newest_id(self._last_alert)
        waves = self._alerts.waves(after=after, until=until, ended=True)
        for wave in waves:
            self._crew.report("alerts", {"kind": wave.kind, "devices": wave.alerts})
        for alert in self._alerts.find(after=after, until=until, ended=True, but=waves):
            facts = {"name": alert.device, "kind": alert.kind, "reason": alert.reason}
            self._crew.report("alert", facts)
        self._last_alert = until

    def _prune(self) -> None:
        prune(self.home.database, self.home.clock(), _CATCHING_UP * _PRUNING_SECONDS)

    def _report_damage(self, error: DamageError) -> None:
        if error.message not in self._told:
            self._told.add(error.message)
            self._crew.report("problem", {"code": error.code, "reason": error.message})

    def _report_stall(self, reason: str) -> None:
        self._crew.report("problem", {"code": "database", "reason": reason})

    def _report_port(self, broker: Broker, state: str) -> None:
        self._crew.report("port", {"port": str(broker), "state": state})


def _pace(seconds: float) -> float:
    """Return how often to look for what falls due at this interval."""
    return min(seconds / 4 or math.inf, _CHORE_SECONDS)
