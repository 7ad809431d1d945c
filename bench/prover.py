"""The device's attestation library, built for the host, on flash that is RAM."""

import hashlib
import os
import random
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import cache
from typing import Any

from sqlalchemy import insert

from bench.node import Node
from rasura.board import Board
from rasura.native import load, puf
from rasura.native.keys import KEY_BYTES, Label, derive
from rasura.native.puf.construction import PAIRS, PAIRS_NEEDED, Pairs, encode, split_pairs
from rasura.protocol.identity import Credentials, Options
from rasura.protocol.link_keys import install_id_for, link_key, salted
from rasura.protocol.messages import ID_BYTES, Kind, RefusedError
from rasura.store.home import Home
from rasura.store.records import credential_columns
from rasura.store.releases import Release
from rasura.store.schema import boards, devices, links
from rasura.transport import Port

_PAGE_BYTES, _IDENTITY_PAGES, _JOURNAL_PAGES = 1024, 3, 2


@cache
def _port() -> tuple[Any, ...]:
    """Return a port, and the callbacks that must live as long."""
    ffi, _ = load()
    port = ffi.new("rasura_port *", {"page_bytes": _PAGE_BYTES})

    def copy(_: Any, out: Any, source: Any, length: int) -> int:
        ffi.memmove(out, source, length)
        return 0

    def read(_: Any, out: Any, flash: Any, length: int) -> None:
        ffi.memmove(out, flash, length)

    def erase(_: Any, page: Any) -> int:
        return copy(_, page, b"\xff" * _PAGE_BYTES, _PAGE_BYTES)

    held = []
    for name, function in {"read": read, "erase": erase, "program": copy}.items():
        held.append(ffi.callback(ffi.typeof(getattr(port, name)), function))
        setattr(port, name, held[-1])
    return port, *held


class Record:
    """What a verifier is told of a device."""

    def __init__(self, credentials: Credentials, first_key: bytes, address: int) -> None:
        self.credentials, self.first_key = credentials, first_key
        self.address, self.install_id = address, install_id_for(address, os.urandom)


class Prover(Record):
    """One locked device. Its SRAM is its own, and powers up without noise."""

    def __init__(self, home: Home, slot: bytes, address: int, options: Options) -> None:
        self._ffi, self._c = ffi, c = load()
        (sram, helper_data), self._seal = _silicon(), home.database.seal
        self._memory = {
            "identity": ffi.new("uint8_t[]", b"\xff" * _PAGE_BYTES * _IDENTITY_PAGES),
            "journal": ffi.new("uint8_t[]", b"\xff" * _PAGE_BYTES * _JOURNAL_PAGES),
            "puf": ffi.new("uint8_t[]", sram),
        }
        regions: dict[str, Any] = {
            name: (each, len(each) - 1) for name, each in self._memory.items()
        }
        regions["journal"] = _port()[0], regions["journal"]
        self._device = ffi.new("rasura_device *", {"port": _port()[0], **regions})
        self.load(slot)
        blank = Credentials(os.urandom(ID_BYTES), options)
        root_key, release_key = _owners_keys(home, options)
        charter = blank.charter(root_key, release_key, os.urandom(KEY_BYTES), helper_data)
        drawn = ffi.new("uint8_t[]", KEY_BYTES)
        if (
            c.rasura_device_enrol(self._device, ffi.new("uint8_t[]", charter), len(charter))
            or c.rasura_device_lock(self._device, blank.device_id)
            or c.rasura_device_seed(drawn, self._device)
        ):
            raise RuntimeError("the device library refused the identity")
        keys = Credentials.from_seed(blank.device_id, options, seed := bytes(drawn))
        keys = replace(keys, order_key=derive(seed, Label.ORDER)) if release_key else keys
        super().__init__(keys, keys.first_public_key(seed), address)

    def load(self, slot: bytes) -> None:
        self._memory["slot"] = self._ffi.from_buffer("uint8_t[]", slot)
        self._device.slot = self._memory["slot"], len(slot)

    def node(self) -> Node:
        """Return its end of the link, in the first epoch."""
        keys = self.credentials
        root = keys.link_root or b""
        root = (
            salted(root, self._seal, keys.device_id, self.install_id) if keys.takes_macs else root
        )
        return Node(link_key(root, self.install_id), self.address)

    def answer(self, request: bytes) -> bytes | RefusedError:
        """Serve one message, as the ROM's entry point does."""
        ffi, c = self._ffi, self._c
        mailbox = ffi.new("uint8_t[]", c.RASURA_MAILBOX_BYTES)
        mailbox[0 : len(request)] = request
        message = ffi.new("rasura_message *", (mailbox, len(request), len(mailbox)))
        authority = ffi.new("rasura_authority *")
        c.rasura_authority_load(authority, self._device)
        if request[0] == Kind.GENERATION:
            status = c.rasura_authority_advance(authority, message)
        else:
            condition = ffi.new("rasura_condition *")  # locked, and with no marks
            status = c.rasura_examine(authority, self.install_id, condition, message)
        return RefusedError(-status) if status else bytes(ffi.buffer(mailbox, message.length))


@cache
def _owners_keys(home: Home, options: Options) -> tuple[bytes, bytes | None]:
    if options.signs_orders:
        return home.keys.current(options.key_type).root_key, None
    return b"", home.release_keys.current()


def _silicon() -> tuple[bytes, bytes]:
    """Return a power-up state, and the helper data of its first unequal pairs."""
    sram = random.randbytes(puf.SRAM_BYTES)
    firsts, seconds = split_pairs(int.from_bytes(sram, "little"))
    unequal, low, high = firsts ^ seconds, 0, PAIRS
    while low < high:
        middle = (low + high) // 2
        enough = (unequal % (1 << middle)).bit_count() >= PAIRS_NEEDED
        low, high = (low, middle) if enough else (middle + 1, high)
    return sram, encode(Pairs(unequal % (1 << low), firsts))[0]


def enter(
    home: Home,
    board: Board,
    release: Release,
    port: str,
    members: Mapping[str, Record],
    **columns: Any,
) -> None:
    """Write the records that enrolling these devices and installing a release would leave."""
    digest = hashlib.sha256(board.text.encode()).hexdigest()
    common = {
        **{"stage": "enrolled", "board": digest, "port": asdict(Port(port)), "holds_fill": False},
        **{"chain_index": 0, "chain_asked": 0, "erase_attempts": 0, "release_id": release.id},
        **{"verdict": "none", "reason": "enrolled, and not attested yet", **columns},
    }
    records, addresses = [], []
    for name, each in members.items():
        known = each.credentials
        who = {"name": name, "device_id": known.device_id}
        keys = credential_columns(known, home.database.seal) | {"chain_key": each.first_key}
        keys["release_key"] = _owners_keys(home, known.options)[1] if known.takes_macs else None
        records.append({**common, **who, **keys, "install_id": each.install_id})
        addresses.append({**who, "address": each.address, "issued_id": each.install_id})
    with home.database.writing() as connection:
        if not connection.execute(boards.select().where(boards.c.digest == digest)).first():
            connection.execute(insert(boards).values(digest=digest, description=board.text))
        connection.execute(insert(devices), records)
        connection.execute(insert(links), addresses)
