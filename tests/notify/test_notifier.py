import asyncio
import hashlib
import hmac
import os
import time
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller

from listwatch.config.settings import NotifyTarget, Settings
from listwatch.notify.notifier import target_statuses
from listwatch.store.schedule import ScheduleState, save_schedule_state
from listwatch.store.write.crawls import lease_source
from tests.support.autoindex import autoindex
from tests.support.daemon import eventually
from tests.support.notifying import events, keys, notifier_for
from tests.support.programs import free_port
from tests.support.server import Reply, Server


async def test_a_first_crawl_sends_one_baseline_and_later_ones_their_changes_signed(database, watch, tree, receiver):
    notifier = await notifier_for(database, receiver.url, secret="s3")
    await watch.crawl()
    tree["b.txt"] = 2
    await watch.crawl()
    assert await notifier.deliver() == await notifier.deliver() == []
    baseline, changes = receiver.taken
    assert (baseline["event"], baseline["source"]) == ("baseline", "site")
    assert changes["changes"] == [change.to_json() for change in watch.changes]
    assert changes["text"] == f"listwatch: 1 change in site\nadded b.txt: 2 B {watch.keys['url']}/b.txt"
    for request in receiver.requests:
        expected = "sha256=" + hmac.new(b"s3", request.body, hashlib.sha256).hexdigest()
        assert request.headers["X-Listwatch-Signature"] == expected


async def test_an_outage_sends_one_failing_and_one_recovered_and_a_blip_nothing(database, watch, faults, receiver):
    await watch.crawl()
    notifier = await notifier_for(database, receiver.url)
    for is_down in (True, False, True, True, True, True, False, False):
        faults.update({"/": Reply(status=500)}) if is_down else faults.clear()
        await watch.crawl()
        await notifier.deliver()
    assert events(receiver) == ["failing", "recovered"]
    assert "500" in receiver.taken[0]["text"]


@pytest.mark.parametrize("status", [500, 302])
async def test_what_a_receiver_missed_arrives_later_in_order(database, watch, tree, receiver, status):
    await watch.crawl()
    notifier = await notifier_for(database, f"{receiver.url}/secret-token")
    receiver.refuse = lambda request: status
    for name in "bcd":
        tree[name] = 1
        await watch.crawl()
        assert await notifier.deliver() == [f"the target hook was not notified: it answered HTTP {status}"]
    [shown] = await target_statuses(database, Settings(notify=(NotifyTarget("hook", ""),)))
    assert (shown.state, shown.changes, shown.last_error) == ("failing", 3, f"it answered HTTP {status}")
    receiver.refuse = lambda request: None
    await (await notifier_for(database, receiver.url)).deliver()
    assert keys(receiver) == list("bcd")


async def test_many_changes_go_in_bodies_that_the_receiver_can_take(database, watch, tree, receiver):
    await watch.crawl()
    notifier = await notifier_for(database, receiver.url)
    receiver.refuse = lambda request: len(request.body) > 100_000 and 413
    tree.update({f"f{n:04}": 1 for n in range(700)})
    await watch.crawl()
    assert await notifier.deliver() == []
    assert keys(receiver) == [change.entry.key for change in watch.changes]


async def test_bodies_are_large_again_once_the_receiver_takes_them(database, watch, tree, receiver):
    await watch.crawl()
    notifier = await notifier_for(database, receiver.url)
    receiver.refuse = lambda request: 413
    tree.update(dict.fromkeys("bcd", 1))
    await watch.crawl()
    assert await notifier.deliver() == ["the target hook was not notified: it answered HTTP 413"]
    receiver.refuse = lambda request: None
    assert await notifier.deliver() == []
    assert (events(receiver), keys(receiver)) == (["changes"], list("bcd"))


async def test_a_secret_that_is_not_utf_8_signs_with_its_bytes(database, watch, receiver):
    notifier = await notifier_for(database, receiver.url, secret=os.fsdecode(b"s\xff"))
    await watch.crawl()
    assert await notifier.deliver() == []
    [request] = receiver.requests
    assert (
        request.headers["X-Listwatch-Signature"] == "sha256=" + hmac.new(b"s\xff", request.body, "sha256").hexdigest()
    )


