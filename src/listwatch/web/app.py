"""The routes."""

from collections.abc import Callable

from aiohttp import web

from listwatch.config.loading import Config
from listwatch.store.database import Database
from listwatch.web.control import Control


def make_app(database: Database, config: Callable[[], Config], control: Control | None, host: str) -> web.Application:
    async def health(_: web.Request) -> web.Response:
        is_ill = control and control.unhealthy()
        return web.Response(text="unhealthy\n" if is_ill else "ok\n", status=503 if is_ill else 200)

    async def metrics(_: web.Request) -> web.Response:
        if control:
            return web.Response(body=await control.metrics(), content_type="text/plain")
        from listwatch.web.metrics import index_metrics

        return web.Response(body=await index_metrics(database, config()), content_type="text/plain")

    app = web.Application()
    app.add_routes([web.get("/healthz", health), web.get("/metrics", metrics)])
    return app
