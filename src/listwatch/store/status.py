"""How each source is doing."""

from listwatch.model.report import SourceStatus
from listwatch.store.crawls import REPORT_COLUMNS, failing_pages, moment, source_lease, to_report
from listwatch.store.database import Database


async def source_statuses(database: Database, *, problems: int = 100) -> list[SourceStatus]:
    """Every source in the index, by name, each with at most `problems` of its failing pages."""
    async with database.read() as view:
        sources = await view.fetch_many(
            (
                *("id", "name", "type", "url", "entries", "last_success", "next_run", "failures", "crashes"),
                "(SELECT count(*) FROM page WHERE source = s.id AND state = 0)",
                "(SELECT max(id) FROM crawl WHERE source = s.id)",
                "(SELECT id FROM crawl WHERE source = s.id AND finish IS NOT NULL ORDER BY id DESC LIMIT 1)",
            ),
            "FROM source s",
        )
        wanted = [row[-1] for row in sources if row[-1]]
        finished = {
            row[0]: row for row in await view.fetch_many(REPORT_COLUMNS.split(", "), "FROM crawl WHERE id IN ?", wanted)
        }
        statuses, unfinished = [], []
        for number, name, kind, url, entries, success, next_run, failures, crashes, pending, latest, last in sources:
            status = SourceStatus(name, kind, url, "new", entries, moment(success), moment(next_run), failures, crashes)
            status.pending = pending
            if last:
                crawl = status.last_crawl = to_report(name, finished[last])
                status.state = ("partial" if crawl.pages else "failing") if crawl.failed else "ok"
                status.state = "held" if crawl.held else status.state
                status.problems = [problem for problem in crawl.problems if not problem.url]
            if failures or latest != last:
                status.problems += await failing_pages(view, number, problems)
            statuses.append(status)
            if latest != last:
                unfinished.append(status)
    for status in unfinished:
        status.state = "crawling" if await database.is_leased(source_lease(status.name)) else "interrupted"
    return sorted(statuses, key=lambda status: status.name)
