import pytest

from tests.support.autoindex import autoindex, render
from tests.support.cli import Cli
from tests.support.server import Server


@pytest.fixture
def cli(tmp_path, location):
    return Cli(tmp_path, location)


def save(cli, name, tree, encoding="utf-8"):
    (cli.folder / name).write_bytes(render("/pub/", tree).encode(encoding))
    return name


def test_a_file_that_cannot_be_read_is_named_and_costs_the_others_nothing(cli):
    (cli.folder / "notes.txt").write_text("Buy \x1b[2Jmilk.")
    (cli.folder / "photo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    (cli.folder / "empty.html").touch()
    bad = ["notes.txt", "photo.png", "empty.html", "missing.html", "config"]
    said = cli.run("ingest", *bad, save(cli, "index.html", {"a.txt": 1}), status=1).stderr
    assert [line.partition(": ")[0] for line in said.splitlines()] == [*bad, "index.html"]
    assert "index.html: directory page, 1 entry; 1 added" in said
    assert "\x1b" not in said
    assert [(entry["source"], entry["key"]) for entry in cli.records("search")] == [("ingested", "a.txt")]


def test_a_later_page_adds_and_changes_but_removes_nothing(cli):
    cli.run("ingest", "--source", "saved", save(cli, "monday.html", {"a.txt": 1, "b.txt": 2}))
    cli.run("ingest", "--source", "saved", save(cli, "tuesday.html", {"b.txt": 3, "c.txt": 4}, "utf-16"))
    assert [(it["type"], it["entry"]["key"], it["baseline"]) for it in cli.records("changes", "source:saved")] == [
        ("added", "a.txt", True),
        ("added", "b.txt", True),
        ("added", "c.txt", False),
        ("changed", "b.txt", False),
    ]


def test_a_crawled_source_is_never_written_to(cli):
    page = save(cli, "index.html", {"other.txt": 1})
    with Server(autoindex({"a.txt": 1})) as site:
        file = cli.source("mirror", type="directory", url=site.url)
        assert "is a crawled source" in cli.run("ingest", page, "--source", "mirror", status=2).stderr
        cli.run("crawl")
    file.unlink()
    assert "is a crawled source" in cli.run("ingest", page, "--source", "mirror", status=2).stderr
