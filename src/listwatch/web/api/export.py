"""Every match of a query as one download, streamed."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from functools import partial

from aiohttp import web

from listwatch.model.entry import Change, Entry
from listwatch.present.cells import CHANGE_KEYS, ENTRY_KEYS
from listwatch.present.export import csv_lines, exported, json_lines
from listwatch.service.searching import ChangeSearch
from listwatch.web import parameters
from listwatch.web.api.openapi import EXPORT_TYPES
from listwatch.web.site import site_of

routes = web.RouteTableDef()

_log = logging.getLogger(__name__)


@routes.get("/api/v1/search/export", allow_head=False)
async def export_entries(request: web.Request) -> web.StreamResponse:
    return await _send(request, "entries", parameters.entry_search(request).stream(), ENTRY_KEYS)


@routes.get("/api/v1/changes/export", allow_head=False)
async def export_changes(request: web.Request) -> web.StreamResponse:
    since, after = parameters.moment(request, "since"), parameters.number(request, "after")
    query = parameters.query(request, changes=True)
    changes = ChangeSearch(site_of(request).workspace, query, since, after).stream()
    return await _send(request, "changes", changes, CHANGE_KEYS)


async def _send(
    request: web.Request, name: str, records: AsyncIterator[Entry | Change], keys: Sequence[str]
) -> web.StreamResponse:
    extension = parameters.choice(request, "format", list(EXPORT_TYPES))
    chunks = _chunks(records, keys if extension == "csv" else None)
    # Until the first chunk is ready, an error can still be a proper answer.
    first = await anext(chunks)
    response = web.StreamResponse(headers={"Content-Disposition": f'attachment; filename="{name}.{extension}"'})
    response.content_type, response.charset = EXPORT_TYPES[extension], "utf-8"
    await response.prepare(request)
    try:
        await response.write(first)
        async for chunk in chunks:
            await response.write(chunk)
            await asyncio.sleep(0)
    except Exception as error:
        if not isinstance(error, ConnectionError):
            _log.warning("an export of %s was cut short: %s", name, error)
        # Ending the body in the usual way would pass a part off as the whole.
        if request.transport:
            request.transport.abort()
    return response


async def _chunks(records: AsyncIterator[Entry | Change], columns: Sequence[str] | None) -> AsyncIterator[bytes]:
    """CSV with these columns, or JSON lines. There is always a last chunk, even if it is empty."""
    header = ",".join(columns) + "\r\n" if columns else ""
    async for _, text in exported(records, partial(csv_lines, columns, line_end="\r\n") if columns else json_lines):
        yield (header + text).encode()
        header = ""
    yield header.encode()
