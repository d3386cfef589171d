"""The timeline of changes."""

from functools import partial
from typing import Any

from aiohttp import web

from listwatch.errors import ListwatchError
from listwatch.store.search.log import last_change_id, previous_listings
from listwatch.web import parameters
from listwatch.web.feed import feed_link
from listwatch.web.problems import status_of
from listwatch.web.rendering import page
from listwatch.web.site import site_of
from listwatch.web.timeline import by_crawl, line_link, newest_lines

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
    lines, older = await newest_lines(
        site,
        query,
        _LINES,
        before=parameters.number(request, "before"),
        since=parameters.moment(request, "since"),
        expand=parameters.flag(request, "expand"),
    )
    releases = [(line.change.entry.source, line.change.entry.listing) for line in lines if line.fold == "release"]
    return {
        "crawls": by_crawl(lines),
        "older": older,
        "previous": await previous_listings(site.database, releases),
        "line_link": partial(line_link, query=query),
        "feed": feed_link(site, query.text),
        "is_empty": not lines and not await last_change_id(site.database),
    }
