"""A crawl's record, from its start to its finish, and the transactions that it writes in."""

import json
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field
from datetime import datetime
from itertools import compress

from listwatch.batching import batches
from listwatch.model.frontier import State
from listwatch.model.report import CrawlReport, Problem
from listwatch.model.tables import ChangeTable, regrouped
from listwatch.store.alerts.queue import queue_changes
from listwatch.store.database import Database, Lease, ReadTransaction, Row, WriteTransaction, source_lease
from listwatch.store.write.entries import EntryWriter
from listwatch.store.write.ids import Counters
from listwatch.store.write.labels import RecentLabels
from listwatch.store.write.pages import Pages
from listwatch.store.write.streaks import count_streaks
from listwatch.text.times import from_millis, to_millis

REPORT_COLUMNS = "id, started, finished, pages, unchanged, failed, problems, added, baseline, changed, removed, held"
_PROBLEMS_KEPT = 20
#: The database writes one part while the next is prepared. All parts share one transaction.
_LOGGED_AT_ONCE = 10_000
#: Enough for a usual group of pages. All the columns of a very large page would double its memory.
_BATCHES_PREPARED = 3


@dataclass(slots=True)
class Crawl:
    """A crawl under way, and the lease that lets it write."""

    database: Database
    lease: Lease
    source: int
    fingerprint: str
    rereading: bool
    report: CrawlReport
    labels: RecentLabels = field(default_factory=RecentLabels)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator["CrawlTransaction"]:
        try:
            async with self.database.write(self.lease) as transaction:
                yield CrawlTransaction(self, transaction)
        except BaseException:
            self.labels.ids.clear()
            raise


class CrawlTransaction:
    def __init__(self, crawl: Crawl, transaction: WriteTransaction) -> None:
        self._crawl = crawl
        self._transaction = transaction
        self._counters = Counters(transaction)
        self.at = transaction.began
        self.crawl_id = crawl.report.id
        self.entries = EntryWriter(transaction, crawl.database.dialect, self._counters, crawl.source, crawl.labels)
        self.pages = Pages(transaction, crawl.database.dialect, self._counters, crawl.source)

    async def log(self, changes: Sequence[ChangeTable], *, for_alerts: bool = True) -> None:
        for parts in batches(regrouped(changes, _LOGGED_AT_ONCE), _BATCHES_PREPARED):
            await self._log(parts, for_alerts)

    async def _log(self, parts: Sequence[ChangeTable], for_alerts: bool) -> None:
        report = self._crawl.report
        ids = await self.entries.append(parts, report.id, self.at)
        for part in parts:
            if for_alerts:
                queue_changes(self._transaction, self._crawl.source, part, ids[: len(part)])
            ids = ids[len(part) :]
            baseline = list(compress(part.type, part.baseline))
            report.added += part.type.count("added")
            report.changed += part.type.count("changed")
            report.removed += part.type.count("removed") - baseline.count("removed")
            report.baseline += baseline.count("added")

    async def written(self) -> None:
        """Wait until the queued writes have run."""
        await self._transaction.fetch("SELECT 1")

    def save_progress(self) -> None:
        report = self._crawl.report
        self._transaction.execute(
            "UPDATE crawl SET pages = ?, unchanged = ?, added = ?, baseline = ?, changed = ?, removed = ?, held = ?, "
            "rereading = ? WHERE id = ?",
            *(report.pages, report.unchanged, report.added, report.baseline, report.changed, report.removed),
            *(report.held, int(self._crawl.rereading), report.id),
        )

    async def finish(self, problems: Sequence[Problem]) -> None:
        """Close the crawl. `problems` are those beside its pages' own."""
        source, report, write = self._crawl.source, self._crawl.report, self._transaction
        self.save_progress()
        write.execute(
            "UPDATE page SET problem = NULL WHERE source = ? AND problem IS NOT NULL AND crawl != ?", source, report.id
        )
        [(failed, read_before, failures)] = await write.fetch(
            "SELECT (SELECT count(*) FROM page WHERE source = s.id AND problem IS NOT NULL), "
            "EXISTS (SELECT 1 FROM crawl WHERE source = s.id AND finish IS NOT NULL AND pages > 0), s.failures "
            "FROM source s WHERE s.id = ?",
            source,
        )
        report.failed = failed + len(problems)
        report.problems = [*problems, *await failing_pages(write, source, _PROBLEMS_KEPT)]
        report.finished = self.at
        failures = failures + 1 if report.failed else 0
        later = await count_streaks(write, source, report, problems, failures, _PROBLEMS_KEPT)
        [finish] = await self._counters.take("finish")
        horizon = max(to_millis(self.at), await self._counters.last("latest_at"))
        write.execute(
            "UPDATE crawl SET finished = ?, finish = ?, is_first = ?, last_change = ?, failed = ?, failures = ?, "
            "problems = ?, later_problems = ?, horizon = ? WHERE id = ?",
            *(to_millis(self.at), finish, int(report.pages > 0 and not read_before)),
            *(await self._counters.last("version"), report.failed, failures, json.dumps(report.problems)),
            *(json.dumps(later), horizon, report.id),
        )
        write.execute("UPDATE source SET failures = ?, crashes = 0 WHERE id = ?", failures, source)
        if not report.failed:
            write.execute("UPDATE source SET last_success = ? WHERE id = ?", to_millis(self.at), source)


