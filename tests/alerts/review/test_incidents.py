"""Each shape in incidents.py gives its result when a lock change brings it in."""

import json

import pytest

from tests.support.incidents import CASES, DEPENDENCIES
from tests.support.inline_cli import InlineCli
from tests.support.locks import write_lock
from tests.support.package_site import PackageSite


@pytest.fixture(scope="module")
def site():
    with PackageSite([*DEPENDENCIES, *(release for case in CASES for release in case.after)]) as served:
        served.status = {case.name: case.status for case in CASES}
        yield served


def of_version(releases, version):
    return [it for it in releases if it["version"] == version]


@pytest.mark.parametrize(("kind", "name"), [("npm", "package-lock.json"), ("pypi", "uv.lock")])
def test_every_shape_gives_its_result_twice_running(site, tmp_path, location, kind, name):
    cases = [case for case in CASES if case.type == kind]
    # A withdrawal comes in with a change that newly pins the release.
    old = [it for case in cases if case.rule != "withdrawn" for it in of_version(case.before, case.pin)]
    new = [it for case in cases for it in of_version(case.after, case.version) or of_version(case.before, case.version)]
    files = [write_lock(tmp_path / side, name, site, its) for side, its in (("old", old), ("new", new))]
    options = ["--registry", f"{site.url}/registry/", "--index-url", f"{site.url}/simple/", "--format", "jsonl"]
    cli = InlineCli(tmp_path, location)

    first = cli.run("review", *files, *options, status=1)
    high = {it["package"]: it for it in map(json.loads, first.stdout.splitlines()) if it["level"] == "high"}
    expected = {f"pkg:{kind}/{case.name}@{case.version}": case.rule for case in cases if case.rule}
    assert sorted(high) == sorted(expected)
    for purl, rule in expected.items():
        assert rule in {it["rule"] for it in high[purl]["reasons"] if it["level"] == "high"}, purl
    assert "Not judged" not in first.stderr

    site.requests.clear()
    second = cli.run("review", *files, *options, status=1)
    assert (second.stdout, second.stderr) == (first.stdout, first.stderr)
    assert [path for path in site.requests if path.endswith((".tgz", ".whl"))] == []
