"""The schedule, with daemons in the test's own event loop."""

import asyncio
import logging
import threading
import time
from collections import Counter
from contextlib import AsyncExitStack
from dataclasses import replace
from types import SimpleNamespace

import pytest

from listwatch.crawl.crawler import Crawler
from listwatch.daemon import scheduler
from listwatch.errors import StoreError, StoreUnavailable
from listwatch.notify import outage
from listwatch.query import parse_query
from listwatch.store import open_database
from listwatch.store.browse.sources import source_statuses
from listwatch.store.schedule import save_schedule_state, schedule_states
from listwatch.store.search.log import read_changes
from listwatch.store.write.crawls import CrawlTransaction, begin_crawl, lease_source
from tests.support.autoindex import autoindex
from tests.support.crawling import Watch
from tests.support.daemon import Receiver, daemon_task, eventually
from tests.support.server import Reply, Server


class Site:
    """Each top directory is a source's. A path in `held` is not answered until `release` is set."""

    def __init__(self, cli, server):
        self.cli, self.server, server.answer = cli, server, self
        self.trees, self.held, self.broken, self.release = {}, set(), set(), threading.Event()

    def __call__(self, request):
        if request.path in self.held:
            self.release.wait(60)
        return Reply(status=500) if request.path in self.broken else autoindex(self.trees)(request)

    def source(self, name, tree=None, **keys):
        self.trees.setdefault(name, tree or {"a": 1})
        return self.cli.source(name, **{"type": "directory", "url": f"{self.server.url}/{name}/", "retries": 0} | keys)

    def visits(self, name):
        return self.server.targets.count(f"/{name}/")


@pytest.fixture
def site(cli, monkeypatch):
    monkeypatch.setattr(scheduler, "_POLL", 0.05)
    monkeypatch.setattr(scheduler, "_RETRY", 0.1)
    with Server(None) as server:
        yield (site := Site(cli, server))
        site.release.set()


async def scheduled(database, *names, after=0):
    """Wait until each has finished a crawl after that time and has its next run."""

    async def all_set():
        known = await schedule_states(database)
        return all(
            name in known and after < (known[name].finished or 0) < (known[name].next_run or 0) for name in names
        )

    await eventually(all_set)
    return await schedule_states(database)


async def change_state(database, name, **values):
    async with lease_source(database, name) as lease:
        await save_schedule_state(database, lease, name, replace((await schedule_states(database))[name], **values))


async def test_a_restart_keeps_the_schedule_but_for_what_was_edited_meanwhile(database, cli, site):
    for name in ("kept", "edited", "hastened"):
        site.source(name, every="1h")
    site.source("off", enabled=False)
    async with daemon_task(database, cli.config):
        before = await scheduled(database, "kept", "edited", "hastened")
    assert 3240 <= before["kept"].next_run - before["kept"].finished <= 3960
    site.source("edited", every="1h", exclude="*.tmp")
    site.source("hastened", every="1m")
    restarted = time.time()
    async with daemon_task(database, cli.config):
        after = await scheduled(database, "edited", after=restarted)
    assert [site.visits(name) for name in ("kept", "edited", "hastened", "off")] == [1, 2, 1, 0]
    assert after["kept"] == before["kept"]
    assert after["hastened"].next_run == pytest.approx(before["hastened"].finished + 66)


async def test_crawl_now_confirms_no_collapse_until_it_is_accepted(database, cli, site):
    site.source("s", {f"f{number}": 1 for number in range(30)}, every="1h")

    async def after(action):
        asked = time.time()
        assert action("s")
        await scheduled(database, "s", after=asked)
        [status] = await source_statuses(database)
        return status.state, status.entries

    async with daemon_task(database, cli.config) as daemon:
        await scheduled(database, "s")
        site.trees["s"].clear()
        assert await after(daemon.crawl_now) == await after(daemon.crawl_now) == ("held", 30)
        assert await after(daemon.accept_removals) == ("ok", 0)


async def test_a_crawl_at_the_usual_interval_confirms_a_collapse(database, cli, site):
    site.source("s", {f"f{number}": 1 for number in range(30)}, every="1s")

    async def is_empty():
        return not (await source_statuses(database))[0].entries

    async with daemon_task(database, cli.config):
        await scheduled(database, "s")
        site.trees["s"].clear()
        await eventually(is_empty)
    assert site.visits("s") >= 3


async def test_only_a_source_that_reads_nothing_backs_off_and_only_until_it_reads_again(database, cli, site):
    site.source("down", every="1m")
    site.source("limping", {"sub": {}}, every="1m")
    site.broken |= {"/down/", "/limping/sub/"}

    async def waits(daemon):
        async def are_set_anew():
            known = await schedule_states(database)
            return all(known[name].next_run != before[name].next_run for name in ("down", "limping"))

        asked, before = time.time(), await schedule_states(database)
        assert daemon.crawl_now("down")
        assert daemon.crawl_now("limping")
        await eventually(are_set_anew)
        known = await scheduled(database, "down", "limping", after=asked)
        return [known[name].next_run - known[name].finished for name in ("down", "limping")]

    async with daemon_task(database, cli.config) as daemon:
        await scheduled(database, "down", "limping")
        assert not daemon.crawl_now("unknown")
        assert await waits(daemon) == pytest.approx([120, 60], rel=0.101)
        assert await waits(daemon) == pytest.approx([240, 60], rel=0.101)
        site.broken.remove("/down/")
        assert await waits(daemon) == pytest.approx([60, 60], rel=0.101)


