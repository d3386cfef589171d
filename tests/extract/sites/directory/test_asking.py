"""What a page leaves in doubt is asked of the server: a row's kind, and whether a directory is a link to one above."""

import pytest

from listwatch.extract.sites.directory import extractor
from listwatch.extract.sites.directory.extractor import DirectoryExtractor
from tests.support.autoindex import autoindex, paths, render
from tests.support.crawling import Watch
from tests.support.server import Reply, Server


class Unmarked:
    """A tree whose pages show a directory just as they show a file. `cell` gives the text beside each name."""

    def __init__(self, tree, cell=lambda item: "", *, redirects=True, title="Index of"):
        self.tree, self.cell, self.redirects, self.title, self.faults = tree, cell, redirects, title, {}

    def __call__(self, request):
        item = self.tree
        for name in filter(None, request.path.split("/")):
            item = item.get(name) if isinstance(item, dict) else None
        if fault := self.faults.get(request.path):
            return fault
        if not isinstance(item, dict):
            if item is None or request.path.endswith("/"):
                return Reply(status=404)
            return Reply("x", content_type="text/html" if "page" in request.path else "text/plain")
        if self.redirects and not request.path.endswith("/"):
            return Reply(status=301, headers={"Location": request.path + "/"})
        rows = "".join(f'<tr><td><a href="{name}">{name}</a><td>{self.cell(own)}' for name, own in item.items())
        return Reply(f"<html><title>{self.title} {request.path}</title><body><table>{rows}</table></body></html>")


def tree():
    return {"LICENSE": 9, "a-page": 5, "tool.tar.gz": 7, "tool-1.2": {"a.zip": 1, "example.org": {"b.zip": 2}}}


async def found(watch):
    return {(entry.kind, entry.path) for entry in await watch.entries()}


def heads(site):
    return [request.path for request in site.requests if request.method == "HEAD"]


CELLS = {
    "nothing": lambda item: "",
    "a time": lambda item: "2026-02-03 16:05",
    "one block": lambda item: 4096,
    "a dash": lambda item: "2026-02-03 16:05<td>-",
}


@pytest.mark.parametrize("redirects", [True, False])
@pytest.mark.parametrize("cell", CELLS)
async def test_the_server_tells_directories_from_files_and_is_asked_once(database, cell, redirects):
    server = Unmarked(tree(), CELLS[cell], redirects=redirects)
    with Server(server) as site:
        watch = Watch(database, type="directory", url=site.url + "/")
        await watch.crawl()
        assert (await found(watch), watch.reasons) == (paths(server.tree), "")
        assert not [path for path in heads(site) if path.endswith((".zip", ".gz"))]
        site.requests.clear()
        assert await watch.crawl() == []
        server.tree["NEWS"] = 3
        assert len(await watch.crawl()) == 1
        assert heads(site) == ["/NEWS"]


async def test_a_page_is_read_once_however_many_questions_it_raises(database, monkeypatch):
    read, urls = extractor._read, []
    monkeypatch.setattr(extractor, "_read", lambda page, *more: urls.append(page.url) or read(page, *more))
    with Server(Unmarked(tree(), redirects=False)) as site:
        await Watch(database, type="directory", url=site.url + "/").crawl()
    assert heads(site)
    assert len(urls) == len(set(urls)) == 3


async def test_a_new_answer_is_news_though_the_page_is_the_same_and_the_source_was_edited(database):
    server = Unmarked({"a.zip": 1, "b.zip": 1, "tool": 1})
    with Server(server) as site:
        watch = Watch(database, type="directory", url=site.url + "/")
        await watch.crawl()
        server.tree["tool"] = {"c.zip": 1}
        watch.keys["exclude"] = ["*.tmp"]
        await watch.crawl(full=True)
    news = {(change.type, change.entry.key) for change in watch.changes if not change.baseline}
    assert news == {("removed", "tool"), ("added", "tool"), ("added", "tool/c.zip")}


async def test_a_file_that_was_guessed_to_be_a_directory_keeps_its_size(database):
    with Server(
        Unmarked({"a.zip": 1, "blob": 1, "sub": {"b.zip": 1}}, lambda item: "4096<td>2026-02-03", title="Files")
    ) as site:
        watch = Watch(database, type="directory", url=site.url + "/")
        await watch.crawl()
    sizes = {entry.path: entry.size for entry in await watch.entries()}
    assert sizes == {"a.zip": 4096, "blob": 4096, "sub": None, "sub/b.zip": 4096}


async def test_a_server_that_marks_its_directories_is_asked_nothing(database):
    with Server(autoindex({"LICENSE": 4096, "sub": {"README": 0, "v1.2": 512}})) as site:
        await Watch(database, type="directory", url=site.url + "/").crawl()
        await Watch(database, "leaf", type="directory", url=site.url + "/sub/").crawl()
    assert heads(site) == []


