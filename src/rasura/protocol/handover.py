"""The two files that pass between an operator and a factory: a public key, and signed records."""

import base64
import contextlib
import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from rasura.board import Board, parse_board
from rasura.errors import InputError, UsageError, VerificationError
from rasura.native.slhdsa import verify_slhdsa
from rasura.protocol.envelope import PUBLIC_BYTES, Recipient, enclose
from rasura.protocol.identity import Credentials, KeyType, Options
from rasura.protocol.messages import ID_BYTES, Ability
from rasura.protocol.signing import HSS_KEY_BYTES, verify_certified

KEY_FORMAT, RECORDS_FORMAT = "rasura-public-key", "rasura-factory-records"
_VERSIONS = {KEY_FORMAT: 1, RECORDS_FORMAT: 2}
_TOKEN_BYTES = 16
_KEY_BYTES = 32


@dataclass(frozen=True)
class PublicKey:
    """A home's root keys. Devices are locked to one for good, so the file carries a checksum."""

    roots: Mapping[KeyType, bytes]
    #: The token of the home's last recovery, when the key was exported.
    recovery: bytes
    #: None in a file from before there were release keys, whose devices get signed orders.
    release_key: bytes | None = None
    #: What a factory encrypts devices' keys to. Such a file lacks this too.
    envelope_key: bytes | None = None

    @property
    def fingerprint(self) -> str:
        """Names the home. Compare it over a channel that you trust."""
        keys = [*(self.roots[each] for each in KeyType), self.release_key, self.envelope_key]
        return hashlib.sha256(b"".join(filter(None, keys))).hexdigest()[:32]

    def encode(self) -> bytes:
        roots = {each: root.hex() for each, root in self.roots.items()}
        content = _content(KEY_FORMAT, roots=roots, recovery=self.recovery.hex())
        newer = {"release_key": self.release_key, "envelope_key": self.envelope_key}
        content |= {name: key.hex() for name, key in newer.items() if key}
        return _dump(content | {"checksum": _digest(content).hex()})

    @classmethod
    def decode(cls, data: bytes) -> "PublicKey":
        content = _load(data, KEY_FORMAT, "a public key from `rasura key export`")
        with _well_formed("the public key"):
            if content.pop("checksum") != _digest(content).hex():
                raise InputError("damaged-key", "the public key is damaged: its checksum is wrong")
            roots = {each: _hex(content["roots"][each], HSS_KEY_BYTES) for each in KeyType}
            recovery, envelope_key = _hex(content["recovery"], _TOKEN_BYTES), None
            if "envelope_key" in content:
                envelope_key = _hex(content["envelope_key"], PUBLIC_BYTES)
                enclose(b"", envelope_key, b"")  # before any device is locked to this
            return cls(roots, recovery, _release_key(content), envelope_key)


@dataclass(frozen=True)
class Record:
    """All that an operator needs to know of a device. It holds no port and no command."""

    name: str
    board: Board
    credentials: Credentials
    chain_index: int
    chain_key: bytes
    #: What it is locked to, and `PublicKey.recovery` of the file that this came from.
    root_key: bytes
    recovery: bytes
    #: With orders under a MAC.
    release_key: bytes | None = None
    #: The keys of `credentials`, as only the operator can read them.
    envelope: bytes | None = None

    @property
    def holds_secret(self) -> bool:
        return bool(self.envelope or self.credentials.mac_key)


def envelope_of(credentials: Credentials, envelope_key: bytes) -> bytes:
    keys = credentials.mac_key, credentials.link_root, credentials.order_key
    return enclose(b"".join(filter(None, keys)), envelope_key, credentials.device_id)


def encode_records(records: Sequence[Record], sign: Callable[[bytes], bytes]) -> bytes:
    """Return one file, signed as a whole, so that no record can be changed, added or dropped."""
    boards = list(dict.fromkeys(record.board.text for record in records))
    content = _content(
        RECORDS_FORMAT,
        boards=boards,
        records=[_fields(record, boards.index(record.board.text)) for record in records],
    )
    return _dump(content | {"signature": sign(_statement(content)).hex()})


def decode_records(data: bytes, manufacturer: PublicKey, operator: Recipient) -> list[Record]:
    """Check the signature, and only then read the records."""
    content = _load(data, RECORDS_FORMAT, "a file from `rasura factory export`")
    with _well_formed("the file of records"):
        if not _is_signed(content, manufacturer):
            older = content["version"] > 1 and not manufacturer.release_key
            raise VerificationError(
                "bad-signature",
                f"the records were altered, or not signed by the key {manufacturer.fingerprint}"
                + "; that is an old one, so ask the factory for a new `key export`" * older,
            )
        if not all(type(text) is str for text in content["boards"]):
            raise ValueError("a board is not text")
        boards = dict(enumerate(map(parse_board, content["boards"])))
        return [_record(each, boards[each["board"]], operator) for each in content["records"]]


