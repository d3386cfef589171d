"""The timeline of changes, as a page and as an Atom feed."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from aiohttp import web

from listwatch.errors import ListwatchError, QueryError
from listwatch.model.report import SourceStatus
from listwatch.present.alerts import summary
from listwatch.present.timeline import Line
from listwatch.present.wording import listing_label
from listwatch.query import Query, parse_query
from listwatch.query.tree import all_of, outline
from listwatch.service.browsing import QUICK, ChangeLines, filter_counts, newest_lines, previous_releases, settled_lines
from listwatch.service.searching import suggestion
from listwatch.service.status import gravest_first, statuses
from listwatch.text.purl import project_of
from listwatch.text.strings import counted
from listwatch.text.times import EPOCH, rfc3339
from listwatch.web import auth, links, parameters, values
from listwatch.web.api.openapi import MAX_LIMIT, PAGE
from listwatch.web.atom import FeedItem, feed_response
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
_TROUBLES = {
    "broken": "its source file cannot be used, so it is not crawled",
    "unwatched": "its source file is gone, so it is no longer crawled",
    "overdue": "no daemon crawled it when it was due",
    "interrupted": "its last crawl did not finish, so changes may be missing",
}


class CrawlLines(NamedTuple):
    id: int
    source: str
    at: datetime | None
    #: Lines by the listing that they belong to; those that speak for themselves are under "".
    listings: dict[str, list[Line]]
    #: The line that stands for all those left out, if there is one.
    rest: list[Line]


@routes.get("/changes")
async def changes_page(request: web.Request) -> web.Response:
    asked: dict[str, Any] = {name: parameters.text(request, name) for name in ("q", "since", "expand", "before")}
    asked |= {"periods": _PERIODS | {asked["since"]: _PERIODS.get(asked["since"], f"Since {asked['since']}")}}
    try:
        timeline = await _timeline(request)
    except ListwatchError as error:
        asked |= {"error": str(error), "counts": {}, "shortcuts": _SHORTCUTS, "chosen": None}
        return page(request, "changes.html", status=status_of(error), **asked)
    return page(request, "changes.html", **timeline, **asked)


async def _timeline(request: web.Request) -> dict[str, Any]:
    site, query = site_of(request), parameters.query(request, changes=True)
    workspace, since = site.workspace, parameters.moment(request, "since")
    before, expand = parameters.number(request, "before"), parameters.flag(request, "expand")
    async with site.one_deadline():
        found = await newest_lines(workspace, query, _LINES, before=before, since=since, expand=expand)
    chosen, rest = _split_shortcut(query)
    filters = {
        name: Query(f"{rest.text} {text}".strip(), all_of(rest.root, parse_query(text, changes=True).root))
        for name, text in _SHORTCUTS.items()
    }
    sources = gravest_first(await statuses(workspace, problems=0))
    return {
        "crawls": _by_crawl(found.lines),
        "found": found,
        "shortcuts": {name: shortcut.text for name, shortcut in filters.items()},
        "chosen": chosen,
        "previous": await previous_releases(workspace, found.lines),
        "counts": await filter_counts(workspace, filters, since),
        "troubled": [(it, text) for it in sources if (text := _trouble(it))],
        "meant": None if found.lines else await suggestion(workspace, query, changes=True, deadline=QUICK / 2),
        "line_link": partial(_line_link, query=query),
        "feed": feed_link(site, query.text),
    }


def _split_shortcut(query: Query) -> tuple[str, Query]:
    """The shortcut that the query holds, and the rest of it, which stays when another shortcut is chosen."""
    for name, text in _SHORTCUTS.items():
        before, found, after = f" {query.text} ".rpartition(f" {text} ")
        if text and found:
            # What was cut may have stood in a phrase or a group, or after an operator.
            with suppress(QueryError):
                rest = parse_query(f"{before} {after}".strip(), changes=True)
                whole = all_of(rest.root, parse_query(text, changes=True).root)
                if outline(whole) == outline(query.root):
                    return name, rest
    return "Everything", query


def _trouble(source: SourceStatus) -> str | None:
    """What the log may lack of a source; None if nothing. The last crawl's faults count while the next one runs."""
    if source.state in _TROUBLES or source.state == "disabled" or not (crawl := source.latest_crawl):
        return _TROUBLES.get(source.state)
    phrases = [f"{counted(crawl.held, 'removal')} held, and not shown here until confirmed"] * bool(crawl.held)
    if source.failures or source.state == "failing":
        is_partial = crawl.pages and source.state != "failing"
        phrases.append(f"it could not be read{' whole' if is_partial else ''}, so changes may be missing")
    return "; ".join(phrases) or None


