"""Listing scripts and themes: how they navigate, mark directories and spell their columns."""

from base64 import b64encode
from datetime import UTC, datetime

import pytest

from listwatch.errors import NotRecognised
from listwatch.extract.sites.directory.extractor import DirectoryExtractor
from listwatch.model.page import Link, Page
from tests.extract.sites.directory.listers import HOST, LISTERS, MODIFIED
from tests.support.fuzz import mutations

extractor = DirectoryExtractor(DirectoryExtractor.Options(url=HOST))


def extract(body, link=None, url=None):
    link = link or Link(HOST + "/tides/")
    return extractor.extract(Page(link, url or link.url, body if isinstance(body, bytes) else body.encode()))


def check(found, lister, prefix=""):
    entries = {entry.key.removeprefix(prefix): entry for entry in found.entries}
    assert {key: entry.kind for key, entry in entries.items()} == {
        "old maps": "dir",
        "kelp.zip": "file",
        "NOTES": "file",
    }
    assert found.problems == []
    for name, size in (("kelp.zip", 1536), ("NOTES", 3 * 2**20)):
        assert entries[name].size == (size if lister.sized else None)
        assert (entries[name].modified or entries[name].attrs.get("modified_text")) == lister.time


@pytest.mark.parametrize("name", LISTERS)
def test_each_lister_gives_the_same_entries(name):
    lister = LISTERS[name]
    found = extract(lister.page, Link(HOST + lister.address))
    check(found, lister)
    assert [(link.url, link.section) for link in found.links] == [(HOST + lister.below, "old maps")]


@pytest.mark.parametrize("name", LISTERS)
def test_each_lister_is_read_as_a_subdirectory(name):
    lister = LISTERS[name]
    link = Link(
        HOST + lister.address, section="tides", data={} if lister.address.endswith("/tides/") else {"lister": True}
    )
    check(extract(lister.page, link), lister, "tides/")


@pytest.mark.parametrize("name", LISTERS)
def test_each_lister_is_read_when_saved_or_served_under_another_address(name):
    lister = LISTERS[name]
    check(DirectoryExtractor.read_saved(Page(Link(""), "", lister.page.encode())), lister)
    check(extract(lister.page, Link("http://other.example.org/")), lister)


@pytest.mark.parametrize("name", LISTERS)
def test_a_page_cut_anywhere_is_refused_or_read_in_full(name):
    lister = LISTERS[name]
    for end in range(0, len(lister.page), 23):
        try:
            found = extract(lister.page[:end], Link(HOST + lister.address))
        except NotRecognised:
            continue
        check(found, lister)


@pytest.mark.parametrize("name", LISTERS)
def test_damage_raises_only_not_recognised(name):
    lister = LISTERS[name]
    link = Link(HOST + lister.address, section="tides", data={"lister": True})
    for mutant in mutations(lister.page.encode(), seed=5, count=25):
        try:
            found = extract(mutant, link)
            extractor.explain(Page(link, link.url, mutant))
        except NotRecognised:
            continue
        assert all(it.url.startswith((HOST, HOST.replace("p:", "ps:"))) for it in found.links)
        assert all(entry.key.startswith("tides/") and ".." not in entry.key.split("/") for entry in found.entries)


def table(*rows, header="<tr><th>Name<th>Size<th>Modified", title="Index of /tides/"):
    return f"<html><head><title>{title}</title></head><body><table>{header}{''.join(rows)}</table></body></html>"


def row(name, *cells, href=None, before="", attributes=""):
    cells = "".join(f"<td>{cell}" for cell in cells)
    return f'<tr {attributes}><td>{before}<a href="{href or name}">{name}</a>{cells}'


def summary(found):
    return {entry.key: "dir" if entry.kind == "dir" else entry.size for entry in found.entries}


T = "2026-02-03 16:05"


@pytest.mark.parametrize(
    ("text", "size"),
    [
        *dict.fromkeys(["4 .5M", "4,5 Mo", "4.5 MiB", "4,5 МБ", "4.5<small>MB</small>", "4.5 MBytes"], 4718592).items(),
        *dict.fromkeys(
            ["4,608 KB", "4.608,0 KB", "4 608 Ko", "4,608.0&nbsp;kB", "4.718.592", "4 718 592"], 4718592
        ).items(),
        *dict.fromkeys(["1.234 bytes", "1 234 octets", "1'234 B", "1234 字节", "1,234", "1234 байт"], 1234).items(),
        (".5 KB", 512),
        ("0 B", 0),
        ("unknown", None),
        ("9" * 30, None),
    ],
)
def test_sizes_in_other_spellings(text, size):
    assert summary(extract(table(row("a.zip", text, T)))) == {"a.zip": size}


