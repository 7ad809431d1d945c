"""Lets one process hold hundreds of ports, and so descriptors beyond 1023."""

import select
import sys
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

from rasura.errors import UsageError

#: pyserial takes five, lending two, and a connection to SQLite for the port's thread two.
_FOR_A_PORT = 9
#: For the web server's connections, the database, a broker and the like.
_FOR_THE_REST = 256
_SELECTABLE = 1024

_Files = Sequence[Any]


def make_room_for(ports: int) -> None:
    """Raise this process's limit on open files as far as these ports need, or refuse them."""
    if sys.platform == "win32" or not ports:
        return
    import resource

    needed = _FOR_THE_REST + ports * _FOR_A_PORT
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft != resource.RLIM_INFINITY and soft < needed:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (needed, hard))
        except (ValueError, OSError):
            raise UsageError(
                "too-many-ports",
                f"{ports} ports need {needed} open files, which is more than this process may "
                "have; raise `ulimit -Hn`, or a service's LimitNOFILE",
            ) from None


def widen_pyserial() -> None:
    """pyserial waits with `select`, and has no hook for that. Its `PosixPollSerial` writes so too.

    Only its own two modules get the wider `select`.
    """
    if sys.platform != "win32":
        from serial import serialposix
        from serial.urlhandler import protocol_socket

        wider = SimpleNamespace(**vars(select) | {"select": _select})
        for module in serialposix, protocol_socket:
            vars(module)["select"] = wider


def _select(
    readers: _Files, writers: _Files, others: _Files, seconds: float | None
) -> tuple[_Files, _Files, _Files]:
    """As `select.select`, which is kept where it works: `poll` takes no terminal on macOS."""
    if all(_number(file) < _SELECTABLE for file in (*readers, *writers)):
        return select.select(readers, writers, others, seconds)
    poll = select.poll()
    for files, event in (readers, select.POLLIN), (writers, select.POLLOUT):
        for file in files:  # pyserial never waits for both on one file, nor for `others`
            poll.register(file, event)
    ready = dict(poll.poll(None if seconds is None else 1000 * seconds))
    return (
        [file for file in readers if _number(file) in ready],
        [file for file in writers if _number(file) in ready],
        [],
    )


def _number(file: Any) -> int:
    return file.fileno() if hasattr(file, "fileno") else int(file)
