"""The front page: what needs a person, in order, and when it may say that all is well."""

import asyncio
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from datetime import timedelta

import pytest
from playwright.async_api import expect

from listwatch.config.loading import Config
from listwatch.config.settings import NotifyTarget, Settings
from listwatch.crawl.crawler import Crawler
from listwatch.model.entry import Change, file_entry
from listwatch.store import open_database
from listwatch.store.sqlite.session import SqliteSession
from listwatch.store.targets import TargetPosition, register_targets, save_position
from listwatch.text.times import now
from tests.support.alerts import raise_alert
from tests.support.autoindex import autoindex
from tests.support.browser import new_tab
from tests.support.cli import Cli
from tests.support.crawling import Watch, make_source
from tests.support.daemon import eventually
from tests.support.index import record
from tests.support.releases import release_entries
from tests.support.server import Reply, Server
from tests.support.web import MARKUP, NEW, OLD, served

HEADINGS = ["6 open alerts", "3 sources need a look", "Notifications are not getting through", "The last 7 days"]
TEAM = NotifyTarget("team", "http://127.0.0.1:9/secret")
MIRROR = make_source("mirror", type="directory", url="http://127.0.0.1:9/")


async def _a_bad_weekend(web, database, tmp_path):
    (tmp_path / "sources").mkdir()
    await register_targets(database, ["team"])
    await record(database, "npm", [file_entry("old.js")], now() - timedelta(days=8))
    tree = {"busy": {"a": 1, "b": 2}, "held": {f"f{n}": n for n in range(30)}, "quiet": {"a": 1}, "down": {"a": 1}}
    with Server(autoindex(tree)) as server:
        sources = {name: make_source(name, type="directory", url=f"{server.url}/{name}/") for name in tree}
        for _ in range(2):
            for source in sources.values():
                await Crawler(database).crawl(source)
            tree.update(busy={"a": 5, "c": 1, "d": 1}, held={}, down=None)
    await Crawler(database).record_failure("gone", "a variable is not set")
    await Crawler(database).record_failure("gone", "a variable is not set")
    web.config = Config(Settings(notify=(TEAM,), directory=tmp_path), sources)
    for number in range(6):
        await raise_alert(database, f"pkg:npm/tide@1.{number}.1", previous=f"pkg:npm/tide@1.{number}.0", pinned=OLD)
    await raise_alert(database, NEW, level="low")
    await raise_alert(database, NEW, acknowledged_at=now())


async def test_alerts_then_sources_then_targets_then_the_last_days(web, database, tmp_path):
    await _a_bad_weekend(web, database, tmp_path)
    page = await web.get("/")
    assert page.texts("main h2") == HEADINGS
    assert page.texts("#alerts .name") == [f"tide 1.{number}.1" for number in (5, 4, 3, 2, 1)]
    assert "after 1.5.0; you pin 1.0.0 it gained a hook" in page.texts("#alerts li")[0]
    assert page.link("See all 6") == "/alerts"
    down, held, gone = page.texts("#sources li")
    assert down.startswith("failing down HTTP 404")
    assert held.startswith("held held 30 removals held")
    assert gone.startswith("unwatched gone It is no longer watched")
    assert page.texts("#targets li")[0].startswith("behind team no daemon or crawl is delivering to it")
    assert "secret" not in page.text
    days = dict(zip(page.texts("#activity li > a"), page.texts("#activity .tally"), strict=True))
    assert next(iter(days.items())) == ("busy", "2 added 1 changed 1 removed")
    assert days["down"] == days["held"] == "none recorded, but it needs a look"
    assert (days["quiet"], days["npm"]) == ("1 indexed as the baseline", "not crawled in that time")
    await web.get(page.link("busy"))


