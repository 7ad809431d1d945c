"""The JSON keys that docs/command-line.md promises."""

import re

from tests.support.site import CHECKOUT

PAGE = (CHECKOUT / "docs" / "command-line.md").read_text()
_SHAPES = {"A report": "erasures", "A release": "releases"}


def promised(name):
    """Return the keys in the first row for a command or a list, but for those after a semicolon."""
    row = re.search(rf"^\|[^|]*`{name}[ `].*\|([^|;]*)[^|]*\|$", PAGE, re.MULTILINE)
    shapes = (promised(each) for words, each in _SHAPES.items() if words in row[1])
    return set(re.findall(r"`(\w+)`", row[1])).union(*shapes)


def assert_promised(command, answer):
    """Hold what a command printed, and the lists that several commands share, to the page."""
    named = {"name"} if command.startswith("emu ") else set()
    assert answer.keys() == {"schema", *named, *promised(command)}, command
    lists = {"devices", "releases", "rollouts"}
    lists |= {"history": {"events"}, "erase": {"regions"}}.get(command, set())
    for key in lists & answer.keys():
        for each in answer[key]:
            assert each.keys() == promised(key), (command, key)
