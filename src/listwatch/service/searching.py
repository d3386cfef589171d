"""Searching the entries, and reading the log of changes."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

from listwatch.errors import DeadlineExceeded
from listwatch.model.entry import Change, Entry
from listwatch.query import Query
from listwatch.service.workspace import Workspace
from listwatch.store.search.entries import Found, count_by, search, stream
from listwatch.store.search.log import count_changes_by, last_change_id, read_changes, stream_changes
from listwatch.text.times import now

# A search of entries starts faster without the timeline's modules.
if TYPE_CHECKING:
    from listwatch.present.timeline import Line
    from listwatch.store.browse.timeline import Timeline

Counts = Sequence[tuple[Any, int]]

_POLL = 0.5
#: A patient follower waits this many polls at most for a busy crawl to pause.
_PATIENCE = 20


@dataclass(frozen=True, slots=True)
class EntrySearch:
    """The entries that match a query, as they are or as they were `at` some time. A `limit` of 0 is all."""

    workspace: Workspace
    query: Query
    at: datetime | None = None
    sort: str | None = None

    def stream(self, limit: int = 0) -> AsyncIterator[Entry]:
        return stream(self.workspace.database, self.query, at=self.at, sort=self.sort, limit=limit)

    async def page(self, limit: int, cursor: str | None = None) -> Found:
        return await search(self.workspace.database, self.query, at=self.at, sort=self.sort, limit=limit, cursor=cursor)

    async def count_by(self, field: str, limit: int, deadline: float | None = None) -> Counts:
        return await count_by(self.workspace.database, self.query, field, at=self.at, limit=limit, deadline=deadline)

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
