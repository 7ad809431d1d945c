"""A device is taken back by a home that has lost it, renamed, and handed on."""

import hmac

import pytest
from sqlalchemy import delete

from rasura.board import Role, load_board
from rasura.errors import StateError, UsageError, VerificationError
from rasura.protocol.messages import Kind
from rasura.protocol.release_key import SecretKey, encode_public
from rasura.store.links import Links
from rasura.store.schema import devices, events, links
from rasura.transport import Port
from rasura.verifier import Verifier
from rasura.verifier.handover import export_records, import_records, public_key
from tests.support.attack_bench import contents, without_isolation
from tests.support.attack_wire import Recorder, Relay
from tests.support.gateway import converse, stored
from tests.support.mqtt import SIGNED
from tests.support.qemu import shrunk
from tests.support.site import Site, junk, on_both_engines

NEW_KEY = SecretKey.generate()


def lose(site):
    """Leave the database as a backup from before any enrolment has it."""
    with site.verifier.home.database.writing() as connection:
        for table in events, links, devices:
            connection.execute(delete(table))


@pytest.fixture(
    params=["guard", "latch", "none", pytest.param("microbit", marks=pytest.mark.sweep)]
)
def board(request, tiny):
    if request.param == "latch":
        return shrunk("nrf52840", slot="0x4000", staging="0x8000", data="0x1000", ram="0x4000")
    if request.param == "microbit":
        return shrunk("microbit", slot=0x1000, data=0x400, trusted=0x800, ram=0x1800)
    return tiny if request.param == "guard" else without_isolation(tiny)


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    """Another home, with other keys."""
    Verifier.init(home := tmp_path_factory.mktemp("stranger")).close()
    with Site(home) as other:
        yield other


def lend(site, other, name):
    (other.home / "emulators").mkdir(exist_ok=True)
    (other.home / "emulators" / name).symlink_to(site.home / "emulators" / "dev")


def test_a_lost_device_is_adopted_with_its_data_and_serves_as_before(site, board):
    site.running("dev", board)
    before, data = site.verifier.home.devices.get("dev"), board.region(Role.DATA)
    site.rack.infect("dev", data.address, b"settings")
    lose(site)
    trusted = "affirming" if board.keeps_secret else "none"
    assert site.verifier.adopt("found", "emu:dev", board).verdict == trusted
    assert site.verifier.home.devices.get("found").credentials == before.credentials
    assert site.verifier.install("found", "1.0").verdict == trusted
    with site.rack.open("dev") as machine:
        assert contents(machine, data).startswith(b"settings")


def test_an_adopted_chain_starts_far_from_the_old_and_its_link_works(site):
    site.running("dev", board := load_board("virt-m0"))
    lose(site)
    recorder = Recorder()
    with recorder.verifier(site) as verifier:
        verifier.adopt("dev", "emu:dev", board)
    assert int.from_bytes(recorder.requests[Kind.EXAMINE][22:26], "little") > 2**30
    Links(site.verifier.home.database).adopt()
    assert "accepted" in {outcome for _, outcome in converse(site, "dev", 3)}


def test_adoption_hides_no_infection(site, tiny, cli, tmp_path):
    site.running("dev", tiny)
    site.rack.infect("dev")
    lose(site)
    (file := tmp_path / "board.toml").write_text(tiny.text)
    outcome = cli("device", "adopt", "dev", "--port", "emu:dev", "--board", file, "--json")
    assert (outcome.status, outcome.json["devices"][0]["quarantined"]) == (1, True)


def test_a_recording_or_another_homes_device_is_not_adopted(site, tiny, stranger):
    class Replayer(Relay):
        def message(self, request):
            if request[0] == Kind.READ_RECORD:
                return recorder.replies[Kind.READ_RECORD]
            return super().message(request)

    site.running("dev", tiny)
    with (recorder := Recorder()).verifier(site) as verifier:
        verifier.install("dev", "1.0")
    lose(site)
    with Replayer().verifier(site) as verifier, pytest.raises(VerificationError, match="MAC"):
        verifier.adopt("dev", "emu:dev", tiny)
    lend(site, stranger, "theirs")
    with pytest.raises(VerificationError, match="no record of this home's"):
        stranger.verifier.adopt("dev", "emu:theirs", tiny)
    assert site.verifier.status() == []


def test_a_known_revoked_or_removed_device_is_not_adopted(site, tiny):
    site.running("dev", tiny)
    for step, problem in [
        (lambda name: None, "enrolled as dev"),
        (site.verifier.revoke, "which is revoked"),
        (site.verifier.remove, "revoked and removed"),
    ]:
        step("dev")
        with pytest.raises(StateError, match=problem):
            site.verifier.adopt("other", "emu:dev", tiny)


def test_signed_orders_allow_neither_adoption_nor_transfer(site, tiny):
    site.running("dev", tiny, SIGNED)
    with pytest.raises(UsageError, match="signed orders"):
        site.verifier.transfer("dev", new_owner=True)
    lose(site)
    with pytest.raises(StateError, match="signed orders"):
        site.verifier.adopt("dev", "emu:dev", tiny)


