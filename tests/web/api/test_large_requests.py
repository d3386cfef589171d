import asyncio
import threading
import time

import pytest

from listwatch.batching import BATCH
from listwatch.diff import comparison as diff
from listwatch.model.entry import file_entry
from listwatch.service import comparing
from listwatch.store import rows
from listwatch.web import links
from tests.support.index import record
from tests.support.releases import release_entries, sha256
from tests.support.web import NEW, OLD

BIG = "pkg:npm/big@1.0.0"
FILES = {f"lib/{number}.js": f"the contents of file number {number}, which are evidence" for number in range(1500)}
SUMS = "".join(f"{sha256(text)}  {path}\n" for path, text in FILES.items())


@pytest.fixture
async def large(site, database, monkeypatch):
    """A server to which two sources and one release are large."""
    monkeypatch.setattr(comparing, "MOST_UNQUEUED", 1000)
    await record(database, "a", [file_entry(f"{number}.txt", size=1) for number in range(1500)])
    await record(database, "b", [file_entry(f"{number}.txt", size=1) for number in range(2, 1501)])
    await record(database, "npm", release_entries(BIG, FILES))
    return site


@pytest.fixture
def held(monkeypatch):
    """Diffs of anything but the small releases wait for `release`, and `started` lists them."""
    compare, started, release = comparing.answer, [], asyncio.Event()

    async def waiting(request, *more):
        if (request.a, request.b) != (OLD, NEW):
            started.append(request.a)
            await release.wait()
        return await compare(request, *more)

    monkeypatch.setattr(comparing, "answer", waiting)
    return started, release


async def test_a_burst_of_large_requests_is_answered_in_full(large):
    diffs = [large.get("/api/v1/diff", a="a", b="b") for _ in range(3)]
    identifies = [large.post("/api/v1/identify", data=SUMS) for _ in range(3)]
    answers = [answer.json["items"] for answer in await asyncio.gather(*diffs, *identifies)]
    for items in answers[:3]:
        assert [(it["type"], it["path"]) for it in items] == [
            ("removed", "0.txt"),
            ("removed", "1.txt"),
            ("added", "1500.txt"),
        ]
    for items in answers[3:]:
        assert {it["path"]: it["verdict"] for it in items} == dict.fromkeys(FILES, "match")


async def test_six_large_diffs_at_once_all_complete(large):
    answers = await asyncio.gather(*(large.get("/api/v1/diff", a=BIG, b=NEW, cursor=499) for _ in range(6)))
    [first, *others] = [answer.json for answer in answers]
    assert (len(first["items"]), others) == (1000, [first] * 5)


async def test_a_large_side_is_loaded_off_the_event_loop(large, monkeypatch):
    to_entry, threads = rows.to_entry, []

    def noting(row):
        threads.append(threading.current_thread())
        return to_entry(row)

    monkeypatch.setattr(rows, "to_entry", noting)
    for a, b in (("a", "b"), (BIG, BIG)):
        threads.clear()
        await large.get("/api/v1/diff", a=a, b=b)
        assert len(threads) > BATCH > threads.count(threading.current_thread())


@pytest.mark.parametrize("sides", [{"a": "a", "b": "b"}, {"a": BIG, "b": NEW}])
async def test_large_diffs_take_turns_and_only_the_excess_is_refused(large, held, monkeypatch, sides):
    monkeypatch.setattr(comparing, "MOST_WAITING", 2)
    started, release = held
    burst = [asyncio.create_task(large.send("GET", links.to("/api/v1/diff", **sides))) for _ in range(4)]
    [refused], _ = await asyncio.wait(burst, return_when=asyncio.FIRST_COMPLETED)
    assert (refused.result().status, refused.result().headers["Retry-After"]) == (503, "5")
    await large.post("/api/v1/identify", 503, data=SUMS)
    assert (await large.get("/api/v1/diff", a=OLD, b=NEW)).json["items"]
    assert len(started) == 1
    release.set()
    assert sorted(answer.status for answer in await asyncio.gather(*burst)) == [200, 200, 200, 503]


async def test_a_client_that_hangs_up_gives_up_its_turn(large, held):
    started, release = held
    for count in (1, 2):
        asking = asyncio.create_task(large.get("/api/v1/diff", a="a", b="b"))
        async with asyncio.timeout(20):
            while len(started) < count:
                await asyncio.sleep(0.01)
        asking.cancel()
    release.set()
    await large.get("/api/v1/diff", a="a", b="b")


async def test_comparing_blocks_no_other_request_and_is_not_cut_off_by_the_deadline_for_reads(large, monkeypatch):
    loop, differences = asyncio.get_running_loop(), diff.differences
    large.configure(query_timeout=1.5)

    def slow(*pairs, **options):
        asyncio.run_coroutine_threadsafe(large.get("/healthz"), loop).result(20)
        time.sleep(1.5)
        return differences(*pairs, **options)

    monkeypatch.setattr(diff, "differences", slow)
    assert len((await large.get("/api/v1/diff", a="a", b="b")).json["items"]) == 3
