"""Releases are kept, and a difference inside a published one is a mutation."""

import pytest

from tests.support.crawling import Watch, step_clock
from tests.support.jsdelivr import Jsdelivr
from tests.support.server import Server
from tests.support.simple_index import SimpleIndex, build_wheel

FILES = {"a.js": "1", "lib/b.js": "2"}


def wheel(version):
    return f"pkg:pypi/tide@{version}?file_name=tide-{version}-py3-none-any.whl"


class TestOnAnIndex:
    @pytest.fixture
    def index(self):
        index = SimpleIndex()
        for version in ("1.0", "1.1"):
            index.add(*build_wheel("tide", version))
        return index

    @pytest.fixture
    def site(self, index):
        with Server(index) as server:
            yield server

    @pytest.fixture
    async def watch(self, database, site):
        watch = Watch(database, type="pypi", url=f"{site.url}/simple/", projects=["tide"])
        await watch.crawl()
        site.requests.clear()
        return watch

    async def test_a_release_is_not_fetched_again_until_it_is_due(self, watch, site):
        assert (await watch.crawl(), site.targets) == ([], ["/simple/tide/"])
        watch.keys["recheck"] = "1ms"
        assert (await watch.crawl(), len(site.targets)) == ([], 3)

    @pytest.mark.parametrize("full", [False, True])
    async def test_a_release_that_was_read_under_a_clock_a_year_ahead_is_read_again(self, watch, site, database, full):
        await step_clock(database, -365 * 86400)
        assert (await watch.crawl(full=full), len(site.targets), watch.report.pages) == ([], 2, 2)
        assert (await watch.crawl(), len(site.targets)) == ([], 3)

    async def test_a_new_version_is_news_and_the_old_one_stays(self, watch, index):
        index.add(*build_wheel("tide", "2.0"))
        await watch.crawl()
        assert {(it.type, it.entry.listing, it.baseline) for it in watch.changes} == {("added", wheel("2.0"), False)}

    async def test_a_delisted_release_loses_only_its_release_entry_even_after_it_left_versions(self, watch, index):
        index.add(*build_wheel("tide", "2.0"))
        await watch.crawl()
        del index.files["tide-1.1-py3-none-any.whl"]
        assert await watch.crawl() == [("removed", wheel("1.1"))]
        assert {entry.kind for entry in await watch.entries() if entry.listing == wheel("1.1")} == {"file"}

    async def test_a_deleted_pin_is_removed_and_reported(self, watch, index):
        watch.keys["projects"] = ["tide==1.1"]
        del index.files["tide-1.1-py3-none-any.whl"]
        assert await watch.crawl() == [("removed", wheel("1.1"))]
        assert "does not have tide==1.1" in watch.reasons

    async def test_a_release_that_is_listed_again_gets_its_details_back(self, watch, index):
        [before] = [entry for entry in await watch.entries() if entry.kind == "release"]
        file = index.files.pop(before.name)
        await watch.crawl()
        index.files[before.name] = file
        assert await watch.crawl() == [("added", wheel("1.1"))]
        assert watch.changes[0].entry.attrs == before.attrs

    async def test_a_yank_of_the_newest_version_is_a_change(self, watch, index):
        index.files["tide-1.1-py3-none-any.whl"].yanked = True
        await watch.crawl()
        [yank] = [change for change in watch.changes if not change.baseline]
        assert (yank.entry.key, yank.before["attrs"]["yanked"], yank.mutated) == (wheel("1.1"), False, False)

    async def test_wider_versions_and_a_newly_named_package_are_baseline(self, watch, index):
        index.add(*build_wheel("ebb", "1.0"))
        watch.keys |= {"versions": "all", "projects": ["tide", "ebb"]}
        await watch.crawl()
        assert {(it.entry.package, it.baseline) for it in watch.changes} == {
            ("pkg:pypi/tide@1.0", True),
            ("pkg:pypi/ebb@1.0", True),
        }
        watch.keys |= {"versions": 1, "projects": ["ebb"]}
        assert await watch.crawl() == []

    async def test_a_skipped_version_that_becomes_the_newest_is_news(self, watch, index):
        watch.keys["catch_up"] = False
        index.add(*build_wheel("tide", "1.2", {"x.pth": "import os"}))
        index.add(*build_wheel("tide", "1.3"))
        await watch.crawl()
        index.files["tide-1.3-py3-none-any.whl"].yanked = True
        await watch.crawl()
        assert [(it.baseline, it.delta) for it in watch.changes if it.entry.kind == "hook"] == [(False, "new")]

    async def test_a_wheel_slipped_into_a_published_version_is_compared_with_its_sibling(self, watch, index):
        index.add(*build_wheel("tide", "1.1", {"x.pth": "import os"}, tag="cp312-cp312-manylinux_2_17_x86_64"))
        await watch.crawl()
        assert [it.delta for it in watch.changes if it.entry.kind == "hook"] == ["new"]

    async def test_an_artefact_that_returns_with_another_digest_is_a_mutation(self, watch, index):
        marks = []
        for data in (b"first", b"first", b"second"):
            index.add("tide-1.1.tar.gz", data)
            await watch.crawl()
            marks += [change.mutated for change in watch.changes]
            del index.files["tide-1.1.tar.gz"]
            await watch.crawl()
        assert marks == [False, False, True]

    async def test_a_project_with_no_wheel_that_fits_is_reported(self, watch):
        watch.keys["wheels"] = "*manylinux*"
        assert await watch.crawl() == []
        assert "no wheel of tide fits `wheels`" in watch.reasons

    async def test_losing_most_releases_at_once_is_held(self, watch, index):
        for minor in range(2, 20):
            index.add(f"tide-1.{minor}.tar.gz")
        watch.keys["versions"] = "all"
        await watch.crawl()
        for minor in range(2, 13):
            del index.files[f"tide-1.{minor}.tar.gz"]
        assert (await watch.crawl(), watch.report.held) == ([], 11)
        await watch.crawl()
        assert [(change.type, change.entry.kind) for change in watch.changes] == [("removed", "release")] * 11


