"""Finding entries: a page at a time, as a stream, or counted."""

import re
from collections.abc import AsyncIterator
from datetime import datetime
from itertools import islice
from typing import NamedTuple, cast

from listwatch.errors import QueryError
from listwatch.model.entry import Entry
from listwatch.query.tree import WORD, Group, Match, Node, Not, Query, all_of, any_of
from listwatch.store.database import Database, ReadTransaction
from listwatch.store.dialect import Sql
from listwatch.store.rows import to_entry
from listwatch.store.search.conditions import Conditions, Snapshot
from listwatch.store.search.history import read_history
from listwatch.store.search.paging import Cursor, Sorting, decode_cursor, invalid_cursor, is_integer
from listwatch.store.search.planner import BATCH, Count, QueryPlan, read_versions
from listwatch.text.times import to_millis

#: A version's id, and the stage, route and keys from which to go on after it.
_Hit = tuple[int, int, str, tuple[int | str | None, ...]]


class Found(NamedTuple):
    items: list[Entry]
    #: The cursor of the next page; None on the last.
    next: str | None


async def search(
    database: Database,
    query: Query,
    *,
    at: datetime | None = None,
    sort: str | None = None,
    limit: int = 50,
    cursor: str | None = None,
    deadline: float | None = None,
) -> Found:
    """One page of the entries that match, as they are or as they were `at` some time.

    Exact names come first, unless `sort` names a field ("-size" for the largest first). The pages of one search all
    show the index as the first page saw it, whatever is written between them.
    """
    if limit < 1:
        raise QueryError("a page holds at least one entry: give a limit of 1 or more")
    request = repr((query.text, sort or None, at is None))
    start = decode_cursor(cursor, request) if cursor else None
    async with database.read(deadline) as view:
        snapshot = await _snapshot(view, at, start)
        conditions = Conditions(database.dialect, snapshot)
        start = start or Cursor(snapshot.last_id, snapshot.at)
        if sort:
            hits = await _sorted(view, conditions, query.root, sort, start, limit + 1)
        else:
            hits = await _staged(view, conditions, query.root, start, limit + 1)
        found = await read_versions(view, conditions, [hit[0] for hit in hits[:limit]])
    following = Cursor(start.last_id, start.at, *hits[limit - 1][1:]).encode(request) if len(hits) > limit else None
    return Found(list(map(to_entry, found)), following)


async def stream(
    database: Database, query: Query, *, at: datetime | None = None, sort: str | None = None, limit: int = 0
) -> AsyncIterator[Entry]:
    """What `search` would give page by page, up to `limit` entries (0: all). No transaction is open at a yield."""
    if sort:
        async for entry in _stream_sorted(database, query, at, sort, limit):
            yield entry
        return
    cursor, given = None, 0
    while not limit or given < limit:
        found = await search(database, query, at=at, cursor=cursor, limit=min(BATCH, limit - given) if limit else BATCH)
        for entry in found.items:
            yield entry
        cursor, given = found.next, given + len(found.items)
        if not cursor:
            return


async def count_by(
    database: Database,
    query: Query,
    field: str,
    *,
    at: datetime | None = None,
    limit: int = 0,
    deadline: float | None = None,
) -> list[Count]:
    """Each value of `field` among the matches and how many have it, most first. Times are counted by day."""
    async with database.read(deadline) as view:
        conditions = Conditions(database.dialect, await _snapshot(view, at))
        selection = QueryPlan(conditions, query.root)
        return await selection.counts(view, await selection.routes.shortest(view), field, limit)


async def _snapshot(view: ReadTransaction, at: datetime | None, start: Cursor | None = None) -> Snapshot:
    history = await read_history(view)
    history.check_time(at)
    if start is None:
        return Snapshot(history.last_id, None if at is None else to_millis(at))
    if start.last_id < history.start_id:
        raise QueryError("the history that this cursor needs was pruned: start again without it")
    return Snapshot(start.last_id, start.at, history.last_id > start.last_id)


async def _staged(view: ReadTransaction, conditions: Conditions, root: Node, start: Cursor, limit: int) -> list[_Hit]:
    names = [Match("name", (word,)) for word in _words(root)]
    stages = [all_of(any_of(*names), root), all_of(root, Not(any_of(*names)))] if names else [root]
    if not 0 <= start.stage < len(stages):
        raise invalid_cursor()
    hits: list[_Hit] = []
    for stage in range(start.stage, len(stages)):
        selection = QueryPlan(conditions, stages[stage])
        after = start.after if stage == start.stage else ()
        if after:
            route = next((each for each in selection.routes.open if each.name == start.route), None)
            if not route or len(after) != len(route.keys) or not all(map(is_integer, after)):
                raise invalid_cursor()
        else:
            route = await selection.route_for_pages(view)
        found = await selection.keys(view, route, cast(tuple[int, ...], after), limit - len(hits))
        hits += [(keys[-1], stage, route.name, tuple(keys)) for keys in found]
        if len(hits) >= limit:
            break
    return hits


def _words(node: Node) -> list[str]:
    """What the user may have meant as a whole name: the words that are neither negated nor globs."""
    if isinstance(node, Group):
        return [word for part in node.parts for word in _words(part)]
    if isinstance(node, Match) and node.field in (WORD, "name") and len(node.parts) == 3:
        before, word, after = node.parts
        return [] if before or after else [word]
    return []


async def _sorted(
    view: ReadTransaction, conditions: Conditions, root: Node, sort: str, start: Cursor, limit: int
) -> list[_Hit]:
    sorting, selection = Sorting(sort, conditions), QueryPlan(conditions, root)
    sql = selection.select(
        await selection.routes.shortest(view),
        Sql(f"{sorting.value}, v.id"),
        sorting.after(start.after),
        rest=f"ORDER BY {sorting.order} LIMIT {limit:d}",
    )
    return [(number, 0, "", (value, number)) for value, number in await view.fetch(sql.text, *sql.params)]


async def _stream_sorted(
    database: Database, query: Query, at: datetime | None, sort: str, limit: int
) -> AsyncIterator[Entry]:
    """Sorting anew for each page would take quadratic time. So sort once, and keep only the ids, a few bytes each."""
    async with database.read() as view:
        conditions = Conditions(database.dialect, await _snapshot(view, at))
        sorting, selection = Sorting(sort, conditions), QueryPlan(conditions, query.root)
        rest = f"ORDER BY {sorting.order}" + (f" LIMIT {limit:d}" if limit else "")
        sql = selection.select(await selection.routes.shortest(view), Sql("v.id AS id"), rest=rest)
        [(listed,)] = await view.fetch(database.dialect.id_list(sql.text), *sql.params)
    ids = (int(number[0]) for number in re.finditer("[0-9]+", listed or ""))
    while batch := list(islice(ids, BATCH)):
        async with database.read() as view:
            found = await read_versions(view, conditions, batch)
        for row in found:
            yield to_entry(row)
