from pathlib import Path

import pytest

from tests.support.autoindex import autoindex
from tests.support.cli import Cli
from tests.support.crawling import failing
from tests.support.server import Reply, Server

URL = "https://mirror.example.org/pub/"


@pytest.fixture
def cli(tmp_path, location):
    return Cli(tmp_path, location)


def test_without_sources_it_says_how_to_start(cli):
    done = cli.run("status")
    assert (done.stdout, "listwatch add URL" in done.stderr) == ("", True)
    assert not Path(cli.location).exists()


def test_the_configuration_shows_before_any_crawl(cli):
    cli.source("fresh", type="directory", url=URL)
    cli.source("paused", type="directory", url=URL, enabled=False)
    cli.source("typo", type="directory", url=URL, evrey="6h")
    (cli.config / "listwatch.toml.txt").write_text("[defaults]\n")
    done = cli.run("status")
    rows = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert rows[1:4] == ["fresh directory new 0 0", "paused directory disabled 0 0", "typo broken 0 0"]
    assert "evrey" in done.stdout
    assert "listwatch.toml.txt: is not read" in done.stderr
    assert "no source named 'other'" in cli.run("status", "other", status=2).stderr


def test_failing_pages_are_listed_with_their_reasons_until_they_recover(cli):
    tree = {f"d{number}": {} for number in range(25)}
    faults = {f"/{name}/": Reply(status=403) for name in tree}
    with Server(failing(autoindex(tree), faults)) as site:
        cli.source("mirror", type="directory", url=site.url)
        assert "and 20 more: see `listwatch status mirror`" in cli.run("crawl", status=1).stderr
        brief = cli.run("status").stdout
        assert (brief.count("HTTP 403"), "partial" in brief, "and 5 more" in brief) == (20, True, True)
        assert cli.run("status", "mirror").stdout.count("HTTP 403") == 25
        faults.clear()
        cli.run("crawl")
    [status] = cli.records("status")
    assert (status["state"], status["entries"], status["pages"], status["problems"]) == ("ok", 25, 26, [])
    assert status["last_success"] == status["last_crawl"] is not None


def test_a_quick_crawl_shows_but_ends_no_trouble_of_a_page_that_it_did_not_read(cli):
    faults = {"/a/": Reply(status=403)}
    with Server(failing(autoindex({"a": {}, "b": {}}), faults)) as site:
        cli.source("mirror", type="directory", url=site.url)
        cli.run("crawl", "--quick", status=1)
        assert "quick crawl of 1 page (1 unchanged); no changes" in cli.run("crawl", "--quick").stderr
        [status] = cli.records("status")
        assert (status["state"], status["pages"], status["quick_every"]) == ("partial", 2, 300)
        assert status["last_quick_crawl"] >= status["last_crawl"]
        assert "ago: quick crawl of 1 page" in cli.run("status", "mirror").stdout
        faults["/"] = Reply(status=403)
        cli.run("crawl", "--quick", status=1)
        assert cli.records("status")[0]["state"] == "failing"
        faults.clear()
        cli.run("crawl")
        assert cli.records("status")[0]["state"] == "ok"
    assert "one or the other" in cli.run("crawl", "--quick", "--full", status=2).stderr


def test_it_says_whose_rate_is_in_force(cli):
    cli.source("mirror", type="directory", url=URL)
    cli.source("wheels", type="pypi", url="https://mirror.example.org/simple/", projects=["tide"])
    assert [(it["rate"], it["rate_set_by"]) for it in cli.records("status")] == [(1, "default"), (10, "default")]
    assert "wheels: 10 requests a second to mirror.example.org, by default" in cli.run("check").stderr
    cli.source("mirror", type="directory", url=URL, rate="30/min")
    assert [(it["rate"], it["rate_set_by"]) for it in cli.records("status")] == [(0.5, "mirror")] * 2
    slowed = "one request in 2 s to mirror.example.org, set by the `rate` of the source mirror"
    assert f"wheels:\n  {slowed}" in cli.run("status").stdout
    assert f"mirror, wheels: {slowed}" in cli.run("check").stderr
    (cli.config / "listwatch.toml").write_text("[defaults]\nrate = 0.25\n")
    assert [(it["rate"], it["rate_set_by"]) for it in cli.records("status")] == [(0.25, "[defaults]")] * 2
