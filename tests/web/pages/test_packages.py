"""What the pages say of modules, commands, members and folders, and results grouped by package."""

from dataclasses import replace

import pytest

from listwatch.model.entry import Change, Entry, dir_entry, file_entry
from listwatch.web import links
from listwatch.web.pages import search
from tests.support import pasted
from tests.support.index import record


@pytest.fixture(autouse=True)
async def _filled(database):
    await pasted.fill(database)


async def test_a_package_shows_the_modules_and_commands_of_its_newest_version(web, database):
    old = pasted.wheel("kelp", "1.9", {"old.py": ""})
    new = pasted.wheel("kelp", "1.10", {"sea/kelp/__init__.py": "", "kelp-1.10.data/scripts/<b>": ""})
    command = Entry("entry_point", "console_scripts:dive", "dive", attrs={"group": "console_scripts"})
    await record(database, "wheels", [*new, replace(command, listing=new[0].listing), *old])
    page = await web.get("/package", purl="pkg:pypi/kelp")
    assert page.texts("#provided code") == ["sea.kelp", "<b>", "dive"]
    for name in ("sea.kelp", "<b>", "dive"):
        assert (await web.get(page.link(name))).texts(".hits .name") == [new[0].name]
    assert (await web.get(links.listing("wheels", old[0].listing))).texts("#provided code") == ["old"]


async def test_packages_are_paged_on_the_page_and_in_the_api(web, monkeypatch):
    monkeypatch.setattr(search, "_PACKAGES", 2)
    pages = await web.pages(links.search("api.py", group="package"))
    assert [page.texts("ul.rows .name") for page in pages] == [["mlbench-core", "pip"], ["requests"]]
    assert (await web.get(pages[1].link("2 matches"))).texts(".hits .name") == ["api.py", "api.py"]
    first = (await web.get("/api/v1/search/packages", q="api.py", limit=2)).json
    rest = (await web.get("/api/v1/search/packages", q="api.py", cursor=first["next"])).json
    assert ([it["count"] for it in first["items"] + rest["items"]], rest["next"]) == ([1, 1, 2], None)
    await web.get("/", 400, q="api.py", group="size")


async def test_members_are_direct_and_the_owner_is_the_innermost_that_is_indexed(web, database):
    names = ("sea", "sea.Kelp", "sea.Kelp.grow", "Sea.other", "sea.deep.fish", "sea.Kelp.operator std::string")
    await record(database, "docs", [pasted.symbol(name, "class") for name in names])

    async def page_of(name):
        return await web.get("/entry", source="docs", kind="symbol", key=name)

    assert (await page_of("sea")).texts("#members + ul code") == ["sea.Kelp"]
    assert (await page_of("sea.Kelp")).texts("#members + ul code") == ["sea.Kelp.grow", names[-1]]
    assert (await page_of("sea.deep.fish")).texts("dl a code") == ["sea"]
    assert (await page_of(names[-1])).texts("dl a code") == ["sea.Kelp"]


async def test_a_long_list_of_members_leads_to_them_all(web, monkeypatch):
    monkeypatch.setattr("listwatch.service.details._MEMBERS", 1)
    page = await web.get("/entry", source="api", kind="symbol", key="tide")
    assert len((await web.get(page.link("All that is in it"))).texts(".hits .name")) == 4


async def test_an_empty_or_removed_folder_is_shown_and_any_other_is_not_found(web, database):
    await record(database, "site", [dir_entry("empty"), file_entry("old/a.txt"), file_entry("b.txt")])
    await record(database, "site", [Change("removed", file_entry("old/a.txt"))])
    for path, status in {"empty": 200, "old": 200, "ol": 404, "Old": 404, "b.txt": 404, "empty/more": 404}.items():
        await web.get(links.listing("site", "", path), status)
