"""The routes, and what every request passes through."""

from importlib.resources import files

from aiohttp import web

from listwatch.service.workspace import Workspace
from listwatch.web import feed, problems
from listwatch.web.api import export
from listwatch.web.api import routes as api
from listwatch.web.auth import access
from listwatch.web.pages import changes, listing, provenance, reference, search, sources
from listwatch.web.site import SITE, Control, Site, site_of

_STATIC = {"style.css": "text/css", "icon.svg": "image/svg+xml"}


def make_app(workspace: Workspace, control: Control | None, host: str) -> web.Application:
    app = web.Application(middlewares=[problems.explain, access.guard], client_max_size=problems.MAX_BODY)
    app[SITE] = Site(workspace, control, host)
    app.on_response_prepare.append(access.add_headers)
    app.router.add_get("/healthz", _health, name="health")
    app.router.add_get("/metrics", _metrics)
    app.router.add_get("/static/{name}", _static, name="static")
    for module in (access, api, export, feed, search, listing, changes, sources, provenance, reference):
        app.add_routes(module.routes)
    return app


async def _health(request: web.Request) -> web.Response:
    """Say whether the daemon is healthy. Anyone may ask, so the reason is left to its log."""
    control = site_of(request).control
    if control and control.unhealthy():
        return web.Response(text="unhealthy\n", status=503)
    return web.Response(text="ok\n")


async def _metrics(request: web.Request) -> web.Response:
    from listwatch.web.metrics import index_metrics

    site = site_of(request)
    body = await (site.control.metrics() if site.control else index_metrics(site.workspace))
    return web.Response(body=body, headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8"})


async def _static(request: web.Request) -> web.Response:
    name = request.match_info["name"]
    if name not in _STATIC:
        raise web.HTTPNotFound
    body = (files("listwatch.web") / "static" / name).read_bytes()
    return web.Response(body=body, content_type=_STATIC[name], charset="utf-8")
