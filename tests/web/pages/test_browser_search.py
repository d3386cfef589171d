"""Looking things up in a browser, as users of other package and file search sites do."""

import pytest
import pytest_asyncio
from playwright.async_api import expect

from listwatch.store import open_database
from listwatch.web import links
from tests.support import pasted
from tests.support.releases import sha256
from tests.support.web import served

pytestmark = [pytest.mark.external, pytest.mark.asyncio(loop_scope="module")]
shared = pytest_asyncio.fixture(scope="module", loop_scope="module")


@shared
async def site(tmp_path_factory):
    async with open_database(str(tmp_path_factory.mktemp("index") / "index.db")) as database, served(database) as web:
        await pasted.fill(database)
        yield web


async def search(site, tab, query):
    """Returns the names of the hits."""
    await tab.goto(site.url + "/?q=absent")
    await tab.get_by_role("searchbox").fill(query)
    async with tab.expect_navigation():
        await tab.get_by_role("button", name="Search").click()
    return await tab.locator(".hits .name").all_inner_texts()


async def follow(tab, name, within="main"):
    async with tab.expect_navigation():
        await tab.locator(within).get_by_role("link", name=name, exact=True).first.click()


@pytest.mark.parametrize("project", ["requests-toolbelt", "mlbench-core", "typing-extensions"])
async def test_a_project_is_the_first_hit(site, tab, project):
    await follow(tab, (await search(site, tab, project))[0])
    await expect(tab.locator("h1")).to_contain_text(project)


async def test_what_other_sites_print_finds_the_files(site, tab):
    for text, names in pasted.PASTED.items():
        assert sorted(await search(site, tab, text)) == names, text


async def test_a_namespace_leads_down_to_a_function_and_that_back_up(site, tab):
    members = tab.locator("#members + ul code")
    await search(site, tab, "name:=tide kind:symbol")
    await follow(tab, "tide")
    await expect(members).to_have_text(["tide::Gauge", "tide::Ring< std::size_t >", "tide::mean"])
    await follow(tab, "tide::Gauge")
    await expect(members).to_have_text(["tide::Gauge::read"])
    await follow(tab, "tide::Gauge::read")
    await expect(members).to_have_count(0)
    for owner in ("tide::Gauge", "tide"):
        await follow(tab, owner, "dl")
        await expect(tab.locator("h1")).to_contain_text(f"{owner} ")


@pytest.mark.parametrize(("typed", "meant"), [("reqeusts", "requests"), ("requires:reqests", "requires:requests")])
async def test_a_slip_is_one_click_from_its_results(site, tab, typed, meant):
    assert await search(site, tab, typed) == []
    await follow(tab, meant)
    await expect(tab.locator(".hits .name", has_text="twine" if ":" in meant else "requests-2.32.4")).to_be_visible()


async def test_compare_takes_a_pin_as_pip_spells_it(site, tab):
    await tab.goto(site.url + "/diff")
    await tab.get_by_label("From", exact=True).fill("requests==2.32.3")
    await tab.get_by_label("To", exact=True).fill("Requests == 2.32.4")
    await tab.get_by_role("button", name="Compare").click()
    await expect(tab.get_by_role("link", name="2 changed")).to_be_visible()


async def test_identify_names_the_project_before_one_that_vendors_it(site, tab):
    await tab.goto(site.url + "/identify")
    sums = f"{sha256(pasted.API)}  api.py\n{sha256('edited')}  models.py\n"
    await tab.get_by_role("textbox").fill(sums)
    await tab.get_by_role("button", name="Identify").click()
    await expect(tab.locator("ul.rows a").first).to_have_text("pkg:pypi/requests@2.32.3")
    await tab.locator("li", has_text="models.py").get_by_role("link", name="published file").click()
    await expect(tab.locator("h1")).to_contain_text("models.py")
    await expect(tab.locator("dl")).to_contain_text(sha256(pasted.MODELS))


async def test_a_folder_that_never_existed_is_not_found_and_no_source_is_blamed(site, tab):
    assert (await tab.goto(site.url + links.listing("mirror", "", "tide/1.0"))).status == 200
    assert (await tab.goto(site.url + links.listing("mirror", "", "tide/2.0"))).status == 404
    await expect(tab.locator("main")).to_contain_text("no such folder")
    assert await search(site, tab, "source:api sha256:*") == []
    await expect(tab.locator(".empty")).to_contain_text("Every term must hold")


async def test_a_module_leads_to_its_packages_and_a_package_shows_its_modules(site, tab):
    assert len(await search(site, tab, "module:requests*")) == 3
    await follow(tab, "By package")
    await expect(tab.locator("ul.rows .name")).to_have_text(["requests", "requests-toolbelt"])
    await follow(tab, "requests-toolbelt")
    await follow(tab, "requests_toolbelt", "#provided")
    await expect(tab.locator(".hits .name")).to_have_text(["requests_toolbelt-1.0.0-py3-none-any.whl"])