@pytest.mark.parametrize(
    "text",
    [
        *("3 février 2026 à 16h05", "03-févr.-2026 16:05", "3 de febrero de 2026 16:05", "3 фев 2026 16:05"),
        *("2026年2月3日 16:05", "2026.02.03 16:05", "February 3rd, 2026 @ 4:05 pm", "03.02.2026 - 16:05"),
    ],
)
def test_times_in_other_spellings(text):
    [entry] = extract(table(row("a.zip", "1 KB", text))).entries
    assert (entry.size, entry.modified) == (1024, datetime(2026, 2, 3, 16, 5, tzinfo=UTC))


@pytest.mark.parametrize("text", ["3 days ago", "<b>3</b> days ago", "Yesterday 10:00", "Jun 24 at 00:56"])
def test_a_time_that_moves_with_the_clock_is_not_kept(text):
    [entry] = extract(table(row("a.zip", 77, text), header="")).entries
    assert (entry.size, entry.modified, entry.attrs) == (77, None, {})


@pytest.mark.parametrize(
    ("header", "cells", "size"),
    [
        ("<tr><th>Име<th>Размер<th>Дата<th>Тегления", ("3 K", T, 100), 3072),
        ("", (100, T, "3 K"), 3072),
        ("<tr><th>Name<th>Hits<th>Date<th>Size", (100, T, 3072), 3072),
        ("<tr><th>Name<th>Build<th>Date", (100, T), None),
        ("<tr><th>Name<th>Size<th>Date<th>Description", (3072, T, "20 MB"), 3072),
        ("", (T, "3,000", "(2.9 kb)"), 3000),
        ("", (T, "100644", "55%", "3,072"), 3072),
        ("", (T, "100 downloads"), None),
        ("", (T, '<span class="hits">100</span>'), None),
        ("", (100, T, 3072), None),
    ],
)
def test_a_counter_is_never_taken_for_the_size(header, cells, size):
    found = extract(table(row("a.zip", *cells), row("b.zip", *cells), header=header))
    assert summary(found) == {"a.zip": size, "b.zip": size}


def test_a_row_number_is_not_the_size():
    rows = [f'<tr><td>{number}<td><a href="{number}.zip">{number}.zip</a><td>{T}' for number in (1, 2)]
    assert summary(extract(table(*rows, header=""))) == {"1.zip": None, "2.zip": None}


@pytest.mark.parametrize(
    "marks",
    [
        {"attributes": 'class="entry dir"'},
        {"attributes": 'data-type="folder"'},
        {"attributes": 'data-isdir="true"'},
        {"before": '<img src="/i/folder_open.png">'},
        {"before": '<img src="data:," alt="[DIR]">'},
        {"before": '<i class="bi bi-folder-fill"></i>'},
        {"before": '<svg><use xlink:href="#folder"></use></svg>'},
        {"before": '<span style="background: url(/i/dir.gif)"></span>'},
        {"before": "📁 "},
        {"before": "<i>folder</i>"},
    ],
)
def test_a_directory_is_told_by_any_mark_whatever_its_name_and_size(marks):
    found = extract(table(row("example.com", "26 MB", T, **marks), row("README", "1 KB", T)))
    assert summary(found) == {"example.com": "dir", "README": 1024}


@pytest.mark.parametrize(
    ("name", "before"),
    [
        ("folder.jpg", '<img src="thumbs/folder.jpg">'),
        ("a.zip", '<img src="/directory-lister/zip.png">'),
        ("a.zip", '<i class="folder-zip"></i>'),
        ("directory", ""),
    ],
)
def test_a_file_is_not_taken_for_a_directory(name, before):
    assert summary(extract(table(row(name, "1 KB", T, before=before), row("b", "2 KB", T)))) == {name: 1024, "b": 2048}


def test_a_whole_tree_on_one_page_gives_paths_and_is_not_entered():
    found = extract(table(*(row(f"/tides/{path}", "1 KB", T) for path in ("a.lua", "net/", "net/b.lua"))))
    assert (summary(found), found.links) == ({"a.lua": 1024, "net": "dir", "net/b.lua": 1024}, [])


