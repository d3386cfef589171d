import asyncio
import base64
from collections import Counter
from itertools import product

import pytest

from listwatch.config.loading import load_config
from listwatch.errors import UsageError
from listwatch.extract.registry import known_types, options_model
from listwatch.service.targets import package_source
from listwatch.text.purl import Purl
from tests.support.captured import SITES, needs_captured
from tests.support.jsdelivr import Jsdelivr
from tests.support.releases import sha256, write_files
from tests.support.server import Server, replay
from tests.support.simple_index import SimpleIndex, build_wheel, unpack


def tide(version):
    return {"tide/about.py": f"version = {version!r}\n", **{f"tide/part{n}.py": f"part = {n}\n" for n in range(30)}}


@pytest.fixture
def index():
    index = SimpleIndex()
    for minor in range(8):
        index.add(*build_wheel("tide", f"1.{minor}", tide(f"1.{minor}")))
    return index


def wheels_read(site):
    return {target.split("-")[1] for target in site.targets if target.startswith("/files/")}


def test_a_hint_fetches_nothing_and_its_command_reads_only_the_declared_version(cli, index):
    files = unpack(index.files["tide-1.2-py3-none-any.whl"].data)
    write_files(cli.folder / "app", files | {"tide/part3.py": "edited", "\x1b[2Jnotes": "mine"})
    index.add(*build_wheel("other", "9.0"))
    with Server(index) as site:
        cli.source("py", type="pypi", url=f"{site.url}/simple/", projects=["other"], username="me", password="secret")
        cli.run("crawl")
        site.requests.clear()
        before = cli.run("identify", "app")
        assert "listwatch identify --package pkg:pypi/tide@1.2 app" in before.stderr
        assert "34 files that seem to be from pkg:pypi/tide@1.2" in before.stdout
        assert site.requests == []
        after = cli.run("identify", "--package", "pkg:pypi/tide", "app", "--exit-code", status=1)
    assert wheels_read(site) == {"1.2"}
    assert {it.headers["Authorization"] for it in site.requests} == {"Basic " + base64.b64encode(b"me:secret").decode()}
    assert [line.split()[:2] for line in after.stdout.splitlines()] == [
        ["VERDICT", "PATH"],
        ["modified", "app/tide/part3.py"],
        ["unknown", "app/\\x1b[2Jnotes"],
        [],
        ["RELEASE", "WHERE"],
        ["pkg:pypi/tide@1.2", "app/"],
    ]


def test_versions_are_read_from_the_newest_until_one_explains_the_files(cli, index):
    write_files(cli.folder / "vendor", tide("1.5"))
    with Server(index) as site:
        cli.env["PIP_INDEX_URL"] = f"{site.url}/simple/"
        rows = cli.records("identify", "--package", "pkg:pypi/tide", "vendor", "--exit-code")
    assert {(row["verdict"], *row["candidates"]) for row in rows} == {("match", "pkg:pypi/tide@1.5")}
    assert wheels_read(site) == {"1.4", "1.5", "1.6", "1.7"}
    assert "pkg:pypi/tide@1.5" in cli.run("identify", "-", stdin=sha256("version = '1.5'\n") + "  a.py\n").stdout


def test_an_npm_package_is_read_from_the_api_that_is_given(cli):
    cdn = Jsdelivr()
    write_files(cli.folder / "lib", cdn.publish("npm/@sea/tide", "1.0.0", {"index.js": "export const tide = 1"}))
    cdn.publish("npm/@sea/tide", "2.0.0")
    with Server(cdn) as site:
        rows = cli.records("identify", "--package", "pkg:npm/@sea/tide", "--index-url", site.url, "lib")
    assert {(row["verdict"], row["package"]) for row in rows} == {("match", "pkg:npm/%40sea/tide@1.0.0")}


def test_the_index_for_a_package_is_the_given_one_then_a_configured_one_then_pips(cli, monkeypatch):
    def chosen(given=None):
        config = load_config(cli.config, options_model, known_types())
        source = asyncio.run(package_source(config, Purl("pypi", "tide"), 1, given, None))
        return source.options.url, source.password

    monkeypatch.setenv("PIP_INDEX_URL", "https://me:p%40ss@pip.example.org/simple")
    assert chosen() == ("https://pip.example.org/simple/", "p@ss")
    cli.source("a", type="pypi", url="https://a.example.org/", projects=["tide-tables"], username="a", password="1")
    assert chosen() == ("https://a.example.org/", "1")
    cli.source("b", type="pypi", url="https://b.example.org/", projects=["Tide"], username="b", password="2")
    assert chosen() == ("https://b.example.org/", "2")
    assert chosen("https://a.example.org") == ("https://a.example.org/", "1")
    assert chosen("https://c.example.org") == ("https://c.example.org/", None)


def test_a_source_that_lacks_its_secret_does_not_send_a_name_to_the_default_index(cli, monkeypatch):
    monkeypatch.delenv("PIP_INDEX_URL", raising=False)
    cli.source("own", type="pypi", url="https://a.example.org/", projects=["a"], username="a", password="${NOT_SET}")
    config = load_config(cli.config, options_model, known_types())
    with pytest.raises(UsageError, match="own cannot be used"):
        asyncio.run(package_source(config, Purl("pypi", "tide"), 1, None, None))


@needs_captured
def test_search_hits_are_matched_to_a_wheel_or_get_a_hint(cli):
    with Server(replay(SITES / "wheelodex" / "before")) as site:
        cli.source("wheels", type="wheelodex", url=site.url, robots=False)
        cli.run("crawl")
    cli.run("ingest", *sorted((SITES / "leakix").glob("results-*.txt")))
    rows = cli.records("identify", "--query", "source:ingested")
    assert Counter((row["host"], row["verdict"], row["package"], row["hint"]) for row in rows) == {
        ("198.51.100.20", "match", "pkg:pypi/onnxruntime@1.22.0", None): 5,
        ("198.51.100.20", "unverified", "pkg:pypi/onnxruntime@1.22.0", None): 15,
        ("192.0.2.10", "unknown", None, "listwatch identify --package pkg:pypi/torch --query source:ingested"): 18,
        ("192.0.2.10", "empty", None, None): 2,
    }


def test_a_gate_fails_when_its_list_is_empty(cli, index):
    with Server(index) as site:
        cli.source("py", type="pypi", url=f"{site.url}/simple/", projects=["tide"])
        cli.run("crawl")
    assert "no digests in the input" in cli.run("identify", "--exit-code", "-", status=1).stderr


def test_the_search_goes_on_while_a_picked_file_is_unknown(cli):
    cdn = Jsdelivr()
    for name, minor in product(("dash", "tide"), range(20)):
        cdn.publish(
            f"npm/{name}", f"1.{minor}.0", {f"dist/{name}.js": f"export const {name} = 'version 1.{minor} of it'"}
        )
    picked = {"dash.js": ("dash", 19), "dash-old.js": ("dash", 17), "t.js": ("tide", 19)}
    write_files(cli.folder / "js", {it: "export const {} = 'version 1.{} of it'".format(*picked[it]) for it in picked})
    with Server(cdn) as site:
        packages = ("--package", "pkg:npm/dash", "--package", "pkg:npm/tide")
        rows = cli.records("identify", *packages, "--index-url", site.url, "js", "--exit-code")
    assert {row["path"]: row["package"] for row in rows} == {
        f"js/{path}": f"pkg:npm/{name}@1.{minor}.0" for path, (name, minor) in picked.items()
    }
    assert not [target for target in site.targets if "@1.10.0" in target]
