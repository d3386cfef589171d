"""`bucket` against imitated servers, for the dialects and faults that no real one here shows."""

import os
import random
import re
from contextlib import suppress

import pytest

from listwatch.errors import ConfigError, PageError
from listwatch.extract.detection import keys_for_url
from listwatch.extract.sites.bucket import BucketExtractor
from listwatch.model.page import Page, PartNeeded
from tests.support.crawling import Watch, make_source
from tests.support.downloads.imitations import Store, sha256, spoil, sums, xml
from tests.support.fuzz import mutations
from tests.support.server import Reply, Request, Server

SEEDS = int(os.environ.get("LISTWATCH_FAULT_SEEDS", 3))
NAMES = ["a b", "a+b", "a%20b", "d/../e", "d//f", "/g", "é", "<&>", "z/1", "z/2"]


def numbered(count, prefix=""):
    return {f"{prefix}{number:02}.bin": b"x" for number in range(count)}


async def paths(watch):
    return sorted(it.path for it in await watch.entries() if it.kind == "file")


@pytest.mark.parametrize("dialect", ["s3", "v1", "strict", "azure"])
@pytest.mark.parametrize("root", ["/builds", ""])
async def test_each_dialect_and_style_is_found_and_read_whole(database, dialect, root):
    root = root or ("/account/builds" if dialect == "azure" else "")
    objects = {f"out/{name}": b"1" for name in NAMES} | {"out/": b"", "out/empty/": b"", "outside": b""}
    with Server(Store(objects, dialect, root)) as site:
        watch = Watch(database, type="bucket", url=f"{site.url}{root}/out/")
        await watch.crawl()
        assert watch.report.ok, watch.reasons
        assert await paths(watch) == sorted(NAMES)
        objects["out/z/2"] = b"2"
        del objects["out/a b"]
        assert await watch.crawl() == [("changed", "z/2"), ("removed", "a b")]
    [change] = [it for it in watch.changes if it.type == "changed"]
    assert (list(change.before["attrs"]), change.entry.sha256, change.mutated) == (["etag"], None, False)
    assert not any(it.path == "/robots.txt" for it in site.requests)


def edited(pattern, replacement):
    def answer(store, request):
        reply = store(request)
        return Reply(re.sub(pattern, replacement, reply.body), reply.status, reply.content_type)

    return answer


def without(*names):
    """A cache that drops these parameters."""

    def answer(store, request):
        request.target = re.sub(rf"(?<=[?&])({'|'.join(names)})=[^&]*", "", request.target)
        return store(request)

    return answer


@pytest.mark.parametrize(
    ("dialect", "fault", "reason"),
    [
        ("s3", edited("<NextContinuationToken>.*</NextContinuationToken>", ""), "nothing to continue it with"),
        ("s3", edited("<IsTruncated>.*</IsTruncated>", ""), "whether it is whole"),
        ("s3", edited("<Contents>.*</Contents>", ""), "counts 3 keys"),
        ("s3", edited("<Key>.*?</Key>", ""), "has no key"),
        ("s3", edited("<Contents>", "<CommonPrefixes><Prefix>d/</Prefix></CommonPrefixes><Contents>"), "shows folders"),
        ("s3", edited("<ListB", '<!DOCTYPE x [<!ENTITY a "b">]><ListB'), "DOCTYPE"),
        ("s3", edited("<Key>out/", "<Key>out/" + "a/" * 3000), "over 4,096 characters"),
        ("s3", without("continuation-token"), "names itself as the next"),
        ("s3", without("prefix"), "another prefix"),
        ("v1", without("marker"), "another marker"),
        ("azure", without("marker"), "another marker"),
        ("azure", edited("<NextMarker>.*</NextMarker>", ""), "whether it is whole"),
    ],
)
async def test_a_list_that_may_not_be_whole_removes_nothing(database, dialect, fault, reason):
    store = Store(numbered(8, "out/"), dialect)
    with Server(store) as site:
        service = "azure" if dialect == "azure" else "s3"
        watch = Watch(database, type="bucket", url=f"{site.url}/builds/out/", service=service, style="path")
        await watch.crawl()
        site.answer = lambda request: fault(store, request)
        assert await watch.crawl() == []
    assert reason in watch.reasons


async def test_empty_pages_of_azure_are_read_through(database):
    store = Store(numbered(2), "azure")

    def answer(request):
        marker = request.query.get("marker", "")
        if marker == "2020":
            return store(request)
        return xml(
            f"<EnumerationResults><Marker>{marker}</Marker><Blobs/><NextMarker>{marker}20</NextMarker></EnumerationResults>"
        )

    with Server(answer) as site:
        watch = Watch(database, type="bucket", url=f"{site.url}/builds", service="azure")
        assert await watch.crawl() == [("added", "00.bin"), ("added", "01.bin")]


async def test_include_narrows_the_prefix_and_editing_it_is_no_news(database):
    objects = numbered(5, "a/") | numbered(5, "b/") | numbered(9, "c/")
    with Server(Store(objects)) as site:
        watch = Watch(database, type="bucket", url=f"{site.url}/builds/", include=["/a/", "/a/0*", "b/01*"])
        await watch.crawl()
        assert {it.query["prefix"] for it in site.requests} == {"a/", "b/01"}
        assert await paths(watch) == [*numbered(5, "a/"), "b/01.bin"]

        watch.keys["include"] = []
        await watch.crawl()
        assert await paths(watch) == sorted(objects)
        assert all(it.baseline for it in watch.changes)

        watch.keys["include"] = ["/c/"]
        del objects["c/00.bin"]
        assert await watch.crawl() == [("removed", "c/00.bin")]
        objects["c/new"] = b""
        assert await watch.crawl() == [("added", "c/new")]
        assert not watch.changes[0].baseline


