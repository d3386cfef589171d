"""What the pages and feeds read of the log beside its lines: how far each crawl is, counts, and alerts."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from listwatch.model.alert import Verdict
from listwatch.query.tree import Exact, Match, Node, Query, all_of
from listwatch.store import rows
from listwatch.store.alerts.records import AlertFilter, read_alerts
from listwatch.store.database import Database, source_lease
from listwatch.store.dialect import Sql
from listwatch.store.search.log import LogRange, id_before, read_history
from listwatch.store.write.crawls import moment
from listwatch.text.purl import project_of
from listwatch.text.times import to_millis

#: Filters are counted among this many of the newest changes.
COUNTED = 200_000

_UNFINISHED = "FROM crawl c JOIN source s ON s.id = c.source WHERE c.finish IS NULL AND c.finished IS NULL"
_IS_MUTATED = f"(v.flags & {rows.MUTATED}) != 0"
_IN_RELEASE = "(SELECT own.package FROM listing own WHERE own.id = v.listing) IS NOT NULL"
_SOURCE_NAME = "(SELECT own.name FROM source own WHERE own.id = g.source)"
# The mutations of one artefact in one crawl count once.
_TALLY = (
    f"count(CASE WHEN NOT {_IS_MUTATED} THEN 1 END), count(DISTINCT CASE WHEN {_IS_MUTATED} THEN "
    f"CASE WHEN {_IN_RELEASE} THEN v.crawl * 4294967296 + v.listing ELSE -v.id END END)"
)


class LogState(NamedTuple):
    last_id: int
    #: The crawls that had not ended when the log ended at `last_id`: those at work, and those that were killed.
    running: set[int]
    interrupted: set[int]


class CrawlEnd(NamedTuple):
    #: How far the log had come when the crawl finished or was last seen at work.
    position: int
    finished: datetime | None


class Tally(NamedTuple):
    matches: int
    #: Older changes were not counted.
    is_cut: bool


async def log_state(database: Database) -> LogState:
    async with database.read() as view:
        last_id = (await read_history(view)).last_id
        unfinished = {row[0]: row[1] for row in await view.fetch(f"SELECT c.id, s.name {_UNFINISHED}")}
    idle = {crawl for crawl, source in unfinished.items() if not await database.is_leased(source_lease(source))}
    if idle:
        # A crawl that finished meanwhile has given up its lease too.
        async with database.read() as view:
            idle &= {row[0] for row in await view.fetch(f"SELECT c.id {_UNFINISHED}")}
    return LogState(last_id, unfinished.keys() - idle, idle)


async def crawl_ends(database: Database, crawls: Collection[int]) -> dict[int, CrawlEnd]:
    """Where in the log these crawls ended. One whose record was pruned is left out."""
    ends = {}
    async with database.read() as view:
        for crawl, last_change, finished, last_seen in await view.fetch(
            "SELECT c.id, c.last_change, c.finished, CASE WHEN c.finish IS NULL THEN coalesce(c.finished, "
            "(SELECT max(read_at) FROM page WHERE source = c.source), c.started) END FROM crawl c WHERE c.id IN ?",
            list(crawls),
        ):
            ends[crawl] = CrawlEnd(await id_before(view, last_seen) if last_seen else last_change, moment(finished))
    return ends


async def start_of_crawls_ending_after(database: Database, change: int, but: Collection[int]) -> int | None:
    """An id below all changes of the crawls that may have ended after `change` was logged, `but` for some."""
    async with database.read() as view:
        found = await view.fetch_many(
            ("id", "started"),
            "FROM crawl WHERE (last_change >= ? OR finish IS NULL) AND added + changed + removed > 0",
            change,
        )
        started = min((started for crawl, started in found if crawl not in but), default=None)
        return None if started is None else max(await id_before(view, started), (await read_history(view)).start_id)


async def tallies(
    database: Database, queries: Mapping[str, Query], since: datetime | None, deadline: float
) -> dict[str, Tally]:
    """How many of the newest `COUNTED` changes match each query."""
    found = {}
    async with database.read(deadline) as view:
        for name, query in queries.items():
            log_range = await LogRange.start(view, database, query, since, None, None)
            bounds = log_range.take(COUNTED, backwards=True)
            [(others, mutations)] = await log_range.plan.fetch(view, Sql(_TALLY), bounds)
            found[name] = Tally(others + mutations, not log_range.is_done)
    return found


async def new_releases(database: Database, since: datetime, deadline: float) -> dict[str, int]:
    """For each source, how many releases were news since then. One with several artefacts counts once."""
    return dict(await _count_releases(database, since, deadline, _SOURCE_NAME, "g.package", Exact("change", "added")))


async def delisted_builds(database: Database, since: datetime, deadline: float) -> dict[str, int]:
    """For each repository that has dropped any release since then, how many of those no later version replaced."""
    unreplaced = f"CASE WHEN v.attrs NOT LIKE '{rows.REPLACED}' THEN g.package END"
    terms = Exact("change", "removed"), Match("listing", ("pkg:", "?arch=", ""))
    return dict(await _count_releases(database, since, deadline, _SOURCE_NAME, unreplaced, *terms))


async def new_releases_by_crawl(database: Database, source: str, since: datetime, deadline: float) -> dict[int, int]:
    """As `new_releases`, for each crawl of one source."""
    terms = Exact("change", "added"), Exact("source", source)
    return dict(await _count_releases(database, since, deadline, "v.crawl", "g.package", *terms))


async def _count_releases(
    database: Database, since: datetime, deadline: float, group: str, counted: str, *terms: Node
) -> list[tuple[Any, int]]:
    """For each value of the SQL `group`, how many values `counted` has among the releases' news that fit the terms."""
    query = Query(root=all_of(Exact("kind", "release"), Exact("baseline", False), *terms))
    async with database.read(deadline) as view:
        after = max(await id_before(view, to_millis(since)), (await read_history(view)).start_id)
        log_range = await LogRange.start(view, database, query, None, after, None)
        columns = Sql(f"{group}, count(DISTINCT {counted})", needs=("listing",))
        counts = await log_range.plan.fetch(view, columns, log_range.bounds, rest="GROUP BY 1")
    return [(value, count) for value, count in counts]


async def verdicts_about(database: Database, packages: Collection[str], crawls: Collection[int]) -> list[Verdict]:
    """The alerts on these releases, and those that these crawls raised on their projects or on plain files."""
    projects = list({project_of(package) for package in packages})
    async with database.read() as view:
        found = await view.fetch(
            "SELECT id, topic, crawl FROM alert WHERE project IN ? AND (package IN ? OR crawl IN ?) "
            "UNION ALL SELECT id, topic, crawl FROM alert WHERE project IS NULL AND crawl IN ?",
            *(projects, list(packages), list(crawls), list(crawls)),
        )
        origins = {number: (topic, crawl) for number, topic, crawl in found}
        alerts = await read_alerts(view, AlertFilter(ids=list(origins))) if origins else []
    return [Verdict(alert, *origins[alert.id]) for alert in alerts]
