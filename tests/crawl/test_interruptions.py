"""Real processes, ended at bad moments. `make kills` ends 200."""

import json
import os
import random
import shutil
import signal
import sqlite3
import threading
import time
from collections import Counter
from contextlib import closing

import pytest

from listwatch.query import parse_query
from listwatch.store import open_database
from listwatch.store.search.entries import stream
from listwatch.store.search.log import read_changes
from tests.support.autoindex import autoindex
from tests.support.cli import Cli
from tests.support.crawling import Watch
from tests.support.daemon import until
from tests.support.server import Server
from tests.support.trees import change_tree, random_tree

KILLS = int(os.environ.get("LISTWATCH_KILLS", 4))


async def recorded(location):
    """The entries and the changes, without their ids, times and order."""

    def plain(entry):
        return json.dumps(entry.to_json() | {"first_seen": None, "last_changed": None})

    async with open_database(location) as database:
        entries = Counter([plain(entry) async for entry in stream(database, parse_query(""))])
        log = await read_changes(database, parse_query("", changes=True), limit=0)
    return entries, Counter((it.type, plain(it.entry), str(it.before), it.baseline, it.mutated) for it in log)


async def crawl(location, url):
    async with open_database(location) as database:
        watch = Watch(database, type="directory", url=url)
        await watch.crawl()
        return watch.report


@pytest.mark.parametrize("seed", range(KILLS))
async def test_a_killed_crawl_resumes_and_ends_as_an_unbroken_one(tmp_path, seed):
    rng = random.Random(seed)
    tree = {f"top{n}": random_tree(rng, 2) for n in range(8)}
    killed, unbroken = tmp_path / "killed.db", tmp_path / "unbroken.db"
    cli, due, countdown = Cli(tmp_path, killed), threading.Event(), [-1]

    def answer(request):
        countdown[0] -= 1
        if countdown[0] == 0:
            due.set()
        return autoindex(tree)(request)

    with Server(answer) as site:
        cli.source("site", type="directory", url=site.url, retries=0)
        # Odd seeds kill a first crawl; even ones a later crawl, which has changes and removals to record.
        if seed % 2 == 0:
            await crawl(unbroken, site.url)
            shutil.copy(unbroken, killed)
            for top in tree.values():
                change_tree(top, rng, 3)
        site.requests.clear()
        report = await crawl(unbroken, site.url)
        requests = len(site.requests)
        # A quarter of the kills come after the last request, while the removals are being settled.
        countdown[0] = requests if rng.random() < 0.25 else rng.randint(1, requests)
        with cli.start("crawl") as process:
            assert due.wait(60)
            time.sleep(rng.random() * 0.01)
            process.kill()
        with closing(sqlite3.connect(killed)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        resumed = await crawl(killed, site.url)
        if report.held:
            # A large directory was emptied. If the kill came after the crawl's end, `resumed` has confirmed that.
            assert (report.failed, resumed.failed, resumed.held or resumed.removed) == (0, 0, report.held)
            report, resumed = await crawl(unbroken, site.url), await crawl(killed, site.url)
    assert (report.ok, resumed.ok) == (True, True)
    assert await recorded(killed) == await recorded(unbroken)


@pytest.fixture
def stuck(cli):
    """A site whose directory `slow` answers only once `release` is set."""
    tree = {"quick": {"a": 1}, "slow": {"b": 2}}

    def answer(request):
        if request.path == "/slow/":
            site.release.wait(60)
        return autoindex(tree)(request)

    with Server(answer) as site:
        site.release = threading.Event()
        cli.source("site", type="directory", url=site.url)
        yield site
        site.release.set()


def wait_for_quick_page(cli):
    until(lambda: cli.records("search", "path:=quick/a", status=None))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_crawl_exits_130_and_does_not_fetch_again_what_it_committed(cli, stuck, stop):
    with cli.start("crawl") as process:
        wait_for_quick_page(cli)
        process.send_signal(stop)
        _, errors = process.communicate(timeout=30)
    assert (process.returncode, "Traceback" in errors) == (130, False)
    assert [(it["state"], it["pending"]) for it in cli.records("status")] == [("interrupted", 1)]
    stuck.release.set()
    stuck.requests.clear()
    assert "resumed; 3 pages; 4 indexed" in cli.run("crawl").stderr
    assert stuck.targets == ["/slow/"]


def test_a_second_process_says_that_the_source_is_being_crawled(cli, stuck):
    with cli.start("crawl") as first:
        wait_for_quick_page(cli)
        assert "already running" in cli.run("crawl", status=1).stderr
        assert cli.records("status")[0]["state"] == "crawling"
        stuck.release.set()
        first.communicate(timeout=30)
    assert first.returncode == 0
    assert sorted(stuck.targets) == ["/", "/quick/", "/slow/"]