async def test_a_prefix_without_keys_is_said(database):
    with Server(Store(numbered(2, "out/"))) as site:
        watch = Watch(database, type="bucket", url=f"{site.url}/builds/otu/")
        await watch.crawl()
    assert "no key starts with 'otu/'" in watch.reasons


@pytest.mark.parametrize("dialect", ["s3", "v1", "azure"])
@pytest.mark.parametrize("include", [[], ["/v1/0*"]])
async def test_checksum_files_count_on_whichever_page_they_lie(database, dialect, include):
    files = {f"v1/{number:02}.bin": bytes([number]) for number in range(10)}
    names = list(files)
    objects = files | {
        "SHA256SUMS": sums({it: files[it] for it in names[:2] + names[8:]}),
        "v1/sha256sums.txt": sums({it[3:]: files[it] for it in names[2:5]}),
    }
    objects |= {f"{it}.sha256": sha256(files[it]).encode() for it in names[5:8]}
    with Server(Store(objects, dialect, page_size=3)) as site:
        watch = Watch(database, type="bucket", url=f"{site.url}/builds", checksums=True, include=include)
        await watch.crawl()
        assert watch.report.ok, watch.reasons
        assert {it.path: it.sha256 for it in await watch.entries() if it.sha256} == {
            it: sha256(files[it]) for it in files
        }
        site.requests.clear()
        assert await watch.crawl() == []
    assert [it.path for it in site.requests if it.path not in ("/", "/builds")] == []


@pytest.mark.parametrize("seed", range(SEEDS))
async def test_no_change_is_false_when_later_pages_fail(database, seed):
    rng, objects, weather = random.Random(seed), numbered(14), {"rate": 0}
    store = Store(objects, ["s3", "v1", "azure"][seed % 3])

    def answer(request):
        is_later = request.query.keys() & {"marker", "continuation-token"}
        return (
            spoil(store(request), rng) if rng.random() < weather["rate"] * (1 if is_later else 0.3) else store(request)
        )

    with Server(answer) as site:
        watch, failures = Watch(database, type="bucket", url=f"{site.url}/builds/"), 0
        for number in range(10):
            await watch.crawl()
            failures += not watch.report.ok
            for change in watch.changes:
                assert (change.type == "removed") == (change.entry.key not in objects)
            del objects[rng.choice(list(objects))]
            objects[rng.choice(list(objects))] += b"x"
            objects[f"{rng.randrange(20):02}-{number}"], weather["rate"] = b"", 0.25
        weather["rate"] = 0
        await watch.crawl()
    assert failures
    assert {it.key: it.size for it in await watch.entries()} == {key: len(body) for key, body in objects.items()}


@pytest.mark.parametrize("dialect", ["s3", "v1", "azure"])
def test_a_damaged_page_is_read_or_refused(dialect):
    keys = {"type": "bucket", "url": "http://127.0.0.1/builds/", "service": "azure" if dialect == "azure" else "s3"}
    extractor = BucketExtractor(make_source(**keys).options)
    [link] = extractor.start().links
    body = Store(dict.fromkeys(NAMES, b"1"), dialect, page_size=6)(Request("GET", link.url, {}, b"", 0, None)).body
    read = 0
    for mutant in mutations(body.encode(), seed=17, count=400):
        with suppress(PageError, PartNeeded):
            read += bool(extractor.extract(Page(link, link.url, mutant)).entries)
    assert read


@pytest.mark.parametrize(
    ("url", "first_request"),
    [
        ("https://b.s3.amazonaws.com/x/", "https://b.s3.amazonaws.com/?list-type=2&encoding-type=url&prefix=x%2F"),
        ("https://s3.eu-west-1.amazonaws.com/b", "https://s3.eu-west-1.amazonaws.com/b?list-type=2&encoding-type=url"),
        (
            "https://storage.googleapis.com/b?prefix=x/v1&delimiter=/",
            "https://storage.googleapis.com/b?list-type=2&encoding-type=url&prefix=x%2Fv1",
        ),
        (
            "https://a.blob.core.windows.net/c/x",
            "https://a.blob.core.windows.net/c?restype=container&comp=list&prefix=x%2F",
        ),
        ("https://b.s3.amazonaws.com/index.html", None),
        ("https://b.s3-website-eu-west-1.amazonaws.com/x/", None),
    ],
)
def test_the_large_providers_are_told_by_their_hosts(url, first_request):
    keys = keys_for_url(url)
    assert (keys and BucketExtractor(make_source(**keys).options).start().links[0].url) == first_request


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"access_key": "hush"}, "give both"),
        ({"access_key": "hush", "secret_key": "${LISTWATCH_UNSET}"}, "LISTWATCH_UNSET is not set"),
        ({"access_key": "hush", "secret_key": "hush", "service": "azure"}, "Azure takes a `sas_token`"),
        ({"url": "http://127.0.0.1/c?sv=1&sig=hush"}, "holds a signature"),
    ],
)
def test_faulty_credentials_are_refused_without_being_shown(keys, reason):
    with pytest.raises(ConfigError, match=reason) as refusal:
        make_source(**{"type": "bucket", "url": "http://127.0.0.1/b"} | keys)
    assert "hush" not in str(refusal.value)
