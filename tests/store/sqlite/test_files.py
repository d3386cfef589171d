"""Files that cannot serve as an index get a clear error, and are left as they were."""

import asyncio
import os
import resource
import signal
import sqlite3
from contextlib import closing

import pytest

from listwatch.errors import Busy, DeadlineExceeded, NoIndex, StoreError
from listwatch.model.entry import file_entry
from listwatch.store import open_database
from listwatch.store.sqlite import schema
from tests.compatibility.released import FORMAT_1, restore
from tests.support.autoindex import autoindex
from tests.support.cli import Cli
from tests.support.index import record
from tests.support.server import Server

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"


@pytest.fixture
async def file(tmp_path):
    async with open_database(tmp_path / "index.db") as database:
        await record(database, "s", [file_entry(f"f{n}") for n in range(500)])
    return tmp_path / "index.db"


def run_sql(file, script):
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript(script)


def foreign(file):
    file.unlink()
    run_sql(file, "CREATE TABLE theirs (x)")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda file: file.write_text("notes\n" * 100), "not a listwatch database"),
        (foreign, "another program's database"),
        (lambda file: run_sql(file, "PRAGMA user_version = 999"), "newer listwatch"),
        (lambda file: file.write_bytes(file.read_bytes()[:10_000]), "corrupt"),
    ],
    ids=["text", "foreign", "newer", "cut short"],
)
async def test_a_file_that_is_not_ours_to_use_is_left_alone(file, spoil, message):
    spoil(file)
    before = file.read_bytes()
    with pytest.raises(StoreError, match=message):
        async with open_database(file) as database:
            await record(database, "s", [file_entry("new")])
    assert file.read_bytes() == before


async def test_a_backup_may_have_any_file_name(file, tmp_path):
    copy = tmp_path / os.fsdecode(b"caf\xe9.db")
    async with open_database(file) as database:
        await database.backup(copy)
    async with open_database(copy, create=False) as database, database.read() as view:
        assert await view.fetch("SELECT entries FROM source") == [(500,)]


async def test_reading_does_not_create_an_index(tmp_path):
    with pytest.raises(NoIndex):
        async with open_database(tmp_path / "none.db", create=False):
            pass
    assert list(tmp_path.iterdir()) == []


def test_a_read_only_index_can_be_searched_but_not_crawled_into(tmp_path, file):
    cli = Cli(tmp_path, file)
    if os.geteuid() == 0:
        # Root writes to any file, unless it gives up that power.
        cli.prefix = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    file.chmod(0o444)
    before = file.read_bytes()
    with Server(autoindex({"a": 1})) as site:
        assert "read-only" in cli.run("crawl", site.url, status=1).stderr
    assert len(cli.records("search", "name:=f7")) == 1
    assert file.read_bytes() == before


def test_a_read_only_index_of_an_older_format_is_read_backed_up_and_copied_as_it_is(tmp_path):
    restore(FORMAT_1, str(file := tmp_path / "old.db"))
    cli, before = Cli(tmp_path, file), file.read_bytes()
    if os.geteuid() == 0:
        cli.prefix = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    file.chmod(0o444)
    cli.run("backup", "backup.db")
    cli.run("copy", "copy.db")
    assert "read-only" in cli.run("forget", "mirror", "--yes", status=1).stderr
    for view in (("search", "notes"), ("changes", "--since", "2025-03-02"), ("status",)):
        shown = cli.records(*view)
        assert shown
        for name in ("backup.db", "copy.db"):
            assert Cli(tmp_path, str(tmp_path / name)).records(*view) == shown
    assert file.read_bytes() == before


def test_a_full_disk_loses_nothing_and_the_next_crawl_completes(tmp_path, file):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    cli = Cli(tmp_path, file)
    with Server(autoindex({"big": {f"file-{n}.tar.gz": n for n in range(5000)}})) as site:
        with cli.start("crawl", site.url, preexec_fn=limit_file_size) as process:
            _, errors = process.communicate(timeout=60)
        assert (process.returncode, "disk is full" in errors, "Traceback" in errors) == (1, True, False), errors
        assert {it["state"] for it in cli.records("status")} == {"failing"}
        cli.run("crawl", site.url)
    assert {it["state"] for it in cli.records("status")} == {"ok"}
    assert len(cli.records("changes")) == 500 + 5001


async def test_a_migration_applies_whole_or_not_at_all(file, tmp_path, monkeypatch):
    step = tmp_path / "next.sql"
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, step])
    step.write_text("ALTER TABLE source ADD COLUMN note TEXT;\nDROP TABLE nothing_of_the_kind;\n")
    with pytest.raises(StoreError):
        async with open_database(file):
            pass
    step.write_text("ALTER TABLE source ADD COLUMN note TEXT;\n")
    async with open_database(file) as database, database.read() as view:
        assert await view.fetch("SELECT entries, note FROM source") == [(500, None)]


async def test_several_openers_can_create_one_index_at_once(tmp_path):
    async def open_and_write(name):
        async with open_database(tmp_path / "new.db") as database:
            await record(database, name, [file_entry("f")])

    await asyncio.gather(*map(open_and_write, "abcd"))
    async with open_database(tmp_path / "new.db") as database, database.read() as view:
        assert await view.fetch("SELECT count(*) FROM version") == [(4,)]


async def test_a_read_past_its_deadline_is_stopped_and_its_connection_reused(file):
    async with open_database(file) as database:
        with pytest.raises(DeadlineExceeded):
            async with database.read(0.05) as view:
                await view.fetch(ENDLESS)
        async with database.read(30) as view:
            assert await view.fetch("SELECT count(*) FROM version") == [(500,)]


async def test_a_lease_that_was_taken_over_can_no_longer_commit(database):
    async with database.lease("source s") as lease:
        async with database.write() as transaction:
            transaction.execute("UPDATE lease SET token = 'another'")
        with pytest.raises(Busy):
            async with database.write(lease):
                pass


@pytest.mark.parametrize("fault", ["UPDATE source SET name = NULL", "INSERT OR ROLLBACK INTO source (id) VALUES (1)"])
async def test_nothing_is_committed_after_a_write_that_was_sent_ahead_has_failed(file, fault):
    async def write(database):
        async with database.write() as transaction:
            transaction.execute("DELETE FROM version WHERE id <= 100")
            transaction.execute(fault)
            # More than may wait at once.
            for number in range(400, 430):
                await transaction.send()
                transaction.execute("DELETE FROM version WHERE id = ?", number)

    async with open_database(file) as database:
        with pytest.raises(StoreError, match="constraint failed"):
            await write(database)
        async with database.write() as transaction:
            assert await transaction.fetch("SELECT count(*) FROM version") == [(500,)]
