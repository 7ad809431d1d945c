"""Users' files are read rightly, or refused with one of our errors. tests/image has firmware."""

import base64
import hashlib
import json
import math
import os
import tempfile
from functools import partial
from itertools import pairwise
from pathlib import Path

import pytest

from rasura.board import builtin_boards, parse_board
from rasura.emulator.harvest import read_trace
from rasura.errors import InputError, StateError, VerificationError
from rasura.protocol import handover
from rasura.protocol.envelope import Recipient
from rasura.protocol.identity import Credentials, KeyType, Options
from rasura.protocol.release_key import SecretKey, decode_public, encode_public
from rasura.protocol.signing import root_key
from rasura.store import age
from rasura.store.backup import read_backup
from rasura.store.keyfile import read_seed, write_seed
from tests.trust.mutation import byte_mutants, survivors, text_mutants, tree_mutants

SEED = bytes(range(32))
OPERATOR = Recipient(SEED)


@pytest.fixture
def from_file(tmp_path):
    def adapt(read):
        def call(data):
            (tmp_path / "mutant").unlink(missing_ok=True)  # quicker than truncating
            (tmp_path / "mutant").write_bytes(data)
            return read(tmp_path / "mutant")

        return call

    return adapt


@pytest.mark.parametrize("board", builtin_boards(), ids=lambda board: board.name)
def test_a_board_that_is_accepted_has_a_sound_memory_map(board):
    texts = (data.decode(errors="replace") for data in text_mutants(board.text.encode(), 200))
    boards = survivors(parse_board, texts, InputError)
    assert boards
    for each in boards:
        assert all(low.end <= high.address for low, high in pairwise(each.regions))
        assert each.regions[-1].end <= 1 << 32


@pytest.mark.parametrize(
    "table",
    [
        b"time (ms),power (uW)\n0,10\n1.5,2e2\n4,0\n",
        b'sep=;\r\nBench 2\r\nt;"U (mV)";note\r\n0,0;3300;"a;b"\r\n0,5;1.200,5;\r\n',
        b"time\tvoltage\n-1\t1\n1\t2\n",
        "time,power\n0,1\n1,2\n".encode("utf-16"),
    ],
    ids=["comma", "semicolon", "tab", "utf-16"],
)
def test_a_trace_that_is_accepted_is_finite_and_moves_forward(from_file, table):
    read = from_file(read_trace)
    for trace in [read(table), *survivors(read, text_mutants(table, 400), InputError)]:
        assert len(trace.ends) == len(trace.values)
        assert all(map(math.isfinite, trace.ends + trace.values))
        assert all(earlier < later for earlier, later in pairwise((0, *trace.ends)))


def test_a_key_file_gives_its_own_seed_or_none(from_file, tmp_path):
    write_seed(tmp_path / "key", SEED)
    mutants = text_mutants((tmp_path / "key").read_bytes(), 300)
    assert set(survivors(from_file(read_seed), mutants, StateError)) <= {SEED}


@pytest.fixture(scope="module")
def release_key():
    return SecretKey(bytes(range(64)))


def test_a_release_key_is_read_only_from_its_own_encoding(release_key):
    """Neither form has a checksum, so an edit may give another key."""
    for read, write, pem in (
        (SecretKey.decode, SecretKey.encode, release_key.encode()),
        (decode_public, encode_public, encode_public(release_key.public)),
    ):
        der = base64.b64decode(pem.split(b"-----")[2])
        for mutants in (text_mutants(pem, 150), byte_mutants(der, 150)):
            for key in survivors(read, mutants, InputError):
                assert (read(write(key)), len(write(key))) == (key, len(pem))


def test_no_edited_package_is_added(site, tiny):
    home = site.verifier.home
    release = site.release("1.0", tiny, bytes(range(200)))
    whole = home.releases.package(release, tiny, home.release_keys.current()).encode()
    assert site.verifier.add_package(whole, tiny) == release
    add = partial(site.verifier.add_package, board=tiny)
    assert not survivors(add, byte_mutants(whole, 400), (InputError, VerificationError))


@pytest.mark.parametrize("form", ["encrypted", "unencrypted", "first"])
def test_no_edit_changes_a_backup(site, from_file, tmp_path, monkeypatch, form):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    monkeypatch.setattr(age, "_MOST_WORK", 9)
    site.verifier.back_up(file := tmp_path / "backup", unencrypted=form != "encrypted")
    if form == "first":
        start = b"rasura-backup-v1 %s 1 4\ndata" % SEED.hex().encode()
        file.write_bytes(start + hashlib.sha256(start).digest())

    def read(path):
        with tempfile.TemporaryDirectory(dir=tmp_path) as name:
            made_at = read_backup(path, Path(name))
            return made_at, {each.name: each.read_bytes() for each in Path(name).iterdir()}

    true = read(file)
    found = survivors(from_file(read), byte_mutants(file.read_bytes(), 150), InputError)
    assert all(form == "unencrypted" and each == true for each in found)  # gzip's header is free


@pytest.fixture(scope="module")
def factory():
    return SecretKey.generate()


@pytest.fixture(scope="module")
def factory_key(factory):
    roots = dict.fromkeys(KeyType, root_key(SEED).public_key)
    return handover.PublicKey(roots, bytes(16), factory.public, OPERATOR.public)


@pytest.fixture(scope="module")
def records(tiny, factory):
    credentials = Credentials(bytes(16), Options(), SEED, SEED)
    known = "one", tiny, credentials, 3, bytes(32), bytes(60), bytes(16)
    envelope = handover.envelope_of(credentials, OPERATOR.public)
    return handover.encode_records([handover.Record(*known, envelope=envelope)], factory.sign)


def mutants_of_json(data, count):
    yield from text_mutants(data, count)
    yield from (json.dumps(tree).encode() for tree in tree_mutants(json.loads(data), count))


def test_no_edit_changes_a_public_key(factory_key):
    mutants = mutants_of_json(factory_key.encode(), 200)
    assert all(
        key == factory_key for key in survivors(handover.PublicKey.decode, mutants, InputError)
    )


def test_no_edit_changes_a_factorys_records(factory_key, records):
    def read(data):
        return handover.decode_records(data, factory_key, OPERATOR)

    true = read(records)
    found = survivors(read, mutants_of_json(records, 100), (InputError, VerificationError))
    assert all(each == true for each in found)


def test_a_factory_that_signs_nonsense_gets_no_ill_formed_record_in(
    factory_key, records, monkeypatch
):
    content = json.loads(records)
    content["signature"] = ""
    monkeypatch.setattr(handover, "verify_slhdsa", lambda *_: True)  # 400 would take minutes

    def read(tree):
        return handover.decode_records(json.dumps(tree).encode(), factory_key, OPERATOR)

    found = survivors(read, tree_mutants(content, 400), (InputError, VerificationError))
    assert found
    for record in (record for each in found for record in each):
        options = record.credentials.options
        assert (type(record.name), type(options.fast_boot)) == (str, bool)
        assert (len(record.credentials.device_id), len(record.root_key)) == (16, 60)
        assert 0 <= record.chain_index < 2**31
