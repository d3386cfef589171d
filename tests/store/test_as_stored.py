"""The database's own comparison, after which the crawl looks no closer: it must never call a changed entry the same."""

from dataclasses import fields, replace
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from listwatch.model.entry import Change, Entry, dir_entry, file_entry
from listwatch.model.tables import EntryTable
from listwatch.store.rows import url_tail, url_tails
from listwatch.store.write.entries import EntryWriter
from listwatch.store.write.ids import Counters
from tests.support.index import record

BARE = Entry("symbol", "k", "n", listing="a")
FULL = file_entry(
    "d/é 1.zip",
    size=1024,
    sha256="ab" * 32,
    sha1="cd" * 20,
    modified=datetime(2024, 5, 6, tzinfo=UTC),
    url="http://example.org/pub/d/%C3%A9%201.zip",
    host="example.org",
    attrs={"etag": "1"},
    size_slack=100,
    modified_slack=60,
    listing="a",
)
OTHER_VALUES = {
    "kind": ["dir"],
    # The second has the hash of "plumless".
    "key": ["K", "buckeroo"],
    "name": ["N"],
    "path": [None, "k", "e/é 1.zip"],
    "size": [None, 0, 1025],
    "sha256": [None, "ab" * 31 + "ac"],
    "sha1": [None, "cd" * 19 + "ce"],
    "modified": [None, datetime(1970, 1, 1, tzinfo=UTC), datetime(2024, 5, 6, 0, 0, 0, 1000, tzinfo=UTC)],
    "url": [None, "http://example.org/new/d/%C3%A9%201.zip", "http://example.org/?id=1"],
    "host": [None, "example.com"],
    "attrs": [{}, {"etag": "2"}, {"etag": 1}],
    "size_slack": [0, 1],
    "modified_slack": [0, 1],
    "listing": ["b", "unknown"],
    "summary": [True],
}


async def as_stored(database, entries):
    async with database.write() as transaction:
        writer = EntryWriter(transaction, database.dialect, Counters(transaction), 1)
        return sorted(await writer.as_stored(EntryTable.of(entries)))


def test_every_field_that_a_page_can_give_is_tried():
    others = {"source", "first_seen", "last_changed", "change_id", "digest_is_listed"}
    assert {it.name for it in fields(Entry)} == OTHER_VALUES.keys() | others


@pytest.mark.parametrize("stored", [BARE, FULL, replace(FULL, key="plumless", url="http://example.org/?id=2")])
async def test_an_entry_that_differs_in_any_field_is_not_as_stored(database, stored):
    await record(database, "site", [stored, file_entry("x", listing="b")])
    variants = [replace(stored, **{name: value}) for name, values in OTHER_VALUES.items() for value in values]
    variants = [it for it in variants if it != stored]
    assert await as_stored(database, [*variants, stored]) == [len(variants)]
    # Alone, its empty columns are not sent.
    for entry in variants:
        assert await as_stored(database, [entry]) == [], entry
    assert await as_stored(database, [stored]) == [0]


async def test_only_the_current_versions_of_the_source_count(database):
    files = [file_entry(str(number), size=number) for number in range(1500)]
    await record(database, "site", files[1:])
    await record(database, "site", [Change("changed", replace(files[1], size=0)), Change("removed", files[2])])
    await record(database, "other", files)
    assert await as_stored(database, files) == list(range(3, 1500))


async def test_an_entry_is_not_taken_for_one_with_its_key_or_its_hash(database):
    await record(database, "site", [file_entry("plumless", listing="a"), dir_entry("x", listing="a")])
    asked = [file_entry(key, listing="a") for key in ("buckeroo", "x", "plumless")]
    async with database.write() as transaction:
        writer = EntryWriter(transaction, database.dialect, Counters(transaction), 1)
        assert await writer.current([it.identity for it in asked[:2]]) == {}
        assert list(await writer.current_of(EntryTable.of(asked))) == [2]
        # With many to look for, the listing is read whole instead.
        many = [*asked, *(file_entry(str(number), listing="a") for number in range(100))]
        assert list(await writer.current_of(EntryTable.of(many))) == [2]


@given(
    st.lists(
        st.tuples(st.sampled_from(["file", "dir"]), st.text(st.characters(min_codepoint=1, codec="utf-8"))), min_size=1
    )
)
def test_urls_are_cut_as_they_are_put_together_again(entries):
    kinds, paths = zip(*entries, strict=True)
    assert url_tails(kinds, paths) == [path and url_tail(kind, path) for kind, path in entries]
