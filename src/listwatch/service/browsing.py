"""Reading the index for the web: what each page shows, under the names of its template, and its share of readers."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection, Iterable
from contextlib import aclosing, asynccontextmanager
from datetime import datetime
from typing import Any, cast

from listwatch.errors import StoreUnavailable
from listwatch.model.entry import Entry
from listwatch.present.timeline import Line
from listwatch.query import Query
from listwatch.service.workspace import Workspace
from listwatch.store.browse.listings import (
    entries_by_digest,
    source_listings,
)
from listwatch.store.browse.sources import Day as Day
from listwatch.store.browse.sources import daily_changes, end_of_crawls_at, recent_crawls
from listwatch.store.browse.timeline import selects_entries, timeline_blocks
from listwatch.store.database import Database, ReadTransaction
from listwatch.store.search.log import previous_listings

#: Of the database's eight readers. The others are left to the crawl and to notifications.
READERS = 6
#: Of those, how many may be held for longer than `QUICK` seconds. The rest turn over, so light requests get through.
HEAVY_READERS = 3
QUICK = 1.0

_LISTINGS, _CRAWLS = 100, 15

_BUSY = "the server is busy with other heavy queries: narrow this one, or try again in a few seconds"


class RationedDatabase:
    """A Database on which no read, however it is asked for, outlasts the deadline or crowds out the others."""

    def __init__(self, database: Database, deadline: Callable[[], float]) -> None:
        self._database = database
        self._deadline = deadline
        self._slots = asyncio.Semaphore(READERS)
        self._heavy: set[asyncio.Timeout] = set()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._database, name)

    @asynccontextmanager
    async def read(self, deadline: float | None = None) -> AsyncIterator[ReadTransaction]:
        longest = self._deadline()
        try:
            async with asyncio.timeout(max(longest, 2 * QUICK)) as timeout, self._slots:
                timeout.reschedule(None)
                timer = asyncio.get_running_loop().call_later(QUICK, self._keep_or_evict, timeout)
                try:
                    async with self._database.read(min(deadline or longest, longest)) as view:
                        yield view
                finally:
                    timer.cancel()
                    self._heavy.discard(timeout)
        except TimeoutError:
            raise StoreUnavailable(_BUSY) from None

    def _keep_or_evict(self, timeout: asyncio.Timeout) -> None:
        if len(self._heavy) < HEAVY_READERS:
            self._heavy.add(timeout)
        else:
            timeout.reschedule(0)


def rationed(workspace: Workspace, deadline: Callable[[], float]) -> Workspace:
    """The same index, on which every read has the deadline and shares the web's readers."""
    return Workspace(cast(Database, RationedDatabase(workspace.database, deadline)), workspace.config)


async def newest_lines(
    workspace: Workspace,
    query: Query,
    limit: int,
    *,
    before: int | None = None,
    since: datetime | None = None,
    expand: bool = False,
) -> tuple[list[Line], int | None]:
    """The timeline's lines that start `before` an id, newest first; and the `before` of the next page, if any."""
    end = before
    if before is not None and not expand and not selects_entries(query):
        # A line that starts before the id may count changes that lie beyond it.
        end = await end_of_crawls_at(workspace.database, before)
    lines: list[Line] = []
    blocks = timeline_blocks(workspace.database, query, since=since, before=end, backwards=True, expand=expand)
    async with aclosing(blocks):
        async for block in blocks:
            lines += (line for line in reversed(block) if before is None or line.change.id < before)
            if len(lines) > limit:
                return lines[:limit], lines[limit - 1].change.id
    return lines, None


async def previous_releases(workspace: Workspace, lines: Iterable[Line]) -> dict[tuple[str, str], str]:
    """For each line that is a release, by its source and listing: the listing that it was compared with."""
    releases = [(line.change.entry.source, line.change.entry.listing) for line in lines if line.fold == "release"]
    return await previous_listings(workspace.database, releases)


async def source_details(workspace: Workspace, name: str, after: str | None) -> dict[str, Any]:
    """A source's last crawls, and a page of its listings."""
    listings = await source_listings(workspace.database, name, after=after, limit=_LISTINGS + 1)
    crawls = await recent_crawls(workspace.database, name, limit=_CRAWLS)
    return {"crawls": crawls, "listings": listings[:_LISTINGS], "has_more": len(listings) > _LISTINGS}


async def changes_by_day(workspace: Workspace, start: datetime) -> dict[str, dict[int, Day]]:
    return await daily_changes(workspace.database, start)


async def holders_of(workspace: Workspace, digests: Collection[str], limit: int) -> dict[str, list[Entry]]:
    """The first entries that have each digest."""
    return await entries_by_digest(workspace.database, digests, limit=limit)
