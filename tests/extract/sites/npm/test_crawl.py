"""Crawls of an imitated registry."""

import gzip
import json

import pytest

from tests.support.crawling import Watch
from tests.support.incidents import CASES, HOOK, npm
from tests.support.package_site import PackageSite, archive, integrity
from tests.support.server import Reply, Server
from tests.support.tarballs import member, packed


@pytest.fixture
def site():
    with PackageSite() as server:
        yield server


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


async def test_a_version_that_came_and_went_and_an_unpublished_one(database, site):
    first = npm("gone", "1.4.0")
    site.releases = [npm("gone", "1.3.0"), first]
    watch = watching(database, site, ["gone", "gone@1.4.0"])
    await watch.crawl()
    site.releases += [npm("gone", "1.4.1")]
    site.releases = site.releases[:1]
    await watch.crawl()
    assert news(watch, "release", "status", "file") == [
        ("added", "pkg:npm/gone@1.4.0"),
        ("added", "pkg:npm/gone@1.4.1"),
        ("removed", "pkg:npm/gone@1.4.0"),
    ]
    assert "gone@1.4.0 was unpublished" in watch.reasons


async def test_a_replaced_release_is_read_again_even_if_no_longer_selected(database, site):
    site.releases = [npm("kelp", "1.4.0")]
    watch = watching(database, site, catch_up=False)
    await watch.crawl()
    site.releases += [npm("kelp", "2.0.0")]
    await watch.crawl()
    site.releases = [npm("kelp", "1.4.0", {"index.js": 9_000, "x.js": 1}), npm("kelp", "2.0.0")]
    assert await watch.crawl() == [("added", "x.js"), ("changed", "index.js"), ("changed", "pkg:npm/kelp@1.4.0")]
    assert all(it.mutated for it in watch.changes)
    assert await watch.crawl() == []


async def test_a_script_that_the_registry_gains_later_is_news(database, site):
    site.releases = [npm("kelp", "1.4.0", **HOOK)]
    watch = watching(database, site)
    await watch.crawl()
    site.releases[0]["registry_only"] = {"scripts": {"preinstall": "a", "postinstall": "b"}}
    await watch.crawl()
    assert news(watch, "hook") == [("added", "preinstall"), ("added", "registry:postinstall")]
    assert all(it.entry.attrs["registry_only"] for it in watch.changes)


async def test_files_can_be_turned_off_and_on_without_news(database, site):
    site.releases = [npm("kelp", "1.4.0", **HOOK)]
    watch = watching(database, site, files=False)
    described = [("added", "pkg:npm/kelp@1.4.0"), ("added", "postinstall"), ("added", "reed@^2.0.0")]
    assert await watch.crawl() == described
    assert site.requests == ["/registry/kelp"]
    for files in (True, False, True):
        watch.keys["files"] = files
        await watch.crawl()
        assert news(watch, "release", "hook", "dependency", "file") == []
        assert {"release", "hook", "dependency"} <= {it.kind for it in await watch.entries()}
    assert "file" in {it.kind for it in await watch.entries()}


async def test_a_jsdelivr_source_becomes_an_npm_source_without_news(database, site):
    site.releases = [npm("kelp", "1.3.0"), npm("kelp", "1.4.0", **HOOK)]
    watch = Watch(database, type="jsdelivr", api_url=site.url, cdn_url=site.url, packages="npm/kelp", versions=2)
    await watch.crawl()
    before = {it.identity for it in await watch.entries()}
    watch.keys = {"type": "npm", "url": f"{site.url}/registry/", "packages": "npm/kelp"}
    await watch.crawl()
    assert [it for it in watch.changes if not it.baseline] == []
    assert {it.identity for it in await watch.entries()} == before


class Registry(Server):
    """One release of `kelp`, whose tarball and `dist` a test can spoil."""

    def __init__(self, release=None):
        super().__init__(self.reply)
        self.release = release or npm("kelp", "1.4.0", **HOOK)
        self.tarball = Reply(archive(self.release))
        self.dist = {"tarball": f"{self.url}/t/kelp.tgz", "integrity": integrity(self.release)}

    def reply(self, request):
        if request.path.endswith(".tgz"):
            return self.tarball(request) if callable(self.tarball) else self.tarball
        manifest = {**self.release["manifests"]["package.json"], "dist": self.dist}
        return Reply(json.dumps({"versions": {"1.4.0": manifest}}), content_type="application/json")

    def watch(self, database, **keys):
        return Watch(database, **{"type": "npm", "url": self.url, "packages": "kelp", **keys})


@pytest.fixture
def registry():
    with Registry() as server:
        yield server


async def held(watch):
    return {(it.kind, it.name): it for it in await watch.entries()}


async def test_a_tarball_that_fails_its_integrity_is_listed_and_reported_until_it_is_mended(database, registry):
    watch, good = registry.watch(database), registry.tarball
    registry.tarball = Reply(archive(npm("kelp", "1.4.0", {"setup.js": 5}, scripts=HOOK["scripts"])))
    for _ in range(2):
        await watch.crawl()
        assert "kelp@1.4.0 fails the `integrity`" in watch.reasons
    entries = await held(watch)
    assert (entries["release", "kelp@1.4.0"].attrs["verified"], entries["file", "setup.js"].size) == (False, 5)
    registry.tarball = good
    assert await watch.crawl() == [("changed", "pkg:npm/kelp@1.4.0"), ("changed", "setup.js")]
    assert not watch.reasons


