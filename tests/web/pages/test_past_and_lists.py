"""The pages and the API over tests/support/past.py, on both stores. test_browser_tasks.py does the same as a user."""

import base64

import pytest

from listwatch.model.entry import Entry, file_entry
from listwatch.query import parse_query
from listwatch.service import details
from listwatch.web import links
from tests.support import past
from tests.support.index import record
from tests.support.past import LINUX, WINDOWS, published, wheel
from tests.support.releases import sha256

DELISTED, YANKED = wheel("tides", "1.0"), wheel("tides", "1.1")


@pytest.fixture
async def site(web, database):
    await past.fill(database)
    return web


async def found(site, q, key="key", **parameters):
    return [item[key] for item in (await site.get("/api/v1/search", q=q, **parameters)).json["items"]]


async def test_a_time_takes_in_the_minute_or_second_that_it_names(site):
    for at, is_there in {
        "2026-03-01": False,
        "2026-03-01 11:59": False,
        "2026-03-01 12:00": True,
        "2026-03-01T13:00+01:00": True,
        "2026-03-01T12:00:40Z": False,
        "2026-03-01T12:00:41Z": True,
        "2026-03-01T12:00:41.499Z": False,
        "2026-03-02 12:00": False,
        "now": False,
    }.items():
        assert bool(await found(site, "old.txt", at=at)) == is_there, at
    assert await found(site, "last_changed:2026-03-02 12:00 notes") == ["lib/notes.txt"]
    diff = await site.get("/api/v1/diff", a="mirror@2026-03-01 12:00", b="mirror@2026-03-02 12:00")
    assert len(diff.json["items"]) == 3


async def test_every_link_to_the_index_keeps_the_time(site):
    waiting = [links.search(q, at="2026-03-01T12:00") for q in ("notes", "kind:release tides", "to_metres", "a.pth")]
    seen = set(waiting)
    while waiting:
        answer = await site.send("GET", target := waiting.pop())
        if answer.status == 303:
            assert "at=2026-03-01T12:00" in answer.headers["Location"]
            continue
        assert answer.status == 200, target
        assert not {"delisted", "yanked", "removed"} & set(answer.texts(".badge")), target
        [present] = answer.hrefs(".past a")
        assert "at=" not in present
        for href in set(answer.hrefs("main a")) - {present}:
            if href.startswith(("/?", "/entry", "/listing", "/package", "/api/v1/search")):
                assert "at=2026-03-01T12:00" in href, (target, href)
                is_dull = any(word in href for word in ("/api/", "row", "top", "hosts", "host:", "swell", "/?", "41.5"))
                if href not in seen and not is_dull:
                    seen.add(href)
                    waiting.append(href)
    assert len(seen) > 30


async def test_a_page_at_a_bad_or_too_early_time_leads_to_the_present(site):
    entry = {"source": "mirror", "kind": "file", "key": "lib/new.txt"}
    for at, status in (("soon", 400), ("2026-03-01 12:00", 404)):
        answer = await site.get("/entry", status, at=at, **entry)
        assert answer.link("Show it as it is now") == links.to("/entry", **entry)
    assert (await site.get("/", q="notes", at="2020-01-01")).texts(".empty p")[0].startswith("The index held nothing")


async def test_a_search_for_what_is_gone_or_yet_to_come_offers_a_time_that_finds_it(site):
    for q, at, name in (
        (sha256("old"), None, "old.txt"),
        (sha256("notes")[:12], None, "notes.txt"),
        ("new.txt", "2026-03-01 12:00", "new.txt"),
    ):
        then = await site.get((await site.get("/", q=q, at=at)).link("Show them as they were"))
        assert then.texts(".name") == [name]
        assert await found(site, q, "name", at=then.texts(".past strong")[0]) == [name]


async def test_search_in_a_folder_takes_its_name_as_it_is(site, database):
    folders = ["a b", "a*", "a?", 'a"b', "a\\b", "a[b]", "(a) OR b", "a%_", "ab", "ab/ab"]
    await record(database, "odd", [file_entry(f"{folder}/{n}") for n, folder in enumerate(folders)])
    for n, folder in enumerate(folders):
        answer = await site.get("/listing", source="odd", path=f"{folder}/")
        inside = [str(n), "9"] if folder == "ab" else [str(n)]
        assert sorted((await site.get(answer.link("Search in it"))).texts(".name")) == inside, folder


