"""From crawls of a loopback registry to recorded alerts."""

import asyncio
import json
import threading
from datetime import timedelta
from functools import partial

import pytest

from listwatch.alerts.watching import tasks
from listwatch.crawl.crawler import Crawler
from listwatch.model.alert import RuleLevels
from listwatch.present.alerts import evidence_command
from listwatch.query import parse_query
from listwatch.store.alerts.acknowledging import acknowledge
from listwatch.store.search.log import read_changes
from listwatch.store.upkeep.deletion import forget
from listwatch.store.upkeep.pruning import prune
from listwatch.text.times import now
from tests.support.alerts import all_alerts, crawl
from tests.support.autoindex import autoindex
from tests.support.crawling import make_source
from tests.support.daemon import eventually
from tests.support.downloads.imitations import Forge
from tests.support.incidents import HOOK, LINUX, MAC, NOW, PTH, npm, wheel
from tests.support.package_site import PackageSite
from tests.support.server import Server

OLD = wheel("tide", "1.4.0")


def path_of(release):
    return f"/files/{release['name']}/{release['filename']}"


async def test_all_wheels_and_sources_of_a_release_make_one_alert(watched):
    old, new = (
        [wheel("tide", v, tag=tag, **keys) for tag in (LINUX, MAC)] for v, keys in (("1.4.0", {}), ("1.4.1", PTH))
    )
    for name in ("a", "b"):
        assert await watched.crawl(*old, name=name) == []
    for name in ("a", "b", "a"):
        assert await watched.crawl(*old, *new, name=name) == [("1.4.1", "high", "hook-added")]
    [alert] = watched.alerts
    assert (alert.source, alert.previous, alert.pinned) == ("a", "pkg:pypi/tide@1.4.0", "pkg:pypi/tide@1.4.0")
    assert alert.sequence == 1


async def test_a_wheel_that_is_uploaded_after_the_first_crawl_of_its_release_joins_the_alert(watched):
    first, second = (wheel("tide", "1.4.1", tag=tag, **PTH) for tag in (LINUX, MAC))
    await watched.crawl(OLD)
    await watched.crawl(OLD, first)
    assert await watched.crawl(OLD, first, second) == [("1.4.1", "high", "hook-added", "late-artefact")]
    assert watched.alerts[0].sequence == 1


async def test_an_unreadable_wheel_hides_no_other_and_reopens_the_alert_when_it_is_read(watched):
    good, bad = wheel("tide", "1.4.1", tag=LINUX, **PTH), wheel("tide", "1.4.1", {"pkg/models.py": 90_000}, tag=MAC)
    await watched.crawl(OLD)
    watched.site.broken.add(path_of(bad))
    assert await watched.crawl(OLD, good, bad) == [("1.4.1", "high", "hook-added")]
    await acknowledge(watched.database, [1], "seen")
    watched.site.broken.clear()
    assert await watched.crawl() == [("1.4.1", "high", "hook-added", "file-grew")]
    assert (watched.alerts[0].acknowledged, watched.alerts[0].sequence) == (False, 2)


@pytest.mark.parametrize("recovers", [True, False])
async def test_a_release_waits_a_while_for_the_one_before_it(watched, monkeypatch, recovers):
    old, new = (wheel("tide", version, requires=(), **PTH) for version in ("1.4.0", "1.4.1"))
    watched.site.broken.add(path_of(old))
    await watched.crawl(old)
    assert await watched.crawl(old, new) == []
    assert await watched.waiting() == {"deps": 1}
    if recovers:
        watched.site.broken.clear()
    else:
        monkeypatch.setattr(tasks, "PATIENCE", timedelta(0))
    assert await watched.crawl() == ([] if recovers else [("1.4.1", "high", "hook-added", "unreadable")])
    assert await watched.waiting() == {}


async def test_what_a_crawl_recorded_and_did_not_judge_is_judged_by_the_next(watched):
    await watched.crawl(OLD)
    watched.site.releases = [OLD, wheel("tide", "1.4.1", **PTH)]
    await Crawler(watched.database).crawl(make_source("deps", **watched.source()))
    assert await all_alerts(watched.database) == []
    assert await watched.crawl() == [("1.4.1", "high", "hook-added")]


@pytest.mark.parametrize("slow", ["/simple/zinc/", path_of(wheel("zinc", "1.4.1"))])
async def test_an_alert_does_not_wait_for_another_package(watched, slow):
    watched.pins["zinc"] = "1.4.0"
    await watched.crawl(OLD, wheel("zinc", "1.4.0"))
    watched.site.held[slow] = gate = threading.Event()
    new = [wheel("tide", "1.4.1", **PTH), wheel("zinc", "1.4.1")]
    crawling = asyncio.create_task(watched.crawl(OLD, wheel("zinc", "1.4.0"), *new))
    try:
        await eventually(partial(all_alerts, watched.database))
        assert not crawling.done()
    finally:
        gate.set()
    assert await crawling == [("1.4.1", "high", "hook-added")]