def test_a_version_may_be_shown_with_its_product():
    page = '<ul><li><a href="../">../</a><li><a href="/tides/1.1.0/">tides_1.1.0</a></ul></html>'
    assert summary(extract(page)) == {"1.1.0": "dir"}


@pytest.mark.parametrize("name", ["next", "2"])
def test_a_directory_is_not_taken_for_the_next_page(name):
    found = extract(table(row(name, "-", T, href=f"?p={name}"), row("a.zip", "1 KB", T)))
    assert [link.section for link in found.links] == [name]


def test_a_link_that_would_change_the_site_is_never_followed():
    found = extract(
        table(row("old", "Folder", T, href="?action=delete&dir=old"), row("a.zip", 1, T), row("b.zip", 1, T))
    )
    assert (found.links, len(found.problems)) == ([], 1)


@pytest.mark.parametrize("others", [[], [row("maps", "-", T, href="?dir=maps")]])
def test_a_lister_that_falls_back_to_its_top_directory_is_refused(others):
    top = table(row("tides", "-", T, href="?dir=tides"), *others, row("a.zip", "1 KB", T), title="Files")
    link = extract(top, Link(HOST + "/")).links[0]
    with pytest.raises(NotRecognised, match="another directory"):
        extract(top, link)
    with pytest.raises(NotRecognised, match="redirects"):
        extract(table(), link, url=HOST + "/")


def test_the_other_directories_in_a_side_list_are_not_subdirectories():
    side = '<ul><li><a href="?dir=maps">maps</a><li><a href="?dir=tides">tides</a></ul><table>'
    page = table(row("a.zip", "1 KB", T, href="tides/a.zip")).replace("<table>", side)
    assert summary(extract(page, Link(HOST + "/?dir=tides"))) == {"a.zip": 1024}


@pytest.mark.parametrize(
    "body",
    [
        "<button>Login</button><div>No files in this folder</div>",
        '<p><a href="~login">Login</a></p><p>This folder is empty.</p>',
        '<div><div>File Name</div><div>Size</div></div><ul><li><a href="?dir=">..</a></ul>',
    ],
)
def test_an_empty_directory_may_have_a_login_button_or_a_header_apart(body):
    assert extract(f"<title>HFS /tides/</title>{body}</html>").entries == []


@pytest.mark.parametrize(
    "body",
    [
        "<p>No files. Please log in to see this folder.</p>",
        '<p>No files</p><input type="password">',
        '<p>0 files</p><ul></ul><script>fetch("/list")</script>',
        '<ul><li><a href="?tag=news">news</a><li><a href="?lang=en">en</a></ul>',
    ],
)
def test_a_page_that_only_seems_empty_is_refused(body):
    with pytest.raises(NotRecognised):
        extract(f"<title>HFS /tides/</title>{body}</html>")


DUFS = '{"paths": [{"path_type": "Dir", "name": "old", "size": 2}, '
DUFS += '{"path_type": "File", "name": "a b", "size": 12, "mtime": 1770134700000}]}'


@pytest.mark.parametrize(
    "markup",
    [
        f"<script>const DATA = {DUFS};</script>",
        f'<template id="index-data">{b64encode(DUFS.encode()).decode()}</template>',
        '<script>var d={"content":[{"name":"old","modified":"x"},'
        '{"name":"a b","size":12,"modified":"2026-02-03 16:05"}]}</script>',
    ],
)
def test_a_list_in_the_script_is_read(markup):
    found = extract(f"<html><body><table></table>{markup}</body></html>")
    assert summary(found) == {"old": "dir", "a b": 12}
    assert (found.entries[1].url, found.entries[1].modified) == (HOST + "/tides/a%20b", MODIFIED)


@pytest.mark.parametrize(
    ("markup", "way"),
    [
        ('<script>get(url + "?delimiter=/")</script>' + table('<tr><td><a href="../">..</a>'), "bucket"),
        ('<meta property="og:site_name" content="GitLab">' + table(row("a.c", "1 KB", T)), "forge"),
        ('<div id="app"></div><script src="app.js"></script>', "custom"),
        ('<script>x = [{"name": "Mug", "size": "XL", "type": "cup"}]</script>', "custom"),
    ],
)
def test_a_refusal_names_the_way_to_watch_the_page(markup, way):
    with pytest.raises(NotRecognised, match=f'source of type "{way}"'):
        extract(markup)


