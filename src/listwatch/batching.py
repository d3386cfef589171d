"""Working through long lists: on another thread, so that the event loop keeps answering, or a batch at a time."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar, TypeVarTuple

#: Up to this many entries are dealt with sooner than a thread takes them over.
BATCH = 1000
#: About as many bytes of a page as list one entry.
ENTRY_BYTES = 128

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")


async def call_aside(size: int, function: Callable[[*_Arguments], _Result], *arguments: *_Arguments) -> _Result:
    """Call a function that works through `size` items: on another thread, if they are more than a batch."""
    return await asyncio.to_thread(function, *arguments) if size > BATCH else function(*arguments)


async def map_aside(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """The function's result for each item, worked out on another thread if they are more than a batch."""
    return await call_aside(len(items), lambda: [function(item) for item in items])


def batches(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    """The items in lists of `size`, as `itertools.batched` gives them from Python 3.12 on."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
