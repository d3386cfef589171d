"""One symbol on several pages of a manual."""

import json

import pytest

from listwatch import Entry, Extraction, Extractor, Link
from listwatch.crawl import plan
from tests.support.crawling import Watch
from tests.support.server import Server


class Manual(Extractor):
    """A page is JSON: the symbol's brief, the page that it is described on, or null."""

    def start(self):
        return Extraction(links=[Link(self.options.url + name) for name in "ab"])

    def extract(self, page):
        said = json.loads(page.body)
        if said in ("a", "b"):
            return Extraction([Entry("symbol", "f", "f", url=f"{self.options.url}{said}#f", summary=True)])
        return Extraction([Entry("symbol", "f", "f", url=f"{page.url}#f", attrs={"brief": said})] if said else [])


@pytest.fixture
def says():
    return {"/a": "one", "/b": "two"}


@pytest.fixture
def watch(database, says, monkeypatch):
    monkeypatch.setattr(plan, "extractor_class", lambda name: Manual)
    with Server(lambda request: json.dumps(says.get(request.path))) as site:
        yield Watch(database, type="directory", url=site.url, concurrency=1)


async def test_two_descriptions_do_not_take_turns(watch, says):
    assert await watch.crawl() == [("added", "f")]
    assert (await watch.crawl(full=True), watch.report.ok) == ([], True)
    says["/a"] = "edited"
    assert await watch.crawl() == [("changed", "f")]


@pytest.mark.parametrize("left", ["mention", "nothing"])
@pytest.mark.parametrize(("old", "new"), ["ab", "ba"])
async def test_an_edit_is_recorded_once_when_the_symbol_moves(watch, says, old, new, left):
    says |= {f"/{old}": "one", f"/{new}": None}
    await watch.crawl()
    says |= {f"/{old}": new if left == "mention" else None, f"/{new}": "edited"}
    assert await watch.crawl() + await watch.crawl() + await watch.crawl(full=True) == [("changed", "f")]
