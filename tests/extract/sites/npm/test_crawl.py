"""Crawls of an imitated registry."""

import pytest

from tests.support.crawling import Watch
from tests.support.incidents import CASES, HOOK, npm
from tests.support.package_site import PackageSite


@pytest.fixture(scope="module")
def server():
    with PackageSite() as server:
        yield server


@pytest.fixture
def site(server):
    server.releases = []
    server.requests.clear()
    return server


def watching(database, site, packages="kelp", **keys):
    return Watch(database, type="npm", url=f"{site.url}/registry", packages=packages, **keys)


def news(watch, *kinds):
    return sorted((it.type, it.entry.key) for it in watch.changes if not it.baseline and it.entry.kind in kinds)


async def test_its_entries_are_those_of_jsdelivr(database, site):
    site.releases = [it for case in CASES if case.type == "npm" and not case.registry for it in case.after]
    names = sorted({it["name"] for it in site.releases})
    ours = watching(database, site, names, versions="all")
    theirs = Watch(database, "cdn", type="jsdelivr", api_url=site.url, cdn_url=site.url, packages=names, versions="all")
    found = []
    for watch in (ours, theirs):
        await watch.crawl()
        assert not watch.reasons
        entries = await watch.entries()
        found.append({it.identity: (it.name, it.size, it.sha256, it.kind == "release" or it.attrs) for it in entries})
    assert found[0] == found[1]
    assert found[0]["pkg:npm/bundled-hook@1.4.1", "hook", "node_modules/reed:postinstall"][3] == {
        "script": "node x.js",
        "bundled": "reed",
    }
    assert found[0]["pkg:npm/own-command@1.4.1", "entry_point", "bin:own-command"][3] == {
        "group": "bin",
        "value": "index.js",
    }


async def test_an_unchanged_package_is_one_request_and_no_release_is_skipped(database, site):
    site.releases = [npm("@sea/kelp", "1.4.0"), npm("@sea/kelp", "2.0.0")]
    watch = watching(database, site, "@sea/kelp")
    await watch.crawl()
    site.requests.clear()
    assert await watch.crawl() == []
    assert site.requests == ["/registry/@sea/kelp"]
    site.releases += [npm("@sea/kelp", "1.4.1", **HOOK), npm("@sea/kelp", "1.4.2")]
    await watch.crawl()
    assert news(watch, "release", "hook") == [
        ("added", "pkg:npm/%40sea/kelp@1.4.1"),
        ("added", "pkg:npm/%40sea/kelp@1.4.2"),
        ("added", "postinstall"),
    ]
    assert {it.entry.listing for it in watch.changes if it.baseline} == {"pkg:npm/%40sea/kelp@1.4.0"}
