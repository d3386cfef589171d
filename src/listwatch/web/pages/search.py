"""The search page, and the front page that it is until something is asked."""

from typing import Any, NamedTuple

from aiohttp import web

from listwatch.errors import DeadlineExceeded, ListwatchError, QueryError, StoreUnavailable
from listwatch.model.entry import Entry
from listwatch.model.names import extension_of
from listwatch.query import Query, parse_query, quote_term
from listwatch.query.tree import conjuncts
from listwatch.service.browsing import QUICK
from listwatch.service.searching import EntrySearch
from listwatch.service.status import statuses
from listwatch.web import parameters
from listwatch.web.problems import status_of
from listwatch.web.rendering import page
from listwatch.web.site import Site, site_of

routes = web.RouteTableDef()

_PAGE = 40
_FACETS = ("kind", "source", "extension")
_CHOICES = 10
_ORDERS = {
    "": "Best match",
    "name": "Name",
    "-size": "Largest",
    "-modified": "Newest",
    "-last_changed": "Last changed",
}


class Choice(NamedTuple):
    value: str
    #: None where counting took too long.
    matches: int | None
    #: The query with this value chosen, or without it if it `is_chosen` already.
    query: str
    is_chosen: bool


@routes.get("/")
async def search_page(request: web.Request) -> web.Response:
    site = site_of(request)
    if not request.query.keys() & {"q", "sort", "at", "cursor"}:
        return page(request, "front.html", statuses=await statuses(site.workspace, problems=0))
    asked: dict[str, Any] = {name: parameters.text(request, name) for name in ("q", "sort", "at", "cursor")}
    orders = _ORDERS | {asked["sort"]: _ORDERS.get(asked["sort"], asked["sort"])}
    try:
        results = await _results(request, site, asked)
    except ListwatchError as error:
        context = {"error": str(error), "fits_changes": isinstance(error, QueryError) and _fits_changes(asked["q"])}
        return page(request, "search.html", status=status_of(error), orders=orders, **context, **asked)
    return page(request, "search.html", orders=orders, **results, **asked)


async def _results(request: web.Request, site: Site, asked: dict[str, str]) -> dict[str, Any]:
    query, at = parameters.query(request), parameters.moment(request, "at")
    entries = EntrySearch(site.workspace, query, at, asked["sort"] or None)
    found = await entries.page(_PAGE, asked["cursor"] or None)
    if not found.items:
        return {"found": found, "why_nothing": await EntrySearch(site.workspace, query).why_nothing(QUICK / 2)}
    counts = await _counts(entries)
    facets = {field: _facet(query, field, counts.get(field) or _seen(found.items, field)) for field in _FACETS}
    total = sum(filter(None, counts["kind"].values())) if counts else None
    return {"found": found, "facets": facets, "total": total}


async def _counts(entries: EntrySearch) -> dict[str, dict[str, int | None]]:
    """As many facets as can be counted quickly. The results are worth more than their counts."""
    counts: dict[str, dict[str, int | None]] = {}
    for field in _FACETS:
        try:
            limit = 0 if field == "kind" else 2 * _CHOICES
            found = await entries.count_by(field, limit, QUICK / 2)
        except (DeadlineExceeded, StoreUnavailable):
            break
        counts[field] = {str(value): matches for value, matches in found if value is not None}
    return counts


def _seen(entries: list[Entry], field: str) -> dict[str, int | None]:
    if field == "extension":
        return dict.fromkeys(filter(None, (extension_of(it.name) for it in entries if it.kind == "file")))
    return dict.fromkeys(getattr(entry, field) for entry in entries)


def _facet(query: Query, field: str, counts: dict[str, int | None]) -> list[Choice]:
    # A name that ends in a version has no extension worth offering.
    offered = [value for value in counts if not (field == "extension" and value.isdigit())]
    return [_choice(query, field, value, counts[value]) for value in offered[:_CHOICES]]


def _choice(query: Query, field: str, value: str, matches: int | None) -> Choice:
    term = quote_term(field, value)
    for spelling in (term, term.replace(":=", ":", 1)):
        before, found, after = f" {query.text} ".rpartition(f" {spelling} ")
        if found and _only_drops(query, without := f"{before} {after}".strip()):
            return Choice(value, matches, without, True)
    return Choice(value, matches, f"{query.text} {term}".strip(), False)


def _only_drops(query: Query, shorter: str) -> bool:
    """Whether a shorter query only lacks terms: not if what was cut was in a phrase or group, or after an operator."""
    try:
        return set(conjuncts(parse_query(shorter).root)) < set(conjuncts(query.root))
    except QueryError:
        return False


def _fits_changes(text: str) -> bool:
    """Whether a query fails only because it has a field of changes."""
    for changes in (False, True):
        try:
            parse_query(text, changes=changes)
        except QueryError:
            continue
        return changes
    return False
