"""Looking things up in a browser, as users of other package and file search sites do."""

import pytest
import pytest_asyncio
from playwright.async_api import expect

from listwatch.store import open_database
from listwatch.web import links
from tests.support import pasted
from tests.support.browser import new_tab
from tests.support.releases import sha256
from tests.support.web import served

pytestmark = [pytest.mark.external, pytest.mark.asyncio(loop_scope="module")]
shared = pytest_asyncio.fixture(scope="module", loop_scope="module")


@shared
async def site(tmp_path_factory):
    async with open_database(str(tmp_path_factory.mktemp("index") / "index.db")) as database, served(database) as web:
        await pasted.fill(database)
        yield web


@shared
async def page():
    async with new_tab() as opened:
        yield opened


async def search(site, page, query):
    """Returns the names of the hits."""
    await page.goto(site.url + "/?q=absent")
    await page.get_by_role("searchbox").fill(query)
    async with page.expect_navigation():
        await page.get_by_role("button", name="Search").click()
    return await page.locator(".hits .name").all_inner_texts()


async def follow(page, name, within="main"):
    async with page.expect_navigation():
        await page.locator(within).get_by_role("link", name=name, exact=True).first.click()


@pytest.mark.parametrize("project", ["requests-toolbelt", "mlbench-core", "typing-extensions"])
async def test_a_project_is_the_first_hit(site, page, project):
    await follow(page, (await search(site, page, project))[0])
    await expect(page.locator("h1")).to_contain_text(project)


async def test_what_other_sites_print_finds_the_files(site, page):
    for text, names in pasted.PASTED.items():
        assert sorted(await search(site, page, text)) == names, text


async def test_a_namespace_leads_down_to_a_function_and_that_back_up(site, page):
    members = page.locator("#members + ul code")
    await search(site, page, "name:=tide kind:symbol")
    await follow(page, "tide")
    await expect(members).to_have_text(["tide::Gauge", "tide::Ring< std::size_t >", "tide::mean"])
    await follow(page, "tide::Gauge")
    await expect(members).to_have_text(["tide::Gauge::read"])
    await follow(page, "tide::Gauge::read")
    await expect(members).to_have_count(0)
    for owner in ("tide::Gauge", "tide"):
        await follow(page, owner, "dl")
        await expect(page.locator("h1")).to_contain_text(f"{owner} ")


@pytest.mark.parametrize(("typed", "meant"), [("reqeusts", "requests"), ("requires:reqests", "requires:requests")])
async def test_a_slip_is_one_click_from_its_results(site, page, typed, meant):
    assert await search(site, page, typed) == []
    await follow(page, meant)
    await expect(page.locator(".hits .name", has_text="twine" if ":" in meant else "requests-2.32.4")).to_be_visible()


async def test_compare_takes_a_pin_as_pip_spells_it(site, page):
    await page.goto(site.url + "/diff")
    await page.get_by_label("From", exact=True).fill("requests==2.32.3")
    await page.get_by_label("To", exact=True).fill("Requests == 2.32.4")
    await page.get_by_role("button", name="Compare").click()
    await expect(page.get_by_role("link", name="2 changed")).to_be_visible()


async def test_identify_names_the_project_before_one_that_vendors_it(site, page):
    await page.goto(site.url + "/identify")
    sums = f"{sha256(pasted.API)}  api.py\n{sha256('edited')}  models.py\n"
    await page.get_by_role("textbox").fill(sums)
    await page.get_by_role("button", name="Identify").click()
    await expect(page.locator("ul.rows a").first).to_have_text("pkg:pypi/requests@2.32.3")
    await page.locator("li", has_text="models.py").get_by_role("link", name="published file").click()
    await expect(page.locator("h1")).to_contain_text("models.py")
    await expect(page.locator("dl")).to_contain_text(sha256(pasted.MODELS))


async def test_a_folder_that_never_existed_is_not_found_and_no_source_is_blamed(site, page):
    assert (await page.goto(site.url + links.listing("mirror", "", "tide/1.0"))).status == 200
    assert (await page.goto(site.url + links.listing("mirror", "", "tide/2.0"))).status == 404
    await expect(page.locator("main")).to_contain_text("no such folder")
    assert await search(site, page, "source:api sha256:*") == []
    await expect(page.locator(".empty")).to_contain_text("Every term must hold")


async def test_a_module_leads_to_its_packages_and_a_package_shows_its_modules(site, page):
    assert len(await search(site, page, "module:requests*")) == 3
    await follow(page, "By package")
    await expect(page.locator("ul.rows .name")).to_have_text(["requests", "requests-toolbelt"])
    await follow(page, "requests-toolbelt")
    await follow(page, "requests_toolbelt", "#provided")
    await expect(page.locator(".hits .name")).to_have_text(["requests_toolbelt-1.0.0-py3-none-any.whl"])
