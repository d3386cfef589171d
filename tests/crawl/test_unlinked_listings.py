"""Followed listings whose links go, or move from page to page, while a complete crawl is under way."""

from datetime import timedelta

import pytest

from listwatch.crawl import loop
from listwatch.store import open_database
from listwatch.store.sqlite import database as sqlite
from listwatch.text.times import now
from tests.crawl.test_paged_lists import KEYS, page
from tests.support.crawling import Watch
from tests.support.server import Reply, Server


class Site:
    """`after` maps a path to the pages that change once it has been served."""

    def __init__(self):
        self.pages = {"/": page(follow=["/a", "/b"]), "/a": page("a"), "/b": page("b", ["/x"]), "/x": page("x")}
        self.after = {}
        self.asked = []

    def __call__(self, request):
        self.asked.append(request.path)
        reply = self.pages[request.path]
        self.pages |= self.after.pop(request.path, {})
        return reply


@pytest.fixture
def site():
    return Site()


@pytest.fixture
def watch(database, site):
    with Server(site) as server:
        yield Watch(database, url=f"{server.url}/", concurrency=1, **KEYS)


@pytest.mark.parametrize(
    "gaining", [{"/a": page("a", ["/x"])}, {"/": page(follow=["/a", "/b", "/x"])}], ids=["leaf", "start"]
)
async def test_a_link_that_moves_to_a_page_already_read_removes_nothing(watch, site, gaining):
    await watch.crawl()
    site.after["/a"] = gaining | {"/b": page("b")}
    assert (await watch.crawl(), watch.report.ok) == ([], True)
    assert await watch.crawl() == []
    site.pages |= {"/": page(follow=["/a", "/b"]), "/a": page("a")}
    assert await watch.crawl() == [("removed", "x")]


async def test_a_listing_stays_if_its_second_link_moves_as_the_start_page_drops_the_first(watch, site):
    site.pages["/"] = page(follow=["/a", "/b", "/x"])
    await watch.crawl()
    site.pages["/"] = page(follow=["/a", "/b"])
    site.after["/a"] = {"/a": page("a", ["/x"]), "/b": page("b")}
    assert await watch.crawl() == []


async def test_a_link_that_goes_between_the_passes_takes_its_listing_with_the_next_crawl(watch, site):
    site.pages |= {"/a": page("a", ["/y"]), "/y": page("y")}
    await watch.crawl()
    site.pages["/b"] = page("b")
    site.after["/a"] = {"/a": page("a")}
    assert await watch.crawl() == [("removed", "x")]
    assert await watch.crawl() == [("removed", "y")]


async def test_a_listing_stays_if_a_page_that_links_others_fails_in_the_second_pass(watch, site):
    await watch.crawl()
    site.after["/a"] = {"/": Reply(status=500), "/b": page("b")}
    assert (await watch.crawl(), watch.report.ok) == ([], False)
    site.pages["/"] = page(follow=["/a", "/b"])
    assert await watch.crawl() == [("removed", "x")]


async def test_a_hold_ends_when_another_page_links_the_listing_though_the_crawl_has_two_passes(watch, site):
    site.pages |= {"/x": page(map(str, range(30))), "/a": page("a", ["/y"]), "/y": page("y")}
    await watch.crawl()
    site.pages["/b"] = page("b")
    assert (await watch.crawl(), watch.report.held) == ([], 30)
    site.pages["/a"] = page("a", ["/x"])
    assert (await watch.crawl(), watch.report.held) == ([("removed", "y")], 0)


async def test_a_link_that_the_start_page_drops_costs_no_second_pass(watch, site):
    await watch.crawl()
    site.pages["/"], site.asked = page(follow=["/a"]), []
    assert (await watch.crawl(), site.asked) == ([("removed", "b"), ("removed", "x")], ["/", "/a"])


async def test_a_page_that_was_read_well_after_the_link_had_gone_is_not_read_again(site, tmp_path, monkeypatch):
    # The store's clock, on which each request for /late takes ten minutes.
    monkeypatch.setattr(sqlite, "now", lambda: now() + timedelta(minutes=10 * site.asked.count("/late")))
    monkeypatch.setattr(loop, "_LONGEST_TRANSACTION", 0)
    site.pages |= {"/b": page("b", ["/x", "/late"]), "/late": page("l")}
    async with open_database(str(tmp_path / "index.db")) as database:
        with Server(site) as server:
            watch = Watch(database, url=f"{server.url}/", **KEYS)
            await watch.crawl()
            site.pages["/b"], before = page("b", ["/late"]), len(site.asked)
            assert await watch.crawl() == [("removed", "x")]
    asked = site.asked[before:]
    assert (asked.count("/"), asked.count("/b"), asked.count("/late")) == (2, 2, 1)
