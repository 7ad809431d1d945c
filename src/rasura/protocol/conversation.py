"""A conversation is a generator: it yields steps, and a driver takes them and sends the results.

An expected failure of a step is thrown into the conversation. Each step's docstring names its
result.
"""

from collections.abc import Generator, Sequence
from typing import Any, NamedTuple, TypeVar

from rasura.board import Board
from rasura.errors import UnreachableError
from rasura.protocol.changes import Ask, Change
from rasura.protocol.identity import Credentials, KeyType, Options
from rasura.protocol.messages import Hello, Kind, RefusedError, Status
from rasura.protocol.record import Device

# Generous, since these only decide when to give up: portable SHA-256 on a Cortex-M0 needs half.
_CYCLES_A_HASHED_BYTE = 200
_BYTES_HASHED_FOR_LMS, _BYTES_HASHED_FOR_XMSS = 64 * 30_000, 64 * 120_000
_BUSY_PAUSES = (0.1, 0.4, 1.5, 5.0)

# Steps on any transport.


class Call(NamedTuple):
    """Send a message. Gives the reply."""

    device_id: bytes
    request: bytes
    #: The seconds that the device may take over it.
    work: float


class Knock(NamedTuple):
    """Gives the `Listener`, or None for silence. Without a wire it is taken to be the agent."""


class Pause(NamedTuple):
    """Leave the device alone, by the clock that it lives in."""

    seconds: float


class Stopwatch(NamedTuple):
    """Gives seconds since some fixed moment, by the clock that the device lives in."""


class Pieces(NamedTuple):
    """Send an agent some or all of a package from `offset` on. Gives the offset reached."""

    name: str
    device_id: bytes
    data: bytes
    offset: int
    #: None leaves that to the transport.
    piece_bytes: int | None
    work_per_byte: float


# Steps that need a wire.


class CanReset(NamedTuple):
    """Gives whether a line or a command resets the device."""


class EnterRom(NamedTuple):
    """Restart the device and catch its ROM. `plea` asks its agent to, if nothing else can."""

    power: bool = False
    plea: bytes | None = None
    #: Nothing will prove that it was the ROM that answered, so only a real reset makes it so.
    doubted: bool = False


class LeaveRom(NamedTuple):
    """Start the application, if the ROM will. This never fails."""

    work: float


class Hurry(NamedTuple):
    """Raise the line's rate towards this, as far as the line bears it. Gives its `Pace`."""

    baud: int


class Pace(NamedTuple):
    byte_seconds: float
    #: What an honest timed round takes at most.
    round_trip: float


class Stream(NamedTuple):
    """Send fill or image as (offset, bytes), under this name for whoever watches."""

    name: str
    parts: Sequence[tuple[int, bytes]]
    work_per_byte: float


class Probe(NamedTuple):
    """Time one round. Gives the cell, or None if no answer came, and the seconds."""

    cell: int
    bound: float


class Rehearse(NamedTuple):
    """Time the fetch of a cell's worth of the last reply. Gives the seconds, or None if lost."""

    bound: float


class Finish(NamedTuple):
    """End a stream. Gives the reply."""

    body: bytes
    work: float


# Steps of the authority. `Order` and `Introduce` give a conversation to `yield from`.


class RootKey(NamedTuple):
    """Gives the root of signed orders for a device with these options. That can take minutes."""

    options: Options


class Authenticate(NamedTuple):
    """Gives an order with its MAC, to be staged or stored. Nothing is sent."""

    device: Device
    request: bytes


class HomeSeal(NamedTuple):
    """Gives the home's `Seal`."""


class Order(NamedTuple):
    """Stamp and authenticate a command, and deliver it. That gives a `Receipt`."""

    device: Device
    request: bytes
    work: float


class Receipt(NamedTuple):
    stamp: int
    reply: bytes


class Introduce(NamedTuple):
    """Make a listening ROM ready for an order that cannot be repeated. That gives a `Hello`."""

    device: Device
    hello: Hello


