"""When `failing` is sent again."""

import time

import pytest

from listwatch.crawl.crawler import Crawler
from listwatch.store.schedule import ScheduleState, save_schedule_state
from listwatch.store.write.crawls import lease_source
from tests.support.notifying import events, notifier_for
from tests.support.server import Reply

BROKEN = {
    "o": {"/old/": 403},
    "n": {"/old/": 403, "/new/": 500},
    "D": {"/": 503},
    "E": {"/": 502},
    "m": {"/old/": 403, "/new/": 500} | {f"/d{n:02}/": 403 for n in range(25)},
    "l": {"/old/": 403} | {f"/d{n:02}/": 403 for n in range(25)},
    ".": {},
}


@pytest.mark.parametrize(
    ("story", "told"),
    [
        ("oooDEDEooo", ["/old/", "/"]),
        ("ooDoDoo", ["/old/"]),
        ("oonnnoonn.", ["/old/", "/new/", "/new/", "recovered"]),
        ("llmm", ["/d00/", "/new/"]),
    ],
)
async def test_only_a_new_lasting_problem_is_told(database, watch, tree, faults, receiver, story, told):
    tree.update({path.strip("/"): {} for letter in story for path in BROKEN[letter] if path != "/"})
    await watch.crawl()
    notifier = await notifier_for(database, receiver.url)
    for letter in story:
        faults.clear()
        faults.update({path: Reply(status=status) for path, status in BROKEN[letter].items()})
        await watch.crawl()
    await notifier.deliver()
    site = watch.keys["url"].rstrip("/")
    firsts = [it["problems"][0]["url"].removeprefix(site) if "problems" in it else it["event"] for it in receiver.taken]
    assert firsts == told
    assert all(len(it.get("problems", [0])) == 1 for it in receiver.taken[1:])


async def test_a_fault_of_the_source_itself_and_crashes_are_new_too(database, watch, tree, faults, receiver):
    tree["old"], faults["/old/"] = {}, Reply(status=403)
    notifier = await notifier_for(database, receiver.url, events=("failing",))
    await watch.crawl()
    await watch.crawl()
    for line in (3, 4, 5):
        await Crawler(database).record_failure("site", f"line {line}: the variable KEY is not set")
    await watch.crawl()
    await watch.crawl()
    async with lease_source(database, "site") as lease:
        await save_schedule_state(database, lease, "site", ScheduleState(time.time() + 600, crashes=3))
    await notifier.deliver()
    await notifier.deliver()
    assert events(receiver) == ["failing"] * 3
    old, variable, crashes = ([problem["reason"] for problem in it["problems"]] for it in receiver.taken)
    assert "403" in old[0]
    assert variable == ["line 4: the variable KEY is not set"]
    assert crashes == ["the process died during its last 3 crawls"]
