"""`listwatch daemon`."""

import asyncio
import logging
from contextlib import AsyncExitStack

import click

from listwatch.cli.context import Context, with_context
from listwatch.daemon.logs import start_logging
from listwatch.daemon.process import Signals, leave, widen_thread_pool
from listwatch.errors import ConfigError, StoreUnavailable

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
@with_context
async def command(context: Context, listen: str | None, log_format: str, log_level: str) -> None:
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
        await _run(context, listen, signals.reload)
    except asyncio.CancelledError:
        if not signals.is_stopping:
            raise
    log.info("stopped")
    leave()


async def _run(context: Context, listen: str | None, reload: asyncio.Event) -> None:
    from listwatch.daemon.main import Daemon, waiting_out
    from listwatch.daemon.reloading import ConfigWatch, read_config

    address = None
    if listen is not None:
        from listwatch.web.server import parse_listen

        address = parse_listen(listen)
    # The watch comes first, so that an edit made while the files are being read is not missed.
    watch, config = ConfigWatch(context.config_directory), read_config(context.config_directory)
    if config.problems:
        raise ConfigError(*config.problems)
    async with AsyncExitStack() as stack:
        database = await waiting_out(StoreUnavailable, lambda: stack.enter_async_context(context.open()))
        await Daemon(database, context.config_directory, config).run(address, watch, reload)
