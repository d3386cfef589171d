"""What the daemon drops by itself."""

import asyncio

import pytest

from listwatch.config.settings import NotifyTarget, Settings
from listwatch.notify.outbox import Outbox
from listwatch.service.upkeep import apply_retention
from listwatch.store.browse.sources import recent_crawls, source_statuses
from listwatch.store.search.log import read_history
from listwatch.store.targets import TargetPosition, log_end, register_targets
from listwatch.store.upkeep.deletion import forget
from listwatch.store.upkeep.pruning import prune
from listwatch.text.times import now
from tests.support.autoindex import autoindex
from tests.support.crawling import Watch, failing
from tests.support.daemon import daemon_task, eventually
from tests.support.server import Reply, Server

TARGET = NotifyTarget("hook", "https://hooks.example.org/")


@pytest.fixture
def play(database):
    """Crawls once for each letter: `n` finds news, `q` is quiet and `f` fails."""
    tree, faults = {"a": 1}, {}

    async def crawl(story):
        for letter in story:
            tree["a"] += letter == "n"
            faults.update({"/": Reply(status=500)}) if letter == "f" else faults.clear()
            await watch.crawl()

    with Server(failing(autoindex(tree), faults)) as site:
        watch = Watch(database, type="directory", url=site.url)
        yield crawl


async def age_crawls(database, days):
    async with database.write() as transaction:
        transaction.execute("UPDATE crawl SET started = started - ?, finished = finished - ?", *[days * 86_400_000] * 2)


async def crawl_ids(database):
    return sorted(crawl.id for crawl in await recent_crawls(database, "site", limit=100))


async def rehearsal(database):
    async with database.read() as view:
        end = await log_end(view)
    return [message.text async for message, _ in Outbox(database, TARGET, 2).steps(TargetPosition(), end)]


async def test_old_crawls_that_tell_nothing_new_go_without_any_retention(database, cli, play):
    await play("nqqnqffffqq")
    await age_crawls(database, 3)
    await play("qq")
    await age_crawls(database, 29)
    before = await rehearsal(database), await source_statuses(database)

    async def is_thinned():
        return len(await crawl_ids(database)) < 13

    async with daemon_task(database, cli.config):
        await eventually(is_thinned)
    assert await crawl_ids(database) == [1, 4, 6, 7, 10, 12, 13]
    assert (await rehearsal(database), await source_statuses(database)) == before


async def test_the_last_crawl_the_last_good_one_and_those_a_target_awaits_stay(database, play):
    await play("nqq")
    await register_targets(database, ["hook"])
    await play("qqffff")
    await age_crawls(database, 40)
    await apply_retention(database, Settings(notify=(TARGET,)))
    assert await crawl_ids(database) == [1, 4, 5, 6, 7, 8, 9]
    await apply_retention(database, Settings())
    assert await crawl_ids(database) == [1, 5, 6, 7, 9]


@pytest.mark.parametrize("later", ["", "n"])
async def test_undelivered_changes_that_were_forgotten_do_not_upset_pruning(database, play, later):
    await play("nn")
    await register_targets(database, ["hook"])
    with Server(autoindex({"b": 1})) as site:
        await Watch(database, "other", type="directory", url=site.url).crawl()
    await forget(database, "other")
    await asyncio.sleep(0.005)
    cut = now()
    await asyncio.sleep(0.005)
    await play(later)
    assert (await prune(database, history_before=cut, targets=["hook"])).versions == 1
    async with database.read() as view:
        (await read_history(view)).check_time(cut)
