"""The Changes page: what it folds, what it keeps in sight, and what it says is missing."""

import random
from dataclasses import replace
from datetime import timedelta

import pytest
from playwright.async_api import expect

from listwatch.config.loading import Config
from listwatch.config.settings import Settings
from listwatch.crawl.crawler import Crawler
from listwatch.model.alert import Alert, Reason, Verdict
from listwatch.model.entry import Change, Entry, dir_entry, file_entry
from listwatch.present import folding
from listwatch.service.alerts import acknowledge
from listwatch.service.workspace import Workspace
from listwatch.store import open_database
from listwatch.store.alerts.records import save_verdict
from listwatch.store.browse import activity, timeline
from listwatch.text.times import now
from listwatch.web.pages import changes
from tests.support import alerts
from tests.support.autoindex import autoindex
from tests.support.browser import new_tab
from tests.support.crawling import Watch, failing, make_source
from tests.support.incidents import HOOK, LINUX, MAC, PTH, npm, wheel
from tests.support.index import record
from tests.support.package_site import PackageSite
from tests.support.releases import release_entries
from tests.support.server import Reply, Server
from tests.support.web import served

ROWS, BADGES = ".lines > li", ".lines > li > .badge"


def files(count, pattern):
    return [file_entry(pattern.format(number)) for number in range(count)]


async def update(database, folder, before, after, kind="pypi", **status):
    """Crawl some releases, pinned at 1.4.0, and then others."""
    with PackageSite(before) as site:
        keys = alerts.source_keys(kind, site, folder, {release["name"]: "1.4.0" for release in before})
        await alerts.crawl(database, keys)
        site.releases, site.status = after, status
        await alerts.crawl(database, keys, full=True)


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        (files(150, "pub/{}"), ["pub/ 150 files"]),
        (files(150, "{}"), ["mirror 150 files"]),
        (files(150, "pub/pool/{}/a"), ["pub/pool/ 150 files"]),
        (files(150, "pub/a/nightly/{}") + files(1, "pub/a/stable/{}"), ["pub/a/nightly/ 150 files", "pub/a/stable/0"]),
        (files(30, "pub/{}") + files(1, "pub/keys/{}"), ["pub/ 30 files", "pub/keys/0"]),
        ([dir_entry("a"), dir_entry("a/b"), *files(30, "a/b/{}"), *files(1, "a/{}")], ["a/ 31 files, 1 directory"]),
        ([Entry("symbol", str(number), "f") for number in range(30)], ["mirror 30 symbols"]),
        (files(2, "pub/{}"), ["pub/0", "pub/1"]),
    ],
)
async def test_many_files_are_a_line_for_their_folder(web, database, entries, expected):
    await record(database, "mirror", entries)
    assert (await web.get("/changes")).texts(".lines div") == expected


@pytest.mark.parametrize(("step", "huge"), [(2000, 2000), (2000, 60), (70, 60)])
async def test_every_change_is_in_just_one_line_which_opens_to_it(web, database, monkeypatch, step, huge):
    for name, value in {"BATCH": step, "_WIDEST_STEP": step, "MOST_SPLIT": huge}.items():
        monkeypatch.setattr(timeline, name, value)
    monkeypatch.setattr(folding, "MOST_SPLIT", huge)
    monkeypatch.setattr(changes, "_LINES", 1000)
    added = [*files(25, "{}"), *files(25, 'a "b"*/{}'), *files(22, 'a "b"*/c/{}'), *files(2, 'A "b"*/{}')]
    items = [*added, dir_entry('a "b"*/d'), *(Change("removed", it) for it in files(70, "old/{}/x"))]
    items += [Change("changed", it, {"size": 1}, mutated=it.key > "iso/3") for it in files(50, "iso/{}")]
    random.Random(1).shuffle(items)
    await record(database, "mirror", items)
    answer, names = await web.get("/changes"), []
    for text, link in zip(answer.texts(".lines div > a"), answer.hrefs(".lines div > a"), strict=True):
        names += (await web.get(link)).texts(".lines div > a") if link.startswith("/changes") else [text]
    assert sorted(names) == sorted((await web.get("/changes", expand="true")).texts(".lines div > a"))
    assert (len(names), len(answer.texts(ROWS))) == (len(items), 9 if huge > 75 else 4)
    assert answer.texts(".alarm div") == ["iso/ 26 files"]


