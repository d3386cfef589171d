"""The log as lines for people. The database counts what will be folded, so a huge baseline is never loaded."""

from collections import defaultdict
from collections.abc import AsyncGenerator
from contextlib import aclosing
from datetime import datetime
from typing import Any, NamedTuple

from listwatch.model.entry import Change
from listwatch.present.folding import MOST_NAMED, MOST_SPLIT, common_folder, fold_bundles, folder_of
from listwatch.present.timeline import Bundle, Line, Previous, single_line
from listwatch.query.tree import Query
from listwatch.store import rows
from listwatch.store.database import Database, ReadTransaction
from listwatch.store.dialect import Sql, joined
from listwatch.store.search.log import LogRange, id_before, previous_listings
from listwatch.store.search.planner import BATCH, read_versions

#: A query about these fields alone picks whole releases and crawls, and no particular entries.
_BROAD = {"source", "listing", "package", "project", "host", "change", "baseline", "mutated", "crawl"}
_BROAD |= {"first_seen", "last_changed"}
_WIDEST_STEP = 64_000

_SORT = f"(v.flags & {rows.TYPE_MASK | rows.BASELINE | rows.MUTATED})"
_IN_BASELINE = f"{_SORT} = {rows.BASELINE}"
_IN_RELEASE = f"{_SORT} = 0 AND g.package IS NOT NULL"
_IN_DIRECTORY = f"NOT {_IN_BASELINE} AND g.package IS NULL AND l.kind != 'status'"
_PLACE = "coalesce(l.path, l.key) || CASE l.kind WHEN 'dir' THEN '/' ELSE '' END"
_NEEDS = ("label", "listing")


class Timeline(NamedTuple):
    #: Oldest first.
    lines: list[Line]
    #: The limit left some out.
    is_cut: bool


def selects_entries(query: Query) -> bool:
    """Whether a query asks for particular entries, which must then be shown by name and not folded."""
    return not query.fields <= _BROAD


async def read_timeline(
    database: Database, query: Query, *, limit: int = 50, newest: bool = False, expand: bool = False, **span: Any
) -> Timeline:
    """The first `limit` lines (0: all), or with `newest` the last. `span` is `since`, `after` and `before`."""
    lines: list[Line] = []
    blocks = timeline_blocks(database, query, **span, backwards=newest, expand=expand)
    async with aclosing(blocks):
        async for block in blocks:
            lines += block[::-1] if newest else block
            if limit and len(lines) > limit:
                break
    kept = lines[: limit or None]
    return Timeline(kept[::-1] if newest else kept, len(kept) < len(lines))


async def timeline_blocks(
    database: Database,
    query: Query,
    *,
    since: datetime | None = None,
    after: int | None = None,
    before: int | None = None,
    backwards: bool = False,
    expand: bool = False,
) -> AsyncGenerator[list[Line], None]:
    """All lines, in blocks that are each oldest first. With `expand`, or a query for entries, nothing is folded.

    Otherwise a block has whole crawls.
    """
    async with database.read() as view:
        log_range = await LogRange.start(view, database, query, since, after, before)
    if expand or selects_entries(query):
        step = 128
        while not log_range.is_done:
            async with database.read() as view:
                changes = await log_range.next(view, step, backwards=backwards)
            step = BATCH
            previous = await _previous(database, changes)
            yield [single_line(change, previous) for change in (changes[::-1] if backwards else changes)]
        return
    held: list[Bundle] = []
    crawls: set[int] = set()
    folders: dict[int, str] = {}
    step = BATCH if log_range.plan.path.name == "all" else log_range.before
    while not log_range.is_done:
        async with database.read() as view:
            bundles = await _bundles(view, log_range, log_range.take(step, backwards=backwards), folders)
            held += bundles
            crawls.update(change.crawl for change, _ in bundles)
            crawls = await _unfinished(view, log_range, crawls, backwards=backwards)
        step = min(2 * step, _WIDEST_STEP)
        # A line's counts are whole once its crawl has been read to the end. Lines beyond the first change of a crawl
        # that has not been must wait, or they would come out of order.
        held.sort(key=lambda bundle: bundle[0].id, reverse=backwards)
        ready = _whole_crawls(held, crawls)
        if ready:
            block, held = held[:ready], held[ready:]
            previous = await _previous(database, [change for change, _ in block])
            yield fold_bundles(block, previous, folders)


