"""Searching the entries, and reading the log of changes."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal

from listwatch.errors import DeadlineExceeded, QueryError, StoreUnavailable
from listwatch.model.entry import Change, Entry
from listwatch.query import Query, parse_query
from listwatch.query.pasted import corrected, rephrased
from listwatch.query.tree import all_of, conjuncts, fields_of
from listwatch.service.workspace import Workspace
from listwatch.store.browse.releases import Withdrawals, read_withdrawals
from listwatch.store.search.entries import Found, count_by, search, stream
from listwatch.store.search.log import count_changes_by, last_change_id, read_changes, stream_changes
from listwatch.text.times import now

# A search of entries starts faster without the timeline's modules.
if TYPE_CHECKING:
    from listwatch.present.timeline import Line
    from listwatch.store.browse.timeline import Timeline

Counts = Sequence[tuple[Any, int]]

_RESPELLINGS = 4
_POLL = 0.5
#: A patient follower waits this many polls at most for a busy crawl to pause.
_PATIENCE = 20


@dataclass(frozen=True, slots=True)
class PackageMatches:
    #: The package's purl, without a version.
    project: str
    #: The purls of the releases that hold matches, newest first.
    releases: list[str]
    #: How many entries match in all of them.
    count: int

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, slots=True)
class EntrySearch:
    """The entries that match a query, as they are or as they were `at` some time. A `limit` of 0 is all."""

    workspace: Workspace
    query: Query
    at: datetime | None = None
    sort: str | None = None
    #: The id of the last change to take in, so that several calls show the same entries while a crawl writes.
    snapshot: int | None = None

    def stream(self, limit: int = 0) -> AsyncIterator[Entry]:
        return stream(self.workspace.database, self.query, **self._view, sort=self.sort, limit=limit)

    async def page(self, limit: int, cursor: str | None = None) -> Found:
        return await search(
            self.workspace.database, self.query, **self._view, sort=self.sort, limit=limit, cursor=cursor
        )

    async def count_by(self, field: str, limit: int, deadline: float | None = None) -> Counts:
        return await count_by(self.workspace.database, self.query, field, **self._view, limit=limit, deadline=deadline)

    async def by_package(self, deadline: float | None = None) -> list[PackageMatches]:
        """The packages whose releases hold matches, by name. Matches outside any release are left out."""
        from listwatch.ecosystems.releases import listing_key
        from listwatch.text.purl import project_of

        projects: dict[str, dict[str, int]] = {}
        for release, count in await self.count_by("package", 0, deadline):
            if release:
                projects.setdefault(project_of(release), {})[release] = count
        packages = []
        for project, counts in sorted(projects.items()):
            releases = sorted(counts, key=listing_key, reverse=True) if len(counts) > 1 else list(counts)
            packages.append(PackageMatches(project, releases, sum(counts.values())))
        return packages

    async def names_unknown_source(self) -> bool:
        """Whether the query's terms on `source` fit no source, so that they alone keep it from matching."""
        from listwatch.store.browse.listings import has_source

        terms = [part for part in conjuncts(self.query.root) if fields_of(part) == {"source"}]
        return bool(terms) and not await has_source(self.workspace.database, all_of(*terms))

    async def why_nothing(self, deadline: float | None = None) -> Literal["empty", "too-early", "gone", "never"]:
        """Why nothing matches: the index is empty, or was so `at` that time; the matches are gone; or none was seen."""
        database = self.workspace.database
        if not await last_change_id(database):
            return "empty"
        with suppress(DeadlineExceeded):
            if self.at and not (await search(database, Query(), at=self.at, limit=1)).items:
                return "too-early"
            if await read_changes(database, self.query, limit=1, deadline=deadline):
                return "gone"
        return "never"

    async def last_match(self, deadline: float | None = None) -> datetime | None:
        """A time at which the query finds what it matched last; None if there is none, or that history was pruned."""
        database = self.workspace.database
        with suppress(DeadlineExceeded, QueryError):
            for change in await read_changes(database, self.query, limit=1, newest=True, deadline=deadline):
                at = change.at and change.at - timedelta(milliseconds=1 if change.type == "removed" else 0)
                if (await search(database, self.query, at=at, limit=1)).items:
                    return at
        return None

    @property
    def _view(self) -> dict[str, Any]:
        return {"at": self.at, "snapshot": self.snapshot}


