"""A source whose `url` has moved up or down within the tree that it has indexed.

Every path is then another, though nothing has happened on the site. A move to any other address is no concern here:
that is a mirror or a new home of the same tree, and what differs there is news.
"""

from urllib.parse import unquote

from listwatch.crawl.plan import Plan
from listwatch.crawl.read.reading import Reader
from listwatch.errors import ListwatchError
from listwatch.extract.downloads import DownloadExtractor
from listwatch.fetch.fetcher import Fetcher
from listwatch.model.frontier import PageRecord
from listwatch.model.report import CrawlReport
from listwatch.store.database import Database
from listwatch.store.write.start_pages import read_start_links, start_lists_directory


class StartRefused(ListwatchError):
    """The source is not crawled from its new `url`, and what it has indexed stays as it is."""


async def must_start_afresh(database: Database, plan: Plan, fetcher: Fetcher, *, may_narrow: bool) -> bool:
    """Whether the source's entries are to give way to a new baseline. Raises StartRefused.

    A move down is refused unless `may_narrow`: it is often a slip, and correcting it should lose no news.
    """
    extractor, name = plan.extractor, plan.source.name
    if not isinstance(extractor, DownloadExtractor) or not plan.start.links:
        return False
    new = extractor.folder_of(plan.start.links[0])
    earlier = {extractor.folder_of(link) for link in await read_start_links(database, name)} if new else set()
    if not new or new in earlier:
        return False
    for old in sorted(filter(None, earlier)):
        if new.startswith(old) and await start_lists_directory(database, name, _first_step(old, new)):
            if not may_narrow:
                raise StartRefused(
                    f"`url` is now a folder within {old}, which this source has indexed. Correct it; or, to watch "
                    f"only that folder from now on, run `listwatch crawl {name} --accept-removals`"
                )
            await _top_directories(plan, fetcher)
            return True
        if old.startswith(new):
            listed = await _top_directories(plan, fetcher)
            return listed is None or _first_step(new, old) in listed
    return False


def _first_step(upper: str, lower: str) -> str:
    """The name of the directory in `upper` that `lower` lies in."""
    return unquote(lower.removeprefix(upper).partition("/")[0])


async def _top_directories(plan: Plan, fetcher: Fetcher) -> set[str] | None:
    """The directories on the new start page; None if the list goes on. Raises StartRefused if it cannot be read."""
    start = plan.start.links[0]
    outcome = await Reader(plan, fetcher, CrawlReport(plan.source.name), full=True).read(PageRecord(0, start, 0), [])
    if outcome.failure:
        raise StartRefused(f"{start.url}: {outcome.failure}")
    if len(plan.start.links) > 1 or any(link.scope == start.scope for link in outcome.links):
        return None
    return {key for _, kind, key in outcome.members if kind == "dir"}
