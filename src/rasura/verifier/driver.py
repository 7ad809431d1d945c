"""Runs any conversations on any transport. A wire is a batch of one.

The conversations advance together. Steps of one stage are taken at once, and a stage waits until
no conversation is at an earlier one. So a round of a batch is one commit, one lease of signatures
and one exchange, during which no transaction is held.
"""

import time
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cache, partial
from typing import Any, Generic, TypeVar

from rasura.authority.orders import Authority
from rasura.board import Board
from rasura.errors import RasuraError
from rasura.protocol import conversation as steps
from rasura.protocol.conversation import Conversation, Step
from rasura.protocol.frames import Listener
from rasura.protocol.package import Package
from rasura.store.home import Home
from rasura.store.ledger import Ledger, ReplacedError
from rasura.store.links import Links
from rasura.store.releases import Releases
from rasura.transport.channel import Channel
from rasura.transport.courier import Courier
from rasura.transport.pieces import send_messages
from rasura.transport.switchboard import not_a_wire

#: Told the name of a step, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]

_Result = TypeVar("_Result")


class _Stage(IntEnum):
    ALONE = 0
    LEDGER = 1
    AUTHORITY = 2
    EXCHANGE = 3
    PIECES = 4
    PAUSE = 5


_STAGES: dict[type, _Stage] = {
    **dict.fromkeys((steps.Asking, steps.Answered, steps.Commit), _Stage.LEDGER),
    steps.Order: _Stage.AUTHORITY,
    steps.Call: _Stage.EXCHANGE,
    steps.Pieces: _Stage.PIECES,
    steps.Pause: _Stage.PAUSE,
}


def quietly(step: str, done: int, total: int) -> None:
    """Tell nobody."""


class _Party(Generic[_Result]):
    """One conversation, at the step that it waits for, until it has an outcome."""

    step: Any
    outcome: _Result | RasuraError

    def __init__(self, conversation: Conversation[_Result], clock: Callable[[], float]) -> None:
        self._conversation, self._clock = conversation, clock
        self.stage: _Stage | None = None
        self.resume(None)

    def resume(self, result: Any) -> None:
        talk = self._conversation
        try:
            step = talk.throw(result) if isinstance(result, RasuraError) else talk.send(result)
            while type(step) is steps.Now:
                step = talk.send(self._clock())
        except StopIteration as end:
            self.stage, self.outcome = None, end.value
        except RasuraError as error:
            self.stage, self.outcome = None, error
        else:
            self.stage, self.step = _STAGES.get(type(step), _Stage.ALONE), step


class Driver:
    def __init__(
        self, home: Home, authority: Authority, courier: Courier, progress: Progress = quietly
    ) -> None:
        self._home, self._authority = home, authority
        self._courier, self._progress = courier, progress
        self._wire = courier if isinstance(courier, Channel) else None
        self._package = cache(partial(_find_package, home.releases))  # once for a whole batch

    def run(self, conversation: Conversation[_Result]) -> _Result:
        (outcome,) = self.run_all([conversation])
        if isinstance(outcome, RasuraError):
            raise outcome
        return outcome

    def run_all(
        self, conversations: Sequence[Conversation[_Result]]
    ) -> list[_Result | RasuraError]:
        """Return each one's result, or the failure that ended it.

        If the courier, the database or the keys fail, this raises, and the rest go no further.
        """
        parties = [_Party(each, self._home.clock) for each in conversations]
        while stages := {party.stage for party in parties if party.stage is not None}:
            stage = min(stages)
            ready = [party for party in parties if party.stage is stage]
            if stage is _Stage.LEDGER:
                self._commit(ready)
                continue
            results = self._take(stage, [party.step for party in ready])
            for party, result in zip(ready, results, strict=True):
                party.resume(result)
        return [party.outcome for party in parties]

    def _commit(self, parties: list[_Party[_Result]]) -> None:
        """A conversation's steps that follow each other share the transaction."""
        if any(type(party.step) is steps.Asking for party in parties):
            self._courier.require()  # before any index is spent
        with self._home.devices.ledger([party.step.device for party in parties]) as ledger:
            for party in parties:
                while party.stage is _Stage.LEDGER:
                    party.resume(_enter(ledger, party.step))

    def _take(self, stage: _Stage, group: list[Any]) -> Sequence[Any]:
        if stage is _Stage.AUTHORITY:
            return self._authority.deliver(group)
        if stage is _Stage.EXCHANGE:
            return self._courier.exchange(group)
        if stage is _Stage.PIECES and not self._wire:
            return send_messages(group, self._courier)
        if stage is _Stage.PAUSE and not self._wire:
            time.sleep(max(step.seconds for step in group))
            return [None] * len(group)
        return list(map(self._take_alone, group))

    def _take_alone(self, step: Step) -> Any:
        try:
            match step:
                case steps.Knock() if not self._wire:
                    return Listener.AGENT
                case steps.Stopwatch() if not self._wire:
                    return time.monotonic()
                case steps.Report():
                    return self._progress(*step)
                case steps.RootKey():
                    return self._authority.root_key(*step)
                case steps.Authenticate():
                    return self._authority.authenticate(*step)
                case steps.HomeSeal():
                    return self._home.database.seal
                case steps.Introduce():
                    return self._authority.introduce(*step)
                case steps.FindDevice():
                    return self._home.devices.find_id(*step)
                case steps.AddDevice():
                    return self._home.devices.begin_enrolment(*step)
                case steps.FindPackage(device, version):
                    return self._package(version, device.board, device.release_key or b"")
                case steps.NewInstallId():
                    return Links(self._home.database).new_install_id(*step)
            return self._wire.take(step, self._progress) if self._wire else not_a_wire()
        except RasuraError as error:
            return error


def _find_package(releases: Releases, version: str, board: Board, key: bytes) -> Package:
    return releases.package(releases.get(version, board), board, key)


def _enter(ledger: Ledger, step: steps.Asking | steps.Answered | steps.Commit) -> Any:
    if step.device not in ledger:
        return ReplacedError(step.device)
    if isinstance(step, steps.Asking):
        return ledger.ask(step.device, signed=step.signed)
    return ledger.answer(*step) if isinstance(step, steps.Answered) else ledger.apply(*step)
