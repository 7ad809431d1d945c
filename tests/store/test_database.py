import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, text, update

from rasura.errors import StateError
from rasura.store.database import Database
from rasura.store.schema import metadata, segments
from rasura.verifier import Verifier
from tests.support.homes import clone
from tests.support.site import junk, on_both_engines


@pytest.fixture
def home(new_home, tmp_path):
    return clone(new_home, tmp_path / "closed")


def test_every_commit_reaches_the_disk(site):
    expected = {"journal_mode": "wal", "synchronous": 2, "fullfsync": 1, "foreign_keys": 1}
    with site.verifier.home.database.reading() as connection:
        assert {name: connection.scalar(text(f"PRAGMA {name}")) for name in expected} == expected


@on_both_engines
def test_the_migrations_give_exactly_the_schema(site):
    with site.verifier.home.database.reading() as connection:
        options = {"compare_type": True, "compare_server_default": True}
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, metadata) == []
        for table in metadata.tables.values():
            key = inspect(connection).get_pk_constraint(table.name)["constrained_columns"]
            assert key == [column.name for column in table.primary_key]


def test_a_newer_database_is_refused_and_left_alone(home):
    database = Database(home / "rasura.db")
    with database.writing() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    database.close()
    before = (home / "rasura.db").read_bytes()
    with pytest.raises(StateError, match="newer rasura"):
        Verifier(home)
    assert (home / "rasura.db").read_bytes() == before


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda data: junk(len(data)), "database"),
        (lambda data: data[: len(data) // 2], "database"),
        (lambda data: data[:4096] + junk(len(data) - 4096), "database"),
        (lambda data: b"", "empty-database"),
    ],
    ids=["junk", "cut short", "pages spoilt", "empty"],
)
def test_a_damaged_database_never_signs(home, change, code):
    file = home / "rasura.db"
    file.write_bytes(change(file.read_bytes()))
    with pytest.raises(StateError) as refusal, Verifier(home) as verifier:
        verifier.home.keys.current().sign(b"message")
    assert refusal.value.code == code


@pytest.mark.parametrize(
    ("lost", "code"), [("rasura.db", "no-database"), ("verifier.key", "no-key")]
)
def test_half_a_home_never_signs(home, lost, code):
    (home / lost).unlink()
    with pytest.raises(StateError) as refusal, Verifier(home) as verifier:
        verifier.home.keys.current().sign(b"message")
    assert refusal.value.code == code


def test_a_key_whose_database_is_lost_does_not_start_again_at_leaf_zero(home):
    (home / "rasura.db").unlink()
    with pytest.raises(StateError, match="has a key already"):
        Verifier.init(home)


@on_both_engines
def test_a_release_that_was_altered_in_the_store_wipes_no_device(site, tiny):
    site.running("dev", tiny)
    with site.verifier.home.database.writing() as connection:
        connection.execute(update(segments).values(data=junk(64)))
    with pytest.raises(StateError, match="damaged"):
        site.verifier.restore("dev", "1.0")
    assert site.verifier.attest("dev").verdict.trusted
