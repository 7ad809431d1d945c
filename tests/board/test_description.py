import pytest

from rasura.board import Role, builtin_boards, load_board, parse_board
from rasura.errors import InputError, UsageError
from rasura.toolchain.firmware import build_rom


def sectors(*runs):
    tables = (f"{{address={a}, count={n}, bytes={size}, erase_us=1}}" for a, n, size in runs)
    return f"[flash]\nsectors = [{', '.join(tables)}]"


def probe(address):
    return f'[probe]\nlocks.a = {{address={address}, value=0, does=""}}\n[flash]'


#: Each edit of the tiny board, and what its refusal must say.
REFUSALS = [
    ("schema = 1", "schema = 2", "needs a newer rasura"),
    ("schema = 1", "schema = true", "schema must be a whole number"),
    ("schema = 1", "schema = ", "line 1"),
    ("schema = 1", "schema = " + "9" * 5000, "digits"),
    ("schema = 1", "schema = " + "[" * 5000, "recursion"),
    ("schema = 1", "schema = 1\nspeed = 1", "speed is not a known key"),
    ('name = "tiny"', 'name = "../x"', "name must be 1 to 40"),
    ('name = "tiny"', "", "name is missing"),
    ("description = ", "description = 4 #", "description must be text"),
    ('"cortex-m4"', '"z80"', "choose from cortex-m0"),
    ('"guard"', '"mpu"', "choose from none, guard"),
    ('"guard"', '"none"', "cannot keep a puf region secret"),
    ("64_000_000", "64e6", "clock_hz must be a whole number"),
    ("115200", "50", "link.baud must be a whole number from 300"),
    ("baud = 115200", "baud = 115200\nparity = 1", "link.parity is not a known key"),
    ("[link]", "[[link]]", "link must be a table"),
    ("[regions]", "[[regions]]", "regions must be a table"),
    ("[settings]", "[[settings]]", "settings must be a table"),
    ("uart_tx_pin = 6", '"a b" = 6', "a setting's name"),
    ("uart_tx_pin = 6", "uart_tx_pin = -6", "settings.uart_tx_pin"),
    ("page_bytes = 1024", "page_bytes = 1000", "power of two"),
    ("calibration =", '"a*/" =', "a region's name"),
    (', role = "kept"', "", "regions.calibration.role is missing"),
    (', role = "kept"', ', role = "kept", size = 1', "regions.calibration.size is not"),
    ('"kept"', '"slot"', "only one region can have the role slot"),
    ("0x0001_1400", "0x0001_1404", "multiple of 1024"),
    ("0x0001_1400", "0x0001_1000", "overlap"),
    ("0x0001_1400", "0x1_0000_0000", "to 4294967295"),
    ("0x0001_1400, length = 0x0400", "0xffff_fc00, length = 0x0800", "32-bit address space"),
    ("0x0001_1400, length = 0x0400", "0x0001_1400, length = 0x400_0000", "at most 64 MiB"),
    ("length = 0x2000", "length = 0x1000", "ram needs at least 6144"),
    ("\nslot ", "\n#", "role slot is missing"),
    ("\npuf ", "\n#", "role puf is missing"),
    ("c000, length = 0x0800", "c000, length = 0x0400", "two flash pages"),
    ("b000, length = 0x0c00", "b000, length = 0x0800", "helper data"),
    ("2000, length = 0x0c00", "2000, length = 0x0800", "rom_work must end where"),
    ("\nrom_work ", "\n#", "2048 bytes between them"),
    ("0x0000_0000", "0x0001_1800", "leave a gap"),
    ("schema = 1", "a." * 30_000 + "a = 1", "dotted parts"),
    ("schema = 1", "[" + "'a' . \"b\"." * 5000 + "a]", "more than 64 dotted parts"),
    ('"guard"', '"latch"', "latch cannot keep a puf region"),
    ('"guard"', '"guard"\nlocks_rom = false', "locks_rom cannot be false"),
    ('"guard"', '"guard"\ncode_in_ram = 1', "code_in_ram must be true or false"),
    ('"cortex-m4"', '"cortex-m0"', "set forward_exceptions"),
    (
        "baud = 115200",
        "baud = 115200\nmax_baud = 9600",
        "max_baud must be a whole number from 1152",
    ),
    ("[flash]", "[flash]\nwrite_bytes = 512", "write_bytes must be a whole number from 1 to 256"),
    ("[flash]", "[flash]\nwrite_bytes = 12", "write_bytes must be a power of two"),
    ("[flash]", "[flash]\nwrite_bytes = 256", "trusted needs pages of 4096 bytes"),
    ("[flash]", "[flash]\nwrite_bytes = 8", "rom_stack needs 1040"),
    ("[flash]", "[flash]\nsectors = 4", "flash.sectors must be a list"),
    ("[flash]", sectors((0x400, 1, 2048)), "start on a multiple of their size"),
    ("[flash]", sectors((0, 2, 2048), (0x800, 1, 2048)), "and at 0x800 overlap"),
    ("[flash]", sectors((0, 1, 512)), "inside a page"),
    ("[flash]", sectors((0x10000, 1, 8192)), "slot must start and end on a multiple of 8192"),
    ("[flash]", sectors((0xC000, 1, 2048)), "trusted region needs two"),
    (', role = "kept"', ', role = "staging"', "larger than the slot"),
    ("[flash]", "[application]\npins = [1]\n[flash]", "only the isolation trustzone can limit"),
    (
        "[flash]",
        "[application]\npins = [256]\n[flash]",
        "pins must be a whole number from 0 to 255",
    ),
    ("[flash]", probe(0x10001002), "must lie on a multiple of 4"),
    ("[flash]", probe(0xB000), "lies in the region identity"),
]

