"""Quick crawls within a complete one, beside an interrupted one, and after one that was killed."""

import asyncio
import threading
from contextlib import asynccontextmanager, suppress
from unittest.mock import patch

import pytest

from listwatch.crawl import loop
from listwatch.crawl.quick import crawling
from listwatch.crawl.quick.interludes import QuickInterludes, QuickSchedule
from listwatch.crawl.read.reading import Reader
from listwatch.store.browse.sources import source_statuses
from tests.support.crawling import Watch
from tests.support.notifying import events, notifier_for, receiving
from tests.support.server import Reply, Server
from tests.support.stamped import StampedTree


class Gate:
    """Serves a tree, but keeps the requests for the paths in `shut` waiting until they are taken out."""

    def __init__(self, tree):
        self.tree, self.shut, self.waiting, self.faults = tree, set(), set(), {}
        self._changed = threading.Condition()

    def __call__(self, request):
        reply = self.faults.get(request.path) or self.tree(request)
        with self._changed:
            if request.path in self.shut:
                self.waiting.add(request.path)
                self._changed.wait_for(lambda: request.path not in self.shut, 30)
        return reply

    def open(self):
        with self._changed:
            self.shut.clear()
            self.waiting.clear()
            self._changed.notify_all()


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.005)


@pytest.fixture
def tree():
    return StampedTree({f"{name}/sub/file": 1 for name in "abcd"} | {"z/slow/file": 1})


@pytest.fixture
def gate(tree):
    return Gate(tree)


@pytest.fixture
async def watch(database, gate):
    with Server(gate) as site:
        yield Watch(database, type="directory", url=site.url, concurrency=1)
        gate.open()


@asynccontextmanager
async def stuck_at(watch, gate, path, **options):
    """A crawl that waits for this page. Yields its task."""
    gate.shut.add(path)
    task = asyncio.create_task(watch.crawl(**options))
    try:
        await until(lambda: path in gate.waiting)
        await watch.committed()
        yield task
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task
        gate.open()


@asynccontextmanager
async def with_interludes(watch, gate, path):
    """A complete crawl that waits for this page, and makes quick crawls. Yields a function that awaits two more."""
    reports, seconds_left = [], QuickInterludes.seconds_left

    def once_it_waits(interludes):
        # An earlier quick crawl could ask for the page itself, and be the one that is stuck.
        return 0.02 if gate.shut - gate.waiting else seconds_left(interludes)

    async def two_more():
        count = len(reports)
        await until(lambda: len(reports) >= count + 2)
        return reports[count:]

    with patch.object(QuickInterludes, "seconds_left", once_it_waits):
        async with stuck_at(watch, gate, path, schedule=QuickSchedule(0.02, 0.02, reports.append)) as task:
            yield two_more
            gate.open()
            await task


def in_step_with_the_writer(database):
    """No page is begun during a transaction, so a slow commit lets the workers get no further than a quick one."""
    read = Reader.read

    async def read_in_turn(*arguments):
        async with database.write() as transaction:
            await transaction.fetch("SELECT 1")
        return await read(*arguments)

    return patch.object(Reader, "read", read_in_turn)


def news(watch):
    return sorted((change.type, change.entry.key) for change in watch.changes if not change.baseline)


@pytest.mark.parametrize("is_first", [True, False])
async def test_news_does_not_wait_for_a_complete_crawl(watch, tree, gate, is_first):
    if not is_first:
        await watch.crawl()
    async with with_interludes(watch, gate, "/z/slow/") as two_more:
        await two_more()
        tree.put("a/new/file", 1)
        tree.remove("b/sub")
        reports = await two_more()
        assert (sum(it.added for it in reports), sum(it.removed for it in reports)) == (2, 2)
    expected = [("added", "a/new"), ("added", "a/new/file"), ("removed", "b/sub"), ("removed", "b/sub/file")]
    assert news(watch) == expected
    assert (watch.report.ok, watch.report.quick) == (True, False)
    assert await watch.crawl() == []


async def test_a_page_that_was_removed_while_it_was_being_read_does_not_come_back(watch, tree, gate):
    await watch.crawl()
    tree.put("z/slow/brief", 1)
    async with with_interludes(watch, gate, "/z/slow/") as two_more:
        tree.remove("z/slow")
        await two_more()
    assert news(watch) == [("removed", "z/slow"), ("removed", "z/slow/file")]
    assert await watch.crawl() == []


async def test_a_complete_crawl_does_not_confirm_a_collapse_that_it_never_saw(watch, tree, gate):
    for number in range(40):
        tree.put(f"a/sub/f{number}", 1)
    await watch.crawl()
    async with with_interludes(watch, gate, "/z/slow/") as two_more:
        tree.remove("a")
        await two_more()
    assert (news(watch), watch.report.held) == ([], 43)
    assert len(await watch.crawl()) == 43


