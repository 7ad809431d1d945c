"""docs/command-line.md is a contract, so it names all that the command takes, and nothing else."""

import re

import pytest
import typer

from rasura.cli.app import app
from tests.support.contract import PAGE

ROWS = re.findall(r"^\| (`[a-z].*?) \| (.*?)\|(.*?)\|.*\|$", PAGE.split("\n## ")[1], re.MULTILINE)


def flags(text):
    return set(re.findall(r"--[a-z][\w-]*", text))


def leaves(command, words=()):
    for name, each in command.commands.items():
        if hasattr(each, "commands"):
            yield from leaves(each, (*words, name))
        else:
            shown = [option for option in each.params if not getattr(option, "hidden", False)]
            yield " ".join((*words, name)), flags(" ".join(o for p in shown for o in p.opts))


@pytest.fixture
def commands(cli):
    cli("--help")  # which loads them
    return dict(leaves(typer.main.get_command(app)))


def test_the_rows_are_the_commands(commands):
    named = {
        name.strip()
        for row in ROWS
        for name in re.findall(r"`([a-z][a-z -]*?)(?= [A-Z[]| --|`)", row[0])
    }
    assert named == commands.keys()


def test_every_flag_is_on_the_page(commands):
    assert set().union(*commands.values()) - flags(PAGE) == set()


def test_a_row_names_only_its_own_flags(commands):
    for usage, _, further in ROWS:
        name = next(each for each in commands if re.match(rf"`{each}[ `]", usage))
        assert flags(usage + further.partition(" except ")[0]) <= commands[name], name
