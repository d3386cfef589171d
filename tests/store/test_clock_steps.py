"""The log and retention after crawls under a wrong clock."""

from contextlib import asynccontextmanager
from datetime import timedelta

import pytest

from listwatch.config.settings import Retention, Settings
from listwatch.query import parse_query
from listwatch.service import upkeep
from listwatch.store.search.log import read_changes
from listwatch.store.upkeep.pruning import prune
from listwatch.text.times import now
from tests.support.autoindex import autoindex
from tests.support.crawling import Watch
from tests.support.server import Server


@pytest.fixture
def crawl(database, monkeypatch):
    """Finds the next size of one file, with the clock so many days off."""
    tree, write = {"a": 0}, database.write

    async def crawl_at(days):
        @asynccontextmanager
        async def shifted(lease=None):
            async with write(lease) as transaction:
                transaction.began = now() + timedelta(days)
                yield transaction

        tree["a"] += 1
        with monkeypatch.context() as patch:
            patch.setattr(database, "write", shifted)
            await Watch(database, type="directory", url=site.url).crawl(full=True)

    with Server(autoindex(tree)) as site:
        yield crawl_at


async def sizes(database, days=None):
    since = None if days is None else now() - timedelta(days)
    return [it.entry.size for it in await read_changes(database, parse_query("", changes=True), since=since)]


async def test_a_crawl_dated_a_year_back_hides_and_prunes_no_correct_change(database, crawl):
    for days in (-3, 0, 0, -365, 0):
        await crawl(days)
    assert await sizes(database, 1) == [2, 3, 5]
    await prune(database, history_before=now() - timedelta(1))
    assert await sizes(database, 1) == [2, 3, 5]


@pytest.mark.parametrize(
    ("later", "kept"), [((365,), [2, 3, 4, 5]), ((361, 365), [4, 5, 6])], ids=["lately", "for days"]
)
async def test_retention_believes_a_leap_ahead_only_after_some_days(database, crawl, monkeypatch, later, kept):
    for days in (-60, -50, -1, 0, *later):
        await crawl(days)
    monkeypatch.setattr(upkeep, "now", lambda: now() + timedelta(365))
    await upkeep.apply_retention(database, Settings(retention=Retention(history=30 * 86400)))
    assert await sizes(database) == kept
    if len(later) == 1:
        assert await sizes(database, 2) == [3, 4, 5]