@pytest.mark.parametrize("way", ["api", "pages"])
async def test_a_difference_in_a_published_release_is_a_mutation(database, way):
    cdn = Jsdelivr()
    files = cdn.publish("npm/tide", "1.0.0", FILES)
    with Server(cdn) as site:
        api = {"packages": ["npm/tide"], "api_url": site.url, "cdn_url": site.url}
        watch = Watch(database, type="jsdelivr", **(api if way == "api" else {"url": f"{site.url}/npm/tide@1.0.0/"}))
        await watch.crawl()
        files |= {"a.js": b"longer", "new/c.js": b"3"}
        del files["lib/b.js"]
        assert await watch.crawl() == []
        await watch.crawl(full=True)
    assert sorted((it.type, it.entry.key) for it in watch.changes if it.mutated) == [
        ("added", "new/c.js"),
        ("changed", "a.js"),
        ("removed", "lib/b.js"),
    ]


async def test_a_release_reached_by_another_url_is_not_removed(database):
    cdn = Jsdelivr()
    cdn.publish("npm/tide", "1.0.0", FILES)
    with Server(cdn) as site:
        watch = Watch(database, type="jsdelivr", url=f"{site.url}/npm/tide@1.0.0/")
        await watch.crawl()
        for selector in ("1", "1.0.0"):
            watch.keys["url"] = f"{site.url}/npm/tide@{selector}/"
            assert await watch.crawl() == []


async def test_a_release_that_is_promoted_to_latest_is_news(database):
    cdn = Jsdelivr()
    for version in ("1.0.0", "1.1.0"):
        cdn.publish("npm/tide", version, FILES)
    with Server(cdn) as site:
        watch = Watch(database, type="jsdelivr", packages=["npm/tide"], api_url=site.url, cdn_url=site.url)
        for latest in ("1.0.0", "1.1.0"):
            cdn.tags["npm/tide"] = {"latest": latest}
            await watch.crawl()
    assert {(it.entry.package, it.baseline) for it in watch.changes} == {("pkg:npm/tide@1.1.0", False)}


async def test_each_file_is_set_against_the_version_before_whether_that_is_stored_or_new(database):
    cdn = Jsdelivr()
    files = {"same.js": "1", "edited.js": "1", "becomes-a-folder": "1", "dist/app.0a1b2c3d.js": "1"}
    cdn.publish("npm/tide", "1.0.0", files)
    with Server(cdn) as site:
        watch = Watch(database, type="jsdelivr", packages=["npm/tide"], api_url=site.url, cdn_url=site.url, versions=3)
        await watch.crawl()
        later = {"same.js": "1", "edited.js": "2", "becomes-a-folder/a.js": "1", "dist/app.4e5f6a7b.js": "2"}
        cdn.publish("npm/tide", "1.1.0", later | {"copy.js": "1"})
        cdn.publish("npm/tide", "1.2.0", later | {"edited.js": "1"})
        await watch.crawl()

    def deltas(version):
        added = (it for it in watch.changes if it.entry.listing == f"pkg:npm/tide@{version}")
        return {it.entry.key: it.delta for it in added if it.entry.kind in ("file", "dir")}

    same = dict.fromkeys([*later, "dist", "becomes-a-folder"], "same")
    assert deltas("1.1.0") == same | {
        **dict.fromkeys(["edited.js", "package.json", "dist/app.4e5f6a7b.js"], "changed"),
        **dict.fromkeys(["copy.js", "becomes-a-folder", "becomes-a-folder/a.js"], "new"),
    }
    assert deltas("1.2.0") == same | {"edited.js": "changed", "package.json": "changed"}
