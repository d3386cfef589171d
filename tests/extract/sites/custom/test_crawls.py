"""The documented recipes, through the real command line, and the guarantees of paged lists."""

import json
import re
from pathlib import Path

import pytest

from tests.support.cli import Cli
from tests.support.crawling import Watch
from tests.support.custom import html, table
from tests.support.server import Reply, Server, pages

ROOT = Path(__file__).parents[4]
DIGEST = "9f86d0" + "0" * 58


@pytest.fixture
def cli(tmp_path, location):
    return Cli(tmp_path, location)


def recipe(cli, site, title):
    """Install a recipe of the manual as a source, and give the sample page that stands beside it."""
    section = (ROOT / "docs/sources/custom.md").read_text().split(f"### {title}\n")[1]
    sample, source = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)[:2]
    cli.source("s", source.replace("https://example.org", site.url))
    return sample


def news(cli):
    return sorted((it["type"], it["entry"]["key"]) for it in cli.records("changes") if not it["baseline"])


def test_the_recipe_for_a_paged_download_table(cli):
    served = {}
    with Server(pages(served)) as site:
        first = recipe(cli, site, "A paged download table").replace("9f86d0…", DIGEST)
        second = first.replace("1.0", "0.9").partition("<a rel")[0]
        served |= {"/downloads": html(first), "/downloads?page=2": html(second)}
        cli.run("crawl")
        served["/downloads?page=2"] = html(second.replace(DIGEST, "1" * 64))
        cli.run("crawl")
    entries = {entry["key"]: entry for entry in cli.records("search")}
    expected = {"size": 1572864, "size_exact": False, "modified": "2026-02-03T00:00:00Z", "sha256": DIGEST}
    assert entries["tool-1.0.zip"].items() >= (expected | {"url": f"{site.url}/dl/tool-1.0.zip"}).items()
    assert news(cli) == [("changed", "tool-0.9.zip")]


def test_the_recipe_for_a_paged_json_api(cli):
    def answer(request):
        start = (int(request.query.get("page", 1)) - 1) * 2
        return Reply(json.dumps({"releases": releases[start : start + 2]}), content_type="application/json")

    with Server(answer) as site:
        [sample] = json.loads(recipe(cli, site, "A paged JSON API of releases"))["releases"]
        releases = [sample | {"tag": f"v{number}"} for number in range(3)]
        cli.run("crawl")
        assert site.targets == [f"/api/releases?per_page=50{page}" for page in ("", "&page=2", "&page=3")]
        releases = [sample | {"tag": "v3"}, releases[0] | {"yanked": True}, releases[1]]
        cli.run("crawl")
    assert news(cli) == [("added", "v3"), ("changed", "v0"), ("removed", "v2")]
    assert cli.records("search", "v0")[0]["attrs"] == {"yanked": True, "assets": ["tool-1.0.zip"]}


def test_the_recipe_for_a_search_page(cli):
    served = {}
    with Server(pages(served)) as site:
        hit = recipe(cli, site, "A search page")
        for content in (hit, hit.replace("1,024", "2,048") + hit.replace("417", "9"), '<p class="no-results">'):
            served["/search?q=acme"] = html(content)
            cli.run("crawl")
    assert news(cli) == [("added", "9")]
    [entry] = cli.records("search", "key:=417")
    assert (entry["name"], entry["attrs"]["version"], entry["attrs"]["owner"]) == ("acme-tools", "2.1", "mallory")


class PagedList:
    """Two names a page. `faults` replaces pages by number, and `past_end` answers for those beyond the last."""

    def __init__(self, past_end=None):
        self.names, self.faults, self.past_end = list("abcdefghij"), {}, past_end

    def __call__(self, request):
        if request.path != "/":
            return Reply(status=404)
        number = int(request.query.get("p", 1))
        if number in self.faults:
            return self.faults[number]
        return self.page(number) if self.names[2 * number - 2 :] else self.past_end(self)

    def page(self, number):
        onward = f'<a rel="next" href="?p={number + 1}">Next</a>' if self.names[2 * number :] else ""
        return html(table(*self.names[2 * number - 2 : 2 * number]) + onward)


