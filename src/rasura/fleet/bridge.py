"""Joins devices on serial ports or Bluetooth to a broker. It holds no key, and judges nothing."""

import contextlib
import secrets
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Self

from rasura.errors import RasuraError, SilenceError, UsageError, VerificationError
from rasura.fleet.crew import Crew, Report
from rasura.fleet.framing import LONGEST_PACKET
from rasura.fleet.junction import Ask, Junction
from rasura.fleet.wire import Wire
from rasura.protocol.frames import ANSWER, Decoder, Listener, Operation
from rasura.protocol.messages import Enrolment, Hello, Kind, RefusedError, Status
from rasura.transport import Channel, Line, Port
from rasura.transport.broker import Broker
from rasura.transport.descriptors import make_room_for
from rasura.transport.line import Relay, Stoppable, StoppedError

MAX_PORTS = 128
#: What a verifier says from afar. A ROM takes more from its wire, and trusts whoever has that.
_CARRIED = {
    *(Kind.HELLO, Kind.GENERATION, Kind.ATTEST, Kind.EXAMINE, Kind.BOOT_ATTEST, Kind.RESTART),
    *(Kind.READ_RECORD, Kind.WRITE_RECORD, Kind.STAGE, Kind.PIECE, Kind.DELIVER),
}
_WAITING_ASKS = 64
#: Only the verifier knows how long a request may take, so this allows for the slowest.
_WORK_SECONDS = 300.0
_BOOT_SECONDS = 2.0
#: A port is asked who is there: after the first of these while nobody is, and then ever less often.
GREETING_SECONDS = 1.0, 60.0
#: It is also asked after its first few packets. A device without the ROM never answers.
_CHANCES = 16


class Bridge:
    """`home` need not exist. If it does, its commands can borrow the ports, as from a gateway."""

    def __init__(
        self,
        home: Path,
        broker: Broker,
        ports: Sequence[Port],
        report: Report = lambda kind, facts: None,
    ) -> None:
        if not 0 < len(ports) <= MAX_PORTS:
            raise UsageError("too-many-ports", f"a bridge holds 1 to {MAX_PORTS} ports")
        if len({port.wire for port in ports}) < len(ports):
            raise UsageError("bad-port", "a port is given twice")
        if not all(port.transport.is_wire for port in ports):
            raise UsageError("bad-port", "give the broker as --mqtt, and then the devices' ports")
        make_room_for(len(ports))
        crew = self._crew = Crew(report)
        self._junction = Junction(
            broker,
            lambda state: crew.report("port", {"port": str(broker), "state": state}),
            lambda reason: crew.report("problem", {"code": "not-bridged", "reason": reason}),
        )
        naming = threading.RLock()
        self._spans = [_Span(home, port, self._junction, crew, naming) for port in ports]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._junction.close()

    def serve_forever(self) -> None:
        """Serve until `stop`, through any outage of the broker or a port."""
        try:
            for span in self._spans:
                self._crew.spawn(span.wire.run)
            self._crew.repeat({span.greet_if_due: 0 for span in self._spans})
        finally:
            for span in self._spans:
                span.wire.stop()
            self._crew.dismiss()

    def stop(self) -> None:
        """End `serve_forever` soon. Safe from any thread and from a signal handler."""
        self._crew.stopping = True