async def withdrawals(workspace: Workspace, listings: Iterable[str], at: datetime | None = None) -> Withdrawals:
    """The states of the releases among these listings, now or `at` some time."""
    return await read_withdrawals(workspace.database, listings, at)


async def suggestion(
    workspace: Workspace, query: Query, *, changes: bool = False, deadline: float | None = None
) -> str | None:
    """What a query that found nothing may have meant. `changes` admits the fields that only changes have."""
    from listwatch.store.browse.listings import known_values

    database = workspace.database
    with suppress(DeadlineExceeded, StoreUnavailable, QueryError):
        meant = parse_query(corrected(query.text, await known_values(database, deadline)), changes=changes)
        if meant.text.lower() != query.text.lower():
            return meant.text
        for text in [*rephrased(query.text), *await _respelled(workspace, query, deadline)]:
            if await read_changes(database, parse_query(text, changes=changes), limit=1, deadline=deadline):
                return text
    return None


async def _respelled(workspace: Workspace, query: Query, deadline: float | None) -> list[str]:
    """The query with one name replaced by a known one, from which a slip of the hand would lead to it."""
    from listwatch.query.slips import one_slip_away, typed_names
    from listwatch.store.browse.listings import known_names

    queries = []
    for name, before, after in typed_names(query.text):
        # A name that exists is no slip, though another term may rule it out.
        if before.endswith(":") or not await known_names(workspace.database, [name], deadline):
            known = await known_names(workspace.database, one_slip_away(name), deadline)
            queries += [before + other + after for other in known[:_RESPELLINGS] if other != name]
    return queries


@dataclass(frozen=True, slots=True)
class ChangeSearch:
    """The changes that match a query, oldest first. A limit keeps the newest, or with `after` the next; 0 is all."""

    workspace: Workspace
    query: Query
    since: datetime | None = None
    #: Ids of changes, which are themselves left out.
    after: int | None = None
    before: int | None = None

    def stream(self, limit: int = 0) -> AsyncIterator[Change]:
        return stream_changes(
            self.workspace.database, self.query, **self._range, limit=limit, newest=self.after is None
        )

    async def page(self, limit: int) -> tuple[list[Change], int | None]:
        """The first changes, and the `after` of the next page if there is one."""
        found = await read_changes(self.workspace.database, self.query, **self._range, limit=limit + 1)
        return found[:limit], found[limit - 1].id if len(found) > limit else None

    async def count_by(self, field: str, limit: int) -> Counts:
        return await count_changes_by(self.workspace.database, self.query, field, **self._range, limit=limit)

    async def timeline(self, limit: int, *, expand: bool) -> "Timeline":
        """Lines for people. Unless they `expand`, a release, a first crawl or a directory is folded into one."""
        from listwatch.store.browse.timeline import read_timeline

        database, newest = self.workspace.database, self.after is None
        return await read_timeline(database, self.query, **self._range, limit=limit, newest=newest, expand=expand)

    def whole_timeline(self, *, expand: bool) -> AsyncIterator[list["Line"]]:
        from listwatch.store.browse.timeline import timeline_blocks

        return timeline_blocks(self.workspace.database, self.query, **self._range, expand=expand)

    async def log_end(self) -> int:
        """The id of the last change, matching or not; 0 for an empty log."""
        return await last_change_id(self.workspace.database)

    async def follow(self, position: int, *, is_patient: bool) -> AsyncIterator["ChangeSearch"]:
        """The same search of each new part of the log after `position`, without end.

        A patient follower waits for a busy crawl to pause, so that a release is seldom split into two lines.
        """
        # A past time narrows nothing from here on, and would become an error once history is pruned beyond it.
        since = self.since if self.since and self.since > now() else None
        seen, waited = position, 0
        while True:
            await asyncio.sleep(_POLL)
            last = await self.log_end()
            is_busy, seen, waited = last > seen, last, waited + 1
            if last <= position:
                waited = 0
            elif not (is_patient and is_busy and waited < _PATIENCE):
                yield replace(self, since=since, after=position, before=last + 1)
                position, waited = last, 0

    @property
    def _range(self) -> dict[str, Any]:
        return {"since": self.since, "after": self.after, "before": self.before}
