"""Lists that are paged by the `Link` header (RFC 8288), which the crawl follows for every source type."""

import json
from dataclasses import replace

from listwatch.extract.documents.parsing import signature_of
from listwatch.model.page import Extraction, Page
from listwatch.model.tables import EntryTable


def follow_link_header(page: Page, extraction: Extraction, entries: EntryTable) -> None:
    """Add the page's `Link: rel=next` to its extraction, and report a continuation that cannot be followed."""
    link, fetched = page.link, {part.link.url for part in page.parts}
    # An extractor that names the next page knows best. One that only guesses it gives way to the header.
    is_named = extraction.signature and any(
        it.scope == link.scope and it.if_missing != "end" for it in extraction.links
    )
    for part in page.parts:
        # A part that may fail is another try at the page itself, and the named page is its next.
        if part.next_url and part.next_url not in fetched and not (is_named and part.link.tolerated):
            extraction.problems.append(f"{part.url} goes on at {part.next_url}, which was not read")
    if not (page.next_url or link.by_header) or link.byte_range:
        return
    if not extraction.signature:
        below = [it.url for it in extraction.links if it.scope != link.scope]
        extraction.signature = signature_of([*entries.identities(), *extraction.passed, *below])
    if is_named or not page.next_url or page.next_url in fetched:
        return
    extraction.links = [it for it in extraction.links if it.scope != link.scope or it.if_missing != "end"]
    if page.next_url in (link.url, page.url):
        extraction.problems.append("the Link header's next page is the page itself, so the list may be incomplete")
    else:
        extraction.links.append(replace(link, url=page.next_url, if_missing="fail", by_header=True))


def header_may_change(page: Page) -> bool:
    """Whether the page may gain or lose its `Link` header while its body stays, which a 304 need not show."""
    if page.next_url or page.link.by_header:
        return True
    # An API whose answer is a bare list has nowhere else to name a next page, and page sizes are round numbers.
    if not (page.etag or page.last_modified) or not page.body[:64].lstrip().startswith(b"["):
        return False
    try:
        rows = len(json.loads(page.body))
    except (ValueError, RecursionError):
        return False
    return rows > 0 and rows % 5 == 0
