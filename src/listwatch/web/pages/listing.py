"""The pages of what the index holds: a package's releases, a listing, and an entry."""

from dataclasses import replace
from datetime import datetime

from aiohttp import web

from listwatch.errors import UsageError
from listwatch.model.entry import Entry
from listwatch.service.alerts import alerts_on, open_counts
from listwatch.service.details import (
    dependants_query,
    entry_details,
    listing_details,
    package_listings,
    provided_by,
    resolve_symbols,
    symbol_family,
    version_sizes,
)
from listwatch.service.searching import withdrawals
from listwatch.text.purl import parse_purl
from listwatch.text.times import format_as_of
from listwatch.web import links, parameters
from listwatch.web.pages.version_chart import draw_versions, gravest_alerts
from listwatch.web.problems import Refusal
from listwatch.web.rendering import page
from listwatch.web.site import Site, site_of

routes = web.RouteTableDef()

_ROWS = 200
_VERSIONS_DRAWN = 40
_HISTORY, _PLACES = 50, 10
_RELATIONS = {"referenced_by": "Referenced by", "references": "References"}


@routes.get("/listing")
async def listing_page(request: web.Request) -> web.Response:
    site, at = site_of(request), parameters.as_of(request)
    source, name, path = (parameters.text(request, name) for name in ("source", "listing", "path"))
    path, version = path.strip("/"), parameters.number(request, "id")
    after = None if version is None else (parameters.text(request, "after"), version)
    details = await listing_details(site.workspace, source, name, path, after, rows=_ROWS, at=at)
    if details is None:
        if path:
            raise Refusal(404, "the index has no such folder: it was never listed there, or has been pruned")
        raise Refusal(404, "the index has no such listing: it may have been pruned, or its source forgotten")
    # A release's page has its own alerts, and the top of a tree counts those of its source.
    is_top_of_source = not (name or path or at)
    details["open_alerts"] = (await open_counts(site.workspace))[0][source] if is_top_of_source else 0
    return page(request, "listing.html", path=path, is_first=not after, at=at and format_as_of(at), **details)


@routes.get("/package")
async def package_page(request: web.Request) -> web.Response:
    workspace, at = site_of(request).workspace, parameters.as_of(request)
    try:
        purl = parse_purl(parameters.required(request, "purl"))
    except ValueError as error:
        raise UsageError(str(error)) from None
    listings, moment = await package_listings(workspace, purl, at), format_as_of(at) if at else None
    if purl.version and len(listings) == 1:
        raise web.HTTPSeeOther(links.listing(listings[0].source, listings[0].name, at=moment))
    alerts = await alerts_on(workspace, purl, at)
    marks = gravest_alerts(alerts)
    sizes = [] if purl.version else await version_sizes(workspace, listings, at, limit=_VERSIONS_DRAWN)
    return page(
        request,
        "package.html",
        alerts=alerts,
        marks=marks,
        chart=draw_versions(sizes or [], marks),
        is_too_large=sizes is None,
        totals={it.listing.id: it.totals for it in sizes or []},
        purl=purl,
        listings=listings,
        provided=await provided_by(workspace, listings, at),
        requires=dependants_query(purl),
        withdrawn=await withdrawals(workspace, (it.name for it in listings), at),
        at=moment,
    )


@routes.get("/entry")
async def entry_page(request: web.Request) -> web.Response:
    site, at = site_of(request), parameters.as_of(request)
    source, listing, kind, key = (parameters.text(request, name) for name in ("source", "listing", "kind", "key"))
    identity = (listing, kind, key.strip("/") if kind == "dir" else key)
    details = await entry_details(site.workspace, source, identity, history=_HISTORY, places=_PLACES, at=at)
    if details is None:
        if at:
            raise Refusal(404, f"the index had no such entry at {format_as_of(at)}")
        raise Refusal(404, "the index has no such entry: it may have been pruned, or its source forgotten")
    entry, moment = details["entry"], format_as_of(at) if at else None
    if entry.kind == "symbol":
        details["family"] = family = await symbol_family(site.workspace, entry, at)
        details["owner_link"] = family.owner and _symbol_link(entry, *family.owner, moment)
        starts = (links.terms(name=entry.name + separator).replace(":=", ":", 1) for separator in ("::", "."))
        within = f"{links.terms(source=entry.source, kind='symbol')} {'* OR '.join(starts)}*"
        details["members_link"] = links.search(within, sort="name", at=moment)
    return page(request, "entry.html", relations=await _relations(site, entry, at), at=moment, **details)


def _symbol_link(beside: Entry, name: str, keys: list[str], moment: str | None) -> str:
    """The page of a symbol in the listing of another, or a search if several have the name."""
    if len(keys) == 1:
        return links.entry(replace(beside, key=keys[0]), moment)
    return links.search(f"kind:symbol {links.terms(source=beside.source, name=name)}", at=moment)


async def _relations(
    site: Site, entry: Entry, at: datetime | None
) -> dict[str, tuple[str, list[tuple[str, str | None]]]]:
    """For each of a symbol's lists: its heading, and each name with its link, if it is indexed."""
    lists = {
        attr: [str(name) for name in names]
        for attr in _RELATIONS
        if entry.kind == "symbol" and isinstance(names := entry.attrs.get(attr), list) and names
    }
    known = await resolve_symbols(site.workspace, entry, {name for names in lists.values() for name in names}, at)
    moment = format_as_of(at) if at else None

    def link(name: str) -> str | None:
        return _symbol_link(entry, *known[name], moment) if name in known else None

    return {attr: (_RELATIONS[attr], [(name, link(name)) for name in names]) for attr, names in lists.items()}
