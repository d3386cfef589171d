"""One quick crawl: the start pages, then those that are due or are picked, and whatever they link anew."""

import math
import time
from functools import partial
from typing import cast

from listwatch.crawl.loop import Loop, Watcher
from listwatch.crawl.plan import Plan
from listwatch.crawl.quick.choice import Candidate, choose, pages_per_turn
from listwatch.crawl.quick.removals import QuickRemovals
from listwatch.crawl.quick.writer import QuickWriter
from listwatch.crawl.read.reading import Reader
from listwatch.crawl.releases import load_history
from listwatch.fetch.fetcher import Fetcher
from listwatch.model.report import Problem
from listwatch.store.write.quick_crawls import QuickCrawl, QuickTransaction
from listwatch.store.write.quick_pages import QuickPages

#: No further pages are picked while so many, or a whole turn's share, have failed and are being tried again.
_MOST_RETRIED = 5
#: However soon the next is due, a quick crawl may take this long.
_LEAST_SECONDS = 60


async def crawl_quickly(
    plan: Plan,
    crawl: QuickCrawl,
    fetcher: Fetcher,
    watcher: Watcher | None,
    *,
    failing_after: int,
    seconds: float = math.inf,
) -> None:
    """Carry a quick crawl through. After `seconds` it leaves the pages that are still due to the next one."""
    turn, report, deadline = crawl.quick_turn, crawl.report, time.monotonic() + max(seconds, _LEAST_SECONDS)
    reader = Reader(plan, fetcher, report, full=False, history=partial(load_history, crawl))
    writer = QuickWriter(plan, crawl, fetcher.allows)

    async with crawl.transaction() as transaction:
        starts = await writer.enqueue_start(cast(QuickPages, transaction.pages))
    is_whole = await Loop(plan, crawl, reader, writer, watcher).run()

    if is_whole and report.pages:
        turn.is_at_start = False
        interval = fetcher.interval(plan.origins[0]) if plan.origins else 0
        async with crawl.transaction() as transaction:
            picked = await _pick(plan, crawl, cast(QuickPages, transaction.pages), starts, interval)
        # However slow the site is, the pages that have waited get at least as many requests as the picked ones.
        least = len(turn.tried) + 2 * picked + 1
        loop = Loop(plan, crawl, reader, writer, watcher)
        is_whole = await loop.run(is_over=lambda: len(turn.tried) >= least and time.monotonic() > deadline)

    problems = []
    if not is_whole and report.pages >= plan.source.max_pages:
        problems.append(
            Problem("", f"the quick crawl reached max_pages = {plan.source.max_pages}, and left pages unread")
        )
    async with crawl.transaction() as transaction:
        closing = cast(QuickTransaction, transaction)
        writer.fail_dangling(closing.pages)
        await QuickRemovals(crawl, closing, plan, writer.announced).settle_quickly(is_cut_short=not is_whole)
        await closing.finish_quickly(problems, failing_after=failing_after, starts_well=not plan.start.problems)


async def _pick(plan: Plan, crawl: QuickCrawl, pages: QuickPages, starts: int, interval: float) -> int:
    """Make this turn's share of the other pages due, and return their number.

    `interval` is the least time between the source's requests, which decides how long a complete crawl takes.
    """
    source, turn = plan.source, crawl.quick_turn
    rows = cast(list[Candidate], await pages.candidates())
    candidates = [row for row in rows if row[0] not in turn.tried]
    # The daemon counts `every` from the end of a complete crawl.
    cycle = (crawl.period or source.every[0]) + len(rows) * interval
    quick_every = source.quick_interval or source.default_quick_interval
    per_turn = pages_per_turn(len(rows), cycle, quick_every, fixed=starts + source.robots)
    if await pages.count_retried() >= max(per_turn, _MOST_RETRIED):
        return 0
    picked = choose(candidates, turn.number, per_turn)
    pages.make_due(picked)
    return len(picked)
