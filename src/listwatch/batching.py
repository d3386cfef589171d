"""Working through long lists in batches, so that the event loop keeps answering meanwhile.

Python code on another thread lets the loop in. One call into C does not, on any thread, and freeing a list is one.
"""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar, TypeVarTuple

#: About as many entries as can be read, compared or written in 10 ms.
BATCH = 1000
#: About as many bytes of a page as list one entry.
ENTRY_BYTES = 128

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")


async def call_aside(size: int, function: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> _Result:
    """Call a function that works through `size` items: on another thread, if they are more than a batch."""
    return await asyncio.to_thread(function, *arguments) if size > BATCH else function(*arguments)


def load_json(text: str | bytes) -> Any:
    """`json.loads`, which in a long text calls Python for every object, and so lets other threads in."""
    return json.loads(text, object_hook=(lambda it: it) if len(text) > 8 * BATCH * ENTRY_BYTES else None)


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


def drained(items: list[_Item]) -> Iterator[_Item]:
    """The items, which leave the list batch by batch, so that it and what is made of it are not both held whole.

    One by one, they would balance the new objects, and the garbage collector would walk all those in one late run.
    """
    items.reverse()
    while items:
        yield from reversed(items[-BATCH:])
        del items[-BATCH:]


async def discard(*collections: Collection[Any]) -> None:
    """Empty the lists, sets and dicts. A view holds nothing of its own, and is passed over."""
    for items in collections:
        if not isinstance(items, list | set | dict):
            continue
        pop = items.popitem if isinstance(items, dict) else items.pop
        while len(items) > BATCH:
            for _ in range(BATCH):
                pop()
            await asyncio.sleep(0)
        items.clear()
