"""What a backup holds, who can open it, and where it can be written."""

import ctypes
import errno
import getpass
import gzip
import io
import os
import pty
import subprocess
import sys

import psycopg
import pyrage
import pytest

from rasura.dates import timestamp
from rasura.errors import StateError
from rasura.store import age, backup
from rasura.store.keyfile import new_file
from rasura.verifier import Checks, Options, Verifier
from tests.support.clock import Clock
from tests.support.site import junk, on_both_engines

PHRASE = "zwölf Boxkämpfer "


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(backup.PASSPHRASE_VARIABLE, PHRASE)
    return tmp_path


def refusal(outcome):
    return outcome.status, outcome.json["error"]["code"]


def age_tool(*arguments):
    """It takes a passphrase only from a terminal."""
    ours, its = pty.openpty()
    os.write(ours, f"{PHRASE}\n".encode())
    try:
        subprocess.run(["setsid", "-wc", "age", *arguments], stdin=its, check=True, timeout=60)
    finally:
        os.close(ours)
        os.close(its)


def test_a_backup_hides_every_secret_and_gives_all_of_them_back(site, cli, work):
    for name in "web.token", "party.token", "token.key":
        (site.home / name).write_text("deleted later, perhaps since it leaked")
    (site.home / "commands.json").write_text("{}")
    assert cli("key", "backup", "file", "--json").json["holds_release_key"]
    made = cli("status", "--json").json["unsaved"]["since"]
    data = (work / "file").read_bytes()
    assert site.verifier.home.keys.seed.hex().encode() not in data
    assert site.verifier.home.keys.seed.hex().encode() in gzip.decompress(
        pyrage.passphrase.decrypt(data, PHRASE)
    )

    said = " ".join(cli("key", "recover", "file", "--home", "new").stdout.split())
    assert (made in said, "token.key is back" in said) == (True, True)
    assert not list(work.glob("new/*.token"))
    again = cli("key", "recover", "file", "--home", "again", "--json").json
    assert (again["goes_back_to"], again["restored_keys"]) == (made, ["release.key", "token.key"])
    for name in "verifier.key", "release.key", "release.key.pub", "token.key":
        assert (work / "new" / name).read_bytes() == (site.home / name).read_bytes()
    assert [each.name for each in work.glob("new/commands*")] == ["commands.json.saved"]
    with Verifier("new") as new:
        assert new.home.recovery.count == 1


def test_age_and_tar_alone_give_a_home_that_recovers_by_itself(site, work):
    site.verifier.back_up("file")
    age_tool("--decrypt", "--output", "plain", "file")
    (work / "new").mkdir()
    subprocess.run(["tar", "xzf", "plain", "-C", "new"], check=True)
    for new in Verifier("new"), Verifier.recover("plain", "other"):
        with new:
            assert new.home.recovery.count == 1
            assert new.home.release_keys.secret() == site.verifier.home.release_keys.secret()


@pytest.mark.parametrize("length", [0, 1, 65535, 65536, 65537, 131072])
def test_the_stream_is_age_at_every_edge_of_a_chunk(length):
    cipher = age.Encrypting(file := io.BytesIO(), b"x")
    cipher.write(plain := junk(length))
    cipher.finish()
    data = file.getvalue()
    assert pyrage.passphrase.decrypt(data, "x") == plain
    assert age.Decrypting(io.BytesIO(data), lambda: b"x").read() == plain
    for damaged in data[: -((length - 1) % 65536 + 17)], data[:-1], data + b"\0":
        with pytest.raises(ValueError, match=r"chunk|header"):
            age.Decrypting(io.BytesIO(damaged), lambda: b"x").read()


@pytest.mark.sweep
def test_a_backup_that_another_program_encrypted_is_recovered(site, work):
    site.verifier.back_up("plain", unencrypted=True)
    (work / "file").write_bytes(pyrage.passphrase.encrypt((work / "plain").read_bytes(), PHRASE))
    with Verifier.recover("file", "new") as new:
        assert new.home.keys.seed == site.verifier.home.keys.seed


def test_with_no_passphrase_there_is_no_backup_unless_that_is_asked_for(cli, work, monkeypatch):
    assert cli("key", "backup", "secret").status == 0
    monkeypatch.setenv(backup.PASSPHRASE_VARIABLE, "a guess")
    recover = "key", "recover", "secret", "--home", "new", "--json"
    assert refusal(cli(*recover)) == (3, "wrong-passphrase")
    monkeypatch.setenv(backup.PASSPHRASE_VARIABLE, "")
    assert refusal(cli(*recover)) == refusal(cli("key", "backup", "open", "--json"))
    assert refusal(cli(*recover)) == (2, "no-passphrase")
    for content in b"", b"\n", b"one\ntwo\n", b"from cmd.exe \r\n":
        (work / "phrase").write_bytes(content)
        outcome = cli("key", "backup", "open", "--passphrase-file", "phrase", "--json")
        assert refusal(outcome) == (3, "bad-passphrase")
    assert not [*work.glob("open"), *work.glob("new/*")]
    (work / "phrase").write_text(f"{PHRASE}\r\n", "utf-16")
    outcome = cli(*recover[:-1], "--passphrase-file", "phrase")
    assert (outcome.status, "a blank at an end" in outcome.stderr) == (0, True)
    assert not cli("key", "backup", "open", "--unencrypted", "--json").json["encrypted"]
    assert cli("key", "recover", "open", "--home", "other").status == 0