def _whole_crawls(held: list[Bundle], unfinished: set[int]) -> int:
    """How many bundles at the start belong to finished crawls that have none further on."""
    last = {change.crawl: position for position, (change, _) in enumerate(held)}
    ready = reach = 0
    for position, (change, _) in enumerate(held):
        if change.crawl in unfinished:
            break
        reach = max(reach, last[change.crawl])
        if reach == position:
            ready = position + 1
    return ready


async def _unfinished(view: ReadTransaction, log_range: LogRange, crawls: set[int], *, backwards: bool) -> set[int]:
    """Those of the crawls that may have more changes in what is left of the range."""
    if log_range.is_done or not crawls:
        return set()
    found = await view.fetch("SELECT id, started, last_change FROM crawl WHERE id IN ?", list(crawls))
    if backwards:
        ended = [number for number, started, _ in found if await id_before(view, started) + 1 >= log_range.before]
    else:
        ended = [number for number, _, last_change in found if 0 < last_change <= log_range.after]
    return crawls - set(ended)


async def _bundles(view: ReadTransaction, log_range: LogRange, bounds: Sql, folders: dict[int, str]) -> list[Bundle]:
    """The changes within the bounds. The folder of a bundle that spans several is noted in `folders`."""
    baselines = await log_range.plan.fetch(
        view,
        Sql("min(v.id), count(*), v.crawl"),
        bounds,
        Sql(_IN_BASELINE),
        rest=f"GROUP BY v.crawl HAVING count(*) > {MOST_NAMED}",
    )
    counts = {first: count for first, count, _ in baselines}
    others = Sql(f"NOT ({_IN_BASELINE} AND v.crawl IN ?)", ([crawl for _, _, crawl in baselines],))
    others = joined(" AND ", [others, *await _count_huge(view, log_range, bounds, counts, folders)])
    place = f"CASE WHEN {_IN_DIRECTORY} THEN {_PLACE} END"
    alike: defaultdict[tuple[object, ...], list[int]] = defaultdict(list)
    columns = Sql(f"v.id, {_IN_RELEASE}, {place}, l.is_binary, v.crawl, v.listing, v.flags, l.kind", needs=_NEEDS)
    for number, is_in_release, path, is_binary, *traits in await log_range.plan.fetch(view, columns, bounds, others):
        if path is not None:
            alike[folder_of(path), *traits].append(number)
        else:
            alike[(is_binary, *traits) if is_in_release else (number,)].append(number)
    for ids in alike.values():
        counts.update({min(ids): len(ids)} if len(ids) > MOST_NAMED else dict.fromkeys(ids, 1))
    found = await read_versions(view, log_range.plan.conditions.dialect, list(counts))
    return [(rows.to_change(row), counts[row[0]]) for row in found]


async def _count_huge(
    view: ReadTransaction, log_range: LogRange, bounds: Sql, counts: dict[int, int], folders: dict[int, str]
) -> list[Sql]:
    """Count the changes that are one line wherever they lie. Returns the conditions that leave them out."""
    place, traits = log_range.plan.conditions.dialect.sort_key(f"({_PLACE})"), "v.crawl, v.listing, v.flags, l.kind"
    found = await log_range.plan.fetch(
        view,
        Sql(f"min(v.id), count(*), min({place}), max({place}), {traits}", needs=_NEEDS),
        bounds,
        Sql(_IN_DIRECTORY),
        rest=f"GROUP BY {traits} HAVING count(*) > {MOST_SPLIT}",
    )
    for first, count, lowest, highest, *_ in found:
        counts[first], folders[first] = count, common_folder([lowest, highest])
    return [Sql("NOT (v.crawl = ? AND v.listing = ? AND v.flags = ? AND l.kind = ?)", tuple(it[4:])) for it in found]


async def _previous(database: Database, changes: list[Change]) -> Previous:
    return await previous_listings(database, ((it.entry.source, it.entry.listing) for it in changes if it.delta))
