"""Takes conversations to devices: to one, or to many at once, where one's fault stops no other."""

import contextlib
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from rasura.board import Board
from rasura.errors import InputError, RasuraError, StateError, UnreachableError, UsageError
from rasura.protocol.changes import Moved
from rasura.protocol.conversation import Conversation
from rasura.protocol.record import Device
from rasura.protocol.standing import Standing
from rasura.store.home import Home
from rasura.store.schedule import BATCH_DEVICES
from rasura.transport.commands import read_commands, store_commands
from rasura.transport.port import Port, is_batching
from rasura.transport.switchboard import Switchboard, not_a_wire
from rasura.verifier.batch import Attester
from rasura.verifier.driver import Driver, Progress, quietly
from rasura.verifier.together import Job, run_together

_Result = TypeVar("_Result")


class Target(NamedTuple):
    device: Device
    port: Port


class Visits:
    def __init__(
        self, home: Home, switchboard: Switchboard, attester: Attester, progress: Progress
    ) -> None:
        self._home, self._switchboard = home, switchboard
        self._attester, self._progress = attester, progress

    def port_of(self, device: Device) -> Port:
        """Return a device's remembered port, with this machine's commands for it."""
        try:
            port = Port(**device.port)
        except (TypeError, AttributeError, UsageError) as error:
            raise DamagedPortError("damaged-record", f"{device.name}'s port: {error}") from None
        # The first release kept commands in records. Only in a local database are they our own.
        if (port.reset_command or port.power_command) and self._home.database.is_local:
            self.remember(device, port)
        return Port(**port.to_record() | read_commands(self._home.path).get(device.name, {}))

    def remember(self, device: Device, port: Port) -> Device:
        store_commands(self._home.path, device.name, port)
        return self._home.devices.apply(device, Moved(port.to_record()))

    def converse(
        self,
        port: Port,
        board: Board,
        conversation: Conversation[_Result],
        known: Device | None,
    ) -> _Result:
        """Hold a conversation on a wire."""
        if not self._switchboard.transport(port).is_wire:
            raise not_a_wire()
        self._attester.authority.prepare([known] if known else [])
        with self._switchboard.reach(port, board) as wire:
            driver = Driver(self._home, self._attester.authority, wire, self._progress)
            return driver.run(conversation)

    def attest(
        self,
        devices: Sequence[Device],
        port: Port,
        may_reset: bool,
        stop: threading.Event | None = None,
        force_reset: bool = False,
    ) -> dict[str, Standing]:
        """Attest the devices at one port. One that cannot be reached is stored as unanswered."""
        self._attester.authority.prepare(devices)
        since = self._home.clock()
        try:
            with self._switchboard.reach(port, devices[0].board, stop) as courier:
                may_reset = may_reset and self._switchboard.transport(port).is_wire
                # An answer that is judged by a record from before an install would be dropped.
                now = {d.name: d for d in self._home.devices.named([d.name for d in devices])}
                devices = [now.get(device.name, device) for device in devices]
                return self._attester.attest(
                    devices, courier, may_reset=may_reset, force_reset=force_reset
                )
        except UnreachableError as error:
            return self._attester.give_up(devices, error, since)

    def attest_many(
        self, wanted: Iterable[tuple[Device, Port | None]], may_reset: bool, at_once: int
    ) -> dict[str, Standing]:
        """Attest devices concurrently, each at the port given or else at its own."""
        since, found = self._home.clock(), dict[str, Standing]()
        groups: dict[tuple[Port, str], list[Device]] = defaultdict(list)
        for device, port in wanted:
            try:
                port = port or self.port_of(device)
                together = self._switchboard.transport(port).batches
            except (DamagedPortError, UsageError) as error:
                found |= self._attester.give_up([device], error, since)
            else:
                groups[(Port(port.url), "") if together else (port, device.name)].append(device)

        def attest(batch: list[Device], port: Port, stop: threading.Event) -> dict[str, Standing]:
            try:
                return self.attest(batch, port, may_reset, stop)
            except (InputError, UsageError) as error:  # of this port, or this broker's login
                return self._attester.give_up(batch, error, since)

        jobs = [
            self._job(partial(attest, devices[first : first + BATCH_DEVICES], port), port)
            for (port, _), devices in groups.items()
            for first in range(0, len(devices), BATCH_DEVICES)
        ]
        devices = [device for group in groups.values() for device in group]
        return found | self._together("attesting", devices, jobs, at_once)

    def deploy(self, target: Target, conversation: Conversation[_Result]) -> _Result:
        """Hold a conversation that needs no wire unless it asks for one."""
        (outcome,) = self._run([(target, conversation)], None)
        if isinstance(outcome, RasuraError):
            raise outcome
        return outcome

    def deploy_each(
        self, step: str, visits: Sequence[tuple[Target, Conversation[_Result]]], at_once: int
    ) -> dict[str, _Result | RasuraError]:
        """Those behind one broker go in batches. A device's failure is its result."""

        def run(
            batch: list[tuple[Target, Conversation[_Result]]], stop: threading.Event
        ) -> dict[str, _Result | RasuraError]:
            names = [target.device.name for target, _ in batch]
            try:
                return dict(zip(names, self._run(batch, stop), strict=True))
            except RasuraError as error:
                return dict.fromkeys(names, error)

        groups: dict[object, list[tuple[Target, Conversation[_Result]]]] = defaultdict(list)
        for target, conversation in visits:
            together = is_batching(target.port)
            groups[Port(target.port.url) if together else target.device.name].append(
                (target, conversation)
            )
        jobs = [
            self._job(partial(run, alike[first : first + BATCH_DEVICES]), alike[0][0].port)
            for alike in groups.values()
            for first in range(0, len(alike), BATCH_DEVICES)
        ]
        found = self._together(step, [target.device for target, _ in visits], jobs, at_once)
        return {target.device.name: found[target.device.name] for target, _ in visits}

    def _run(
        self, batch: list[tuple[Target, Conversation[_Result]]], stop: threading.Event | None
    ) -> list[_Result | RasuraError]:
        """One that can be stopped is one of many, and is quiet."""
        (device, port), authority = batch[0][0], self._attester.authority
        authority.prepare(target.device for target, _ in batch)
        with self._switchboard.reach(port, device.board, stop) as courier:
            driver = Driver(self._home, authority, courier, quietly if stop else self._progress)
            return driver.run_all([conversation for _, conversation in batch])

    def _job(self, work: Callable[[threading.Event], _Result], port: Port) -> Job[_Result]:
        with contextlib.suppress(UsageError):  # the job itself reports a port of no known kind
            transport = self._switchboard.transport(port)
            lane = object() if transport.batches else port.wire
            return Job(work, lane, transport.emulated or transport.batches)
        return Job(work, port.wire, False)

    def _together(
        self, step: str, devices: list[Device], jobs: list[Job[dict[str, _Result]]], at_once: int
    ) -> dict[str, _Result]:
        self._attester.authority.prepare(devices)  # a wait for a key shows here, and only once
        results: dict[str, _Result] = {}
        self._progress(step, 0, len(devices))
        with contextlib.closing(run_together(jobs, at_once)) as ending:
            for result in ending:
                results |= result
                self._progress(step, len(results), len(devices))
        return results


class DamagedPortError(StateError):
    """A record's port is not what this program stores."""
