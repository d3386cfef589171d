"""The guarantees on a tree of directories."""

import pytest

from listwatch.crawl.crawler import Crawler
from listwatch.service.holds import held_removals
from listwatch.service.workspace import Locations, Workspace
from listwatch.store.browse.sources import source_statuses
from tests.support.autoindex import autoindex, paths, render
from tests.support.crawling import Watch, failing, step_clock
from tests.support.server import Reply, Server

MAINTENANCE = "<html><title>Back soon</title><body><h1>Down for maintenance</h1></body></html>"


@pytest.fixture
def tree():
    return {"a.txt": 1, "sub": {"b.txt": 2, "deep": {"c.txt": 3}}, "other": {"d.txt": 4}}


@pytest.fixture
def faults():
    return {}


@pytest.fixture
def site(tree, faults):
    with Server(failing(autoindex(tree), faults)) as server:
        yield server


@pytest.fixture
def watch(database, site):
    return Watch(database, type="directory", url=site.url)


async def test_the_first_crawl_is_the_baseline_and_the_second_records_nothing(watch, tree):
    assert await watch.crawl() == sorted(("added", path) for _, path in paths(tree))
    assert all(change.baseline for change in watch.changes)
    assert await watch.crawl() == []
    assert (watch.report.ok, watch.report.pages, watch.report.unchanged) == (True, 4, 4)


async def test_additions_changes_and_removals_are_news(watch, tree):
    await watch.crawl()
    tree["a.txt"], tree["new"] = 10, {"e.txt": 5}
    del tree["other"]["d.txt"]
    expected = [("added", "new"), ("added", "new/e.txt"), ("changed", "a.txt"), ("removed", "other/d.txt")]
    assert await watch.crawl() == expected
    assert not any(change.baseline for change in watch.changes)
    assert [change.before for change in watch.changes if change.before] == [{"size": 1}]


async def test_a_directory_goes_with_all_below_it_and_can_return(watch, tree):
    await watch.crawl()
    below = ["sub", "sub/b.txt", "sub/deep", "sub/deep/c.txt"]
    sub = tree.pop("sub")
    assert await watch.crawl() == [("removed", path) for path in below]
    tree["sub"] = sub
    assert await watch.crawl() == [("added", path) for path in below]
    assert not any(change.baseline for change in watch.changes)


@pytest.mark.parametrize("path", ["/", "/sub/"])
@pytest.mark.parametrize(
    "fault",
    [Reply(status=500), Reply(status=404), MAINTENANCE, "", None, Reply(status=302, headers={"Location": "/other/"})],
    ids=["500", "404", "maintenance", "blank", "reset", "redirect"],
)
async def test_what_lies_under_a_failed_page_stays(database, watch, tree, faults, site, path, fault):
    await watch.crawl()
    faults[path] = fault
    del tree["sub"]["deep"]["c.txt"]
    assert await watch.crawl() == []
    [status] = await source_statuses(database)
    assert status.state == ("failing" if path == "/" else "partial")
    assert [problem.url for problem in status.problems] == [site.url + path]
    faults.clear()
    assert await watch.crawl() == [("removed", "sub/deep/c.txt")]
    assert [(it.state, it.problems, it.entries) for it in await source_statuses(database)] == [("ok", [], 6)]


async def test_a_subtree_that_failed_from_the_start_is_baseline_and_a_new_one_is_not(watch, tree, faults):
    faults.update({"/sub/": Reply(status=500), "/new/": Reply(status=500)})
    await watch.crawl()
    tree["new"] = {"e.txt": 5}
    await watch.crawl()
    faults.clear()
    await watch.crawl()
    assert {change.entry.key: change.baseline for change in watch.changes} == {
        "sub/b.txt": True,
        "sub/deep": True,
        "sub/deep/c.txt": True,
        "new/e.txt": False,
    }


async def test_robots_txt_that_bars_a_directory_removes_nothing(watch, faults):
    await watch.crawl()
    faults["/robots.txt"] = Reply("User-agent: *\nDisallow: /sub/", content_type="text/plain")
    assert await watch.crawl() == []
    assert "Disallow: /sub/" in watch.reasons
    assert "robots = false" in watch.reasons


