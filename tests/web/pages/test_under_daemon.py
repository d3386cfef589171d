"""A source's page under a real daemon: held removals, and what the page says of a crawl that was asked for."""

import json
import threading
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import expect

from listwatch.store import open_database
from listwatch.web import links
from listwatch.web.pages import sources
from tests.support.alerts import all_alerts, raise_alert
from tests.support.autoindex import autoindex
from tests.support.browser import new_tab
from tests.support.daemon import daemon_task, eventually
from tests.support.server import Server
from tests.support.web import NEW, schemathesis, served

PAGE = links.source("mirror")


@asynccontextmanager
async def mirror(database, folder):
    """The web of a daemon that has crawled `web.tree`. The site answers while `web.gate` is set."""
    tree, gate = {f"f{number:02}": 1 for number in range(30)}, threading.Event()
    gate.set()
    with Server(lambda request: gate.wait(30) and autoindex(tree)(request)) as server:
        (folder / "sources").mkdir()
        (folder / "sources/mirror.toml").write_text(f'type = "directory"\nurl = "{server.url}/"\nevery = "1h"\n')
        async with daemon_task(database, folder) as daemon, served(database, daemon) as web:
            web.config, web.tree, web.gate = daemon._config, tree, gate
            await eventually(lambda: shows(web, "h1 .badge", ["ok"]))
            await eventually(lambda: shows(web, "[role=status]", []))
            yield web


async def shows(web, selector, texts):
    return (await web.get(PAGE)).texts(selector) == texts


async def crawl(web):
    await web.post("/sources/crawl", 303, data={"name": "mirror"})
    await eventually(lambda: shows(web, "[role=status]", []))


async def test_the_word_on_a_crawl_lasts_as_long_as_the_crawl(database, tmp_path):
    async with mirror(database, tmp_path) as web:
        web.gate.clear()
        web.tree["new"] = 1
        answer = await web.post("/sources/crawl", 303, data={"name": "mirror"})
        await eventually(lambda: shows(web, "[role=status]", ["The daemon is crawling it. Refresh"]))
        await web.post("/sources/crawl", 303, data={"name": "mirror"})
        assert await shows(web, "[role=status]", ["The daemon will crawl it as soon as it can. Refresh"])
        web.gate.set()
        await eventually(lambda: shows(web, "[role=status]", []))
        for address in (answer.headers["Location"], PAGE + "&asked=true"):
            after = await web.get(address)
            assert (after.texts("[role=status]"), after.texts(".figures dd")[0]) == ([], "31")


async def test_held_removals_are_listed_and_only_a_fitting_request_confirms_them(database, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "_HELD", 12)
    form = {"name": "mirror", "count": "30"}
    async with mirror(database, tmp_path) as web:
        await web.post("/sources/accept", 409, data=form)
        names, _ = sorted(web.tree), web.tree.clear()
        await crawl(web)
        pages = await web.pages(PAGE)
        assert [name for answer in pages for name in answer.texts("#held li")] == names
        assert "by the daemon's next crawl at the source's usual interval" in pages[0].texts("#held p")[0]
        await web.get(pages[0].link("f00"))

        await web.post("/sources/accept", 403, data=form, headers={"Origin": "https://other.example.org"})
        await web.post("/sources/accept", 409, data=form | {"count": "29"})
        await web.post("/sources/accept", 400, data=form | {"name": "other"})
        async with served(database) as reader:
            answer = await reader.get(PAGE)
            assert (answer.texts("#held h2"), answer.texts("button")) == (["30 removals held"], [])
            assert answer.texts("#held pre")[0].startswith("listwatch crawl mirror --config ")
            await reader.post("/sources/accept", 409, data=form)
        config = web.config
        web.configure(token="a-long-enough-token-for-the-test")
        assert (await web.post("/sources/accept", 303, data=form)).headers["Location"] == "/login"
        web.config = config
        await crawl(web)
        assert await shows(web, "#held h2", ["30 removals held"])

        await web.post("/sources/accept", 303, data=form)
        await eventually(lambda: shows(web, "h1 .badge", ["ok"]))
        assert await shows(web, "#held", [])


async def test_schemathesis_finds_no_server_error_in_the_pages_and_forms_that_the_api_leaves_out(database, tmp_path):
    def fields(**examples):
        types = {int: "integer", str: "string", bool: "boolean"}
        return {name: {"type": types[type(it)], "examples": [it]} for name, it in examples.items()}

    def get(**examples):
        parameters = [{"name": name, "in": "query", "schema": it} for name, it in fields(**examples).items()]
        return {"get": {"parameters": parameters, "responses": answers("200", "400", "404")}}

    def post(**examples):
        schema = {"type": "object", "properties": fields(**examples), "required": list(examples)}
        body = {"required": True, "content": {"application/x-www-form-urlencoded": {"schema": schema}}}
        return {"post": {"requestBody": body, "responses": answers("200", "400", "409")}}

    def answers(*statuses):
        return {status: {"description": "a page", "content": {"text/html": {}}} for status in statuses}

    async with mirror(database, tmp_path) as web:
        web.tree.clear()
        await crawl(web)
        alert = await raise_alert(database, NEW, source="mirror")
        paths = {
            "/alerts": get(all=True, package=NEW, before=2, acknowledged=alert.id),
            "/alert": get(id=alert.id),
            "/package": get(purl=NEW, at="1d"),
            "/source": get(name="mirror", held=12),
            "/alerts/ack": post(id=alert.id, seen=alert.revision, note="read"),
            "/sources/accept": post(name="mirror", count=30),
        }
        document = tmp_path / "pages.json"
        document.write_text(json.dumps({"openapi": "3.1.0", "info": {"title": "", "version": ""}, "paths": paths}))
        assert "Tested: 6" in await schemathesis(tmp_path, document, "--url", web.url)
        assert (await all_alerts(database))[0].acknowledged
        await eventually(lambda: shows(web, "#held", []))


@pytest.mark.external
async def test_in_a_browser_a_hold_is_found_from_changes_and_confirmed(tmp_path):
    async with (
        open_database(str(tmp_path / "index.db")) as database,
        mirror(database, tmp_path) as web,
        new_tab() as page,
    ):
        web.tree.clear()
        await crawl(web)
        await page.set_viewport_size({"width": 320, "height": 640})
        await page.goto(web.url + "/changes")
        await page.get_by_role("status").get_by_role("link", name="mirror").click()
        await expect(page.locator("#held li")).to_have_count(30)
        await expect(page.locator("#held")).to_contain_text("They are recorded by the daemon's next crawl")
        assert await page.evaluate("document.documentElement.scrollWidth") == 320
        web.gate.clear()
        await page.get_by_role("button", name="Confirm the removals").click()
        await expect(page.get_by_role("status")).to_contain_text("The daemon")
        web.gate.set()
        await eventually(lambda: shows(web, "[role=status]", []))
        await page.reload()
        await expect(page.locator("#held, [role=status]")).to_have_count(0)
        await page.get_by_role("link", name="Changes", exact=True).click()
        await expect(page.get_by_role("status")).to_have_count(0)
        await page.get_by_role("link", name="Removals 30").click()
        await expect(page.locator(".lines > li")).to_have_text(["removed mirror 30 files"])
        await page.locator(".lines a").click()
        await expect(page.locator(".lines > li")).to_have_count(30)
