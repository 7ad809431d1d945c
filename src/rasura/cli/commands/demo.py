from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.console import RenderableType
from rich.padding import Padding

from rasura.board import load_board
from rasura.cli.app import command
from rasura.cli.context import Context
from rasura.cli.options import BoardName, option
from rasura.cli.output import plain, show_text, table, verdict_text
from rasura.cli.views import standings_json

if TYPE_CHECKING:
    from rasura.verifier import Standing


@command("demo")
def demo(
    context: Context,
    image: Annotated[Path | None, option("FILE", "Your firmware, in place of the sample.")] = None,
    board: BoardName = "virt-m4",
) -> None:
    """Catch, restore and update devices, in emulation. Your home is not touched."""
    from rasura.demo import NAMES, play

    scenes, fleet = [], dict[str, "Standing"]()
    for number, scene in enumerate(play(load_board(board), image, context.progress), start=1):
        erasure = {"erasure": asdict(scene.erasure)} if scene.erasure else {}
        scenes.append({"title": scene.title, **standings_json(scene.standings), **erasure})
        fleet |= {each.name: each for each in scene.standings if each.name in NAMES}
        if not context.as_json:
            rows = [(s.name, verdict_text(s.verdict), s.reason) for s in scene.standings]
            parts: list[RenderableType] = [
                *map(plain, scene.notes),
                *([table(("", "", ""), rows)] if rows else []),
            ]
            context.show({}, plain(f"{number}. {scene.title}", "bold"))
            show_text(*(Padding(part, (0, 0, 0, 3)) for part in parts), "")
    context.show(
        {"scenes": scenes, **standings_json([*fleet.values()])},
        "All of this ran the real ROM in an emulator. docs/tutorial.md does it step by step.",
    )
