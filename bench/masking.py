"""This is the longest that a callable ROM keeps interrupts waiting, over a start and several
attestations with a full journal. It leaves out the stall while a page is erased.

The built-in emulator counts the longest run of instructions with interrupts masked or inside the
ROM. The sample application starts, takes its link key, and is attested through its agent eight
times, whole slot included. So is a device with signed orders, twice, and the second time also moves
it to a new generation of keys; the figure is the worse of the two. The journal's page is filled
beforehand, so that each search of it is as long as can be and it has to turn.
"""

from bench.rig import new_rig, seeded
from bench.rom import require_affirming
from rasura.board import Role, load_board
from rasura.verifier import Checks, Options
from rasura.verifier.rig import NAME, Rig

TITLE = "Interrupts"
NAMES = {
    "attest.m4.masked_instructions": "instructions on `virt-m4`",
    "attest.m0.masked_instructions": "on `virt-m0`",
}


@seeded()
def measure() -> dict[str, float]:
    figures: dict[str, float] = {}
    for core in ("m4", "m0"):
        board, found = load_board(f"virt-{core}"), []
        for options, attestations in (Options(), 8), (Options(Checks.SIGNATURE), 2):
            with new_rig(board, signing=options.signs_orders) as rig:
                rig.release("1", board)
                rig.enroll(NAME, board, options)
                rig.verifier.install(NAME, "1")
                found.append(longest_masked(rig, attestations))
        figures[f"attest.{core}.masked_instructions"] = max(found)
    return figures


counts = measure


def longest_masked(rig: Rig, attestations: int = 8) -> int:
    machine = rig.machine
    _fill_journal(rig)
    machine.reset()
    machine.take_longest_masked()
    machine.run(3)
    for turn in range(attestations):
        if turn == attestations - 1:
            rig.verifier.rotate_keys()
        require_affirming(rig.verifier.attest(NAME, may_reset=False).verdict)
    return machine.take_longest_masked().instructions


def _fill_journal(rig: Rig) -> None:
    """Leave room for a link epoch and a mark. The rest looks like torn headers, one a word."""
    board = rig.machine.board
    start = board.region(Role.TRUSTED).address
    used = len(rig.machine.peek(start, board.flash.page_bytes).rstrip(b"\xff"))
    used += -used % 4
    rig.machine.poke(start + used, bytes(board.flash.page_bytes - used - 16 - 36))