PAGING = {
    "next link": ({"next": "a[rel=next]"}, None),
    "parameter, then 404": ({"page_param": "p"}, lambda site: Reply(status=404)),
    "parameter, then empty": ({"page_param": "p", "empty": "#t:not(:has(td))"}, lambda site: html(table())),
    "parameter, then the first page": ({"page_param": "p"}, lambda site: site.page(1)),
}


async def watching(database, site, keys):
    watch = Watch(database, type="custom", url=site.url, rows="#t tr", fields={"name": "td"}, **keys)
    await watch.crawl()
    assert not watch.reasons
    return watch


@pytest.mark.parametrize("paging", PAGING)
async def test_rows_that_move_between_pages_are_no_change(database, paging):
    keys, past_end = PAGING[paging]
    with Server(listed := PagedList(past_end)) as site:
        watch = await watching(database, site, keys)
        listed.names = list("jihgfdcba")
        assert (await watch.crawl(), watch.reasons) == ([("removed", "e")], "")
        listed.names = list("abcdfghi")
        assert (await watch.crawl(), watch.reasons) == ([("removed", "j")], "")


@pytest.mark.parametrize("paging", PAGING)
async def test_a_failure_on_page_three_of_five_removes_nothing(database, paging):
    keys, past_end = PAGING[paging]
    with Server(listed := PagedList(past_end)) as site:
        watch = await watching(database, site, keys)
        del listed.names[-1]
        cut_short = listed.page(3).partition("<td>f")[0]
        for fault in (Reply(status=500), Reply(status=404), html("Back soon"), "", cut_short):
            listed.faults[3] = fault
            assert await watch.crawl() == []
            assert watch.reasons
        listed.faults.clear()
        assert await watch.crawl() == [("removed", "j")]


async def test_a_site_that_offers_a_next_page_for_ever_ends_at_its_empty_pages(database):
    def answer(request):
        number = int(request.query.get("p", 1))
        return html((table("a") if number == 1 else "<i>None</i>") + f'<a href="?p={number + 1}">Next</a>')

    with Server(answer) as site:
        await watching(database, site, {"next": "a", "empty": "i"})
    assert site.targets == ["/", "/?p=2", "/?p=3"]


async def test_followed_listings_keep_their_own_keys_and_go_with_their_link(database):
    served = {"/": html('<a href="/a">a</a><a href="/b?v=1">b</a>'), "/a": html(table("x")), "/b?v=1": html(table("x"))}
    with Server(pages(served)) as site:
        watch = await watching(database, site, {"follow": "a"})
        served["/"] = html('<a href="/a">a</a>')
        await watch.crawl()
    changes = sorted((change.type, change.entry.listing) for change in await watch.log())
    assert changes == [("added", "/a"), ("added", "/b?v=1"), ("removed", "/b?v=1")]


def test_the_shipped_source_is_valid_and_switched_off(cli):
    text = (ROOT / "config/sources/custom.toml").read_text()
    assert "\nenabled = false" in text
    cli.source("custom", text)
    cli.run("check")


def numbered_pages(lists):
    """A JSON list whose pages are `lists`, which the test may go on changing."""
    return lambda request: json.dumps([*lists, []][min(int(request.query.get("page", 1)) - 1, len(lists))])


async def test_nothing_is_removed_from_a_list_that_has_a_row_on_two_pages(database):
    lists = [["a", "b"], ["c", "d"]]
    with Server(numbered_pages(lists)) as site:
        watch = Watch(database, type="custom", url=site.url, rows="@", page_param="page", fields={"name": "@"})
        await watch.crawl()
        lists[1] = ["b", "d"]
        for _ in range(2):
            assert await watch.crawl() == []
            assert "the row 'b' is on two pages" in watch.reasons
        lists[1] = ["d"]
        assert await watch.crawl() == [("removed", "c")]
        assert watch.report.ok


async def test_a_row_that_is_pinned_to_every_page_keeps_nothing_from_being_removed(database):
    lists = [["top", "a"], ["top", "b", "c"], ["top", "d"]]
    with Server(numbered_pages(lists)) as site:
        watch = Watch(database, type="custom", url=site.url, rows="@", page_param="page", fields={"name": "@"})
        await watch.crawl()
        lists[1].remove("c")
        assert await watch.crawl() == [("removed", "c")]
