from datetime import timedelta
from itertools import pairwise

import pytest

from listwatch.model.entry import Change, Entry, dir_entry, file_entry
from listwatch.query.fields import FIELDS, SYNTAX
from listwatch.store.browse import listings
from listwatch.store.browse.sources import Day
from listwatch.text.times import now
from listwatch.web.pages import changes, listing, search, sources
from tests.support.autoindex import autoindex
from tests.support.crawling import Watch, failing
from tests.support.index import record
from tests.support.releases import release_entries, sha256
from tests.support.server import Reply, Server
from tests.support.web import NEW, OLD


async def test_every_link_leads_to_a_page_with_no_markup_from_the_index(site):
    waiting, seen = ["/", "/?q=", "/changes"], set()
    while waiting:
        answer = await site.send("GET", target := waiting.pop())
        assert answer.status in (200, 303), target
        assert not answer.texts("script, style, [style], [onerror], main img"), target
        assert not {"\x1b", "\u202e"} & set("".join(answer.texts("main"))), target
        # Facets combine without end, and so do the chips of a query, so they are left to tests of their own.
        endless = ".results aside a, .chips a" if target.startswith("/changes?") else ".results aside a"
        for href in set(answer.hrefs()) - set(answer.hrefs(endless)) - seen:
            seen.add(href)
            assert href.startswith(("/", "#", "https://example.org/")), target
            if (
                href.startswith("/")
                and not href.startswith(("/api/", "/feed"))
                and target not in ("/syntax", "/fields")
            ):
                waiting.append(href)
    assert len(seen) > 100


async def test_a_chosen_filter_is_known_beside_an_age(site):
    answer = await site.get("/", q="first_seen:>7d kind:=file")
    assert not [href for href in answer.hrefs() if href.count("kind:%3Dfile") > 1]
    answer = await site.get("/changes", q="first_seen:>7d mutated:true")
    assert not [href for href in answer.hrefs(".chips a") if href.count("mutated:true") > 1]


async def test_an_empty_index_says_what_to_do(web):
    for target in ("/", "/?q=a", "/changes", "/sources"):
        assert "listwatch crawl" in (await web.get(target)).texts(".empty")[0]
    for target in ("/entry?key=a", "/listing?source=a", "/source?name=a"):
        assert (await web.get(target, 404)).texts(".error")


async def test_a_search_that_finds_nothing_says_where_else_to_look(site):
    assert (await site.get("/", q="gone.txt")).link("See their changes") == "/changes?q=gone.txt"
    assert (await site.get("/", 400, q="mutated:true")).link("Search the changes for this instead")
    assert "did you mean size" in (await site.get("/", 400, q="sise:1")).texts(".error")[0]


async def test_a_facet_narrows_the_whole_query_and_can_be_taken_off(site):
    wide = await site.get("/", q="core OR copy")
    narrow = await site.get(wide.link("mirror 1"))
    assert (wide.texts("[role=status]"), narrow.texts(".name")) == (["3 entries"], ["copy.js"])
    assert narrow.hrefs("aside [aria-current]") == ["/?q=core%20OR%20copy"]
    assert not (await site.get("/", q="core OR source:mirror")).texts("aside [aria-current]")


async def test_results_are_shown_even_if_counting_them_takes_too_long(site, monkeypatch):
    monkeypatch.setattr(search, "QUICK", 1e-9)
    monkeypatch.setattr(search, "_PAGE", 2)
    pages = await site.pages("/?q=extension:js&sort=name")
    names = [name for answer in pages for name in answer.texts(".name")]
    assert names == ["a.js", "copy.js", "core.js", "core.js", "index.js", "index.js"]
    assert pages[0].texts("aside a") == ["file", "npm", "mirror", "js"]


