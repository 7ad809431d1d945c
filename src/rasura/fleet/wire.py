"""The ports that a gateway holds: it listens there, answers, attests, and lends them out."""

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Future, wait
from pathlib import Path

from rasura.errors import RasuraError, UnreachableError, UsageError
from rasura.fleet.crew import Crew
from rasura.fleet.framing import downlink, uplinks
from rasura.protocol.frames import Decoder
from rasura.transport import Line, Port
from rasura.transport.descriptors import make_room_for
from rasura.transport.lending import Tenure
from rasura.transport.line import Relay
from rasura.transport.port import is_wireless, wireless_schemes
from rasura.transport.switchboard import not_a_wire
from rasura.verifier import Verifier
from rasura.verifier.visits import DamagedPortError

MAX_PORTS = 256
_TICK_SECONDS = 0.02
_RETRY_SECONDS = 1.0
_LENDING_SECONDS = 30.0
_WAITING_REPLIES = 256

#: Given the line when that is free, or the reason why it does not open.
Talk = Callable[[Line | RasuraError], None]


class _Freehold:
    """With no home, nothing can ask for the port."""

    wanted = False

    def take(self) -> bool:
        return True

    def give_up(self) -> None:
        pass

    close = give_up


class Wire:
    """`run` takes a thread. `send`, `call` and `stop` are for other threads."""

    def __init__(
        self, home: Path, port: Port, deliver: Callable[["Wire", bytes], None], crew: Crew
    ) -> None:
        self.port = port
        self._home, self._deliver, self._crew = home, deliver, crew
        self._decoder = Decoder()
        self._replies: deque[bytes] = deque(maxlen=_WAITING_REPLIES)
        self._calls: dict[Hashable, Talk] = {}
        self._stopping = threading.Event()
        self._state = ""
        #: How often the port has been opened.
        self.openings = 0

    @property
    def waiting(self) -> int:
        return len(self._calls)

    def send(self, packet: bytes) -> None:
        self._replies.append(packet)

    def call(self, name: Hashable, talk: Talk) -> None:
        """Have `talk` run once, however often this is asked meanwhile."""
        self._calls.setdefault(name, talk)

    @contextlib.contextmanager
    def lent(self) -> Iterator[Line]:
        """Give another thread the line, once it is free. Packets are still heard meanwhile."""
        offered, returned = Future[Line | RasuraError](), threading.Event()

        def lend(line: Line | RasuraError) -> None:
            offered.set_result(line)
            returned.wait()

        try:
            self.call(lend, lend)
            for _ in range(round(_LENDING_SECONDS / _TICK_SECONDS)):
                if wait([offered], _TICK_SECONDS).done or self._stopping.is_set():
                    break
            if not offered.done():
                raise UnreachableError("port-busy", f"{self.port.url} is in use")
            if isinstance(line := offered.result(), RasuraError):
                raise line
            yield line
        finally:
            returned.set()
            self._calls.pop(lend, None)

    def drop_calls(self) -> None:
        self._calls.clear()

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        held = Tenure(self._home, self.port) if self._home.is_dir() else _Freehold()
        with contextlib.closing(held) as tenure:
            while not self._stopping.is_set():
                pause = _TICK_SECONDS
                if tenure.take():
                    try:
                        self._hold(tenure)
                    except RasuraError as error:
                        self._enter(f"failed: {error}")
                        self._take_call(error)
                        pause = _RETRY_SECONDS
                    finally:
                        tenure.give_up()
                else:
                    self._enter("lent to another process")
                self._stopping.wait(pause)

    def _hold(self, tenure: Tenure | _Freehold) -> None:
        with self._opened() as (line, listen):
            self._enter("open")
            self._replies.clear()
            self.openings += 1
            while not self._stopping.is_set() and not tenure.wanted:
                while self._replies:
                    line.write(downlink(self._replies.popleft()))
                self._take_call(Relay(line, on_read=self._hear))
                self._hear(listen(0 if self._calls else _TICK_SECONDS))

    def _take_call(self, line: Line | RasuraError) -> None:
        for name, talk in list(self._calls.items())[:1]:
            try:
                talk(line)
            finally:
                self._calls.pop(name, None)

    @contextlib.contextmanager
    def _opened(self) -> Iterator[tuple[Line, Callable[[float], bytes]]]:
        """Yield the line, and a way to listen to it for some seconds of the wall clock."""
        if (transport := self.port.transport).open is None:
            raise not_a_wire()
        with contextlib.closing(transport.open(self._home, self.port)) as line:
            if not transport.emulated:
                yield line, line.read
                return
            from rasura.transport.emulated import in_real_time

            with in_real_time(line) as listen:
                yield line, listen

    def _hear(self, data: bytes) -> None:
        for packet in uplinks(self._decoder.feed(data)):
            self._deliver(self, packet)

    def _enter(self, state: str) -> None:
        if state != self._state:
            self._state = state
            self._crew.report("port", {"port": self.port.url, "state": state})


class Wires:
    """The ports of the devices with these `names`, or of all as they come and go, and `others`."""

    def __init__(
        self,
        verifier: Verifier,
        names: Sequence[str] | None,
        others: Sequence[Port],
        deliver: Callable[[Wire, bytes], None],
        crew: Crew,
    ) -> None:
        if not all(port.transport.is_wire for port in others):
            raise UsageError("bad-port", "give a broker as --mqtt, not as --port")
        self._verifier, self._names, self._others = verifier, names, others
        self._deliver, self._crew = deliver, crew
        self._by_url: dict[str, Wire] = {}
        self._by_name: dict[str, Wire] = {}
        self._wanted()  # refuse bad settings now

    def to(self, name: str) -> Wire | None:
        return self._by_name.get(name)

    def follow_records(self) -> None:
        ports, urls = self._wanted()
        for url, wire in list(self._by_url.items()):
            if ports.get(url) != wire.port:
                self._by_url.pop(url).stop()
        for url in ports.keys() - self._by_url.keys():
            wire = Wire(self._verifier.home.path, ports[url], self._deliver, self._crew)
            self._by_url[url] = wire
            self._crew.spawn(wire.run)
        self._by_name = {name: self._by_url[url] for name, url in urls.items()}

    def stop(self) -> None:
        for wire in self._by_url.values():
            wire.stop()

    def _wanted(self) -> tuple[dict[str, Port], dict[str, str]]:
        """Return each port by its URL, and the URL of each device. Several may share one."""
        devices, ports = self._verifier.home.devices, {port.url: port for port in self._others}
        if self._names is None:
            chosen = devices.some(MAX_PORTS + 1, without=wireless_schemes())
        else:
            chosen = list(map(devices.get, self._names))
        if len(chosen) + len(ports) > MAX_PORTS:
            raise UsageError(
                "too-many-ports",
                f"a gateway holds at most {MAX_PORTS} ports; name its devices, or give --no-ports",
            )
        urls = {}
        for device in chosen:
            with contextlib.suppress(DamagedPortError):  # any command on that device says so
                port = self._verifier.port(device.name)
                if not is_wireless(port):
                    ports.setdefault(port.url, port.for_board(device.board))
                    urls[device.name] = port.url
        make_room_for(len(ports))
        return ports, urls