class _Span:
    """One port. Until its device has said who it is, packets go under a name that is made up."""

    def __init__(
        self, home: Path, port: Port, junction: Junction, crew: Crew, naming: threading.RLock
    ) -> None:
        self.wire = Wire(home, port, self._hear, crew)
        self._junction, self._crew, self._naming = junction, crew, naming
        self._alias, self._name, self._told = f"port-{secrets.token_hex(8)}", "", ""
        self._greeted_at, self._pause, self._opening, self._chances = 0.0, 0.0, 0, 0
        #: Whether the device answered when it was last asked anything.
        self.awake = False

    def ask(self, ask: Ask) -> None:
        if ask.request[0] not in _CARRIED:
            self._junction.answer(ask, RefusedError(Status.UNSUPPORTED))
        elif self.wire.waiting < _WAITING_ASKS:
            self.wire.call(ask, partial(self._converse, partial(self._carry, ask)))

    def send(self, packet: bytes) -> None:
        if len(packet) <= LONGEST_PACKET:
            self.wire.send(packet)

    def greet_if_due(self) -> None:
        """Another device may be there after the port has been away, or at any time."""
        if self._opening != self.wire.openings:
            self._opening, self._pause, self._chances = self.wire.openings, 0.0, _CHANCES
        if self._opening and time.monotonic() >= self._greeted_at + self._pause:
            self._greeted_at = time.monotonic()
            self._pause = min(2 * self._pause or GREETING_SECONDS[0], GREETING_SECONDS[1])
            self.wire.call(Kind.HELLO, partial(self._converse, self._greet))

    def release(self) -> None:
        if self._name:
            self._junction.detach(self._name)
        self._name = ""

    def _hear(self, _: Wire, packet: bytes) -> None:
        if not self._name:
            self._become(self._alias)
        if self._name == self._alias and self._chances:  # a sleeper listens just now
            self._chances, self._pause = self._chances - 1, 0.0
        self._junction.uplink(self._name, packet)

    def _converse(self, talk: Callable[["_Caller"], None], line: Line | RasuraError) -> None:
        try:
            if isinstance(line, RasuraError):
                raise line
            talk(_Caller(Stoppable(line, self._crew.stop)))
            self.awake = True
        except (RasuraError, StoppedError):
            self.awake = False
            self.wire.drop_calls()  # whoever still wants an answer asks again

    def _carry(self, ask: Ask, caller: "_Caller") -> None:
        if ask.name == self._name != self._alias:
            reply = caller.call(ask.request)
            if reply is not None:
                self._junction.answer(ask, reply)

    def _greet(self, caller: "_Caller") -> None:
        caller.knock()
        if not isinstance(reply := caller.call(Kind.HELLO.tag), bytes):
            return
        with contextlib.suppress(VerificationError):
            hello = Hello.decode(reply)
            if hello.enrolment == Enrolment.LOCKED:
                self._become(hello.device_id.hex())
            else:  # or anyone at the broker could enrol it
                self._refuse("its device is not enrolled")

    def _become(self, name: str) -> None:
        """Nothing proves a hello, so a port keeps a name for as long as its device answers."""
        with self._naming:
            if isinstance(holder := self._junction.at(name), _Span) and holder is not self:
                if holder.awake:
                    self._refuse(f"its device claims the id of that on {holder.wire.port.url}")
                    return
                holder.release()
            if name != self._name:
                self.release()
                self._name = name
                self._junction.attach(name, self)
                if name != self._alias:
                    self._crew.report("device", {"port": self.wire.port.url, "device_id": name})
            if name != self._alias:
                self._told, self._pause, self.awake = "", GREETING_SECONDS[1], True

    def _refuse(self, reason: str) -> None:
        with self._naming:
            if self._name != self._alias:
                self.release()
        if reason != self._told:
            self._told = reason
            facts = {"code": "not-bridged", "reason": f"{self.wire.port.url}: {reason}"}
            self._crew.report("problem", facts)


class _Caller:
    """Gives a message to whoever listens. A ROM is not kept from starting its application."""

    def __init__(self, line: Line) -> None:
        self._channel, self._decoder = Channel(Relay(line, on_read=self._watch)), Decoder()
        self._in_rom = self._booted = False

    def knock(self) -> None:
        """Find silence sooner than a call does."""
        if self._channel.knock(tries=2) is None:
            raise SilenceError("the device does not answer")

    def call(self, request: bytes) -> bytes | RefusedError | None:
        """Return None if it met the ROM in a restart. The agent will answer when asked again."""
        try:
            reply: bytes | RefusedError = self._channel.call(request, _WORK_SECONDS)
        except RefusedError as refusal:
            reply = refusal
        if self._in_rom:
            self._channel.boot(_BOOT_SECONDS)
        return None if self._booted and request != Kind.HELLO.tag else reply

    def _watch(self, data: bytes) -> None:
        for frame in self._decoder.feed(data):
            if frame.operation == Operation.BEGIN | ANSWER:
                self._in_rom = frame.value == Listener.ROM
            elif frame.operation == Operation.BOOT | ANSWER:
                self._booted = not frame.status
