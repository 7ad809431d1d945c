"""The fleet as a spreadsheet: devices to enrol, and the ports, releases and groups of the rest.

A new name needs a board and a port, which may be `none`. An enrolled device's board cannot change,
and a new port keeps its wiring. A board is a built-in one, one that the home knows, or a path.

A value that a spreadsheet may have changed is mended if only one known release fits it, and
otherwise refused. Zeros that were dropped from a name which the home has never seen go unnoticed.
"""

import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TextIO

from rasura.board import Board, builtin_boards, load_board
from rasura.errors import InputError, RasuraError
from rasura.spreadsheet import Row, read_table, write_csv
from rasura.spreadsheet.literal import (
    as_literal,
    from_literal,
    looks_converted,
    number_in,
    saved_values,
    value_of,
)
from rasura.store.home import Home
from rasura.store.inventory import Entry, Stock, put, take_stock
from rasura.store.names import check_name
from rasura.store.releases import Release
from rasura.text import is_code_page
from rasura.transport import Port
from rasura.transport.port import transport_of

COLUMNS = ("name", "board", "port", "release", "group")
_MAX_PORT_CHARACTERS = 1024
_AS_TEXT = "put an apostrophe before it"


class Problem(NamedTuple):
    line: int
    message: str


class BadRowsError(InputError):
    """The message lists every one of `problems`."""

    def __init__(self, path: Path, problems: Sequence[Problem]) -> None:
        count = len({problem.line for problem in problems})
        head = f"{path} has {count} bad row{'s' * (count > 1)}, so nothing was imported:"
        lines = (f"  line {line}: {message}" for line, message in problems)
        super().__init__("bad-rows", "\n".join([head, *lines]))
        self.problems = problems


@dataclass
class Imported:
    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    unchanged: int = 0
    #: What was left out, or read otherwise than it was written.
    notes: list[str] = field(default_factory=list)


def import_roster(
    home: Home, path: Path, *, dry_run: bool = False, encoding: str | None = None
) -> Imported:
    """Apply every row of a CSV file, or none."""
    header, rows, used = read_table(path, _is_header, "the columns name, board and port", encoding)
    columns = [_column(cell) for cell in header.cells]
    for column in COLUMNS:
        if columns.count(column) > 1:
            raise InputError(
                "bad-header", f"{path}, line {header.number}: there are two columns {column!r}"
            )
    result, changes = Imported(), []
    if is_code_page(used) and not encoding:
        result.notes.append(f"read the file as {used}; if its names look wrong, give --encoding")
    if others := [cell for cell in header.cells if cell and _column(cell) not in COLUMNS]:
        result.notes.append(f"ignored the columns {', '.join(repr(c[:40]) for c in others[:20])}")

    with home.database.reading() if dry_run else home.database.writing() as connection:
        stock, releases = take_stock(connection), home.releases.all()
        reader = _Reader(home, stock, columns, path.parent)
        for entry in filter(None, map(reader.entry, rows)):
            before = stock.entries.get(entry.name)
            if entry == before:
                result.unchanged += 1
            else:
                (result.updated if before else result.added).append(entry.name)
                changes.append(entry)
        if reader.problems:
            raise BadRowsError(path, reader.problems)
        if not dry_run:
            put(connection, changes, releases, home.clock())
    result.notes += reader.notes
    return result


def export_roster(home: Home, file: TextIO) -> int:
    """Write CSV that `import_roster` finds unchanged, and return the number of devices."""
    with home.database.reading() as connection:
        entries = sorted(take_stock(connection).entries.values())
    versions: dict[int | None, str] = {each.id: each.version for each in home.releases.all()}
    cells = ((e.name, e.board.name, e.port, versions.get(e.release_id), e.group) for e in entries)
    write_csv(file, COLUMNS, (dict(zip(COLUMNS, row, strict=True)) for row in cells), as_literal)
    return len(entries)


def _column(cell: str) -> str:
    return re.sub(r"^\W+|\W+$", "", cell).casefold()


def _is_header(cells: list[str]) -> bool:
    found = set(map(_column, cells)).intersection(COLUMNS)
    return "name" in found and len(found) > 1


def _bad(message: str) -> InputError:
    return InputError("bad-row", message)


class _Labels:
    """The names of one kind that a home has, to notice when a spreadsheet has changed one."""

    def __init__(self, what: str, known: set[str]) -> None:
        self._what, self._known = what, known
        self._values = {value: label for label in known for value in saved_values(label)}
        self._composed = {unicodedata.normalize("NFC", label): label for label in known}

    def read(self, cell: str) -> str:
        text, literal = from_literal(cell)
        if text not in self._known:  # macOS writes ë as two characters, and Windows as one
            text = unicodedata.normalize("NFC", text)
            text = self._composed.get(text, text)
        check_name(text, self._what)
        if literal or text in self._known:
            return text
        if alike := self._values.get(value_of(text)):
            raise _bad(
                f"the {self._what} {text} may be {alike} as a spreadsheet saves "
                f"it; write the one you mean, and {_AS_TEXT}"
            )
        if looks_converted(text):
            raise _bad(
                f"the {self._what} {text} looks converted by a spreadsheet; "
                f"write it as it should be, and {_AS_TEXT}"
            )
        return text


