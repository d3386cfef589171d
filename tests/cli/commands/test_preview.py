from pathlib import Path

import pytest

from tests.support.autoindex import autoindex, render
from tests.support.cli import Cli
from tests.support.server import Reply, Server

TREE = {"a.txt": 1, "sub": {"b.txt": 2}, "old": {"c.txt": 3}}
DOWNLOADS = '<table id="files"><tr><td>tide-1.0.zip</td><td>1,234 bytes</td></tr></table>'


@pytest.fixture
def cli(tmp_path, location):
    return Cli(tmp_path, location)


def draft(cli, rows):
    keys = f'type = "custom"\nurl = "http://127.0.0.1/"\nrows = "{rows}"\n'
    (cli.folder / "draft.toml").write_text(keys + '[fields]\nname = "td:nth-child(1)"\nsize = "td:nth-child(2)"\n')
    (cli.folder / "saved.html").write_text(DOWNLOADS)
    return "preview", "draft.toml", "--page", "saved.html"


def test_a_url_shows_its_entries_and_links_and_stores_nothing(cli):
    with Server(autoindex(TREE)) as site:
        done = cli.run("preview", site.url)
    assert [line.split()[:2] for line in done.stdout.splitlines()[1:]] == [
        ["file", "a.txt"],
        ["dir", "old"],
        ["dir", "sub"],
    ]
    assert f"would follow {site.url}/sub/" in done.stderr
    assert set(site.targets) == {"/"}
    assert not Path(cli.location).exists()


def test_a_source_is_read_with_its_options(cli):
    with Server(autoindex(TREE)) as site:
        cli.source("mirror.example.org", type="directory", url=site.url, exclude=["old/"])
        entries = cli.records("preview", "mirror.example.org", "--pages", 5)
    assert [entry["path"] for entry in entries] == ["a.txt", "sub", "sub/b.txt"]
    assert "did you mean 'mirror.example.org'" in cli.run("preview", "miror.example.org", status=2).stderr


def test_a_saved_page_is_read_or_refused_by_name(cli):
    (cli.folder / "index.html").write_text(render("/pub/", TREE))
    (cli.folder / "notes.txt").write_text("Buy milk.")
    assert [entry["name"] for entry in cli.records("preview", "index.html")] == ["a.txt", "old", "sub"]
    assert "notes.txt: " in cli.run("preview", "notes.txt", status=1).stderr


def test_a_draft_is_tried_on_a_saved_page(cli):
    assert [(it["name"], it["size"]) for it in cli.records(*draft(cli, "#files tr"))] == [("tide-1.0.zip", 1234)]
    assert "tbody" in cli.run(*draft(cli, "#files > tr"), status=1).stderr


def test_each_row_of_a_directory_is_explained(cli):
    with Server(autoindex(TREE)) as site:
        said = cli.run("preview", site.url).stderr
    assert 'a.txt: a file; size 1 B from "1"; time from "01-Mar-2026 12:30"' in said
    assert "sub: a directory, by the slash in its link" in said
    assert 'left out "../": the link to the parent' in said


def test_a_bucket_browser_is_refused_with_the_way_to_watch_it(cli):
    with Server(lambda request: Reply('<div id="list"></div><script>var BUCKET_URL = "/b";</script>')) as site:
        assert 'type "bucket"' in " ".join(cli.run("preview", site.url, status=1).stderr.split())
