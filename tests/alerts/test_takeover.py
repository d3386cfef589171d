"""Judging what an earlier format or a forgotten source left undone."""

import pytest

from listwatch.alerts.watching.handover import hand_over
from listwatch.crawl.crawler import Crawler
from listwatch.store.alerts.acknowledging import acknowledge
from listwatch.store.upkeep.deletion import forget
from tests.support.crawling import make_source
from tests.support.incidents import HOOK, PTH, npm, wheel


@pytest.fixture(params=["npm", "pypi"])
def release(request, watched):
    watched.kind = request.param
    build, hook = (npm, HOOK) if request.param == "npm" else (wheel, PTH)
    return lambda name, version, has_hook=False: build(name, version, **(hook if has_hook else {}))


async def as_after_an_upgrade(database):
    async with database.write() as transaction:
        transaction.execute("DELETE FROM lock_file")
        transaction.execute("DELETE FROM pin")
        transaction.execute(
            "INSERT INTO pin (source, package, project) SELECT DISTINCT g.source, g.package, g.project FROM listing g "
            "JOIN version v ON v.listing = g.id JOIN label l ON l.id = v.label "
            "WHERE g.pinned = 1 AND l.kind = 'release'"
        )
        transaction.execute("UPDATE source SET pins_inherited = 1")


async def test_a_lock_that_moved_across_an_upgrade_is_judged(watched, release):
    watched.pins = {"tide": "1.4.0", "kept": "1.0.0"}
    hooked = [release("tide", "1.4.1", True), release("kept", "1.0.0", True), release("zinc", "2.0.0", True)]
    assert await watched.crawl(release("tide", "1.4.0"), *hooked) == []
    await as_after_an_upgrade(watched.database)
    watched.pins |= {"tide": "1.4.1", "zinc": "2.0.0"}
    assert [it[:3] for it in await watched.crawl()] == [(it, "high", "hook-added") for it in ("1.4.1", "2.0.0")]
    assert watched.alerts[0].previous.endswith("@1.4.0")


async def test_a_lock_that_took_an_acknowledged_release_across_an_upgrade_opens_its_alert(watched, release):
    await watched.crawl(old := release("tide", "1.4.0"))
    await watched.crawl(old, release("tide", "1.4.1", True))
    await acknowledge(watched.database, [1], None)
    await as_after_an_upgrade(watched.database)
    watched.pins["tide"] = "1.4.1"
    await watched.crawl()
    assert [alert.acknowledged for alert in watched.alerts] == [False]


async def test_pins_that_the_registry_lacked_before_an_upgrade_are_no_news(watched, release):
    watched.pins = {"tide": "1.4.0", "zinc": "9.0.0", "absent": "1.0.0"}
    watched.site.releases = [release("tide", "1.4.0"), release("zinc", "1.0.0")]
    await Crawler(watched.database).crawl(make_source("deps", **watched.source()))
    await as_after_an_upgrade(watched.database)
    assert await watched.crawl() == []
    assert await watched.waiting() == {}


async def test_the_queue_of_a_crawl_that_was_cut_short_outlives_its_source(watched, release):
    await watched.crawl(old := release("tide", "1.4.0"))
    watched.site.releases = [old, release("tide", "1.4.1", True)]
    await Crawler(watched.database).crawl(make_source("deps", **watched.source()))
    assert await watched.crawl(name="heir") == []
    await hand_over(watched.database, "deps")
    await forget(watched.database, "deps")
    assert await watched.crawl(name="heir") == [("1.4.1", "high", "hook-added")]
