"""The web tier's way in, for `serve` and the daemon: the routes, and listening for HTTP."""

import errno
import logging
import os
import re
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.resources import files

from aiohttp import web
from aiohttp.http import HttpProcessingError

from listwatch.errors import ConfigError, ListwatchError, UsageError
from listwatch.service.workspace import Workspace
from listwatch.web import auth, problems
from listwatch.web.api import export
from listwatch.web.api import routes as api
from listwatch.web.auth import is_loopback
from listwatch.web.pages import (
    alerts,
    changes,
    compare,
    listing,
    provenance,
    reference,
    search,
    set_aside,
    settling,
    sources,
)
from listwatch.web.site import SITE, Control, Site, site_of

_STATIC = {"style.css": "text/css", "icon.svg": "image/svg+xml"}

_LISTEN = re.compile(r"(?:(?:\[(?P<v6>[0-9a-f:.]+(?:%[\w.-]+)?)\]|(?P<host>[a-z0-9_.-]*)):)?(?P<port>[0-9]{1,5})")
#: Seconds for requests in flight to finish. aiohttp then cancels them and waits as long again.
_GRACE = 0.5
#: Room for the longest query, percent-encoded, and for the cookies that other programs set on the same host.
_LINE = 65536


def make_app(workspace: Workspace, control: Control | None, host: str) -> web.Application:
    app = web.Application(middlewares=[problems.explain, auth.guard], client_max_size=problems.MAX_BODY)
    app[SITE] = Site(workspace, control, host)
    app.on_response_prepare.append(auth.add_headers)
    app.router.add_get("/healthz", _health, name="health")
    app.router.add_get("/metrics", _metrics)
    app.router.add_get("/static/{name}", _static, name="static")
    for module in (
        auth,
        api,
        export,
        search,
        alerts,
        settling,
        listing,
        changes,
        sources,
        set_aside,
        compare,
        provenance,
        reference,
    ):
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


def _is_our_fault(record: logging.LogRecord) -> bool:
    """Keep malformed HTTP out of the log, which any scanner could fill. aiohttp answers it with 400 itself."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError | web.RequestPayloadError))


_log = logging.getLogger(__name__)
_log.addFilter(_is_our_fault)


def parse_listen(text: str) -> tuple[str, int]:
    """The host and port in "HOST:PORT" or "[::1]:PORT". A port alone is on loopback."""
    found = _LISTEN.fullmatch(text.strip().lower().removeprefix("http://").removesuffix("/"))
    if not found or int(found["port"]) > 65535:
        raise UsageError(f"cannot listen on {text!r}: write HOST:PORT, such as 127.0.0.1:8080 or [::1]:8080")
    return found["v6"] or found["host"] or "127.0.0.1", int(found["port"])


@asynccontextmanager
async def serving(
    workspace: Workspace, listen: tuple[str, int], *, control: Control | None = None
) -> AsyncIterator[str]:
    """Serve the index, and yield the base URL, which ends without a slash."""
    host, port = listen
    settings = workspace.config().settings.web
    if settings.problem:
        raise ConfigError(settings.problem)
    if not settings.token and not is_loopback(host):
        raise UsageError(
            f"listening on {host} would show the index to other machines: set `token` or `token_file` "
            f"under [web] in listwatch.toml, or listen on 127.0.0.1:{port}"
        )
    runner = web.AppRunner(
        make_app(workspace, control, host),
        access_log=None,
        logger=_log,
        handler_cancellation=True,
        shutdown_timeout=_GRACE,
        max_line_size=_LINE,
        max_field_size=_LINE,
    )
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except (OSError, UnicodeError) as error:
            raise ListwatchError(f"cannot listen on {_authority(host, port)}: {_reason(error)}") from None
        address, port = runner.addresses[0][:2]
        # A browser cannot open "every address", so name one of them.
        yield "http://" + _authority({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address), port)
    finally:
        await runner.cleanup()


def _authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _reason(error: OSError | UnicodeError) -> str:
    if isinstance(error, socket.gaierror | UnicodeError):
        return "no host has that name; give --listen an address of this machine"
    if error.errno == errno.EADDRINUSE:
        return "the port is in use; stop the program that has it, or give --listen another port"
    if error.errno == errno.EACCES:
        return "permission denied; give --listen a port of 1024 or above"
    if error.errno in (errno.EADDRNOTAVAIL, None):
        return "this machine has no such address; give --listen one of its own"
    return os.strerror(error.errno)