@pytest.mark.parametrize(("q", "sort"), [("rows/", None), ("rows/", "-size"), ("row008.ei OR rows/ size:<500", None)])
async def test_pages_in_both_directions_their_count_and_the_export_show_one_snapshot(site, database, q, sort):
    first = await site.get("/", q=q, sort=sort)
    await past.crawl_rows(database)
    pages = [first, *await site.pages(first.link("Next page"))]
    assert [it.texts("[role=status]")[0].split()[:3] for it in pages] == [
        [f"{low}\u2013{high}", "of", "130"] for low, high in ((1, 40), (41, 80), (81, 120), (121, 130))
    ]
    names = [name for it in pages for name in it.texts(".name")]
    assert sorted(names) == [row.name for row in past.ROWS]
    answer = pages[-1]
    for expected in pages[-2::-1]:
        answer = await site.get(answer.link("Previous"))
        assert answer.texts(".name") == expected.texts(".name")
    assert not answer.hrefs("[rel=prev]")
    assert (await site.get(answer.link("Next page"))).texts(".name") == pages[1].texts(".name")
    for it in (first, pages[2]):
        assert len((await site.get(it.link("JSON lines"))).text.splitlines()) == 130
    assert "130" not in (await site.get(pages[2].link("Search again"))).texts("[role=status]")[0]


async def test_a_program_can_export_the_snapshot_that_it_searched(site, database):
    snapshot = (await site.get("/api/v1/search", q="rows/")).headers["Listwatch-Snapshot"]
    await past.crawl_rows(database)
    for given, count in ((snapshot, 130), (None, 118)):
        export = await site.get("/api/v1/search/export", q="rows/", snapshot=given, format="jsonl")
        assert len(export.text.splitlines()) == count
    assert "past the log's end" in (await site.get("/api/v1/search", 400, snapshot=10**6)).json["detail"]


async def test_compare_offers_the_same_build_of_the_nearest_version(site, database):
    await record(database, "pypi", published(wheel("swell", "1.5", LINUX), {}))
    for version, other in (("2.0", "1.0"), ("1.0", "2.0")):
        for tags in (LINUX, WINDOWS):
            answer = await site.get("/listing", source="pypi", listing=wheel("swell", version, tags))
            assert answer.texts("option[selected]") == [f"swell-{other}-{tags}.whl"]
    entry = await site.get("/entry", source="pypi", listing=wheel("swell", "2.0", WINDOWS), kind="file", key="v")
    assert "swell-1.0-cp312-cp312-win" in entry.link("Compare with swell 1.0")


async def test_same_as_in_counts_the_releases_that_it_leaves_out(site, monkeypatch):
    monkeypatch.setattr(details, "_SAME_AS", 2)
    answer = await site.get("/entry", source="hosts", kind="file", key="h0/six.py")
    assert answer.texts(".inline li") == ["pkg:pypi/tides@1.0 delisted", "pkg:pypi/tides@1.1 yanked", "and 3 more"]
    assert len((await site.get(answer.link("and 3 more"))).texts(".name")) == 5


async def test_a_delisted_release_is_found_by_its_digest_alone_until_it_returns(site, database):
    digest = sha256(DELISTED)
    for q in (digest, digest[:12], f"sha256:{digest[:8]}*", f"{digest} OR nothing"):
        assert [it.get("delisted") for it in await found(site, q, "attrs")] == [True], q
    assert [it.get("delisted") for it in await found(site, digest, "attrs", at="2026-03-01 12:00")] == [None]
    for q in ("kind:release", "sha256:*", f"-{sha256('other')} kind:release", f"{sha256('other')} OR tides"):
        assert DELISTED not in await found(site, q), q
    assert not await found(site, sha256("old"))
    assert (await site.get(f"/api/v1/hashes/{digest}")).json["items"][0]["key"] == DELISTED
    [bulk] = (await site.post("/api/v1/hashes", json={"hashes": [digest]})).json["items"]
    assert [it["attrs"]["delisted"] for it in bulk["entries"]] == [True]

    await record(database, "pypi", published(DELISTED, {}))
    assert await found(site, digest, "attrs") == [{}]
    assert (await site.get("/package", purl="pkg:pypi/tides")).texts(".rows .badge") == ["yanked"]


