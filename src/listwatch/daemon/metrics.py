"""What this process has done since it started. The figures that come from the index are in web/metrics.py."""

from collections.abc import Collection

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from listwatch.model.report import CrawlReport

_BUCKETS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)
_CHANGE_TYPES = ("added", "changed", "removed")


class Metrics:
    """A crawl's `Watcher`. No figure here is labelled by source, so their number is fixed."""

    def __init__(self) -> None:
        registry = self._registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._pages = Counter("listwatch_pages", "Pages read, by outcome.", ["outcome"], registry=registry)
        self._changes = Counter("listwatch_changes", "Changes of finished crawls.", ["type"], registry=registry)
        self._crawls = Counter("listwatch_crawls", "Finished crawls, by outcome.", ["outcome"], registry=registry)
        self._running = Gauge("listwatch_crawls_running", "Crawls under way.", registry=registry)
        self._seconds = Histogram(
            "listwatch_fetch_seconds",
            "Time to fetch and extract a page, with retries and waits for its host.",
            buckets=_BUCKETS,
            registry=registry,
        )
        self._progress: dict[str, int] = {}
        # A series that appears only with its first event hides that event from rate().
        for counter, labels in (
            (self._pages, ("parsed", "unchanged", "skipped", "failed")),
            (self._changes, (*_CHANGE_TYPES, "baseline")),
            (self._crawls, ("ok", "held", "partial", "failing")),
        ):
            for label in labels:
                counter.labels(label)

    def page_read(self, source: str, outcome: str, seconds: float) -> None:
        self._pages.labels(outcome).inc()
        if outcome != "skipped":
            self._seconds.observe(seconds)

    def committed(self, report: CrawlReport, waiting: int) -> None:
        self._progress[report.source] = report.pages

    def pages_read(self, source: str) -> int:
        """By the source's unfinished crawl."""
        return self._progress.get(source, 0)

    def finished(self, report: CrawlReport) -> None:
        self._progress.pop(report.source, None)
        counts = (report.added - report.baseline, report.changed, report.removed)
        for label, count in (*zip(_CHANGE_TYPES, counts, strict=True), ("baseline", report.baseline)):
            self._changes.labels(label).inc(max(count, 0))
        outcome = ("partial" if report.pages else "failing") if report.failed else "ok"
        self._crawls.labels("held" if report.held else outcome).inc()

    def exposition(self, crawling: Collection[str]) -> bytes:
        self._running.set(len(crawling))
        return generate_latest(self._registry)
