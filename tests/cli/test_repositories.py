"""Repositories as a user meets them: `add`, `changes`, alerts, messages, `search`, `identify` and `diff`."""

import gzip
import tomllib
from dataclasses import replace

import pytest

from tests.support.daemon import Receiver
from tests.support.repositories.imitations import Apt, Package, Registry, Rpm, manifest, paragraph, release
from tests.support.server import Reply, Server

FOO, BAR = Package("libfoo"), Package("bar", depends=("libfoo",))


def with_listings(repository):
    """The repository, with an index page for each folder."""

    def answer(request):
        folder = request.path.lstrip("/")
        if folder and not folder.endswith("/"):
            return repository(request)
        below = [path.removeprefix(folder) for path in repository.files if path.startswith(folder)]
        names = sorted({"".join(path.partition("/")[:2]) for path in below})
        rows = "".join(f'<a href="{name}">{name}</a>    01-Mar-2026 12:00    -\n' for name in names)
        return Reply(f"<html><title>Index of /{folder}</title><body><pre>{rows}</pre></body></html>")

    return answer


def added(cli, url):
    cli.run("add", url, "--name", "new")
    file = cli.config / "sources" / "new.toml"
    keys = tomllib.loads(file.read_text())
    file.unlink()
    return keys


@pytest.mark.parametrize("serve", [with_listings, lambda repository: repository], ids=["listed", "unlisted"])
def test_add_finds_apt_and_rpm_repositories(cli, serve):
    apt, rpm, flat = Apt(), Rpm(), Apt()
    apt.publish([FOO])
    rpm.publish([FOO])
    flat.files = {"Packages": (index := paragraph(FOO).encode()), "Release": release({"Packages": index}).encode()}
    for repository, paths, keys in (
        (apt, ["", "dists/stable", "dists/stable/InRelease"], {"type": "apt", "suites": ["stable"]}),
        (flat, [""], {"type": "apt", "suites": ["./"]}),
        (rpm, ["", "repodata/", "repodata/repomd.xml"], {"type": "rpm"}),
    ):
        with Server(serve(repository)) as site:
            for path in paths:
                assert added(cli, f"{site.url}/{path}") == {**keys, "url": f"{site.url}/", "every": "15m"}, path


def test_add_takes_a_few_suites_and_asks_which_of_many(cli):
    apt = Apt()
    with Server(with_listings(apt)) as site:
        for suite in "ab":
            apt.publish([FOO], suite)
        assert added(cli, site.url)["suites"] == ["a", "b"]
        for suite in "cdefg":
            apt.publish([FOO], suite)
        assert "give the address of one" in cli.run("add", site.url, status=2).stderr


def test_add_finds_where_the_paths_of_a_flat_repository_start(cli):
    apt = Apt()
    with Server(with_listings(apt)) as site:
        for folder, url, suite in (("binary", "/acme/", "binary/"), ("pool", "/acme/binary/", "./")):
            index = gzip.compress(paragraph(replace(FOO, folder=folder)).encode())
            apt.files = {"acme/binary/Packages.gz": index}
            keys = added(cli, f"{site.url}/acme/binary/")
            assert (keys["url"], keys["suites"]) == (site.url + url, [suite])


def test_add_finds_an_image_behind_a_token(cli):
    registry = Registry({"1.0": manifest("one")})
    with Server(registry) as site:
        registry.realm, url = f"{site.url}/token", f"{site.url}/acme/tool"
        assert (
            added(cli, url)
            == added(cli, f"{site.url}/v2/acme/tool/tags/list")
            == {"type": "oci", "url": url, "every": "15m"}
        )
        assert added(cli, f"{url}:1.0")["tags"] == ["1.0"]
        assert "404" in cli.run("add", f"{site.url}/acme/other", status=1).stderr


def test_a_mirror_that_was_crawled_as_a_directory_stays_one(cli):
    rpm = Rpm()
    rpm.files = {"notes.txt": b""}
    with Server(with_listings(rpm)) as site:
        cli.run("crawl", site.url)
        rpm.publish([FOO])
        cli.run("crawl", site.url)
        assert [source["type"] for source in cli.records("status")] == ["directory"]
        assert added(cli, site.url)["type"] == "rpm"


@pytest.mark.parametrize("kind", [Apt, Rpm])
def test_an_update_is_one_line_and_no_alert(cli, kind):
    repository, webhook = kind(), Receiver()
    with Server(repository) as site, Server(webhook) as team:
        (cli.config / "listwatch.toml").write_text(f'[[notify]]\nurl = "{team.url}"\n')
        cli.source("repo", files=True, **repository.keys(site))
        for packages in ([FOO, BAR], [replace(FOO, version="1.2-2"), BAR]):
            repository.publish(packages)
            said = cli.run("crawl").stderr
        assert said.endswith("; 1 added\n  added libfoo 1.2-1 → 1.2-2: amd64\n")
        [line] = [line for line in cli.run("changes", "baseline:false").stdout.splitlines() if "libfoo" in line]
        assert "libfoo 1.2-1 → 1.2-2" in line
        assert webhook.messages[-1]["text"].splitlines()[1:] == ["added libfoo 1.2-1 → 1.2-2: amd64"]
        assert cli.records("alerts", "--all") == []

        repository.publish([replace(FOO, version="1.2-2", build="again")])
        cli.run("crawl")
    alerts = [
        (it["package"].rpartition("/")[2], it["level"], it["reasons"][0]["rule"])
        for it in cli.records("alerts", "--all")
    ]
    assert sorted(alerts) == [("bar@1.2-1", "low", "withdrawn"), ("libfoo@1.2-2", "high", "mutated")]


