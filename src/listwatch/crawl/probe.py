"""Looking at pages without storing anything: to tell a URL's type, or to preview a source."""

from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, cast

from listwatch.config.source import Source
from listwatch.crawl.plan import plan_for
from listwatch.crawl.read.outcome import Outcome
from listwatch.crawl.read.reading import Reader, may_lack_slash
from listwatch.errors import Barred, FetchError, NotRecognised, PageError
from listwatch.extract.detection import keys_for_file, keys_for_page, keys_for_refusal, keys_nearby
from listwatch.extract.documents.nesting import check_nesting
from listwatch.fetch.failures import Transient
from listwatch.fetch.fetcher import Fetcher
from listwatch.model.budget import HostBudget
from listwatch.model.entry import Entry
from listwatch.model.frontier import PageRecord
from listwatch.model.page import Link, Page, PartNeeded
from listwatch.model.report import CrawlReport

_SLICES_SHOWN = 20


@dataclass(slots=True)
class PagePreview:
    """What a crawl would take from one page."""

    url: str
    entries: list[Entry]
    links: list[Link]
    problems: list[str]
    #: How each row was read, if the source's type tells.
    notes: list[str] = field(default_factory=list)


async def detect(url: str, limits: Source, budget: HostBudget) -> dict[str, Any]:
    """The source-file keys for the page at `url`, fetched under the settings of `limits`. Raises PageError."""
    try:
        async with Fetcher(limits, [url], budget) as fetcher:
            try:
                return await _keys_at(fetcher, url, limits.max_nesting)
            except (FetchError, NotRecognised) as error:
                if (isinstance(error, NotRecognised) or error.status == 404) and may_lack_slash(url):
                    with suppress(PageError):
                        return await _keys_at(fetcher, url + "/", limits.max_nesting)
                if isinstance(error, FetchError) and (keys := keys_for_refusal(Page(Link(url), url, error.body))):
                    return keys
                unread = Page(Link(url), url, b"", status=404)
                if not isinstance(error, Transient) and (keys := await _keys_nearby(fetcher, unread)):
                    return keys
                raise
    except Barred as error:
        raise PageError(
            f"{url}: {str(error).rstrip('.')}. You can read a saved page with `listwatch ingest`; write a source file "
            "with robots = false, if you run the site or have leave to crawl it; or, for a package, give its "
            "purl (pkg:TYPE/NAME), which is read through its registry's API."
        ) from error
    except PageError as error:
        if isinstance(error, FetchError) and error.status == 401:
            remedy = "Write a source file with its `type` and `url`, and with `username` and `password` or `headers`"
            raise PageError(f"{url}: HTTP 401 Unauthorized. {remedy}") from error
        raise PageError(f"{url}: {error}") from error


async def _keys_at(fetcher: Fetcher, url: str, nesting: int) -> dict[str, Any]:
    page = cast(Page, await fetcher.fetch(Link(url, method="auto")))
    if page.head:
        if keys := keys_for_file(page):
            return keys
        page = cast(Page, await fetcher.fetch(Link(url)))
    check_nesting(page, nesting)
    return await _keys_nearby(fetcher, replace(page, parts=[])) or keys_for_page(page)


async def _keys_nearby(fetcher: Fetcher, page: Page) -> dict[str, Any] | None:
    while True:
        try:
            return keys_nearby(page)
        except PartNeeded as needed:
            try:
                page.parts.append(cast(Page, await fetcher.fetch(needed.link)))
            except PageError:
                page.parts.append(Page(needed.link, needed.link.url, b"", status=404))


async def sample(
    source: Source, budget: HostBudget, pages: int, saved: Page | None = None
) -> AsyncIterator[PagePreview]:
    """Read the source's first `pages` pages, or a saved page in place of its first."""
    plan = plan_for(source)
    if plan.start.problems:
        yield PagePreview("", [], [], plan.start.problems)
    todo = list(plan.start.links)
    seen = {link.url for link in todo}
    async with Fetcher(source, plan.origins, budget, credentials=plan.extractor.credentials) as fetcher:
        reader = Reader(plan, fetcher, CrawlReport(source.name), full=True)
        for _ in range(pages):
            if not todo:
                return
            link = todo.pop(0)
            reader.notes = notes = list[str]()
            if saved:
                extraction, entries, _ = await reader.extract(replace(saved, link=link, url=saved.url or link.url))
                found, links, problems, saved = list(entries), extraction.links, extraction.problems, None
            else:
                outcome = await reader.read(PageRecord(0, link, 0), [])
                found, links, problems = list(outcome.entries or ()), outcome.links, _problems_of(outcome)
            if links and links[0].slice is not None:
                found, problems = await _first_slices(reader, links, notes)
                links = []
            links = [it for it in links if plan.path_filter.enters(it.path) and fetcher.allows(it)]
            todo += [it for it in links if it.url not in seen]
            seen.update(it.url for it in links)
            kept = [replace(entry, source=source.name) for entry in found if plan.path_filter.keeps(entry)]
            yield PagePreview(link.url, kept, links, problems, notes)


async def _first_slices(reader: Reader, slices: list[Link], notes: list[str]) -> tuple[list[Entry], list[str]]:
    """The entries and problems of an index that is read in slices, or of its first few."""
    entries, problems = list[Entry](), list[str]()
    for link in slices[:_SLICES_SHOWN]:
        outcome = await reader.read(PageRecord(0, link, 0), [])
        entries += outcome.entries or ()
        problems += _problems_of(outcome)
    if len(slices) > _SLICES_SHOWN:
        notes.append(f"this is a sample of the index: {_SLICES_SHOWN} of its {len(slices):,} parts")
    return entries, problems


def _problems_of(outcome: Outcome) -> list[str]:
    read = outcome.last_read
    return read.problems + read.unmet if read else [str(outcome.failure)]
