"""Globs in `projects` and `packages`, which have a crawl follow the registry's list of its packages."""

import json
import socket
import tomllib

import pytest

from listwatch.config.loading import Config
from listwatch.errors import ConfigError
from listwatch.registry.choosing import Registries
from listwatch.registry.pool import RegistryPool
from listwatch.text.purl import Purl, parse_purl
from tests.support.cli import Cli
from tests.support.crawling import Watch, failing, make_source
from tests.support.incidents import npm
from tests.support.package_site import PackageSite
from tests.support.server import Reply, Request, Server
from tests.support.simple_index import JSON_TYPE
from tests.support.whole_index import WholeIndex

HOOK = {"start.pth": "import os"}
forms = pytest.mark.parametrize("form", ["json", "html"])


@pytest.fixture
def form():
    return "json"


@pytest.fixture
def index(form):
    index = WholeIndex(form)
    for project in ("acme-kelp", "acme-reed", "tide"):
        index.upload(project)
    return index


@pytest.fixture
def faults():
    return {}


@pytest.fixture
def site(index, faults):
    with Server(failing(index, faults)) as server:
        yield server


@pytest.fixture
def watch(database, site):
    return Watch(database, type="pypi", url=f"{site.url}/simple/", projects="*")


async def releases(watch, **options):
    """What a crawl says of releases, such as "+tide 1.0". Baseline is in brackets."""
    await watch.crawl(**options)
    said = []
    for change in (it for it in watch.changes if it.entry.kind == "release"):
        purl = parse_purl(change.entry.listing)
        text = f"{'+' if change.type == 'added' else '-'}{purl.name} {purl.version}"
        if change.type != "changed":
            said.append(f"({text})" if change.baseline else text)
    return sorted(said)


@forms
async def test_all_is_baseline_and_then_a_new_project_is_news_with_every_version(watch, index):
    assert await releases(watch) == ["(+acme-kelp 1.0)", "(+acme-reed 1.0)", "(+tide 1.0)"]
    assert await watch.crawl() == []
    index.upload("moss", "0.1", HOOK)
    index.upload("moss", "0.2")
    assert await releases(watch, quick=True) == ["+moss 0.1", "+moss 0.2"]
    assert not any(change.baseline for change in watch.changes)
    assert await watch.crawl() == []
    assert watch.report.ok


@pytest.mark.parametrize("quick", [False, True])
async def test_a_deleted_project_is_removed_and_its_return_is_news(watch, index, quick):
    await watch.crawl()
    index.delete("tide")
    assert await releases(watch, quick=quick) == ["-tide 1.0"]
    assert await watch.crawl() == []
    index.upload("tide", "9.0")
    assert await releases(watch, quick=quick) == ["+tide 9.0"]


async def test_a_broken_upload_that_is_deleted_goes_with_its_problem(watch, index, site):
    await watch.crawl()
    index.add("junk-1.0-py3-none-any.whl", b"no archive")
    index.serials["junk"] = 99
    assert await releases(watch, quick=True) == ["+junk 1.0"]
    assert "cannot be read" in watch.reasons
    index.delete("junk")
    assert await releases(watch, quick=True) == ["-junk 1.0"]
    assert watch.report.ok, watch.reasons
    site.requests.clear()
    assert await watch.crawl(quick=True) == []
    assert (watch.report.ok, site.targets) == (True, ["/simple/"])
    index.upload("junk")
    assert await releases(watch, quick=True) == ["+junk 1.0"]
    assert ("added", "junk/__init__.py") in [(change.type, change.entry.key) for change in watch.changes]


async def test_with_serials_a_quick_crawl_asks_only_for_what_has_changed(watch, index, site):
    for number in range(60):
        index.upload(f"filler{number}")
    watch.keys |= {"every": "10m", "quick_every": "5m"}
    await watch.crawl()
    for version in ("1.1", "1.2"):
        site.requests.clear()
        for _ in range(3):
            assert await watch.crawl(quick=True) == []
        assert [request.path for request in site.requests] == ["/simple/"] * 3
        index.upload("tide", version)
        site.requests.clear()
        assert await releases(watch, quick=True) == [f"+tide {version}"]
        assert len(site.requests) == 3


@pytest.mark.parametrize("form", ["html"])
async def test_without_serials_quick_crawls_come_to_a_new_release_in_turn(watch, index):
    watch.keys |= {"every": "10m", "quick_every": "5m"}
    await watch.crawl()
    index.upload("tide", "1.1")
    assert [said for _ in range(40) for said in await releases(watch, quick=True)] == ["+tide 1.1"]


