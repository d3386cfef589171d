"""A random tree changes between complete and quick crawls while its server, the clock and a receiver misbehave.

`make faults` runs many more seeds.
"""

import gzip
import json
import os
import random
import re
import time
from email.utils import formatdate
from urllib.parse import unquote, urlsplit

import pytest

from listwatch.config.settings import NotifyTarget, Settings
from listwatch.notify.notifier import target_statuses
from listwatch.store.browse.sources import source_statuses
from listwatch.store.targets import set_aside_messages
from tests.support.autoindex import autoindex, render
from tests.support.crawling import Watch, step_clock
from tests.support.notifying import notifier_for, receiving
from tests.support.server import Reply, Server
from tests.support.trees import Stamps, change_tree, contents, random_tree

SEEDS = int(os.environ.get("LISTWATCH_FAULT_SEEDS", 4))
TIMEOUT = 0.3
CLOCK_STEPS = [0, 0, -3600, 3600, -365 * 86400, 365 * 86400]


def cut(reply, rng):
    return reply.body[: rng.randrange(len(reply.body) - len("</pre><hr></body>\r\n</html>\r\n"))]


def stall(reply, rng):
    time.sleep(TIMEOUT * 1.5)


FAULTS = [
    lambda reply, rng: Reply(status=rng.choice([500, 502, 503, 403, 404])),
    lambda reply, rng: Reply(status=429, headers={"Retry-After": "0"}),
    lambda reply, rng: None,
    stall,
    lambda reply, rng: Reply(cut(reply, rng), headers={"Content-Length": len(reply.body), "Connection": "close"}),
    lambda reply, rng: Reply(cut(reply, rng), headers={"Content-Length": None, "Connection": "close"}),
    lambda reply, rng: Reply(cut(reply, rng)),
    lambda reply, rng: Reply(gzip.compress(reply.body.encode())[:-20], headers={"Content-Encoding": "gzip"}),
    lambda reply, rng: '<html><title>Maintenance</title><body>Back soon. <a href="status/">Status</a></body></html>',
    lambda reply, rng: "",
]


def replay(log):
    """The index that a log describes. Each change must follow from those before it."""
    index = {}
    for change in log:
        key = change.entry.kind, change.entry.path
        assert (key in index) == (change.type != "added"), change
        if change.type == "changed":
            assert change.before == {"size": index[key]}
        index[key] = change.entry.size
        if change.type == "removed":
            del index[key]
    return index


def what_it_lists(reply):
    """The page less its directories' times. An older copy that differs only in those lists what the stored one does."""
    return re.sub(r"/</a>.*", "", reply.body)


class Mirror:
    """Serves a tree with faults, among them those that look like sound pages: stale copies and emptied directories."""

    def __init__(self, tree, seed):
        self.tree, self.seed, self.round, self.rate = tree, seed, 0, 0
        self._stamps = Stamps(tree, seed)
        #: By path: the sound pages that the crawler has taken, and its last answer in this round if that was one.
        self._taken, self._sent = {}, {}
        #: The directories that may come back empty in this round, and those that have done so.
        self._large, self._emptied = set(), set()

    def __call__(self, request):
        path, reply = request.path, autoindex(self._stamps.shown())(request)
        if not reply.body:
            return reply
        reply.headers["Last-Modified"] = formatdate(10**9 + 60 * self.round, usegmt=True)
        # Seeded by request, not by arrival, so that a run repeats whatever the workers' order.
        luck = random.Random(f"{self.seed} {self.round} {path} {request.handler.server.targets.count(request.target)}")
        self._sent.pop(path, None)
        if luck.random() >= self.rate:
            self._sent[path] = reply
            return reply
        taken = self._taken.get(path, [])
        if (stale := [it for it in taken if what_it_lists(it) != what_it_lists(taken[-1])]) and luck.random() < 0.7:
            # A node that stays stale is believed in the end, as is a directory that stays empty.
            del self._taken[path]
            return luck.choice(stale)
        if path in self._large and luck.random() < 0.7:
            self._emptied.add(path)
            self._taken = {other: it for other, it in self._taken.items() if not other.startswith(path)}
            return Reply(render(path, {}), headers=reply.headers)
        return luck.choice(FAULTS)(reply, luck)

    def next_round(self, index, status):
        failed = {unquote(urlsplit(problem.url).path) for problem in status.problems}
        for path, reply in self._sent.items():
            if path not in failed:
                self._taken.setdefault(path, []).append(reply)
        directories = {"/", *(f"/{path}/" for kind, path in contents(self.tree) if kind == "dir")}
        self._taken = {path: it for path, it in self._taken.items() if path in directories}
        self._large = {it for it in directories if sum(f"/{path}".startswith(it) for _, path in index) >= 20}
        self._large -= directories if status.held else self._emptied
        self._sent, self.round = {}, self.round + 1
        self._stamps.clock = self.round


