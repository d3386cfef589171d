"""Working through many alerts in a browser: nothing is settled unread, and no place or note is lost."""

from dataclasses import replace

import pytest
from playwright.async_api import expect

from listwatch.model.alert import Alert, Reason, Verdict
from listwatch.present.alert_groups import AlertGroup, parse_ids
from listwatch.store import open_database
from listwatch.store.alerts.records import save_verdict
from tests.support.alerts import all_alerts, raise_alert
from tests.support.browser import new_tab, slow_double_click
from tests.support.index import record
from tests.support.releases import release_entries
from tests.support.web import NEW, fill, served


async def raise_many(database, alerts):
    async with database.write() as transaction:
        return [await save_verdict(transaction, Verdict(alert, "mutated", 1)) for alert in alerts]


def changed_files(count, start=0):
    paths = (f"iso/{number}.iso" for number in range(start, start + count))
    return [Alert("mirror", None, [Reason("mutated", "high", f"{path} changed", path)]) for path in paths]


def install_scripts(count):
    reason = Reason("hook-added", "high", "it gained a hook")
    return [Alert("npm", f"pkg:npm/reed@1.{number}.0", [reason]) for number in range(count)]


async def acknowledged(database):
    return sorted(alert.id for alert in await all_alerts(database) if alert.acknowledged)


@pytest.fixture
async def browsing(tmp_path):
    async with open_database(tmp_path / "index.db") as database, served(database) as web, new_tab() as tab:
        await fill(database)
        yield database, web.url, tab


@pytest.mark.external
@pytest.mark.parametrize("width", [1280, 360])
async def test_a_double_click_settles_one_alert_which_can_be_undone_and_the_next_is_in_view(browsing, width):
    database, url, tab = browsing
    await raise_many(database, install_scripts(40))
    await tab.set_viewport_size({"width": width, "height": 720})
    await tab.goto(url + "/alerts")
    cards = tab.get_by_role("article")
    await slow_double_click(tab, cards.nth(20).get_by_role("button", name="Acknowledge"))
    assert await acknowledged(database) == [20]
    await expect(tab.locator(":target h2 a")).to_have_text("reed 1.18.0")
    for seen in (tab.locator(":target"), tab.get_by_role("button", name="Undo")):
        await expect(seen).to_be_in_viewport(ratio=1)
    await slow_double_click(tab, tab.get_by_role("button", name="Undo"))
    assert await acknowledged(database) == []
    await expect(tab.locator(":target h2 a")).to_have_text("reed 1.19.0")
    assert await tab.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.external
async def test_two_people_each_leave_their_note(browsing):
    database, url, tab = browsing
    await raise_alert(database, NEW)
    tabs = {"the first": tab, "the second": await tab.context.browser.new_page(java_script_enabled=False)}
    for each in tabs.values():
        await each.goto(url + "/alert?id=1")
    for note, each in tabs.items():
        await each.get_by_role("textbox").fill(note)
        await each.get_by_role("button", name="Acknowledge").click()
        await expect(each.locator(".note span").last).to_have_text(note)
    await expect(each.locator(".note span")).to_have_text(list(tabs))
    await each.get_by_role("button", name="Approve").click()
    await expect(each.locator(".history")).to_contain_text("Approved")


@pytest.mark.external
async def test_a_note_outlives_a_reason_that_came_meanwhile(browsing):
    database, url, tab = browsing
    alert = await raise_alert(database, NEW)
    await tab.goto(url + "/alerts")
    await tab.get_by_role("textbox").fill('it "only" prints <a> banner')
    reasons = [*alert.reasons, Reason("native-added", "high", "it gained a binary")]
    await raise_many(database, [replace(alert, reasons=reasons)])
    await tab.get_by_role("button", name="Acknowledge").click()
    await expect(tab.locator("dt")).to_have_text(["hook-added", "native-added new"])
    await expect(tab.get_by_role("textbox")).to_have_value('it "only" prints <a> banner')
    assert await acknowledged(database) == []
    await tab.get_by_role("button", name="Acknowledge").click()
    await expect(tab.get_by_role("status")).to_have_text("Acknowledged tide 1.1.0.")
    assert (await all_alerts(database))[0].note == 'it "only" prints <a> banner'


