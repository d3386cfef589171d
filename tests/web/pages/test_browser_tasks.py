"""What a user does on the pages of search, entries and releases. One browser and one index serve all the tests."""

import re
from pathlib import Path

import pytest
import pytest_asyncio
from playwright.async_api import expect

from listwatch.store import open_database
from listwatch.web import links
from listwatch.web.pages import listing
from tests.support import past
from tests.support.past import LINUX, wheel
from tests.support.releases import sha256
from tests.support.web import served

pytestmark = [pytest.mark.external, pytest.mark.asyncio(loop_scope="module")]
shared = pytest_asyncio.fixture(scope="module", loop_scope="module")

PHONE = {"width": 320, "height": 640}
#: The badges that have other text within two pixels, on their own line.
TOUCHING_BADGES = """() => {
    const texts = [], walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) for (const word of walker.currentNode.data.matchAll(/\\S+/g)) {
        const range = new Range(), node = walker.currentNode;
        range.setStart(node, word.index);
        range.setEnd(node, word.index + word[0].length);
        if (node.parentElement.checkVisibility()) texts.push(...[...range.getClientRects()].map(box => [node, box]));
    }
    return [...document.querySelectorAll(".badge")].filter(badge => {
        const own = badge.getBoundingClientRect(), middle = (own.top + own.bottom) / 2;
        return texts.some(([node, box]) => !badge.contains(node) && box.top < middle && middle < box.bottom
            && box.left < own.right + 2 && own.left - 2 < box.right);
    }).map(badge => badge.parentNode.innerText);
}"""


@shared
async def site(tmp_path_factory):
    async with open_database(str(tmp_path_factory.mktemp("index") / "index.db")) as database, served(database) as web:
        await past.fill(database)
        yield web


@pytest_asyncio.fixture(loop_scope="module")
async def page(site, tab):
    site.configure()
    await tab.set_viewport_size({"width": 1280, "height": 800})
    await tab.goto(site.url + "/?q=absent")
    return tab


async def search(page, query):
    await page.get_by_role("searchbox").fill(query)
    await page.get_by_role("button", name="Search").click()
    await page.wait_for_load_state()


async def follow(page, name):
    await page.get_by_role("link", name=name, exact=True).first.click()
    await page.wait_for_load_state()


async def test_a_time_that_a_page_shows_finds_it_and_stays_until_it_is_cleared(site, page):
    await search(page, "notes.txt")
    await follow(page, "notes.txt")
    shown = await page.locator("#history + ol time").last.inner_text()
    await page.go_back()
    await page.get_by_label("As of").fill(shown)
    await search(page, "notes.txt")
    await follow(page, "notes.txt")
    await follow(page, sha256("notes"))
    await page.get_by_text("lib/", exact=True).click()
    await expect(page.locator(".tree td:first-child")).to_have_text(["notes.txt", "old.txt"])
    await expect(page.locator(".past")).to_contain_text(shown)
    await follow(page, "Show it as it is now")
    await expect(page.locator(".tree td:first-child")).to_have_text(["new.txt", "notes.txt"])

    await page.goto(site.url + "/?q=notes&at=soon")
    await expect(page.get_by_role("alert")).to_contain_text("is not a time")
    await page.get_by_label("As of").clear()
    await search(page, "notes")
    await expect(page.get_by_role("status")).to_have_text("1 entry")


async def test_a_diff_of_the_past_opens_its_entries_as_they_were(site, page):
    for a, b, name, digest in (
        ("mirror@2026-03-01 12:00", "mirror", "lib/old.txt", "old"),
        ("mirror", "mirror@2026-03-01 12:00", "lib/notes.txt", "notes"),
    ):
        await page.goto(site.url + links.to("/diff", a=a, b=b))
        await follow(page, name)
        await expect(page.locator(".past")).to_contain_text("2026-03-01 12:00")
        await expect(page.locator(".fields .digest")).to_have_text(sha256(digest))


async def test_a_replaced_digest_leads_to_the_file_that_had_it(site, page):
    await page.goto(site.url + links.to("/diff", a="mirror@2026-03-01 12:00", b="mirror"))
    await follow(page, sha256("notes")[:12])
    await expect(page.locator(".name")).to_have_text(["notes.txt"])
    await follow(page, "Show it as it is now")
    await follow(page, "Show them as they were")
    await expect(page.locator(".name")).to_have_text(["notes.txt"])


