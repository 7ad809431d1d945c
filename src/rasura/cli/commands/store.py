import contextlib
import itertools
from typing import Annotated

import typer

from rasura.cli.app import command
from rasura.cli.context import Context
from rasura.cli.options import Yes, flag, option
from rasura.dates import timestamp
from rasura.errors import UsageError

_DAY = 24 * 3600.0


@command("store", "move")
def move(
    context: Context,
    url: Annotated[
        str | None,
        typer.Argument(metavar="[URL]", help="An empty database. Default: $RASURA_DATABASE_URL."),
    ] = None,
) -> None:
    """Take this home's SQLite database to PostgreSQL. The old one can never sign again."""
    from rasura.store.database import MovedError
    from rasura.store.engines import URL_VARIABLE, url_from_environment
    from rasura.store.move import move_store
    from rasura.store.sqlite import DATABASE_FILE
    from rasura.transport.port import COMMANDS
    from rasura.verifier import Verifier

    if not (url := url or url_from_environment()):
        raise UsageError("usage", f"give the URL of a PostgreSQL database, or set {URL_VARIABLE}")
    with contextlib.suppress(MovedError), Verifier(context.home) as verifier:
        for device in itertools.chain.from_iterable(verifier.home.devices.pages()):
            if any(map(device.port.get, COMMANDS)):
                verifier.port(device.name)  # which takes them out of the record, while it is ours
    name, rows = move_store(context.home / DATABASE_FILE, url)
    context.show(
        {"database": name, "rows": rows},
        f"Moved {sum(rows.values())} rows to {name}. From now on, set {URL_VARIABLE}.",
    )


@command("store", "retention")
def retention(
    context: Context,
    days: Annotated[float | None, option("N", "Delete readings once they are this old.")] = None,
    forever: Annotated[bool, flag("--forever", "Delete none, which is the default.")] = False,
    yes: Yes = False,
) -> None:
    """Show or set how long readings are kept. Gateways then delete them as they age."""
    from rasura.store.retention import keep_for, kept_for

    if days is not None and (forever or not 0 < days <= 1e5):
        raise UsageError("usage", "give --forever, or --days above 0 and up to 100000")
    home, deleted = context.verifier().home, 0
    if days and not yes:
        context.confirm(f"Delete the readings from before {timestamp(home.clock() - days * _DAY)}?")
    if days or forever:
        deleted = keep_for(home.database, days and days * _DAY, home.clock())
    days = (seconds := kept_for(home.database)) and seconds / _DAY
    context.show(
        {"days": days, "deleted": deleted},
        f"Readings are kept for {f'{days:g} days' if days else 'ever'}."
        + f" Deleted {deleted}." * bool(deleted),
    )
