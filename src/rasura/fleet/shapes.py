"""Readings and alerts as other programs get them, from the command line or a broker."""

from typing import Any

from rasura.dates import timestamp
from rasura.protocol.waves import Phase, Rollout
from rasura.store.alerts import Alert
from rasura.store.readings import Reading, text_of


def reading_json(reading: Reading) -> dict[str, Any]:
    return {
        "id": reading.id,
        "at": timestamp(reading.at),
        "device": reading.device,
        "epoch": reading.epoch,
        "sequence": reading.sequence,
        "verdict": reading.verdict.value,
        "trusted": reading.verdict.trusted,
        "text": text_of(reading.data),
        "hex": reading.data.hex(),
        "confirmed": reading.confirmed,
    }


def alert_json(alert: Alert) -> dict[str, Any]:
    dates = {"raised_at": timestamp(alert.raised_at), "ended_at": timestamp(alert.ended_at)}
    return vars(alert) | dates


def rollout_facts(rollout: Rollout) -> dict[str, Any]:
    """Times are Unix seconds."""
    plain = "id", "version", "group", "state", "reason", "wave", "waves", "devices", "failures"
    began = rollout.wave_started_at if rollout.state is Phase.RUNNING else None
    return {name: getattr(rollout, name) for name in plain} | {
        "max_failures": rollout.policy.max_failures,
        "started_at": rollout.started_at,
        "wave_ends_at": began and began + rollout.policy.wave_seconds,
        "ended_at": rollout.ended_at,
    }


def rollout_json(rollout: Rollout) -> dict[str, Any]:
    facts = rollout_facts(rollout)
    return facts | {name: timestamp(facts[name]) for name in facts if name.endswith("_at")}


def rollout_line(rollout: Rollout) -> str:
    whom = "" if rollout.group is None else f" to {rollout.group}"
    counts = ", ".join(f"{count} {fate}" for fate, count in rollout.devices.items() if count)
    line = f"Roll-out {rollout.id}, of {rollout.version}{whom}, is {rollout.state}"
    if rollout.state in (Phase.RUNNING, Phase.PAUSED):
        line += f" in wave {rollout.wave} of {len(rollout.waves)}"
    return f"{line} ({counts})" + (f": {rollout.reason}" if rollout.reason else "")
