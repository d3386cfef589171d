import asyncio
import time

import pytest

from listwatch.errors import FetchError
from listwatch.fetch.pacing import LocalBudget, strictest_rates
from tests.support.fetching import source


async def test_waiters_start_in_order_and_an_interval_apart():
    budget, starts, begin = LocalBudget(), [], time.monotonic()

    async def request(number):
        await budget.wait("a", 0.03)
        starts.append((number, time.monotonic() - begin >= 0.03 * number))

    await asyncio.gather(*map(request, range(4)))
    assert starts == [(number, True) for number in range(4)]


async def test_a_pause_holds_a_request_that_is_already_waiting_and_no_other_host():
    budget = LocalBudget()
    await budget.wait("a", 0.05)
    waiting = asyncio.create_task(budget.wait("a", 0.05))
    await asyncio.sleep(0)
    await budget.pause("a", 60)
    await budget.pause("a", 0.01)
    await budget.wait("b", 0)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(waiting, 0.2)


async def test_a_pause_of_hours_fails_instead_of_waiting():
    budget = LocalBudget()
    await budget.pause("a", 7200)
    with pytest.raises(FetchError, match="a asked for no requests until"):
        await budget.wait("a", 0)


def test_the_strictest_rate_for_a_host_wins():
    rates = strictest_rates(
        [
            (source(rate=10), ["https://a.example.org/", "https://b.example.org/"]),
            (source(rate=0.5, allow_hosts=("c.example.org:81",)), ["http://www.a.example.org:8080/"]),
            (source(), ["https://d.example.org/", "http://127.0.0.1:1/", "http://localhost/", "http://[::1]/"]),
        ]
    )
    named = {"a.example.org": 2, "b.example.org": 0.1, "c.example.org": 2, "d.example.org": 1}
    assert rates == named | {"127.0.0.1": 0, "localhost": 0, "::1": 0}
