"""A factory makes devices for the operator whose home is `site`."""

import json
import shutil
import tarfile
from dataclasses import replace

import pytest

from rasura.errors import InputError, StateError, UnreachableError, VerificationError
from rasura.protocol.envelope import Recipient
from rasura.protocol.handover import PublicKey, decode_records, encode_records
from rasura.protocol.messages import Kind
from rasura.verifier import Checks, Options, Suite, Verdict, Verifier
from rasura.verifier.handover import export_records, import_records, public_key
from tests.support.attack_wire import LostError, Relay
from tests.support.clock import Clock
from tests.support.homes import clone
from tests.support.records import forge
from tests.support.site import CHECKOUT, Site, on_both_engines

MADE = {"plain": Options(), "public": Options(Checks.SIGNATURE, Suite.XMSS)}


@pytest.fixture(scope="module")
def operator(new_home, tmp_path_factory):
    with Verifier(clone(new_home, tmp_path_factory.mktemp("copy") / "home")) as copy:
        return public_key(copy.home)


@pytest.fixture(scope="module")
def factory(operator, tiny, tmp_path_factory):
    """Its home holds `key`, the records of both devices as `all`, and of one as `public`."""
    home = tmp_path_factory.mktemp("factory")
    Verifier.init(home).close()
    factory = Site(home)
    with factory.verifier as station:
        for seed, (name, options) in enumerate(MADE.items()):
            factory.blank(name, tiny, full=True, seed=seed)
            station.enroll(name, f"emu:{name}", tiny, options, operator)
        factory.key = public_key(station.home)
        (home / "key").write_bytes(factory.key.encode())
        export_records(station.home, home / "all")
        export_records(station.home, home / "public", ["public"])
        yield factory


@pytest.fixture
def opened(site, factory):
    return lambda data: decode_records(data, factory.key, Recipient(site.verifier.home.keys.seed))


@pytest.fixture
def bring(cli, factory):
    def call(file, *more):
        key = factory.home / "key"
        return cli("fleet", "import", factory.home / file, "--manufacturer-key", key, *more)

    return call


def test_the_operator_attests_what_the_factory_made(site, tiny, factory, bring):
    assert bring("all", "--dry-run", "--json").json["imported"] == 2
    assert site.verifier.status() == []
    assert "encrypted to the operator" in bring("all", "--port", "emu:{name}").stdout
    shutil.copytree(factory.home / "emulators", site.home / "emulators")
    site.release("1.0", tiny)
    for name in MADE:
        assert site.verifier.install(name, "1.0").verdict is Verdict.AFFIRMING


def test_the_factory_cannot_command_what_it_made(factory):
    station = factory.verifier
    with pytest.raises(StateError, match="made for an operator"):
        station.attest("plain")
    forge(station.home, "public", stage="enrolled")
    try:
        assert "does not accept this home's key" in station.attest("public").reason
    finally:
        forge(station.home, "public", stage="exported")


def test_neither_the_file_nor_the_factory_keeps_a_key_but_a_lost_file_is_written_again(
    site, factory, opened, tmp_path
):
    home, data = factory.verifier.home, (factory.home / "all").read_bytes()
    keys = opened(data)[0].credentials
    assert home.devices.get("plain").credentials.mac_key is None
    disk = b"".join(each.read_bytes() for each in factory.home.glob("rasura.db*"))
    for key in filter(None, (keys.mac_key, keys.link_root, keys.order_key)):
        assert key.hex().encode() not in data
        assert key not in disk
        assert home.database.seal.close(key, keys.device_id) not in disk
    export_records(home, tmp_path / "again", ["plain"])
    assert opened((tmp_path / "again").read_bytes())[0].credentials == keys


def test_a_signature_only_record_holds_no_secret(site, factory, bring):
    assert "holds no secret" in bring("public").stdout
    (record,) = json.loads((factory.home / "public").read_bytes())["records"]
    assert not {"mac_key", "link_root", "envelope"} & record.keys()
    assert "no port" in site.verifier.attest("public").reason


@on_both_engines
def test_one_repeated_record_keeps_out_the_whole_file(site, bring):
    assert bring("public").status == 0
    outcome = bring("all", "--prefix", "new-", "--json")
    assert (outcome.status, outcome.json["error"]["code"]) == (5, "repeated-record")
    assert [each.name for each in site.verifier.status()] == ["public"]


