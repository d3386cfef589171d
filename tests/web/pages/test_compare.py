"""From an alert to the lines that it is about, and to its buttons."""

import pytest
from playwright.async_api import expect

from listwatch.store import open_database
from tests.support.alerts import all_alerts, crawl
from tests.support.browser import new_tab
from tests.support.incidents import LINUX, MAC
from tests.support.index import record
from tests.support.installs import Registries, build_tarball
from tests.support.releases import release_entries
from tests.support.server import Server
from tests.support.simple_index import build_wheel
from tests.support.web import MARKUP, served

COMMAND = "node setup.js " + " ".join(f"--option-{number}" for number in range(40))


@pytest.fixture
def registries():
    with Server(made := Registries()) as made.site:
        yield made


async def gain_a_script(database, registries, **keys):
    keys |= {"type": "npm", "url": f"{registries.site.url}/npm/", "packages": ["tide"]}
    registries.publish(build_tarball("tide", "1.0.0", {"a.js": "1\n"}))
    await crawl(database, keys)
    files = {"a.js": "2\n", "setup.js": f"// {MARKUP} \u202e\n{'x' * 300}\n"}
    registries.publish(build_tarball("tide", "1.1.0", files, scripts={"postinstall": COMMAND}))
    await crawl(database, keys)
    registries.site.requests.clear()


@pytest.mark.external
@pytest.mark.parametrize("width", [1280, 360])
async def test_an_install_script_is_read_and_approved_on_one_page(tmp_path, registries, width):
    async with open_database(tmp_path / "index.db") as database, served(database) as web, new_tab() as tab:
        await gain_a_script(database, registries)
        await tab.set_viewport_size({"width": width, "height": 720})
        await tab.goto(web.url + "/alerts")
        await tab.get_by_role("link", name="See the diff").click()
        await expect(tab.locator("article .command")).to_have_text(COMMAND)
        await expect(tab.locator(".lines > li").first).to_contain_text("setup.js")
        assert registries.site.requests == []
        await tab.get_by_role("link", name="Show the lines of setup.js").click()
        await expect(tab.locator(".patch h3")).to_have_text(["setup.js"])
        await expect(tab.locator(".patch .plus").first).to_have_text(f"+// {MARKUP} \\u202e")
        assert await tab.evaluate("document.documentElement.scrollWidth") <= width
        await tab.get_by_role("link", name="Lines of a.js").click()
        await expect(tab.locator(".patch pre span")).to_have_text(["@@ -1 +1 @@", "-1", "+2"])
        await tab.get_by_role("button", name="Approve").click()
        await expect(tab.locator(".history")).to_contain_text("Approved")
        assert (await all_alerts(database))[0].approved


@pytest.mark.external
async def test_the_link_leads_to_the_one_wheel_that_has_the_start_up_file(tmp_path, registries):
    keys = {"type": "pypi", "url": f"{registries.site.url}/simple/", "projects": ["tide"]}
    async with open_database(tmp_path / "index.db") as database, served(database) as web, new_tab() as tab:
        for version in ("1.0", "1.1"):
            for tag in (LINUX, MAC):
                planted = {"evil.pth": "import os\n"} if (version, tag) == ("1.1", MAC) else {}
                registries.add(*build_wheel("tide", version, {"tide.py": "x = 1\n"} | planted, tag=tag))
            await crawl(database, keys)
        await tab.goto(web.url + "/alerts")
        await expect(tab.locator(".reasons dd")).to_contain_text(f"tide-1.1-{MAC}.whl")
        await tab.get_by_role("link", name="See the diff").click()
        await expect(tab.locator("main")).to_contain_text(f"Compared tide-1.0-{MAC}.whl with tide-1.1-{MAC}.whl")
        await tab.get_by_role("link", name="Show the lines of evil.pth").click()
        await expect(tab.locator(".patch .plus")).to_have_text(["+import os"])


async def test_a_source_that_lists_no_files_has_them_read_for_its_alert(web, database, registries):
    await gain_a_script(database, registries, files=False)
    page = await web.get((await web.get("/alerts")).link("See the diff"))
    assert (await web.get(page.link("Show all lines").partition("#")[0])).texts(".patch h3")[0] == "setup.js"


async def test_a_release_that_is_gone_is_said_to_be_and_the_buttons_stay(web, database, registries):
    await gain_a_script(database, registries)
    del registries.packages["tide"]["1.1.0"]
    page = await web.get((await web.get("/alerts")).link("See the diff") + "&lines=named")
    assert page.texts("#lines .error") == ["pkg:npm/tide@1.1.0: it is gone from the registry"]
    assert page.texts("article button") == ["Acknowledge", "Approve"]


async def test_the_server_asks_for_no_other_package_and_shows_no_other_packages_alert(site, database, registries):
    await gain_a_script(database, registries)
    page = await site.get("/diff", 400, a="pkg:npm/secret@1.0.0", b="pkg:npm/secret@2.0.0", lines="all", alert=1)
    assert "the server asks no other" in page.texts(".error")[0]
    unconfigured = await site.get("/diff", b="pkg:npm/harbour@2.0.0", lines="all")
    assert "the server asks no other" in unconfigured.texts("#lines .error")[0]
    assert (page.texts("article"), registries.site.requests) == ([], [])
    await site.get("/diff", 400, a="docs", b="mirror", lines="all")
    await site.get("/diff", 400, b="pkg:npm/tide@1.1.0", lines="some")


async def test_no_lines_are_offered_for_archives_that_are_not_opened(web, database):
    for version in "12":
        await record(database, "apt", release_entries(f"pkg:deb/acme/tide@{version}", {"usr/bin/tide": version}))
    asked = {"a": "pkg:deb/acme/tide@1", "b": "pkg:deb/acme/tide@2"}
    assert not {"lines", "Show all lines"} & set((await web.get("/diff", **asked)).texts("main a"))
    assert "are not opened" in (await web.get("/diff", **asked, lines="all")).texts("#lines .error")[0]
