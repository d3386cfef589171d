"""What the reader hands to the writer."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from listwatch.model.entry import Entry, Identity
from listwatch.model.frontier import LastRead, PageRecord
from listwatch.model.members import Members
from listwatch.model.page import Link
from listwatch.model.report import Answer
from listwatch.model.tables import EntryTable

_REQUESTS_NAMED = 3


@dataclass(slots=True)
class Outcome:
    """What came of reading one page: it failed, it is unchanged, or it was parsed."""

    #: The page as it is stored. Its own `last_read` is that of the reading before.
    page: PageRecord
    #: Why the page could not be read at all. Otherwise `last_read` and `links` are set.
    failure: str | None = None
    last_read: LastRead | None = None
    links: list[Link] = field(default_factory=list)
    #: None unless the page was parsed.
    entries: EntryTable | None = None
    #: The identities of `entries`.
    members: Members = field(default_factory=Members)
    #: These six are as in `Extraction`.
    passed: list[str] = field(default_factory=list)
    updates: dict[Identity, Entry] = field(default_factory=dict)
    baseline: list[str] = field(default_factory=list)
    passed_sections: list[str] = field(default_factory=list)
    unchanged_packages: set[str] = field(default_factory=set)
    distro: str = ""
    #: False if no request was needed: the page is a release's that is not due for a recheck, or its digest is the same.
    fetched: bool = True
    #: The page is as it was, and was read under other options or by a newer extractor, so nothing in it is new.
    is_same_page: bool = False
    #: The page is as it was, and the extractor is newer, so nothing has gone from it either.
    reinterpreted: bool = False
    #: As in `Extraction`.
    is_alias: bool = False
    #: The failure is that the server has no such page.
    is_missing: bool = False
    #: The links that the page had when it was last read.
    stored_links: list[Link] = field(default_factory=list)
    #: What the site sent, if the page was read before and now fails or has problems.
    answer: Answer | None = None
    #: For a page that a browser drew: the blocked requests that its last reading did not have to do without.
    newly_blocked: list[str] = field(default_factory=list)


def name_some(requests: Sequence[str]) -> str:
    """The first few of a page's blocked requests, for a failure's message."""
    more = f", and {len(requests) - _REQUESTS_NAMED} more" if len(requests) > _REQUESTS_NAMED else ""
    return "; ".join(requests[:_REQUESTS_NAMED]) + more
