"""Two nodes on one PostgreSQL: turns, leases, host budgets, and a server that goes away."""

import asyncio
import time
from contextlib import AsyncExitStack
from datetime import timedelta
from itertools import pairwise

import pytest

from listwatch.errors import Busy, FetchError, StoreUnavailable
from listwatch.model.entry import file_entry
from listwatch.query import parse_query
from listwatch.store import open_database
from listwatch.store.postgres.connections import Connections
from listwatch.store.search.log import last_change_id, read_changes
from listwatch.text.times import now
from tests.support.autoindex import autoindex, paths
from tests.support.crawling import Watch
from tests.support.index import record
from tests.support.postgres import PASSWORD
from tests.support.server import Server

LEASE = 1.5
EXPIRE = "UPDATE lease SET expires = now() - interval '1 s'"


@pytest.fixture
def url(postgres, monkeypatch):
    monkeypatch.setenv("LISTWATCH_LEASE_SECONDS", str(LEASE))
    url = postgres.new_index()
    yield url
    postgres.drop(url)


@pytest.fixture
async def one(url):
    async with open_database(url) as database:
        yield database


@pytest.fixture
async def two(url):
    async with open_database(url) as database:
        yield database


@pytest.fixture
async def patient(url, monkeypatch):
    """A node that does not renew its leases within a test."""
    with monkeypatch.context() as patch:
        patch.setenv("LISTWATCH_LEASE_SECONDS", "3600")
        async with open_database(url) as database:
            patch.undo()
            yield database


async def test_a_reader_of_the_log_misses_nothing_while_nodes_write(one, two, patient):
    async def write(database, name):
        for number in range(12):
            await record(database, name, [file_entry(f"{number}-{n}") for n in range(250 if number % 4 == 0 else 1)])

    writing, seen, query = asyncio.gather(write(one, "a"), write(two, "b")), [0], parse_query("", changes=True)
    while not writing.done() or seen[-1] < await last_change_id(patient):
        seen += [change.id for change in await read_changes(patient, query, after=seen[-1], limit=0)]
    await writing
    assert seen == list(range(2 * (3 * 250 + 9) + 1))


async def test_times_in_the_log_do_not_run_backwards_after_a_faster_clock(one):
    await record(one, "ahead", [file_entry("a")], now() + timedelta(minutes=5))
    with Server(autoindex({"b": 1})) as site:
        await Watch(one, type="directory", url=site.url).crawl()
    first, second = await read_changes(one, parse_query("", changes=True))
    assert first.at == second.at


async def test_a_lease_is_renewed_while_it_is_held_and_free_once_given_back(one, two):
    async with one.lease("x") as lease:
        await asyncio.sleep(1.3 * LEASE)
        assert await two.is_leased("x")
        for database in (one, two):
            with pytest.raises(Busy, match="in use by process"):
                async with database.lease("x"):
                    pass
        async with one.write(lease):
            pass
    assert not await two.is_leased("x")
    async with two.lease("x") as lease:
        assert not lease.abandoned


async def test_a_lease_that_ran_out_goes_to_one_node_and_its_holder_can_no_longer_write(
    postgres, url, one, two, patient
):
    async with patient.lease("x") as lost, AsyncExitStack() as stack:
        postgres.sql(EXPIRE, url)
        taking = [stack.enter_async_context(database.lease("x")) for database in (one, two)]
        [won] = [it for it in await asyncio.gather(*taking, return_exceptions=True) if not isinstance(it, Busy)]
        assert won.abandoned
        with pytest.raises(Busy, match="taken over"):
            async with patient.write(lost):
                pass


class Stalling(list):
    """Rows whose sender freezes in the middle of the COPY."""

    def __init__(self, stall):
        super().__init__((n, n) for n in range(1000))
        self._stall = stall

    def __getitem__(self, _):
        return self._sent()

    async def _sent(self):
        yield 1, 1
        await self._stall()


@pytest.mark.parametrize("in_copy", [False, True], ids=["between statements", "in a COPY"])
@pytest.mark.parametrize("wants_lease", [False, True], ids=["a writer", "a successor"])
async def test_a_frozen_writer_is_cut_off_by_whoever_waits(postgres, url, patient, two, in_copy, wants_lease):
    frozen, woken = asyncio.Event(), asyncio.Event()

    async def stall():
        frozen.set()
        await woken.wait()

    async def freeze():
        async with patient.lease("x") as lease, patient.write(lease) as transaction:
            transaction.insert("place", ("id", "hash"), Stalling(stall) if in_copy else [(1, 1)])
            await transaction.fetch("SELECT 1")
            await stall()

    freezing = asyncio.create_task(freeze())
    await frozen.wait()
    async with asyncio.timeout(20):
        if wants_lease:
            postgres.sql(EXPIRE, url)
            while not await can_lease(two):
                await asyncio.sleep(0.1)
        else:
            await record(two, "s", [file_entry("a")])
    woken.set()
    with pytest.raises(StoreUnavailable):
        await freezing
    assert postgres.sql("SELECT count(*) FROM place", url) == "0"


