"""Real firmware lives through a seeded story, and every surface must tell the same of it.

A model says what each verdict may be. `make bench` adds three seeds, two on PostgreSQL.
"""

import contextlib
import random
from collections import Counter
from dataclasses import dataclass

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from bench.node import Node, link_key_of
from rasura.cli.context import Context
from rasura.fleet import gateway
from rasura.fleet.ingest import ingest
from rasura.fleet.web.server import serving
from rasura.protocol.identity import Checks, Options
from rasura.protocol.link_keys import address_in
from rasura.protocol.record import CLOCK_SKEW
from rasura.store.readings import Readings
from tests.support.clock import Clock
from tests.support.mqtt import Mosquitto
from tests.verdict.transports import DAY, TRANSPORTS, Transports

GOOD, BAD, UNKNOWN = {"affirming"}, {"contraindicated"}, {"none"}


@dataclass
class Model:
    """What is true of a device, and what its verifier has been shown."""

    version: str = "1.0"
    infected: bool = False
    #: It was infected and put right unseen, which its ROM may or may not have noticed.
    was_infected: bool = False
    caught: bool = False
    revoked: bool = False
    erased: bool = False
    #: When the request for its last good evidence left, while that still counts.
    proved_at: float | None = None
    #: What it may be without such evidence.
    otherwise: frozenset = frozenset(UNKNOWN)
    #: It has missed a request, and its readings may since have cost it its trust.
    missed: bool = False


