"""`catch_up`, `skip` and `pinned`, which the package sources share."""

import json
from dataclasses import replace

import pytest

from listwatch.ecosystems.python import wheel as wheel_module
from listwatch.extract.sites.pypi.extractor import PypiExtractor
from listwatch.query import parse_query
from listwatch.store.search.entries import stream
from listwatch.text.purl import parse_purl
from tests.support.crawling import Watch
from tests.support.incidents import PTH, npm, wheel
from tests.support.package_site import PackageSite

both = pytest.mark.parametrize("kind", ["pypi", "jsdelivr"])


@pytest.fixture(scope="module")
def server():
    with PackageSite() as server:
        yield server


@pytest.fixture
def site(server):
    server.releases, server.status = [], {}
    server.requests.clear()
    return server


class Package(Watch):
    """A source that watches the package `kelp`."""

    def __init__(self, database, site, kind, limit="", **keys):
        self.site, self.make = site, wheel if kind == "pypi" else npm
        if "from" not in keys:
            keys |= {"projects": f"kelp{limit}"} if kind == "pypi" else {"packages": f"kelp{limit and '@'}{limit}"}
        keys |= {"url": f"{site.url}/simple/"} if kind == "pypi" else {"api_url": site.url, "cdn_url": site.url}
        super().__init__(database, type=kind, **keys)

    async def publish(self, *releases):
        """Crawl once these are out too. Returns the versions whose files were added as news, and as baseline."""
        self.site.releases += [self.make("kelp", it) if isinstance(it, str) else it for it in releases]
        await self.crawl()
        added = [it for it in self.changes if it.type == "added"]
        with_files = {it.entry.listing for it in added if it.entry.kind == "file"}
        assert with_files == {it.entry.listing for it in added if it.entry.package} or self.report.failed
        return tuple(
            sorted({parse_purl(it.entry.listing).version for it in added if it.entry.package and it.baseline == flag})
            for flag in (False, True)
        )

    async def pinned(self, query="pinned:true"):
        return sorted({parse_purl(it.listing).version async for it in stream(self.database, parse_query(query))})


def lock(folder, kind, **pins):
    if kind == "pypi":
        (path := folder / "requirements.txt").write_text("".join(f"{name}=={it}\n" for name, it in pins.items()))
    else:
        (path := folder / "package.json").write_text(json.dumps({"dependencies": pins}))
    return {"from": str(path)}


@both
async def test_no_release_is_skipped_and_each_has_the_one_before(database, site, kind):
    watch = Package(database, site, kind, catch_up=True)
    assert await watch.publish("1.0.0", "1.1.0", "1.1.1", "2.0.0") == ([], ["2.0.0"])
    assert await watch.publish("1.0.1") == (["1.0.1"], ["1.0.0"])
    assert await watch.publish("1.1.2", "2.0.1", "2.0.2", "2.1.0rc1", "3.0.0") == (
        ["1.1.2", "2.0.1", "2.0.2", "3.0.0"],
        ["1.1.1"],
    )
    assert {it.delta for it in watch.changes if it.entry.name in ("client.py", "parse.js") and not it.baseline} == {
        "same"
    }
    site.requests.clear()
    assert await watch.crawl() == []
    assert len(site.requests) == 1
    assert await watch.crawl(full=True) == []


@both
async def test_turning_it_on_is_no_news(database, site, kind):
    watch = Package(database, site, kind, catch_up=False)
    await watch.publish("1.0.0", "2.0.0")
    assert await watch.publish("1.0.1", "2.0.1", "2.0.2") == (["2.0.2"], [])
    watch.keys["catch_up"] = True
    assert await watch.crawl() == []
    assert await watch.publish("1.0.2") == (["1.0.2"], ["1.0.1"])


@both
async def test_a_range_limits_it_and_versions_does_not(database, site, kind):
    watch = Package(database, site, kind, "<3", catch_up=True, versions=">=2")
    assert await watch.publish("1.0.0", "2.0.0") == ([], ["2.0.0"])
    assert await watch.publish("1.0.1", "3.0.0") == (["1.0.1"], ["1.0.0"])


@both
async def test_a_release_that_could_not_be_read_is_tried_until_it_is(database, site, kind, monkeypatch):
    watch, answer = Package(database, site, kind, catch_up=True), site.answer
    await watch.publish("1.0.0", "2.0.0")
    with monkeypatch.context() as patch:
        patch.setattr(site, "answer", lambda path, query: None if "1.0.1" in path else answer(path, query))
        await watch.publish("1.0.1")
        assert watch.report.failed == 1
    assert await watch.publish("2.0.1") == (["1.0.1", "2.0.1"], [])


