"""Running an extractor on a fetched page, and fetching the further parts that it asks for."""

import asyncio
from http import HTTPStatus
from typing import NamedTuple, Self, cast

from listwatch.batching import ENTRY_BYTES, call_aside
from listwatch.config.source import DEFAULT_MAX_LINKS, Source
from listwatch.crawl.read.cleaning import check_listings, clean_entries, storable
from listwatch.crawl.read.paging import follow_link_header
from listwatch.errors import Barred, FetchError, PageError
from listwatch.extract.base import Extractor, extract_table
from listwatch.extract.documents.nesting import check_nesting
from listwatch.fetch.failures import Transient, is_transient
from listwatch.fetch.fetcher import Fetcher
from listwatch.model.members import Members
from listwatch.model.page import Extraction, Link, Page, PartNeeded
from listwatch.model.tables import EntryTable

#: The statuses with which a server says that a page is not there.
MISSING = (404, 410)
_MAX_PARTS = 32


class Extracted(NamedTuple):
    """What a page lists, fit to store. The entries are in `entries`, and none in the extraction."""

    extraction: Extraction
    entries: EntryTable
    members: Members

    @classmethod
    def without_entries(cls, extraction: Extraction) -> Self:
        return cls(extraction, EntryTable.of(()), Members())


async def extract_page(source: Source, extractor: Extractor, fetcher: Fetcher, page: Page) -> Extracted:
    """What the page lists. A large page is parsed on another thread. Raises PageError."""
    for _ in range(_MAX_PARTS + 1):
        try:
            if page.reader:
                return await asyncio.to_thread(_extract, source, extractor, page)
            size = len(page.body) + sum(len(part.body) for part in page.parts)
            # Pages that arrive together are then parsed back to back, which makes a fast crawl a little faster.
            await asyncio.sleep(0)
            return await call_aside(size // ENTRY_BYTES, _extract, source, extractor, page)
        except PartNeeded as needed:
            page.parts += [await _fetch_part(fetcher, link) for link in (needed.link, *needed.more)]
    raise PageError(f"not read: it would take over {_MAX_PARTS} further requests")


def explain_page(source: Source, extractor: Extractor, page: Page) -> list[str]:
    """The extractor's account of how it read each row of an extracted page. Raises PageError."""
    try:
        return extractor.explain(page)
    except (Exception, SystemExit) as error:
        raise _extractor_failed(source, error) from error


def _extract(source: Source, extractor: Extractor, page: Page) -> Extracted:
    try:
        if extractor.parses_html and not page.parts and not page.reader:
            check_nesting(page, source.max_nesting)
        extraction, entries = extract_table(extractor, page)
        entries, members = clean_entries(entries, page.link.listing, extraction.problems)
        check_listings(extraction.passed)
        follow_link_header(page, extraction, entries)
        if extraction.updates:
            updates, _ = clean_entries(EntryTable.of(extraction.updates), page.link.listing, [])
            extraction.updates = list(updates)
        for link in extraction.links:
            link.listing, link.section = storable(link.listing), storable(link.section)
    except (PageError, PartNeeded):
        raise
    except (Exception, SystemExit) as error:
        raise _extractor_failed(source, error) from error
    # The public index has more projects than the default allows, and `max_page_size` bounds its list anyway.
    is_spared = page.link.role == extractor.package_list_role and source.max_links == DEFAULT_MAX_LINKS
    if len(extraction.links) > source.max_links and not is_spared:
        raise PageError(f"not read: it has {len(extraction.links):,} links, over max_links = {source.max_links}")
    return Extracted(extraction, entries, members)


def _extractor_failed(source: Source, error: BaseException) -> PageError:
    return PageError(f"the {source.type} extractor failed on this page: {error!r}")


def _is_a_question(link: Link) -> bool:
    """Whether the part only asks what is at an address, so that a refusal is an answer too."""
    return link.method == "HEAD" and link.if_missing == "skip"


async def _fetch_part(fetcher: Fetcher, link: Link) -> Page:
    if link.is_optional:
        try:
            return cast(Page, await fetcher.fetch(link))
        except PageError:
            return Page(link, link.url, b"", status=HTTPStatus.SERVICE_UNAVAILABLE)
    try:
        return cast(Page, await fetcher.fetch(link))
    except Barred:
        if _is_a_question(link):
            return Page(link, link.url, b"", status=HTTPStatus.FORBIDDEN)
        raise
    except FetchError as error:
        # A fault that will pass fails the page, so that the question is asked again.
        will_pass = isinstance(error, Transient) or is_transient(error.status or 0)
        if _is_a_question(link) and (not will_pass or error.status == HTTPStatus.INTERNAL_SERVER_ERROR):
            return Page(link, link.url, b"", status=error.status or HTTPStatus.FORBIDDEN)
        if link.if_missing == "skip" and error.status in MISSING:
            return Page(link, link.url, b"")
        raise PageError(f"{link.url}: {error}") from error
