"""The health of the sources, and one source's page."""

from aiohttp import web

from listwatch.store.browse.listings import source_listings
from listwatch.store.browse.sources import daily_changes, recent_crawls
from listwatch.web import links, parameters
from listwatch.web.pages import chart
from listwatch.web.problems import Refusal
from listwatch.web.rendering import page
from listwatch.web.site import Site, site_of

routes = web.RouteTableDef()

_LISTINGS, _CRAWLS = 100, 15


@routes.get("/sources")
async def sources_page(request: web.Request) -> web.Response:
    site = site_of(request)
    statuses = await site.statuses(problems=3)
    charts = await _charts(site, [status.name for status in statuses])
    return page(request, "sources.html", statuses=statuses, charts=charts, crawlable=_crawlable(site))


@routes.get("/source")
async def source_page(request: web.Request) -> web.Response:
    site, name = site_of(request), parameters.required(request, "name")
    status = next((status for status in await site.statuses() if status.name == name), None)
    if status is None:
        raise Refusal(404, f"there is no source {name!r}: the Sources page lists them")
    after = parameters.text(request, "after") if "after" in request.query else None
    listings = await source_listings(site.database, name, after=after, limit=_LISTINGS + 1)
    return page(
        request,
        "source.html",
        source=status,
        charts=await _charts(site, [name]),
        crawlable=_crawlable(site),
        crawls=await recent_crawls(site.database, name, limit=_CRAWLS),
        listings=listings[:_LISTINGS],
        has_more=len(listings) > _LISTINGS,
        is_asked=parameters.flag(request, "asked"),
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
    days = await daily_changes(site.database, start)
    return {name: chart.draw(days.get(name, {}), start) for name in names}


def _crawlable(site: Site) -> set[str]:
    return {name for name, source in site.config().sources.items() if site.control and source.enabled}
