"""The health of the sources and one source's page, with a small bar chart of changes by day."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from typing import Any, NamedTuple, NoReturn

from aiohttp import web

from listwatch.service import notifying
from listwatch.service.alerts import open_counts
from listwatch.service.browsing import Day, changes_by_day, source_details
from listwatch.service.holds import held_removals
from listwatch.service.searching import withdrawals
from listwatch.service.status import last_answers, statuses
from listwatch.text.strings import counted
from listwatch.text.times import now
from listwatch.web import links, parameters
from listwatch.web.problems import Refusal
from listwatch.web.rendering import page
from listwatch.web.site import Control, Site, site_of

routes = web.RouteTableDef()

DAYS, HEIGHT = 30, 40
_THINNEST = 2
_TYPES = ("added", "changed", "removed")
#: Held removals on one page.
_HELD = 50


class Bar(NamedTuple):
    label: str
    #: From the bottom up: the type of change, the top edge and the height.
    parts: list[tuple[str, float, float]]
    was_crawled: bool
    has_failed: bool


class Chart(NamedTuple):
    bars: list[Bar]
    total: int
    height: int = HEIGHT


@routes.get("/sources")
async def sources_page(request: web.Request) -> web.Response:
    site = site_of(request)
    sources = await statuses(site.workspace, problems=3)
    charts = await _charts(site, [status.name for status in sources])
    targets = await notifying.targets(site.workspace)
    shown: dict[str, Any] = {
        "charts": charts,
        "crawlable": _crawlable(site),
        "open_alerts": (await open_counts(site.workspace))[0],
    }
    return page(request, "sources.html", statuses=sources, targets=targets, **shown)


@routes.get("/source")
async def source_page(request: web.Request) -> web.Response:
    site, name = site_of(request), parameters.required(request, "name")
    # Asked first, so that once the page stops speaking of a crawl, it shows that crawl's results.
    progress = site.control and site.control.progress(name)
    status = next((status for status in await statuses(site.workspace) if status.name == name), None)
    if status is None:
        raise Refusal(404, f"there is no source {name!r}: the Sources page lists them")
    after = parameters.text(request, "after") if "after" in request.query else None
    start = parameters.number(request, "held") or 0
    details = await source_details(site.workspace, name, after)
    details["withdrawn"] = await withdrawals(site.workspace, (it.name for it in details["listings"]))
    details |= {"held": await held_removals(site.workspace, name, limit=start + _HELD), "start": start}
    details |= {"charts": await _charts(site, [name]), "crawlable": _crawlable(site), "progress": progress}
    details["open_alerts"] = (await open_counts(site.workspace))[0]
    details["failed_pages"] = await last_answers(site.workspace, name)
    return page(request, "source.html", source=status, **details)


@routes.post("/sources/crawl")
async def crawl_now(request: web.Request) -> web.Response:
    name = (await parameters.form(request)).get("name", "")
    _ask(_control(request).crawl_now, name)


@routes.post("/sources/accept")
async def accept_removals(request: web.Request) -> web.Response:
    control, form = _control(request), await parameters.form(request)
    held = await held_removals(site_of(request).workspace, name := form.get("name", ""), limit=0)
    if held is None:
        raise Refusal(409, f"{name!r} holds no removals now: its page shows what became of them")
    if form.get("count") != str(held.count):
        raise Refusal(409, f"what {name!r} holds has changed since its page was shown: look at it again")
    _ask(control.accept_removals, name)


def _control(request: web.Request) -> Control:
    if (control := site_of(request).control) is None:
        raise Refusal(409, "this server only reads the index: run `listwatch crawl`, or `listwatch daemon --listen`")
    return control


def _ask(action: Callable[[str], bool], name: str) -> NoReturn:
    """Have the daemon act on a source, and lead to the source's page."""
    if not action(name):
        raise Refusal(409, f"the daemon does not schedule {name!r}: see that its file exists, is valid and is enabled")
    raise web.HTTPSeeOther(links.source(name))


async def _charts(site: Site, names: list[str]) -> dict[str, Chart]:
    start = first_day()
    days = await changes_by_day(site.workspace, start)
    return {name: draw(days.get(name, {}), start) for name in names}


def _crawlable(site: Site) -> set[str]:
    return {name for name, source in site.config().sources.items() if site.control and source.enabled}


def first_day() -> datetime:
    return now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=DAYS - 1)


def draw(days: Mapping[int, Day], start: datetime) -> Chart:
    totals = [day.added + day.changed + day.removed for day in days.values()]
    # Room is kept for each part's least height, so that one removal shows beside a thousand additions.
    scale = (HEIGHT - _THINNEST * len(_TYPES)) / max([1, *totals])
    bars = []
    for number in range(DAYS):
        day = days.get(number, Day())
        counts = {name: count for name in _TYPES if (count := getattr(day, name))}
        top, parts = float(HEIGHT), []
        for name, count in counts.items():
            top -= (height := _THINNEST + count * scale)
            parts.append((name, round(top, 1), round(height, 1)))
        summary = ", ".join(f"{count:,} {name}" for name, count in counts.items())
        if day.failed:
            summary = f"{summary or 'none recorded'}; not read whole in {counted(day.failed, 'crawl')}"
        summary = summary or ("no changes" if number in days else "not crawled")
        label = f"{start + timedelta(days=number):%Y-%m-%d}: {summary}"
        bars.append(Bar(label, parts, number in days, bool(day.failed)))
    return Chart(bars, sum(totals))
