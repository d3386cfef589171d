"""A repository's update on the pages: one line, and no sign of a withdrawal."""

from dataclasses import replace

from tests.support.crawling import Watch
from tests.support.repositories.imitations import Apt, Package
from tests.support.server import Server

FOO, BAR, BAZ = Package("libfoo"), Package("bar", depends=("libfoo",)), Package("baz")


async def test_an_update_and_a_withdrawal(web, database):
    apt = Apt()
    with Server(apt) as site:
        watch = Watch(database, **apt.keys(site))
        for packages in ([FOO, BAR, BAZ], [replace(FOO, version="1.2-2"), BAR]):
            apt.publish(packages)
            await watch.crawl()

    assert (await web.get("/")).texts(".tally > span") == ["1 release", "1 delisted"]
    changes = await web.get("/changes", q="baseline:false")
    assert sorted(changes.texts(".lines li a")) == ["baz 1.2-1", "libfoo 1.2-1 → 1.2-2"]
    assert len((await web.get(changes.link("libfoo 1.2-1 → 1.2-2"))).texts(".lines li")) == 4

    badges = (await web.get("/package", purl="pkg:deb/acme/libfoo")).texts(".badge")
    assert ("replaced" in badges, "delisted" in badges) == (True, False)
    build = await web.get("/listing", source="site", listing="pkg:deb/acme/libfoo@1.2-2?arch=amd64")
    assert "bar 1.2-1" in " ".join(build.texts("main a"))
