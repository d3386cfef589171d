"""How each source is doing, and what its crawls did over time."""

import json
from collections import defaultdict
from datetime import datetime, timedelta
from typing import NamedTuple

from listwatch.model.report import CrawlProgress, CrawlReport, Problem, SourceStatus
from listwatch.store.database import Database, source_lease
from listwatch.store.write.crawls import REPORT_COLUMNS, failing_pages, moment, to_report
from listwatch.text.sizes import MAX_SIZE
from listwatch.text.times import now, to_millis

_GRACE = timedelta(hours=1)
_SOURCE_COLUMNS = (
    "id",
    "name",
    "type",
    "url",
    "entries",
    "last_success",
    "next_run",
    "failures",
    "crashes",
    "has_file",
)
_COMPLETE = "FROM crawl WHERE source = s.id AND quick = 0"
#: A crawl's pace is not reckoned from fewer pages.
_PAGES_FOR_PACE = 3


async def source_statuses(database: Database, *, problems: int = 100) -> list[SourceStatus]:
    """Every source in the index, by name, each with at most `problems` of its failing pages."""
    async with database.read() as view:
        sources = await view.fetch_many(
            (
                *_SOURCE_COLUMNS,
                *("last_quick", "last_quick_after"),
                "(SELECT count(*) FROM page WHERE source = s.id AND state = 0)",
                f"(SELECT max(id) {_COMPLETE})",
                f"(SELECT id {_COMPLETE} AND finish IS NOT NULL ORDER BY id DESC LIMIT 1)",
            ),
            "FROM source s",
        )
        wanted = list({number for row in sources for number in row[-2:] if number})
        columns = [*REPORT_COLUMNS.split(", "), "finish", "worked"]
        crawls = {row[0]: row for row in await view.fetch_many(columns, "FROM crawl WHERE id IN ?", wanted)}
        statuses = []
        for number, name, kind, url, entries, success, next_run, failures, crashes, has_file, *rest in sources:
            last_quick, last_quick_after, pending, latest, last = rest
            status = SourceStatus(name, kind, url, "new", entries, moment(success), moment(next_run), failures, crashes)
            status.pending, status.has_file = pending, bool(has_file)
            if last_quick:
                status.last_quick_crawl = to_report(name, json.loads(last_quick))
                status.is_quick_latest = not last or last_quick_after >= crawls[last][-2]
            if last:
                status.last_crawl = to_report(name, crawls[last])
                status.state = _state_of(status)
                status.problems = _own_problems(status)
            if failures or latest != last:
                status.problems += await failing_pages(view, number, problems)
            if latest != last:
                status.progress = _progress(status, to_report(name, crawls[latest]).pages, crawls[latest][-1])
            statuses.append(status)
    for status in statuses:
        if status.progress:
            status.state = "crawling" if await database.is_leased(source_lease(status.name)) else "interrupted"
            if status.state == "interrupted":
                status.progress = status.progress._replace(seconds_left=None)
    fault = database.write_fault()
    for status in statuses:
        if fault:
            status.state = "failing"
            status.problems.insert(0, Problem("", fault))
        elif status.state == "ok" and _is_overdue(status):
            status.state = "overdue"
    return sorted(statuses, key=lambda status: status.name)


def _state_of(status: SourceStatus) -> str:
    crawl = status.latest_crawl
    assert crawl is not None
    if crawl.held:
        return "held"
    if crawl.failed and not crawl.pages:
        return "failing"
    # A quick crawl that went well has no word on the pages that it did not read.
    return "partial" if crawl.failed or (crawl.quick and status.failures) else "ok"


def _own_problems(status: SourceStatus) -> list[Problem]:
    """The source's problems that are no page's."""
    crawls = [status.last_crawl, status.last_quick_crawl] if status.is_quick_latest else [status.last_crawl]
    return [problem for crawl in crawls if crawl for problem in crawl.problems if not problem.url]


def _progress(status: SourceStatus, done: int, worked: int) -> CrawlProgress:
    """`worked` is for how many milliseconds the crawl has run."""
    expected = status.last_crawl.pages if status.last_crawl else 0
    left = max(status.pending, expected - done)
    seconds_left = round(left * worked / done / 1000) if done >= _PAGES_FOR_PACE else None
    return CrawlProgress(done, left, seconds_left, is_first=expected < done or not expected)


