"""A list that could not be drawn has not been removed, and a tracker that is always blocked hides no removal."""

import pytest

from tests.support.crawling import Watch
from tests.support.download_pages import link
from tests.support.drawing import LIST_FILES, scripted
from tests.support.server import Server, pages

pytestmark = pytest.mark.external

STATIC = link("static.zip")
BARRING = "User-agent: *\nDisallow: /track\n"


@pytest.fixture
def foreign():
    with Server(pages({})) as server:
        yield server
    assert not server.requests


def tracked(foreign, script=LIST_FILES, version=1):
    """A page with a static link and two trackers, whose addresses vary."""
    tracker = f'<script src="{foreign.url}/t.{version}.js"></script>'
    return scripted(f"fetch(`/track/${{Date.now()}}?at=${{Date.now()}}`); {script}", STATIC + tracker)


@pytest.mark.parametrize(
    ("script", "robots", "named"),
    [
        (LIST_FILES, "Disallow: /files.json", "/files.json (barred by robots.txt)"),
        (LIST_FILES.replace("/files.json", "/track-list.json"), "", "/track-list.json (barred by robots.txt)"),
        (LIST_FILES.replace("/files.json", "FOREIGN/files.json"), "", "/files.json (its host is not in allow_hosts)"),
        (LIST_FILES.replace('.json"', '.json", { method: "PUT" }'), "", "/files.json (a PUT request)"),
        ("new EventSource('/events')", "", "/events (an event stream)"),
        ("files.innerHTML = '<iframe src=/list></iframe>'", "", "/list (a frame"),
    ],
    ids=["barred", "moved-barred", "moved-foreign", "method", "stream", "frame"],
)
async def test_files_whose_data_is_newly_blocked_are_not_removed(database, foreign, script, robots, named):
    good = {"/": tracked(foreign), "/files.json": '["a.zip", "b.zip"]', "/robots.txt": BARRING}
    table = dict(good)
    with Server(pages(table)) as site:
        watch = Watch(database, type="links", url=site.url, render=True)
        assert len(await watch.crawl()) == 3
        table |= {"/": tracked(foreign, script.replace("FOREIGN", foreign.url)), "/robots.txt": BARRING + robots}
        for options in ({}, {"full": True}):
            assert await watch.crawl(**options) == []
            assert named in watch.reasons
            assert "/t.1.js" not in watch.reasons
        table |= good | {"/files.json": '["a.zip"]'}
        assert await watch.crawl() == [("removed", "b.zip")]


async def test_data_that_differs_from_a_barred_address_only_by_a_number(database):
    script = "fetch('/data/1');" + LIST_FILES.replace("/files.json", "/data/2")
    table = {"/": scripted(script, STATIC), "/data/2": '["a.zip"]', "/robots.txt": "User-agent: *\nDisallow: /data/1"}
    with Server(pages(table)) as site:
        watch = Watch(database, type="links", url=site.url, render=True)
        assert len(await watch.crawl()) == 2
        table["/robots.txt"] = "User-agent: *\nDisallow: /data/"
        assert await watch.crawl() == []
        assert "/data/2 (barred" in watch.reasons


async def test_a_next_page_that_is_no_longer_drawn_keeps_its_rows(database):
    script = "fetch('/more').then(() => { files.innerHTML = '<a id=next href=/2>next</a>' })"
    table = {"/": scripted(script, f"<p>{STATIC}</p>"), "/more": "", "/2": scripted("", f"<p>{link('a.zip')}</p>")}
    with Server(pages(table)) as site:
        keys = {"type": "custom", "rows": "p a", "fields": {"name": "@"}, "next": "#next@href"}
        watch = Watch(database, url=site.url, render=True, **keys)
        assert len(await watch.crawl()) == 2, watch.reasons
        table["/robots.txt"] = "User-agent: *\nDisallow: /more"
        assert await watch.crawl() == []
        assert "/more (barred" in watch.reasons


async def test_a_page_with_trackers_reports_its_removals(database, foreign):
    table = {"/": scripted(markup=STATIC), "/files.json": '["a.zip", "b.zip", "c.zip"]', "/robots.txt": BARRING}
    with Server(pages(table)) as site:
        watch = Watch(database, type="links", url=site.url, render=True)
        await watch.crawl()
        table["/"] = tracked(foreign)
        assert (await watch.crawl(), watch.reasons) == ([], "")
        table |= {"/": tracked(foreign, version=2), "/files.json": '["a.zip", "b.zip"]'}
        assert (await watch.crawl(), watch.reasons) == ([("removed", "c.zip")], "")

        # A tracker that comes together with a removal cannot be told from the list's data.
        table |= {"/": tracked(foreign, f"fetch('{foreign.url}/ads'); {LIST_FILES}"), "/files.json": '["a.zip"]'}
        assert await watch.crawl() == []
        assert "render_skip" in watch.reasons
        watch.keys["render_skip"] = ["/ads"]
        assert await watch.crawl() == [("removed", "b.zip")]
