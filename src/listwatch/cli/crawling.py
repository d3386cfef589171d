"""Crawling some sources for a person who is watching."""

import asyncio
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from listwatch.cli.output.progress import Display
from listwatch.config.source import Source
from listwatch.crawl.crawler import Crawler
from listwatch.errors import Busy
from listwatch.model.report import CrawlReport
from listwatch.text.strings import counted

_SOURCES_AT_ONCE = 16
_PROBLEMS_SHOWN = 5


async def crawl_sources(
    crawler: Crawler, display: Display, sources: Sequence[Source], *, full: bool = False, accept_removals: bool = False
) -> bool:
    """Crawl side by side, summing each source up as it ends. Returns whether all went well."""
    slots = asyncio.Semaphore(_SOURCES_AT_ONCE)

    async def crawl(source: Source) -> bool:
        async with slots:
            try:
                with display.crawling(source.name):
                    report = await crawler.crawl(source, full=full, accept_removals=accept_removals)
            except Busy as error:
                display.say(f"{source.name}: not crawled, since another crawl of it is already running ({error})")
                return False
        sum_up(display, report)
        return report.ok

    try:
        with display.shown(), _stopped_by_sigterm():
            async with asyncio.TaskGroup() as tasks:
                crawls = [tasks.create_task(crawl(source)) for source in sources]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from errors.exceptions[0].__cause__
    except asyncio.CancelledError:
        display.say("Interrupted. What was read is kept, and the next crawl carries on from there.")
        raise
    return all(task.result() for task in crawls)


def sum_up(display: Display, report: CrawlReport) -> None:
    display.say(f"{report.source}: {'resumed; ' if report.resumed else ''}{report.summary()}")
    for problem in report.problems[:_PROBLEMS_SHOWN]:
        display.say(f"  {problem}")
    if report.failed > _PROBLEMS_SHOWN:
        display.say(f"  and {report.failed - _PROBLEMS_SHOWN:,} more: see `listwatch status {report.source}`")
    if report.held:
        display.say(
            f"  So much has gone at once that {counted(report.held, 'removal')} will be recorded only if the next "
            "crawl agrees. To confirm now, crawl with --accept-removals."
        )


@contextmanager
def _stopped_by_sigterm() -> Iterator[None]:
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task is not None
    loop.add_signal_handler(signal.SIGTERM, task.cancel)
    try:
        yield
    finally:
        loop.remove_signal_handler(signal.SIGTERM)