async def test_an_altered_wheel_is_one_row_that_a_busy_mirror_leaves_on_the_first_page(web, database, tmp_path):
    altered = wheel("tide", "1.4.0", {"pkg/client.py": 14_600, "pkg/models.py": None, "x.pth": 9})
    await update(database, tmp_path, [wheel("tide", "1.4.0")], [altered])
    await record(database, "mirror", files(150, "pub/{}"))
    for query in ("", "mutated:true"):
        answer = await web.get("/changes", q=query)
        [row] = answer.texts(".alarm")
        assert row.startswith("mutated tide 1.4.0 (tide-1.4.0-py3-none-any.whl) changed pkg/client.py")
        assert all(part in row for part in ("x.pth", "removed pkg/models.py", "sha256", "high alert"))
        assert answer.texts(BADGES).count("mutated") == 1
        assert answer.texts(".chips .warns") == ["Mutated releases 1"]
        opened = await web.get(answer.hrefs(".alarm a")[0])
        assert {"pkg/client.py", "pkg/models.py", "x.pth"} < set(opened.texts(".lines div > a"))


async def test_a_long_crawl_is_cut_short_but_for_its_alerts(web, database, tmp_path):
    names = [f"p{number:02}" for number in range(24)]
    before = [npm(name, "1.4.0") for name in names]
    after = [*(npm(name, "1.4.2") for name in names[:-1]), npm(names[-1], "1.4.2", **HOOK)]
    await update(database, tmp_path, before, [*before, *after], "npm")
    answer = await web.get("/changes")
    assert answer.texts(BADGES) == ["added"] * 21 + ["baseline"]
    assert answer.texts(".alarm div > a") == ["p23 1.4.0 → 1.4.2"]
    assert len((await web.get(answer.link("3 more lines of this crawl"))).texts(ROWS)) == 24


async def test_a_release_carries_its_alert_and_calms_down_once_that_is_acknowledged(web, database, tmp_path):
    before = [wheel(name, "1.4.0") for name in ("tide", "plain")]
    await update(database, tmp_path, before, [*before, wheel("tide", "1.4.1", **PTH), wheel("plain", "1.4.1")])
    [alert], answer = await alerts.all_alerts(database), await web.get("/changes")
    assert answer.texts(".alarm .verdict") == answer.texts(".verdict") == [f"high alert {alert.reasons[0].text}"]
    assert answer.texts(".alarm div > a") == ["tide 1.4.0 → 1.4.1"]
    assert answer.hrefs(".verdict a") == [f"/alert?id={alert.id}"]
    assert answer.hrefs(".alarm .end")[0].endswith(f"&alert={alert.id}")
    assert len((await web.get("/changes", q="delta:new")).texts(".verdict")) == 1
    await acknowledge(Workspace(database, lambda: web.config), [alert.id])
    answer = await web.get("/changes")
    assert (answer.texts(".alarm"), answer.texts(".verdict a")) == ([], ["high alert, acknowledged"])


async def test_a_line_with_many_alerts_shows_three_and_links_to_the_rest(web, database):
    changed = [Change("changed", it, {"size": 1}, mutated=True) for it in files(30, "iso/{}")]
    await record(database, "mirror", changed)
    async with database.write() as transaction:
        for change in changed:
            reason = Reason("mutated", "high", "it changed", change.entry.path)
            await save_verdict(transaction, Verdict(Alert("mirror", None, [reason]), "mutated", 1))
    answer = await web.get("/changes")
    assert answer.texts(".verdict") == [*["high alert it changed"] * 3, "27 more alerts"]
    assert answer.link("27 more alerts") == "/alerts?source=mirror"


