"""What an apt and an RPM repository have in common: each event gives exactly its change."""

from dataclasses import replace

import pytest

from listwatch.crawl.read.addresses import AddressFetcher
from listwatch.extract.repositories import builds
from listwatch.extract.repositories.slices import slice_of
from listwatch.present.folding import fold_changes
from tests.support.crawling import Watch
from tests.support.repositories.imitations import Apt, Package, Rpm, sha256
from tests.support.server import Server

FOO, BAR = Package("libfoo"), Package("bar", depends=("libfoo", "libc"))
NEW_FOO = replace(FOO, version="1.2-2")


@pytest.fixture(params=[Apt, Rpm])
def watch(request, database):
    repository = request.param()
    repository.publish([FOO, BAR])
    with Server(repository) as site:
        watch = Watch(database, **repository.keys(site))
        watch.repository, watch.site = repository, site
        yield watch


async def lines_after(watch, packages=None, **options):
    if packages is not None:
        watch.repository.publish(packages)
    watch.site.requests.clear()
    await watch.crawl(**options)
    return sorted(f"{line.verb} {line.text}" for line in fold_changes(watch.changes))


async def indexed(watch, kind="release"):
    return sorted(entry.name for entry in await watch.entries() if entry.kind == kind)


async def test_a_build_is_a_release_with_its_dependencies(watch):
    await watch.crawl()
    assert (watch.reasons, watch.report.pages) == ("", 2)
    listing = f"pkg:{'deb' if watch.keys['type'] == 'apt' else 'rpm'}/acme/bar@1.2-1?arch=amd64"
    release, *others = sorted(
        (it for it in await watch.entries() if it.listing == listing), key=lambda it: it.kind != "release"
    )
    assert (release.key, release.size, release.sha256) == (listing, len(BAR.body), sha256(BAR.body))
    assert release.url == f"{watch.site.url}/pool/{release.name}"
    assert sorted((it.kind, it.name) for it in others) == [("dependency", "libc"), ("dependency", "libfoo")]
    assert all(change.baseline for change in watch.changes)


async def test_an_unchanged_repository_costs_one_request(watch):
    watch.keys["files"] = True
    await watch.crawl()
    assert await lines_after(watch) == []
    assert [request.path for request in watch.site.requests] == [f"/{watch.repository.top}"]
    assert await lines_after(watch, full=True) == []


@pytest.mark.parametrize("quick", [False, True])
async def test_a_new_version_is_one_line(watch, quick):
    await watch.crawl()
    grown = replace(NEW_FOO, depends=("libc", "libz"))
    assert await lines_after(watch, [grown, BAR], quick=quick) == [
        "added libfoo 1.2-1 → 1.2-2: amd64; 1 dependency new"
    ]
    assert await indexed(watch, "dependency") == ["libc", "libc", "libfoo", "libz"]
    assert await lines_after(watch) == []


async def test_a_removal_a_downgrade_and_a_new_package(watch):
    await watch.crawl()
    assert await lines_after(watch, [replace(FOO, version="1.1-1"), Package("baz", depends=())]) == [
        "added baz 1.2-1: amd64",
        "added libfoo 1.1-1: amd64; 1 dependency new",
        "delisted bar 1.2-1: amd64",
        "delisted libfoo 1.2-1: amd64",
    ]
    assert not any(change.baseline for change in watch.changes)


async def test_an_epoch_outranks_the_version(watch):
    await watch.crawl()
    assert await lines_after(watch, [replace(FOO, version="1:0.9-1"), BAR]) == ["added libfoo 1.2-1 → 1:0.9-1: amd64"]


async def test_an_old_version_that_is_cleared_away_later_is_no_withdrawal(watch):
    await lines_after(watch, [FOO, NEW_FOO])
    assert await lines_after(watch, [NEW_FOO]) == ["removed libfoo 1.2-1: amd64; replaced by 1.2-2"]


async def test_a_rebuild_is_a_mutation_even_after_an_absence(watch):
    await watch.crawl()
    await lines_after(watch, [replace(FOO, build="2")])
    assert [(it.type, it.entry.sha256) for it in watch.changes if it.mutated] == [
        ("changed", sha256(replace(FOO, build="2").body))
    ]
    await lines_after(watch, [replace(FOO, build="2"), replace(BAR, build="2")])
    assert [(it.type, it.entry.kind) for it in watch.changes if it.mutated] == [("added", "release")]


