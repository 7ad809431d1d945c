"""Runs the benchmarks: `python -m bench [--publish] [PREFIX...]`.

A benchmark is a module here with a docstring that gives its method, a `TITLE`, `NAMES` (each
figure's name, and the words that follow its value) and `measure()`. `bench.page` gives it a place,
and prints the docstring's first paragraph. Results are merged into build/figures.json. One that
fails makes the run fail, but only after the others have had their turn.

A benchmark's `counts()`, if any, gives the repeatable figures that need no peer; `make test` holds
those to within 2% of the published ones.

`--publish` measures nothing: it copies them to bench/published.json and docs/figures.md.
"""

import argparse
import importlib
import json
import pkgutil
import sys
import time
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from bench.page import figures_page

CHECKOUT = Path(__file__).parents[1]
FIGURES = CHECKOUT / "build" / "figures.json"
PUBLISHED = CHECKOUT / "bench" / "published.json"


def benchmarks() -> list[ModuleType]:
    names = [found.name for found in pkgutil.iter_modules([str(CHECKOUT / "bench")])]
    modules = [importlib.import_module(f"bench.{name}") for name in names if name != "__main__"]
    return [module for module in modules if hasattr(module, "measure")]


def merge(path: Path, figures: dict[str, float], stale: Iterable[str] = ()) -> dict[str, float]:
    """Add figures to a file, dropping the `stale` ones and any that no benchmark makes."""
    current = {name for module in benchmarks() for name in module.NAMES} - set(stale)
    merged = (json.loads(path.read_text()) if path.exists() else {}) | figures
    merged = {name: merged[name] for name in sorted(merged) if name in current}
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(merged, indent=1) + "\n")
    return merged


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("prefixes", nargs="*", metavar="PREFIX")
    parser.add_argument("--publish", action="store_true")
    options = parser.parse_args()
    if options.publish:
        published = merge(PUBLISHED, json.loads(FIGURES.read_text()))
        (CHECKOUT / "docs" / "figures.md").write_text(figures_page(benchmarks(), published))
        return

    prefixes = tuple(part for given in options.prefixes for part in given.split(",")) or ("",)
    chosen = [m for m in benchmarks() if any(name.startswith(prefixes) for name in m.NAMES)]
    if not chosen:
        sys.exit(f"no figure's name starts with {' or '.join(prefixes)}")
    failed = []
    for module in chosen:
        print(f"{module.TITLE}...", flush=True)
        started = time.monotonic()
        try:
            figures = {name: round(value, 4) for name, value in module.measure().items()}
        except Exception:
            traceback.print_exc()
            failed.append(module.__name__)
            merge(FIGURES, {}, stale=module.NAMES)
            continue
        merge(FIGURES, figures)
        for name, value in figures.items():
            print(f"  {name:48} {value:>14,}")
        print(f"  ({time.monotonic() - started:.0f} s)", flush=True)
    if failed:
        sys.exit(f"these benchmarks failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
