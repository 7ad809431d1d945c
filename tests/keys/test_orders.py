"""What each of a home's keys can do, and what whoever lacks one cannot."""

import os
import shutil
from dataclasses import replace
from hashlib import sha256

import pytest
from sqlalchemy import delete, insert, update

from bench.node import Node, link_key_of
from rasura.authority.release import signer_for
from rasura.board import Role
from rasura.errors import StateError, UnreachableError, UsageError
from rasura.fleet.ingest import ingest
from rasura.image import Image, Segment
from rasura.protocol import deploying
from rasura.protocol.link_keys import address_in, link_key, root_without_isolation
from rasura.protocol.messages import Kind, RefusedError, Status
from rasura.protocol.package import Package
from rasura.protocol.release_key import SecretKey
from rasura.store import schema
from rasura.store.move import move_store
from rasura.store.releases import Releases
from rasura.verifier import Verifier
from rasura.verifier.handover import public_key
from rasura.verifier.shipping import shipments, with_consent
from tests.support.attack_bench import contents, flash_of, without_isolation
from tests.support.attack_wire import Recorder
from tests.support.gateway import registered
from tests.support.records import forge, invent
from tests.support.site import Site, junk
from tests.support.updates import BOARD

SETTINGS = b"settings"


def test_a_home_of_default_devices_never_makes_a_stateful_key(site, tiny, cli):
    site.running("dev", tiny)
    assert site.verifier.restore("dev", "1.0").standing.verdict == "affirming"
    assert site.verifier.rotate_keys() == cli("status", "--json").json["keys"] == []


def test_the_database_alone_holds_no_key(site, tiny):
    site.running("dev", tiny)
    tag, keys = bytes(registered(site)._key)[:16], site.verifier.home.devices.get("dev").credentials
    on_disk = b"".join(each.read_bytes() for each in site.home.glob("rasura.db*"))
    assert keys.device_id in on_disk
    assert not any(key in on_disk for key in (keys.mac_key, keys.link_root, keys.order_key, tag))


def test_a_workers_whole_disk_and_database_install_no_new_firmware(
    site, tiny, postgres, tmp_path, monkeypatch, theirs, signed
):
    site.running("dev", tiny)
    move_store(site.home / "rasura.db", url := postgres.new_database())
    (disk := tmp_path / "worker").mkdir()
    for name in "verifier.key", "release.key.pub":
        shutil.copy(site.home / name, disk)
    (disk / "emulators").symlink_to(site.home / "emulators")
    worker = Site(disk, database_url=url)
    with worker.verifier as verifier:
        assert verifier.attest("dev").verdict == "affirming"
        with pytest.raises(StateError, match="needs the release key"):
            worker.release("2.0", tiny, junk(64))
        with worker.rack.open("dev") as machine:
            before = flash_of(machine)

        # It can write anything to the database, and leave out any check of the host's.
        home = verifier.home
        real = home.releases.package(verifier.releases()[0], tiny, home.release_keys.current())
        home.release_keys.use(theirs.public)
        release = verifier.add_release(
            "2.0", disk / "image.bin", tiny, vectors=False, sign=theirs.sign
        )
        own = home.releases.package(release, tiny, theirs.public)
        for forged in own, replace(own, signature=real.signature):
            monkeypatch.setattr(Releases, "package", lambda *_, forged=forged: forged)
            for command in verifier.install, verifier.restore:
                with pytest.raises(RefusedError) as refusal:
                    command("dev", "2.0")
                assert refusal.value.status == Status.SIGNATURE
        monkeypatch.setattr("rasura.verifier.api.signer_for", lambda *_: theirs.sign)
        for how in {"release_key": theirs.public}, {"new_owner": True}:
            with pytest.raises(RefusedError, match="does not accept"):
                verifier.transfer("dev", **how)
        with worker.rack.open("dev") as machine:
            assert flash_of(machine) == before

        # Behind an approved manifest, its own image is written but never runs.
        monkeypatch.setattr(
            Releases, "package", lambda *_: Package(real.manifest, real.signature, b"")
        )
        with pytest.raises(RefusedError, match="does not match its manifest"):
            verifier.install("dev", "2.0")
        assert "no firmware" in verifier.attest("dev").reason

    # Nor does the operator's key sign anything on the word of the database that it leaves.
    monkeypatch.setattr("rasura.verifier.api.signer_for", signer_for)
    signed.clear()
    with Site(site.home, database_url=url) as operator:
        for act in (
            lambda: operator.release("3.0", tiny, junk(64)),
            lambda: operator.verifier.transfer("dev"),
            lambda: operator.enroll("new", tiny),
            lambda: public_key(operator.verifier.home),
        ):
            with pytest.raises(StateError, match="say which is right"):
                act()
    assert not signed


