import re

import pytest

from rasura.board import load_board
from rasura.toolchain.firmware import write_board_files
from tests.adoption.page import follow, run, symbols
from tests.support.site import CHECKOUT

WARNINGS = ("-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror")
INCLUDE = CHECKOUT / "device" / "include"


@pytest.fixture(scope="module", params=["cortex-m4", "cortex-m0plus"])
def project(request, tmp_path_factory):
    """The page's project, in which any warning is an error."""
    strict = f'command cmake "$@" -DCPU={request.param} "-DCMAKE_C_FLAGS_MINSIZEREL=-Os $WARN"'
    before = f"""
        WARN="{" ".join(WARNINGS)}"
        cmake() {{ if [ "$1" = -S ]; then {strict}; else command cmake "$@"; fi; }}
    """
    folder, log = follow("In a CMake project", tmp_path_factory.mktemp("cmake"), before)
    assert "warning" not in log.lower()
    return folder / "loader"


def test_a_project_that_verifies_signatures_pays_for_nothing_else(project):
    linked = symbols("arm-none-eabi-nm", project / "loader.elf")
    parts = {name.split("_")[1] for name in linked if name.startswith("rasura_")}
    assert {"hss", "lms", "lmots", "sha256"} <= parts
    assert parts <= {"hss", "lms", "lmots", "sha256", "copy", "wipe", "equal", "yield"}
    assert not linked & {"rasura_lmots_sign", "rasura_lmots_public"}
    assert "rasura_sha256_compress_plain" not in linked  # so a kernel was chosen
    _, data, bss = run("arm-none-eabi-size", project / "loader.elf").splitlines()[1].split()[:3]
    assert (data, bss) == ("0", "0")


def test_the_whole_library_needs_nothing_but_libgcc_and_memset(project):
    archive = project / "rasura" / "librasura.a"
    defined = symbols("arm-none-eabi-nm", "--defined-only", archive)
    needed = symbols("arm-none-eabi-nm", "--undefined-only", archive) - defined
    assert {"rasura_link_seal", "rasura_ascon_permute", "rasura_xmss_verify"} <= defined
    assert not {name for name in needed if not re.match("__aeabi_|__gnu_thumb1|memset$", name)}


def test_every_public_header_gives_c_linkage_to_cpp(tmp_path):
    headers = [*INCLUDE.glob("rasura/*.h"), *(CHECKOUT / "firmware" / "include").glob("*.h")]
    source = "".join(f'#include "{header}"\n' for header in headers)
    text = re.sub(
        r"/\*.*?\*/|typedef [^;{]*;", "", "".join(h.read_text() for h in headers), flags=re.S
    )
    functions = set(re.findall(r"\b((?:rasura|board)_\w+)\(", text))
    source += "".join(f"auto *use_{name} = &{name};\n" for name in functions)
    compiled = tmp_path / "headers.o"
    flags = ("-std=c++11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{INCLUDE}")
    write_board_files(load_board("virt-m4"), tmp_path)
    run("g++", *flags, f"-I{tmp_path}", "-xc++", "-c", "-", "-o", compiled, input=source)
    assert "rasura_link_seal" in functions
    assert symbols("nm", "--undefined-only", compiled) == functions


@pytest.mark.parametrize("part", ["drivers", "agent", "intermittent", "include"])
def test_drivers_and_the_agent_include_nothing_private_to_the_library(part):
    firmware = CHECKOUT / "firmware"
    sources = list((firmware / part).rglob("*.[chS]"))
    assert sources
    for source in sources:
        places = source.parent, firmware / "include", firmware / "drivers", INCLUDE
        for name in set(re.findall(r'#\s*include "(.+?)"', source.read_text())) - {"board.h"}:
            public = ".." not in name and any((place / name).is_file() for place in places)
            assert public, f"{source} includes {name}"


def test_an_agent_that_takes_no_updates_builds_from_a_few_files_with_no_cmake(tmp_path):
    write_board_files(load_board("virt-m4"), tmp_path)
    main = """
        #include "agent.h"
        #include "drivers.h"
        int main(void) {
            static rasura_agent agent;
            rasura_agent_init(&agent, &board_port);
            return (int)rasura_agent_feed(&agent, 0);
        }
    """
    files = "agent/agent.c", "arch/cortex-m/app_*.c", "drivers/nrf/port.c"
    files += "../device/src/wire/*.c", "../device/src/base/bytes.c"
    sources = [source for each in files for source in (CHECKOUT / "firmware").glob(each)]
    folders = tmp_path, CHECKOUT / "firmware/include", INCLUDE, CHECKOUT / "device/src"
    flags = "-mcpu=cortex-m4", "-mthumb", "-Os", "-ffreestanding", "-nostdlib", "-Tapp.ld"
    includes = (f"-I{folder}" for folder in folders)
    run("arm-none-eabi-gcc", *flags, *includes, *sources, "-xc", "-", input=main, cwd=tmp_path)
    assert "rasura_agent_feed" in symbols("arm-none-eabi-nm", tmp_path / "a.out")
