"""Our stand-ins for the paper's three devices: a bench, a clock and a link."""

from dataclasses import dataclass, replace

from rasura.advisor.timing import link_seconds, round_trip_bound
from rasura.board.link import Link
from rasura.lab.erasure import paper
from rasura.lab.erasure.benches import Bench, sized
from rasura.protocol.erasure import Goal, Hash, Protocol, Timing, assess

#: The paper starts a run with a bare nonce, and not with an order.
_NONCE_BYTES = 32


@dataclass(frozen=True)
class Run:
    hash: Hash
    computing: float
    talking: float
    ran: bool

    @property
    def seconds(self) -> float:
        return self.computing + self.talking

    @property
    def how(self) -> str:
        return "run" if self.ran else "scaled"


@dataclass(frozen=True)
class StandIn:
    name: str
    bench: Bench
    clock_hz: float
    link: Link
    #: What the paper erases on it.
    length: int
    fastest_hash_cycles: float

    def hashes(self, protocol: Protocol) -> list[Hash]:
        return list(self.bench.hashes) if protocol.takes_hash else [Hash.SHA256]

    def run(self, protocol: Protocol, hash: Hash, length: int | None = None) -> Run:
        length = length or self.length
        work = self.bench.work(protocol, hash, length)
        return Run(hash, work.cycles / self.clock_hz, self._talking(protocol, length), work.ran)

    def best(self, protocol: Protocol, length: int | None = None) -> Run:
        """Run the protocol with the hash whose measured costs are the lowest."""
        return self.run(protocol, self._best(protocol, length or self.length)[1], length)

    def scaled_seconds(self, protocol: Protocol, length: int) -> float:
        """Return the time of `best` without running it."""
        return self._best(protocol, length)[0] / self.clock_hz + self._talking(protocol, length)

    def meets_timing_rule(self, protocol: Protocol, length: int | None = None) -> bool:
        timing = Timing(round_trip_bound(self.link), self.fastest_hash_cycles / self.clock_hz)
        limit = assess(protocol, Goal(length or self.length), timing).round_trip_limit
        return limit is None or timing.round_trip < limit

    def _best(self, protocol: Protocol, length: int) -> tuple[float, Hash]:
        found = sized(protocol, length)
        return min((self.bench.costs.cycles(found, hash), hash) for hash in self.hashes(protocol))

    def _talking(self, protocol: Protocol, length: int) -> float:
        found = replace(sized(protocol, length), rounds=paper.ROUNDS * protocol.timed)
        return link_seconds(found, self.link, _NONCE_BYTES)