@both
async def test_old_releases_that_return_to_the_list_are_not_new(database, site, kind):
    watch = Package(database, site, kind, catch_up=True)
    await watch.publish("1.0.0", "1.1.0", "2.0.0")
    site.releases = site.releases[2:]
    assert await watch.crawl() == []
    assert await watch.publish("2.0.1") == (["2.0.1"], [])
    assert await watch.publish("1.0.0", "1.1.0") == ([], [])


@both
async def test_pins_follow_the_file(database, site, kind, tmp_path):
    watch = Package(database, site, kind, skip="acme-*", **lock(tmp_path, kind, kelp="1.0.0", **{"acme-x": "1.0.0"}))
    assert await watch.publish("1.0.0", "1.1.0", "2.0.0") == ([], ["1.0.0", "2.0.0"])
    assert (watch.reasons, [it for it in site.requests if "acme" in it]) == ("", [])
    assert (await watch.pinned(), await watch.pinned("pinned:false")) == (["1.0.0"], ["2.0.0"])
    assert await watch.publish("1.0.1") == (["1.0.1"], [])
    for version in ("2.0.0", "1.1.0"):
        lock(tmp_path, kind, kelp=version)
        await watch.crawl()
        assert await watch.pinned() == [version]
    next(it for it in tmp_path.iterdir() if it.suffix in (".txt", ".json")).write_text("")
    await watch.crawl()
    assert await watch.pinned() == ["1.1.0"]


async def test_a_pin_fits_as_it_does_for_pip(database, site, tmp_path):
    watch = Package(database, site, "pypi", **lock(tmp_path, "pypi", kelp="1.0"))
    await watch.publish("1.0.0", "1.0.0+cpu", "1.0.1")
    assert await watch.pinned() == ["1.0.0", "1.0.0+cpu"]


@pytest.mark.parametrize(("kind", "mark"), [("pypi", "rc"), ("jsdelivr", "-rc.")])
async def test_a_pinned_prerelease_lets_the_next_ones_count(database, site, kind, mark, tmp_path):
    watch = Package(database, site, kind, **lock(tmp_path, kind, kelp=f"2.0.0{mark}1"))
    await watch.publish(f"2.0.0{mark}1", "3.0.0")
    assert await watch.publish(f"2.0.0{mark}2") == ([f"2.0.0{mark}2"], [])


async def test_latest_is_followed_when_it_is_a_prerelease(database, site):
    watch = Package(database, site, "jsdelivr")
    await watch.publish("1.0.0")
    assert await watch.publish("2.0.0-rc.1") == (["2.0.0-rc.1"], [])


async def test_an_older_wheel_that_is_replaced_or_joined_is_read(database, site):
    watch = Package(database, site, "pypi")
    await watch.publish("0.9.0", "1.0.0")
    await watch.publish("2.0.0")
    site.releases = [wheel("kelp", "1.0.0", **PTH) if it["version"] == "1.0.0" else it for it in site.releases]
    await watch.crawl()
    assert ("added", "file", "pkg_init.pth", True) in [
        (it.type, it.entry.kind, it.entry.key, it.mutated) for it in watch.changes
    ]
    assert await watch.publish(wheel("kelp", "1.0.0", tag="1-py3-none-any")) == (["1.0.0"], [])
    watch.keys["catch_up"] = True
    assert await watch.publish(wheel("kelp", "0.9.0", tag="1-py3-none-any")) == (["0.9.0"], ["0.9.0"])
    assert {"-1-py3" in it.entry.listing for it in watch.changes if not it.baseline} == {True}


async def test_a_quarantine_comes_and_goes(database, site):
    watch = Package(database, site, "pypi", catch_up=True, include="*.py")
    await watch.publish("1.0.0", "2.0.0")
    site.status["kelp"] = "quarantined"
    await watch.crawl()
    assert [(it.type, it.entry.kind, it.baseline) for it in watch.changes] == [
        ("added", "status", False),
        ("removed", "release", False),
    ]
    site.status.clear()
    await watch.crawl()
    news = [(it.type, it.entry.kind) for it in watch.changes if not it.baseline]
    assert news == [("added", "release"), ("removed", "status")]


async def test_what_a_newer_extractor_finds_is_baseline(database, site, monkeypatch):
    watch, project = Package(database, site, "pypi"), PypiExtractor._project
    site.status["kelp"] = "archived"

    def without_status(*args):
        found = project(*args)
        return replace(found, entries=[it for it in found.entries if it.kind != "status"])

    with monkeypatch.context() as older:
        older.setattr(PypiExtractor, "version", 1)
        older.setattr(PypiExtractor, "_project", without_status)
        older.setattr(wheel_module, "_hooks", lambda _: ())
        await watch.publish(wheel("kelp", "1.0.0", {"sitecustomize.py": 10}))
    assert await watch.crawl() == [("added", "pkg:pypi/kelp"), ("added", "sitecustomize.py")]
    assert all(it.baseline for it in watch.changes)
