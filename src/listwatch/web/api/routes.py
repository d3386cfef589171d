"""The JSON API. openapi.py describes it."""

import asyncio
import json
import re
from functools import partial
from typing import Any

from aiohttp import web

from listwatch.errors import UsageError
from listwatch.query import parse_query
from listwatch.service import notifying
from listwatch.service.alerts import alerts
from listwatch.service.browsing import QUICK, holders_of
from listwatch.service.comparing import identify_checksums
from listwatch.service.searching import ChangeSearch, EntrySearch, suggestion
from listwatch.service.status import statuses
from listwatch.web import parameters
from listwatch.web.api.openapi import DIGEST, MAX_HASHES, MAX_LIMIT, PAGE, PER_HASH, SNAPSHOT, document
from listwatch.web.pages.compare import requested_diff
from listwatch.web.site import site_of

routes = web.RouteTableDef()

_encode = json.JSONEncoder(separators=(",", ":"), default=lambda record: record.to_json()).encode
_answer = partial(web.json_response, dumps=_encode)


@routes.get("/api/v1/search")
async def search_entries(request: web.Request) -> web.Response:
    entries = parameters.entry_search(request)
    found = await entries.page(_limit(request), parameters.text(request, "cursor") or None)
    meant = None if found.items else await suggestion(entries.workspace, entries.query, deadline=QUICK / 2)
    answer = {"items": [entry.to_json() for entry in found.items], "next": found.next}
    return _answer(
        answer | {"did_you_mean": meant} if meant else answer, headers={SNAPSHOT: str(found.snapshot.last_id)}
    )


@routes.get("/api/v1/search/packages")
async def search_packages(request: web.Request) -> web.Response:
    start, limit = parameters.number(request, "cursor") or 0, _limit(request)
    packages = await parameters.entry_search(request).by_package()
    following = start + limit if start + limit < len(packages) else None
    return _answer({"items": packages[start : start + limit], "next": following})


@routes.get("/api/v1/changes")
async def changes(request: web.Request) -> web.Response:
    limit, query = _limit(request), parameters.query(request, changes=True)
    since, after = parameters.moment(request, "since"), parameters.number(request, "after")
    found, following = await ChangeSearch(site_of(request).workspace, query, since, after).page(limit)
    return _answer({"items": [change.to_json() for change in found], "next": following})


@routes.get("/api/v1/alerts")
async def list_alerts(request: web.Request) -> web.Response:
    limit = _limit(request)
    found = await alerts(
        site_of(request).workspace,
        everything=parameters.flag(request, "all"),
        since=parameters.moment(request, "since"),
        package=parameters.text(request, "package") or None,
        before=parameters.number(request, "cursor"),
        limit=limit + 1,
    )
    following = found[limit - 1].id if len(found) > limit else None
    return _answer({"items": [alert.to_json() for alert in found[:limit]], "next": following})


@routes.get("/api/v1/hashes/{hex}")
async def one_hash(request: web.Request) -> web.Response:
    entries = EntrySearch(site_of(request).workspace, parse_query(_digest(request.match_info["hex"])))
    found = await entries.page(_limit(request), parameters.text(request, "cursor") or None)
    return _answer({"items": [entry.to_json() for entry in found.items], "next": found.next})


@routes.post("/api/v1/hashes")
async def many_hashes(request: web.Request) -> web.Response:
    try:
        sent = json.loads(await parameters.body(request))
    except (ValueError, RecursionError):
        sent = None
    given = sent.get("hashes") if isinstance(sent, dict) else None
    if not isinstance(given, list) or len(given) > MAX_HASHES:
        raise UsageError(f'the body must be JSON such as {{"hashes": ["…"]}}, with at most {MAX_HASHES:,} digests')
    digests = list(map(_digest, given))
    found = await holders_of(site_of(request).workspace, digests, PER_HASH + 1)
    items = [
        {"hash": digest, "entries": entries[:PER_HASH], "more": len(entries) > PER_HASH}
        for digest, entries in found.items()
    ]
    return await _long_answer({"items": items, "next": None})


@routes.post("/api/v1/identify")
async def identify(request: web.Request) -> web.Response:
    site = site_of(request)
    result = await identify_checksums(site.workspace, site.large_requests, await parameters.body(request))
    notes = [*result.disagreements, *result.notes]
    return await _long_answer({"items": result.findings, "next": None, "releases": result.releases, "notes": notes})


@routes.get("/api/v1/diff")
async def diff(request: web.Request) -> web.Response:
    start = parameters.number(request, "cursor") or 0
    end = start + (parameters.number(request, "limit", 1, MAX_LIMIT) or MAX_LIMIT)
    async with requested_diff(request) as result:
        return await _long_answer(
            {
                "items": result.rows[start:end],
                "next": end if end < len(result.rows) else None,
                **{name: getattr(result, name) for name in ("a", "b", "size_difference", "size_exact", "notes")},
            }
        )


@routes.get("/api/v1/sources")
async def sources(request: web.Request) -> web.Response:
    return _answer({"items": [status.to_json() for status in await statuses(site_of(request).workspace)], "next": None})


@routes.get("/api/v1/targets")
async def targets(request: web.Request) -> web.Response:
    return _answer(
        {"items": [it.to_json() for it in await notifying.targets(site_of(request).workspace)], "next": None}
    )


@routes.get("/api/v1/set-aside")
async def set_aside(request: web.Request) -> web.Response:
    messages = await notifying.set_aside(site_of(request).workspace)
    return _answer({"items": [it.to_json() for it in messages], "next": None})


@routes.get("/api/v1/openapi.json")
async def openapi(request: web.Request) -> web.Response:
    return _answer(document(has_token=bool(site_of(request).settings.token)))


async def _long_answer(answer: dict[str, Any]) -> web.Response:
    """Encode on another thread. Records are left as they are: the event loop gets in at each call of `to_json`."""
    return web.json_response(text=await asyncio.to_thread(_encode, answer))


def _limit(request: web.Request) -> int:
    return parameters.number(request, "limit", 1, MAX_LIMIT) or PAGE


def _digest(given: object) -> str:
    if not isinstance(given, str) or not re.fullmatch(DIGEST, given):
        raise UsageError(f"{str(given)[:80]!r} is not a SHA-256 or SHA-1 digest in hex")
    return given.lower()
