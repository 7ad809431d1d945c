"""Homes are copied, rolled back and forked at random, and all go on asking the same devices."""

import random
import shutil
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

import pytest

from rasura.protocol.identity import KeyType, Options
from rasura.protocol.messages import Ability, Kind
from rasura.store.traces import Trace
from rasura.verifier import Verifier
from rasura.verifier.batch import Attester
from tests.support.homes import clone
from tests.support.leaves import Leaves
from tests.support.mqtt import SIGNED, provers

STEPS = 24
#: Where a reply's next key starts and its secret lies, counted from its end.
_SIGNED, _SECRET = -(96 + 32 + 2180), slice(-(32 + 2180), -2180)


@dataclass(eq=False)
class Copy:
    path: Path
    #: Earlier states of its database, and of its whole disk.
    databases: list[Path] = field(default_factory=list)
    disks: list[Path] = field(default_factory=list)
    #: Itself before its file system was put back, if the machine has run ever since.
    before: "Copy | None" = None


class World:
    def __init__(self, site, board, clock, monkeypatch, seed):
        self.clock, self.chance, self.seen = clock, random.Random(seed), Counter()
        self.folder, self.homes = site.home.parent, [Copy(site.home)]
        (boot_id := self.folder / "boot_id").write_text("first")
        monkeypatch.setattr("rasura.store.sqlite._BOOT_ID", boot_id)
        # The start within a generation is left to no luck.
        monkeypatch.setattr("secrets.randbelow", lambda limit: 0)
        made = {}
        for options, abilities in product((Options(), SIGNED), (0, Ability.EXAMINE.value)):
            options = replace(options, abilities=abilities)
            made |= provers(site, board, "mqtt://127.0.0.1:1", 1, options, first=len(made))
        self.devices = {each.credentials.device_id: each for each in made.values()}
        site.verifier.close()
        self.leaves, self.statements, self.tape, self.exchanged = Leaves(), {}, {}, {}

    def new_path(self):
        self.seen["paths"] += 1
        return self.folder / f"copy-{self.seen['paths']}"

    def fork(self, home):
        self.homes.append(Copy(shutil.copytree(home.path, self.new_path())))
        Verifier(self.homes[-1].path, **self.clock.options).close()
        self.homes[:-3] = self.homes[:-3][:1]

    def keep(self, home):
        home.databases.append(shutil.copy(home.path / "rasura.db", self.new_path()))
        home.disks.append(clone(home.path, self.new_path()))

    def roll_back(self, home):
        self.move_on(home)
        shutil.copy(self.chance.choice(home.databases), home.path / "rasura.db")
        self.seen["rolled back"] += 1
        self.replay(home)

    def restore_disk(self, home):
        """The mark goes back too. The machine restarts, unless it was only a file system."""
        self.move_on(home)
        restored = Copy(clone(self.chance.choice(home.disks[-2:]), self.new_path()))
        self.homes[self.homes.index(home)] = restored
        if self.seen["disk restored"] % 2:
            (self.folder / "boot_id").write_text(str(self.clock()))
            for trace in self.folder.glob("rasura-*"):
                trace.unlink()
            self.clock.sleep(60)
        else:
            restored.before = home
        self.seen["disk restored"] += 1
        self.replay(restored)
        restored.before = None

    def move_on(self, home):
        """Leave a state behind that has a working key, and has signed less than the home has."""
        for step in self.attest, self.keep, self.attest:
            step(home)

    def attest(self, home, replaying=False):
        self.asker, self.replaying, self.played = home, replaying, {}
        with Verifier(home.path, **self.clock.options) as verifier:
            records, recovery = verifier.home.devices.all(), verifier.home.recovery
            standings = Attester(verifier.home, 3600).attest(records, self)
            interrupted = verifier.home.recovery != recovery
        for device in records:
            verdict, keys = standings[device.name].verdict, device.credentials
            self.seen[keys.takes_macs, verdict] += 1
            if not (maker := self.played.get(keys.device_id)):
                assert verdict.trusted or interrupted or not keys.takes_macs
            elif keys.takes_macs or maker is home or home.before or device.rewound:
                assert verdict != "affirming"
                self.seen["refused", keys.takes_macs, keys.options.abilities] += 1
            else:
                self.check_unknowable(keys.device_id)

    def check_unknowable(self, device_id):
        """No verifier could refuse this: it is the very answer that the device would give now.

        A signature alone covers no nonce, and nothing on this home's machine shows that another
        has asked: it was only read from, or was put back whole and restarted.
        """
        request, reply = self.exchanged[device_id]
        assert self.devices[device_id].answer(request) == reply

    def replay(self, home):
        self.attest(home, replaying=True)

    def require(self):
        pass

    def exchange(self, calls):
        return [self.answer(call.device_id, call.request) for call in calls]

    def answer(self, device_id, request):
        self.leaves.check(request)
        if request[0] not in (Kind.ATTEST, Kind.EXAMINE):
            return self.devices[device_id].answer(request)
        index = device_id, request[22:26]
        if self.replaying and index in self.tape:
            self.played[device_id], reply = self.tape[index]
            self.exchanged[device_id] = request, reply
            return reply
        self.played.pop(device_id, None)
        if isinstance(reply := self.devices[device_id].answer(request), bytes):
            signed = reply[_SIGNED : _SECRET.start] + reply[_SECRET.stop :]
            assert self.statements.setdefault(index, signed) == signed
            self.tape[index] = self.asker, reply
        return reply


@pytest.mark.parametrize(
    "seed", [1, *(pytest.param(seed, marks=pytest.mark.sweep) for seed in range(2, 8))]
)
def test_no_one_time_key_signs_two_messages_and_no_recording_is_fresh(
    site, tiny, clock, monkeypatch, seed
):
    world = World(site, tiny, clock, monkeypatch, seed)
    weights = {
        world.attest: 3,
        world.replay: 3,
        world.fork: 3,
        world.keep: 1,
        world.roll_back: 3,
        world.restore_disk: 3,
    }
    for step in world.chance.choices([*weights], weights.values(), k=STEPS):
        step(world.chance.choice(world.homes))
    refusals = product(["refused"], (True, False), (0, Ability.EXAMINE.value))
    reached = *refusals, (True, "affirming"), (False, "warning")
    for event in *reached, "rolled back", "disk restored":
        assert world.seen[event], f"this seed never reaches {event}"


def test_a_file_system_that_was_put_back_is_noticed_by_what_the_machine_saw_signed(
    site, tiny, clock, monkeypatch
):
    world = World(site, tiny, clock, monkeypatch, 1)
    world.restore_disk(world.homes[0])
    assert world.seen["refused", False, 0] == world.seen["refused", False, Ability.EXAMINE] == 1


def test_a_kill_before_a_lease_is_committed_ends_the_generation_but_is_no_rollback(site, clock):
    with Verifier(site.home, **clock.options) as verifier:
        keys = verifier.home.keys
        first = keys.lease(KeyType.LMS, 1).generation
        Trace(keys.seed, "spent", f"lms {first}").note(range(1, 2))
        assert keys.lease(KeyType.LMS, 1).generation > first
        assert verifier.home.recovery.count == 0
