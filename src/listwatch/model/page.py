"""What passes between the crawl, the fetcher and an extractor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from operator import attrgetter
from typing import Any, Literal, NamedTuple, Protocol, Self

from listwatch.model.entry import Entry
from listwatch.model.tables import EntryTable

#: The attribute that marks the root element of a page that a browser has drawn.
DRAWN = "data-drawn-by-listwatch"


@dataclass(slots=True)
class Link:
    """A page to read, and what its extractor needs to know about it."""

    #: Absolute and percent-encoded; it is sent as written.
    url: str
    #: The listing of the page's entries: a release's purl, a followed link's path and query, or empty.
    listing: str = ""
    #: With `listing`, this names the link's *scope*: the pages that together list one set of things, such as one
    #: directory, or all pages of a paged list. An entry belongs to one scope, and is removed when the whole scope
    #: was read without it. A scope that is no longer linked goes with all below it. Keep hosts out of the name.
    section: str = ""
    #: The extractor's own name for this sort of page.
    role: str = ""
    #: More context for the extractor alone, as JSON values. When it changes, the page is read afresh.
    data: dict[str, Any] = field(default_factory=dict)
    #: The directory that the page lists, so that `include` and `exclude` can spare the request.
    path: str | None = None
    #: The page lists a published release's files. Once read whole it is fetched only after `recheck`, and a
    #: difference is a mutation.
    immutable: bool = False
    #: Every page of a lower stage is committed first. Number a package's versions from the oldest, so that each
    #: can be compared with the one before.
    stage: int = 0
    #: What a 404 or 410 means: a failure; the end of a list whose next page was a guess; or a dangling link, to be
    #: skipped unless the page once listed something.
    if_missing: Literal["fail", "end", "skip"] = "fail"
    #: The Accept header, if not the default.
    accept: str | None = None
    #: The first and last byte to ask for; (-N, -1) is the last N.
    byte_range: tuple[int, int] | None = None
    #: A call to a documented package API about a package that the user named; robots.txt does not govern it.
    api: bool = False
    #: A package index says where this artefact lies, so it may be on another host.
    any_host: bool = False
    #: Set by the crawl under `checksums`: the path, address and mark of each checksum list that earlier pages showed
    #: and that may name this page's files; and whether this is a further page of a paged list.
    checksum_lists: tuple[tuple[Any, ...], ...] = ()
    is_further_page: bool = False
    #: Set by the crawl: the page before named this one in its `Link` header. All else is as in that page's link.
    by_header: bool = False
    #: Error statuses that the extractor reads itself, from `Page.status` and the start of the body.
    tolerated: tuple[int, ...] = ()
    #: `data` holds all that there is to read, so nothing is fetched: the extractor gets a page without a body.
    inline: bool = False
    #: What the linking page shows of this one, and which changes when this one does: a directory's time, a project's
    #: serial, a sitemap's `lastmod`. A quick crawl reads the page when its stamp changes. Empty if there is none.
    stamp: str = ""
    #: When the page last changed, in seconds since 1970, if the stamp says so. It hints where news is likely.
    stamp_time: int | None = None
    #: The stamp is a digest of the page, and the extractor refuses a page that does not match it. While it stays the
    #: same, not even a complete crawl fetches the page again.
    stamp_is_digest: bool = False
    #: With "HEAD" no body is downloaded, and the page has `head`. "auto" is for an address that may be a web page's
    #: or a file's: HTML is downloaded, and anything else is treated as with "HEAD".
    method: Literal["GET", "HEAD", "auto"] = "GET"
    #: A 401 may name a service that hands out Bearer tokens, as an image registry's does.
    gets_token: bool = False
    #: Where the page is fetched in place of `url`, which then only names it: at the first of these that has it.
    #: They may change from crawl to crawl.
    addresses: tuple[str, ...] = ()
    #: As "sha256:HEX", the digests of which the body at any of the `addresses` must have one. Its reader checks that.
    digests: tuple[str, ...] = ()
    #: The page is one slice of a large index. All slices share one download of the `addresses`, and its `Page.reader`.
    #: Slices of several indexes may list one entry only if they have the same number.
    slice: int | None = None
    #: For a part that the page can do without. If it cannot be fetched, it comes with an error status and no body.
    is_optional: bool = False

    @property
    def scope(self) -> tuple[str, str]:
        return self.listing, self.section


@dataclass(frozen=True, slots=True, repr=False)
class Credentials:
    """What is added to one request to the source's own origin. It is never stored or logged."""

    headers: Mapping[str, str] = field(default_factory=dict)
    #: Percent-encoded parameters to append to the URL's own.
    query: str = ""
    #: The type's own keys tie them to this very address, so they are sent even if it is not on the first origin.
    is_bound: bool = False


