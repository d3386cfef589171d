"""The recipe for a new ecosystem: two folders, and a line in each of two tables. The folders are in toy/."""

import json
import sys
from pathlib import Path

import pytest

from listwatch import ecosystems
from listwatch.extract import registry, sites
from tests.support.server import Reply, Server

TOY = Path(__file__).parent / "toy"
PLAIN = {"files": {"main.py": 4_000}}
BAD = {"files": {"main.py": 90_000}, "setup": "sh fetch.sh", "needs": ["rush"]}
FINDINGS = {"hook-added", "file-grew", "dependency-added"}


@pytest.fixture
def toy(monkeypatch):
    monkeypatch.setattr(ecosystems, "__path__", [*ecosystems.__path__, str(TOY / "ecosystems")])
    monkeypatch.setattr(sites, "__path__", [*sites.__path__, str(TOY / "sites")])
    monkeypatch.setitem(ecosystems._SUBPACKAGES, "toy", "toy")
    monkeypatch.setitem(registry.BUILT_IN, "toy", "ToyExtractor")
    ecosystems.ecosystem_of.cache_clear()
    yield
    ecosystems.ecosystem_of.cache_clear()
    for name in [it for it in sys.modules if it.startswith("listwatch.") and ".toy" in it]:
        del sys.modules[name]


def high_rules(alert):
    return {reason["rule"] for reason in alert["reasons"] if reason["level"] == "high"}


def test_a_new_ecosystem_gets_alerts_and_reviews(toy, cli):
    packages = {"tide": {"1.9": PLAIN}, "rush": {"1.0": PLAIN | {"setup": "make"}}}

    def answer(request):
        name, _, version = request.path.strip("/").partition("/")
        body = packages[name][version] if version else list(packages[name])
        return Reply(json.dumps(body), content_type="application/json")

    def write_lock(folder, version):
        (cli.folder / folder).mkdir(exist_ok=True)
        (path := cli.folder / folder / "toy.lock").write_text(f"tide {version}\n")
        return path

    with Server(answer) as site:
        cli.source("toys", type="toy", url=f"{site.url}/", **{"from": str(write_lock("app", "1.9"))})
        cli.run("crawl")
        packages["tide"]["1.10"] = BAD
        cli.run("crawl")
        [alert] = cli.records("alerts")
        assert (alert["package"], alert["pinned"]) == ("pkg:toy/tide@1.10", "pkg:toy/tide@1.9")
        assert high_rules(alert) == FINDINGS

        locks = write_lock("base", "1.9"), write_lock("change", "1.10")
        review = cli.run("review", *locks, "--registry", site.url, "--format", "jsonl", status=1)
        [reviewed] = map(json.loads, review.stdout.splitlines())
        assert reviewed["reasons"] == alert["reasons"]

        cli.run("ack", alert["id"])
        write_lock("app", "1.10")
        cli.run("crawl")
        assert [it["pinned"] for it in cli.records("alerts")] == ["pkg:toy/tide@1.10"]