async def test_a_replaced_wheel_tells_what_was_put_in_and_taken_out_each_time(watched):
    await watched.crawl(OLD)
    await watched.crawl(wheel("tide", "1.4.0", {"evil.pth": 90, "pkg/models.py": None}))
    [alert] = watched.alerts
    assert {(it.rule, it.path) for it in alert.reasons} == {
        *(("mutated", path) for path in (None, "evil.pth", "pkg/models.py")),
        ("hook-added", "evil.pth"),
    }
    assert alert.sequence == 1
    await watched.crawl(OLD)
    await watched.crawl(wheel("tide", "1.4.0", {"evil.pth": 90, "pkg/models.py": None}))
    assert [it.level for it in watched.alerts] == ["high"] * 3


async def test_a_wheel_added_long_after_an_sdist_takes_its_place(watched):
    sdist = wheel("tide", "1.4.0", filename="tide-1.4.0.tar.gz")
    await watched.crawl(sdist)
    assert await watched.crawl(sdist, wheel("tide", "1.4.0", requires=(), published=NOW)) == [
        ("1.4.0", "high", "late-artefact")
    ]


@pytest.mark.parametrize(("contents", "level"), [({}, "low"), (PTH, "high")])
async def test_wheels_that_follow_their_sdist_lower_no_wheel_and_are_judged(watched, contents, level):
    await watched.crawl(OLD)
    sdist = wheel("tide", "1.4.1", filename="tide-1.4.1.tar.gz")
    assert await watched.crawl(OLD, sdist) == [("1.4.1", "high", "hook-added")]
    await watched.crawl(OLD, sdist, wheel("tide", "1.4.1", **contents))
    [alert] = watched.alerts
    assert (alert.level, len(alert.reasons), await watched.waiting()) == (level, 1 + bool(contents), {})
    assert (alert.reasons[-1].level, "before its wheels" in alert.reasons[-1].text) == ("low", True)


async def test_no_wheel_stays_high_when_the_sdist_is_deleted(watched):
    await watched.crawl(OLD)
    await watched.crawl(OLD, wheel("tide", "1.4.1", filename="tide-1.4.1.tar.gz"))
    assert (await watched.crawl(OLD))[0] == ("1.4.1", "high", "hook-added")


async def test_a_yank_is_high_for_the_pin_alone_and_news_each_time(watched):
    plain, yanked = ([wheel("tide", v, yanked=why) for v in ("1.4.0", "1.4.1")] for why in (False, "broken"))
    await watched.crawl(*plain)
    expected = [("1.4.0", "high", "withdrawn"), ("1.4.1", "low", "withdrawn")]
    assert await watched.crawl(*yanked) == await watched.crawl() == expected
    assert watched.alerts[0].reasons[0].text == "it was yanked: `broken`"
    assert await watched.crawl(*plain) == expected
    assert await watched.crawl(*yanked) == expected * 2


async def test_a_pin_that_is_yanked_already_is_raised_once_even_after_pruning(watched):
    expected = [("1.4.0", "high", "withdrawn")]
    assert await watched.crawl(wheel("tide", "1.4.0", yanked=True), wheel("tide", "1.4.1", **PTH)) == expected
    await acknowledge(watched.database, [1], None)
    await prune(watched.database, history_before=now())
    assert await watched.crawl() == expected
    assert watched.alerts[0].acknowledged


async def test_a_pin_that_was_yanked_before_the_index_had_alerts_is_no_news(watched):
    watched.site.releases = [wheel("tide", "1.4.0", yanked=True)]
    await Crawler(watched.database).crawl(make_source("deps", **watched.source()))
    async with watched.database.write() as transaction:
        transaction.execute("UPDATE source SET pins_inherited = 1")
    assert await watched.crawl() == []


async def test_pinning_a_withdrawn_release_raises_its_alert(watched):
    await watched.crawl(OLD, wheel("tide", "1.4.1"))
    assert await watched.crawl(OLD, wheel("tide", "1.4.1", yanked=True)) == [("1.4.1", "low", "withdrawn")]
    watched.pins["tide"] = "1.4.1"
    assert await watched.crawl() == [("1.4.1", "high", "withdrawn")]


