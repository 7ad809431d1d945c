"""Turns a request to install or restore into conversations, once it suits every device."""

import contextlib
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial
from typing import TypedDict

from rasura.authority.release import Sign
from rasura.board import Board
from rasura.errors import UsageError
from rasura.protocol import deploying
from rasura.protocol.conversation import Conversation
from rasura.protocol.deploying import Restoration
from rasura.protocol.erasure import Plan, Request, plan_erasure
from rasura.protocol.shipment import Course, Shipment, require_staging
from rasura.protocol.staging import Trial
from rasura.protocol.standing import Standing
from rasura.store.home import Home
from rasura.transport.switchboard import Switchboard, not_a_wire
from rasura.verifier.batch import Attester
from rasura.verifier.shipping import shipments, with_consent
from rasura.verifier.visits import Target


class Shipping(TypedDict, total=False):
    """How to install. Each is an option of the command, and False for `may_reset` is --no-reset."""

    allow_downgrade: bool
    may_reset: bool
    trial_seconds: int | None
    trial_boots: int | None
    piece_bytes: int | None
    wait: float


class Restoring(Shipping, total=False):
    force_reset: bool
    #: Signs an order as the release key, if the home does not hold that.
    sign: Sign | None


class Deployer:
    def __init__(self, home: Home, switchboard: Switchboard, attester: Attester) -> None:
        self._home, self._switchboard, self._attester = home, switchboard, attester

    def installs(
        self, targets: Iterable[Target], version: str, how: Shipping
    ) -> list[tuple[Target, Conversation[Standing]]]:
        course, terms, installs = _course(how, Shipping), cache(self._attester.terms), []
        ship = shipments(self._home, version, allow_downgrade=how.get("allow_downgrade", False))
        for target in targets:
            device, may_reset = target.device, self._may_reset(target, how)
            given = device, ship(device), terms(device.board), course
            installs.append((target, deploying.install(*given, may_reset=may_reset)))
        return installs

    def restores(
        self, targets: Iterable[Target], version: str, request: Request, how: Restoring
    ) -> list[tuple[Target, Conversation[Restoration]]]:
        course, terms, restores = _course(how, Restoring), cache(self._attester.terms), []
        ship = shipments(self._home, version, allow_downgrade=how.get("allow_downgrade", False))

        @cache
        def plan(board: Board) -> Plan:
            return plan_erasure(board, replace(request, restoring=True))

        def signed(target: Target) -> Shipment:
            if request != Request() or how.get("force_reset"):
                raise UsageError(
                    "needs-wire",
                    f"{target.device.name} would be restored by order, with no proof and no "
                    "reset, so the options for those cannot be met",
                )
            return with_consent(self._home, target.device, ship(target.device), how.get("sign"))

        for target in targets:
            device, port = target
            if self._may_reset(target, how):
                conversation = deploying.restore(
                    *(device, ship(device), terms(device.board), course),
                    plan=plan(device.board),
                    round_trip_ms=port.round_trip_ms,
                    force_reset=how.get("force_reset", False),
                    by_order=partial(signed, target),
                )
            else:
                given = device, signed(target), terms(device.board), course
                conversation = deploying.restore_by_order(*given)
            restores.append((target, conversation))
        return restores

    def _may_reset(self, target: Target, how: Shipping) -> bool:
        """Whether to try for the ROM. If not, the device must be able to do without."""
        device, wired = target.device, True
        with contextlib.suppress(UsageError):  # a port of no known kind fails for its device alone
            wired = self._switchboard.transport(target.port).is_wire
        if wired and how.get("may_reset", True):
            return True
        if not wired and not device.stages_updates:
            raise not_a_wire()
        try:
            require_staging(device)
        except UsageError as error:
            raise UsageError(error.code, f"{device.name}: {error}") from None
        return False


def _course(how: Shipping, kind: type) -> Course:
    if unknown := how.keys() - kind.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    terms = {"seconds": how.get("trial_seconds"), "boots": how.get("trial_boots")}
    given = {name: value for name, value in terms.items() if value is not None}
    trial = Trial(**given) if given else None
    return Course(trial, how.get("piece_bytes"), how.get("wait", 0))
