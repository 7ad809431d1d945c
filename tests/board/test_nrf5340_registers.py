"""The nrf53 drivers' registers and the nRF5340's lock words, against Nordic's SVD files."""

import re
from functools import cache
from xml.etree import ElementTree

from rasura.board import load_board
from rasura.lab.crates import NRF_PAC
from rasura.paths import FIRMWARE, PACKAGE

DRIVERS = FIRMWARE / "drivers" / "nrf53"
HEADER = (DRIVERS / "registers.h").read_text()


def registers_in(element, address, name):
    for part in element:
        if part.tag in ("cluster", "register"):
            own = re.sub(r"^(TASKS|EVENTS)_|\[%s]", "", part.findtext("name"))
            for index in range(int(part.findtext("dim", "1"), 0)):
                at = address + int(part.findtext("addressOffset"), 0)
                at += index * int(part.findtext("dimIncrement", "0"), 0)
                if part.tag == "cluster":
                    yield from registers_in(part, at, f"{name}_{own}")
                else:
                    yield f"{name}_{own}", at, part


@cache
def peripherals(core="app"):
    """Return each one's address and registers."""
    root = ElementTree.parse(NRF_PAC.unpacked() / "svd" / f"nrf5340-{core}.svd")
    units = {unit.findtext("name"): unit for unit in root.iter("peripheral")}
    return {
        name: (
            int(unit.findtext("baseAddress"), 0),
            units[unit.get("derivedFrom", name)].find("registers"),
        )
        for name, unit in units.items()
    }


@cache
def described(core="app", world="_S"):
    """Return each register's addresses, one for each index, and its description."""
    found = {}
    for unit, (base, registers) in peripherals(core).items():
        if unit.endswith(world):
            for name, address, register in registers_in(registers, base, unit.removesuffix(world)):
                found.setdefault(name, ([], register))[0].append(address)
    return found


def numbers(*worlds):
    """Return the peripherals that have an address in each of these worlds, by their numbers."""
    found = {}
    for unit, (base, _) in peripherals().items():
        name = unit.rpartition("_")[0]
        if all(name + world in peripherals() for world in worlds):
            found.setdefault(base >> 12 & 0xFF, set()).add(name)
    return found


def test_every_register_is_where_nordic_says():
    ours = re.findall(
        r"(?m)^#define (\w+)(\(n\))? (REGISTER|PERIPHERAL)\((0x.*?)\)(?: /|$)", HEADER
    )
    assert len(ours) > 70
    for name, indexed, kind, sum_ in ours:
        if not name.startswith("NVIC_"):
            spelt = re.sub(r"^(TIMER|WDT)_", r"\g<1>0_", re.sub(r"(COMPARE|CC)0$", r"\1", name))
            addresses = described()[spelt][0][: None if indexed else 1]
            base = 0x5000_0000 if kind == "PERIPHERAL" else 0
            assert [base + eval(sum_, {"n": n}) for n in range(len(addresses))] == addresses, name


def test_peripherals_have_their_numbers_and_all_but_four_are_offered():
    either = numbers("_S", "_NS")
    named = {name: int(n) for name, n in re.findall(r"(\w+)_(?:ID|IRQ) = (\d+)", HEADER)}
    spelt = {"UART": "UARTE0", "TIMER": "TIMER0", "WDT": "WDT0", "GPIO": "P0"}
    assert len(named) == 9
    assert all(spelt.get(name, name) in either[n] for name, n in named.items())

    runs = re.findall(r"{(\d+), (\d+)}", (DRIVERS / "lock.c").read_text())
    offered = {n for first, last in runs for n in range(int(first), int(last) + 1)}
    withheld = {named["QSPI"], named["VMC"], named["REGULATORS"]}
    assert set(either) - offered - (set(named.values()) - withheld) == {6, *withheld}
    assert (offered - set(either), either[6]) == (set(), {"CTRLAP"})

    model = (PACKAGE / "emulator" / "renode" / "nrf5340_xxaa" / "Spu.cs").read_text()
    lists = re.findall(r"(?:Selectable|Split) =\s*{(.*?)}", model, re.DOTALL)
    assert set(map(int, re.findall(r"\d+", " ".join(lists)))) == set(either)


def test_the_lock_words_mean_what_they_say():
    for word in load_board("nrf5340").probe.locks:
        core = ("net", "_NS") if word.name.startswith("network_") else ("app", "_S")
        name = "UICR_" + word.name.removeprefix("network_").upper()
        (address,), register = described(*core)[name]
        values = {v.findtext("name"): v.findtext("value") for v in register.iter("enumeratedValue")}
        assert (word.address, word.value) == (address, int(values["Protected"], 0))
        assert described(*core)["NVMC_CONFIG"][0] == [word.nvmc + 0x504]
