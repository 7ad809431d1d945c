"""No branch or address depends on a secret.

This runs compiled code, since a compiler can turn masks back into branches: GCC's for this machine,
and Clang's with our assembly for Cortex-M.

Memcheck, with the secret marked undefined, shows any dependence on the paths that are taken. The
emulator shows only that two secrets give the same blocks and addresses. Each method must also catch
a planted branch and a planted lookup. Time does depend on the following, none of which gives a
secret away.

- The length of each chain in a one-time signature. It is a digit of the signed digest, which anyone
  can compute from the reply.
- Whether a tag or digest matched, which is acted on in the open. Where they differ does not show.
- Whether the PUF decoded, and its helper data. That is public and write-locked, so nobody can probe
  with changes to it.
- Which blocks of a checkpoint changed. Flash shows that anyway, unless every save is whole.
- CRC-32, over a checkpoint's key in the journal and over a `secure_memory` save. Its table is
  indexed by data, which shows only on a chip that caches reads from flash, and only to the
  application, which owns both already. On an AVR it branches on data instead.
- The same over the seed's salt, but in the ROM of a TrustZone board. Behind a latch no application
  runs meanwhile, and the guard's system has no cache.
"""

import ctypes
import re
import subprocess
from pathlib import Path

import pytest
import unicorn
from unicorn.unicorn_py3.unicorn import uclib

from rasura.lab import kernel
from rasura.native import puf
from rasura.toolchain.compiler import C_FLAGS
from rasura.toolchain.firmware import SMALLEST
from tests.puf.chips import Chip

HERE = Path(__file__).parent
DRIVER = HERE / "secrets.c"
FUNCTIONS = re.findall(r"^int (with_\w+)", DRIVER.read_text(), re.MULTILINE)
FLAGS = [
    "-DRASURA_WITH_XMSS=1",
    *(f"-Wl,--wrap={name}" for name in re.findall(r"__wrap_(\w+)\(", DRIVER.read_text())),
]
LIBRARY = kernel.library("attest", "base", "checkpoint", "crypto", "flash", "keys", "link", "puf")
IN_A_ROM = ["with_lmots_attestation", "with_forged_order", "with_planted_branch"]
COMPLAINTS = {
    "with_planted_branch": "Conditional jump or move depends on uninitialised value",
    "with_planted_lookup": "Use of uninitialised value of size",
}


def with_lost_groups(sram, helper_data, count):
    """Invert every cell in the first groups of nine pairs."""
    pairs = [n for n in range(16384) if helper_data[1 + n // 8] >> n % 8 & 1][: 9 * count]
    lost = sum((1 | 1 << 512) << n + n // 512 * 512 for n in pairs)
    return (int.from_bytes(sram, "little") ^ lost).to_bytes(puf.SRAM_BYTES, "little")


@pytest.fixture(scope="module")
def twins():
    """Inputs from a chip and from its inverse, which selects the same pairs but holds the opposite
    of every secret bit, and has as many errors as the code can correct."""
    chip = Chip()
    enrolment = puf.enrol(chip.readouts())
    inverse = [bytes(byte ^ 0xFF for byte in sram) for sram in Chip().readouts()]
    twin = puf.enrol(inverse)
    assert twin.seed != enrolment.seed
    worn = with_lost_groups(inverse[0], twin.helper_data, 22)
    return chip.power_up() + enrolment.helper_data, worn + twin.helper_data


@pytest.fixture(scope="module")
def memcheck(tmp_path_factory):
    program = tmp_path_factory.mktemp("memcheck") / "memcheck"
    sources = [HERE / "memcheck.c", DRIVER, *(each for each in LIBRARY if each.suffix == ".c")]
    flags = [*C_FLAGS, *FLAGS, "-O2", "-DUNDER_VALGRIND", "-rdynamic"]
    subprocess.run(["gcc", *flags, *sources, "-o", program], check=True)
    return program


@pytest.mark.parametrize("function", FUNCTIONS)
def test_valgrind_finds_only_the_planted_leaks(memcheck, twins, function):
    command = ["valgrind", "--quiet", "--read-inline-info=no", memcheck, function]
    done = subprocess.run(command, input=twins[0], capture_output=True, check=False)
    report = done.stderr.decode()
    assert done.returncode == 0, report
    assert COMPLAINTS[function] in report if function in COMPLAINTS else report == ""


@pytest.fixture(scope="module")
def tracer(tmp_path_factory):
    library = tmp_path_factory.mktemp("tracer") / "tracer.so"
    subprocess.run(["gcc", "-O2", "-shared", "-fPIC", HERE / "tracer.c", "-o", library], check=True)
    return ctypes.CDLL(library)


@pytest.fixture(scope="module", params=["cortex-m4", "cortex-m0plus"])
def program(request):
    return kernel.build(request.param, FUNCTIONS, [DRIVER, *LIBRARY], FLAGS)


@pytest.fixture(scope="module", params=["cortex-m4", "cortex-m0plus"])
def as_in_a_rom(request):
    return kernel.build(request.param, IN_A_ROM, [DRIVER, *LIBRARY], [*FLAGS, *SMALLEST])


def traced(tracer, program, function, inputs):
    """Return a digest of the blocks entered and the addresses touched, and how many there were."""
    registers = (uclib.uc_reg_read, uclib.uc_reg_write)
    trace = (ctypes.c_uint64 * 4)(0, 0, *(ctypes.cast(f, ctypes.c_void_p).value for f in registers))
    hooks = {
        unicorn.UC_HOOK_BLOCK: tracer.on_block,
        unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE: tracer.on_access,
    }

    def watch(cpu):
        for kind, hook in hooks.items():
            handle, everywhere = ctypes.c_size_t(), (ctypes.c_uint64(1), ctypes.c_uint64(0))
            added = uclib.uc_hook_add(
                cpu._uch, ctypes.byref(handle), kind, hook, trace, *everywhere
            )
            assert added == unicorn.UC_ERR_OK

    assert program.call(function, inputs, watch=watch).value == 0
    return trace[:2]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_traces_differ_only_for_the_planted_leaks(tracer, program, twins, function):
    first, second = (traced(tracer, program, function, inputs) for inputs in twins)
    assert first[1] > 100
    assert (first != second) == (function in COMPLAINTS)


@pytest.mark.parametrize("function", IN_A_ROM)
def test_the_default_roms_optimisation_adds_no_leak(tracer, as_in_a_rom, twins, function):
    first, second = (traced(tracer, as_in_a_rom, function, inputs) for inputs in twins)
    assert (first != second) == (function in COMPLAINTS)


def test_a_secure_worlds_journal_shows_a_cache_nothing_of_the_salt(tracer, twins):
    sources, flags = [DRIVER, *LIBRARY], [*FLAGS, *SMALLEST, "-DRASURA_SECURE_WORLD"]
    program = kernel.build("cortex-m4", ["store_salt"], sources, flags)
    first, second = (traced(tracer, program, "store_salt", inputs) for inputs in twins)
    assert first == second
