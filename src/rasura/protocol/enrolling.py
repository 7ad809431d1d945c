"""Enrolment, in a trusted place. Whatever interrupts it, the same conversation finishes it."""

import contextlib
from dataclasses import dataclass, replace
from typing import Any

from rasura.board import Board, Role
from rasura.errors import SilenceError, StateError, UsageError, VerificationError
from rasura.native import puf
from rasura.native.keys import KEY_BYTES
from rasura.native.layout import Layout
from rasura.protocol import Random
from rasura.protocol.attestation import WHO_ARE_YOU
from rasura.protocol.attesting import challenge
from rasura.protocol.changes import Locked, Locking, MadeFor
from rasura.protocol.conversation import (
    AddDevice,
    Call,
    Commit,
    Conversation,
    EnterRom,
    FindDevice,
    Introduce,
    Knock,
    Report,
    RootKey,
    greet,
    send,
    work_seconds,
)
from rasura.protocol.handover import PublicKey
from rasura.protocol.identity import Credentials, Options
from rasura.protocol.messages import (
    ID_BYTES,
    Ability,
    Enrolment,
    Hello,
    Kind,
    reply_body,
    reply_members,
)
from rasura.protocol.ownership import read_deed, write_record
from rasura.protocol.record import Device, Stage
from rasura.protocol.visit import boot_of, check_board, in_rom, plea_of

_SHARED_KEYS = Layout("rasura_shared_keys")


@dataclass(frozen=True)
class Candidate:
    """A device to lock to this home, or to `operator`."""

    name: str
    board: Board
    port: dict[str, Any]
    options: Options
    #: Its owner's. With none, it gets signed orders.
    release_key: bytes | None
    operator: PublicKey | None = None

    def __post_init__(self) -> None:
        options, board = self.options, self.board
        if not board.has_callable_rom and (options.fast_boot or not options.checks.mac):
            raise UsageError(
                "needs-boot-key",
                f"{board.name} is attested by a key that follows from each boot's measurement and "
                "the MAC key, so it takes neither --fast-boot nor --checks signature",
            )

    @property
    def takes_macs(self) -> bool:
        return self.release_key is not None and not self.options.signs_orders


def enrol(candidate: Candidate, known: Device | None, random: Random) -> Conversation[Device]:
    """`known` is any record of that name."""
    if known and known.stage is Stage.REVOKED:
        raise StateError("revoked", f"{known.name} is revoked; `device remove` frees its name")
    boot = None
    if (yield Knock()):  # a device that says it is another is not reset
        with contextlib.suppress(SilenceError, VerificationError):
            if (hello := (yield from greet())).enrolment == Enrolment.LOCKED:
                yield from in_rom(candidate.board, _check_whose(candidate, known, hello))
        boot = (yield from boot_of(known, random)) if known else None
    yield EnterRom(plea=plea_of(boot, random))
    return (yield from in_rom(candidate.board, _enrol(candidate, known, random)))


def _enrol(candidate: Candidate, device: Device | None, random: Random) -> Conversation[Device]:
    hello = yield from greet()
    yield from _check_whose(candidate, device, hello)
    if device and device.stage is not Stage.WRITING:
        if not candidate.operator:
            yield from _check_key(device, random)
    else:
        blank = Credentials(random(ID_BYTES), replace(candidate.options, abilities=hello.abilities))
        write = _write_charter if hello.abilities & Ability.MAC_ORDERS else _write_for_first_rom
        device = yield from write(candidate, blank, random)
        if candidate.operator:
            device = yield from _made_for(candidate.operator, device)
    if device.stage in (Stage.WRITING, Stage.LOCKING):
        device = yield from _lock(device)
    return device


def _check_whose(candidate: Candidate, known: Device | None, hello: Hello) -> Conversation[None]:
    check_board(hello, candidate.board)
    if known and known.stage is not Stage.WRITING:
        _check_same(known, hello, candidate)
    else:
        _check_free(candidate, hello, (yield FindDevice(hello.device_id)))


def _check_same(device: Device, hello: Hello, candidate: Candidate) -> None:
    if hello.device_id != device.credentials.device_id:
        raise StateError("name-taken", f"another device is enrolled as {device.name}")
    if candidate.options != device.credentials.options:
        raise StateError(
            "already-enrolled", f"{device.name} is enrolled with other options, which are locked"
        )
    owner = PublicKey.decode(device.operator) if device.operator else None
    keys = [each and (each.roots, each.release_key) for each in (owner, candidate.operator)]
    if keys[0] != keys[1]:
        whom = f"the operator {owner.fingerprint}" if owner else "this home"
        raise StateError("already-enrolled", f"{device.name} is enrolled for {whom}")


def _check_free(candidate: Candidate, hello: Hello, known: Device | None) -> None:
    if known and known.stage is not Stage.WRITING:
        raise StateError("already-enrolled", f"this device is enrolled as {known.name}")
    if hello.enrolment == Enrolment.LOCKED:
        raise StateError(
            "already-enrolled", "this device is locked; if it is this home's, see `device adopt`"
        )
    if hello.abilities & Ability.ONLY_MAC_ORDERS and not candidate.takes_macs:
        raise UsageError(
            "no-signed-orders",
            "this device's ROM takes no signed orders, which --checks signature, --suite xmss and "
            "an operator's key from an older rasura need; the full ROM does",
        )
    if not hello.suites >> (suite := candidate.options.suite).code & 1:
        raise UsageError(
            "no-suite",
            f"this device's ROM does not hold the {suite} suite; the full ROM does "
            "(`emu create --rom full`)",
        )


