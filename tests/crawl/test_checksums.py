"""`checksums` and `immutable`, on a directory index."""

import hashlib
from datetime import timedelta

import pytest

from listwatch.present.wording import what_changed
from tests.support.alerts import all_alerts, crawl
from tests.support.autoindex import MODIFIED, autoindex
from tests.support.crawling import Watch
from tests.support.diffing import diff
from tests.support.downloads.imitations import Store, sha256, sums
from tests.support.server import Reply, Server

SAID = "its listed checksum did not change"


class Mirror:
    """An index of `files`, by path, whose times stand still unless `times` says otherwise."""

    def __init__(self, files):
        self.files, self.times, self.faults = files, {}, {}

    def __call__(self, request):
        if (path := request.path[1:]) in self.files:
            return self.faults.get(path) or Reply(self.files[path], content_type="application/octet-stream")
        tree = {}
        for path, body in self.files.items():
            *folders, name = path.split("/")
            folder = tree
            for it in folders:
                folder = folder.setdefault(it, {})
            folder[name] = len(body), self.times.get(path, MODIFIED)
        return autoindex(tree)(request)


@pytest.fixture
def mirror():
    files = {"a.iso": b"aaa", "sub/deep/b.iso": b"bbb"}
    return Mirror(files | {"SHA256SUMS": sums(files)})


@pytest.fixture
def site(mirror):
    with Server(mirror) as server:
        yield server


@pytest.fixture
def watch(database, site):
    return Watch(database, type="directory", url=site.url, checksums=True, immutable=["*.iso"])


async def digests(watch):
    return {it.path: it.sha256 or it.sha1 for it in await watch.entries() if it.sha256 or it.sha1}


async def test_turning_checksums_on_gives_digests_and_no_news(mirror, site, watch):
    sha1, sha512 = (hashlib.new(name, b"c").hexdigest() for name in ("sha1", "sha512"))
    mirror.files |= {"c.jar": b"c", "c.jar.sha1": f"{sha1}  /build/out.jar".encode(), "c.jar.md5": b"0" * 32}
    mirror.files |= {"d.zip": b"c", "d.zip.sha512": f"{sha512}\r\n".encode("utf-16"), "a.iso.sha1": b"1" * 40}
    watch.keys["checksums"] = False
    await watch.crawl()
    assert all(it.endswith("/") for it in site.targets)
    watch.keys["checksums"] = True
    assert (await watch.crawl(), watch.reasons) == ([], "")
    assert await digests(watch) == {"a.iso": sha256(b"aaa"), "sub/deep/b.iso": sha256(b"bbb"), "c.jar": sha1}
    assert [it.attrs for it in await watch.entries() if it.name == "d.zip"] == [{"sha512": sha512}]
    assert sorted(it for it in site.targets if not it.endswith("/")) == ["/SHA256SUMS", "/c.jar.sha1", "/d.zip.sha512"]
    watch.keys["checksums"] = False
    assert await watch.crawl() == []


@pytest.mark.parametrize("path", ["a.iso", "sub/deep/b.iso"])
async def test_a_replacement_that_no_index_page_shows_is_found(mirror, watch, path):
    await watch.crawl()
    old = mirror.files[path]
    mirror.files["SHA256SUMS"] = mirror.files["SHA256SUMS"].replace(sha256(old).encode(), sha256(b"new").encode())
    assert await watch.crawl() == [("changed", path)]
    [change] = watch.changes
    assert (change.before, change.entry.sha256, change.mutated) == ({"sha256": sha256(old)}, sha256(b"new"), True)
    assert SAID not in what_changed(change)


async def test_a_file_that_outlives_its_checksum_is_said_to_and_loses_it(mirror, watch):
    await watch.crawl()
    mirror.files["a.iso"] = b"longer"
    assert await watch.crawl() == [("changed", "a.iso")]
    assert SAID in what_changed(watch.changes[0])
    assert watch.changes[0].entry.attrs == {"stale_checksum": sha256(b"aaa")}
    assert await watch.crawl(full=True) == []
    assert "a.iso" not in await digests(watch)

    mirror.files["SHA256SUMS"] = sums({it: mirror.files[it] for it in ("a.iso", "sub/deep/b.iso")})
    assert await watch.crawl() == []
    assert [(it.sha256, it.attrs) for it in await watch.entries() if it.name == "a.iso"] == [(sha256(b"longer"), {})]


async def test_a_file_with_only_a_new_time_is_said_to_and_keeps_its_digest(mirror, watch):
    await watch.crawl()
    mirror.times["a.iso"] = MODIFIED + timedelta(hours=1)
    assert await watch.crawl() == [("changed", "a.iso")]
    assert SAID in what_changed(watch.changes[0])
    assert await watch.crawl() == []
    assert (await digests(watch))["a.iso"] == sha256(b"aaa")


async def test_each_replacement_of_an_immutable_file_is_an_alert(database, mirror, watch):
    await crawl(database, watch.keys)
    for hours in (1, 2):
        mirror.times["a.iso"] = MODIFIED + timedelta(hours=hours)
        await crawl(database, watch.keys)
    alerts = await all_alerts(database)
    assert [(it.level, SAID in it.reasons[0].text) for it in alerts] == [("high", True)] * 2


