"""Reading one page: fetch it unless there is no need, and extract it unless it is unchanged.

The reader stores nothing. It gives an `Outcome`, which the writer commits.
"""

import hashlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any
from urllib.parse import unquote, urlsplit

from listwatch.batching import ENTRY_BYTES, call_aside
from listwatch.crawl.frontier import GAP, comes_before, gaps_before, repeats_last_pages, signatures_above
from listwatch.crawl.plan import Plan
from listwatch.crawl.read.addresses import AddressFetcher
from listwatch.crawl.read.answers import answer_in, answer_of_failure
from listwatch.crawl.read.checksums import ChecksumReader
from listwatch.crawl.read.cleaning import storable
from listwatch.crawl.read.extracting import MISSING, Extracted, explain_page, extract_page
from listwatch.crawl.read.outcome import Outcome, name_some
from listwatch.crawl.read.paging import header_may_change
from listwatch.errors import Barred, FetchError, PageError
from listwatch.extract.documents.parsing import is_cut_short
from listwatch.extract.downloads import DownloadExtractor
from listwatch.extract.rendering import RenderOptions
from listwatch.fetch.browser.traffic import Traffic
from listwatch.fetch.fetcher import Fetcher
from listwatch.model.entry import Entry
from listwatch.model.frontier import LastRead, Novelty, PageRecord
from listwatch.model.older_formats import ignored_link_header
from listwatch.model.page import Extraction, Link, Page, ReleaseHistory
from listwatch.model.report import CrawlReport
from listwatch.model.tables import EntryTable
from listwatch.text.times import now

#: How many absent pages in a row a guessed list is probed past.
_GAPS_PROBED = 2


