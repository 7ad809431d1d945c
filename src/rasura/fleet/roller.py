"""Runs the roll-outs, in a gateway or a worker. Any number may, since all state is in the database.

Transfers take long, and a trial has a deadline, so the two never wait for each other. Nor do
devices that are likely to answer wait for those that have not.
"""

import contextlib
import os
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from rasura.errors import RasuraError, UnreachableError
from rasura.fleet.crew import Crew
from rasura.fleet.shapes import rollout_json, rollout_line
from rasura.protocol.attesting import Terms
from rasura.protocol.conversation import Conversation, FindDevice, Report
from rasura.protocol.updating import Course, State, Update, advance
from rasura.protocol.waves import FAILED, Fate, Phase
from rasura.store.engines import OutageError
from rasura.store.home import Home
from rasura.store.rollout_queue import LONGEST_PAUSE, Order, Outcome, Queue, Turn
from rasura.store.rollouts import Rollouts
from rasura.store.schedule import BATCH_DEVICES
from rasura.transport.courier import Courier
from rasura.transport.line import StoppedError
from rasura.verifier.batch import Attester
from rasura.verifier.driver import Driver
from rasura.verifier.shipping import shipments

#: The first pause before a device is asked again. Each further one is twice as long.
FIRST_PAUSE = 1.0
_WIRES_AT_ONCE = 32
_BUSY_SECONDS, _IDLE_SECONDS = 0.1, 1.0
#: Looking for work takes at most one part in this many of the time, however large the fleet.
_SHARE = 10
#: A trial is asked after at least this often, and a silent device this often in a wave.
_LOOKS = 10
_FATES = {
    State.IDLE: Fate.WAITING,
    State.WAITING: Fate.STAGED,
    State.CONFIRMED: Fate.CONFIRMED,
    State.REVERTED: Fate.REVERTED,
    State.REFUSED: Fate.REFUSED,
    State.DISTRUSTED: Fate.DISTRUSTED,
}


class Way(NamedTuple):
    """How to reach a device. Those with the same `key` can be visited together."""

    key: object
    batches: bool
    open: Callable[[], AbstractContextManager[Courier]]


class _Lane(NamedTuple):
    sending: bool
    doubtful: bool
    batches: bool


@dataclass
class _Visit:
    lane: _Lane
    order: Order
    began: float
    holder: bytes = field(default_factory=partial(os.urandom, 16))
    #: Those that have no outcome yet, by device id.
    turns: dict[bytes, Turn] = field(default_factory=dict)


