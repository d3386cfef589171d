"""What a newer extractor reads differently in an unchanged page is no news."""

from dataclasses import replace

import pytest

from listwatch.extract.sites.directory.extractor import DirectoryExtractor
from listwatch.model.entry import file_entry
from listwatch.model.page import TableExtraction
from tests.support.autoindex import autoindex
from tests.support.crawling import Watch
from tests.support.server import Server


def misread(extract):
    """An older extractor that takes directories for files, drops a row, and takes a counter for the size."""

    def older(self, page):
        found, table = extract(self, page)
        entries = [file_entry(it.key) if it.kind == "dir" else replace(it, size=100) for it in table]
        entries += [file_entry("banner.png")]
        kept = [it for it in entries if it.key != "dropped.zip"]
        return TableExtraction.of(replace(found, entries=kept, links=[]))

    return older


@pytest.fixture
async def upgraded(database, monkeypatch):
    """A site, and a watch on it whose index the older extractor wrote."""
    tree = {"a.zip": 7, "dropped.zip": 8, **{f"d{number}": {"in": {"b.zip": 9}} for number in range(25)}}
    with Server(autoindex(tree)) as site:
        watch = Watch(database, type="directory", url=site.url)
        with monkeypatch.context() as patch:
            patch.setattr(DirectoryExtractor, "version", DirectoryExtractor.version - 1)
            patch.setattr(DirectoryExtractor, "extract_table", misread(DirectoryExtractor.extract_table))
            await watch.crawl()
        yield tree, watch


async def test_an_unchanged_page_gives_baseline_and_refinements(upgraded):
    tree, watch = upgraded
    changes = await watch.crawl()
    assert {("added", "dropped.zip"), ("removed", "d0"), ("added", "d0"), ("added", "d0/in/b.zip")} < set(changes)
    assert all(change.baseline for change in watch.changes)
    report = watch.report
    assert (report.added - report.baseline, report.changed, report.removed, report.held) == (0, 0, 0, 0)
    entries = {(entry.kind, entry.key): entry.size for entry in await watch.entries()}
    assert (entries["file", "a.zip"], len(entries)) == (7, 2 + 25 * 3)
    assert await watch.crawl() == []

    tree["a.zip"] = 70
    del tree["dropped.zip"]
    assert await watch.crawl() == [("changed", "a.zip"), ("removed", "dropped.zip")]
    assert not any(change.baseline for change in watch.changes)


async def test_a_size_that_was_never_one_is_forgotten(upgraded, monkeypatch):
    _, watch = upgraded
    extract = DirectoryExtractor.extract_table

    def without_sizes(self, page):
        found, table = extract(self, page)
        return TableExtraction(found, replace(table, size=[None] * len(table)))

    monkeypatch.setattr(DirectoryExtractor, "extract_table", without_sizes)
    await watch.crawl()
    assert {entry.size for entry in await watch.entries()} == {None}


async def test_what_happened_on_the_site_meanwhile_is_still_news(upgraded):
    tree, watch = upgraded
    tree["new.zip"] = 1
    del tree["a.zip"]
    await watch.crawl(accept_removals=True)
    news = {(change.type, change.entry.key) for change in watch.changes if not change.baseline}
    assert {("added", "new.zip"), ("removed", "a.zip")} <= news


@pytest.mark.parametrize("edit", [{"exclude": ["*.iso"]}, {"ignore_fields": ["modified"]}, {"checksums": True}])
async def test_an_edit_of_the_source_beside_the_upgrade_makes_no_news_of_what_is_found(upgraded, edit):
    _, watch = upgraded
    watch.keys |= edit
    await watch.crawl(accept_removals=True)
    assert {"dropped.zip", "d0/in/b.zip"} < {change.entry.key for change in watch.changes}
    assert [change for change in watch.changes if not change.baseline] == []