async def test_a_withdrawal_is_one_warning_however_many_wheels_it_has(web, database, tmp_path):
    def wheels(name, **keys):
        return [wheel(name, "1.4.0", tag=tag, **keys) for tag in (LINUX, MAC)]

    before = [*wheels("tide"), *wheels("back", yanked=True), *wheels("shut")]
    await update(
        database,
        tmp_path,
        before,
        [*wheels("tide", yanked="broken"), *wheels("back"), *wheels("shut")],
        shut="quarantined",
    )
    answer = await web.get("/changes", q="baseline:false")
    assert sorted(answer.texts(":is(.alarm, .caution) > .badge")) == ["delisted", "quarantined", "yanked"]
    assert answer.texts(BADGES).count("changed") == 2
    assert "shut (quarantined)" in answer.texts(".alarm div > a")
    [row] = [row for row in answer.texts(ROWS) if row.startswith("yanked")]
    assert row.startswith("yanked tide 1.4.0 2 artefacts: broken high alert it was yanked")
    assert (await web.get(answer.link("tide 1.4.0"))).texts(BADGES) == ["yanked"] * 2
    assert (await web.get("/source", name="deps")).texts(".rows .badge") == ["delisted"] * 2 + ["yanked"] * 2


async def test_a_deprecation_is_a_warning_and_a_narrowed_source_is_none(web, database):
    [old, *_], [other, *_] = (release_entries(f"pkg:npm/{name}@1.0.0", {}) for name in "ab")
    deprecated = Change("changed", replace(old, attrs={"deprecated": "use c"}), {"attrs": {"deprecated": ""}})
    await record(database, "npm", [deprecated, Change("removed", other, baseline=True)])
    answer = await web.get("/changes")
    assert (answer.texts(BADGES), answer.texts(".caution > .badge")) == (["deprecated", "baseline"], ["deprecated"])


async def test_filters_are_counted_in_the_period_and_say_when_older_changes_were_not(web, database, monkeypatch):
    await record(
        database, "mirror", [Change("added", it, baseline=True) for it in files(5, "{}")], now() - timedelta(3)
    )
    await record(database, "mirror", [Change("removed", file_entry("0")), *files(2, "new{}")])

    async def counts(**parameters):
        return [text.split()[-1] for text in (await web.get("/changes", **parameters)).texts(".chips a")]

    assert await counts() == ["8", "3", "0", "0", "1"]
    assert await counts(since="1d", q="new1") == ["1", "1", "0", "0", "0"]
    assert await counts(since="1d", q="change:removed") == ["3", "3", "0", "0", "1"]
    monkeypatch.setattr(activity, "COUNTED", 4)
    assert await counts() == ["4+", "3+", "releases", "dependencies", "1+"]


async def test_the_page_says_so_while_a_source_is_failing_or_held(web, database):
    tree, faults = {f"f{number}": 1 for number in range(30)}, {}

    async def notices(**parameters):
        await watch.crawl()
        return (await web.get("/changes", **parameters)).texts(".troubles p")

    with Server(failing(autoindex(tree), faults)) as server:
        watch = Watch(database, type="directory", url=server.url + "/")
        faults["/"] = Reply(b"", 500)
        assert await notices() == ["failing site: it could not be read, so changes may be missing."]
        faults.clear()
        assert await notices() == []
        kept, _ = dict(tree), tree.clear()
        [held] = await notices(q="nothing")
        assert held.startswith("held site: 30 removals held, and not shown here until confirmed.")
        faults["/"] = Reply(b"", 500)
        [both] = await notices()
        assert "30 removals held" in both
        assert "could not be read" in both
        faults.clear(), tree.update(kept)
        assert await notices() == []


