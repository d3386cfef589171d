"""`listwatch backup`, `prune`, `forget` and `copy`, which look after the index."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import click

from listwatch.cli.context import complete_source, confirmed, with_locations, yes_option
from listwatch.cli.output.records import note
from listwatch.cli.query_options import when
from listwatch.errors import UsageError
from listwatch.service import upkeep
from listwatch.service.workspace import Locations
from listwatch.text.sizes import format_size
from listwatch.text.strings import counted, printable
from listwatch.text.times import rfc3339


@click.command("backup", short_help="Write a consistent copy of the index.")
@click.argument("file", type=click.Path(path_type=Path))
@with_locations
async def backup(locations: Locations, file: Path) -> None:
    """Copy the index, as it is at one moment, to a new SQLite file. Crawls may go on meanwhile.

    The copy is a whole index: use it with --db, or put it in the old one's place.

    \b
    Example:
      listwatch backup listwatch-$(date +%F).db
    """
    await upkeep.backup(locations, file)
    note(f"Wrote {file} ({format_size(file.stat().st_size)}).")


@click.command("prune", short_help="Drop old history and old releases.")
@click.option("--history", callback=when, metavar="WHEN", help="Drop history before this date, or older than this age.")
@click.option(
    "--releases", callback=when, metavar="WHEN", help="Drop releases no longer watched and unchanged since then."
)
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
@yes_option
@with_locations
async def prune(
    locations: Locations, history: datetime | None, releases: datetime | None, dry_run: bool, yes: bool
) -> int:
    """Drop old history, keeping current entries and undelivered changes. Without options, [retention] applies.

    \b
    Examples:
      listwatch prune --history 1y
      listwatch prune --releases 180d --dry-run
    """
    pruning = upkeep.Pruning(locations.load_config().settings, history, releases)
    async with locations.open(create=False) as workspace:
        found = await pruning.run(workspace, dry_run=True)
        history, releases = pruning.history, pruning.releases
        if history:
            note(f"History before {rfc3339(history)}: {counted(found.versions, 'old version')} of entries would go.")
        if found.alerts:
            note(f"{counted(found.alerts, 'alert')} from before then would go, low or acknowledged.")
        if found.held_for_targets:
            note("What a notification target has yet to be sent is kept.")
        if releases:
            rows = counted(found.release_rows, "entry", "entries")
            note(f"Releases no longer watched: {counted(found.releases, 'release')} with {rows} would go.")
        if dry_run or not (found.versions or found.releases or found.alerts):
            return 0
        if not confirmed(yes):
            return 1
        await pruning.run(workspace)
    note("Pruned.")
    return 0


@click.command("forget", short_help="Delete a source's entries and history.")
@click.argument("name", metavar="SOURCE", shell_complete=complete_source)
@yes_option
@with_locations
async def forget(locations: Locations, name: str, yes: bool) -> int:
    """Delete all that the index holds of a source. No removals are recorded, and its source file is left alone.

    \b
    Example:
      listwatch forget old-mirror
    """
    name = printable(name)

    def confirm(entries: int, changes: int, open_alerts: int) -> bool:
        note(f"{name}: {counted(entries, 'entry', 'entries')} and {counted(changes, 'change')} would go.")
        if open_alerts:
            note(f"So would {counted(open_alerts, 'open alert')} about what no other source lists.")
        return confirmed(yes)

    if not await upkeep.forget(locations, name, lambda held: confirm(held.entries, held.changes, held.open_alerts)):
        return 1
    file = locations.config_directory / "sources" / f"{name}.toml"
    note(f"Forgot {name}." + (f" Delete {file} too, or the next crawl starts it afresh." if file.exists() else ""))
    return 0


# Extra arguments are refused below, since click would quote them and one may hold a password.
@click.command(
    "copy", short_help="Copy the index to PostgreSQL, or back to a file.", context_settings={"allow_extra_args": True}
)
@click.argument("destination", metavar="DB")
@with_locations
async def copy(locations: Locations, destination: str) -> None:
    """Copy the index that --db names to DB, a new file or an empty PostgreSQL database, and verify the copy.

    History, change ids, unfinished crawls and what each notification target has been sent all go along. The copy
    shows one moment, so stop the daemons first if you mean to go on with it. If it fails, DB is left empty.

    \b
    Example:
      listwatch copy postgresql://listwatch@db.example.org/listwatch
    """
    if click.get_current_context().args:
        raise UsageError("copy takes only the destination: write `listwatch copy --db FROM TO`")
    with _copy_progress() as progress:
        location, rows, last, is_behind = await upkeep.copy(locations, destination, progress)
    note(
        f"Copied {counted(rows['source'], 'source')} and {counted(rows['version'], 'change')} "
        f"to {location}, and verified all {counted(sum(rows.values()), 'row')}."
    )
    if is_behind:
        note(f"The original has changed meanwhile: what follows change {last} is not in the copy.")


@contextmanager
def _copy_progress() -> Iterator[Callable[[str, str, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console

    with Console(stderr=True).status("copying") as status:
        yield lambda doing, table, rows: status.update(f"{doing} {table}: {counted(rows, 'row')}")
