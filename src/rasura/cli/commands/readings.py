import contextlib
import itertools
import os
import select
import stat
import sys
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rasura.cli.app import command
from rasura.cli.context import Context
from rasura.cli.options import NamesOrAll, flag, option
from rasura.cli.output import in_pages, plain, table
from rasura.dates import timestamp
from rasura.errors import UsageError
from rasura.spreadsheet import write_csv

if TYPE_CHECKING:
    from rasura.store.readings import Reading, Readings


_COLUMNS = (
    "id",
    "at",
    "device",
    "epoch",
    "sequence",
    "verdict",
    "trusted",
    "text",
    "hex",
    "confirmed",
)
_POLL_SECONDS = 0.2
_MOST = 2**62


@command("readings")
def readings(
    context: Context,
    names: NamesOrAll = None,
    follow: Annotated[bool, flag("--follow", "Go on printing readings as they come.")] = False,
    as_csv: Annotated[bool, flag("--csv", "Print CSV.")] = False,
    last: Annotated[
        int, typer.Option(metavar="N", min=0, max=_MOST, help="Start with the latest this many.")
    ] = 100,
    after: Annotated[
        int | None, option("ID", "Start after this reading instead; 0 for all.")
    ] = None,
    count: Annotated[int | None, option("N", "Stop after this many.")] = None,
) -> None:
    """Show what devices have sent, oldest first. Data from an untrusted device is marked."""
    from rasura.fleet.shapes import reading_json
    from rasura.store.links import Links
    from rasura.store.readings import Readings

    if as_csv and context.as_json:
        raise UsageError("usage", "give --csv or --json, not both")
    if not all(0 <= (number or 0) <= _MOST for number in (after, count)):
        raise UsageError("bad-number", f"--after and --count take 0 to {_MOST}")
    database = context.verifier().home.database
    names = Links(database).require(names or ())
    store = Readings(database)
    if after is None:
        after = store.id_before_last(last, names, store.newest_id())
    rows = map(reading_json, itertools.islice(_stream(store, names, after, follow), count))
    if as_csv:
        try:
            write_csv(sys.stdout, _COLUMNS, (row | {"hex": f"0x{row['hex']}"} for row in rows))
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    elif follow:
        for row in rows:
            context.show(row, table(("",) * 4, [_cells(row)]))
    elif context.as_json:
        context.show({"readings": rows})
    else:
        _show_table(context, ("time", "device", "trust", "data"), map(_cells, rows), "No readings.")


def _show_table(
    context: Context, header: Sequence[str], rows: Iterator[Sequence[object]], otherwise: str
) -> None:
    pages = in_pages(rows)
    context.show({}, table(header, first) if (first := next(pages, None)) else otherwise)
    for page in pages:
        context.show({}, table(("",) * len(header), page))


def _stream(store: "Readings", names: list[str], after: int, follow: bool) -> Iterator["Reading"]:
    while True:
        until = store.newest_id(after)
        yield from store.between(after, until, names)
        after = max(after, until)
        if not follow or _reader_has_gone():
            return
        time.sleep(_POLL_SECONDS)


def _reader_has_gone() -> bool:
    """Whether stdout is a closed pipe, or has been pointed at nothing because it was one."""
    with contextlib.suppress(OSError):
        # A pipe's writing end is readable only when it is broken.
        if (
            stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode)
            and select.select([sys.stdout], [], [], 0)[0]
        ):
            return True
        with open(os.devnull) as nowhere:  # noqa: PTH123
            return os.path.sameopenfile(nowhere.fileno(), sys.stdout.fileno())
    return False


def _cells(row: dict[str, Any]) -> tuple[object, ...]:
    good = "confirmed" if row["confirmed"] else "trusted"
    trust = good if row["trusted"] else plain(f"UNTRUSTED ({row['verdict']})", "bold red")
    return (
        row["at"],
        row["device"],
        trust,
        f"0x{row['hex']}" if row["text"] is None else row["text"],
    )


@command("alerts")
def alerts(
    context: Context,
    names: NamesOrAll = None,
    ended: Annotated[bool, flag("--all", "Also those that have ended.")] = False,
) -> None:
    """List the open alerts. As text, a mass of them is one line."""
    from rasura.fleet.shapes import alert_json
    from rasura.store.alerts import Alerts
    from rasura.store.links import Links

    database = context.verifier().home.database
    names, store = Links(database).require(names or ()), Alerts(database)
    if context.as_json:
        context.show({"alerts": map(alert_json, store.find(names, ended=ended))})
        return
    waves = [] if names else store.waves(ended=ended)
    summed = [
        (
            timestamp(wave.first_at),
            "open" if wave.is_open else "ended",
            f"{wave.alerts} alerts",
            wave.kind,
            f"the last was raised at {timestamp(wave.last_at)}; --json lists them",
        )
        for wave in waves
    ]
    single = (
        (timestamp(a.raised_at), timestamp(a.ended_at) or "open", a.device, a.kind, a.reason)
        for a in store.find(names, ended=ended, but=waves)
    )
    header = ("raised", "ended", "device", "kind", "reason")
    _show_table(context, header, itertools.chain(summed, single), "No alerts.")
