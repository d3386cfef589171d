"""The timeline of changes."""

from collections.abc import Iterable
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from aiohttp import web

from listwatch.errors import ListwatchError
from listwatch.present.timeline import Line
from listwatch.present.wording import listing_label
from listwatch.service.browsing import newest_lines, previous_releases
from listwatch.service.searching import ChangeSearch
from listwatch.web import links, parameters
from listwatch.web.feed import feed_link
from listwatch.web.problems import status_of
from listwatch.web.rendering import page
from listwatch.web.site import site_of

routes = web.RouteTableDef()

_LINES = 100
_PERIODS = {"": "Any time", "1d": "Last day", "7d": "Last week", "30d": "Last month"}
_SHORTCUTS = {
    "Everything": "",
    "News only": "baseline:false",
    "Mutated releases": "mutated:true",
    "New binaries, hooks and dependencies": "delta:new +(binary:true kind:hook kind:dependency)",
    "Removals": "change:removed",
}


class CrawlLines(NamedTuple):
    id: int
    source: str
    at: datetime | None
    #: Lines by the listing that they belong to; those that speak for themselves are under "".
    listings: dict[str, list[Line]]


@routes.get("/changes")
async def changes_page(request: web.Request) -> web.Response:
    asked: dict[str, Any] = {name: parameters.text(request, name) for name in ("q", "since", "expand", "before")}
    asked |= {"periods": _PERIODS | {asked["since"]: _PERIODS.get(asked["since"], f"Since {asked['since']}")}}
    try:
        timeline = await _timeline(request)
    except ListwatchError as error:
        return page(request, "changes.html", status=status_of(error), error=str(error), shortcuts=_SHORTCUTS, **asked)
    return page(request, "changes.html", error=None, shortcuts=_SHORTCUTS, **timeline, **asked)


async def _timeline(request: web.Request) -> dict[str, Any]:
    site, query = site_of(request), parameters.query(request, changes=True)
    async with site.one_deadline():
        lines, older = await newest_lines(
            site.workspace,
            query,
            _LINES,
            before=parameters.number(request, "before"),
            since=parameters.moment(request, "since"),
            expand=parameters.flag(request, "expand"),
        )
    return {
        "crawls": _by_crawl(lines),
        "older": older,
        "previous": await previous_releases(site.workspace, lines),
        "line_link": partial(links.timeline_line, query=query),
        "feed": feed_link(site, query.text),
        "is_empty": not lines and not await ChangeSearch(site.workspace, query).log_end(),
    }


def _by_crawl(lines: Iterable[Line]) -> list[CrawlLines]:
    crawls: dict[int, CrawlLines] = {}
    for line in lines:
        change = line.change
        crawl = crawls.setdefault(change.crawl, CrawlLines(change.crawl, change.entry.source, change.at, {"": []}))
        stands_alone = line.fold or change.entry.kind == "release" or not listing_label(change.entry)
        crawl.listings.setdefault("" if stands_alone else change.entry.listing, []).insert(0, line)
    return list(crawls.values())
