"""The peers' sources are used only if they are the pinned ones."""

import hashlib
import tarfile

import pytest

from rasura.errors import InputError
from rasura.lab import crates


@pytest.fixture
def pinned(tmp_path, monkeypatch):
    monkeypatch.setenv("CARGO_HOME", str(tmp_path))
    monkeypatch.setattr(crates, "FOLDER", tmp_path / "peers")
    path = tmp_path / "registry" / "cache" / "mirror" / "peer-1.0.crate"
    path.parent.mkdir(parents=True)
    with tarfile.open(path, "w:gz") as archive:
        archive.add(__file__, "peer-1.0/source")
    return crates.Crate("peer", "1.0", hashlib.sha256(path.read_bytes()).hexdigest())


def test_only_a_crate_with_the_pinned_checksum_is_unpacked(pinned):
    with pytest.raises(InputError, match="SHA-256"):
        crates.Crate("peer", "1.0", "0" * 64).unpacked()
    assert not any(crates.FOLDER.iterdir())
    assert (pinned.unpacked() / "source").is_file()


def test_a_crate_that_another_process_unpacks_meanwhile_is_used(pinned, monkeypatch):
    def overtaken(crate):
        monkeypatch.setattr(crates.Crate, "_archive", archive)
        crate.unpacked()
        return archive(crate)

    archive = crates.Crate._archive
    monkeypatch.setattr(crates.Crate, "_archive", overtaken)
    assert (pinned.unpacked() / "source").is_file()
    assert [path.name for path in crates.FOLDER.iterdir()] == ["peer-1.0"]
