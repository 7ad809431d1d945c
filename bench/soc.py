"""Run times are Verilator's cycles with everything protected, a 2 KiB cache and 20-cycle DRAM, as a
geometric mean of four workloads. The lead over our RTL of MemEnc comes from the cache, which that
lacks. The copy that misses the cache is apart from that mean, and protects only its buffers.

The workloads are all 1000 digits of pi, a 50x50 Mandelbrot set at 256 iterations, 20 digit images
and a 32 KiB copy. The three engines must give the same answers. LUTs are Yosys's for the Xilinx 7
series, with the `soc` board's memory map.
"""

from concurrent.futures import ThreadPoolExecutor
from statistics import geometric_mean

from rasura.board import load_board
from rasura.emulator.verilate import Engine, guard_parameters
from rasura.lab.memory import check_equal, jobs
from rasura.lab.memory.rig import COMPARED, Job, Protection, Result, open_rig, program
from rasura.lab.synthesis import fpga_area, guard

TITLE = "The SoC"
NAMES = {
    "guard.luts": "LUTs for the guard",
    "engine.cycles_over_memenc": "times MemEnc's run time",
    "engine.cycles_over_no_cipher": "times that of the same cache with no cipher",
    "engine.random_copy_over_memenc": "times MemEnc's, on a copy that misses the cache",
}
SIZES = jobs.Sizes(mandelbrot_side=50)


def _run(engine: Engine, protection: Protection, job: Job) -> Result:
    with open_rig(engine, protection) as rig:
        return rig.run(job)


def measure() -> dict[str, float]:
    copies = jobs.bandwidth(SIZES)
    chosen = jobs.case_studies(SIZES) | {"copy": copies["sequential copy"]}
    program(Protection.FULL)  # before the threads share it
    with ThreadPoolExecutor(len(COMPARED)) as pool:
        runs = {
            name: {engine: pool.submit(_run, engine, Protection.FULL, job) for engine in COMPARED}
            for name, job in chosen.items()
        }
    for name, run in runs.items():
        check_equal(name, {(engine, Protection.FULL): run[engine].result() for engine in COMPARED})
    mean = {
        engine: geometric_mean(run[engine].result().meter.cycles for run in runs.values())
        for engine in COMPARED
    }
    scattered = {
        engine: _run(engine, Protection.PARTIAL, copies["random copy"]).meter.cycles
        for engine in (Engine.DEFAULT, Engine.MEMENC)
    }
    return {
        "guard.luts": fpga_area(guard(**guard_parameters(load_board("soc")))).luts,
        "engine.cycles_over_memenc": mean[Engine.DEFAULT] / mean[Engine.MEMENC],
        "engine.cycles_over_no_cipher": mean[Engine.DEFAULT] / mean[Engine.NO_CIPHER],
        "engine.random_copy_over_memenc": scattered[Engine.DEFAULT] / scattered[Engine.MEMENC],
    }
