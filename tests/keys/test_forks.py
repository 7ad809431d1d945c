"""Homes are copied, rolled back and forked at random, and all go on asking the same devices."""

import random
import shutil
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from rasura.protocol.messages import Kind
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


class World:
    def __init__(self, site, board, clock, monkeypatch, seed):
        self.clock, self.chance, self.seen = clock, random.Random(seed), Counter()
        self.folder, self.homes = site.home.parent, [Copy(site.home)]
        (boot_id := self.folder / "boot_id").write_text("first")
        monkeypatch.setattr("rasura.store.sqlite._BOOT_ID", boot_id)
        # The start within a generation is left to no luck.
        monkeypatch.setattr("secrets.randbelow", lambda limit: 0)
        made = provers(site, board, "mqtt://127.0.0.1:1", 1)
        made |= provers(site, board, "mqtt://127.0.0.1:1", 1, SIGNED, first=1)
        self.devices = {each.credentials.device_id: each for each in made.values()}
        site.verifier.close()
        self.leaves, self.statements, self.tape = Leaves(), {}, {}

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
        self.seen["disk restored"] += 1
        self.replay(restored)

    def move_on(self, home):
        """Leave a state behind that has a working key, and has signed less than the home has."""
        for step in self.attest, self.keep, self.attest:
            step(home)

    def attest(self, home, replaying=False):
        self.asker, self.replaying, self.played = home, replaying, {}
        with Verifier(home.path, **self.clock.options) as verifier:
            records = verifier.home.devices.all()
            standings = Attester(verifier.home, 3600).attest(records, self)
        for device in records:
            verdict, keys = standings[device.name].verdict, device.credentials
            self.seen[keys.takes_macs, verdict] += 1
            if not (maker := self.played.get(keys.device_id)):
                assert verdict.trusted or not keys.takes_macs
            elif keys.takes_macs or maker is home or device.rewound:
                assert verdict != "affirming"
                self.seen["refused", keys.takes_macs] += 1
            # Else a signature alone is all there is, and this home cannot know of that other one.

    def replay(self, home):
        self.attest(home, replaying=True)

    def require(self):
        pass

    def exchange(self, calls):
        return [self.answer(call.device_id, call.request) for call in calls]

    def answer(self, device_id, request):
        self.leaves.check(request)
        if request[0] != Kind.ATTEST:
            return self.devices[device_id].answer(request)
        index = device_id, request[22:26]
        if self.replaying and index in self.tape:
            self.played[device_id], reply = self.tape[index]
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
    reached = [("refused", True), ("refused", False), (True, "affirming"), (False, "warning")]
    for event in *reached, "rolled back", "disk restored":
        assert world.seen[event], f"this seed never reaches {event}"
