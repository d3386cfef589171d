"""An address that a page states is part of its entry."""

import pytest

from tests.support.cli import Cli
from tests.support.crawling import Watch
from tests.support.download_pages import html, sha256
from tests.support.server import Server, pages

TYPES = {
    "links": {"type": "links"},
    "custom": {"type": "custom", "rows": "a", "kind": "file", "fields": {"name": "@", "url": "@href"}},
}
OLD = "https://dl.example.org/1.0/t.zip"


def page(href, after=""):
    return html(f'<p><a href="{href}">t.zip</a> {after}')


@pytest.mark.parametrize("keys", TYPES.values(), ids=TYPES)
@pytest.mark.parametrize(
    ("old", "new", "is_news"),
    [
        (OLD, "https://dl.example.org/2.0/t.zip", True),
        (OLD, "https://other.example.org/1.0/t.zip", True),
        (OLD, "http://dl.example.org/1.0/t.zip", True),
        (OLD, "/1.0/t.zip", True),
        ("/1.0/t.zip", "/2.0/t.zip", True),
        ("/get?id=1&token=a", "/get?id=2&token=a", True),
        (f"{OLD}?version=1", f"{OLD}?version=2", True),
        ("/get?id=1&X-Amz-Signature=a&Expires=1", "/get?Expires=2&id=1&X-Amz-Signature=b", False),
        (f"{OLD}?anything=a", f"{OLD}?anything=b#top", False),
    ],
)
async def test_a_link_that_moves_is_a_change_and_its_past_stays(database, keys, old, new, is_news):
    table = {"/": page(old)}
    with Server(pages(table)) as site:
        watch = Watch(database, url=site.url, **keys)
        await watch.crawl()
        first = watch.changes[0].entry.url
        table["/"] = page(new)
        assert await watch.crawl() == ([("changed", "t.zip")] if is_news else [])
        if is_news:
            assert watch.changes[0].before == {"url": first}
            assert (await watch.log())[0].entry.url == first


async def test_a_moved_link_loses_what_was_shown_of_the_old_file(database):
    table = {"/": page(OLD, f"(5 bytes) {sha256('a')}")}
    with Server(pages(table)) as site:
        watch = Watch(database, type="links", url=site.url)
        await watch.crawl()
        table["/"] = page("/2.0/t.zip")
        await watch.crawl()
    [change] = watch.changes
    assert (change.entry.size, change.entry.sha256) == (None, None)
    assert change.before == {"url": OLD, "size": 5, "sha256": sha256("a")}


@pytest.mark.parametrize("keys", TYPES.values(), ids=TYPES)
async def test_a_site_that_moves_with_its_relative_links_is_no_change(database, keys):
    with Server(pages({"/": page("t.zip")})) as old, Server(pages({"/new/": page("t.zip")})) as new:
        watch = Watch(database, url=old.url, **keys)
        await watch.crawl()
        watch.keys["url"] = new.url + "/new/"
        assert await watch.crawl() == []
        assert [entry.url for entry in await watch.entries()] == [new.url + "/new/t.zip"]


async def test_a_page_that_draws_lots_for_its_mirror_can_have_the_address_ignored(database):
    table = {"/": page(OLD)}
    with Server(pages(table)) as site:
        watch = Watch(database, type="links", url=site.url, ignore_fields=["url"])
        await watch.crawl()
        table["/"] = page("https://other.example.org/t.zip")
        assert await watch.crawl() == []


@pytest.mark.parametrize(("after", "is_mutated"), [("", True), (sha256("a"), False)])
async def test_an_immutable_file_that_moves_is_mutated_unless_its_digest_stays(database, after, is_mutated):
    table = {"/": page(OLD, after)}
    with Server(pages(table)) as site:
        watch = Watch(database, type="links", url=site.url, immutable=["*.zip"])
        await watch.crawl()
        table["/"] = page("https://other.example.org/t.zip", after)
        await watch.crawl()
    assert [change.mutated for change in watch.changes] == [is_mutated]


def test_each_move_of_an_immutable_file_is_an_alert(tmp_path, location):
    cli, table = Cli(tmp_path, location), {"/": page(OLD)}
    with Server(pages(table)) as site:
        cli.source("s", type="links", url=site.url, immutable=["*.zip"])
        cli.run("crawl")
        for host in ("b.example.org", "c.example.org"):
            table["/"] = page(f"https://{host}/t.zip")
            cli.run("crawl")
            [alert] = cli.records("alerts")
            assert host in str(alert["reasons"])
            cli.run("ack", alert["id"])
