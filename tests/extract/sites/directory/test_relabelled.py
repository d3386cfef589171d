"""A file whose link, in a list of bare names, shows something other than its name."""

import pytest

from listwatch.extract.sites.directory.extractor import DirectoryExtractor
from listwatch.model.page import Link, Page

URL = "https://example.org/pub/"
NAME = "toolkit-long-name-1.2.3.tar.gz"
OTHERS = [f"file-{number}.zip" for number in range(12)]
LISTS = {
    "table": ("<table>", "<tr><td>{}", "</table>"),
    "table with descriptions": ("<table>", "<tr><td>{}<td>Some archive", "</table>"),
    "pre": ("<pre>", "{}\n", "</pre>"),
    "items": ("<ul>", "<li>{}", "</ul>"),
    "items with descriptions": ("<ul>", "<li>{} - an archive", "</ul>"),
    "lines": ("<div>", "{}<br>\n", "</div>"),
    "boxes": ("<div>", "<div>{}</div>", "</div>"),
}


@pytest.fixture
def extractor():
    return DirectoryExtractor(DirectoryExtractor.Options(url=URL))


def link(address, text):
    return f'<a href="{address}">{text}</a>'


def names(extractor, layout, rows):
    start, row, end = LISTS[layout]
    body = f"<title>Index of /pub/</title><body>{start}{''.join(map(row.format, rows))}{end}</body>"
    found = extractor.extract(Page(Link(URL), URL, body.encode()))
    assert found.problems == []
    return sorted(entry.key for entry in found.entries)


@pytest.mark.parametrize("layout", LISTS)
@pytest.mark.parametrize("folder", ["", "https://files.example.net/pub/"])
def test_it_stays_listed_whatever_its_link_says(extractor, layout, folder):
    others = [link(folder + name, name) for name in OTHERS]
    for text in (NAME, NAME[:12], f"{NAME[:12]}~", "other-long-na..&gt;", "latest"):
        for position in (0, 5, len(others)):
            rows = [*others[:position], link(folder + NAME, text), *others[position:]]
            assert names(extractor, layout, rows) == sorted([*OTHERS, NAME]), (text, position)


@pytest.mark.parametrize("layout", ["lines", "items with descriptions"])
@pytest.mark.parametrize(
    "line",
    [
        link(OTHERS[3], "latest"),
        link("about.html", "Who we are"),
        link("/pub/contact/", "Write to us"),
        link("older/", "Older"),
        link("./", "Reload"),
        link("/elsewhere/tool.zip", "Another tool"),
        link("all.zip?pack=1", "Download all"),
        f"Mirrors should fetch {link('all.zip', 'this')} instead",
    ],
)
def test_other_links_in_the_list_add_nothing(extractor, layout, line):
    others = [link(name, name) for name in OTHERS]
    # The first pages teach the layout.
    for rows in (others, others, [line, *others], [*others, line]):
        assert names(extractor, layout, rows) == sorted(OTHERS)


@pytest.mark.parametrize("layout", LISTS)
@pytest.mark.parametrize(
    ("address", "text", "positions"),
    [
        ("docs/", "Documentation", (0, 5, 12)),
        ("LICENSE", "Licence terms", (0, 5, 12)),
        ("tool.zip", "Next", (0, 5, 12)),
        ("tool.zip", '<img src="/i.png" alt="Tool">', (5,)),
        ("notes.html", "Release notes", (5,)),
    ],
)
def test_so_does_any_other_kind_of_entry(extractor, layout, address, text, positions):
    others = [link(name, name) for name in OTHERS]
    if "<img" in text and "descriptions" in layout:
        text += "Tool"
    if layout in ("lines", "boxes") and "." not in address:
        positions = (5,)
    for position in positions:
        rows = [*others[:position], link(address, text), *others[position:]]
        assert names(extractor, layout, rows) == sorted([*OTHERS, address.removesuffix("/")]), position


@pytest.mark.parametrize("layout", LISTS)
@pytest.mark.parametrize("words", [" for Windows", " x86_64", ", signed"])
def test_a_few_words_may_follow_it(extractor, layout, words):
    others = [link(name, name) for name in OTHERS]
    for position in (0, 5, len(others)):
        rows = [*others[:position], link(NAME, "Installer") + words, *others[position:]]
        assert names(extractor, layout, rows) == sorted([*OTHERS, NAME]), position


def test_between_two_rows_it_needs_none_of_their_values(extractor):
    rows = [f"{link(name, name)} (12 KB)" for name in OTHERS]
    assert names(extractor, "lines", [*rows[:5], link(NAME, "Installer"), *rows[5:]]) == sorted([*OTHERS, NAME])


@pytest.mark.parametrize("layout", ["lines", "boxes"])
@pytest.mark.parametrize("address", ["about/", "contact"])
def test_a_menu_above_or_below_loose_lines_adds_nothing(extractor, layout, address):
    others, menu = [link(name, name) for name in OTHERS], link(address, "Who we are")
    for rows in ([f"<nav>{menu}</nav>", *others], [*others, f"<footer>{menu}</footer>"]):
        assert names(extractor, layout, rows) == sorted(OTHERS)


@pytest.mark.parametrize("layout", LISTS)
@pytest.mark.parametrize(("icon", "query"), [("📄 ", ""), ("&bull; ", ""), ("[FILE] ", ""), ("", "?download=1")])
def test_it_may_have_the_icon_and_the_query_of_the_others(extractor, layout, icon, query):
    rows = [icon + link(name + query, name) for name in OTHERS]
    assert names(extractor, layout, [*rows, icon + link(NAME + query, "latest")]) == sorted([*OTHERS, NAME])


@pytest.mark.parametrize(("layout", "values"), [("lines", ""), ("pre", ""), ("pre", "  2026-03-01 10:00  12K  a tool")])
def test_a_sentence_that_starts_with_a_link_adds_nothing(extractor, layout, values):
    rows = [link(name, name) + values for name in OTHERS]
    sentence = link("gone.zip", "The old release") + " has been withdrawn."
    assert names(extractor, layout, [*rows, sentence]) == sorted(OTHERS)