class BodyReader(Protocol):
    """Takes a body in as it arrives, where that is too large to be held. It is called off the event loop."""

    def feed(self, data: bytes) -> bool:
        """Take the next piece. False if no more is wanted: `max_page_size` does not apply, so it needs its own cap."""

    def finish(self) -> bytes:
        """A digest of all that was fed, which stands for the body."""

    @property
    def shows_its_end(self) -> bool:
        """Whether what was fed is whole by its own form. This is asked where the server gives no length."""


class PartNeeded(Exception):
    """Raised by `Page.part`. The crawl fetches `link`, adds it to the page's parts and calls the extractor again."""

    def __init__(self, link: Link, *more: Link) -> None:
        super().__init__(link.url)
        self.link = link
        #: Further parts that are needed with it.
        self.more = more


@dataclass(slots=True)
class ReleaseHistory:
    """What a list of releases showed in earlier crawls. All its members are listings."""

    #: Every release that it showed, indexed or passed over.
    shown: set[str] = field(default_factory=set)
    #: The stored `release` entry of those that are indexed.
    indexed: dict[str, Entry] = field(default_factory=dict)
    #: New releases whose own page has not been read whole yet.
    unread: set[str] = field(default_factory=set)
    #: Releases whose own page is due again: they were replaced, or its last reading had a problem.
    outdated: set[str] = field(default_factory=set)


class FileHeaders(NamedTuple):
    """What a response's headers say of a file that was not downloaded."""

    size: int | None = None
    etag: str | None = None
    #: The name in `Content-Disposition`.
    file_name: str | None = None
    #: An image registry's `Docker-Content-Digest`.
    digest: str | None = None


@dataclass(slots=True)
class Page:
    """A whole response, or a saved file."""

    link: Link
    #: Where the redirects ended. For a saved file: the address that it records, or empty.
    url: str
    #: With any content encoding undone.
    body: bytes
    #: The Content-Type header as sent, or empty.
    content_type: str = ""
    etag: str | None = None
    last_modified: str | None = None
    #: For a range: where `body` starts in the resource, and the size of the whole. A server that ignores the
    #: range gives 0 and the length of `body`.
    offset: int = 0
    total_size: int | None = None
    #: The further resources fetched for this page so far.
    parts: list["Page"] = field(default_factory=list)
    #: The `Link` header's `rel=next`. The crawl follows it, unless the extractor names a next page itself.
    next_url: str = ""
    #: The `Last-Modified` header, even where it is of no use as a validator.
    modified: datetime | None = None
    #: For the extractor's `history_roles`, once the page's scope has been read before.
    history: ReleaseHistory | None = None
    #: 200, or one of the link's `tolerated` statuses.
    status: int = 200
    #: What took the body in, for a link that has a `body_reader`. `body` is then its digest.
    reader: BodyReader | None = None
    #: Set if only the headers were read, as the link's `method` allows. `body` is then a summary of them.
    head: FileHeaders | None = None
    #: For a page that a browser drew: the requests of its scripts that were not made, each with the reason.
    blocked: Sequence[str] = ()
    #: The `to_remember` of the page's last reading; empty if there was none. None outside a crawl.
    remembered: Mapping[str, Any] | None = None
    #: The signatures of the pages above this one, which it may turn out to be an alias of.
    signatures_above: Sequence[str] = ()
    #: What an extractor has made of the body before it asked for a part, so that it need not read it once more.
    reading: Any = field(default=None, init=False, repr=False, compare=False)
    _text: str | None = field(default=None, init=False, repr=False, compare=False)
    #: Kept by `parse_json`, since a page is extracted once more for each part that it asks for.
    _json: Any = field(default=None, init=False, repr=False, compare=False)

    @property
    def text(self) -> str:
        """The body, decoded by its byte order mark, else the header, else its own declaration, else as UTF-8."""
        if self._text is None:
            from w3lib.encoding import html_to_unicode

            # w3lib 2.6.0 panics on a body that is cut off just after "<meta".
            body = self.body + b" " if self.body[-5:].lower() == b"<meta" else self.body
            # Without a default w3lib guesses, and one new row could then change how all the others are spelled.
            self._text = html_to_unicode(self.content_type, body, default_encoding="utf-8")[1]
        return self._text

    def part(self, link: Link) -> "Page":
        """Another resource without which this page cannot be read. If it cannot be fetched, the page fails."""
        return self.all_parts([link])[0]

    def all_parts(self, links: Sequence[Link]) -> list["Page"]:
        """As `part`, for resources that are known together. They count as one against the limit on further parts."""
        fetched = {_request_of(part.link): part for part in reversed(self.parts)}
        if missing := [link for link in links if _request_of(link) not in fetched]:
            raise PartNeeded(*missing)
        return [fetched[_request_of(link)] for link in links]


