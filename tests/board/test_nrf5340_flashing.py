"""The nRF5340's lock words, on a mock of both cores that follows Nordic's programming guide."""

from types import SimpleNamespace

import pytest
from pyocd.coresight.ap import APv1Address

from rasura.board import load_board, parse_board
from rasura.errors import InputError, StateError
from rasura.toolchain.nordic_words import store_words

BOARD = load_board("nrf5340")
OPEN, FORCE_OFF = 0x50FA50FA, 0x5000_5614


class Core:
    def __init__(self, nvmc, words, is_on=lambda: True):
        self.words, self.config, self.is_on = dict.fromkeys(words, OPEN), nvmc + 0x504, is_on
        self.registers, self.stores = {nvmc + 0x400: 1, self.config: 0}, 0

    def read32(self, address):
        assert self.is_on()
        return {**self.words, **self.registers}[address]

    def write32(self, address, value):
        assert self.is_on()
        if address in self.registers:
            self.registers[address] = value
        elif self.registers[self.config] == 1:
            self.words[address] &= value
            self.stores += 1


@pytest.fixture
def chip():
    main = Core(0x5003_9000, [0x00FF_8000, 0x00FF_801C])
    main.registers[FORCE_OFF] = 1
    network = Core(0x4108_0000, [0x01FF_8000], lambda: not main.registers[FORCE_OFF])
    main.aps = {APv1Address(0): main, APv1Address(1): network}
    return SimpleNamespace(main=main, network=network)


def test_all_three_ports_are_closed_with_one_store_each(chip):
    for _ in range(2):
        store_words(chip.main, BOARD.probe.locks)
    for core, stores in ((chip.main, 2), (chip.network, 1)):
        assert (set(core.words.values()), core.stores) == ({0}, stores)
        assert core.registers[core.config] == 0


@pytest.mark.parametrize("fault", ["reads back wrong", "no access port 1"])
def test_the_application_core_stays_open_if_the_network_cores_lock_fails(chip, fault):
    if "port" in fault:
        del chip.main.aps[APv1Address(1)]
    else:
        chip.network.write32 = lambda *_: None
    with pytest.raises(StateError, match=fault):
        store_words(chip.main, BOARD.probe.locks)
    assert set(chip.main.words.values()) == {OPEN}


def test_a_dry_run_names_them_as_lasting(cli):
    steps = cli("board", "flash", "nrf5340", "--lock", "--dry-run", "--json").json["steps"]
    lasting = [step["name"] for step in steps if step["permanent"]]
    assert lasting == ["network_approtect", "secureapprotect", "approtect"]


@pytest.mark.parametrize(
    ("new", "cause"), [("", "only with an nvmc"), ("nvmc = 4\noption_register = 4", "not both")]
)
def test_a_word_with_no_one_way_to_store_it_is_refused(new, cause):
    with pytest.raises(InputError, match=cause):
        parse_board(BOARD.text.replace("nvmc = 0x4108_0000", new))
