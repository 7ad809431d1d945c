"""Refuses a board that cannot work, and says why."""

from itertools import combinations, islice, pairwise

from rasura.board.flash import WORD_BYTES, Flash
from rasura.board.model import Board, Grants, Memory, Region, Role, Word
from rasura.board.table import refuse
from rasura.span import ADDRESS_SPACE

_CELL_BYTES = 32
_MAX_WRITABLE_BYTES = 64 << 20
_MAX_BANKS = 32
_SAU_BANKS = 2
_ALWAYS = (Role.ROM, Role.IDENTITY, Role.TRUSTED, Role.SLOT, Role.RAM, Role.ROM_STACK)
#: What the ROM needs: helper data, its deepest stack, the largest signed command, the PUF's cells.
_LEAST_BYTES = {Role.ROM_STACK: 1024, Role.RAM: 6144, Role.PUF: 4096, Role.IDENTITY: 1024}
#: A journal's sector holds its serial number and a record of each kind, each in units of its own.
_JOURNAL_UNITS = 16


def check_board(board: Board) -> None:
    """Check what the verifier and the emulators rely on."""
    _check_sectors(board.flash)
    _check_roles(board)
    _check_regions(board)
    _check_sizes(board)
    _check_engines(board)
    _check_trustzone(board)
    _check_probe(board)


def check_buildable(board: Board) -> None:
    """Check what a new ROM needs, beyond that."""
    if not board.cpu.has_vtor and not dict(board.settings).get("forward_exceptions"):
        refuse(
            f"a {board.cpu.name} cannot move its vector table, so no interrupt would reach an "
            "application: set forward_exceptions = 1 under [settings]"
        )
    if board.has_secure_world and board.cpu.name == "cortex-m23":
        refuse("the secure world's gate needs Armv8-M Mainline, which a cortex-m23 lacks")
    if board.stages_updates and board.cpu.arch == "riscv":
        refuse(
            f"an application on a {board.cpu.name} cannot restart it, so no trial would ever end: "
            "leave the staging region out"
        )
    has_sau = board.has_secure_world and not dict(board.settings).get("without_sau")
    if has_sau and len(board.ram_banks) > _SAU_BANKS:
        refuse(
            f"TrustZone's SAU has room for {_SAU_BANKS} regions with the role ram: "
            "give banks that adjoin as one region"
        )


def _check_sectors(flash: Flash) -> None:
    for run in flash.sectors:
        where = f"the sectors at {run.address:#x}"
        if run.end > ADDRESS_SPACE:
            refuse(f"{where} leave the 32-bit address space")
        if run.address % run.each:
            refuse(f"{where} must start on a multiple of their size")
    for low, high in pairwise(flash.sectors):
        if low.overlaps(high):
            refuse(f"the sectors at {low.address:#x} and at {high.address:#x} overlap")
    for run in flash.sectors:
        if not flash.is_border(run.end) or run.address % flash.sector_bytes(run.address - 1):
            refuse(f"the sectors at {run.address:#x} start or end inside a page")


def _check_roles(board: Board) -> None:
    for role in Role:
        count = len(board.having(role))
        if count > 1 and role not in (Role.KEPT, Role.RAM):
            refuse(f"only one region can have the role {role}")
        if count == 0 and (role in _ALWAYS or (role is Role.PUF and board.has_puf)):
            refuse(f"a region with the role {role} is missing")
    if len(board.ram_banks) > _MAX_BANKS:
        refuse(f"at most {_MAX_BANKS} regions can have the role ram")
    if board.having(Role.PUF) and not board.has_puf:
        refuse(
            f"a board with the isolation {board.isolation} cannot keep a puf region secret; "
            "give it the role ram"
        )


def _check_regions(board: Board) -> None:
    everything = sorted(board.regions + board.other_regions, key=lambda region: region.address)
    for region in everything:
        if region.end > ADDRESS_SPACE:
            refuse(f"region {region.name} leaves the 32-bit address space")
    for region in board.regions:
        for edge in (region.address, region.end):
            unit = board.flash.sector_bytes(edge) if region.memory is Memory.FLASH else _CELL_BYTES
            if edge % unit:
                refuse(f"region {region.name} must start and end on a multiple of {unit} bytes")
    for low, high in pairwise(everything):
        if low.overlaps(high):
            refuse(f"regions {low.name} and {high.name} overlap")
    for work in board.having(Role.ROM_WORK):
        if work.end != board.region(Role.ROM_STACK).address:
            refuse("rom_work must end where rom_stack starts: the stack grows into it")
    if any(region.end == board.region(Role.ROM).address for region in board.regions):
        refuse("leave a gap before the rom region, so that nothing can run into it")


