"""Release keys and packages, and other implementations' view of both."""

import os
import shlex
import shutil
import stat
import subprocess

import pytest
import slhdsa
from hypothesis import given, strategies
from sqlalchemy import delete, insert, update

from rasura.errors import StateError
from rasura.protocol.package import Package
from rasura.protocol.release_key import SecretKey, decode_public, encode_public
from rasura.protocol.versions import version_named, version_rank
from rasura.store import schema
from tests.support.site import CHECKOUT, junk

IMAGE = junk(1001)
ON = ("--board", "virt-m4", "--no-vectors")


@pytest.fixture(scope="module")
def openssl():
    if not (program := CHECKOUT / "build/openssl/bin/openssl").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("`make openssl` has installed none")

    def call(*arguments):
        return subprocess.run([program, *arguments], check=True, capture_output=True).stdout

    call.program = str(program)
    return call


@pytest.fixture(scope="module")
def ci_key():
    return SecretKey.generate()


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch, ci_key):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "app.bin").write_bytes(IMAGE)
    (tmp_path / "ci.key").write_bytes(ci_key.encode())
    (tmp_path / "ci.key.pub").write_bytes(encode_public(ci_key.public))
    return tmp_path


def refusal(outcome):
    return outcome.status, outcome.json["error"]["code"]


def package_of(site, version, key=None):
    home = site.verifier.home
    board = next(each for each in home.releases.boards() if each.name == "virt-m4")
    key = key or home.release_keys.current()
    return home.releases.package(home.releases.get(version, board), board, key)


def test_ci_signs_with_no_home_and_a_home_with_only_the_public_key_takes_it(cli, work):
    sign = "release", "sign", "hw2.1-fw1.4", "app.bin", *ON, "--rank", "1.4-rc2", "--security", 3
    assert cli(*sign, "--key", "ci.key", "--out", "app.pkg", "--home", "none").status == 0
    assert not (work / "none").exists()
    assert refusal(cli("release", "add", "app.pkg", "--json")) == (1, "bad-signature")

    home = "--home", "other", "--json"
    assert cli("init", "--release-key", "ci.key.pub", *home).status == 0
    assert not (work / "other/release.key").exists()
    assert refusal(cli("release", "add", "1.0", "app.bin", *ON, *home)) == (5, "no-release-key")
    added = cli("release", "add", "app.pkg", *home).json
    assert (added["version"], added["board"], added["security"]) == ("hw2.1-fw1.4", "virt-m4", 3)
    inspected = cli("image", "inspect", "app.bin", *ON[:2], "--json").json
    assert added["slot_sha256"] == inspected["slot_sha256"]
    assert cli("release", "add", "app.pkg", *home).json == added
    again = "release", "add", *sign[2:], "--key", "ci.key"
    assert cli(*again, *home).json == added

    assert refusal(cli("release", "add", "app.pkg", "--board", "soc", *home)) == (3, "other-board")
    assert refusal(cli("release", "add", "app.pkg", "--security", 9, *home)) == (2, "usage")
    assert refusal(cli("release", "add", "app.bin", *home)) == (3, "not-a-package")
    assert refusal(cli("release", "add", "1.0", *home)) == (2, "usage")


def test_a_key_is_private_and_never_overwritten(cli, work):
    made = cli("key", "generate", "new.key", "--json").json
    secret = (work / "new.key").read_bytes()
    assert stat.S_IMODE((work / "new.key").stat().st_mode) == 0o600
    assert SecretKey.decode(secret).public == decode_public((work / "new.key.pub").read_bytes())
    assert cli("key", "use", "new.key.pub", "--json").json["release_key"] == made["fingerprint"]
    (work / "new.key.pub").unlink()
    assert refusal(cli("key", "generate", "new.key", "--json")) == (5, "key-exists")
    assert (work / "new.key").read_bytes() == secret
    assert "is a private key" in cli("init", "--release-key", "new.key", "--home", "x").stderr
    assert not (work / "x").exists()


def test_openssl_reads_our_keys_and_verifies_our_packages(site, cli, openssl, work):
    assert cli("release", "add", "1.0", "app.bin", *ON).status == 0
    key, public = site.home / "release.key", site.home / "release.key.pub"
    assert openssl("pkey", "-in", key, "-check").endswith(key.read_bytes())
    assert openssl("pkey", "-in", key, "-pubout") == public.read_bytes()
    package = package_of(site, "1.0")
    assert package.image == IMAGE + b"\xff" * 3
    (work / "manifest").write_bytes(package.manifest)
    (work / "signature").write_bytes(package.signature)
    check = "pkeyutl", "-verify", "-pubin", "-inkey", public, "-sigfile", "signature", "-in"
    openssl(*check, "manifest")
    with pytest.raises(subprocess.CalledProcessError):
        openssl(*check, "app.bin")
    third = slhdsa.PublicKey.from_pkcs(str(public))
    assert third.verify_pure(package.manifest, package.signature)


