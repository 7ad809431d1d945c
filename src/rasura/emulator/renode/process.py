"""One Renode process, which holds one kind of chip. It is reached over a socket pair only."""

import os
import shutil
import socket
import struct
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rasura.emulator.external import spawn
from rasura.emulator.renode.chips import Chip
from rasura.errors import MissingToolError

_REQUEST, _LENGTH_BYTES = struct.Struct("<cIII"), 4
#: The first reply waits for Renode to start, and to compile the models.
_REPLY_SECONDS = 300


def find_renode() -> Path:
    if not (path := shutil.which("renode")):
        message = "renode is not on the PATH; install it, or conda-forge's renode-cli"
        raise MissingToolError("no-renode", message)
    return Path(path).resolve()


def _surroundings(renode: Path, scratch: str) -> dict[str, Any]:
    """Keep Renode from the user's settings and files, and from leaving any behind."""
    environment = {**os.environ, "XDG_CONFIG_HOME": scratch, "TMPDIR": scratch}
    environment["DOTNET_EnableDiagnostics"] = "0"  # else .NET listens on a socket of its own
    prefix = renode.parent.parent
    if not (prefix / "conda-meta").is_dir():
        return {"env": environment, "cwd": scratch}
    # conda's build needs an active environment, and looks for platforms only where it is run.
    environment |= {"CONDA_PREFIX": str(prefix), "DOTNET_ROOT": str(prefix / "lib" / "dotnet")}
    return {"env": environment, "cwd": prefix / "share" / "renode-cli"}


class Process:
    """Raises OSError if Renode is gone. Bench.cs is the other end."""

    def __init__(self, chip: Chip) -> None:
        renode = find_renode()
        self.chip = chip
        #: Whether the last request was answered in full, so that another may follow.
        self.is_idle = True
        self._unsent, self._received = b"", bytearray()
        with ExitStack() as resources:
            scratch = resources.enter_context(tempfile.TemporaryDirectory(prefix="rasura-renode-"))
            self._log = resources.enter_context(tempfile.TemporaryFile())
            self._socket, theirs = map(resources.enter_context, socket.socketpair())
            (models := Path(scratch, "models.cs")).write_text(chip.models, encoding="utf-8")
            script = (
                'logLevel 3; mach create "chip"',
                f'include "{models}"',
                f'machine LoadPlatformDescription "{chip.platform}"',
                f"bench Serve {theirs.fileno()}",
                "quit",
            )
            # With --console it opens no port for its monitor.
            command = [
                str(renode),
                "--console",
                "--disable-gui",
                "--plain",
                "-e",
                "; ".join(script),
            ]
            surroundings = _surroundings(renode, scratch)
            self.pid = spawn(resources, command, self._log, [theirs.fileno()], **surroundings)
            theirs.close()  # so that Renode's end is noticed
            self._socket.settimeout(_REPLY_SECONDS)
            self._resources = resources.pop_all()

    def close(self) -> None:
        self._resources.close()

    def ask(self, letter: bytes, first: int = 0, second: int = 0, data: bytes = b"") -> bytes:
        self._unsent = _REQUEST.pack(letter, first, second, len(data)) + data
        self._received, self.is_idle = bytearray(), False
        self.settle()
        return bytes(self._received[_LENGTH_BYTES:])

    def settle(self) -> None:
        """Take the last request to its end, even if Ctrl-C cut it short."""
        while self._unsent:
            self._unsent = self._unsent[self._socket.send(self._unsent) :]
        while not self.is_idle:
            if not (more := self._socket.recv(1 << 20)):
                raise ConnectionError("it has ended")
            self._received += more
            length = int.from_bytes(self._received[:_LENGTH_BYTES], "little")
            self.is_idle = len(self._received) == _LENGTH_BYTES + length

    @property
    def last_words(self) -> str:
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 2000))
        return " ".join(self._log.read().decode(errors="replace").split())
