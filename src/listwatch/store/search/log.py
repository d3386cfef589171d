"""Reading the log of changes. `after` and `before` are change ids, and neither is included."""

from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from listwatch.errors import QueryError
from listwatch.model.entry import Change
from listwatch.query.tree import Query
from listwatch.store.database import Database, ReadTransaction
from listwatch.store.dialect import Sql
from listwatch.store.rows import text_hash, to_change
from listwatch.store.search.conditions import Conditions, Snapshot
from listwatch.store.search.planner import BATCH, Count, Goal, QueryPlan, plan_query, read_versions
from listwatch.text.sizes import MAX_SIZE
from listwatch.text.times import from_millis, rfc3339, to_millis


class History(NamedTuple):
    """How far the log reaches. Its checks refuse to answer from history that was pruned."""

    last_id: int
    #: The time and the change id up to which history was dropped; 0 if none was.
    start: int
    start_id: int

    def check_time(self, moment: datetime | None) -> None:
        if moment is not None and self.start and to_millis(moment) < self.start:
            kept = rfc3339(from_millis(self.start))
            raise QueryError(f"history before {kept} was pruned: ask for that time or a later one")

    def check_id(self, after: int | None) -> None:
        if after is not None and after < self.start_id:
            raise QueryError(
                f"changes up to id {self.start_id} were pruned: ask for those after that id or a later one"
            )


async def read_history(view: ReadTransaction) -> History:
    counters = {row[0]: row[1] for row in await view.fetch("SELECT name, value FROM counter")}
    return History(counters["version"], counters["history_start"], counters["history_start_id"])


async def read_snapshot(view: ReadTransaction, at: datetime | None = None, last_id: int | None = None) -> Snapshot:
    """The index as it is; or as it was `at` a time, or once change `last_id` had been recorded. Raises QueryError."""
    history = await read_history(view)
    history.check_time(at)
    if last_id is None:
        last_id = history.last_id
    elif last_id < history.start_id:
        raise QueryError("the history that this cursor or snapshot needs was pruned: start again without it")
    elif last_id > history.last_id:
        raise QueryError(
            f"this cursor or snapshot lies past the log's end at {history.last_id}: start again without it"
        )
    return Snapshot(last_id, None if at is None else to_millis(at), history.last_id > last_id)


#: A range this short is read through, whatever indexes the query could use.
_SHORT = 5_000


@dataclass(slots=True)
class LogRange:
    """The changes between the ids `after` and `before`. The range shrinks from either end as it is read."""

    plan: QueryPlan
    since: int | None
    after: int
    before: int

    @classmethod
    async def start(
        cls,
        view: ReadTransaction,
        database: Database,
        query: Query,
        since: datetime | None,
        after: int | None,
        before: int | None,
    ) -> "LogRange":
        history = await read_history(view)
        history.check_time(since)
        history.check_id(after)
        low, high = min(after or 0, MAX_SIZE), history.last_id + 1
        high = high if before is None else max(0, min(high, before))
        millis = None if since is None else to_millis(since)
        if millis is not None:
            low = max(low, await id_before(view, millis))
        goal: Goal = "long log" if high - low > _SHORT else "short log"
        return cls(await plan_query(view, Conditions(database.dialect, None), query.root, goal), millis, low, high)

    @property
    def is_done(self) -> bool:
        return self.after + 1 >= self.before

    @property
    def bounds(self) -> Sql:
        return self._between(self.after, self.before)

    async def next(self, view: ReadTransaction, limit: int, *, backwards: bool) -> list[Change]:
        ids = await self._ids(view, ("DESC" if backwards else "ASC") + (f" LIMIT {limit:d}" if limit else ""))
        if not limit or len(ids) < limit:
            self.after = self.before
        elif backwards:
            self.before = ids[-1]
        else:
            self.after = ids[-1]
        return list(map(to_change, await read_versions(view, self.plan.conditions.dialect, ids)))

    def take(self, width: int, *, backwards: bool) -> Sql:
        """Cut this many ids off one end, and give their bounds."""
        after, before = self.after, self.before
        if backwards:
            self.before = max(after + 1, before - width)
            return self._between(self.before - 1, before)
        self.after = min(before - 1, after + width)
        return self._between(after, self.after + 1)

    async def keep_newest(self, view: ReadTransaction, limit: int) -> None:
        for first_left_out in await self._ids(view, f"DESC LIMIT 1 OFFSET {limit:d}"):
            self.after = first_left_out

    def _between(self, after: int, before: int) -> Sql:
        ids = Sql("v.id > ? AND v.id < ?", (after, before))
        return ids if self.since is None else Sql(f"{ids.text} AND v.at >= ?", (*ids.params, self.since))

    async def _ids(self, view: ReadTransaction, order: str) -> list[int]:
        found = await self.plan.fetch(view, Sql("v.id"), self.bounds, rest=f"ORDER BY v.id {order}")
        return [row[0] for row in found]


