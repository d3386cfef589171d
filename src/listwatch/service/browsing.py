"""Reading the index for the web: what each page shows, under the names of its template, and its share of readers."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple, cast

from listwatch.errors import DeadlineExceeded, StoreUnavailable
from listwatch.model.alert import Alert
from listwatch.model.entry import Entry
from listwatch.present.alert_groups import AlertPage
from listwatch.present.folding import MOST_NAMED, shortened
from listwatch.present.line_alerts import alerts_by_line, purl_of
from listwatch.present.timeline import Line, warning
from listwatch.query import Query
from listwatch.service.workspace import Workspace
from listwatch.store.alerts.records import AlertFilter, read_alerts
from listwatch.store.browse.activity import (
    CrawlEnd,
    LogState,
    Tally,
    crawl_ends,
    log_state,
    new_releases_by_crawl,
    start_of_crawls_ending_after,
    tallies,
    verdicts_about,
)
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


class ChangeLines(NamedTuple):
    #: Newest first.
    lines: list[Line]
    #: By the id of a line's change. Each alert is on one line of a crawl.
    alerts: dict[int, list[Alert]]
    state: LogState
    #: The `before` of the next page, if there is one.
    older: int | None = None


async def newest_lines(
    workspace: Workspace,
    query: Query,
    limit: int,
    *,
    before: int | None = None,
    since: datetime | None = None,
    expand: bool = False,
) -> ChangeLines:
    """A page of the timeline: the lines that start `before` an id."""
    database, end = workspace.database, before
    found = ChangeLines([], {}, await log_state(database))
    if before is not None and not expand and not selects_entries(query):
        # A line that starts before the id may count changes that lie beyond it.
        end = await end_of_crawls_at(database, before)
    async with aclosing(_blocks(database, query, MOST_NAMED, found.alerts, expand, since=since, before=end)) as blocks:
        async for block in blocks:
            found.lines.extend(line for line in reversed(block) if before is None or line.change.id < before)
            if len(found.lines) > limit:
                return found._replace(lines=found.lines[:limit], older=found.lines[limit - 1].change.id)
    return found


async def settled_lines(workspace: Workspace, query: Query, limit: int) -> tuple[ChangeLines, dict[int, CrawlEnd]]:
    """The newest lines for a reader who sees each only once, and the ends of their crawls.

    A running crawl's folded lines still grow, so they wait for its end. They then count as new, however long ago it
    began: otherwise those of a slow crawl could be past the limit before they were ever given.
    """
    if selects_entries(query):
        found = await newest_lines(workspace, query, limit)
        return found._replace(state=LogState(found.state.last_id, set(), set())), {}
    database = workspace.database
    found = ChangeLines([], {}, state := await log_state(database))
    read = partial(_blocks, database, query, max(limit // 2, 1), found.alerts, False)
    lines: list[Line] = []
    async with aclosing(read(before=state.last_id + 1)) as blocks:
        async for block in blocks:
            lines += (line for line in reversed(block) if line.change.crawl not in state.running)
            if len(lines) >= limit:
                break
    if len(lines) >= limit:
        seen = state.running | {line.change.crawl for line in lines}
        start = await start_of_crawls_ending_after(database, lines[limit - 1].change.id, seen)
        if start is not None:
            async for block in read(after=start, before=lines[-1].change.id):
                lines += (line for line in reversed(block) if line.change.crawl not in seen)
    ends = await crawl_ends(database, {line.change.crawl for line in lines})
    positions = {crawl: end.position for crawl, end in ends.items()}
    for line in lines:
        positions[line.change.crawl] = max(positions.get(line.change.crawl, 0), line.change.id)
    # Where the limit cuts a crawl, its warnings and alerts are what stays.
    lines.sort(
        key=lambda it: (positions[it.change.crawl], bool(warning(it.change) or it.change.id in found.alerts)),
        reverse=True,
    )
    return found._replace(lines=lines[:limit]), ends


async def _blocks(
    database: Database, query: Query, most: int, alerts: dict[int, list[Alert]], expand: bool, **span: Any
) -> AsyncGenerator[list[Line], None]:
    """The timeline from its end, with `most` ordinary lines for each crawl. Their alerts are added to `alerts`."""
    is_whole = expand or selects_entries(query) or "crawl" in query.fields
    async with aclosing(timeline_blocks(database, query, **span, backwards=True, expand=expand)) as each:
        async for block in each:
            purls = {purl for line in block if (purl := purl_of(line.change))}
            if purls or any(line.change.mutated for line in block):
                verdicts = await verdicts_about(database, purls, {line.change.crawl for line in block})
                alerts.update(alerts_by_line(block, verdicts))
            yield block if is_whole else shortened(block, most, alerts)


async def filter_counts(workspace: Workspace, queries: Mapping[str, Query], since: datetime | None) -> dict[str, Tally]:
    """How many changes match each query; nothing if counting takes long. The lines are worth more than the counts."""
    try:
        return await tallies(workspace.database, queries, since, QUICK / 2)
    except (DeadlineExceeded, StoreUnavailable):
        return {}


async def previous_releases(workspace: Workspace, lines: Iterable[Line]) -> dict[tuple[str, str], str]:
    """For each line that is a release, by its source and listing: the listing that it was compared with."""
    releases = [(line.change.entry.source, line.change.entry.listing) for line in lines if line.fold == "release"]
    return await previous_listings(workspace.database, releases)


async def alert_page_of(
    read: Callable[[int, int | None], Awaitable[list[Alert]]], most: int, before: int | None = None
) -> AlertPage:
    """The newest `most` groups of the alerts below an id. `read` takes a limit and such an id."""
    found, limit = AlertPage(most), most + 1
    while found.older is None:
        found.add(alerts := await read(limit, before))
        if len(alerts) < limit:
            break
        before, limit = alerts[-1].id, 4 * limit
    return found


async def alerts_with_ids(workspace: Workspace, ids: Sequence[int]) -> list[Alert]:
    """Those that exist, newest first."""
    async with workspace.database.read() as view:
        return await read_alerts(view, AlertFilter(ids=ids))


async def source_details(workspace: Workspace, name: str, after: str | None) -> dict[str, Any]:
    """A source's last crawls with the releases that each brought, and a page of its listings."""
    listings = await source_listings(workspace.database, name, after=after, limit=_LISTINGS + 1)
    crawls = await recent_crawls(workspace.database, name, limit=_CRAWLS)
    details = {"crawls": crawls, "listings": listings[:_LISTINGS], "has_more": len(listings) > _LISTINGS}
    releases: dict[int, int] = {}
    if crawls and (since := crawls[-1].started):
        with suppress(DeadlineExceeded):
            releases = await new_releases_by_crawl(workspace.database, name, since, QUICK / 2)
    return details | {"releases": releases}


async def changes_by_day(workspace: Workspace, start: datetime) -> dict[str, dict[int, Day]]:
    return await daily_changes(workspace.database, start)


async def holders_of(workspace: Workspace, digests: Collection[str], limit: int) -> dict[str, list[Entry]]:
    """The first entries that have each digest."""
    return await entries_by_digest(workspace.database, digests, limit=limit)
