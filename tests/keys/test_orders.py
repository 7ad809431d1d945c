"""What each of a home's keys can do, and what whoever lacks one cannot."""

import os
import shutil
from dataclasses import replace

import pytest

from bench.node import Node, link_key_of
from rasura.board import Role
from rasura.errors import StateError, UsageError
from rasura.fleet.ingest import ingest
from rasura.protocol.link_keys import address_in, link_key, root_without_isolation
from rasura.protocol.messages import Kind, RefusedError, Status
from rasura.protocol.package import Package
from rasura.protocol.release_key import SecretKey
from rasura.store.move import move_store
from rasura.store.releases import Releases
from rasura.verifier import Verifier
from tests.support.attack_bench import contents, flash_of, without_isolation
from tests.support.attack_wire import Recorder
from tests.support.gateway import registered
from tests.support.site import Site, junk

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
    site, tiny, postgres, tmp_path, monkeypatch
):
    site.running("dev", tiny)
    move_store(site.home / "rasura.db", url := postgres.new_database())
    (disk := tmp_path / "worker").mkdir()
    shutil.copy(site.home / "verifier.key", disk)
    (disk / "emulators").symlink_to(site.home / "emulators")
    worker, theirs = Site(disk, database_url=url), SecretKey.generate()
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
