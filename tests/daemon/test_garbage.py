import asyncio
import gc
import weakref

import pytest

from listwatch.daemon import garbage


class Cycle:
    def __init__(self):
        self.itself = self


@pytest.mark.parametrize(("limit", "value"), [("_PATIENCE", 0), ("_HUGE", 0), ("_SMALL", 10**9)])
async def test_a_collection_is_put_off_while_the_heap_is_large_but_not_for_ever(monkeypatch, limit, value):
    monkeypatch.setattr(garbage, "_EVERY", 0.001)
    monkeypatch.setattr(garbage, "_SMALL", 50_000)
    thresholds = gc.get_threshold()
    try:
        with garbage.timed_collections():
            await asyncio.sleep(0.01)
            cycle = Cycle()
            alive, large = weakref.ref(cycle), [[] for _ in range(200_000)]
            del cycle
            large += [[] for _ in range(200_000)]
            await asyncio.sleep(0.02)
            assert alive() is not None
            monkeypatch.setattr(garbage, limit, value)
            async with asyncio.timeout(20):
                while alive():
                    await asyncio.sleep(0.005)
    finally:
        gc.unfreeze()
    assert gc.get_threshold() == thresholds
