"""The extractor under the real crawl, where scopes and ownership decide what counts as a change."""

import pytest

from tests.support.cli import Cli
from tests.support.jsdelivr import Jsdelivr
from tests.support.server import Server

FILES = {"index.js": "1", "lib/tide.node": "native"}


@pytest.mark.parametrize("through", ["api", "cdn"])
def test_releases_come_change_and_go(tmp_path, through):
    cdn, cli = Jsdelivr(), Cli(tmp_path, tmp_path / "index.db")
    cdn.publish("npm/tide", "1.0.0", FILES, dependencies={"a": "^1"})
    with Server(cdn) as site:
        api = {"packages": ["npm/tide"], "api_url": site.url, "cdn_url": site.url}
        cli.source("tide", type="jsdelivr", **(api if through == "api" else {"url": f"{site.url}/npm/tide"}))
        cli.run("crawl")
        hook = {"postinstall": "node x.js"}
        files = cdn.publish("npm/tide", "1.0.1", FILES, dependencies={"a": "^1.1", "b": "1"}, scripts=hook)
        cli.run("crawl")
        del cdn.releases["npm/tide"]["1.0.0"]
        files["lib/tide.node"] = b"tampered"
        cli.run("crawl", "--full")
    news = [change for change in cli.records("changes") if not change["baseline"]]
    assert {it["entry"]["key"] for it in news if it["delta"] == "new" and it["entry"]["kind"] != "release"} == {
        "postinstall",
        "b@1",
    }
    assert sorted((it["type"], it["entry"]["key"], it["mutated"]) for it in news if it["type"] != "added") == [
        ("changed", "lib/tide.node", True),
        ("removed", "pkg:npm/tide@1.0.0", False),
    ]


def test_moving_between_the_api_and_the_pages_is_no_change(tmp_path):
    cdn, cli = Jsdelivr(), Cli(tmp_path, tmp_path / "index.db")
    cdn.publish("npm/tide", "1.0.0", FILES)
    with Server(cdn) as site:
        api = {"packages": ["npm/tide"], "api_url": site.url, "cdn_url": site.url}
        for keys in (api, {"url": f"{site.url}/npm/tide@1.0.0/"}):
            cli.source("tide", type="jsdelivr", **keys)
            cli.run("crawl")
    assert {(change["type"], change["baseline"]) for change in cli.records("changes")} == {("added", True)}
