"""Many releases are read and recorded together, and each is still judged by itself and once."""

import asyncio
import threading
from functools import partial
from unittest.mock import patch

from listwatch.alerts.watching.merging import Observation
from listwatch.alerts.watching.recording import Judged, Recorder
from listwatch.crawl.crawler import Crawler
from listwatch.model.alert import Reason, RuleLevels
from listwatch.store.alerts.queue import queued
from tests.support.alerts import all_alerts
from tests.support.crawling import make_source
from tests.support.daemon import eventually
from tests.support.incidents import HOOK, npm


async def queue_updates(watched, updates):
    """Index version 1.0.0 of each package, then its update without judging that."""
    old = [npm(update["name"], "1.0.0") for update in updates]
    watched.kind, watched.pins = "npm", {update["name"]: "1.0.0" for update in updates}
    await watched.crawl(*old)
    watched.site.releases += updates
    await Crawler(watched.database).crawl(make_source("deps", **watched.source()))


async def test_many_projects_share_their_transactions(watched, database):
    hooked = [npm(f"p{number}", "1.0.1", **HOOK) for number in range(0, 40, 2)]
    harmless = [npm(f"p{number}", "1.0.1") for number in range(1, 40, 2)]
    large = npm(
        "large", "1.0.1", {f"lib/{number}.js": 10 for number in range(250)}, scripts={"postinstall": "node lib/0.js"}
    )
    await queue_updates(watched, [*hooked, *harmless, large])
    with patch.object(database, "read", wraps=database.read) as read:
        await watched.crawl()
    high = [(alert.package, alert.previous) for alert in watched.alerts if alert.level == "high"]
    assert sorted(high) == sorted(
        (f"pkg:npm/{it['name']}@1.0.1", f"pkg:npm/{it['name']}@1.0.0") for it in (*hooked, large)
    )
    assert [alert.sequence for alert in watched.alerts] == list(range(1, len(watched.alerts) + 1))
    assert not await watched.waiting()
    assert read.call_count < 41


async def test_an_alert_does_not_wait_for_the_lookup_of_another_projects_dependency(watched, database):
    await queue_updates(watched, [npm("moss", "1.0.1", dependencies={"slow": "1.0.0"}), npm("tide", "1.0.1", **HOOK)])
    watched.site.held["/registry/slow"] = gate = threading.Event()
    crawling = asyncio.create_task(watched.crawl())
    try:
        await eventually(partial(all_alerts, database))
        assert [alert.package for alert in await all_alerts(database)] == ["pkg:npm/tide@1.0.1"]
    finally:
        gate.set()
        await crawling
    assert [alert.package for alert in watched.alerts] == ["pkg:npm/tide@1.0.1", "pkg:npm/moss@1.0.1"]


async def test_what_another_process_has_judged_is_left_out_and_the_rest_recorded(watched, database):
    await queue_updates(watched, [npm(name, "1.0.1") for name in ("moss", "tide")])
    async with database.read() as view:
        items = await queued(view, "deps")

    def judged(release, text):
        seen = Observation(release, "release", 1, [Reason("hook-added", "high", text, None, text)])
        return Judged([seen], items=[item for item in items if item.subject == release])

    recorder, moss, tide = (
        Recorder(database, "deps", RuleLevels(), lambda _: None),
        "pkg:npm/moss@1.0.1",
        "pkg:npm/tide@1.0.1",
    )
    await recorder.record([judged(moss, "first")])
    await recorder.record([judged(moss, "second"), judged(tide, "second")])
    told = [(alert.package, [reason.text for reason in alert.reasons]) for alert in await all_alerts(database)]
    assert told == [(moss, ["first"]), (tide, ["second"])]
    assert not await watched.waiting()
