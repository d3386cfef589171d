"""The search page, and the front page that it is until something is asked."""

from dataclasses import replace
from datetime import timedelta
from typing import Any, NamedTuple

from aiohttp import web

from listwatch.errors import DeadlineExceeded, ListwatchError, QueryError, StoreUnavailable
from listwatch.model.entry import Entry
from listwatch.model.names import extension_of
from listwatch.query import Query, parse_query, quote_term
from listwatch.query.tree import outline
from listwatch.service.browsing import QUICK
from listwatch.service.searching import EntrySearch, suggestion, withdrawals
from listwatch.service.status import overview
from listwatch.text.times import format_as_of, from_millis, now
from listwatch.web import parameters
from listwatch.web.problems import status_of
from listwatch.web.rendering import page
from listwatch.web.site import site_of

routes = web.RouteTableDef()

_PAGE, _PACKAGES = 40, 100
_FRONT_DAYS, _FRONT_ALERTS = 7, 5
_FACETS = ("kind", "source", "extension")
#: The most values that a facet offers.
_CHOICES = 200
_ORDERS = {
    "": "Best match",
    "name": "Name",
    "-size": "Largest",
    "-modified": "Newest",
    "-version": "Highest version",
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
    if not request.query.keys() & {"q", "sort", "at", "cursor", "group"}:
        state = await overview(site.workspace, now() - timedelta(days=_FRONT_DAYS), most_alerts=_FRONT_ALERTS)
        return page(request, "front.html", state=state, days=_FRONT_DAYS)
    asked: dict[str, Any] = {name: parameters.text(request, name) for name in ("q", "sort", "at", "cursor", "group")}
    orders = _ORDERS | {asked["sort"]: _ORDERS.get(asked["sort"], asked["sort"])}
    try:
        results = await _results(request, asked["cursor"])
    except ListwatchError as error:
        context = {"error": str(error), "fits_changes": isinstance(error, QueryError) and _fits_changes(asked["q"])}
        return page(request, "search.html", status=status_of(error), orders=orders, **context, **asked)
    return page(request, "search.html", orders=orders, **results, **asked)


async def _results(request: web.Request, cursor: str) -> dict[str, Any]:
    entries = parameters.entry_search(request)
    workspace, query = entries.workspace, entries.query
    found = await entries.page(_PAGE, cursor or None)
    # The counts, the export and every link show what the page shows: a crawl may be writing, and an age moves on.
    at = None if found.snapshot.at is None else from_millis(found.snapshot.at)
    entries = replace(entries, at=at, snapshot=found.snapshot.last_id)
    shown = {"found": found, "moment": at and format_as_of(at)}
    if not found.items:
        meant = await suggestion(workspace, query, deadline=QUICK / 2)
        reason = await entries.why_nothing(QUICK / 2)
        last_match = await entries.last_match(QUICK / 2) if reason == "gone" else None
        return shown | {"why_nothing": reason, "meant": meant, "last_match": last_match}
    if parameters.text(request, "group"):
        parameters.choice(request, "group", ("package",))
        return shown | await _packages(entries, parameters.number(request, "start") or 0)
    counts = await _counts(entries)
    return shown | {
        "facets": {field: _facet(query, field, counts.get(field) or _seen(found.items, field)) for field in _FACETS},
        "cut_facets": [field for field in counts if len(counts[field]) > _CHOICES],
        "total": sum(filter(None, counts["kind"].values())) if counts else None,
        "withdrawn": await withdrawals(workspace, (entry.listing for entry in found.items), at),
    }


async def _packages(entries: EntrySearch, start: int) -> dict[str, Any]:
    def narrowed(project: str) -> str:
        choice = _choice(entries.query, "project", project, None)
        return entries.query.text if choice.is_chosen else choice.query

    packages = await entries.by_package()
    return {
        "narrowed": narrowed,
        "packages": packages[start : start + _PACKAGES],
        "total": len(packages),
        "start": start,
        "preceding": max(0, start - _PACKAGES),
        "following": start + _PACKAGES if start + _PACKAGES < len(packages) else None,
    }


async def _counts(entries: EntrySearch) -> dict[str, dict[str, int | None]]:
    """As many facets as can be counted quickly. The results are worth more than their counts."""
    counts: dict[str, dict[str, int | None]] = {}
    for field in _FACETS:
        try:
            limit = 0 if field == "kind" else _CHOICES + 2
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
    # What ends a name such as libz.so.1 is seldom wanted, so it is offered last.
    offered = sorted(counts, key=lambda value: field == "extension" and value.isdigit())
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
        return outline(parse_query(shorter).root) < outline(query.root)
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
