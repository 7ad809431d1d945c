"""The routes. All of them only read."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.security import HTTPBearer
from prometheus_client import generate_latest
from pydantic import AfterValidator
from starlette.exceptions import HTTPException

from rasura.errors import RasuraError, UsageError
from rasura.fleet.shapes import rollout_facts
from rasura.fleet.web import models
from rasura.fleet.web.metrics import Metrics
from rasura.fleet.web.values import values_in
from rasura.protocol.next_step import NextStep
from rasura.protocol.record import Verdict
from rasura.protocol.waves import Fate
from rasura.store.alerts import Alerts
from rasura.store.fleet import Member
from rasura.store.home import Home
from rasura.store.names import MAX_NAME_CHARACTERS
from rasura.store.readings import Reading, Readings, text_of
from rasura.store.rollouts import Rollouts
from rasura.verifier.tokens import Issuer, parse_nonce

TOKEN_ROUTE, KEYS_ROUTE = "/api/v1/token", "/.well-known/jwks.json"


def _printable(text: str | None) -> str | None:
    if text and not text.isprintable():
        raise ValueError("it must be printable")
    return text


def _text(description: str) -> Any:
    return Query(description=description, max_length=MAX_NAME_CHARACTERS)


# A name is a parameter, not a part of the path: it may be `..` or hold a slash.
_Name = Annotated[str, _text("The device."), AfterValidator(_printable)]
_Filter = Annotated[
    str | None, _text("Only those with exactly this value."), AfterValidator(_printable)
]
_Search = Annotated[str, _text("Part of a name, group or release."), AfterValidator(_printable)]
_After = Annotated[str, _text("Only devices after this name."), AfterValidator(_printable)]
_Limit = Annotated[int, Query(ge=1, le=1000, description="At most this many.")]
_Offset = Annotated[int, Query(ge=0, le=10**9, description="Skip this many.")]
_Before = Annotated[int | None, Query(ge=0, le=2**62, description="Only those with a lower id.")]


def failure(status: int, code: str, message: str) -> Response:
    body = models.Failure(error=models.Problem(code=code, message=message))
    return JSONResponse(body.model_dump(by_alias=True), status)


def make_api(home: Home, packets: Mapping[str, int]) -> FastAPI:
    """Return an application that checks no token; `rasura.fleet.web.gate` does."""
    api = FastAPI(
        title="Rasura",
        version="1",
        description="Every route here needs the header `Authorization: Bearer TOKEN`.",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        responses={"4XX": {"model": models.Failure}, 503: {"model": models.Failure}},
        exception_handlers=dict.fromkeys(
            (RasuraError, RequestValidationError, HTTPException), _explain
        ),
    )
    fleet, raised = home.fleet, Alerts(home.database)
    rolling = Rollouts(home.database, home.clock)

    issuer = Issuer(home)

    def known(name: str) -> str:
        return fleet.member(name).standing.name

    def described(members: Sequence[Member]) -> list[models.Device]:
        return list(map(_device, members, fleet.next_steps(members)))

    @api.get("/api/v1/summary")
    def summary() -> models.Summary:
        """Count the fleet by verdict."""
        return models.Summary(**vars(fleet.summary()), open_alerts=raised.open_by_kind())

    @api.get("/api/v1/breakdown")
    def breakdown(limit: _Limit = 24) -> models.Breakdown:
        """Count the fleet by release and by group."""
        shares = {"releases": fleet.by_release(limit), "groups": fleet.by_group(limit)}
        return models.Breakdown.model_validate(shares, from_attributes=True)

    @api.get("/api/v1/devices")
    def devices(
        q: _Search = "",
        verdict: Verdict | None = None,
        group: _Filter = None,
        release: _Filter = None,
        offset: _Offset = 0,
        limit: _Limit = 50,
    ) -> models.Devices:
        """List devices, the worst verdict first and then by name."""
        total, found = fleet.search(q, verdict, group, release, offset, limit)
        return models.Devices(now=home.clock(), total=total, devices=described(found))

    @api.get("/api/v1/device")
    def device(name: _Name) -> models.OneDevice:
        """Give one device's verdict, and what it rests on."""
        return models.OneDevice(now=home.clock(), device=described([fleet.member(name)])[0])

    @api.get(TOKEN_ROUTE, response_model=models.Signed)
    def token(
        name: _Name, nonce: Annotated[str | None, Query(description="8 to 64 bytes in hex.")] = None
    ) -> Any:
        """Sign one device's verdict. The token in `party.token` opens this route too."""
        try:
            given = parse_nonce(nonce)
        except UsageError as error:
            return failure(400, error.code, error.message)
        return models.Signed(token=issuer.token(name, given))

    @api.get(KEYS_ROUTE, include_in_schema=False)
    def keys() -> dict[str, Any]:
        return issuer.key_set()

    @api.get("/api/v1/history")
    def history(name: _Name, before: _Before = None, limit: _Limit = 100) -> models.History:
        """List what has happened to a device, newest first."""
        found = fleet.events(known(name), limit, before).items()
        return models.History(events=[models.Event(id=n, **vars(event)) for n, event in found])

    @api.get("/api/v1/erasures")
    def erasures(name: _Name, before: _Before = None, limit: _Limit = 100) -> models.Erasures:
        """List a device's erasures with their reports, newest first."""
        found = fleet.events(known(name), limit, before, "erase").items()
        listed = [{"id": n, "report": event.detail, **vars(event)} for n, event in found]
        return models.Erasures.model_validate({"erasures": listed})

    @api.get("/api/v1/readings")
    def readings(name: _Name, before: _Before = None, limit: _Limit = 100) -> models.Readings:
        """List what a device has sent, newest first."""
        rows = Readings(home.database).latest(known(name), limit, before)
        return models.Readings(readings=list(map(_reading, rows)))

    @api.get("/api/v1/alerts")
    def alerts(
        name: _Filter = None,
        ended: Annotated[bool, Query(description="Also those that have ended.")] = False,
        before: _Before = None,
        limit: _Limit = 100,
    ) -> models.Alerts:
        """List open alerts, newest first."""
        found = raised.latest([] if name is None else [known(name)], limit, before, ended=ended)
        return models.Alerts(alerts=[models.Alert(**vars(alert)) for alert in found])

    @api.get("/api/v1/rollouts")
    def rollouts(
        active: Annotated[bool, Query(description="Only those that have not ended.")] = False,
        before: _Before = None,
        limit: _Limit = 20,
    ) -> models.Rollouts:
        """List roll-outs, newest first."""
        found = map(rollout_facts, rolling.latest(limit, before, active=active))
        return models.Rollouts.model_validate({"rollouts": list(found)})

    @api.get("/api/v1/rollout")
    def rollout(
        number: Annotated[int, Query(alias="id", ge=0, lt=2**31, description="The roll-out.")],
        state: Fate | None = None,
        after: _After = "",
        limit: _Limit = 100,
    ) -> models.OneRollout:
        """Give one roll-out, and its devices by name."""
        facts = rollout_facts(rolling.get(number))
        found = islice(rolling.members(number, [state] if state else list(Fate), after), limit)
        listed = [member._asdict() for member in found]
        return models.OneRollout.model_validate({"rollout": facts, "devices": listed})

    @api.get("/metrics", response_class=PlainTextResponse)
    def metrics() -> Response:
        """Give counts in Prometheus's text format."""
        text = generate_latest(Metrics(home, packets))
        return Response(text, media_type="text/plain; version=0.0.4")

    return api


def _device(member: Member, step: NextStep | None) -> models.Device:
    more = {"kind": member.kind, "group": member.group, "next_step": step and step._asdict()}
    return models.Device.model_validate(vars(member.standing) | more)


def _reading(reading: Reading) -> models.Reading:
    text = text_of(reading.data)
    values, unplotted = values_in(text or "")
    shown = {"text": text, "hex": reading.data, "values": values, "unplotted": unplotted}
    return models.Reading.model_validate(
        vars(reading) | shown | {"trusted": reading.verdict.trusted}
    )


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        problems = (f"{each['loc'][-1]}: {each['msg']}" for each in error.errors())
        return failure(400, "usage", "; ".join(problems))
    if isinstance(error, HTTPException):
        response = failure(error.status_code, "no-route", error.detail)
        response.headers.update(error.headers or {})
        return response
    assert isinstance(error, RasuraError)
    return failure(404 if isinstance(error, UsageError) else 503, error.code, error.message)