async def test_another_user_with_the_documented_roles_cuts_off_a_frozen_writer(postgres, url, patient):
    postgres.sql(f"CREATE ROLE second LOGIN PASSWORD '{PASSWORD}' IN ROLE pg_signal_backend, pg_read_all_stats")
    postgres.sql("GRANT ALL ON ALL TABLES IN SCHEMA public TO second", url)

    async def freeze():
        async with patient.write(), open_database(url.replace("listwatch:", "second:")) as other, asyncio.timeout(20):
            await record(other, "s", [file_entry("a")])

    with pytest.raises(StoreUnavailable):
        await freeze()
    assert await last_change_id(patient) == 1


async def can_lease(database):
    try:
        async with database.lease("x"):
            return True
    except Busy:
        return False


async def test_a_restart_is_waited_out_and_a_lease_left_behind_in_it_is_retaken(postgres, patient):
    await record(patient, "s", [file_entry("a")])
    try:
        async with patient.lease("x"):
            postgres.stop(crash=True)
        waiting = asyncio.gather(last_change_id(patient), record(patient, "s", [file_entry("b")]))
        await asyncio.sleep(0.2)
        with pytest.raises(StoreUnavailable):
            async with patient.read(0.1):
                pass
    finally:
        postgres.start()
    await waiting
    assert await last_change_id(patient) == 2
    assert await patient.is_leased("x")
    async with patient.lease("x") as lease:
        assert not lease.abandoned


async def test_a_crawl_whose_connections_are_cut_records_everything_once(postgres, one):
    tree = {f"d{n}": {f"f{n}": n} for n in range(30)}

    def answer(request):
        if len(site.requests) in (4, 12, 20):
            postgres.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'listwatch'")
        return autoindex(tree)(request)

    with Server(answer) as site:
        watch = Watch(one, type="directory", url=site.url, rate=500)
        assert await watch.crawl() == sorted(("added", path) for _, path in paths(tree))
    assert watch.report.ok


async def starts(databases, intervals):
    """When each node's requests were let start, in order."""
    found = []

    async def request(database, interval):
        await database.host_budget().wait("a", interval)
        found.append(time.monotonic())

    await asyncio.gather(*(request(database, it) for database in databases for it in intervals))
    return found


async def test_nodes_share_a_hosts_interval(one, two):
    assert min(b - a for a, b in pairwise(await starts([one, two], [0.05] * 5))) >= 0.049


async def test_the_previous_requests_interval_counts_too(one, two):
    [first], [second] = await starts([one], [0.3]), await starts([two], [0])
    assert second - first >= 0.299


async def test_a_node_that_froze_after_its_claim_keeps_the_spacing(one, two, monkeypatch):
    fetch, others = Connections.fetch, []

    async def freezing(connections, *arguments):
        rows = await fetch(connections, *arguments)
        monkeypatch.setattr(Connections, "fetch", fetch)
        others.extend(await starts([two], [0.2]))
        return rows

    monkeypatch.setattr(Connections, "fetch", freezing)
    [woken] = await starts([one], [0.2])
    assert woken - others[0] >= 0.199


async def test_a_pause_holds_another_nodes_waiting_request_and_no_other_host(one, two):
    await starts([one], [0.5])
    waiting = asyncio.create_task(starts([one], [0.5]))
    await asyncio.sleep(0.02)
    await two.host_budget().pause("a", 60)
    await two.host_budget().pause("a", 0.01)
    await one.host_budget().wait("b", 0)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(waiting, 0.8)
    await two.host_budget().pause("a", 7200)
    with pytest.raises(FetchError, match="a asked for no requests until"):
        await starts([one], [0])


async def test_a_host_without_a_rate_is_seldom_asked_about_yet_can_be_paused(one, monkeypatch):
    fetch, asked = Connections.fetch, []

    def counted(connections, *arguments, **options):
        asked.append(arguments)
        return fetch(connections, *arguments, **options)

    monkeypatch.setattr(Connections, "fetch", counted)
    await starts([one], [0] * 1000)
    assert len(asked) < 20
    await one.host_budget().pause("a", 7200)
    with pytest.raises(FetchError):
        await starts([one], [0])
