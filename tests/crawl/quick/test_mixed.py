"""Random mixes of complete and quick crawls, some cut short, with the site changing and failing between any two.

`make faults` runs many more seeds.
"""

import asyncio
import os
import random
import threading
from contextlib import suppress

import pytest

from listwatch.crawl.quick import crawling
from listwatch.crawl.quick.interludes import QuickSchedule
from tests.crawl.test_random_lists import KEYS, Site
from tests.support.autoindex import autoindex
from tests.support.crawling import Watch
from tests.support.daemon import eventually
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

    served = known_rows = rows

    @staticmethod
    def row_of(entry):
        return (entry.kind, entry.path), entry.size


class Lists(Site):
    """Paged lists that link one another."""

    keys = KEYS

    def served(self):
        """As `rows`, and those of lists that have lost their last link, which a crawl may not have seen yet."""
        return {(path.rstrip("/"), key): value for path, items in self.lists.items() for key, value in items.items()}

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


async def interrupt(watch, site, requests):
    """As `crawl_until`, but without a race: that request gets no answer, and the pages before it are committed."""
    left, has_come, is_cancelled = iter(range(requests, 0, -1)), threading.Event(), threading.Event()

    def hold():
        if next(left, 0) == 1:
            has_come.set()
            is_cancelled.wait()

    site.on_request = hold
    task = asyncio.create_task(watch.crawl())
    await eventually(has_come.is_set)
    await watch.committed()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    is_cancelled.set()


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
        shown, served, index, read_to = [site.rows()], [site.served()], {}, 0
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
                    assert any(key not in rows for rows in (*shown, site.known_rows())), change
                    del index[key]
                else:
                    assert any(rows.get(key, "absent") == value for rows in served), change
                    index[key] = value
            assert dict(map(site.row_of, await watch.entries())) == index
            if has_ended and watch.report.ok and not (watch.report.quick or watch.report.resumed):
                assert index == site.rows()
                shown, served = [site.rows()], [site.served()]
            if not is_calm:
                site.change(rng.randint(0, 5))
                shown.append(site.rows())
                served.append(site.served())
        assert (watch.report.ok, index) == (True, site.rows())


async def test_a_last_page_that_returns_during_the_second_pass_over_another_list_keeps_its_rows(database):
    site = Site(random.Random(0))
    site.lists = {"/": dict.fromkeys(["/list0", "a", "/list1", "b"], "1"), "/list0": dict.fromkeys("vwxyz", "1")}
    site.lists["/list1"] = {}
    with Server(site) as server:
        watch = Watch(database, url=f"{server.url}/", concurrency=1, **KEYS)
        await watch.crawl()
        # The start page is now the whole of its list, and has lost no row.
        site.lists = {"/": dict.fromkeys(["/list0", "a", "b"], "1"), "/list0": dict.fromkeys("wxyz", "1")}
        await interrupt(watch, site, 4)
        site.lists["/"] = {"new": "1"} | site.lists["/"]
        for is_quick in (True, False, True, False):
            assert ("removed", "b") not in await watch.crawl(quick=is_quick)


async def test_a_link_that_goes_while_a_complete_crawl_is_interrupted_takes_its_listing_with_the_next(database):
    site = Site(random.Random(0))
    site.lists = {"/": dict.fromkeys(["/list0", *"abcde"], "1"), "/list0": {"x": "1", "/list1": ""}, "/list1": {}}
    with Server(site) as server:
        watch = Watch(database, url=f"{server.url}/", concurrency=1, **KEYS)
        await watch.crawl()
        del site.lists["/"]["e"]
        await interrupt(watch, site, 4)
        del site.lists["/"]["/list0"]
        assert await watch.crawl(quick=True) == []
        assert await watch.crawl() == [("removed", "e")]
        assert await watch.crawl() == [("removed", "x")]
