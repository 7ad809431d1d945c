"""Reads a `board.toml`."""

import re
import tomllib
from dataclasses import replace
from pathlib import Path

from rasura.board.checks import check_board, check_buildable
from rasura.board.cpus import CPUS
from rasura.board.flash import MAX_WRITE_BYTES, WORD_BYTES, Flash, Sectors
from rasura.board.model import (
    GRANT_LIMITS,
    MAX_BAUD,
    MIN_BAUD,
    Board,
    Grants,
    Isolation,
    Probe,
    Region,
    Role,
    Word,
)
from rasura.board.table import Table, checked_name, refuse
from rasura.errors import InputError

SCHEMA = 1
_MAX_SECTOR_RUNS = 16
#: tomllib's time and memory grow with the square of a key's parts. No key has more than four.
_MANY_PARTS = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){64}""")

#: What each isolation gives. Where there are two values a board may choose; the first is assumed.
_GIVES: dict[str, dict[Isolation, tuple[bool, ...]]] = {
    "locks_rom": {Isolation.NONE: (False, True)},
    "locks_slot": {
        Isolation.NONE: (False,),
        Isolation.LATCH: (False, True),
        Isolation.GUARD: (True, False),
    },
    "code_in_ram": {Isolation.GUARD: (False, True), Isolation.TRUSTZONE: (False, True)},
}


def parse_board(text: str, path: Path | None = None) -> Board:
    """Return the board that `text` describes.

    `path` is the file that it was read from. Without one it is the stored description of a device
    that exists, which is not refused for being a poor one to build.
    """
    try:
        if _MANY_PARTS.search(text):
            refuse("a key has more than 64 dotted parts")
        board = _board(Table(tomllib.loads(text)), text, path)
        check_board(board)
        if path:
            check_buildable(board)
    except (ValueError, RecursionError, InputError) as error:  # TOML's errors are ValueErrors
        raise InputError("bad-board", f"{path or 'board.toml'}: {error}") from None
    return board


def _board(top: Table, text: str, path: Path | None) -> Board:
    if (schema := top.number("schema")) != SCHEMA:
        refuse(f"schema {schema} needs a newer rasura; this one reads schema {SCHEMA}")
    flash, link = _flash(top.table("flash")), top.table("link")
    isolation = Isolation(top.choice("isolation", Isolation))
    regions = _regions(top.table("regions"), flash)
    baud = link.number("baud", MIN_BAUD, MAX_BAUD)
    board = Board(
        name=top.name("name"),
        description=top.text("description") if "description" in top else "",
        cpu=CPUS[top.choice("cpu", CPUS)],
        chip=top.name("chip") if "chip" in top else None,
        clock_hz=top.number("clock_hz"),
        isolation=isolation,
        locks_rom=_capability(top, "locks_rom", isolation),
        locks_slot=_capability(top, "locks_slot", isolation),
        code_in_ram=_capability(top, "code_in_ram", isolation),
        drivers=top.name("drivers"),
        emulator=top.name("emulator") if "emulator" in top else None,
        baud=baud,
        max_baud=link.number("max_baud", baud, MAX_BAUD, default=baud),
        fastest_hash_cycles=top.number("fastest_hash_cycles"),
        uf2_families=top.numbers("uf2_family", 1),
        flash=flash,
        regions=tuple(region for region in regions if region.role is not Role.OTHER),
        other_regions=tuple(region for region in regions if region.role is Role.OTHER),
        application=_grants(top.table("application", optional=True)),
        probe=_probe(top.table("probe")) if "probe" in top else None,
        settings=_settings(top.table("settings", optional=True)),
        text=text,
        directory=path.parent if path else None,
    )
    top.finish()
    link.finish()
    return board


def _capability(top: Table, key: str, isolation: Isolation) -> bool:
    allowed = _GIVES[key].get(isolation, (True,))
    if (value := top.flag(key, default=allowed[0])) not in allowed:
        refuse(f"{key} cannot be {str(value).lower()} with the isolation {isolation}")
    return value


def _flash(table: Table) -> Flash:
    runs = table.items("sectors")
    if len(runs) > _MAX_SECTOR_RUNS:
        refuse(f"flash.sectors has at most {_MAX_SECTOR_RUNS} entries")
    unit = table.power_of_two("write_bytes", 1, MAX_WRITE_BYTES, default=WORD_BYTES)
    flash = Flash(
        page_bytes=table.power_of_two("page_bytes", 256),
        erase_page_us=table.number("erase_page_us", 0),
        write_word_us=table.number("write_word_us", 0),
        write_bytes=unit,
        reads_can_fail=table.flag("reads_can_fail", default=unit > WORD_BYTES),
        sectors=tuple(sorted(map(_sectors, runs), key=lambda run: run.address)),
        erase_cycles=table.number("erase_cycles", default=Flash.erase_cycles),
    )
    table.finish()
    return flash


def _sectors(values: object) -> Sectors:
    table = Table(values, "flash.sectors.")
    each = table.power_of_two("bytes", 256)
    run = Sectors(
        table.number("address", 0), table.number("count") * each, each, table.number("erase_us", 0)
    )
    table.finish()
    return run


def _regions(tables: Table, flash: Flash) -> list[Region]:
    regions = []
    for name in tables.names():
        table = tables.table(checked_name(name, "a region's name"))
        if "role" not in table and name not in list(Role):
            refuse(f"regions.{name}.role is missing; choose from {', '.join(Role)}")
        role = table.choice("role", Role) if "role" in table else name
        region = Region(table.number("address", 0), table.number("length"), name, Role(role))
        table.finish()
        if region.role is Role.KEPT and region.length < flash.sector_bytes(region.address):
            region = replace(region, role=Role.OTHER)
        regions.append(region)
    return sorted(regions, key=lambda region: region.address)


def _grants(table: Table) -> Grants:
    listed = {}
    for kind, limit in GRANT_LIMITS.items():
        if kind in table:
            listed[kind] = tuple(sorted(set(table.numbers(kind, 0, limit - 1))))
    table.finish()
    return Grants(**listed)


def _probe(table: Table) -> Probe:
    probe = Probe(
        _words(table.table("setup", optional=True)),
        _words(table.table("locks", optional=True)),
    )
    table.finish()
    return probe


def _words(tables: Table) -> tuple[Word, ...]:
    words = []
    for name in tables.names():
        table = tables.table(checked_name(name, "a word's name"))
        word = Word(
            name,
            table.number("address", 0),
            table.number("value", 0),
            table.text("does"),
            table.number("mask", default=Word.mask),
            table.number("option_register") if "option_register" in table else None,
            table.number("nvmc") if "nvmc" in table else None,
            table.number("access_port", 0, default=0),
        )
        table.finish()
        words.append(word)
    return tuple(words)


def _settings(table: Table) -> tuple[tuple[str, int], ...]:
    return tuple(
        (checked_name(key, "a setting's name"), table.number(key, 0)) for key in table.names()
    )