class Roller:
    """`way_to` is given a port's URL and a device's name, and returns None if it is another's.

    A claim on a device lasts for `lease` seconds after this has stopped renewing it.
    """

    def __init__(
        self,
        home: Home,
        attester: Attester,
        crew: Crew,
        way_to: Callable[[str, str], Way | None],
        batches: int = 4,
        lease: float = 30,
    ) -> None:
        self._home, self._attester, self._crew, self._way_to = home, attester, crew, way_to
        self._batches, self._lease, self._renewed, self._review_at = batches, lease, 0.0, 0.0
        self._rollouts = Rollouts(home.database, home.clock)
        self._queue, self._orders = Queue(home.database, home.clock), dict[int, Order]()
        self._visits: dict[bytes, _Visit] = {}
        self._ended: deque[tuple[bytes, Turn, Outcome]] = deque()

    def run(self) -> None:
        """Work until the crew stops. What is under way then is resumed by whoever comes next."""
        while not self._crew.stopping:
            rest = 0.0
            with self._crew.surviving():
                self._keep_books()
                began = time.monotonic()
                self._find_work()
                rest = min(_SHARE * (time.monotonic() - began), self._lease / 4)
            self._crew.stop.wait(max(rest, _BUSY_SECONDS if self._orders else _IDLE_SECONDS))
        with self._crew.surviving():
            self._store_outcomes()

    def _keep_books(self) -> None:
        """Failures are counted before any further device is begun."""
        self._store_outcomes()
        if self._visits and time.monotonic() > self._renewed + self._lease / 4:
            self._queue.renew(list(self._visits), self._lease)
            self._renewed = time.monotonic()
        known, self._orders = self._orders, self._queue.orders()
        if self._orders != known:
            self._review_at = 0.0
        if self._orders and (began := time.monotonic()) >= self._review_at:
            for rollout in self._rollouts.review():
                facts = rollout_json(rollout) | {"text": rollout_line(rollout)}
                self._crew.report("rollout", facts)
            self._review_at = began + min(_SHARE * (time.monotonic() - began), self._lease)

    def _find_work(self) -> None:
        if self._orders:
            self._queue.wake()
            for sending, doubtful in product((False, True), repeat=2):
                self._begin(sending, doubtful)

    def _store_outcomes(self) -> None:
        if ended := list(self._ended):
            self._queue.release([(holder, turn.device_id, end) for holder, turn, end in ended])
        for _ in ended:
            _, turn, end = self._ended.popleft()
            if end.state in FAILED and end.state is not turn.state:
                self._review_at = 0.0
                facts = {"name": turn.name, "state": end.state, "reason": end.reason}
                self._crew.report("update", {"rollout": turn.rollout, **facts})

    def _begin(self, sending: bool, doubtful: bool) -> None:
        busy = Counter(visit.lane for visit in list(self._visits.values()))
        room = {
            batches: most - busy[_Lane(sending, doubtful, batches)]
            for batches, most in ((True, self._batches), (False, _WIRES_AT_ONCE))
        }
        groups: dict[tuple[int, object], list[list[Turn]]] = defaultdict(list)
        ways, passed = dict[object, Way](), 0
        for turn in self._queue.due(sending=sending, doubtful=doubtful):
            if turn.rollout not in self._orders or not (way := self._way_to(turn.url, turn.name)):
                continue
            its = groups[turn.rollout, ways.setdefault(way.key, way).key]
            if way.batches and its and len(its[-1]) < BATCH_DEVICES:
                its[-1].append(turn)
            elif room[way.batches] > 0 and (way.batches or not its):
                room[way.batches] -= 1
                its.append([turn])
            elif (passed := passed + 1) > BATCH_DEVICES:
                break
        for (number, key), batches in groups.items():
            for turns in batches:
                lane = _Lane(sending, doubtful, ways[key].batches)
                visit = _Visit(lane, self._orders[number], self._home.clock())
                claimed = self._queue.claim(turns, visit.holder, self._lease, sending=sending)
                visit.turns = {turn.device_id: turn for turn in claimed}
                if claimed:
                    self._visits[visit.holder] = visit
                    self._crew.spawn(partial(self._make, visit, ways[key]))

    def _make(self, visit: _Visit, way: Way) -> None:
        """A failure of a broker or of the database says nothing of any device."""
        problem = None
        try:
            with contextlib.suppress(StoppedError), self._crew.surviving():
                try:
                    with way.open() as courier:
                        self._converse(visit, courier)
                except UnreachableError as error:
                    if way.batches:
                        raise
                    problem = error
        finally:
            for turn in list(visit.turns.values()):
                self._end(visit, turn, problem, began=turn.state is not Fate.WAITING or not problem)
            del self._visits[visit.holder]

    def _converse(self, visit: _Visit, courier: Courier) -> None:
        home, (version, policy, _) = self._home, visit.order
        ship = shipments(home, version, allow_downgrade=policy.allow_downgrade)
        course, terms = Course(trial=policy.trial), dict[str, Terms]()
        talks = []
        for device in home.devices.named([turn.name for turn in visit.turns.values()]):
            if not (turn := visit.turns.get(device.credentials.device_id)):
                continue
            try:
                shipment = ship(device)
            except RasuraError as error:
                self._end(visit, turn, error, began=False)
                continue
            if device.board.text not in terms:
                terms[device.board.text] = self._attester.terms(device.board)
            how = {"may_begin": visit.lane.sending, "again": turn.again}
            talk = advance(device, shipment, terms[device.board.text], course, **how)
            talks.append(self._watch(visit, turn, talk))
        Driver(home, self._attester.authority, courier).run_all(talks)

    def _watch(self, visit: _Visit, turn: Turn, talk: Conversation[Update]) -> Conversation[None]:
        """Break a conversation off when its roll-out stops, and report it as soon as it ends."""
        result: Any = None
        try:
            while self._may_go_on(visit, turn):
                step = talk.throw(result) if isinstance(result, RasuraError) else talk.send(result)
                try:
                    result = yield step
                except OutageError:
                    break
                except RasuraError as error:
                    result = error
            result = None
        except StopIteration as end:
            result = end.value
        except RasuraError as error:
            result = error
        yield Report(turn.name, 1, 1)  # the last step's commit has ended once this is taken
        device = None if isinstance(result, Update) else (yield FindDevice(turn.device_id))
        self._end(visit, turn, result, began=bool(device and device.pending_count is not None))

    def _may_go_on(self, visit: _Visit, turn: Turn) -> bool:
        if self._crew.stopping or not (order := self._orders.get(turn.rollout)):
            return False
        return not (visit.lane.sending and order.state is Phase.PAUSED)

    def _end(
        self, visit: _Visit, turn: Turn, result: Update | RasuraError | None, *, began: bool
    ) -> None:
        """`began` is whether a device that gave no result may hold the order by now."""
        now, policy = self._home.clock(), visit.order.policy
        if isinstance(result, Update):
            state, reason = _FATES[result.state], result.reason
            if state is Fate.STAGED and not result.ordered and visit.lane.sending:
                state = Fate.SENDING
            elif state is Fate.STAGED and not result.ordered:
                state = Fate.STAGED if turn.state is Fate.LOST else turn.state
        else:
            state, reason = turn.state, turn.reason if result is None else str(result)
            if state in (Fate.WAITING, Fate.SENDING):
                state = Fate.SENDING if began else Fate.WAITING
        outcome = Outcome(state, reason, again=turn.again and state is not Fate.STAGED)
        if not (isinstance(result, Update) and result.state.final):
            tries = turn.tries + (result is not None) if state is turn.state else 0
            seconds = policy.wave_seconds if state is Fate.WAITING else policy.trial_seconds
            pause = min(FIRST_PAUSE * 2 ** min(tries, 32), seconds / _LOOKS, LONGEST_PAUSE)
            outcome = replace(outcome, tries=tries, due_at=now + pause)
            if isinstance(result, RasuraError):
                since = turn.silent_since or visit.began
                outcome = replace(outcome, missed_at=visit.began, silent_since=since)
            elif result is None:
                outcome = replace(outcome, silent_since=turn.silent_since)
        del visit.turns[turn.device_id]
        self._ended.append((visit.holder, turn, outcome))