async def test_paging_counting_and_exporting_during_a_crawl(page, tmp_path):
    async with open_database(str(tmp_path / "index.db")) as database, served(database) as web:
        await past.fill(database)
        await page.goto(web.url + "/?q=rows/")
        await past.crawl_rows(database)
        await follow(page, "Next page")
        second = [row.name for row in past.ROWS[40:80]]
        await expect(page.locator(".name")).to_have_text(second)
        await follow(page, "Next page")
        await expect(page.get_by_role("status")).to_have_text("81–120 of 130 entries")
        async with page.expect_download() as download:
            await follow(page, "JSON lines")
        assert len(Path(await (await download.value).path()).read_text().splitlines()) == 130
        await follow(page, "Previous")
        await expect(page.locator(".name")).to_have_text(second)


async def test_more_extensions_open_and_the_keyboard_skips_to_the_paging(page):
    await search(page, "rows/")
    await page.get_by_role("button", name="Search").focus()
    for key in ("Tab", "Enter", "Tab", "Enter"):
        await page.keyboard.press(key)
    await expect(page.get_by_role("status")).to_contain_text("41–80")
    await page.get_by_text("3 more").click()
    await follow(page, "em 10")
    await expect(page.get_by_role("status")).to_have_text("10 entries")


async def test_a_long_folder_pages_in_both_directions(site, page, monkeypatch):
    monkeypatch.setattr(listing, "_ROWS", 50)
    await page.goto(site.url + links.listing("mirror", "", "rows", "2026-03-01 12:00"))
    for link, first in (("Next page", 50), ("Next page", 100), ("Previous", 50), ("Previous", 0)):
        await follow(page, link)
        await expect(page.locator(".tree td").first).to_have_text(past.ROWS[first].name)
        await expect(page.locator(".past")).to_be_visible()


async def test_compare_starts_with_the_older_wheel_of_the_same_platform(site, page):
    await page.goto(site.url + links.listing("pypi", wheel("swell", "2.0", LINUX)))
    await page.get_by_role("button", name="Compare").click()
    await expect(page.get_by_label("From")).to_have_value(wheel("swell", "1.0", LINUX))


async def test_a_file_on_14_hosts_names_all_5_releases_that_hold_it(page):
    await search(page, "six.py host:h3")
    await follow(page, "six.py")
    await expect(page.locator(".inline a")).to_have_text([f"pkg:pypi/tides@1.{n}" for n in range(5)])


async def test_withdrawn_releases_are_marked_in_every_list(site, page):
    marks = page.locator("main :is(.delisted, .yanked)")
    await search(page, "six.py host:h3")
    await follow(page, "six.py")
    await expect(marks).to_have_text(["delisted", "yanked"])
    await follow(page, "pkg:pypi/tides@1.4")
    await expect(marks).to_have_text(["yanked", "delisted"])
    await expect(page.locator("option").last).to_contain_text("(delisted)")
    await page.goto(site.url + links.releases("pkg:pypi/tides"))
    await expect(marks).to_have_text(["yanked", "delisted"])
    await page.goto(site.url + links.source("pypi"))
    await expect(marks).to_have_text(["delisted", "yanked"])
    await page.goto(site.url + links.search("six.py source:pypi"))
    await expect(marks).to_have_text(["delisted", "yanked"])
    await search(page, sha256(wheel("tides", "1.0")))
    await expect(page.locator(".hits .what")).to_contain_text(["tides-1.0-py3-none-any.whl release delisted"])
    await page.goto(site.url + links.to("/identify", digests=sha256("six")))
    await expect(page.locator(".lines :is(.delisted, .yanked)")).to_have_count(2)


async def test_a_folder_opens_with_a_last_slash_and_can_be_searched(site, page):
    await page.goto(site.url + "/listing?source=mirror&path=lib/")
    await expect(page.locator(".tree td:first-child")).to_have_text(["new.txt", "notes.txt"])
    await follow(page, "Search in it")
    await expect(page.locator(".name")).to_have_text(["notes.txt", "new.txt"])


async def test_a_release_says_how_it_is_required_and_links_to_its_project(site, page):
    await page.goto(site.url + links.listing("pypi", wheel("tides", "1.4")))
    await expect(page.locator("aside li").last).to_have_text("harbour 1.0 pypi <2,>=1.2 · only for the extra sea")
    outside = page.locator("main a:not([href^='/'])")
    await expect(outside).to_have_text(["https://example.org/tides"])
    await expect(outside).to_have_attribute("rel", re.compile("noreferrer"))


