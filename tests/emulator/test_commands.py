import pytest

from rasura.emulator import EventKind, Machine, MachineEvent
from rasura.protocol.frames import ANSWER, Frame, Operation
from tests.emulator.programs import SLOT, TINY, assemble, with_handlers, word


@pytest.fixture
def holding(site):
    def make(app):
        rom, application = assemble(app)
        with Machine.create(site.home / "emulators" / "dev", TINY, rom) as machine:
            machine.poke(SLOT, application)

    return make


@pytest.mark.parametrize(
    ("app", "cause"),
    [("udf #0", "undefined-instruction"), ("get r2, puf", "private-read"), ("nop", None)],
)
def test_a_run_fails_for_as_long_as_the_application_does(holding, cli, app, cause):
    holding(app)
    for _ in range(2):
        done = cli("emu", "run", "dev", "--seconds", 0.2, "--json")
        assert done.status == bool(cause)
        assert {event["cause"] for event in done.json["events"]} - {"power-up"} == {cause} - {None}


def test_a_fault_that_a_restart_has_ended_fails_no_run(holding, cli, monkeypatch):
    """QEMU and Renode start the application again for each command, and log nothing."""
    holding("1: nop; b 1b")
    monkeypatch.setattr(Machine, "events", [MachineEvent(EventKind.FAULT, "hard-fault", 0, 0, -1)])
    assert cli("emu", "run", "dev", "--seconds", 0.01).status == 0


def test_a_run_lasts_as_many_ticks_as_it_was_asked_to(holding, site, cli):
    count = "ldr r0, =ram; ldr r1, [r0]; adds r1, #1; str r1, [r0]"
    main = "put ram, 0; put SYSTICK + 4, 63999; put SYSTICK, 7; 1: wfi; b 1b"
    holding(with_handlers(main, {15: count}))
    assert cli("emu", "run", "dev", "--seconds", 0.4).status == 0
    with site.rack.open("dev") as machine:
        assert word(machine, 0x2000_0000) in (399, 400)


def test_a_run_shows_text_and_only_counts_frames(holding, cli):
    sealed, empty = (Frame(Operation.PACKET | ANSWER, 0, 0, body) for body in (b"\xc0\xdb\n", b""))
    line = "20 °C\r\nha".encode() + sealed.encode() + empty.encode() + b"lf\r\n"
    holding("; ".join(["uart_on", *(f"movs r2, #{byte}; send r2" for byte in line)]))
    done = cli("emu", "run", "dev", "--seconds", 0.1, "--json").json
    assert (done["output"], done["frames"]) == ("20 °C\nhalf", 2)

    assert cli("emu", "reset", "dev").status == 0
    shown = cli("emu", "run", "dev", "--seconds", 0.1).stdout
    assert shown.startswith("20 °C\nhalf\nFrames sent, such as sealed readings: 2\n")


def test_a_device_stays_with_the_emulator_that_was_chosen(cli):
    assert cli("emu", "create", "dev", "--board", "microbit", "--emulator", "builtin").status == 0
    assert cli("emu", "events", "dev", "--json").json["counters"]["power_ups"] == 1
    assert cli("emu", "run", "dev", "--seconds", 0.05).status == 0


@pytest.mark.parametrize(("board", "emulator"), [("virt-m4", "simavr"), ("mps2-an505", "builtin")])
def test_an_emulator_that_cannot_run_the_board_leaves_nothing(cli, board, emulator):
    done = cli("emu", "create", "dev", "--board", board, "--emulator", emulator)
    assert done.status == 2
    assert cli("emu", "list", "--json").json["emulators"] == []


def test_an_empty_read_size_does_not_drop_the_read_outs(cli, tmp_path):
    assert cli("emu", "create", "dev", "--sram", tmp_path / "sram", "--read-bytes", "").status == 2


@pytest.mark.parametrize(
    ("option", "volts", "said"),
    [("--on-volts", 100, "60 V"), ("--off-volts", 0.1, "0.5 V"), ("--off-volts", 4, "below")],
)
def test_a_refused_voltage_is_told_its_limit(cli, option, volts, said):
    done = cli("emu", "run", "dev", "--capacitor", "220uF", option, volts)
    assert (done.status, said in done.stderr) == (2, True)
