"""The timeline of changes, as a page and as an Atom feed."""

import re
import zlib
from collections.abc import Iterable
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple
from uuid import NAMESPACE_URL, uuid5
from xml.etree.ElementTree import Element, SubElement, tostring

from aiohttp import web

from listwatch.errors import ListwatchError
from listwatch.present.timeline import Line
from listwatch.present.wording import listing_label
from listwatch.query import Query
from listwatch.service.browsing import newest_lines, previous_releases
from listwatch.service.searching import ChangeSearch
from listwatch.text.strings import printable
from listwatch.text.times import EPOCH, rfc3339
from listwatch.web import auth, links, parameters, values
from listwatch.web.api.openapi import MAX_LIMIT, PAGE
from listwatch.web.problems import status_of
from listwatch.web.rendering import page
from listwatch.web.site import Site, site_of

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

# What `printable` leaves and XML forbids.
_NOT_XML = re.compile("[\ufffe\uffff]")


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
    return page(request, "changes.html", shortcuts=_SHORTCUTS, **timeline, **asked)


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


def feed_link(site: Site, query: str) -> str:
    token = site.settings.token
    return links.to("/feed.atom", q=query.strip(), key=token and auth.feed_key(token, query))


@routes.get("/feed.atom", name="feed")
async def feed(request: web.Request) -> web.Response:
    site, origin, query = site_of(request), links.origin(request), parameters.query(request, changes=True)
    limit = parameters.number(request, "limit", 1, MAX_LIMIT) or 2 * PAGE
    async with site.one_deadline():
        lines, _ = await newest_lines(site.workspace, query, limit)
    address = origin + links.to("/changes", q=query.text)
    root = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    _add(root, id=uuid5(NAMESPACE_URL, address).urn, title=f"listwatch: {query.text or 'all changes'}")
    _add(root, updated=rfc3339(max((line.change.at or EPOCH for line in lines), default=EPOCH)))
    _add(SubElement(root, "author"), name="listwatch")
    SubElement(root, "link", rel="self", href=origin + feed_link(site, query.text))
    SubElement(root, "link", rel="alternate", type="text/html", href=address)
    for line in lines:
        _add_item(root, line, query, origin)
    body = tostring(root, encoding="utf-8", xml_declaration=True)
    response = web.Response(body=body, content_type="application/atom+xml", charset="utf-8")
    response.etag = tag = f"{zlib.crc32(body):08x}-{len(body):x}"
    if any(known.value == tag for known in request.if_none_match or ()):
        return web.Response(status=304, headers={"ETag": response.headers["ETag"]})
    return response


def _add_item(root: Element, line: Line, query: Query, origin: str) -> None:
    change, item = line.change, SubElement(root, "entry")
    source, at = change.entry.source, rfc3339(change.at or EPOCH)
    details = [
        f"{field}: lost {old or 'nothing'}, gained {new or 'nothing'}" if is_list else f"{field}: {old} → {new}"
        for field, old, new, is_list in values.of_change(change)
    ]
    _add(
        item,
        # The time keeps ids apart when an index is started afresh, and no host name makes old items look new.
        id=uuid5(NAMESPACE_URL, f"listwatch:{source}:{change.id}:{at}").urn,
        title=f"{source}: {line.verb} {line.text}",
        updated=at,
        summary="; ".join(details) or line.text,
    )
    SubElement(item, "link", rel="alternate", type="text/html", href=origin + links.timeline_line(line, query))
    SubElement(item, "category", term=line.verb)


def _add(parent: Element, **texts: str) -> None:
    for tag, text in texts.items():
        SubElement(parent, tag).text = _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], printable(text))
