"""Pages that look changed though the files are not, and paths past the limits."""

import json
import tracemalloc
from datetime import timedelta
from email.utils import formatdate

import pytest

from tests.support.autoindex import MODIFIED, autoindex, render
from tests.support.crawling import Watch
from tests.support.jsdelivr import Jsdelivr
from tests.support.server import Reply, Server, pages


def node(minute, files):
    return Reply(
        render("/", dict.fromkeys(files, 1)), headers={"Last-Modified": formatdate(10**9 + 60 * minute, usegmt=True)}
    )


class TestStaleNode:
    @pytest.fixture
    async def get(self, database):
        """Crawls with this page as the site's, and gives the changes and whether the page was doubted."""
        with Server(pages(table := {})) as site:
            watch = Watch(database, type="directory", url=site.url)

            async def get(page):
                table["/"] = page
                return await watch.crawl(), "an older page" in watch.reasons

            await get(node(5, "ab"))
            yield get

    async def test_it_flips_no_file(self, get):
        for _ in range(4):
            assert await get(node(1, "a")) == ([], True)
            assert await get(node(5, "ab")) == ([], False)
        assert await get(node(6, "abc")) == ([("added", "c")], False)

    async def test_an_older_page_is_taken_once_three_crawls_in_a_row_get_it(self, get):
        assert await get(node(1, "a")) == await get(node(1, "a")) == ([], True)
        assert await get(node(1, "a")) == ([("removed", "b")], False)
        assert await get(node(2, "ac")) == ([("added", "c")], False)

    async def test_an_older_page_that_lists_the_same_is_no_problem(self, get):
        other = node(2, "ab")
        other.body = other.body.replace("<hr></body>", "<hr>node 2</body>")
        assert await get(node(3, "ab")) == await get(other) == ([], False)
        assert await get(node(4, "a")) == ([], True)


async def test_a_304_does_not_hide_that_the_site_went_back(database):
    page = node(5, "ab")

    def answer(request):
        return Reply(status=304, headers=page.headers) if "If-Modified-Since" in request.headers else page

    with Server(answer) as site:
        watch = Watch(database, type="directory", url=site.url, robots=False)
        await watch.crawl()
        page = node(1, "a")
        assert [await watch.crawl() for _ in range(3)] == [[], [], [("removed", "b")]]


async def test_a_shift_of_time_zone_leaves_only_the_real_changes(database):
    def files(hours):
        at = {name: MODIFIED + timedelta(days=-number, hours=hours) for number, name in enumerate("abcdef")}
        return {name: (1, at[name]) for name in "abcde"} | {"sub": {"f": (1, at["f"])}}

    with Server(autoindex(tree := files(0))) as site:
        watch = Watch(database, type="directory", url=site.url)
        await watch.crawl()
        tree.update(files(1))
        assert await watch.crawl() == []
        tree.update(files(-7))
        tree.update(a=(2, tree["a"][1]), b=(1, MODIFIED + timedelta(days=3)))
        assert await watch.crawl() == [("changed", "a"), ("changed", "b")]
        assert {it.path: it.modified for it in await watch.entries()}["c"] == tree["c"][1]
        assert await watch.crawl(full=True) == []


@pytest.mark.parametrize(
    ("path", "is_read"),
    [("d/" * 127 + "f", True), ("d/" * 128 + "f", False), ("f" * 4097, False)],
    ids=["deep", "too deep", "too long"],
)
async def test_a_path_has_limits(database, path, is_read):
    with Server(lambda _: Reply(json.dumps([path]), content_type="application/json")) as site:
        watch = Watch(database, type="custom", url=site.url, rows="@", fields={"path": "@"}, robots=False)
        assert len(await watch.crawl()) == is_read
        assert ("the limits are 4,096 and 128" in watch.reasons) != is_read


async def test_deep_paths_are_refused_before_their_directories_are_spelled_out(database):
    files = [{"name": f"/{number}" + "/d" * 2000, "size": 1, "hash": "0" * 64} for number in range(20)]
    document = json.dumps({"type": "npm", "name": "deep", "version": "1.0.0", "files": files})
    (registry := Jsdelivr()).publish("npm/deep", "1.0.0", {"a.js": "1"})

    def answer(request):
        is_list = request.path.endswith("deep@1.0.0")
        return Reply(document, content_type="application/json") if is_list else registry(request)

    with Server(answer) as site:
        watch = Watch(database, type="jsdelivr", api_url=site.url, cdn_url=site.url, packages=["npm/deep"])
        await watch.crawl()
        tracemalloc.start()
        try:
            await watch.crawl()
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert "2,001 levels" in watch.reasons
    assert peak < 10 * 1024**2
