import json
from datetime import UTC, datetime
from html import escape

import pytest

from listwatch.errors import NotRecognised
from listwatch.extract.sites.filesearch.extractor import FilesearchExtractor
from listwatch.model.entry import Entry
from listwatch.model.page import Link, Page
from tests.support.autoindex import render
from tests.support.captured import SITES, needs_captured
from tests.support.fuzz import mutations

URL = "https://search.example.org/?q=%2Bhost%3Aa+b"
HEADER = "<h1>File Search Engine</h1><ul><li>Search</li><li>Syntax</li><li>Fields</li><li><a href=/a>API</a></li></ul>"
ROWS = [
    ("192.0.2.7", "db  2020-01-02 9KB.sql", "/old site/1.0/", "Denmark", "3B Net A/S", "application/x-bzip2", "1.50KB"),
    ("files.example.org", "a&b · c.py", "/", "Côte d'Ivoire", "example.net", "text/x-python", "0.00B"),
    ("2001:db8::1", "next", "/text/plain/", "Japan", "EXAMPLE-7", "text/plain", "2.25MB"),
]
SHA1, SHA256, TIME = "1a" * 20, "2b" * 32, "2026-02-03 04:05:06 +0000 UTC"
FIELDS = ["{host} · {name}", "{folder}", "{country} · {network}", "SHA1: {sha1}", "SHA256: {sha256}"]
FIELDS += ["{mime}", "{size}", "{time}"]
CELLS = [part for field in FIELDS for part in field.split(" · ")]


def each(tag, fields=FIELDS, between=""):
    return between.join(f"<{tag}>{field}</{tag}>" for field in fields)


LAYOUTS = {
    "list": ("ul", f"<li>{each('p')}</li>"),
    "table": ("table", f"<tr>{each('td')}</tr>"),
    "table without dots": ("table", f"<tr>{each('td', CELLS)}</tr>"),
    "indented divs": ("div", "\n<div>\n" + each("div", [f"\n  {field}\n" for field in FIELDS], "\n") + "</div>"),
    "minified spans": ("div", each("span")),
    "spans without dots": ("div", each("span", CELLS)),
    "one line": ("p", " ".join(FIELDS) + " "),
    "breaks": ("p", "<br>".join(FIELDS) + "<br>"),
    "preformatted": ("pre", "\n".join(FIELDS) + "\n\n"),
    "styled": (
        "ol",
        '<li><h5><a href="http://192.0.2.7/">{host}</a>\n &middot;\n <a href="http://192.0.2.7/{name}">{name}</a></h5>'
        "<small>{folder}</small><div><i></i>{country}&nbsp;&middot;&nbsp;<b>{network}</b></div><b>SHA1:</b>"
        "<code>{sha1}</code><button>Copy</button><b>SHA256</b>: <code>{sha256}</code>" + each("em", FIELDS[5:]),
    ),
}


def fill(template, rows=ROWS, quote=escape):
    names = ("host", "name", "folder", "country", "network", "mime", "size")
    values = [dict(zip(names, map(quote, row), strict=True)) for row in rows]
    return "".join(template.format(**row, sha1=SHA1, sha256=SHA256, time=TIME) for row in values)


def results(layout="list", rows=ROWS, pager=""):
    tag, template = LAYOUTS[layout]
    return f"<html><body>{HEADER}<{tag}>{fill(template, rows)}</{tag}>{pager}<footer>© 2026</footer></body></html>"


def extract(body, link=None, **options):
    link = link or Link(URL)
    body = body if isinstance(body, bytes) else body.encode()
    return FilesearchExtractor(FilesearchExtractor.Options(url=URL, **options)).extract(Page(link, link.url, body))


def saved(body):
    return FilesearchExtractor.read_saved(Page(Link(""), "", body))


def expected():
    sizes = [(1536, 11), (0, 0), (2359296, 10486)]
    paths = ["old site/1.0/db  2020-01-02 9KB.sql", "a&b · c.py", "text/plain/next"]
    moment = datetime(2026, 2, 3, 4, 5, 6, tzinfo=UTC)
    return [
        Entry("file", f"{host}/{path}", name, path, size, SHA256, SHA1, moment, None, host, attrs, slack)
        for (host, name, _, *rest), path, (size, slack) in zip(ROWS, paths, sizes, strict=True)
        for attrs in [dict(zip(("country", "network", "mime"), rest, strict=False))]
    ]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_rows_are_known_by_their_text_whatever_the_tags(layout):
    count = 1 if "without dots" in layout else 3
    found = extract(results(layout, ROWS[:count] + ROWS[count + 1 :]))
    assert found.entries == expected()[:count] + expected()[count + 1 :]
    assert found.window
    assert found.links == []


