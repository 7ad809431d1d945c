"""The order of versions, which a device keeps as a rank of 16 bytes."""

import re
import struct

from rasura.errors import UsageError

_DOTTED = re.compile(r"\d+(?:\.\d+){1,3}", re.ASCII)
_OTHERWISE = re.compile(r"\d+(?:([-_])\d+(?:\1\d+){0,2}(?!\d|-g[0-9a-f]{4}))?", re.ASCII)
_STAGES = {"a": 1, "alpha": 1, "b": 2, "beta": 2, "pre": 3, "rc": 3}
_STAGE = rf"(?:dev|{'|'.join(_STAGES)})(?![a-z])"
_PRE_RELEASE = re.compile(rf"(?:[-~]|[._](?={_STAGE})|(?=[a-z]))([a-z]*)\D*(\d*)", re.ASCII)
#: Commits since a tag, as `git describe` counts them, or a post-release of PEP 440.
_LATER = re.compile(r"-(\d+)-g[0-9a-f]{4}|[-._]?post[-._]?(\d+)", re.ASCII)
_ONE_VERSION = re.compile(rf"v?{_DOTTED.pattern}[-~._]?(?:{_STAGE}\.?)?[\d.]+", re.ASCII)
_STAGE_SIZE, _FINAL = 1 << 29, 1 << 31


def version_rank(version: str) -> bytes:
    """Return 16 bytes that sort as versions do: `1.9 < 1.10-beta2 < 1.10-rc1 < v1.10 < 1.10.0.1`.

    A name with no number in it ranks lowest.
    """
    version = version.lower()
    match = _DOTTED.search(version) or _OTHERWISE.search(version)
    if not match:
        return bytes(16)
    major, minor, patch, build = [*map(int, re.split(r"\D", match[0])), 0, 0, 0][:4]
    if later := _LATER.match(version, match.end()):
        last = _FINAL + build + int(later[1] or later[2])
    elif early := _PRE_RELEASE.match(version, match.end()):
        last = _STAGES.get(early[1], 0) * _STAGE_SIZE + min(int(early[2] or 0), _STAGE_SIZE - 1)
    else:
        last = _FINAL + build
    return struct.pack(">4I", *(min(part, 0xFFFFFFFF) for part in (major, minor, patch, last)))


def version_named(rank: bytes) -> str:
    """Return a version that has this rank."""
    *numbers, last = struct.unpack(">4I", rank)
    dotted, (stage, number) = ".".join(map(str, numbers)), divmod(last, _STAGE_SIZE)
    if last < _FINAL:
        return f"{dotted}-{('dev', 'alpha', 'beta', 'rc')[stage]}{number}"
    return dotted if last == _FINAL else f"{dotted}.{last - _FINAL}"


def check_one_version(name: str) -> None:
    """Refuse a name such as `hw2.1-fw1.4`, in which either number could be the version."""
    before_build = name.lower().partition("+")[0]
    numbers = re.findall(r"\d+(?:\.\d+)+", before_build, re.ASCII)
    if len(numbers) > 1 and not _ONE_VERSION.fullmatch(before_build):
        raise UsageError(
            "ambiguous-version",
            f"{name} could rank as {' or '.join(numbers)}; say which, as in --rank {numbers[-1]}",
        )
