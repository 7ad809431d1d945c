"""The commands that reset devices and switch their power, in a file of the machine that runs them.

A record holds none, since other machines and imported files can write records.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

import portalocker

from rasura import tools
from rasura.errors import InputError, StateError, UnreachableError
from rasura.transport.port import COMMANDS, Port

FILE = "commands.json"
_SHELL = ("cmd", "/c") if sys.platform == "win32" else ("/bin/sh", "-c")
_COMMAND_SECONDS = 60


def read_commands(home: Path) -> dict[str, dict[str, Any]]:
    """Return the commands of each device that has any, by its name."""
    try:
        stored = json.loads((home / FILE).read_bytes())
        for commands in stored.values():
            if not all(key in COMMANDS and type(text) is str for key, text in commands.items()):
                raise ValueError(f"a device has only the texts {' and '.join(COMMANDS)}")
    except FileNotFoundError:
        return {}
    except (ValueError, AttributeError, RecursionError) as error:
        raise StateError("damaged-commands", f"{home / FILE} is damaged: {error}") from None
    return dict(stored)


def store_commands(home: Path, name: str, port: Port | None) -> None:
    """Remember a port's commands for a device, in place of any that it had."""
    commands = {key: text for key in COMMANDS if port and (text := getattr(port, key))}
    folder = os.open(home, os.O_RDONLY)
    try:
        portalocker.lock(folder, portalocker.LOCK_EX)
        stored = read_commands(home)
        if stored.pop(name, {}) != commands:
            draft = home / f"{FILE}.draft"
            with open(draft, "w", opener=lambda path, how: os.open(path, how, 0o600)) as file:
                json.dump(stored | ({name: commands} if commands else {}), file, indent=1)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(home / FILE)
            os.fsync(folder)
    finally:
        os.close(folder)


def run_command(command: str) -> None:
    """Run the operator's own command as they typed it; nothing is ever spliced into it."""
    try:
        tools.run(*_SHELL, command, timeout=_COMMAND_SECONDS)
    except InputError as error:
        problem = " ".join(error.message.removeprefix("sh ").split())[-200:]
        raise UnreachableError("command-failed", f"`{command}` {problem}") from None
