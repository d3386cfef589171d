"""The pages of what the index holds: a package's releases, a listing, and an entry."""

from aiohttp import web

from listwatch.errors import UsageError
from listwatch.model.entry import Entry
from listwatch.service.browsing import (
    dependants_query,
    entry_details,
    listing_details,
    package_listings,
    resolve_symbols,
)
from listwatch.text.purl import parse_purl
from listwatch.web import links, parameters
from listwatch.web.problems import Refusal
from listwatch.web.rendering import page
from listwatch.web.site import Site, site_of

routes = web.RouteTableDef()

_ROWS = 200
_HISTORY, _PLACES = 50, 10
_RELATIONS = {"referenced_by": "Referenced by", "references": "References"}


@routes.get("/listing")
async def listing_page(request: web.Request) -> web.Response:
    site = site_of(request)
    source, name, path = (parameters.text(request, name) for name in ("source", "listing", "path"))
    version = parameters.number(request, "id")
    after = None if version is None else (parameters.text(request, "after"), version)
    details = await listing_details(site.workspace, source, name, path, after, rows=_ROWS)
    if details is None:
        raise Refusal(404, "the index has no such listing: it may have been pruned, or its source forgotten")
    return page(request, "listing.html", path=path, **details)


@routes.get("/package")
async def package_page(request: web.Request) -> web.Response:
    try:
        purl = parse_purl(parameters.required(request, "purl"))
    except ValueError as error:
        raise UsageError(str(error)) from None
    listings = await package_listings(site_of(request).workspace, purl)
    if purl.version and len(listings) == 1:
        raise web.HTTPSeeOther(links.listing(listings[0].source, listings[0].name))
    return page(request, "package.html", purl=purl, listings=listings, requires=dependants_query(purl))


@routes.get("/entry")
async def entry_page(request: web.Request) -> web.Response:
    site = site_of(request)
    source, listing, kind, key = (parameters.text(request, name) for name in ("source", "listing", "kind", "key"))
    details = await entry_details(site.workspace, source, (listing, kind, key), history=_HISTORY, places=_PLACES)
    if details is None:
        raise Refusal(404, "the index has no such entry: it may have been pruned, or its source forgotten")
    return page(request, "entry.html", relations=await _relations(site, details["entry"]), **details)


async def _relations(site: Site, entry: Entry) -> dict[str, tuple[str, list[tuple[str, str]]]]:
    """For each of a symbol's lists: its heading, and each name with its link."""
    lists = {
        attr: [str(name) for name in names]
        for attr in _RELATIONS
        if entry.kind == "symbol" and isinstance(names := entry.attrs.get(attr), list) and names
    }
    known = await resolve_symbols(site.workspace, entry, {name for names in lists.values() for name in names})

    def link(name: str) -> str:
        full, keys = known.get(name, ("", []))
        if len(keys) == 1:
            return links.to("/entry", source=entry.source, listing=entry.listing, kind="symbol", key=keys[0])
        named = links.terms(name=full) if full else links.terms(name=name).replace(":=", ":", 1)
        return links.search(f"kind:symbol {links.terms(source=entry.source)} {named}")

    return {attr: (_RELATIONS[attr], [(name, link(name)) for name in names]) for attr, names in lists.items()}
