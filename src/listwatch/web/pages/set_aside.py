"""The messages that notification targets refused, with the buttons to send them again or give them up."""

from aiohttp import web

from listwatch.errors import UsageError
from listwatch.service import notifying
from listwatch.web import links, parameters
from listwatch.web.rendering import page
from listwatch.web.site import site_of

routes = web.RouteTableDef()

_MOST_MESSAGES = 100
_OUTCOMES = ("delivered", "discarded", "gone")


@routes.get("/set-aside")
async def set_aside_page(request: web.Request) -> web.Response:
    outcome = next((name for name in _OUTCOMES if name in request.query), None)
    return await _listing(request, outcome=outcome, number=outcome and parameters.number(request, outcome))


@routes.post("/set-aside")
async def settle(request: web.Request) -> web.Response:
    workspace, form = site_of(request).workspace, await parameters.form(request)
    action = next((name for name in ("resend", "discard") if name in form), None)
    if action is None or not (form[action].isascii() and form[action].isdigit() and len(form[action]) < 19):
        raise UsageError("the form does not name a message: send it from its page")
    number = int(form[action])
    # The second click of a double click must not send the message again.
    async with site_of(request).resending:
        if number not in {message.id for message in await notifying.set_aside(workspace)}:
            outcome = "gone"
        elif action == "discard":
            await notifying.discard(workspace, [number])
            outcome = "discarded"
        elif failure := (await notifying.resend(workspace, [number]))[number]:
            return await _listing(request, 502, outcome="refused", number=number, failure=failure)
        else:
            outcome = "delivered"
    raise web.HTTPSeeOther(links.to("/set-aside", **{outcome: number}))


async def _listing(request: web.Request, status: int = 200, **result: object) -> web.Response:
    messages = await notifying.set_aside(site_of(request).workspace)
    shown = messages[:_MOST_MESSAGES]
    return page(request, "set_aside.html", status=status, messages=shown, total=len(messages), **result)
