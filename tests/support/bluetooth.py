"""Bluetooth LE for bleak, with no radio and nothing of the system's.

bleak's own Linux backend talks to a real dbus-daemon on a private socket. There `_BlueZ` stands in
for bluetoothd and the kernel: it turns the few calls that bleak makes into calls on a Bumble host.
That host and the peripheral's speak GATT, ATT, L2CAP and HCI through two virtual controllers on one
link, which has neither delay nor loss. Behind the peripheral is a serial port, as behind a module.
"""

import asyncio
import contextlib
import os
import subprocess
import threading

from bumble.controller import Controller
from bumble.device import Device, Peer
from bumble.gatt import Characteristic, CharacteristicValue, Service
from bumble.hci import Address
from bumble.host import Host
from bumble.link import LocalLink
from bumble.transport.common import AsyncPipeSink
from dbus_fast import Message, MessageType, Variant
from dbus_fast.aio import MessageBus

ADDRESS = "F0:F1:F2:F3:F4:F5"
_P = Characteristic.Properties
#: A service, its characteristics with the one that notifies last, and the ATT MTU.
MODULES = {
    "nordic": (
        "6E400001-B5A3-F393-E0A9-E50E24DCCA9E",
        {
            "6E400002-B5A3-F393-E0A9-E50E24DCCA9E": _P.WRITE | _P.WRITE_WITHOUT_RESPONSE,
            "6E400003-B5A3-F393-E0A9-E50E24DCCA9E": _P.NOTIFY,
        },
        247,
    ),
    "hm-10": ("FFE0", {"FFE1": _P.READ | _P.WRITE_WITHOUT_RESPONSE | _P.NOTIFY}, 23),
    "thermometer": ("1809", {"2A1E": _P.NOTIFY}, 23),
}
_ADAPTER = "/org/bluez/hci0"
_DEVICE = f"{_ADAPTER}/dev_{ADDRESS.replace(':', '_')}"
_SIGNATURES = {str: "s", bool: "b", int: "n", list: "as", bytes: "ay"}
_BUS = """<busconfig><listen>unix:path={}</listen><auth>EXTERNAL</auth><policy context="default">
<allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>"""


def _host(link, address):
    controller = Controller(address, link=link)
    return Device(address=Address(address), host=Host(controller, AsyncPipeSink(controller)))


def _variants(values):
    return {name: Variant(_SIGNATURES[type(value)], value) for name, value in values.items()}


def _uuid(attribute):
    digits = attribute.uuid.to_bytes(force_128=True)[::-1].hex()
    return "-".join(digits[a:b] for a, b in ((0, 8), (8, 12), (12, 16), (16, 20), (20, 32)))


class _Module:
    def __init__(self, link, kind, uart):
        service, characteristics, self.mtu = MODULES[kind]
        self.device, self._uart, self.longest = _host(link, ADDRESS), uart, 0
        value = CharacteristicValue(read=lambda _: b"", write=self._write)
        allowed = Characteristic.READABLE | Characteristic.WRITEABLE
        made = [Characteristic(*each, allowed, value) for each in characteristics.items()]
        self.device.add_service(Service(service, made))
        self._outlet = made[-1]

    def _write(self, _, data):
        self.longest = max(self.longest, len(data))
        os.write(self._uart, data)

    async def run(self):
        await self.device.power_on()
        await self.device.start_advertising(
            auto_restart=True, advertising_interval_min=20, advertising_interval_max=20
        )
        heard, loop = asyncio.Queue(), asyncio.get_running_loop()
        loop.add_reader(self._uart, lambda: heard.put_nowait(os.read(self._uart, self.mtu - 3)))
        while True:
            await self.device.notify_subscribers(self._outlet, await heard.get())