async def test_a_page_that_lags_behind_the_list_is_read_until_it_has_caught_up(watch, index):
    await watch.crawl()
    index.cached["tide"] = index(Request("GET", "/simple/tide/", {"Accept": JSON_TYPE}, b"", 0, None))
    index.upload("tide", "1.1")
    assert await releases(watch, quick=True) == await releases(watch, quick=True) == []
    index.cached.clear()
    assert await releases(watch, quick=True) == ["+tide 1.1"]


async def test_editing_the_globs_is_no_news_and_hides_none(watch, index, site):
    watch.keys["projects"] = "Acme_*"
    assert await releases(watch) == ["(+acme-kelp 1.0)", "(+acme-reed 1.0)"]
    assert not any("tide" in target for target in site.targets)
    index.upload("moss")
    watch.keys["projects"] = "*"
    assert await releases(watch) == ["(+tide 1.0)", "+moss 1.0"]
    for keys in ({"projects": "m*"}, {"projects": "*", "skip": "acme-*"}, {"skip": []}):
        watch.keys |= keys
        assert (await watch.crawl(), watch.report.held) == ([], 0)


async def test_a_project_may_be_named_as_well(watch, index, site, tmp_path):
    index.upload("tide", "2.0")
    (pins := tmp_path / "requirements.txt").write_text("acme-kelp==1.0\n")
    watch.keys |= {"projects": ["*", "tide==1.0"], "from": str(pins)}
    assert {"(+tide 1.0)", "(+tide 2.0)", "(+acme-kelp 1.0)"} < set(await releases(watch))
    assert site.targets.count("/simple/tide/") == 1
    # The list must take over a project that the file stops naming, although the list itself is unchanged.
    pins.write_text("acme-reed==1.0\n")
    assert await watch.crawl() == []
    index.upload("acme-kelp", "1.1")
    assert await releases(watch, quick=True) == ["+acme-kelp 1.1"]


async def test_what_a_listed_project_lacks_is_no_problem(watch, index):
    index.phantoms.add("moss")
    index.files["tide-1.0-py3-none-any.whl"].yanked = True
    index.upload("native", tag="cp312-cp312-win_amd64")
    watch.keys["wheels"] = "*-any.whl"
    assert ("added", "native/__init__.py") in await watch.crawl()
    assert watch.report.ok, watch.reasons
    index.upload("moss")
    assert await releases(watch, quick=True) == ["+moss 1.0"]


async def test_a_listed_project_whose_page_has_gone_loses_nothing(watch, faults):
    await watch.crawl()
    faults["/simple/tide/"] = Reply(status=404)
    assert await watch.crawl() == []
    assert "404" in watch.reasons


@pytest.mark.parametrize("hidden", [{"acme-kelp", "acme-reed"}, {"acme-kelp", "acme-reed", "tide"}])
@pytest.mark.parametrize("glob", ["*", "acme-*"])
async def test_a_list_that_shrinks_sharply_is_a_collapse(watch, index, hidden, glob):
    for number in range(5 if glob == "acme-*" else 0):
        index.upload(f"public{number}")
    watch.keys["projects"] = glob
    await watch.crawl()
    index.hidden = hidden
    assert await watch.crawl(quick=True) == await watch.crawl(confirm_after=3600) == []
    assert watch.report.held >= 2
    index.hidden = set()
    assert (await watch.crawl(), watch.report.held) == ([], 0)
    index.hidden = hidden
    assert await watch.crawl() == []
    assert "-acme-kelp 1.0" in await releases(watch)


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Reply(status=404), "gives no list of its packages (HTTP 404)"),
        (Reply('<title>Sign in</title><a href="/help">Help</a><a href="/login/">login</a>'), "expected the projects"),
        (Reply('<title>Sign in</title><a href="help">help</a><input type="password">'), "expected the projects"),
        (Reply("<title>Maintenance</title>Back soon"), "expected the projects"),
        (Reply('<html><body><a href="tide/">tide</a><a href="acme-k'), "cut short"),
        (Reply('{"projects": [{"name": "tide"}, 7]}', content_type=JSON_TYPE), 'without a "name"'),
        (Reply('{"error": "no"}', content_type="application/json"), 'without a list of "projects"'),
    ],
)
async def test_any_other_answer_is_a_failure_and_removes_nothing(watch, faults, reply, said):
    await watch.crawl()
    faults["/simple/"] = reply
    assert (await watch.crawl(), watch.report.held) == ([], 0)
    assert said in watch.reasons