class Story:
    def __init__(self, site, cli, board, broker, web, clock, seed):
        self.site, self.cli, self.board, self.web, self.clock = site, cli, board, web, clock
        self.verifier, self.chance = site.verifier, random.Random(seed)
        self.transports = Transports(site, cli, clock, broker, self.seal)
        self.models, self.nodes, self.withdrawn = {}, {}, set()
        for number, checks in enumerate((Checks.BOTH, Checks.MAC)):
            site.running(name := f"d{number}", board, Options(checks), seed=number)
            self.models[name] = Model(proved_at=clock())
        self.image = self.verifier.home.releases.image(self.verifier.releases()[0]).flatten()
        self.newest, self.seen = "1.0", Counter()

    def tell(self):
        """Each step comes at least once. The seed decides their order, and to whom."""
        steps = [(self.attest, each) for each in TRANSPORTS * 2]
        steps += [(self.miss, each) for each in TRANSPORTS]
        steps += [(self.wrong_port, each) for each in TRANSPORTS]
        steps += [(self.jump, hours) for hours in (1, 25, -25, -1, 9000, -9000)]
        steps += [(each,) for each in (self.install, self.revoke_release, self.cure, self.revoke)]
        steps += [(self.infect,), (self.restore,), (self.restore,)] * 2
        during = self.erase, self.install, self.infect_and_attest, self.revoke, self.swap
        steps += [(self.delay, each) for each in during]
        self.chance.shuffle(steps)
        for step, *arguments in steps:
            name = self.chance.choice(list(self.models))
            print(step.__name__, name, arguments, file=self.log)
            self.clock.sleep(1)
            with contextlib.ExitStack() as self.afterwards:
                step(name, *arguments)
            self.check()

    def attest(self, name, transport):
        if self.models[name].erased and transport == "udp":  # it has no link key
            transport = "emulator"
        printed = getattr(self.transports, transport)(name, name)
        self.shown(name, self.clock())
        self.check({name: printed})

    def miss(self, name, transport, who=None):
        if not self.models[name].erased:
            self.models[name].missed |= who is None
            self.check({name: getattr(self.transports, transport)(name, who)})
            assert self.verifier.status(name)[0].unanswered

    def wrong_port(self, name, transport):
        (other,) = self.models.keys() - {name}
        self.miss(name, transport, other)

    def delay(self, name, meanwhile):
        model = self.models[name]
        if model.infected or model.was_infected or model.erased:
            self.restore(name)
        self.check({name: self.transports.delayed(name, lambda: meanwhile(name))})

    def infect(self, name):
        if not self.models[name].erased:
            self.site.rack.infect(name, self.board.slot.end - 4, b"evil")
            self.models[name].infected = True

    def infect_and_attest(self, name):
        self.infect(name)
        self.attest(name, "emulator")

    def swap(self, name):
        """It is found on other silicon, and gets its own back when the step is over."""
        self.fit(name, 99)
        self.afterwards.callback(self.fit, name, int(name[1:]))
        self.models[name].proved_at, self.models[name].otherwise = None, BAD
        self.check({name: self.transports.emulator(name, name)})

    def fit(self, name, chip):
        with self.site.rack.open(name) as machine:
            machine.swap_chip(chip)

    def cure(self, name):
        self.infect(name)
        if (model := self.models[name]).infected:
            if self.chance.random() < 0.5:
                self.attest(name, self.chance.choice(TRANSPORTS))
            self.site.rack.infect(name, self.board.slot.end - 4, b"\xff" * 4)
            model.infected, model.was_infected = False, True

    def erase(self, name):
        self.verifier.erase(name)
        self.models[name] = Model(caught=self.models[name].caught, erased=True, version="")

    def install(self, name):
        model = self.models[name]
        self.newest = f"1.{int(self.newest[2:]) + 1}"
        self.site.release(self.newest, self.board, self.image + self.newest.encode())
        printed = self.verifier.install(name, self.newest).verdict
        self.shown(name, self.clock())  # before it writes
        model.version, model.infected, model.erased = self.newest, False, False
        self.shown(name, self.clock())
        self.check({name: printed})

    def restore(self, name):
        if self.newest in self.withdrawn:
            self.install(name)
        printed = self.verifier.restore(name, self.newest).standing.verdict
        self.models[name] = Model(self.newest, proved_at=self.clock())
        self.check({name: printed})

    def revoke(self, name):
        model = self.models[name]
        assert self.cli("device", "revoke", name).status == 0
        model.revoked = True
        self.check()
        assert self.cli("device", "reinstate", name).status == 0
        model.revoked, model.proved_at = False, None

    def revoke_release(self, name):
        if version := self.models[name].version:
            self.verifier.revoke_release(version)
            self.withdrawn.add(version)
            self.check()
            for each, model in self.models.items():
                if model.version == version and self.chance.random() < 0.7:
                    self.install(each)

    def jump(self, name, hours):
        self.clock.sleep(hours * 3600)

    def shown(self, name, at):
        """The device has answered."""
        model = self.models[name]
        if model.was_infected:
            model.caught |= self.verifier.status(name)[0].quarantined
        model.caught |= model.infected
        model.proved_at, model.missed = None if model.erased else at, False
        model.otherwise = BAD if model.erased else UNKNOWN

    def allowed(self, model):
        now = self.clock()
        if model.proved_at and not model.proved_at - CLOCK_SKEW <= now < model.proved_at + DAY:
            model.proved_at = None  # for good, since every surface is about to look
        if model.revoked or model.caught or model.version in self.withdrawn:
            return BAD
        if not model.proved_at:
            return model.otherwise
        return GOOD | UNKNOWN if model.missed else GOOD

    def seal(self, name):
        record = self.verifier.home.devices.get(name)
        key = link_key_of(self.verifier.home, record)
        return self.nodes.setdefault(key, Node(key, address_in(record.install_id))).seal(b"1")

    def check(self, printed=None):
        def by_name(listing):
            return {each["name"]: each["verdict"] for each in listing["devices"]}

        home, get = self.verifier.home, self.web.get
        library = {each.name: each.verdict for each in self.verifier.status()}
        for name, model in self.models.items():
            assert library[name] in self.allowed(model), (name, self.verifier.status(name))
        assert library | (printed or {}) == library
        assert by_name(self.cli("status", "--json").json) == library
        assert by_name(get("/api/v1/devices").json()) == library

        counts = Counter(library.values())
        assert +Counter(get("/api/v1/summary").json()["verdicts"]) == counts
        families = text_string_to_metric_families(get("/metrics").text)
        gauges = next(each for each in families if each.name == "rasura_devices").samples
        assert +Counter({each.labels["verdict"]: each.value for each in gauges}) == counts
        for name, model in self.models.items():
            if not model.erased and not model.revoked:
                assert ingest(home, [self.seal(name)])[0].outcome == "accepted"
                assert Readings(home.database).latest(name, 1)[0].verdict == library[name]
        self.seen += counts


MORE = ("postgresql", 2), ("sqlite", 3), ("postgresql", 4)
SEEDS = [("sqlite", 1), *(pytest.param(*each, marks=pytest.mark.sweep) for each in MORE)]


@pytest.mark.parametrize(("engine", "seed"), SEEDS)
def test_every_surface_agrees_and_none_trusts_what_the_model_does_not(
    site, cli, tiny, tmp_path, monkeypatch, seed
):
    site.verifier.home.clock = clock = Clock()
    opened = Context.verifier
    monkeypatch.setattr(Context, "verifier", lambda c, **more: opened(c, **more, **clock.options))
    monkeypatch.setattr(gateway, "_CHORE_SECONDS", 0.05)
    with contextlib.ExitStack() as stack:
        served = stack.enter_context(serving(site.verifier.home, ("127.0.0.1", 0), {}))
        headers = {"Authorization": f"Bearer {served.token_file.read_text().strip()}"}
        options = {"headers": headers, "trust_env": False, "verify": False, "timeout": 60}
        web = stack.enter_context(httpx.Client(base_url=served.url, **options))
        story = Story(site, cli, tiny, stack.enter_context(Mosquitto(tmp_path)), web, clock, seed)
        story.log = stack.enter_context((tmp_path / "story").open("w", buffering=1))
        story.tell()
    assert story.seen.keys() == GOOD | BAD | UNKNOWN
