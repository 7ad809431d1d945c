"""Runs the blocks of the tutorial and of each guide in one shell, and holds each to its output.

An `sh` or `python` block runs, and a `text` block straight after it has lines that it must print,
where `...` stands for anything. A block whose first line is a comment that names a file is saved
as that file. One that opens with `# Needs` cannot run here, and its commands are only parsed.
"""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys

import pytest
import typer

from rasura.cli import run
from rasura.cli.app import app
from rasura.lab.crates import FREERTOS
from tests.support.mqtt import Mosquitto
from tests.support.site import CHECKOUT

GUIDES = ("tutorial", "firmware", "devices", "data", "porting", "fleet", "keys")
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```\n(?:\n```text\n(.*?)^```$)?", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?:#|/\*) (\w+\.\w+)(?: \*/)?\n")
CANNOT_RUN = "# Needs "
END_OF_STEP = "--- end of step ---"
OF_OTHER_TOOLS = {"--gc-sections", "--gap-fill"}


def page(name, heading=None):
    """Return a page of the manual, or one of its sections."""
    text = (CHECKOUT / "docs" / f"{name}.md").read_text()
    return text.split(f"\n## {heading}\n")[1].split("\n## ")[0] if heading else text


def steps_of(text):
    """Return the shell text of each block that runs, with the lines that it should print."""
    steps = []
    for language, block, printed in BLOCK.findall(text):
        if file := FILE_NAME.match(block):
            steps.append((f"printf %s {shlex.quote(block)} > {file[1]}\n", []))
        elif language == "sh" and not block.startswith(CANNOT_RUN):
            steps.append((block, printed.splitlines()))
        elif language == "python":
            steps.append((f"python -c {shlex.quote(block)}\n", printed.splitlines()))
    return steps


def shim(path, *command):
    path.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    path.chmod(0o755)


def run_shell(script, folder, **variables):
    tools, work, log = folder / "bin", folder / "work", folder / "log"
    tools.mkdir()
    work.mkdir()
    shim(tools / "python", sys.executable)
    shim(tools / "rasura", sys.executable, "-m", "rasura")
    environment = os.environ | {
        "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(CHECKOUT / "src"),
        "RASURA": str(CHECKOUT),
        "RASURA_HOME": str(folder / "never-the-real-home"),
    }
    with log.open("w") as output:
        shell = subprocess.Popen(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=work,
            env=environment | variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        return shell.wait(timeout=600), log.read_text()
    finally:
        with contextlib.suppress(ProcessLookupError):  # a failed step leaves its servers running
            os.killpg(shell.pid, signal.SIGKILL)


def follow(steps, folder, **variables):
    """Run the steps in `folder`/work, and return all that they printed."""
    script = "".join(f"{text}echo {END_OF_STEP}\n" for text, _ in steps)
    status, log = run_shell(script, folder, **variables)

    assert steps
    assert status == 0, log
    for (_, expected), printed in zip(steps, log.split(END_OF_STEP)[:-1], strict=True):
        for line in expected:
            pattern = ".*".join(map(re.escape, line.split("...")))
            assert re.search(f"^{pattern}$", printed, re.MULTILINE), f"{line}\nis not in{printed}"
    return log


def with_freertos():
    kernel = FREERTOS.unpacked() / "FreeRTOS-Kernel"
    return {"FREERTOS": str(kernel), "CFLAGS": "-Wall -Wextra -Werror"}


def test_the_tutorial_and_the_guide_that_goes_on_from_it(tmp_path):
    follow(steps_of(page("tutorial") + page("devices")), tmp_path)


@pytest.mark.sweep
def test_the_guide_to_firmware(tmp_path):
    follow(steps_of(page("firmware")), tmp_path, **with_freertos())


@pytest.mark.sweep
@pytest.mark.parametrize("name", ["data", "keys"])
def test_a_guide_that_needs_no_server(name, tmp_path):
    follow(steps_of(page(name)), tmp_path)


@pytest.mark.sweep
def test_the_guide_to_a_fleet(tmp_path, postgres):
    with Mosquitto(tmp_path) as broker:
        servers = {"DATABASE": postgres.new_database(), "BROKER": broker.url}
        follow(steps_of(page("fleet")), tmp_path, **servers)


def test_porting_has_only_the_steps_that_the_tests_of_adoption_follow():
    followed = "In a CMake project", "On an Arduino", "On a new board"
    assert steps_of(page("porting")) == steps_of("".join(page("porting", h) for h in followed))


@pytest.fixture(scope="module")
def root():
    run(["--version"])  # which loads the commands
    return typer.main.get_command(app)


def resolve(command, words):
    """Return the command that the first words name, and the other words."""
    while words and words[0] in getattr(command, "commands", ()):
        command, words = command.commands[words[0]], words[1:]
    return command, words


def flags_of(command):
    below = map(flags_of, getattr(command, "commands", {}).values())
    return {flag for parameter in command.params for flag in parameter.opts}.union(*below)


@pytest.mark.parametrize("name", GUIDES)
def test_every_command_in_a_block_parses_even_if_it_cannot_run_here(root, name):
    shell = "".join(block for language, block, _ in BLOCK.findall(page(name)) if language == "sh")
    lines = re.findall(r"^ *rasura ([^|&\n]*)", shell, re.MULTILINE)
    assert lines
    for line in lines:
        command, arguments = resolve(root, shlex.split(line, comments=True))
        assert not hasattr(command, "commands"), line
        command.make_context(line, arguments)


@pytest.mark.parametrize("name", GUIDES)
def test_the_prose_names_only_commands_and_flags_that_exist(root, name):
    for span in re.findall("`([^`]+)`", BLOCK.sub("", page(name))):
        words = span.removeprefix("rasura ").split()
        command, rest = resolve(root, words)
        if command is not root or span.startswith(("rasura ", "--")):
            flags = {word for word in rest if word.startswith("--")} - OF_OTHER_TOOLS
            assert flags <= flags_of(command), span
            assert not (hasattr(command, "commands") and rest and rest[0].isalpha()), span
