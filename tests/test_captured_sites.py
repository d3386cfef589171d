"""The captured sites through the real crawl and store, against their ground truth."""

import base64
import json
from collections import Counter
from datetime import datetime
from urllib.parse import unquote, urlsplit

import pytest

from tests.extract.sites.directory.test_captured import BARE, EXACT, STYLES
from tests.extract.sites.doxygen.test_captured import EDITS, RELEASES
from tests.support.captured import SITES, needs_captured
from tests.support.crawling import Watch
from tests.support.server import Reply, Server, replay, static

pytestmark = needs_captured

API = SITES / "jsdelivr" / "api"


def expected(site):
    return json.loads((SITES / site / "expected.json").read_text())


async def assert_settled(watch):
    """Further passes record nothing, whether they trust what is stored or parse every page again."""
    for full in (False, True):
        assert watch.report.ok, watch.reasons
        assert await watch.crawl(full=full) == []
    assert watch.report.ok, watch.reasons


@pytest.mark.parametrize("style", STYLES)
async def test_a_directory_index_agrees_with_the_file_system(database, style):
    truth = expected("autoindex")
    items = {item["path"]: item for item in truth["entries"] if item["path"] not in truth["not_listed"][style]}
    with Server(replay(SITES / "autoindex" / style)) as site:
        watch = Watch(database, type="directory", url=f"{site.url}/pub/")
        assert await watch.crawl() == sorted(("added", path) for path in items)
        assert len(site.targets) == 11
        await assert_settled(watch)
    for entry in await watch.entries():
        item = items[entry.path]
        assert entry.kind == {"directory": "dir", "file": "file"}[item["type"]]
        if style in BARE:
            assert (entry.size, entry.modified) == (None, None)
        elif entry.kind == "file":
            assert abs(entry.size - item["size"]) < (1 if style in EXACT else max(entry.size_slack, 1))
            assert abs(entry.modified - datetime.fromisoformat(item["mtime"])).total_seconds() < 60


async def test_a_change_of_web_server_changes_no_file(database):
    with Server(replay(SITES / "autoindex" / STYLES[0])) as site:
        watch = Watch(database, type="directory", url=f"{site.url}/pub/", exclude=[".hidden"])
        await watch.crawl()
        for style in [*STYLES[1:], *reversed(STYLES)]:
            site.answer = replay(SITES / "autoindex" / style)
            assert await watch.crawl() == [], style
            assert watch.report.ok, watch.reasons


@pytest.mark.parametrize("release", RELEASES)
async def test_doxygen_records_the_edits_of_the_next_version_and_no_others(database, release):
    with Server(None) as site:
        watch = Watch(database, type="doxygen", url=f"{site.url}/index.html")
        for version, symbols in expected("doxygen").items():
            site.answer = static(SITES / "doxygen" / release / version)
            await watch.crawl()
            if version == "v2":
                assert sorted((change.type, change.entry.name) for change in watch.changes) == EDITS
            await assert_settled(watch)
            found = [(it.name, it.attrs["type"], it.attrs["brief"]) for it in await watch.entries()]
            assert Counter(found) == Counter((it["qualified_name"], it["kind"], it["brief"]) for it in symbols)


async def test_wheelodex_records_its_releases_and_no_counters(database):
    async def news(*snapshots):
        site.answer = replay(*(SITES / "wheelodex" / name for name in snapshots))
        await watch.crawl()
        releases = {(it.type, it.entry.package) for it in watch.changes if it.entry.kind == "release"}
        contents = {(it.type, it.entry.package) for it in watch.changes if it.entry.kind != "release"}
        await assert_settled(watch)
        return releases, contents

    async def assert_agrees(snapshot):
        entries = await watch.entries()
        releases = {entry.name: entry for entry in entries if entry.kind == "release"}
        wheels = expected("wheelodex")[snapshot]
        assert releases.keys() == wheels.keys()
        for name, wheel in wheels.items():
            files = [it for it in entries if (it.listing, it.kind) == (releases[name].listing, "file")]
            assert (releases[name].size, releases[name].sha256) == (wheel["size"], wheel["sha256"])
            assert sorted([it.path, it.sha256, it.size] for it in files) == sorted(wheel["files"])

    requests, flask = ("added", "pkg:pypi/requests@2.32.4"), ("added", "pkg:pypi/flask@3.1.1")
    left = {("removed", "pkg:pypi/requests@2.32.3"), ("removed", "pkg:pypi/requests-toolbelt@1.0.0")}
    with Server(None) as site:
        watch = Watch(database, type="wheelodex", url=site.url, robots=False)
        await news("before")
        await assert_agrees("before")
        assert await news("before", "pending") == ({requests}, set())
        assert await news("after") == ({flask, *left}, {requests, flask})
        await assert_agrees("after")


