"""What a device, a group or a release may be called."""

import unicodedata

from rasura.errors import UsageError

MAX_NAME_CHARACTERS = 64


def check_name(name: str, what: str) -> str:
    """Return `name` if it is short, printable text with no blank at either end."""
    if not 0 < len(name) <= MAX_NAME_CHARACTERS or not name.isprintable() or name != name.strip():
        raise UsageError(
            "bad-name",
            f"a {what} is 1 to {MAX_NAME_CHARACTERS} printable characters with no blank at either "
            f"end, not {name[: 2 * MAX_NAME_CHARACTERS]!r}",
        )
    return name


def spellings(name: str) -> list[str]:
    """Return what a typed device name may be stored as, itself first.

    macOS writes ë as two characters, and other systems as one.
    """
    check_name(name, "device name")
    forms = unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)
    return list(dict.fromkeys((name, *forms)))


def folded(text: str) -> str:
    """Return text as a search compares it: without case or accents."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(each for each in letters if not unicodedata.combining(each))
