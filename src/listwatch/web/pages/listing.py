"""A listing's page, and the list of a package's releases."""

from typing import Any

from aiohttp import web

from listwatch.ecosystems.releases import is_same_release, is_sdist, listing_key
from listwatch.errors import UsageError
from listwatch.query import parse_query
from listwatch.store.browse.listings import Listing, entry_history, find_listing, project_listings
from listwatch.store.browse.tree import TreeCursor, other_kinds, read_level
from listwatch.store.search.entries import search
from listwatch.store.search.log import read_changes
from listwatch.text.purl import Purl, parse_purl
from listwatch.web import links, parameters
from listwatch.web.problems import Refusal
from listwatch.web.rendering import page
from listwatch.web.site import Site, site_of

routes = web.RouteTableDef()

_ROWS, _OF_A_KIND, _DEPENDANTS = 200, 100, 20


@routes.get("/listing")
async def listing_page(request: web.Request) -> web.Response:
    site = site_of(request)
    source, name, path = (parameters.text(request, name) for name in ("source", "listing", "path"))
    listing = await find_listing(site.database, source, name)
    if listing is None:
        raise Refusal(404, "the index has no such listing: it may have been pruned, or its source forgotten")
    version = parameters.number(request, "id")
    after = None if version is None else TreeCursor(parameters.text(request, "after"), version)
    is_top, purl = not path and not after, _release_purl(name)
    return page(
        request,
        "listing.html",
        listing=listing,
        path=path,
        is_top=is_top,
        purl=purl,
        level=await read_level(site.database, listing, path, after=after, limit=_ROWS),
        kinds=await other_kinds(site.database, listing, limit=_OF_A_KIND) if is_top else [],
        release=await _release(site, listing, purl) if purl and is_top else None,
    )


@routes.get("/package")
async def package_page(request: web.Request) -> web.Response:
    try:
        purl = parse_purl(parameters.required(request, "purl"))
    except ValueError as error:
        raise UsageError(str(error)) from None
    listings = await _newest_first(site_of(request), purl)
    if purl.version:
        listings = [it for it in listings if is_same_release(parse_purl(it.name), purl)]
    if purl.file_name:
        listings = [it for it in listings if parse_purl(it.name).file_name == purl.file_name]
    if purl.version and len(listings) == 1:
        raise web.HTTPSeeOther(links.listing(listings[0].source, listings[0].name))
    return page(request, "package.html", purl=purl, listings=listings, requires=_requires(purl))


async def _release(site: Site, listing: Listing, purl: Purl) -> dict[str, Any]:
    identity = (listing.name, "release", listing.name)
    latest = await entry_history(site.database, listing.source, identity, limit=1)
    others = [it for it in await _newest_first(site, purl) if it.id != listing.id]
    comparable = [it.name for it in others if it.name != listing.name and not is_sdist(parse_purl(it.name))]
    mutations = f"{links.terms(source=listing.source, listing=listing.name)} mutated:true"
    requires = _requires(purl)
    return {
        "latest": latest[0] if latest else None,
        "others": others,
        "comparable": [] if is_sdist(purl) else list(dict.fromkeys(comparable)),
        "mutations": mutations
        if await read_changes(site.database, parse_query(mutations, changes=True), limit=1)
        else None,
        "requires": requires,
        "dependants": await search(site.database, parse_query(requires), limit=_DEPENDANTS),
    }


async def _newest_first(site: Site, purl: Purl) -> list[Listing]:
    listings = [it for it in await project_listings(site.database, str(purl.project)) if _release_purl(it.name)]
    return sorted(listings, key=lambda it: (listing_key(it.name), it.source), reverse=True)


def _requires(purl: Purl) -> str:
    """The query for the releases of the same ecosystem that depend on a project."""
    return f"{links.terms(requires=purl.name)} package:pkg:{purl.type}/*"


def _release_purl(listing: str) -> Purl | None:
    try:
        return parse_purl(listing) if listing.startswith("pkg:") else None
    except ValueError:
        return None