@pytest.mark.parametrize("first", ["top", "indexes"])
async def test_a_half_update_removes_nothing_and_is_read_when_whole(watch, first):
    await watch.crawl()
    repository, old = watch.repository, dict(watch.repository.files)
    repository.publish([NEW_FOO])
    new = dict(repository.files)
    top, indexes = (new, old) if first == "top" else (old, new)
    repository.files = indexes | {repository.top: top[repository.top]}
    for full in (False, True):
        assert await lines_after(watch, full=full) == []
        assert bool(watch.reasons) == (full or first == "top")
    repository.files = new
    assert await lines_after(watch) == ["added libfoo 1.2-1 → 1.2-2: amd64", "delisted bar 1.2-1: amd64"]
    assert watch.reasons == ""


async def test_only_the_slices_that_changed_are_parsed(watch, monkeypatch):
    await watch.crawl()
    read, fetch = [], AddressFetcher._slice
    monkeypatch.setattr(AddressFetcher, "_slice", lambda self, link: read.append(link.slice) or fetch(self, link))
    await lines_after(watch, [NEW_FOO, BAR])
    assert read == [slice_of(b"libfoo")]
    assert len(watch.site.requests) == 2


async def test_only_the_packages_that_changed_are_parsed_and_the_others_stay(watch, monkeypatch):
    monkeypatch.setattr("listwatch.extract.repositories.slices.SLICES", 1)
    watch.keys["files"] = True
    plus = Package("g++")
    await lines_after(watch, [FOO, BAR, plus])
    parsed, release_of = [], builds.release_of
    monkeypatch.setattr(builds, "release_of", lambda build: parsed.append(build.listing) or release_of(build))
    assert await lines_after(watch, [NEW_FOO, BAR, plus]) == ["added libfoo 1.2-1 → 1.2-2: amd64"]
    assert await lines_after(watch, [NEW_FOO, plus]) == ["delisted bar 1.2-1: amd64"]
    assert len(parsed) == 1
    assert await lines_after(watch, [NEW_FOO, BAR, plus]) != []
    assert await indexed(watch, "file") == ["bar", "g++", "libfoo"]
    assert await lines_after(watch, full=True) == []
    assert len(parsed) == 5


async def test_an_interrupted_crawl_fetches_the_index_again(watch, monkeypatch):
    async def stop(*_):
        raise RuntimeError

    with monkeypatch.context() as patched:
        patched.setattr(AddressFetcher, "_slice", stop)
        with pytest.raises(RuntimeError):
            await watch.crawl()
    await lines_after(watch)
    assert (watch.report.resumed, len(await indexed(watch)), watch.reasons) == (True, 2, "")


async def test_updating_everything_is_no_collapse_but_losing_it_is(watch):
    watch.keys["files"] = True
    many = [Package(f"tool{number}") for number in range(24)]
    many[0] = replace(many[0], files=tuple(f"opt/1/{number}" for number in range(30)))
    await lines_after(watch, many)
    many[0] = replace(many[0], files=tuple(f"opt/2/{number}" for number in range(30)))
    updated = [replace(package, version="2-1") for package in many]
    assert len(await lines_after(watch, updated)) == 24
    assert watch.report.held == 0
    assert await lines_after(watch, updated[:2]) == []
    assert watch.report.held
    assert len(await lines_after(watch)) == 22
    assert len(await indexed(watch, "file")) == 31


async def test_files_come_and_go_with_the_option_as_no_news(watch):
    await watch.crawl()
    watch.keys["files"] = True
    await watch.crawl()
    assert [(it.entry.path, it.baseline) for it in sorted(watch.changes, key=lambda it: it.entry.key)] == [
        ("usr/bin/bar", True),
        ("usr/bin/libfoo", True),
    ]
    [line] = await lines_after(watch, [replace(NEW_FOO, files=("usr/bin/libfoo", "usr/lib/a b.so")), BAR])
    assert line in [f"added libfoo 1.2-1 → 1.2-2: amd64; 1 file {word}" for word in ("new", "added")]
    assert await indexed(watch, "file") == ["a b.so", "bar", "libfoo"]
    watch.keys["files"] = False
    assert await lines_after(watch) == []


async def test_an_index_past_the_limit_is_not_fetched(watch):
    await watch.crawl()
    watch.keys["max_index_size"] = 100
    assert await lines_after(watch) == []
    assert "max_index_size" in watch.reasons
    assert len(watch.site.requests) == 1
