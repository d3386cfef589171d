"""Finding entries: a page at a time with a cursor, as a stream, or counted."""

import base64
import json
import re
import zlib
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import NamedTuple, cast

from listwatch.errors import QueryError
from listwatch.model.entry import Entry
from listwatch.query.fields import SORTS, find_field
from listwatch.query.tree import WORD, Group, Match, Node, Not, Query, all_of, any_of
from listwatch.store.database import Database, ReadTransaction
from listwatch.store.dialect import Sql
from listwatch.store.rows import to_found_entry
from listwatch.store.search.conditions import Conditions, Snapshot
from listwatch.store.search.log import read_snapshot
from listwatch.store.search.planner import BATCH, Count, plan_query, read_versions
from listwatch.store.search.readings import project_releases


class Cursor(NamedTuple):
    #: The snapshot that the first page saw, which all later pages show too.
    last_id: int
    at: int | None
    #: The releases of a project that a word names are one stage, exact names the next, and other matches the last.
    stage: int = 0
    #: The access path of each stage so far, with commas between. Another path would give another order.
    path: str = ""
    #: The access path's keys, or the sorted value and the id, of the last row given.
    after: tuple[int | str | None, ...] = ()
    #: How many matches come before the page. Without `after`, that many are passed over.
    position: int = 0

    def encode(self, request: str) -> str:
        body = json.dumps(self, separators=(",", ":")).encode()
        return base64.urlsafe_b64encode(_checksum(body, request) + body).decode().rstrip("=")


def decode_cursor(text: str, request: str) -> Cursor:
    """Raises QueryError, unless `text` was encoded for the same `request`."""
    try:
        data = base64.urlsafe_b64decode(text.strip() + "==")
        if data[:4] != _checksum(data[4:], request):
            raise invalid_cursor()
        last_id, at, stage, path, after, *position = json.loads(data[4:])
        cursor = Cursor(last_id, at, stage, path, tuple(after), *position)
    except (ValueError, TypeError, RecursionError):
        raise invalid_cursor() from None
    if not (is_integer(last_id) and is_integer(stage) and (at is None or is_integer(at))):
        raise invalid_cursor()
    if not (isinstance(path, str) and is_integer(cursor.position) and 0 <= cursor.position < 2**40):
        raise invalid_cursor()
    return cursor


def is_integer(value: object) -> bool:
    """Whether a database can take `value` as one."""
    return type(value) is int and abs(value) < 2**63


def invalid_cursor() -> QueryError:
    return QueryError("the cursor is damaged, or belongs to another query or order: start again without it")


def _checksum(body: bytes, request: str) -> bytes:
    return zlib.crc32(request.encode("utf-8", "replace") + body).to_bytes(4)


class Sorting:
    """An order that the user asks for. Unknown values come last either way, and ties are in the order of the log."""

    def __init__(self, text: str, conditions: Conditions) -> None:
        """`text` is a field's name, with "-" before it for the highest first. Raises QueryError."""
        text = text.strip()
        self._is_descending = text.startswith("-")
        try:
            field = find_field(text[1:] if text.startswith(("-", "+")) else text, changes=False)
        except QueryError:
            field = None
        if not field or not field.sortable:
            sortable = ", ".join(SORTS)
            raise QueryError(f"cannot sort by {text!r}: use one of {sortable}, with - before it for the highest first")
        self._is_text = field.type not in ("size", "time")
        value, _, self.needs = conditions.value(field.name)
        self.value = conditions.dialect.sort_key(value) if self._is_text else value
        self.order = f"{self.value} {'DESC' if self._is_descending else 'ASC'} NULLS LAST, v.id"

    def after(self, position: Sequence[int | str | None]) -> Sql:
        """The rows that follow the one with this value and id."""
        if not position:
            return Sql("1 = 1")
        if len(position) != 2 or not is_integer(position[1]):
            raise invalid_cursor()
        value, number = position
        if value is None:
            return Sql(f"{self.value} IS NULL AND v.id + 0 > ?", (number,))
        is_text = isinstance(value, str) and not re.search("[\ud800-\udfff]", value)
        if not (is_text if self._is_text else is_integer(value)):
            raise invalid_cursor()
        beyond = f"{self.value} {'<' if self._is_descending else '>'} ?"
        return Sql(f"({beyond} OR {self.value} = ? AND v.id > ? OR {self.value} IS NULL)", (value, value, number))


