"""A machine's directory: its layout, its lock, and the files that are mapped while it runs.

    machine.json           the format, and the emulator that made the device
    board.toml, dumps.bin  the board, and any read-outs to replay
    link.txt               the link, as `--link` takes it, if one was chosen
    flash.bin, ram.bin     the regions, back to back in order of address
    written.bin            a byte for each word of flash: how often it has been programmed
    state.bin              CPU, peripherals, time, counters and events, as in `core/state.h`
    server.json            where the control socket is, while the device is served

After a clean close the next process finds the firmware still running. If a process was killed,
power failed at that moment, and comes back at the next opening.
"""

import json
import mmap
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import portalocker

from rasura.board import Board, Memory, Region, Role, parse_board
from rasura.board.link import Link, parse_link
from rasura.errors import InputError, StateError, UsageError
from rasura.native import load

FORMAT = 3
_FORMATS = (2, FORMAT)
LOCK_WAIT_SECONDS = 2.0
MAX_DUMPS = 4096
_MAX_TEXT_BYTES = 64 * 1024


class BusyError(StateError):
    """Another process has the device open."""


def memory_bytes(board: Board, memory: Memory) -> int:
    return sum(region.length for region in board.regions if region.memory is memory)


#: Gives the name and size of each `.bin` file that a back end maps.
Sizes = Callable[[Board], dict[str, int]]


def memory_sizes(board: Board) -> dict[str, int]:
    flash = memory_bytes(board, Memory.FLASH)
    return {
        "flash": flash,
        "written": flash // board.flash.write_bytes,
        "ram": memory_bytes(board, Memory.RAM),
    }


def builtin_sizes(board: Board) -> dict[str, int]:
    state = load("emulator")[1].machine_state_bytes(board.flash.page_bytes)
    return memory_sizes(board) | {"state": state}


def _puf_bytes(board: Board) -> int:
    return sum(region.length for region in board.having(Role.PUF))


def pieces(board: Board, address: int, length: int) -> Iterator[tuple[Region, int, int]]:
    """Split a range at the borders of regions."""
    end = address + length
    for region in board.regions:
        if region.address <= address < min(end, region.end):
            yield region, address, min(end, region.end)
            address = min(end, region.end)
    if address != end:
        raise UsageError("bad-range", f"{board.name} has no memory at {address:#010x}")


def check_contents(board: Board, rom: bytes, dumps: Sequence[bytes]) -> None:
    """Refuse what a new device has no place for."""
    room = board.region(Role.ROM).length
    if not 8 <= len(rom) <= room:
        raise InputError("bad-rom", f"the ROM has {len(rom)} bytes; {board.name} takes 8 to {room}")
    if dumps and not board.having(Role.PUF):
        raise UsageError("no-puf", f"{board.name} has no puf region to replay read-outs into")


def damaged(directory: Path, problem: str) -> StateError:
    return StateError("emulator-damaged", f"the emulated device in {directory}: {problem}")


@contextmanager
def new_directory(
    directory: Path, board: Board, dumps: Sequence[bytes], sizes: Sizes, emulator: str
) -> Iterator[Path]:
    """Yield a draft with blank memories, which becomes `directory` only if all goes well.

    `emulator` is the back end that will open it.
    """
    taken = StateError("emulator-exists", f"{directory} already exists")
    if len(dumps) > MAX_DUMPS:
        raise InputError("too-large", f"an emulated device replays at most {MAX_DUMPS} read-outs")
    with ExitStack() as cleanup:
        try:
            if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
                raise taken
            directory.parent.mkdir(parents=True, exist_ok=True)
            draft = Path(tempfile.mkdtemp(prefix=".new-", dir=directory.parent))
            cleanup.callback(shutil.rmtree, draft, ignore_errors=True)
            _describe(draft, emulator)
            (draft / "board.toml").write_text(board.text, encoding="utf-8")
            length = _puf_bytes(board)
            replayed = (dump[:length].ljust(length, b"\0") for dump in dumps)
            (draft / "dumps.bin").write_bytes(b"".join(replayed))
            for name, size in sizes(board).items():
                (draft / f"{name}.bin").write_bytes((b"\xff" if name == "flash" else b"\0") * size)
            yield draft
            draft.rename(directory)
        except OSError as error:
            if directory.is_dir() and any(directory.iterdir()):
                raise taken from None
            raise StateError("unwritable", f"{directory}: {error.strerror}") from None


def own_emulator(board: Board) -> str:
    return board.emulator or "builtin"


def stored_emulator(directory: Path) -> str:
    """Return the name of the back end that made the device."""
    board = stored_board(directory)
    return str(_description(directory).get("emulator") or own_emulator(board))


