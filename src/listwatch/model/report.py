"""How a crawl went, and how a source or a notification target is doing."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from listwatch.text.strings import counted
from listwatch.text.times import rfc3339


class Problem(NamedTuple):
    #: Empty when the fault is the source's own and no page's.
    url: str
    reason: str

    def __str__(self) -> str:
        return f"{self.url}: {self.reason}" if self.url else self.reason


class Answer(NamedTuple):
    """What a site sent for a page."""

    status: int
    content_type: str
    text: str
    #: The text is only the start.
    is_cut: bool


class FailedPage(NamedTuple):
    """A page that used to be read and now fails, with the last answer that the site gave for it."""

    url: str
    reason: str
    answered: datetime
    answer: Answer


@dataclass(slots=True)
class CrawlReport:
    """The counts cover the whole crawl, including what an interrupted run of it had committed."""

    source: str
    id: int = 0
    started: datetime | None = None
    finished: datetime | None = None
    #: Pages read, of which `unchanged` needed no parsing.
    pages: int = 0
    unchanged: int = 0
    #: Pages that could not be read whole, and faults of the source itself. `problems` holds the first few.
    failed: int = 0
    problems: list[Problem] = field(default_factory=list)
    added: int = 0
    #: How many of `added` we merely saw for the first time.
    baseline: int = 0
    changed: int = 0
    removed: int = 0
    #: Removals that wait for another crawl to confirm them.
    held: int = 0
    resumed: bool = False
    #: It was a quick crawl, and so speaks only of the pages that it read.
    quick: bool = False

    @property
    def ok(self) -> bool:
        return not self.failed and not self.held

    @property
    def has_changes(self) -> bool:
        return bool(self.added or self.changed or self.removed)

    def summary(self, news: Mapping[str, int] | None = None) -> str:
        """`news` counts what happened by its verb, in place of the entries that were added, changed and removed."""
        pages = counted(self.pages, "page") + (f" ({self.unchanged:,} unchanged)" if self.unchanged else "")
        entries = {"added": self.added - self.baseline, "changed": self.changed, "removed": self.removed}
        counts = {"indexed as the baseline": self.baseline, **(news or entries)}
        changes = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or "no changes"
        parts = [f"quick crawl of {pages}" if self.quick else pages, changes]
        if self.failed:
            parts.append(f"{self.failed:,} failed")
        if self.held:
            parts.append(f"{counted(self.held, 'removal')} held")
        return "; ".join(parts)


class CrawlProgress(NamedTuple):
    """How far a complete crawl has come that is under way, or was interrupted."""

    done: int
    #: The pages that it has found and not read, or what the crawl before it had beyond `done`, if that is more.
    left: int
    #: At its pace so far; None until that is known, and while nothing is crawling.
    seconds_left: int | None
    #: No earlier crawl has shown how large the source is, so more pages may turn up.
    is_first: bool


class RateInForce(NamedTuple):
    """The pace of a source's requests to its own host, unless the host asks for a slower one."""

    #: Requests a second; 0 is no limit.
    rate: float
    #: The name of a source, "[defaults]", or "default" if nobody set it.
    set_by: str
    host: str


@dataclass(slots=True)
class SourceStatus:
    name: str
    type: str
    url: str | None = None
    #: new, crawling, interrupted, ok, held, partial (some pages failed), failing (none was read) or overdue (no
    #: daemon crawled it when due); from the configuration: disabled, broken or unwatched (its file is gone).
    state: str = "new"
    entries: int = 0
    last_success: datetime | None = None
    next_run: datetime | None = None
    #: Crawls in a row in which something could not be read, and unclean exits in a row.
    failures: int = 0
    crashes: int = 0
    #: Pages that wait in the frontier.
    pending: int = 0
    #: The last complete crawl that finished.
    last_crawl: CrawlReport | None = None
    problems: list[Problem] = field(default_factory=list)
    #: It was last crawled from a source file, and not from a bare URL.
    has_file: bool = False
    #: What its source file knowingly leaves unwatched, a sentence each.
    gaps: list[str] = field(default_factory=list)
    #: The last quick crawl that finished, and the seconds between a daemon's; None if it makes none.
    last_quick_crawl: CrawlReport | None = None
    quick_every: float | None = None
    #: That quick crawl finished after `last_crawl`.
    is_quick_latest: bool = False
    progress: CrawlProgress | None = None
    #: None without a source file.
    rate: RateInForce | None = None

    @property
    def latest_crawl(self) -> CrawlReport | None:
        """The crawl of either kind that finished last."""
        return self.last_quick_crawl if self.is_quick_latest else self.last_crawl

    @property
    def held(self) -> int:
        """The removals that wait for a crawl to confirm them."""
        return self.latest_crawl.held if self.latest_crawl else 0

    def to_json(self) -> dict[str, Any]:
        crawl = self.last_crawl or CrawlReport(self.name)
        return {
            "source": self.name,
            "type": self.type,
            "url": self.url,
            "state": self.state,
            "entries": self.entries,
            "last_crawl": rfc3339(crawl.finished),
            "last_success": rfc3339(self.last_success),
            "next_run": rfc3339(self.next_run),
            "failures": self.failures,
            "pending": self.pending,
            **{name: getattr(crawl, name) for name in ("pages", "failed", "added", "changed", "removed")},
            "held": self.held,
            "problems": [{"url": url or None, "reason": reason} for url, reason in self.problems],
            "gaps": self.gaps,
            "last_quick_crawl": rfc3339(self.last_quick_crawl.finished) if self.last_quick_crawl else None,
            "quick_every": self.quick_every,
            "pages_done": self.progress.done if self.progress else None,
            "pages_left": self.progress.left if self.progress else None,
            "seconds_left": self.progress.seconds_left if self.progress else None,
            "rate": self.rate.rate if self.rate else None,
            "rate_set_by": self.rate.set_by if self.rate else None,
        }


@dataclass(slots=True)
class TargetStatus:
    """How delivery to one notification target is doing."""

    name: str
    #: ok, behind (messages wait), failing (they wait after an error) or refused (some are set aside); from the
    #: configuration: disabled or removed.
    state: str = "ok"
    #: The backlog: changes, and messages of other events, that have yet to be sent.
    changes: int = 0
    events: int = 0
    set_aside: int = 0
    #: It is kept after the target has recovered.
    last_error: str | None = None
    last_error_at: datetime | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "target": self.name,
            "state": self.state,
            "backlog": self.changes + self.events,
            **{name: getattr(self, name) for name in ("changes", "events", "set_aside", "last_error")},
            "last_error_at": rfc3339(self.last_error_at),
        }


class StuckTarget(NamedTuple):
    """A notification target that has not been told all that it should have been."""

    name: str
    #: As in `TargetStatus`, but `behind` only once no process has delivered to it for long.
    state: str
    #: Empty where the only trouble is what was set aside.
    reason: str
    #: When the oldest crawl that it has yet to hear of ended.
    since: datetime | None
    set_aside: int


class SetAside(NamedTuple):
    """A message that a target refused while it took others."""

    id: int
    target: str
    at: datetime
    reason: str
    #: The body that a webhook is sent.
    message: dict[str, Any]

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"at": rfc3339(self.at)}
