"""Reading one page: fetch it unless there is no need, and extract it unless it is unchanged."""

import asyncio
import hashlib
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial
from urllib.parse import unquote, urlsplit

from listwatch.crawl import cycles
from listwatch.crawl.cleaning import clean_entries, storable
from listwatch.crawl.plan import Plan
from listwatch.crawl.time_slices import TimeSlicer
from listwatch.errors import Barred, FetchError, PageError
from listwatch.extract.documents.nesting import check_nesting
from listwatch.fetch.fetcher import Fetcher
from listwatch.model.entry import Entry, Identity
from listwatch.model.frontier import LastRead, PageRecord
from listwatch.model.page import Extraction, Link, Page, PartNeeded

_MAX_PARTS = 32
# Parsing anything larger would hold up the event loop noticeably.
_PARSED_INLINE = 128 * 1024
_MISSING = (404, 410)


@dataclass(slots=True)
class Outcome:
    """What came of one page."""

    page: PageRecord
    #: Why it could not be read at all. Otherwise `memo` and `links` are set.
    failure: str | None = None
    memo: LastRead | None = None
    links: list[Link] = field(default_factory=list)
    #: None when the page is as it was.
    entries: dict[Identity, Entry] | None = None
    passed: list[str] = field(default_factory=list)
    updates: dict[Identity, Entry] = field(default_factory=dict)
    #: False for a release's page that is not yet due for a recheck.
    fetched: bool = True


