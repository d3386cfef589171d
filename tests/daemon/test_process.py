"""The real daemon, as its own process."""

import json
import re
import signal
import threading
import time
from urllib.request import ProxyHandler, build_opener

from prometheus_client.parser import text_string_to_metric_families

from tests.support.autoindex import autoindex
from tests.support.daemon import Receiver, daemon_process, until
from tests.support.plugins import plug_ins
from tests.support.server import Server

#: As a parser does that meets a page it cannot survive.
CRASHING = """
import os, signal
from listwatch import Extractor

class Plugged(Extractor):
    def extract(self, page):
        os.kill(os.getpid(), signal.SIGKILL)
"""
ENDLESS = """
from pathlib import Path
from listwatch import Extractor

class Plugged(Extractor):
    def extract(self, page):
        Path("parsing").touch()
        while True:
            pass
"""


class Holding:
    """`answer`, but requests for `paths`, which the test may go on changing, wait for `release`."""

    def __init__(self, answer, *paths):
        self.answer, self.paths = answer, set(paths)
        self.has_held, self.release = False, threading.Event()

    def __call__(self, request):
        if request.path in self.paths:
            self.has_held = True
            self.release.wait(60)
        return self.answer(request)


def test_every_change_arrives_in_order_through_a_reload_an_outage_and_a_kill(cli):
    trees = {"one": {"a": 1, "gone": 1, "sub": {"b": 1}}, "two": {"x": 1}}
    holding, receiver = Holding(autoindex(trees)), Receiver()

    def arrived(key):
        return until(lambda: key in [change["entry"]["key"] for change in receiver.changes])

    with Server(holding) as site, Server(receiver) as hook:
        (cli.config / "listwatch.toml").write_text(f'[defaults]\nevery = "1s"\n[[notify]]\nurl = "{hook.url}"')
        cli.source("one", type="directory", url=f"{site.url}/one/")
        with daemon_process(cli) as first:
            until(lambda: receiver.events == [("baseline", "one")])
            trees["one"]["a"] = 2
            cli.source("two", type="directory", url=f"{site.url}/two/")
            first.send_signal(signal.SIGHUP)
            arrived("a")
            until(lambda: ("baseline", "two") in receiver.events)

            receiver.is_up = False
            trees["two"]["during-outage"] = 1
            until(lambda: receiver.refused)
            holding.paths.add("/one/sub/")
            trees["one"] = {"a": 2, "before-kill": 1, "sub": {"b": 1, "after-kill": 1}}
            until(lambda: holding.has_held)
            assert cli.records("status", "one")[0]["state"] == "crawling"
            first.kill()
        holding.release.set()
        with daemon_process(cli) as second:
            until(lambda: "one: resumed" in second.log())
            receiver.is_up = True
            arrived("gone")
            second.terminate()
            assert second.wait(5) == 0
    assert receiver.changes == cli.records("changes", "baseline:false")
    assert sorted((change["entry"]["key"], change["type"]) for change in receiver.changes) == [
        ("a", "changed"),
        ("before-kill", "added"),
        ("during-outage", "added"),
        ("gone", "removed"),
        ("sub/after-kill", "added"),
    ]
    assert receiver.events == [("baseline", "one"), ("baseline", "two")]
    assert "Traceback" not in first.log() + second.log()


def test_sigterm_ends_it_in_mid_parse_with_nothing_lost_and_no_connection_left_open(cli, tmp_path):
    holding = Holding(autoindex({"a": 1, "sub": {"b": 1}}), "/sub/")
    with (
        plug_ins(tmp_path, endless=ENDLESS),
        Server(lambda _: "x" * 10**6) as huge,
        Server(holding) as site,
    ):
        cli.source("huge", type="endless", url=huge.url, robots=False)
        cli.source("slow", type="directory", url=site.url)
        with daemon_process(cli) as daemon:
            until(lambda: (tmp_path / "parsing").exists() and "/sub/" in site.targets)
            # A page's links are followed before it is committed.
            until(lambda: cli.records("search", "path:=a"))
            daemon.terminate()
            assert daemon.wait(5) == 0
        # The line follows the closing of the index, and SQLite removes its log only as the last connection closes.
        assert daemon.log().endswith(" stopped\n")
        assert not list(tmp_path.glob("*-wal"))
        holding.release.set()
        assert "resumed; 2 pages; 3 indexed" in cli.run("crawl", "slow").stderr
        assert site.targets.count("/") == 1


def test_sigterm_ends_it_even_while_the_event_loop_is_blocked(cli, tmp_path):
    with plug_ins(tmp_path, endless=ENDLESS), Server(lambda _: "a page small enough to be parsed in the loop") as site:
        cli.source("s", type="endless", url=site.url, robots=False)
        with daemon_process(cli) as daemon:
            until((tmp_path / "parsing").exists)
            daemon.terminate()
            assert daemon.wait(5) == 0


