"""Who pins what, and what a registry's word on a published release amounts to."""

import base64
import hashlib

import pytest

from listwatch.ecosystems.releases import releases_in_range
from listwatch.model.digests import is_replaced_artefact
from listwatch.model.entry import Entry
from tests.support.alerts import source_keys
from tests.support.incidents import npm, wheel
from tests.support.package_site import PackageSite

VERSIONS = ("1.2.0", "1.14.1", "1.15.0-beta.1", "1.15.0", "2.0.0")


def versions(cli, *query):
    return sorted({it["package"].partition("@")[2] for it in cli.records("search", *query)})


def test_a_purl_takes_a_range(cli):
    releases = [*(npm("tide", it) for it in VERSIONS), *(wheel("moon", it) for it in ("1.0", "1.5", "2.0"))]
    with PackageSite(releases) as site:
        cli.source("node", type="npm", url=f"{site.url}/registry/", packages=["tide"], versions="all")
        cli.source("python", type="pypi", url=f"{site.url}/simple/", projects=["moon"], versions="all")
        cli.run("crawl")
    for query, expected in {
        "pkg:npm/tide@<1.15": ["1.14.1", "1.2.0"],
        "pkg:npm/tide<1.15": ["1.14.1", "1.2.0"],
        "pkg:npm/tide@%3E1.15.0": ["2.0.0"],
        "pkg:npm/tide@1.14": ["1.14.1"],
        'pkg:npm/tide@">1.14.1 <2"': ["1.15.0", "1.15.0-beta.1"],
        '"pkg:npm/tide@1.2.0 || 2.0.0"': ["1.2.0", "2.0.0"],
        "+pkg:npm/tide -pkg:npm/tide@^1": ["2.0.0"],
        "pkg:npm/tide@>9": [],
        "package:pkg:pypi/Moon@>=1.0,<2": ["1.0", "1.5"],
        "pkg:pypi/moon@2": ["2.0"],
    }.items():
        assert versions(cli, query) == expected, query
    assert "is not a version or an npm range" in cli.run("search", "pkg:npm/tide@<<1", status=2).stderr


@pytest.mark.parametrize(
    ("text", "expected"),
    [("<1:0", ["2.0-1", "2.0~rc1-1"]), (">=2.0,<3", ["2.0-1"]), ("2.0", []), ("2.0~rc1-1", ["2.0~rc1-1"])],
)
def test_a_type_without_ranges_of_its_own_takes_bounds(text, expected):
    releases = [f"pkg:deb/acme/tide@{it}" for it in ("2.0-1", "2.0~rc1-1", "1:0.5-1")]
    assert [it.partition("@")[2] for it in releases_in_range("pkg:deb/acme/tide", text, releases)] == expected


def test_a_pin_is_found_whether_or_not_the_registry_lists_it(cli):
    def add(name, version):
        (folder := cli.folder / name).mkdir(exist_ok=True)
        cli.source(name, **source_keys("npm", site, folder, {"tide": version}))

    def pinning():
        return {(it["source"], it["kind"]) for it in cli.records("search", "pkg:npm/tide@>=1.1 pinned:true -kind:file")}

    old, new = (npm("tide", it, dependencies={}) for it in ("1.0.0", "1.1.0"))
    with PackageSite([old, new]) as site:
        add("a", "1.0.0")
        add("b", "1.1.0")
        cli.run("crawl")
        site.releases = [old]
        add("c", "1.1.0")
        cli.run("crawl", status=1)
        assert {it for it in pinning() if it[1] != "dir"} == {("b", "pin"), ("c", "pin")}
        site.releases = [old, new]
        add("b", "1.0.0")
        cli.run("crawl")
    assert {it for it in pinning() if it[1] != "dir"} == {("c", "release")}
    assert cli.records("changes", "+kind:pin +baseline:false") == []


def integrity(*algorithms, body=b"one"):
    return " ".join(f"{it}-{base64.b64encode(hashlib.new(it, body).digest()).decode()}" for it in algorithms)


@pytest.mark.parametrize(
    ("before", "after", "is_replaced"),
    [
        (integrity("sha1"), integrity("sha512"), False),
        (integrity("sha512"), integrity("sha512", "sha256"), False),
        (integrity("sha512"), integrity("sha512") + "?option", False),
        (integrity("sha512"), integrity("sha512", body=b"two"), True),
        (integrity("sha1", "sha512"), integrity("sha1") + " " + integrity("sha512", body=b"two"), True),
    ],
)
def test_the_same_bytes_described_in_another_way_are_not_replaced(before, after, is_replaced):
    seen = Entry("release", "pkg:npm/tide@1.0.0", "tide", attrs={"integrity": after})
    assert is_replaced_artefact(seen, {"attrs": {"integrity": before}}) == is_replaced