def test_openssl_makes_the_key_and_signs_the_package(site, cli, openssl, work):
    openssl("genpkey", "-algorithm", "SLH-DSA-SHA2-128s", "-out", "hsm.key")
    openssl("pkey", "-in", "hsm.key", "-pubout", "-out", "hsm.pub")
    openssl("pkey", "-in", "hsm.key", "-pubout", "-outform", "DER", "-out", "hsm.der")
    key = SecretKey.decode((work / "hsm.key").read_bytes())
    (work / "hsm.raw").write_bytes(key.public)
    command = shlex.join(
        [openssl.program, "pkeyutl", "-sign", "-inkey", "hsm.key", "-in", "/dev/stdin"]
    )
    sign = "release", "sign", "1.0", "app.bin", *ON, "--out", "app.pkg", "--sign-command"
    assert cli(*sign, command).status == 0
    assert cli("key", "use", "hsm.pub").status == cli("release", "add", "app.pkg").status == 0
    package = package_of(site, "1.0")
    assert package.encode() == (work / "app.pkg").read_bytes()

    (work / "manifest").write_bytes(package.manifest)
    (work / "signature").write_bytes(package.signature)
    verify = "sig", "verify", "--scheme", "slh-dsa", "--signature", "signature", "--key"
    for form in ("hsm.pub", "hsm.der", "hsm.raw"):
        assert cli(*verify, form, "--message", "manifest").status == 0
        assert cli(*verify, form, "--message", "app.bin").status == 1
    for algorithm in ("SLH-DSA-SHAKE-128s", "SLH-DSA-SHA2-128f", "ED25519"):
        openssl("genpkey", "-algorithm", algorithm, "-out", "x", "-outpubkey", "x.pub")
        other = cli(*verify, "x.pub", "--message", "manifest", "--json")
        assert refusal(other) == (3, "unsupported-key")


@pytest.mark.sweep
def test_a_third_implementation_signs_with_our_key(cli, work):
    signature = slhdsa.SecretKey.from_pkcs("ci.key").sign_pure(IMAGE)
    (work / "signature").write_bytes(signature)
    files = "--key", "ci.key.pub", "--message", "app.bin", "--signature", "signature"
    assert cli("sig", "verify", "--scheme", "slh-dsa", *files).status == 0


@pytest.mark.parametrize(
    ("command", "status", "says"),
    [("cat", 3, "printed 136 bytes"), ("false", 3, "stopped"), ("'", 2, "quot"), ("", 2, "empty")],
)
def test_a_sign_command_that_fails_leaves_no_package(cli, work, command, status, says):
    outcome = cli("release", "sign", "1", "app.bin", *ON, "--out", "p", "--sign-command", command)
    assert (outcome.status, says in outcome.stderr, (work / "p").exists()) == (status, True, False)


@pytest.mark.parametrize(
    "saved",
    [
        lambda pem: pem.replace("\n", "\r\n").encode("utf-16"),
        lambda pem: f"Key for the pumps, – 2030\n{pem}\n{pem}".encode("utf-8-sig"),  # noqa: RUF001
        lambda pem: pem.replace("\n", "\\n").encode(),
        lambda pem: pem.replace("\n", " ").encode(),
    ],
    ids=["powershell", "annotated", "escaped", "folded"],
)
def test_a_key_is_read_as_people_store_it(ci_key, saved):
    assert SecretKey.decode(saved(ci_key.encode().decode())) == ci_key
    assert decode_public(saved(encode_public(ci_key.public).decode())) == ci_key.public


def test_a_release_inherits_the_security_number_of_earlier_versions_only(cli):
    def added(version, *more):
        return cli("release", "add", version, "app.bin", *ON, *more, "--json")

    assert added("2.0", "--security", 5).json["security"] == 5
    assert [added(each).json["security"] for each in ("2.1", "1.0", "2.0")] == [5, 0, 5]
    assert refusal(added("2.0", "--security", 6)) == (5, "release-exists")
    assert "devices that have run 2.0 will refuse it" in added("3.0", "--security", 4).stderr


@given(strategies.binary(min_size=16, max_size=16))
def test_every_rank_has_a_name(rank):
    assert version_rank(version_named(rank)) == rank


def test_while_keys_change_a_release_serves_the_devices_of_each(site, cli, ci_key):
    add = "release", "add", "1.0", "app.bin", *ON
    first = site.verifier.home.release_keys.current()
    assert cli(*add).status == cli("key", "use", "ci.key.pub").status == 0
    with pytest.raises(StateError, match="not signed by the release key"):
        package_of(site, "1.0")
    assert cli(*add, "--key", "ci.key").status == 0
    for key in (first, ci_key.public):
        assert package_of(site, "1.0", key).is_signed_by(key)


def test_whoever_writes_the_database_gets_nothing_signed_or_enrolled(site, cli, ci_key):
    home = site.verifier.home
    assert cli("release", "add", "1.0", "app.bin", *ON).status == 0
    with home.database.writing() as connection:
        connection.execute(update(schema.packages).values(signature=bytes(7856)))
    with pytest.raises(StateError, match="is damaged"):
        package_of(site, "1.0")
    (site.home / "release.key.pub").unlink()
    with home.database.writing() as connection:  # as if it had never had a release key
        connection.execute(delete(schema.packages))
        connection.execute(delete(schema.release_keys))
    with pytest.raises(StateError, match="not signed"):
        package_of(site, "1.0")
    with home.database.writing() as connection:
        connection.execute(insert(schema.release_keys).values(number=9, key=ci_key.public))
    for _ in "with its public key", "and without":
        with pytest.raises(StateError, match="say which is right"):
            home.release_keys.current()
        (site.home / "release.key.pub").unlink(missing_ok=True)


def test_a_package_for_a_board_of_your_own_needs_its_description(cli, site, tiny, work):
    shutil.copy(site.home / "release.key", work)
    own = "--board", CHECKOUT / "tests/boards/tiny"
    sign = "release", "sign", "1", "app.bin", *own, "--no-vectors", "--key", "release.key"
    assert cli(*sign, "--out", "p").status == 0
    assert Package.decode((work / "p").read_bytes()).board_fingerprint == tiny.fingerprint
    assert refusal(cli("release", "add", "p", "--json")) == (3, "other-board")
    assert cli("release", "add", "p", *own, "--json").json["board"] == tiny.name
    site.blank("dev", tiny)
    site.enroll("dev", tiny)
    assert site.verifier.install("dev", "1").reason == "runs release 1"