class Reader:
    def __init__(
        self, plan: Plan, fetcher: Fetcher, started: datetime, *, full: bool, turns: TimeSlicer | None = None
    ) -> None:
        self._plan = plan
        self._source = plan.source
        self._fetcher = fetcher
        self._started = started
        self._full = full
        self._turns = turns or TimeSlicer()

    async def read(self, page: PageRecord, stored_links: list[Link]) -> Outcome:
        try:
            if page.depth > self._source.max_depth:
                raise PageError(f"not read: it lies deeper than max_depth = {self._source.max_depth}")
            outcome = await self._read(page, stored_links)
            return self._check_sequence(outcome, stored_links)
        except Barred as error:
            return Outcome(page, storable(f"{str(error).rstrip('.')}. {self._plan.extractor.when_barred}"))
        except PageError as error:
            return Outcome(page, storable(str(error)))

    async def _read(self, page: PageRecord, stored_links: list[Link]) -> Outcome:
        memo = page.memo if page.read_at and (not self._full or page.read_at >= self._started) else None
        if memo and self._is_sealed(page, memo):
            return Outcome(page, None, memo, stored_links, fetched=False)
        memo = memo if memo and memo.options == self._plan.options else None
        try:
            response = await self._fetch(page, memo)
        except FetchError as error:
            return self._missing(page, stored_links, error)
        if response is None:
            if memo is None:
                raise PageError("the server answered 304 Not Modified to a plain request")
            return Outcome(page, None, memo, stored_links)
        redirected = _check_redirect(page, response)
        body_hash = _body_hash(response)
        if memo and memo.body_hash == body_hash:
            memo.etag, memo.last_modified = response.etag, response.last_modified
            return Outcome(page, None, memo, stored_links)
        extraction, entries = await self.extract(response)
        outcome = self._outcome(page, extraction, entries)
        if outcome.memo:
            outcome.memo.redirected = redirected
        # That a page is unchanged says nothing about its further parts.
        if outcome.memo and not response.parts:
            outcome.memo.etag, outcome.memo.last_modified = response.etag, response.last_modified
            outcome.memo.body_hash = body_hash
        return outcome

    async def _fetch(self, page: PageRecord, memo: LastRead | None) -> Page | None:
        link, validators = page.link, (memo.etag, memo.last_modified) if memo else (None, None)
        try:
            return await self._fetcher.fetch(link, *validators)
        except FetchError as error:
            is_typed = page.depth == 0 and page.is_head and not link.api and link.if_missing == "fail"
            if error.status != 404 or not is_typed or link.url.endswith("/") or "?" in link.url:
                raise
            # Not every server redirects a directory's address to the one with its last slash.
            with suppress(PageError):
                return await self._fetcher.fetch(replace(link, url=link.url + "/"), *validators)
            raise

    async def extract(self, response: Page) -> tuple[Extraction, dict[Identity, Entry]]:
        """Run the extractor, fetching the further parts that it asks for."""
        while len(response.parts) <= _MAX_PARTS:
            try:
                if len(response.body) + sum(len(part.body) for part in response.parts) <= _PARSED_INLINE:
                    return await self._turns.run(partial(self._extract, response))
                return await asyncio.to_thread(self._extract, response)
            except PartNeeded as needed:
                response.parts.append(await self._part(needed.link))
        raise PageError(f"not read: it would take over {_MAX_PARTS} further requests")

    def _extract(self, response: Page) -> tuple[Extraction, dict[Identity, Entry]]:
        try:
            if not response.parts:
                check_nesting(response, self._source.max_nesting)
            extraction = self._plan.extractor.extract(response)
            entries = clean_entries(extraction, response.link.listing)
            if extraction.updates:
                clean_entries(Extraction(extraction.updates), response.link.listing)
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
        return extraction, entries

    async def _part(self, link: Link) -> Page:
        try:
            part = await self._fetcher.fetch(link)
        except FetchError as error:
            if link.if_missing == "skip" and error.status in _MISSING:
                return Page(link, link.url, b"")
            raise PageError(f"{link.url}: {error}") from error
        if part is None:
            raise PageError(f"{link.url}: the server answered 304 Not Modified to a plain request")
        return part

    def _is_sealed(self, page: PageRecord, memo: LastRead) -> bool:
        return (
            page.link.immutable
            and memo.complete
            and not memo.problems
            and memo.rules == self._plan.rules
            and page.read_at is not None
            and self._started - page.read_at < timedelta(seconds=self._source.recheck)
        )

    def _missing(self, page: PageRecord, stored_links: list[Link], error: FetchError) -> Outcome:
        if error.status not in _MISSING or page.link.if_missing == "fail":
            raise error
        if page.link.if_missing == "skip":
            if page.memo and page.memo.filled:
                raise error
            return self._outcome(page, Extraction(), {})
        return self._end_of_list(page, stored_links)

    def _end_of_list(self, page: PageRecord, stored_links: list[Link]) -> Outcome:
        """The list may have shrunk, or this one page may be broken. The pages that came after it tell which."""
        onward = [link for link in stored_links if link.scope == page.link.scope and cycles.may_probe_further(page)]
        return self._outcome(page, Extraction(links=onward, signature=cycles.GAP), {})

    def _check_sequence(self, outcome: Outcome, stored_links: list[Link]) -> Outcome:
        page, memo = outcome.page, outcome.memo
        if memo is None or memo.signature == cycles.GAP:
            return outcome
        is_empty = page.link.if_missing == "end" and not (memo.filled or memo.problems or outcome.links)
        if is_empty or cycles.repeats_last_pages(page, memo.signature):
            return self._end_of_list(page, [] if memo.window else stored_links)
        if memo.filled and page.trail and cycles.follows_gap(page):
            raise PageError("the page before this one is missing, empty or a repeat, so the list cannot be read whole")
        return outcome

    def _outcome(self, page: PageRecord, extraction: Extraction, entries: dict[Identity, Entry]) -> Outcome:
        filled = bool(entries or extraction.passed) or any(link.scope != page.link.scope for link in extraction.links)
        memo = LastRead(
            *(self._plan.options, self._plan.rules, None, None, None),
            *(extraction.signature, extraction.window, extraction.complete),
            problems=[storable(problem) for problem in extraction.problems],
            unmet=[storable(it) for it in extraction.unmet],
            filled=filled,
        )
        updates = {entry.identity: entry for entry in extraction.updates}
        return Outcome(page, None, memo, extraction.links, entries, extraction.passed, updates)


def _check_redirect(page: PageRecord, response: Page) -> bool:
    """Whether the page lay at another path. A start page that begins to do so may be some other listing."""
    asked, found = page.link.url, response.url
    redirected = asked != found and unquote(urlsplit(asked).path).rstrip("/") != unquote(urlsplit(found).path).rstrip(
        "/"
    )
    if redirected and page.depth == 0 and page.is_head and not page.link.api and page.memo and not page.memo.redirected:
        raise PageError(f"it now redirects to {found}; if the listing has moved there, set `url` to that")
    return redirected


def _body_hash(response: Page) -> str:
    """Covers all that an extractor can see: the same bytes at another address may mean something else."""
    digest = hashlib.sha256(response.body)
    digest.update(ascii((response.url, response.content_type, response.total_size)).encode())
    return digest.hexdigest()[:32]
