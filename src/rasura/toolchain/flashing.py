"""Puts a ROM on a chip, and locks the chip, through a debug probe and pyOCD."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rasura import tools
from rasura.board import Board, Role, Word
from rasura.errors import StateError, UnreachableError, UsageError
from rasura.image import read_image
from rasura.native import load
from rasura.span import Span
from rasura.toolchain.nordic_words import store_words
from rasura.toolchain.option_bytes import program_options


@dataclass(frozen=True)
class Step:
    name: str
    does: str
    address: int
    length: int
    #: Whether nothing undoes this, or only erasing the whole chip and the device's secret.
    permanent: bool = False
    #: What is programmed. None erases.
    data: bytes | None = None
    #: What is programmed instead, if it is a word that pyOCD's loader cannot write.
    option: Word | None = None

    @property
    def span(self) -> Span:
        return Span(self.address, self.length)


def plan_flashing(board: Board, rom: Path, *, lock: bool) -> list[Step]:
    """Return the steps that make a blank device of a chip. The locks come last."""
    region = board.region(Role.ROM)
    image = read_image(rom, region).flatten()
    setup, locks = (board.probe.setup, board.probe.locks) if board.probe else ((), ())
    return [
        *(
            Step(f"erase-{part.name}", f"erase {part.name}", part.address, part.length)
            for part in board.having(Role.ROM, Role.IDENTITY, Role.TRUSTED)
        ),
        Step("program", f"program {rom.name}", region.address, len(image), data=image),
        *(_word_step(word, permanent=False) for word in setup),
        *(_word_step(word, permanent=True) for word in locks if lock),
    ]


def _word_step(word: Word, *, permanent: bool) -> Step:
    data, option = (
        word.value.to_bytes(4, "little"),
        word if word.option_register or word.nvmc else None,
    )
    return Step(word.name, word.does, word.address, 4, permanent, data, option)


def check_flashable(board: Board, *, lock: bool) -> None:
    """Refuse a board that no probe can reach, or a lock that it does not describe."""
    if not board.is_sold:
        why = "no chip that is sold has its guard" if board.has_guard else "it names no chip"
        raise UsageError("no-chip", f"{board.name} cannot be flashed: {why}")
    if lock and not (board.probe and board.probe.locks):
        raise UsageError("no-locks", f"{board.name} describes nothing under [probe.locks]")


def flash(board: Board, steps: Sequence[Step], *, probe: str | None, erase: bool) -> None:
    """Carry the steps out, reading each back. Only `erase` lets an enrolled or locked chip go."""
    tools.require("`rasura board flash`, from Rasura's `probe` extra,", "pyocd")
    from pyocd.core.exceptions import Error

    try:
        with _connect(board, probe, unlock=erase) as session:
            session.target.reset_and_halt()  # which drops what a running ROM has latched
            if not erase and _is_enrolled(session.target, board):
                raise StateError(
                    "enrolled",
                    "this chip is an enrolled device; --erase destroys its identity and goes on",
                )
            _erase(session, [step for step in steps if step.data is None])
            # A lock is set only over a ROM that has been read back.
            plain = [step for step in steps if step.data and not step.option]
            for permanent in (False, True):
                _program(session, [step for step in plain if step.permanent is permanent])
            words = [step.option for step in steps if step.option]
            program_options(session.target, [word for word in words if word.option_register])
            store_words(session.target, words)
            with contextlib.suppress(Error):  # a chip that has just been locked hangs up
                session.target.reset()
    except (Error, OSError) as error:
        raise UnreachableError("probe-failed", f"the debug probe failed: {error}") from None


@contextlib.contextmanager
def _connect(board: Board, probe_id: str | None, *, unlock: bool) -> Iterator[Any]:
    from pyocd.core.exceptions import Error, TargetSupportError
    from pyocd.core.session import Session

    probe = _only_probe(probe_id)
    # pyOCD runs any script that it finds in its project's folder, and moves there.
    with tempfile.TemporaryDirectory() as empty, contextlib.chdir(empty):
        options = {
            "target_override": board.chip,
            "auto_unlock": unlock,  # by default, connecting would erase a locked chip
            "project_dir": empty,
            "hide_programming_progress": True,
        }
        try:
            session = Session(probe, options=options)
        except TargetSupportError:
            message = f"pyOCD knows no chip {board.chip}; try `pyocd pack install {board.chip}`"
            raise UsageError("unknown-chip", message) from None
        with contextlib.closing(session):
            try:
                session.open()
            except Error:
                _refuse_if_locked(session.target)
                raise
            _refuse_if_locked(session.target)
            yield session


def _refuse_if_locked(target: Any) -> None:
    from pyocd.core.exceptions import Error

    with contextlib.suppress(Error, AttributeError):  # the probe may not have got as far
        if target.is_locked():
            raise StateError(
                "chip-locked",
                "the chip's debug port is closed, by --lock or by its factory; "
                "--erase opens it by erasing the whole chip",
            )


def _only_probe(probe_id: str | None) -> Any:
    from pyocd.core.helpers import ConnectHelper

    probes = ConnectHelper.get_all_connected_probes(blocking=False, unique_id=probe_id)
    if not probes:
        which = f" with the id {probe_id}" if probe_id else ""
        raise UnreachableError("no-probe", f"no debug probe{which} is connected")
    if len(probes) > 1:
        ids = ", ".join(probe.unique_id for probe in probes)
        raise UsageError("several-probes", f"choose a probe with --probe: {ids}")
    return probes[0]


def _is_enrolled(target: Any, board: Board) -> bool:
    """Tell identity pages from another firmware's leavings, by their format and their lock."""
    library, pages = load("device")[1], board.region(Role.IDENTITY)
    formats = range(library.RASURA_IDENTITY_FORMAT, library.RASURA_IDENTITY_FORMAT_CHARTER + 1)
    unit = max(board.flash.write_bytes, 4)
    is_marked = _read(target, Span(pages.end - unit, unit)) != b"\xff" * unit  # by any bit
    return is_marked and _read(target, Span(pages.address, 4))[0] in formats


def _read(target: Any, span: Span) -> bytes:
    return bytes(target.read_memory_block8(span.address, span.length))


def _erase(session: Any, steps: Sequence[Step]) -> None:
    from pyocd.flash.eraser import FlashEraser

    ranges = [(step.address, step.span.end) for step in steps]
    FlashEraser(session, FlashEraser.Mode.SECTOR).erase(ranges)
    for step in steps:
        _verify(session.target, step, b"\xff" * step.length)


def _program(session: Any, steps: Sequence[Step]) -> None:
    from pyocd.flash.loader import FlashLoader

    loader = FlashLoader(session, chip_erase="sector", keep_unwritten=True)
    for step in steps:
        try:
            loader.add_data(step.address, step.data)
        except ValueError as error:
            raise UsageError("not-on-chip", f"cannot {step.does}: {error}") from None
    if steps:
        loader.commit()
    for step in steps:
        _verify(session.target, step, step.data)


def _verify(target: Any, step: Step, wanted: bytes | None) -> None:
    if _read(target, step.span) != wanted:
        message = f"could not {step.does}: {step.span} reads back wrong"
        raise StateError("not-programmed", message)
