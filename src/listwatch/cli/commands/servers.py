"""`listwatch daemon` and `listwatch serve`, which run until they are stopped."""

import asyncio
import logging
import signal
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import replace

import click

from listwatch.cli.context import with_locations
from listwatch.cli.output.records import note
from listwatch.daemon.logs import start_logging
from listwatch.daemon.process import Signals, leave, widen_thread_pool
from listwatch.errors import NoIndex, StoreUnavailable
from listwatch.service.workspace import Locations, Workspace, usable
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
    watch = ConfigWatch(locations.config_directory)
    with watch.reading():
        config = usable(read_config(locations.config_directory))
    async with AsyncExitStack() as stack:
        workspace = await waiting_out(StoreUnavailable, lambda: _open(stack, locations, log.warning))
        await Daemon(workspace.database, locations.config_directory, config).run(address, watch, reload)


async def _open(stack: AsyncExitStack, locations: Locations, say: Callable[[str], None]) -> Workspace:
    """Open the index, and say so if it had to be made: an empty index at a mistyped place looks like a quiet one."""
    with suppress(NoIndex):
        return await stack.enter_async_context(locations.open(create=False))
    workspace = await stack.enter_async_context(locations.open())
    where = printable(workspace.database.location)
    say(f"made a new index at {where}, as there was none; if you meant another, check --db and LISTWATCH_DB")
    return workspace


@click.command("serve", short_help="Serve the index as web pages, a JSON API and feeds.")
@click.option(
    "--listen", metavar="HOST:PORT", default="127.0.0.1:8080", show_default=True, help="Port 0 is any free one."
)
@with_locations
async def serve(locations: Locations, listen: str) -> None:
    """Serve the index as web pages, a JSON API and Atom feeds, without crawling. Edits to the configuration take
    effect by themselves.

    Any address but loopback needs `token` or `token_file` under [web] in listwatch.toml.

    \b
    Examples:
      listwatch serve
      listwatch serve --listen 0.0.0.0:8080
    """
    from listwatch.daemon.reloading import ConfigWatch
    from listwatch.web.server import parse_listen, serving

    address, watch = parse_listen(listen), ConfigWatch(locations.config_directory)
    with watch.reading():
        config = locations.load_config()

    async def keep_current() -> None:
        nonlocal config
        while True:
            await watch.changed(asyncio.Event())
            config = await watch.reloaded(config)
            for problem in config.problems:
                note(f"{problem} (the last good settings stay in force)")
            if config.settings.web.problem:
                note(f"{config.settings.web.problem} (nobody is let in)")

    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with AsyncExitStack() as stack:
        workspace = await _open(stack, locations, note)
        url = await stack.enter_async_context(serving(replace(workspace, config=lambda: config), address))
        click.echo(printable(f"Serving {workspace.database.location} at {url}/ (Ctrl-C stops)"))
        reloads = asyncio.create_task(keep_current())
        stack.callback(reloads.cancel)
        await stop.wait()
