"""Real daemons on one PostgreSQL, while all that can befall a node does."""

import json
import signal
import time
from collections import Counter
from contextlib import ExitStack
from itertools import accumulate, pairwise

import pytest

from tests.support.autoindex import autoindex
from tests.support.cli import Cli
from tests.support.postgres import PASSWORD
from tests.support.server import Server

SOURCES, HOSTS, ROUNDS = 30, 3, 3
LEASE, RATE = 3, 12


class Cluster:
    """Three daemons. Together their sources ask for several times the requests that each host's rate allows."""

    def __init__(self, postgres, location, folder, stack):
        self.postgres, self.cli, self.log = postgres, Cli(folder, location), folder / "daemons.log"
        self.cli.env["LISTWATCH_LEASE_SECONDS"] = str(LEASE)
        files = {f"{fate}{n}": 1 for fate in ("grows", "goes") for n in range(ROUNDS)}
        self.trees = {f"s{n}": {"a": dict(files), "b": {"stays": n}} for n in range(SOURCES)}
        self.sites = [stack.enter_context(Server(autoindex(self.trees), f"127.0.0.{n + 2}")) for n in range(HOSTS)]
        self.expected, self.deliveries = Counter(), []
        hook = stack.enter_context(Server(self._take_message))
        (self.cli.config / "listwatch.toml").write_text(f'[[notify]]\nurl = "{hook.url}/"\nevents = ["changes"]\n')
        for number, name in enumerate(self.trees):
            url = f"{self.sites[number % HOSTS].url}/{name}/"
            self.cli.source(name, type="directory", url=url, every="1s", rate=RATE)
        output = stack.enter_context(self.log.open("a"))
        self.daemons = [stack.enter_context(self.cli.start("daemon", stdout=output, stderr=output)) for _ in range(3)]
        for daemon in self.daemons:
            stack.callback(daemon.kill)

    def _take_message(self, request):
        time.sleep(0.05)
        self.deliveries.append((request.at, time.monotonic(), [it["id"] for it in json.loads(request.body)["changes"]]))
        return ""

    def ask(self, statement):
        return self.postgres.sql(statement, self.cli.location).splitlines()

    def until(self, what, condition):
        give_up = time.monotonic() + 120
        while not (result := condition()):
            assert time.monotonic() < give_up, f"waited in vain until {what}\n{self.log.read_text()[-3000:]}"
            time.sleep(0.2)
        return result

    def change(self, number):
        """Each change lasts, so it must be seen whenever the crawls come."""
        for name, tree in self.trees.items():
            kept = {file: size for file, size in tree["a"].items() if file != f"goes{number}"}
            tree["a"], tree["b"] = kept | {f"grows{number}": 2}, tree["b"] | {f"comes{number}": 1}
            events = {"removed": f"a/goes{number}", "changed": f"a/grows{number}", "added": f"b/comes{number}"}
            self.expected.update((name, *event) for event in events.items())

    def freeze_in_a_crawl(self, daemon):
        """Returns the ids of the crawls that it was frozen in."""

        def frozen():
            daemon.send_signal(signal.SIGSTOP)
            mine = f"holder LIKE 'process {daemon.pid} %'"
            # Delivery is at least once: a node frozen in it may send its message on waking.
            crawls = self.ask(
                f"SELECT c.id FROM lease JOIN source s ON lease.name = 'source ' || s.name AND {mine} "
                "JOIN crawl c ON c.source = s.id AND c.finished IS NULL "
                f"WHERE NOT EXISTS (SELECT FROM lease WHERE name LIKE 'target %' AND {mine})"
            )
            if not crawls:
                daemon.send_signal(signal.SIGCONT)
            return crawls

        return self.until("the daemon crawls", frozen)

    def are_finished(self, crawls):
        return not self.ask(f"SELECT 1 FROM crawl WHERE id IN ({', '.join(crawls)}) AND finish IS NULL")

    def have_all_crawled_after(self, crawl):
        [count] = self.ask(f"SELECT count(DISTINCT source) FROM crawl WHERE id > {crawl} AND finish IS NOT NULL")
        return int(count) == SOURCES


@pytest.fixture
def cluster(postgres, postgres_url, tmp_path):
    with ExitStack() as stack:
        yield Cluster(postgres, postgres_url, tmp_path, stack)


def test_every_change_is_recorded_once_through_a_kill_a_pause_and_a_restart(cluster):
    killed, paused, spared = cluster.daemons
    cluster.until("there is a schema", lambda: cluster.ask("SELECT to_regclass('crawl')"))
    cluster.until("the baseline is read", lambda: cluster.have_all_crawled_after(0))

    cluster.change(0)
    orphans = cluster.freeze_in_a_crawl(killed)
    killed.kill()

    cluster.change(1)
    orphans += cluster.freeze_in_a_crawl(paused)
    cluster.until("the third has resumed their crawls", lambda: cluster.are_finished(orphans))
    paused.send_signal(signal.SIGCONT)

    cluster.change(2)
    time.sleep(1)
    cluster.postgres.stop(crash=True)
    cluster.postgres.start()
    [restart] = cluster.ask("SELECT max(id) FROM crawl")
    cluster.until("the woken one crawls", lambda: cluster.ask(f"SELECT 1 FROM lease WHERE holder ~ ' {paused.pid} '"))
    cluster.until("all is crawled again", lambda: cluster.have_all_crawled_after(restart))
    undelivered = "SELECT 1 FROM target, counter c WHERE c.name = 'version' AND last_change < c.value"
    cluster.until("all is delivered", lambda: not cluster.ask(undelivered))
    for daemon in (paused, spared):
        daemon.terminate()
    assert [daemon.wait(60) for daemon in (paused, spared)] == [0, 0]

    log = cluster.cli.records("changes")
    news = [it for it in log if not it["baseline"]]
    assert Counter((it["entry"]["source"], it["type"], it["entry"]["path"]) for it in news) == cluster.expected
    assert len(log) - len(news) == SOURCES * (3 + 2 * ROUNDS)
    assert [it["id"] for it in log] == list(range(1, len(log) + 1))
    assert cluster.ask("SELECT 1 FROM (SELECT at, lag(at) OVER (ORDER BY id) FROM version) v WHERE at < lag") == []

    for site in cluster.sites:
        assert most_ahead_of_rate(sorted(request.at for request in site.requests)) < 0.5

    deliveries = sorted(cluster.deliveries)
    assert all(ended <= began for (_, ended, _), (began, _, _) in pairwise(deliveries))
    assert list(dict.fromkeys(number for _, _, ids in deliveries for number in ids)) == [it["id"] for it in news]
    said = cluster.log.read_text()
    assert "Traceback" not in said
    assert PASSWORD not in said


def most_ahead_of_rate(times):
    """The most seconds by which any run of requests was quicker than the rate allows.

    Single gaps say little, since a busy machine may note one request late and the next on time.
    """
    leads = [moment - number / RATE for number, moment in enumerate(times)]
    return max(highest - lead for highest, lead in zip(accumulate(leads, max), leads, strict=True))
