"""A row's description is no source of its size, time or kind."""

from datetime import UTC, datetime

import pytest

from listwatch.extract.sites.directory.extractor import DirectoryExtractor
from listwatch.model.page import Link, Page

URL = "https://example.org/pub/"
TIME = datetime(2026, 3, 1, 9, 30, tzinfo=UTC)
DESCRIPTIONS = [
    *("Go bindings", "KB article 5001", "M series Macs", "T shirt design", "PM tools", "Katalog", "Dossier"),
    *("Files for Windows", "Day planner", "Download"),
]
NAME_AND_DESCRIPTION = ("<table><tr><th>Name<th>Description", "<tr><td>{link}<td>{words}", "</table>")


def last_entry(layout, description):
    start, row, end = layout
    texts = {"a.zip": "Notes", "b.zip": "More notes", "x.zip": description}
    rows = (
        row.format(link=f'<a href="{name}">{name}</a>', size=size, time="2026-03-01 09:30", words=texts[name])
        for name, size in (("a.zip", 51234), ("b.zip", 71234), ("x.zip", 9770))
    )
    body = f"<title>Index of /pub/</title><body>{start}{''.join(rows)}{end}</body>"
    found = DirectoryExtractor(DirectoryExtractor.Options(url=URL)).extract(Page(Link(URL), URL, body.encode()))
    assert (found.problems, len(found.entries)) == ([], 3)
    entry = found.entries[-1]
    return entry.kind, entry.size, entry.modified


@pytest.mark.parametrize("description", DESCRIPTIONS)
@pytest.mark.parametrize(
    "layout",
    [
        ("<pre>", "{link}   {time}  {size}   {words}\n", "</pre>"),
        ("<table>", "<tr><td>{link}<td>{size}<td>{time}<td>{words}", "</table>"),
        ("<table>", "<tr><td>{link}<td>{time}<td>{size}<td>{words}", "</table>"),
        ("<ul>", "<li>{link} <i>{time}</i> <i>{size}</i> <i>{words}</i>", "</ul>"),
    ],
)
def test_its_first_word_is_no_part_of_the_value_before_it(layout, description):
    assert last_entry(layout, description) == ("file", 9770, TIME)


def test_a_unit_in_a_column_of_its_own_is_no_part_of_it():
    layout = ("<pre>", "{link}   {time}  {size}  KB {words}\n", "</pre>")
    assert last_entry(layout, "Source code") == ("file", 9770 * 1024, TIME)


@pytest.mark.parametrize("word", ["Directory", "Folder"])
def test_a_directory_may_have_a_files_ending_and_any_size(word):
    layout = ("<table>", "<tr><td>{link}<td>{words}<td>{size}<td>{time}", "</table>")
    assert last_entry(layout, word)[0] == "dir"


@pytest.mark.parametrize(
    "counted",
    ["Downloads", "Downloads this week", "Downloads of this file", "Download Count", "Day ago", "views of it"],
)
def test_a_counter_is_still_no_size(counted):
    layout = ("<ul>", "<li>{link} <i>{time}</i> <i>{size}</i> <i>" + counted + "</i>", "</ul>")
    assert last_entry(layout, "") == ("file", None, TIME)


@pytest.mark.parametrize(
    ("description", "size", "time"),
    [
        ("Installer (64)", None, None),
        ("Supported until 2028-06-30", None, None),
        ("Installer (3 KB)", 3072, None),
        ("Updated 2026-03-01 09:30", None, TIME),
        ("Mar 1, 2026 09:30", None, TIME),
        ("Snapshot of 2026-03-01 09:30", None, TIME),
        ("Released 2026-03-01", None, datetime(2026, 3, 1, tzinfo=UTC)),
    ],
)
def test_under_its_heading_only_a_plain_or_labelled_value_counts(description, size, time):
    assert last_entry(NAME_AND_DESCRIPTION, description) == ("file", size, time)


def test_a_header_without_the_icons_column_hides_no_value():
    layout = ("<table><tr><th>Name<th>Date<th>Notes", "<tr><td>*<td>{link}<td>on {time}<td>{words}", "</table>")
    assert last_entry(layout, "A tool") == ("file", None, TIME)
