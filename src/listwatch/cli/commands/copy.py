"""`listwatch copy`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from listwatch.cli.context import Context, with_context
from listwatch.cli.output.records import note
from listwatch.errors import UsageError
from listwatch.store import open_database
from listwatch.store.search.log import last_change_id
from listwatch.store.upkeep.copying import Progress, copy_index
from listwatch.text.strings import counted


# Extra arguments are refused below, since click would quote them and one may hold a password.
@click.command(
    "copy", short_help="Copy the index to PostgreSQL, or back to a file.", context_settings={"allow_extra_args": True}
)
@click.argument("destination", metavar="DB")
@with_context
async def command(context: Context, destination: str) -> None:
    """Copy the index that --db names to DB, a new file or an empty PostgreSQL database, and verify the copy.

    History, change ids, unfinished crawls and what each notification target has been sent all go along. The copy
    shows one moment, so stop the daemons first if you mean to go on with it. If it fails, DB is left empty.

    \b
    Example:
      listwatch copy postgresql://listwatch@db.example.org/listwatch
    """
    if click.get_current_context().args:
        raise UsageError("copy takes only the destination: write `listwatch copy --db FROM TO`")
    _check(destination)
    async with context.open(create=False) as source, open_database(destination) as copy:
        with _shown() as progress:
            rows = await copy_index(source, copy, progress)
        last = await last_change_id(copy)
        note(
            f"Copied {counted(rows['source'], 'source')} and {counted(rows['version'], 'change')} "
            f"to {copy.location}, and verified all {counted(sum(rows.values()), 'row')}."
        )
        if await last_change_id(source) > last:
            note(f"The original has changed meanwhile: what follows change {last} is not in the copy.")


def _check(destination: str) -> None:
    advice = "name a new file or an empty PostgreSQL database"
    if not destination.strip():
        raise UsageError(f"DB is empty: {advice}")
    # Path would raise for a URL too long to be a file's name, and the error would quote it.
    is_directory = os.path.isdir(os.path.expanduser(destination))  # noqa: PTH111, PTH112
    if is_directory or (destination.endswith("/") and ":" not in destination):
        raise UsageError(f"DB names a directory: {advice}")


@contextmanager
def _shown() -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console

    with Console(stderr=True).status("copying") as status:
        yield lambda doing, table, rows: status.update(f"{doing} {table}: {counted(rows, 'row')}")