# Steps of the store. Each is durable before the device hears anything more.


class Asking(NamedTuple):
    """Note that a question is about to leave. Gives its `Ask`."""

    device: Device
    #: Whether it is for the ROM, which may answer with a one-time key.
    signed: bool = True


class Answered(NamedTuple):
    """Move the chain of keys on. Gives False if the answer could be to an earlier request."""

    device: Device
    ask: Ask
    next_key: bytes | None


class Commit(NamedTuple):
    """Change a record. Gives it as it is then."""

    device: Device
    change: Change


class FindDevice(NamedTuple):
    """Gives the record with this id, or None."""

    device_id: bytes


class AddDevice(NamedTuple):
    """Begin a record. Gives it."""

    name: str
    board: Board
    port: dict[str, Any]
    credentials: Credentials
    first_key: bytes
    release_key: bytes | None = None
    #: The index of `first_key`.
    first_index: int = 0


class FindPackage(NamedTuple):
    """Gives a release as a `Package` that the device's release key has signed."""

    device: Device
    version: str


class NewInstallId(NamedTuple):
    """Gives an install id that holds the device's link address."""

    device: Device


# Steps of the host.


class Now(NamedTuple):
    """Gives the Unix time."""


class Report(NamedTuple):
    """Tell whoever watches how much of some long work is done."""

    name: str
    done: int
    total: int


Step = (
    (Call | Knock | Pause | Stopwatch | Pieces)
    | (CanReset | EnterRom | LeaveRom | Hurry | Stream | Probe | Rehearse | Finish)
    | (RootKey | Authenticate | HomeSeal | Order | Introduce)
    | (Asking | Answered | Commit | FindDevice | AddDevice | FindPackage | NewInstallId)
    | (Now | Report)
)
_Result = TypeVar("_Result")
Conversation = Generator[Step, Any, _Result]


def send(call: Call) -> Conversation[bytes]:
    """Return the reply, after waiting for a ROM that the application keeps busy."""
    for seconds in _BUSY_PAUSES:
        try:
            reply: bytes = yield call
        except RefusedError as refusal:
            if refusal.status != Status.BUSY:
                raise
        else:
            return reply
        yield Pause(seconds)
    raise UnreachableError("busy", "its ROM stays busy with another call")


def order(
    device: Device, request: bytes, *, hashed: int = 0, erased: int = 0
) -> Conversation[Receipt]:
    """Deliver a command that makes the device hash and erase this many bytes."""
    work = work_seconds(device.board, device.credentials.options.key_type, hashed, erased)
    receipt: Receipt = yield from (yield Order(device, request, work))
    return receipt


def greet(device_id: bytes = b"") -> Conversation[Hello]:
    return Hello.decode((yield from send(Call(device_id, Kind.HELLO.tag, 0))))


def leave_rom(board: Board) -> LeaveRom:
    return LeaveRom(hashing_seconds(board, board.slot.length))


def stream(name: str, parts: Sequence[tuple[int, bytes]], board: Board) -> Stream:
    return Stream(name, parts, writing_seconds(board))


def writing_seconds(board: Board) -> float:
    """Return how long a device may take to write each byte."""
    return 1.5 * board.flash.write_seconds(1) / board.flash.write_bytes


def hashing_seconds(board: Board, length: int) -> float:
    return length * _CYCLES_A_HASHED_BYTE / board.clock_hz


def work_seconds(board: Board, key_type: KeyType, hashed: int = 0, erased: int = 0) -> float:
    """Return how long a device may take over a command that hashes and erases this much."""
    hashed += _BYTES_HASHED_FOR_XMSS if key_type.xmss_height else _BYTES_HASHED_FOR_LMS
    seconds = hashing_seconds(board, hashed)
    return seconds + 1.5 * board.flash.erase_seconds(erased) if erased else seconds
