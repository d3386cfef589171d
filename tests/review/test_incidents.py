"""Each shape in incidents.py gives its result when a lock change brings it in."""

import json

import pytest

from tests.support.cli import Cli
from tests.support.incidents import CASES, DEPENDENCIES
from tests.support.locks import FORMATS, write_lock
from tests.support.package_site import PackageSite

ON_BOTH_STORES = ("package-lock.json", "uv.lock")


@pytest.fixture(scope="module")
def site():
    with PackageSite([*DEPENDENCIES, *(release for case in CASES for release in case.after)]) as served:
        served.status = {case.name: case.status for case in CASES}
        yield served


def of_version(releases, version):
    return [it for it in releases if it["version"] == version]


def review_of_every_shape(site, folder, name):
    """The arguments that review one change with every shape in it, and by purl the rule that must fail it."""
    kind = FORMATS[name][0]
    cases = [case for case in CASES if case.type == kind]
    # A withdrawal comes in with a change that newly pins the release.
    old = [it for case in cases if case.rule != "withdrawn" for it in of_version(case.before, case.pin)]
    new = [it for case in cases for it in of_version(case.after, case.version) or of_version(case.before, case.version)]
    files = [write_lock(folder / side, name, site, its) for side, its in (("old", old), ("new", new))]
    options = ["--registry", f"{site.url}/registry/", "--index-url", f"{site.url}/simple/", "--format", "jsonl"]
    return ["review", *files, *options], {f"pkg:{kind}/{it.name}@{it.version}": it.rule for it in cases if it.rule}


def assert_fails_exactly(done, expected):
    high = {it["package"]: it for it in map(json.loads, done.stdout.splitlines()) if it["level"] == "high"}
    assert sorted(high) == sorted(expected)
    for purl, rule in expected.items():
        assert rule in {it["rule"] for it in high[purl]["reasons"] if it["level"] == "high"}, purl
    assert "Not judged" not in done.stderr


@pytest.mark.parametrize("name", ON_BOTH_STORES)
def test_every_shape_gives_its_result_twice_running(site, tmp_path, location, name):
    arguments, expected = review_of_every_shape(site, tmp_path, name)
    cli = Cli(tmp_path, location)
    first = cli.run(*arguments, status=1)
    assert_fails_exactly(first, expected)

    site.requests.clear()
    second = cli.run(*arguments, status=1)
    assert (second.stdout, second.stderr) == (first.stdout, first.stderr)
    assert [path for path in site.requests if path.endswith((".tgz", ".whl"))] == []


@pytest.mark.parametrize("name", [it for it in FORMATS if it not in ON_BOTH_STORES])
def test_every_shape_gives_its_result_in_the_other_formats(site, tmp_path, name):
    arguments, expected = review_of_every_shape(site, tmp_path, name)
    assert_fails_exactly(Cli(tmp_path, tmp_path / "index.db").run(*arguments, status=1), expected)
