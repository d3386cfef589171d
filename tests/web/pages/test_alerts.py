"""Alerts on their pages, in their feed, on a release's page and in a package's chart."""

from datetime import timedelta
from xml.etree import ElementTree

import pytest
from playwright.async_api import expect

from listwatch.model.entry import Change, Entry, file_entry
from listwatch.store import open_database
from listwatch.text.times import now
from listwatch.web import links
from tests.support.alerts import all_alerts, crawl, raise_alert, source_keys
from tests.support.browser import new_tab
from tests.support.incidents import CASES, DEPENDENCIES, HOOK, npm
from tests.support.index import record
from tests.support.package_site import PackageSite
from tests.support.releases import release_entries
from tests.support.web import MARKUP, NEW, ODD, OLD, served

ATOM = {"": "http://www.w3.org/2005/Atom"}


def items(answer, tag="title"):
    return [it.text for it in ElementTree.fromstring(answer.text).findall(f"entry/{tag}", ATOM)]


def form_for(alert, **more):
    return {"id": alert.id, "seen": alert.revision, **more}


@pytest.mark.external
async def test_from_the_front_page_to_an_alert_its_diff_its_package_and_all_is_well(tmp_path):
    versions = [npm("tide", "1.3.0"), npm("tide", "1.4.0", {"more.js": 9000}), npm("tide", "1.4.1", **HOOK)]
    async with open_database(tmp_path / "index.db") as database, served(database) as web, new_tab() as tab:
        with PackageSite() as site:
            for count in (1, 3):
                site.releases = versions[:count]
                await crawl(database, source_keys("npm", site, tmp_path, {"tide": "1.3.0"}))
        web.configure(token="s3cret")
        await tab.goto(web.url)
        await tab.locator("#token").fill("s3cret")
        await tab.keyboard.press("Enter")
        await expect(tab).to_have_title("1 open alert · listwatch")
        await tab.get_by_role("link", name="See and acknowledge").click()
        feed = await tab.get_by_role("link", name="Atom feed").get_attribute("href")
        assert items(await web.get(feed)) == ["deps: high alert on tide 1.4.1 (after 1.4.0; you pin 1.3.0)"]
        await tab.go_back()
        await tab.get_by_role("link", name="tide 1.4.1").click()
        card = tab.get_by_role("article")
        await expect(card.get_by_role("heading")).to_have_text("high tide 1.4.1 after 1.4.0; you pin 1.3.0")
        await expect(card.locator("dd")).to_have_text(["it gained the install script postinstall: `node setup.js`"])
        for link, has_more in (("See the diff", 1), ("Diff from your pin", 0)):
            await card.get_by_role("link", name=link).click()
            await expect(tab.locator(".lines").get_by_role("link", name="setup.js", exact=True)).to_be_visible()
            await expect(tab.locator(".lines").get_by_text("more.js")).to_have_count(has_more)
            await tab.go_back()

        await card.get_by_role("link", name="All versions").click()
        await expect(tab.locator(".versions g.high title")).to_have_text(["1.4.1: 26.9 KB, 6 files, high alert"])
        bars = [await it.bounding_box() for it in await tab.locator(".versions .size-bar").all()]
        sizes, files = ([it["height"] for it in bars[row::2]] for row in (0, 1))
        assert sizes[0] < sizes[2] < sizes[1]
        assert files[0] < files[1] == files[2]

        await tab.locator(".rows").get_by_role("link", name="tide 1.4.1").click()
        await expect(tab.get_by_role("heading", level=1)).to_have_text("tide 1.4.1")
        await tab.set_viewport_size({"width": 320, "height": 480})
        await expect(tab.get_by_role("button", name="Compare")).to_be_in_viewport(ratio=1)
        await expect(card.get_by_role("heading")).to_be_in_viewport(ratio=1)
        assert len({(await it.bounding_box())["y"] for it in await tab.locator("[aria-label=Main] a").all()}) == 1
        await card.get_by_role("textbox").fill("prints a banner")
        await card.get_by_role("button", name="Acknowledge").click()
        await expect(card).to_contain_text(": prints a banner")
        await expect(tab.get_by_role("heading", level=1)).to_have_text("tide 1.4.1")
        await tab.get_by_role("link", name="Alerts").click()
        await expect(tab.locator("main h2")).to_have_text("No open alerts")
        await tab.get_by_role("link", name="With low and acknowledged").click()
        await expect(card).to_contain_text("prints a banner")
        await tab.goto(web.url)
        await expect(tab.locator("#well")).to_contain_text("All is well")


