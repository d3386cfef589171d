"""Receivers that refuse, are slow, or ask for a pause."""

import json
import time

import pytest

from listwatch.config.settings import NotifyTarget, Settings
from listwatch.errors import StoreError
from listwatch.notify import delivery
from listwatch.notify.notifier import target_statuses
from listwatch.store.targets import set_aside_messages
from tests.support.notifying import events, keys, notifier_for
from tests.support.server import Reply


def sent(request):
    return [change["entry"]["key"] for change in json.loads(request.body).get("changes", ())]


def refusing(status):
    return lambda request: any("bad" in key for key in sent(request)) and status


async def set_aside(database):
    return [it["entry"]["key"] for row in await set_aside_messages(database) for it in row.message["changes"]]


async def shown(database):
    [status] = await target_statuses(database, Settings(notify=(NotifyTarget("hook", ""),)))
    return status.state, status.changes, status.set_aside, status.last_error


@pytest.fixture
async def notifier(database, watch, receiver):
    await watch.crawl()
    return await notifier_for(database, receiver.url)


@pytest.fixture
def add(watch, tree):
    async def crawl(names):
        tree.update(dict.fromkeys(names, 1))
        await watch.crawl()
        return [change.entry.key for change in watch.changes]

    return crawl


@pytest.mark.parametrize(("status", "bad"), [(400, {0}), (413, {19}), (403, {3, 4, 11}), (422, set(range(0, 20, 2)))])
async def test_refused_changes_are_set_aside_and_the_rest_arrive_once(database, notifier, add, receiver, status, bad):
    receiver.refuse = refusing(status)
    names = await add(f"f{n:02}{'bad' * (n in bad)}" for n in range(20))
    [trouble] = await notifier.deliver()
    assert f"refused {len(bad)} message" in trouble
    assert keys(receiver) == [name for name in names if "bad" not in name]
    assert await set_aside(database) == [name for name in names if "bad" in name]
    assert await shown(database) == ("refused", 0, len(bad), f"it answered HTTP {status}")
    assert await notifier.deliver() == []


async def test_a_long_run_of_refusals_waits_until_the_target_takes_something(database, notifier, add, receiver):
    receiver.refuse = refusing(400)
    names = await add(f"bad{n:02}" for n in range(40))
    assert "not notified" in (await notifier.deliver())[0]
    assert len(receiver.requests) < 15
    assert await shown(database) == ("failing", 40, 0, "it answered HTTP 400")
    await add(["good"])
    await notifier.deliver()
    assert (set(keys(receiver)), await set_aside(database)) == ({"good"}, names)


async def test_refused_changes_do_not_hold_up_an_event(database, notifier, add, receiver, watch, faults):
    receiver.refuse = refusing(400)
    names = await add(f"bad{n}" for n in range(8))
    faults["/"] = Reply(status=500)
    await watch.crawl()
    await watch.crawl()
    await notifier.deliver()
    assert (set(events(receiver)), await set_aside(database)) == ({"failing"}, names)


async def test_a_change_that_crashes_the_receiver_is_set_aside_in_the_end(database, notifier, add, receiver):
    receiver.refuse = refusing(500)
    await add(["b-bad", "c"])
    for _ in range(4):
        await notifier.deliver()
    assert (keys(receiver), await set_aside(database)) == ([], [])
    await notifier.deliver()
    assert (keys(receiver), await set_aside(database)) == (["c"], ["b-bad"])


@pytest.mark.parametrize("status", [400, 404, 500, 502])
async def test_nothing_is_set_aside_from_a_target_that_takes_nothing(database, notifier, add, receiver, status):
    receiver.refuse = lambda request: status
    names = await add(f"f{n}" for n in range(8))
    for _ in range(6):
        await notifier.deliver()
    receiver.refuse = lambda request: None
    assert await notifier.deliver() == []
    assert keys(receiver) == names
    assert await shown(database) == ("ok", 0, 0, f"it answered HTTP {status}")