class _BlueZ:
    def __init__(self, link, bus, mtu):
        self._central, self._bus, self._mtu = _host(link, "F0:00:00:00:00:01"), bus, mtu
        adapter = {"Address": "F0:00:00:00:00:01", "Powered": True, "Roles": ["central"]}
        self._objects = {_ADAPTER: {"org.bluez.Adapter1": _variants(adapter)}}
        self._characteristics, self._tasks, self.connection = {}, set(), None

    async def start(self):
        await self._central.power_on()
        self._central.on("advertisement", self._seen)
        self._bus.add_message_handler(self._called)
        await self._bus.request_name("org.bluez")

    def _called(self, call):
        if call.message_type == MessageType.METHOD_CALL:
            self._tasks.add(task := asyncio.create_task(self._answer(call)))
            task.add_done_callback(self._tasks.discard)
            return True
        return None

    async def _answer(self, call):
        reply, its = Message.new_method_return(call), self._characteristics.get(call.path)
        try:
            match call.member:
                case "GetManagedObjects":
                    reply = Message.new_method_return(call, "a{oa{sa{sv}}}", [self._objects])
                case "StartDiscovery":
                    await self._central.start_scanning()
                case "StopDiscovery":
                    await self._central.stop_scanning()
                case "Connect":
                    await self._connect()
                case "Disconnect" if self.connection:
                    await self.connection.disconnect()
                case "StartNotify":
                    await its.subscribe(lambda data: self._change(call.path, Value=bytes(data)))
                case "WriteValue":
                    assert len(call.body[0]) <= self.connection.att_mtu - 3
                    await its.write_value(call.body[0], call.body[1]["type"].value == "request")
                case other:
                    assert other in ("SetDiscoveryFilter", "Disconnect"), other
        except (Exception, asyncio.CancelledError) as error:
            reply = Message.new_error(call, "org.bluez.Error.Failed", repr(error))
        self._bus.send(reply)

    def _seen(self, advertisement):
        if _DEVICE not in self._objects:
            known = {"Address": advertisement.address.to_string(False), "Alias": "module"}
            self._add(_DEVICE, "Device1", Adapter=_ADAPTER, Connected=False, **known)
        self._change(_DEVICE, RSSI=-50, ServicesResolved=bool(self.connection))

    async def _connect(self):
        self.connection = await self._central.connect(Address(ADDRESS))
        self.connection.on("disconnection", self._disconnected)
        self._change(_DEVICE, Connected=True)
        peer = Peer(self.connection)
        mtu = await peer.request_mtu(self._mtu)
        for service in await peer.discover_services():
            path = f"{_DEVICE}/service{service.handle:04x}"
            self._add(path, "GattService1", UUID=_uuid(service), Device=_DEVICE)
            for each in await service.discover_characteristics():
                self._characteristics[its := f"{path}/char{each.handle:04x}"] = each
                flags = [flag.name.lower().replace("_", "-") for flag in each.properties]
                facts = {"UUID": _uuid(each), "Service": path, "Flags": flags, "MTU": mtu}
                self._add(its, "GattCharacteristic1", **facts)
        self._change(_DEVICE, ServicesResolved=True)

    def _disconnected(self, _):
        self.connection = None
        self._change(_DEVICE, ServicesResolved=False, Connected=False)

    def _add(self, path, interface, **values):
        added = self._objects[path] = {f"org.bluez.{interface}": _variants(values)}
        self._signal("/", "ObjectManager", "InterfacesAdded", "oa{sa{sv}}", [path, added])

    def _change(self, path, **values):
        ((interface, held),) = self._objects[path].items()
        held |= (changed := _variants(values))
        self._signal(path, "Properties", "PropertiesChanged", "sa{sv}as", [interface, changed, []])

    def _signal(self, path, interface, *rest):
        self._bus.send(Message.new_signal(path, f"org.freedesktop.DBus.{interface}", *rest))


class Radio:
    """A module of some kind at `ADDRESS`, on the open serial port `uart`."""

    def __init__(self, folder, monkeypatch, kind, uart):
        self._kind, self._uart, self._config = kind, uart, folder / "bus.conf"
        self._config.write_text(_BUS.format(folder / "bus"))
        self._address = f"unix:path={folder / 'bus'}"
        monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", self._address)

    def drop(self):
        """Break the connection off, as going out of range does."""
        asyncio.run_coroutine_threadsafe(self._bluez.connection.disconnect(), self._loop).result(10)

    async def _serve(self, ready):
        link, self._loop, self._done = LocalLink(), asyncio.get_running_loop(), asyncio.Event()
        self.module = _Module(link, self._kind, self._uart)
        bus = await MessageBus(self._address, negotiate_unix_fd=True).connect()
        self._bluez = _BlueZ(link, bus, self.module.mtu)
        await self._bluez.start()
        self._running = asyncio.create_task(self.module.run())
        ready.set()
        await self._done.wait()
        bus.disconnect()

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            command = ["dbus-daemon", f"--config-file={self._config}", "--print-address"]
            daemon = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            stack.callback(daemon.kill)
            assert daemon.stdout.readline(), "dbus-daemon stopped"
            ready = threading.Event()
            thread = threading.Thread(target=asyncio.run, args=[self._serve(ready)])
            thread.start()
            assert ready.wait(60)
            stack.callback(thread.join)
            stack.callback(self._loop.call_soon_threadsafe, self._done.set)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()