@pytest.mark.parametrize(("key", "value"), [("max_depth", 1), ("max_pages", 2), ("max_links", 1)])
async def test_a_limit_names_its_setting_and_removes_nothing(watch, key, value):
    await watch.crawl()
    watch.keys[key] = value
    assert await watch.crawl() == []
    assert f"{key} = {value}" in watch.reasons


async def test_narrowing_removes_nothing_and_widening_is_baseline(watch, tree, site):
    watch.keys["exclude"] = ["sub/", "a.*"]
    await watch.crawl()
    assert sorted(site.targets) == ["/", "/other/"]
    watch.keys["exclude"] = ["other/"]
    del tree["other"]
    assert {kind for kind, _ in await watch.crawl()} == {"added"}
    assert [change.baseline for change in watch.changes] == [True] * 5
    del watch.keys["exclude"]
    assert await watch.crawl() == [("removed", "other"), ("removed", "other/d.txt")]


async def test_a_partly_excluded_directory_that_returns_is_added_again(watch, tree):
    await watch.crawl()
    watch.keys["exclude"] = ["c.txt"]
    await watch.crawl()
    sub = tree.pop("sub")
    assert await watch.crawl() == [("removed", path) for path in ("sub", "sub/b.txt", "sub/deep")]
    tree["sub"] = sub
    assert await watch.crawl() == [("added", path) for path in ("sub", "sub/b.txt", "sub/deep")]


async def test_include_enters_only_directories_that_could_match(watch, site):
    watch.keys["include"] = ["sub/deep/*.txt"]
    assert await watch.crawl() == [("added", "sub/deep/c.txt")]
    assert "/other/" not in site.targets


async def test_a_url_without_its_last_slash_works_where_the_server_does_not_redirect(watch, site, faults):
    watch.keys["url"], faults["/other"] = f"{site.url}/other", Reply(status=404)
    assert await watch.crawl() == [("added", "d.txt")]
    assert (await watch.crawl(), watch.report.ok) == ([], True)


async def test_an_edited_url_keeps_the_history(watch, tree):
    await watch.crawl()
    moved = {"a.txt": 1, "sub": {"b.txt": 2, "n.txt": 1, "deep": {}}}
    with Server(autoindex(moved, "/mirror/")) as mirror:
        watch.keys["url"] = f"{mirror.url}/mirror/"
        assert await watch.crawl() == [
            ("added", "sub/n.txt"),
            *(("removed", path) for path in ("other", "other/d.txt", "sub/deep/c.txt")),
        ]
        assert not any(change.baseline for change in watch.changes)
        assert all(entry.url.startswith(mirror.url) for entry in await watch.entries())
        assert await watch.crawl() == []


async def test_a_server_that_shows_one_list_for_any_path_is_a_loop_that_ends_soon(database):
    with Server(lambda request: render(request.path, {"a.txt": 1, "updates": {}})) as site:
        watch = Watch(database, type="directory", url=site.url, robots=False)
        await watch.crawl()
    # Three pages, and for each repeat two requests that show it to be no symbolic link.
    assert len(site.targets) == 7
    assert "loop" in watch.reasons


async def test_validators_are_dropped_with_the_options_and_never_stored_for_a_failed_page(database, tree):
    body = {"now": MAINTENANCE}

    def answer(request):
        if request.headers.get("If-None-Match") == '"same"':
            return Reply(status=304)
        return Reply(body["now"], headers={"ETag": '"same"'})

    with Server(answer) as site:
        watch = Watch(database, type="directory", url=site.url, robots=False, exclude=["b"])
        assert await watch.crawl() == []
        body["now"] = render("/", {"a": 1, "b": 2})
        assert await watch.crawl() == [("added", "a")]
        assert (await watch.crawl(), watch.report.unchanged) == ([], 1)
        del watch.keys["exclude"]
        assert await watch.crawl() == [("added", "b")]
        body["now"] = render("/", {"a": 5, "b": 2})
        assert await watch.crawl(full=True) == [("changed", "a")]


