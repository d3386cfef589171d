"""A package named by exact versions alone is read without its version list."""

from tests.support.crawling import Watch, failing
from tests.support.jsdelivr import Jsdelivr
from tests.support.server import Reply, Server

RELEASE = "pkg:npm/tide@1.0.0"


async def test_a_pin_gives_its_files_while_the_version_list_is_down(database):
    cdn, faults = Jsdelivr(), {"/v1/packages/npm/tide": Reply(status=500)}
    cdn.publish("npm/tide", "1.0.0")
    with Server(failing(cdn, faults)) as site:
        watch = Watch(database, type="jsdelivr", packages=["npm/tide@1.0.0"], api_url=site.url, cdn_url=site.url)
        assert await watch.crawl() == [("added", "package.json")]
        assert "500" in watch.reasons
        faults.clear()
        assert await watch.crawl() == [("added", RELEASE)]
    assert all(change.baseline for change in await watch.log())


async def test_an_unpublished_pin_leaves_once_though_its_files_are_still_served(database):
    cdn = Jsdelivr()
    cdn.publish("npm/tide", "1.0.0")
    with Server(cdn) as site:
        watch = Watch(database, type="jsdelivr", packages=["npm/tide@1.0.0"], api_url=site.url, cdn_url=site.url)
        await watch.crawl()
        cdn.branches["npm/tide"] = cdn.releases.pop("npm/tide")
        assert await watch.crawl() == [("removed", RELEASE)]
        assert await watch.crawl(full=True) == []
