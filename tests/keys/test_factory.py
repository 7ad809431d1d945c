"""A factory makes devices for the operator whose home is `site`."""

import json
import shutil
from dataclasses import replace

import pytest

from rasura.errors import InputError, StateError, UnreachableError, VerificationError
from rasura.protocol.handover import PublicKey, decode_records, encode_records
from rasura.protocol.messages import Kind
from rasura.verifier import Checks, Options, Suite, Verdict, Verifier
from rasura.verifier.handover import export_records, import_records, public_key
from tests.support.attack_wire import LostError, Relay
from tests.support.homes import clone
from tests.support.records import forge
from tests.support.site import Site, on_both_engines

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
def bring(cli, factory):
    def call(file, *more):
        key = factory.home / "key"
        return cli("fleet", "import", factory.home / file, "--manufacturer-key", key, *more)

    return call


def test_the_operator_attests_what_the_factory_made(site, tiny, factory, bring):
    assert bring("all", "--dry-run", "--json").json["imported"] == 2
    assert site.verifier.status() == []
    assert "HOLDS SECRETS" in bring("all", "--port", "emu:{name}").stdout
    shutil.copytree(factory.home / "emulators", site.home / "emulators")
    site.release("1.0", tiny)
    for name in MADE:
        assert site.verifier.install(name, "1.0").verdict is Verdict.AFFIRMING


def test_the_factory_cannot_command_what_it_made(factory):
    station = factory.verifier
    with pytest.raises(StateError, match="made for an operator"):
        station.attest("plain")
    device = station.home.devices.get("plain")
    forge(station.home, device.name, stage="enrolled")
    assert "does not accept this home's key" in station.attest("plain").reason


def test_a_signature_only_record_holds_no_secret(site, factory, bring):
    assert "holds no secret" in bring("public").stdout
    (record,) = json.loads((factory.home / "public").read_bytes())["records"]
    assert not {"mac_key", "link_root"} & record.keys()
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
        lambda file: file["records"][0].update(mac_key="00" * 32),
        lambda file: file["records"][1].update(name="other"),
        lambda file: file["records"].pop(),
        lambda file: file["records"].append(file["records"][0]),
        lambda file: file.update(boards=[file["boards"][0].replace("guard", "none")]),
        lambda file: file.update(certificate=file["certificate"][:-2]),
    ],
)
def test_an_altered_file_is_refused(factory, alter):
    file = json.loads((factory.home / "all").read_bytes())
    assert decode_records(json.dumps(file).encode("utf-16"), factory.key)
    alter(file)
    with pytest.raises(VerificationError, match="altered"):
        decode_records(json.dumps(file).encode(), factory.key)


def test_the_wrong_manufacturer_or_operator_is_refused(site, factory, operator):
    data = (factory.home / "all").read_bytes()
    with pytest.raises(VerificationError, match="not signed by"):
        import_records(site.verifier.home, data, operator)
    with pytest.raises(VerificationError, match="another operator"):
        import_records(factory.verifier.home, data, factory.key)


def test_a_signature_does_not_excuse_a_bad_record(site, factory):
    record = decode_records((factory.home / "all").read_bytes(), factory.key)[0]
    key = factory.verifier.home.signing_key
    for records in (
        [record, replace(record, name="twin")],
        [replace(record, name="../../tty")],
        [replace(record, name="")],
        [replace(record, chain_index=-1)],
        [replace(record, chain_key=b"short")],
    ):
        data = encode_records(records, key.certificate, key.sign)
        with pytest.raises((InputError, StateError)):
            import_records(site.verifier.home, data, factory.key, port="emu:{name}")
    assert site.verifier.status() == []


def test_a_record_older_than_a_recovery_may_have_been_used(site, factory, bring, clock):
    with Verifier(site.home, **clock.options) as verifier:
        verifier.home.recover_in_place()
    bring("public")
    assert site.verifier.home.devices.get("public").rewound


def test_a_damaged_public_key_locks_no_device(operator):
    root = next(iter(operator.roots.values())).hex().encode()
    with pytest.raises(InputError, match="checksum"):
        PublicKey.decode(operator.encode().replace(root, root[::-1]))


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
