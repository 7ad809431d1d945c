"""A home on PostgreSQL, and the way there."""

import contextlib
import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select, text

from rasura.errors import StateError
from rasura.store.database import Database
from rasura.store.move import move_store
from rasura.store.schema import fence, metadata
from rasura.verifier import Verifier
from tests.support.clock import Clock
from tests.support.site import junk, on_both_engines, on_postgresql


def everything(database):
    with database.reading() as connection:
        return {
            table.name: connection.execute(select(table).order_by(*table.primary_key)).all()
            for table in metadata.sorted_tables
            if table is not fence
        }


def signs(home, url=None):
    with (
        contextlib.suppress(StateError),
        Verifier(home, database_url=url, **Clock().options) as verifier,
    ):
        return bool(verifier.home.keys.current().sign(b"message"))
    return False


def test_a_moved_home_is_whole_and_only_the_new_one_signs(site, tiny, cli, postgres, monkeypatch):
    site.running("dev", tiny)
    before, url = everything(site.verifier.home.database), postgres.new_database()
    assert cli("store", "move", url, "--json").json["rows"]["devices"] == 1

    with pytest.raises(StateError, match="has moved"):
        site.verifier.home.keys.current().sign(b"from a process that had it open")
    assert "RASURA_DATABASE_URL" in cli("status").stderr
    assert "already moved" in cli("store", "move", postgres.new_database()).stderr
    with Verifier(site.home, database_url=url) as moved:
        assert everything(moved.home.database) == before
    monkeypatch.setenv("RASURA_DATABASE_URL", url)
    assert cli("restore", "dev", "--release", "1.0").status == 0


@pytest.mark.parametrize("commits", [0, 1, 2])
def test_an_interrupted_move_never_leaves_two_signers(site, postgres, monkeypatch, commits):
    url, writing, count = postgres.new_database(), Database.writing, itertools.count()

    @contextlib.contextmanager
    def interrupted(database):
        with writing(database) as connection:
            yield connection
            if next(count) == commits:
                raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Database, "writing", interrupted)
        with pytest.raises(KeyboardInterrupt):
            move_store(site.home / "rasura.db", url)
    assert (signs(site.home), signs(site.home, url)) == (commits < 2, False)
    assert move_store(site.home / "rasura.db", url)[1]["owner"] == 1
    assert (signs(site.home), signs(site.home, url)) == (False, True)


def test_a_database_that_holds_a_home_is_not_moved_into(site, cli, postgres, tmp_path):
    url = postgres.new_database()
    Verifier.init(tmp_path / "other", database_url=url).close()
    assert not (tmp_path / "other" / "rasura.db").exists()
    assert "holds a home already" in cli("store", "move", url).stderr
    assert signs(site.home)
    assert signs(tmp_path / "other", url)


def test_a_bad_url_is_explained_without_its_password(cli, postgres):
    wrong = postgres.url("postgres").replace("rasura:", "rasura:hunter2")
    for url, status in (wrong, 5), ("mysql://u:hunter2@/d", 2), ("hunter2", 2):
        outcome = cli("store", "move", url)
        assert outcome.status == status
        assert "hunter2" not in outcome.stderr


@on_both_engines
def test_writers_that_read_and_then_write_take_turns(site, tiny):
    (site.home / "image.bin").write_bytes(junk(256))
    with ThreadPoolExecutor(6) as pool:
        added = pool.map(
            lambda _: site.verifier.add_release(
                "1.0", site.home / "image.bin", tiny, vectors=False
            ),
            range(6),
        )
    assert len({release.id for release in added}) == 1


@on_postgresql
def test_a_server_that_crashes_gives_no_index_out_again(site, postgres):
    name = site.database_url.rpartition("/")[2]
    postgres.execute(f"ALTER DATABASE {name} SET synchronous_commit = off")
    with Verifier(site.home, database_url=site.database_url, **Clock().options) as verifier:
        signatures = [(key := verifier.home.keys.current()).sign(b"same") for _ in range(3)]
        postgres.crash()
        postgres.start()
        signatures += [verifier.home.keys.current().sign(b"same") for _ in range(3)]
        assert verifier.home.keys.current().generation > key.generation  # it may be a replica now
        with verifier.home.database.writing() as connection:
            assert connection.scalar(text("SHOW synchronous_commit")) == "on"
    assert len(set(signatures)) == 6
