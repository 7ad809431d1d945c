"""Scheduled attestation: what a gateway and a worker's job both do."""

import contextlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import partial

from rasura.errors import RasuraError, UnreachableError, UsageError
from rasura.fleet.crew import Crew, Report
from rasura.fleet.peers import Peers
from rasura.fleet.roller import Way
from rasura.fleet.udp import Sender
from rasura.fleet.wire import Wires
from rasura.protocol.standing import Standing, judge
from rasura.store.schedule import Schedule
from rasura.transport import Channel, Line
from rasura.transport.broker import Broker
from rasura.transport.courier import Couriers
from rasura.transport.line import Stoppable, StoppedError
from rasura.transport.port import batching_schemes, transport_of
from rasura.verifier.batch import Attester

_PEERS_AT_ONCE = 8


class BrokerRounds:
    """Batches behind brokers. A broker that is away says nothing of them, and so raises."""

    def __init__(self, schedule: Schedule, attester: Attester, report: Report) -> None:
        self._schedule, self._attester, self._report = schedule, attester, report
        self._couriers = Couriers()

    def due(self, taken: Collection[str] = ()) -> list[tuple[str, list[str]]]:
        return list(self._schedule.batches(taken, batching_schemes()))

    def attest(self, url: str, names: Sequence[str]) -> None:
        """Attest those that are still due. Report the batch, and each change of verdict."""
        if not (devices := self._schedule.still_due(url, names)):
            return
        now = self._schedule.home.clock()
        try:
            Broker.parse(url)
        except UsageError as error:  # which must not hold up the batches after this one
            standings = self._attester.give_up(devices, error, now)
        else:
            standings = self._attester.attest(devices, self._couriers.to(url))
        for device in devices:
            found = standings[device.name]
            if (found.verdict, found.unanswered) != (
                judge(device, now)[0],
                bool(device.unanswered),
            ):
                _report_standing(self._report, found)
        verdicts = Counter(found.verdict.value for found in standings.values())
        self._report("batch", {"port": url, "devices": len(devices), "verdicts": dict(verdicts)})

    def attest_all_behind(self, broker: Broker) -> None:
        for url, names in self.due():
            if broker.is_at(url):
                self.attest(url, names)

    def way_to(self, url: str) -> Way | None:
        with contextlib.suppress(UsageError):
            if transport_of(url).batches:
                return Way(url, True, lambda: contextlib.nullcontext(self._couriers.to(url)))
        return None

    def close(self) -> None:
        """Batches that are under way raise, and their devices stay due."""
        self._couriers.close()


class LineRounds:
    """Devices on a gateway's own wires, and those that reach it with frames over UDP."""

    def __init__(
        self,
        schedule: Schedule,
        attester: Attester,
        crew: Crew,
        routes: tuple[Wires, Peers],
        *,
        may_reset: bool,
    ) -> None:
        self._schedule, self._attester, self._crew = schedule, attester, crew
        (self._wires, self._peers), self._may_reset = routes, may_reset
        self._pool, self._busy = ThreadPoolExecutor(_PEERS_AT_ONCE), set[Sender]()

    def start_those_due(self) -> None:
        for url, names in self._schedule.batches(without=batching_schemes()):
            for name in names:
                if peer := self._peers.with_agent(name):
                    if peer not in self._busy:
                        self._busy.add(peer)
                        work = partial(self._attest_peer, url, name, peer)
                        self._pool.submit(self._crew.guarded, work)
                elif wire := self._wires.to(name):
                    wire.call(name, partial(self._attest, url, name))

    def way_to(self, name: str) -> Way | None:
        if peer := self._peers.with_agent(name):
            return Way(peer, False, partial(self._over, partial(peer.listener.line_to, peer)))
        wire = self._wires.to(name)
        return Way(wire, False, partial(self._over, wire.lent)) if wire else None

    @contextlib.contextmanager
    def _over(self, opened: Callable[[], AbstractContextManager[Line]]) -> Iterator[Channel]:
        with opened() as line:
            yield Channel(Stoppable(line, self._crew.stop))

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _attest_peer(self, url: str, name: str, peer: Sender) -> None:
        try:
            with contextlib.suppress(UnreachableError), peer.listener.line_to(peer) as line:
                self._attest(url, name, line)
        finally:
            self._busy.discard(peer)

    def _attest(self, url: str, name: str, line: Line | RasuraError) -> None:
        """`line` is the reason, if the device's port does not open."""
        with contextlib.suppress(StoppedError), self._crew.surviving():
            due = [
                each for each in self._schedule.still_due(url, [name]) if each.board.keeps_secret
            ]
            if isinstance(line, RasuraError):
                found = self._attester.give_up(due, line, self._schedule.home.clock())
            else:
                wire = Channel(Stoppable(line, self._crew.stop))
                found = self._attester.attest(due, wire, may_reset=self._may_reset)
            for standing in found.values():
                _report_standing(self._crew.report, standing)


def _report_standing(report: Report, standing: Standing) -> None:
    facts = ("name", "verdict", "reason", "unanswered")
    report("attested", {key: getattr(standing, key) for key in facts})