def _is_signed(content: dict[str, Any], manufacturer: PublicKey) -> bool:
    """This takes the signature out of `content`."""
    signature = bytes.fromhex(content.pop("signature"))
    if content["version"] > 1:
        return verify_slhdsa(manufacturer.release_key or b"", _statement(content), signature)
    root, certificate = manufacturer.roots[KeyType.LMS], bytes.fromhex(content.pop("certificate"))
    return verify_certified(root, certificate, _statement(content), signature)


def _fields(record: Record, board: int) -> dict[str, Any]:
    credentials = record.credentials
    fields = {
        "name": record.name,
        "board": board,
        "device_id": credentials.device_id.hex(),
        "options": asdict(credentials.options),
        "chain_index": record.chain_index,
        "chain_key": record.chain_key.hex(),
        "root_key": record.root_key.hex(),
        "recovery": record.recovery.hex(),
    }
    if record.envelope:
        fields["envelope"] = base64.b64encode(record.envelope).decode()
    if record.release_key:
        fields["release_key"] = record.release_key.hex()
    return fields


def _record(fields: dict[str, Any], board: Board, operator: Recipient) -> Record:
    name, index, options = (
        fields["name"],
        fields["chain_index"],
        Options.from_dict(fields["options"]),
    )
    numbers = {
        type(each) for each in (index, options.winternitz, options.height, options.abilities)
    }
    if type(name) is not str or numbers != {int} or not 0 <= index < 2**31:
        raise ValueError("a name or a number is out of range")
    if {type(options.fast_boot), type(options.development)} != {bool}:
        raise ValueError("fast_boot or development is neither true nor false")
    key_bytes = _KEY_BYTES if board.keeps_secret else 0
    # Without isolation, only the first ROM has no seed.
    shares = options.checks.mac if key_bytes else options.abilities & Ability.MAC_ORDERS
    shared = ["mac_key", "link_root"] if shares else []
    if release_key := _release_key(fields):
        shared = ["mac_key", "link_root", "order_key"]
    device_id, envelope = _hex(fields["device_id"], ID_BYTES), None
    if "envelope" in fields:
        envelope = base64.b64decode(fields["envelope"], validate=True)
        if (keys := operator.open(envelope, device_id)) is None:
            raise VerificationError("other-operator", f"{name[:64]!r} is for another operator")
        if len(keys) != _KEY_BYTES * len(shared):
            raise ValueError("an envelope holds other keys than its device has")
        secrets = [keys[at : at + _KEY_BYTES] for at in range(0, len(keys), _KEY_BYTES)]
    else:
        secrets = [_hex(fields[key], _KEY_BYTES) for key in shared]
    return Record(
        name,
        board,
        Credentials(device_id, options, *secrets),
        index,
        _hex(fields["chain_key"], key_bytes),
        _hex(fields["root_key"], HSS_KEY_BYTES),
        _hex(fields["recovery"], _TOKEN_BYTES),
        release_key,
        envelope,
    )


def _release_key(members: Mapping[str, Any]) -> bytes | None:
    return _hex(members["release_key"], _KEY_BYTES) if "release_key" in members else None


def _content(kind: str, **members: Any) -> dict[str, Any]:
    return {"format": kind, "version": _VERSIONS[kind], **members}


def _digest(content: Mapping[str, Any]) -> bytes:
    """Layout does not count, so a file survives new line ends and indentation."""
    text = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).digest()


def _statement(content: Mapping[str, Any]) -> bytes:
    """No order, manifest or consent starts like this, so their keys may sign records too."""
    return RECORDS_FORMAT.encode() + bytes([content["version"]]) + _digest(content)


def _dump(content: Mapping[str, Any]) -> bytes:
    return json.dumps(content, indent=1).encode() + b"\n"


def _load(data: bytes, kind: str, what: str) -> dict[str, Any]:
    try:
        content = json.loads(data, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise InputError("bad-file", f"this is not {what}, or is damaged: {error}") from None
    if not isinstance(content, dict) or content.get("format") != kind:
        raise InputError("bad-file", f"this is not {what}")
    if type(version := content.get("version")) is not int or version < 1:
        raise InputError("bad-file", f"this is not {what} as it was written: see its `version`")
    if version > _VERSIONS[kind]:
        raise InputError("newer-file", f"this rasura reads {kind} up to version {_VERSIONS[kind]}")
    return content


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) != len(pairs):
        raise ValueError("an object names a member twice")
    return members


def _hex(text: str, length: int) -> bytes:
    if len(value := bytes.fromhex(text)) != length:
        raise ValueError(f"a value of {length} bytes has {len(value)}")
    return value


@contextlib.contextmanager
def _well_formed(what: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise InputError("bad-file", f"{what} lacks {error}") from None
    except (ValueError, TypeError, RecursionError, UsageError) as error:
        raise InputError("bad-file", f"{what} is malformed: {error}") from None