class _Reader:
    """Turns rows into entries, and collects all that is wrong with them."""

    def __init__(self, home: Home, stock: Stock, columns: list[str], folder: Path) -> None:
        self.problems: list[Problem] = []
        self.notes: list[str] = []
        self._home, self._stock, self._columns, self._folder = home, stock, columns, folder
        self._names = _Labels("device name", set(stock.entries))
        self._groups = _Labels("group", {e.group for e in stock.entries.values() if e.group})
        self._lines: dict[str, int] = {}
        self._boards: dict[str, Board | str] = {}
        self._fitting: dict[str, list[Release]] = {}
        self._releases: dict[tuple[str, str], Release | str] = {}

    def entry(self, row: Row) -> Entry | None:
        cells, faults = dict(zip(self._columns, row.cells, strict=False)), []
        if any(row.cells[len(self._columns) :]):
            faults.append("it has more cells than the header; quote any that holds the separator")
        elif not any(map(cells.get, COLUMNS)):
            return None  # a remark in a column of the user's own
        name = port = ""
        before = board = release_id = group = None
        try:
            name = self._name(cells["name"], row.number)
            before = self._stock.entries.get(name)
        except RasuraError as error:
            faults.append(error.message)
        try:
            board = self._board(cells.get("board", ""), before)
            release_id = self._release(cells.get("release", ""), board, before)
        except RasuraError as error:
            faults.append(error.message)
        try:
            port = _port(cells.get("port", ""), before)
        except RasuraError as error:
            faults.append(error.message)
        try:
            if cell := cells.get("group"):
                group = self._groups.read(cell)
            elif cell is None and before:
                group = before.group
        except RasuraError as error:
            faults.append(error.message)
        if faults or board is None:
            self.problems += [Problem(row.number, fault) for fault in faults]
            return None
        return Entry(name, board, port, release_id, group, bool(before and before.enrolled))

    def _name(self, cell: str, line: int) -> str:
        if not cell:
            raise _bad("it has no name")
        name = self._names.read(cell)
        if (first := self._lines.setdefault(name, line)) != line:
            raise _bad(f"{name!r} is on line {first} too")
        if name in self._stock.registered:
            raise _bad(f"{name!r} is the name of a registered device")
        return name

    def _board(self, cell: str, before: Entry | None) -> Board:
        text = from_literal(cell)[0]
        if before and text.casefold() in ("", before.board.name.casefold()):
            return before.board
        if not text:
            raise _bad("it has no board")
        if text not in self._boards:
            try:
                self._boards[text] = self._find_board(text)
            except RasuraError as error:
                self._boards[text] = error.message
        if isinstance(board := self._boards[text], str):
            raise _bad(board)
        if before and before.board == board:
            return before.board
        if before and before.enrolled:
            raise _bad(f"it is enrolled as a {before.board.name}, and its board cannot change")
        return board

    def _find_board(self, text: str) -> Board:
        """A built-in board, one that the home knows by this name, or a path from the file."""
        for boards in (self._builtin, self._stock.boards):
            named = [board for board in boards if board.name.casefold() == text.casefold()]
            if len(named) > 1:
                raise _bad(f"several boards are named {text!r}; give the path of its board.toml")
            if named:
                return named[0]
        beside = self._folder / text
        return load_board(beside if os.path.exists(beside) else text)  # noqa: PTH110

    @cached_property
    def _builtin(self) -> list[Board]:
        return builtin_boards()

    def _release(self, cell: str, board: Board, before: Entry | None) -> int | None:
        assigned = before.release_id if before and before.board is board else None
        if not cell:
            return assigned
        if (key := (board.text, cell)) not in self._releases:
            try:
                self._releases[key] = self._find_release(cell, board)
            except RasuraError as error:
                self._releases[key] = error.message
        if isinstance(release := self._releases[key], str):
            raise _bad(release)
        if release.revoked and release.id != assigned:
            raise _bad(f"release {release.version} is revoked")
        return release.id

    def _find_release(self, cell: str, board: Board) -> Release:
        text, literal = from_literal(cell)
        if board.text not in self._fitting:
            self._fitting[board.text] = self._home.releases.all(board)
        fitting, number = self._fitting[board.text], number_in(text)
        exact = [each for each in fitting if each.version == text]
        # A spreadsheet drops a zero at the end, so one that is still there was meant.
        if literal or number is None or (exact and re.search(r"[.,]\d*0$", text)):
            alike = exact
        else:
            alike = [each for each in fitting if number_in(each.version) == number]
        if len(alike) > 1:
            raise _bad(
                f"release {text} could be {' or '.join(each.version for each in alike)}, which a "
                f"spreadsheet saves alike; write the one you mean, and {_AS_TEXT}"
            )
        if not alike:
            there = ", ".join(each.version for each in fitting[-8:])
            hint = f"there are {there}" if there else "use `release add`"
            if looks_converted(text):
                hint += f". If a spreadsheet has converted it, write it again and {_AS_TEXT}"
            raise _bad(f"no release {text[:80]!r} for {board.name}; {hint}")
        if not exact:
            self.notes.append(f"read release {text} as {alike[0].version} for {board.name}")
        return alike[0]


def _port(cell: str, before: Entry | None) -> str:
    url = from_literal(cell)[0]
    if before and url in ("", before.port.strip()):
        return before.port
    if not url:
        raise _bad("it has no port; write `none` if it has none yet")
    if len(url) > _MAX_PORT_CHARACTERS:
        raise _bad(f"a port has at most {_MAX_PORT_CHARACTERS} characters")
    transport_of(Port(url).url)
    return url
