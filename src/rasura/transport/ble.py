"""The line to a device with a serial service on Bluetooth LE, its own or that of a module."""

import asyncio
import contextlib
import logging
import queue
import threading
import time
from collections.abc import Coroutine
from concurrent.futures import Future
from functools import cache, partial
from typing import Any

from rasura.errors import MissingToolError, UnreachableError
from rasura.transport.commands import run_command
from rasura.transport.line import VanishedError, in_background
from rasura.transport.port import Port

try:
    from bleak import BleakClient
    from bleak.backends.characteristic import BleakGATTCharacteristic
    from bleak.exc import BleakBluetoothNotAvailableError, BleakDeviceNotFoundError, BleakError
except ImportError:
    raise MissingToolError(
        "no-bluetooth", "Bluetooth needs its client: pip install '.[ble]'"
    ) from None

#: The characteristics to write to and to listen to: Nordic's UART service, and an HM-10's.
_SERVICES = (
    ("6e400002-b5a3-f393-e0a9-e50e24dcca9e", "6e400003-b5a3-f393-e0a9-e50e24dcca9e"),
    ("0000ffe1-0000-1000-8000-00805f9b34fb", "0000ffe1-0000-1000-8000-00805f9b34fb"),
)
SEARCH_SECONDS = 10.0
_STUCK_SECONDS = 10.0
#: Where it can be, every so many packets one is acknowledged. The system would queue any number.
_PACKETS_AHEAD = 8
_WAITING_PACKETS = 4096
_FAILURES = (BleakError, OSError, EOFError)

logging.getLogger("bleak").addHandler(logging.NullHandler())
#: An adapter searches for one device at a time.
_searching = threading.Lock()


class BleLine:
    """`baud` is that of the UART behind the radio, which writes never outrun."""

    latency = 0.15  # three connection intervals of 50 ms
    patience = 1.0

    def __init__(self, port: Port, baud: int) -> None:
        self._port, self.byte_seconds = port, 10 / baud
        self._heard: queue.Queue[bytes] = queue.Queue(_WAITING_PACKETS)
        self._client: BleakClient | None = None
        self._packets, self._drained_at, self.resets = 0, 0.0, bool(port.reset_command)
        self._open(UnreachableError)

    def write(self, data: bytes) -> None:
        if self._client is None:
            self._open(VanishedError)
        try:
            _await(self._send(data))
        except _FAILURES as error:
            raise self._lost(self._explain(error)) from None

    def read(self, timeout: float) -> bytes:
        with contextlib.suppress(queue.Empty):
            return self._heard.get(timeout=max(timeout, 0))
        if not (self._client and self._client.is_connected):
            raise self._lost("the connection was lost")
        return b""

    def now(self) -> float:
        return time.monotonic()

    def restart(self, *, power: bool) -> Future[None] | None:
        command = self._port.power_command if power else self._port.reset_command
        return in_background(partial(run_command, command)) if command else None

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            with contextlib.suppress(*_FAILURES):
                _await(client.disconnect())

    def _open(self, failure: type[UnreachableError]) -> None:
        with contextlib.ExitStack() as undo:
            undo.callback(self.close)
            try:
                with _searching:
                    self._inlet = _await(self._connect())
            except _FAILURES as error:
                raise failure("port-failed", f"{self._port.url}: {self._explain(error)}") from None
            undo.pop_all()

    async def _connect(self) -> BleakGATTCharacteristic:
        client = self._client = BleakClient(self._port.address, timeout=SEARCH_SECONDS)
        await client.connect()
        for uuids in _SERVICES:
            inlet, outlet = map(client.services.get_characteristic, uuids)
            if inlet and outlet:
                async with asyncio.timeout(_STUCK_SECONDS):
                    await client.start_notify(outlet, self._hear)
                return inlet
        raise BleakError("it has no serial service, neither Nordic's nor an HM-10's")

    async def _send(self, data: bytes) -> None:
        assert self._client
        size, ways = self._inlet.max_write_without_response_size, self._inlet.properties
        for first in range(0, len(data), size):
            packet = data[first : first + size]
            await asyncio.sleep(self._drained_at - self.now())
            self._drained_at = self.now() + len(packet) * self.byte_seconds
            self._packets += 1
            due = self._packets % _PACKETS_AHEAD == 0 and "write" in ways
            async with asyncio.timeout(_STUCK_SECONDS):
                await self._client.write_gatt_char(
                    self._inlet, packet, response=due or "write-without-response" not in ways
                )

    def _hear(self, _: object, packet: bytearray) -> None:
        with contextlib.suppress(queue.Full):
            self._heard.put_nowait(bytes(packet))

    def _lost(self, problem: str) -> VanishedError:
        """A device with a radio of its own goes so whenever it restarts."""
        self.close()
        return VanishedError("port-failed", f"{self._port.url}: {problem}")

    @staticmethod
    def _explain(error: BaseException) -> str:
        if isinstance(error, BleakDeviceNotFoundError):
            return "not found; it may be off, out of range or connected to another host"
        if isinstance(error, TimeoutError | EOFError):
            return "Bluetooth does not answer"
        if isinstance(error, OSError):
            return f"Bluetooth is not running on this machine: {error.strerror}"
        return str(error.args[0] if isinstance(error, BleakBluetoothNotAvailableError) else error)


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """bleak wants one for the life of a process. The first call is made under `_searching`."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _await(work: Coroutine[Any, Any, Any]) -> Any:
    future = asyncio.run_coroutine_threadsafe(work, _loop())
    try:
        return future.result()
    finally:
        future.cancel()
