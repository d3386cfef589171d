"""A page of several batches gives the same changes as a small one."""

from datetime import timedelta

import pytest

from listwatch.batching import BATCH
from listwatch.store.write import crawls, labels
from tests.support.autoindex import MODIFIED, autoindex
from tests.support.crawling import Watch
from tests.support.server import Server

NAMES = [f"file-{number:05}" for number in range(2 * BATCH + 100)]


def files(hours=0):
    return {name: (1, MODIFIED + timedelta(days=-number, hours=hours)) for number, name in enumerate(NAMES)}


@pytest.fixture
def tree():
    return files() | {"sub": {"a": 1}}


@pytest.fixture
async def watch(database, tree):
    with Server(autoindex(tree)) as site:
        watch = Watch(database, type="directory", url=site.url)
        assert len(await watch.crawl()) == len(NAMES) + 2
        yield watch


async def test_changes_are_found_in_every_batch(watch, tree):
    changed, removed = NAMES[::700], NAMES[1::2][: BATCH + 10]
    tree.update({name: (2, tree[name][1]) for name in changed}, new=1)
    for name in removed:
        del tree[name]
    expected = [("added", "new"), *(("changed", it) for it in changed), *(("removed", it) for it in removed)]
    assert await watch.crawl() == expected
    assert await watch.crawl(full=True) == []


async def test_a_shift_of_time_zone_is_judged_on_the_whole_page(watch, tree):
    tree.update(files(hours=1))
    assert await watch.crawl() == []
    # One row that has stayed, in the last batch, shows that the others have really changed.
    tree.update(files(hours=2), **{NAMES[-1]: tree[NAMES[-1]]})
    assert await watch.crawl() == [("changed", name) for name in NAMES[:-1]]


async def test_a_page_that_is_logged_in_several_rounds_is_logged_whole(database, monkeypatch):
    monkeypatch.setattr(crawls, "_LOGGED_AT_ONCE", 300)
    monkeypatch.setattr(labels, "_REMEMBERED", 500)
    with Server(autoindex(files())) as site:
        for name in ("first", "second"):
            watch = Watch(database, name, type="directory", url=site.url)
            assert await watch.crawl() == [("added", it) for it in NAMES]
            assert (watch.report.added, watch.report.baseline) == (len(NAMES), len(NAMES))
    async with database.read() as view:
        assert [tuple(it) for it in await view.fetch("SELECT count(*) FROM label")] == [(len(NAMES),)]


@pytest.mark.parametrize("remembered", [5, 60_000])
async def test_a_second_mirror_of_a_tree_shares_its_paths(database, monkeypatch, remembered):
    monkeypatch.setattr(labels, "_REMEMBERED", remembered)
    tree = {folder: {f"f{number}": number for number in range(30)} for folder in "abc"}
    with Server(autoindex(tree)) as site:
        await Watch(database, "first", type="directory", url=site.url).crawl()
        tree["c"]["own"] = 1
        second = Watch(database, "second", type="directory", url=site.url)
        assert len(await second.crawl()) == 94
        tree["a"]["f1"] = 99
        assert await second.crawl() == [("changed", "a/f1")]
    async with database.read() as view:
        assert tuple((await view.fetch("SELECT count(*), count(DISTINCT key) FROM label"))[0]) == (94, 94)