async def test_a_release_counts_as_withdrawn_only_if_all_its_artefacts_are(site, database):
    await record(database, "pypi", published(wheel("tides", "1.1", LINUX), {}))
    answer = await site.get("/entry", source="hosts", kind="file", key="h0/six.py")
    assert answer.texts(".inline .badge") == ["delisted"]
    assert (await site.get("/diff", a=DELISTED, b=YANKED)).texts("p .badge") == ["delisted", "yanked"]
    for listing, states in ((YANKED, (True, False)), (DELISTED, (False, True))):
        [release] = (await site.post("/api/v1/identify", data=sha256(listing))).json["releases"]
        assert (release["yanked"], release["delisted"]) == states


async def test_what_pages_and_lock_files_show_can_be_pasted(site, database):
    digest, name = sha256("edited"), f"app.{sha256('edited')[:12]}.js"
    lit = Entry("release", "pkg:npm/%40a/lit@3.1.4", "@a/lit", listing="pkg:npm/%40a/lit@3.1.4", sha1="ab" * 20)
    lit.attrs["integrity"] = "sha512-AbC+/9=="
    await record(database, "npm", [lit, file_entry(name), file_entry("sha256-tool.js"), file_entry("a@2x.png")])
    await record(database, "npm", [Entry("entry_point", "bin:sea", "sea")])
    sri = base64.b64encode(bytes.fromhex(digest)).decode()
    notes = [f'"{digest}"', f"'{digest}',", f"sha256-{sri}", f"sha256-{digest}", f"sha256 {digest[:12]}"]
    for q, keys in {
        **{q: ["lib/notes.txt"] for q in (*notes, f"sha256:{digest[:12]}", f"{digest[:12].upper()} source:mirror")},
        digest[:12]: ["lib/notes.txt", name],
        **{q: [lit.key] for q in ("abababababab", "@a/lit@3.1.4", "sha512-AbC+/9==")},
        **{q: ["function sea::to_metres()"] for q in ("to_metres()", "sea::to_metres(int)", '"int to_metres(int a)"')},
        "Tides==1.3": [wheel("tides", "1.3"), "six.py"],
        "swell==2.0 kind:dependency": ["swell==2.0"],
        '"bin:sea"': ["bin:sea"],
        "sha256-tool.js": ["sha256-tool.js"],
        "a@2x.png": ["a@2x.png"],
        "metres()": [],
    }.items():
        assert await found(site, q) == keys, q
    [requirement] = await found(site, "kind:dependency tides")
    assert await found(site, requirement.partition(";")[0]) == [requirement]


@pytest.mark.parametrize(
    ("text", "read_as"),
    [
        ("size:>1.5 KB", "size:>1.5KB"),
        ("(size:1 KB..2 MiB) -size:435 B", "(size:1KB..2MiB) -size:435B"),
        ('"read me" modified:>2026-03-01 12:00', '"read me" modified:>2026-03-01T12:00'),
        ('"size:1 KB" size:1 kbd size:1KB b name:1 KB', '"size:1 KB" size:1 kbd size:1KB b name:1 KB'),
    ],
)
def test_a_size_or_time_may_keep_the_space_that_pages_show(text, read_as):
    assert parse_query(text).text == read_as


async def test_a_slip_gets_a_suggestion_and_a_sound_query_gets_none(site, database):
    await record(database, "docs", [Entry("entry_point", "console_scripts:sea", "sea")])
    for q, meant in {
        "kind:files": "kind:file",
        "(source:miror source:dcs) -kind:dirs": "(source:mirror source:docs) -kind:dir",
        "size>10KB": "size:>10KB",
        'a "size>1" kind=hooks': 'a "size>1" kind:hook',
        "size > 10 KB": "size:>10KB",
        "kind:(files OR dirs)": "kind:(file OR dir)",
        "kind:folders": "kind:dir",
        "kind:directory lib": "kind:dir lib",
        "kind:entry point": "kind:entry_point",
        "metres kind:function": "metres kind:symbol attrs.type:=function",
        "kind:class": None,
        "harbour 9.9": None,
        "Tides == 1.3": "Tides==1.3",
        "tides==1.3 \\": "tides==1.3",
        "tides==1.3 ; python_version < '3.13'": "tides==1.3",
        'tides<2,>=1.2; extra == "sea"': "tides<2,>=1.2",
        "int sea::to_metres(int feet)": "sea::to_metres()",
        "kind:file source:MIRROR absent": None,
        "x-size>1 kind:zzzzzz": None,
    }.items():
        assert (await site.get("/api/v1/search", q=q)).json.get("did_you_mean") == meant, q
