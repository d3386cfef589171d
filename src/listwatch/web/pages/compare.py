"""The Compare page: the rows of a diff, the alert that led to it, and the changed lines on request."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any, get_args

from aiohttp import web

from listwatch.diff.rows import Difference, DifferenceType
from listwatch.diff.sides import names_release
from listwatch.ecosystems import ecosystem_of
from listwatch.errors import ListwatchError
from listwatch.model.alert import Alert
from listwatch.model.entry import package_of
from listwatch.model.patch import FilePatch, PatchOptions
from listwatch.service import alerts, comparing
from listwatch.service.comparing import Diff, DiffRequest
from listwatch.service.searching import withdrawals
from listwatch.text.purl import parse_purl, project_of
from listwatch.web import links, parameters
from listwatch.web.problems import status_of
from listwatch.web.rendering import page
from listwatch.web.site import site_of

routes = web.RouteTableDef()

_ROWS = 300
#: The most changed lines on one page, and of one file among several.
_MOST_LINES, _MOST_OF_ONE = 5_000, 1_000
_TYPES = tuple(sorted(get_args(DifferenceType)))
_LINES = ("named", "all")


@routes.get("/diff")
async def diff_page(request: web.Request) -> web.Response:
    asked = {name: parameters.text(request, name) for name in ("a", "b", "wheel", "callers", "type", "alert")}
    shown: dict[str, Any] = {"asked": asked, "diff": None, "alert": None}
    if not (asked["b"].strip() and (asked["a"].strip() or names_release(asked["b"]))):
        return page(request, "diff.html", **shown)
    try:
        start = parameters.number(request, "start") or 0
        asked["callers"] = "true" if parameters.flag(request, "callers") else ""
        asked["type"] = asked["type"].strip() and parameters.choice(request, "type", _TYPES)
        shown["alert"] = alert = await _alert(request, asked["b"])
        shown["here"] = links.to("/diff", **asked, **{it: parameters.text(request, it) for it in ("file", "lines")})
        options = _patch_options(request, alert)
        async with requested_diff(request, options, may_fetch=bool(options or alert)) as diff:
            shown |= _rows(diff, alert, asked["type"], start) | _lines(diff, options)
            shown["withdrawn"] = await withdrawals(site_of(request).workspace, (diff.a, diff.b))
            return await asyncio.to_thread(page, request, "diff.html", **shown)
    except ListwatchError as error:
        return page(request, "diff.html", status=status_of(error), error=str(error), **shown | {"diff": None})


def requested_diff(
    request: web.Request, patch: PatchOptions | None = None, *, may_fetch: bool = False
) -> AbstractAsyncContextManager[Diff]:
    """The diff that the parameters name. A release alone is compared with nothing."""
    site = site_of(request)
    is_alone = names_release(parameters.text(request, "b")) and not parameters.text(request, "a").strip()
    a = None if is_alone else parameters.with_offset(parameters.required(request, "a").strip())
    b = parameters.with_offset(parameters.required(request, "b").strip())
    wheel, callers = parameters.text(request, "wheel").strip(), parameters.flag(request, "callers")
    wanted = DiffRequest(a, b, wheel or None, callers, patch)
    return comparing.served_diff(site.workspace, site.large_requests, wanted, may_fetch=may_fetch)


async def _alert(request: web.Request, compared: str) -> Alert | None:
    """The alert that the link names. Its buttons must not stand above the diff of some other package."""
    number = parameters.number(request, "alert")
    alert = await alerts.alert(site_of(request).workspace, number) if number else None
    return alert if alert and alert.package and project_of(alert.package) == project_of(compared) else None


def _named_paths(alert: Alert | None) -> list[str]:
    return list(dict.fromkeys(path for reason in alert.reasons for path in reason.paths)) if alert else []


def _patch_options(request: web.Request, alert: Alert | None) -> PatchOptions | None:
    if path := parameters.text(request, "file"):
        return PatchOptions([path], is_literal=True)
    if not parameters.text(request, "lines"):
        return None
    if parameters.choice(request, "lines", _LINES) == "named":
        return PatchOptions(_named_paths(alert), is_literal=True)
    return PatchOptions()


def _rows(diff: Diff, alert: Alert | None, only_type: str, start: int) -> dict[str, Any]:
    named = _named_paths(alert)
    rows = [row for row in diff.rows if only_type in ("", row.type)]
    if alert:
        rows = _named_first(rows, named)
    return {
        "diff": diff,
        "named": named,
        "has_lines": _has_lines(diff),
        "types": _TYPES,
        "counts": Counter(row.type for row in diff.rows),
        "rows": rows[start : start + _ROWS],
        "start": start,
        "preceding": max(0, start - _ROWS) if start else None,
        "total": len(rows),
        "following": start + _ROWS if start + _ROWS < len(rows) else None,
    }


def _has_lines(diff: Diff) -> bool:
    """Whether both sides are releases whose files can be fetched, from an archive or each from its own address."""
    sides = list(filter(None, (diff.a, diff.b)))
    if not all(map(package_of, sides)):
        return False
    is_opened = all(ecosystem_of(parse_purl(side).type).is_judged for side in sides)
    return is_opened or any(row.entry.kind == "file" and row.entry.url for row in diff.rows)


def _named_first(rows: Sequence[Difference], named: Sequence[str]) -> list[Difference]:
    places = {path: place for place, path in enumerate(named)}
    return sorted(rows, key=lambda row: places.get(row.entry.key if row.entry.kind == "file" else "", len(places)))


def _lines(diff: Diff, options: PatchOptions | None) -> dict[str, Any]:
    """Each file of the patch, with how many of its lines the page has room for."""
    files: list[tuple[FilePatch, int]] = []
    room = _MOST_LINES
    if diff.patch and options:
        for file in (it for it in diff.patch.files if it.lines or it.notes or options.is_literal):
            count = len(file.lines) if len(options.paths) == 1 else min(len(file.lines), _MOST_OF_ONE, room)
            files.append((file, count))
            room -= count
    return {"files": files[:_ROWS], "files_left_out": max(0, len(files) - _ROWS)}
