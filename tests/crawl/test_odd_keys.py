"""Keys and sections of any text keep their identity from one crawl to the next."""

import json

import pytest

from listwatch import Entry, Extraction, Extractor, Link
from listwatch.crawl import plan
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
