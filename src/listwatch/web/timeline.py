"""The log as the Changes page and the feed show it."""

from collections.abc import Iterable
from contextlib import aclosing
from datetime import datetime
from typing import NamedTuple

from listwatch.present.timeline import Line
from listwatch.present.wording import listing_label
from listwatch.query import Query
from listwatch.store.browse.sources import end_of_crawls_at
from listwatch.store.browse.timeline import selects_entries, timeline_blocks
from listwatch.web import links
from listwatch.web.site import Site


class CrawlLines(NamedTuple):
    id: int
    source: str
    at: datetime | None
    #: Lines by the listing that they belong to; those that speak for themselves are under "".
    listings: dict[str, list[Line]]


async def newest_lines(
    site: Site,
    query: Query,
    limit: int,
    *,
    before: int | None = None,
    since: datetime | None = None,
    expand: bool = False,
) -> tuple[list[Line], int | None]:
    """Lines, newest first, that start before an id; and the id from which older ones go on, if there are any."""
    end = before
    if before is not None and not expand and not selects_entries(query):
        # A line that starts before the id may count changes that lie beyond it.
        end = await end_of_crawls_at(site.database, before)
    lines: list[Line] = []
    blocks = timeline_blocks(site.database, query, since=since, before=end, backwards=True, expand=expand)
    async with site.one_deadline(), aclosing(blocks):
        async for block in blocks:
            lines += (line for line in reversed(block) if before is None or line.change.id < before)
            if len(lines) > limit:
                return lines[:limit], lines[limit - 1].change.id
    return lines, None


def by_crawl(lines: Iterable[Line]) -> list[CrawlLines]:
    crawls: dict[int, CrawlLines] = {}
    for line in lines:
        change = line.change
        crawl = crawls.setdefault(change.crawl, CrawlLines(change.crawl, change.entry.source, change.at, {"": []}))
        stands_alone = line.fold or change.entry.kind == "release" or not listing_label(change.entry)
        crawl.listings.setdefault("" if stands_alone else change.entry.listing, []).insert(0, line)
    return list(crawls.values())


def line_link(line: Line, query: Query) -> str:
    """The page of a single change's entry, or the changes that a folded line stands for."""
    change = line.change
    if not line.fold:
        return links.entry(change.entry)
    fields: dict[str, object] = {"crawl": change.crawl, "change": change.type, "baseline": change.baseline}
    if line.fold == "release":
        fields["package"] = change.entry.package
    elif line.fold == "directory":
        fields["listing"] = change.entry.listing
    narrowing = links.terms(**fields)
    if line.fold == "directory":
        directory = line.subject.removeprefix(f"{change.entry.listing} " if change.entry.listing else "")
        below = links.terms(path=directory).removeprefix("path:=")
        narrowing += f" ({links.terms(path=directory[:-1])} path:{below}*)"
    return links.to("/changes", q=f"{query.text} {narrowing}".strip(), expand="true")