def data_api(request):
    """The captured answers by their request's path. A file list comes in whichever structure was captured."""
    for name, saved in json.loads((API / "index.json").read_text()).items():
        if unquote(urlsplit(saved["request"]).path) == request.path:
            return Reply((API / name).read_bytes(), saved["status"], "application/json")
    return Reply(status=404)


def listed_files(items, parent=""):
    for item in items:
        path = parent + item["name"].removeprefix("/")
        if "files" in item:
            yield from listed_files(item["files"], f"{path}/")
        else:
            yield path, item["size"], base64.b64decode(item["hash"]).hex()


@pytest.mark.parametrize(
    ("package", "answer"),
    [
        ("npm/jquery", "flat-npm-jquery-3.2.1.json"),
        ("npm/jquery@3.2", "flat-npm-jquery-3.2.1.json"),
        ("npm/jquery@3.2.1", "flat-npm-jquery-3.2.1.json"),
        ("npm/@martin-kolarik/batch-queue@1.0.0", "tree-npm-batch-queue-1.0.0.json"),
        ("gh/adobe/source-sans-pro@2.020R-ro/1.075R-it", "tree-gh-source-sans-pro.json"),
    ],
)
async def test_the_data_api_gives_every_file_with_its_digest(database, package, answer):
    with Server(data_api) as site:
        watch = Watch(database, type="jsdelivr", packages=[package], api_url=site.url)
        await watch.crawl()
        await assert_settled(watch)
    files = [(it.path, it.size, it.sha256) for it in await watch.entries() if it.kind == "file"]
    assert sorted(files) == sorted(listed_files(json.loads((API / answer).read_text())["files"]))


@pytest.mark.parametrize("package", ["npm/foo", "npm/foo@1.0.0", "npm/jquery@xxx"])
async def test_what_the_data_api_does_not_know_is_a_failure(database, package):
    with Server(data_api) as site:
        watch = Watch(database, type="jsdelivr", packages=[package], api_url=site.url)
        assert await watch.crawl() == []
    assert watch.report.failed == 1


def test_every_saved_page_is_ingested_without_its_type_and_only_once(cli):
    pages = {SITES / "jsdelivr" / "captured" / name: page for name, page in expected("jsdelivr").items()}
    results = {SITES / "leakix" / name: page["rows"] for name, page in expected("leakix").items()}
    assert set(pages) == set((SITES / "jsdelivr" / "captured").iterdir())
    files = [*pages, *results, *(SITES / site / "page.txt" for site in ("jsdelivr", "wheelodex", "doxygen"))]
    cli.run("ingest", *files)
    assert cli.run("ingest", *files).stderr.count("; 0 added, 0 changed") == len(files)

    entries = cli.records("search")
    per_package = Counter(entry["package"] for entry in entries if entry["kind"] == "file")
    assert (per_package["pkg:npm/webgpu-torch@0.3.5"], per_package["pkg:pypi/mlbench-core@3.0.0"]) == (104, 134)
    listed = {(unquote(it["package"]), it["path"]) for it in entries if it["package"] and it["path"]}
    for page in pages.values():
        purl = f"pkg:npm/{page['package']}@{page['version']}"
        paths = {f"{page['directory'].rstrip('/')}/{row['name']}".lstrip("/") for row in page["rows"]}
        assert {path for package, path in listed if package == purl} == paths

    functions = [entry["attrs"] for entry in entries if entry["attrs"].get("type") == "function"]
    assert (len(functions), sum(len(function["referenced_by"]) for function in functions)) == (156, 2959)

    assert [len(rows) for rows in results.values()] == [20, 20]
    hits = {(it["key"], it["sha256"], it["modified"]) for it in entries if "country" in it["attrs"]}
    assert hits == {
        (row["host"] + row["directory"] + row["filename"], row["sha256"], row["time_utc"])
        for rows in results.values()
        for row in rows
    }