@pytest.mark.parametrize("between", ["\n", "\r\n\r\n    ", "\t"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_copied_text_is_read(between, encoding):
    text = "File Search Engine\n" + fill("  • " + between.join(FIELDS) + "\n", quote=str)
    assert saved(text.encode(encoding)).entries == expected()


def test_highlighted_words_stay_whole():
    page = results().replace("192.0.2.7", "<b>192.0</b>.2.7").replace(".sql", ".<em>sq</em>l")
    assert extract(page.replace("old site", "<mark>old</mark> <b>si</b>te")).entries == expected()


def test_a_missing_field_is_unknown_and_not_taken_from_the_next_row():
    page = results().replace(f"<p>SHA1: {SHA1}</p><p>SHA256: {SHA256}</p>", "", 1).replace("Denmark", "")
    first, *rest = extract(page).entries
    assert (first.sha1, first.sha256, first.size) == (None, None, 1536)
    assert first.attrs == {"network": "3B Net A/S", "mime": "application/x-bzip2"}
    assert rest == expected()[1:]


def test_repeated_rows_give_one_entry_in_either_order():
    assert extract(results(rows=ROWS + ROWS)).entries == expected()
    rivals = [ROWS[0], (*ROWS[0][:-1], "7.00KB")]
    [one], [other] = (extract(results(rows=rows)).entries for rows in (rivals, rivals[::-1]))
    assert one == other


def test_the_signature_follows_the_rows_and_not_their_order():
    signatures = [extract(results(rows=rows)).signature for rows in (ROWS, ROWS[::-1], ROWS[:2])]
    assert signatures[0] == signatures[1] != signatures[2]


@pytest.mark.parametrize(
    "body",
    [
        "",
        "<html><title>Just a moment...</title><p>Checking your browser</p></html>",
        "<h1>File Search Engine</h1>",
        HEADER + "<p>Please sign in</p>",
        HEADER + "<p>Error: the query is invalid. No results.</p>",
        "<h1>Shop</h1><p>No results</p>",
        results().replace("192.0.2.7 · ", ""),
        results().replace("files.example.org · ", ""),
        results().partition("text/plain</p>")[0] + "text/pl",
        '{"status": "error", "data": []}',
        '{"data": []}',
        '{"status": "success", "data": {}}',
        '{"status": "success", "results": [{"host": "a"}]}',
        '{"status": "success", "data": [{"id": 1}]}',
        '{"status": "success", "data": [',
        "[]",
        render("/pub/", {"a.txt": 1, "b": {}}),
    ],
    ids=lambda body: body[-40:],
)
def test_any_other_page_is_refused_and_never_empty(body):
    with pytest.raises(NotRecognised):
        extract(body)
    assert FilesearchExtractor.options_for_page(Page(Link(URL), URL, body.encode())) is None


@pytest.mark.parametrize(
    "body",
    [
        results(rows=[]),
        HEADER + "<p>No results found for your query.</p>",
        '{"status": "success", "data": []}',
        '{"status": "success", "data": null}',
        '{"status": "success"}',
    ],
)
def test_an_empty_result_ends_the_list(body):
    found = extract(body, page_param="page")
    assert (found.entries, found.links, found.window) == ([], [], True)


@pytest.mark.parametrize(
    "pager",
    [
        '<a rel="next" href="?q=a&amp;page=1">on</a>',
        '<a href="?q=a&amp;page=9">»</a><a href="/?q=a&amp;page=1">Next ›</a>',
        '<a href="?q=a&amp;page=1" aria-label="Next page"><svg></svg></a>',
        '<a href="?q=a&amp;page=0">1</a><a href="?q=a&amp;page=1">2</a><a href="?q=a&amp;page=2">3</a>',
    ],
)
def test_a_next_link_continues_the_scope(pager):
    assert extract(results(pager=pager), page_param="p").links == [Link("https://search.example.org/?q=a&page=1")]


@pytest.mark.parametrize(
    "pager",
    [
        '<a rel="next" href="http://192.0.2.7/?page=1">Next</a>',
        '<a href="https://search.example.org:8443/?page=1">Next</a>',
        '<base href="http://192.0.2.7/"><a href="?page=1">Next</a>',
        '<li class="page-item disabled"><a href="?page=1">Next</a></li>',
        '<a href="#">Next</a>',
    ],
)
def test_no_link_leaves_the_origin_or_leads_nowhere(pager):
    assert extract(results(pager=pager)).links == []


def test_guessed_pages_count_up_and_keep_the_query_as_written():
    [second] = extract(results(), page_param="page").links
    assert second == Link(URL + "&page=1", if_missing="end")
    assert extract(results(), second, page_param="page").links[0].url == URL + "&page=2"
    assert extract(results(), page_param="p", first_page=1).links[0].url == URL + "&p=2"
    assert extract(b"", second, page_param="page").links == []


ITEM = {
    "url": "http://files.example.org:8080/old%20site/a%23b.sql",
    "ip": "192.0.2.7",
    "host": "files.example.org",
    "filename": "a#b.sql",
    "last-modified": "2026-02-03T06:05:06.5+02:00",
    "last-updated": "2026-09-09T00:00:00Z",
}


def answer(*items):
    return json.dumps({"status": "success", "data": items})


@pytest.mark.parametrize(
    "differences",
    [
        {},
        {"host": ""},
        {"host": "Files.example.org:8080"},
        {"url": "http://files.example.org/old site/a#b.sql"},
        {"url": "http://files.example.org/old%20site/"},
        {"url": None, "path": "/old site/"},
        {"filename": None},
    ],
)
def test_json_gives_the_key_that_html_would(differences):
    found = extract(answer(ITEM | differences))
    [entry] = found.entries
    assert (entry.key, entry.path) == ("files.example.org/old site/a#b.sql", "old site/a#b.sql")
    assert (entry.modified, entry.size, entry.attrs) == (datetime(2026, 2, 3, 4, 5, 6, tzinfo=UTC), None, {})
    assert found.links == []


def test_further_json_fields_are_read_when_present():
    [entry] = extract(answer(ITEM | {"size": 0, "SHA256": SHA256.upper(), "sha1": "", "content_type": "a/b"})).entries
    assert (entry.size, entry.sha256, entry.sha1, entry.attrs) == (0, SHA256, None, {"mime": "a/b"})
    assert entry.url == ITEM["url"]


def test_the_type_is_detected_by_host_or_by_content():
    url = "https://files.leakix.net/json?q=a"
    assert FilesearchExtractor.options_for_url(url) == {"url": url}
    assert FilesearchExtractor.options_for_url(URL) is None
    assert FilesearchExtractor.options_for_page(Page(Link(URL), URL, results().encode())) == {"url": URL}


def test_an_ordinary_page_whose_words_look_like_a_row_is_not_detected():
    body = b"<h1>Downloads</h1><table><tr><td>example.org<td>tool.zip<td>/pub/<td>1.50KB<td>2026-02-03 04:05:06</table>"
    assert saved(body).entries
    assert FilesearchExtractor.options_for_page(Page(Link(URL), URL, body)) is None


@pytest.mark.parametrize("body", [results("styled"), results("one line"), answer(ITEM, ITEM | {"size": 12})], ids=len)
def test_damage_raises_only_not_recognised(body):
    for mutant in mutations(body.encode(), seed=2, count=150):
        try:
            found = extract(mutant, page_param="page")
        except NotRecognised:
            continue
        assert all(link.url.startswith("https://search.example.org/") for link in found.links)
        assert all(entry.name and entry.key.encode() for entry in found.entries)


@needs_captured
@pytest.mark.parametrize("name", ["results-1.txt", "results-2.txt"])
def test_the_captured_pages_agree_with_their_ground_truth(name):
    rows = json.loads((SITES / "leakix" / "expected.json").read_text())[name]["rows"]
    entries = saved((SITES / "leakix" / name).read_bytes()).entries
    assert len(entries) == 20
    for entry, row in zip(entries, rows, strict=True):
        assert entry.key == row["host"] + row["directory"] + row["filename"]
        assert (entry.sha1, entry.sha256, entry.size) == (row["sha1"], row["sha256"], row["size_bytes_approx"])
        assert entry.modified == datetime.fromisoformat(row["time_utc"])
        assert entry.attrs == {"country": row["country"], "network": row["network"], "mime": row["content_type"]}


@needs_captured
@pytest.mark.parametrize("site", ["jsdelivr", "wheelodex", "doxygen"])
def test_saved_pages_of_other_sites_are_refused(site):
    with pytest.raises(NotRecognised):
        saved((SITES / site / "page.txt").read_bytes())
