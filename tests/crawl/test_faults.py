"""A random tree changes between crawls while its server misbehaves. `make faults` runs many more seeds."""

import gzip
import os
import random
import time

import pytest

from tests.support.autoindex import autoindex
from tests.support.crawling import Watch
from tests.support.server import Reply, Server
from tests.support.trees import change_tree, contents, random_tree

SEEDS = int(os.environ.get("LISTWATCH_FAULT_SEEDS", 4))
TIMEOUT = 0.3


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


@pytest.mark.parametrize("seed", range(SEEDS))
async def test_no_change_is_false_and_none_is_lost(database, seed):
    rng = random.Random(seed)
    tree, weather = random_tree(rng), {"round": 0, "rate": 0}

    def answer(request):
        reply = autoindex(tree)(request)
        # Seeded by request, not by arrival, so that a run repeats whatever the workers' order.
        luck = random.Random(f"{seed} {weather['round']} {request.path} {site.targets.count(request.target)}")
        return luck.choice(FAULTS)(reply, luck) if reply.body and luck.random() < weather["rate"] else reply

    with Server(answer) as site:
        watch = Watch(database, type="directory", url=site.url, timeout=f"{TIMEOUT}s", retries=seed % 2)
        index = {}
        for weather["round"] in range(8):
            weather["rate"] = rng.choice([0.1, 0.25, 0.5])
            await watch.crawl()
            truth = contents(tree)
            for change in watch.changes:
                key = change.entry.kind, change.entry.path
                if change.type == "removed":
                    assert key not in truth
                else:
                    assert truth[key] == change.entry.size != index.get(key, "absent")
            index = {(entry.kind, entry.path): entry.size for entry in await watch.entries()}
            assert replay(await watch.log()) == index
            change_tree(tree, rng)
        weather["rate"], watch.keys["timeout"] = 0, "60s"
        await watch.crawl()
        if watch.report.held:
            await watch.crawl()
        assert watch.report.ok
        index = {(entry.kind, entry.path): entry.size for entry in await watch.entries()}
        assert index == contents(tree) == replay(await watch.log())
