import asyncio
import time

import pytest

from listwatch.errors import FetchError
from listwatch.fetch.pacing import LocalBudget, Pacer, interval_for, strictest_rates
from tests.support.crawling import make_source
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
    assert rates == {"a.example.org": 2, "b.example.org": 0.1, "c.example.org": 2}


def test_loopback_has_no_default_rate():
    assert [interval_for(source(), host) for host in ("d.example.org", "127.0.0.1", "localhost", "::1")] == [1, 0, 0, 0]


class Ledger:
    def __init__(self):
        self.waits, self.paused = [], set()

    async def wait(self, host, interval):
        self.waits.append((host, interval))

    async def pause(self, host, seconds):
        self.paused.add(host)


async def waits_of_mirror_and_registry(**mirror_keys):
    url, budget = "https://example.org/", Ledger()
    mirror = make_source("mirror", type="directory", url=url, **mirror_keys)
    registry = make_source("registry", type="pypi", url=f"{url}simple/", projects=["tide"])
    intervals = strictest_rates([(mirror, [url]), (registry, [url])])
    for each in (mirror, registry):
        await (pacer := Pacer(each, budget, intervals)).wait("example.org")
    await pacer.pause("example.org", 1)
    assert budget.paused >= {name for name, _ in budget.waits}
    return budget.waits


async def test_default_rates_bind_only_their_own_kind():
    assert await waits_of_mirror_and_registry() == [("example.org (pages)", 1), ("example.org (API calls)", 0.1)]


async def test_a_rate_that_is_set_binds_the_whole_host():
    assert await waits_of_mirror_and_registry(rate=2) == [("example.org", 0.5)] * 2
    faster = [("example.org", 0.02), ("example.org (API calls)", 0.1), ("example.org", 0.02)]
    assert await waits_of_mirror_and_registry(rate=50) == faster
