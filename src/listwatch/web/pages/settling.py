"""The form by which alerts are acknowledged, approved and taken back, from whichever page shows them."""

from urllib.parse import parse_qsl, urlsplit

from aiohttp import web

from listwatch.errors import UsageError
from listwatch.present.alert_groups import AlertGroup, parse_ids
from listwatch.service import alerts as service
from listwatch.service.browsing import alerts_with_ids
from listwatch.web import auth, links, parameters
from listwatch.web.rendering import page
from listwatch.web.site import site_of

routes = web.RouteTableDef()

_LONGEST_NOTE = 1000
_ACTIONS = ("acknowledge", "approve", "undo")
_NO_ALERT = "the form does not name an alert: send it from the alert's page"


@routes.post("/alerts/ack")
async def settle(request: web.Request) -> web.Response:
    workspace, form = site_of(request).workspace, await parameters.form(request)
    action, note = form.get("action", "acknowledge"), form.get("note", "")
    if action not in _ACTIONS or not form.get("seen"):
        raise UsageError(_NO_ALERT)
    if len(note) > _LONGEST_NOTE:
        raise UsageError(f"the note is longer than {_LONGEST_NOTE:,} characters: shorten it")
    group = await _group(request, form.get("id", ""))
    if group is None:
        raise UsageError("there is no such alert: it may have been pruned, or its source forgotten")
    ids = [alert.id for alert in group.alerts]
    if action == "undo":
        await service.undo(workspace, ids, note)
        return _back(form, group, anchor=f"alert-{group.first.id}")
    if form["seen"] == group.revision:
        shown = {alert.id: alert.revision for alert in group.alerts}
        result = await service.acknowledge(workspace, ids, note, approve=action == "approve", shown=shown)
        if not result.changed:
            following = form.get("following", "")
            return _back(form, group, anchor=f"alert-{following if following.isdecimal() else group.first.id}")
        group = AlertGroup(result.changed)
    known = form.get("known", "").split() or None
    back = form.get("next", "")
    return page(request, "alert.html", status=409, group=group, has_changed=True, note=note, known=known, back=back)


async def just_settled(request: web.Request) -> AlertGroup | None:
    """The alerts whose form led to this page."""
    ids = parameters.text(request, "settled")
    return await _group(request, ids) if ids else None


async def _group(request: web.Request, ids: str) -> AlertGroup | None:
    try:
        numbers = parse_ids(ids)
    except ValueError:
        raise UsageError(_NO_ALERT) from None
    found = await alerts_with_ids(site_of(request).workspace, numbers)
    return AlertGroup(found) if found else None


def _back(form: dict[str, str], group: AlertGroup, anchor: str) -> web.Response:
    """To the page that the form was on, which is told what was settled."""
    target = urlsplit(auth.local_target(form.get("next", ""), links.alert(group.first.id)))
    asked = dict(parse_qsl(target.query, keep_blank_values=True)) | {"settled": group.ids}
    return auth.redirect(f"{links.to(target.path, **asked)}#{anchor}")
