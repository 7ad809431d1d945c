"""Finds and runs other people's programs: compilers, simulators and synthesis tools."""

import importlib.util
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from rasura.errors import InputError, MissingToolError

#: A failing tool can print megabytes, and gives its reason last.
_QUOTED_CHARACTERS = 8000


def absent(*needs: str) -> list[str]:
    """Return those of these programs or Python packages that are not installed."""
    return [
        need
        for need in needs
        if not shutil.which(need) and not (need.isidentifier() and importlib.util.find_spec(need))
    ]


def require(purpose: str, *needs: str) -> None:
    """Refuse to go on unless these programs or Python packages are installed."""
    if lacking := absent(*needs):
        raise MissingToolError(
            "missing-tool", f"{purpose} needs {', '.join(lacking)}: not installed"
        )


def run(
    *command: str | Path,
    code: str = "tool-failed",
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes | IO[bytes] = b"",
    timeout: float | None = None,
) -> bytes:
    """Run a program to its end and return what it printed. If it fails, raise with `code`."""
    name = Path(command[0]).name
    data, file = (stdin, None) if isinstance(stdin, bytes) else (None, stdin)
    try:
        done = subprocess.run(
            command, cwd=cwd, env=env, input=data, stdin=file, timeout=timeout, capture_output=True
        )
    except FileNotFoundError as error:
        raise MissingToolError("missing-tool", f"{error.filename} is not installed") from None
    except subprocess.TimeoutExpired:
        raise InputError(code, f"{name} did not finish in {timeout:g} s") from None
    if done.returncode:
        said = (done.stdout + done.stderr).decode(errors="replace").strip()
        raise InputError(code, f"{name} stopped:\n{said[-_QUOTED_CHARACTERS:]}")
    return done.stdout