@pytest.mark.parametrize("steps", range(5))
async def test_it_stops_even_just_as_a_crawl_finishes(database, receiver, monkeypatch, steps):
    notifier, wake, attempts = await notifier_for(database, receiver.url), asyncio.Event(), []

    async def attempt(target, **_):
        attempts.append(target)

    monkeypatch.setattr(notifier, "_attempt", attempt)
    running = asyncio.create_task(notifier.run(wake))
    await eventually(lambda: attempts)
    wake.set()
    for _ in range(steps):
        await asyncio.sleep(0)
    running.cancel()
    for _ in range(50):
        await asyncio.sleep(0)
    assert running.cancelled()


async def test_repeated_crashes_send_one_failing_and_their_end_one_recovered(database, watch, receiver):
    await watch.crawl()
    notifier, told = await notifier_for(database, receiver.url), []
    for crashes in (1, 2, 3, 4):
        async with lease_source(database, "site") as lease:
            await save_schedule_state(database, lease, "site", ScheduleState(time.time() + 600, crashes=crashes))
        await notifier.deliver()
        told.append(len(receiver.taken))
    await watch.crawl()
    await notifier.deliver()
    assert (told, events(receiver)) == ([0, 0, 1, 1], ["failing", "recovered"])
    assert receiver.taken[0]["problems"] == [{"url": None, "reason": "the process died during its last 3 crawls"}]


async def test_a_target_gets_only_its_query_and_events(database, watch, tree, receiver):
    notifier = await notifier_for(database, receiver.url, query="extension:so OR extension:dll", events=("changes",))
    await watch.crawl()
    tree.update({"b.so": 1, "c.txt": 1})
    await watch.crawl()
    await notifier.deliver()
    assert (events(receiver), keys(receiver)) == (["changes"], ["b.so"])


async def test_two_notifiers_do_not_both_deliver(database, watch, receiver):
    notifiers = [await notifier_for(database, receiver.url) for _ in range(2)]
    await watch.crawl()
    await asyncio.gather(*(notifier.deliver() for notifier in notifiers))
    assert events(receiver) == ["baseline"]


async def test_crawled_names_cannot_act_in_a_chat(database, watch, tree, receiver):
    await watch.crawl()
    notifier = await notifier_for(database, receiver.url)
    tree[name := "<!channel> @everyone [x](y)\x1b[2J"] = 1
    await watch.crawl()
    await notifier.deliver()
    assert keys(receiver) == [name]
    link = f"{watch.keys['url']}/%3C%21channel%3E%20%40everyone%20%5Bx%5D%28y%29%1B%5B2J"
    assert receiver.taken[0]["text"].endswith(f"added ‹!channel› @ everyone [x] (y)\\x1b[2J: 1 B {link}")


async def test_apprise_mails_a_short_digest(database, watch, tree):
    class Mailbox(list):
        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            self.append(message_from_bytes(envelope.content, policy=policy.default))
            return "250 OK"

    port = free_port()
    await watch.crawl()
    url = f"mailto://example.org:{port}?smtp=127.0.0.1&from=listwatch@example.org&to=team@example.org"
    notifier = await notifier_for(database, url)
    tree.update({"<b>.txt": 5, "big": {f"f{n}": 1 for n in range(600)}})
    await watch.crawl()
    assert "not notified" in (await notifier.deliver())[0]
    server = Controller(mailbox := Mailbox(), hostname="127.0.0.1", port=port)
    server.start()
    try:
        assert await notifier.deliver() == []
    finally:
        server.stop()
    [mail] = mailbox
    assert mail["Subject"] == "listwatch: 602 changes in site"
    lines = mail.get_body(("plain",)).get_content().splitlines()
    assert lines == [f"added ‹b›.txt: 5 B {watch.keys['url']}/%3Cb%3E.txt", "added big/: 600 files"]


def test_a_one_shot_crawl_delivers_and_notify_test_rehearses(cli, tree, receiver):
    cli.env["HOOK"] = receiver.url
    (cli.config / "listwatch.toml").write_text('[[notify]]\nname = "team"\nurl = "${HOOK}"\n')
    with Server(autoindex(tree)) as site:
        cli.source("site", type="directory", url=site.url)
        cli.run("crawl")
        tree["b.txt"], receiver.refuse = 2, lambda request: 503
        assert "team was not notified" in cli.run("crawl", status=1).stderr
    assert "team: failed: it answered HTTP 503" in cli.run("notify-test", status=1).stderr
    receiver.refuse = lambda request: None
    assert "team: delivered" in cli.run("notify-test").stderr
    rehearsed = cli.run("notify-test", "--since", "30d").stdout
    assert "site is now watched" in rehearsed
    assert "added b.txt" in rehearsed
    assert events(receiver) == ["baseline", "test"]
