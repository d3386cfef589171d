"""`listwatch backup`."""

import os
from pathlib import Path

import click

from listwatch.cli.context import Context, with_context
from listwatch.cli.output.records import note
from listwatch.errors import UsageError
from listwatch.store.upkeep.backup import back_up
from listwatch.text.sizes import format_size


@click.command("backup", short_help="Write a consistent copy of the index.")
@click.argument("file", type=click.Path(path_type=Path))
@with_context
async def command(context: Context, file: Path) -> None:
    """Copy the index, as it is at one moment, to a new SQLite file. Crawls may go on meanwhile.

    The copy is a whole index: use it with --db, or put it in the old one's place.

    \b
    Example:
      listwatch backup listwatch-$(date +%F).db
    """
    if os.path.lexists(file):
        raise UsageError(f"{file} already exists, and was left as it is: name a new file")
    if not file.parent.is_dir():
        raise UsageError(f"{file.parent} is not a directory")
    async with context.open(create=False) as database:
        await back_up(database, file)
    note(f"Wrote {file} ({format_size(file.stat().st_size)}).")
