"""A copy of a built-in board gets the shipped firmware only while it has the shipped drivers."""

import shutil
from pathlib import Path

import pytest

from rasura.board import load_board
from rasura.paths import FIRMWARE, built
from rasura.toolchain import firmware


@pytest.mark.parametrize("full", [False, True])
def test_drivers_beside_a_copy_are_built_into_its_rom(tmp_path, monkeypatch, full):
    compiled: list[Path] = []
    monkeypatch.setattr(firmware, "link", lambda _, sources, *rest: compiled.extend(sources))
    copy = shutil.copytree(FIRMWARE / "boards" / "nrf52840", tmp_path / "copy")
    cache = tmp_path / "cache"

    shipped = built("nrf52840", "rom-full.elf" if full else "rom.elf")
    assert (firmware.rom_of(load_board(copy), cache, full=full), compiled) == (shipped, [])

    shutil.copytree(FIRMWARE / "drivers" / "nrf", copy / "nrf")
    assert firmware.rom_of(load_board(copy), cache, full=full).is_relative_to(cache)
    assert copy / "nrf" / "port.c" in compiled


def test_board_show_names_no_shipped_rom_for_other_drivers(tmp_path, cli):
    copy = shutil.copytree(FIRMWARE / "boards" / "nrf52840", tmp_path / "copy")
    assert cli("board", "show", str(copy), "--json").json["rom_image"]
    shutil.copytree(FIRMWARE / "drivers" / "nrf", copy / "nrf")
    assert cli("board", "show", str(copy), "--json").json["rom_image"] is None
