"""A source's `url` is edited to a folder within its tree, or to one above it."""

import pytest

from tests.support.autoindex import autoindex
from tests.support.crawling import Watch
from tests.support.downloads.imitations import Store
from tests.support.server import Reply, Server

FILES = ["pub/README", "pub/a.zip", "pub/docs/b.pdf", "pub/sub dir/README", "pub/sub dir/docs/c.pdf"]
TOP, FOLDER = "/builds/pub/", "/builds/pub/sub%20dir/"


class Site:
    def __init__(self, kind):
        self.kind, self.files, self.is_down = kind, {path: path.encode() for path in FILES}, False

    def __call__(self, request):
        if self.is_down:
            return Reply(status=403)
        if self.kind == "bucket":
            return Store(self.files)(request)
        tree = {}
        for path, body in self.files.items():
            *folders, name = path.split("/")
            folder = tree
            for step in folders:
                folder = folder.setdefault(step, {})
            folder[name] = len(body)
        return autoindex(tree, "/builds/")(request)


@pytest.fixture(params=["directory", "bucket"])
def site(request):
    return Site(request.param)


@pytest.fixture
def crawl(database, site):
    """Crawls from a path, and gives the files in the index and all news so far."""
    with Server(site) as server:
        watch = Watch(database, type=site.kind, url=server.url)

        async def crawl(path, **options):
            watch.keys["url"] = server.url + path
            await watch.crawl(**options)
            files = {entry.path for entry in await watch.entries() if entry.kind == "file"}
            return files, [(it.type, it.entry.path) for it in await watch.log() if not it.baseline], watch.reasons

        yield crawl


WHOLE = {path.removeprefix("pub/") for path in FILES}


async def test_a_url_that_was_a_folder_from_the_start_is_corrected_without_news(site, crawl):
    await crawl(FOLDER)
    site.is_down = True
    files, _, reasons = await crawl(TOP)
    assert (files, "403" in reasons) == ({"README", "docs/c.pdf"}, True)
    site.is_down = False
    assert await crawl(TOP, quick=True) == (WHOLE, [], "")
    site.files["pub/sub dir/new.zip"] = b"1"
    assert (await crawl(TOP))[1] == [("added", "sub dir/new.zip")]


async def test_a_slip_into_a_folder_is_refused_and_loses_no_news(site, crawl):
    await crawl(TOP)
    site.files["pub/new.zip"] = b"1"
    for quick in (False, True, False):
        files, news, reasons = await crawl(FOLDER, quick=quick)
        assert (files, news) == (WHOLE, [])
        assert "--accept-removals" in reasons
    assert await crawl(TOP) == (WHOLE | {"new.zip"}, [("added", "new.zip")], "")


async def test_the_folder_alone_can_be_watched_from_now_on(crawl):
    await crawl(TOP)
    assert await crawl(FOLDER, accept_removals=True) == ({"README", "docs/c.pdf"}, [], "")
    assert await crawl(FOLDER) == ({"README", "docs/c.pdf"}, [], "")


async def test_a_tree_that_has_moved_into_a_new_folder_carries_on(site, crawl):
    await crawl(TOP)
    site.files = {path.replace("pub/", "pub/v2/"): body for path, body in site.files.items()} | {"pub/v2/new.zip": b"1"}
    assert await crawl(TOP + "v2/") == (WHOLE | {"new.zip"}, [("added", "new.zip")], "")