async def test_a_badge_does_not_touch_the_next_word(site, page):
    await page.goto(site.url + "/changes?q=kind:hook")
    await expect(page.locator(".lines li")).to_contain_text(["hook 9 B"], use_inner_text=True)
    harbour = wheel("harbour", "1.0")
    for target in (
        links.search("source:pypi -extension:py"),
        links.to("/changes", q="source:pypi -extension:py", expand="true"),
        links.to("/diff", a=wheel("tides", "1.0"), b=harbour),
        links.to("/entry", source="pypi", listing=wheel("tides", "1.1"), kind="file", key="six.py"),
        links.listing("pypi", wheel("tides", "1.4")),
        links.releases("pkg:pypi/tides"),
    ):
        await page.goto(site.url + target)
        assert await page.locator(".badge").count() > 1, target
        assert await page.evaluate(TOUCHING_BADGES) == [], target


async def test_pasted_text_finds_its_entry_and_a_slip_is_mended(page):
    digest = sha256("edited")
    for query, name in {
        **dict.fromkeys((digest[:12], f'"{digest}"', f"sha256-{digest}"), "notes.txt"),
        "to_metres()": "sea::to_metres",
        "tides==1.3": "tides-1.3-py3-none-any.whl",
    }.items():
        await search(page, query)
        await expect(page.locator(".name").first).to_have_text(name)
    for query, meant in {"kind:files": "kind:file", "source:miror": "source:mirror", "size>99": "size:>99"}.items():
        await search(page, query)
        await follow(page, meant)
        await expect(page.locator(".name").first).to_be_visible()


async def test_a_callee_leads_to_an_enums_value_or_is_plain_text(page):
    await search(page, "to_metres")
    await follow(page, "sea::to_metres")
    await expect(page.locator(".inline li > code")).to_have_text(["std::round", "land::Feet"])
    for written, value in {"sea::Feet": "sea::Unit::Feet", "Level::Low": "sea::Low"}.items():
        await follow(page, written)
        await expect(page.locator("h1")).to_have_text(f"{value} enumvalue")
        await page.go_back()


async def test_a_login_in_the_middle_of_a_form_returns_to_its_page(site, page):
    await follow(page, "Identify")
    await page.locator("textarea").fill(sha256("six"))
    site.configure(token="s3cret")
    await page.get_by_role("button", name="Identify").click()
    await page.locator("#token").fill("s3cret")
    await page.keyboard.press("Enter")
    await expect(page.locator("h1")).to_have_text("Identify")


async def test_on_a_phone_the_fault_is_marked_compare_is_near_and_identify_fits(site, page):
    await page.set_viewport_size(PHONE)
    await search(page, "a long query of many words 日本 that wraps size:>big and then goes on")
    await expect(page.locator(".error mark")).to_have_text("big")
    await expect(page.locator(".error mark")).to_have_css("text-emphasis-style", '"^"')

    await page.goto(site.url + links.listing("pypi", wheel("swell", "2.0", LINUX)))
    await expect(page.get_by_role("button", name="Compare")).to_be_in_viewport()

    sums = [(str(n), f"top{n:02}.py") for n in range(20)] + [("edited", "top20.py"), ("stray", "swell/" + "x" * 60)]
    await page.goto(site.url + links.to("/identify", digests="\n".join(f"{sha256(a)}  v/{b}" for a, b in sums)))
    await expect(page.locator(".rows .end")).to_contain_text(["modified"])
    assert await page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


async def test_a_phone_hides_no_extension_beyond_its_edge(page):
    await page.set_viewport_size(PHONE)
    await search(page, "rows/")
    await expect(page.get_by_role("link", name="ej 10")).to_be_in_viewport(ratio=1)


async def test_pages_of_the_past_fit_a_phone(site, page):
    await page.set_viewport_size(PHONE)
    at, release = "2026-03-01T12:00:41.500", wheel("tides", "1.4")
    entry = links.to("/entry", source="pypi", listing=release, kind="file", key="six.py", at=at)
    for target in (links.search("rows/", at=at), links.listing("pypi", release, at=at), entry):
        await page.goto(site.url + target)
        await expect(page.get_by_role("link", name="Show it as it is now")).to_be_in_viewport()
        assert await page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], target
