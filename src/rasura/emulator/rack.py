"""The emulated devices of one home, by name."""

import re
import shutil
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from rasura.board import Board, Role
from rasura.board.link import Link
from rasura.emulator.backends import backend, open_device
from rasura.emulator.binding import check_supported
from rasura.emulator.device import Controls, Device
from rasura.emulator.remote import control
from rasura.emulator.storage import own_emulator, store_link
from rasura.errors import UsageError
from rasura.image import read_image
from rasura.span import Span

_NAME = re.compile(r"\w[\w.-]{0,63}")
#: An endless loop (`b .`) and a signature.
IMPLANT = b"\xfe\xe7implant\x00\x00\x00"


def _lock(device: Device) -> None:
    """Program what `board flash --lock` would."""
    if probe := device.board.probe:
        for word in (*probe.setup, *probe.locks):
            before = int.from_bytes(device.peek(word.address, 4), "little")
            device.poke(word.address, word.over(before).to_bytes(4, "little"))
        device.power_cycle()


class Rack:
    def __init__(self, home: Path) -> None:
        self._folder = home / "emulators"

    def names(self) -> list[str]:
        return sorted(path.parent.name for path in self._folder.glob("[!.]*/machine.json"))

    def create(
        self,
        name: str,
        board: Board,
        rom: Path,
        *,
        seed: int | None = None,
        dumps: Sequence[bytes] = (),
        link: Link | None = None,
        emulator: str | None = None,
    ) -> None:
        """Make a locked device that holds nothing but the ROM in the firmware file `rom`."""
        directory, emulator = self._path(name), emulator or own_emulator(board)
        if link and emulator != "builtin":
            raise UsageError("bad-link", f"only the built-in emulator models links, not {emulator}")
        if link:
            check_supported(board, link.baud)
        image = read_image(rom, board.region(Role.ROM), machine=board.cpu.elf_machine)
        create = backend(emulator).create
        with create(directory, board, image.flatten(), seed=seed, dumps=dumps) as device:
            try:
                _lock(device)
            except BaseException:
                shutil.rmtree(directory)
                raise
        if link:
            store_link(directory, link)

    def open(self, name: str) -> Device:
        return open_device(self.directory(name))

    def control(self, name: str) -> AbstractContextManager[Controls]:
        """Reach a device's test bench, even while another process serves it."""
        return control(self.directory(name))

    def infect(self, name: str, address: int | None = None, data: bytes | None = None) -> Span:
        """Write to memory as malware could. By default, hide an implant at the end of the slot.

        Where the slot is locked, writing it takes someone who holds the device, and so its power.
        """
        with self.control(name) as machine:
            board, length = machine.board, len(data or IMPLANT)
            span = Span(board.slot.end - length if address is None else address, length)
            if not any(
                board.writable(region) and region.contains(span) for region in board.regions
            ):
                raise UsageError(
                    "not-writable",
                    f"malware could not write {span}; `rasura board show` lists where it could",
                )
            machine.poke(span.address, data or IMPLANT)
            if board.locks_slot and board.slot.overlaps(span):
                machine.power_cycle()
        return span

    def directory(self, name: str) -> Path:
        if not (path := self._path(name)).is_dir():
            raise UsageError("unknown-emulator", f"no emulated device {name}; use `emu create`")
        return path

    def _path(self, name: str) -> Path:
        if not _NAME.fullmatch(name) or len(name.encode()) > 200:
            raise UsageError(
                "bad-name",
                f"an emulator is named by 1 to 64 letters, digits, _, . and -, not {name[:80]!r}",
            )
        return self._folder / name
