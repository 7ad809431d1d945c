from typing import Annotated

import typer

from rasura.cli.app import command
from rasura.cli.context import Context
from rasura.cli.options import Name, option


@command("token")
def token(
    context: Context,
    name: Name,
    nonce: Annotated[str | None, option("HEX", "From the relying party: 8 to 64 bytes.")] = None,
) -> None:
    """Sign a device's present verdict for another system, as a JWT."""
    from rasura.verifier.tokens import parse_nonce

    signed = context.verifier().token(name, parse_nonce(nonce))
    if context.as_json:
        context.show({"token": signed})
    else:
        typer.echo(signed)  # on one line, however narrow the terminal