def test_each_row_is_explained():
    lister = LISTERS["AutoIndex PHP"]
    notes = extractor.explain(Page(Link(HOST), HOST + lister.address, lister.page.encode()))
    assert notes[:2] == [
        'old maps: a directory, by the slash in its link; time from "2026-Feb-03"; not its size: "9.1 MB"',
        'kelp.zip: a file; size 1.5 KB from "1.5 KB"; time from "2026-Feb-03"; not its size: "634"',
    ]
    assert 'left out "Parent Directory": the link to the parent' in notes


@pytest.mark.parametrize(
    "cell",
    ["1 " * 20000, "9" * 50000, "<td>1" * 5000, "a:" * 20000, '<a href="?' + "a=b&" * 9000 + '">x</a>'],
    ids=range(5),
)
def test_the_work_on_one_row_is_bounded(cell):
    assert "a.zip" in summary(extract(table(row("a.zip", "1 KB", T, cell))))


FILE = row("c.zip", "1 KB", T)
FILES = f"<table><tr><th>File<th>Size<th>Date{FILE}</table>"
UNMARKED = {
    "by a query": (table(row("a", "12 MB", T, href="?path=a"), row("b.org", "-", T, href="?path=b.org")), "a b.org"),
    "by no size": (table(row("a", "", T), row("b.org", "", T), FILE, title="Files"), "a b.org"),
    "by a caption": ('<h2>Folders</h2><ul><li><a href="a">a</a></ul><h2>Files</h2>' + FILES, "a"),
    "by a line of text": ('Directories:<br><a href="a">a</a><br>Files:<br><a href="c.zip">c.zip</a> - 1 KB', "a"),
    "by a header": (f'<table><tr><th>Directory<th>Date{row("a", T)}</table>{FILES}', "a"),
    "by a letter": (table(row("a", 0, T, "D"), FILE), "a"),
    "above the table": (f'<div><a href="a/">a</a> <a href="b/">b</a></div>{FILES}', "a b"),
    "not in a menu": (f'<nav><ul><li><a href="blog/">blog</a><li><a href="faq/">faq</a></ul></nav>{FILES}', ""),
    "not in a readme": (f'{FILES}<ul><li><a href="news.html">news.html</a> 2020-01-01</ul>', ""),
    "under a pretty name": (table(row("My Maps", "-", T, href="?b=my_maps"), FILE), "my_maps"),
}  # fmt: skip


@pytest.mark.parametrize("name", UNMARKED)
def test_directories_that_bear_no_mark_or_stand_apart(name):
    body, directories = UNMARKED[name]
    files = {"c.zip": 1024} if "c.zip" in body else {}
    assert summary(extract(body + "</html>")) == dict.fromkeys(directories.split(), "dir") | files


@pytest.mark.parametrize(
    "cell", ['<a href="#" onclick="go(1)">old</a>', '<a href="#/old">old</a>', '<img src="folder.gif">old']
)
def test_a_directory_that_cannot_be_entered_is_reported(cell):
    found = extract(table(f"<tr><td>{cell}<td><td>", row("a.zip", "1 KB", T), FILE))
    assert found.problems == ['a row links to no file of this directory: "old"']


@pytest.mark.parametrize(("link", "name"), [("'it's.zip'", "it's.zip"), ("a b.zip", "a b.zip")])
def test_a_link_that_its_name_cuts_short_is_mended(link, name):
    assert summary(extract(table(f"<tr><td><a href={link}>{name}</a><td>7<td>{T}"))) == {name: 7}


@pytest.mark.parametrize(
    "around", [f" 1 KB {T}", f", 1 KB, {T}", f" | 1 KB | {T}", " [1KB]", ": 1 KB", " - 1 KB", " size 1 KB"]
)
def test_a_size_in_running_text(around):
    page = f'<title>Index of /tides</title><ul><li><a href="a.zip">a.zip</a>{around}<li><a href="b">b</a> (2 KB)</ul>'
    assert summary(extract(page)) == {"a.zip": 1024, "b": 2048}


@pytest.mark.parametrize(
    "rows",
    [
        [row("Help me", 12, T, href="topic.php?id=7"), row("Hello all", 15, T, href="topic.php?id=8")],
        [row("bob", T, href="/users/bob"), row("al", T, href="/users/al")],
    ],
)
@pytest.mark.parametrize("header", ["", "<tr><th>Name<th>Views<th>Date"])
def test_a_table_of_other_things_is_refused(rows, header):
    with pytest.raises(NotRecognised):
        extract(table(*rows, header=header, title="Forum"))
