"""A source's page under a real daemon: held removals, and what the page says of a crawl that was asked for."""

import threading
from contextlib import asynccontextmanager

from playwright.async_api import expect

from listwatch.store import open_database
from listwatch.web import links
from listwatch.web.pages import sources
from tests.support.autoindex import autoindex
from tests.support.browser import new_tab
from tests.support.daemon import daemon_task, eventually
from tests.support.server import Server
from tests.support.web import served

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
