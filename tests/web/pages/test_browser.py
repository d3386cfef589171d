import pytest
from playwright.async_api import expect

from listwatch.web import links
from tests.support.browser import chromium
from tests.support.releases import sha256
from tests.support.web import MARKUP, NEW, OLD, SCRIPT

pytestmark = pytest.mark.external


@pytest.fixture
def location(tmp_path):
    """A browser cannot tell the stores apart, so one is enough."""
    return str(tmp_path / "index.db")


@pytest.fixture
async def browser():
    async with chromium() as launched:
        yield launched


async def test_from_the_login_to_a_search_an_entry_its_history_and_a_diff_without_javascript(site, browser):
    site.configure(token="s3cret")
    page = await browser.new_page(java_script_enabled=False)
    await page.goto(site.url)
    await page.locator("#token").fill("s3cret")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("searchbox")).to_be_focused()
    await page.keyboard.type(f"index.js {NEW}\n")
    await page.get_by_role("link", name="index.js").click()

    history = page.locator("#history + ol > li")
    await expect(history).to_have_count(2)
    await expect(history.first).to_contain_text("mutated")
    await expect(history.first.locator("del")).to_have_text(["1 B", sha256("2")[:12]])
    await expect(history.first.locator("ins")).to_have_text(["8 B", sha256("tampered")[:12]])

    await page.get_by_role("link", name=NEW).click()
    await page.get_by_role("button", name="Compare").click()
    await expect(page.locator(".lines > li > .badge")).to_have_text(["changed", "added"])
    await expect(page.locator(".lines > li > div > a")).to_have_text(["index.js", "lib/native/tide.node"])

    await page.get_by_role("button", name="Log out").click()
    await expect(page.get_by_role("heading")).to_have_text("Log in")
    await page.go_back()
    await expect(page.get_by_role("heading")).to_have_text("Log in")
    await page.goto(site.url + "/changes")
    await expect(page.get_by_role("heading")).to_have_text("Log in")


async def test_hostile_names_stay_text_and_every_page_fits_a_phone(site, browser):
    # With the policy off, it is the escaping alone that is tested.
    page = await browser.new_page(viewport={"width": 360, "height": 700}, bypass_csp=True)
    dialogs, requests = [], []
    page.on("dialog", lambda dialog: dialogs.append(dialog.message) or dialog.dismiss())
    page.on("request", lambda request: requests.append(request.url))
    entry = links.to("/entry", source="mirror", kind="file", key=MARKUP)
    hostile = ["/?q=alert", "/changes", "/listing?source=mirror", "/diff?a=docs&b=mirror", entry]
    others = ["/", "/sources", "/source?name=npm", "/identify", "/syntax", "/fields", "/api", links.listing("npm", OLD)]
    for target in hostile + others:
        await page.goto(site.url + target)
        if target in hostile:
            await expect(page.locator("main")).to_contain_text(MARKUP)
            await expect(page.locator("main")).to_contain_text(SCRIPT)
        assert await page.locator("main img, a[href^=javascript]").count() == 0, target
        assert await page.evaluate("document.documentElement.scrollWidth") <= 360, target
    assert not dialogs
    assert all(url.startswith(site.url + "/") for url in requests)