def test_a_terminal_asks_twice(cli, monkeypatch):
    typed = iter([PHRASE, "a slip", PHRASE, PHRASE, PHRASE])
    monkeypatch.delenv(backup.PASSPHRASE_VARIABLE)
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr(getpass, "getpass", lambda _: next(typed))
    assert "differ" in cli("key", "backup", "file").stderr
    assert cli("key", "backup", "file").status == 0
    assert cli("key", "recover", "file", "--home", "new").status == 0
    assert not list(typed)


@pytest.mark.parametrize("one_step", [True, False], ids=["Linux's FAT", "FUSE"])
def test_on_a_stick_a_file_is_whole_or_absent_and_replaces_none(site, work, monkeypatch, one_step):
    def unsupported(*_, **__):
        raise OSError(errno.EPERM, "Operation not permitted")

    for name in "link", "symlink", "chmod":
        monkeypatch.setattr(os, name, unsupported)
    if not one_step:
        monkeypatch.setattr(ctypes.CDLL, "renameat2", lambda *_: -1, raising=False)
    (stick := work / "stick").mkdir()
    copy_records = backup.copy_records

    def watched(*arguments, **options):
        copy_records(*arguments, **options)
        assert not list(stick.iterdir())  # the records in the clear

    monkeypatch.setattr(backup, "copy_records", watched)
    with monkeypatch.context() as full:
        full.setattr(age.Encrypting, "finish", unsupported)
        with pytest.raises(StateError, match="cannot write the backup"):
            site.verifier.back_up(stick / "file")
    site.verifier.back_up(stick / "file")
    Verifier.recover(stick / "file", "new").close()
    with pytest.raises(StateError, match="never overwritten"), new_file(stick / "raced"):
        (stick / "raced").write_text("another's")
    assert (stick / "raced").read_text() == "another's"
    assert sorted(each.name for each in stick.iterdir()) == ["file", "raced"]


@on_both_engines
def test_status_says_what_a_recovery_would_forget(site, cli, tiny):
    site.running("dev", tiny)
    assert "key backup" not in cli("status").stdout
    site.verifier.revoke("dev")
    assert "In no known backup, devices revoked: 1." in cli("status").stdout
    site.verifier.back_up("first")
    assert "key backup" not in cli("status").stdout
    site.verifier.reinstate("dev")
    site.verifier.revoke("dev")
    site.verifier.revoke_release("1.0")
    since = cli("status", "--json").json["unsaved"]["since"]
    assert f"{since}, devices revoked: 1, releases revoked: 1." in cli("status").stdout
    site.verifier.remove("dev")
    site.blank("signer", tiny)
    with Verifier(site.home, database_url=site.database_url, **Clock().options) as verifier:
        verifier.enroll("signer", "emu:signer", tiny, Options(Checks.SIGNATURE))
    assert "enrolled with signed orders: 1" in cli("status").stdout
    assert cli("status", "--json").json["unsaved"]["revoked_devices"] == 1


def test_recovery_in_place_says_how_far_the_records_go_and_mends_a_lost_database(site, cli, tiny):
    site.running("dev", tiny)
    last = site.verifier.history("dev")[-1]
    assert f"as it was at {timestamp(last.at)}" in cli("key", "recover", "--in-place").stdout
    key = site.verifier.home.release_keys.current()
    site.verifier.close()
    (site.home / "rasura.db").unlink()
    assert cli("key", "recover", "--in-place", "--json").json["devices"] == []
    with Verifier(site.home) as emptied:
        assert emptied.home.release_keys.current() == key


@pytest.mark.sweep
@pytest.mark.parametrize("engine", ["postgresql"])
def test_millions_of_readings_stream_through_a_slow_backup(site):
    """The larger is held up for longer than a transaction that writes may idle."""
    script = (
        "import sys, time; from rasura.cli import run; from rasura.store import age, backup\n"
        "age.WORK_FACTOR, insert, pauses = 4, backup.insert, [float(sys.argv[1])]\n"
        "def slowly(table):\n"
        "    time.sleep(pauses.pop() if pauses and table is backup.readings else 0)\n"
        "    return insert(table)\n"
        "backup.insert = slowly\n"
        "assert run(sys.argv[2:]) == 0\n"
        "print([line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line][0])"
    )
    peaks = []
    for first, last, pause in (1, 200_000, 0), (200_001, 2_000_000, 35):
        with psycopg.connect(site.database_url) as connection:
            connection.execute(
                "INSERT INTO readings (device, at, epoch, sequence, verdict, data) "
                "SELECT 'dev', n, 1, n, 'none', sha256(n::text::bytea) "
                "FROM generate_series(%s::int, %s::int) AS n",
                (first, last),
            )
        command = sys.executable, "-c", script, str(pause), "key", "backup", str(last)
        said = subprocess.run([*command, "--home", site.home], check=True, stdout=subprocess.PIPE)
        peaks.append(int(said.stdout.split()[-1]))
    print("peak KiB:", peaks)
    assert peaks[1] < 1.25 * peaks[0]
    with Verifier.recover("2000000", "new") as new, new.home.database.reading() as connection:
        found = connection.exec_driver_sql("SELECT count(*), sum(sequence) FROM readings").one()
    assert found == (2_000_000, sum(range(2_000_001)))
