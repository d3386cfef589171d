import asyncio
import csv
import io
import json

import aiohttp
import jsonschema
import pytest

from listwatch.config.loading import Config
from listwatch.config.settings import NotifyTarget, Settings
from listwatch.errors import StoreUnavailable
from listwatch.model.entry import Change, file_entry
from listwatch.query import Query
from listwatch.service import comparing, searching
from listwatch.service.workspace import Workspace
from listwatch.store.search.entries import stream
from listwatch.store.search.log import read_changes
from listwatch.store.targets import TargetPosition, register_targets, save_position
from listwatch.web.server import make_app
from tests.support.alerts import raise_alert
from tests.support.autoindex import autoindex
from tests.support.crawling import Watch
from tests.support.index import record
from tests.support.releases import release_entries, sha256, wheel_files
from tests.support.server import Server
from tests.support.web import NEW, ODD, OLD, schemathesis


async def test_records_are_those_of_the_command_line(site, database):
    entries = [entry.to_json() async for entry in stream(database, Query())]
    changes = [change.to_json() for change in await read_changes(database, Query(), limit=0)]
    assert (await site.get("/api/v1/search")).json == {"items": entries, "next": None}
    assert (await site.get("/api/v1/changes")).json == {"items": changes, "next": None}
    for what, records in (("search", entries), ("changes", changes)):
        exported = await site.get(f"/api/v1/{what}/export", format="jsonl")
        assert list(map(json.loads, exported.text.splitlines())) == records


async def test_the_document_has_every_route_and_every_key(site, database):
    document = (await site.get("/api/v1/openapi.json")).json
    app = make_app(Workspace(database, lambda: site.config), None, "127.0.0.1")
    routes = {(it.method.lower(), it.resource.canonical) for it in app.router.routes() if it.method != "HEAD"}
    described = {(method, path) for path, methods in document["paths"].items() for method in methods}
    assert {it for it in routes if it[1].startswith("/api/")} ^ described == {
        ("get", "/api/v1/openapi.json"),
        ("get", "/feed.atom"),
        ("get", "/alerts.atom"),
    }
    answers = {
        "Entry": await site.get("/api/v1/search"),
        "Change": await site.get("/api/v1/changes"),
        "Source": await site.get("/api/v1/sources"),
        "Difference": await site.get("/api/v1/diff", a=OLD, b=NEW),
        "Hash": await site.post("/api/v1/hashes", json={"hashes": [sha256("core")]}),
        "Finding": await site.post("/api/v1/identify", data=sha256("core")),
    }
    for name, answer in answers.items():
        schema = document["components"]["schemas"][name]
        assert set(answer.json["items"][0]) == set(schema["properties"])
        for item in answer.json["items"]:
            jsonschema.validate(item, schema | {"components": document["components"]})


async def test_schemathesis_finds_no_server_error_and_no_mismatch(site, database, tmp_path):
    await raise_alert(database, NEW, previous=OLD, pinned=OLD)
    await raise_alert(database, None, ODD, source="mirror")
    site.config = Config(Settings(notify=(NotifyTarget("team", site.url + "/hook"),)))
    await register_targets(database, ["team"])
    async with database.lease("target team") as lease:
        refused = {"event": "changes", "changes": [], "text": "listwatch: 1 change"}
        await save_position(database, lease, "team", TargetPosition(), [(refused, "it answered HTTP 400")])
    for route in ("alerts", "targets", "set-aside"):
        assert (await site.get(f"/api/v1/{route}")).json["items"], route
    assert "Tested: 15" in await schemathesis(tmp_path, f"{site.url}/api/v1/openapi.json")


@pytest.mark.parametrize("sort", [None, "-size"])
async def test_paging_neither_skips_nor_repeats_while_a_crawl_writes(web, database, sort):
    tree = {f"f{n}.txt": n for n in range(60)}
    with Server(autoindex(tree)) as server:
        watch = Watch(database, type="directory", url=server.url + "/")
        await watch.crawl()
        expected = sorted((entry.key, entry.size or 0) for entry in await watch.entries())
        answer = (await web.get("/api/v1/search", limit=9, sort=sort)).json
        seen, log, rounds = answer["items"], [], 0
        while answer["next"]:
            rounds += 1
            del tree[f"f{rounds * 4}.txt"]
            tree.update({f"f{n}.txt": n + rounds * 70 for n in range(30, 62 + rounds)})
            _, page, changes = await asyncio.gather(
                watch.crawl(),
                web.get("/api/v1/search", limit=9, sort=sort, cursor=answer["next"]),
                web.get("/api/v1/changes", limit=40, after=log[-1] if log else 0),
            )
            answer = page.json
            seen += answer["items"]
            log += [change["id"] for change in changes.json["items"]]
    assert sorted((entry["key"], entry["size"] or 0) for entry in seen) == expected
    after = log[-1]
    while after:
        answer = (await web.get("/api/v1/changes", limit=40, after=after)).json
        log += [change["id"] for change in answer["items"]]
        after = answer["next"]
    assert log == [change.id for change in await watch.log()]
    assert len(log) > 2 * len(expected)


