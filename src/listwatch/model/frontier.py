"""What the index remembers about pages, from one crawl to the next."""

import hashlib
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from typing import Any

from listwatch.model.entry import Identity
from listwatch.model.members import Member, Members
from listwatch.model.page import Link


class State(IntEnum):
    """How a page fared in the last crawl that reached it. Pending pages are the frontier of a complete crawl."""

    PENDING = 0
    READ = 1
    #: Nothing is wrong, but the page did not give its whole list.
    PARTIAL = 2
    FAILED = 3


class Novelty(IntEnum):
    """What the page's additions will mean when it is next read."""

    #: The page is read for the first time, and may have been there all along.
    BASELINE = 0
    #: The page has newly appeared.
    NEWS = 1
    #: It was read whole before.
    READ_BEFORE = 2


@dataclass(slots=True)
class LastRead:
    """Enough of a page's last reading to stand in for the next, if the page has not changed."""

    #: The `options_hash` and the `rules_hash` of the `Plan` that the page was read under.
    options: str
    rules: str
    etag: str | None = None
    last_modified: str | None = None
    body_hash: str | None = None
    #: These five are as in `Extraction`.
    signature: str = ""
    window: bool = False
    complete: bool = True
    problems: list[str] = field(default_factory=list)
    unmet: list[str] = field(default_factory=list)
    has_items: bool = False
    #: Whether the page was found at another path than its link's.
    redirected: bool = False
    #: Set by every reading. See `older_formats.ignored_link_header`.
    knows_link_header: bool = False
    #: The crawl that last fetched the page.
    crawl: int = 0
    #: The latest `Last-Modified` of what the page lists, in seconds since 1970.
    modified: int | None = None
    #: The crawls in a row that got an older page since, and the `Last-Modified` of the last.
    older_crawls: list[int] = field(default_factory=list)
    older_modified: int = 0
    #: The link's stamp when the page was last fetched, and the stamp that the page showed of itself.
    stamp: str = ""
    own_stamp: str = ""
    #: The readings in a row in which those two differed.
    lagging: int = 0
    #: Which of the link's `addresses` answered.
    address: str = ""
    #: As in `Extraction`, in seconds since 1970.
    valid_until: int | None = None
    #: The extraction's `to_remember`.
    remembered: dict[str, Any] = field(default_factory=dict)
    #: For a page that a browser drew: hashes of its scripts' requests; see `fetch.browser.traffic`.
    answered: list[str] = field(default_factory=list)
    blocked: list[str] = field(default_factory=list)
    #: The version of the extractor that read the page. 0 in formats 1 and 2.
    version: int = 0


@dataclass(slots=True)
class Forecast:
    """When quick crawls should read a page. Time is counted in *turns*: a source's quick crawls are numbered from 1."""

    #: The turn from which the page must be read; 0 if nothing calls for that.
    due: int = 0
    #: Readings in a row that a changed stamp called for, and that found the page as it was.
    false_alarms: int = 0
    #: Whether a quick crawl may pick the page although it is not due.
    is_candidate: bool = False
    #: The latest turn when the page was last fetched.
    turn: int = 0
    #: The latest time on the page, in seconds since 1970, and how many of its times lie shortly before that.
    newest: int = 0
    recent: int = 0
    #: How often reading it told of news that no other page had. This and `recent` are in thousandths.
    finds: int = 0


@dataclass(slots=True)
class PageRecord:
    id: int
    link: Link
    #: The last complete crawl that reached it, or the quick one that has found it since.
    crawl: int
    state: State = State.PENDING
    stage: int = 0
    #: How many scopes lie above it.
    depth: int = 0
    #: Its scope is entered here, from the source's start or from another scope.
    is_head: bool = True
    novelty: Novelty = Novelty.BASELINE
    has_dropped: bool = False
    read_at: datetime | None = None
    problem: str | None = None
    #: Signatures of the pages that led here; see `crawl.frontier`.
    trail: str = ""
    last_read: LastRead | None = None
    #: The id of the page that linked it; 0 for a start page.
    parent: int = 0
    forecast: Forecast = field(default_factory=Forecast)

    @property
    def is_announced(self) -> bool:
        """Whether another page has told of news here: this one is new, or its stamp has changed since it was read."""
        if self.last_read is None:
            return self.novelty != Novelty.BASELINE
        return self.link.stamp != self.last_read.stamp

    def was_fetched_by(self, crawl: int) -> bool:
        return self.read_at is not None and self.last_read is not None and self.last_read.crawl == crawl

    @property
    def is_window(self) -> bool:
        return self.last_read is not None and self.last_read.window


@dataclass(slots=True)
class Content:
    """What a page listed when last read, and what it has stopped listing since its scope was last settled."""

    members: Members = field(default_factory=Members)
    dropped: set[Member] = field(default_factory=set)


@dataclass(slots=True)
class Absence:
    """What has left a scope and is not yet recorded as removed."""

    missing: set[Member] = field(default_factory=set)
    #: Held by an earlier crawl as part of a collapse.
    held: set[Member] = field(default_factory=set)
    #: What the first pass of crawl `first_pass_of` lacked.
    first_pass: set[Member] = field(default_factory=set)
    first_pass_of: int = 0
    #: The entries that go with `held`, and when the last was added to it.
    held_entries: set[Identity] = field(default_factory=set)
    held_at: datetime | None = None
    #: The crawl that last added to `held`.
    held_by: int = 0


def page_key(link: Link) -> int:
    return _hash(link.listing, link.section, link.url, str(link.byte_range))


def scope_key(scope: tuple[str, str]) -> int:
    return _hash(*scope)


def _hash(*parts: str) -> int:
    digest = hashlib.blake2b("\0".join(parts).encode("utf-8", "replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
