"""The alerts, as pages and as an Atom feed."""

from collections import Counter
from functools import partial
from typing import NamedTuple

from aiohttp import web

from listwatch.model.alert import Alert
from listwatch.present.alert_groups import AlertGroup
from listwatch.present.alerts import headline
from listwatch.service import alerts as service
from listwatch.service.browsing import alert_page_of
from listwatch.text.times import EPOCH, rfc3339
from listwatch.web import auth, links, parameters
from listwatch.web.api.openapi import MAX_LIMIT, PAGE
from listwatch.web.atom import FeedItem, feed_response
from listwatch.web.pages.settling import just_settled
from listwatch.web.problems import Refusal
from listwatch.web.rendering import page
from listwatch.web.site import site_of

routes = web.RouteTableDef()

#: The most sources that are offered as filters.
_MOST_CHOICES = 30


class AlertView(NamedTuple):
    """Which alerts a page or a feed shows, as its parameters spell it."""

    all: str
    package: str
    source: str
    rule: str

    @classmethod
    def asked(cls, request: web.Request) -> "AlertView":
        narrowing = (parameters.text(request, name).strip() for name in ("package", "source", "rule"))
        return cls("true" if parameters.flag(request, "all") else "", *narrowing)

    async def read(self, request: web.Request, limit: int, before: int | None = None) -> list[Alert]:
        return await service.alerts(
            site_of(request).workspace,
            everything=bool(self.all),
            package=self.package or None,
            source=self.source or None,
            rule=self.rule or None,
            before=before,
            limit=limit,
        )

    def link(self, **changed: object) -> str:
        return links.to("/alerts", **self._asdict() | changed)

    def feed_link(self, request: web.Request) -> str:
        token = site_of(request).settings.token
        return links.to("/alerts.atom", **self._asdict(), key=token and auth.alerts_key(token, self._asdict()))


@routes.get("/alerts")
async def alerts_page(request: web.Request) -> web.Response:
    workspace, view, before = site_of(request).workspace, AlertView.asked(request), parameters.number(request, "before")
    found = await alert_page_of(partial(view.read, request), PAGE, before)
    groups, settled = found.groups, await just_settled(request)
    if settled and (view.all or not settled.first.acknowledged):
        # They are in the list.
        settled = None
    return page(
        request,
        "alerts.html",
        view=view,
        before=before,
        groups=groups,
        older=found.older and view.link(before=found.older),
        feed=view.feed_link(request),
        open_alerts=await service.open_count(workspace),
        filters=await _filters(request, view),
        waiting=await service.waiting_counts(workspace),
        settled=settled,
        settled_place=settled and sum(group.first.id > settled.first.id for group in groups),
    )


async def _filters(request: web.Request, view: AlertView) -> dict[str, dict[str, int]]:
    """The sources and rules to narrow by, each with the open alerts that choosing it would leave."""
    found = await view._replace(all="", source="", rule="").read(request, 0)
    sources, rules = Counter[str](), Counter[str]()
    for alert in found:
        own_sources, own_rules = {it.source for it in alert.affects}, {reason.rule for reason in alert.reasons}
        if not view.rule or view.rule in own_rules:
            sources.update(own_sources)
        if not view.source or view.source in own_sources:
            rules.update(own_rules)
    return {"source": _choices(sources, view.source), "rule": _choices(rules, view.rule)}


def _choices(counts: Counter[str], chosen: str) -> dict[str, int]:
    names = {name for name, _ in counts.most_common(_MOST_CHOICES)}.union(filter(None, [chosen]))
    return {name: counts[name] for name in sorted(names)}


@routes.get("/alert")
async def alert_page(request: web.Request) -> web.Response:
    parameters.required(request, "id")
    number = parameters.number(request, "id") or 0
    if not (alert := await service.alert(site_of(request).workspace, number)):
        raise Refusal(404, f"there is no alert {number}: it may have been pruned, or its source forgotten")
    return page(request, "alert.html", group=AlertGroup([alert]), has_changed=False, note="", known=None, back="")


@routes.get("/alerts.atom", name="alerts_feed")
async def feed(request: web.Request) -> web.Response:
    view = AlertView.asked(request)
    found = await view.read(request, parameters.number(request, "limit", 1, MAX_LIMIT) or 2 * PAGE)
    title = ("all alerts" if view.all else "open alerts") + (f" on {view.package}" if view.package else "")
    return feed_response(request, title, list(map(_item, found)), page=view.link(), own=view.feed_link(request))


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
