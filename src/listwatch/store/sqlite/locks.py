"""Lock files beside the database. The system frees one the moment its process dies, so no lease outlives a crash."""

import asyncio
import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from listwatch.store.sqlite.failures import explained


@asynccontextmanager
async def locked(database: Path, name: str) -> AsyncIterator[bool]:
    """Hold the lock if it is free, and say whether it was."""
    lock = _lock(database, name)
    with explained(database):
        won = _acquire(lock)
        if not won:
            # `is_locked` holds it for an instant.
            await asyncio.sleep(0.05)
            won = _acquire(lock)
    try:
        yield won
    finally:
        lock.release()


def is_locked(database: Path, name: str) -> bool:
    lock = _lock(database, name)
    try:
        return not _acquire(lock)
    except OSError:
        # A reader without leave to write cannot tell, and takes the lease's row at its word.
        return True
    finally:
        lock.release()


def _lock(database: Path, name: str) -> BaseFileLock:
    return FileLock(Path(f"{database}-locks", hashlib.sha256(name.encode()).hexdigest()[:24]))


def _acquire(lock: BaseFileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return False
    return True