def test_no_option_takes_a_device_below_its_security_number(site, tiny):
    site.running("dev", tiny)
    (file := site.home / "new.bin").write_bytes(junk(64))
    site.verifier.add_release("2.0", file, tiny, vectors=False, security=1)
    site.verifier.install("dev", "2.0")
    with pytest.raises(UsageError, match="security number"):
        site.verifier.restore("dev", "1.0", allow_downgrade=True)
    assert site.verifier.attest("dev").reason == "runs release 2.0"


@pytest.mark.parametrize("isolated", [True, False])
def test_neither_the_wire_nor_the_shared_keys_alone_give_the_link_key(site, tiny, isolated):
    """A factory's record holds those keys, and any later answer shows the install id."""
    board, recorder = tiny if isolated else without_isolation(tiny), Recorder()
    site.running("dev", board)
    with recorder.verifier(site) as verifier:
        verifier.install("dev", "1.0")
    home = site.verifier.home
    device = home.devices.get("dev")
    keys, install_id = device.credentials, device.install_id
    sent = b"".join(frame.body for frame in recorder.sent)
    assert install_id in recorder.requests[Kind.INSTALL]
    assert keys.link_root not in sent
    salt = home.database.seal.link_salt(keys.device_id, install_id)
    assert salt not in b"".join(recorder.replies.values())

    def outcome(key):
        return ingest(home, [Node(key, address_in(install_id)).seal(os.urandom(4))])[0].outcome

    for root in root_without_isolation(keys.device_id), keys.link_root:
        assert outcome(link_key(root, install_id)) == "forgery"
    assert outcome(link_key_of(home, device)) == "accepted"


@pytest.mark.parametrize("isolated", [True, False])
def test_only_the_device_knows_whether_its_data_is_fill(site, tiny, tmp_path, isolated):
    board = tiny if isolated else without_isolation(tiny)
    data = board.region(Role.DATA)

    def install_from(backup):
        """Return what the data region holds after an install by a home from that backup."""
        with Verifier.recover(backup, home := backup.with_suffix(".home")) as verifier:
            (home / "emulators").symlink_to(site.home / "emulators")
            verifier.install("dev", "1.0")
        with site.rack.open("dev") as machine:
            return contents(machine, data).rstrip(b"\xff")

    site.blank("dev", board)
    site.release("1.0", board)
    site.enroll("dev", board)
    site.verifier.back_up(tmp_path / "blank", unencrypted=True)
    site.verifier.install("dev", "1.0")
    site.rack.infect("dev", data.address, SETTINGS)
    assert install_from(tmp_path / "blank") == SETTINGS

    site.verifier.back_up(tmp_path / "running", unencrypted=True)
    site.verifier.erase("dev")
    assert install_from(tmp_path / "running") == b""


@pytest.fixture(scope="module")
def theirs():
    return SecretKey.generate()


@pytest.fixture
def signed(monkeypatch):
    """The key and the message of every signature that is made."""
    made, sign = [], SecretKey.sign
    monkeypatch.setattr(SecretKey, "sign", lambda k, m: made.append((k.public, m)) or sign(k, m))
    return made


def edit(home, *statements):
    with home.database.writing() as connection:
        for each in statements:
            connection.execute(each)


def plant(home, theirs, version, board, **terms):
    """Store a release under a worker's own key, which it lists as a former one of the home's."""
    image = Image("bin", board.slot, (Segment(board.slot.address, junk(64, version)),))
    package = Package.make(version, board, image, theirs.sign, **terms)
    edit(home, insert(schema.release_keys).values(number=0, key=theirs.public))
    home.releases.add(version, board, image, 0, None, package, theirs.public)
    return package


