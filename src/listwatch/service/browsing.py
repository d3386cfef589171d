"""Reading the index for the web: what each page shows, under the names of its template, and its share of readers."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Collection, Iterable
from contextlib import aclosing, asynccontextmanager
from datetime import datetime
from typing import Any, cast

from listwatch.ecosystems.releases import is_same_release, is_sdist, listing_key
from listwatch.errors import StoreUnavailable
from listwatch.model.entry import Entry
from listwatch.present.timeline import Line
from listwatch.query import Query, parse_query, quote_term
from listwatch.query.tree import Exact
from listwatch.service.workspace import Workspace
from listwatch.store.browse.listings import (
    Listing,
    TreeCursor,
    entries_by_digest,
    entry_history,
    find_listing,
    other_kinds,
    project_listings,
    read_level,
    source_listings,
    symbol_keys,
)
from listwatch.store.browse.sources import Day as Day
from listwatch.store.browse.sources import daily_changes, end_of_crawls_at, recent_crawls
from listwatch.store.browse.timeline import selects_entries, timeline_blocks
from listwatch.store.database import Database, ReadTransaction
from listwatch.store.search.entries import search
from listwatch.store.search.log import previous_listings, read_changes
from listwatch.text.purl import Purl, parse_purl

#: Of the database's eight readers. The others are left to the crawl and to notifications.
READERS = 6
#: Of those, how many may be held for longer than `QUICK` seconds. The rest turn over, so light requests get through.
HEAVY_READERS = 3
QUICK = 1.0

_OF_A_KIND, _DEPENDANTS, _LISTINGS, _CRAWLS = 100, 20, 100, 15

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


async def entry_details(
    workspace: Workspace, source: str, identity: tuple[str, str, str], *, history: int, places: int
) -> dict[str, Any] | None:
    """An entry with its listing, its newest changes and the other entries of its digest; None if there is none."""
    changes = await entry_history(workspace.database, source, identity, limit=history + 1)
    if not changes:
        return None
    entry, others = changes[0].entry, []
    # Either digest alone is found through an index; their union is not.
    if digest := next((Exact(name, value) for name in ("sha256", "sha1") if (value := getattr(entry, name))), None):
        found = await search(workspace.database, Query(root=digest), limit=places + 2)
        others = [other for other in found.items if (other.source, other.identity) != (entry.source, entry.identity)]
    return {
        "entry": entry,
        "listing": await find_listing(workspace.database, source, entry.listing),
        "history": changes[:history],
        "has_older": len(changes) > history,
        "places": others[:places],
        "has_more_places": len(others) > places,
    }


async def resolve_symbols(
    workspace: Workspace, entry: Entry, names: Collection[str]
) -> dict[str, tuple[str, list[str]]]:
    """For each name that a symbol refers to and its listing holds: the full name, and the keys of its overloads."""
    # A name is written as seen from the symbol, so it may lie in any scope around that: the innermost first.
    scopes = ["", *(entry.name[: found.end()] for found in re.finditer(r"::|\.", entry.name[:500]))][::-1]
    wanted = {scope + name for name in names for scope in scopes}
    known = await symbol_keys(workspace.database, entry.source, entry.listing, wanted) if wanted else {}
    full_names = {name: next((scope + name for scope in scopes if scope + name in known), None) for name in names}
    return {name: (full, known[full]) for name, full in full_names.items() if full}


async def listing_details(
    workspace: Workspace, source: str, name: str, path: str, after: tuple[str, int] | None, *, rows: int
) -> dict[str, Any] | None:
    """A page of one directory of a listing; at the top also its other kinds and its release. None if there is none."""
    listing = await find_listing(workspace.database, source, name)
    if listing is None:
        return None
    is_top, purl = not path and not after, _release_purl(name)
    return {
        "listing": listing,
        "is_top": is_top,
        "purl": purl,
        "level": await read_level(
            workspace.database, listing, path, after=TreeCursor(*after) if after else None, limit=rows
        ),
        "kinds": await other_kinds(workspace.database, listing, limit=_OF_A_KIND) if is_top else [],
        "release": await _release(workspace, listing, purl) if purl and is_top else None,
    }


async def package_listings(workspace: Workspace, purl: Purl) -> list[Listing]:
    """The listings of a project, or of the version or file that the purl names, newest first."""
    listings = [it for it in await project_listings(workspace.database, str(purl.project)) if _release_purl(it.name)]
    if purl.version:
        listings = [it for it in listings if is_same_release(parse_purl(it.name), purl)]
    if purl.file_name:
        listings = [it for it in listings if parse_purl(it.name).file_name == purl.file_name]
    return sorted(listings, key=lambda it: (listing_key(it.name), it.source), reverse=True)


async def _release(workspace: Workspace, listing: Listing, purl: Purl) -> dict[str, Any]:
    identity = (listing.name, "release", listing.name)
    latest = await entry_history(workspace.database, listing.source, identity, limit=1)
    others = [it for it in await package_listings(workspace, purl.project) if it.id != listing.id]
    comparable = [it.name for it in others if it.name != listing.name and not is_sdist(parse_purl(it.name))]
    mutations = f"{quote_term('source', listing.source)} {quote_term('listing', listing.name)} mutated:true"
    requires = dependants_query(purl)
    return {
        "latest": latest[0] if latest else None,
        "others": others,
        "comparable": [] if is_sdist(purl) else list(dict.fromkeys(comparable)),
        "mutations": mutations
        if await read_changes(workspace.database, parse_query(mutations, changes=True), limit=1)
        else None,
        "requires": requires,
        "dependants": await search(workspace.database, parse_query(requires), limit=_DEPENDANTS),
    }


def dependants_query(purl: Purl) -> str:
    """The query for the releases of the same ecosystem that depend on a project."""
    return f"{quote_term('requires', purl.name)} package:pkg:{purl.type}/*"


def _release_purl(listing: str) -> Purl | None:
    try:
        return parse_purl(listing) if listing.startswith("pkg:") else None
    except ValueError:
        return None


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