@pytest.mark.parametrize("kind", [Apt, Rpm])
def test_search_identify_and_diff(cli, kind):
    upstream, mirror = kind(), kind()
    upstream.publish([FOO, BAR, Package("baz")])
    mirror.publish([replace(FOO, build="tampered"), BAR])
    with Server(upstream) as one, Server(mirror) as other:
        cli.source("upstream", files=True, **upstream.keys(one))
        cli.source("mirror", files=True, **mirror.keys(other) | {"vendor": "mirror.example.org"})
        cli.run("crawl")

    for query in ("/usr/bin/baz", "path:/usr/bin/baz", "path:=usr/bin/baz"):
        assert [it["package"].partition("@")[0][7:] for it in cli.records("search", query)] == ["/acme/baz"], query
    assert "(amd64" in cli.run("search", "/usr/bin/baz").stdout
    [found] = cli.records("search", "source:upstream requires:libfoo")
    assert len(cli.records("search", f"kind:release package:{found['listing']}")) == 1
    assert cli.records("search", f"package:{found['package']}?arch=arm64") == []

    (cli.folder / "download").write_bytes(FOO.body)
    assert [it["package"][7:] for it in cli.records("identify", "download")] == ["/acme/libfoo@1.2-1"]

    rows = cli.run("diff", "upstream", "mirror").stdout
    assert ("libfoo" in rows, "baz" in rows, "bar" in rows) == (True, True, False)


@pytest.mark.parametrize(("kind", "project"), [(Apt, "pkg:deb/acme/libfoo"), (Rpm, "pkg:rpm/acme/libfoo")])
def test_diff_compares_a_version_with_the_one_that_it_replaced(cli, kind, project):
    repository = kind()
    with Server(repository) as site:
        cli.source("repo", **repository.keys(site))
        for package in (FOO, replace(FOO, version="1.2-2", depends=("libc", "libz"))):
            repository.publish([package, BAR])
            cli.run("crawl")
    sides = f"{project}@1.2-1", f"{project}@1.2-2"
    assert [(it["type"], it["name"]) for it in cli.records("diff", *sides)] == [("added", "libz")]
    assert "without a patch" in cli.run("diff", "--patch", *sides, status=2).stderr
    assert "arch=amd64" in cli.run("diff", sides[0], f"{sides[1]}?arch=arm64", status=2).stderr


def test_a_mass_delisting_is_recorded_whole_and_raises_the_first_alerts(cli, monkeypatch):
    monkeypatch.setattr("listwatch.crawl.shared_builds._MOST_WITHDRAWALS", 1)
    apt = Apt()
    with Server(apt) as site:
        cli.source("repo", **apt.keys(site))
        for packages in ([FOO, BAR, Package("baz")], [FOO]):
            apt.publish(packages)
            said = cli.run("crawl").stderr
    assert "2 delisted" in said
    assert [it["package"] for it in cli.records("alerts", "--all")] == ["pkg:deb/acme/bar@1.2-1"]


@pytest.mark.parametrize("kind", [Apt, Rpm])
def test_prune_drops_only_what_the_repository_has_dropped(cli, kind):
    repository = kind()
    with Server(repository) as site:
        cli.source("repo", files=True, **repository.keys(site))
        for packages in ([FOO, BAR], [replace(FOO, version="1.2-2"), BAR]):
            repository.publish(packages)
            cli.run("crawl")
        entries = cli.records("search")
        cli.run("prune", "--releases", "0s", "--yes")
        assert cli.records("changes", "package:libfoo@1.2-1") == []
        cli.run("crawl", "--full")
    assert cli.records("search") == entries


def test_a_repository_that_is_down_is_reported_as_such(cli):
    apt = Apt()
    apt.publish([FOO])
    with Server(apt) as site:
        cli.run("crawl", site.url)
        site.answer = lambda request: Reply(status=410)
        assert "HTTP 410" in cli.run("crawl", site.url, status=1).stderr


@pytest.mark.parametrize("kind", [Apt, Rpm])
def test_preview_shows_the_packages_of_an_index(cli, kind):
    repository = kind()
    repository.publish([FOO, BAR])
    with Server(repository) as site:
        cli.source("repo", files=True, **repository.keys(site))
        entries = cli.records("preview", "repo", "--pages", "2")
    assert sorted(entry["name"][:3] for entry in entries if entry["kind"] == "release") == ["bar", "lib"]
