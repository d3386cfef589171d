"""Sharing the event loop between a crawl's parsing and all else that runs on it."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

_Result = TypeVar("_Result")


class TimeSlicer:
    """Runs short jobs in their order: one in each round of the event loop, and more until `seconds` have passed.

    Pages parse faster back to back, but then all else on the loop waits longer at each of its steps.
    """

    def __init__(self, seconds: float = 0) -> None:
        self._seconds = seconds
        self._waiting: deque[tuple[Callable[[], Any], asyncio.Future[Any]]] = deque()

    def run(self, job: Callable[[], _Result]) -> asyncio.Future[_Result]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._serve)
        self._waiting.append((job, result := loop.create_future()))
        return result

    def _serve(self) -> None:
        end = time.monotonic() + self._seconds
        while self._waiting:
            job, result = self._waiting.popleft()
            if result.cancelled():
                continue
            try:
                result.set_result(job())
            except Exception as error:
                result.set_exception(error)
            if time.monotonic() >= end:
                break
        if self._waiting:
            asyncio.get_running_loop().call_soon(self._serve)