def test_a_worker_that_edits_during_a_restore_gets_no_consent_for_its_image(
    site, theirs, signed, monkeypatch
):
    site.running("dev", BOARD)
    home, follow = site.verifier.home, deploying.follow
    ours = home.release_keys.current()
    real = home.releases.package(site.verifier.releases()[0], BOARD, ours)

    def after_edits(*given, **more):
        edit(home, update(schema.releases).values(version="0.1"))
        plant(home, theirs, "1.0", BOARD)
        forge(home, "dev", release_key=theirs.public)
        return follow(*given, **more)

    monkeypatch.setattr(deploying, "follow", after_edits)
    signed.clear()
    site.verifier.restore("dev", "1.0", may_reset=False)
    assert [said[-32:] for key, said in signed if key == ours] == [sha256(real.manifest).digest()]
    with site.rack.open("dev") as machine:
        assert contents(machine, BOARD.region(Role.SLOT)).startswith(real.image)


def test_a_restore_signs_once_and_only_for_the_version_that_was_named(site, theirs, signed):
    site.blank("dev", BOARD)
    site.enroll("dev", BOARD)
    home = site.verifier.home
    site.release("1.0", BOARD, junk(64))
    device = home.devices.get("dev")
    consent = with_consent(home, device, shipments(home, "1.0")(device), None).consent
    assert consent(7) == consent(7)
    with pytest.raises(UnreachableError, match="order count"):
        consent(8)  # which would let a worker wipe it again later
    assert len(signed) == 2

    plant(home, theirs, "3.0", BOARD)
    edit(home, update(schema.releases).filter_by(version="1.0").values(version="2.0"))
    with pytest.raises(StateError, match="is damaged"):
        site.verifier.restore("dev", "2.0", may_reset=False)
    forge(home, "dev", release_key=theirs.public)
    with pytest.raises(StateError, match="needs the release key"):
        site.verifier.restore("dev", "3.0", may_reset=False)


def test_a_worker_does_not_choose_the_security_number_that_is_signed(site, tiny, theirs, signed):
    home, file, most = site.verifier.home, site.home / "new.bin", 2**32 - 1
    file.write_bytes(junk(64))

    def add(version, **more):
        return site.verifier.add_release(version, file, tiny, vectors=False, **more).security

    add("2.0", security=5)
    plant(home, theirs, "2.5", tiny, security=most)
    signed.clear()
    for version, statements in [
        ("3.0", []),
        ("2.1", [update(schema.releases).values(security=most)]),
        ("1.0", [update(schema.releases).values(security=5, ranks_as="0.1")]),
    ]:
        edit(home, *statements)
        with pytest.raises(StateError, match="give --security"):
            add(version)
    assert not signed
    edit(home, update(schema.releases).values(security=0))
    assert add("3.0") == 5


def test_a_machine_with_no_key_file_does_not_take_the_databases_word(site, tiny, theirs):
    site.running("dev", tiny)
    home = site.verifier.home
    sign = home.release_keys.secret().sign
    for name in "release.key", "release.key.pub":
        (site.home / name).unlink()
    edit(home, insert(schema.release_keys).values(number=9, key=theirs.public))
    with pytest.raises(StateError, match="key use"):
        site.verifier.transfer("dev", sign=sign)
    assert home.devices.get("dev").release_key != theirs.public


def test_a_transfer_is_of_the_device_that_the_operator_was_shown(site, tiny, signed):
    site.blank("dev", tiny)
    site.enroll("dev", tiny)
    with pytest.raises(StateError, match="another device"):
        site.verifier.transfer("dev", new_owner=True, device_id=bytes(16))
    assert not signed


@pytest.mark.parametrize("engine", ["postgresql"])
def test_a_fleets_first_key_signs_nothing_from_the_database_and_may_stay_where_it_is_made(
    site, tiny, theirs, tmp_path, signed
):
    plant(site.verifier.home, theirs, "1.0", tiny)
    invent(site.verifier.home, tiny, "dev")
    edit(site.verifier.home, delete(schema.release_keys))  # as before there were any
    (late := tmp_path / "operator").mkdir()  # a worker has opened the database first
    shutil.copy(site.home / "verifier.key", late)
    signed.clear()
    with Verifier(late, database_url=site.database_url) as verifier:
        verifier.home.release_keys.current()
        assert not signed
        verifier.home.refuse_stray_release_key()
    with Verifier(late, database_url=site.database_url) as verifier:
        verifier.home.refuse_stray_release_key()
