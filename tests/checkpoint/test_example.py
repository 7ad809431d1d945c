import struct

from rasura.board import Role, load_board, parse_board
from rasura.emulator.harvest import Harvest
from rasura.emulator.supply import Supply, run_on_supply
from rasura.fleet.framing import uplinks
from rasura.fleet.ingest import ingest
from rasura.lab.checkpoint.station import build_firmware
from rasura.protocol.frames import Decoder
from tests.support.attack_bench import contents
from tests.support.gateway import stored
from tests.support.site import CHECKOUT

ALLOWANCE_HEADER = bytes([12, 1, 4, 0xFB])


def test_the_sensor_keeps_its_total_and_its_readings_open(site):
    board = load_board("virt-m0")
    image = build_firmware(board, "sensor", [CHECKOUT / "examples" / "sensor" / "main.c"], [])
    site.running("meter", board, content=image)
    with site.rack.open("meter") as machine:
        report = run_on_supply(machine, Supply(220e-6, Harvest.constant(0.5e-3)), 15)
    assert report.power_cycles > 5
    assert report.output.count(b"sensor:") == report.output.count(b"cold start: nothing saved") == 1

    packets = uplinks(Decoder().feed(report.output))
    assert {receipt.outcome for receipt in ingest(site.verifier.home, packets)} == {"accepted"}
    readings = [struct.unpack("<II", reading.data) for reading in stored(site)]
    assert len(readings) > report.power_cycles
    assert readings == [(1000 * n, 49500 * n) for n in range(1, len(readings) + 1)]

    site.verifier.install("meter", "1.0")
    with site.rack.open("meter") as machine:
        carried = run_on_supply(machine, Supply(220e-6, Harvest.constant(0.5e-3)), 3)
    assert b"sensor:" not in carried.output
    assert carried.progress > report.progress


def test_a_sensor_that_has_spent_its_marks_says_so_and_is_renewed_with_its_total(site, cli):
    text = load_board("virt-m0").text.replace("[flash]", "[flash]\nerase_cycles = 4")
    board = parse_board(text.replace("e000, length = 0x02000", "e000, length = 0x00800"))
    image = build_firmware(board, "sensor", [CHECKOUT / "examples" / "sensor" / "main.c"], [])
    site.running("meter", board, content=image)
    supply = Supply(100e-6, Harvest.constant(1e-3))
    assert site.verifier.home.devices.get("meter").marks_left > 150
    assert not site.verifier.alerts()

    with site.rack.open("meter") as machine:
        spent = run_on_supply(machine, supply, 200, until=lambda said: b"cannot save" in said)
    assert b"cannot save" in spent.output
    assert spent.power_cycles > 40
    site.verifier.attest("meter")
    assert [alert.kind for alert in site.verifier.alerts()] == ["wear"]

    done = cli("device", "renew", "meter", "--json")
    assert (done.status, done.json["renewed"]) == (0, True)
    assert done.json["marks_left"] > 150
    assert not site.verifier.alerts()
    with site.rack.open("meter") as machine:
        renewed = run_on_supply(machine, supply, 3)
    assert b"sensor:" not in renewed.output
    assert renewed.progress > spent.progress


def test_an_infected_device_is_not_renewed(site, tiny, cli):
    site.running("dev", tiny)
    site.rack.infect("dev")
    with site.rack.open("dev") as machine:
        before = contents(machine, tiny.region(Role.TRUSTED)).count(ALLOWANCE_HEADER)
    done = cli("device", "renew", "dev", "--json")
    assert (done.status, done.json["renewed"]) == (1, False)
    with site.rack.open("dev") as machine:
        assert contents(machine, tiny.region(Role.TRUSTED)).count(ALLOWANCE_HEADER) == before == 1