async def test_a_digest_finds_every_place_alone_or_in_bulk(site, database):
    core = sha256("core")
    await record(database, "many", [file_entry(f"{n}", sha256="c" * 64) for n in range(22)])
    await record(database, "many", [Change("removed", file_entry("0", sha256="c" * 64))])
    alone = (await site.get(f"/api/v1/hashes/{core.upper()}")).json["items"]
    assert [entry["listing"] for entry in alone] == [OLD, NEW, ""]
    asked = [core, "AB" * 20, core[:8] + "0" * 56, "c" * 64]
    items = (await site.post("/api/v1/hashes", json={"hashes": asked})).json["items"]
    assert items[0]["entries"] == alone
    assert [(len(it["entries"]), it["more"]) for it in items] == [(3, False), (1, False), (0, False), (20, True)]
    assert items[3]["entries"][0]["key"] == "1"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_checksums_are_read_as_windows_saves_them(site, encoding):
    answer = await site.post("/api/v1/identify", data=f"{sha256('native').upper()} *tide.node\r\n".encode(encoding))
    assert [(it["verdict"], it["package"]) for it in answer.json["items"]] == [("match", NEW)]


async def test_a_diff_is_paged_and_reads_no_local_path(site, tmp_path, monkeypatch):
    first = (await site.get("/api/v1/diff", a=OLD, b=NEW, limit=1)).json
    second = (await site.get("/api/v1/diff", a=OLD, b=NEW, limit=1, cursor=first["next"])).json
    rows = [(row["type"], row["path"]) for row in first["items"] + second["items"]]
    assert (rows, second["next"]) == ([("changed", "index.js"), ("added", "lib/native/tide.node")], None)
    assert "not a purl or a crawled source" in (await site.get("/api/v1/diff", 400, a=OLD, b=tmp_path)).json["detail"]
    monkeypatch.setattr(comparing, "MOST_COMPARED", 5)
    assert "run `listwatch diff`" in (await site.get("/api/v1/diff", 400, a="docs", b="mirror")).json["detail"]


async def test_the_note_on_other_wheels_names_no_flag(web, database):
    for platform in ("win_amd64", "manylinux2014_x86_64"):
        await record(database, "py", release_entries(*wheel_files("tide", "1.0", {}, tag=f"py3-none-{platform}")))
    sides = dict.fromkeys("ab", "pkg:pypi/tide@1.0")
    note = "pkg:pypi/tide@1.0 has 1 other wheel, such as tide-1.0-py3-none-win_amd64.whl: the wheel option chooses"
    assert set((await web.get("/api/v1/diff", **sides)).json["notes"]) == {note}
    assert set((await web.get("/diff", **sides)).texts(".notice")) == {note}
    assert (await web.get("/api/v1/diff", wheel="win_amd64", **sides)).json["notes"] == []


@pytest.mark.parametrize("time", ["2999-01-01T12:00+01:00", "2999-01-01T12:00:00.250+01:00"])
async def test_a_time_keeps_an_offset_whose_plus_was_not_escaped(site, time):
    assert (await site.get(f"/api/v1/diff?a=docs&b=docs@{time}")).json["b"] == f"docs@{time}"
    assert len((await site.get(f"/api/v1/search?q=source:docs&at={time}")).json["items"]) == 3


async def test_every_error_is_a_problem_that_names_its_cause(site):
    for target, status, cause in [
        ("/api/v1/search?q=sise:1", 400, "did you mean size"),
        ("/api/v1/search?q=%00", 400, "NUL"),
        ("/api/v1/search?q=a&q=b", 400, "give it once"),
        ("/api/v1/search?limit=0", 400, "from 1 to 1000"),
        ("/api/v1/search?cursor=abc", 400, "cursor is damaged"),
        ("/api/v1/changes?after=" + "9" * 30, 400, "after must be"),
        ("/api/v1/changes?since=soon", 400, "not a time"),
        ("/api/v1/search/export?q=(", 400, "never closed"),
        ("/api/v1/search/export?sort=mood", 400, "cannot sort"),
        ("/api/v1/hashes/abc", 400, "not a SHA-256"),
        ("/api/v1/diff?a=docs", 400, "b is missing"),
        ("/api/v1/hashes", 405, "method"),
        ("/api/v2/search", 404, "nothing at this address"),
    ]:
        answer = await site.get(target, status)
        assert answer.headers["Content-Type"] == "application/problem+json"
        assert (answer.json["status"], cause in answer.json["detail"]) == (status, True), answer.text
    await site.post("/api/v1/hashes", 400, data="[" * 100_000)
    await site.post("/api/v1/identify", 400, data="\n")
    await site.post("/api/v1/identify", 413, data=io.BytesIO(b" " * 5 * 1024**2))


async def test_an_export_holds_no_formula(site):
    [row] = csv.DictReader(io.StringIO((await site.get("/api/v1/search/export", q="odd")).text))
    assert row["name"] == "'" + ODD.replace("\x1b", "\\x1b").replace("\u202e", "\\u202e")


async def test_an_export_that_fails_half_way_does_not_look_whole(web, monkeypatch):
    async def failing(*_, **__):
        for number in range(3000):
            yield file_entry(f"directory/{number}.txt")
        raise StoreUnavailable("the database went away")

    monkeypatch.setattr(searching, "stream", failing)
    with pytest.raises(aiohttp.ClientPayloadError):
        await web.get("/api/v1/search/export")
