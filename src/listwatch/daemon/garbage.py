"""When a server collects its garbage.

A full collection stops every thread while it walks all objects. Python starts one whenever they have grown by a
quarter, so several times during one large page or diff, although entries form no cycles.
"""

import asyncio
import gc
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

_NEVER = 2**31 - 1
_EVERY = 1.0
#: In blocks of memory, of which an entry takes about eight. Walking a small heap takes a few tens of milliseconds.
_SMALL, _HUGE = 250_000, 8_000_000
#: Seconds for which a large heap is waited out.
_PATIENCE = 120.0


@contextmanager
def timed_collections() -> Iterator[None]:
    """Put off full collections while the heap is large, unless it stays so or keeps growing."""
    thresholds = gc.get_threshold()
    gc.set_threshold(*thresholds[:2], _NEVER)
    task = asyncio.create_task(_collect(thresholds[2]))
    try:
        yield
    finally:
        task.cancel()
        gc.set_threshold(*thresholds)


async def _collect(threshold: int) -> None:
    # What was imported stays for good, and need not be walked again.
    gc.freeze()
    imported, kept, due = sys.getallocatedblocks(), 0, time.monotonic()
    while True:
        await asyncio.sleep(_EVERY)
        blocks = sys.getallocatedblocks() - imported
        if _SMALL < blocks < max(_HUGE, 2 * kept) and time.monotonic() - due < _PATIENCE:
            continue
        if blocks > _SMALL or gc.get_count()[2] > threshold:
            gc.collect()
        kept, due = sys.getallocatedblocks() - imported, time.monotonic()