def _check_sizes(board: Board) -> None:
    if board.writable_bytes > _MAX_WRITABLE_BYTES:
        refuse(f"erasure covers at most {_MAX_WRITABLE_BYTES >> 20} MiB of writable memory")
    for role, least in _LEAST_BYTES.items():
        if board.having(role) and board.region(role).length < least:
            refuse(f"region {board.region(role).name} needs at least {least} bytes")
    if board.has_puf and board.region(Role.IDENTITY).length < 3072:
        refuse("the identity region needs 3072 bytes for the PUF's helper data")
    # More with a hand-over block, or with an update to check.
    stack = 2048 if board.has_callable_rom and not board.stages_updates else 4096
    if sum(part.length for part in board.having(Role.ROM_WORK, Role.ROM_STACK)) < stack:
        refuse(f"rom_work and rom_stack need {stack} bytes between them")
    _check_journal(board.flash, board.region(Role.TRUSTED))
    if board.flash.write_bytes > WORD_BYTES:  # the ROM's stack holds two writers
        least = _LEAST_BYTES[Role.ROM_STACK] + 2 * board.flash.write_bytes
        if board.region(Role.ROM_STACK).length < least:
            refuse(f"with writes of {board.flash.write_bytes} bytes, rom_stack needs {least}")
    if not board.has_callable_rom:
        _check_counter(board.flash, board.region(Role.TRUSTED))
    for staging in board.having(Role.STAGING):
        if staging.length <= board.slot.length:
            refuse("the staging region must be larger than the slot, since it holds a package")


def _check_journal(flash: Flash, trusted: Region) -> None:
    if len(list(islice(flash.sectors_in(trusted), 2))) < 2:
        refuse("the trusted region needs two flash pages, to survive a power cut")
    sizes = [flash.sector_bytes(trusted.address), flash.sector_bytes(trusted.end - 1)]
    sizes += [run.each for run in flash.sectors if run.overlaps(trusted)]
    if min(sizes) < (least := _JOURNAL_UNITS * flash.write_bytes):
        refuse(f"with writes of {flash.write_bytes} bytes, trusted needs pages of {least} bytes")


def _check_counter(flash: Flash, trusted: Region) -> None:
    if trusted.length < 4 * flash.page_bytes or any(map(trusted.overlaps, flash.sectors)):
        refuse(
            "with a latch, the trusted region needs four pages of flash.page_bytes: "
            "the last two count boots"
        )


def _check_engines(board: Board) -> None:
    """The timing rule is sound only if no engine beats the fastest hash."""
    for engine, blocks in (("sha256", 1), ("aes", 6)):  # in the shortest label
        if 0 < (cycles := blocks * board.engine_cycles(engine)) < board.fastest_hash_cycles:
            refuse(f"fastest_hash_cycles must be at most {cycles}, which the {engine} engine takes")


def _check_trustzone(board: Board) -> None:
    checkpoints = board.having(Role.CHECKPOINT)
    if not board.has_secure_world:
        if checkpoints:
            refuse("only a board with the isolation trustzone can have a checkpoint region")
        if board.application != Grants():
            refuse("only the isolation trustzone can limit an application to what is listed")
    elif not board.cpu.has_trustzone:
        refuse(f"a {board.cpu.name} has no TrustZone")
    elif len(board.having(Role.KEPT)) > 1:
        refuse("a board with TrustZone can have only one kept region")
    slots = 3 if board.stages_updates else 2
    edges = (part.address + n * part.length // slots for part in checkpoints for n in range(slots))
    if not all(map(board.flash.is_border, edges)):
        refuse(
            "the checkpoint region needs an even number of pages, for two slots, "
            "or with staging a multiple of three"
        )


def _check_probe(board: Board) -> None:
    words = board.probe.setup + board.probe.locks if board.probe else ()
    for word in words:
        if word.address % WORD_BYTES:
            refuse(f"the word {word.name} must lie on a multiple of {WORD_BYTES} bytes")
        for region in board.regions:
            if region.address <= word.address < region.end:
                refuse(f"the word {word.name} lies in the region {region.name}")
        if word.value & ~word.mask:
            refuse(f"the value of {word.name} has bits outside its mask")
        if word.nvmc and word.option_register:
            refuse(f"the word {word.name} can have an nvmc or an option_register, but not both")
        if word.access_port and not word.nvmc:
            refuse(f"the word {word.name} can have an access_port only with an nvmc")
        if word.mask != Word.mask and not word.option_register:
            refuse(f"the word {word.name} can have a mask only with an option_register")
    if any(a.address == b.address and a.mask & b.mask for a, b in combinations(words, 2)):
        refuse("two words under [probe] have the same address")
