"""Working through long lists in batches, so that the event loop keeps answering meanwhile.

Python code on another thread lets the loop in. One call into C does not, on any thread, and freeing a list is one.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from itertools import islice
from typing import Any, TypeVar, TypeVarTuple

#: About as many entries as can be read, compared or written in 10 ms.
BATCH = 1000

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")


async def call_aside(size: int, function: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> _Result:
    """Call a function that works through `size` items: on another thread, if they are more than a batch."""
    return await asyncio.to_thread(function, *arguments) if size > BATCH else function(*arguments)


async def batches(items: Iterable[_Item], size: int = BATCH) -> AsyncIterator[list[_Item]]:
    """The items in lists of `size`. The event loop has a turn after each full one."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
        if len(batch) == size:
            await asyncio.sleep(0)


async def converted(items: list[_Item], convert: Callable[[_Item], _Result]) -> list[_Result]:
    """`convert` of each item. The list is reused for the results, so the items are freed batch by batch."""
    results: list[Any] = items
    for start in range(0, len(items), BATCH):
        if start:
            await asyncio.sleep(0)
        results[start : start + BATCH] = map(convert, items[start : start + BATCH])
    return results


async def discard(*collections: list[Any] | set[Any] | dict[Any, Any]) -> None:
    """Empty the collections."""
    for items in collections:
        pop = items.popitem if isinstance(items, dict) else items.pop
        while len(items) > BATCH:
            for _ in range(BATCH):
                pop()
            await asyncio.sleep(0)
        items.clear()