async def test_a_quick_crawl_leaves_an_interrupted_one_to_be_resumed(watch, tree, gate, database):
    await watch.crawl()
    async with stuck_at(watch, gate, "/c/sub/"):
        [status] = await source_statuses(database)
        assert (status.state, sum(status.progress[:2]), status.progress.is_first) == ("crawling", 11, False)
        assert status.progress.seconds_left is not None
    tree.put("d/new", 1)
    assert await watch.crawl(quick=True) == [("added", "d/new")]
    [status] = await source_statuses(database)
    assert (status.state, status.progress.seconds_left) == ("interrupted", None)
    tree.take_asked()
    assert await watch.crawl() == []
    assert (watch.report.resumed, watch.report.pages, "a" in tree.take_asked()) == (True, 11, False)


async def test_a_link_that_a_quick_crawl_saw_move_to_a_page_already_read_keeps_its_listing(database):
    links = {"/": ["/one"], "/one": ["/two"], "/two": ["/three"], "/three": []}

    def answer(request):
        shown = "".join(f'<a class="item" href="{path}">x</a>' for path in links[request.path])
        return Reply(f"<html><body><li>row of {request.path}</li>{shown}</body></html>")

    with Server(gate := Gate(answer)) as site:
        keys = {"rows": "li", "follow": "a.item", "fields": {"name": "@"}, "robots": False}
        watch = Watch(database, type="custom", url=f"{site.url}/", **keys)
        await watch.crawl()
        async with stuck_at(watch, gate, "/one") as complete:
            complete.cancel()
        links["/"], links["/one"] = ["/one", "/two"], []
        assert await watch.crawl(quick=True) == []
        assert (await watch.crawl(), watch.report.resumed) == ([], True)
        assert await watch.crawl() == []
        links["/"] = ["/one"]
        assert await watch.crawl() == [("removed", "row of /three"), ("removed", "row of /two")]


async def test_a_page_that_failed_in_the_complete_crawl_is_still_owed_to_it(watch, tree, gate):
    await watch.crawl()
    tree.put("a/new", 1)
    tree.put("a/sub/deep", 1)
    tree.times["a/sub"] = tree.times["b/sub"]
    gate.faults["/a/"] = Reply(status=500)
    async with stuck_at(watch, gate, "/z/slow/"):
        gate.faults.clear()
    assert await watch.crawl(quick=True) == [("added", "a/new")]
    assert await watch.crawl() == [("added", "a/sub/deep")]


async def test_a_source_has_not_recovered_while_its_unfinished_crawl_has_failed_pages(watch, tree, gate, database):
    await watch.crawl()
    with receiving() as receiver:
        notifier = await notifier_for(database, receiver.url, events=("failing", "recovered"))
        gate.faults["/a/sub/"] = Reply(status=500)
        async with stuck_at(watch, gate, "/z/slow/"):
            gate.faults["/"] = Reply(status=500)
        for is_down in (True, True, False, False):
            if not is_down:
                gate.faults.clear()
            await watch.crawl(quick=True)
        await notifier.deliver()
        assert events(receiver) == ["failing"]
        await watch.crawl()
        await watch.crawl()
        await notifier.deliver()
        assert events(receiver) == ["failing", "recovered"]


async def test_what_a_killed_quick_crawl_had_found_is_read_by_the_next(watch, tree, gate, database):
    await watch.crawl()
    tree.put("a/new/file", 1)
    async with stuck_at(watch, gate, "/a/new/", quick=True):
        assert (await source_statuses(database))[0].state == "ok"
    assert await watch.crawl(quick=True) == [("added", "a/new"), ("added", "a/new/file")]
    async with database.read() as view:
        assert await view.fetch("SELECT id FROM crawl WHERE finished IS NULL") == []


async def test_a_complete_crawl_reads_a_new_directory_before_old_ones(database):
    tree = StampedTree({f"old{number}/file": 1 for number in range(600)})
    with Server(gate := Gate(tree)) as site:
        watch = Watch(database, type="directory", url=site.url, concurrency=1)
        await watch.crawl()
        tree.put("zz/new/file", 1)
        tree.asked.clear()
        # Only the writer finds the new directory's pages, and the workers must not outrun it.
        gate.shut.update(f"/old{number}/" for number in range(600))
        complete = asyncio.create_task(watch.crawl())
        await until(lambda: gate.waiting)
        await watch.committed()
        gate.open()
        await complete
    assert tree.asked[:2] == ["", "zz"]
    assert tree.asked.index("zz/new") < 100


async def test_a_large_new_directory_is_shared_out_and_later_news_overtakes_it(watch, tree, monkeypatch):
    monkeypatch.setattr(crawling, "_LEAST_SECONDS", 0)
    monkeypatch.setattr(loop, "_LONGEST_TRANSACTION", 0)
    await watch.crawl()
    for number in range(300):
        tree.put(f"large/{number}/file", 1)
    hurried = {"quick": True, "schedule": QuickSchedule(0, 0, id)}
    with in_step_with_the_writer(watch.database):
        found = await watch.crawl(**hurried) + await watch.crawl(**hurried)
        tree.put("a/urgent", 1)
        while ("added", "a/urgent") not in found:
            found += await watch.crawl(**hurried)
            assert watch.report.ok
    assert len(found) < 500
    assert len(found + await watch.crawl(quick=True)) == 602
