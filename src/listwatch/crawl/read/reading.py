"""Reading one page: fetch it unless there is no need, and extract it unless it is unchanged."""

import asyncio
import hashlib
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar, cast
from urllib.parse import unquote, urlsplit

from listwatch.batching import ENTRY_BYTES, call_aside, discard
from listwatch.crawl.frontier import GAP, comes_before, gaps_before, repeats_last_pages
from listwatch.crawl.plan import Plan
from listwatch.crawl.read.checksums import ChecksumReader
from listwatch.crawl.read.cleaning import check_listings, clean_entries, storable
from listwatch.crawl.read.paging import follow_link_header, header_may_change
from listwatch.errors import Barred, FetchError, PageError
from listwatch.extract.base import extract_table
from listwatch.extract.documents.nesting import check_nesting
from listwatch.extract.downloads import DownloadExtractor
from listwatch.fetch.fetcher import Fetcher
from listwatch.model.entry import Entry, Identity
from listwatch.model.frontier import LastRead, Novelty, PageRecord
from listwatch.model.members import Members
from listwatch.model.page import Extraction, Link, Page, PartNeeded, ReleaseHistory
from listwatch.model.report import CrawlReport
from listwatch.model.tables import EntryTable
from listwatch.text.times import now

_MAX_PARTS = 32
# Parsing anything larger would hold up the event loop noticeably.
_PARSED_INLINE = 128 * 1024
_MISSING = (404, 410)
_GAPS_PROBED = 2
_Result = TypeVar("_Result")


@dataclass(slots=True)
class Outcome:
    """What came of one page."""

    page: PageRecord
    #: Why the page could not be read at all. Otherwise `last_read` and `links` are set.
    failure: str | None = None
    last_read: LastRead | None = None
    links: list[Link] = field(default_factory=list)
    #: None when the page is as it was.
    entries: EntryTable | None = None
    #: The identities of `entries`.
    members: Members = field(default_factory=Members)
    passed: list[str] = field(default_factory=list)
    updates: dict[Identity, Entry] = field(default_factory=dict)
    #: False for a release's page that is not yet due for a recheck.
    fetched: bool = True
    #: As in `Extraction`.
    baseline: list[str] = field(default_factory=list)
    #: The page is as it was, and only the extractor is newer, so nothing that differs has happened on the site.
    reinterpreted: bool = False
    #: False if `links` are known to be those that are stored for the page.
    has_other_links: bool = True


class Extracted(NamedTuple):
    """What a page lists, fit to store. The extraction holds no entries."""

    extraction: Extraction
    entries: EntryTable
    members: Members

    @classmethod
    def without_entries(cls, extraction: Extraction) -> Self:
        return cls(extraction, EntryTable.of(()), Members())


