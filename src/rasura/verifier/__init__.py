"""The public API: enrol, attest, erase and install. Start from `Verifier`."""

from rasura.protocol.deploying import Restoration
from rasura.protocol.erasure import Hash, Protocol, Request
from rasura.protocol.erasure_report import ErasureReport, RegionReport
from rasura.protocol.identity import Checks, Options, Suite
from rasura.protocol.record import Event, Verdict
from rasura.protocol.standing import Standing
from rasura.protocol.waves import Policy, Rollout
from rasura.store.alerts import Alert
from rasura.store.keys import KeyStatus
from rasura.store.links import Downlink
from rasura.store.readings import Reading
from rasura.store.releases import Release
from rasura.transport import Line, Port
from rasura.verifier.api import Verifier
from rasura.verifier.driver import Progress

__all__ = [
    "Alert",
    "Checks",
    "Downlink",
    "ErasureReport",
    "Event",
    "Hash",
    "KeyStatus",
    "Line",
    "Options",
    "Policy",
    "Port",
    "Progress",
    "Protocol",
    "Reading",
    "RegionReport",
    "Release",
    "Request",
    "Restoration",
    "Rollout",
    "Standing",
    "Suite",
    "Verdict",
    "Verifier",
]