_request_of = attrgetter("url", "byte_range", "method")


@dataclass(slots=True)
class Extraction:
    """What a page lists."""

    entries: list[Entry] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    #: Listings that the page still shows but the options leave out, such as releases outside `versions`. What is
    #: stored of them stays, and goes only when the page stops showing them.
    passed: list[str] = field(default_factory=list)
    #: Entries of the `passed` listings. They are never added, but bring up to date those that are stored.
    updates: list[Entry] = field(default_factory=list)
    #: The page is a view on something larger (search results): what leaves it has not been removed.
    window: bool = False
    #: False when the page rightly lacks its list for now (a release not yet analysed). Nothing is removed or sealed.
    complete: bool = True
    #: Faults to report, which make the crawl exit with 1 and keep anything in the scope from being removed.
    problems: list[str] = field(default_factory=list)
    #: What the options ask for and the page, read whole, does not have. Reported like problems, but removals go on.
    unmet: list[str] = field(default_factory=list)
    #: Sums up the rows, whatever the page's address. A page of a paged list that repeats an earlier page's, or a
    #: directory that repeats two of its ancestors', is a loop. Leave it empty where repeats are normal.
    signature: str = ""
    #: Listings that are read only so that a new release can be compared with them. Their additions are no news.
    baseline: list[str] = field(default_factory=list)
    #: From `start` alone: the purls of the releases that the user's lock file pins.
    pins: list[str] = field(default_factory=list)
    #: Files that other pages list, among which `checksums = true` may find checksum files for this one.
    beside: list[Entry] = field(default_factory=list)
    #: The page's stamp as the page itself shows it, if it does. A page that lags behind its link's stamp, as a cached
    #: one may, is read again by the next quick crawls.
    stamp: str = ""
    #: What the page's further parts told and what stays true, as JSON values. The next reading gets it as
    #: `Page.remembered`. With it, the page counts as unchanged while its own body is.
    to_remember: dict[str, Any] = field(default_factory=dict)
    #: From a slice: the names of the packages that it lists just as last time, and whose entries it leaves out.
    unchanged_packages: set[str] = field(default_factory=set)
    #: From a slice: the `distro` qualifier for a build whose name and version another index has for another file.
    distro: str = ""
    #: The page is another address of one above it, as through a symbolic link, and so lists nothing of its own.
    is_alias: bool = False
    #: From this time on the same page may give another result, so it is then read afresh.
    valid_until: datetime | None = None
    #: Likewise, the sections of the page's own listing that it shows and does not link.
    passed_sections: list[str] = field(default_factory=list)
    #: From a package's page: when the package first appeared, where the registry says so apart from its versions.
    first_published: datetime | None = None


class TableExtraction(NamedTuple):
    """An extraction whose entries are kept apart, as columns."""

    extraction: Extraction
    entries: EntryTable

    @classmethod
    def of(cls, extraction: Extraction) -> Self:
        return cls(replace(extraction, entries=[]), EntryTable.of(extraction.entries))

    def with_entries(self) -> Extraction:
        return replace(self.extraction, entries=list(self.entries))
