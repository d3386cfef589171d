"""`listwatch ingest`."""

from pathlib import Path

import click

from listwatch.cli.context import Context, with_context
from listwatch.cli.output.records import note
from listwatch.config.source import INGESTED
from listwatch.crawl.ingest import ingest
from listwatch.errors import UsageError
from listwatch.text.strings import counted, printable


@click.command("ingest", short_help="Index pages that you saved.")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="FILE...")
@click.option("--source", default=INGESTED, show_default=True, metavar="NAME", help="The source to write to.")
@with_context
async def command(context: Context, files: tuple[Path, ...], source: str) -> int:
    """Index saved pages: HTML, MHTML, JSON, or the text copied from a browser. Each one's type is detected.

    Nothing is fetched, and nothing is removed.

    \b
    Example:
      listwatch ingest ~/Downloads/results.html
    """
    source = source.strip()
    if not source or printable(source) != source:
        raise UsageError("--source needs a name of printable characters")
    if source in context.source_names():
        raise UsageError(f"{source} is a crawled source, and saved pages are kept apart: choose another --source")
    async with context.open() as database:
        results = await ingest(database, files, source)
    for result in results:
        if result.type:
            entries = counted(result.entries, "entry", "entries")
            note(f"{result.file}: {result.type} page, {entries}; {result.added:,} added, {result.changed:,} changed")
        if result.problem:
            note(f"{result.file}: {result.problem}")
    return int(any(result.problem for result in results))