async def test_a_failing_source_is_named_before_those_that_are_cut_off(web, database, tmp_path):
    (tmp_path / "sources").mkdir()
    for name in "abcdez" * 2:
        await Crawler(database).record_failure(name, "a variable is not set")
    source = make_source("z", type="directory", url=web.url + "/")
    web.config = Config(Settings(directory=tmp_path), {"z": source})
    answer = await web.get("/changes")
    assert answer.texts(".troubles a") == ["z", "a", "b", "c", "d", "1 more source"]


async def test_a_slip_gets_a_suggestion(site):
    answer = await site.get("/changes", q="source:miror")
    assert (await site.get(answer.link("source:mirror"))).texts(".crawl h2") == ["mirror", "mirror"]


@pytest.mark.external
async def test_in_a_browser_the_grave_lines_stand_out_and_lead_to_their_evidence(tmp_path):
    before = [wheel(name, "1.4.0") for name in ("tide", "moss", "fern", "plain")]
    after = [wheel("tide", "1.4.0", {"pkg/client.py": 14_600}), wheel("moss", "1.4.0", yanked=True), *before[2:]]
    after += [wheel("fern", "1.4.1", **PTH), wheel("plain", "1.4.1")]
    async with open_database(str(tmp_path / "index.db")) as database, served(database) as web, new_tab() as page:

        def row(text):
            return page.locator(ROWS, has_text=text)

        async def style(locator, name):
            return await locator.evaluate("(it, name) => getComputedStyle(it)[name]", name)

        await update(database, tmp_path, before, after)
        await record(database, "mirror", files(150, "pub/{}"))
        with Server(lambda request: Reply(b"", 500)) as server:
            await Watch(database, type="directory", url=server.url + "/").crawl()
        await page.set_viewport_size({"width": 320, "height": 640})
        await page.goto(web.url + "/changes")
        await expect(page.get_by_role("status")).to_contain_text("site: it could not be read")
        await expect(page.locator(ROWS)).to_have_count(6)
        assert await page.evaluate("document.documentElement.scrollWidth") == 320
        for scheme in ("light", "dark"):
            await page.emulate_media(color_scheme=scheme)
            words = {await style(row(name).locator("> .badge"), "color") for name in ("plain", "moss", "tide")}
            plain, *grave = [await style(row(name), "backgroundColor") for name in ("plain", "moss", "tide", "fern")]
            assert (len(words), plain in grave) == (3, False)
            added = {await style(row(name).locator("> .added"), "color") for name in ("plain", "fern")}
            assert len(added) == 2

        await row("150 files").get_by_role("link").click()
        await expect(page.locator(ROWS)).to_have_count(100)
        await page.go_back()
        await page.get_by_role("link", name="Mutated releases 1").click()
        await expect(page.locator(ROWS)).to_have_count(1)
        await page.get_by_role("link", name="Everything").click()
        await row("fern").get_by_role("link", name="high alert").click()
        await page.get_by_role("button", name="Acknowledge").click()
        await page.get_by_role("link", name="Changes", exact=True).click()
        await expect(row("fern")).to_contain_text("high alert, acknowledged")
        assert await style(row("fern"), "backgroundColor") == plain


@pytest.mark.parametrize("typed", ["source:=a", "source:=a baseline:false", "baseline:false source:=a"])
async def test_a_chip_keeps_the_rest_of_the_query(web, database, typed):
    for source in "ab":
        await record(database, source, [file_entry("new"), Change("removed", file_entry(f"gone from {source}"))])
    answer = await web.get("/changes", q=typed, since="7d")
    assert answer.texts(".chips [aria-current]") == ["News only 2" if "baseline" in typed else "Everything 2"]
    answer = await web.get(answer.link("Removals 1"))
    assert answer.texts(".lines div > a") == ["gone from a"]
    assert answer.link("Everything 2") == "/changes?q=source:%3Da&since=7d"


async def test_a_chip_is_not_cut_out_of_an_alternative(web, database):
    await record(database, "a", [file_entry("new")])
    answer = await web.get("/changes", q="new OR change:removed")
    assert answer.texts(".chips [aria-current]") == ["Everything 1"]
