"""What the daemon asks of the operating system: signals, a deadline for stopping, descriptors and threads."""

import asyncio
import logging
import os
import resource
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NoReturn

from listwatch.daemon import systemd

#: Seconds from the signal to the exit, whatever is still going on. The index is safe at any moment.
_DEADLINE = 4.0
#: Descriptors for all but the crawls: the database, web clients, notifications and imports.
_RESERVED = 128
_ENOUGH = 65536
#: Large pages and name look-ups share these, and a few slow ones must not hold up the rest.
_THREADS = 64


class Signals:
    """SIGHUP sets `reload`. SIGTERM and SIGINT cancel the task that made this."""

    def __init__(self) -> None:
        task = asyncio.current_task()
        assert task is not None
        self._task = task
        self.reload = asyncio.Event()
        self.is_stopping = False
        task.get_loop().add_signal_handler(signal.SIGHUP, self.reload.set)
        # Not through the event loop, which a large commit can keep busy past the deadline.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._stop)

    def _stop(self, *_: object) -> None:
        if self.is_stopping:
            return
        self.is_stopping = True
        signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
        signal.setitimer(signal.ITIMER_REAL, _DEADLINE)
        self._task.get_loop().call_soon_threadsafe(self._cancel)

    def _cancel(self) -> None:
        systemd.notify("STOPPING=1")
        self._task.cancel()


def leave() -> NoReturn:
    """Exit at once. Python would wait for any thread that is still parsing a page or looking up a name."""
    logging.shutdown()
    os._exit(0)


def widen_thread_pool() -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))


def descriptors_for_crawls() -> int:
    """Raises the process's limit as far as it may."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return _ENOUGH
    wanted = max(soft, _ENOUGH if hard == resource.RLIM_INFINITY else min(hard, _ENOUGH))
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
        soft = wanted
    return soft - _RESERVED
