"""The alerts, as pages and as an Atom feed, and acknowledging one."""

import re
from typing import NamedTuple

from aiohttp import web

from listwatch.errors import UsageError
from listwatch.model.alert import Alert
from listwatch.present.alerts import headline
from listwatch.service import alerts as service
from listwatch.text.times import EPOCH, rfc3339
from listwatch.web import auth, links, parameters
from listwatch.web.api.openapi import MAX_LIMIT, PAGE
from listwatch.web.atom import FeedItem, feed_response
from listwatch.web.problems import Refusal
from listwatch.web.rendering import page
from listwatch.web.site import site_of

routes = web.RouteTableDef()

_LONGEST_NOTE = 1000


class AlertView(NamedTuple):
    """Which alerts a page or a feed shows, as its parameters spell it."""

    all: str
    package: str

    @classmethod
    def asked(cls, request: web.Request) -> "AlertView":
        return cls("true" if parameters.flag(request, "all") else "", parameters.text(request, "package").strip())

    async def read(self, request: web.Request, limit: int, before: int | None = None) -> list[Alert]:
        workspace, package = site_of(request).workspace, self.package or None
        return await service.alerts(workspace, everything=bool(self.all), package=package, before=before, limit=limit)

    def page_link(self, before: int | None = None) -> str:
        return links.to("/alerts", all=self.all, package=self.package, before=before)

    def feed_link(self, request: web.Request) -> str:
        token = site_of(request).settings.token
        return links.to("/alerts.atom", all=self.all, package=self.package, key=token and auth.alerts_key(token, *self))


@routes.get("/alerts")
async def alerts_page(request: web.Request) -> web.Response:
    workspace, view, before = site_of(request).workspace, AlertView.asked(request), parameters.number(request, "before")
    found, done = await view.read(request, PAGE + 1, before), parameters.number(request, "acknowledged")
    acknowledged = await service.alert(workspace, done) if done else None
    return page(
        request,
        "alerts.html",
        view=view,
        before=before,
        alerts=found[:PAGE],
        older=view.page_link(found[PAGE - 1].id) if len(found) > PAGE else None,
        feed=view.feed_link(request),
        open_alerts=await service.open_count(workspace),
        waiting=await service.waiting_counts(workspace),
        acknowledged=acknowledged if acknowledged and acknowledged.acknowledged else None,
    )


@routes.get("/alert")
async def alert_page(request: web.Request) -> web.Response:
    parameters.required(request, "id")
    number = parameters.number(request, "id") or 0
    if not (alert := await service.alert(site_of(request).workspace, number)):
        raise Refusal(404, f"there is no alert {number}: it may have been pruned, or its source forgotten")
    return page(request, "alert.html", alert=alert)


@routes.post("/alerts/ack")
async def acknowledge(request: web.Request) -> web.Response:
    form = await parameters.form(request)
    if not (re.fullmatch("[0-9]{1,18}", form.get("id", "")) and form.get("seen")):
        raise UsageError("the form does not name an alert: send it from the alert's page")
    if len(note := form.get("note", "")) > _LONGEST_NOTE:
        raise UsageError(f"the note is longer than {_LONGEST_NOTE:,} characters: shorten it")
    number = int(form["id"])
    if (await service.acknowledge(site_of(request).workspace, [number], note, shown={number: form["seen"]})).changed:
        raise UsageError(f"alert {number} has gained a reason since it was shown: read it again first")
    return auth.redirect(form.get("next", ""), links.alert(number))


@routes.get("/alerts.atom", name="alerts_feed")
async def feed(request: web.Request) -> web.Response:
    view = AlertView.asked(request)
    found = await view.read(request, parameters.number(request, "limit", 1, MAX_LIMIT) or 2 * PAGE)
    title = ("all alerts" if view.all else "open alerts") + (f" on {view.package}" if view.package else "")
    return feed_response(request, title, list(map(_item, found)), page=view.page_link(), own=view.feed_link(request))


def _item(alert: Alert) -> FeedItem:
    return FeedItem(
        # An alert that gains a high reason is open again, and takes a new `sequence`: a reader shows it as unread.
        name=f"listwatch:alert:{alert.id}:{alert.sequence}:{rfc3339(alert.at)}",
        title=f"{alert.source}: {alert.level} alert on {headline(alert)}",
        at=alert.at or EPOCH,
        summary="; ".join(f"{reason.rule}: {reason.text}" for reason in alert.reasons),
        link=links.alert(alert.id),
        category=alert.level,
    )
