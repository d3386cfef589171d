"""`listwatch daemon` and `listwatch serve`, which run until they are stopped."""

import asyncio
import logging
import signal
from contextlib import AsyncExitStack
from dataclasses import replace

import click

from listwatch.cli.context import with_locations
from listwatch.daemon.logs import start_logging
from listwatch.daemon.process import Signals, leave, widen_thread_pool
from listwatch.errors import StoreUnavailable
from listwatch.service.workspace import Locations, usable
from listwatch.text.strings import printable

log = logging.getLogger(__name__)


@click.command("daemon", short_help="Crawl each source on its schedule, and send notifications.")
@click.option("--listen", metavar="HOST:PORT", help="Also serve the web pages, the API, /metrics and /healthz.")
@click.option(
    "--log-format",
    type=click.Choice(["text", "json"], case_sensitive=False),
    default="text",
    envvar="LISTWATCH_LOG_FORMAT",
    help="Plain lines (the default) or JSON lines (or LISTWATCH_LOG_FORMAT).",
)
@click.option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error"], case_sensitive=False),
    default="info",
    envvar="LISTWATCH_LOG_LEVEL",
    help="The least that is logged; info by default (or LISTWATCH_LOG_LEVEL).",
)
@with_locations
async def daemon(locations: Locations, listen: str | None, log_format: str, log_level: str) -> None:
    """Crawl each source on its schedule until stopped. Edits to the configuration take effect by themselves.

    \b
    Examples:
      listwatch daemon
      listwatch daemon --listen 127.0.0.1:8080 --log-format json
    """
    signals = Signals()
    start_logging(log_level, as_json=log_format == "json")
    widen_thread_pool()
    try:
        await _run(locations, listen, signals.reload)
    except asyncio.CancelledError:
        if not signals.is_stopping:
            raise
    log.info("stopped")
    leave()


async def _run(locations: Locations, listen: str | None, reload: asyncio.Event) -> None:
    from listwatch.daemon.main import Daemon, waiting_out
    from listwatch.daemon.reloading import ConfigWatch, read_config

    address = None
    if listen is not None:
        from listwatch.web.server import parse_listen

        address = parse_listen(listen)
    # The watch comes first, so that an edit made while the files are being read is not missed.
    watch, config = ConfigWatch(locations.config_directory), usable(read_config(locations.config_directory))
    async with AsyncExitStack() as stack:
        workspace = await waiting_out(StoreUnavailable, lambda: stack.enter_async_context(locations.open()))
        await Daemon(workspace.database, locations.config_directory, config).run(address, watch, reload)


@click.command("serve", short_help="Serve the index as web pages, a JSON API and feeds.")
@click.option(
    "--listen", metavar="HOST:PORT", default="127.0.0.1:8080", show_default=True, help="Port 0 is any free one."
)
@with_locations
async def serve(locations: Locations, listen: str) -> None:
    """Serve the index as web pages, a JSON API and Atom feeds, without crawling.

    Any address but loopback needs `token` or `token_file` under [web] in listwatch.toml.

    \b
    Examples:
      listwatch serve
      listwatch serve --listen 0.0.0.0:8080
    """
    from listwatch.web.server import parse_listen, serving

    address, config = parse_listen(listen), locations.load_config()
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with locations.open() as workspace, serving(replace(workspace, config=lambda: config), address) as url:
        click.echo(printable(f"Serving {workspace.database.location} at {url}/ (Ctrl-C stops)"))
        await stop.wait()
