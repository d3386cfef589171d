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
