"""An entry's page."""

import re

from aiohttp import web

from listwatch.model.entry import Entry
from listwatch.query import Query
from listwatch.query.tree import Exact
from listwatch.store.browse.listings import entry_history, find_listing, symbol_keys
from listwatch.store.search.entries import search
from listwatch.web import links, parameters
from listwatch.web.problems import Refusal
from listwatch.web.rendering import page
from listwatch.web.site import Site, site_of

routes = web.RouteTableDef()

_HISTORY, _PLACES = 50, 10
_RELATIONS = {"referenced_by": "Referenced by", "references": "References"}


@routes.get("/entry")
async def entry_page(request: web.Request) -> web.Response:
    site = site_of(request)
    source, listing, kind, key = (parameters.text(request, name) for name in ("source", "listing", "kind", "key"))
    history = await entry_history(site.database, source, (listing, kind, key), limit=_HISTORY + 1)
    if not history:
        raise Refusal(404, "the index has no such entry: it may have been pruned, or its source forgotten")
    entry = history[0].entry
    places = await _other_places(site, entry)
    return page(
        request,
        "entry.html",
        entry=entry,
        listing=await find_listing(site.database, source, listing),
        history=history[:_HISTORY],
        has_older=len(history) > _HISTORY,
        places=places[:_PLACES],
        has_more_places=len(places) > _PLACES,
        relations=await _relations(site, entry),
    )


async def _other_places(site: Site, entry: Entry) -> list[Entry]:
    digests = [Exact(name, value) for name in ("sha256", "sha1") if (value := getattr(entry, name))]
    if not digests:
        return []
    # Either digest alone is found through an index; their union is not.
    found = await search(site.database, Query(root=digests[0]), limit=_PLACES + 2)
    return [other for other in found.items if (other.source, other.identity) != (entry.source, entry.identity)]


async def _relations(site: Site, entry: Entry) -> dict[str, tuple[str, list[tuple[str, str]]]]:
    """For each of a symbol's lists: its heading, and each name with its link."""
    lists = {
        attr: [str(name) for name in names]
        for attr in _RELATIONS
        if entry.kind == "symbol" and isinstance(names := entry.attrs.get(attr), list) and names
    }
    # A name is written as seen from the symbol, so it may lie in any scope around that: the innermost first.
    scopes = ["", *(entry.name[: found.end()] for found in re.finditer(r"::|\.", entry.name[:500]))][::-1]
    wanted = {scope + name for names in lists.values() for name in names for scope in scopes}
    known = await symbol_keys(site.database, entry.source, entry.listing, wanted) if wanted else {}

    def link(name: str) -> str:
        full = next((scope + name for scope in scopes if scope + name in known), None)
        if full and len(known[full]) == 1:
            return links.to("/entry", source=entry.source, listing=entry.listing, kind="symbol", key=known[full][0])
        named = links.terms(name=full) if full else links.terms(name=name).replace(":=", ":", 1)
        return links.search(f"kind:symbol {links.terms(source=entry.source)} {named}")

    return {attr: (_RELATIONS[attr], [(name, link(name)) for name in names]) for attr, names in lists.items()}
