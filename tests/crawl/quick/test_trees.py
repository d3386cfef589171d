"""Quick crawls of a tree: what they read, find and remove."""

from datetime import timedelta

import pytest

from listwatch.text.times import now
from tests.support.autoindex import render
from tests.support.crawling import Watch, failing
from tests.support.server import Reply, Server
from tests.support.stamped import StampedTree


@pytest.fixture
def tree():
    return StampedTree({"a/1": 1, "a/deep/2": 2, "b/3": 3, "b/4": 4, "top": 5})


@pytest.fixture
def faults():
    return {}


@pytest.fixture
async def watch(database, tree, faults):
    with Server(failing(tree, faults)) as site:
        watch = Watch(database, type="directory", url=site.url)
        await watch.crawl()
        tree.take_asked()
        yield watch


async def crawl_rows(database):
    async with database.read() as view:
        return [row[0] for row in await view.fetch("SELECT quick FROM crawl ORDER BY id")]


async def test_the_first_crawl_is_complete_and_so_is_one_after_an_edit(database, tree):
    with Server(tree) as site:
        watch = Watch(database, type="directory", url=site.url)
        assert len(await watch.crawl(quick=True)) == 8
        assert not watch.report.quick
        await watch.crawl(quick=True)
        assert watch.report.quick
        watch.keys["exclude"] = ["b/"]
        await watch.crawl(quick=True)
        assert not watch.report.quick


async def test_an_unchanged_tree_costs_the_start_page_and_leaves_no_record(watch, tree, database):
    for _ in range(3):
        assert await watch.crawl(quick=True) == []
        assert tree.take_asked() == [""]
    assert watch.report.summary() == "quick crawl of 1 page (1 unchanged); no changes"
    assert await crawl_rows(database) == [0]


async def test_a_changed_stamp_is_followed_and_read_once_more(watch, tree, database):
    tree.put("b/new", 1)
    assert await watch.crawl(quick=True) == [("added", "b/new")]
    assert (tree.take_asked(), watch.changes[0].baseline) == (["", "b"], False)
    tree.put("b/second", 1, minutes=0)
    assert await watch.crawl(quick=True) == [("added", "b/second")]
    assert tree.take_asked() == ["", "b"]
    await watch.crawl(quick=True)
    assert tree.take_asked() == [""]
    assert await crawl_rows(database) == [0, 1, 1]
    assert await watch.crawl() == []


async def test_a_directory_of_this_minute_is_read_again_after_the_first_crawl(database, tree):
    tree.now = now() + timedelta(hours=2) - timedelta(seconds=now().second)
    tree.put("b/new", 1, minutes=0)
    with Server(tree) as site:
        watch = Watch(database, type="directory", url=site.url)
        await watch.crawl()
        has_turned = now().minute != tree.now.minute
        tree.put("b/second", 1, minutes=0)
        assert await watch.crawl(quick=True) == [("added", "b/second")] or has_turned


async def test_a_new_directory_is_read_to_the_bottom(watch, tree):
    tree.put("a/x/y/z", 1)
    assert await watch.crawl(quick=True) == [("added", "a/x"), ("added", "a/x/y"), ("added", "a/x/y/z")]
    assert not any(change.baseline for change in watch.changes)
    assert tree.take_asked() == ["", "a", "a/x", "a/x/y"]


async def test_what_no_stamp_tells_of_waits_for_its_turn_or_a_complete_crawl(watch, tree):
    tree.put("a/deep/new", 1)
    assert await watch.crawl(quick=True) == []
    assert await watch.crawl() == [("added", "a/deep/new")]


async def test_picked_pages_find_what_the_start_page_does_not_show(database):
    tree = StampedTree({f"p{number}/v1/file": 1 for number in range(20)})
    for version in range(2, 6):
        tree.put(f"p7/v{version}/file", 1, minutes=10_000)
    with Server(tree) as site:
        watch = Watch(database, type="directory", url=site.url, every="1h", quick_every="30m")
        await watch.crawl()
        tree.take_asked()
        tree.put("p7/v5/late", 1)
        assert await watch.crawl(quick=True) == [("added", "p7/v5/late")]
        assert len(tree.take_asked()) <= 4


async def test_a_server_without_times_gains_from_what_changed_before(database):
    tree = StampedTree({f"p{number}/file": 1 for number in range(40)})
    tree.shown_time = lambda _: tree.times["p0"]
    with Server(tree) as site:
        watch = Watch(database, type="directory", url=site.url, every="1h", quick_every="30m")
        await watch.crawl()
        tree.put("p31/first", 1, minutes=0)
        await watch.crawl()
        tree.put("p31/second", 1, minutes=0)
        assert await watch.crawl(quick=True) == [("added", "p31/second")]


async def test_stamps_that_always_change_are_soon_doubted(watch, tree):
    tree.shown_time = lambda _: tree.now
    requests = []
    for _ in range(12):
        tree.now += timedelta(minutes=5)
        assert await watch.crawl(quick=True) == []
        requests.append(len(tree.take_asked()))
    assert requests[0] == 4
    assert sum(requests[-4:]) <= 5