async def test_an_entry_names_the_releases_that_hold_the_same_file(site):
    answer = await site.get("/entry", source="mirror", kind="file", key="vendor/copy.js")
    assert answer.texts(".fields .inline a") == [OLD, NEW]
    assert len((await site.get(answer.link(sha256("core")))).texts(".name")) == 3
    removed = await site.get("/entry", source="mirror", kind="file", key="gone.txt")
    assert removed.texts(".lines > li > .badge") == ["removed", "added"]


async def test_a_rounded_size_is_not_shown_to_the_byte(web, database):
    grown = file_entry("a.iso", size=3 * 1024**2, size_slack=1024**2)
    await record(database, "mirror", [Change("changed", grown, {"size": 2 * 1024**2})])
    assert (await web.get("/changes")).texts(".pairs dd") == ["~2.0 MB → ~3.0 MB"]


async def test_a_caller_is_looked_up_from_the_symbols_own_scope(site):
    answer = await site.get("/entry", source="docs", kind="symbol", key="function tide::mean()")
    assert (await site.get(answer.link("height"))).texts("h1") == ["tide::height function"]
    assert (answer.texts(".inline li"), answer.texts(".inline a")) == (["height", "far::away"], ["height"])


async def test_a_release_shows_its_neighbours_and_that_it_was_altered(site):
    answer = await site.get("/listing", source="npm", listing=NEW)
    assert answer.texts("aside .rows a") == ["tide 1.0.0", "harbour 2.0.0"]
    assert answer.texts(".tree tbody tr")[0] == "lib/ 2 files 10 B"
    assert (await site.get(answer.link("See what changed"))).texts(".lines > li > .badge") == ["mutated"]
    dependant = await site.get(answer.link("harbour 2.0.0"))
    assert not dependant.texts(".alarm")
    assert (await site.get(dependant.link("releases"))).texts(".rows a") == ["tide 1.1.0", "tide 1.0.0"]


@pytest.mark.parametrize(("large", "has_directories"), [(10**6, False), (10**6, True), (2, False), (2, True)])
async def test_a_tree_gives_each_name_once_at_any_page_size(web, database, monkeypatch, large, has_directories):
    paths = ["Z", "a.txt", "é%_/x", "é%_/y/z", "éab/x", "lib/1", "lib/2", "lib/deep/3", "Lib/4", "lib-old/5", "old/x"]
    directories = {path.rpartition("/")[0] for path in paths} - {""} if has_directories else ()
    twins = [Entry("file", f"{host}/twin", "twin", "twin", host=host) for host in "ab"]
    await record(database, "site", [*map(file_entry, paths), *map(dir_entry, directories), *twins])
    await record(database, "site", [Change("removed", it) for it in (file_entry("old/x"), dir_entry("old"))])
    await record(database, "other", [file_entry("lib/stranger")])
    monkeypatch.setattr(listings, "LARGE_LISTING", large)
    for rows in (1, 2, 5):
        monkeypatch.setattr(listing, "_ROWS", rows)
        for path, names in {
            "": ["Lib/", "lib/", "lib-old/", "é%_/", "éab/", "Z", "a.txt", "twin", "twin"],
            "lib": ["deep/", "1", "2"],
            "%C3%A9%25_": ["y/", "x"],
        }.items():
            pages = await web.pages(f"/listing?source=site&path={path}")
            assert [name for answer in pages for name in answer.texts(".tree td:first-child a")] == names
            for earlier, later in pairwise(pages):
                assert (await web.get(later.link("Previous"))).texts(".tree td") == earlier.texts(".tree td")


async def test_paging_the_timeline_keeps_the_counts_of_interleaved_releases(web, database, monkeypatch):
    releases = [release_entries(f"pkg:npm/{name}@1.0.0", dict.fromkeys("xyz", "")) for name in "abc"]
    await record(database, "npm", [entry for row in zip(*releases, strict=True) for entry in row])
    monkeypatch.setattr(changes, "_LINES", 1)
    pages = await web.pages("/changes")
    assert [answer.texts(".lines div") for answer in pages] == [[f"{name} 1.0.0 3 files"] for name in "cba"]