async def test_one_page_of_links_is_listed_too(watch, index, faults, site):
    def links():
        rows = (f'<a href="/files/{name}#sha256={file.sha256}">{name}</a>' for name, file in index.files.items())
        faults["/links.html"] = Reply("".join(rows))

    watch.keys |= {"url": f"{site.url}/links.html", "projects": "acme-*"}
    links()
    assert await releases(watch) == ["(+acme-kelp 1.0)", "(+acme-reed 1.0)"]
    index.upload("acme-kelp", "1.1")
    links()
    assert await releases(watch, quick=True) == ["+acme-kelp 1.1"]


async def test_the_default_limit_on_links_spares_a_list_and_a_set_one_does_not(watch, monkeypatch):
    watch.keys["max_links"] = 2
    await watch.crawl()
    assert "over max_links = 2" in watch.reasons
    monkeypatch.setattr("listwatch.crawl.read.extracting.DEFAULT_MAX_LINKS", 2)
    assert len(await releases(watch)) == 3


async def test_a_list_that_is_stored_and_followed_in_batches_gives_the_same(watch, index, site, monkeypatch):
    monkeypatch.setattr("listwatch.store.page_rows.BATCH", 2)
    monkeypatch.setattr("listwatch.store.page_rows._PIECE", 16)
    monkeypatch.setattr("listwatch.crawl.write.writer._LINKS_AT_ONCE", 2)
    for number in range(4):
        index.upload(f"filler{number}")
    watch.keys["projects"] = ["acme-*", "f*", "t*<2"]
    assert len(await releases(watch)) == 7
    assert (await watch.crawl(), watch.report.pages) == ([], 15)
    for project in ("filler2", "tide"):
        index.upload(project, "2.0")
    site.requests.clear()
    assert await releases(watch, quick=True) == ["+filler2 2.0"]
    assert len(site.requests) == 4


class ListingSite(PackageSite):
    def answer(self, path, query):
        if path == "/registry/-/all":
            return {"_updated": 99999} | {it["name"]: {"name": it["name"]} for it in self.releases}
        return super().answer(path, query)


async def test_each_npm_scope_is_listed_by_its_own_registry(database):
    with (
        ListingSite([npm("kelp", "1.0.0"), npm("@acme/reed", "6.6.6")]) as general,
        ListingSite([npm("@acme/reed", "1.0.0"), npm("moss", "1.0.0")]) as own,
    ):
        keys = {"url": f"{general.url}/registry/", "scopes": {"@acme": f"{own.url}/registry/"}}
        assert await releases(Watch(database, "scope", type="npm", packages="@acme/*", **keys)) == [
            "(+@acme/reed 1.0.0)"
        ]
        assert general.requests == []
        everything = Watch(database, type="npm", packages="*", **keys)
        assert await releases(everything) == ["(+@acme/reed 1.0.0)", "(+kelp 1.0.0)"]


@pytest.mark.parametrize("reply", [Reply(status=404), Reply("<title>Registry</title>"), Reply(json.dumps({"ok": 1}))])
async def test_an_npm_registry_without_a_list_says_so(database, reply):
    with Server(lambda _: reply) as site:
        watch = Watch(database, type="npm", url=site.url, packages="*")
        await watch.crawl()
    assert "gives no list of its packages" in watch.reasons
    assert "name them in `packages`" in watch.reasons


def test_a_glob_is_refused_where_there_is_known_to_be_no_list():
    for keys in ({"type": "npm", "packages": "@acme/*"}, {"type": "jsdelivr", "packages": "npm/acme-*"}):
        with pytest.raises(ConfigError, match="no list"):
            make_source(**keys)


def test_only_a_source_with_a_glob_has_quick_crawls_by_default():
    def interval(**keys):
        return make_source(url="https://packages.example.org/", **keys).quick_interval

    assert interval(type="pypi", projects="acme-*") == interval(type="npm", packages="*") == 300
    assert not interval(type="pypi", projects="tide==1.*")
    assert not interval(type="npm", packages="tide@*")


