"""What the pages, the API and the metrics show of refused messages and unwatched sources."""

import asyncio

import pytest
from playwright.async_api import expect

from listwatch.config.loading import Config
from listwatch.config.settings import NotifyTarget, Settings
from listwatch.crawl.crawler import Crawler
from listwatch.model.entry import file_entry
from listwatch.query import parse_query
from listwatch.store.search.log import read_changes
from listwatch.store.targets import TargetPosition, log_end, register_targets, save_error, save_position
from tests.support.browser import new_tab, slow_double_click
from tests.support.index import record
from tests.support.notifying import keys, receiving


async def test_targets_and_a_source_without_its_file_are_shown(web, database, tmp_path):
    (tmp_path / "sources").mkdir()
    web.config = Config(Settings(notify=(NotifyTarget("team", "http://127.0.0.1:9/secret"),), directory=tmp_path))
    await register_targets(database, ["team"])
    for _ in range(2):
        await Crawler(database).record_failure("gone", "a variable is not set")
    refused = {"event": "changes", "changes": [], "text": "listwatch: 1 change"}
    async with database.lease("target team") as lease:
        await save_position(database, lease, "team", TargetPosition(), [(refused, "it answered HTTP 400")])

    [target] = (await web.get("/api/v1/targets")).json["items"]
    assert (target["backlog"], target["set_aside"], target["last_error"]) == (1, 1, "it answered HTTP 400")
    assert [it["message"] for it in (await web.get("/api/v1/set-aside")).json["items"]] == [refused]
    assert 'listwatch_set_aside_messages{target="team"} 1.0' in (await web.get("/metrics")).text
    page = await web.get("/sources")
    assert page.texts(".source h2") == ["gone unwatched"]
    assert page.texts(".targets p") == ["team behind 1 waiting, 1 set aside"]
    assert (await web.get(page.link("1 set aside"))).texts("article h2") == ["To team it answered HTTP 400"]
    assert "secret" not in page.text


async def refuse(web, database, url, count):
    web.config = Config(Settings(notify=(NotifyTarget("team", url),)))
    await register_targets(database, ["team"])
    await record(database, "mirror", [file_entry(f"file {number}") for number in range(count)])
    changes = await read_changes(database, parse_query(""), limit=0)
    bodies = [{"event": "changes", "changes": [it.to_json()], "text": f"added {it.entry.key}"} for it in changes]
    async with database.read() as view:
        end = await log_end(view)
    async with database.lease("target team") as lease:
        await save_position(database, lease, "team", end, [(body, "it answered HTTP 400") for body in bodies])


async def test_a_refused_message_is_resent_once_or_discarded(web, database):
    with receiving() as receiver:
        await refuse(web, database, receiver.url, 3)
        page = await web.get((await web.get("/")).link("See, resend or discard"))
        assert page.texts("article pre") == ["added file 0", "added file 1", "added file 2"]
        assert (await web.get(page.link("See the change"))).texts(".lines div > a") == ["file 0"]
        receiver.refuse = lambda _: 400
        assert "still set aside" in (await web.post("/set-aside", 502, data={"resend": 1})).texts(".notice")[0]
        receiver.refuse = lambda _: None
        await asyncio.gather(*(web.post("/set-aside", 303, data={"resend": 1}) for _ in range(2)))
        await web.post("/set-aside", 303, data={"discard": 2})
        await web.post("/set-aside", 400, data={"discard": "x"})
    assert keys(receiver) == ["file 0"]
    assert (await web.get("/set-aside")).texts("article pre") == ["added file 2"]


@pytest.mark.external
async def test_an_error_is_shown_with_its_time_and_only_until_the_target_recovers(web, database):
    web.config = Config(Settings(notify=(NotifyTarget("team", "http://127.0.0.1:9/"),)))
    await register_targets(database, ["team"])
    await record(database, "mirror", [file_entry("a")])
    async with database.lease("target team") as lease, new_tab() as tab:
        await save_error(database, lease, "team", "it answered HTTP 503", None)
        await tab.goto(web.url + "/sources")
        await expect(tab.locator(".targets .problems time")).to_be_visible()
        await expect(tab.locator(".targets")).to_contain_text("HTTP 503")
        async with database.read() as view:
            end = await log_end(view)
        await save_position(database, lease, "team", end)
        await tab.reload()
        await expect(tab.locator(".targets p")).to_have_text(["team ok 0 waiting"])
        await expect(tab.locator("main")).not_to_contain_text("HTTP 503")


@pytest.mark.external
async def test_from_the_front_page_to_a_message_that_is_refused_again_and_then_delivered(web, database):
    with receiving() as receiver:
        await refuse(web, database, receiver.url, 2)
        async with new_tab() as tab:
            await tab.goto(web.url)
            await tab.get_by_role("link", name="See, resend or discard").click()
            receiver.refuse = lambda _: 400
            await tab.get_by_label("Resend message 1").click()
            await expect(tab.get_by_role("status")).to_contain_text("Message 1 is still set aside")
            receiver.refuse = lambda _: None
            await tab.get_by_label("Resend message 1").click()
            await expect(tab.get_by_role("status")).to_have_text("Message 1 was delivered.")
            await expect(tab.locator("article pre")).to_have_text(["added file 1"])
    assert keys(receiver) == ["file 0"]


@pytest.mark.external
async def test_a_double_click_discards_one_message(web, database):
    await refuse(web, database, "http://127.0.0.1:9/", 3)
    async with new_tab() as tab:
        await tab.goto(web.url + "/set-aside")
        await slow_double_click(tab, tab.get_by_label("Discard message 1"))
        await expect(tab.locator("article pre")).to_have_text(["added file 1", "added file 2"])
        await tab.get_by_label("Discard message 2").click()
        await expect(tab.locator("article pre")).to_have_text(["added file 2"])
