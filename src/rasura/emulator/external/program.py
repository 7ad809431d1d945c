"""What a device needs of the program that runs its CPU, and how such a program is started."""

import subprocess
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Protocol

#: An emulator that aborts should leave no core file.
_WITHOUT_CORE = ("/bin/sh", "-c", 'ulimit -c 0; exec "$@"', "sh")
#: Its input is a pipe from this process, so `read` returns however this process dies.
_WATCHDOG = ("/bin/sh", "-c", 'read -r _; kill -9 "$1"', "sh")


class LockupError(OSError):
    """The CPU locked up, and took the program with it."""


@dataclass(frozen=True)
class Incident:
    #: One of `state.CAUSES`.
    cause: str
    pc: int = 0
    address: int = 0
    #: Whether the chip was reset for it.
    reset: bool = True


@dataclass(frozen=True)
class Slice:
    """What happened while the CPU ran."""

    sent: bytes
    seconds: float
    instructions: int
    #: Whether the ROM has started the slot since the last reset.
    in_application: bool
    incidents: Sequence[Incident] = ()


class Program(Protocol):
    """A chip whose CPU stands still outside `run`. Any call raises OSError if the program fails."""

    def read(self, address: int, length: int) -> bytes: ...
    def write(self, address: int, data: bytes) -> None: ...
    def reset(self) -> None:
        """Reset the chip, and drop the bytes that were on their way to it."""

    def send(self, data: bytes) -> None: ...
    @property
    def queued(self) -> int: ...
    def drop_queued(self) -> None: ...
    def run(self, seconds: float, baud: int) -> Slice:
        """Run for at most about this much of the chip's time, and less once it has sent a burst."""

    def settle(self) -> None:
        """Recover from a call that Ctrl-C cut short."""

    def explain(self, error: OSError) -> OSError:
        """Return what the program itself said of a failure."""

    def close(self) -> None: ...


def spawn(
    resources: ExitStack,
    command: Sequence[str | Path],
    log: IO[bytes],
    descriptors: Sequence[int],
    **options: Any,
) -> int:
    """Start a program that ends with `resources`, or with this process. Return its process id."""

    def start(*words: str | Path, **options: Any) -> int:
        # In a session of its own, so that Ctrl-C leaves time to save the memories.
        child = subprocess.Popen(words, stdout=log, stderr=log, start_new_session=True, **options)
        resources.enter_context(child)
        resources.callback(child.kill)
        return child.pid

    # Its input never ends: at the end of one, Renode's console would spin on a core of its own.
    pid = start(*_WITHOUT_CORE, *command, stdin=subprocess.PIPE, pass_fds=descriptors, **options)
    start(*_WATCHDOG, str(pid), stdin=subprocess.PIPE)
    return pid
