"""Seeded runs of loss, replay, reordering, infection, updates and crashes, on the real ROM."""

import contextlib
import random
import struct
from collections import Counter
from itertools import chain, count

import pytest

from rasura.board import load_board
from rasura.errors import RasuraError
from rasura.protocol.messages import Kind, RefusedError
from rasura.verifier import Checks, Options, Suite, Verdict
from tests.support.attack_bench import contents
from tests.support.attack_wire import LostError, Relay, channel_to

STEPS = 45
#: What the verifier signs of each command, and what a device's one-time key answers with.
SIGNED_BYTES = {Kind.EXAMINE: 98, Kind.ERASE: 74, Kind.INSTALL: 107}
SIGNATURE_BYTES = {Suite.LMS: 2180, Suite.XMSS: 2144}
LOWER_TREE_AT = 4 + 2508 + 56


class CrashError(BaseException):
    """The verifier's process dies: no handler of its own runs."""


class Network(Relay):
    """Meddles at random, and checks every signature that passes in either direction."""

    FAULTS = (
        "lose request",
        "lose reply",
        "old reply",
        "old request",
        "twice",
        "crash",
        "late crash",
    )

    def __init__(self, rng, suite):
        super().__init__()
        self._suite = suite
        self.rng, self.hostility, self.seen = rng, 0.0, Counter()
        self.requests, self.replies, self.planned = [], [], []
        self._by_leaf, self._by_index = {}, {}
        self._faults = chain.from_iterable(
            rng.sample(self.FAULTS, len(self.FAULTS)) for _ in count()
        )

    def message(self, request):
        if request[0] not in SIGNED_BYTES:
            return super().message(request)
        if len(request) > 1000:  # else it ends with a MAC
            self._check_leaf(request)
        self.requests.append(request)
        fault = next(self._faults) if self.rng.random() < self.hostility else None
        fault = self.planned.pop() if self.planned else fault
        self.seen[fault] += 1
        if fault == "crash":
            raise CrashError
        if fault == "lose request":
            raise LostError
        if fault == "old reply" and self.replies:
            return self.recent(self.replies)
        if fault == "last reply" and self.replies:
            return self.replies[-1]
        if fault == "old request":
            request = self.recent(self.requests)
        reply = self.deliver(self.device, request)
        if fault == "twice":
            reply = self.deliver(self.device, request)
        if fault == "late crash":
            raise CrashError
        if fault == "lose reply":
            raise LostError
        return reply

    def recent(self, messages):
        return self.rng.choice(messages[-3:])

    def deliver(self, channel, request):
        reply = channel.call(request, 5)
        if request[0] == Kind.EXAMINE:
            self.replies.append(reply)
            link = reply[-(96 + 32 + SIGNATURE_BYTES[self._suite]) :]
            signed = link[:96] + link[128:]
            self.seen["index repeated"] += request[22:26] in self._by_index
            assert self._by_index.setdefault(request[22:26], signed) == signed
        return reply

    def _check_leaf(self, request):
        signature = request[SIGNED_BYTES[request[0]] :]
        leaf = signature[4:8], signature[LOWER_TREE_AT : LOWER_TREE_AT + 4]
        if self._suite is Suite.XMSS:
            leaf = signature[:4]
        assert self._by_leaf.setdefault(leaf, request) == request


class Run:
    def __init__(self, site, board, options, seed):
        self.site, self.board, self.rng = site, board, random.Random(seed)
        self.network, self.versions = Network(self.rng, options.suite), ["1.0"]
        site.running("dev", board, options, full=options.suite is Suite.XMSS)
        self.approved = {"1.0": self.slot()}

    def slot(self):
        with self.site.rack.open("dev") as machine:
            return contents(machine, self.board.slot)

    def command(self, name, *arguments, **options):
        """Run one command, as a process of its own would, and check any trust that it gives."""
        with self.network.verifier(self.site) as verifier:
            try:
                getattr(verifier, name)("dev", *arguments, **options)
            except (CrashError, RasuraError):
                return
            (standing,) = verifier.status("dev")
        self.network.seen[standing.verdict] += 1
        if standing.verdict.trusted:
            assert self.slot() == self.approved[standing.release]

    def attest(self):
        self.command("attest")

    def update(self):
        version = f"{len(self.versions) + 1}.0"
        self.approved[version] = self.approved["1.0"][:-64] + version.encode().ljust(64)
        self.site.release(version, self.board, self.approved[version])
        self.versions.append(version)
        self.command("install", version)

    def restore(self):
        self.command("restore", self.versions[-1])

    def infect(self):
        """Hold back an answer while the slot is clean, change the slot, and offer that answer."""
        self.network.planned = ["lose reply"]
        self.command("attest", may_reset=False)
        self.site.rack.infect("dev", self.board.slot.end - 128, struct.pack("<I", 0xBAD))
        self.network.planned = ["last reply"]
        self.attest()
        self.replay()

    def replay(self):
        if self.network.requests:
            with channel_to(self.site) as (channel, _), contextlib.suppress(RefusedError):
                self.network.deliver(channel, self.network.recent(self.network.requests))

    def power_cycle(self):
        with self.site.rack.open("dev") as machine:
            machine.power_cycle()

    def recover(self):
        """On a quiet network, one restore brings back any device."""
        self.network.hostility, self.network.planned = 0, []
        self.restore()
        assert self.site.verifier.status("dev")[0].verdict is Verdict.AFFIRMING
        self.network.hostility = 0.4


@pytest.mark.parametrize(
    ("checks", "suite", "seed", "board"),
    [
        (Checks.BOTH, Suite.LMS, 1, None),
        (Checks.SIGNATURE, Suite.LMS, 2, None),
        pytest.param(Checks.SIGNATURE, Suite.LMS, 3, None, marks=pytest.mark.sweep),
        pytest.param(Checks.SIGNATURE, Suite.XMSS, 2, None, marks=pytest.mark.sweep),
        pytest.param(Checks.BOTH, Suite.XMSS, 1, "virt-m0", marks=pytest.mark.sweep),
    ],
)
def test_no_key_signs_twice_no_trust_is_false_and_nobody_is_locked_out(
    site, tiny, checks, suite, seed, board
):
    run = Run(site, load_board(board) if board else tiny, Options(checks, suite), seed)
    run.network.hostility = 0.4
    weights = {
        run.attest: 10,
        run.infect: 2,
        run.update: 2,
        run.restore: 1,
        run.replay: 1,
        run.power_cycle: 1,
        run.recover: 3,
    }
    for step in run.rng.choices([*weights], weights.values(), k=STEPS):
        step()
    run.recover()

    seen = run.network.seen
    for event in (*Network.FAULTS, "index repeated", Verdict.AFFIRMING, Verdict.CONTRAINDICATED):
        assert seen[event], f"this seed never reaches {event}"
