"""XML, lines of text and JSON in a script: the manual's recipes, and what must be refused."""

import gzip
import json
import lzma

import pytest
from pydantic import ValidationError

from listwatch.errors import NotRecognised
from listwatch.extract.sites.custom import extractor, patterns, xml_view
from tests.support.crawling import Watch
from tests.support.custom import RECIPES, URL, extract, html, recipe
from tests.support.fuzz import mutations
from tests.support.server import Reply, Server

NAMES = {"fields": {"name": "name"}}
XML = {"syntax": "xml", "rows": "row", **NAMES}
LINES = {"syntax": "lines", "rows": r"^(?P<name>\S+) (\d+)$", "fields": {"name": "name", "size": "2"}}


def keys(found):
    return [entry.key for entry in found.entries]


@pytest.mark.parametrize("title", RECIPES)
def test_a_damaged_page_is_read_or_refused(title):
    sample, options = recipe(title)
    for mutant in mutations(sample.encode(), seed=17, count=150):
        try:
            found = extract(mutant, **options)
        except NotRecognised:
            continue
        assert all(entry.key and entry.key.encode() for entry in found.entries)


@pytest.mark.parametrize("title", [title for title in RECIPES if "plain text" not in title])
def test_a_page_cut_anywhere_is_refused_or_read_in_full(title):
    sample, options = recipe(title)
    whole = extract(sample, **options).entries
    for end in range(len(sample)):
        try:
            assert extract(sample[:end], **options).entries == whole
        except NotRecognised:
            continue


@pytest.mark.parametrize(
    ("text", "options"), [("<a>\r\n<row><name>café</name></row></a>", XML), ("\r\ncafé 1  \r\n", LINES)]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress, lzma.compress])
def test_encoding_line_ends_and_packing_make_no_difference(text, options, encoding, pack):
    found = extract(pack(text.encode(encoding)), **options)
    assert (keys(found), found.problems) == (["café"], [])


@pytest.mark.parametrize(
    ("encoding", "name"), [("ISO-8859-1", "café"), ("KOI8-R", "я"), ("Shift_JIS", "あ"), ("UTF-16", "é")]
)
def test_xml_is_decoded_as_it_declares(encoding, name):
    text = f'<?xml version="1.0" encoding="{encoding}"?><a><row><name>{name}</name></row></a>'
    assert keys(extract(text.encode(encoding), **XML)) == [name]
    assert keys(extract(f"\r\n {text}".encode(encoding), **XML)) == [name]


ATOM = """<feed xmlns="urn:atom" xmlns:m="urn:media" xml:base="/base/"><link rel="next" href="?page=2"/>
<entry m:id="7" xml:lang="de"><m:title>picture</m:title><source><title>other</title></source>
<title>a &amp; <![CDATA[<b>]]></title><Title>upper</Title><link href="a%20b.zip"/><empty/></entry></feed>"""
ENTRIES = {"syntax": "xml", "rows": "entry", "namespaces": {"media": "urn:media"}, "next": "feed > link[rel=next]"}


@pytest.mark.parametrize(
    ("selector", "value"),
    [
        *{"title": "other", "> title": "a & <b>", "media|title": "picture", "Title": "upper", "empty": ""}.items(),
        *{"@id": "7", "@media:id": "7", "@media|id": "7", "@xml:lang": "de", "entry @id": "7"}.items(),
    ],
)
def test_xml_selectors(selector, value):
    found = extract(ATOM, **ENTRIES, fields={"path": "link @href", "url": "link @href", "it": selector})
    [entry] = found.entries
    assert (entry.path, entry.url, entry.attrs) == ("a b.zip", "https://example.org/base/a%20b.zip", {"it": value})
    assert ([link.url for link in found.links], found.problems) == (["https://example.org/base/?page=2"], [])


def test_an_index_of_sitemaps_leads_to_each():
    index = "<sitemapindex><sitemap><loc> https://example.org/a.xml.gz </loc></sitemap></sitemapindex>"
    assert [link.listing for link in extract(index, **recipe("A sitemap")[1]).links] == ["/a.xml.gz"]