async def id_before(view: ReadTransaction, millis: int) -> int:
    """An id up to which all changes are older than a time, even if the clock has been set back meanwhile."""
    found = await view.fetch(
        "SELECT last_change FROM crawl WHERE finish IS NOT NULL AND coalesce(horizon, finished) < ? "
        "ORDER BY finish DESC LIMIT 1",
        millis,
    )
    return int(found[0][0]) if found else 0


async def last_change_id(database: Database) -> int:
    """0 while the log is empty."""
    async with database.read() as view:
        return (await read_history(view)).last_id


async def read_changes(
    database: Database,
    query: Query,
    *,
    since: datetime | None = None,
    after: int | None = None,
    before: int | None = None,
    limit: int = 50,
    newest: bool = False,
    deadline: float | None = None,
) -> list[Change]:
    """The first `limit` changes that match (0: all), or with `newest` the last; either way, oldest first."""
    async with database.read(deadline) as view:
        log_range = await LogRange.start(view, database, query, since, after, before)
        changes = await log_range.next(view, limit, backwards=newest)
    return changes[::-1] if newest else changes


async def stream_changes(
    database: Database,
    query: Query,
    *,
    since: datetime | None = None,
    after: int | None = None,
    before: int | None = None,
    limit: int = 0,
    newest: bool = False,
) -> AsyncIterator[Change]:
    """What `read_changes` would give at the start, in constant memory. No transaction is open at a yield."""
    async with database.read() as view:
        log_range = await LogRange.start(view, database, query, since, after, before)
        if newest and limit:
            await log_range.keep_newest(view, limit)
    given = 0
    while not log_range.is_done and (not limit or given < limit):
        async with database.read() as view:
            changes = await log_range.next(view, min(BATCH, limit - given) if limit else BATCH, backwards=False)
        given += len(changes)
        for change in changes:
            yield change


async def count_changes_by(
    database: Database,
    query: Query,
    field: str,
    *,
    since: datetime | None = None,
    after: int | None = None,
    before: int | None = None,
    limit: int = 0,
) -> list[Count]:
    """Each value of `field` among the changes that match and how many have it, most first."""
    async with database.read() as view:
        log_range = await LogRange.start(view, database, query, since, after, before)
        return await log_range.plan.counts(view, field, limit, log_range.bounds)


async def previous_listings(database: Database, listings: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """For each source and listing that has one, the listing that its deltas compare with."""
    wanted = set(listings)
    if not wanted:
        return {}
    async with database.read() as view:
        found = await view.fetch_many(
            ("s.name", "g.name", "g.previous"),
            "FROM source s CROSS JOIN listing g "
            "WHERE s.name IN ? AND g.source = s.id AND g.name_hash IN ? AND g.previous IS NOT NULL",
            list({source for source, _ in wanted}),
            list({text_hash(listing) for _, listing in wanted}),
        )
    return {(source, listing): previous for source, listing, previous in found if (source, listing) in wanted}
