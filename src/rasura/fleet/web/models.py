"""What the API answers with. The OpenAPI description is made from these."""

from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, PlainSerializer, WithJsonSchema

from rasura.protocol.record import Verdict
from rasura.protocol.waves import Fate, Phase
from rasura.store.alerts import AlertKind
from rasura.verifier import ErasureReport

#: Given as Unix seconds, and sent in RFC 3339.
Time = Annotated[
    float,
    PlainSerializer(partial(datetime.fromtimestamp, tz=UTC), return_type=datetime),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]
Hex = Annotated[
    str, BeforeValidator(bytes.hex), WithJsonSchema({"type": "string", "format": "hex"})
]


class Answer(BaseModel):
    version: Literal[1] = Field(default=1, serialization_alias="schema")


class Problem(BaseModel):
    code: str
    message: str


class Failure(Answer):
    error: Problem


class Summary(Answer):
    now: Time = Field(description="The verifier's clock, by which verdicts expire.")
    verdicts: dict[Verdict, int] = Field(description="How many devices have each verdict now.")
    expired: int = Field(description="How many are `none` because their trust ran out.")
    awaiting: int = Field(description="How many are `none` because they await enrolment.")
    unanswered: int = Field(description="How many gave no answer when they were last tried.")
    next_expiry: Time | None = Field(description="When the first trusting verdict ends.")
    last_checked_at: Time | None = Field(description="The latest attestation of any device.")
    open_alerts: dict[AlertKind, int]


class Share(BaseModel):
    name: str
    devices: int
    distrusted: int = Field(description="How many of them are `contraindicated`.")


class Shares(BaseModel):
    total: int = Field(description="How many there are.")
    parts: list[Share] = Field(description="The largest.")


class Breakdown(Answer):
    releases: Shares = Field(description="By the release that a device was last proved to run.")
    groups: Shares


class NextStep(BaseModel):
    advice: str
    command: str = Field(description="For a POSIX shell, where the verifier's home is.")


class Device(BaseModel):
    name: str
    kind: Literal["enrolled", "awaiting", "registered"]
    group: str | None
    verdict: Verdict
    reason: str
    board: str = Field(description="Empty for a registered device.")
    release: str | None = Field(description="What it was last proved to run.")
    measurement: Hex | None
    checked_at: Time | None
    expires_at: Time | None = Field(description="When a trusting verdict becomes `none`.")
    quarantined: bool = Field(description="Whether only a restore can make it trusted.")
    rests_on: tuple[str, ...]
    unanswered: bool = Field(description="Whether the last try got no answer.")
    next_step: NextStep | None = Field(description="What to do, unless it is trusted.")


class Devices(Answer):
    now: Time
    total: int = Field(description="How many match, on all pages.")
    devices: list[Device]


class OneDevice(Answer):
    now: Time
    device: Device


class Signed(Answer):
    token: str = Field(description="An attestation result (EAR), as a JWT signed with ES256.")


class Event(BaseModel):
    id: int
    at: Time
    kind: str
    verdict: Verdict
    reason: str
    detail: dict[str, Any] | None
    count: int = Field(description="How often it happened in a row.")
    last_at: Time | None = Field(description="When it last did, if more than once.")


class History(Answer):
    events: list[Event]


class Erasure(BaseModel):
    id: int
    at: Time
    reason: str
    report: ErasureReport | None = Field(description="Null if the erasure was not proved.")


class Erasures(Answer):
    erasures: list[Erasure]


class Alert(BaseModel):
    id: int
    device: str
    kind: AlertKind
    reason: str
    raised_at: Time
    ended_at: Time | None


class Alerts(Answer):
    alerts: list[Alert]


class Rollout(BaseModel):
    id: int
    version: str
    group: str | None
    state: Phase
    reason: str | None = Field(description="Why it was paused or cancelled.")
    wave: int = Field(description="The one that it has reached, from 1.")
    waves: list[int] = Field(description="How many devices each wave has.")
    devices: dict[Fate, int] = Field(description="How many are in each state.")
    failures: int = Field(description="Those that count against the limit.")
    max_failures: int
    started_at: Time
    wave_ends_at: Time | None = Field(description="Null unless the wave's time is running.")
    ended_at: Time | None


class Rollouts(Answer):
    rollouts: list[Rollout]


class RolloutDevice(BaseModel):
    name: str
    wave: int = Field(description="0 if it was skipped from the start.")
    state: Fate
    reason: str


class OneRollout(Answer):
    rollout: Rollout
    devices: list[RolloutDevice]


class Reading(BaseModel):
    id: int
    at: Time
    epoch: int
    sequence: int
    verdict: Verdict = Field(
        description="The device's on arrival, unless a bad attestation followed."
    )
    trusted: bool
    confirmed: bool = Field(description="Whether a good attestation has followed.")
    text: str | None = Field(description="Null unless the data is printable UTF-8.")
    hex: Hex
    values: dict[str, float] = Field(description="The numbers in the text, by name.")
    unplotted: list[str] = Field(description="The names whose values are no plain number.")


class Readings(Answer):
    readings: list[Reading]