def test_a_page_that_kills_the_process_is_backed_off_and_its_neighbour_is_not(cli, tmp_path):
    holding = Holding(autoindex({"a": 1}), "/")

    def fatal(request):
        # Not before the neighbour's crawl is under way, so that it is a suspect too.
        until(lambda: len(neighbour.targets) >= len(site.targets))
        return "fatal"

    with (
        plug_ins(tmp_path, crashing=CRASHING),
        Server(holding) as neighbour,
        Server(fatal) as site,
        Server(receiver := Receiver()) as hook,
    ):
        (cli.config / "listwatch.toml").write_text(f'[[notify]]\nurl = "{hook.url}"\nevents = ["failing"]')
        cli.source("culprit", type="crashing", url=site.url, robots=False)
        cli.source("neighbour", type="directory", url=neighbour.url)
        for _ in range(2):
            with daemon_process(cli) as daemon:
                assert daemon.wait(30) == -signal.SIGKILL
        holding.release.set()
        site.answer = lambda _: "fatal"
        with daemon_process(cli) as before:
            assert before.wait(30) == -signal.SIGKILL
        assert before.log().count("died during its last 2 crawls; trying again in") == 2
        assert site.requests[2].at - site.requests[1].at >= 3
        with daemon_process(cli) as daemon:
            until(lambda: "culprit: the process died during its last 3 crawls" in daemon.log())
            until(lambda: "neighbour: resumed; 1 page" in before.log() + daemon.log())
            assert until(lambda: receiver.events) == [("failing", "culprit")]
            assert (daemon.poll(), len(site.targets)) == (None, 3)


def test_many_sources_due_at_once_keep_within_the_descriptors(cli):
    def slowly(request):
        time.sleep(0.2)
        return autoindex({"a": 1})(request)

    cli.prefix = ["sh", "-c", 'ulimit -n 200 && exec "$@"', "sh"]
    with Server(slowly) as site:
        for number in range(60):
            cli.source(f"s{number}", type="directory", url=site.url, robots=False, retries=0, concurrency=1)
        with daemon_process(cli) as daemon:
            until(lambda: daemon.log().count("indexed as the baseline") == 60 or daemon.log().count("warning") > 1)
    assert daemon.log().count("warning") == daemon.log().count("warning made a new index") == 1
    starts = sorted(request.at for request in site.requests)
    assert max(sum(start <= other < start + 0.2 for other in starts) for start in starts) <= (200 - 128) // 3


def test_metrics_health_and_json_logs(cli):
    cli.env["PASSWORD"] = "hunter2"
    with Server(autoindex({"a": 1, "sub": {"b": 2}})) as site, Server(receiver := Receiver()) as hook:
        (cli.config / "listwatch.toml").write_text(f'[[notify]]\nname = "hook"\nurl = "{hook.url}/${{PASSWORD}}"')
        receiver.is_up = False
        cli.source("s", type="directory", url=site.url, username="u", password="${PASSWORD}")
        with daemon_process(cli, "--listen", "127.0.0.1:0", "--log-format", "json", "--log-level", "debug") as daemon:
            until(lambda: "baseline" in daemon.log() and "not notified" in daemon.log())
            base, opener = re.search(r"listening on ([^\"]+)", daemon.log())[1], build_opener(ProxyHandler({}))
            with opener.open(f"{base}/healthz") as health, opener.open(f"{base}/metrics") as response:
                assert health.status == 200
                families = list(text_string_to_metric_families(response.read().decode()))
    values = {(it.name, *it.labels.values()): it.value for family in families for it in family.samples}
    assert values["listwatch_pages_total", "parsed"] == values["listwatch_fetch_seconds_count",] == 2
    assert values["listwatch_changes_total", "baseline"] == values["listwatch_source_entries", "s"] == 3
    assert values["listwatch_frontier_pages", "s"] == values["listwatch_undelivered_changes", "hook"] == 0
    assert values["listwatch_source_last_success_timestamp_seconds", "s"] > time.time() - 60
    assert values["listwatch_database_bytes",] + values["listwatch_wal_bytes",] > 0
    [crawl] = [line for line in map(json.loads, daemon.log().splitlines()) if "crawl" in line]
    assert (crawl["level"], crawl["source"], crawl["pages"]) == ("info", "s", 2)
    assert "hunter2" not in daemon.log()


def test_a_faulty_settings_file_keeps_it_from_starting(cli):
    (cli.config / "listwatch.toml").write_text("max_crawls = -1")
    assert "max_crawls" in cli.run("daemon", status=2).stderr


def test_a_faulty_query_keeps_it_from_starting(cli):
    (cli.config / "listwatch.toml").write_text('[[notify]]\nname = "team"\nurl = "http://127.0.0.1:1"\nquery = "(a"')
    with daemon_process(cli) as daemon:
        until(lambda: daemon.poll() is not None or "started" in daemon.log())
        assert daemon.poll() == 2
    assert "listwatch.toml: the query of the target team: this group is never closed" in daemon.log()
