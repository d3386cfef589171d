"""Lists that go on: by the `Link` header in every type, and by signs that a `custom` source does not follow."""

import hashlib
import json
from urllib.parse import quote

import pytest

from listwatch.extract.sites.custom import extractor as custom
from listwatch.fetch.pages import next_url
from listwatch.fetch.transport import Response
from tests.support.autoindex import render
from tests.support.crawling import Watch
from tests.support.server import Reply, Server, pages

API = {"type": "custom", "rows": "@", "fields": {"name": "@"}, "robots": False}


def listed(rows, link=None):
    return Reply(json.dumps(rows), content_type="application/json", headers={"Link": link and f'<{link}>; rel="next"'})


def api(rows, size=30, *, link_in_304=True, parameter="page"):
    def answer(request):
        number = int(request.query.get(parameter, 1))
        reply = listed(
            rows[(number - 1) * size : number * size], f"?{parameter}={number + 1}" if rows[number * size :] else None
        )
        reply.headers["ETag"] = f'"{hashlib.sha256(reply.body.encode()).hexdigest()}"'
        if request.headers.get("If-None-Match") == reply.headers["ETag"]:
            return Reply(status=304, headers=reply.headers if link_in_304 else {})
        return reply

    return answer


def names(count):
    return [f"r{number}" for number in range(count)]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ('<?p=1>; rel="prev", <?p=3>; rel="next", <?p=9>; rel="last"', "http://example.org/a?p=3"),
        ("</b?c=a%2Fb,c>;REL=Next", "http://example.org/b?c=a%2Fb,c"),
        ('</b>; title="x, <y>; rel=prev"; rel="last next"', "http://example.org/b"),
        ('</b>; title="rel=next"; rel=prev', ""),
        ('</b>; rel="next-archive", </c>; rel=next; anchor="/other"', ""),
        ("<ftp://example.org/>; rel=next", "ftp://example.org/"),
    ],
)
def test_the_header_is_read(header, expected):
    assert next_url("http://example.org/a", Response(200, {"Link": header})) == expected


@pytest.mark.parametrize(
    ("keys", "parameter"), [({}, "page"), ({"page_param": "page"}, "page"), ({"page_param": "page"}, "cursor")]
)
async def test_all_pages_are_read_and_a_row_added_in_front_removes_nothing(database, keys, parameter):
    rows = names(140)
    with Server(api(rows, 60, parameter=parameter)) as site:
        watch = Watch(database, url=site.url, **API, **keys)
        assert (len(await watch.crawl()), watch.report.ok) == (140, True)
        rows.insert(0, "new")
        assert (await watch.crawl(), watch.report.ok) == ([("added", "new")], True)
        rows.remove("r100")
        assert await watch.crawl() == [("removed", "r100")]


@pytest.mark.parametrize(("size", "count", "link_in_304"), [(30, 30, False), (7, 14, False), (7, 7, True)])
async def test_a_header_that_changes_over_an_unchanged_body(database, size, count, link_in_304):
    rows = names(count)
    with Server(api(rows, size, link_in_304=link_in_304)) as site:
        watch = Watch(database, url=site.url, **API)
        await watch.crawl()
        rows.append("last")
        assert (await watch.crawl(), watch.changes[0].baseline) == ([("added", "last")], False)
        rows.pop()
        assert (await watch.crawl(), watch.report.ok) == ([("removed", "last")], True)


@pytest.mark.parametrize(
    ("second", "said"),
    [
        (listed(["b"], "/2"), "the page itself"),
        (listed(["b"], "/"), "paging loop"),
        (listed(["a"], "/3"), "paging loop"),
        (listed(["b"], "http://127.0.0.1:1/3"), "outside the source's origin"),
        (listed(["b"], "mailto:x"), "not an http(s) URL"),
        (listed(["b"], "/gone"), "404"),
    ],
)
async def test_a_next_page_that_cannot_be_followed_is_reported_and_removes_nothing(database, second, said):
    table = {"/": listed(["a"], "/2"), "/2": listed(["b", "c"])}
    with Server(pages(table)) as site:
        watch = Watch(database, url=site.url, **API)
        await watch.crawl()
        table["/2"] = second
        assert await watch.crawl() == []
        assert said in watch.reasons


async def test_a_type_that_knows_nothing_of_the_header_is_paged_by_it(database):
    table = {
        "/": Reply(render("/", {"a": 1}), headers={"Link": "</?after=a>; rel=next"}),
        "/?after=a": render("/", {"b": 2, "sub": {}}),
        "/sub/": render("/sub/", {"c": 3}),
    }
    with Server(pages(table)) as site:
        watch = Watch(database, type="directory", url=site.url)
        assert [key for _, key in await watch.crawl()] == ["a", "b", "sub", "sub/c"]


async def test_the_pages_that_format_1_left_unread_are_baseline(database):
    rows = names(7)
    with Server(api(rows, 7, link_in_304=False)) as site:
        watch = Watch(database, url=site.url, **API)
        await watch.crawl()
        async with database.write() as transaction:
            transaction.execute("UPDATE page SET memo = replace(memo, ?, '')", ',"link_header":true')
        rows += [f"later{number}" for number in range(12)]
        assert len(await watch.crawl()) == watch.report.baseline == 12


def bucket(keys):
    def answer(request):
        start = int(request.query.get("continuation-token", "a+/0=")[3:-1])
        more = start + 1000 < len(keys)
        token = (
            f"<NextContinuationToken>a+/{start + 1000}=</NextContinuationToken>" if more else "<NextContinuationToken/>"
        )
        rows = "".join(f"<Contents><Key>{quote(key)}</Key></Contents>" for key in keys[start : start + 1000])
        body = f"<ListBucketResult>{token}<IsTruncated>{str(more).lower()}</IsTruncated>{rows}</ListBucketResult>"
        return Reply(f'<?xml version="1.0" encoding="UTF-8"?>\n{body}', content_type="application/xml")

    return answer


@pytest.mark.parametrize(
    ("keys", "count", "said"),
    [
        ({"next": "NextContinuationToken", "page_param": "continuation-token"}, 2500, ""),
        ({"next": "NextContinuationToken"}, 1000, "set `page_param`"),
        ({}, 1000, "the list is incomplete"),
    ],
)
async def test_an_xml_list_is_read_whole_or_reported(database, keys, count, said):
    rows = names(2500)
    with Server(bucket(rows)) as site:
        watch = Watch(
            database, type="custom", url=site.url, rows="Contents", fields={"name": "Key"}, robots=False, **keys
        )
        assert (len(await watch.crawl()), watch.report.ok) == (count, not said)
        assert said in watch.reasons
        rows.insert(0, "new")
        assert await watch.crawl() == [("added", "new")]


async def test_the_pages_that_an_older_extractor_left_unread_are_baseline(database, monkeypatch):
    keys = {"rows": "Contents", "next": "NextContinuationToken", "page_param": "continuation-token"}
    with Server(bucket(names(1010))) as site:
        watch = Watch(database, type="custom", url=site.url, fields={"name": "Key"}, robots=False, **keys)
        with monkeypatch.context() as older:
            older.setattr(custom.CustomExtractor, "version", 1)
            older.setattr(custom, "next_link", lambda *_: None)
            assert len(await watch.crawl()) == 1000
        assert len(await watch.crawl()) == watch.report.baseline == 10
