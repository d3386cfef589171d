"""Random paged lists that link one another, changed between crawls that meet faults and are cut short."""

import asyncio
import os
import random
from collections import Counter
from contextlib import suppress

import pytest

from listwatch.store import open_database
from tests.support.crawling import Watch
from tests.support.server import Reply, Server

SEEDS = int(os.environ.get("LISTWATCH_LISTS", 2))
LISTS = ["/", *(f"/list{n}" for n in range(5))]
KEYS = {
    "type": "custom",
    "rows": "li",
    "next": "a.next",
    "follow": "a.listing",
    "empty": ".none",
    "fields": {"name": "b", "version": "i"},
    "robots": False,
}
FAULTS = [Reply(status=500), Reply(status=404), "<html><body><h1>Back soon</h1></body></html>"]


class Site:
    """Each list maps its items, in the order shown, to versions. An item is a row, or the path of another list."""

    def __init__(self, rng):
        self.rng = rng
        self.lists = {path: {} for path in LISTS}
        self.faults = {}
        #: The lists that have been served with a link to another.
        self.linking = set()
        self.on_request = lambda: None
        self.versions = iter(range(10**6))
        self.change(60)

    def change(self, edits):
        rng = self.rng
        for _ in range(edits):
            path = rng.choice(LISTS)
            item = rng.choice([*"abcdefgh", *(other for other in LISTS[1:] if other != path)])
            items = [pair for pair in self.lists[path].items() if pair[0] != item]
            if item not in self.lists[path] or rng.random() < 0.3:
                items.insert(rng.randint(0, len(items)), (item, str(next(self.versions))))
            self.lists[path] = dict(items)

    def break_pages(self, count):
        self.faults = {(self.rng.choice(LISTS), self.rng.randrange(3)): self.rng.choice(FAULTS) for _ in range(count)}

    def rows(self, unseen=()):
        """The version of every row that links lead to, by listing and key. The `unseen` lists lead nowhere."""
        reached = ["/"]
        for path in reached:
            if path not in unseen:
                reached += [item for item in self.lists[path] if item in LISTS and item not in reached]
        return {
            (path.rstrip("/"), item): version
            for path in reached
            for item, version in self.lists[path].items()
            if item not in LISTS
        }

    def known_rows(self):
        """`rows`, less those that only a failing list leads to, if it has never been seen to link anything."""
        return self.rows(unseen={path for path, _ in self.faults} - self.linking)

    def __call__(self, request):
        self.on_request()
        number = int(request.query.get("page", 0))
        if fault := self.faults.get((request.path, number)):
            return fault
        items = list(self.lists[request.path].items())[number * 3 :]
        if any(item in LISTS for item, _ in items[:3]):
            self.linking.add(request.path)
        shown = [
            f'<a class="listing" href="{item}">x</a>' if item in LISTS else f"<li><b>{item}</b><i>{version}</i></li>"
            for item, version in items[:3]
        ]
        onward = f'<a class="next" href="?page={number + 1}">next</a>' if items[3:] else ""
        return f"<html><body><ul>{''.join(shown) or '<p class=none>None</p>'}</ul>{onward}</body></html>"


def told(changes):
    # Not `baseline`: a new list that two pages link takes it from whichever answers first.
    return Counter((it.type, it.entry.identity, str(it.entry.attrs), str(it.before)) for it in changes)


async def crawl_with_a_break(watch, site, requests):
    """Cancels the crawl at one of its requests, and resumes it."""
    loop, task, left = asyncio.get_running_loop(), asyncio.create_task(watch.crawl()), iter(range(requests, 0, -1))
    site.on_request = lambda: next(left, 0) == 1 and loop.call_soon_threadsafe(task.cancel)
    with suppress(asyncio.CancelledError):
        await task
    site.on_request = lambda: None
    if task.cancelled():
        await watch.crawl()


@pytest.mark.parametrize("seed", range(SEEDS))
async def test_only_true_changes_are_recorded_and_none_is_lost(database, tmp_path, seed):
    rng = random.Random(seed)
    site = Site(rng)
    async with open_database(str(tmp_path / "broken.db")) as other:
        with Server(site) as server:
            unbroken, broken = (Watch(it, url=server.url, **KEYS) for it in (database, other))
            for faults in (2, 0, 3, 1, 3, 0):
                site.change(rng.randint(1, 12))
                site.break_pages(faults)
                server.requests.clear()
                await unbroken.crawl()
                rows = site.rows()
                for change in unbroken.changes:
                    key = change.entry.listing, change.entry.key
                    if change.type == "removed":
                        assert key not in site.known_rows()
                    else:
                        assert rows[key] == change.entry.attrs["version"]
                await crawl_with_a_break(broken, site, rng.randint(1, len(server.requests)))
                assert told(broken.changes) == told(unbroken.changes)
                if not faults and not unbroken.report.held:
                    assert {(it.listing, it.key): it.attrs["version"] for it in await unbroken.entries()} == rows


@pytest.mark.parametrize("links_others", [True, False])
async def test_a_listing_whose_link_is_gone_stays_while_a_page_that_links_listings_fails(database, links_others):
    site = Site(random.Random(0))
    site.lists = {
        "/": {"/list0": "", "/list1": ""},
        "/list0": {"a": "1", "/list2": ""},
        "/list1": {"b": "1", "/list0": ""} if links_others else {"b": "1"},
        "/list2": {"c": "1"},
    }
    with Server(site) as server:
        watch = Watch(database, url=server.url, **KEYS)
        await watch.crawl()
        del site.lists["/list0"]["/list2"]
        site.faults = {("/list1", 0): Reply(status=500)}
        assert await watch.crawl() == ([] if links_others else [("removed", "c")])
        site.faults = {}
        assert await watch.crawl() == ([("removed", "c")] if links_others else [])
