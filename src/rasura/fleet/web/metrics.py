"""The fleet and the gateway, as Prometheus sees them. No label holds a device's text."""

from collections.abc import Iterable, Iterator, Mapping

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from rasura.fleet.ingest import DAMAGED, UNKNOWN
from rasura.protocol.link import Outcome
from rasura.protocol.waves import ACTIVE
from rasura.store.alerts import Alerts
from rasura.store.home import Home
from rasura.store.rollouts import Rollouts


class Metrics(Collector):
    def __init__(self, home: Home, packets: Mapping[str, int]) -> None:
        self._home, self._packets = home, packets

    def collect(self) -> Iterator[Metric]:
        summary, alerts = self._home.fleet.summary(), Alerts(self._home.database).open_by_kind()
        yield _gauges("rasura_devices", "Devices by verdict.", "verdict", summary.verdicts.items())
        yield _gauges("rasura_open_alerts", "Alerts by kind.", "kind", alerts.items())
        for name, text, value in (
            ("expired_verdicts", "Devices whose trust has run out.", summary.expired),
            ("awaited_devices", "Devices that await enrolment.", summary.awaiting),
            ("unanswered_devices", "Devices whose last try got no answer.", summary.unanswered),
            (
                "last_attestation_timestamp_seconds",
                "When any device was last attested, or 0.",
                summary.last_checked_at or 0,
            ),
        ):
            yield GaugeMetricFamily(f"rasura_{name}", text, value)
        active = Rollouts(self._home.database, self._home.clock).active()
        phases = [(phase, sum(each.state is phase for each in active)) for phase in ACTIVE]
        yield _gauges("rasura_rollouts", "Active roll-outs by state.", "state", phases)
        rolled = GaugeMetricFamily(
            "rasura_rollout_devices", "Devices of active roll-outs.", labels=["rollout", "state"]
        )
        for each in active:
            for fate, count in each.devices.items():
                rolled.add_metric([str(each.id), fate.value], count)
        yield rolled
        packets = CounterMetricFamily(
            "rasura_packets", "Packets that this gateway has judged.", labels=["outcome"]
        )
        for outcome in (*Outcome, UNKNOWN, DAMAGED):
            packets.add_metric([str(outcome)], self._packets.get(outcome, 0))
        yield packets


def _gauges(name: str, text: str, label: str, values: Iterable[tuple[str, int]]) -> Metric:
    family = GaugeMetricFamily(name, text, labels=[label])
    for key, value in values:
        family.add_metric([str(key)], value)
    return family