@pytest.mark.parametrize(
    "refusal",
    [
        Reply(status=403),
        Reply(status=404),
        Reply(status=500),
        Reply(status=302, headers={"Location": "http://127.0.0.1:9/LICENSE"}),
    ],
)
async def test_a_refusal_leaves_the_row_as_the_page_has_it(database, refusal):
    server = Unmarked(tree())
    server.faults["/LICENSE"] = refusal
    with Server(server) as site:
        watch = Watch(database, type="directory", url=site.url + "/", retries=0)
        await watch.crawl()
    assert (await found(watch), watch.reasons) == (paths(server.tree), "")


async def test_an_outage_decides_nothing(database):
    server = Unmarked(tree())
    server.faults["/tool-1.2"] = Reply(status=503)
    with Server(server) as site:
        watch = Watch(database, type="directory", url=site.url + "/", retries=0)
        await watch.crawl()
        assert "503" in watch.reasons
        server.faults.clear()
        await watch.crawl()
    assert await found(watch) == paths(server.tree)
    assert all(change.baseline for change in await watch.log())


async def crawl_as_the_release_did(watch, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(DirectoryExtractor, "version", 2)
        patch.setattr(extractor, "_settle_kinds", lambda *_: {})
        patch.setattr(extractor, "_is_alias", lambda *_: None)
        await watch.crawl()
    return max(change.id for change in await watch.log())


async def news_since(watch, last):
    return [(change.type, change.entry.path) for change in await watch.log(last) if not change.baseline]


@pytest.mark.parametrize("added", [[], ["new.zip"]])
async def test_a_directory_that_was_taken_for_a_file_is_no_news(database, monkeypatch, added):
    server = Unmarked(tree())
    with Server(server) as site:
        watch = Watch(database, type="directory", url=site.url + "/")
        last = await crawl_as_the_release_did(watch, monkeypatch)
        assert ("file", "tool-1.2") in await found(watch)
        server.tree |= dict.fromkeys(added, 1)
        await watch.crawl()
    assert await found(watch) == paths(server.tree)
    assert await news_since(watch, last) == [("added", name) for name in added]


def mirror():
    """A tree with `ubuntu -> .` at its top and `up -> ..` further down."""
    top = {"README": 9, "pool": {"a.deb": 1, "main": {"b.deb": 2}}}
    top["ubuntu"], top["pool"]["main"]["up"] = top, top["pool"]
    return top


MIRRORED = {("file", it) for it in ("README", "pool/a.deb", "pool/main/b.deb")}
MIRRORED |= {("dir", it) for it in ("pool", "pool/main", "pool/main/up", "ubuntu")}


@pytest.mark.parametrize("quick", [False, True])
async def test_a_link_to_a_directory_above_is_listed_and_not_entered(database, quick):
    top = mirror()
    with Server(autoindex(top)) as site:
        watch = Watch(database, type="directory", url=site.url + "/")
        await watch.crawl()
        assert (await found(watch), watch.reasons) == (MIRRORED, "")
        top["NEWS.txt"] = 1
        assert len(await watch.crawl(quick=quick)) == 1
        assert (await watch.crawl(), await watch.crawl(full=True), watch.reasons) == ([], [], "")


async def test_it_stays_a_link_if_the_directory_changes_between_the_two_readings(database):
    top = mirror()

    def answer(request):
        if request.path == "/ubuntu/" and "late.zip" in top:
            top["late.zip"] += 1
        return autoindex(top)(request)

    with Server(answer) as site:
        watch = Watch(database, type="directory", url=site.url + "/")
        await watch.crawl()
        top["late.zip"] = 1
        assert len(await watch.crawl()) == 1


async def test_what_an_older_release_indexed_through_the_link_goes_quietly(database, monkeypatch):
    with Server(autoindex(mirror())) as site:
        watch = Watch(database, type="directory", url=site.url + "/")
        last = await crawl_as_the_release_did(watch, monkeypatch)
        assert await found(watch) > MIRRORED
        await watch.crawl()
        assert (await found(watch), await news_since(watch, last), watch.reasons) == (MIRRORED, [], "")


async def test_a_directory_that_only_looks_like_its_parent_is_read(database):
    hashes = {"00": {"00": {"a": 1}, "01": {"b": 1}}, "01": {"00": {"c": 1}, "01": {"d": 1}}}
    with Server(autoindex(hashes)) as site:
        watch = Watch(database, type="directory", url=site.url + "/")
        await watch.crawl()
    assert (await found(watch), watch.reasons) == (paths(hashes), "")


async def test_a_server_that_shows_one_directory_for_every_path_fails_aloud(database):
    with Server(lambda request: Reply(render(request.path, {"a.zip": 1, "sub": {}}))) as site:
        watch = Watch(database, type="directory", url=site.url + "/")
        await watch.crawl()
    assert "loop" in watch.reasons


async def test_files_may_be_included_by_their_path_through_the_link(database):
    with Server(autoindex(mirror())) as site:
        watch = Watch(database, type="directory", url=site.url + "/", include=["/ubuntu/pool/*.deb"])
        await watch.crawl()
    assert await found(watch) == {("file", "ubuntu/pool/a.deb")}