class Reader:
    def __init__(
        self,
        plan: Plan,
        fetcher: Fetcher,
        crawl: CrawlReport,
        *,
        full: bool,
        history: Callable[[PageRecord], Awaitable[ReleaseHistory]] | None = None,
    ) -> None:
        """With `full`, nothing that earlier crawls read is trusted. `history` loads a page's `Page.history`."""
        self._history = history
        self._plan = plan
        self._source = plan.source
        self._fetcher = fetcher
        self._address_fetcher = AddressFetcher(plan.extractor, fetcher)
        self._crawl = crawl.id
        self._started = crawl.started or now()
        self._full = full
        #: Set to a list, it receives the extractor's account of each page.
        self.notes: list[str] | None = None
        self._checksums = None
        if isinstance(plan.extractor, DownloadExtractor) and plan.extractor.options.checksums:
            self._checksums = ChecksumReader(plan, plan.extractor, fetcher)

    async def read(self, page: PageRecord, stored_links: list[Link]) -> Outcome:
        """Read the page, whose links were `stored_links` last time. A failure is an outcome too."""
        try:
            if page.depth > self._source.max_depth:
                raise PageError(f"not read: it lies deeper than max_depth = {self._source.max_depth}")
            outcome = self._check_sequence(await self._read(page, stored_links), stored_links)
            outcome.stored_links = stored_links
            return outcome
        except Barred as error:
            return Outcome(page, storable(f"{str(error).rstrip('.')}. {self._plan.extractor.when_barred}"))
        except PageError as error:
            failed = Outcome(page, storable(str(error)))
            if isinstance(error, FetchError):
                failed.is_missing = error.status in MISSING
                failed.answer = answer_of_failure(page.link, error, self._source) if page.last_read else None
            return failed

    async def _read(self, page: PageRecord, stored_links: list[Link]) -> Outcome:
        is_trusted = page.read_at is not None and (not self._full or page.was_fetched_by(self._crawl))
        last_read = page.last_read if is_trusted else None
        if last_read and self._is_sealed(page, last_read):
            return Outcome(page, None, last_read, stored_links, fetched=False)
        if last_read and (last_read.options != self._plan.options_hash or _has_expired(last_read)):
            last_read = None
        if last_read and page.link.stamp_is_digest:
            if page.link.stamp != last_read.stamp:
                # Only the extractor can tell whether the server's copy has caught up with its digest.
                last_read = None
            elif page.link.stamp and last_read.complete and not last_read.problems:
                return Outcome(page, None, last_read, stored_links, fetched=False)
        try:
            response = await self._fetch(page, last_read)
        except FetchError as error:
            return self._missing(page, stored_links, error)
        unchanged = Outcome(page, None, last_read, stored_links)
        return await self._read_keeping_answer(response, unchanged) if response else unchanged

    async def _read_keeping_answer(self, response: Page, unchanged: Outcome) -> Outcome:
        """`_read_response`. If a page that was read before now goes wrong, the outcome has what the site sent."""
        try:
            response, traffic = await self._drawn(response)
            outcome = await self._read_response(response, unchanged)
            if traffic:
                _note_traffic(outcome, traffic)
        except PageError as error:
            outcome = Outcome(unchanged.page, storable(f"{error}{_note_on_blocked(response)}"))
        if unchanged.page.last_read and (outcome.last_read is None or outcome.last_read.problems):
            outcome.answer = answer_in(response, self._source)
        return outcome

    async def _drawn(self, response: Page) -> tuple[Page, Traffic | None]:
        """The response as a browser shows it, if the source asks for that and it is a web page."""
        options = self._source.options
        if not (isinstance(options, RenderOptions) and options.render and "html" in response.content_type.lower()):
            return response, None
        drawn, traffic = await self._fetcher.draw(response, options.render_skip)
        if is_cut_short(response):
            # The browser has closed the page's tags, which would hide the cut from the extractor.
            drawn.body = drawn.body.removesuffix(b"</body></html>")
        if self.notes is not None:
            self.notes += [f"blocked: {request}" for request in drawn.blocked]
        return drawn, traffic

    async def _read_response(self, response: Page, unchanged: Outcome) -> Outcome:
        """Parse the response, unless it is the same as last time. In that case the outcome is `unchanged`."""
        page = unchanged.page
        redirected = _check_redirect(page, response)
        size = len(response.body) // ENTRY_BYTES
        own_hash = await call_aside(size, _body_hash, response)
        body_hash: str | None = own_hash
        outcome = unchanged
        if not unchanged.last_read or unchanged.last_read.body_hash != own_hash:
            lists_releases = page.link.role in self._plan.extractor.history_roles
            if self._history and lists_releases and page.novelty != Novelty.BASELINE:
                response.history = await self._history(page)
            response.remembered = self._remembered(page)
            response.signatures_above = self._possible_originals(page)
            outcome, body_hash = await self._parse(response, own_hash, unchanged)
            if (known := page.last_read) and known.body_hash and known.options != self._plan.options_hash:
                is_same_body = known.body_hash in (own_hash, body_hash)
                has_same_parts = outcome.last_read is not None and outcome.last_read.remembered == known.remembered
                outcome.reinterpreted = is_same_body and self._plan.is_upgrade_from(known)
                outcome.is_same_page = outcome.reinterpreted or (is_same_body and has_same_parts)
        if read := outcome.last_read:
            read.redirected, read.knows_link_header = redirected, True
            read.older_crawls, read.older_modified = [], 0
            read.address = response.url if response.url in page.link.addresses and response.status == 200 else ""
            if response.modified:
                read.modified = max(read.modified or 0, int(response.modified.timestamp()))
            # That a page is unchanged says nothing about its further parts.
            is_alone = body_hash and not response.parts and not await call_aside(size, header_may_change, response)
            read.etag, read.last_modified = (response.etag, response.last_modified) if is_alone else (None, None)
            read.body_hash = body_hash
        return outcome

    def _remembered(self, page: PageRecord) -> dict[str, Any]:
        known = page.last_read
        if not known or self._full:
            return {}
        # A slice leaves out what it remembers, so the index must still hold all that its last reading listed.
        is_indexed = page.read_at is not None and known.options == self._plan.options_hash and not known.problems
        return known.remembered if page.link.slice is None or is_indexed else {}

    def _possible_originals(self, page: PageRecord) -> list[str]:
        """The signatures of the pages above that the page may be skipped as an alias of."""
        above = signatures_above(page) if page.trail else []
        if self._plan.path_filter.prefixes == [""]:
            return above
        # `include` may name the files by their path through the link, so that is followed once.
        return [signature for signature in above if above.count(signature) > 1]

    async def _parse(self, response: Page, own_hash: str, unchanged: Outcome) -> tuple[Outcome, str | None]:
        """The outcome, and a hash that stands for all that it rests on, if there can be one."""
        extracted = await self.extract(response)
        if extracted.extraction.to_remember:
            response.parts = []  # What they told need not be asked again.
        if not self._checksums:
            return self._parsed(unchanged.page, extracted), None if response.parts else own_hash
        extraction, size = extracted.extraction, len(extracted.entries)
        extraction.entries = await call_aside(size, _as_entries, extracted.entries)
        found = self._checksums.find(response.link, extraction)
        body_hash = own_hash + "".join(map(_body_hash, response.parts)) if found.are_marked else None
        if body_hash and unchanged.last_read and unchanged.last_read.body_hash == body_hash:
            return unchanged, body_hash
        is_whole = await self._checksums.apply(response.link, extraction, found)
        extracted = extracted._replace(entries=await call_aside(size, EntryTable.of, extraction.entries))
        extraction.entries = []
        return self._parsed(unchanged.page, extracted), body_hash if is_whole else None

    async def _fetch(self, page: PageRecord, last_read: LastRead | None) -> Page | None:
        """None if the page is not modified."""
        link = page.link
        validators: tuple[str | None, ...] = ()
        if last_read and not ignored_link_header(last_read):
            validators = (last_read.etag, last_read.last_modified)
        if link.addresses:
            return await self._address_fetcher.fetch(page, *validators)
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
        """What a fetched or saved page lists."""
        extracted = await extract_page(self._source, self._plan.extractor, self._fetcher, response)
        if self.notes is not None:
            self.notes += explain_page(self._source, self._plan.extractor, response)
        return extracted

    def _is_sealed(self, page: PageRecord, last_read: LastRead) -> bool:
        """Whether the page lists a published release that was read whole, and is not yet due for a recheck."""
        recheck = timedelta(seconds=self._source.recheck)
        return (
            page.link.immutable
            and last_read.complete
            and not last_read.problems
            and not (self._checksums and last_read.unmet)
            and last_read.rules == self._plan.rules_hash
            and page.read_at is not None
            # A time that is yet to come was taken from a wrong clock.
            and (page.was_fetched_by(self._crawl) or timedelta() <= self._started - page.read_at < recheck)
        )

    def _missing(self, page: PageRecord, stored_links: list[Link], error: FetchError) -> Outcome:
        """The outcome of a page that is rightly absent. For any other, `error` is raised."""
        if error.status not in MISSING or page.link.if_missing == "fail":
            raise error
        if page.link.if_missing == "skip":
            if page.last_read and page.last_read.has_items:
                raise error
            return self._parsed(page, Extracted.without_entries(Extraction()))
        return self._end_of_list(page, stored_links)

    def _end_of_list(self, page: PageRecord, stored_links: list[Link]) -> Outcome:
        """A guessed page is absent: the list has shrunk, or the page is broken. The pages after it tell which."""
        onward = [link for link in stored_links if link.scope == page.link.scope and gaps_before(page) < _GAPS_PROBED]
        return self._parsed(page, Extracted.without_entries(Extraction(links=onward, signature=GAP)))

    def _check_sequence(self, outcome: Outcome, stored_links: list[Link]) -> Outcome:
        """Set a page of a paged list against those before it: it may be the list's end, a loop, or follow a gap."""
        page, last_read = outcome.page, outcome.last_read
        if last_read is None or last_read.signature == GAP:
            return outcome
        is_empty = page.link.if_missing == "end" and not (last_read.has_items or last_read.problems or outcome.links)
        if is_empty or repeats_last_pages(page, last_read.signature):
            end = self._end_of_list(page, [] if last_read.window else stored_links)
            # A drawn page may be empty only because its data was blocked.
            end.newly_blocked = outcome.newly_blocked
            if end.last_read:
                end.last_read.answered, end.last_read.blocked = last_read.answered, last_read.blocked
            return end
        if any(link.by_header and comes_before(link, page) for link in outcome.links):
            raise PageError("paging loop: the Link header's next page is an earlier one, so the crawl ends here")
        if last_read.has_items and page.trail and gaps_before(page):
            raise PageError("the page before this one is missing, empty or a repeat, so the list cannot be read whole")
        return outcome

    def _parsed(self, page: PageRecord, extracted: Extracted) -> Outcome:
        extraction, entries, members = extracted
        links_below = any(link.scope != page.link.scope for link in extraction.links)
        shows_more = bool(extraction.passed or extraction.passed_sections or extraction.unchanged_packages)
        last_read = LastRead(
            options=self._plan.options_hash,
            rules=self._plan.rules_hash,
            version=self._plan.extractor.version,
            signature=extraction.signature,
            window=extraction.window,
            complete=extraction.complete,
            problems=[storable(problem) for problem in extraction.problems],
            unmet=[storable(it) for it in extraction.unmet],
            own_stamp=storable(extraction.stamp),
            remembered=extraction.to_remember,
            has_items=bool(entries) or shows_more or links_below,
            valid_until=int(extraction.valid_until.timestamp()) if extraction.valid_until else None,
        )
        updates = {entry.identity: entry for entry in extraction.updates}
        links, passed = extraction.links, extraction.passed
        outcome = Outcome(
            page,
            None,
            last_read,
            links,
            entries,
            members,
            passed,
            updates,
            baseline=extraction.baseline,
            passed_sections=list(map(storable, extraction.passed_sections)),
            unchanged_packages=extraction.unchanged_packages,
            distro=extraction.distro,
        )
        outcome.is_alias = extraction.is_alias
        return outcome


