"""Many devices in one process: the ROM's and the agent's own C, built for this machine.

No image is run. Its first word says what the application around the agent would do.
"""

import contextlib
import math
import os
import re
import selectors
import struct
import threading
import time
from concurrent.futures import Future
from functools import cache
from pathlib import Path

from bench.node import Node
from rasura.board import load_board
from rasura.paths import FIRMWARE
from rasura.protocol.messages import RefusedError
from rasura.toolchain.compiler import link, sources_in
from rasura.toolchain.generate import board_header
from rasura.toolchain.host import HOST_FLAGS, host_libraries
from rasura.transport import Port
from rasura.verifier import Verifier
from tests.support.serve import pty_pair
from tests.support.site import CHECKOUT, FIRMWARE_CACHE, junk

POCKET = load_board(CHECKOUT / "tests" / "boards" / "pocket")
#: An application that works, that never starts, and that runs but has lost its network.
GOOD, CRASHES, DEAF = b"good", b"boom", b"deaf"
#: Where address 0 of a chip lies in this process.
_BASE = 1 << 37
_TURN = threading.RLock()


def image(conduct, seed=0):
    return conduct + b"rasura agent 1\0\0" + junk(1516, seed)


@cache
def _library():
    import cffi

    folder, here = FIRMWARE_CACHE / "host-chip", Path(__file__).with_name("host_chip.c")
    folder.mkdir(parents=True, exist_ok=True)
    address = r"(\(uint8_t \*\)|_ADDRESS |_STACK_BOTTOM |_STACK_TOP )(0x\w+)"
    header = re.sub(address, lambda m: m[1] + hex(_BASE + int(m[2], 16)), board_header(POCKET))
    (draft := folder / f"{os.getpid()}.draft").write_text(header)
    draft.replace(folder / "board.h")
    firmware = [*sources_in(FIRMWARE / "rom"), FIRMWARE / "agent" / "agent.c", here]
    flags = [
        *HOST_FLAGS,
        "-DRASURA_STAGES=1",
        *(f"-I{each}" for each in (folder, FIRMWARE / "include", FIRMWARE / "rom")),
    ]
    link(folder / "libchip.so", [*host_libraries()[0].sources, *firmware], flags)
    ffi = cffi.FFI()
    ffi.cdef(re.sub(r"(?m)^#.*", "", here.with_suffix(".h").read_text()))
    return ffi, ffi.dlopen(str(folder / "libchip.so"))


class Chip:
    """It is also its own wire. It restarts as soon as its agent wants to."""

    byte_seconds, latency, patience = 10 / 115200, 0.001, 0.05
    credentials = None
    #: A test's switch: how many more bytes it hears before it falls silent.
    hears = math.inf

    def __init__(self):
        self._ffi, self._c = _library()
        with _TURN:
            self._chip = self._c.chip_new()
        assert self._chip, "the chips' addresses are taken"
        self._sent, self._now = b"", 0.0

    @property
    def slot(self):
        with _TURN:
            return self._ffi.buffer(self._c.chip_slot(self._chip), POCKET.slot.length)[:]

    def runs(self, content):
        return self.slot == content.ljust(POCKET.slot.length, b"\xff")

    def spoil_old_image(self):
        """Its copy starts at the second page of staging, which follows the slot."""
        with _TURN:
            self._c.chip_slot(self._chip)[POCKET.slot.length + POCKET.flash.page_bytes] ^= 1

    def answer(self, request, *, own=False):
        """Return None for silence."""
        with _TURN:
            if self._is_silent() and not own:
                return None
            self.hears -= len(request)
            room = bytearray(request.ljust(1024, b"\0"))
            length = self._c.chip_handle(self._chip, self._ffi.from_buffer(room), len(request), own)
            self.live(0)
        return RefusedError(-length) if length < 0 else bytes(room[:length])

    def live(self, seconds):
        """Let time pass, and restart for as long as the agent or the watchdog would."""
        with _TURN:
            if self._c.chip_is_in_rom(self._chip):
                return
            restarts = self._c.chip_tick(self._chip, round(seconds * 1e3))
            for _ in range(10):
                if not restarts:
                    return
                self._c.chip_reset(self._chip)
                for _ in range(3):  # nobody knocks
                    self._feed(b"")
                assert not self._c.chip_is_in_rom(self._chip), "its ROM has nothing to start"
                restarts = self._conduct() == CRASHES
            raise AssertionError("it crashes for ever")

    def node(self):
        """Open its link, as its application would."""
        address, epoch, key = struct.unpack("<2xII16s", self.answer(bytes([65, 1]), own=True))
        return Node(key, address, epoch)

    def write(self, data):
        with _TURN:
            if self._c.chip_is_in_rom(self._chip) or not self._is_silent():
                self.hears -= len(data)
                self._sent += self._feed(data)

    def read(self, timeout):
        data, self._sent = self._sent, b""
        self._now += 0 if data else timeout
        return data

    def now(self):
        return self._now

    def restart(self, *, power):
        with _TURN:
            self._c.chip_reset(self._chip)
        (done := Future()).set_result(None)
        return done

    def close(self):
        pass

    def _feed(self, data):
        out = self._ffi.new("uint8_t[]", 8192)
        return self._ffi.buffer(out, self._c.chip_feed(self._chip, data, len(data), out, 8192))[:]

    def _conduct(self):
        return self._ffi.buffer(self._c.chip_slot(self._chip), len(GOOD))[:]

    def _is_silent(self):
        return self.hears <= 0 or self._c.chip_is_in_rom(self._chip) or self._conduct() != GOOD


def chips(site, port, count, first=0):
    """Enrol chips, install release 1.0, move them to a port, and return them by name."""
    made = {f"c{n:04}": Chip() for n in range(first, first + count)}
    site.release("1.0", POCKET, image(GOOD))
    options = {"database_url": site.database_url, "connect": lambda at, _: made[at.url]}
    with Verifier(site.home, **options) as verifier:
        for name, chip in made.items():
            verifier.enroll(name, name, POCKET)
            assert verifier.install(name, "1.0").verdict.trusted
            verifier.move(name, Port(port))
            chip.credentials = verifier.home.devices.get(name).credentials
    return made


@contextlib.contextmanager
def living(everyone, wired=()):
    """Let time pass for chips. Yield the paths of ptys that lead to the `wired` ones."""
    stop = threading.Event()

    def live(ready):
        ticked = time.monotonic()
        while not stop.is_set():
            for key, _ in ready.select(0.05):
                key.data.write(os.read(key.fd, 4096))
                with contextlib.suppress(BlockingIOError):
                    os.write(key.fd, key.data.read(0))
            if (passed := time.monotonic() - ticked) >= max(0.25, len(everyone) / 250):
                ticked += passed
                for chip in everyone:
                    chip.live(passed)

    with contextlib.ExitStack() as stack:
        ready, paths = stack.enter_context(selectors.DefaultSelector()), []
        for chip in wired:
            near, path = stack.enter_context(pty_pair())
            os.set_blocking(near, False)
            ready.register(near, selectors.EVENT_READ, chip)
            paths.append(path)
        thread = threading.Thread(target=live, args=[ready])
        thread.start()
        stack.callback(thread.join)
        stack.callback(stop.set)
        yield paths
