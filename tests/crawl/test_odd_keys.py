"""Keys and sections may be any text, but a release's listing must be a package URL."""

import json

import pytest

from listwatch import Entry, Extraction, Extractor, Link
from listwatch.crawl import ingest, plan
from listwatch.errors import PageError
from tests.support.crawling import Watch
from tests.support.server import Server

TEXTS = ["", "a\0b", "line\nbreak", '["]', "é", "\udce9"]


class Sections(Extractor):
    """The first page is a JSON list of sections, and each section's page a list of keys."""

    def extract(self, page):
        texts = json.loads(page.body)
        if page.link.role:
            return Extraction([Entry("row", key, "name") for key in texts])
        return Extraction(links=[Link(f"{page.url}{n}", section=text, role="section") for n, text in enumerate(texts)])


@pytest.mark.parametrize("text", TEXTS)
async def test_only_what_left_is_removed(database, monkeypatch, text):
    monkeypatch.setattr(plan, "extractor_class", lambda name: Sections)
    says = {"/": ["kept" + text, "other"], "/0": [text, "x", "y"], "/1": ["z"]}
    with Server(lambda request: json.dumps(says.get(request.path))) as site:
        watch = Watch(database, type="directory", url=site.url)
        assert len(await watch.crawl()) == 4
        says["/"].pop()
        says["/0"].remove("x")
        assert sorted(await watch.crawl()) == [("removed", "x"), ("removed", "z")]
        assert (await watch.crawl(full=True), watch.report.ok) == ([], True)


@pytest.mark.parametrize(
    "found",
    [
        Extraction([Entry("file", "a", "a", listing="pkg:nonsense")]),
        Extraction([Entry("file", "a", "a")], passed=["pkg:nonsense"]),
    ],
    ids=["entry", "passed"],
)
async def test_a_listing_that_is_no_purl_fails_its_page(database, monkeypatch, found):
    monkeypatch.setattr(plan, "extractor_class", lambda name: Sections)
    monkeypatch.setattr(Sections, "extract", lambda self, page: found)
    with Server(lambda request: "[]") as site:
        watch = Watch(database, type="directory", url=site.url)
        assert await watch.crawl() == []
    [problem] = watch.report.problems
    assert "'pkg:nonsense' is not a package URL" in str(problem)


def test_a_listing_that_is_no_purl_fails_its_saved_page(tmp_path, monkeypatch):
    found = Extraction([Entry("file", "a", "a", listing="pkg:nonsense")])
    monkeypatch.setattr(ingest, "read_saved", lambda page: ("plugged", found))
    (tmp_path / "page.txt").write_text("a")
    with pytest.raises(PageError, match=r"the plugged extractor failed .* is not a package URL"):
        ingest.read_file(tmp_path / "page.txt")
