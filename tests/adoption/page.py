"""Runs what docs/porting.md tells a user to run."""

import subprocess

from tests.docs import test_tutorial as manual


def block(heading, language):
    blocks = manual.BLOCK.findall(manual.page("porting", heading))
    (text,) = (text for kind, text, _ in blocks if kind == language)
    return text


def follow(heading, folder, before=""):
    """Run a section's commands. Return the folder that they ran in, and what they printed."""
    steps = [(f"{before}\n", []), *manual.steps_of(manual.page("porting", heading))]
    return folder / "work", manual.follow(steps, folder)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def symbols(*command):
    return {line.split()[-1] for line in run(*command).splitlines() if " " in line}
