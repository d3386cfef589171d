"""The manual points only at things that exist."""

import re
from pathlib import Path

import pytest

from listwatch import Link, NotRecognised, Page

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []


def test_the_tests_that_hold_the_guarantees_exist():
    named = re.findall(r"`(\w+/(?:\w+\.py)?)`", (ROOT / "docs/guarantees.md").read_text())
    assert len(named) > 10
    assert [name for name in named if name != "tests/" and not (ROOT / "tests" / name).exists()] == []


def test_the_extractor_on_the_plug_in_page_reads_the_table_beside_it():
    blocks = dict(re.findall(r"```(html|python)\n(.*?)```", (ROOT / "docs/plugins.md").read_text(), re.S))
    names = {}
    exec(blocks["python"], names)

    def extract(html):
        url = "http://example.org/dl/"
        return names["DownloadsExtractor"](None).extract(Page(Link(url), url, html.encode()))

    found = extract(blocks["html"])
    [entry] = found.entries
    assert (entry.path, entry.size, str(entry.modified.date())) == ("tide-1.2.tar.gz", 1572864, "2026-02-03")
    assert (found.links, found.problems) == ([Link("http://example.org/dl/?page=2")], [])
    assert "not a size" in extract(blocks["html"].replace("1.5 MB", "large")).problems[0]
    with pytest.raises(NotRecognised):
        extract(blocks["html"][:60])
