"""A quick crawl's record. The last is noted on its source. Only those with something to tell get a row."""

import json
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from listwatch.model.report import CrawlReport, Problem
from listwatch.model.tables import ChangeTable
from listwatch.store.database import Database, Lease, WriteTransaction
from listwatch.store.write.crawls import PROBLEMS_KEPT, Crawl, CrawlTransaction, take_over_from_quick_crawls
from listwatch.store.write.ids import Counters
from listwatch.store.write.quick_pages import QuickPages, QuickTurn
from listwatch.text.times import to_millis

#: The turns after which a page is tried again, by the crawls in a row in which it has failed.
_RETRIED_AFTER = (1, 1, 2, 4, 8, 16, 32, 64)


@dataclass(slots=True, kw_only=True)
class QuickCrawl(Crawl):
    quick_turn: QuickTurn
    #: The seconds that the daemon now leaves between complete crawls, if one has scheduled the source.
    period: float | None = None
    has_row: bool = field(default=False, init=False)

    def _wrap(self, transaction: WriteTransaction) -> "QuickTransaction":
        return QuickTransaction(self, transaction)


class QuickTransaction(CrawlTransaction):
    _crawl: QuickCrawl
    pages: QuickPages

    def __init__(self, crawl: QuickCrawl, transaction: WriteTransaction) -> None:
        super().__init__(crawl, transaction)
        self.pages = QuickPages(transaction, crawl.database.dialect, self._counters, crawl.source, crawl.quick_turn)

    async def log(self, changes: Sequence[ChangeTable], *, for_alerts: bool = True) -> None:
        if any(changes):
            self._add_row()
        await super().log(changes, for_alerts=for_alerts)

    async def finish_quickly(self, problems: Sequence[Problem], *, failing_after: int, starts_well: bool) -> None:
        """Close the crawl. `problems` are those beside its pages' own.

        The source's count of failures ends only when no page is failing, and its first links were found
        without a problem, which `starts_well` says.
        """
        crawl, report, write = self._crawl, self._crawl.report, self._transaction
        by_streak = await self._count_streaks()
        failing = [problem for streak in sorted(by_streak) for problem in by_streak[streak]]
        report.failed, report.problems = len(problems) + len(failing), [*problems, *failing[:PROBLEMS_KEPT]]
        report.finished = self.at
        watched = f"SELECT 1 FROM page WHERE source = s.id AND crawl >= {crawl.quick_turn.base:d}"
        # A page that has failed in a complete crawl gets its streak only when that ends.
        [(before, is_any_failing)] = await write.fetch(
            f"SELECT failures, EXISTS ({watched} AND unread_streak + partial_streak > 0) "
            f"OR EXISTS ({watched} AND problem IS NOT NULL) FROM source s WHERE id = ?",
            crawl.source,
        )
        if report.failed:
            failures = before + 1
        else:
            failures = before if is_any_failing or not starts_well or not report.pages else 0
        # A failure that has been announced is not recorded again every few minutes.
        is_new_failure = report.failed and min([failures, *by_streak]) <= failing_after
        if is_new_failure or (before and not failures):
            self._add_row()
        if crawl.has_row:
            self.save_progress()
            later = {streak: found[:PROBLEMS_KEPT] for streak, found in by_streak.items() if streak < failures}
            await self._close_record(failures, later, is_first=False)
        write.execute(
            "UPDATE source SET failures = ?, is_quick_running = 0, last_quick = ?, last_quick_after = ? WHERE id = ?",
            *(failures, json.dumps(_report_row(report)), await self._counters.last("finish"), crawl.source),
        )
        if not crawl.quick_turn.unfinished:
            write.execute("UPDATE source SET crashes = 0 WHERE id = ?", crawl.source)

    async def _count_streaks(self) -> dict[int, list[Problem]]:
        """Count this crawl for the pages that it tried, and set when those that failed are tried again.

        Returns their problems, by the crawls in a row that have had them. See `streaks` for the two kinds of streak.
        """
        turn = self._crawl.quick_turn
        known = await self._transaction.fetch_many(
            ["id", "unread_streak", "partial_streak"], "FROM page WHERE id IN ?", list(turn.tried)
        )
        by_streak, rows, retries = defaultdict[int, list[Problem]](list), [], []
        for number, unread, partial in sorted(map(tuple, known)):
            page = turn.tried[number]
            if page.problem is None:
                if unread or partial:
                    rows.append((number, 0, 0))
                continue
            is_unread = not page.was_fetched_by(self.crawl_id) or bool(page.last_read and page.last_read.problems)
            streak = unread + 1 if is_unread else partial + 1
            rows.append((number, streak, partial) if is_unread else (number, 0, streak))
            retries.append((number, turn.number + _RETRIED_AFTER[min(streak, len(_RETRIED_AFTER)) - 1]))
            by_streak[streak].append(Problem(page.link.url, page.problem))
        self._transaction.update("page", ("id", "unread_streak", "partial_streak"), rows)
        self._transaction.update("page", ("id", "due"), retries)
        return by_streak

    def _add_row(self) -> None:
        crawl = self._crawl
        if not crawl.has_row:
            row = (crawl.report.id, crawl.source, crawl.fingerprint, to_millis(crawl.report.started or self.at), 1)
            self._transaction.insert("crawl", ("id", "source", "fingerprint", "started", "quick"), [row])
            crawl.has_row = True


async def begin_quick_crawl(
    database: Database, lease: Lease, name: str, fingerprints: Sequence[str], *, is_interlude: bool = False
) -> QuickCrawl | None:
    """Start a quick crawl. None if the source has had no complete crawl that has one of these fingerprints.

    An interlude takes place within such a crawl, and so need not wait for the first one to finish.
    """
    async with database.write(lease) as write:
        complete = "FROM crawl WHERE source = s.id AND quick = 0"
        rows = await write.fetch(
            "SELECT s.id, s.period, latest.id, latest.fingerprint, latest.finished, "
            f"(SELECT id {complete} AND finish > 0 AND pages > 0 AND fingerprint IN ? ORDER BY id DESC LIMIT 1) "
            f"FROM source s JOIN crawl latest ON latest.id = (SELECT max(id) {complete}) WHERE s.name = ?",
            *(list(fingerprints), name),
        )
        if not rows:
            return None
        source, period, latest, fingerprint, finished, base = rows[0]
        if fingerprint not in fingerprints or not (base or is_interlude):
            return None
        if lease.abandoned:
            write.execute("UPDATE source SET crashes = crashes + 1 WHERE id = ?", source)
        last_turn, zone_shifts = await take_over_from_quick_crawls(write, source)
        turn = QuickTurn(last_turn + 1, base or latest, unfinished=0 if finished else latest)
        # By this process's clock, like `next_run`.
        write.execute(
            "UPDATE source SET turn = ?, quick_at = ?, is_quick_running = 1 WHERE id = ?",
            *(turn.number, round(time.time() * 1000), source),
        )
        [number] = await Counters(write).take("crawl")
        report = CrawlReport(name, number, write.began, quick=True)
    return QuickCrawl(
        *(database, lease, source, fingerprint, False, report, turn.number, zone_shifts),
        quick_turn=turn,
        period=period and period / 1000,
    )


def _report_row(report: CrawlReport) -> list[object]:
    """The report as the values of REPORT_COLUMNS."""
    started, finished = (moment and to_millis(moment) for moment in (report.started, report.finished))
    return [
        *(report.id, started, finished, report.pages, report.unchanged, report.failed, json.dumps(report.problems)),
        *(report.added, report.baseline, report.changed, report.removed, report.held, 1),
    ]
