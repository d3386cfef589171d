"""Every shape in incidents.py gives its result through each source, once."""

import re
import threading
from collections import Counter

import pytest

from listwatch.present.alerts import compared_releases, evidence_command
from listwatch.query import parse_query
from listwatch.store.search.log import read_changes
from tests.support.alerts import all_alerts, crawl, source_keys
from tests.support.cli import Cli
from tests.support.daemon import Receiver, daemon_process, until
from tests.support.incidents import CASES, DEPENDENCIES
from tests.support.package_site import PackageSite
from tests.support.server import Server

SOURCES = ("npm", "jsdelivr", "pypi")


def cases_of(*kinds):
    def shows(kind, case):
        return case.type == ("pypi" if kind == "pypi" else "npm") and not (kind == "jsdelivr" and case.registry)

    return [case for case in CASES if any(shows(kind, case) for kind in kinds)]


def keys_of(kind, site, folder):
    (own := folder / kind).mkdir()
    return source_keys(kind, site, own, {case.name: case.pin for case in cases_of(kind)})


def publish(site, moment):
    site.status = {case.name: case.status for case in CASES if moment == "after"}
    site.releases = [*DEPENDENCIES, *(release for case in CASES for release in getattr(case, moment))]


def check(alerts, *kinds):
    """`alerts` are in JSON form."""
    expected = {f"pkg:{it.type}/{it.name}@{it.version}": it for it in cases_of(*kinds) if it.rule}
    high = {alert["package"]: alert for alert in alerts if alert["level"] == "high"}
    assert sorted(high) == sorted(expected)
    for purl, case in expected.items():
        assert case.rule in {it["rule"] for it in high[purl]["reasons"] if it["level"] == "high"}, purl
        assert high[purl]["pinned"] == f"pkg:{case.type}/{case.name}@{case.pin}"
    assert max(Counter(alert["package"] for alert in alerts).values()) == 1


@pytest.fixture
def site():
    with PackageSite() as served:
        publish(served, "before")
        yield served


@pytest.mark.parametrize("kind", SOURCES)
async def test_each_source_alone(database, site, tmp_path, kind):
    keys = keys_of(kind, site, tmp_path)
    assert (await crawl(database, keys)).ok
    assert await all_alerts(database) == []
    publish(site, "after")
    await crawl(database, keys)
    alerts = await all_alerts(database)
    check([alert.to_json() for alert in alerts], kind)
    for alert in [it for it in alerts if not compared_releases(it)]:
        assert await read_changes(database, parse_query(evidence_command(alert)[-1], changes=True), limit=1), alert
    await crawl(database, keys, full=True)
    assert await all_alerts(database) == alerts


def test_across_a_kill_while_releases_are_being_judged(cli, site):
    for kind in ("npm", "pypi"):
        cli.source(kind, **keys_of(kind, site, cli.folder))
    cli.run("crawl")
    publish(site, "after")
    gate = threading.Event()
    site.held = {"/simple/rush/": gate, "/registry/rush": gate}
    with cli.start("crawl") as process:
        until(lambda: site.held.keys() <= set(site.requests) and cli.records("alerts"))
        process.kill()
    assert "not judged yet" in cli.run("alerts").stderr
    gate.set()
    # On PostgreSQL the killed process's leases take some seconds to run out.
    until(lambda: "already running" not in cli.run("crawl", status=1).stderr)
    check(cli.records("alerts", "--all"), "npm", "pypi")


def test_two_daemons_and_three_sources_raise_and_send_each_once(postgres_url, site, tmp_path):
    cli, receiver = Cli(tmp_path, postgres_url), Receiver()
    for kind in SOURCES:
        cli.source(kind, every="1s", **keys_of(kind, site, cli.folder))
    with Server(receiver) as hook:
        (cli.config / "listwatch.toml").write_text(f'[[notify]]\nurl = "{hook.url}"\nevents = ["alert"]\n')
        cli.run("crawl")
        publish(site, "after")
        with daemon_process(cli) as one, daemon_process(cli) as two:
            until(lambda: all(_crawls(one, two, it) >= 2 for it in SOURCES))
            alerts = cli.records("alerts", "--all")
            until(lambda: len(receiver.messages) >= sum(it["level"] == "high" for it in alerts))
    check(alerts, *SOURCES)
    check([message["alert"] for message in receiver.messages], *SOURCES)


def _crawls(one, two, source):
    return len(re.findall(rf"\b{source}: \d+ pages", one.log() + two.log()))