async def test_stamps_that_move_for_a_change_at_any_depth_are_never_doubted(database):
    tree = StampedTree({"a/b/c/file": 1})
    tree.shown_time = lambda _: tree.times["a/b/c"]
    with Server(tree) as site:
        watch = Watch(database, type="directory", url=site.url)
        await watch.crawl()
        for number in range(6):
            tree.put(f"a/b/c/{number}", 1)
            assert await watch.crawl(quick=True) == [("added", f"a/b/c/{number}")]


async def test_files_and_directories_are_removed(watch, tree):
    tree.remove("b/3")
    tree.remove("a/deep")
    assert await watch.crawl(quick=True) == [("removed", "a/deep"), ("removed", "a/deep/2"), ("removed", "b/3")]
    assert await watch.crawl(quick=True) == await watch.crawl() == []


async def test_a_page_that_has_gone_leads_to_its_parent(database):
    tree = StampedTree({"a/b/c/file": 1, "a/b/other": 1})
    with Server(tree) as site:
        watch = Watch(database, type="directory", url=site.url)
        await watch.crawl()
        tree.put("a/b/c/new", 1)
        await watch.crawl()
        tree.remove("a/b/c")
        assert [kind for kind, _ in await watch.crawl(quick=True)] == ["removed"] * 3
        assert watch.report.ok


async def test_a_missing_page_that_is_still_linked_has_failed(watch, tree, faults):
    tree.put("a/deep/new", 1)
    await watch.crawl()
    faults["/a/deep/"] = Reply(status=404)
    for _ in range(2):
        assert await watch.crawl(quick=True) == []
        assert "/a/deep/: HTTP 404" in watch.reasons
    faults.clear()
    await watch.crawl(quick=True)
    assert watch.report.ok


async def test_a_collapse_is_held_and_never_confirmed(watch, tree):
    for number in range(30):
        tree.put(f"b/f{number}", 1)
    await watch.crawl()
    tree.remove("b")
    for _ in range(3):
        assert await watch.crawl(quick=True) == []
        assert watch.report.held == 33
    assert len(await watch.crawl()) == 33


async def test_a_directory_and_its_parent_that_are_both_empty_are_one_collapse(watch, tree, faults):
    for number in range(30):
        tree.put(f"a/deep/large/f{number}", 1)
        tree.put(f"b/f{number}", 1)
        tree.put(f"b/g{number}", 1)
    await watch.crawl()
    tree.put("a/new", 1)
    tree.put("a/deep/new", 1)
    await watch.crawl(quick=True)
    tree.take_asked()
    tree.put("a/newer", 1)
    faults.update({path: Reply(render(path, {})) for path in ("/a/", "/a/deep/")})
    assert await watch.crawl(quick=True) == []
    assert watch.report.held == 36


async def test_a_hold_ends_when_the_entries_return(watch, tree, faults):
    for number in range(30):
        tree.put(f"f{number}", 1)
    await watch.crawl()
    faults["/"] = Reply(render("/", {}))
    assert await watch.crawl(quick=True) == []
    assert watch.report.held
    faults.clear()
    assert await watch.crawl(quick=True) == []
    assert watch.report.ok
    assert await watch.crawl() == []


async def test_a_page_that_is_empty_under_its_old_stamp_loses_nothing(watch, tree, faults):
    tree.put("b/new", 1)
    await watch.crawl(quick=True)
    faults["/b/"] = Reply(render("/b/", {}))
    assert await watch.crawl(quick=True) == []
    faults.clear()
    assert await watch.crawl() == []


async def test_news_behind_a_failed_page_comes_with_the_next_quick_crawl(watch, tree, faults):
    tree.put("b/new", 1)
    faults["/b/"] = Reply(status=500)
    assert await watch.crawl(quick=True) == []
    assert (watch.report.failed, "/b/: HTTP 500" in watch.reasons) == (1, True)
    faults.clear()
    assert await watch.crawl(quick=True) == [("added", "b/new")]
    assert watch.report.ok


async def test_while_the_site_is_down_only_its_start_is_asked_for(watch, tree, faults, database):
    watch.keys.update(every="1h", quick_every="1h")
    faults["/"] = Reply(status=503)
    for _ in range(8):
        await watch.crawl(quick=True)
        assert (watch.report.failed, tree.take_asked()) == (1, [])
    assert await crawl_rows(database) == [0, 1, 1]


async def test_a_shift_of_zone_is_known_to_later_quick_crawls(database, faults):
    tree = StampedTree({"one/file": 1})
    for name in "abc":
        tree.put(name, 1, minutes=50_000)
    with Server(failing(tree, faults)) as site:
        watch = Watch(database, type="directory", url=site.url)
        await watch.crawl()
        hours = timedelta(hours=3)
        tree.times = {path: time + hours for path, time in tree.times.items()}
        for rows in tree.rows.values():
            rows.update({name: (row[0], row[1] + hours) for name, row in rows.items() if row})
        faults["/one/"] = Reply(status=500)
        assert await watch.crawl(quick=True) == []
        faults.clear()
        assert await watch.crawl(quick=True) == []
        assert "one" in tree.take_asked()[-1:]
