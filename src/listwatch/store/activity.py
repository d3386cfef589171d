"""What the crawls did, over time."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from listwatch.model.report import CrawlReport
from listwatch.model.sizes import MAX_SIZE
from listwatch.model.times import to_millis
from listwatch.store.crawls import REPORT_COLUMNS, to_report
from listwatch.store.database import Database

_DAY = 86_400_000


class Day(NamedTuple):
    """The changes of the crawls that started on one day. Baselines are no news, and are left out."""

    added: int = 0
    changed: int = 0
    removed: int = 0


async def daily_changes(database: Database, start: datetime) -> dict[str, dict[int, Day]]:
    """For each source, the days on which it was crawled, numbered from `start`."""
    first = to_millis(start)
    async with database.read() as view:
        found = await view.fetch(
            f"SELECT s.name, (c.started - {first:d}) / {_DAY}, sum(c.added - c.baseline), sum(c.changed), "
            "sum(c.removed) FROM crawl c JOIN source s ON s.id = c.source WHERE c.started >= ? GROUP BY 1, 2",
            first,
        )
    days: defaultdict[str, dict[int, Day]] = defaultdict(dict)
    for source, day, *counts in found:
        days[source][int(day)] = Day(*map(int, counts))
    return dict(days)


async def recent_crawls(database: Database, source: str, *, limit: int) -> list[CrawlReport]:
    """Newest first."""
    async with database.read() as view:
        found = await view.fetch(
            f"SELECT {REPORT_COLUMNS} FROM crawl WHERE source = (SELECT id FROM source WHERE name = ?) "
            f"ORDER BY id DESC LIMIT {limit:d}",
            source,
        )
    return [to_report(source, row) for row in found]


async def source_size(database: Database, source: str) -> int:
    """How many entries it has now."""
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