def _line_link(line: Line, query: Query) -> str:
    """The page of a single change's entry, or the changes that a folded line stands for."""
    change, entry = line.change, line.change.entry
    if not line.fold:
        return links.entry(entry)
    terms = [query.text, links.terms(crawl=change.crawl)]
    if line.fold == "rest":
        return links.to("/changes", q=_joined(terms))
    if line.fold == "update":
        terms.append(links.terms(project=project_of(entry.listing), baseline=False))
    elif line.fold == "mutation":
        terms.append(links.terms(listing=entry.listing, baseline=False))
    else:
        terms.append(links.terms(change=change.type, baseline=change.baseline, mutated=change.mutated))
    if line.fold in ("release", "withdrawal"):
        terms += [links.terms(package=entry.package), *["kind:=release"] * (line.fold == "withdrawal")]
    elif line.fold == "directory":
        terms.append(links.terms(listing=entry.listing))
        below = links.terms(path=line.folder)
        if line.is_flat:
            terms += [below, f"-path:{below.removeprefix('path:=')}*/*"] if line.folder else ["-path:*/*"]
            terms.append("-kind:=dir")
        elif line.folder:
            terms.append(f"({links.terms(path=line.folder[:-1])} {below})")
    return links.to("/changes", q=_joined(terms), expand="true")


def _joined(terms: list[str]) -> str:
    """The page's query, which comes first, with those of the other terms that it does not end with already."""
    query, added = terms[0], " ".join(terms[1:])
    return query if f" {query}".endswith(f" {added}") else f"{query} {added}".strip()


def _by_crawl(lines: Iterable[Line]) -> list[CrawlLines]:
    crawls: dict[int, CrawlLines] = {}
    for line in lines:
        change = line.change
        crawl = crawls.setdefault(change.crawl, CrawlLines(change.crawl, change.entry.source, change.at, {"": []}, []))
        if line.fold == "rest":
            crawl.rest.append(line)
            continue
        stands_alone = line.fold or change.entry.kind == "release" or not listing_label(change.entry)
        crawl.listings.setdefault("" if stands_alone else change.entry.listing, []).insert(0, line)
    return list(crawls.values())


def feed_link(site: Site, query: str) -> str:
    token = site.settings.token
    return links.to("/feed.atom", q=query.strip(), key=token and auth.feed_key(token, query))


@routes.get("/feed.atom", name="feed")
async def feed(request: web.Request) -> web.Response:
    site, query = site_of(request), parameters.query(request, changes=True)
    limit = parameters.number(request, "limit", 1, MAX_LIMIT) or 2 * PAGE
    async with site.one_deadline():
        found, ends = await settled_lines(site.workspace, query, limit)
    finished = {crawl: end.finished for crawl, end in ends.items()}
    items = [_item(line, finished.get(line.change.crawl), found, query) for line in found.lines]
    title, address = query.text or "all changes", links.to("/changes", q=query.text)
    return feed_response(request, title, items, page=address, own=feed_link(site, query.text))


def _item(line: Line, finished: datetime | None, found: ChangeLines, query: Query) -> FeedItem:
    change = line.change
    source, at = change.entry.source, rfc3339(change.at or EPOCH)
    details = [
        f"{field}: lost {old or 'nothing'}, gained {new or 'nothing'}" if is_list else f"{field}: {old} → {new}"
        for field, old, new, is_list in values.of_change(change)
    ]
    if line.fold:
        details = [line.text, *details] if line.fold == "mutation" and change.entry.kind == "release" else []
    details = [*map(summary, found.alerts.get(change.id, ())), *(details or [line.text])]
    # An interrupted crawl may never go on, so its lines are given. If it does, they must count as unread once more.
    is_partial = change.crawl in found.state.interrupted
    title = f"{source}: {line.text}" if line.fold == "rest" else f"{source}: {line.verb} {line.text}"
    return FeedItem(
        # The time keeps ids apart when an index is started afresh.
        name=f"listwatch:{source}:{change.id}:{at}" + f":{line.count}" * is_partial,
        title=title + " (so far: the crawl was interrupted)" * is_partial,
        at=finished or change.at or EPOCH,
        summary="; ".join(details),
        link=_line_link(line, query),
        category="more" if line.fold == "rest" else line.verb,
    )