async def test_a_stalled_or_faulty_source_holds_up_no_other(database, cli, site, monkeypatch):
    crawl = Crawler.crawl

    async def faulty(self, source, **options):
        return 1 / 0 if source.name == "faulty" else await crawl(self, source, **options)

    monkeypatch.setattr(Crawler, "crawl", faulty)
    for name in ("faulty", "stalled", "well"):
        site.source(name, every="1s")
    site.source("secretless", username="u", password="${LISTWATCH_TEST_UNSET}")
    site.held.add("/stalled/")
    async with daemon_task(database, cli.config):
        await eventually(lambda: site.visits("well") >= 2)
        await scheduled(database, "faulty", "secretless")
        faulty, secretless, stalled, _ = await source_statuses(database)
    assert "unexpected ZeroDivisionError" in faulty.problems[0].reason
    assert "LISTWATCH_TEST_UNSET" in secretless.problems[0].reason
    assert (stalled.state, site.visits("stalled")) == ("crawling", 1)


async def test_max_crawls_bounds_the_crawls_at_once(database, cli, site):
    (cli.config / "listwatch.toml").write_text("max_crawls = 2")
    for name in "abcde":
        site.source(name)
        site.held.add(f"/{name}/")
    async with daemon_task(database, cli.config):
        await eventually(lambda: len(site.server.targets) >= 2)
        await asyncio.sleep(0.2)
        assert len(site.server.targets) == 2
        site.release.set()
        await scheduled(database, *"abcde")


async def test_several_daemons_share_the_due_sources_and_crawl_each_once(database, location, cli, site, monkeypatch):
    monkeypatch.setattr(scheduler, "_RETRY", 1)
    names = [f"s{number}" for number in range(18)]
    for name in names:
        site.source(name)
        site.held.add(f"/{name}/")
    async with AsyncExitStack() as stack:
        databases = [await stack.enter_async_context(open_database(location)) for _ in range(3)]
        daemons = [await stack.enter_async_context(daemon_task(each, cli.config)) for each in databases]
        await eventually(lambda: len(site.server.targets) >= len(names))
        shares = [len(daemon._scheduler.crawling) for daemon in daemons]
        site.release.set()
        await scheduled(database, *names)
        await asyncio.sleep(0.3)
    assert Counter(site.server.targets) == {f"/{name}/": 1 for name in names}
    assert sum(shares) == len(names)
    # Only a database that several machines can share makes a daemon leave work to the others.
    assert database.host_budget() is None or min(shares) >= 3


async def test_a_crawl_by_hand_is_left_alone_and_resumed_once_it_is_interrupted(database, cli, site):
    site.source("s")
    async with daemon_task(database, cli.config) as daemon:
        await scheduled(database, "s")
        # The daemon holds the source's lease a little longer.
        await eventually(lambda: daemon.progress("s") is None)
        site.held.add("/s/")
        by_hand = asyncio.create_task(Watch(database, "s", type="directory", url=f"{site.server.url}/s/").crawl())
        await eventually(lambda: site.visits("s") == 2 or by_hand.done())
        await asyncio.sleep(0.3)
        assert site.visits("s") == 2
        site.held.clear()
        by_hand.cancel()
        await scheduled(database, "s", after=time.time())
    assert (await source_statuses(database))[0].last_crawl.id == 2


async def test_a_suspect_whose_long_crawl_gets_on_is_cleared(database, cli, site, monkeypatch):
    monkeypatch.setattr(scheduler, "_PROBATION", 0.1)
    site.source("long", {"sub": {}})
    site.held.add("/long/sub/")
    async with lease_source(database, "long") as lease:
        await begin_crawl(database, lease, "long", "directory", None, ["interrupted"])
    await change_state(database, "long", crashes=3)

    async def is_cleared():
        state = (await schedule_states(database))["long"]
        return state.is_unfinished and not state.crashes

    async with daemon_task(database, cli.config):
        await eventually(is_cleared)


async def test_edits_take_effect_by_themselves_and_remove_nothing(database, cli, site, caplog):
    for name in ("narrowed", "deleted", "broken"):
        site.source(name, {"a": 1, "b": 2})
    async with daemon_task(database, cli.config) as daemon:
        await scheduled(database, "narrowed", "deleted", "broken")
        edited = time.time()
        site.source("narrowed", include="a")
        site.source("deleted").unlink()
        site.source("broken").write_text("type = ")
        site.source("added")
        await scheduled(database, "narrowed", "added", after=edited)
        assert not daemon.crawl_now("deleted")
        assert site.visits("broken") == 1
        assert daemon.crawl_now("broken")
        await scheduled(database, "broken", after=edited)
    assert "broken.toml" in caplog.text
    assert "its last good version stays in force" in caplog.text
    assert {change.type for change in await read_changes(database, parse_query("", changes=True), limit=0)} == {"added"}


