"""The health of the sources, and one source's page."""

from aiohttp import web

from listwatch.service.browsing import changes_by_day, source_details
from listwatch.service.status import statuses
from listwatch.web import links, parameters
from listwatch.web.pages import chart
from listwatch.web.problems import Refusal
from listwatch.web.rendering import page
from listwatch.web.site import Site, site_of

routes = web.RouteTableDef()


@routes.get("/sources")
async def sources_page(request: web.Request) -> web.Response:
    site = site_of(request)
    sources = await statuses(site.workspace, problems=3)
    charts = await _charts(site, [status.name for status in sources])
    return page(request, "sources.html", statuses=sources, charts=charts, crawlable=_crawlable(site))


@routes.get("/source")
async def source_page(request: web.Request) -> web.Response:
    site, name = site_of(request), parameters.required(request, "name")
    status = next((status for status in await statuses(site.workspace) if status.name == name), None)
    if status is None:
        raise Refusal(404, f"there is no source {name!r}: the Sources page lists them")
    after = parameters.text(request, "after") if "after" in request.query else None
    details = await source_details(site.workspace, name, after)
    charts, is_asked = await _charts(site, [name]), parameters.flag(request, "asked")
    return page(
        request, "source.html", source=status, charts=charts, crawlable=_crawlable(site), is_asked=is_asked, **details
    )


@routes.post("/sources/crawl")
async def crawl_now(request: web.Request) -> web.Response:
    control, name = site_of(request).control, (await parameters.form(request)).get("name", "")
    if control is None:
        raise Refusal(409, "this server only reads the index: run `listwatch crawl`, or `listwatch daemon --listen`")
    if not control.crawl_now(name):
        raise Refusal(409, f"the daemon does not schedule {name!r}: see that its file exists, is valid and is enabled")
    raise web.HTTPSeeOther(links.to("/source", name=name, asked="true"))


async def _charts(site: Site, names: list[str]) -> dict[str, chart.Chart]:
    start = chart.first_day()
    days = await changes_by_day(site.workspace, start)
    return {name: chart.draw(days.get(name, {}), start) for name in names}


def _crawlable(site: Site) -> set[str]:
    return {name for name, source in site.config().sources.items() if site.control and source.enabled}