def test_xml_that_goes_on_is_followed_or_reported():
    page = "<r><NextMarker>a+b</NextMarker><row><name>a</name></row></r>"
    assert extract(page, **XML, next="NextMarker", page_param="m").links[0].url == f"{URL}?m=a%2Bb"
    assert "page_param" in extract(page, **XML, next="NextMarker").problems[0]
    assert "lacks that attribute" in extract(page, **XML, next="NextMarker @href").problems[0]
    assert "<NextMarker>" in extract(page, **XML).problems[0]
    assert "next link" in extract(ATOM, syntax="xml", rows="entry", fields={"name": "title"}).problems[0]
    last = extract(page.replace("a+b", ""), **XML, next="NextMarker", page_param="m")
    assert (last.links, last.problems) == ([], [])


async def test_what_only_looks_like_deep_html_is_read(database):
    many = range(1100)
    pages = {
        "/xml": "<a>" + "".join(f'<row name="{n}"/>' for n in many) + "</a>",
        "/lines": "".join(f"<ada{n}> 1\n" for n in many),
    }
    with Server(lambda request: Reply(pages[request.path])) as site:
        for name, options in {"xml": XML | {"fields": {"name": "@name"}}, "lines": LINES}.items():
            watch = Watch(database, name, type="custom", url=f"{site.url}/{name}", robots=False, **options)
            assert len(await watch.crawl()) == len(many), watch.reasons


def test_xml_without_the_key_is_read_as_html_as_before():
    page = '<?xml version="1.0"?><rss><item><guid>1</guid><link>/a</link><pubDate>x</pubDate></item></rss>'
    options = {"rows": "item", "fields": {"key": "guid", "link": "link", "day": "pubdate"}}
    assert extract(page, **options).entries[0].attrs == {"link": "", "day": "x"}
    assert extract(page, **options, syntax="xml").entries[0].attrs == {"link": "/a"}


def test_a_line_that_no_key_matches_is_reported():
    text = "# list\na 1\nb 2 KB\nmore at /2\ndone\n"
    options = LINES | {"skip_lines": "^#", "end": "^done$", "next": r"^more at (\S+)"}
    found = extract(text, **options)
    assert (keys(found), found.links[0].url) == (["a"], "https://example.org/2")
    assert ["1 line, first 'b 2 KB'" in problem for problem in found.problems] == [True]
    assert extract(text, **options | {"skip_lines": "."}).problems == []
    with pytest.raises(NotRecognised, match="`end`"):
        extract(text[:-3], **options)


def test_a_blank_page_is_an_empty_list_only_if_the_source_says_so():
    assert extract("\n", **LINES, empty="^$").entries == []
    for text, options in (("\n", {}), ("\nBack soon\n", {"empty": "^$"})):
        with pytest.raises(NotRecognised, match="without rows"):
            extract(text, **LINES, **options)


RUNAWAY = "^(a|aa)+$"


@pytest.mark.parametrize(
    ("page", "options"),
    [
        ("a" * 80 + "!", {"syntax": "lines", "rows": RUNAWAY, "fields": {"name": "@"}}),
        # No line alone takes long.
        (("a" * 22 + "!\n") * 5000, LINES | {"skip_lines": RUNAWAY}),
        (html(f"<p>{'a' * 80}!</p>"), {"rows": "p", "fields": {"name": {"regex": RUNAWAY}}}),
    ],
    ids=["rows", "many lines", "field"],
)
def test_a_runaway_pattern_is_stopped(monkeypatch, page, options):
    monkeypatch.setattr(patterns, "_SECONDS", 0.05)
    with pytest.raises(NotRecognised, match="takes too long"):
        extract(page, **options)


DATA = json.dumps({"rows": [{"name": "a}; </b"}]})


@pytest.mark.parametrize(
    ("markup", "options"),
    [
        (f'<script>var x = [1]</script><script id="d" type="application/json">\n{DATA}</script>', {"script": "#d"}),
        (f"<script>if(w.data==null)w.data={DATA},w.data2=[1];neww.data=[2]</script>", {"script_after": "w.data ="}),
        (f"<p>data = [1]</p><script>data =\n JSON.parse({json.dumps(DATA)});</script>", {"script_after": "data="}),
        (f"<div data-page='{DATA.replace(chr(34), '&quot;')}'></div>", {"script": "div @data-page"}),
        (f"<script>draw({DATA})</script><script>draw({DATA})</script>", {"script_after": "draw("}),
    ],
)
def test_json_is_found_in_a_page(markup, options):
    assert keys(extract(html(markup), rows="rows", **NAMES, **options)) == ["a}; </b"]


IN_SCRIPT = {"rows": "@", "script_after": "d =", **NAMES}


