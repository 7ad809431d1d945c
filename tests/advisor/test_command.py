import pytest

PAPER = ("--memory", "8KiB", "--erase", "0.9", "--risk", "1e-3")


@pytest.fixture
def advise(cli):
    def advise(*arguments):
        outcome = cli("advise", *arguments, "--json")
        assert outcome.status == 0, outcome.stdout
        return {row["name"]: row for row in outcome.json["protocols"]}

    return advise


def test_nine_tenths_of_8_kib_take_the_papers_71_rounds(advise):
    rows = advise(*PAPER)
    assert len(rows) == 7
    assert (rows["pose-random"]["rounds"], rows["pose-random"]["sound"]) == (71, True)


def test_sound_protocols_come_first_by_time_and_the_others_say_why(advise):
    rows = advise(*PAPER, "--link", "ble", "--clock", "48MHz")
    order = [(not row["sound"], row["seconds"]) for row in rows.values()]
    assert order == sorted(order)
    unsound = {name: row["reason"] for name, row in rows.items() if not row["sound"]}
    assert unsound.keys() == {"kk", "pose-graph", "pose-light"}
    assert "unproven" in unsound["kk"]
    assert "recompute" in unsound["pose-light"]


def test_a_slow_chip_on_a_quick_link_meets_the_timing_rule(advise):
    assert advise(*PAPER, "--clock", "4e6")["pose-light"]["sound"]
    assert not advise(*PAPER, "--clock", "4e6", "--round-trip-ms", "9")["pose-light"]["sound"]


def test_only_timed_rounds_hold_against_an_accomplice(advise):
    rows = advise(*PAPER, "--accomplice")
    assert [name for name, row in rows.items() if row["sound"]] == ["pose-random"]


def test_dfkp_leads_on_ble_until_memory_grows(advise):
    assert next(iter(advise("--memory", "8KiB", "--link", "ble"))) == "dfkp"
    assert next(iter(advise("--memory", "512KiB", "--link", "ble"))) in ("pt", "kl")


def test_a_board_brings_its_flash_and_its_engines(advise, cli):
    assert "only RAM" in advise("--board", "virt-m4")["dfkp"]["reason"]
    for arguments, engines in ((["--board", "virt-m0"], True), (["--cpu", "cortex-m0"], False)):
        rows = cli("advise", *PAPER, *arguments, "--all", "--json").json["protocols"]
        assert any(row["hash"] == "sha256-engine" for row in rows) == engines


def test_a_boards_uart_runs_at_the_rate_that_an_erasure_moves_to(cli):
    assert cli("advise", "--board", "nrf52840", "--json").json["link"] == "uart:1000000"


def test_loss_takes_late_rounds_and_too_much_of_it_rules_timing_out(advise):
    some = advise(*PAPER, "--link", "ble,loss=0.005")["pose-random"]
    assert some["sound"]
    assert some["late_rounds"] > 0
    assert some["rounds"] > 71
    heavy = advise(*PAPER, "--link", "ble,loss=0.2")["pose-random"]
    assert not heavy["sound"]
    assert "loses" in heavy["reason"]


def test_the_text_ends_with_the_options_to_use(cli):
    assert "--protocol dfkp --hash blake2s" in cli("advise", *PAPER, "--link", "ble").stdout


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "--memory 0",
        "--memory 3MiB",
        "--memory 1MiB --board virt-m0",
        "--memory 8KiB --erase 0",
        "--memory 8KiB --erase 90",
        "--memory 8KiB --erase nan",
        "--memory 8KiB --risk 1",
        "--memory 8KiB --risk nan",
        "--memory 8KiB --clock fast",
        "--memory 8KiB --clock 0",
        "--memory 8KiB --cpu z80",
        "--memory 8KiB --link wifi",
        "--memory 8KiB --late-rounds -1",
        "--memory 8KiB --link ble --round-trip-ms 1",
        "--board virt-m4 --cpu cortex-m0",
    ],
)
def test_bad_usage_is_refused(cli, arguments):
    outcome = cli("advise", *arguments.split(), "--json")
    assert outcome.status == 2
    assert outcome.json["error"]["message"]