def changes_in(bodies):
    return [change["id"] for body in bodies for change in body.get("changes", ())]


def refusals(rng):
    """How a receiver behaves for a while: it takes everything, refuses every eleventh change, or takes nothing."""
    status = rng.choice([400, 413, 500])

    def refuses_some(request):
        return any(number % 11 == 0 for number in changes_in([json.loads(request.body)])) and status

    return rng.choice([lambda request: None, refuses_some, refuses_some, lambda request: status])


async def backlog(database, receiver, log):
    """How many changes wait. Each of the others has arrived once or is set aside, and `status` shows both counts."""
    aside = [row.message for row in await set_aside_messages(database)]
    served = sorted(changes_in(receiver.taken) + changes_in(aside))
    news = [change.id for change in log if not change.baseline]
    [shown] = await target_statuses(database, Settings(notify=(NotifyTarget("hook", ""),)))
    assert served == news[: len(served)]
    assert (shown.changes, shown.set_aside) == (len(news) - len(served), len(aside))
    assert (shown.state == "ok") == (not shown.changes and not shown.events and not aside)
    return shown.changes


@pytest.mark.parametrize("seed", range(SEEDS))
async def test_no_change_is_false_and_none_is_lost(database, seed):
    rng = random.Random(seed)
    tree = random_tree(rng) | {"large": {f"f{number}": number for number in range(24)}}
    with Server(mirror := Mirror(tree, seed)) as site, receiving() as receiver:
        notifier = await notifier_for(database, receiver.url)
        watch = Watch(database, type="directory", url=site.url, timeout=f"{TIMEOUT}s", retries=seed % 2)
        # So short a schedule has quick crawls pick many pages.
        watch.keys["every"], index = "1m", {}
        for _ in range(14):
            mirror.rate = rng.choice([0, 0.03, 0.1, 0.25, 0.5])
            await watch.crawl(quick=rng.random() < 0.5)
            truth = contents(tree)
            for change in watch.changes:
                key = change.entry.kind, change.entry.path
                if change.type == "removed":
                    assert key not in truth
                else:
                    assert truth[key] == change.entry.size != index.get(key, "absent")
            index = {(entry.kind, entry.path): entry.size for entry in await watch.entries()}
            assert replay(await watch.log()) == index
            assert index == truth or not watch.report.ok or watch.report.quick
            [status] = await source_statuses(database, problems=10**6)
            assert (status.state == "ok") == (watch.report.ok and not status.failures)
            receiver.refuse = refusals(rng)
            troubles = await notifier.deliver()
            assert not await backlog(database, receiver, await watch.log()) or troubles
            change_tree(tree, rng)
            mirror.next_round(index, status)
            await step_clock(database, rng.choice(CLOCK_STEPS))
        mirror.rate, watch.keys["timeout"] = 0, "60s"
        await watch.crawl()
        if watch.report.held:
            await watch.crawl()
        assert watch.report.ok
        index = {(entry.kind, entry.path): entry.size for entry in await watch.entries()}
        assert index == contents(tree) == replay(await watch.log())
        receiver.refuse = lambda request: None
        assert await notifier.deliver() == []
        assert await backlog(database, receiver, await watch.log()) == 0