class Reader:
    def __init__(
        self,
        plan: Plan,
        fetcher: Fetcher,
        crawl: CrawlReport,
        *,
        full: bool,
        slicer: "TimeSlicer | None" = None,
        history: Callable[[PageRecord], Awaitable[ReleaseHistory]] | None = None,
    ) -> None:
        self._history = history
        self._plan = plan
        self._source = plan.source
        self._fetcher = fetcher
        self._crawl = crawl.id
        self._started = crawl.started or now()
        self._full = full
        #: Set to a list, it receives the extractor's account of each page.
        self.notes: list[str] | None = None
        self._slicer = slicer or TimeSlicer()
        self._checksums = None
        if isinstance(plan.extractor, DownloadExtractor) and plan.extractor.options.checksums:
            self._checksums = ChecksumReader(plan, plan.extractor, fetcher)

    async def read(self, page: PageRecord, stored_links: list[Link]) -> Outcome:
        try:
            if page.depth > self._source.max_depth:
                raise PageError(f"not read: it lies deeper than max_depth = {self._source.max_depth}")
            outcome = self._check_sequence(await self._read(page, stored_links), stored_links)
            outcome.has_other_links = outcome.links != stored_links
            return outcome
        except Barred as error:
            return Outcome(page, storable(f"{str(error).rstrip('.')}. {self._plan.extractor.when_barred}"))
        except PageError as error:
            return Outcome(page, storable(str(error)))

    async def _read(self, page: PageRecord, stored_links: list[Link]) -> Outcome:
        last_read = page.last_read if page.read_at and (not self._full or page.was_fetched_by(self._crawl)) else None
        if last_read and self._is_sealed(page, last_read):
            return Outcome(page, None, last_read, stored_links, fetched=False)
        last_read = last_read if last_read and last_read.options == self._plan.options else None
        if last_read and _has_same_digest(page.link, last_read):
            return Outcome(page, None, last_read, stored_links, fetched=False)
        try:
            response = await self._fetch(page, last_read)
        except FetchError as error:
            return self._missing(page, stored_links, error)
        if response is None:
            return Outcome(page, None, last_read, stored_links)
        redirected = _check_redirect(page, response)
        size = len(response.body) // ENTRY_BYTES
        own_hash = await call_aside(size, _body_hash, response)
        body_hash: str | None = own_hash
        outcome = Outcome(page, None, last_read, stored_links)
        if not last_read or last_read.body_hash != own_hash:
            lists_releases = page.link.role in self._plan.extractor.history_roles
            if self._history and lists_releases and page.novelty != Novelty.BASELINE:
                response.history = await self._history(page)
            outcome, body_hash = await self._parse(response, own_hash, outcome)
            if body_hash and page.last_read and page.last_read.options in self._plan.earlier_options:
                outcome.reinterpreted = page.last_read.body_hash == body_hash
        if read := outcome.last_read:
            read.redirected, read.knows_link_header = redirected, True
            read.older_crawls, read.older_modified = [], 0
            read.digest = page.link.stamp if page.link.stamp_is_digest else ""
            if response.modified:
                read.modified = max(read.modified or 0, int(response.modified.timestamp()))
            # That a page is unchanged says nothing about its further parts.
            is_alone = body_hash and not response.parts and not await call_aside(size, header_may_change, response)
            read.etag, read.last_modified = (response.etag, response.last_modified) if is_alone else (None, None)
            read.body_hash = body_hash
        return outcome

    async def _parse(self, response: Page, own_hash: str, as_before: Outcome) -> tuple[Outcome, str | None]:
        """The outcome, and a hash that stands for all that it rests on, if there can be one."""
        extracted = await self.extract(response)
        if not self._checksums:
            return self._outcome(as_before.page, extracted), None if response.parts else own_hash
        extraction, size = extracted.extraction, len(extracted.entries)
        extraction.entries = await call_aside(size, _as_entries, extracted.entries)
        found = self._checksums.find(response.link, extraction)
        body_hash = own_hash + "".join(map(_body_hash, response.parts)) if found.are_marked else None
        if body_hash and as_before.last_read and as_before.last_read.body_hash == body_hash:
            return as_before, body_hash
        is_whole = await self._checksums.apply(response.link, extraction, found)
        extracted = extracted._replace(entries=await call_aside(size, EntryTable.of, extraction.entries))
        await discard(extraction.entries)
        return self._outcome(as_before.page, extracted), body_hash if is_whole else None

    async def _fetch(self, page: PageRecord, last_read: LastRead | None) -> Page | None:
        """None if the page is not modified."""
        link = page.link
        validators = (last_read.etag, last_read.last_modified) if last_read and last_read.knows_link_header else ()
        try:
            return await self._fetcher.fetch(
                link, *validators, new_reader=partial(self._plan.extractor.body_reader, link)
            )
        except FetchError as error:
            if error.status != 404 or not _is_start(page) or link.if_missing != "fail" or not may_lack_slash(link.url):
                raise
            with suppress(PageError):
                return await self._fetcher.fetch(replace(link, url=link.url + "/"), *validators)
            raise

    async def extract(self, response: Page) -> Extracted:
        """Run the extractor, fetching the further parts that it asks for."""
        for _ in range(_MAX_PARTS + 1):
            try:
                size = len(response.body) + sum(len(part.body) for part in response.parts)
                if size <= _PARSED_INLINE and not response.reader:
                    return await self._slicer.run(partial(self._extract, response))
                return await asyncio.to_thread(self._extract, response)
            except PartNeeded as needed:
                response.parts += [await self._part(link) for link in (needed.link, *needed.more)]
        raise PageError(f"not read: it would take over {_MAX_PARTS} further requests")

    def _extract(self, response: Page) -> Extracted:
        try:
            if self._plan.extractor.parses_html and not response.parts and not response.reader:
                check_nesting(response, self._source.max_nesting)
            extraction, entries = extract_table(self._plan.extractor, response)
            entries, members = clean_entries(entries, response.link.listing, extraction.problems)
            check_listings(extraction.passed)
            if self.notes is not None:
                self.notes += self._plan.extractor.explain(response)
            follow_link_header(response, extraction, entries)
            if extraction.updates:
                extraction.updates = list(
                    clean_entries(EntryTable.of(extraction.updates), response.link.listing, [])[0]
                )
            for link in extraction.links:
                link.listing, link.section = storable(link.listing), storable(link.section)
        except (PageError, PartNeeded):
            raise
        except (Exception, SystemExit) as error:
            raise PageError(f"the {self._source.type} extractor failed on this page: {error!r}") from error
        if len(extraction.links) > self._source.max_links:
            raise PageError(
                f"not read: it has {len(extraction.links):,} links, over max_links = {self._source.max_links}"
            )
        return Extracted(extraction, entries, members)

    async def _part(self, link: Link) -> Page:
        try:
            return cast(Page, await self._fetcher.fetch(link))
        except FetchError as error:
            if link.if_missing == "skip" and error.status in _MISSING:
                return Page(link, link.url, b"")
            raise PageError(f"{link.url}: {error}") from error

    def _is_sealed(self, page: PageRecord, last_read: LastRead) -> bool:
        """Whether the page lists a published release that was read whole, and is not yet due for a recheck."""
        recheck = timedelta(seconds=self._source.recheck)
        return (
            page.link.immutable
            and last_read.complete
            and not last_read.problems
            and not (self._checksums and last_read.unmet)
            and last_read.rules == self._plan.rules
            and page.read_at is not None
            # A time that is yet to come was taken from a wrong clock.
            and (page.was_fetched_by(self._crawl) or timedelta() <= self._started - page.read_at < recheck)
        )

    def _missing(self, page: PageRecord, stored_links: list[Link], error: FetchError) -> Outcome:
        if error.status not in _MISSING or page.link.if_missing == "fail":
            raise error
        if page.link.if_missing == "skip":
            if page.last_read and page.last_read.has_items:
                raise error
            return self._outcome(page, Extracted.without_entries(Extraction()))
        return self._end_of_list(page, stored_links)

    def _end_of_list(self, page: PageRecord, stored_links: list[Link]) -> Outcome:
        """A guessed page is absent: the list has shrunk, or the page is broken. The pages after it tell which."""
        onward = [link for link in stored_links if link.scope == page.link.scope and gaps_before(page) < _GAPS_PROBED]
        return self._outcome(page, Extracted.without_entries(Extraction(links=onward, signature=GAP)))

    def _check_sequence(self, outcome: Outcome, stored_links: list[Link]) -> Outcome:
        page, last_read = outcome.page, outcome.last_read
        if last_read is None or last_read.signature == GAP:
            return outcome
        is_empty = page.link.if_missing == "end" and not (last_read.has_items or last_read.problems or outcome.links)
        if is_empty or repeats_last_pages(page, last_read.signature):
            return self._end_of_list(page, [] if last_read.window else stored_links)
        if any(link.by_header and comes_before(link, page) for link in outcome.links):
            raise PageError("paging loop: the Link header's next page is an earlier one, so the crawl ends here")
        if last_read.has_items and page.trail and gaps_before(page):
            raise PageError("the page before this one is missing, empty or a repeat, so the list cannot be read whole")
        return outcome

    def _outcome(self, page: PageRecord, extracted: Extracted) -> Outcome:
        extraction, entries, members = extracted
        links_below = any(link.scope != page.link.scope for link in extraction.links)
        last_read = LastRead(
            options=self._plan.options,
            rules=self._plan.rules,
            signature=extraction.signature,
            window=extraction.window,
            complete=extraction.complete,
            problems=[storable(problem) for problem in extraction.problems],
            unmet=[storable(it) for it in extraction.unmet],
            has_items=bool(entries or extraction.passed) or links_below,
        )
        updates = {entry.identity: entry for entry in extraction.updates}
        links, passed = extraction.links, extraction.passed
        return Outcome(page, None, last_read, links, entries, members, passed, updates, baseline=extraction.baseline)