#: A version's id, and the stage, access paths and keys from which to go on after it.
_Hit = tuple[int, int, str, tuple[int | str | None, ...]]


class Found(NamedTuple):
    items: list[Entry]
    #: The cursor of the next page; None on the last.
    next: str | None
    #: The cursor of the page before; None on the first.
    previous: str | None
    #: How many matches come before this page.
    position: int
    #: What the page shows. Give its `last_id` as `snapshot` to count or stream the same entries.
    snapshot: Snapshot


async def search(
    database: Database,
    query: Query,
    *,
    at: datetime | None = None,
    sort: str | None = None,
    limit: int = 50,
    cursor: str | None = None,
    snapshot: int | None = None,
) -> Found:
    """One page of the entries that match, as they are or as they were `at` some time.

    A project that a word names comes first, then exact names, unless `sort` names a field ("-size" for the largest
    first). The pages of one search all show the index as the first page saw it, whatever is written between them.
    With `snapshot`, that is the index as it was once the change with this id had been recorded.
    """
    if limit < 1:
        raise QueryError("a page holds at least one entry: give a limit of 1 or more")
    request = repr((query.text, sort or None, at is None))
    start = decode_cursor(cursor, request) if cursor else None
    async with database.read() as view:
        seen = await read_snapshot(view, at, start.last_id if start else snapshot)
        start = start or Cursor(seen.last_id, seen.at)
        seen = replace(seen, at=start.at)
        conditions, passed = Conditions(database.dialect, seen), 0 if start.after else start.position
        if sort:
            hits = await _sorted(view, conditions, query.root, sort, start, passed + limit + 1)
        else:
            hits = await _staged(view, conditions, query.root, start, passed + limit + 1)
        hits = hits[passed:]
        found = await read_versions(view, database.dialect, [hit[0] for hit in hits[:limit]])
    following = previous = None
    if len(hits) > limit:
        following = Cursor(start.last_id, start.at, *hits[limit - 1][1:], start.position + limit).encode(request)
    if start.position:
        # An access path is read in one direction only, so the page before is counted off from the first.
        previous = start._replace(stage=0, after=(), position=max(0, start.position - limit)).encode(request)
    return Found(list(map(to_found_entry, found)), following, previous, start.position, seen)


async def stream(
    database: Database,
    query: Query,
    *,
    at: datetime | None = None,
    sort: str | None = None,
    limit: int = 0,
    snapshot: int | None = None,
) -> AsyncIterator[Entry]:
    """What `search` would give page by page, up to `limit` entries (0: all). No transaction is open at a yield."""
    if sort:
        async for entry in _stream_sorted(database, query, at, sort, limit, snapshot):
            yield entry
        return
    cursor, given = None, 0
    while not limit or given < limit:
        size = min(BATCH, limit - given) if limit else BATCH
        found = await search(database, query, at=at, cursor=cursor, limit=size, snapshot=snapshot)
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
    snapshot: int | None = None,
) -> list[Count]:
    """Each value of `field` among the matches and how many have it, most first. Times are counted by day."""
    async with database.read(deadline) as view:
        conditions = Conditions(database.dialect, await read_snapshot(view, at, snapshot))
        plan = await plan_query(view, conditions, query.root, "all")
        return await plan.counts(view, field, limit)


