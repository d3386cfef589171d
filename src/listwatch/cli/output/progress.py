"""Live progress of crawls, on a terminal."""

import asyncio
import signal
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from listwatch.cli.output.records import note
from listwatch.model.report import CrawlReport
from listwatch.present.timeline import Line, warning
from listwatch.service.crawling import CrawlObserver
from listwatch.text.strings import counted, printable

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_PROBLEMS_SHOWN = 5
_UPDATES_SHOWN = 10


class Display(CrawlObserver):
    """One line for each crawl under way. Off a terminal it shows nothing but what it is told to say."""

    def __init__(self) -> None:
        self._bars: Progress | None = None
        self._tasks: dict[str, TaskID] = {}

    @contextmanager
    def running(self) -> Iterator[None]:
        """Show the bars, and let SIGTERM stop the crawls as Ctrl-C does."""
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task is not None
        loop.add_signal_handler(signal.SIGTERM, task.cancel)
        try:
            with self._shown():
                yield
        except asyncio.CancelledError:
            self.say("Interrupted. What was read is kept, and the next crawl carries on from there.")
            raise
        finally:
            loop.remove_signal_handler(signal.SIGTERM)

    @contextmanager
    def _shown(self) -> Iterator[None]:
        if not sys.stderr.isatty():
            yield
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
        from rich.table import Column

        console = Console(stderr=True)
        columns = (
            SpinnerColumn(),
            TextColumn(
                "{task.description}", markup=False, table_column=Column(no_wrap=True, max_width=console.width // 4)
            ),
            BarColumn(console.width // 8),
            TimeElapsedColumn(table_column=Column(no_wrap=True)),
            TextColumn("{task.fields[counts]}", markup=False),
        )
        with Progress(*columns, console=console, transient=True, redirect_stdout=False) as self._bars:
            try:
                yield
            finally:
                self._bars = None

    @contextmanager
    def crawling(self, source: str) -> Iterator[None]:
        if self._bars:
            self._tasks[source] = self._bars.add_task(printable(source), total=None, counts="")
        try:
            yield
        finally:
            if self._bars:
                self._bars.remove_task(self._tasks.pop(source))

    def say(self, line: str) -> None:
        if self._bars:
            self._bars.console.out(printable(line), highlight=False)
        else:
            note(line)

    def committed(self, report: CrawlReport, waiting: int) -> None:
        if self._bars and report.source in self._tasks:
            done = report.pages + report.failed
            recorded = report.added + report.changed + report.removed
            counts = f"{done:,}/{done + waiting:,} pages, {recorded:,} recorded"
            counts += f", {report.failed:,} failed" if report.failed else ""
            self._bars.update(self._tasks[report.source], completed=done, total=done + waiting + 1, counts=counts)

    def finished(self, report: CrawlReport, updates: Sequence[Line] = ()) -> None:
        summary = report.summary(Counter(line.verb for line in updates))
        self.say(f"{report.source}: {'resumed; ' if report.resumed else ''}{summary}")
        for line in sorted(updates, key=lambda line: (not warning(line.change), line.text))[:_UPDATES_SHOWN]:
            self.say(f"  {line.verb} {line.text}")
        if len(updates) > _UPDATES_SHOWN:
            self.say(f"  and {len(updates) - _UPDATES_SHOWN:,} more: see `listwatch changes crawl:{report.id}`")
        for problem in report.problems[:_PROBLEMS_SHOWN]:
            self.say(f"  {problem}")
        if report.failed > _PROBLEMS_SHOWN:
            self.say(f"  and {report.failed - _PROBLEMS_SHOWN:,} more: see `listwatch status {report.source}`")
        if report.held:
            self.say(
                f"  So much has gone at once that {counted(report.held, 'removal')} will be recorded only if the "
                "next complete crawl agrees. To confirm now, run one with --accept-removals."
            )
