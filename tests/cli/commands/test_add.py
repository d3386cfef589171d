import json
import tomllib

import pytest

from tests.support.autoindex import autoindex
from tests.support.cli import Cli
from tests.support.server import Reply, Server
from tests.support.simple_index import SimpleIndex, build_wheel

TREE = {"a.txt": 1, "sub": {"b.txt": 2}}
WATCH = {"catch_up": True, "every": "15m"}


@pytest.fixture
def cli(tmp_path, location):
    return Cli(tmp_path, location)


def written(cli):
    return {file.stem: tomllib.loads(file.read_text()) for file in (cli.config / "sources").iterdir()}


def test_three_commands_lead_from_a_url_to_a_recorded_change(cli):
    tree = dict(TREE)
    with Server(autoindex(tree, "/pub/")) as site:
        name = f"127.0.0.1-{site.server_port}-pub"
        said = cli.run("add", f" {site.url}/pub/ ").stderr
        assert "a directory source, with 2 entries and 1 link" in said
        assert f"`listwatch crawl {name}` takes the baseline" in said
        assert written(cli) == {name: {"type": "directory", "url": f"{site.url}/pub/"}}
        assert "# every = " in (cli.config / "sources" / f"{name}.toml").read_text()
        cli.run("crawl")
        tree["new.txt"] = 3
        cli.run("crawl")
    assert [change["entry"]["key"] for change in cli.records("changes", "baseline:false")] == ["new.txt"]


def test_it_carries_on_from_a_crawl_of_the_same_url_alone(cli):
    with Server(autoindex({"a-b": TREE, "a": {"b": {"other.txt": 1}}})) as site:
        cli.run("crawl", f"{site.url}/a-b/")
        # Both addresses give the same name.
        assert "takes the baseline" in cli.run("add", f"{site.url}/a/b/").stderr
        assert "carries on" in cli.run("add", f"{site.url}/a-b").stderr
        said = cli.run("crawl").stderr
    assert "-a-b: 2 pages; no changes" in said
    assert "1 page; 1 indexed as the baseline" in said


def test_no_file_is_overwritten_and_no_source_doubled_by_accident(cli):
    with Server(autoindex(TREE)) as site:
        files = [cli.source("mine", type="directory", url=site.url), cli.source("npm-tide", "not TOML")]
        before = [file.read_bytes() for file in files]
        for arguments in ([site.url], [f"{site.url}/sub/", "--name", "mine"], ["pkg:npm/tide"]):
            assert "already exists" in cli.run("add", *arguments, status=2).stderr
        assert site.targets == []
        cli.run("add", site.url, "--name", "second")
    assert [file.read_bytes() for file in files] == before
    assert len(list(files[0].parent.iterdir())) == 3


def test_a_purl_or_a_manifest_needs_no_request(cli):
    (cli.folder / "package.json").write_text(json.dumps({"dependencies": {"tide": "^1", "moon": "2.0.0"}}))
    assert "with 1 package" in cli.run("add", "pkg:npm/%40example/tide@1.2.0").stderr
    assert "with 2 packages" in cli.run("add", "--from", "package.json", "--name", "app").stderr
    assert written(cli) == {
        "npm-example-tide-1.2.0": {"type": "npm", "packages": ["@example/tide@1.2.0"]} | WATCH,
        "app": {"type": "npm", "from": str(cli.folder / "package.json")} | WATCH,
    }


def test_a_given_index_outranks_that_of_pip(cli):
    cli.env["PIP_INDEX_URL"] = "https://other.example.org/simple/"
    said = cli.run("add", "pkg:pypi/moon", "--index-url", "https://me:s3cret@index.example.org/simple/").stderr
    assert "credentials, which were left out" in said
    keys = {"type": "pypi", "projects": ["moon"], "url": "https://index.example.org/simple/"}
    assert written(cli) == {"pypi-moon": keys | WATCH}
    assert "# rate = 10\n" in (cli.config / "sources/pypi-moon.toml").read_text()


def test_the_index_of_pip_is_written_without_its_credentials(cli):
    cli.env["PIP_INDEX_URL"] = "https://builder:s3cret@index.example.org/simple/?token=t0ken"
    (cli.folder / "requirements.txt").write_text("moon==1.0\n")
    for arguments in (["pkg:pypi/moon"], ["--from", "requirements.txt"]):
        said = cli.run("add", *arguments).stderr
        assert "credentials, which were left out" in said
        assert "s3cret" not in said
    assert [keys["url"] for keys in written(cli).values()] == ["https://index.example.org/simple/"] * 2
    assert written(cli).keys() >= {"pypi-moon"}
    assert not any(word in file.read_text() for file in cli.config.rglob("*.toml") for word in ("s3cret", "t0ken"))


def test_a_purl_is_one_source_before_and_after_it_is_added(cli):
    index = SimpleIndex()
    index.add(*build_wheel("moon", "1.0"))
    with Server(index) as site:
        cli.env["PIP_INDEX_URL"] = f"{site.url}/simple/".replace("://", "://builder:s3cret@")
        cli.run("crawl", "pkg:pypi/moon")
        assert site.requests[-1].headers["Authorization"] == "Basic YnVpbGRlcjpzM2NyZXQ="
        assert "carries on" in cli.run("add", "pkg:pypi/moon").stderr
        assert "no changes" in cli.run("crawl", "pkg:pypi/moon").stderr
    [status] = cli.records("status")
    assert (status["source"], status["url"]) == ("pypi-moon", f"{site.url}/simple/")


@pytest.mark.parametrize(
    ("reply", "advice"), [("<title>Welcome</title>", 'type "custom"'), (Reply(status=401), "Write a source file")]
)
def test_a_page_that_cannot_be_read_writes_nothing(cli, reply, advice):
    with Server(lambda request: Reply(status=404) if request.path == "/robots.txt" else reply) as site:
        assert advice in cli.run("add", site.url, status=1).stderr
    assert written(cli) == {}


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["example.org/pub/"], "with its http://"),
        (["pkg:cargo/tide"], "no source type reads"),
        (["pkg:npm/tide", "--name", "../tide"], "--name takes"),
        (["pkg:pypi/moon", "--index-url", "nowhere"], "not a valid http(s) URL"),
        (["--from", "package.json"], "not valid JSON"),
    ],
)
def test_bad_usage_writes_nothing(cli, arguments, advice):
    (cli.folder / "package.json").write_text("{")
    assert advice in cli.run("add", *arguments, status=2).stderr
    assert list(cli.config.rglob("*.toml")) == []
