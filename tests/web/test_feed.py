import asyncio
import threading
from contextlib import asynccontextmanager

import feedparser
import pytest
from playwright.async_api import expect

from listwatch.model.entry import Change, file_entry
from listwatch.store import open_database
from tests.support.autoindex import autoindex
from tests.support.browser import new_tab
from tests.support.crawling import Watch
from tests.support.daemon import eventually
from tests.support.index import record
from tests.support.releases import release_entries, sha256
from tests.support.server import Server
from tests.support.web import MARKUP, served


async def read(web, **parameters):
    answer = await web.get("/feed.atom", **parameters)
    feed = feedparser.parse(answer.text.encode(), response_headers={"content-type": answer.headers["Content-Type"]})
    assert (feed.bozo, feed.version) == (False, "atom10")
    return feed


async def test_an_empty_feed_is_valid(web):
    feed = await read(web, q="nothing\x01")
    assert (feed.entries, feed.feed.title) == ([], "listwatch: nothing\\x01")


async def test_hostile_names_stay_text_and_every_link_leads_somewhere(site):
    items = (await read(site)).entries
    titles = [item.title for item in items]
    assert f"mirror: added {MARKUP}" in titles
    assert "mirror: added =odd \\x1b[31m \\u202e \\uffff #?%+.txt" in titles
    assert {item.title_detail.type for item in items} == {item.summary_detail.type for item in items} == {"text/plain"}
    assert len({item.id for item in items}) == len(items)
    for item in items:
        await site.get(item.link.removeprefix(site.url))


async def test_a_feed_follows_its_query_and_shows_whole_digests(site):
    [item] = (await read(site, q="mutated:true")).entries
    assert item.title.startswith("npm: mutated tide 1.1.0 index.js")
    assert f"{sha256('2')} → {sha256('tampered')}" in item.summary


async def test_items_keep_their_ids_and_an_unchanged_feed_is_not_sent_again(site, database):
    before, known = await read(site), {"If-None-Match": (await site.get("/feed.atom")).headers["ETag"]}
    await site.get("/feed.atom", 304, known)
    await record(database, "mirror", [file_entry("new.txt")])
    await site.get("/feed.atom", 200, known)
    assert [item.id for item in (await read(site)).entries[1:]] == [item.id for item in before.entries]


@asynccontextmanager
async def halfway(database):
    """A crawl that has recorded 17 entries of a new directory, and waits for the rest until `gate` is set."""
    tree, gate = {"a.txt": 1}, threading.Event()

    def answer(request):
        return (request.path != "/new/slow/" or gate.wait(30)) and autoindex(tree)(request)

    async def is_halfway():
        return len(await watch.log()) == 18

    with Server(answer) as server:
        watch = Watch(database, type="directory", url=server.url + "/")
        watch.tree = tree
        await watch.crawl()
        tree["new"] = {f"f{n}": 1 for n in range(15)} | {"slow": {f"g{n}": 1 for n in range(30)}}
        task = asyncio.create_task(watch.crawl())
        try:
            await eventually(is_halfway)
            yield watch, task, gate
        finally:
            gate.set()
            task.cancel()
            await asyncio.wait([task])


class Reader:
    """A feed reader, which shows an id once."""

    def __init__(self, web, **parameters):
        self.web, self.parameters, self.seen = web, parameters, set()

    async def poll(self):
        items = [item for item in (await read(self.web, **self.parameters)).entries if item.id not in self.seen]
        self.seen.update(item.id for item in items)
        return [item.title for item in items]


WHOLE = "site: added new/: 45 files, 1 directory"


async def test_a_running_crawl_gives_its_lines_once_they_are_whole(web, database):
    reader = Reader(web, q="baseline:false", limit=3)
    async with halfway(database) as (_, task, gate):
        assert await reader.poll() == []
        assert await Reader(web, q="f14").poll() == ["site: added new/f14: 1 B"]
        assert "still running" in (await web.get("/changes")).texts(".crawl header span")
        gate.set()
        await task
    assert await reader.poll() == [WHOLE]


@pytest.mark.external
async def test_in_a_browser_a_running_crawl_is_marked_and_its_feed_waits_for_the_whole_line(tmp_path):
    async def polled():
        feed = feedparser.parse(await (await tab.request.get(address)).body())
        return [(item.title, item.link) for item in feed.entries]

    async with open_database(tmp_path / "index.db") as database, served(database) as web, new_tab() as tab:
        async with halfway(database) as (_, task, gate):
            await tab.goto(web.url + "/changes?q=baseline:false")
            await expect(tab.locator(".crawl header")).to_contain_text("still running")
            address = web.url + await tab.get_by_role("link", name="Atom feed").get_attribute("href")
            assert await polled() == []
            gate.set()
            await task
        [(title, link)] = await polled()
        assert title == WHOLE
        await tab.goto(link)
        await expect(tab.locator(".lines > li")).to_have_count(47)


async def test_a_crawl_that_ends_long_after_its_last_change_is_not_past_the_limit(web, database):
    reader = Reader(web, q="baseline:false", limit=3)
    async with halfway(database) as (watch, task, gate):
        watch.tree["new"]["slow"].clear()
        for number in range(5):
            await record(database, "other", [file_entry(str(number))])
            assert await reader.poll() == [f"other: added {number}"]
        gate.set()
        await task
    assert await reader.poll() == ["site: 16 more lines of this crawl: 16 changes", "site: added new/"]


async def test_a_killed_crawl_gives_what_it_has_and_the_whole_line_when_it_has_gone_on(web, database):
    reader = Reader(web, q="baseline:false")
    async with halfway(database) as (watch, task, gate):
        task.cancel()
        await asyncio.wait([task])
        so_far = await reader.poll()
        assert len(so_far) == 17
        assert all(title.endswith("(so far: the crawl was interrupted)") for title in so_far)
        assert await reader.poll() == []
        assert (await web.get("/changes")).texts(".troubles .badge") == ["interrupted"]
        gate.set()
        await watch.crawl()
    assert await reader.poll() == [WHOLE]


async def test_a_crawl_with_more_lines_than_the_limit_says_so_and_keeps_its_warnings(web, database):
    releases = [entry for n in range(30) for entry in release_entries(f"pkg:npm/p{n}@1.0.0", {"a.js": "a"})]
    altered = Change("changed", file_entry("a.js", listing="pkg:npm/tide@1.0.0", size=2), {"size": 1}, mutated=True)
    await record(database, "npm", [*releases[:30], altered, *releases[30:]])
    titles = await Reader(web, limit=10).poll()
    assert titles[:2] == [
        "npm: mutated tide 1.0.0 a.js: size 1 B → 2 B",
        "npm: 25 more lines of this crawl: 50 changes",
    ]
    assert len(titles) == 7