def _has_same_digest(link: Link, last_read: LastRead) -> bool:
    """Whether the link's stamp proves that the page is the one that was last read whole."""
    was_whole = last_read.complete and not last_read.problems
    return link.stamp_is_digest and was_whole and bool(link.stamp) and link.stamp == last_read.digest


def _as_entries(table: EntryTable) -> list[Entry]:
    return list(table)


def may_lack_slash(url: str) -> bool:
    """Whether `url` may be a directory's without its last slash, which not every server redirects."""
    return not url.endswith("/") and "?" not in url


def _is_start(page: PageRecord) -> bool:
    """Whether the page's address is the one that the user wrote."""
    return page.depth == 0 and page.is_head and not page.link.api


def _check_redirect(page: PageRecord, response: Page) -> bool:
    """Whether the page lay at another path. A start page that begins to do so may be some other listing."""
    if page.link.url == response.url:
        return False
    asked, found = (unquote(urlsplit(url).path).rstrip("/") for url in (page.link.url, response.url))
    if asked != found and _is_start(page) and page.last_read and not page.last_read.redirected:
        raise PageError(f"it now redirects to {response.url}; if the listing has moved there, set `url` to that")
    return asked != found


def _body_hash(response: Page) -> str:
    """A hash of all that an extractor sees: the same bytes at another address may mean something else."""
    digest = hashlib.sha256(response.body)
    digest.update(ascii((response.url, response.content_type, response.total_size)).encode())
    digest.update(response.next_url.encode())
    return digest.hexdigest()[:32]


class TimeSlicer:
    """Runs short jobs in their order: one in each round of the event loop, and more until `seconds` have passed.

    Pages parse faster back to back, but then all else on the loop waits longer at each of its steps.
    """

    def __init__(self, seconds: float = 0) -> None:
        self._seconds = seconds
        self._waiting: deque[tuple[Callable[[], Any], asyncio.Future[Any]]] = deque()

    def run(self, job: Callable[[], _Result]) -> asyncio.Future[_Result]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._serve)
        self._waiting.append((job, result := loop.create_future()))
        return result

    def _serve(self) -> None:
        end = time.monotonic() + self._seconds
        while self._waiting:
            job, result = self._waiting.popleft()
            if result.cancelled():
                continue
            try:
                result.set_result(job())
            except Exception as error:
                result.set_exception(error)
            if time.monotonic() >= end:
                break
        if self._waiting:
            asyncio.get_running_loop().call_soon(self._serve)
