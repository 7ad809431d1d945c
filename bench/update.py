"""An image of 200 KiB goes through the nRF52840's agent at 115200 baud, with a modelled round trip
of 100 ms and 1% loss. The transfer's floor is the line's rate plus writing the package once. The
downtime's floor is one erase and write of each page in slot and staging, as in MCUboot's swap using
offset; MCUboot was not run.

The image is the sample, padded with random bytes, in pieces of 240 bytes. Bytes are all that cross
the line, both ways, during a whole `install --no-reset`: its attestations, the confirmation and the
sample's own log too. They are counted on a plain line, with no delay or loss. A transfer is timed
from the first attestation until the agent holds the order, and is the worst of three seeds.
Downtime runs from the restart until the new application prints its first line, and includes the
ROM's checks of order, signature and both images.
"""

from dataclasses import replace

from bench.rig import FIRMWARE_CACHE, new_rig, seeded
from bench.rom import require_affirming
from rasura.board import load_board
from rasura.board.link import uart
from rasura.protocol.ordering import swap_seconds
from rasura.protocol.updating import Course, State, advance
from rasura.toolchain.firmware import firmware_of
from rasura.toolchain.sample import sample_variant
from rasura.transport import Channel
from rasura.verifier.batch import Attester
from rasura.verifier.driver import Driver
from rasura.verifier.rig import NAME, LentLine, Rig
from rasura.verifier.shipping import shipments

TITLE = "Updates"
NAMES = {
    "update.nrf52840.wire_over_package": "bytes on a lossless line for each byte of the package",
    "update.nrf52840.seconds": "seconds for the transfer",
    "update.nrf52840.time_over_floor": "times its floor",
    "update.nrf52840.downtime_seconds": "seconds of downtime",
    "update.nrf52840.downtime_over_floor": "times its floor",
}
_IMAGE_BYTES, _PIECE_BYTES = 200 * 1024, 240
_ROUND_TRIP, _LOSS, _SEEDS = 0.1, 0.01, (1, 2, 3)


@seeded()
def measure() -> dict[str, float]:
    board = load_board("nrf52840")
    sample = firmware_of(board, FIRMWARE_CACHE) / "sample.elf"
    with new_rig(board) as rig:
        for number in range(2 + len(_SEEDS)):
            image = sample_variant(sample, board, seed=number, size=_IMAGE_BYTES)
            release = rig.release(str(number), board, image)
        home = rig.verifier.home
        size = len(home.releases.package(release, board, home.release_keys.current()).encode())
        rig.enroll(NAME, board)
        rig.verifier.install(NAME, "0")
        wire = _bytes_on_the_line(rig, "1")
        transfers, downtimes = zip(*(_update(rig, str(1 + n), n) for n in _SEEDS), strict=True)

    floor = size * 10 / board.baud + swap_seconds(board, size) / 2
    return {
        "update.nrf52840.wire_over_package": wire / size,
        "update.nrf52840.seconds": max(transfers),
        "update.nrf52840.time_over_floor": max(transfers) / floor,
        "update.nrf52840.downtime_seconds": max(downtimes),
        "update.nrf52840.downtime_over_floor": max(downtimes) / swap_seconds(board, _IMAGE_BYTES),
    }


def _bytes_on_the_line(rig: Rig, version: str) -> int:
    before = rig.machine.counters
    standing = rig.verifier.install(NAME, version, may_reset=False, piece_bytes=_PIECE_BYTES)
    require_affirming(standing.verdict)
    after = rig.machine.counters
    return after.bytes_in + after.bytes_out - before.bytes_in - before.bytes_out


def _update(rig: Rig, version: str, seed: int) -> tuple[float, float]:
    """Return the seconds of the transfer, and of the downtime."""
    home, machine = rig.verifier.home, rig.machine
    machine.reset()  # the ROM has to see the last confirmation
    machine.run(1)
    plain = replace(uart(machine.board.baud), round_seconds=_ROUND_TRIP, loss=_LOSS, seed=seed)
    link = replace(plain, round_seconds=2 * _ROUND_TRIP - plain.delay)  # on top of any bytes
    attester, device = Attester(home, 3600), home.devices.get(NAME)
    given = shipments(home, version)(device), attester.terms(device.board)
    driver = Driver(home, attester.authority, Channel(LentLine(machine, link)))
    started = machine.now()
    update = driver.run(advance(device, *given, Course(piece_bytes=_PIECE_BYTES)))
    if (update.state, update.ordered) != (State.WAITING, True):
        raise RuntimeError(f"the transfer failed: {update.reason}")
    transfer, said = machine.now() - started, b""
    while b"started" not in said:
        said += machine.read(1)
        if machine.now() > started + 600:
            raise RuntimeError("the new application did not start")
    downtime = machine.now() - machine.events[-1].time
    require_affirming(rig.verifier.install(NAME, version, may_reset=False).verdict)
    return transfer, downtime
