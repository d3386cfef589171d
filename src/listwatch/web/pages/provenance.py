"""The Compare and Identify pages."""

import asyncio
from collections import Counter
from contextlib import AbstractAsyncContextManager
from typing import get_args

from aiohttp import web

from listwatch.diff.rows import DifferenceType
from listwatch.errors import ListwatchError
from listwatch.service import comparing
from listwatch.service.comparing import Diff
from listwatch.service.searching import withdrawals
from listwatch.web import parameters
from listwatch.web.problems import status_of
from listwatch.web.rendering import page
from listwatch.web.site import site_of

routes = web.RouteTableDef()

_ROWS, _FINDINGS = 300, 1000
_TYPES = tuple(sorted(get_args(DifferenceType)))


@routes.get("/diff")
async def diff_page(request: web.Request) -> web.Response:
    asked = {name: parameters.text(request, name) for name in ("a", "b", "wheel", "callers", "type")}
    if not (asked["a"].strip() and asked["b"].strip()):
        return page(request, "diff.html", asked=asked, diff=None)
    try:
        start = parameters.number(request, "start") or 0
        asked["callers"] = "true" if parameters.flag(request, "callers") else ""
        asked["type"] = asked["type"].strip() and parameters.choice(request, "type", _TYPES)
        async with requested_diff(request) as diff:
            return await _diff_rows(request, asked, diff, start)
    except ListwatchError as error:
        return page(request, "diff.html", status=status_of(error), asked=asked, error=str(error), diff=None)


async def _diff_rows(request: web.Request, asked: dict[str, str], diff: Diff, start: int) -> web.Response:
    rows = [row for row in diff.rows if row.type == asked["type"]] if asked["type"] else diff.rows
    return await asyncio.to_thread(
        page,
        request,
        "diff.html",
        asked=asked,
        diff=diff,
        types=_TYPES,
        counts=Counter(row.type for row in diff.rows),
        rows=rows[start : start + _ROWS],
        start=start,
        preceding=max(0, start - _ROWS) if start else None,
        total=len(rows),
        withdrawn=await withdrawals(site_of(request).workspace, (diff.a, diff.b)),
        following=start + _ROWS if start + _ROWS < len(rows) else None,
    )


def requested_diff(request: web.Request) -> AbstractAsyncContextManager[Diff]:
    site = site_of(request)
    a, b = (parameters.with_offset(parameters.required(request, side).strip()) for side in "ab")
    wheel, callers = parameters.text(request, "wheel").strip(), parameters.flag(request, "callers")
    return comparing.served_diff(site.workspace, site.large_requests, a, b, wheel=wheel or None, callers=callers)


@routes.get("/identify")
@routes.post("/identify")
async def identify_page(request: web.Request) -> web.Response:
    site, is_posted = site_of(request), request.method == "POST"
    text = (await parameters.form(request)).get("digests", "") if is_posted else parameters.text(request, "digests")
    try:
        result = await comparing.identify_checksums(site.workspace, site.large_requests, text) if text.strip() else None
    except ListwatchError as error:
        return page(request, "identify.html", status=status_of(error), text=text, error=str(error), result=None)
    findings = result.findings if result else []
    counts = Counter(finding.verdict for finding in findings)
    shown = findings[:_FINDINGS]
    named = [purl for it in shown for purl in (it.package or "", *it.candidates[:5])]
    withdrawn = await withdrawals(site.workspace, named)
    return await asyncio.to_thread(
        page, request, "identify.html", text=text, result=result, findings=shown, counts=counts, withdrawn=withdrawn
    )
