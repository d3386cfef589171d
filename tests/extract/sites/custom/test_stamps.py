"""Which stamp belongs to which followed link."""

import pytest
from pydantic import ValidationError

from tests.support.custom import extract, html, table

NAME = {"rows": "li", "fields": {"name": "@"}}


def stamps(body, **keys):
    return {link.listing: link.stamp for link in extract(body, **(NAME | keys)).links}


def test_a_stamp_is_in_its_links_own_row():
    rows = [('<a href="/a">a</a> <a href="/a">again</a>', "2026-02-03"), ('<a href="/b">b</a>', "")]
    page = html(table(*rows, ('<a href="/c">c</a>', "7 files")))
    assert stamps(page, follow="td a", stamp="td + td") == {"/a": "2026-02-03", "/b": "", "/c": "7 files"}
    links = extract(page, follow="td a", stamp="td + td", **NAME).links
    assert [link.stamp_time for link in links] == [1770076800, None, None]


def test_a_stamp_may_be_an_attribute_or_lie_beside_its_link():
    page = html('<dl><dt><a href="/a" title="1">a</a><dd>x<dt><a href="/b" title="2">b</a><dd>y</dl>')
    assert stamps(page, follow="a", stamp="a @title") == {"/a": "1", "/b": "2"}
    assert stamps(page, follow="a", stamp="dd") == {"/a": "x", "/b": "y"}


@pytest.mark.parametrize("stamp", ["lastmod", "sitemap > lastmod"])
def test_an_index_of_sitemaps(stamp):
    maps = "<sitemap><loc>/a.xml</loc></sitemap><sitemap><lastmod>2026-02-03</lastmod><loc>/b.xml</loc></sitemap>"
    page = f'<sitemapindex xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{maps}</sitemapindex>'
    assert stamps(page, syntax="xml", follow="sitemap > loc", stamp=stamp) == {"/a.xml": "", "/b.xml": "2026-02-03"}


@pytest.mark.parametrize(
    ("follow", "stamp"),
    [
        ("items[].to.url", "serial"),
        ("items[].to.url", "items[].serial"),
        ("items[*].to.url", "serial"),
        ("items[?to.url != 'a].b'].to.url", "serial"),
        ("items[0:3].to.url", "serial"),
    ],
)
def test_in_json_a_missing_stamp_shifts_no_other(follow, stamp):
    items = [{"to": {"url": "/a"}}, {"serial": 1}, {"to": {"url": "/b"}, "serial": 0}]
    assert stamps({"items": items}, rows="rows", follow=follow, stamp=stamp) == {"/a": "", "/b": "0"}


def test_in_lines_a_stamp_is_in_its_links_line():
    keys = {"syntax": "lines", "rows": "^file", "follow": r"^dir (\S+)", "stamp": r" (\d+)$"}
    assert stamps("dir /a 12\ndir /b\n", **keys) == {"/a": "12", "/b": ""}


def test_a_stamp_needs_follow_and_must_be_a_selector():
    with pytest.raises(ValidationError, match="`stamp` needs `follow`"):
        stamps("", stamp="td")
    with pytest.raises(ValidationError, match="stamp: "):
        stamps("", follow="td a", stamp="td >")