@pytest.mark.external
async def test_in_a_browser_each_need_is_below_the_search_box_and_leads_to_its_page(tmp_path):
    async with open_database(tmp_path / "index.db") as database, served(database) as web, new_tab() as tab:
        await _a_bad_weekend(web, database, tmp_path)
        await tab.set_viewport_size({"width": 320, "height": 640})
        await tab.goto(web.url)
        await expect(tab.locator("main h2")).to_have_text(HEADINGS)
        tops = [(await it.bounding_box())["y"] for it in await tab.locator("main :is(input, h2)").all()]
        assert tops == sorted(set(tops))
        assert await tab.evaluate("document.documentElement.scrollWidth") == 320
        await expect(tab.locator("#sources pre")).to_contain_text(f"listwatch forget gone --config {tmp_path} --db ")
        for section, name, said in (
            ("#alerts", "tide 1.5.1", "it gained a hook"),
            ("#sources", "down", "HTTP 404"),
            ("#sources", "held", "30 removals held"),
            ("#sources", "gone", "no longer watched"),
            ("#targets", "team", "Notification targets"),
            ("#activity", "busy", "crawl "),
        ):
            await tab.locator(section).get_by_role("link", name=name).click()
            await expect(tab.locator(".front")).to_have_count(0)
            await expect(tab.locator("main")).to_contain_text(said)
            await tab.go_back()


async def test_many_sources_are_cut_short_and_the_rest_counted(web, database):
    web.config = Config(sources={f"new-{n}": replace(MIRROR, name=f"new-{n}") for n in range(42)})
    await record(database, "zoo", [file_entry("a")])
    async with database.write() as transaction:
        transaction.execute("UPDATE crawl SET added = 1")
    page = await web.get("/")
    assert (len(page.texts("#sources li")), page.texts("#sources > p")) == (10, ["And 32 more"])
    assert page.texts("#activity li > a")[0] == "zoo"
    assert page.texts("#activity > p") == ["And 3 more, none with more changes"]


async def _alert(web, database):
    await raise_alert(database, NEW, source="mirror")


async def _unjudged(web, database):
    async with database.write() as transaction:
        transaction.insert("unjudged", ("first_change", "last_change", "source", "subject"), [(1, 1, 1, NEW)])


async def _refusal(web, database):
    await register_targets(database, ["team"])
    async with database.lease("target team") as lease:
        await save_position(database, lease, "team", TargetPosition(), [({"text": "news"}, "it answered HTTP 400")])


@pytest.mark.parametrize(
    ("trouble", "said"),
    [
        (_alert, "1 open alert"),
        (_unjudged, "not judged yet"),
        (_refusal, "It refused 1 message"),
        ({"sources": {"other": replace(MIRROR, name="other")}}, "It has never been crawled"),
        ({"sources": {"mirror": replace(MIRROR, enabled=False)}}, "Nothing is being watched"),
        ({"broken": {"other": ["line 2 is not TOML"]}}, "line 2 is not TOML"),
        ({"problems": ["line 1 is not TOML"]}, "listwatch.toml has a fault"),
        ({"settings": Settings(disabled_targets={"team": "HOOK is not set"})}, "HOOK is not set"),
        ({"settings": Settings(notify=(replace(TEAM, query="size:>x"),))}, "its query cannot be used"),
    ],
)
async def test_all_is_well_only_while_nothing_is_amiss(web, database, trouble, said):
    await record(database, "mirror", [file_entry("a")], now() - timedelta(hours=3))
    [well] = (await web.get("/")).texts("#well")
    assert re.fullmatch(r"All is well .* It last looked 3 h ago\.", well)
    if callable(trouble):
        await trouble(web, database)
    else:
        web.config = Config(**trouble)
    page = await web.get("/")
    assert not page.texts("#well")
    assert said in page.texts("main")[0]


async def test_an_old_look_is_not_passed_off_as_the_present(web, database):
    await record(database, "mirror", [file_entry("a")], now() - timedelta(days=12))
    assert (await web.get("/")).texts("#well h2") == ["All was well when it last looked"]
    await record(database, "docs", [file_entry("a")], now() - timedelta(hours=2))
    assert (await web.get("/")).texts("#well p")[0].endswith("It last looked 2 h ago; at mirror, 12 d ago.")


