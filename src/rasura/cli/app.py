"""How a function becomes a command: each gains `--json` and `--home`, and gets a `Context`."""

import contextlib
import dataclasses
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from typer.core import TyperGroup

from rasura.cli.context import Context
from rasura.paths import home_folder

INTERRUPTED = 130
_FIRST = ("demo", "init", "enroll", "install", "attest", "status", "history", "erase", "restore")


class _InOrderOfUse(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return [*_FIRST, *sorted(self.commands.keys() - _FIRST)]


app = typer.Typer(
    cls=_InOrderOfUse,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    epilog="Exit status: 0 passed, 1 verification failed, 2 usage, 3 bad input, 4 unreachable, "
    "5 key or state problem, 130 interrupted.",
)

_Home = Annotated[
    Path | None,
    typer.Option(
        "--home", metavar="DIR", readable=False, help="Default: $RASURA_HOME, or ~/.rasura."
    ),
]
_Json = Annotated[bool, typer.Option("--json", help="Print JSON on stdout.")]
_KEYWORD = inspect.Parameter.KEYWORD_ONLY
_Command = TypeVar("_Command", bound=Callable[..., int | None])

_GROUPS = {
    "board": "Boards, and what to link an application for.",
    "device": "Enrolled devices.",
    "emu": "Emulated devices, which run the real ROM.",
    "export": "The device library, for other build systems.",
    "factory": "Devices made for an operator.",
    "fleet": "Many devices at once.",
    "image": "Firmware files.",
    "key": "The keys that devices obey.",
    "puf": "SRAM read-outs.",
    "release": "Approved firmware.",
    "rollout": "Move a fleet to a release, in waves.",
    "sig": "Hash-based signatures.",
    "store": "The home's database.",
}


@app.callback(invoke_without_command=True)
def _rasura(
    context: typer.Context,
    home: _Home = None,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Prove that a small device is clean, and put its firmware back if it is not."""
    context.obj = home
    if context.invoked_subcommand is None:
        from importlib.metadata import version

        typer.echo(f"rasura {version('rasura')}" if show_version else context.get_help())


@cache
def _group(name: str) -> typer.Typer:
    group = typer.Typer(help=_GROUPS.get(name), rich_markup_mode=None)
    app.add_typer(group, name=name)
    return group


def command(*words: str) -> Callable[[_Command], _Command]:
    """Register `function(context, ...)`, which may return an exit status, as `rasura WORDS`.

    A parameter whose type is a dataclass stands for that class's fields, so that commands can
    share a set of options.
    """

    def register(function: _Command) -> _Command:
        own = list(inspect.signature(function).parameters.values())[1:]
        sets: dict[str, Any] = {
            p.name: p.annotation for p in own if dataclasses.is_dataclass(p.annotation)
        }

        def run(
            typer_context: typer.Context, as_json: bool, home: Path | None, **given: Any
        ) -> int:
            for name, kind in sets.items():
                given[name] = kind(
                    *(given.pop(field) for field in inspect.signature(kind).parameters)
                )
            context = Context(home_folder(home or typer_context.obj), as_json)
            with contextlib.closing(context):
                return function(context, **given) or 0

        parameters = [inspect.Parameter("typer_context", _KEYWORD, annotation=typer.Context)]
        for parameter in own:
            shared = sets.get(parameter.name)
            spread = inspect.signature(shared).parameters.values() if shared else [parameter]
            parameters += [each.replace(kind=_KEYWORD) for each in spread]
        parameters += [
            inspect.Parameter("as_json", _KEYWORD, default=False, annotation=_Json),
            inspect.Parameter("home", _KEYWORD, default=None, annotation=_Home),
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        parent = _group(words[0]) if len(words) > 1 else app
        parent.command(words[-1], help=inspect.getdoc(function))(run)
        return function

    return register
