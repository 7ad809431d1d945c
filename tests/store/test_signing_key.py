import os
import stat
import subprocess
import sys

import pyhsslms
import pytest
from sqlalchemy import update

from rasura.errors import StateError
from rasura.store.keyfile import read_seed, write_seed
from rasura.store.schema import generations
from rasura.verifier import Verifier
from tests.support.clock import Clock
from tests.support.site import on_both_engines

STATEMENT_BYTES = 74
SIGNER = """
import sys
from rasura.verifier import Verifier
key = Verifier(sys.argv[1], database_url=sys.argv[2]).home.keys.current()
print(flush=True)
input()
for _ in range(60):
    print(key.sign(b"message")[2568:2572].hex())
"""


def spend_up_to(site, index):
    with site.verifier.home.database.writing() as connection:
        connection.execute(update(generations).values(next_index=index))


@on_both_engines
def test_processes_that_sign_at_once_never_share_an_index(site):
    with Verifier(site.home, database_url=site.database_url, **Clock().options) as verifier:
        verifier.home.keys.current()  # a server that has just started is waited for
    command = [sys.executable, "-c", SIGNER, str(site.home), site.database_url or ""]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    pipes["env"] = os.environ | {"TMPDIR": str(site.home.parent)}
    with subprocess.Popen(command, **pipes) as one, subprocess.Popen(command, **pipes) as two:
        for signer in one, two:
            signer.stdout.readline()
        for signer in one, two:
            print(file=signer.stdin, flush=True)
        leaves = one.stdout.read().split() + two.stdout.read().split()
    assert sorted(int(leaf, 16) for leaf in leaves) == list(range(120))


def test_pyhsslms_accepts_our_certificate_and_commands_across_subtrees(site):
    key = site.verifier.home.keys.current()
    statement, signature = key.certificate[:STATEMENT_BYTES], key.certificate[STATEMENT_BYTES:]
    assert pyhsslms.HssPublicKey.deserialize(key.root_key).verify(statement, signature)

    working = pyhsslms.HssPublicKey.deserialize(statement[6:66])
    spend_up_to(site, 1023)
    last_of_a_subtree, first_of_the_next = key.sign(b"one"), key.sign(b"two")
    assert working.verify(b"one", last_of_a_subtree)
    assert working.verify(b"two", first_of_the_next)
    assert not working.verify(b"two", last_of_a_subtree)


def test_a_spent_key_signs_no_more(site):
    key = site.verifier.home.keys.current()
    spend_up_to(site, 2**20)
    with pytest.raises(StateError, match="no signatures left"):
        key.sign(b"message")


def test_only_the_owner_can_read_a_home(new_home, site):
    site.verifier.home.keys.current().sign(b"message")
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in site.home.iterdir()}
    assert {"verifier.key", "rasura.db", "rasura.db-wal"} <= set(modes)
    assert set(modes.values()) == {0o600, 0o700}
    assert stat.S_IMODE(new_home.stat().st_mode) == 0o700


def test_keys_are_never_overwritten(site):
    file = site.home / "verifier.key"
    seed = read_seed(file)
    for attempt in (lambda: Verifier.init(site.home), lambda: write_seed(file, bytes(32))):
        with pytest.raises(StateError, match="never overwritten"):
            attempt()
    assert read_seed(file) == seed


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda text: b"", "damaged-key"),
        (lambda text: text[:50], "damaged-key"),
        (lambda text: text + text, "damaged-key"),
        (lambda text: text[:15] + b"0" * 64 + text[79:], "damaged-key"),
        (lambda text: bytes(range(256)), "damaged-key"),
        (lambda text: text.replace(b"-v1", b"-v2"), "newer-key"),
        (lambda text: b"rasura-seed-v1 " + b"0" * 64 + b" 190a55ad\n", "wrong-key"),
    ],
)
def test_a_damaged_newer_or_foreign_key_file_is_refused(site, change, code):
    file = site.home / "verifier.key"
    file.write_bytes(change(file.read_bytes()))
    with pytest.raises(StateError, match=r"verifier\.key") as refusal:
        Verifier(site.home)
    assert refusal.value.code == code


def test_a_key_file_survives_a_windows_editor(site):
    file = site.home / "verifier.key"
    seed = read_seed(file)
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert read_seed(file) == seed