def _write_charter(
    candidate: Candidate, blank: Credentials, random: Random
) -> Conversation[Device]:
    """The device makes its own seed, and gives out the keys that it shares until it is locked."""
    board, options, helper_data = candidate.board, blank.options, b""
    release_key = candidate.release_key if candidate.takes_macs else None
    root_key = b"" if release_key else (yield from _root_key(candidate))
    if board.has_puf and not options.abilities & Ability.REUSE_HELPER:
        helper_data = puf.enrol((yield from _read_puf())).helper_data
    charter = blank.charter(root_key, release_key, random(KEY_BYTES), helper_data)
    yield from _send(candidate, Kind.ENROL.tag + charter)
    if board.has_puf:
        yield EnterRom(power=True)  # the keys must come from a state not seen yet
    reply = yield from _send(candidate, Kind.SHARED_KEYS.tag)
    keys = reply_members(Kind.SHARED_KEYS, reply, _SHARED_KEYS)
    kept = ["mac_key", "link_root"] if options.checks.mac or not board.keeps_secret else []
    kept += ["order_key"] if release_key else []
    credentials = replace(blank, **{name: keys[name] for name in kept})
    first_key = keys["first_key"] if board.keeps_secret else b""
    device: Device = yield _record(candidate, credentials, first_key, release_key)
    if not candidate.operator:
        yield from write_record(device, random) if release_key else _check_key(device, random)
    elif release_key and (yield from read_deed(device, random)).release_key != release_key:
        raise VerificationError("not-handed-over", "the device did not take the operator's key")
    return device


def _write_for_first_rom(
    candidate: Candidate, blank: Credentials, random: Random
) -> Conversation[Device]:
    """The host makes the seed, and keeps neither that nor the read-outs.

    Only its owner can ask such a device to rebuild its key. A factory therefore owns it for that
    check, by the tree that is quickest to make, and then puts the operator's root key in place.
    """
    credentials, first_key, helper_data = blank, b"", b""
    if candidate.board.has_puf:
        secret = puf.enrol((yield from _read_puf()))
        credentials = Credentials.from_seed(blank.device_id, blank.options, secret.seed)
        first_key, helper_data = credentials.first_public_key(secret.seed), secret.helper_data
    device: Device = yield _record(candidate, credentials, first_key, None)

    def write(root_key: bytes) -> Conversation[bytes]:
        return _send(candidate, Kind.ENROL.tag + credentials.identity_pages(root_key, helper_data))

    if candidate.board.has_puf:
        ours = replace(blank.options, height=0) if candidate.operator else blank.options
        yield from write((yield RootKey(ours)))
        yield EnterRom(power=True)  # the key must come from a state not seen yet
        yield from _check_key(
            replace(device, credentials=replace(credentials, options=ours)), random
        )
    if candidate.operator or not candidate.board.has_puf:
        yield from write((yield from _root_key(candidate)))
    return device


def _read_puf() -> Conversation[list[bytes]]:
    states: list[bytes] = []
    while len(states) < puf.ENROLMENT_READS:
        yield EnterRom(power=True)
        reply = yield from send(Call(b"", Kind.READ_SRAM.tag, 0))
        states.append(reply_body(Kind.READ_SRAM, reply, puf.SRAM_BYTES))
        yield Report("reading the PUF", len(states), puf.ENROLMENT_READS)
    return states


def _root_key(candidate: Candidate) -> Conversation[bytes]:
    if candidate.operator:
        return candidate.operator.roots[candidate.options.key_type]
    ours: bytes = yield RootKey(candidate.options)
    return ours


def _record(
    candidate: Candidate, credentials: Credentials, first_key: bytes, release_key: bytes | None
) -> AddDevice:
    where = candidate.name, candidate.board, candidate.port
    return AddDevice(*where, credentials, first_key, release_key)


def _send(candidate: Candidate, request: bytes) -> Conversation[bytes]:
    erased = sum(part.length for part in candidate.board.having(Role.IDENTITY, Role.TRUSTED))
    work = work_seconds(candidate.board, candidate.options.key_type, erased=erased)
    return send(Call(b"", request, work))


def _check_key(device: Device, random: Random) -> Conversation[None]:
    """See that the device obeys this home, and that it holds the keys in its record."""
    yield from (yield Introduce(device, (yield from greet())))
    if device.board.keeps_secret:
        yield from challenge(device, WHO_ARE_YOU, random, [])


def _made_for(operator: PublicKey, device: Device) -> Conversation[Device]:
    hello = yield from greet()
    if (hello.enrolment, hello.generation) != (Enrolment.UNLOCKED, 0):
        raise VerificationError("not-handed-over", "the device did not take the operator's key")
    made: Device = yield Commit(device, MadeFor(operator.encode()))
    return made


def _lock(device: Device) -> Conversation[Device]:
    yield Commit(device, Locking())
    yield from send(Call(b"", Kind.LOCK.tag + device.credentials.device_id, 0))
    if (yield from greet()).enrolment != Enrolment.LOCKED:
        raise VerificationError("not-locked", "the device did not lock its identity")
    locked: Device = yield Commit(device, Locked())
    return locked