@pytest.mark.parametrize("first_order", ["attest", "erase"])
def test_the_operators_first_order_gives_a_factorys_device_its_record(
    site, tiny, stranger, tmp_path, first_order
):
    site.blank("dev", tiny)
    lend(site, stranger, first_order)
    home, factory = site.verifier.home, stranger.verifier
    factory.enroll(first_order, f"emu:{first_order}", tiny, None, public_key(home))
    export_records(factory.home, tmp_path / "records")
    with pytest.raises(VerificationError, match="no record"):
        site.verifier.adopt("dev", "emu:dev", tiny)
    records = (tmp_path / "records").read_bytes()
    import_records(home, records, public_key(factory.home), port="emu:dev")
    getattr(site.verifier, first_order)(first_order)
    lose(site)
    assert "no firmware" in site.verifier.adopt("dev", "emu:dev", tiny).reason


def test_a_new_release_key_keeps_the_device_and_shuts_out_the_old(site, board, cli, tmp_path):
    site.running("dev", board)
    key, before = NEW_KEY, site.verifier.home.devices.get("dev").credentials
    (public := tmp_path / "new.pub").write_bytes(encode_public(key.public))
    for _ in range(2):  # the second finds nothing to do, and so needs no key
        assert cli("device", "transfer", "dev", "--release-key", public).status == 0
    assert site.verifier.home.devices.get("dev").credentials == before
    with pytest.raises(StateError, match="not signed by the release key"):
        site.verifier.install("dev", "1.0")
    with pytest.raises(StateError, match="needs the release key"):
        site.verifier.transfer("dev")

    site.verifier.home.release_keys.use(key.public)
    (file := tmp_path / "new.bin").write_bytes(junk(64))
    site.verifier.add_release("2.0", file, board, vectors=False, sign=key.sign)
    standing = site.verifier.install("dev", "2.0")
    assert standing.verdict == ("affirming" if board.keeps_secret else "none")


def test_a_sold_device_keeps_nothing_of_its_seller(site, board, cli, stranger):
    site.running("dev", board)
    seller = site.verifier.home.devices.get("dev").credentials
    site.rack.infect("dev", board.region(Role.DATA).address, b"settings")
    for _ in range(2):
        assert cli("device", "transfer", "dev", "--new-owner").status == 0
    assert site.verifier.status("dev")[0].reason == "revoked: given up to a new owner"
    with site.rack.open("dev") as machine:
        for region in board.having(Role.SLOT, Role.DATA):
            assert not contents(machine, region).strip(b"\xff")

    lend(site, stranger, name := f"bought-{board.name}")
    stranger.verifier.enroll(name, f"emu:{name}", board)
    buyer = stranger.verifier.home.devices.get(name).credentials
    for key in "device_id", "mac_key", "link_root", "order_key":
        assert getattr(buyer, key) != getattr(seller, key)
    site.verifier.remove("dev")
    with pytest.raises(VerificationError, match="no record of this home's"):
        site.verifier.adopt("dev", "emu:dev", board)


@on_both_engines
def test_a_renamed_device_takes_all_that_is_its_own(site, cli):
    site.running("dev", load_board("virt-m0"))
    site.verifier.move("dev", Port("emu:dev", reset_command="true"))
    converse(site, "dev", 2)
    history, readings = site.verifier.history("dev"), [each.data for each in stored(site)]
    site.verifier.send("dev", b"level=7")
    assert cli("device", "rename", "dev", "dev").status == 5
    assert cli("device", "rename", "dev", "pump").status == 0
    assert [(each.name, each.verdict) for each in site.verifier.status()] == [("pump", "affirming")]
    assert site.verifier.history("pump")[:-1] == history
    assert [each.data for each in stored(site, "pump")] == readings != []
    assert site.verifier.port("pump").reset_command == "true"
    assert [each.data for each in site.verifier.downlinks("pump")] == [b"level=7"]
    assert site.verifier.attest("pump", may_reset=False).verdict == "affirming"


def test_a_state_that_the_rom_misread_once_is_not_believed_for_good(site, tiny):
    site.running("dev", tiny)
    keys = (before := site.verifier.home.devices.get("dev")).credentials

    class Misreading(Relay):
        """Answers as a ROM does that cannot read its state, under the device's own MAC."""

        def message(self, request):
            reply = super().message(request)
            if request[0] == Kind.READ_RECORD:
                said = reply[2:18] + b"\xff" * 4 + bytes(32) + reply[54:-32]
                return reply[:2] + said + mac(reply[:2] + request + said)
            if request[0] == Kind.EXAMINE:
                said = reply[2:62] + b"\xff" * 8 + reply[70:74]
                covered = reply[:2] + request[:-32] + said + reply[106:202]
                return reply[:2] + said + mac(covered) + reply[106:]
            return reply

    def mac(message):
        return hmac.digest(keys.mac_key, message, "sha256")

    with Misreading().verifier(site) as verifier:
        assert verifier.attest("dev").verdict == "affirming"
        with pytest.raises(VerificationError, match="cannot read whose"):
            verifier.transfer("dev", NEW_KEY.public)
    after = site.verifier.home.devices.get("dev")
    for kept in "release_key", "order_count", "security_number":
        assert getattr(after, kept) == getattr(before, kept)