async def test_a_folded_line_opens_to_just_the_changes_that_it_counts(web, database):
    directories = ['a "b"*', 'a "b"*c']
    entries = [file_entry(f"{name}/{number}") for name in directories for number in range(25)]
    await record(database, "site", [*map(dir_entry, directories), *entries])
    opened = await web.get((await web.get("/changes")).link('a "b"*/'))
    assert len(opened.texts(".lines > li")) == 26


async def test_sources_show_failing_pages_and_news_by_day(web, database):
    site, faults = {"a.txt": 1, "down": {"b.txt": 1}}, {}
    with Server(failing(autoindex(site), faults)) as server:
        watch = Watch(database, type="directory", url=server.url + "/")
        await watch.crawl()
        site.update({"a.txt": 2, "c.txt": 1})
        faults["/down/"] = Reply(b"", 500)
        await watch.crawl()
    web.config.broken["typo"] = ["typo.toml: unknown type"]
    answer = await web.get("/sources")
    assert answer.texts(".source h2") == ["site partial", "typo broken"]
    assert answer.texts(".problems li")[0].startswith(f"{server.url}/down/ HTTP 500")
    assert answer.texts("figcaption")[0] == "2 changes in 30 days"
    assert any(label.endswith(": 1 added, 1 changed; not read whole in 1 crawl") for label in answer.texts("svg title"))
    assert len(answer.texts(".chart .unread")) == 1
    since_first = await web.get((await web.get("/source", name="site")).link("diff to now"))
    assert since_first.texts(".lines > li > .badge") == ["changed", "added"]


def test_an_outage_is_not_drawn_as_a_quiet_day():
    chart = sources.draw({0: Day(), 1: Day(failed=2)}, now())
    assert [(bar.label[12:], bar.has_failed, bar.parts) for bar in chart.bars[:3]] == [
        ("no changes", False, []),
        ("none recorded; not read whole in 2 crawls", True, []),
        ("not crawled", False, []),
    ]
    assert chart.total == 0


def test_one_removal_shows_beside_many_additions():
    parts = sources.draw({3: Day(10**6, 1, 1)}, now() - timedelta(days=29)).bars[3].parts
    assert [(name, round(top), round(height)) for name, top, height in parts] == [
        ("added", 4, 36),
        ("changed", 2, 2),
        ("removed", 0, 2),
    ]


async def test_the_diff_page_shows_the_options_in_force_and_explains_a_page_without_rows(site):
    answer = await site.get("/diff", a=OLD, b=NEW, type="Added", callers="TRUE")
    assert answer.texts(".lines div > a") == ["lib/native/tide.node"]
    assert (answer.texts(".chips [aria-current]"), len(answer.texts("input[checked]"))) == (["1 added"], 1)
    assert "type must be added or" in (await site.get("/diff", 400, a=OLD, b=NEW, type="new")).texts(".error")[0]
    for beyond in ({"type": "moved"}, {"start": 2}):
        answer = await site.get("/diff", a=OLD, b=NEW, **beyond)
        assert len((await site.get(answer.link("Show them all"))).texts(".lines > li")) == 2


async def test_identify_puts_what_needs_a_look_first(site):
    answer = await site.post("/identify", data={"digests": f"{sha256('native')}  tide.node\r\n{'0' * 64}\r\n"})
    assert answer.texts(".lines > li > .badge") == ["unknown", "match"]
    assert answer.texts(".rows a") == [NEW]
    refused = await site.post("/identify", 400, data={"digests": "/etc/hostname"})
    assert "line 1" in refused.texts(".error")[0]


async def test_the_reference_pages_list_what_the_code_knows(web):
    assert (await web.get("/fields")).texts("td:first-child") == [field.name for field in FIELDS]
    assert (await web.get("/syntax")).texts("td:first-child") == [form.example for form in SYNTAX]
    paths = (await web.get("/api/v1/openapi.json")).json["paths"]
    assert (await web.get("/api")).texts(".operation h2 code") == list(paths)
