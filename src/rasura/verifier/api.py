"""The operator's view: one object with a method for each command."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar, Unpack

from rasura.authority.release import Sign, signer_for
from rasura.board import Board, Memory
from rasura.errors import RasuraError, StateError, UsageError
from rasura.paths import home_folder
from rasura.protocol import adopting, enrolling, erasing, renewing, transferring
from rasura.protocol.appraisal import WEEK
from rasura.protocol.attesting import require_secret
from rasura.protocol.changes import Reinstated, Revoked
from rasura.protocol.conversation import Conversation
from rasura.protocol.deploying import Restoration
from rasura.protocol.erasure import DEFAULT_RISK, Hash, Protocol, Request, plan_erasure
from rasura.protocol.erasure_report import ErasureReport
from rasura.protocol.handover import PublicKey
from rasura.protocol.identity import Options
from rasura.protocol.record import Device, Event, Stage
from rasura.protocol.standing import Standing, standing_of
from rasura.protocol.visit import visit
from rasura.protocol.waves import Policy, Rollout
from rasura.store.alerts import Alert, Alerts
from rasura.store.backup import Passphrase
from rasura.store.home import Home, create_home, recover_home
from rasura.store.inventory import Inventory
from rasura.store.keys import Surroundings
from rasura.store.links import Downlink, Links
from rasura.store.names import check_name
from rasura.store.readings import Reading, Readings
from rasura.store.renaming import rename
from rasura.store.rollouts import Rollouts
from rasura.transport import Port, Prompt
from rasura.transport.commands import store_commands
from rasura.transport.switchboard import Connect, Switchboard
from rasura.verifier.batch import Attester
from rasura.verifier.deployer import Deployer, Restoring, Shipping
from rasura.verifier.driver import Progress, quietly
from rasura.verifier.keeping import AnyPath, KeysAndReleases, as_board
from rasura.verifier.planning import start_rollout
from rasura.verifier.visits import Target, Visits

DAY = 24 * 3600.0
ATTESTATIONS_AT_ONCE = 64
#: Fewer, since the work for one device can make another's timed round late.
RESTORES_AT_ONCE = 8
_Result = TypeVar("_Result")


class Verifier(KeysAndReleases):
    """An open home. Expected failures raise a `RasuraError`; a verdict is never an exception.

    `prompt` is used where a port has no reset or power line, and `connect` supplies lines of your
    own. A trusting verdict lasts `valid_for` seconds, and a boot key counts for `max_boot_age`.
    A method's `port` stands in, for that call, for the one remembered from enrolment.
    `database_url` names a PostgreSQL database to use in place of the home's own.
    """

    def __init__(
        self,
        home: AnyPath | None = None,
        *,
        progress: Progress | None = None,
        prompt: Prompt | None = None,
        connect: Connect | None = None,
        valid_for: float = DAY,
        max_boot_age: float = WEEK,
        clock: Callable[[], float] = time.time,
        sleep: Callable[[float], None] = time.sleep,
        database_url: str | None = None,
    ) -> None:
        progress = progress or quietly
        self.home = Home(home_folder(home), Surroundings(clock, sleep, progress), database_url)
        self.inventory = Inventory(self.home.database)
        self._links = Links(self.home.database)
        self._switchboard = Switchboard(self.home.path, prompt, connect)
        self._attester = Attester(self.home, valid_for, max_boot_age=max_boot_age)
        self._visits = Visits(self.home, self._switchboard, self._attester, progress)
        self._deployer = Deployer(self.home, self._switchboard, self._attester)

    @classmethod
    def init(
        cls, home: AnyPath | None = None, *, release_key: bytes | None = None, **options: Any
    ) -> Self:
        """Create a home with new keys, and open it with the constructor's options.

        Given a public `release_key`, the home makes none of its own.
        """
        create_home(home_folder(home), options.get("database_url"), release_key)
        verifier = cls(home, **options)
        verifier.home.release_keys.current()
        return verifier

    @classmethod
    def recover(
        cls,
        backup: AnyPath,
        home: AnyPath | None = None,
        *,
        passphrase: Passphrase = None,
        trust_clock: bool = False,
        **options: Any,
    ) -> Self:
        """Make a home from a backup and open it."""
        if options.get("database_url"):
            raise UsageError(
                "usage", "recover without a database URL, and then run `rasura store move`"
            )
        given = {key: options[key] for key in ("clock", "sleep", "progress") if options.get(key)}
        folder = home_folder(home)
        recover_home(
            folder, Path(backup), Surroundings(**given), passphrase, trust_clock=trust_clock
        )
        return cls(home, **options)

    def close(self) -> None:
        self._switchboard.close()
        self.home.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    # Records.

    def status(self, *names: str) -> list[Standing]:
        """Return what is known of these devices, or of all, without asking them."""
        return list(self.home.fleet.standings(names or None))

    def token(self, name: str, nonce: bytes | None = None) -> str:
        """Return a device's present verdict as a signed attestation result, for another system."""
        from rasura.verifier.tokens import Issuer

        return Issuer(self.home).token(name, nonce)

    def history(self, name: str, limit: int | None = None) -> list[Event]:
        """Return a device's latest events, oldest first."""
        return self.home.devices.history(self._device(name), limit)

    def port(self, name: str) -> Port:
        return self._visits.port_of(self._device(name))

    def move(self, name: str, port: Port) -> None:
        """Remember that a device is now reached in another way."""
        self._switchboard.transport(port)
        self._visits.remember(self.home.devices.get(name), port)

    def revoke(self, name: str, reason: str | None = None) -> Standing:
        """Make a device `contraindicated`, and stop attesting it, until it is reinstated."""
        revoked = Revoked(check_name(reason, "reason") if reason else None)
        return self._standing(self.home.devices.apply(self.home.devices.get(name), revoked))

    def reinstate(self, name: str) -> Standing:
        """Undo `revoke`. The device must be attested before it is trusted again."""
        return self._standing(self.home.devices.apply(self.home.devices.get(name), Reinstated()))

    def remove(self, name: str) -> None:
        """Forget a revoked device for good, and free its name."""
        self.home.devices.remove(device := self.home.devices.get(name))
        store_commands(self.home.path, device.name, None)

    def rename(self, name: str, new_name: str) -> Standing:
        """Give a device another name. Its history, readings and group go with it."""
        port = self._visits.port_of(device := self.home.devices.get(name))
        rename(self.home.database, device, new_name, self.home.clock())
        store_commands(self.home.path, new_name, port)
        store_commands(self.home.path, device.name, None)
        return self._standing(self.home.devices.get(new_name))

    # Readings and commands, which a gateway carries.

    def readings(self, *names: str, after: int = 0) -> Iterator[Reading]:
        """Yield what these devices, or all, have sent since the reading with the id `after`."""
        store = Readings(self.home.database)
        return store.between(after, store.newest_id(), self._links.require(names))

    def send(self, name: str, data: bytes, *, expires: float = DAY) -> Downlink:
        """Queue a sealed command, for a gateway to send within `expires` seconds."""
        return self._links.queue(name, data, self.home.clock(), expires)

    def downlinks(self, name: str) -> list[Downlink]:
        """Return the commands that were queued for a device, oldest first."""
        return self._links.downlinks(name)

    def alerts(self, *names: str, ended: bool = False) -> list[Alert]:
        """Return the open alerts of these devices, or of all, and with `ended` the others too."""
        return list(Alerts(self.home.database).find(self._links.require(names), ended=ended))

    # Roll-outs, which a gateway or a worker carries out. No `number` means the active one.

    def start_rollout(
        self, version: str, *, group: str | None = None, policy: Policy | None = None
    ) -> Rollout:
        """Plan the waves in which the fleet, or one group, moves to a release."""
        return start_rollout(self.home, version, group, policy or Policy())

    def rollouts(self, limit: int = 20) -> list[Rollout]:
        """Return the latest roll-outs and any older one that is active, oldest first."""
        found = {each.id: each for each in self._rollouts.latest(limit) + self._rollouts.active()}
        return [found[number] for number in sorted(found)]

    def rollout(self, number: int | None = None) -> Rollout:
        return self._rollouts.get(number)

    def pause_rollout(self, number: int | None = None) -> Rollout:
        """Send no more packages. Devices on trial are still confirmed."""
        return self._rollouts.pause(number)

    def resume_rollout(self, number: int | None = None) -> Rollout:
        """Go on. If it paused by itself, the failures so far no longer count."""
        return self._rollouts.resume(number)

    def cancel_rollout(self, number: int | None = None) -> Rollout:
        """End it. Devices that are not yet confirmed go back by themselves."""
        return self._rollouts.cancel(number)

    # Conversations.

    def enroll(
        self,
        name: str,
        port: Port | str,
        board: Board | str,
        options: Options | None = None,
        operator: PublicKey | None = None,
        *,
        over_network: bool = False,
    ) -> Standing:
        """Give a blank device its identity and lock it. Whoever hears this can pass for it.

        A factory gives `operator`, whom the device then obeys in place of this home.
        """
        port, board = Port(port) if isinstance(port, str) else port, as_board(board)
        transport = self._switchboard.transport(port)
        if transport.is_wire and transport.is_remote(port) and not over_network:
            raise UsageError(
                "open-network",
                f"enrolment would send the device's keys to {port.url} in the clear; use a tunnel "
                "to loopback, or give --over-network if nobody else can listen there",
            )
        known = self.home.devices.find(name)
        key = operator.release_key if operator else self.home.release_keys.current()
        new = enrolling.Candidate(
            name, board, port.to_record(), options or Options(), key, operator
        )
        enrol = enrolling.enrol(new, known, os.urandom)
        return self._take_in(port, board, enrol)

    def adopt(self, name: str, port: Port | str, board: Board | str) -> Standing:
        """Take back, and attest, a device of this home's whose record the database has lost."""
        port, board = Port(port) if isinstance(port, str) else port, as_board(board)
        terms = self._attester.terms(board)
        return self._take_in(port, board, adopting.adopt(name, board, port.to_record(), terms))

    def transfer(
        self,
        name: str,
        release_key: bytes | None = None,
        *,
        new_owner: bool = False,
        sign: Sign | None = None,
        port: Port | None = None,
        device_id: bytes | None = None,
    ) -> Standing:
        """Hand a device to another release key, by default the home's. Its present one must `sign`.

        For a `new_owner` it is revoked here, and erases all that it holds, its identity too.
        A worker can change which device has a name; with `device_id`, no other is signed for.
        """
        if new_owner and release_key:
            raise UsageError("usage", "a new owner gives the device a release key by enrolling it")
        device, _ = target = self._target(name, port, *[Stage.REVOKED] * new_owner)
        if device_id not in (None, device.credentials.device_id):
            raise StateError("replaced", f"{name} is now the name of another device")
        if not device.credentials.takes_macs:
            raise UsageError("signed-orders", f"{name} takes signed orders, whose key is for life")
        key = None if new_owner else release_key or self.home.release_keys.current()
        if todo := self._hold(target, transferring.propose(device, key, os.urandom)):
            signature = signer_for(self.home, todo.deed.release_key, sign)(todo.statement)
            self._hold(target, transferring.carry_out(device, todo, signature, os.urandom))
        return self._standing(self._device(name))

    def attest(
        self,
        name: str,
        *,
        may_reset: bool = True,
        port: Port | None = None,
        force_reset: bool = False,
    ) -> Standing:
        """Ask a device what it runs. One without an agent is reset, unless that is forbidden.

        `force_reset` resets a device even if its agent says that it is another.
        """
        if (device := self._device(name)).stage is Stage.REVOKED:
            return self._standing(device)
        device, port = self._target(name, port)
        require_secret(board := device.board)
        if not (may_reset or board.has_callable_rom or board.locks_slot):
            raise UsageError(
                "needs-reset",
                f"{board.name} cannot lock its slot, so only a new boot shows what that holds; "
                "leave out --no-reset",
            )
        return self._visits.attest([device], port, may_reset, force_reset=force_reset)[device.name]

    def attest_all(
        self,
        *,
        group: str | None = None,
        may_reset: bool = True,
        at_once: int = ATTESTATIONS_AT_ONCE,
    ) -> list[Standing]:
        """Attest the fleet or one group, but for the revoked, as `attest_each` does."""
        return list(self.attestations(group=group, may_reset=may_reset, at_once=at_once))

    def attestations(
        self,
        *,
        group: str | None = None,
        may_reset: bool = True,
        at_once: int = ATTESTATIONS_AT_ONCE,
    ) -> Iterator[Standing]:
        """Yield what `attest_all` returns, holding only a thousand records at a time."""
        none_yet = group is not None and bool(self.inventory.members(group))
        for page in self.home.devices.pages(group):
            wanted = {each.name: (each, None) for each in page if each.stage is not Stage.REVOKED}
            none_yet = none_yet and not wanted
            yield from self._attest_many(wanted, may_reset, at_once).values()
        if none_yet:
            raise StateError("not-enrolled", f"every device of {group} is revoked or not enrolled")

    def attest_each(
        self,
        ports: Mapping[str, Port | None],
        *,
        may_reset: bool = True,
        at_once: int = ATTESTATIONS_AT_ONCE,
    ) -> list[Standing]:
        """Attest devices concurrently. One that cannot be asked is marked as unanswered."""
        standings = self.status(*ports) if ports else []
        found = {each.name: each for each in standings}
        ports = dict(zip((each.name for each in standings), ports.values(), strict=True))
        wanted = {each.name: (each, ports[each.name]) for each in self.home.devices.named(ports)}
        found |= self._attest_many(wanted, may_reset, at_once)
        return [found[name] for name in ports]

    def erase(
        self,
        name: str,
        *,
        protocol: Protocol | str = Protocol.POSE_RANDOM,
        hash: Hash | str = Hash.SHA256,
        region: Memory | None = None,
        max_unproven: int | None = None,
        risk: float = DEFAULT_RISK,
        late_rounds: int | None = None,
        port: Port | None = None,
        force_reset: bool = False,
    ) -> ErasureReport:
        """Overwrite all writable memory, or only flash or RAM, and get proof of it.

        `force_reset` resets a device even if its agent says that it is another.
        """
        device, port = target = self._target(name, port, Stage.REVOKED)
        memory = Memory(region) if region else None
        request = Request(
            Protocol.named(protocol), Hash.named(hash), memory, max_unproven, risk, late_rounds
        )
        plan = plan_erasure(device.board, request)
        work = partial(erasing.erase, plan, port.round_trip_ms, os.urandom)
        return self._hold(target, visit(device, work, os.urandom, force_reset=force_reset)).report

    def install(
        self, name: str, release: str, *, port: Port | None = None, **how: Unpack[Shipping]
    ) -> Standing:
        """Attest a device, update it and attest again. Its data is kept, and so is a quarantine.

        If the device goes back to its old release, this raises.
        """
        (only,) = self._deployer.installs([self._target(name, port)], release, how)
        return self._visits.deploy(*only)

    def install_each(
        self,
        ports: Mapping[str, Port | None],
        release: str,
        *,
        at_once: int = RESTORES_AT_ONCE,
        **how: Unpack[Shipping],
    ) -> dict[str, Standing | RasuraError]:
        """Update devices concurrently. A device's failure is its result, and stops no other."""
        installs = self._deployer.installs(self._targets(ports), release, how)
        return self._visits.deploy_each("installing", installs, at_once)

    def renew(self, name: str, *, port: Port | None = None) -> Standing:
        """Give a trusted device more checkpoint marks and link epochs. Its save is kept."""
        device, port = target = self._target(name, port)
        work = partial(renewing.renew, self._attester.terms(device.board))
        return self._hold(target, visit(device, work, os.urandom))

    def restore(
        self,
        name: str,
        release: str,
        *,
        protocol: Protocol | str = Protocol.POSE_RANDOM,
        hash: Hash | str = Hash.SHA256,
        max_unproven: int | None = None,
        risk: float = DEFAULT_RISK,
        late_rounds: int | None = None,
        port: Port | None = None,
        **how: Unpack[Restoring],
    ) -> Restoration:
        """Erase with proof, install and attest, all in one visit to the ROM; or else by order."""
        request = Request(
            Protocol.named(protocol), Hash.named(hash), None, max_unproven, risk, late_rounds
        )
        (only,) = self._deployer.restores([self._target(name, port)], release, request, how)
        return self._visits.deploy(*only)

    def restore_each(
        self,
        ports: Mapping[str, Port | None],
        release: str,
        request: Request,
        *,
        at_once: int = RESTORES_AT_ONCE,
        **how: Unpack[Restoring],
    ) -> dict[str, Restoration | RasuraError]:
        """Restore devices concurrently. A device's failure is its result, and stops no other.

        Nothing is erased unless the release and the request suit them all.
        """
        restores = self._deployer.restores(self._targets(ports), release, request, how)
        return self._visits.deploy_each("restoring", restores, at_once)

    def members(self, group: str) -> list[str]:
        """Return the names of a group's devices, but for the revoked and those not yet enrolled."""
        self.inventory.members(group)
        pages = self.home.devices.pages(group)
        if names := [each.name for page in pages for each in page if each.stage is Stage.ENROLLED]:
            return names
        raise StateError("not-enrolled", f"every device of {group} is revoked or not enrolled")

    @property
    def _rollouts(self) -> Rollouts:
        return Rollouts(self.home.database, self.home.clock)

    def _device(self, name: str) -> Device:
        if device := self.home.devices.find(name):
            return device
        if self.inventory.awaiting([name]):
            raise StateError("not-enrolled", f"{name} awaits enrolment; see `rasura enroll`")
        return self.home.devices.get(name)

    def _take_in(self, port: Port, board: Board, conversation: Conversation[Device]) -> Standing:
        device = self._visits.remember(self._visits.converse(port, board, conversation, None), port)
        self.inventory.settle(self.releases(), self.home.clock())
        return self._standing(device)

    def _target(self, name: str, port: Port | None, *or_stages: Stage) -> Target:
        device = self._device(name)
        if device.stage not in (Stage.ENROLLED, *or_stages):
            raise StateError("not-enrolled", f"{name}: {self._standing(device).reason}")
        return Target(device, port or self._visits.port_of(device))

    def _standing(self, device: Device) -> Standing:
        return standing_of(device, self.home.clock())

    def _hold(self, target: Target, conversation: Conversation[_Result]) -> _Result:
        return self._visits.converse(target.port, target.device.board, conversation, target.device)

    def _attest_many(
        self, wanted: Mapping[str, tuple[Device, Port | None]], may_reset: bool, at_once: int
    ) -> dict[str, Standing]:
        enrolled = [each for each in wanted.values() if each[0].stage is Stage.ENROLLED]
        found = self._visits.attest_many(enrolled, may_reset, at_once)
        return {name: found.get(name) or self._standing(each[0]) for name, each in wanted.items()}

    def _targets(self, ports: Mapping[str, Port | None]) -> list[Target]:
        """A name can be spelt in several ways, and counts once."""
        targets = (self._target(name, port) for name, port in ports.items())
        return list({target.device.name: target for target in targets}.values())