#: What the released ROMs report.
FINGERPRINTS = {
    "microbit": "29986e1478c9cf8b",
    "mps2-an505": "4eb9f22b33f8b1a0",
    "soc": "ec9f5f86e33e252e",
    "virt-m0": "c55e88cf14ff73e4",
    "virt-m4": "4d75434074612c19",
}


@pytest.mark.parametrize(("old", "new", "said"), REFUSALS, ids=[case[2] for case in REFUSALS])
def test_a_faulty_description_is_refused_by_file_and_cause(tiny, tmp_path, old, new, said):
    assert tiny.text.count(old) == 1
    (tmp_path / "board.toml").write_text(tiny.text.replace(old, new))
    with pytest.raises(InputError) as caught:
        load_board(tmp_path)
    assert str(tmp_path / "board.toml") in caught.value.message
    assert said in caught.value.message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_any_editor_may_have_saved_it(tiny, tmp_path, encoding, line_end):
    text = tiny.text + "# 46 µs à 25 °C\n"
    (tmp_path / "b.toml").write_bytes(text.replace("\n", line_end).encode(encoding))
    assert load_board(tmp_path / "b.toml") == tiny


@pytest.mark.parametrize(
    ("content", "said"), [(bytes(range(256)), "not text"), (b"#" * 70000, "64 KiB")]
)
def test_a_file_that_is_no_description_is_refused(tmp_path, content, said):
    (tmp_path / "board.toml").write_bytes(content)
    with pytest.raises(InputError, match=said):
        load_board(tmp_path)


@pytest.mark.parametrize("name", ["virt-m5", "x" * 5000, "a\0b", "/dev/zero"], ids=range(4))
def test_an_unknown_board_gets_the_list_of_known_ones(name):
    with pytest.raises(UsageError, match="virt-m4"):
        load_board(name)


def test_built_in_boards_survive_storage_and_differ_in_fingerprint():
    boards = builtin_boards()
    assert [parse_board(board.text) for board in boards] == boards
    assert len({board.fingerprint for board in boards}) == len(boards) > 1


def test_writable_bytes_are_what_an_application_can_write(tiny):
    assert tiny.writable_bytes == 0x1000 + 0x400 + 0x400 + 0x2000
    bare = parse_board(tiny.text.replace('"guard"', '"none"').replace("\npuf ", "\n#"))
    private = bare.having(Role.TRUSTED, Role.ROM_WORK, Role.ROM_STACK)
    assert bare.writable_bytes == tiny.writable_bytes + sum(part.length for part in private)


def test_the_first_boards_keep_their_fingerprints():
    assert {name: load_board(name).fingerprint.hex() for name in FINGERPRINTS} == FINGERPRINTS


def test_a_stored_board_opens_though_it_would_not_be_built_today(tiny):
    assert not parse_board(tiny.text.replace('"cortex-m4"', '"cortex-m0"')).cpu.has_vtor


def test_a_latch_hides_flash_but_not_the_roms_stack(tiny):
    text = tiny.text.replace('"guard"', '"latch"').replace("\npuf ", "\n#")
    with pytest.raises(InputError, match="the last two count boots"):
        parse_board(text)
    text = text.replace("c000, length = 0x0800", "c000, length = 0x1000")
    with pytest.raises(InputError, match="4096 bytes between them"):
        parse_board(text.replace("2000_2000, length = 0x0c00", "2000_2400, length = 0x0800"))
    board = parse_board(text)
    assert [part.name for part in board.regions if board.hides(part)] == ["identity", "trusted"]
    assert board.writable(board.region(Role.ROM_STACK))
    assert (board.keeps_secret, board.has_trusted_storage, board.code_in_ram) == (True,) * 3
    assert (board.has_callable_rom, board.has_puf, board.locks_slot) == (False,) * 3


def test_a_guard_locks_the_slot_unless_its_board_says_otherwise(tiny):
    assert (tiny.locks_slot, parse_board(f"locks_slot = false\n{tiny.text}").locks_slot) == (1, 0)


def test_the_main_bank_of_ram_is_filled_first_and_small_regions_are_counted(tiny):
    board = parse_board(
        tiny.text
        + 'ccm = { address = 0x1000_0000, length = 0x1_0000, role = "ram" }\n'
        + 'options = { address = 0x1fff_c000, length = 16, role = "kept" }\n'
        + 'backup = { address = 0x4000_2850, length = 80, role = "other" }\n'
    )
    assert [part.name for part in board.filled_regions] == [
        "slot",
        "data",
        "ram",
        "ccm",
        "rom_work",
    ]
    assert [part.name for part in board.other_regions] == ["options", "backup"]
    assert board.writable_bytes == tiny.writable_bytes + 0x1_0000 + 96


@pytest.mark.parametrize(
    ("name", "old", "new", "said"),
    [
        ("nrf5340", "a000, length = 0x06000", "a000, length = 0x04000", "a multiple of three"),
        ("soc", "\ndata ", "\nstaging = {address=0x1003_0000, length=0x8000}\ndata ", "restart"),
    ],
)
def test_staging_is_refused_where_a_trial_could_not_work(name, old, new, said, tmp_path):
    with pytest.raises(InputError, match=said):
        parse_board(load_board(name).text.replace(old, new), tmp_path / "board.toml")


def test_no_rom_is_built_for_a_journal_that_each_write_would_erase(tmp_path):
    text = load_board("virt-m0").text.replace("page_bytes = 1024", "page_bytes = 512")
    with pytest.raises(UsageError, match="needs 800 bytes in each page"):
        build_rom(parse_board(text), tmp_path / "rom.elf")
