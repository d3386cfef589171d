"""Pages whose files are in more than one list, rows that show digests, and download pages that are no index."""

import json

import pytest

from listwatch.extract.sites.directory.extractor import DirectoryExtractor
from listwatch.model.page import Link, Page
from tests.support.captured import SITES, needs_captured

URL = "http://example.org/pub/"
A, B = "a1" * 32, "b2" * 32


def page(body, title="Downloads"):
    return Page(Link(URL), URL, f"<html><head><title>{title}</title></head><body>{body}</body></html>".encode())


def entries(body, title="Downloads"):
    found = DirectoryExtractor(DirectoryExtractor.Options(url=URL)).extract(page(body, title))
    assert found.problems == []
    return {entry.key: entry for entry in found.entries}


def link(name, folder=""):
    return f'<a href="{folder}{name}">{name}</a>'


def table(*rows, header="<th>Name<th>Size"):
    return f"<table><tr>{header}{''.join('<tr><td>' + '<td>'.join(row) for row in rows)}</table>"


@pytest.mark.parametrize("title", ["Downloads", "Index of /pub/"])
@pytest.mark.parametrize("folder", ["", "/dl/"])
@pytest.mark.parametrize(
    "second",
    [
        lambda more: table((more, "")),
        lambda more: f"<table><tr><td>{more}</table>",
        lambda more: f"<ul><li>{more}</ul>",
        lambda more: table((more, "2026-02-03"), header="<th>Name<th>Date"),
    ],
)
def test_files_in_a_second_list_are_the_directorys_too(second, folder, title):
    main = table((link("a.zip", folder), "1 MB"), (link("b.zip", folder), "2 MB"))
    more = second(link("c.zip", folder))
    for body in (main + more, more + main):
        assert entries(body, title).keys() == {"a.zip", "b.zip", "c.zip"}


@pytest.mark.parametrize(
    "other",
    [f"<nav><ul><li>{link('c.zip')}</ul></nav>", f"<ul><li>{link('c.zip', 'https://other.example.org/')}</ul>"],
)
def test_a_menu_or_a_list_of_files_from_elsewhere_is_not(other):
    assert entries(table((link("a.zip"), "1 MB")) + other).keys() == {"a.zip"}


@pytest.mark.parametrize("date", ["Oct  3 2025.", "3 Vendémiaire", ""])
def test_a_count_of_links_is_not_the_size_of_a_row_whose_date_is_not_known(date):
    rows = f"-r--   1   135176  {date}  {link('a.zip')}\n-r--   1   428196  Nov 24 18:49  {link('b.zip')}\n"
    found = entries(f"<pre>\nmode  links  bytes  last-changed  name\n{rows}</pre>", "Index of /pub/")
    assert [entry.size for entry in found.values()] == [135176, 428196]


def test_words_in_the_directorys_path_head_no_column():
    body = f"<h1>Index of /downloads/name/date/</h1><pre>{link('a.zip')}  2026-02-03 16:05  1536\n</pre>"
    assert entries(body, "Index of /downloads/name/date/")["a.zip"].size == 1536


@pytest.mark.parametrize(
    ("cells", "heading", "digest"),
    [
        ((link("a.zip"), "1 MB", A), "SHA256", A),
        ((link("a.zip"), "1 MB", f"<code>{A.upper()}</code>"), "Checksum", A),
        ((link("a.zip"), "1 MB", f"md5: {A[:32]}<br>sha256:{A}"), "", A),
        ((f'<a href="a.zip#sha256={A}">a.zip</a>', "1 MB"), "", A),
        ((link("a.zip"), "1 MB", A), "SHA3-256", None),
        ((link("a.zip"), "1 MB", f"BLAKE3: {A}"), "", None),
        ((link("a.zip"), "1 MB", f"{A} {B}"), "SHA256", None),
        ((link("a.zip"), "1 MB", A + B), "Checksum", None),
        ((link("a.zip"), "1 MB", f"was {A}.zip"), "", None),
    ],
)
def test_a_rows_sha256_is_stored_unless_it_may_be_something_else(cells, heading, digest):
    assert entries(table(cells, header=f"<th>Name<th>Size<th>{heading}"))["a.zip"].sha256 == digest


def test_a_digest_between_two_names_on_one_line_is_neithers():
    found = entries(f"<p>{A} {link('a.zip')} {B} {link('b.zip')} {link('c.zip')}</p>", "Index of /pub/")
    assert [entry.sha256 for entry in found.values()] == [None] * 3


@pytest.mark.parametrize(
    ("body", "is_index"),
    [
        (table((link("a.zip"), "1 MB")), True),
        (table((link("a.zip", "/dl/"), "1 MB")), False),
        (table((link("a.zip", "/dl/"), "1 MB"), ('<a href="old/">old</a>', "")), True),
        (table((link("a.zip", "/dl/"), "1 MB", "2026-02-03")), True),
        (table((link("a.zip"), "1 MB")) + '<p>Or get <a href="/dl/b.zip">the beta</a>.</p>', False),
        (table((link("a.zip") + ' (<a href="a.zip.asc">sig</a>)', "1 MB", "2026-02-03")), False),
        (table((link("a.zip"), "1 MB", "2026-02-03"), (link("a.zip.asc"), "1 KB", "2026-02-03")), True),
        ('<a href="../">Up</a>' + table((link("a.zip", "/dl/"), "1 MB")) + '<a href="/b.exe">Windows</a>', False),
        ('<a href="../">Up</a>' + table((link("a.zip"), "1 MB")) + '<a href="/b.exe">Windows</a>', True),
    ],
)
def test_a_table_of_downloads_is_detected_as_an_index_only_if_that_reads_it_whole(body, is_index):
    assert bool(DirectoryExtractor.options_for_page(page(body))) == is_index


@needs_captured
def test_no_captured_download_page_is_detected_as_an_index():
    cases = json.loads((SITES / "downloads" / "expected.json").read_text())
    assert cases
    for case in cases:
        url = f"http://{case['host']}{case['url_path']}"
        body = (SITES / "downloads" / f"{case['id']}.html").read_bytes()
        assert DirectoryExtractor.options_for_page(Page(Link(url), url, body, "text/html")) is None, case["id"]
