"""`examples/sensor` runs on `virt-m0` for 15 minutes, from 220 uF and 0.5 mW. Its erasures are
extended to the flash's rating.

The journal's erasures are read from two attestations, and the data region's follow from one save a
power cycle.
"""

from bench.rig import CHECKOUT, new_rig
from rasura.board import Role, load_board
from rasura.emulator.harvest import Harvest
from rasura.emulator.supply import Supply, run_on_supply
from rasura.lab.checkpoint.station import build_firmware
from rasura.store.alerts import ageing_marks
from rasura.verifier.rig import NAME

TITLE = "A sensor with no battery"
NAMES = {
    "sensor.power_cycles_a_day": "power failures a day",
    "sensor.alert_days": "days until the `wear` alert",
    "sensor.allowance_days": "days until it needs `device renew`",
    "sensor.journal_days": "days until its 8 KiB journal is worn",
    "sensor.data_days": "days until its 16 KiB of saves are worn",
}

_SECONDS, _DAY = 900, 86_400
#: A header, a map, the state and a tag.
_SAVE_BYTES = 32 + 16 + 16 + 16


def measure() -> dict[str, float]:
    board = load_board("virt-m0")
    image = build_firmware(board, "sensor", [CHECKOUT / "examples" / "sensor" / "main.c"], [])
    with new_rig(board) as rig:
        verifier = rig.verifier
        rig.enroll(NAME, board)
        rig.release("1.0", board, image)
        verifier.install(NAME, "1.0")
        allowed = verifier.home.devices.get(NAME).marks_left or 0
        report = run_on_supply(rig.machine, Supply(220e-6, Harvest.constant(0.5e-3)), _SECONDS)
        verifier.attest(NAME)
        spent = allowed - (verifier.home.devices.get(NAME).marks_left or 0)
    if report.output.count(b"sensor:") != 1:
        raise RuntimeError("the sensor lost its total, or stopped")

    days, page = _SECONDS / _DAY, board.flash.page_bytes
    rated_saves = board.region(Role.DATA).length // page * (page // _SAVE_BYTES)
    return {
        "sensor.power_cycles_a_day": round(report.power_cycles / days),
        "sensor.alert_days": round(days * (allowed - ageing_marks(board)) / spent),
        "sensor.allowance_days": round(days * allowed / spent),
        "sensor.journal_days": round(days * board.rated_erases * board.marks_an_erase / spent),
        "sensor.data_days": round(
            days * rated_saves * board.flash.erase_cycles / report.power_cycles
        ),
    }