def lease_source(database: Database, name: str) -> AbstractAsyncContextManager[Lease]:
    """The sole right to write to a source. Raises Busy."""
    return database.lease(source_lease(name))


async def source_type(database: Database, name: str) -> str | None:
    async with database.read() as view:
        rows = await view.fetch("SELECT type FROM source WHERE name = ?", name)
    return rows[0][0] if rows else None


async def register_source(
    transaction: WriteTransaction, counters: Counters, name: str, kind: str, url: str | None
) -> int:
    """The source's id; its row is made or brought up to date."""
    if rows := await transaction.fetch("SELECT id FROM source WHERE name = ?", name):
        if url:
            transaction.execute("UPDATE source SET type = ?, url = ? WHERE id = ?", kind, url, rows[0][0])
        return int(rows[0][0])
    [number] = await counters.take("source")
    transaction.insert("source", ("id", "name", "type", "url"), [(number, name, kind, url)])
    return number


async def begin_crawl(
    database: Database,
    lease: Lease,
    name: str,
    kind: str,
    url: str | None,
    fingerprints: Sequence[str],
    *,
    has_file: bool = False,
) -> Crawl:
    """Resume the source's unfinished crawl if it has one of these fingerprints, else start one with the first."""
    async with database.write(lease) as write:
        counters = Counters(write)
        source = await register_source(write, counters, name, kind, url)
        write.execute("UPDATE source SET has_file = ? WHERE id = ?", int(has_file), source)
        if lease.abandoned:
            write.execute("UPDATE source SET crashes = crashes + 1 WHERE id = ?", source)
        last = await write.fetch(
            f"SELECT {REPORT_COLUMNS}, fingerprint, rereading FROM crawl WHERE source = ? ORDER BY id DESC LIMIT 1",
            source,
        )
        if last and (report := to_report(name, last[0])).finished is None:
            if last[0][-2] in fingerprints:
                report.resumed = True
                write.execute(
                    "UPDATE page SET state = 0, problem = NULL WHERE source = ? AND problem IS NOT NULL "
                    "AND crawl = ? AND (read_at IS NULL OR read_at < ?)",
                    *(source, report.id, last[0][1]),
                )
                return Crawl(database, lease, source, last[0][-2], bool(last[0][-1]), report)
            write.execute("UPDATE crawl SET finished = ? WHERE id = ?", to_millis(write.began), report.id)
            write.execute("UPDATE page SET state = ? WHERE source = ? AND state = 0", int(State.PARTIAL), source)
        [number] = await counters.take("crawl")
        started = write.began
        write.insert(
            "crawl", ("id", "source", "fingerprint", "started"), [(number, source, fingerprints[0], to_millis(started))]
        )
        return Crawl(database, lease, source, fingerprints[0], False, CrawlReport(name, number, started))


async def failing_pages(view: ReadTransaction, source: int, limit: int) -> list[Problem]:
    rows = await view.fetch(
        "SELECT link, problem FROM page WHERE source = ? AND problem IS NOT NULL ORDER BY depth, id LIMIT ?",
        source,
        limit,
    )
    return [Problem(json.loads(link)["url"], problem) for link, problem in rows]


def to_report(source: str, row: Row) -> CrawlReport:
    """From a row that starts with REPORT_COLUMNS."""
    number, started, finished, pages, unchanged, failed, problems, added, baseline, changed, removed, held = row[:12]
    return CrawlReport(
        *(source, number, moment(started), moment(finished), pages, unchanged, failed),
        *([Problem(*pair) for pair in json.loads(problems)], added, baseline, changed, removed, held),
    )


def moment(millis: int | None) -> datetime | None:
    return None if millis is None else from_millis(millis)
