"""An index goes from SQLite to PostgreSQL and back."""

import random
import sqlite3
from contextlib import closing

import pytest

from listwatch.errors import StoreError, UsageError
from listwatch.model.entry import file_entry
from listwatch.query import parse_query
from listwatch.store import open_database
from listwatch.store.search.entries import stream
from listwatch.store.search.log import last_change_id, read_changes
from listwatch.store.targets import register_targets
from listwatch.store.upkeep import copying
from listwatch.store.upkeep.copying import copy_index, tables_of
from tests.support.autoindex import autoindex
from tests.support.cli import Cli
from tests.support.crawling import Watch
from tests.support.index import record
from tests.support.postgres import PASSWORD
from tests.support.queries import random_entry
from tests.support.server import Server


@pytest.fixture
async def original(tmp_path):
    async with open_database(tmp_path / "original.db") as database:
        entries = {entry.identity: entry for entry in map(random_entry, [random.Random(1)] * 400)}
        await record(database, "random", list(entries.values()))
        await register_targets(database, ["hook", "Zed", "é"])
        yield database


@pytest.fixture
async def server(postgres_url):
    async with open_database(postgres_url) as database:
        yield database


async def answers(database):
    found = [[it async for it in stream(database, parse_query(text))] for text in ("", "strasse", "*.py", "symbol")]
    return found, await read_changes(database, parse_query("", changes=True), limit=0)


def dump(file):
    with closing(sqlite3.connect(file)) as connection:
        tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB '*_text*'")
        return {name: set(connection.execute(f"SELECT * FROM {name}")) for (name,) in tables.fetchall()}


async def test_both_schemas_have_the_same_tables_columns_and_counters(original, server):
    async def shape(database):
        async with database.read() as view:
            return await tables_of(view, database), set(await view.fetch("SELECT name FROM counter"))

    tables, counters = await shape(original)
    assert (tables, counters) == await shape(server)
    assert {"version", "page", "target"} < {table.name for table in tables}
    assert all(table.key for table in tables)


async def test_a_round_trip_changes_no_row_and_crawls_go_on_from_the_copy(original, server, tmp_path, monkeypatch):
    monkeypatch.setattr(copying, "_BATCH_BYTES", 5000)
    tree = {"a": {"x": 1}, "b": {f"f{n}": n for n in range(30)}}
    with Server(autoindex(tree)) as site:
        watch = Watch(original, type="directory", url=site.url)
        await watch.crawl()
        tree["a"]["x"], tree["b"] = 2, {"f0": 0}
        await watch.crawl()
        assert watch.report.held == 29
        await copy_index(original, server)
        assert await answers(server) == await answers(original)
        await server.backup(tmp_path / "back.db")
        async with open_database(tmp_path / "back.db") as back:
            assert await answers(back) == await answers(original)
        assert dump(tmp_path / "back.db") == dump(original.location)

        watch.database = server
        assert await watch.crawl() == sorted(("removed", f"b/f{n}") for n in range(1, 30))
    assert watch.changes[0].id == await last_change_id(original) + 1


async def test_the_copy_shows_one_moment(original, server, monkeypatch):
    before, batches = await answers(original), copying._batches

    async def with_writes(view, table, tally):
        await record(original, "later", [file_entry(f"after {table.name}")])
        async for rows in batches(view, table, tally):
            yield rows

    monkeypatch.setattr(copying, "_batches", with_writes)
    await copy_index(original, server)
    assert await answers(server) == before != await answers(original)


async def test_a_copy_that_differs_is_not_kept_and_can_be_made_again(postgres, postgres_url, original, server):
    postgres.sql(
        "CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.size = 7; RETURN NEW; END $$;"
        "CREATE TRIGGER spoil BEFORE INSERT ON version FOR EACH ROW WHEN (NEW.id = 99) EXECUTE FUNCTION spoil()",
        postgres_url,
    )
    with pytest.raises(StoreError, match=r"table version .* differs"):
        await copy_index(original, server)
    assert await answers(server) == ([[]] * 4, [])
    postgres.sql("DROP TRIGGER spoil ON version", postgres_url)
    await copy_index(original, server)
    assert await answers(server) == await answers(original)


async def test_only_an_empty_index_is_written_to(original, server):
    await register_targets(server, ["hook"])
    before = await answers(original)
    for source, destination in ((original, server), (server, original), (original, original)):
        with pytest.raises(UsageError, match="already in use"):
            await copy_index(source, destination)
    assert await answers(original) == before


async def test_the_command_says_what_it_copied_and_keeps_the_password_to_itself(original, postgres_url, tmp_path):
    cli = Cli(tmp_path, original.location)
    said = cli.run("copy", postgres_url).stderr
    assert f"Copied 1 source and {await last_change_id(original)} changes to postgresql://listwatch@" in said
    refused = cli.run("copy", postgres_url, status=2).stderr
    assert PASSWORD not in said + refused
    assert "no index" in cli.run("copy", "--db", "absent.db", "new.db", status=1).stderr
    assert not (tmp_path / "new.db").exists()


async def test_a_faulty_destination_is_refused_without_being_quoted(original, tmp_path):
    cli = Cli(tmp_path, original.location)
    said = cli.run("copy", "original.db", f"postgresql://me:{PASSWORD}@db.invalid/x", status=2).stderr
    assert "copy --db FROM TO" in said
    assert PASSWORD not in said
    for directory in ("config", "new/"):
        assert "DB names a directory: name a new file" in cli.run("copy", directory, status=2).stderr
    assert not (tmp_path / "new").exists()
    assert "home directory" in cli.run("copy", "~no-such-user/x.db", status=2).stderr