async def test_a_failing_source_is_not_well_while_it_is_tried_again(web, database):
    asked, answer = asyncio.Event(), asyncio.Event()
    loop, is_slow = asyncio.get_running_loop(), False

    def reply(request):
        if is_slow:
            loop.call_soon_threadsafe(asked.set)
            asyncio.run_coroutine_threadsafe(answer.wait(), loop).result(30)
        return Reply(status=404)

    with Server(reply) as server:
        watch = Watch(database, type="directory", url=server.url + "/")
        await watch.crawl()
        is_slow, crawl = True, asyncio.create_task(watch.crawl())
        await asked.wait()
        page = await web.get("/")
        answer.set()
        await crawl
    assert page.texts("#sources li")[0].startswith("crawling site HTTP 404")
    assert not page.texts("#well")


@pytest.mark.external
async def test_from_an_empty_index_through_a_failure_to_all_is_well_by_the_suggested_commands(tmp_path):
    cli, tree = Cli(tmp_path / "it's here", "the index.db"), {"pub": {"a.txt": 1}}

    async def paste(command):
        """In another directory, and without the server's environment."""
        words = [sys.executable, "-m", *shlex.split(command)]
        return (await asyncio.to_thread(subprocess.run, words, cwd=tmp_path, capture_output=True)).returncode

    async def shows(text):
        await tab.goto(origin)
        return text in await tab.locator("main").inner_text()

    with Server(autoindex(tree)) as server, cli.start("serve", "--listen", "0", stderr=subprocess.STDOUT) as process:
        try:
            origin = next(found[0] for line in process.stdout if (found := re.search(r"http://\S+", line)))
            async with new_tab() as tab:
                assert await shows("The index is empty")
                add, *_, crawl = await tab.locator("pre").all_inner_texts()
                assert await paste(add.replace("https://mirror.example.org", server.url)) == 0
                await eventually(lambda: shows("It has never been crawled"))
                files = tree.pop("pub")
                assert await paste(crawl) == 1
                assert await shows("Nothing is indexed yet")
                await expect(tab.locator("#sources li")).to_contain_text(re.compile(r"failing.*HTTP 404", re.S))
                tree["pub"] = files
                assert await paste(await tab.locator("pre").inner_text()) == 0
                assert await shows("All is well")
        finally:
            process.kill()
    assert [it.name for it in tmp_path.iterdir()] == ["it's here"]


async def test_it_scans_neither_entries_nor_changes_nor_old_crawls(tmp_path, monkeypatch):
    steps, fetch = [], SqliteSession.fetch

    async def explained(session, sql, *params):
        steps.extend(row[3] for row in await fetch(session, f"EXPLAIN QUERY PLAN {sql}", *params))
        return await fetch(session, sql, *params)

    async with open_database(tmp_path / "index.db") as database, served(database) as web:
        web.config = Config(Settings(notify=(TEAM,)))
        await register_targets(database, ["team"])
        await record(database, "npm", [file_entry("a")])
        await Crawler(database).record_failure("down", MARKUP)
        await raise_alert(database, NEW)
        monkeypatch.setattr(SqliteSession, "fetch", explained)
        assert MARKUP in (await web.get("/")).texts("#sources p")
        monkeypatch.undo()
    scanned = {it.split()[1] for it in steps if it.startswith("SCAN")}
    assert scanned <= {"s", "counter", "set_aside", "unjudged", "pending", "json_each", "recent"}, steps
    assert "SEARCH crawl USING INDEX crawl_finish (finish>?)" in steps
    assert sum("alert_open" in it for it in steps) == 2, steps


async def test_new_releases_are_counted_in_place_of_their_files(web, database):
    await record(database, "npm", [Change("added", it, baseline=True) for it in release_entries(OLD, {"a.js": "a"})])
    for minor in (1, 2):
        for wheel in "ab":
            listing = f"pkg:pypi/tide@1.{minor}?file_name={wheel}.whl"
            await record(database, "npm", release_entries(listing, {"a.py": "a", "b.py": "b"}))
    assert (await web.get("/")).texts("#activity .tally") == ["2 releases"]
