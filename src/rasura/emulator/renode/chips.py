"""The chips that Renode is set up for. Each is a folder here, with the name that boards give it.

A folder holds `chip.toml`, `chip.repl`, and the models that Renode lacks, one of which implements
`IChip`.
"""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from rasura.board import Memory
from rasura.span import Span

_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Chip:
    folder: Path
    #: Where a board may put its regions.
    memories: dict[Memory, list[Span]]
    #: What else outlasts a power cut, by the name of its file. A new chip has only FF there.
    saved: dict[str, Span]

    @property
    def platform(self) -> Path:
        return self.folder / "chip.repl"

    @property
    def models(self) -> str:
        """The shared C# and the chip's own as one file, since each file costs a compilation."""
        usings, rest = set(), []
        for path in sorted([*_HERE.glob("*.cs"), *self.folder.glob("*.cs")]):
            lines = path.read_text(encoding="utf-8").splitlines()
            usings |= {line for line in lines if line.startswith("using ")}
            rest += [f'#line 1 "{path.name}"', *("" if line in usings else line for line in lines)]
        return "\n".join([*sorted(usings), *rest])


def _read(path: Path) -> Chip:
    facts = tomllib.loads(path.read_text(encoding="utf-8"))
    memories = {memory: [Span(**span) for span in facts[memory]] for memory in Memory}
    return Chip(path.parent, memories, {name: Span(**s) for name, s in facts["saved"].items()})


@cache
def chips() -> dict[str | None, Chip]:
    return {path.parent.name: _read(path) for path in sorted(_HERE.glob("*/chip.toml"))}
