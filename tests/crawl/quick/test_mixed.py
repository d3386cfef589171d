"""Random mixes of complete and quick crawls, some cut short, with the site changing and failing between any two.

`make faults` runs many more seeds.
"""

import asyncio
import os
import random
from contextlib import suppress

import pytest

from listwatch.crawl.quick import crawling
from listwatch.crawl.quick.interludes import QuickSchedule
from tests.crawl.test_random_lists import KEYS, Site
from tests.support.autoindex import autoindex
from tests.support.crawling import Watch
from tests.support.server import Reply, Server
from tests.support.trees import Stamps, change_tree, contents, random_tree

SEEDS = int(os.environ.get("LISTWATCH_FAULT_SEEDS", 2))
STEPS = 16


class Tree:
    """A mirror whose stamps lie."""

    def __init__(self, rng):
        self.rng, self.tree, self.broken = rng, random_tree(rng), set()
        self.stamps = Stamps(self.tree, rng.random())
        self.on_request = lambda: None
        self.keys = {"type": "directory", "robots": False}

    def __call__(self, request):
        self.on_request()
        return Reply(status=500) if request.path in self.broken else autoindex(self.stamps.shown())(request)

    def change(self, edits):
        change_tree(self.tree, self.rng, edits)
        self.stamps.clock += 1

    def break_pages(self, count):
        directories = ["/", *(f"/{path}/" for kind, path in contents(self.tree) if kind == "dir")]
        self.broken = set(self.rng.choices(directories, k=count))

    def rows(self):
        return contents(self.tree)

    @staticmethod
    def row_of(entry):
        return (entry.kind, entry.path), entry.size


class Lists(Site):
    """Paged lists that link one another."""

    keys = KEYS

    @staticmethod
    def row_of(entry):
        return (entry.listing, entry.key), entry.attrs["version"]


async def crawl_until(watch, site, requests, **options):
    """Cancels the crawl at one of its requests. Returns whether it got to its end before."""
    loop, left = asyncio.get_running_loop(), iter(range(requests, 0, -1))
    task = asyncio.create_task(watch.crawl(**options))
    site.on_request = lambda: next(left, 0) == 1 and loop.call_soon_threadsafe(task.cancel)
    with suppress(asyncio.CancelledError):
        await task
    site.on_request = lambda: None
    return not task.cancelled()


@pytest.mark.parametrize("kind", [Tree, Lists])
@pytest.mark.parametrize("seed", range(SEEDS))
async def test_no_change_is_false_and_a_complete_crawl_leaves_the_index_equal_to_the_site(
    database, kind, seed, monkeypatch
):
    monkeypatch.setattr(crawling, "_LEAST_SECONDS", 0)
    rng = random.Random(seed)
    site = kind(rng)
    with Server(site) as server:
        watch = Watch(database, url=f"{server.url}/", every="1m", **site.keys)
        #: What the site has shown since the index last equalled it, and the index that the log describes.
        shown, index, read_to = [site.rows()], {}, 0
        for step in range(STEPS):
            is_calm = step >= STEPS - 3
            site.break_pages(0 if is_calm else rng.choice([0, 0, 1, 3]))
            options = rng.choice([{}, {"quick": True}, {"quick": True}, {"schedule": QuickSchedule(0, 0.01, id)}])
            requests = rng.choice([10**6, rng.randint(1, 15)])
            if is_calm:
                requests, options = 10**6, {}
            has_ended = await crawl_until(watch, site, requests, **options)

            for change in await watch.log(after=read_to):
                (key, value), read_to = site.row_of(change.entry), change.id
                assert (key in index) == (change.type != "added"), change
                if change.type == "removed":
                    assert any(key not in rows for rows in shown), change
                    del index[key]
                else:
                    assert any(rows.get(key, "absent") == value for rows in shown), change
                    index[key] = value
            assert dict(map(site.row_of, await watch.entries())) == index
            if has_ended and watch.report.ok and not (watch.report.quick or watch.report.resumed):
                assert index == site.rows()
                shown = [site.rows()]
            if not is_calm:
                site.change(rng.randint(0, 5))
                shown.append(site.rows())
        assert (watch.report.ok, index) == (True, site.rows())
