import contextlib
import gc
import signal
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rasura.cli.app import INTERRUPTED, command
from rasura.cli.context import Context
from rasura.cli.options import WEEK, MaxBootAge, flag, option
from rasura.errors import UsageError

if TYPE_CHECKING:
    from rasura.fleet.forward import Forwarder

#: A batch makes about this many, nearly all of which die with it and need no collector.
_BATCH_OBJECTS = 50_000
_LINES = {
    "serving": "Serving, with UDP {udp}. Ctrl-C stops.",
    "port": "{port}: {state}",
    "attested": "{name}: {verdict}: {reason}",
    "batch": "{port}: asked {devices} devices",
    "recovered": "Took back a job of {devices} devices that was left unfinished.",
    "working": "Working. Ctrl-C stops.",
    "alert": "{name}: {kind} alert: {reason}",
    "alerts": "{devices} devices: {kind} alerts; see `rasura alerts`",
    "forwarding": "Forwarding to {port}. Ctrl-C stops.",
    "device": "{port}: device {device_id}",
    "rollout": "{text}",
    "update": "{name}: {state}: {reason}",
    "problem": "problem: {reason}",
    "stopped": "Stopped after accepting {accepted} packets.",
}


def _seconds(text: str) -> Any:
    return typer.Option(metavar="SECONDS", min=0, max=1e9, help=text)


def _stop_on_signals(stop: Callable[[], None]) -> list[int]:
    """Return the list to which each signal's number will be added."""
    received = []

    def handle(number: int, _: object) -> None:
        received.append(number)
        stop()

    for number in (each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, handle)
    return received


@command("serve")
def serve(
    context: Context,
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="The devices whose ports to hold. Default: all."),
    ] = None,
    no_ports: Annotated[bool, flag("--no-ports", "Hold no enrolled device's port.")] = False,
    port: Annotated[list[str] | None, option("PORT", "A further port. May be repeated.")] = None,
    baud: Annotated[int | None, option("RATE", "Of further ports. Default: 115200.")] = None,
    udp: Annotated[
        str | None,
        option("[HOST:]PORT", "Default: 127.0.0.1:7687. Port 0 picks one; off for none."),
    ] = None,
    http: Annotated[
        str | None,
        option("[HOST:]PORT", "Of the page and the API. Default: 127.0.0.1:7688; off for none."),
    ] = None,
    mqtt: Annotated[
        str | None, option("URL", "Take readings from mqtts://HOST[:PORT][/PREFIX] too.")
    ] = None,
    attest_every: Annotated[float, _seconds("Between attestations; 0 for none.")] = 3600,
    silence: Annotated[float, _seconds("Without a reading, before an alert; 0 for none.")] = 900,
    reset: Annotated[bool, flag("--reset", "Reset a device whose agent does not answer.")] = False,
    max_boot_age: MaxBootAge = WEEK,
) -> int:
    """Run the gateway: store readings, send downlinks, re-attest.

    It also serves a web page, a JSON API and Prometheus metrics.
    """
    from rasura.fleet.gateway import Gateway, Settings
    from rasura.fleet.udp import parse_endpoint
    from rasura.fleet.web.server import NoWebError, serving
    from rasura.store.engines import url_from_environment
    from rasura.transport import Port
    from rasura.transport.broker import Broker
    from rasura.verifier.api import DAY

    if names and no_ports:
        raise UsageError("usage", "name the devices or give --no-ports, not both")
    if not attest_every + silence >= 0:
        raise UsageError("bad-number", "a number of seconds cannot be nan")
    endpoint = None if http in (None, "off") else parse_endpoint(str(http))
    settings = Settings(
        devices=() if no_ports else names or None,
        ports=[Port(url, baud) for url in port or ()],
        udp=None if udp == "off" else Settings.udp if udp is None else parse_endpoint(udp),
        mqtt=None if mqtt is None else Broker.parse(mqtt),
        attest_every=attest_every,
        silence=silence,
        may_reset=reset,
    )

    def report(event: str, facts: dict[str, Any]) -> None:
        line = _LINES[event].format_map(facts | {"udp": facts.get("udp") or "off"})
        if facts.get("http"):
            line += (
                "\nThe page and the API are at {http}; the token is in {token_file}.".format_map(
                    facts
                )
            )
        context.show({"event": event, **facts}, line)

    options = {"database_url": url_from_environment(), "valid_for": max(DAY, 2 * attest_every)}
    options["max_boot_age"] = max_boot_age
    with (
        Gateway(context.home, settings, report, **options) as gateway,
        contextlib.ExitStack() as web,
    ):
        received = _stop_on_signals(gateway.stop)
        served, notice = None, None
        try:
            if http != "off":
                served = web.enter_context(serving(gateway.home, endpoint, gateway.counts))
        except NoWebError as error:
            notice = error.message
        if served and served.exposed:
            notice = "the token crosses the network in the clear, unless a TLS proxy is in front"
        address = gateway.udp and gateway.udp.address
        report(
            "serving",
            {
                "udp": address and f"{address[0]}:{address[1]}",
                "http": served and served.url,
                "token_file": served and served.token_file,
            },
        )
        if notice:
            context.note(f"Note: {notice}.")
        gateway.serve_forever()
    report("stopped", {"accepted": 0, **gateway.counts})
    return INTERRUPTED if signal.SIGINT in received else 0


