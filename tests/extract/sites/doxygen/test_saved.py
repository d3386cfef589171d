"""Doxygen pages that were saved from a browser, or copied as text."""

from contextlib import suppress

import pytest

from listwatch.errors import NotRecognised
from listwatch.extract.sites.doxygen.extractor import DoxygenExtractor
from listwatch.model.page import Link, Page
from tests.support.doxygen import page, row
from tests.support.fuzz import mutations

COPIED = """Kiln
Main Page
kiln::Oven Class Referenceabstract
An oven. More...

Public Types
enum  \tGlaze {
  Ash , Salt = 4
}
 \tColours. More...

Public Member Functions
 \tOven (int size)
 \tBuilds one. More...
void \theat (int cone)
void \theat (double rate) const
bool \toperator< (const Oven &other) const
Public Member Functions inherited from kiln::Box
void \topen ()

Member Enumeration Documentation
◆ Glaze
enum kiln::Oven::Glaze
Enumerator
Ash \t
Grey.

Member Function Documentation
◆ heat() [1/2]
void kiln::Oven::heat\t(\tdouble \trate\t)\tconst
References the manual, at length.
Referenced by Oven(), operator<(), my-tool::run(), and a::B< T, N >::c().

◆ heat() [2/2]
void kiln::Oven::heat\t(\tint \tcone\t)\t
References kiln::limit.
"""


def read(body):
    return {entry.key: entry for entry in DoxygenExtractor.read_saved(Page(Link(""), "", body)).entries}


def test_copied_text_gives_rows_briefs_and_the_callers_of_the_right_overload():
    found = {key: entry.attrs for key, entry in read(COPIED.encode()).items()}
    assert {key: attrs["brief"] for key, attrs in found.items()} == {
        "class kiln::Oven": "An oven.",
        "enum kiln::Oven::Glaze": "Colours.",
        "enumvalue kiln::Oven::Ash": "Grey.",
        "enumvalue kiln::Oven::Salt": "",
        "function kiln::Oven::Oven(int)": "Builds one.",
        "function kiln::Oven::heat(int)": "",
        "function kiln::Oven::heat(double) const": "",
        "function kiln::Oven::operator<(const Oven&) const": "",
    }
    slow, fast = found["function kiln::Oven::heat(double) const"], found["function kiln::Oven::heat(int)"]
    assert slow["referenced_by"] == ["a::B::c", "kiln::Oven::Oven", "kiln::Oven::operator<", "my-tool::run"]
    assert (slow["references"], fast["references"], fast["referenced_by"]) == ([], ["kiln::limit"], [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_copied_text_reads_the_same_however_it_was_saved(encoding):
    assert read(COPIED.replace("\n", " \r\n").encode(encoding)) == read(COPIED.encode())


def test_a_saved_page_also_gives_the_rows_that_other_pages_describe():
    body = page("n Namespace Reference", row("int", "own", " ()"), row("int", "far", " ()", on="group__g.html"))
    summaries = {key: entry.summary for key, entry in read(body.encode()).items()}
    assert summaries == {"namespace n": False, "function n::own()": False, "function n::far()": True}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Index of /pub\nName\tSize\na.tar\t12K\n",
        "pkg 1.0\nFiles\nsetup.py\t1 KB\nProject Documentation\n",
        "Package requests\nA library.\n",
        "<html><body><h1>Oven Class Reference</h1></body></html>",
        COPIED.replace("\t", " "),
    ],
    ids=lambda text: text[:12],
)
def test_other_pages_and_text_without_its_tabs_are_refused(text):
    with pytest.raises(NotRecognised):
        read(text.encode())


def test_damaged_text_is_read_or_refused():
    found = 0
    for body in mutations(COPIED.encode(), 3, 400):
        with suppress(NotRecognised):
            found += bool(read(body))
    assert found