@pytest.mark.parametrize(
    ("checksums", "body", "hours", "mutated"),
    [(False, b"aaa", 0, 0), (False, b"four", 0, 1), (False, b"bad", 1, 1), (True, b"bad", 0, 1), (True, b"aaa", 1, 0)],
)
async def test_an_immutable_file_that_comes_back_as_another_is_an_alert(
    database, mirror, watch, checksums, body, hours, mutated
):
    watch.keys["checksums"] = checksums
    await crawl(database, watch.keys)
    del mirror.files["a.iso"]
    await crawl(database, watch.keys)
    mirror.files |= {"a.iso": body, "SHA256SUMS": sums({"a.iso": body, "sub/deep/b.iso": b"bbb"})}
    mirror.times["a.iso"] = MODIFIED + timedelta(hours=hours)
    await crawl(database, watch.keys)
    assert ["came back as another" in it.reasons[0].text for it in await all_alerts(database)] == [True] * mutated


async def test_only_a_change_to_an_immutable_file_is_a_mutation(mirror, watch):
    watch.keys["checksums"] = False
    await watch.crawl()
    mirror.files |= {"a.iso": b"longer", "SHA256SUMS": b"other", "new.iso": b""}
    del mirror.files["sub/deep/b.iso"]
    assert len(await watch.crawl()) == 6
    assert [it.entry.key for it in watch.changes if it.mutated] == ["a.iso"]


@pytest.mark.parametrize(
    ("fault", "reason", "goes_on"),
    [
        (Reply(status=403), "SHA256SUMS was not read: HTTP 403", True),
        (Reply("<html>Sign in</html>"), "no line with a digest", True),
        (Reply(f"{'0' * 64}  a.iso\n{'1' * 64}  a.iso\n"), "disagree about a.iso", True),
        (Reply(status=503), "the checksum file SHA256SUMS: HTTP 503", False),
    ],
)
async def test_a_faulty_checksum_file_is_reported_and_takes_no_digest_away(mirror, watch, fault, reason, goes_on):
    await watch.crawl()
    known = await digests(watch)
    mirror.faults["SHA256SUMS"], mirror.files["new"] = fault, b""
    assert await watch.crawl() == ([("added", "new")] if goes_on else [])
    assert reason in watch.reasons
    assert await digests(watch) == known
    watch.keys["exclude"] = ["SHA256SUMS"]
    await watch.crawl()
    assert watch.report.ok


async def test_a_diff_with_the_upstream_finds_a_replacement_of_the_same_size(database, mirror, watch):
    files = mirror.files | {"a.iso": b"AAA"}
    files["SHA256SUMS"] = sums({it: files[it] for it in ("a.iso", "sub/deep/b.iso")})
    with Server(Store(files)) as upstream, Server(lambda request: retagged(Store(files)(request))) as copy:
        for name, server in (("upstream", upstream), ("copy", copy)):
            await Watch(database, name, type="bucket", url=f"{server.url}/builds", checksums=True).crawl()
    await watch.crawl()
    assert [(it.entry.path, it.fields) for it in (await diff(database, "upstream", "site")).rows] == [
        ("a.iso", ("sha256",))
    ]
    assert (await diff(database, "upstream", "copy")).rows == []


def retagged(reply):
    """Another store makes other ETags of the same bytes."""
    reply.body = reply.body.replace('<ETag>"', '<ETag>"2-') if isinstance(reply.body, str) else reply.body
    return reply


@pytest.mark.parametrize("spelled", ["dist/a.iso", "/build/out/a.iso", ".\\a.iso", "C:\\out\\a.iso", "../a.iso"])
async def test_a_list_may_name_a_file_by_its_path_in_the_build(mirror, watch, spelled):
    mirror.files["SHA256SUMS"] = f"{sha256(b'aaa')} *{spelled}\r\n".encode()
    await watch.crawl()
    assert (await digests(watch), watch.reasons) == ({"a.iso": sha256(b"aaa")}, "")


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ("{0}  sub/a.iso", ""),
        ("{0}  linux/a.iso\n{1}  mac/a.iso", "names no file that is here"),
        ("{0}  gone.iso", "names no file that is here"),
        ("{0}{0}  a.iso", "none of its digests is a whole sha256"),
    ],
)
async def test_a_digest_that_may_be_another_files_is_not_given(mirror, watch, lines, said):
    mirror.files["SHA256SUMS"] = lines.format(sha256(b"1"), sha256(b"2")).encode()
    await watch.crawl()
    assert await digests(watch) == {}
    assert said in watch.reasons
    assert watch.report.ok == (not said)


@pytest.mark.parametrize("name", ["hashes.txt", "SHA256SUM", "tool-1.2.DIGESTS", "sha256.sum", "checksums-1.2", "SUMS"])
async def test_a_list_with_an_unusual_name_is_read_and_is_no_fault_if_it_is_something_else(mirror, watch, name):
    mirror.files[name] = mirror.files.pop("SHA256SUMS")
    await watch.crawl()
    assert (await digests(watch)).keys() == {"a.iso", "sub/deep/b.iso"}
    mirror.files[name] = b"Recipes with corned beef"
    await watch.crawl()
    assert watch.reasons == ""


async def test_a_list_that_arrives_before_its_file_is_not_stale(mirror, watch):
    async def iso():
        await watch.crawl()
        [entry] = [it for it in await watch.entries() if it.name == "a.iso"]
        return entry.sha256, entry.attrs

    await iso()
    mirror.files["SHA256SUMS"] = sums({"a.iso": b"newer"})
    await iso()
    await iso()
    mirror.files["a.iso"] = b"newer"
    assert await iso() == (sha256(b"newer"), {})
    mirror.files["a.iso"] = b"tampered with"
    assert await iso() == (None, {"stale_checksum": sha256(b"newer")})
