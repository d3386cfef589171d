"""A crawl's record, from its start to its finish, and the transactions that it writes in."""

import json
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field
from datetime import datetime
from itertools import compress

from listwatch.batching import batches
from listwatch.model.frontier import State
from listwatch.model.report import Answer, CrawlReport, Problem
from listwatch.model.tables import ChangeTable, regrouped
from listwatch.store import failed_answers
from listwatch.store.alerts.queue import queue_changes
from listwatch.store.database import Database, Lease, ReadTransaction, Row, WriteTransaction, source_lease
from listwatch.store.write.entries import EntryWriter
from listwatch.store.write.ids import Counters
from listwatch.store.write.labels import RecentLabels
from listwatch.store.write.pages import Pages
from listwatch.store.write.streaks import count_streaks
from listwatch.text.times import from_millis, to_millis

REPORT_COLUMNS = (
    "id, started, finished, pages, unchanged, failed, problems, added, baseline, changed, removed, held, quick"
)
PROBLEMS_KEPT = 20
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
    #: The number of the source's latest quick crawl.
    turn: int = 0
    #: Offsets in seconds by which the server's time zone has moved, and that some pages may have yet to show.
    zone_shifts: list[int] = field(default_factory=list)
    #: When the crawl would have begun had it never been interrupted, on the monotonic clock.
    began: float = field(default_factory=time.monotonic)
    labels: RecentLabels = field(default_factory=RecentLabels)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator["CrawlTransaction"]:
        try:
            async with self.database.write(self.lease) as transaction:
                yield self._wrap(transaction)
        except BaseException:
            self.labels.ids.clear()
            raise

    def _wrap(self, transaction: WriteTransaction) -> "CrawlTransaction":
        return CrawlTransaction(self, transaction)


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
        report, worked = self._crawl.report, round((time.monotonic() - self._crawl.began) * 1000)
        self._transaction.execute(
            "UPDATE crawl SET pages = ?, unchanged = ?, added = ?, baseline = ?, changed = ?, removed = ?, held = ?, "
            "rereading = ?, worked = ? WHERE id = ?",
            *(report.pages, report.unchanged, report.added, report.baseline, report.changed, report.removed),
            *(report.held, int(self._crawl.rereading), worked, report.id),
        )

    def save_zone_shifts(self, offsets: list[int]) -> None:
        self._crawl.zone_shifts = offsets
        self._transaction.execute(
            "UPDATE source SET zone_shifts = ? WHERE id = ?", json.dumps(offsets), self._crawl.source
        )

    def keep_answer(self, page: int, answer: Answer) -> None:
        failed_answers.keep_answer(self._transaction, self._crawl.source, page, to_millis(self.at), answer)

    async def finish(self, problems: Sequence[Problem]) -> None:
        """Close the crawl. `problems` are those beside its pages' own."""
        source, report, write = self._crawl.source, self._crawl.report, self._transaction
        self.save_progress()
        write.execute(
            "UPDATE page SET problem = NULL WHERE source = ? AND problem IS NOT NULL AND crawl < ?", source, report.id
        )
        failed_answers.drop_outdated_answers(write, source)
        [(failed, read_before, failures)] = await write.fetch(
            "SELECT (SELECT count(*) FROM page WHERE source = s.id AND problem IS NOT NULL), "
            "EXISTS (SELECT 1 FROM crawl WHERE source = s.id AND finish IS NOT NULL AND pages > 0 AND quick = 0), "
            "s.failures FROM source s WHERE s.id = ?",
            source,
        )
        report.failed = failed + len(problems)
        report.problems = [*problems, *await failing_pages(write, source, PROBLEMS_KEPT)]
        report.finished = self.at
        failures = failures + 1 if report.failed else 0
        later = await count_streaks(write, source, report, problems, failures, PROBLEMS_KEPT)
        await self._close_record(failures, later, is_first=report.pages > 0 and not read_before)
        write.execute("UPDATE source SET failures = ?, crashes = 0 WHERE id = ?", failures, source)
        if not report.failed:
            write.execute("UPDATE source SET last_success = ? WHERE id = ?", to_millis(self.at), source)

    async def _close_record(self, failures: int, later: dict[int, list[Problem]], *, is_first: bool) -> None:
        """Give the crawl its place among the finished ones, from where notifications take their events."""
        report = self._crawl.report
        [finish] = await self._counters.take("finish")
        horizon = max(to_millis(self.at), await self._counters.last("latest_at"))
        self._transaction.execute(
            "UPDATE crawl SET finished = ?, finish = ?, is_first = ?, last_change = ?, failed = ?, failures = ?, "
            "problems = ?, later_problems = ?, horizon = ? WHERE id = ?",
            *(to_millis(self.at), finish, int(is_first)),
            *(await self._counters.last("version"), report.failed, failures, json.dumps(report.problems)),
            *(json.dumps(later), horizon, report.id),
        )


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
        turn, zone_shifts = await take_over_from_quick_crawls(write, source)
        last = await write.fetch(
            f"SELECT {REPORT_COLUMNS}, worked, fingerprint, rereading FROM crawl WHERE source = ? AND quick = 0 "
            "ORDER BY id DESC LIMIT 1",
            source,
        )
        if last and (report := to_report(name, last[0])).finished is None:
            worked, fingerprint, rereading = last[0][-3:]
            if fingerprint in fingerprints:
                report.resumed = True
                write.execute(
                    "UPDATE page SET state = 0, problem = NULL WHERE source = ? AND problem IS NOT NULL "
                    "AND crawl = ? AND (read_at IS NULL OR read_at < ?)",
                    *(source, report.id, last[0][1]),
                )
                began = time.monotonic() - worked / 1000
                return Crawl(database, lease, source, fingerprint, bool(rereading), report, turn, zone_shifts, began)
            write.execute("UPDATE crawl SET finished = ? WHERE id = ?", to_millis(write.began), report.id)
            write.execute("UPDATE page SET state = ? WHERE source = ? AND state = 0", int(State.PARTIAL), source)
        [number] = await counters.take("crawl")
        started = write.began
        write.insert(
            "crawl", ("id", "source", "fingerprint", "started"), [(number, source, fingerprints[0], to_millis(started))]
        )
        return Crawl(
            database, lease, source, fingerprints[0], False, CrawlReport(name, number, started), turn, zone_shifts
        )


async def take_over_from_quick_crawls(write: WriteTransaction, source: int) -> tuple[int, list[int]]:
    """Close the record of a quick crawl that was killed. Returns a new crawl's `turn` and `zone_shifts`."""
    [(turn, zone_shifts, was_killed)] = await write.fetch(
        "SELECT turn, zone_shifts, is_quick_running FROM source WHERE id = ?", source
    )
    if was_killed:
        write.execute("UPDATE source SET is_quick_running = 0 WHERE id = ?", source)
        write.execute(
            "UPDATE crawl SET finished = ? WHERE source = ? AND quick = 1 AND finished IS NULL",
            *(to_millis(write.began), source),
        )
    return turn, json.loads(zone_shifts)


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
        quick=bool(row[12]),
    )


def moment(millis: int | None) -> datetime | None:
    return None if millis is None else from_millis(millis)