async def test_a_lock_file_that_takes_nothing_suspect_raises_nothing(watched):
    releases = [OLD, wheel("tide", "1.3.0"), wheel("zinc", "1.4.0", requires=())]
    await watched.crawl(*releases)
    for watched.pins in ({"tide": "1.3.0"}, {"tide": "1.3.0", "zinc": "1.4.0"}, {"zinc": "1.4.0"}):
        assert await watched.crawl() == []


async def test_what_a_release_that_was_taken_down_brought_in_is_news_again(watched):
    watched.kind, old = "jsdelivr", npm("tide", "1.4.0")
    await watched.crawl(old)
    await watched.crawl(old, npm("tide", "1.4.1", **HOOK))
    await watched.crawl(old)
    assert await watched.crawl(old, npm("tide", "1.4.2", **HOOK)) == [
        ("1.4.1", "high", "hook-added"),
        ("1.4.1", "low", "withdrawn"),
        ("1.4.2", "high", "hook-added"),
    ]


async def test_a_dependency_is_looked_up_one_level_deep_and_never_indexed(watched):
    await watched.crawl(OLD)
    new = wheel("tide", "1.4.1", requires=["reed>=2", "middle<2", "absent"])
    others = [wheel("middle", "1.0", requires=["rush"]), wheel("middle", "2.0", **PTH)]
    others[0]["published"] = "2020-01-01T00:00:00Z"
    assert await watched.crawl(OLD, new, *others) == [("1.4.1", "low", "dependency-added", "dependency-added")]
    absent, middle = (it.text for it in watched.alerts[0].reasons)
    assert absent == "it newly depends on absent, of which nothing is known: the registry does not have it"
    assert await watched.waiting() == {}
    assert middle == "it newly depends on middle <2"
    assert not [path for path in watched.site.requests if "rush" in path]
    async with watched.database.read() as view:
        assert not await view.fetch("SELECT name FROM listing WHERE project != 'pkg:pypi/tide'")


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        (RuleLevels({"hook-added": "off"}), []),
        (RuleLevels({"hook-added": "off"}, {"TI*": {"hook-added": "low"}, "x*": {"hook-added": "high"}}), ["low"]),
    ],
)
async def test_settings_change_a_level_or_turn_a_rule_off(watched, levels, expected):
    await watched.crawl(OLD)
    assert [it[1] for it in await watched.crawl(OLD, wheel("tide", "1.4.1", **PTH), levels=levels)] == expected


async def test_many_reasons_of_one_rule_are_counted(watched):
    await watched.crawl(OLD)
    await watched.crawl(OLD, wheel("tide", "1.4.1", {f"pkg/_{n}.so": 10 + n for n in range(25)}))
    assert [it.text for it in watched.alerts[0].reasons][10:] == ["and 15 more of this kind"]


async def test_open_alerts_outlive_pruning_and_go_with_their_source(watched):
    releases = [OLD]
    for version, keys in (("1.4.0", {}), ("1.4.1", PTH), ("1.4.2", {"requires": ["sedge"]}), ("1.4.3", PTH)):
        await watched.crawl(*releases, *([new] if (new := wheel("tide", version, **keys)) != OLD else []))
        releases += [new] * (new != OLD)
    await acknowledge(watched.database, [1], None)
    assert (await prune(watched.database, history_before=now() - timedelta(hours=1))).alerts == 0
    assert (await prune(watched.database, history_before=now())).alerts == 2
    assert [it.id for it in await all_alerts(watched.database)] == [3]
    await forget(watched.database, "deps")
    async with watched.database.read() as view:
        assert not await view.fetch("SELECT id FROM alert")


async def test_a_lookup_that_failed_is_told_at_once_and_tried_again(watched):
    await watched.crawl(OLD)
    watched.site.broken.add("/simple/rush/")
    assert await watched.crawl(OLD, wheel("tide", "1.4.1", requires=["rush"])) == [("1.4.1", "low", "dependency-added")]
    assert "403" in watched.alerts[0].reasons[0].text
    watched.site.broken.clear()
    assert await watched.crawl() == [("1.4.1", "high", "dependency-added")]
    assert await watched.waiting() == {}


async def test_a_version_that_came_and_went_between_two_crawls_is_told(watched):
    watched.kind, old = "npm", npm("tide", "1.4.0")
    await watched.crawl(old)
    watched.site.releases = [old, npm("tide", "1.4.1", **HOOK)]
    assert await watched.crawl(old) == [("1.4.1", "low", "withdrawn")]
    [alert] = watched.alerts
    assert alert.reasons[0].text == "it was published and unpublished before it could be read"
    [change] = await read_changes(watched.database, parse_query(evidence_command(alert)[-1], changes=True), limit=0)
    assert change.entry.name == "unpublished"


