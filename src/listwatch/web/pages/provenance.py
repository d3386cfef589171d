"""The Identify page."""

import asyncio
from collections import Counter

from aiohttp import web

from listwatch.errors import ListwatchError
from listwatch.service import comparing
from listwatch.service.searching import withdrawals
from listwatch.web import parameters
from listwatch.web.problems import status_of
from listwatch.web.rendering import page
from listwatch.web.site import site_of

routes = web.RouteTableDef()

_FINDINGS = 1000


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