@command("worker")
def worker(
    context: Context,
    attest_every: Annotated[float, _seconds("Between attestations of a device.")] = 3600,
    retry: Annotated[float, _seconds("Before asking again one that gave no answer.")] = 300,
    batches: Annotated[
        int, typer.Option(metavar="N", min=1, max=64, help="Of 256 devices, in progress at once.")
    ] = 4,
    dead_after: Annotated[float, _seconds("Without a heartbeat, before jobs are taken over.")] = 30,
    max_boot_age: MaxBootAge = WEEK,
) -> int:
    """Attest and update the devices behind MQTT brokers. Run any number, on PostgreSQL."""
    from rasura.fleet.worker import Settings, Worker
    from rasura.store.engines import url_from_environment

    if not all(seconds >= 1 for seconds in (attest_every, retry, dead_after)):
        raise UsageError("bad-number", "a worker's times are each at least 1 second")

    def report(event: str, facts: dict[str, Any]) -> None:
        context.show({"event": event, **facts}, _LINES[event].format_map(facts))

    settings = Settings(attest_every, retry, batches, dead_after, max_boot_age)
    with Worker(context.home, url_from_environment(), settings, report) as working:
        received = _stop_on_signals(working.stop)
        gc.freeze()  # or each full collection would walk all that the imports left
        gc.set_threshold(_BATCH_OBJECTS)
        report("working", {})
        working.serve_forever()
    context.show({"event": "stopped"}, "Stopped.")
    return INTERRUPTED if signal.SIGINT in received else 0


@command("bridge")
def bridge(
    context: Context,
    ports: Annotated[
        list[str],
        typer.Argument(metavar="PORT...", help="Serial devices, or URLs such as ble://ADDRESS."),
    ],
    mqtt: Annotated[str, option("URL", "mqtts://HOST[:PORT][/PREFIX]")],
    baud: Annotated[int | None, option("RATE", "Default: 115200.")] = None,
    reset_line: Annotated[
        str | None,
        option("LINE", "The modem line to hold inactive. Default: dtr; a kit needs none."),
    ] = None,
) -> int:
    """Join devices on serial ports or Bluetooth to an MQTT broker.

    It holds no key, and needs no home.
    """
    from rasura.fleet.bridge import Bridge
    from rasura.transport import Port
    from rasura.transport.broker import Broker

    def report(event: str, facts: dict[str, Any]) -> None:
        context.show({"event": event, **facts}, _LINES[event].format_map(facts))

    broker, held = Broker.parse(mqtt), [Port(url, baud, reset_line) for url in ports]
    with Bridge(context.home, broker, held, report) as bridging:
        received = _stop_on_signals(bridging.stop)
        bridging.serve_forever()
    context.show({"event": "stopped"}, "Stopped.")
    return INTERRUPTED if signal.SIGINT in received else 0


@command("forward")
def forward(
    context: Context,
    url: Annotated[
        str, typer.Argument(metavar="URL", help="mqtts://HOST[:PORT][/PREFIX], or https://...")
    ],
    after: Annotated[
        int | None,
        typer.Option(metavar="ID", min=0, max=2**53, help="Start after this reading instead."),
    ] = None,
) -> int:
    """Pass readings and alerts on to another system.

    A broker gets both, with readings decrypted and marked with their
    trust. A webhook gets alerts. It goes on from where it last
    stopped for this URL.
    """
    from rasura.fleet.pulse import watching
    from rasura.fleet.webhook import Webhook, WebhookError
    from rasura.store.engines import OutageError
    from rasura.transport.broker import Broker, BrokerError

    def report(event: str, **facts: Any) -> None:
        context.show({"event": event, **facts}, _LINES[event].format_map(facts))

    database = context.verifier().home.database
    forwarder: Forwarder | Webhook
    if url.lower().startswith(("http:", "https:")):
        if after is not None:
            raise UsageError("usage", "--after counts readings, and a webhook gets only alerts")
        forwarder = Webhook(database, url)
    else:
        from rasura.fleet import forward as by_mqtt  # a webhook needs no MQTT client

        forwarder = by_mqtt.Forwarder(database, Broker.parse(url))
        if after is not None:
            forwarder.skip_to(after)
    with contextlib.closing(forwarder):
        received, sent, told = _stop_on_signals(lambda: None), 0, None
        report("forwarding", port=str(forwarder))
        with watching(
            database,
            lambda why: report("problem", code="database", reason=why),
            lambda: bool(received),
        ):
            while not received:
                try:
                    sent, told = sent + forwarder.step(lambda: bool(received)), None
                except (BrokerError, WebhookError, OutageError) as error:
                    if told != (told := error.message) and not received:
                        report("problem", code=error.code, reason=error.message)
                    time.sleep(0.5)
    context.show({"event": "stopped", "sent": sent}, f"Stopped after {sent} messages.")
    return INTERRUPTED if signal.SIGINT in received else 0