async def test_a_changed_integrity_is_a_mutation_without_a_shasum(database, registry):
    watch, other = registry.watch(database), npm("kelp", "1.4.0", {"setup.js": 5}, scripts=HOOK["scripts"])
    await watch.crawl()
    registry.tarball, registry.dist["integrity"] = Reply(archive(other)), integrity(other)
    assert await watch.crawl() == [("changed", "pkg:npm/kelp@1.4.0"), ("changed", "setup.js")]
    assert all(it.mutated for it in watch.changes)


@pytest.mark.parametrize("cap", [{"max_files": 2}, {"max_unpacked_size": "1KB"}], ids=str)
async def test_past_a_cap_the_hooks_are_still_known_and_the_files_no_news_later(database, registry, cap):
    watch = registry.watch(database, **cap)
    await watch.crawl()
    assert f"the files of kelp@1.4.0 are unknown: its tarball holds more than {min(cap)}" in watch.reasons
    assert {kind for kind, _ in await held(watch)} == {"release", "hook", "dependency"}
    del watch.keys[min(cap)]
    assert ("added", "index.js") in await watch.crawl()
    assert all(it.baseline and not it.mutated for it in watch.changes)
    assert not watch.reasons


async def test_an_absurd_path_or_package_json_hides_nothing_else(database, registry):
    deep = member("L", b"package/" + b"d/" * 200 + b"x", "L") + member("package/x")
    registry.tarball = Reply(
        packed(deep, member("package/package.json", b"{"), member("package/l", kind="2", target="x"))
    )
    del registry.dist["integrity"]
    await (watch := registry.watch(database)).crawl()
    assert "201 levels" in watch.reasons
    assert "package.json is not valid JSON" in watch.reasons
    entries = await held(watch)
    assert {("hook", "postinstall"), ("file", "package.json")} <= entries.keys()
    assert entries["release", "kelp@1.4.0"].attrs["not_unpacked"] == ["package/l"]


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda body: Reply("<html>Log in</html>"), "expected a tarball, but got text/html"),
        (lambda body: Reply(status=404), "404"),
        (lambda body: Reply(body[:-50], headers={"Content-Length": len(body), "Connection": "close"}), ""),
        (lambda body: Reply(body[:-50], headers={"Content-Length": None, "Connection": "close"}), "cut short"),
    ],
    ids=["login", "missing", "short", "short without a length"],
)
async def test_a_failed_download_is_no_verdict_on_the_release(database, registry, spoil, reason):
    registry.tarball = spoil(registry.tarball.body)
    watch = registry.watch(database)
    assert await watch.crawl() == [("added", "pkg:npm/kelp@1.4.0")]
    assert watch.report.failed == 1
    assert reason in watch.reasons
    assert "verified" not in (await held(watch))["release", "kelp@1.4.0"].attrs


@pytest.mark.parametrize(
    "serve",
    [
        lambda body: Reply(body, headers={"Content-Length": None, "Connection": "close"}),
        lambda body: Reply(gzip.compress(body), headers={"Content-Encoding": "gzip"}),
    ],
    ids=["no length", "encoded"],
)
async def test_other_ways_to_serve_a_tarball(database, registry, serve):
    registry.tarball = serve(registry.tarball.body)
    await (watch := registry.watch(database)).crawl()
    assert (await held(watch))["release", "kelp@1.4.0"].attrs["verified"] is True


async def test_max_page_size_does_not_limit_a_tarball_and_a_retry_starts_afresh(database, registry):
    body = member("package/big", bytes(3 * 1024**2)) + bytes(1024)
    replies = [Reply(body), Reply(body[: 2 * 1024**2], headers={"Content-Length": len(body), "Connection": "close"})]
    registry.tarball, registry.dist["integrity"] = lambda _: replies.pop(), None
    await (watch := registry.watch(database, max_page_size="64KB", retries=1)).crawl()
    assert (await held(watch))["file", "big"].size == 3 * 1024**2


async def test_a_token_goes_to_its_own_registry_alone(database, registry, monkeypatch):
    monkeypatch.setenv("SEA_TOKEN", "s3a-token")
    with Registry(npm("@sea/kelp", "1.4.0")) as scoped, Registry() as storage:
        registry.tarball = Reply(status=302, headers={"Location": f"{storage.url}/kelp.tgz"})
        keys = {"scopes": {"@sea": f"{scoped.url}/npm"}, "scope_tokens": {"@sea": "${SEA_TOKEN}"}}
        watch = registry.watch(database, packages=["kelp", "@sea/kelp"], token="main-token", **keys)
        await watch.crawl()
        assert not watch.reasons
        seen = [[(it.target, it.headers["Authorization"]) for it in it.requests] for it in (registry, scoped, storage)]
        assert seen == [
            [("/kelp", "Bearer main-token"), ("/t/kelp.tgz", "Bearer main-token")],
            [("/npm/@sea%2fkelp", "Bearer s3a-token"), ("/t/kelp.tgz", "Bearer s3a-token")],
            [("/kelp.tgz", None)],
        ]
        scoped.answer = lambda request: Reply("s3a-token has expired", 401, "text/plain")
        await watch.crawl()
    assert "*** has expired" in watch.reasons
