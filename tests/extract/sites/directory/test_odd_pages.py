"""Pages that are easily misread without a sign: each is read aright, or reported."""

import pytest

from listwatch.extract.sites.directory.extractor import DirectoryExtractor
from listwatch.model.page import Link, Page

URL = "https://example.org/pub/"
HEAD = "<tr><th>Name<th>Size<th>Modified"
TIME = "2026-03-04 10:22"
FILES = f'<tr><td><a href="a.zip">a.zip</a><td>1.5 KB<td>{TIME}<tr><td><a href="NEWS">NEWS</a><td>70 B<td>{TIME}'
SIZES = {"a.zip": 1536, "NEWS": 70}


def extract(body, url=URL):
    page = Page(Link(url), url, f"<title>Files</title><body>{body}</body>".encode())
    return DirectoryExtractor(DirectoryExtractor.Options(url=URL)).extract(page)


def read(body):
    found = extract(body)
    assert found.problems == []
    return {it.key: "dir" if it.kind == "dir" else it.size for it in found.entries}


def table(rows="", head=HEAD):
    return f"<table>{head}{rows}{FILES}</table>"


@pytest.mark.parametrize(
    "row",
    [
        '<td><ion-icon name="folder-outline"></ion-icon><a href="{0}">{0}</a><td>9 KB',
        '<td><span data-glyph="folder"></span><a href="{0}">{0}</a><td>9 KB',
        '<td><a href="{0}">{0}</a><td>text/directory',
        '<td><a href="{0}">{0}</a><td>4 KB',
        '<td><a href="{0}">{0}</a><td>0 B',
        '<td><a href="{0}%2F">{0}/</a><td>',
    ],
)
def test_further_signs_of_a_directory(row):
    rows = "".join(f"<tr>{row.format(name)}<td>{TIME}" for name in ("docs", "node.js", "v1.2"))
    assert read(table(rows)) == {"docs": "dir", "node.js": "dir", "v1.2": "dir"} | SIZES


def test_one_empty_file_at_the_head_is_no_directory():
    assert read(table(f'<tr><td><a href="DONE">DONE</a><td>0 B<td>{TIME}')) == {"DONE": 0} | SIZES


@pytest.mark.parametrize(
    ("after", "is_size"),
    [('<a href="{}?raw=true">Download</a>', True), ('<a href="{}">View file</a>', True), ("<b>downloads</b>", False)],
)
def test_a_button_after_a_size_does_not_make_it_a_counter(after, is_size):
    row = '<li><a href="{0}">{0}</a> <i>' + TIME + "</i> <i>{1}</i> {2}"
    rows = "".join(row.format(name, size, after.format(name)) for name, size in SIZES.items())
    assert read(f"<h1>Index of /pub/</h1><ul>{rows}</ul>") == (SIZES if is_size else dict.fromkeys(SIZES))


def test_a_size_before_an_empty_description_is_read():
    rows = f'<li><a href="a.zip">a.zip</a> {TIME} 1536 - The tool<li><a href="NEWS">NEWS</a> {TIME} 70 - '
    assert read(f"<h1>Index of /pub/</h1><ul>{rows}</ul>") == SIZES


def test_a_block_size_is_not_the_size():
    body = table(head="<tr><th>Block size<th>Name<th>Size<th>Modified").replace("<tr><td>", "<tr><td>128 MB<td>")
    assert read(body) == SIZES


@pytest.mark.parametrize(
    ("cell", "numbers", "is_size"),
    [
        ("{}", (17, 230), False),
        ("{}", (17000, 230), True),
        ('<span class="size">{}</span>', (17, 230), True),
        ('<span title="Downloads">{}</span>', (17000, 230), False),
        ('<i class="fa fa-download"></i> {}', (17000, 230), False),
    ],
)
def test_a_lone_column_of_numbers_is_judged_by_its_marks_and_values(cell, numbers, is_size):
    files = dict(zip(("a.zip", "b.tar.gz"), numbers, strict=True))
    rows = "".join(f'<tr><td><a href="{it}">{it}</a><td>{TIME}<td>{cell.format(files[it])}' for it in files)
    assert read(f"<h1>Index of /pub/</h1><table>{rows}</table>") == (files if is_size else dict.fromkeys(files))


def test_a_link_to_a_revision_is_no_second_file():
    rows = "".join(f'<tr><td><a href="{it}?view=log">{it}</a><td><a href="{it}?rev=1234">1234</a>' for it in SIZES)
    assert read(f"<h1>Index of /pub/</h1><table>{rows}</table>") == dict.fromkeys(SIZES)


@pytest.mark.parametrize(
    "body",
    [
        table("<tr onclick=\"cd('docs')\"><td>📁 docs<td><td>"),
        table("<tr><td>docs/<td><td>"),
        '<form method=post><button name="dir" value="pub/docs">docs</button></form>' + table(),
        table() + '<ul><li><a href="#">1</a><li><a href="#">2</a><li><a href="#">Next</a></ul>',
        table() + "<p><b>1</b> <a href=\"javascript:__doPostBack('grid','Page$2')\">2</a>",
        table() + "<button data-offset=2>Load more</button>",
        table() + "<p>Showing <b>1</b> to <b>2</b> of <b>1,400</b> entries",
        table() + "<p>Page 1 of 3",
        table() + "<p>Only the first 2 files are shown.",
    ],
)
def test_what_no_link_leads_to_is_reported(body):
    found = extract(body)
    assert (len(found.problems), {it.key for it in found.entries}) == (1, SIZES.keys())


@pytest.mark.parametrize(
    "extra",
    [
        "<p>Showing 1 to 2 of 2 entries",
        "<p>Page 1 of 1",
        '<div><button onclick="nextImage()">Next</button></div>',
        '<ul><li class=disabled><a href="#" data-page=2>Next</a></ul>',
        '<p>See <a href="#note2">2</a>',
        '<form><button name="mkdir" value="Create">Create</button></form>',
        '<p><a href="?info=1">More</a>',
    ],
)
def test_a_whole_list_is_not_doubted(extra):
    found = extract(table() + extra)
    assert (found.problems, found.links) == ([], [])


@pytest.mark.parametrize(
    ("at", "pager", "onward"),
    [
        ("", '<a href="?offset=2">Show more</a>', "?offset=2"),
        ("", '<b>1</b> <a href="?page=2">2</a>', "?page=2"),
        ("", '<a href="?seite=2">Weiter »</a>', "?seite=2"),
        ("", '<a href="?after=NEWS">下一页</a>', "?after=NEWS"),
        ("?start=4", '<a href="?start=2">2</a> 3 <a href="?start=6">4</a> <a href="?start=10">6</a>', "?start=6"),
        ("?start=4", '<a href="?start=0">1</a> <a href="?start=2">2</a> 3', None),
    ],
)
def test_further_ways_to_a_next_page(at, pager, onward):
    found = extract(f"{table()}<p>{pager}", URL + at)
    assert [it.url for it in found.links] == ([URL + onward] if onward else [])
    assert ({it.key for it in found.entries}, found.problems) == (SIZES.keys(), [])
