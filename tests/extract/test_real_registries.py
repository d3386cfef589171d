"""Whole indexes on real pypiserver, devpi and Verdaccio, through the commands."""

import sys
import tomllib
from contextlib import contextmanager
from importlib.util import find_spec
from typing import NamedTuple

import pytest

from listwatch.text.purl import parse_purl
from tests.support.cli import Cli
from tests.support.devpi import devpi, upload
from tests.support.programs import call, free_port, require, running
from tests.support.simple_index import build_wheel
from tests.support.verdaccio import verdaccio

pytestmark = pytest.mark.external

HOOK = {"start.pth": "import os"}


class Registry(NamedTuple):
    #: What a user would give to `add`, and the keys of a source.
    address: str
    keys: dict
    #: Takes a name, a version, and whether the release has a hook.
    publish: object


@contextmanager
def pypiserver(folder):
    require(find_spec("pypiserver"), "pypiserver")
    (packages := folder / "packages").mkdir()
    url = f"http://127.0.0.1:{(port := free_port())}/"
    options = ["run", "--disable-fallback", "--backend", "simple-dir", "-i", "127.0.0.1", "-p", str(port), packages]

    def publish(name, version, has_hook=False):
        file_name, wheel = build_wheel(name, version, HOOK if has_hook else None)
        (packages / file_name).write_bytes(wheel)

    with running([sys.executable, "-m", "pypiserver", *options], lambda: call("GET", url)):
        yield Registry(url, {"type": "pypi", "url": f"{url}simple/"}, publish)


@contextmanager
def devpi_index(folder):
    with devpi(folder) as index:
        yield Registry(
            index,
            {"type": "pypi", "url": index},
            lambda name, version, has_hook=False: upload(index, name, version, HOOK if has_hook else None),
        )


@contextmanager
def npm_registry(folder):
    with verdaccio(folder) as server:

        def publish(name, version, has_hook=False):
            server.publish(name, version, scripts={"postinstall": "node setup.js"} if has_hook else {})

        yield Registry(server.url, {"type": "npm", "url": server.url, "token": server.token}, publish)


def indexed(cli, source):
    found = cli.records("search", "kind:release", f"source:{source}", "--by-package")
    return [parse_purl(package["project"]).name for package in found]


@pytest.mark.parametrize("server", [pypiserver, devpi_index, npm_registry])
def test_all_is_indexed_a_glob_narrows_it_and_a_new_project_with_a_hook_is_a_high_alert(server, tmp_path):
    cli = Cli(tmp_path, tmp_path / "index.db")
    with server(tmp_path) as registry:
        is_npm = registry.keys["type"] == "npm"
        key, own = ("packages", "@acme/") if is_npm else ("projects", "acme-")
        for name in (f"{own}kelp", f"{own}reed", "tide"):
            registry.publish(name, "1.0.0", has_hook=name == "tide")
        if is_npm:
            for name, path in (("front", ""), ("list", "-/all")):
                cli.run("add", registry.address + path, "--name", name)
                written = (file := cli.config / "sources" / f"{name}.toml").read_text()
                assert tomllib.loads(written) == {"type": "npm", "url": registry.address, "packages": ["*"]}
                file.unlink()
            cli.source("all", **registry.keys, packages=["*"])
        else:
            assert "3 packages" in cli.run("add", registry.address, "--name", "all").stderr
        cli.source("own", **registry.keys, **{key: [f"{own}*"]})
        assert "2 packages" in cli.run("check").stderr
        cli.run("crawl")
        assert indexed(cli, "all") == [f"{own}kelp", f"{own}reed", "tide"]
        assert indexed(cli, "own") == [f"{own}kelp", f"{own}reed"]
        assert cli.records("alerts", "--all") == []

        registry.publish("moss", "0.1.0", has_hook=True)
        registry.publish(f"{own}fern", "0.1.0")
        cli.run("crawl", "--quick")
        [alert] = cli.records("alerts")
        assert (parse_purl(alert["package"]).name, alert["level"], alert["previous"]) == ("moss", "high", None)
        assert [reason["rule"] for reason in alert["reasons"] if reason["level"] == "high"] == ["hook-added"]
        assert indexed(cli, "own") == [f"{own}fern", f"{own}kelp", f"{own}reed"]

        if server is not devpi_index:
            registry.publish("tide", "1.0.1", has_hook=True)
            assert "3 pages" in cli.run("crawl", "--quick", "all").stderr
            assert cli.records("search", f"pkg:{registry.keys['type']}/tide@1.0.1", "kind:release")
        if is_npm:
            cli.source("all", **registry.keys | {"token": "mistyped"}, packages=["*"])
            cli.run("crawl", "all", status=None)
            assert cli.records("changes", "change:removed") == []
            assert cli.records("status", "all")[0]["held"] >= 5
