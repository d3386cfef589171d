"""Parsing takes turns with all else on the event loop."""

import asyncio
from functools import partial

import pytest

from listwatch.crawl.time_slices import TimeSlicer


@pytest.mark.parametrize(("seconds", "expected"), [(0, ["a", "other", "b"]), (60, ["a", "b", "other"])])
async def test_other_work_runs_once_the_turn_is_over(seconds, expected):
    turns, done = TimeSlicer(seconds), []
    jobs = [turns.run(partial(done.append, name)) for name in "ab"]
    asyncio.get_running_loop().call_soon(done.append, "other")
    await asyncio.gather(*jobs)
    assert done == expected


async def test_a_failed_or_cancelled_job_holds_up_no_other():
    turns, done = TimeSlicer(), []
    failing, cancelled, last = turns.run(partial(int, "x")), turns.run(partial(done.append, 1)), turns.run(lambda: 7)
    cancelled.cancel()
    assert await last == 7
    assert isinstance(failing.exception(), ValueError)
    assert not done