def _has_expired(last_read: LastRead) -> bool:
    return last_read.valid_until is not None and last_read.valid_until <= now().timestamp()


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
    # Where a single file redirects is what it lists.
    if page.link.url == response.url or response.head:
        return False
    asked, found = (unquote(urlsplit(url).path).rstrip("/") for url in (page.link.url, response.url))
    if asked != found and _is_start(page) and page.last_read and not page.last_read.redirected:
        raise PageError(f"it now redirects to {response.url}; if the listing has moved there, set `url` to that")
    return asked != found


def _note_on_blocked(response: Page) -> str:
    """For a drawn page that fails: its list may have lain behind a request that was not made."""
    if not response.blocked:
        return ""
    return f". These requests were blocked: {name_some(response.blocked)}"


def _note_traffic(outcome: Outcome, traffic: Traffic) -> None:
    """Set a drawn page's requests against those of its last reading, and keep them for the next."""
    if before := outcome.page.last_read:
        outcome.newly_blocked = list(map(storable, traffic.newly_blocked(before.answered, before.blocked)))
    if outcome.last_read:
        outcome.last_read.answered, outcome.last_read.blocked = traffic.answered_hashes(), traffic.blocked_hashes()


def _body_hash(response: Page) -> str:
    """A hash of all that an extractor sees: the same bytes at another address may mean something else."""
    digest = hashlib.sha256(response.body)
    digest.update(ascii((response.url, response.content_type, response.total_size)).encode())
    digest.update(response.next_url.encode())
    return digest.hexdigest()[:32]