async def test_an_edit_stops_the_crawl_under_way(database, cli, site):
    site.source("s")
    site.held.add("/s/")
    async with daemon_task(database, cli.config) as daemon:
        await eventually(lambda: site.visits("s"))
        site.trees["moved"] = {"a": 1}
        site.source("s", url=f"{site.server.url}/moved/")
        daemon.reload.set()
        known = await scheduled(database, "s")
    assert (site.visits("moved"), known["s"].crashes) == (1, 0)


async def test_an_outage_of_a_site_is_told_once_and_so_is_its_end(database, cli, site):
    site.source("s")
    with Server(receiver := Receiver()) as hook:
        (cli.config / "listwatch.toml").write_text(f'[[notify]]\nurl = "{hook.url}"')
        async with daemon_task(database, cli.config) as daemon:
            await scheduled(database, "s")
            for is_down in (True, True, True, False):
                site.broken, asked = {"/s/"} if is_down else set(), time.time()
                daemon.crawl_now("s")
                await scheduled(database, "s", after=asked)
            await eventually(lambda: len(receiver.events) >= 3)
    assert receiver.events == [("baseline", "s"), ("failing", "s"), ("recovered", "s")]


async def test_an_outage_of_the_database_is_waited_out(database, cli, site, monkeypatch):
    def unavailable(*_):
        raise StoreUnavailable("the database is away")

    monkeypatch.setattr("listwatch.daemon.monitoring._EVERY", 0.05)
    site.source("s")
    async with daemon_task(database, cli.config) as daemon:
        await scheduled(database, "s")
        with monkeypatch.context() as outage:
            outage.setattr(database, "read", unavailable)
            outage.setattr(database, "write", unavailable)
            daemon.crawl_now("s")
            assert await eventually(daemon.unhealthy) == "the database cannot be written to"
            assert b"listwatch_pages_total" in await daemon.metrics()
            await asyncio.sleep(0.2)
        await scheduled(database, "s", after=time.time())
        await eventually(lambda: daemon.unhealthy() is None)


async def test_retention_is_applied_at_the_start(database, cli, caplog):
    caplog.set_level(logging.INFO, "listwatch")
    with Server(autoindex(tree := {"a": 1})) as server:
        watch = Watch(database, type="directory", url=server.url)
        await watch.crawl()
        tree["a"] = 2
        await watch.crawl()
    (cli.config / "listwatch.toml").write_text('[retention]\nhistory = "1s"')
    await asyncio.sleep(1)
    async with daemon_task(database, cli.config):
        await eventually(lambda: "pruned 1 old version" in caplog.text)
    assert [entry.size for entry in await watch.entries()] == [2]


async def test_the_schedule_follows_a_clock_that_is_set_back(database, cli, site, monkeypatch):
    site.source("site", every=["1m", "1d"])
    async with daemon_task(database, cli.config):
        before = (await scheduled(database, "site"))["site"].next_run
        await asyncio.sleep(0.2)
        monkeypatch.setattr(
            scheduler, "time", SimpleNamespace(time=lambda: time.time() - 3600, monotonic=time.monotonic)
        )

        async def moved():
            return (await schedule_states(database))["site"].next_run != before

        await eventually(moved)
    assert (await schedule_states(database))["site"].next_run == pytest.approx(before - 3600, abs=1)


async def test_a_source_that_no_daemon_crawls_when_due_is_overdue(database, cli, site):
    site.source("site")
    async with daemon_task(database, cli.config):
        await scheduled(database, "site")
    async with database.write() as transaction:
        transaction.execute("UPDATE crawl SET finished = finished - 86400000")
    for hours, state in ((0.5, "ok"), (2, "overdue")):
        await change_state(database, "site", next_run=time.time() - hours * 3600)
        assert [it.state for it in await source_statuses(database)] == [state]


async def test_a_full_disk_is_told_once_and_backed_off_from(database, cli, site, monkeypatch):
    async def full(*_):
        raise StoreError("the disk is full")

    monkeypatch.setattr(outage, "_POLL", 0.02)
    with Server(receiver := Receiver()) as hook:
        (cli.config / "listwatch.toml").write_text(f'[[notify]]\nurl = "{hook.url}"\nevents = ["failing", "recovered"]')
        for name in ("one", "two"):
            site.source(name)
        async with daemon_task(database, cli.config) as daemon:
            await scheduled(database, "one", "two")
            with monkeypatch.context() as patch:
                patch.setattr(CrawlTransaction, "finish", full)
                assert all(map(daemon.crawl_now, ("one", "two")))
                await eventually(lambda: receiver.events)
                await asyncio.sleep(1)
            assert daemon.unhealthy()
            assert [site.visits("one"), site.visits("two")] == [2, 2]
            assert "ok" not in [it.state for it in await source_statuses(database)]
            assert all(map(daemon.crawl_now, ("one", "two")))
            await eventually(lambda: len(receiver.events) > 1)
            assert not daemon.unhealthy()
    assert [event for event, _ in receiver.events] == ["failing", "recovered"]
