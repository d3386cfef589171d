import feedparser

from listwatch.model.entry import file_entry
from tests.support.index import record
from tests.support.releases import sha256
from tests.support.web import MARKUP


async def read(web, **parameters):
    answer = await web.get("/feed.atom", **parameters)
    feed = feedparser.parse(answer.text.encode(), response_headers={"content-type": answer.headers["Content-Type"]})
    assert (feed.bozo, feed.version) == (False, "atom10")
    return feed


async def test_an_empty_feed_is_valid(web):
    feed = await read(web, q="nothing\x01")
    assert (feed.entries, feed.feed.title) == ([], "listwatch: nothing\\x01")


async def test_hostile_names_stay_text_and_every_link_leads_somewhere(site):
    items = (await read(site)).entries
    titles = [item.title for item in items]
    assert f"mirror: added {MARKUP}" in titles
    assert "mirror: added =odd \\x1b[31m \\u202e \\uffff #?%+.txt" in titles
    assert {item.title_detail.type for item in items} == {item.summary_detail.type for item in items} == {"text/plain"}
    assert len({item.id for item in items}) == len(items)
    for item in items:
        await site.get(item.link.removeprefix(site.url))


async def test_a_feed_follows_its_query_and_shows_whole_digests(site):
    [item] = (await read(site, q="mutated:true")).entries
    assert item.title.startswith("npm: mutated tide 1.1.0 index.js")
    assert f"{sha256('2')} → {sha256('tampered')}" in item.summary


async def test_items_keep_their_ids_and_an_unchanged_feed_is_not_sent_again(site, database):
    before, known = await read(site), {"If-None-Match": (await site.get("/feed.atom")).headers["ETag"]}
    await site.get("/feed.atom", 304, known)
    await record(database, "mirror", [file_entry("new.txt")])
    await site.get("/feed.atom", 200, known)
    assert [item.id for item in (await read(site)).entries[1:]] == [item.id for item in before.entries]