async def test_a_script_slipped_into_the_metadata_of_a_published_version(watched):
    watched.kind = "npm"
    await watched.crawl(npm("tide", "1.4.0"))
    edited = npm("tide", "1.4.0", record={"registry_only": {"scripts": {"install": "sh x"}}})
    assert await watched.crawl(edited) == [("1.4.0", "high", "hook-added")]


async def test_a_quarantined_project_that_nobody_pins_has_one_low_alert(watched):
    watched.pins, watched.keys = {"reed": "2.0.0"}, {"projects": ["tide"], "versions": "all"}
    await watched.crawl(OLD, wheel("tide", "1.4.1"))
    watched.site.status["tide"] = "quarantined"
    assert await watched.crawl() == [("", "low", "withdrawn")]


@pytest.mark.parametrize("kind", ["npm", "jsdelivr"])
async def test_a_dependency_that_the_registry_lacks_is_not_asked_for_again(watched, kind):
    watched.kind, old = kind, npm("tide", "1.4.0")
    await watched.crawl(old)
    new = npm("tide", "1.4.1", dependencies={"absent": "1", "sedge": "^9"})
    assert await watched.crawl(old, new) == [("1.4.1", "low", "dependency-added", "dependency-added")]
    assert all("of which nothing is known" in it.text for it in watched.alerts[0].reasons)
    assert await watched.waiting() == {}


async def test_a_late_wheel_on_a_version_that_was_not_indexed(watched):
    older = wheel("tide", "1.0.0")
    await watched.crawl(older, OLD)
    late = wheel("tide", "1.0.0", tag="1-py3-none-any", **PTH)
    assert await watched.crawl(older, late, OLD) == [("1.0.0", "high", "late-artefact", "hook-added")]


async def test_a_pin_counts_however_the_index_spells_its_version(watched):
    watched.pins["tide"] = "1.4"
    assert await watched.crawl(wheel("tide", "1.4.0", yanked=True)) == [("1.4.0", "high", "withdrawn")]


async def test_on_a_forge_only_a_changed_asset_is_high(database):
    forge = Forge("github")
    forge.publish("v1.0", {"tool.zip": b"one", "notes.txt": b"notes"})
    with Server(forge) as site:
        keys = {"type": "forge", "url": f"{site.url}/acme/tool", "api_url": f"{site.url}/api/v3"}
        await crawl(database, keys)
        forge.publish("v1.1", {"tool.exe": b"new"})
        forge.upload("v1.0", "tool.zip", b"two")
        del forge.releases["v1.0"][1]["notes.txt"]
        await crawl(database, keys)
    [alert] = await all_alerts(database)
    assert (alert.package.partition("@")[2], alert.level) == ("v1.0", "high")
    assert {(it.rule, it.path) for it in alert.reasons} == {("mutated", "tool.zip"), ("mutated", "notes.txt")}


async def test_each_change_to_an_immutable_file_is_an_alert(database):
    tree = {"a.iso": 1, "b.iso": 1, "latest.txt": 1}
    with Server(autoindex(tree)) as site:
        for size in (1, 2, 2, 1):
            tree |= dict.fromkeys(tree, size)
            await crawl(database, {"type": "directory", "url": site.url, "immutable": ["*.iso"]})
    alerts = await all_alerts(database)
    assert [(it.package, it.level, it.reasons[0].path) for it in alerts] == [
        (None, "high", f"{it}.iso") for it in "abab"
    ]
    assert alerts[0].reasons[0].text == "a.iso changed after publication: size 1 B → 2 B"


def test_saved_pages_leave_nothing_to_judge(cli):
    for version in ("1.4.0", "1.4.1"):
        with PackageSite([npm("tide", version)]) as site:
            (file := cli.folder / "saved.json").write_text(
                json.dumps(site.answer(f"/v1/packages/npm/tide@{version}", ""))
            )
        cli.run("ingest", file)
    assert cli.run("alerts", "--all").stderr == "No alerts.\n"


async def test_a_long_run_of_releases_is_compared_each_with_the_one_before(watched):
    watched.kind = "npm"
    await watched.crawl(old := npm("tide", "1.4.0"))
    run = [npm("tide", f"1.4.{n}", **(HOOK if n in (35, 36, 40) else {})) for n in range(1, 43)]
    assert await watched.crawl(old, *run) == [(version, "high", "hook-added") for version in ("1.4.35", "1.4.40")]
    new_hooks = await read_changes(watched.database, parse_query("+kind:hook +delta:new", changes=True), limit=0)
    assert [it.entry.package.partition("@")[2] for it in new_hooks] == ["1.4.35", "1.4.40"]