@pytest.mark.external
async def test_hostile_text_stays_text_and_the_pages_fit_a_phone(tmp_path):
    long = "pkg:npm/%40scope/" + "x" * 120
    async with open_database(tmp_path / "index.db") as database, served(database) as web, new_tab() as tab:
        for version in ("1.0.0", "2.0.0-" + "y" * 80):
            await record(database, "npm", release_entries(purl := f"{long}@{version}", {"a.js": version}))
        await raise_alert(database, None, MARKUP)
        await raise_alert(database, purl, f"`{MARKUP}` {'z' * 200}", previous=long + "@1.0.0", pinned=purl)
        await tab.set_viewport_size({"width": 320, "height": 640})
        for target in ("/", "/alerts", "/alert?id=2", links.releases(long), links.listing("npm", purl)):
            await tab.goto(web.url + target)
            await expect(tab.locator("main")).to_contain_text(MARKUP)
            assert await tab.locator("main img").count() == 0, target
            assert await tab.evaluate("document.documentElement.scrollWidth") <= 320, target
        await tab.goto(web.url + "/alerts")
        await tab.get_by_role("button", name="Acknowledge").last.click()
        await expect(tab.get_by_role("status")).to_have_text(f"Acknowledged {MARKUP}.")
        await expect(tab.get_by_role("article")).to_have_count(1)


async def test_every_link_of_every_incident_leads_to_something(tmp_path):
    async with open_database(tmp_path / "index.db") as database, served(database) as web:
        with PackageSite() as site:
            for moment in ("before", "after"):
                site.status = {case.name: case.status for case in CASES if moment == "after"}
                site.releases = [*DEPENDENCIES, *(release for case in CASES for release in getattr(case, moment))]
                for kind in ("npm", "pypi"):
                    pins = {case.name: case.pin for case in CASES if case.type == kind}
                    await crawl(database, source_keys(kind, site, tmp_path, pins), kind)
        page = await web.get("/alerts")
        assert len(page.texts("article")) == sum(bool(case.rule) for case in CASES)
        for target in set(page.hrefs("article a")):
            answer = await web.send("GET", target)
            answer = await web.get(answer.headers["Location"]) if answer.status == 303 else answer
            assert (answer.status, answer.texts(".error, main > .empty")) == (200, []), target
            if target.startswith("/package"):
                assert answer.texts("article.alert"), target


async def test_paging_and_narrowing(site, database):
    for number in range(52):
        await raise_alert(database, f"pkg:npm/reed@1.{number}.0")
    await raise_alert(database, NEW, level="low")
    shown = [page.texts("article h2 a") for page in await site.pages("/alerts")]
    assert (len(shown[0]), shown[1]) == (50, ["reed 1.1.0", "reed 1.0.0"])
    assert (await site.get("/alerts", package="pkg:npm/tide")).texts("main h2") == ["No open alerts"]
    assert (await site.get("/alerts", package="pkg:npm/tide", all="true")).texts("main h2") == ["low tide 1.1.0"]
    for target in ("/alerts?package=tide", "/alerts?before=x", "/alerts?all=2", "/alert", "/alerts.atom?limit=0"):
        await site.get(target, 400)
    for number in (0, 54, 2**63 - 1):
        await site.get("/alert", 404, id=str(number))


async def test_only_this_site_and_its_users_acknowledge(site, database):
    form = form_for(await raise_alert(database, NEW))
    await site.post("/alerts/ack", 403, data=form, headers={"Origin": "https://other.example.org"})
    await site.post("/alerts/ack", 403, data=form, headers={"Sec-Fetch-Site": "cross-site"})
    await site.get("/alerts/ack", 405, **form)
    for wrong in (
        {"id": "x"},
        {"id": 2},
        {"id": "9" * 30},
        {"id": "1-9999999"},
        {"seen": ""},
        {"action": "x"},
        {"note": "n" * 1001},
        {"note": "\0"},
    ):
        await site.post("/alerts/ack", 400, data=form | wrong)
    site.configure(token="s3cret")
    assert (await site.post("/alerts/ack", 303, data=form)).headers["Location"].startswith("/login")
    assert not (await all_alerts(database))[0].acknowledged
    away = form | {"next": "//other.example.org/"}
    done = await site.post("/alerts/ack", 303, data=away, headers={"Authorization": "Bearer s3cret"})
    assert done.headers["Location"] == "/alert?id=1&settled=1#alert-1"
    assert (await all_alerts(database))[0].acknowledged