def _is_overdue(status: SourceStatus) -> bool:
    """Whether a daemon should have crawled the source a while ago, and nothing else has since."""
    finished = status.last_crawl and status.last_crawl.finished
    return bool(finished and status.next_run and finished <= status.next_run < now() - _GRACE)


_DAY = 86_400_000


class Day(NamedTuple):
    """The changes of the crawls that started on one day. Baselines are no news, and are left out."""

    added: int = 0
    changed: int = 0
    removed: int = 0
    #: How many of the crawls could not read something.
    failed: int = 0


async def daily_changes(database: Database, start: datetime) -> dict[str, dict[int, Day]]:
    """For each source, the days on which it was crawled, numbered from `start`."""
    first = to_millis(start)
    async with database.read() as view:
        found = await view.fetch(
            f"SELECT s.name, (c.started - {first:d}) / {_DAY}, sum(c.added - c.baseline), sum(c.changed), "
            "sum(c.removed), count(CASE WHEN c.failed > 0 THEN 1 END) "
            "FROM crawl c JOIN source s ON s.id = c.source WHERE c.started >= ? GROUP BY 1, 2",
            first,
        )
    days: defaultdict[str, dict[int, Day]] = defaultdict(dict)
    for source, day, *counts in found:
        days[source][int(day)] = Day(*map(int, counts))
    return dict(days)


class Activity(NamedTuple):
    """What a source's recent crawls recorded."""

    added: int
    changed: int
    removed: int
    #: Entries seen for the first time, which are no news and are not among `added`.
    baseline: int

    @property
    def news(self) -> int:
        return self.added + self.changed + self.removed


async def recent_activity(database: Database, since: datetime) -> dict[str, Activity]:
    """For each source that has any, the totals of its crawls that were not over by then. No older crawl is read."""
    async with database.read() as view:
        # One bound for all sources: without statistics, PostgreSQL would find each source's own again for every crawl.
        older = await view.fetch(
            "SELECT finish FROM crawl WHERE finish > 0 AND finished < ? ORDER BY finish DESC LIMIT 1", to_millis(since)
        )
        crawls = "SELECT source, added, baseline, changed, removed FROM crawl WHERE"
        found = await view.fetch(
            "SELECT (SELECT name FROM source s WHERE s.id = recent.source), "
            "sum(added - baseline), sum(changed), sum(removed), sum(baseline) "
            f"FROM ({crawls} finish > ? UNION ALL {crawls} finish IS NULL AND (finished IS NULL OR finished >= ?)) "
            "recent GROUP BY recent.source",
            *(older[0][0] if older else 0, to_millis(since)),
        )
    return {source: Activity(*map(int, counts)) for source, *counts in found}


async def recent_crawls(database: Database, source: str, *, limit: int) -> list[CrawlReport]:
    """The source's latest crawls, newest first."""
    async with database.read() as view:
        found = await view.fetch(
            f"SELECT {REPORT_COLUMNS} FROM crawl WHERE source = (SELECT id FROM source WHERE name = ?) "
            f"ORDER BY id DESC LIMIT {limit:d}",
            source,
        )
    return [to_report(source, row) for row in found]


async def source_size(database: Database, source: str) -> int:
    """How many entries the source has."""
    async with database.read() as view:
        found = await view.fetch("SELECT entries FROM source WHERE name = ?", source)
    return int(found[0][0]) if found else 0


async def changes_between(database: Database, source: str, start: datetime, end: datetime) -> int:
    """All the changes of the source's crawls that ran at any time between the two."""
    async with database.read() as view:
        [(total,)] = await view.fetch(
            "SELECT sum(c.added + c.changed + c.removed) FROM source s JOIN crawl c ON c.source = s.id "
            "WHERE s.name = ? AND (c.finished IS NULL OR c.finished > ?) AND c.started <= ?",
            *(source, to_millis(start), to_millis(end)),
        )
    return int(total or 0)


async def end_of_crawls_at(database: Database, change: int) -> int | None:
    """An id beyond all changes of the crawls that were running when `change` was recorded; None if one still is."""
    async with database.read() as view:
        [(last,)] = await view.fetch(
            f"SELECT max(CASE WHEN c.finish IS NULL OR c.last_change = 0 THEN {MAX_SIZE} ELSE c.last_change END) "
            "FROM version v CROSS JOIN crawl c "
            "WHERE v.id = ? AND c.started <= v.at AND (c.finished IS NULL OR c.finished >= v.at)",
            change,
        )
    return None if last in (None, MAX_SIZE) else max(last, change) + 1
