"""The daemon's quick crawls."""

import logging
import math
import threading

import pytest

from listwatch.daemon import schedule, scheduler
from listwatch.store import open_database
from listwatch.store.schedule import ScheduleState, schedule_states
from tests.support.crawling import Watch, make_source
from tests.support.daemon import Receiver, daemon_task, eventually
from tests.support.notifying import events, notifier_for, receiving
from tests.support.server import Reply, Server
from tests.support.stamped import StampedTree

URL = "https://example.org/"


@pytest.mark.parametrize(
    ("keys", "seconds"),
    [
        ({}, 300),
        ({"every": "10m"}, 60),
        ({"every": ["12h", "7d"]}, 600),
        ({"quick_every": "90 seconds"}, 90),
        ({"quick_every": False}, None),
        ({"type": "filesearch"}, None),
        ({"type": "filesearch", "quick_every": True}, 300),
    ],
)
def test_the_time_between_quick_crawls(keys, seconds):
    assert make_source(**{"type": "directory", "url": URL} | keys).quick_interval == seconds


def test_when_a_quick_crawl_is_due():
    crawled = {"fingerprint": "f", "started": 1000, "has_baseline": True}
    assert schedule.quick_due_at(ScheduleState(**crawled), 300, 1100) == 1300
    assert schedule.quick_due_at(ScheduleState(**crawled, quick_at=1300), 300, 1400) == 1600
    # The clock has been set back.
    assert schedule.quick_due_at(ScheduleState(**crawled, quick_at=10**6), 300, 1400) == 1300
    assert schedule.quick_due_at(ScheduleState(**crawled, crashes=2), 300, 1400) == math.inf
    assert schedule.quick_due_at(ScheduleState(fingerprint="f", started=1000), 300, 1400) == math.inf


class Site:
    def __init__(self, cli, tree, server, receiver):
        self.cli, self.tree, self.url, self.receiver = cli, tree, server.url, receiver
        self.held, self.release = set(), threading.Event()
        server.answer = self

    def __call__(self, request):
        if request.path in self.held:
            self.release.wait(60)
        return self.tree(request)

    def source(self, name, path="", **keys):
        self.cli.source(name, type="directory", url=f"{self.url}/{path}", every="1h", robots=False, **keys)

    async def delivers(self, name):
        self.tree.put(f"a/{name}", 1)
        await eventually(lambda: name in [change["entry"]["name"] for change in self.receiver.changes])


@pytest.fixture
def site(cli, monkeypatch):
    monkeypatch.setattr(scheduler, "_RETRY", 0.1)
    monkeypatch.setattr("listwatch.notify.notifier._GATHERING", 0.1)
    monkeypatch.setattr("listwatch.notify.notifier._POLL", 0.1)
    with Server(None) as server, Server(receiver := Receiver()) as hook:
        (cli.config / "listwatch.toml").write_text(f'max_crawls = 1\n[[notify]]\nurl = "{hook.url}/"\n')
        yield (site := Site(cli, StampedTree({"a/file": 1, "slow/below/file": 1}), server, receiver))
        site.release.set()


async def has_baseline(database, name):
    state = (await schedule_states(database)).get(name)
    return state and state.has_baseline and state.next_run


async def test_news_comes_between_complete_crawls_and_quiet_ones_leave_no_trace(database, cli, site, caplog):
    caplog.set_level(logging.INFO, "listwatch")
    site.source("mirror", quick_every="0.05s")
    async with daemon_task(database, cli.config):
        before = await eventually(lambda: has_baseline(database, "mirror"))
        await site.delivers("new")
        site.tree.take_asked()
        await eventually(lambda: site.tree.asked.count("") > 3)
    assert await has_baseline(database, "mirror") == before
    assert sum("quick crawl" in message for message in caplog.messages) == 1
    async with database.read() as view:
        assert [row[0] for row in await view.fetch("SELECT quick FROM crawl ORDER BY id")] == [0, 1]


async def test_news_comes_during_a_complete_crawl_and_that_of_another_source(database, cli, site):
    site.source("mirror", quick_every="0.05s")
    async with daemon_task(database, cli.config) as daemon:
        await eventually(lambda: has_baseline(database, "mirror"))
        site.held.add("/slow/below/")
        daemon.crawl_now("mirror")
        await eventually(lambda: daemon.progress("mirror") == "crawling")
        await site.delivers("first")
        assert daemon.progress("mirror") == "crawling"
        site.held.clear()
        site.release.set()
        await eventually(lambda: daemon.progress("mirror") is None)

        site.release.clear()
        site.held.add("/slow/below/")
        site.source("other", "slow/")
        daemon.reload.set()
        await eventually(lambda: daemon.progress("other") == "crawling")
        await site.delivers("second")


async def test_two_daemons_record_each_change_once(database, location, cli, site):
    site.source("mirror", quick_every="0.05s")
    async with open_database(location) as other, daemon_task(database, cli.config), daemon_task(other, cli.config):
        await eventually(lambda: has_baseline(database, "mirror"))
        for name in "xyz":
            await site.delivers(name)
    news = [change.entry.name for change in await Watch(database, "mirror").log() if not change.baseline]
    assert news == list("xyz")


async def test_failing_is_said_once_and_ends_only_when_the_page_is_read(database):
    tree, broken = StampedTree({"a/file": 1, "b/file": 1}), {"/b/"}
    with Server(lambda it: Reply(status=500) if it.path in broken else tree(it)) as site, receiving() as receiver:
        notifier = await notifier_for(database, receiver.url, events=("failing", "recovered"))
        watch = Watch(database, type="directory", url=site.url)

        async def told(*kinds):
            receiver.taken.clear()
            for quick in kinds:
                await watch.crawl(quick=quick)
            await notifier.deliver()
            return events(receiver)

        assert await told(False, False) == ["failing"]
        tree.put("a/new", 1)
        assert await told(True, True, True) == []
        broken.clear()
        assert await told(True, True) == []
        assert await told(False) == ["recovered"]
        broken.add("/")
        assert await told(True, True, True, True) == ["failing"]
        broken.clear()
        assert await told(True, True) == ["recovered"]
