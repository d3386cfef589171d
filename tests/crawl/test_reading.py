"""Parsing takes turns with all else on the event loop."""

import asyncio
from functools import partial

import pytest

from listwatch.crawl.read.reading import TimeSlicer


@pytest.mark.parametrize(("seconds", "expected"), [(0, ["a", "other", "b"]), (60, ["a", "b", "other"])])
async def test_other_work_runs_once_the_turn_is_over(seconds, expected):
    slicer, done = TimeSlicer(seconds), []
    jobs = [slicer.run(partial(done.append, name)) for name in "ab"]
    asyncio.get_running_loop().call_soon(done.append, "other")
    await asyncio.gather(*jobs)
    assert done == expected


async def test_a_failed_or_cancelled_job_holds_up_no_other():
    slicer, done = TimeSlicer(), []
    failing, cancelled, last = slicer.run(partial(int, "x")), slicer.run(partial(done.append, 1)), slicer.run(lambda: 7)
    cancelled.cancel()
    assert await last == 7
    assert isinstance(failing.exception(), ValueError)
    assert not done
