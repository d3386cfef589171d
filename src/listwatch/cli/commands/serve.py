"""`listwatch serve`."""

import asyncio
import signal

import click

from listwatch.cli.context import Context, with_context
from listwatch.text.strings import printable


@click.command("serve", short_help="Serve the index as web pages, a JSON API and feeds.")
@click.option(
    "--listen", metavar="HOST:PORT", default="127.0.0.1:8080", show_default=True, help="Port 0 is any free one."
)
@with_context
async def command(context: Context, listen: str) -> None:
    """Serve the index as web pages, a JSON API and Atom feeds, without crawling.

    Any address but loopback needs `token` or `token_file` under [web] in listwatch.toml.

    \b
    Examples:
      listwatch serve
      listwatch serve --listen 0.0.0.0:8080
    """
    from listwatch.web.server import parse_listen, serving

    address, config = parse_listen(listen), context.load_config()
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with context.open() as database, serving(database, address, config=lambda: config) as url:
        click.echo(printable(f"Serving {database.location} at {url}/ (Ctrl-C stops)"))
        await stop.wait()
