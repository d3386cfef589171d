"""A source, as the rest of the program sees it once its file is validated."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

#: The source that `ingest` writes to by default, and the type of every source that it writes to.
INGESTED = "ingested"
#: By default, there are so many quick crawls between two complete ones, but at most one in so many seconds.
_QUICK_CRAWLS, _SHORTEST_QUICK_EVERY = 72, 60.0
DEFAULT_MAX_LINKS = 500_000


@dataclass(frozen=True, slots=True)
class Source:
    """A watched site. Durations are in seconds and sizes in bytes. Secrets are expanded, and kept out of `repr`."""

    name: str
    type: str
    #: The validated `Options` of the type's extractor, which hold `url`.
    options: Any
    #: None for a source made from a bare URL.
    file: Path | None = None
    enabled: bool = True
    #: The shortest and longest time between crawls; equal for a fixed schedule.
    every: tuple[float, float] = (6 * 3600, 6 * 3600)
    #: As given: the time between quick crawls, or whether there are any. None leaves that to the type.
    quick_every: float | bool | None = None
    #: Requests a second to a host. 0 is no limit; None is the type's `default_rate`, or no limit on loopback.
    rate: float | None = None
    concurrency: int = 4
    retries: int = 3
    timeout: float = 60
    robots: bool = True
    recheck: float = 30 * 86400
    max_depth: int = 64
    max_pages: int = 1_000_000
    max_page_size: int = 64 * 1024**2
    max_links: int = DEFAULT_MAX_LINKS
    max_redirects: int = 10
    max_nesting: int = 1000
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    ignore_fields: tuple[str, ...] = ()
    allow_hosts: tuple[str, ...] = ()
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    username: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)
    ca_file: Path | None = None

    @property
    def quick_interval(self) -> float | None:
        """The seconds between the daemon's quick crawls; None if it makes none."""
        given = self.quick_every
        if given is None:
            # A plug-in's options may be any model.
            given = hasattr(self.options, "has_quick_crawls") and bool(self.options.has_quick_crawls())
        if isinstance(given, bool):
            return self.default_quick_interval if given else None
        return given

    @property
    def default_quick_interval(self) -> float:
        return max(self.every[0] / _QUICK_CRAWLS, _SHORTEST_QUICK_EVERY)