async def test_bodies_shrink_until_a_slow_receiver_answers_in_time(database, watch, add, receiver):
    await watch.crawl()
    notifier = await notifier_for(database, receiver.url, timeout=1, events=("changes",))
    receiver.refuse = lambda request: len(sent(request)) > 30 and (time.sleep(1.5) or 500)
    names = await add(f"f{n:03}" for n in range(100))
    assert await notifier.deliver() == []
    assert keys(receiver) == names


async def test_a_short_retry_after_is_waited_out(notifier, add, receiver):
    times = []

    def limit(request):
        times.append(time.monotonic())
        return len(times) == 2 and Reply(status=429, headers={"Retry-After": "1"})

    receiver.refuse = limit
    names = await add(f"f{n:03}" for n in range(600))
    assert await notifier.deliver() == []
    assert keys(receiver) == names
    assert times[2] - times[1] >= 1


async def test_a_long_retry_after_is_kept_by_the_next_run(database, notifier, add, receiver):
    receiver.refuse = lambda request: Reply(status=429, headers={"Retry-After": "600"})
    await add(["b"])
    await notifier.deliver()
    [trouble] = await (await notifier_for(database, receiver.url)).deliver()
    assert ("asked for no messages until" in trouble, len(receiver.requests)) == (True, 1)
    async with database.write() as transaction:
        transaction.execute("UPDATE target SET retry_at = retry_at - 601000")
    receiver.refuse = lambda request: None
    assert (await notifier.deliver(), keys(receiver)) == ([], ["b"])


async def test_a_message_is_not_repeated_while_its_position_cannot_be_saved(notifier, add, receiver, monkeypatch):
    async def full(*_):
        raise StoreError("the disk is full")

    await add(["b"])
    with monkeypatch.context() as patch:
        patch.setattr(delivery, "save_position", full)
        assert "disk is full" in (await notifier.deliver())[0]
    assert (await notifier.deliver(), keys(receiver)) == ([], ["b"])


WAVES = "\N{WATER WAVE}x" * 40
LONG_NAMES = [f"{n:02}-{WAVES}.tar.gz" for n in range(20)]


def utf16_length(text):
    return len(text.encode("utf-16-le")) // 2


@pytest.mark.parametrize("by_apprise", [False, True])
async def test_discord_gets_at_most_2000_characters(database, watch, add, receiver, monkeypatch, by_apprise):
    url = f"{receiver.url}/api/webhooks/123/abc"
    if by_apprise:
        monkeypatch.setattr("apprise.plugins.discord.NotifyDiscord.notify_url", receiver.url)
        url = f"discord://{'1' * 24}/{'t' * 64}"
    await watch.crawl()
    notifier = await notifier_for(database, url)
    await add(LONG_NAMES)
    assert await notifier.deliver() == []
    [body] = receiver.taken
    assert 1500 < utf16_length(body["content"]) <= 2000
    assert body["content"].startswith("listwatch: 20 changes in site")
    assert "listwatch changes --after 1" in body["content"].splitlines()[-1].replace("\\", "")


async def test_a_teams_workflow_gets_an_adaptive_card(database, watch, add, receiver):
    await watch.crawl()
    notifier = await notifier_for(database, f"{receiver.url}/workflows/0a1b/triggers/manual/paths/invoke?sig=s")
    await add(["__init__.py"])
    await notifier.deliver()
    [body] = receiver.taken
    [attachment] = body["attachments"]
    assert (body["type"], attachment["contentType"]) == ("message", "application/vnd.microsoft.card.adaptive")
    lines = [block["inlines"][0]["text"] for block in attachment["content"]["body"]]
    assert lines == ["listwatch: 1 change in site", f"added __init__.py: 1 B {watch.changes[0].entry.url}"]
    assert keys(receiver) == ["__init__.py"]