async def test_a_reason_that_came_after_the_page_is_not_acknowledged_unread(site, database):
    shown = await raise_alert(database, NEW)
    before = items(await site.get("/alerts.atom"), "id")
    grown = await raise_alert(database, NEW, "it gained a binary", id=shown.id)
    assert "has changed since you saw it" in (await site.post("/alerts/ack", 409, data=form_for(shown))).text
    assert not (await all_alerts(database))[0].acknowledged
    [after] = items(await site.get("/alerts.atom"), "id")
    assert [after] != before
    await site.post("/alerts/ack", 303, data=form_for(grown))


async def test_the_feed_follows_the_page_and_its_key_opens_nothing_else(site, database):
    first = await raise_alert(database, NEW, previous=OLD, pinned=OLD)
    await raise_alert(database, None, ODD, "low", "mirror")
    feed = await site.get("/alerts.atom")
    assert items(feed) == ["npm: high alert on tide 1.1.0 (after 1.0.0; you pin 1.0.0)"]
    assert items(feed, "summary") == ["hook-added: it gained a hook"]
    assert len(items(await site.get("/alerts.atom", all="true"))) == 2
    await site.get("/alerts.atom", 304, {"If-None-Match": feed.headers["ETag"]})

    site.configure(token="s3cret")
    token = {"Authorization": "Bearer s3cret"}
    keyed = (await site.get("/alerts", headers=token)).link("Atom feed")
    assert items(await site.get(keyed)) == items(feed)
    assert (await site.get("/alerts.atom", 401)).headers["WWW-Authenticate"].startswith("Basic")
    for other in (keyed + "&all=true", keyed.replace("/alerts.", "/feed."), "/api/v1" + keyed.replace(".atom", "")):
        await site.get(other, 401)
    await site.post("/alerts/ack", 303, data=form_for(first), headers=token)
    assert items(await site.get(keyed)) == []


async def test_a_release_carries_its_own_alerts_and_its_projects_once_they_were_raised(web, database):
    for purl in (OLD, NEW):
        await record(database, "npm", release_entries(purl, {"a.js": purl}), now() - timedelta(days=3))
    await raise_alert(database, NEW, "its own")
    await raise_alert(database, "pkg:npm/tide", "its project's")
    assert (await web.get(links.listing("npm", NEW))).texts(".reasons dd") == ["its project's", "its own"]
    assert (await web.get(links.listing("npm", OLD))).texts(".reasons dd") == ["its project's"]
    for target in (links.listing("npm", NEW, at="2d"), links.releases("pkg:npm/tide", "2d")):
        assert not (await web.get(target)).texts(".alert, .sign")


def wheel(version, tag, size):
    purl = f"pkg:pypi/reed@{version}?file_name=reed-{version}-{tag}.whl"
    return release_entries(purl, {"reed.so": "x" * size, f"reed-{version}.dist-info/RECORD": ""})


async def test_the_chart_follows_one_build_in_version_order(web, database):
    linux, windows = "cp311-cp311-manylinux2014_x86_64", "cp311-cp311-win_amd64"
    sdist = "pkg:pypi/reed@1.5?file_name=reed-1.5.tar.gz"
    builds = [*wheel("1.10", linux, 300), *wheel("1.9", linux, 200), *wheel("1.9", windows, 900)]
    await record(database, "py", [*builds, Entry("release", sdist, sdist, listing=sdist)])
    await raise_alert(database, "pkg:pypi/reed@1.9", level="low", source="py")
    page = await web.get(links.releases("pkg:pypi/reed"))
    columns = ["1.5: files not listed", "1.9: ~200 B, 2 files, low alert", "1.10: ~300 B, 2 files"]
    assert page.texts(".versions title") == columns
    assert page.texts(".versions .sign") == ["△"]


@pytest.mark.parametrize(("at", "last"), [(None, "1.1.0: 1 B, 1 file"), ("2d", "1.1.0: 3 B, 2 files")])
async def test_the_chart_counts_the_files_of_its_time(web, database, at, last):
    releases = [*release_entries(OLD, {"a": "a"}), *release_entries(NEW, {"a": "a", "b": "bb"})]
    await record(database, "npm", releases, now() - timedelta(days=3))
    await record(database, "npm", [Change("removed", file_entry("b", listing=NEW, size=2))])
    assert (await web.get(links.releases("pkg:npm/tide", at))).texts(".versions title") == ["1.0.0: 1 B, 1 file", last]