@pytest.mark.parametrize(
    "alter",
    [
        lambda file: file["records"][0].update(envelope="AAAA"),
        lambda file: file["records"][1].update(name="other"),
        lambda file: file["records"].pop(),
        lambda file: file["records"].append(file["records"][0]),
        lambda file: file.update(boards=[file["boards"][0].replace("guard", "none")]),
        lambda file: file.update(signature=file["signature"][:-2]),
    ],
)
def test_an_altered_file_is_refused(factory, opened, alter):
    file = json.loads((factory.home / "all").read_bytes())
    assert opened(json.dumps(file).encode("utf-16"))
    alter(file)
    with pytest.raises(VerificationError, match="altered"):
        opened(json.dumps(file).encode())


def test_the_wrong_manufacturer_or_operator_is_refused(site, factory, operator):
    data = (factory.home / "all").read_bytes()
    with pytest.raises(VerificationError, match="not signed by"):
        import_records(site.verifier.home, data, operator)
    with pytest.raises(VerificationError, match="another operator"):
        import_records(factory.verifier.home, data, factory.key)


def test_a_signature_does_not_excuse_a_bad_record(site, factory, opened):
    record = opened((factory.home / "all").read_bytes())[0]
    key = factory.verifier.home.release_keys.secret()
    for records in (
        [record, replace(record, name="twin")],
        [replace(record, name="../../tty")],
        [replace(record, name="")],
        [replace(record, envelope=None)],
    ):
        data = encode_records(records, key.sign)
        with pytest.raises((InputError, StateError)):
            import_records(site.verifier.home, data, factory.key, port="emu:{name}")
    assert site.verifier.status() == []


def test_a_record_older_than_a_recovery_may_have_been_used(site, bring, clock):
    with Verifier(site.home, **clock.options) as verifier:
        verifier.home.recover_in_place()
    bring("public")
    assert site.verifier.home.devices.get("public").rewound


def test_a_home_that_lost_its_database_imports_the_file_again(site, cli, bring, tmp_path):
    site.verifier.close()
    (site.home / "rasura.db").unlink()
    assert cli("key", "recover", "--in-place").status == bring("all", "--dry-run").status == 0

    (site.home / "release.key").unlink()
    (site.home / "release.key.pub").rename(old := tmp_path / "old.pub")
    assert "`rasura key use OLD.pub`" in bring("all").stderr
    assert cli("key", "use", old).status == bring("all").status == 0


def test_a_damaged_public_key_locks_no_device(operator):
    root = next(iter(operator.roots.values())).hex().encode()
    with pytest.raises(InputError, match="checksum"):
        PublicKey.decode(operator.encode().replace(root, root[::-1]))


@pytest.mark.parametrize(
    ("version", "code"), [(1.0, "bad-file"), ("1", "bad-file"), (9, "newer-file")]
)
def test_a_version_that_a_tool_has_rewritten_is_not_called_newer(operator, version, code):
    with pytest.raises(InputError) as refusal:
        PublicKey.decode(json.dumps(json.loads(operator.encode()) | {"version": version}).encode())
    assert refusal.value.code == code


def test_a_lost_lock_is_finished_for_the_same_operator_only(site, tiny, factory):
    class Cut(Relay):
        def message(self, request):
            if request[0] == Kind.LOCK:
                raise LostError
            return super().message(request)

    site.blank("dev", tiny)
    with Cut().verifier(site) as station, pytest.raises(UnreachableError):
        station.enroll("dev", "emu:dev", tiny, None, factory.key)
    with pytest.raises(StateError, match=factory.key.fingerprint):
        site.verifier.enroll("dev", "emu:dev", tiny)
    assert (
        "factory export" in site.verifier.enroll("dev", "emu:dev", tiny, None, factory.key).reason
    )


def test_what_the_first_release_made_at_a_factory_reaches_its_operator(cli, tmp_path, monkeypatch):
    with tarfile.open(CHECKOUT / "tests/store/released/factory.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    bring = "fleet", "import", "--port", "emu:{name}", "--home", "operator", "--manufacturer-key"
    assert "HOLDS SECRETS" in cli(*bring, "factory.key", "batch.json").stdout

    export = "factory", "export", "more.json", "--home", "factory"
    assert "give that as --operator-key" in cli(*export).stderr
    for home in "operator", "factory":
        assert cli("key", "export", f"new-{home}.key", "--home", home).status == 0
    assert "another operator" in cli(*export, "--operator-key", "new-factory.key").stderr
    assert cli(*export, "--operator-key", "new-operator.key").status == 0
    assert "ask the factory for a new" in cli(*bring, "factory.key", "more.json").stderr
    assert cli(*bring, "new-factory.key", "more.json").status == 0
    with Verifier("operator", **Clock().options) as verifier:
        for name in "shipped", "waiting":
            assert verifier.install(name, "1.0").verdict is Verdict.AFFIRMING