def stored_board(directory: Path) -> Board:
    """Return the board of the device in `directory`. That never changes, so it takes no lock."""
    if not os.path.isfile(directory / "machine.json"):  # noqa: PTH113  # never raises
        raise StateError("no-emulator", f"there is no emulated device in {directory}")
    try:
        _description(directory)
        return parse_board(_text(directory, "board.toml"))
    except OSError as error:
        raise damaged(directory, f"{error.filename}: {error.strerror}") from None
    except InputError as error:
        raise damaged(directory, error.message) from None


def store_link(directory: Path, link: Link) -> None:
    """Put a device behind a link, from its next opening on."""
    (directory / "link.txt").write_text(f"{link}\n")


def stored_link(directory: Path, board: Board) -> Link:
    """Return the device's link: the board's own UART, unless another was stored."""
    try:
        stored = (directory / "link.txt").exists()
        return parse_link(_text(directory, "link.txt") if stored else "uart", board.baud)
    except (OSError, UsageError) as error:
        raise damaged(directory, f"link.txt: {error}") from None


def _read(directory: Path, name: str, limit: int) -> bytes:
    path = directory / name
    if path.stat().st_size > limit or not path.is_file():
        raise damaged(directory, f"{name} is not a file of at most {limit} bytes")
    return path.read_bytes()


def _text(directory: Path, name: str) -> str:
    return _read(directory, name, _MAX_TEXT_BYTES).decode("utf-8-sig", errors="replace")


def _description(directory: Path) -> dict[str, Any]:
    try:
        description: dict[str, Any] = json.loads(_text(directory, "machine.json"))
        found = description["format"]
    except (ValueError, LookupError, TypeError, RecursionError):
        raise damaged(directory, "machine.json does not give a format") from None
    if found not in _FORMATS:
        message = f"{directory} has format {found!r}; this rasura reads formats 2 and {FORMAT}"
        raise StateError("emulator-format", message)
    return description


def _replace(path: Path, data: bytes) -> None:
    draft = path.with_suffix(".new")
    draft.write_bytes(data)
    draft.replace(path)


def _describe(directory: Path, emulator: str) -> None:
    description = json.dumps({"format": FORMAT, "emulator": emulator})
    _replace(directory / "machine.json", f"{description}\n".encode())


def _upgrade(directory: Path, board: Board) -> None:
    """Convert the built-in emulator's state from format 2, which its length gives away."""
    ffi, core = load("emulator")
    page, path = board.flash.page_bytes, directory / "state.bin"
    if path.stat().st_size == core.machine_old_state_bytes(page):
        state = ffi.new("uint8_t[]", core.machine_state_bytes(page))
        core.machine_upgrade_state(state, ffi.from_buffer(path.read_bytes()), page)
        _describe(directory, "builtin")
        _replace(path, bytes(state))


class Storage:
    """An open, locked directory. Changes to `maps` reach it even if the process is killed."""

    def __init__(self, directory: Path, lock_wait: float, sizes: Sizes) -> None:
        self.directory = directory
        self.board = stored_board(directory)
        self.link = stored_link(directory, self.board)
        with ExitStack() as resources:
            try:
                descriptor = os.open(directory, os.O_RDONLY)
                resources.callback(os.close, descriptor)
                self._lock(descriptor, lock_wait)
                if stored_emulator(directory) == "builtin":
                    _upgrade(directory, self.board)
                self.dumps = self._dumps()
                self.maps = {
                    name: resources.enter_context(self._map(f"{name}.bin", size))
                    for name, size in sizes(self.board).items()
                }
            except OSError as error:
                raise damaged(directory, f"{error.filename}: {error.strerror}") from None
            self._resources = resources.pop_all()

    def close(self) -> None:
        self._resources.close()

    def _lock(self, descriptor: int, wait: float) -> None:
        deadline = time.monotonic() + wait
        while True:
            try:
                return portalocker.lock(descriptor, portalocker.LOCK_EX | portalocker.LOCK_NB)
            except portalocker.AlreadyLocked:
                if time.monotonic() >= deadline:
                    message = f"the emulated device in {self.directory} is in use or being served"
                    raise BusyError("emulator-busy", message) from None
                time.sleep(0.01)

    def _dumps(self) -> bytes:
        length = _puf_bytes(self.board)
        dumps = _read(self.directory, "dumps.bin", MAX_DUMPS * length)
        if dumps and len(dumps) % length:
            raise damaged(self.directory, "dumps.bin ends within a read-out")
        return dumps

    def _map(self, name: str, size: int) -> mmap.mmap:
        path = self.directory / name
        if (found := path.stat().st_size) != size:
            raise damaged(self.directory, f"{name} has {found} bytes, not {size}")
        with path.open("r+b") as file:
            return mmap.mmap(file.fileno(), size)
