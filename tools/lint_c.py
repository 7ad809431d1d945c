"""Runs clang-format on every C file, and clang-tidy on each as its own target compiles it."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rasura.board import Board, builtin_boards
from rasura.lab.crates import FREERTOS
from rasura.paths import DEVICE, FIRMWARE, PACKAGE, SOURCES
from rasura.toolchain.compiler import C_FLAGS
from rasura.toolchain.firmware import write_board_files

_CLANG_TARGETS = {"EM_ARM": "arm-none-eabi", "EM_RISCV": "riscv32-unknown-elf"}
_FOLDERS = ("device", "firmware", "rtl", "bench", "tests", "examples")


def c_files() -> list[Path]:
    folders = (PACKAGE, *(SOURCES / name for name in _FOLDERS))
    found = (path for folder in folders for path in sorted(folder.rglob("*.[ch]")))
    return [path for path in found if "_built" not in path.parts]


def board_flags(board: Board) -> list[str]:
    generated = SOURCES / "build" / "lint" / board.name
    write_board_files(board, generated)
    cpu = [f"-mcpu={board.cpu.name}"] if board.cpu.elf_machine == "EM_ARM" else []
    target = f"--target={_CLANG_TARGETS[board.cpu.elf_machine]}"
    return [target, *cpu, "-ffreestanding", f"-I{generated}", f"-I{FIRMWARE / 'include'}"]


def rtos_flags() -> list[str]:
    kernel = FREERTOS.unpacked() / "FreeRTOS-Kernel"
    folders = (kernel / "include", kernel / "portable" / "GCC" / "ARM_CM4F")
    return [f"-I{SOURCES / 'examples' / 'freertos'}", *(f"-isystem{path}" for path in folders)]


def flags_for(path: Path, boards: Sequence[Board]) -> list[str]:
    """Firmware is checked for the first board that it fits, and the rest for this machine."""
    parts = path.relative_to(SOURCES).parts
    if path.name == "host_chip.c":
        latch = next(board for board in boards if not board.has_callable_rom)
        return ["-DRASURA_HOST", *board_flags(latch)[-2:], f"-I{FIRMWARE / 'rom'}"]
    if "firmware" not in parts and "examples" not in parts:
        published = ["-DRASURA_INSECURE_PUBLISHED", f"-I{SOURCES / 'device' / 'published'}"]
        psa = ["-DRASURA_PSA", f"-I{DEVICE / 'ports'}"] if "psa" in "/".join(parts) else []
        return ["-DRASURA_HOST", f"-I{FIRMWARE / 'include'}", *published, *psa]
    board = min(boards, key=lambda b: (b.drivers not in parts, b.cpu.arch not in parts))
    rtos = rtos_flags() if "freertos" in parts else []
    secure = ["-DRASURA_SECURE_WORLD"] * (board.has_secure_world and "drivers" in parts)
    shared = [f"-I{FIRMWARE / name}" for name in ("rom", "drivers")]
    return [*board_flags(board), *shared, *secure, *rtos]


def commands(files: Sequence[Path]) -> Iterator[list[str | Path]]:
    tools = Path(sys.executable).parent
    boards = sorted(builtin_boards(), key=lambda board: board.name != "virt-m4")
    yield [tools / "clang-format", "--dry-run", "--Werror", *files]
    for path in files:
        # A peer's driver needs that peer's headers, which only `make bench` fetches.
        if path.suffix == ".c" and "peers" not in path.relative_to(SOURCES).parts:
            yield [tools / "clang-tidy", "--quiet", path, "--", *C_FLAGS, *flags_for(path, boards)]


def passes(command: list[str | Path]) -> bool:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        print(done.stdout, done.stderr, sep="", end="", flush=True)
    return done.returncode == 0


if __name__ == "__main__":
    chosen = [Path(argument).resolve() for argument in sys.argv[1:]] or c_files()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(passes, commands(chosen)))
    print(f"clang-format and clang-tidy: {len(chosen)} files, {results.count(False)} complaints")
    sys.exit(not all(results))
