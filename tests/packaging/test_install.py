"""The two ways to install, each in a new environment, with no compiler in reach."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.site import CHECKOUT

BUILT_WITH = CHECKOUT / "constraints.txt"


def run(*command, **options):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(
        command, capture_output=True, text=True, **{"env": environment, **options}
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def repository(folder):
    """Commit the working tree afresh, so that the test sees it as it is now."""
    for name in run("git", "ls-files", "-coz", "--exclude-standard", cwd=CHECKOUT).split("\0"):
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name)
    # Objects are named by all that they are made from, so lending them changes only the time.
    (folder / "build").mkdir()
    (folder / "build" / "objects").symlink_to(CHECKOUT / "build" / "objects")
    author = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    for step in (["init"], ["add", "--force", "."], [*author, "commit", "-m", "Copy"]):
        run("git", *step, cwd=folder)
    return folder


def from_git(folder):
    return f"git+{repository(folder).as_uri()}"


def from_wheel(folder):
    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, CHECKOUT)
    (wheel,) = folder.glob("rasura-*.whl")
    return wheel


def port_a_board(venv, folder, bare):
    """Build and test a board with drivers of its own, from the package's sources alone."""
    rasura, options = venv / "bin" / "rasura", {"cwd": folder, "env": bare}
    (packages,) = venv.glob("lib/*/site-packages")
    firmware = packages / "rasura" / "_sources" / "firmware"
    shutil.copytree(firmware / "drivers" / "nrf", folder / "mine" / "nrf")
    shutil.copy(CHECKOUT / "tests" / "boards" / "tiny" / "board.toml", folder / "mine")
    refused = subprocess.run([rasura, "board", "build", "mine"], capture_output=True, **options)
    assert b"`build` extra" in refused.stderr

    # That extra is this one package, which is lent, with its cache, to save unpacking it again.
    (packages / "ziglang").symlink_to(Path(importlib.util.find_spec("ziglang").origin).parent)
    bare["ZIG_GLOBAL_CACHE_DIR"] = str(Path.home() / ".cache" / "zig")
    run(rasura, "board", "build", "mine", **options)
    assert (folder / "build" / "tiny" / "rom.hex").read_text().endswith(":00000001FF\n")
    assert "tiny passes" in run(rasura, "board", "selftest", "mine", **options)
    assert "SealedSensor.ino" in run(rasura, "export", "arduino", **options)


@pytest.mark.sweep
@pytest.mark.parametrize("source", [from_wheel, from_git])
def test_an_installed_package_runs_the_demo(source, tmp_path):
    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    install = ("install", "--quiet", "--no-compile", "-c", BUILT_WITH, source(tmp_path / "source"))
    run(sys.executable, "-m", "pip", "--python", venv / "bin" / "python", *install)
    shutil.rmtree(tmp_path / "source")
    assert not list(venv.glob("lib/*/site-packages/ziglang"))

    bare = {"PATH": str(venv / "bin"), "HOME": str(tmp_path)}
    demo = json.loads(run(venv / "bin" / "rasura", "demo", "--json", cwd=tmp_path, env=bare))
    verdicts = [device["verdict"] for device in demo["devices"]]
    assert verdicts == ["affirming", "affirming", "contraindicated"]
    assert "update to 3.0 was undone" in demo["scenes"][-1]["devices"][0]["reason"]
    assert list(venv.glob("lib/*/site-packages/rasura/_sources/device/include/rasura/port.h"))
    if source is from_wheel:
        port_a_board(venv, tmp_path, bare)