class TestCollapse:
    @pytest.fixture
    def tree(self):
        return {f"d{n}": {f"f{m}": 1 for m in range(4)} for n in range(4)}

    async def test_it_is_held_until_the_next_crawl_agrees(self, watch, tree):
        await watch.crawl()
        del tree["d0"], tree["d1"], tree["d2"]["f0"]
        assert await watch.crawl() == []
        assert (watch.report.held, watch.report.ok) == (11, False)
        assert len(await watch.crawl()) == 11
        assert watch.report.ok

    async def test_exactly_half_is_no_collapse(self, watch, tree):
        await watch.crawl()
        del tree["d0"], tree["d1"]
        assert len(await watch.crawl()) == 10

    async def test_fewer_than_twenty_entries_cannot_collapse(self, watch, tree):
        del tree["d0"]["f0"]
        await watch.crawl()
        tree.clear()
        assert len(await watch.crawl()) == 19

    async def test_additions_in_the_same_crawl_do_not_hide_it(self, watch, tree):
        await watch.crawl()
        for name in list(tree):
            tree[name + "x"] = tree.pop(name)
        assert {kind for kind, _ in await watch.crawl()} == {"added"}
        assert watch.report.held == 20

    async def test_one_that_heals_leaves_no_trace_and_is_held_again_next_time(self, watch, tree):
        await watch.crawl()
        whole = dict(tree)
        for _ in range(2):
            tree.clear()
            assert await watch.crawl() == []
            tree.update(whole)
            assert (await watch.crawl(), watch.report.ok) == ([], True)

    async def test_a_failed_crawl_does_not_confirm_it(self, watch, tree, faults):
        await watch.crawl()
        tree.clear()
        await watch.crawl()
        faults["/"] = Reply(status=500)
        assert await watch.crawl() == []

    async def test_it_is_held_with_the_clock_set_back(self, watch, tree, database):
        await watch.crawl()
        await step_clock(database, -3600)
        del tree["d0"], tree["d1"], tree["d2"]
        assert (await watch.crawl(), watch.report.held) == ([], 15)

    async def test_it_stays_visible_through_failed_crawls(self, watch, tree, faults, database, tmp_path):
        workspace = Workspace(database, Locations(str(tmp_path)).read_config)
        await watch.crawl()
        assert await held_removals(workspace, "site") is None
        tree.clear()
        await watch.crawl()
        faults["/"] = Reply(status=500)
        await watch.crawl()
        assert watch.report.held == (await Crawler(database).record_failure("site", "no secret")).held == 20
        [status] = await source_statuses(database)
        assert (status.state, status.to_json()["held"]) == ("held", 20)
        held = await held_removals(workspace, "site", limit=2)
        assert (held.count, held.entries) == (20, [("", "dir", "d0"), ("", "dir", "d1")])
        assert held.since < watch.report.finished
        assert "`listwatch crawl site`" in held.confirmed_by

    async def test_directories_that_come_back_empty_are_held(self, watch, tree):
        tree.update({f"d{n}": {f"f{n}.{m}": 1 for m in range(20)} for n in range(5)})
        await watch.crawl()
        whole = dict(tree)
        tree.update(d0={}, d1={})
        assert (await watch.crawl(), watch.report.held) == ([], 40)
        tree["d0"] = whole["d0"]
        assert (len(await watch.crawl()), watch.report.ok) == (20, True)

    async def test_a_hold_ends_when_its_directory_is_excluded(self, watch, tree):
        tree.update({f"d{n}": {f"f{n}.{m}": 1 for m in range(20)} for n in range(3)})
        await watch.crawl()
        tree["d0"] = {}
        await watch.crawl()
        watch.keys["exclude"] = ["d0/"]
        assert (await watch.crawl(), watch.report.ok) == ([], True)

    async def test_it_can_be_accepted_at_once(self, watch, tree):
        await watch.crawl()
        tree.clear()
        assert len(await watch.crawl(accept_removals=True)) == 20


async def test_a_page_that_is_logged_in_several_batches_is_recorded_whole(database, monkeypatch):
    monkeypatch.setattr("listwatch.store.write.crawls._LOGGED_AT_ONCE", 2)
    tree = dict.fromkeys("abcde", 1)
    with Server(autoindex(tree)) as site:
        watch = Watch(database, type="directory", url=site.url)
        assert await watch.crawl() == [("added", name) for name in tree]
        tree |= dict.fromkeys(tree, 2)
        assert await watch.crawl() == [("changed", name) for name in tree]
    assert [entry.size for entry in await watch.entries()] == [2] * 5