async def _staged(view: ReadTransaction, conditions: Conditions, root: Node, start: Cursor, limit: int) -> list[_Hit]:
    stages = await _stages(view, root)
    if not 0 <= start.stage < len(stages) or not all(map(is_integer, start.after)):
        raise invalid_cursor()
    hits: list[_Hit] = []
    paths = start.path.split(",") if start.path else []
    for stage in range(start.stage, len(stages)):
        after = start.after if stage == start.stage else ()
        kept = paths[stage] if stage < len(paths) else None
        if (node := stages[stage]) is None:
            paths[stage : stage + 1] = [kept or "none"]
            continue
        plan = await plan_query(view, conditions, node, "page", resume=kept)
        if after and (plan.path.name != kept or len(after) != len(plan.path.keys)):
            raise invalid_cursor()
        if kept is None:
            paths.append(plan.path.name)
        found = await plan.keys(view, cast(tuple[int, ...], after), limit - len(hits))
        hits += [(keys[-1], stage, ",".join(paths), tuple(keys)) for keys in found]
        if len(hits) >= limit:
            break
    return hits


async def _stages(view: ReadTransaction, root: Node) -> list[Node | None]:
    """The query in parts that share no entry, the best matches first. None is a part that is known to be empty."""
    if not (words := _words(root)):
        return [root]
    is_named = any_of(*(Match("name", (word,)) for word in words))
    releases = await project_releases(view, words)
    if not releases.listings:
        return [None, all_of(is_named, root), all_of(root, Not(is_named))]
    return [all_of(releases, root), all_of(is_named, root, Not(releases)), all_of(root, Not(is_named), Not(releases))]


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
    if (ids := await _if_by_version(view, conditions, root, sort)) is not None:
        # With no keys to go on from, the next page is found by its position.
        return [(number, 0, "", ()) for number in ids[:limit]]
    sorting, plan = Sorting(sort, conditions), await plan_query(view, conditions, root, "all")
    columns = Sql(f"{sorting.value}, v.id", needs=sorting.needs)
    found = await plan.fetch(
        view, columns, sorting.after(start.after), rest=f"ORDER BY {sorting.order} LIMIT {limit:d}"
    )
    return [(number, 0, "", (value, number)) for value, number in found]


async def _stream_sorted(
    database: Database, query: Query, at: datetime | None, sort: str, limit: int, snapshot: int | None
) -> AsyncIterator[Entry]:
    """Sort the matches once and keep only their ids. Sorting anew for each page would take quadratic time."""
    async with database.read() as view:
        conditions = Conditions(database.dialect, await read_snapshot(view, at, snapshot))
        ids = await _sorted_ids(view, conditions, query.root, sort, limit)
    while batch := list(islice(ids, BATCH)):
        async with database.read() as view:
            found = await read_versions(view, database.dialect, batch)
        for row in found:
            yield to_found_entry(row)


async def _sorted_ids(
    view: ReadTransaction, conditions: Conditions, root: Node, sort: str, limit: int
) -> Iterator[int]:
    if (ids := await _if_by_version(view, conditions, root, sort)) is not None:
        return islice(ids, limit or None)
    sorting, plan = Sorting(sort, conditions), await plan_query(view, conditions, root, "all")
    rest = f"ORDER BY {sorting.order}" + (f" LIMIT {limit:d}" if limit else "")
    sql = plan.select(Sql("v.id AS id", needs=sorting.needs), rest=rest)
    [(listed,)] = await view.fetch(conditions.dialect.id_list(sql.text), *sql.params)
    return (int(number[0]) for number in re.finditer("[0-9]+", listed or ""))


async def _if_by_version(view: ReadTransaction, conditions: Conditions, root: Node, sort: str) -> list[int] | None:
    """The ids of all matches in order, if `sort` asks for the order of versions."""
    sort = sort.strip().lower()
    if sort not in ("version", "+version", "-version"):
        return None
    # Other searches start faster without the ecosystems.
    from listwatch.store.search.by_version import ids_by_version

    return await ids_by_version(view, conditions, root, descending=sort.startswith("-"))
