import asyncio

import pytest

from listwatch.errors import FetchError
from listwatch.fetch.pacing import LocalBudget, requested_pause
from listwatch.model.page import Link
from tests.support.fetching import fetch, fetcher, in_turn
from tests.support.server import Reply, Server


class Ledger:
    """A budget that records what it is asked, and holds every request after the first `free`."""

    def __init__(self, free=100):
        self.free, self.waits, self.pauses = free, [], []

    async def wait(self, host, interval):
        self.waits.append((host, interval))
        if len(self.waits) > self.free:
            await asyncio.Event().wait()

    async def pause(self, host, seconds):
        self.pauses.append((host, seconds))


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": " 120 "}, 120),
        ({"Retry-After": "Mon, 01 Jan 2024 00:00:30 GMT", "Date": "Mon, 01 Jan 2024 00:00:00 GMT"}, 30),
        ({"x-limited-for": "344.24ms"}, pytest.approx(0.34424)),
        ({"x-limited-for": "1m2.5s", "Retry-After": "3"}, 62.5),
        ({"Retry-After": "Mon, 01 Jan 2024 00:00:30 GMT"}, None),
        *(({"Retry-After": value}, None) for value in ("-5", "99999999", "soon", "nan", "", "9" * 5000)),
        ({"x-limited-for": "12"}, None),
    ],
)
def test_the_pause_that_a_server_asks_for(headers, seconds):
    assert requested_pause(headers) == seconds


async def test_robots_retries_and_redirects_all_spend_the_budget():
    budget = Ledger()
    moved = Reply(status=302, headers={"Location": "/b"})
    with Server(in_turn(Reply(status=404), Reply(status=500), None, moved, "page")) as site:
        await fetch(site, budget=budget, robots=True, retries=2, rate=4)
    assert budget.waits == [("127.0.0.1", 0.25)] * 5
    assert len(site.requests) == 5


async def test_the_rates_of_other_sources_are_read_live():
    budget, intervals = Ledger(), {}
    with Server(in_turn("page")) as site:
        async with fetcher(site.url, budget=budget, intervals=intervals) as client:
            await client.fetch(Link(site.url + "/"))
            intervals["127.0.0.1"] = 5
            await client.fetch(Link(site.url + "/"))
    assert [interval for _, interval in budget.waits] == [0, 5]


@pytest.mark.parametrize(
    ("status", "headers"), [(429, {"x-limited-for": "200ms"}), (503, {"Retry-After": "0.2"})], ids=["429", "503"]
)
async def test_a_pause_holds_every_source_on_the_host(status, headers):
    budget = LocalBudget()
    with Server(in_turn(Reply(status=status, headers=headers), "page")) as site:
        with pytest.raises(FetchError):
            await fetch(site, budget=budget)
        await fetch(site, budget=budget)
    assert site.requests[1].at - site.requests[0].at >= 0.2


async def test_a_pause_of_hours_fails_the_page_and_those_waiting_and_still_pauses_the_host():
    budget = Ledger(free=1)
    with Server(in_turn(Reply(status=429, headers={"Retry-After": 7200}))) as site:
        async with fetcher(site.url, budget=budget, retries=3) as client:
            link = Link(site.url + "/")
            outcomes = await asyncio.gather(client.fetch(link), client.fetch(link), return_exceptions=True)
            outcomes += await asyncio.gather(client.fetch(link), return_exceptions=True)
    assert [(error.status, "no requests until" in str(error)) for error in outcomes] == [(429, True)] * 3
    assert (len(site.requests), budget.pauses) == (1, [("127.0.0.1", 7200)])