@pytest.mark.external
async def test_many_changed_files_are_one_group_that_hides_no_install_script(browsing):
    database, url, tab = browsing
    first, second = install_scripts(2)
    await raise_many(database, [first, *changed_files(30), second, *changed_files(30, 30)])
    titles = ["60 files changed after publication", "reed 1.1.0", "reed 1.0.0"]
    await tab.goto(url)
    await expect(tab.locator("#alerts .name")).to_have_text(titles)
    await tab.goto(url + "/alerts")
    await expect(tab.locator("article h2")).to_contain_text(titles)
    await tab.get_by_role("link", name="hook-added 2").click()
    await expect(tab.locator("article h2")).to_contain_text(titles[1:])
    await tab.goto(url + "/sources")
    await tab.get_by_role("link", name="60 open alerts").click()
    await expect(tab.locator("article h2")).to_contain_text(titles[:1])
    await raise_many(database, changed_files(1, 60))
    await tab.get_by_role("button", name="Acknowledge").click()
    await expect(tab.locator("article h2")).to_contain_text(["iso/60.iso"])
    assert await acknowledged(database) == [*range(2, 32), *range(33, 63)]
    await tab.get_by_role("button", name="Undo").click()
    await expect(tab.locator("article h2")).to_contain_text(["61 files"])


async def test_a_group_is_not_settled_if_one_of_it_has_changed(site, database):
    alerts = await raise_many(database, changed_files(5))
    group = AlertGroup(alerts[::-1])
    await raise_many(database, [replace(alerts[2], sequence=0)])
    answer = await site.post("/alerts/ack", 409, data={"id": group.ids, "seen": group.revision, "note": "a respin"})
    assert 'value="a respin"' in answer.text
    assert await acknowledged(database) == []


async def test_withdrawn_versions_are_a_group_but_for_the_one_that_is_pinned(site, database):
    alerts = [replace(it, reasons=[Reason("withdrawn", "high", "it was yanked")]) for it in install_scripts(6)]
    alerts[2].pinned = alerts[2].package
    await raise_many(database, alerts)
    assert (await site.get("/alerts")).texts("article h2") == [
        "high reed: 5 versions withdrawn",
        "high reed 1.2.0 you pin it",
    ]


async def test_every_alert_is_on_just_one_page(site, database):
    await raise_many(database, [*changed_files(7), *install_scripts(55), *changed_files(300, 7)])
    pages = await site.pages("/alerts")
    assert [len(page.texts("article")) for page in pages] == [50, 7]
    ids = [int(href.rpartition("=")[2]) for page in pages for href in page.hrefs("article a[href^='/alert?']")]
    assert sorted(ids) == list(range(1, 363))


async def test_the_filters_combine_and_the_feed_follows_them(site, database):
    await raise_many(database, [*changed_files(2), *install_scripts(1)])
    site.configure(token="s3cret")
    token = {"Authorization": "Bearer s3cret"}
    page = await site.get("/alerts", headers=token, source="mirror")
    assert page.texts(".filter a") == ["mirror 2 ×", "npm 1"]
    feed = page.link("Atom feed")
    assert (await site.get(feed)).text.count("<entry>") == 2
    await site.get(feed.replace("source=mirror&", ""), 401)
    await site.get("/alerts", 400, token, rule="nothing")
    assert (await site.get("/source", headers=token, name="npm")).texts("h1 a") == ["1 open alert"]
    assert (await site.get("/listing", headers=token, source="mirror")).texts("h1 a") == ["2 open alerts"]


async def test_a_sources_crawls_are_counted_in_releases(web, database):
    for source, versions in (("shop", "01"), ("other", "234"), ("shop", "5")):
        releases = [release_entries(f"pkg:npm/reed@1.{it}.0", {"a.js": "a", "b.js": "b"}) for it in versions]
        await record(database, source, [entry for release in releases for entry in release])
    assert (await web.get("/source", name="shop")).texts(".crawls strong") == ["1 release", "2 releases"]


def test_ids_go_through_a_form_as_runs():
    group = AlertGroup([replace(changed_files(1)[0], id=number) for number in (70, 5, 4, 3, 1)])
    assert group.ids == "1,3-5,70"
    assert parse_ids(group.ids) == [1, 3, 4, 5, 70]


@pytest.mark.external
async def test_from_a_sources_new_releases_to_its_changes_and_through_the_chips(browsing):
    database, url, tab = browsing
    for number in range(14):
        await record(database, "shop", release_entries(f"pkg:npm/reed@1.{number}.0", {"a.js": "a", "b.js": "b"}))
    await tab.goto(url)
    await expect(tab.locator("#activity li", has_text="shop")).to_contain_text("14 releases")
    await tab.goto(url + "/source?name=shop")
    await tab.locator("figcaption a").click()
    for chip, query in (("Removals", "source:=shop change:removed"), ("News only", "source:=shop baseline:false")):
        await tab.get_by_role("link", name=chip).click()
        await expect(tab.get_by_role("searchbox")).to_have_value(query)
    await expect(tab.locator(".lines > li")).to_have_count(14)
