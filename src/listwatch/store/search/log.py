"""Reading the log of changes. `after` and `before` are change ids, and neither is included."""

from collections.abc import AsyncIterator, Iterable
from datetime import datetime

from listwatch.model.entry import Change
from listwatch.query.tree import Query
from listwatch.store.database import Database
from listwatch.store.rows import text_hash
from listwatch.store.search.history import read_history
from listwatch.store.search.log_range import LogRange
from listwatch.store.search.planner import BATCH, Count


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
        stretch = await LogRange.start(view, database, query, since, after, before)
        changes = await stretch.next(view, limit, backwards=newest)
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
        stretch = await LogRange.start(view, database, query, since, after, before)
        if newest and limit:
            await stretch.keep_newest(view, limit)
    given = 0
    while not stretch.is_done and (not limit or given < limit):
        async with database.read() as view:
            changes = await stretch.next(view, min(BATCH, limit - given) if limit else BATCH, backwards=False)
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
    deadline: float | None = None,
) -> list[Count]:
    """Each value of `field` among the changes that match and how many have it, most first."""
    async with database.read(deadline) as view:
        stretch = await LogRange.start(view, database, query, since, after, before)
        return await stretch.selection.counts(view, stretch.route, field, limit, stretch.bounds)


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
