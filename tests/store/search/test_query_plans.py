"""On SQLite, the main queries go through their indexes, and a page is read without sorting all matches."""

import re

import pytest

from listwatch.model.entry import Entry, file_entry
from listwatch.query import parse_query
from listwatch.store import open_database
from listwatch.store.search.entries import search
from listwatch.store.search.log import read_changes
from listwatch.store.sqlite.session import Connection, SqliteSession
from tests.support.index import record


@pytest.fixture
async def sqlite(tmp_path):
    async with open_database(tmp_path / "plans.db") as database:
        yield database


@pytest.fixture
def plans(monkeypatch):
    """The plan of each statement that reads matches in order."""
    seen, fetch = [], SqliteSession.fetch

    async def explained(session, sql, *params):
        if "ORDER BY" in sql:
            seen.append("\n".join(row[3] for row in await fetch(session, f"EXPLAIN QUERY PLAN {sql}", *params)))
        return await fetch(session, sql, *params)

    monkeypatch.setattr(SqliteSession, "fetch", explained)
    return seen


@pytest.mark.parametrize(
    ("text", "index"),
    [
        ("ab" * 32, "version_sha256"),
        ("ab" * 20, "version_sha1"),
        ("ab" * 6, "version_sha1"),
        ("a@0 OR a@1", "listing_project"),
        ("name:=core.py", "label_name"),
        ("key:=core.py", "label_key"),
        ("core", "VIRTUAL TABLE"),
        ("core OR other", "VIRTUAL TABLE"),
        ("*.py", "VIRTUAL TABLE"),
        ("extension:py", "VIRTUAL TABLE"),
        ("core kind:file source:s size:>0", "VIRTUAL TABLE"),
        ("kind:symbol", "label_kind"),
        ("pkg:npm/a", "listing_project"),
        ("host:example.org", "version_place"),
        ("size:>1", "version_size"),
    ],
)
async def test_first_and_later_pages_use_an_index(sqlite, plans, text, index):
    values = {"size": 5, "sha256": "ab" * 32, "sha1": "ab" * 20, "host": "example.org"}
    files = [file_entry("core.py", listing=f"pkg:npm/a@{n}", **values) for n in range(2)]
    await record(sqlite, "s", [*files, Entry("symbol", "f", "f"), Entry("symbol", "g", "g")])
    first = await search(sqlite, parse_query(text), limit=1)
    assert (await search(sqlite, parse_query(text), cursor=first.next)).items
    assert index in plans[-1]
    for plan in plans:
        assert not re.search(r"SCAN [vl]\b|TEMP B-TREE", plan), plan


async def test_a_common_word_gives_way_to_a_narrow_term(sqlite, plans):
    await record(sqlite, "big", [file_entry(f"common{n}", size=n) for n in range(5100)])
    await record(sqlite, "small", [file_entry("common.txt"), Entry("hook", "common hook", "common hook")])
    for term, index in [
        ("size:>5090", "version_size"),
        ("source:small", "version_listing"),
        ("kind:hook", "label_kind"),
    ]:
        for read in (search, read_changes):
            await read(sqlite, parse_query(f"common {term}"))
            assert index in plans[-1]
    await read_changes(sqlite, parse_query(""), newest=True)
    assert plans[-1].startswith("SEARCH v USING INTEGER PRIMARY KEY")
    assert "TEMP B-TREE" not in plans[-1]


@pytest.mark.parametrize(
    ("text", "skipped"),
    [("size:>9000 size:<9100", 0), ("size:<9100 size:>9000", 0), ("size:>10 size:<20", 0), ("size:>0", 9000)],
)
async def test_a_page_reads_only_its_own_part_of_a_range(sqlite, monkeypatch, text, skipped):
    await record(sqlite, "s", [file_entry(f"f{n}", size=n) for n in range(10_000)])
    cursor = (await search(sqlite, parse_query(text), limit=skipped)).next if skipped else None
    steps, run = [], Connection.run

    async def counted(connection, statements, failures):
        await connection.set_progress_handler(lambda: steps.append(100), 100)
        return await run(connection, statements, failures)

    monkeypatch.setattr(Connection, "run", counted)
    assert (await search(sqlite, parse_query(text), limit=20, cursor=cursor)).items
    assert 0 < sum(steps) < 10_000
