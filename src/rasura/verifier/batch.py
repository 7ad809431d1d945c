"""Attests any number of devices that one courier reaches. Every attestation passes through here."""

import os
from collections.abc import Sequence
from functools import partial

from rasura.authority.orders import Authority
from rasura.board import Board
from rasura.errors import RasuraError
from rasura.protocol.appraisal import WEEK
from rasura.protocol.attesting import Terms, attest
from rasura.protocol.changes import Unanswered
from rasura.protocol.record import Device, Verdict
from rasura.protocol.standing import Standing, standing_of
from rasura.store.home import Home
from rasura.store.schedule import BATCH_DEVICES
from rasura.transport.courier import Courier
from rasura.verifier.driver import Driver


class Attester:
    """Threads may share one. A trusting verdict lasts `valid_for` seconds.

    One that is `busy` reserves signatures by the thousand.
    """

    def __init__(
        self, home: Home, valid_for: float, *, max_boot_age: float = WEEK, busy: bool = False
    ) -> None:
        self.authority = Authority(home.keys, busy=busy)
        self._home, self._valid_for, self._max_boot_age = home, valid_for, max_boot_age

    def terms(self, board: Board) -> Terms:
        releases = self._home.releases.all(board)
        return Terms(releases, self._valid_for, os.urandom, self._max_boot_age)

    def attest(
        self,
        devices: Sequence[Device],
        courier: Courier,
        *,
        may_reset: bool = False,
        force_reset: bool = False,
    ) -> dict[str, Standing]:
        """Store what is found, and return each device's standing, by name.

        If the courier or the database fails, this raises, and gives the rest no verdict.
        """
        if len({device.name for device in devices}) < len(devices) or len(devices) > BATCH_DEVICES:
            raise ValueError(f"a batch is at most {BATCH_DEVICES} different devices")
        boards = {device.board.text: device.board for device in devices}
        terms = {text: self.terms(board) for text, board in boards.items()}
        since = self._home.clock()
        begin = partial(attest, may_reset=may_reset, force_reset=force_reset)
        outcomes = Driver(self._home, self.authority, courier).run_all(
            [begin(each, terms[each.board.text]) for each in devices]
        )
        standings: dict[str, Standing] = {}
        for device, outcome in zip(devices, outcomes, strict=True):
            if isinstance(outcome, RasuraError):
                standings |= self.give_up([device], outcome, since)
            else:
                standings[device.name] = outcome
        return standings

    def give_up(
        self, devices: Sequence[Device], error: RasuraError, since: float
    ) -> dict[str, Standing]:
        """Store that a try which began at `since` could not ask these devices."""
        unanswered, standings = Unanswered(str(error), since), {}
        with self._home.devices.ledger(devices) as ledger:
            for each in devices:
                standings[each.name] = (
                    standing_of(ledger.apply(each, unanswered), ledger.now)
                    if each in ledger
                    else Standing(each.name, Verdict.NONE, str(error), unanswered=True)
                )
        return standings
