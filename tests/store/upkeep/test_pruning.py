"""backup, prune and forget."""

import asyncio

import pytest

from listwatch.errors import Busy, QueryError
from listwatch.model.entry import Change, file_entry
from listwatch.model.tables import ChangeTable
from listwatch.query import parse_query
from listwatch.store.browse.sources import source_statuses
from listwatch.store.search.entries import search
from listwatch.store.targets import register_targets
from listwatch.store.upkeep.deletion import delete_unused_labels, forget
from listwatch.store.upkeep.pruning import prune
from listwatch.store.write.crawls import begin_crawl, lease_source
from listwatch.text.times import now
from tests.support.autoindex import autoindex
from tests.support.cli import Cli
from tests.support.crawling import Watch
from tests.support.server import Server
from tests.support.simple_index import SimpleIndex, build_wheel


@pytest.fixture
def tree():
    return {"kept.txt": 1, "edited.txt": 1, "deleted.txt": 1}


@pytest.fixture
def site(tree):
    with Server(autoindex(tree)) as server:
        yield server


async def moment():
    await asyncio.sleep(0.005)
    middle = now()
    await asyncio.sleep(0.005)
    return middle


async def sizes(database, query="", at=None):
    return {entry.key: entry.size for entry in (await search(database, parse_query(query), at=at)).items}


async def test_prune_keeps_current_entries_and_later_history(database, site, tree):
    watch = Watch(database, type="directory", url=site.url)
    await watch.crawl()
    early = await moment()
    tree["edited.txt"] = 2
    del tree["deleted.txt"]
    await watch.crawl()
    cut = await moment()
    tree["edited.txt"] = 3
    await watch.crawl()
    assert (await prune(database, history_before=cut, dry_run=True)).versions == 3
    assert len(await watch.log()) == 6
    await prune(database, history_before=cut)
    assert await sizes(database) == {"kept.txt": 1, "edited.txt": 3}
    assert await sizes(database, at=cut) == {"kept.txt": 1, "edited.txt": 2}
    with pytest.raises(QueryError, match="pruned"):
        await sizes(database, at=early)
    tree["deleted.txt"] = 4
    assert await watch.crawl() == [("added", "deleted.txt")]
    assert (watch.changes[0].id, await sizes(database, "deleted")) == (7, {"deleted.txt": 4})


async def test_prune_keeps_what_a_target_has_yet_to_be_sent(database, site, tree):
    watch = Watch(database, type="directory", url=site.url)
    await watch.crawl()
    await register_targets(database, ["hook"])
    del tree["deleted.txt"]
    await watch.crawl()
    assert (await prune(database, history_before=await moment(), targets=["hook"])).held_for_targets
    assert [change.type for change in await watch.log(after=3)] == ["removed"]


async def test_old_releases_go_but_watched_ones_stay_and_none_comes_back_as_news(database):
    index = SimpleIndex()
    with Server(index) as site:
        watch = Watch(database, type="pypi", url=f"{site.url}/simple/", projects=["tide"], catch_up=False)
        for version in ("1.0", "2.0"):
            index.add(*build_wheel("tide", version))
            index.add(f"tide-{version}.tar.gz")
            await watch.crawl()
        assert (await prune(database, releases_before=await moment())).releases == 2
        entries = await watch.entries()
        assert {entry.package for entry in entries} == {"pkg:pypi/tide@2.0"}
        assert (await source_statuses(database))[0].entries == len(entries)
        assert await watch.crawl(full=True) == []
        watch.keys["versions"] = "all"
        assert len(await watch.crawl()) == len(entries)
        assert all(change.baseline for change in watch.changes)


async def test_a_pruned_project_that_is_named_again_returns_whole(database, tmp_path):
    index, manifest = SimpleIndex(), tmp_path / "requirements.txt"
    for name in ("tide", "ebb"):
        index.add(*build_wheel(name, "1.0"))
        index.add(f"{name}-1.0.tar.gz")
    with Server(index) as site:
        watch, seen = Watch(database, type="pypi", url=f"{site.url}/simple/", **{"from": str(manifest)}), []
        for names in ("tide\nebb", "tide", "tide\nebb"):
            manifest.write_text(names)
            await watch.crawl()
            await prune(database, releases_before=await moment())
            seen.append({entry.identity: entry.attrs for entry in await watch.entries()})
    assert seen[0] == seen[2] != seen[1]


async def test_releases_whose_removal_is_held_are_not_pruned(database):
    index = SimpleIndex()
    for minor in range(20):
        index.add(*build_wheel("tide", f"1.{minor}"))
    with Server(index) as site:
        watch = Watch(database, type="pypi", url=f"{site.url}/simple/", projects=["tide"], versions="all")
        await watch.crawl()
        index.files = dict(list(index.files.items())[12:])
        await watch.crawl()
        assert (await prune(database, releases_before=await moment())).releases == 0
        assert len(await watch.crawl()) == 12


async def test_forget_takes_one_source_and_records_nothing(database, site):
    one, other = (Watch(database, name, type="directory", url=site.url) for name in ("one", "other"))
    await one.crawl()
    await other.crawl()
    async with lease_source(database, "one"):
        with pytest.raises(Busy):
            await forget(database, "one")
    await forget(database, "one")
    assert [status.name for status in await source_statuses(database)] == ["other"]
    assert (await one.log(), len(await other.log()), len(await sizes(database, "txt"))) == ([], 3, 3)
    await one.crawl()
    assert [(change.id, change.baseline) for change in one.changes] == [(7, True), (8, True), (9, True)]


def test_a_backup_restores_and_deleting_asks_first(cli, site, tree, tmp_path):
    cli.source("site", type="directory", url=site.url)
    cli.run("crawl")
    cli.run("backup", "copy.db")
    assert "already exists" in cli.run("backup", "copy.db", status=2).stderr
    assert "3 entries and 3 changes would go" in cli.run("forget", "site", status=2).stderr
    cli.run("forget", "site", stdin="n\n", status=1)
    cli.run("forget", "site", stdin="y\n")
    assert cli.records("search") == []
    restored = Cli(tmp_path, tmp_path / "copy.db")
    del tree["deleted.txt"]
    assert "1 removed" in restored.run("crawl").stderr
    assert "2 old versions" in restored.run("prune", "--history", "now", "--yes").stderr
    assert len(restored.records("search")) == 2


async def add_file(crawl, listing, fault=None):
    async with crawl.transaction() as transaction:
        await transaction.log([ChangeTable.of([Change("added", file_entry("setup.py", size=1, listing=listing))])])
        if fault:
            raise fault


async def test_a_crawl_makes_a_label_anew_that_was_swept_meanwhile(database):
    async with lease_source(database, "site") as lease:
        crawl = await begin_crawl(database, lease, "site", "custom", None, [""])
        await add_file(crawl, "/a")
        async with database.write() as transaction:
            transaction.execute("DELETE FROM version")
        await delete_unused_labels(database)
        await add_file(crawl, "/b")
    assert await sizes(database, "setup") == {"setup.py": 1}


async def test_a_crawl_makes_a_label_anew_whose_transaction_failed(database):
    async with lease_source(database, "site") as lease:
        crawl = await begin_crawl(database, lease, "site", "custom", None, [""])
        with pytest.raises(Busy):
            await add_file(crawl, "/a", Busy("given up"))
        await add_file(crawl, "/b")
    assert await sizes(database, "setup") == {"setup.py": 1}
