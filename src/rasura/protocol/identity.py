"""What enrolment writes to a device, and what the verifier keeps of it."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from rasura.errors import UsageError
from rasura.native.keys import Label, derive
from rasura.native.layout import Layout
from rasura.protocol.one_time import LmOts, Wots

_FIRST_FORMAT, _CHARTER_FORMAT = 1, 3
_IDENTITY, _CHARTER = Layout("rasura_identity"), Layout("rasura_charter")
_MAC, _SIGNATURE, _FAST_BOOT, _MAC_ORDERS = 1, 2, 4, 8


class Checks(StrEnum):
    """Which proofs a device gives. Chosen at enrolment, never on the wire."""

    BOTH = "both"
    MAC = "mac"
    SIGNATURE = "signature"

    @property
    def mac(self) -> bool:
        return self is not Checks.SIGNATURE

    @property
    def signature(self) -> bool:
        return self is not Checks.MAC


class Suite(StrEnum):
    LMS = "lms"
    XMSS = "xmss"

    @property
    def code(self) -> int:
        """Its number in the identity pages, and its bit in a hello."""
        return {Suite.LMS: 1, Suite.XMSS: 2}[self]


class KeyType(StrEnum):
    """What the verifier signs with. Each type has a root key and generations of its own."""

    LMS = "lms"
    XMSS_10 = "xmss-10"
    XMSS_16 = "xmss-16"
    XMSS_20 = "xmss-20"

    @property
    def xmss_height(self) -> int:
        """The height of its tree, or 0 if it is not XMSS."""
        return int(self.partition("-")[2] or 0)

    @property
    def capacity(self) -> int:
        """How many signatures one generation makes."""
        return 1 << (self.xmss_height or 20)


# Each suite counts as its RFC does. An LM-OTS signature at W1 would not fit the agent's mailbox.
_WINTERNITZ = {Suite.LMS: (2, 4, 8), Suite.XMSS: (4, 16, 256)}
_HEIGHTS = (10, 16, 20)


@dataclass(frozen=True)
class Options:
    """What is locked into a device besides its keys. A number left as 0 takes its default."""

    checks: Checks = Checks.BOTH
    suite: Suite = Suite.LMS
    #: More gives shorter signatures and more hashing.
    winternitz: int = 0
    #: Start an installed slot without hashing it first.
    fast_boot: bool = False
    #: Of the verifier's XMSS trees.
    height: int = 0
    #: Trust it although its debug port, or the like, is open. Only the home knows this.
    development: bool = False
    #: What its ROM can do. Enrolment notes this, since a later hello could hide an ability.
    abilities: int = field(default=0, compare=False)

    def __post_init__(self) -> None:
        low, usual, high = _WINTERNITZ[self.suite]
        object.__setattr__(self, "winternitz", self.winternitz or usual)
        if self.winternitz not in (low, usual, high):
            raise UsageError(
                "bad-winternitz",
                f"the {self.suite} suite takes --winternitz {low}, {usual} or {high}, "
                f"not {self.winternitz}",
            )
        if self.suite == Suite.XMSS:
            object.__setattr__(self, "height", self.height or _HEIGHTS[0])
            if self.height not in _HEIGHTS:
                raise UsageError("bad-height", f"--height is 10, 16 or 20, not {self.height}")
        elif self.height:
            raise UsageError("bad-height", "--height goes with --suite xmss")

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Options":
        """Undo `dataclasses.asdict`."""
        return cls(
            **{**stored, "checks": Checks(stored["checks"]), "suite": Suite(stored["suite"])}
        )

    @property
    def signs_orders(self) -> bool:
        """Whether these ask for the paper's protocol, with its stateful key."""
        return not self.checks.mac or self.suite is Suite.XMSS

    @property
    def key_type(self) -> KeyType:
        return KeyType(f"xmss-{self.height}") if self.height else KeyType.LMS


@dataclass(frozen=True)
class Credentials:
    """What the verifier knows of a device. A signature-only device shares no secret."""

    device_id: bytes
    options: Options
    mac_key: bytes | None = field(default=None, repr=False)
    link_root: bytes | None = field(default=None, repr=False)
    order_key: bytes | None = field(default=None, repr=False)

    @classmethod
    def from_seed(cls, device_id: bytes, options: Options, seed: bytes) -> "Credentials":
        """Only the first ROM leaves it to the host to make its seed."""
        if not options.checks.mac:
            return cls(device_id, options)
        return cls(device_id, options, derive(seed, Label.MAC), derive(seed, Label.LINK_ROOT))

    @property
    def takes_macs(self) -> bool:
        """Whether its orders end with a MAC, and its firmware comes in packages."""
        return self.order_key is not None

    @property
    def one_time(self) -> LmOts | Wots:
        scheme = Wots if self.options.suite == Suite.XMSS else LmOts
        return scheme(self.device_id, self.options.winternitz)

    def first_public_key(self, seed: bytes) -> bytes:
        """Return one-time key 0, from which the device's chain of keys starts."""
        return self.one_time.public_key(0, derive(seed, Label.ONE_TIME_KEY, 0))

    def identity_pages(self, root_key: bytes, helper_data: bytes) -> bytes:
        """Return what the first ROM stores and locks."""
        return _with_crc(self._identity(_FIRST_FORMAT, root_key, 0) + helper_data)

    def charter(
        self, root_key: bytes, release_key: bytes | None, entropy: bytes, helper_data: bytes
    ) -> bytes:
        """Return what a later ROM is enrolled with. A `release_key` selects orders under a MAC."""
        identity = self._identity(_CHARTER_FORMAT, root_key, _MAC_ORDERS if release_key else 0)
        charter = _CHARTER.pack(identity=identity, release_key=release_key or b"", entropy=entropy)
        return _with_crc(charter + helper_data)

    def _identity(self, form: int, root_key: bytes, bits: int) -> bytes:
        options = self.options
        bits |= _MAC * options.checks.mac | _SIGNATURE * options.checks.signature
        return _IDENTITY.pack(
            format=form,
            suite=options.suite.code,
            one_time_type=self.one_time.type_code,
            options=bits | _FAST_BOOT * options.fast_boot,
            device_id=self.device_id,
            root_key=root_key,
        )


def _with_crc(pages: bytes) -> bytes:
    return pages + zlib.crc32(pages).to_bytes(4, "little")
