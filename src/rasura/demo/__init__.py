"""The main job from start to end, on emulated devices in a home that is thrown away."""

import contextlib
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rasura.board import Board, load_board
from rasura.emulator import EventKind
from rasura.emulator.rack import Rack
from rasura.errors import VerificationError
from rasura.fleet.gateway import Gateway, Settings
from rasura.image import check_bootable, read_application
from rasura.paths import built
from rasura.store.readings import Readings
from rasura.toolchain.firmware import firmware_of
from rasura.toolchain.sample import Flaw, sample_variant
from rasura.verifier import ErasureReport, Progress, Standing, Verdict, Verifier

HEALTHY, INFECTED, SWAPPED = NAMES = ("boiler", "pump", "valve")
REMOTE = "meter"
VERSION, GOOD, BROKEN = "1.0", "2.0", "3.0"
#: In a smaller slot, the sample is built without the link.
_SLOT_FOR_LINK = 16384
_PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Scene:
    title: str
    notes: Sequence[str] = ()
    standings: Sequence[Standing] = ()
    erasure: ErasureReport | None = None


def play(board: Board, image: Path | None, progress: Progress) -> Iterator[Scene]:
    """Yield each scene as it happens. Raise if a verdict is not the one it should be."""
    if image:
        check_bootable(read_application(image, board), board, image)  # before any waiting
    with tempfile.TemporaryDirectory(prefix="rasura-demo-") as folder:
        home = Path(folder)
        firmware = firmware_of(board, home / "firmware")
        with Verifier.init(home) as verifier:
            verifier.add_release(VERSION, image or firmware / "sample.elf", board)
            rack = Rack(home)
            for done, name in enumerate(NAMES):
                progress("enrolling devices", done, len(NAMES))
                rack.create(name, board, firmware / "rom.elf")
                verifier.enroll(name, f"emu:{name}", board)
                verifier.install(name, VERSION)
        sends = not image and board.slot.length >= _SLOT_FOR_LINK
        settings = Settings(devices=[INFECTED], udp=None, attest_every=0)
        with (
            Verifier(home, progress=progress) as verifier,
            Gateway(home, settings).running() if sends else contextlib.nullcontext(),
        ):
            application = image.name if image else "the sample"
            yield from _story(verifier, rack, board, application, sends)
        if not image:
            with Verifier(home, progress=progress) as verifier:
                yield _update(verifier, rack)


def _story(
    verifier: Verifier, rack: Rack, board: Board, application: str, sends: bool
) -> Iterator[Scene]:
    def next_reading(when: str) -> list[str]:
        if not sends:
            return []
        return [f"{INFECTED} sends the sealed reading '{_reading(verifier)}' {when}: trusted."]

    standings = _attest_all(verifier, distrusted=())
    notes = ["Each has a key of its own, and proves what its flash holds."]
    with rack.control(HEALTHY) as machine:
        stopped = [e for e in machine.events if e.kind in (EventKind.FAULT, EventKind.VIOLATION)]
    if stopped:
        notes.append(f"The application stopped at {stopped[-1]}; it can be attested all the same.")
    notes += next_reading("to a gateway")
    yield Scene(f"Three {board.name} devices are enrolled and run {application}", notes, standings)

    implant = rack.infect(INFECTED)
    with rack.control(SWAPPED) as machine:
        machine.swap_chip()
    notes = [
        f"{INFECTED} gets {implant.length} bytes of malware at {implant.address:#x}.",
        f"{SWAPPED} has its flash copied to another chip.",
    ]
    standings = _attest_all(verifier, distrusted=(INFECTED, SWAPPED))
    if sends:
        notes.append(f"{INFECTED}'s reading '{_doubted(verifier)}' is no longer trusted.")
    yield Scene("Two are attacked, and both are caught", notes, standings)

    report = verifier.restore(INFECTED, VERSION).erasure
    counted = [part for part in report.regions if part.state == "covered" and part.writable]
    covered = ", ".join(part.name for part in counted)
    notes = [
        f"{report.covered_bytes} writable bytes are covered ({covered}).",
        *(f"{assumption}." for assumption in report.assumptions[:2]),
        f"The proof took {report.seconds:.0f} s of the device's time at {board.baud} baud.",
    ]
    yield Scene(f"{INFECTED} is erased with proof, and re-flashed", notes, erasure=report)

    standings = _attest_all(verifier, distrusted=(SWAPPED,))
    notes = next_reading("under a new key")
    yield Scene(f"{INFECTED} is clean again; no restore makes a copy genuine", notes, standings)


def _update(verifier: Verifier, rack: Rack) -> Scene:
    board = load_board("nrf52840")
    sample = built(board.name, "sample.elf")
    for version, flaw in (VERSION, None), (GOOD, None), (BROKEN, Flaw.CRASH):
        file = verifier.home.path / "image.bin"
        file.write_bytes(sample_variant(sample, board, flaw=flaw, seed=int(version[0])))
        verifier.add_release(version, file, board)
    rack.create(REMOTE, board, built(board.name, "rom.elf"))
    verifier.enroll(REMOTE, f"emu:{REMOTE}", board)
    verifier.install(REMOTE, VERSION)

    updated = verifier.install(REMOTE, GOOD, may_reset=False)
    if (updated.verdict, updated.release) != (Verdict.AFFIRMING, GOOD):
        raise VerificationError("demo-failed", f"{REMOTE} was not updated: {updated.reason}")
    with contextlib.suppress(VerificationError):
        verifier.install(REMOTE, BROKEN, may_reset=False, trial_seconds=5)
    returned = verifier.attest(REMOTE, may_reset=False)
    if (returned.verdict, returned.release) != (Verdict.WARNING, GOOD):
        raise VerificationError("demo-failed", f"{REMOTE} did not return: {returned.reason}")
    notes = [
        f"{REMOTE} downloads {GOOD} while it runs, restarts into it on trial, and is attested.",
        f"{BROKEN} crashes as it starts. Nobody confirms it, so the ROM puts {GOOD} back.",
    ]
    title = "An nRF52840 is updated with no reset line, and survives a broken release"
    return Scene(title, notes, [returned])


def _reading(verifier: Verifier) -> str:
    """Wait for the gateway to store one more reading."""
    store = Readings(verifier.home.database)
    before, deadline = store.newest_id(), time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        for reading in store.between(before, store.newest_id()):
            if not reading.verdict.trusted:
                raise VerificationError("demo-failed", f"a reading was marked {reading.verdict}")
            return reading.data.decode()
        time.sleep(0.05)
    raise VerificationError("demo-failed", f"{INFECTED} sent no reading")


def _doubted(verifier: Verifier) -> str:
    """Return the newest reading, which no good attestation has followed."""
    store = Readings(verifier.home.database)
    (reading,) = store.between(store.newest_id() - 1, store.newest_id())
    if reading.verdict.trusted:
        raise VerificationError("demo-failed", "a reading stayed trusted after an infection")
    return reading.data.decode()


def _attest_all(verifier: Verifier, distrusted: Sequence[str]) -> list[Standing]:
    standings = [verifier.attest(name) for name in NAMES]
    for each in standings:
        due = Verdict.CONTRAINDICATED if each.name in distrusted else Verdict.AFFIRMING
        if each.verdict is not due:
            raise VerificationError(
                "demo-failed", f"{each.name} should be {due} but is {each.verdict}: {each.reason}"
            )
    return standings
