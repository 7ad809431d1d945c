"""Runs the C compiler that the `ziglang` package ships."""

import hashlib
import importlib.util
import os
import re
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rasura import tools
from rasura.errors import UsageError
from rasura.paths import CACHE, DEVICE, SOURCES

_LIBRARY_FOLDERS = (DEVICE / "include", DEVICE / "src")
_INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)', re.MULTILINE)

C_FLAGS = (
    "-std=c99",
    "-Wall",
    "-Wextra",
    "-Wconversion",
    "-Wshadow",
    f"-ffile-prefix-map={SOURCES}=.",
    *(f"-I{folder}" for folder in _LIBRARY_FOLDERS),
)


def sources_in(*folders: Path) -> list[Path]:
    """Return the C and assembly files below these folders, in a fixed order."""
    return [path for folder in folders for path in sorted(folder.rglob("*.[cS]"))]


def zig(*arguments: str | Path, stdin: str = "") -> str:
    """Run one zig command and return what it printed."""
    package = importlib.util.find_spec("ziglang")
    if package is None or package.origin is None:
        raise UsageError("no-compiler", "building firmware needs rasura's `build` extra")
    program = Path(package.origin).with_name("zig")
    return tools.run(program, *arguments, code="build-failed", stdin=stdin.encode()).decode()


def link(output: Path, sources: Sequence[Path], flags: Sequence[str], *also: Path) -> bool:
    """Compile and link, unless nothing changed. Return whether `output` was replaced.

    Every header near a source counts as an input, as do the files in `also`.
    """
    folders = {*_LIBRARY_FOLDERS, *(source.parent for source in sources)}
    folders |= {Path(flag[2:]) for flag in flags if flag.startswith("-I")}
    headers = {path for folder in folders for path in folder.rglob("*.h")}
    headers |= {path for folder in folders for path in folder.rglob("*.inc")}
    digest = _digest([*sources, *sorted(headers), *also], flags)
    stamp = output.with_name(f".{output.name}.inputs")
    if output.exists() and stamp.exists() and stamp.read_text() == digest:
        return False
    output.parent.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        inputs = list(pool.map(lambda source: _shared_object(source, flags), sources))
    zig("cc", *C_FLAGS, *flags, *inputs, "-o", partial := _draft_of(output))
    partial.replace(output)
    stamp.write_text(digest)
    return True


def _shared_object(source: Path, flags: Sequence[str]) -> Path:
    """Return the object of a library source, which programs for one CPU share.

    Other sources come back as they are, as do all if the flags can bring in an outside file.
    """
    outside = any(flag.startswith(("-include", "-isystem")) for flag in flags)
    if outside or not source.is_relative_to(DEVICE / "src"):
        return source
    files = _with_headers(source)
    relevant = _flags_that_affect(b"".join(map(Path.read_bytes, files)), flags)
    target = CACHE / "objects" / f"{source.stem}-{_digest(files, relevant)[:16]}.o"
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        zig("cc", *C_FLAGS, *relevant, "-c", source, "-o", draft := _draft_of(target))
        draft.replace(target)
    return target


def _with_headers(source: Path) -> list[Path]:
    """Return a library source, and each of the library's files that it may include."""
    files = [source]
    for file in files:
        for name in _INCLUDE.findall(file.read_text()):
            places = (folder / name for folder in (file.parent, *_LIBRARY_FOLDERS))
            found = {place.resolve() for place in places if place.is_file()}
            files += sorted(found.difference(files))
    return files


def _flags_that_affect(text: bytes, flags: Sequence[str]) -> list[str]:
    relevant: list[str] = []
    for before, flag in zip(["", *flags], flags, strict=False):
        unused_macro = flag.startswith("-D") and flag[2:].partition("=")[0].encode() not in text
        for_linking = flag.startswith(("-Wl,", "-T", "-l", "-shared")) or before == "-T"
        if not (unused_macro or for_linking or flag.startswith("-I")):
            relevant.append(flag)
    return relevant


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{threading.get_native_id()}.{path.name}")


def _digest(files: Iterable[Path], flags: Sequence[str]) -> str:
    """Hash what decides a build's result, which the place of the sources does not."""
    digest = hashlib.sha256("\0".join([*C_FLAGS, *flags]).replace(str(SOURCES), ".").encode())
    for path in files:
        digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()