@pytest.mark.parametrize(
    ("page", "options", "cause"),
    [
        ('<!DOCTYPE a [<!ENTITY e "x">]><a><row><name>&e;</name></row></a>', XML, "DOCTYPE"),
        ("<a><row><name>&nbsp;</name></row></a>", XML, "not valid XML"),
        ("<a>" * 101 + "</a>" * 101, XML, "nested more than 100"),
        ("<a>" + "<b/>" * 200 + "</a>", XML, "over 200 elements"),
        ("<Error><Code/></Error>", XML, "root <Error> holds <Code>"),
        ("<a><row><title/></row></a>", XML, "first row holds <title>"),
        (gzip.compress(b"a 1\n" * 9)[:-4], LINES, "gzip data is damaged"),
        (gzip.compress(b"a 1\n" * 2000), LINES, "holds over 4.0 KB"),
        (lzma.compress(b"a 1\n" * 9)[:-4], LINES, "xz data is damaged"),
        (lzma.compress(b"a 1\n" * 2000), LINES, "xz data holds over 4.0 KB"),
        (lzma.compress(html("<script>d = []</script>").encode()), IN_SCRIPT, "read only as JSON"),
        (bytes(range(8)) * 9, LINES, "binary"),
        (html("<p>d = []</p>"), IN_SCRIPT, "matches nothing"),
        (html("<script>e = []</script>"), IN_SCRIPT, "do not hold"),
        (html("<script>d = [{name: 'a'}]</script>"), IN_SCRIPT, "not JSON"),
        (html("<script>d = " + "[" * 5000 + "</script>"), IN_SCRIPT, "not a whole JSON"),
        (html('<script>d = []; d = [{"name": "a"}]</script>'), IN_SCRIPT, "several values"),
        (html("<script>" + "d = [];" * 21 + "</script>"), IN_SCRIPT, "several values"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 28 else "",
)
def test_a_page_that_cannot_be_trusted_is_refused_with_the_cause(monkeypatch, page, options, cause):
    monkeypatch.setattr(xml_view, "_MAX_ELEMENTS", 200)
    monkeypatch.setattr(extractor, "_MAX_UNPACKED", 4096)
    with pytest.raises(NotRecognised, match=cause):
        extract(page, **options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (XML | {"rows": "dc:row"}, r"dc\|date"),
        (XML | {"rows": "dc|row"}, "namespaces"),
        (XML | {"rows": "//row"}, "XPath"),
        (XML | {"rows": "row::text"}, "not a valid CSS"),
        (XML | {"rows": ""}, "not a valid CSS"),
        (XML | {"rows": "a ~ row"}, "too slow"),
        (XML | {"rows": "row @id"}, "must select elements"),
        (XML | {"fields": {"name": "@dc:id"}}, "prefix 'dc'"),
        (XML | {"script": "script"}, "no `syntax`"),
        (XML | {"skip_lines": "#"}, 'needs syntax = "lines"'),
        (LINES | {"namespaces": {"a": "b"}}, 'needs syntax = "xml"'),
        (LINES | {"rows": "("}, "rows: .* not a valid regular expression"),
        (LINES | {"skip_lines": "["}, "skip_lines: .* not a valid regular expression"),
        (LINES | {"fields": {"name": "3"}}, "write one of '@', 'name', '1', '2'"),
        (IN_SCRIPT | {"rows": "div > a.x"} | {"script": "a["}, "JMESPath|CSS"),
        (IN_SCRIPT | {"rows": "#files tr"}, "JMESPath"),
    ],
)
def test_a_faulty_source_is_refused_with_the_cause(options, cause):
    with pytest.raises(ValidationError, match=cause):
        extract("", **options)


def test_packed_json_is_read_as_plain_json_is():
    sample, options = recipe("A conda channel")
    found = extract(lzma.compress(sample.encode()), **options)
    assert found == extract(sample, **options)
    assert keys(found) == ["tool-0.9-h1_0.tar.bz2", "tool-1.0-h1_0.conda"]


@pytest.mark.parametrize("options", [XML, {"rows": "row", **NAMES}], ids=["as XML", "as HTML"])
def test_a_declaration_after_a_blank_line_gives_the_encoding(options):
    feed = '\r\n <?xml version="1.0" encoding="windows-1251"?><feed><row><name>Выпуск</name></row></feed>'
    assert keys(extract(feed.encode("cp1251"), **options)) == ["Выпуск"]
