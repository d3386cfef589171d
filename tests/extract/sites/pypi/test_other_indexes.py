"""A requirements file that names an index beside the source's own."""

import re
import tomllib

import pytest

from tests.support.cli import Cli
from tests.support.incidents import wheel
from tests.support.package_site import PackageSite

OTHER = "https://wheels.example.org/simple"


@pytest.fixture
def cli(tmp_path):
    """`cli.follow(text, **keys)` writes the requirements file and its source."""
    cli, path = Cli(tmp_path, str(tmp_path / "index.db")), tmp_path / "requirements.txt"

    def follow(text, **keys):
        path.write_text(text)
        cli.source("deps", type="pypi", url=f"{site.url}/simple/", **{"from": str(path)}, **keys)

    with PackageSite([wheel("tide", "1.4.0")]) as site:
        cli.follow = follow
        yield cli


def problems(cli, status=1):
    cli.run("crawl", status=status)
    [source] = cli.records("status")
    return [it["reason"] for it in source["problems"]]


@pytest.mark.parametrize(
    ("lines", "addresses"),
    [
        (f"--extra-index-url {OTHER}/", [OTHER]),
        ("--extra-index-url=https://me:hunter2@wheels.example.org/simple?key=hunter2", [OTHER]),
        ("--extra-index-url ${PRIVATE_INDEX}", ["${PRIVATE_INDEX}"]),
        (f"-i {OTHER}\n-f vendor\\wheels", [OTHER, "vendor\\wheels"]),
    ],
)
def test_the_reported_line_accepts_the_index_and_status_still_names_it(cli, lines, addresses):
    cli.follow(f"{lines}\ntide==1.4.0\n")
    reason = problems(cli)[0]
    assert "hunter2" not in reason
    keys = tomllib.loads(re.search(r"set (skip_indexes = .*) in the source", reason)[1])
    assert keys == {"skip_indexes": addresses}
    cli.follow(f"{lines}\ntide==1.4.0\n", **keys)
    assert problems(cli, status=0) == []
    cli.run("check")
    [source] = cli.records("status")
    assert (source["state"], len(source["gaps"])) == ("ok", len(addresses))
    assert f"the index {addresses[0]} is not watched" in cli.run("status").stdout


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (f"tide==1.4.0\n--extra-index-url {OTHER}2", f'skip_indexes = ["{OTHER}", "{OTHER}2"]'),
        ("tide==1.4.0\nprivate==1.0", 'skip = ["private"]'),
        ("tide==1.4.0+cpu", "1.4.0+cpu"),
        ("tide==1.4.0\n--extra-index-url", "names no index"),
        ("", "the file names no project"),
    ],
)
def test_what_an_accepted_index_does_not_cover_is_still_reported(cli, lines, expected):
    cli.follow(f"--extra-index-url {OTHER}\n{lines}\n", skip_indexes=f"{OTHER}/")
    [reason] = problems(cli)
    assert expected in reason