@forms
def test_add_and_check_say_what_a_first_crawl_will_cost(tmp_path, site, index, faults):
    cli, url = Cli(tmp_path, tmp_path / "index.db"), f"{site.url}/simple/"
    assert "3 packages: its first crawl makes at least 7 requests" in cli.run("add", url, "--name", "all").stderr
    written = tomllib.loads((cli.config / "sources" / "all.toml").read_text())
    assert written == {"type": "pypi", "url": url, "projects": ["*"]}
    cli.source("all", type="pypi", url=url, projects="acme-*")
    cli.run("crawl")
    site.requests.clear()
    assert "first crawl" not in cli.run("check").stderr
    assert site.requests == []

    index.phantoms = {f"project{number}" for number in range(3597)}
    cli.source("all", type="pypi", url=url, projects="*", rate=1, max_pages=5000)
    said = cli.run("check").stderr
    assert "3,600 packages: its first crawl makes at least 7,201 requests, which take 2.0 hours at 1 a second" in said
    assert "stops at max_pages = 5,000" in said
    assert site.targets == ["/simple/"]
    faults["/simple/"] = Reply(status=503)
    assert "unknown number of packages" in cli.run("check").stderr


def test_check_is_quick_and_succeeds_while_registries_hang_or_ask_for_a_wait(tmp_path, site, faults, monkeypatch):
    monkeypatch.setattr("listwatch.service.sources._CHECK_SECONDS", 0.2)
    cli = Cli(tmp_path, tmp_path / "index.db")
    faults["/simple/"] = Reply(status=429, headers={"Retry-After": "600"})
    with socket.create_server(("127.0.0.1", 0)) as silent:
        cli.source("silent", type="npm", url=f"http://127.0.0.1:{silent.getsockname()[1]}/", packages="*")
        for name in ("busy", "also-busy"):
            cli.source(name, type="pypi", url=f"{site.url}/simple/", projects="*")
        assert cli.run("check").stderr.count("unknown number of packages") == 3


def test_an_empty_list_may_mean_a_missing_login(tmp_path, site, index):
    index.hidden = set(index.serials)
    assert "needs a login" in Cli(tmp_path, tmp_path / "index.db").run("add", f"{site.url}/simple/").stderr


def test_the_default_limit_on_pages_leaves_room_for_the_public_index():
    keys = {"type": "pypi", "url": "https://packages.example.org/simple/"}
    assert make_source(**keys, projects="*").max_pages == 10_000_000
    assert make_source(**keys, projects="*", max_pages=7).max_pages == 7
    assert make_source(**keys, projects="tide").max_pages == 1_000_000


@pytest.mark.parametrize("reply", [Reply(status=500), Reply(status=403), Reply("<title>Packages</title>")])
async def test_a_pypiserver_whose_page_of_files_fails_is_listed_and_not_asked_again(watch, faults, site, reply):
    faults["/simple/"], faults["/packages/"] = Reply('<h1>Simple Index</h1><a href="tide/">tide</a>'), reply
    watch.keys["retries"] = 0
    assert await releases(watch) == ["(+tide 1.0)"]
    assert watch.report.ok
    await watch.crawl(quick=True)
    assert site.targets.count("/packages/") == 1


@pytest.mark.parametrize("rank", ["first", "last"])
@pytest.mark.parametrize(
    ("glob", "name", "asked"),
    [
        ("acme-*", "acme-kelp", ["own"]),
        ("acme-*", "acme-open", ["mirror"]),
        ("acme-*", "moss", ["own", "mirror"]),
        ("*", "acme-kelp", ["own", "mirror"]),
        ("*", "tide", ["mirror"]),
    ],
)
def test_a_whole_index_is_asked_alone_only_for_what_a_narrow_glob_fits(rank, glob, name, asked):
    sources = {
        "a": make_source("a", type="pypi", url="https://own.example.org/simple/", projects=glob),
        "b": make_source("b", type="pypi", url="https://mirror.example.org/simple/", projects=["tide", "acme-open"]),
    }
    chosen = Registries(Config(sources=sources), sources=rank).registries_for(Purl("pypi", name))
    assert [it.url for it in chosen] == [f"https://{host}.example.org/simple/" for host in asked]


@pytest.mark.parametrize("rank", ["first", "last"])
async def test_only_a_name_that_a_whole_index_lacks_goes_on_to_the_public_one(site, rank):
    sources = {"own": make_source("own", type="pypi", url=f"{site.url}/simple/", projects="*")}
    registries = Registries(Config(sources=sources), sources=rank)
    async with RegistryPool(registries) as pool:
        for version in ("1.0", "9.9"):
            assert (await pool.locate(Purl("pypi", "acme-kelp", version))).url == f"{site.url}/simple/"
        assert await pool.locate(Purl("pypi", "moss", "1.0")) == registries.public("pypi")
